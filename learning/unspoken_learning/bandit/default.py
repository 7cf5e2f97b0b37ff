"""The default learner of every seat: it plays the action with the least evidence against it.

With q the best mean, n an action's plays and B the joint actions below it:

    inflation I = ALONE + (B - 1) (LATE + (EARLY - LATE) settling / (n + settling))
    evidence  e = n (q - mean)^2 / (variance I)  *  n / (n + prior)
    penalty   h = ln(the sum over all actions of min(n, their n)), as it was when n last changed
    play the action with the least  e^2 / (e + damping) + h - max(0, the mean of all h - h)

The best action has no evidence against it and an h of about ln(t), so another is tried until its
evidence reaches about ln(t) - h. Dividing by I is the paper's inflation: those plays are shared
among the joint actions below. The last term gives an action that was dropped much sooner than the
rest another chance. The form is that of IMED (Honda and Takemura, 2015), and the penalty for plays
is after Ada-UCB (Lattimore, 2018). `docs/bandits.md` has the reason for each part.

A seat knows how many joint actions lie below it and nothing else of the others, and it never uses
the number of episodes.
"""

import math
from typing import ClassVar

import numpy as np

from unspoken_learning.argmax import argmax, higher, largest, pairwise_sum, sum_of
from unspoken_learning.bandit.choose_ahead import ChoosesAhead
from unspoken_learning.bandit.logarithms import log_of, logarithms
from unspoken_learning.bandit.noise import BOUNDED, known_variance
from unspoken_protocol.contract import Briefing, CompiledBriefing, CompiledFeedback, CompiledView
from unspoken_runtime.arrays import Floats
from unspoken_runtime.kernels import seldom

ALONE, EARLY, LATE = 4 / 3, 0.6, 0.3
"""The inflation with nobody below, and what each further joint action adds to it early and late."""
OWN_PRIOR, PRIOR_BELOW, SETTLING_BELOW = 12.0, 24.0, 400.0
"""These give the formula's `prior` and `settling`, in plays for each unit of a score's variance.
The last two count once for each joint action below."""
DAMPING_LAST, DAMPING_ABOVE = 0.25, 3.0
"""The formula's `damping` in the last seat, and in a seat that has others below it."""
FADE = 0.5
"""A seat with others below forgets early scores: the k-th in [0, 1] moves the mean by
`(1 + FADE) / (k + FADE)` of the difference."""
WARM_UP_VARIANCE = 0.1
"""Scales the extra variance of an action's first scores, while the seats below try everything."""
QUOTA = 4.0
"""In a general-sum game each action gets at least `QUOTA sqrt(t)` of t plays, since it can look bad
only because the follower is slow to learn its reply."""

MEAN, PLAYS, PENALTY, SPREAD = range(4)
"""The fields of `arms`. For a score X in [0, 1], `SPREAD` is `E[X (1 - X)] / (1 - mean)`, which is
0 for a coin. Under Gaussian noise it is the mean precision of the scores."""
OTHERS, PRIOR, SETTLING, SHARE = range(4)
"""The fields of `_terms`. `OTHERS` is B - 1, and `SHARE` is an action's weight in a mean."""
_EMPTY = -1
"""Marks a slot of `in_flight` that holds no play."""
_NEVER_BEST = -1e30
"""The mean of an action that is not on offer."""
_FORCED = 1e30
"""An action that is short of its quota has this index, divided by its plays."""
_ROOM = 3.0
"""A lead is checked for a fall in the mean of this many times what one score can move it."""


