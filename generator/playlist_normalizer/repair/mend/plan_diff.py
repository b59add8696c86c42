"""One line of a plan, as a diff of its entries."""

import difflib

from playlist_normalizer import jsontext
from playlist_normalizer.config import Settings
from playlist_normalizer.reference import list_of
from playlist_normalizer.repair.mend.plan_entries import printed
from playlist_normalizer.repair.mend.plan_lines import PlanLine


def diff(line: PlanLine, settings: Settings) -> list[str]:
    """Give what goes and what comes, each with its place in the list. Nothing is cut short."""
    (old_rest, old), (new_rest, new) = (
        _parts(text, settings) for text in (line.before, line.after)
    )
    lines = [f"- document  {old_rest}", f"+ document  {new_rest}"] * (old_rest != new_rest)
    for kind, *places in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            lines += [f"- entry {index}  {old[index]}" for index in range(*places[:2])]
            lines += [f"+ entry {index}  {new[index]}" for index in range(*places[2:])]
    return lines + [
        f"  junction  track {track}: is_removed becomes {str(is_removed).lower()}"
        for track, is_removed in line.flags.items()
    ]


def _parts(text: str, settings: Settings) -> tuple[str, list[str]]:
    """Give the document without its entries, and the entries."""
    document = jsontext.loads_shallow(text)
    if (entries := list_of(document, settings)) is not None:
        document = (
            document | {settings.list_key: ["..."]} if isinstance(document, dict) else ["..."]
        )
    return printed(document), [printed(entry) for entry in entries or ()]
