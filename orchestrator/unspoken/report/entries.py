"""Finds the runs to compare, keeps what a comparison needs of each, and names them apart."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any, TypeAlias

import msgspec

from unspoken import wording
from unspoken.folder import Folder
from unspoken.report.choices import leading_well
from unspoken.result import Curve, Result
from unspoken.scenario import FeedbackKeys, Network
from unspoken.sources import at_home
from unspoken.sweeps import Sweep
from unspoken.sweeps.grid import Settings
from unspoken.sweeps.listing import read_listing
from unspoken.text import dotted, plain, setting
from unspoken_protocol.arrays import Floats
from unspoken_protocol.errors import InputError

Given: TypeAlias = str | os.PathLike[str] | Result | Sweep

UNSET = "unset"
_DEFAULTS = {"first_replica": 0} | dict(
    dotted({"feedback": FeedbackKeys().model_dump(), "network": Network().model_dump()})
)


@dataclass(frozen=True)
class Entry:
    """One run, without its counts of plays, so that a thousand fit in memory."""

    label: str
    folder: Path | None
    settings: Settings
    """Its whole scenario, by dotted key."""
    varied: Settings
    """The settings that tell it from the others."""
    problem: str
    """A hash, equal for runs of the same planned length on the same problem."""
    repeatable: bool
    """Whether its folder's scenario is enough to make it again."""
    episodes: int
    cautions: dict[str, str]
    reward_word: str
    totals: dict[str, Floats]
    """`[replica]`, for `reward` and, if it is known, `regret`."""
    curves: dict[str, Curve]
    share_on_best: float | None
    leading_well: Curve | None
    """In a bandit with a model: how often the leader chose an optimal action."""

    @property
    def partial(self) -> bool:
        return "partial" in self.cautions

    @property
    def baseline(self) -> bool:
        return "baseline" in self.cautions

    @property
    def marked_label(self) -> str:
        return f"{self.label}{'*' * self.baseline}{' (partial)' * self.partial}"


def listed(runs: Given | Iterable[Given]) -> list[Path | Result]:
    if isinstance(runs, Sweep):
        return [runs.folder] if runs.folder else [*runs.results]
    if isinstance(runs, Result):
        return [runs]
    if isinstance(runs, str | os.PathLike):
        return [at_home(runs)]
    return [source for each in runs for source in listed(each)]


def find_runs(given: Iterable[Path | Result], missing: list[str]) -> Iterator[Result]:
    """Load each run once. Those of a sweep that cannot be loaded are told of in `missing`."""
    seen: set[Path] = set()
    for source in given:
        if isinstance(source, Result):
            yield source
            continue
        for folder in _run_folders(source):
            if folder.resolve() not in seen:
                seen.add(folder.resolve())
                try:
                    yield Folder(folder).load()
                except InputError as error:
                    if folder == source:
                        raise
                    missing.append(str(error))


def _run_folders(folder: Path) -> list[Path]:
    if not os.path.isdir(folder):  # noqa: PTH112 - Path.is_dir raises for an overlong name.
        raise InputError(f"{folder} is not a folder; name the folder of a run or of a sweep")
    if found := _runs_within(folder, depth=2):
        return found
    raise InputError(f"{folder} holds no run: there is no run.json in it or up to two levels down")


def _runs_within(folder: Path, depth: int) -> list[Path]:
    if Folder(folder).begun:
        return [folder]
    if listing := read_listing(folder):
        return [folder / run.folder for run in listing.runs]
    inner = sorted(filter(os.path.isdir, folder.glob("*"))) if depth else []
    return [run for each in inner for run in _runs_within(each, depth - 1)]


