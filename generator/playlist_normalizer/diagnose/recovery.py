"""What the junction's history says of the tracks that a playlist lost to track 0.

The edit that first sends zeros back makes the junction's row for track 0 live, and in the same
moment removes each track that readers could not see.
"""

from collections.abc import Sequence
from typing import NamedTuple

from playlist_normalizer.database.junction import Link


class Loss(NamedTuple):
    certain: Sequence[Link] = ()  # these can come back, with the reason `recovered`
    guessed: Sequence[Link] = ()  # so can these, but an owner's own removal would look the same
    candidates: Sequence[Link] = ()  # the others that were removed since a damage

    @property
    def returning(self) -> list[Link]:
        return sorted([*self.certain, *self.guessed], key=oldest_first)


def oldest_first(link: Link) -> tuple[int, int]:
    return link.created_at or 0, link.track


def assess(tracks: list[int], links: Sequence[Link], journaled_zeros: int | None = None) -> Loss:
    """`tracks` is the list, zeros included. `journaled_zeros` is how many a mend took from it."""
    zero = next((link for link in links if link.track == 0), None)
    if zero is None or any(None in (link.created_at, link.updated_at) for link in links):
        return Loss()
    listed, zeros, damage = set(tracks), tracks.count(0), _updated(zero)
    since_first_damage = _removed_since(min(zero.created_at or 0, damage), links)
    absent = [link for link in since_first_damage if link.track not in listed]
    if zero.is_removed:
        return Loss(candidates=absent)

    at_once = [link for link in absent if _updated(link) == damage]
    later = [link for link in absent if _updated(link) > damage]
    later.sort(key=lambda link: (_updated(link), oldest_first(link)))
    later = later[: max(0, zeros - len(at_once))]
    taken = {*at_once, *later}
    candidates = [link for link in absent if link not in taken]

    put_back = sum(link.track in listed for link in _removed_since(damage, links))
    zeros_made = zeros + put_back if zeros else journaled_zeros
    if _may_be_on_purpose(links, damage, zeros_made):
        return Loss((), at_once + later, candidates)
    return Loss(at_once, later, candidates)


def disagreement(
    tracks: list[int], live: list[int], links: Sequence[Link]
) -> tuple[list[int], list[int]]:
    """Give the tracks that are only in the junction, and only in the list. 0 is no track."""
    listed, linked = set(tracks) - {0}, set(live) - {0}
    return sorted(linked - listed), sorted(listed - linked - _lagging(links))


def _lagging(links: Sequence[Link]) -> set[int]:
    """Give the removed tracks that a list may hold: only the owner's next edit makes them live."""
    for zero in links:
        if zero.track == 0 and not zero.is_removed and zero.updated_at is not None:
            return {link.track for link in _removed_since(zero.updated_at, links)}
    return set()


def _may_be_on_purpose(links: Sequence[Link], damage: int, zeros_made: int | None) -> bool:
    """In a list that was only partly hidden, the damaging edit can remove a track on purpose.

    An older track that outlived the edit shows such a list. So do too few zeros, since a lost track
    leaves one and a removed track leaves none. Any zero may stand for a track that went later, so
    each track that has gone since the damage must have its own, even if it has come back.
    """
    gone = 0
    for link in links:
        created, updated = link.created_at or 0, _updated(link)
        if link.track == 0:
            continue
        if created < damage and (updated > damage if link.is_removed else updated < damage):
            return True
        gone += updated >= damage if link.is_removed else updated > max(created, damage)
    return zeros_made is not None and zeros_made < gone


def _removed_since(moment: int, links: Sequence[Link]) -> list[Link]:
    return [link for link in links if link.track and link.is_removed and _updated(link) >= moment]


def _updated(link: Link) -> int:
    return link.updated_at or 0
