"""Finds the settings in which some runs really differ."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import msgspec

from unspoken.results.run_result import RunResult
from unspoken.results.team_label import by_seat
from unspoken.scenario.keys import FeedbackKeys, Network, Settings
from unspoken.text import dotted, setting

UNSET = "unset"
_DEFAULTS = {"first_replica": 0} | dict(
    dotted({"feedback": FeedbackKeys().model_dump(), "network": Network().model_dump()})
)


@dataclass(frozen=True)
class RunConfig:
    """All that a run was made from."""

    settings: Settings
    """Its whole scenario, by dotted key, with the learners that played where it names others."""
    learners: Settings
    """Who played each seat, under keys such as `follower.algorithm`."""
    contents: dict[str, str]
    """The SHA-256 of the file that each key names, if it names one."""
    problem: str
    """A hash, equal for runs of the same planned length on the same problem."""

    def value(self, key: str) -> Any:
        return self.settings.get(key, self.learners.get(key, _DEFAULTS.get(key)))


def config_of(result: RunResult) -> RunConfig:
    description = result.description
    scenario = {key: value for key, value in result.scenario_as_played.items() if key != "sweep"}
    settings = {"scenario": description.name, "team": result.team} | dict(dotted(scenario))
    settings["replicas"] = result.replicas
    seated = by_seat(description.learners) | description.learners
    learners = {f"{seat}.algorithm": name for seat, name in seated.items()}
    changed = result.team_changes
    for key, name in learners.items():  # An agent from elsewhere may have taken the seat.
        asked = PurePath(str(settings.get(key))).name
        if (key in changed or key in settings) and asked != name:
            settings[key] = name
    contents = {
        key: description.inputs[file]
        for key, value in settings.items()
        if isinstance(value, str)
        for file in (value, value.rpartition(":")[0])  # Code is named as `file.py:name`.
        if file in description.inputs
    }
    # A file counts by its content, wherever it lay.
    problem = {key: value for key, value in settings.items() if key.startswith("environment.")}
    for key in problem.keys() & contents.keys():
        problem[key] = [
            contents[key],
            problem[key].rpartition(":")[2] * (key != "environment.file"),
        ]
    return RunConfig(settings, learners, contents, _hash([problem, scenario["episodes"]]))


def varied_columns(configs: Sequence[RunConfig]) -> dict[str, list[Any]]:
    """For each key that tells the runs apart, every run's value: a number, or text."""
    keys = dict.fromkeys(key for config in configs for key in config.settings)
    columns = {key: _column(key, configs) for key in keys}

    def kinds(*chosen: str) -> int:
        return len(set(zip(*(columns[key] for key in chosen), strict=True)))

    varied = [key for key in keys if kinds(key) > 1]
    if one_problem := len({config.problem for config in configs}) == 1:
        varied = [key for key in varied if key != "environment.file"]
    else:  # Two problems differ in many keys of `[environment]`, for which their names can stand.
        named = kinds("scenario")
        varied = [
            k for k in varied if not k.startswith("environment.") or kinds("scenario", k) > named
        ]
    for weak in ("seed", "scenario"):  # These are given only if the other keys are not enough.
        others = [key for key in varied if key != weak]
        if kinds(*others) == len(configs) and (weak == "seed" or one_problem):
            varied = others
    return {key: columns[key] for key in varied}


def _column(key: str, configs: Sequence[RunConfig]) -> list[Any]:
    """Values that read alike but differ, as a file does once edited, get the start of a hash."""
    values = [config.value(key) for config in configs]
    shown = _comparable(values)
    hashes = [s.contents.get(key) or _hash(v) for s, v in zip(configs, values, strict=True)]
    meanings: dict[Any, set[str]] = {}
    for text, digest in zip(shown, hashes, strict=True):
        meanings.setdefault(text, set()).add(digest)
    return [
        f"{text} #{digest[:6]}" if isinstance(text, str) and len(meanings[text]) > 1 else text
        for text, digest in zip(shown, hashes, strict=True)
    ]


def _hash(value: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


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
