"""Any problem as a PettingZoo environment, for learners that bring their own loop."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unspoken.problems.code.gym import require_extra
from unspoken.results.stored_scenario import open_scenario
from unspoken.scenario.resolve import resolve
from unspoken.scenario.source import ScenarioLike

if TYPE_CHECKING:
    from unspoken.interop.aec_game import AecGame


def aec_env(scenario: ScenarioLike, settings: Mapping[str, Any] | None = None) -> "AecGame":  # noqa: UP037
    """Return a scenario's problem as an AEC environment, in which no agent sees a later one act.

    Only `[environment]` and `seed` count. `settings` are overrides by dotted key, as in `run`.
    """
    require_extra("pettingzoo", "aec_env")
    from unspoken.interop.aec_game import AecGame

    source = open_scenario(scenario, settings or {}).overridden(settings or {})
    table = {key: source.table[key] for key in ("environment", "seed") if key in source.table}
    source = replace(source, table=table | {"episodes": 1, "replicas": 1, "team": "random"})
    with tempfile.TemporaryDirectory(prefix="unspoken-") as scratch:
        return AecGame(resolve(source.with_arrays_in(Path(scratch))).plan, source.name)
