"""Ranks runs, and measures how far each is behind the best on the same problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unspoken.report.chart import Columns, stacked
from unspoken.report.comparison.runs import ComparedRun
from unspoken.results.statistics import difference, interval
from unspoken.results.tables import with_ends
from unspoken_runtime.arrays import Floats
from unspoken_runtime.errors import InputError


@dataclass(frozen=True)
class Measure:
    """What runs are compared by."""

    series: str
    word: str

    @classmethod
    def common_to(cls, runs: Sequence[ComparedRun]) -> Measure:
        if all("regret" in run.totals for run in runs):
            return cls("regret", "regret")
        if len({run.reward_word for run in runs}) > 1:
            raise InputError(
                "these runs cannot be compared: some have no regret, and some have costs where "
                "others have rewards; report on each kind apart"
            )
        return cls("reward", runs[0].reward_word)

    @property
    def stem(self) -> str:
        """What the names of its figures begin with."""
        return "follower-regret" if self.series == "follower_regret" else self.word

    def badness(self, totals: Floats) -> Floats:
        return -totals if self.word == "reward" else totals


FOLLOWER_REGRET = Measure("follower_regret", "follower's regret")


@dataclass(frozen=True)
class Gap:
    """A run's mean less that of a better one."""

    to_rank: int
    mean: float
    half_width: float
    paired: bool


@dataclass(frozen=True)
class RankedRun:
    run: ComparedRun
    rank: int | None
    """None for a partial run, whose total is over fewer episodes."""
    totals: Floats
    mean: float
    half_width: float
    worst: int
    """The index of the worst replica."""
    gap: Gap | None

    @property
    def follower_regret(self) -> tuple[float, float] | None:
        """In a general-sum game: its mean, and the half width of its interval."""
        totals = self.run.totals.get(FOLLOWER_REGRET.series)
        return None if totals is None else interval(totals)


def rank_runs(runs: Sequence[ComparedRun], measure: Measure) -> list[RankedRun]:
    def place(run: ComparedRun) -> tuple[bool, float]:
        return run.partial, float(measure.badness(run.totals[measure.series]).mean())

    ranking: list[RankedRun] = []
    best_runs: dict[str, tuple[int, ComparedRun]] = {}
    for rank, run in enumerate(sorted(runs, key=place), 1):
        totals, gap = run.totals[measure.series], None
        if not run.partial:
            best_rank, best = best_runs.setdefault(run.problem, (rank, run))
            if best is not run:
                paired = _streams(best) == _streams(run)
                gap = Gap(
                    best_rank, *difference(totals, best.totals[measure.series], paired), paired
                )
        worst = int(measure.badness(totals).argmax())
        ranking.append(
            RankedRun(run, None if run.partial else rank, totals, *interval(totals), worst, gap)
        )
    return ranking


def ranking_numbers(ranking: Sequence[RankedRun]) -> Columns:
    general_sum = any(ranked.follower_regret for ranked in ranking)

    def row(ranked: RankedRun) -> dict[str, Any]:
        run, gap = ranked.run, ranked.gap
        followers = with_ends("follower_regret", *ranked.follower_regret or (np.nan, np.nan))
        return {
            "rank": ranked.rank,
            "run": run.label,
            **run.varied,
            "played_by": run.played_by,
            **with_ends("mean", ranked.mean, ranked.half_width),
            "worst": ranked.totals[ranked.worst],
            "against_rank": gap and gap.to_rank,
            **with_ends("difference", *((gap.mean, gap.half_width) if gap else (np.nan, np.nan))),
            "paired": gap and gap.paired,
            **(followers if general_sum else {}),
            "share_on_best": run.share_on_best,
            "breaks_silence": run.baseline,
            "partial": run.partial,
            "folder": run.folder and str(run.folder),
        }

    return stacked(map(row, ranking))


def _streams(run: ComparedRun) -> list[int]:
    """Runs that agree in these settings have the same random streams, replica by replica."""
    return [run.settings.get(key, 0) for key in ("seed", "first_replica", "replicas")]
