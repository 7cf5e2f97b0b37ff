"""Turn a scenario's `[environment]` table into a `Problem`."""

from collections.abc import Mapping
from typing import Any

from unspoken.checking import check, shown, suggestion
from unspoken.problems.kind import Kind
from unspoken.problems.needle import Needle
from unspoken.problems.table import Table
from unspoken_environment.problem import Problem
from unspoken_protocol.errors import InputError

KINDS: dict[str, type[Kind]] = {
    "table": Table,
    "needle": Needle,
}


def build_problem(table: Mapping[str, Any]) -> Problem:
    """Check the keys, read the file if there is one, and return the problem or raise InputError."""
    if not isinstance(table, Mapping):
        raise InputError(f"environment: must be a table, not {shown(table)}")
    if "kind" not in table:
        raise InputError(f"environment.kind: is required{suggestion('', KINDS)}")
    kind = table["kind"]
    if not isinstance(kind, str) or kind not in KINDS:
        hint = suggestion(str(kind), KINDS)
        raise InputError(f"environment.kind: {shown(kind)} is not a kind of problem{hint}")
    return check(KINDS[kind], table, "environment").build()
