"""A results folder: made when a run starts, and marked partial until it ends.

run.json        format, whether it is partial, versions, the inputs' hashes
scenario.toml   as it ran, with its seed
summary.json    what --json prints
results.npz     every array
curves.csv, replicas.csv, policy.csv, report.html
state/          while the run is partial: each role's checkpoints, and a copy of the scenario
record/         transcripts and tickets, with --record
"""

import json
import os
import shlex
import shutil
import time
import tomllib
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Annotated

import msgspec
import tomli_w

from unspoken.results.description import FORMAT, Description, storable
from unspoken.results.folder_lock import locked
from unspoken.results.run_result import RunResult
from unspoken.results.tables import curves_table, policy_table, replicas_table
from unspoken.scenario.keys import Table
from unspoken.scenario.source import ARRAYS, expand_user
from unspoken_environment.outcome import Outcome
from unspoken_runtime.errors import InputError
from unspoken_runtime.files import write_text

RUNS = Path("runs")


def new_folder(out: str | os.PathLike[str] | None, name: str) -> Path:
    """Make `out`, which must be empty, or else a folder under `runs/` that no other run has."""
    try:
        if out is not None:
            (path := expand_user(out)).mkdir(parents=True, exist_ok=True)
            if any(path.iterdir()):
                hint = _resume_hint(path)
                raise InputError(
                    f"{out} is not empty; name a new folder, so that nothing is lost{hint}"
                )
            return path
        stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{name[:100]}"
        for attempt in count(1):
            with suppress(FileExistsError):
                path = RUNS / (stem if attempt == 1 else f"{stem}-{attempt}")
                path.mkdir(parents=True)
                break
    except OSError as error:
        raise InputError(f"cannot make the folder {out or RUNS}: {error.strerror}") from None
    return path


def _resume_hint(path: Path) -> str:
    """The end of a message, for whoever repeats the command of an interrupted local run."""
    with suppress(InputError):
        begun = Folder(path).description()
        if begun.partial and begun.resumable and begun.mode != "hosts":
            return f", or finish the run in it with `unspoken resume {shlex.quote(str(path))}`"
    return ""


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.scenario_file = path / "scenario.toml"
        self.outcome_file = path / "results.npz"
        self.record = path / "record"
        self._scenario_copy = path / "state" / "scenario.toml"

    def state(self, role: str) -> Path:
        return self.path / "state" / role

    @property
    def begun(self) -> bool:
        return (self.path / "run.json").exists()

    def locked(self) -> AbstractContextManager[None]:
        """Keep any other run out of the folder meanwhile."""
        return locked(self.path)

    def begin(self, scenario: Table, description: Description) -> None:
        text = f"# Run with {description.releases}\n{tomli_w.dumps(storable(scenario))}"
        write_text(self.scenario_file, text)
        write_text(self._scenario_copy, text)
        self._describe(description)

    def undo_begin(self) -> None:
        """Remove what a run that never stepped has written, so that the folder can be reused."""
        for folder in (self.path / "state", self.record):
            shutil.rmtree(folder, ignore_errors=True)
        for name in ("run.json", ARRAYS, self.scenario_file.name, self.outcome_file.name):
            (self.path / name).unlink(missing_ok=True)

    def resume_as(self, description: Description) -> None:
        """Store the description and the scenario with which a resumed run goes on."""
        write_text(self._scenario_copy, self.scenario_file.read_text(encoding="utf-8"))
        self._describe(description)

    def require_same_scenario(self, may_add_keys: bool) -> bool:
        """Refuse an edited scenario, to which the checkpoints would not belong.

        With `may_add_keys`, let `[environment]` have new keys, and return whether it has any.
        """
        copy = self._scenario_copy
        if not copy.parent.exists():  # With no checkpoints, the run begins afresh.
            return False
        now, before = self.scenario(), _read_scenario(copy)
        added = now["environment"].keys() - before["environment"] if may_add_keys else set()
        now["environment"] = {k: v for k, v in now["environment"].items() if k not in added}
        # As text, since a learner's setting may be NaN, which differs from itself.
        if changed := [key for key in now | before if repr(now.get(key)) != repr(before.get(key))]:
            raise InputError(
                f"{self.scenario_file} was edited after the run began ({', '.join(changed)}); "
                f"copy {copy} over it to resume, or give it to `unspoken run` for a new run"
            )
        return bool(added)

    def description(self) -> Description:
        file = self.path / "run.json"
        if not self.begun:
            raise InputError(f"{self.path} is not a run's folder: it has no run.json{self._hint()}")
        try:
            content = file.read_bytes()
            written = msgspec.json.decode(content, type=_FormatOnly).format
            if written > FORMAT:
                raise ValueError(f"format {written} needs a newer release than this one")
            return msgspec.json.decode(content, type=Description)
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"{file} cannot be read: {error}") from None

    def _describe(self, description: Description) -> None:
        write_text(
            self.path / "run.json", json.dumps(msgspec.to_builtins(description), indent=2) + "\n"
        )

    def scenario(self) -> Table:
        return _read_scenario(self.scenario_file)

    def load(self) -> RunResult:
        description = self.description()
        if description.partial and not self.outcome_file.exists():
            raise InputError(f"{self.path} has no results yet; `unspoken resume` finishes its run")
        return RunResult(self.scenario(), description, Outcome.read(self.outcome_file), self.path)

    def write_results(
        self, result: RunResult, page: Callable[[RunResult], str] | None
    ) -> RunResult:
        """Write all that follows from `results.npz`, and only then mark a whole run as such."""
        description = replace(result.description, partial=result.partial)
        result = replace(result, description=description, folder=self.path)
        write_text(self.path / "summary.json", json.dumps(result.summary()) + "\n")
        write_text(self.path / "curves.csv", curves_table(result))
        write_text(self.path / "replicas.csv", replicas_table(result))
        write_text(self.path / "policy.csv", policy_table(result))
        if page:
            write_text(self.path / "report.html", page(result))
        self._describe(description)
        if not result.partial:
            self._drop_checkpoints()
        return result

    def _hint(self) -> str:
        if (self.path / "sweep.json").exists():
            return "; it is a sweep's, which its `unspoken sweep` command finishes when repeated"
        inner = min(self.path.glob("*/run.json"), default=None)
        return f"; name one of the runs in it, such as {inner.parent}" if inner else ""

    def _drop_checkpoints(self) -> None:
        """A role names its checkpoints after itself. Other files, as a live problem's log, stay."""
        for folder in self.path.glob("state/*/"):
            for file in [*folder.glob(f"{folder.name}.*"), *folder.glob(".*.part")]:
                file.unlink()
        self._scenario_copy.unlink(missing_ok=True)
        if not any(path.is_file() for path in self.path.glob("state/**/*")):
            shutil.rmtree(self.path / "state", ignore_errors=True)


class _FormatOnly(msgspec.Struct):
    format: int


class _RequiredKeys(msgspec.Struct):
    """The keys that every stored scenario has, and that results and reports rely on."""

    episodes: Annotated[int, msgspec.Meta(ge=1)]
    replicas: int
    seed: int
    team: str
    environment: Table


def _read_scenario(file: Path) -> Table:
    try:
        scenario = tomllib.loads(file.read_text(encoding="utf-8"))
        msgspec.convert(scenario, _RequiredKeys)
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"{file} cannot be read as the run's scenario: {error}") from None
    return scenario
