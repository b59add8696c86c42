"""A team's own cases. Their answers do not come from the settings, so they catch a wrong one."""

from collections.abc import Iterable
from typing import Any

from playlist_normalizer import jsontext
from playlist_normalizer.errors import BadInput
from playlist_normalizer.reference import Problem
from playlist_normalizer.verify.parity import Stated, Trial

_KEYS = {"input", "output", "name", "problems"}


def read(lines: Iterable[tuple[int, Any]]) -> list[Trial]:
    trials = [_trial(number, line) for number, line in lines]
    if not trials:
        raise BadInput("it holds no case.")
    return trials


def _trial(number: int, line: Any) -> Trial:
    if not isinstance(line, dict) or not {"input", "output"} <= line.keys():
        raise BadInput(f"line {number}: a case needs input and output.")
    if unknown := line.keys() - _KEYS:  # a misspelt "problems" would go unchecked
        raise BadInput(f"line {number}: {min(unknown)!r} is not input, output, name or problems.")
    if reason := jsontext.why_unstorable([line["input"], line["output"]]):
        raise BadInput(f"line {number}: {reason}.")
    problems = line.get("problems")
    if problems is not None:
        if not isinstance(problems, list) or not all(map(_is_problem, problems)):
            raise BadInput(f"line {number}: problems must be a list of [index or null, code].")
        problems = [Problem(*problem) for problem in problems]
    label = f'case "{line["name"]}" (line {number})' if "name" in line else f"line {number}"
    return Trial(label, line["input"], None, stated=Stated(line["output"], problems))


def _is_problem(value: Any) -> bool:
    match value:
        case [int() | None, str()]:
            return True
    return False
