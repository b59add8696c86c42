"""JSON text in and out, with every number kept exactly as it was written."""

from decimal import Decimal, InvalidOperation
from typing import Any, Self

import simplejson

from playlist_normalizer.errors import BadInput

MAX_DEPTH = 500


class Number(Decimal):
    """A JSON number that prints as its own source text."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __str__(self) -> str:
        return self.text


def loads(text: str) -> Any:
    too_deep = BadInput(f"nested more than {MAX_DEPTH} levels deep")
    try:
        document = simplejson.loads(text, parse_int=Number, parse_float=Number)
    except simplejson.JSONDecodeError as error:
        reason = error.msg.removesuffix(" at").removesuffix(" starting").replace(" %r", "")
        raise BadInput(f"not JSON ({reason} at column {error.pos + 1})") from None
    except InvalidOperation:
        raise BadInput("a number's exponent is out of range") from None
    except RecursionError:
        raise too_deep from None
    if _depth(document) > MAX_DEPTH:
        raise too_deep
    return document


def dumps(document: Any) -> str:
    """Give one line of printable ASCII."""
    return simplejson.dumps(document, use_decimal=True)


def _depth(document: Any) -> int:
    depth, level = 0, [document]
    while level := [item for item in level if isinstance(item, dict | list)]:
        depth += 1
        level = [
            child for item in level for child in (item.values() if type(item) is dict else item)
        ]
    return depth
