"""Numbers and users' labels, as people read them."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# Controls, which XML forbids and a terminal obeys; overrides of direction; non-characters.
_UNFIT = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_TO_ESCAPE = re.compile(rf"{_UNFIT.pattern}|<(?=U\+[0-9A-F]{{4}}>)")


def plain(text: str) -> str:
    """For prose and titles: with a space for each control character."""
    return _UNFIT.sub(" ", text)


def escaped(label: str) -> str:
    """For data: with each control character spelt out, as in `<U+001B>`.

    Different labels stay different, since a `<` that would pass for such a code is spelt out too.
    """
    return _TO_ESCAPE.sub(lambda found: f"<U+{ord(found[0]):04X}>", label)


def display_width(text: str) -> float:
    """Estimate how wide a text is drawn, in the widths of a digit."""
    return sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if letter in "MWmw@%…" or unicodedata.east_asian_width(letter) in "WF":
        return 1.8
    return 0.55 if letter in " .,:/()[]fijlrt" else 1.25 if letter.isupper() else 1.05


def clipped(text: str, most: float) -> str:
    """Shorten a label to a `display_width` of `most`.

    The middle is cut out, since labels often differ only at one end.
    """
    kept, short = min(len(text), int(2 * most)), text
    while len(short) > 2 * most or display_width(short) > most:
        kept -= 1 + kept // 100
        short = f"{text[: kept - kept // 2]}…{text[len(text) - kept // 2 :]}"
    return plain(short)


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return f"{min(max(share, 0.001), 0.999) if 0 < share < 1 else share:.1%}"


def number(value: float, digits: int = 4) -> str:
    """A measured value, to about so many digits."""
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:#,.{digits}g}".removesuffix(".") if value else "0"


def round_number(value: float) -> str:
    """A tick's value, in full."""
    if value == 0 or 1e-4 <= abs(value) < 1e6:
        return f"{value:,.11g}"
    mantissa, exponent = f"{value:.10e}".split("e")
    power = f"10{str(int(exponent)).translate(_SUPERSCRIPTS)}"
    return power if float(mantissa) == 1 else f"{float(mantissa):.11g}·{power}"


def span(mean: float, half_width: float) -> str:
    """The ends of an interval. Empty where there is none, as with one replica."""
    if math.isnan(half_width):
        return ""
    return f"{number(mean - half_width)} to {number(mean + half_width)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value of a nested table, under its dotted key."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def setting(value: Any) -> str:
    """A scenario's value, much as TOML has it. Only the start of a long list is given."""
    if isinstance(value, list):
        items = [clipped(setting(item), 60) for item in value[:6]]
        return f"[{', '.join(items + ['…'] * (len(value) > 6))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {setting(item)}" for key, item in value.items()) + "}"
    if isinstance(value, float):
        return f"{value:.12g}"
    return str(value).lower() if isinstance(value, bool) else plain(str(value))
