"""Finds the runs to compare, keeps what a comparison needs of each, and labels them."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from unspoken.report.choices import optimal_leader_share
from unspoken.report.comparison.differences import RunConfig, config_of, varied_columns
from unspoken.results import wording
from unspoken.results.folder import Folder
from unspoken.results.run_result import Curve, RunResult
from unspoken.results.sweep_listing import read_listing
from unspoken.results.team_label import team_label
from unspoken.scenario.keys import Settings
from unspoken.scenario.source import expand_user
from unspoken.text import plain, setting
from unspoken_runtime.arrays import Floats
from unspoken_runtime.errors import InputError


@runtime_checkable
class Runs(Protocol):
    """Several runs, as a sweep has them."""

    @property
    def folder(self) -> Path | None: ...

    @property
    def results(self) -> Sequence[RunResult]: ...


type RunsLike = str | os.PathLike[str] | RunResult | Runs


@dataclass(frozen=True)
class ComparedRun:
    """One run, without its counts of plays, so that a thousand fit in memory."""

    label: str
    folder: Path | None
    config: RunConfig
    team: str
    """Its team, with those changes to it that `varied` does not show."""
    team_changes: Settings
    varied: Settings
    """The settings that tell it from the others."""
    repeatable: bool
    """Whether its folder's scenario is enough to make it again."""
    episodes: int
    cautions: dict[str, str]
    reward_word: str
    totals: dict[str, Floats]
    """`[replica]`, for `reward` and, where there are such, `regret` and `follower_regret`."""
    curves: dict[str, Curve]
    share_on_best: float | None
    optimal_leader_share: Curve | None
    """In a bandit with a model: how often the leader chose an optimal action."""

    @property
    def settings(self) -> Settings:
        return self.config.settings

    @property
    def problem(self) -> str:
        return self.config.problem

    @property
    def played_by(self) -> str:
        return team_label(self.settings["team"], self.team_changes)

    @property
    def partial(self) -> bool:
        return "partial" in self.cautions

    @property
    def baseline(self) -> bool:
        return "baseline" in self.cautions

    @property
    def marked_label(self) -> str:
        return f"{self.label}{'*' * self.baseline}{' (partial)' * self.partial}"


def listed(runs: RunsLike | Iterable[RunsLike]) -> list[Path | RunResult]:
    if isinstance(runs, Runs):
        return [runs.folder] if runs.folder else [*runs.results]
    if isinstance(runs, RunResult):
        return [runs]
    if isinstance(runs, str | os.PathLike):
        return [expand_user(runs)]
    return [source for each in runs for source in listed(each)]


def find_runs(given: Iterable[Path | RunResult], missing: list[str]) -> Iterator[RunResult]:
    """Load each run once. Those of a sweep that cannot be loaded are noted in `missing`."""
    seen: set[Path] = set()
    for source in given:
        if isinstance(source, RunResult):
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


def compared_run(result: RunResult) -> ComparedRun:
    compared = ("reward", "regret", "follower_regret")
    series = [name for name in compared if name in result.outcome.facts.series]
    return ComparedRun(
        label="",
        folder=result.folder,
        config=config_of(result),
        team=result.played_by,
        team_changes=result.team_changes,
        varied={},
        repeatable=result.description.resumable,
        episodes=result.episodes,
        cautions=wording.cautions(result),
        reward_word=wording.reward_word(result),
        totals={name: getattr(result, name) for name in series},
        curves={name: result.curve(name) for name in series},
        share_on_best=None if result.partial else result.share_on_best,
        optimal_leader_share=optimal_leader_share(result),
    )


def labelled(runs: list[ComparedRun]) -> list[ComparedRun]:
    """Give each run its varied settings and a label of its own, and put the runs in order."""
    columns = varied_columns([run.config for run in runs])
    teams = [
        team_label(
            e.settings["team"], {k: v for k, v in e.team_changes.items() if k not in columns}
        )
        for e in runs
    ]
    if "team" in columns:
        columns["team"] = teams
    varied = [{key: column[row] for key, column in columns.items()} for row in range(len(runs))]
    labels = [label_of(own) or team for own, team in zip(varied, teams, strict=True)]
    labels = _distinct(labels, [run.folder.name if run.folder else "" for run in runs])
    labels = _distinct(labels, [f"run {row}" for row in range(1, len(runs) + 1)])
    named = [
        replace(run, label=label, team=team, varied=own)
        for run, label, team, own in zip(runs, labels, teams, varied, strict=True)
    ]
    places = {key: {v: i for i, v in enumerate(values_of(key, varied))} for key in columns}
    return sorted(named, key=lambda run: [places[k][v] for k, v in run.varied.items()])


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
