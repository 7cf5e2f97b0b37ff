"""Ranks runs, and measures how far each is behind the best on the same problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unspoken.report.chart import Columns, stacked
from unspoken.report.entries import Entry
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
    def common_to(cls, entries: Sequence[Entry]) -> "Measure":
        if all("regret" in entry.totals for entry in entries):
            return cls("regret", "regret")
        if len({entry.reward_word for entry in entries}) > 1:
            raise InputError(
                "these runs cannot be compared: some have no regret, and some have costs where "
                "others have rewards; report on each kind apart"
            )
        return cls("reward", entries[0].reward_word)

    @property
    def stem(self) -> str:
        """Of the names of its figures."""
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
class Standing:
    entry: Entry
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
        totals = self.entry.totals.get(FOLLOWER_REGRET.series)
        return None if totals is None else interval(totals)


def ranked(entries: Sequence[Entry], measure: Measure) -> list[Standing]:
    def place(entry: Entry) -> tuple[bool, float]:
        return entry.partial, float(measure.badness(entry.totals[measure.series]).mean())

    standings: list[Standing] = []
    leaders: dict[str, tuple[int, Entry]] = {}
    for rank, entry in enumerate(sorted(entries, key=place), 1):
        totals, gap = entry.totals[measure.series], None
        if not entry.partial:
            best_rank, best = leaders.setdefault(entry.problem, (rank, entry))
            if best is not entry:
                paired = _streams(best) == _streams(entry)
                gap = Gap(
                    best_rank, *difference(totals, best.totals[measure.series], paired), paired
                )
        worst = int(measure.badness(totals).argmax())
        standings.append(
            Standing(entry, None if entry.partial else rank, totals, *interval(totals), worst, gap)
        )
    return standings


def ranking_numbers(standings: Sequence[Standing]) -> Columns:
    general_sum = any(standing.follower_regret for standing in standings)

    def row(standing: Standing) -> dict[str, Any]:
        entry, gap = standing.entry, standing.gap
        followers = with_ends("follower_regret", *standing.follower_regret or (np.nan, np.nan))
        return {
            "rank": standing.rank,
            "run": entry.label,
            **entry.varied,
            "played_by": entry.played_by,
            **with_ends("mean", standing.mean, standing.half_width),
            "worst": standing.totals[standing.worst],
            "against_rank": gap and gap.to_rank,
            **with_ends("difference", *((gap.mean, gap.half_width) if gap else (np.nan, np.nan))),
            "paired": gap and gap.paired,
            **(followers if general_sum else {}),
            "share_on_best": entry.share_on_best,
            "breaks_silence": entry.baseline,
            "partial": entry.partial,
            "folder": entry.folder and str(entry.folder),
        }

    return stacked(map(row, standings))


def _streams(entry: Entry) -> list[int]:
    """Runs that agree in these meet the same luck, replica by replica."""
    return [entry.settings.get(key, 0) for key in ("seed", "first_replica", "replicas")]
