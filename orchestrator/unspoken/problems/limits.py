"""How large a problem may be. Each limit is checked before the memory that it guards is taken."""

from unspoken_runtime.errors import InputError

MEGABYTE = 2**20

SHEET_BYTES = 512 * MEGABYTE
"""A CSV or TSV file, or an .xlsx file both packed and unpacked."""
ARCHIVE_BYTES = 4096 * MEGABYTE
"""An .npz file, likewise. Transitions are read in pieces, so this bounds time and not memory."""
ROWS = 10_000_000
"""The rows of a sheet."""
LEVELS = 16
"""Agents in a chain, and so the nesting of a table."""
FOLLOWERS = 256
ACTIONS = 100_000
"""The actions of one agent."""
STATES = 100_000
HORIZON = 10_000
CELLS = 20_000_000
"""Stages x states x joint actions."""
OUTCOMES = 50_000_000
MAGNITUDE = 1e100
"""The size of a reward, so that its square summed over any run is still finite."""


def require(place: str, count: int, what: str, limit: int) -> None:
    """Refuse `count` of `what` if that is more than `limit`."""
    if count > limit:
        many = f"{count:,}" if count < 10**18 else "over 10^18"
        raise InputError(f"{place}: {many} {what} are more than the limit of {limit:,}")
