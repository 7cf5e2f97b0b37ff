"""What a command prints. Imports within functions keep `--help` quick."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from unspoken.results.run_result import RunResult


@contextmanager
def stdout_reserved() -> Iterator[None]:
    """Send whatever a user's code prints meanwhile to standard error, from C and children too."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def print_result(result: RunResult, as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.summary()))
        return
    from unspoken.results import wording

    rows = [
        *wording.cautions(result).items(),
        *wording.findings(result),
        *wording.conditions(result),
    ]
    if result.folder is not None:
        rows.append(("report", str(result.folder / "report.html")))
    width = max((len(name) for name, _ in rows), default=0)
    print_line(f"{wording.title(result)}: {wording.extent(result)}")
    for name, text in rows:
        print_line(f"  {name:<{width}}  {text}")


def print_line(line: str, file: TextIO | None = None) -> None:
    """Print without control characters, so that a user's label cannot command the terminal."""
    from unspoken.text import plain

    print(plain(line), file=file)
