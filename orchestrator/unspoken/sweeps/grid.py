"""Finds a sweep's combinations, from `--vary`, Python and a scenario's `[sweep]` table."""

import itertools
import math
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from unspoken.results.description import stored_value
from unspoken.scenario.keys import Settings, Table
from unspoken.scenario.source import ScenarioSource, parse_value
from unspoken.sweeps.fingerprints import fingerprint
from unspoken.text import clipped, dotted, setting
from unspoken.validation import shown
from unspoken_runtime.errors import InputError

MOST_COMBINATIONS = 100_000


@dataclass(frozen=True)
class SweepAxis:
    values: list[Any]
    base: Path
    """Where the paths among them start."""


@dataclass(frozen=True)
class Grid:
    source: ScenarioSource
    """What all combinations share."""
    axes: dict[str, SweepAxis]

    def combinations(self) -> Iterator[Settings]:
        """The last key changes fastest."""
        for values in itertools.product(*(axis.values for axis in self.axes.values())):
            yield dict(zip(self.axes, values, strict=True))

    def source_of(self, settings: Settings) -> ScenarioSource:
        source = self.source
        for key in sorted(settings, key=lambda key: key.count(".")):  # A table before its keys.
            source = source.overridden({key: settings[key]}, self.axes[key].base)
        origin = f"{source.origin} with {label(settings)}" if settings else source.origin
        return replace(source, origin=origin)


def build_grid(source: ScenarioSource, vary: Mapping[str, Any], fixed: Settings) -> Grid:
    """A key in `vary` or `fixed` takes the place of the same key in the `[sweep]` table."""
    source = source.overridden(fixed)
    table = source.table.get("sweep", {})
    if not isinstance(table, dict):
        raise InputError(f"{source.origin}: sweep: must be a table of lists, such as [sweep]")
    pinned = {*fixed, *dict(dotted(fixed))}
    axes = {
        key: _axis(key, values, source.base, f"{source.origin}: sweep.{key}")
        for key, values in dotted(table)
        if key not in pinned
    }
    for key, values in dotted(vary):
        if key in pinned:
            raise InputError(f"{key} is both set and varied; give only one of the two")
        axes[key] = _axis(key, values, Path.cwd(), key)
    count = math.prod(len(axis.values) for axis in axes.values())
    if count > MOST_COMBINATIONS:
        raise InputError(f"{count:,} combinations are over the limit of {MOST_COMBINATIONS:,}")
    shared: Table = {key: value for key, value in source.table.items() if key != "sweep"}
    return Grid(replace(source, table=shared), axes)


def parse_values(key: str, text: str) -> list[Any]:
    """Read `V1,V2`. Each is a TOML value or a bare word, so lists and quotes may hold commas."""
    values, pieces = [], iter(text.split(","))
    for piece in pieces:
        while piece.lstrip().startswith(("[", "{", '"', "'")) and not _is_toml(piece):
            if (more := next(pieces, None)) is None:
                raise InputError(f"{key}: {shown(piece)} is not a TOML list, table or string")
            piece += f",{more}"
        if not piece.strip():
            raise InputError(f"{key}: a value is empty; write --vary {key}=V1,V2")
        values.append(parse_value(piece))
    return values


def label(settings: Settings) -> str:
    pairs = (f"{key}={clipped(setting(value), 80)}" for key, value in written(settings).items())
    return ", ".join(pairs)


def written(settings: Settings) -> Settings:
    """The settings as JSON can hold them: code by its name, and inf and nan as text."""

    def convert(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return convert(value.tolist())
        if isinstance(value, Mapping):
            return {str(key): convert(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [convert(item) for item in value]
        if isinstance(value, Path) or (isinstance(value, float) and not math.isfinite(value)):
            return str(value)
        return None if value is None else stored_value(value)

    return {key: convert(value) for key, value in settings.items()}


def _axis(key: str, given: Any, base: Path, place: str) -> SweepAxis:
    if not all(key.split(".")) or key.partition(".")[0] == "sweep":
        raise InputError(f"{shown(key)} is not a key to vary, such as team or feedback.delay")
    if isinstance(given, str | bytes | set | frozenset) or not isinstance(given, Iterable):
        raise InputError(f"{place}: must be a list of the values to try, not {shown(given)}")
    values = list(itertools.islice(given, MOST_COMBINATIONS + 1))
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    if not values:
        raise InputError(f"{place}: needs at least one value to try")
    if len(values) > MOST_COMBINATIONS:
        raise InputError(f"{place}: has over {MOST_COMBINATIONS:,} values, the limit of a sweep")
    seen = set()
    for value in values:
        if (digest := fingerprint(value).digest) in seen:
            raise InputError(f"{place}: {shown(value)} is given twice")
        seen.add(digest)
    return SweepAxis(values, base)


def _is_toml(text: str) -> bool:
    try:
        tomllib.loads(f"value = {text}")
    except ValueError, RecursionError:
        return False
    return True
