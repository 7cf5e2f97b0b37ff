"""What is said of a run, alike on the terminal and on its page."""

from collections.abc import Iterator, Mapping
from decimal import Decimal

from unspoken.results.run_result import RunResult
from unspoken.results.statistics import interval
from unspoken.text import clipped, counted, dotted, escaped, number, percent, setting, span
from unspoken_runtime.arrays import Floats, Ints

type Rows = Iterator[tuple[str, str]]

BREAKS_SILENCE = "breaks the information structure"
_MOST_NAMED = 8
_INJECTED = ("network", "feedback", "crash", "tick_ms")


def title(result: RunResult) -> str:
    return f"{clipped(result.played_by, 160)} on {clipped(result.description.name, 100)}"


def extent(result: RunResult) -> str:
    episodes, replicas = counted(result.episodes, "episode"), counted(result.replicas, "replica")
    return f"{episodes}, {replicas}, seed {result.scenario['seed']}"


def reward_word(result: RunResult) -> str:
    return "cost" if result.outcome.facts.minimise else "reward"


def cautions(result: RunResult) -> dict[str, str]:
    """What a reader must know before trusting the numbers: a short mark, and its meaning."""
    description, found = result.description, {}
    if result.partial:
        planned = counted(result.scenario["episodes"], "episode")
        found["partial"] = f"stopped after {result.episodes:,} of {planned}"
    if description.breaks_silence:
        found["baseline"] = f"this team {BREAKS_SILENCE}"
    if description.depends_on:
        causes = " and ".join(description.depends_on)
        found["may vary"] = f"the result depends on the outside world, through {causes}"
    return found


def findings(result: RunResult) -> Rows:
    if not result.episodes:
        return
    facts, bandit = result.outcome.facts, result.final_actions is not None
    name, totals = result.headline
    yield name, estimate(totals)
    if result.regret is None:
        yield "per episode", number(result.reward.mean() / result.episodes)
        yield "regret", "not known: there is no model to find the optimum in"
    else:
        yield "of which", _split(result.regret_parts)
    if result.follower_regret is not None:
        own = f"in its own {reward_word(result)}"
        yield "follower's regret", f"{estimate(result.follower_regret)}, {own}"
    if result.best_action is not None and result.optimal_value is not None:
        pairs = zip(facts.levels, result.best_action, strict=True)
        named = [
            f"{clipped(escaped(level.name), 100)} = {clipped(escaped(label), 200)}"
            for level, label in pairs
        ]
        count = result.best_action_count or 1
        tie = f"{_large(count)} joint actions tie, such as " if count > 1 else ""
        yield "best" if bandit else "best start", tie + _listed(named)
        if (rows := result.best_action_rows) is not None:
            yield "rests on", _measurements(rows)
        cost = ", a cost" if facts.minimise else ""
        yield "optimum", f"{number(result.optimal_value)} an episode{cost}"
    if result.share_on_best is not None and not result.partial:
        whole = "replicas" if bandit else "the last tenth's steps"
        yield "ended on best", f"{percent(result.share_on_best)} of {whole}"


def conditions(result: RunResult) -> Rows:
    """The faults that the scenario asked for, what they caused, and how fast the run went."""
    asked = {key: result.scenario[key] for key in _INJECTED if key in result.scenario}
    if injected := [f"{key} = {setting(value)}" for key, value in dotted(asked)]:
        yield "injected", "; ".join(injected)
    for kind, counts in result.outcome.facts.incidents.items():
        yield kind.replace("_", " "), _listed([f"{role}: {n:,}" for role, n in counts.items()])
    if (resumed_from := result.outcome.facts.resumed_from) is not None:
        yield "resumed", f"from episode {resumed_from:,}"
    median, slow = result.step_latency_ms(0.5), result.step_latency_ms(0.99)
    if median is not None and slow is not None:
        yield "step latency", f"median {number(median, 3)} ms, 99th percentile {number(slow, 3)} ms"
        yield "speed", f"{number(result.steps_per_second, 3)} steps a second"


def estimate(values: Floats) -> str:
    mean, half_width = interval(values)
    ends = span(mean, half_width)
    return f"{number(mean)} (95% interval {ends})" if ends else number(mean)


def _large(count: int) -> str:
    """A star's ties multiply, beyond what a float can hold."""
    return f"{count:,}" if count < 10**12 else f"{Decimal(count):.3e}"


def _measurements(rows: Ints) -> str:
    named, least, most = f"{counted(int(rows[0]), 'row')} of measurements", rows.min(), rows.max()
    if least < most:
        return f"{named}; those that tie have {least:,} to {most:,} each"
    return f"{named}, as does each that ties" if len(rows) > 1 else named


def _split(parts: Mapping[str, Floats]) -> str:
    means = {seat: float(part.mean()) for seat, part in parts.items()}
    if len(means) > _MOST_NAMED:
        leader = means.pop("leader")
        means = {"leader": leader, f"{len(means)} followers together": sum(means.values())}
    return ", ".join(f"{seat}: {number(mean)}" for seat, mean in means.items())


def _listed(items: list[str]) -> str:
    more = f" and {len(items) - _MOST_NAMED} more" if len(items) > _MOST_NAMED else ""
    between = "; " if any(", " in item for item in items) else ", "
    return between.join(items[:_MOST_NAMED]) + more