def entry_of(result: Result) -> Entry:
    series = [name for name in ("reward", "regret") if name in result.outcome.facts.series]
    scenario = {key: value for key, value in result.scenario.items() if key != "sweep"}
    return Entry(
        label="",
        folder=result.folder,
        settings={"scenario": result.description.name, "team": result.team}
        | dict(dotted(scenario))
        | {"replicas": result.replicas},
        varied={},
        problem=_problem_hash(result),
        repeatable=result.description.resumable,
        episodes=result.episodes,
        cautions=wording.cautions(result),
        reward_word=wording.reward_word(result),
        totals={name: getattr(result, name) for name in series},
        curves={name: result.curve(name) for name in series},
        share_on_best=None if result.partial else result.share_on_best,
        leading_well=leading_well(result),
    )


def _problem_hash(result: Result) -> str:
    """A file counts by its content, wherever it lay."""
    environment = dict(result.scenario["environment"])
    if "file" in environment:
        environment["file"] = result.description.inputs.get(
            environment["file"], environment["file"]
        )
    content = msgspec.json.encode([environment, result.scenario["episodes"]], order="sorted")
    return hashlib.sha256(content).hexdigest()


def told_apart(entries: list[Entry]) -> list[Entry]:
    """Give each entry its varied settings and a label of its own, and put them in order."""
    columns = _varied_columns(entries)
    varied = [{key: column[row] for key, column in columns.items()} for row in range(len(entries))]
    labels = [label_of(own) or e.settings["team"] for own, e in zip(varied, entries, strict=True)]
    labels = _distinct(labels, [entry.folder.name if entry.folder else "" for entry in entries])
    labels = _distinct(labels, [f"run {row}" for row in range(1, len(entries) + 1)])
    named = [
        replace(entry, label=label, varied=own)
        for entry, label, own in zip(entries, labels, varied, strict=True)
    ]
    places = {key: {v: i for i, v in enumerate(values_of(key, varied))} for key in columns}
    return sorted(named, key=lambda entry: [places[k][v] for k, v in entry.varied.items()])


def values_of(key: str, settings: Iterable[Settings]) -> list[Any]:
    """Numbers rising; anything else in the order given."""
    values = list(dict.fromkeys(each[key] for each in settings))
    return values if any(isinstance(value, str) for value in values) else sorted(values)


def label_of(settings: Settings) -> str:
    return ", ".join(
        setting(value)
        if key in ("scenario", "team")
        else f"{plain(key).removeprefix('environment.')} = {setting(value)}"
        for key, value in settings.items()
    )


def _distinct(labels: list[str], extras: list[str]) -> list[str]:
    counts = Counter(labels)
    return [
        f"{label} ({plain(extra)})" if extra and counts[label] > 1 else label
        for label, extra in zip(labels, extras, strict=True)
    ]


def _varied_columns(entries: list[Entry]) -> dict[str, list[Any]]:
    keys = dict.fromkeys(key for entry in entries for key in entry.settings)
    columns = {
        key: _comparable([entry.settings.get(key, _DEFAULTS.get(key)) for entry in entries])
        for key in keys
    }

    def kinds(*chosen: str) -> int:
        return len(set(zip(*(columns[key] for key in chosen), strict=True)))

    varied = [key for key in keys if kinds(key) > 1]
    if one_problem := len({entry.problem for entry in entries}) == 1:
        varied = [key for key in varied if key != "environment.file"]
    else:  # Two different problems differ in many keys, and their names say it all.
        named = kinds("scenario")
        varied = [k for k in varied if k in ("scenario", "team") or kinds("scenario", k) > named]
    for weak in ("seed", "scenario"):  # These are given only if the other keys are not enough.
        others = [key for key in varied if key != weak]
        if kinds(*others) == len(entries) and (weak == "seed" or one_problem):
            varied = others
    return {key: columns[key] for key in varied}


def _comparable(values: list[Any]) -> list[Any]:
    """Keep numbers, and make the rest text. Paths lose the folders that they all share."""
    paths = [value for value in values if isinstance(value, str) and PurePath(value).is_absolute()]
    shared = os.path.commonpath([PurePath(path).parent for path in paths]) + os.sep if paths else ""
    return [
        value
        if type(value) in (int, float)
        else UNSET
        if value is None
        else setting(value).removeprefix(shared)
        for value in values
    ]
