"""Tell a margin, which is a total or an average of other rows or columns, from an action."""

import re
from collections.abc import Sequence

import numpy as np

from unspoken.problems.files.cells import column_key
from unspoken.validation import shown
from unspoken_runtime.arrays import Floats
from unspoken_runtime.errors import InputError

_TOTAL = re.compile(
    r"((grand|row|column|sub) ?-?)?totals?|total g[eé]n[eé]ral|totale|totaal|gesamtergebnis"
)
_AGGREGATE = re.compile(
    r"\(?all\)?|overall|margin|((grand|row|column|overall) )?(mean|average|avg)|median"
    r"|sum|summe|gesamt|mittelwert|moyenne|.+ total"
)
_ROUNDING = 0.05
"""How far, as a share, a sum of rounded numbers may be from their rounded sum."""


def names_total(label: str) -> bool:
    """Whether a label is a word that hardly names anything but a margin."""
    return bool(_TOTAL.fullmatch(_word(label)))


def names_margin(label: str) -> bool:
    """Whether a label is a word for margins. Some, such as "all" and "mean", name actions too."""
    return names_total(label) or bool(_AGGREGATE.fullmatch(_word(label)))


def subtotalled(label: str) -> str:
    """The action whose subtotal a label is, as Excel's "DMF Total" is of "DMF", if any."""
    action, _, last = label.rpartition(" ")
    return action if last.casefold() == "total" and not names_total(label) else ""


def is_margin(
    label: str, place: str, entries: Sequence[tuple[float, Floats]], *, crossed: bool
) -> bool:
    """Decide by its numbers about a label for which `names_margin` holds, or refuse.

    `entries` pairs each of its values with the values that it would sum up. It is `crossed` if
    another agent has the same label, as when pandas adds both margins to a pivot table.
    """
    entries = [(value, parts) for value, parts in entries if len(parts)]
    if any(len(parts) > 1 for _, parts in entries):
        for statistic in (np.mean, np.sum, np.median):
            if all(np.isclose(value, statistic(parts), 1e-6, 0) for value, parts in entries):
                return True
    # An average that is weighted or rounded cannot be worked out again, but has its bounds.
    possible = bool(entries) and (
        all(parts.min() <= value <= parts.max() for value, parts in entries)
        or all(np.isclose(value, parts.sum(), _ROUNDING, 0) for value, parts in entries)
    )
    if possible and crossed:
        return True
    if possible or crossed or names_total(label) or _word(label) == "sum":
        raise InputError(
            f"{place}: {shown(label)} is ambiguous, as it may be an action, or a total or average "
            "of the others; set environment.totals to true to leave it out, or to false to keep it"
        )
    return False


def _word(label: str) -> str:
    return column_key(label).rstrip(": ")
