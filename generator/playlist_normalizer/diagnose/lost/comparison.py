"""What one edit did to the list before it, judged by their entries alone."""

from playlist_normalizer.diagnose.lost.accepted import AcceptedEdit
from playlist_normalizer.diagnose.lost.rules import CANDIDATE, SURE, Rule
from playlist_normalizer.diagnose.lost.visibility import Sight, Visibility


def compare(earlier: AcceptedEdit, later: AcceptedEdit, visibility: Visibility) -> Rule:
    """Tell what became of the tracks that `earlier` has and `later` lacks."""
    in_outage, sight = visibility.is_in_outage(earlier), visibility.sight(earlier, later.made_at)
    if not later.size:
        if not in_outage:
            return Rule.EMPTIED_NO_OUTAGE
        if sight is Sight.READABLE or (
            sight is Sight.REPAIRED and visibility.tracks_seen(earlier, later.made_at) <= 1
        ):
            return Rule.EMPTIED_AFTER_REPAIR
        return Rule.EMPTIED_SEVERAL if len(earlier.tracks) > 1 else Rule.EMPTIED_ONE
    rule = _by_form(earlier, later, may_be_hidden=in_outage)
    if rule.brings_back and sight is Sight.READABLE:
        return Rule.WAS_READABLE
    if rule.kind is not SURE or sight is Sight.HIDDEN:
        return rule
    if sight is Sight.REPAIRED:
        return Rule.STALE_APP
    # The form decides alone only while no outage is known and nothing is installed.
    is_all_we_know = not visibility.outages and later.made_at < visibility.milestones.installed_at
    return rule if is_all_we_know else Rule.OUTSIDE_OUTAGE


def _by_form(earlier: AcceptedEdit, later: AcceptedEdit, *, may_be_hidden: bool) -> Rule:
    if later.zeros > earlier.zeros:
        is_partial = later.zeros < earlier.size or _keeps_an_entry(earlier, later)
        return Rule.PARTLY_HIDDEN if is_partial else Rule.ZEROS
    if later.only_adds_after(earlier):
        return Rule.APP_ADD
    may_have_slipped = may_be_hidden and drops_an_unknown_entry(earlier, later)
    return Rule.ZERO_REMOVED if may_have_slipped else Rule.ON_PURPOSE


def doubt_on_earlier_losses(
    earlier: AcceptedEdit, later: AcceptedEdit, visibility: Visibility
) -> Rule | None:
    """What the owner did after a loss can show that they no longer want its tracks."""
    keeps_none = not later.zeros and not _keeps_an_entry(earlier, later)
    if keeps_none and compare(earlier, later, visibility).kind <= CANDIDATE:
        return Rule.REPLACED_LATER
    may_be_hidden = not visibility.outages or visibility.is_in_outage(earlier)
    if _drops_one_zero(earlier, later) or (
        may_be_hidden and drops_an_unknown_entry(earlier, later)
    ):
        return Rule.ZERO_REMOVED
    return None


def is_ignored_by_next_edit(
    earlier: AcceptedEdit, suspect: AcceptedEdit, later: AcceptedEdit
) -> bool:
    """Tell whether an edit replaced an entry that the next one still has. It was refused."""
    before, sent, after = (
        {(entry.track, entry.metadata_time) for entry in edit.entries if entry.metadata_time}
        for edit in (earlier, suspect, later)
    )
    return not {track for track, _ in (before - sent) & after}.isdisjoint(suspect.added)


def _keeps_an_entry(earlier: AcceptedEdit, later: AcceptedEdit) -> bool:
    return not later.resent.isdisjoint(entry.track for entry in earlier.entries)


def drops_an_unknown_entry(earlier: AcceptedEdit, later: AcceptedEdit) -> bool:
    """A script removes an entry by its position. If the list was hidden, it sends zeros for all the
    others, and nothing shows which entry went."""
    has_fewer = bool(earlier.zeros) and 0 < later.zeros < earlier.size
    return has_fewer and not _keeps_an_entry(earlier, later)


def _drops_one_zero(earlier: AcceptedEdit, later: AcceptedEdit) -> bool:
    """The owner may have removed the zero on purpose, or the track that a mend had put there."""
    if later.zeros:
        return later.zeros < earlier.zeros
    return earlier.zeros == 1 and later.tracks == earlier.tracks and bool(later.tracks)
