"""Cognitive radio: a primary user picks a channel and a power, then a secondary user does.

A link's signal and the other link's interference fade independently, with Rayleigh amplitudes and
so exponential powers. With mean received powers S and I and the noise floor N,

    P(SINR >= x) = exp(-x N / S) / (1 + x I / S).

In each slot a link sends at the highest of its rates r, in bit/s/Hz, that Shannon's formula
allows: `r <= log2(1 + SINR)`. The reward is the sum of both throughputs, in Mbit/s. It takes
finitely many values, each with a probability in closed form, so the means are exact.
"""

from itertools import pairwise
from typing import Annotated

import numpy as np
import pydantic
from pydantic import Field

from unspoken.problems import limits
from unspoken.problems.kind import ONE_STAGE_ONLY, TWO_AGENTS_ONLY, Horizon, Share, VaryingKind
from unspoken.problems.models import categorical_model, starting_in
from unspoken_environment.problem import Level, Problem
from unspoken_runtime.arrays import Floats

type Decibels = Annotated[float, Field(ge=-300, le=300)]
type Loss = Annotated[float, Field(ge=0, le=300)]
type DecibelList = Annotated[tuple[Decibels, ...], Field(min_length=1, max_length=1000)]
type Rate = Annotated[float, Field(gt=0, le=30)]


class RadioKind(VaryingKind):
    """The physical settings. A list of gains is repeated if there are more channels."""

    channels: Annotated[int, Field(ge=1, le=1000)] = 4
    powers_dbm: DecibelList = (0.0, 10.0, 20.0)
    primary_gains_db: DecibelList = (-92.0, -101.0, -104.0, -96.0)
    secondary_gains_db: DecibelList = (-90.0, -108.0, -112.0, -110.0)
    cross_gain_db: Decibels = -88.0
    leakage_db: Loss = 10.0
    noise_floor_dbm: Decibels = -100.0
    bandwidth_mhz: Annotated[float, Field(gt=0, le=1e6)] = 5.0
    rates: Annotated[tuple[Rate, ...], Field(min_length=1, max_length=32)] = (1, 2, 3, 4, 5, 6)

    @property
    def levels(self) -> tuple[Level, Level]:
        settings = tuple(
            f"channel {channel + 1}, {power:.15g} dBm"
            for channel in range(self.channels)
            for power in self.powers_dbm
        )
        return Level("primary", settings), Level("secondary", (*settings, "silent"))

    @property
    def joint_actions(self) -> int:
        settings = self.channels * len(self.powers_dbm)
        return settings * (settings + 1)

    def _rate_chances(self, shadow_db: Floats) -> tuple[Floats, Floats]:
        """Return each link's `[a, b, rate]` chances, given each channel's extra loss.

        Rate 0, which comes first, is an outage.
        """
        channel = np.repeat(np.arange(self.channels), len(self.powers_dbm))
        power = np.tile(self.powers_dbm, self.channels)
        primary, secondary = (
            _linear(power + np.resize(gains, self.channels)[channel] - shadow_db[channel])
            for gains in (self.primary_gains_db, self.secondary_gains_db)
        )
        apart = np.abs(channel[:, None] - channel)
        coupling = _linear(self.cross_gain_db - self.leakage_db * apart)
        sent = _linear(power)
        # The secondary user's last action is silence: it neither interferes nor gets through.
        at_primary = np.pad(coupling * sent, ((0, 0), (0, 1)))
        secondary_reaches = self._reaches(secondary, coupling * sent[:, None])
        return (
            _chances(self._reaches(primary[:, None], at_primary)),
            _chances(np.pad(secondary_reaches, ((0, 0), (0, 1), (0, 0)))),
        )

    def throughput(self, shadow_db: Floats, shares: list[float]) -> tuple[Floats, Floats]:
        """Return the `[share, a, b, total]` chances of each total, and the totals.

        A share is the part of the slot for which the primary user sends.
        """
        primary, secondary = self._rate_chances(shadow_db)
        speeds = self.bandwidth_mhz * np.array([0, *self.rates], np.float64)
        sums = np.add.outer(np.outer(shares, speeds), speeds).round(12)
        totals = np.unique(sums)
        chances = np.zeros((len(shares), *primary.shape[:2], len(totals)))
        for (share, first, second), total in np.ndenumerate(np.searchsorted(totals, sums)):
            chances[share, :, :, total] += primary[..., first] * secondary[..., second]
        return chances, totals

    def _reaches(self, signal: Floats, interference: Floats) -> Floats:
        """`[a, b, rate]`: the chance that a link can send at least so fast."""
        needed = (np.exp2(self.rates) - 1) / signal[..., None]
        noise = 10 ** (self.noise_floor_dbm / 10)
        return np.asarray(np.exp(-needed * noise) / (1 + needed * interference[..., None]))

    def require_room(self, copies: int) -> None:
        outcomes = copies * self.joint_actions * (len(self.rates) + 1) ** 2
        limits.require("environment", outcomes, "outcomes", limits.OUTCOMES)

    @pydantic.field_validator("powers_dbm", "rates")
    @classmethod
    def _require_rising(cls, values: tuple[float, ...]) -> tuple[float, ...]:
        if any(low >= high for low, high in pairwise(values)):
            raise ValueError("must rise from each number to the next")
        return values


