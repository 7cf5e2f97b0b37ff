"""What a command prints when it is done."""

import json
import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unspoken.result import Result
    from unspoken_protocol.arrays import Floats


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


def print_result(result: "Result", as_json: bool) -> None:
    if as_json:
        print(json.dumps(result.summary()))
        return
    print(
        f"{result.team} on {result.description.name}: {result.episodes:,} episodes, "
        f"{result.replicas:,} replicas, seed {result.scenario['seed']}"
    )
    for name, text in _lines(result):
        print(f"  {name:<15}{''.join(c if c.isprintable() else ' ' for c in text)}")


def _lines(result: "Result") -> Iterator[tuple[str, str]]:
    facts, description = result.outcome.facts, result.description
    if result.regret is None:
        yield "cost" if facts.minimise else "reward", _estimate(result.reward)
    else:
        yield "regret", _estimate(result.regret)
        parts = [f"{seat} {_number(part.mean())}" for seat, part in result.regret_parts.items()]
        yield "of which", ", ".join(parts)
    if result.follower_regret is not None:
        yield "follower's", f"{_estimate(result.follower_regret)}, in its own reward"
    if result.best_action is not None:
        named = (
            f"{level.name} = {a}" for level, a in zip(facts.levels, result.best_action, strict=True)
        )
        yield "best" if result.final_actions is not None else "best start", ", ".join(named)
        yield "optimum", f"{_number(result.optimal_value or 0)} an episode"
    if result.share_on_best is not None:
        of = "replicas" if result.final_actions is not None else "the last tenth's steps"
        yield "ended on best", f"{result.share_on_best:.1%} of {of}"
    yield "speed", f"{result.steps_per_second:,.0f} steps a second"
    for kind, counts in facts.incidents.items():
        each = ", ".join(f"{role} {count:,}" for role, count in counts.items())
        yield "incidents", f"{kind.replace('_', ' ')}: {each}"
    if description.breaks_silence:
        yield "baseline", "this team breaks the information structure"
    if description.depends_on:
        yield "depends on", f"the outside world, through {' and '.join(description.depends_on)}"
    if result.folder is not None:
        yield "report", str(result.folder / "report.html")


def _estimate(values: "Floats") -> str:
    from unspoken.statistics import interval

    mean, half = interval(values)
    if math.isnan(half):
        return _number(mean)
    return f"{_number(mean)} (95% interval {_number(mean - half)} to {_number(mean + half)})"


def _number(value: float) -> str:
    return f"{value:,.1f}" if abs(value) >= 100 else f"{value:#.4g}"
