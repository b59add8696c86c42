"""What one edit did to the list before it, judged by their entries alone."""

from playlist_normalizer.diagnose.lost.accepted import AcceptedEdit
from playlist_normalizer.diagnose.lost.rules import CANDIDATE, Rule
from playlist_normalizer.diagnose.lost.visibility import Visibility


def compare(earlier: AcceptedEdit, later: AcceptedEdit, visibility: Visibility) -> Rule:
    """Tell what became of the tracks that `earlier` has and `later` lacks."""
    in_outage = visibility.is_in_outage(earlier)
    if not later.size:
        if in_outage and visibility.saw_what_it_emptied(earlier, later):
            return Rule.EMPTIED_AFTER_REPAIR
        emptied = Rule.EMPTIED_SEVERAL if len(earlier.tracks) > 1 else Rule.EMPTIED_ONE
        return emptied if in_outage else Rule.EMPTIED_NO_OUTAGE
    if later.zeros > earlier.zeros:
        if later.zeros < earlier.size or _keeps_an_entry(earlier, later):
            return Rule.PARTLY_HIDDEN
    elif not later.only_adds_after(earlier):
        may_have_slipped = in_outage and _drops_an_unknown_entry(earlier, later)
        return Rule.ZERO_REMOVED if may_have_slipped else Rule.ON_PURPOSE
    if visibility.outages and not in_outage:
        return Rule.OUTSIDE_OUTAGE
    return Rule.ZEROS if later.zeros else Rule.APP_ADD


def doubt_on_earlier_losses(
    earlier: AcceptedEdit, later: AcceptedEdit, visibility: Visibility
) -> Rule | None:
    """What the owner did after a loss can show that they no longer want its tracks."""
    keeps_none = not later.zeros and not _keeps_an_entry(earlier, later)
    if keeps_none and compare(earlier, later, visibility).kind <= CANDIDATE:
        return Rule.REPLACED_LATER
    may_be_hidden = not visibility.outages or visibility.is_in_outage(earlier)
    if _drops_one_zero(earlier, later) or (
        may_be_hidden and _drops_an_unknown_entry(earlier, later)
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


def _drops_an_unknown_entry(earlier: AcceptedEdit, later: AcceptedEdit) -> bool:
    """A script removes an entry by its position. If the list was hidden, it sends zeros for all the
    others, and nothing shows which entry went."""
    has_fewer = bool(earlier.zeros) and 0 < later.zeros < earlier.size
    return has_fewer and not _keeps_an_entry(earlier, later)


def _drops_one_zero(earlier: AcceptedEdit, later: AcceptedEdit) -> bool:
    """The owner may have removed the zero on purpose, or the track that a mend had put there."""
    if later.zeros:
        return later.zeros < earlier.zeros
    return earlier.zeros == 1 and later.tracks == earlier.tracks and bool(later.tracks)