class Default(ChoosesAhead):
    """`arms` and `_terms` are `[prefix, field, action]`.

    When feedback is late, a play counts as soon as it is made, or one uncertain action would be
    played over and over until its first score came. A play is *pending* until its feedback comes.
    `in_flight[episode]` is a ring buffer of those plays, each stored as `prefix * actions +
    action`, and `pending[prefix, action]` counts them.

    Most steps repeat the last choice. It is known to stand while that action's mean stays above
    `least_mean[prefix]` and its penalty below `most_penalty[prefix]`.
    """

    former_names: ClassVar = {**ChoosesAhead.former_names, "pending": "unheard"}
    replica_axis: ClassVar = {"in_flight": 1}
    temporary = ("index",)

    def __init__(self, briefing: CompiledBriefing, inflation: float = 1.0) -> None:
        super().__init__(briefing)
        prefixes, actions, below = briefing.prefixes, briefing.actions, bool(briefing.below)
        self.arms = np.zeros((prefixes, 4, actions))
        self.arms[:, MEAN] = np.where(briefing.allowed, 0.0, _NEVER_BEST)
        self.arms[:, PENALTY] = np.where(briefing.allowed, -np.inf, np.inf)
        self.index = np.zeros(actions)
        self.least_mean, self.most_penalty = np.zeros(prefixes), np.zeros(prefixes)
        self._late = briefing.max_delay > 0
        self.in_flight = np.full(briefing.max_delay + 1, _EMPTY)
        self.pending = np.zeros((prefixes * self._late, actions), np.int64)
        self.scratch = ["least_mean", "most_penalty"]
        self.scratch += [] if self._late else ["in_flight", "pending"]
        # If feedback is late here, it may be late below too. Until it first comes, those seats play
        # uninformed, so the scores of these first episodes are discarded.
        self._burn_in = briefing.max_delay * below
        self._terms, self._logs = _terms(briefing, inflation), logarithms()
        self._variance = known_variance(briefing)
        if briefing.side_by_side:  # Averaging reduces noise, but not the followers' exploration.
            self._variance *= len(briefing.below) ** 0.5
        self._damping, self._fade = (DAMPING_ABOVE, FADE) if below else (DAMPING_LAST, 0.0)
        self._quota = QUOTA if below and not briefing.shared_objective else 0.0

    def act(self, view: CompiledView) -> int:
        action: int = self.next_action[view.prefix]
        if self._late:
            self.count_pending(view.episode % len(self.in_flight), view.prefix, action)
        return action

    def learn(self, feedback: CompiledFeedback) -> None:
        prefix, action = feedback.prefix, feedback.action
        row = self.arms[prefix]
        # A play is not pending if the seat missed its deadline, and a fallback took its place.
        counted = self._late and self.end_pending(feedback)
        kept = feedback.episode >= self._burn_in
        if kept != counted:
            self.add_plays(prefix, action, 1 if kept else -1)
        elif not kept:
            self.add_plays(prefix, action, 0)
        if kept:
            received = row[PLAYS, action] - (self.pending[prefix, action] if self._late else 0)
            self.add_score(prefix, action, feedback.score, received)
        if not self.choice_stands(prefix, action):
            self.choose(prefix)

    def add_plays(self, prefix: int, action: int, plays: int) -> None:
        """Add to an action's plays, and recompute its penalty."""
        row = self.arms[prefix]
        own, capped = row[PLAYS, action] + plays, 0.0
        row[PLAYS, action] = own
        for other in range(row.shape[1]):
            capped += row[PLAYS, other] if row[PLAYS, other] < own else own
        row[PENALTY, action] = log_of(int(capped), self._logs)

    def add_score(self, prefix: int, action: int, score: float, received: float) -> None:
        """Average in an action's `received`-th score. Early ones weigh less if others act below."""
        row = self.arms[prefix]
        mean, spread = row[MEAN, action], row[SPREAD, action]
        if self._variance == BOUNDED:
            step = (1 + self._fade) / (received + self._fade)
            inside = (1 - step) * spread * (1 - mean) + step * score * (1 - score)
            mean += step * (score - mean)
            spread = inside / (1 - mean) if inside > 0 and mean < 1 else 0.0
        else:
            warm_up = WARM_UP_VARIANCE * (self._terms[prefix, OTHERS, action] / received) ** 4
            precision = 1 / (self._variance + warm_up)
            spread += (precision - spread) / received
            mean += precision / (received * spread) * (score - mean)
        row[MEAN, action], row[SPREAD, action] = mean, spread

    @seldom
    def choose(self, prefix: int) -> None:
        row, index = self.arms[prefix], self.index
        self.fill_index(prefix, largest(row[MEAN]))
        if self._quota:
            least_plays = self._quota * math.sqrt(sum_of(row[PLAYS]))
            for action in range(len(index)):
                if row[PLAYS, action] < least_plays and row[PENALTY, action] < math.inf:
                    index[action] = _FORCED / row[PLAYS, action]
        self.next_action[prefix], self.most_penalty[prefix] = argmax(index, self.rng), -math.inf

    @seldom
    def fill_index(self, prefix: int, best: float) -> None:
        """Write the formula's sum for each action, negated, into `index`."""
        row, terms, mean_penalty = self.arms[prefix], self._terms[prefix], self.mean_penalty(prefix)
        for action in range(len(self.index)):
            gap, plays, spread = best - row[MEAN, action], row[PLAYS, action], row[SPREAD, action]
            settling, penalty = terms[SETTLING, action], row[PENALTY, action]
            unsettled = LATE + (EARLY - LATE) * settling / (plays + settling)
            inflation = ALONE + terms[OTHERS, action] * unsettled
            # The evidence is kept as a fraction, which saves a division.
            top, bottom = plays * gap * plays * gap, (plays + terms[PRIOR, action]) * inflation
            if self._variance == BOUNDED:
                # The variance of the scores, were ones mixed in until their mean is the best.
                bottom *= higher((1.0 - best) * (best - spread), 1e-12)
            else:
                top *= spread
            damped = top * top / (bottom * (top + self._damping * bottom))
            self.index[action] = higher(mean_penalty - penalty, 0.0) - penalty - damped

    def mean_penalty(self, prefix: int) -> float:
        """An action that is unplayed, or not on offer, adds 0."""
        penalties, shares = self.arms[prefix, PENALTY], self._terms[prefix, SHARE]
        for action in range(len(penalties)):
            self.index[action] = higher(penalties[action] * shares[action], 0.0)
        return pairwise_sum(self.index)

    def choice_stands(self, prefix: int, action: int) -> bool:
        """Whether the action that was just played is sure to be chosen again."""
        if self._late or self._quota or action != self.next_action[prefix]:
            return False
        row = self.arms[prefix]
        mean, penalty = row[MEAN, action], row[PENALTY, action]
        if mean >= self.least_mean[prefix] and penalty < self.most_penalty[prefix]:
            return True
        # The others' indices rise as the best mean falls, and by at most half as much as this
        # penalty does. So one look at them under a lower mean settles many steps to come.
        least = mean - _ROOM / row[PLAYS, action]
        for other in range(row.shape[1]):
            if other != action and row[MEAN, other] > least:
                return False
        self.fill_index(prefix, least)
        self.index[action] = -math.inf
        lead = -penalty - largest(self.index) - 1e-9  # This covers rounding.
        self.least_mean[prefix], self.most_penalty[prefix] = least, penalty + lead / 1.5
        return bool(lead > 0)

    @seldom
    def count_pending(self, slot: int, prefix: int, action: int) -> None:
        """Count a new play as pending. An old play that is still in its slot is taken as lost."""
        if self.in_flight[slot] != _EMPTY:
            lost_prefix, lost_action = divmod(self.in_flight[slot], len(self.index))
            self.pending[lost_prefix, lost_action] -= 1
            self.add_plays(lost_prefix, lost_action, -1)
        self.in_flight[slot] = prefix * len(self.index) + action
        self.pending[prefix, action] += 1
        self.add_plays(prefix, action, 1)
        self.choose(prefix)

    @seldom
    def end_pending(self, feedback: CompiledFeedback) -> bool:
        """Note that a play's feedback has come, and return whether that play was pending."""
        slot = feedback.episode % len(self.in_flight)
        if self.in_flight[slot] != feedback.prefix * len(self.index) + feedback.action:
            return False
        self.in_flight[slot] = _EMPTY
        self.pending[feedback.prefix, feedback.action] -= 1
        return True


class Uninflated(Default):
    def __init__(self, briefing: CompiledBriefing) -> None:
        super().__init__(briefing, inflation=0.0)


def _terms(briefing: Briefing, inflation: float) -> Floats:
    below = np.clip(inflation * briefing.joint_below, 1.0, 1e18)
    variance = known_variance(briefing)
    variance = 0.25 if variance == BOUNDED else variance
    prior = 1 + variance * (OWN_PRIOR + PRIOR_BELOW * (below - 1))
    settling = below * max(1.0, SETTLING_BELOW * variance)
    share = briefing.allowed / np.maximum(briefing.allowed.sum(axis=1, keepdims=True), 1)
    return np.stack([below - 1, prior, settling, share], axis=1)