class Radio(RadioKind):
    """Two radio links share a band, under fading and each other's interference."""

    unsupported = ONE_STAGE_ONLY | {"horizon": 'radio is a bandit; see kind = "radio-mdp"'}

    def build(self) -> Problem:
        self.require_room(1)
        chances, totals = self.throughput(np.zeros(self.channels), [1.0])
        model = categorical_model(chances.reshape(self.joint_actions, -1), totals)
        return self.finish_varying(Problem(levels=self.levels, models=(model,)), _throughput)


class RadioMdp(RadioKind):
    """The radio problem with channels that turn bad and recover, and a cost for retuning."""

    unsupported = TWO_AGENTS_ONLY

    channels: Annotated[int, Field(ge=1, le=12)] = 2
    powers_dbm: DecibelList = (5.0, 20.0)
    primary_gains_db: DecibelList = (-96.0, -100.0)
    secondary_gains_db: DecibelList = (-102.0, -98.0)
    leakage_db: Loss = 30.0
    horizon: Horizon = 8
    worsen: Share = 0.15
    recover: Share = 0.3
    shadow_db: Loss = 15.0
    retune: Share = 0.5

    def build(self) -> Problem:
        """A state numbers which channels are bad, then the channel that the primary is tuned to."""
        patterns = 2**self.channels
        self.require_room(2 * patterns * self.channels * patterns)
        bad = np.arange(patterns)[:, None] >> np.arange(self.channels) & 1
        step = np.array([[1 - self.worsen, self.worsen], [self.recover, 1 - self.recover]])
        change = step[bad[:, None], bad].prod(axis=-1)
        channel = np.repeat(np.arange(self.channels), len(self.powers_dbm))

        slots = [self.throughput(self.shadow_db * flags, [1, 1 - self.retune]) for flags in bad]
        retunes = (np.arange(self.channels)[:, None] != channel).astype(np.int64)
        chances = np.stack([slot[retunes, np.arange(len(channel))] for slot, _ in slots])
        # The axes are: pattern, tuned channel, a, b, next pattern, total.
        chances = chances[..., None, :] * change[:, None, None, None, :, None]
        next_state = np.arange(patterns)[:, None] * self.channels + channel[:, None, None, None]
        cells = patterns * self.channels * self.joint_actions
        model = categorical_model(
            chances.reshape(cells, -1),
            np.tile(slots[0][1], patterns),
            np.broadcast_to(next_state, chances.shape).reshape(cells, -1),
        )
        problem = Problem(
            levels=self.levels,
            models=(model,),
            horizon=self.horizon,
            start=starting_in(0, patterns * self.channels),
            state_labels=tuple(
                f"{'/'.join('bad' if flag else 'good' for flag in pattern)}, tuned to {tuned + 1}"
                for pattern in bad
                for tuned in range(self.channels)
            ),
        )
        return self.finish_varying(problem, _throughput)


def _linear(decibels: Floats) -> Floats:
    return np.power(10.0, decibels / 10)


def _chances(reaches: Floats) -> Floats:
    """Turn the chances of reaching each rate into those of an outage and of each rate itself."""
    return -np.diff(reaches, prepend=1, append=0)


def _throughput(_: tuple[int, ...]) -> str:
    return "environment: a throughput in Mbit/s"
