"""The default learner of every seat: it plays the action with the least evidence against it.

`evidence.py` has the formula. A seat knows how many joint actions lie below it and nothing else of
the others, and it never uses the number of episodes.
"""

from typing import ClassVar

import numpy as np

from unspoken_learning.bandit.choose_ahead import ChoosesAhead
from unspoken_learning.bandit.evidence import (
    MEAN,
    PENALTY,
    PLAYS,
    Rule,
    add_plays,
    add_score,
    choose,
)
from unspoken_learning.bandit.learner import prefetch_row, unsigned_at
from unspoken_learning.bandit.noise import BOUNDED, known_variance
from unspoken_protocol.contract import Briefing, Feedback, View
from unspoken_runtime.arrays import Floats, Ints, Streams
from unspoken_runtime.kernels import kernel

OWN_PRIOR, PRIOR_BELOW, SETTLING = 12.0, 24.0, 400.0
"""These give the formula's `prior` and `settling`, in plays for each unit of a score's variance.
The last two count once for each joint action below."""
DAMPING_LAST, DAMPING_ABOVE = 0.25, 3.0
"""The formula's `damping` in the last seat, and in a seat that has others below it."""
FADE = 0.5
"""A seat with others below forgets early scores at this rate. See `Rule.fade`."""
QUOTA = 4.0
"""Forces exploration in a general-sum game, where an action can look bad only because the follower
is slow to learn its reply. See `Rule.quota`."""
_EMPTY = -1
"""Marks a slot of `in_flight` that holds no play."""
_NEVER_BEST = -1e30
"""The mean of an action that is not on offer."""


class Default(ChoosesAhead):
    """`arms` is `[replica, prefix, field, action]`.

    When feedback is late, a play counts as soon as it is made, or one uncertain action would be
    played over and over until its first score came. A play is *pending* until its feedback comes.
    `in_flight[episode, replica]` is a ring buffer of those plays, each stored as
    `prefix * actions + action`, and `pending[replica, prefix, action]` counts them.
    """

    former_names: ClassVar = {**ChoosesAhead.former_names, "pending": "unheard"}

    def __init__(self, briefing: Briefing, inflation: float = 1.0) -> None:
        super().__init__(briefing)
        self.arms = np.zeros((briefing.replicas, briefing.prefixes, 4, briefing.actions))
        self.arms[:, :, MEAN] = np.where(briefing.allowed, 0.0, _NEVER_BEST)
        self.arms[:, :, PENALTY] = np.where(briefing.allowed, -np.inf, np.inf)
        self._late = briefing.max_delay > 0
        if self._late:
            self.in_flight = np.full((briefing.max_delay + 1, briefing.replicas), _EMPTY)
            self.pending = np.zeros((briefing.replicas, briefing.prefixes, briefing.actions), int)
        # If feedback is late here, it may be late below too. Until it first comes, those seats play
        # uninformed, so the scores of these first episodes are discarded.
        self._burn_in = briefing.max_delay if briefing.below else 0
        rule = _rule(briefing)
        index = np.zeros(briefing.actions)
        self._kernel_args = (
            self.arms,
            _terms(briefing, inflation),
            rule,
            index,
            self.next_action,
            self.streams,
        )

    def act(self, view: View) -> Ints:
        actions = super().act(view)
        if self._late:
            slots = self.in_flight[view.episode % len(self.in_flight)]
            _count_pending(*self._kernel_args, slots, self.pending, self._prefixes(view), actions)
        return actions

    def learn(self, feedback: Feedback) -> None:
        pieces = self._pieces(feedback)
        if self._late:
            in_flight, episodes = self.in_flight, feedback.episode
            _learn_late(
                *self._kernel_args, in_flight, self.pending, self._burn_in, episodes, *pieces
            )
        else:
            _learn(*self._kernel_args, *pieces)


class Uninflated(Default):
    def __init__(self, briefing: Briefing) -> None:
        super().__init__(briefing, inflation=0.0)


def _rule(briefing: Briefing) -> Rule:
    variance = known_variance(briefing)
    if not briefing.below:
        return Rule(variance, DAMPING_LAST, fade=0.0, quota=0.0)
    if briefing.side_by_side:  # Averaging reduces noise, but not the followers' exploration.
        variance *= len(briefing.below) ** 0.5
    return Rule(variance, DAMPING_ABOVE, FADE, 0.0 if briefing.shared_objective else QUOTA)


def _terms(briefing: Briefing, inflation: float) -> Floats:
    """Return the rule's constants `[prefix, field, action]`."""
    below = np.clip(inflation * briefing.joint_below, 1.0, 1e18)
    variance = known_variance(briefing)
    variance = 0.25 if variance == BOUNDED else variance
    prior = 1 + variance * (OWN_PRIOR + PRIOR_BELOW * (below - 1))
    settling = below * max(1.0, SETTLING * variance)
    share = briefing.allowed / np.maximum(briefing.allowed.sum(axis=1, keepdims=True), 1)
    return np.stack([below - 1, prior, settling, share], axis=1)


@kernel
def _learn(
    arms: Floats,
    terms: Floats,
    rule: Rule,
    index: Floats,
    next_action: Ints,
    streams: Streams,
    replicas: Ints,
    prefixes: Ints,
    actions: Ints,
    scores: Floats,
) -> None:
    for piece in range(len(replicas)):
        replica, prefix = unsigned_at(replicas, piece), unsigned_at(prefixes, piece)
        row, action = arms[replica, prefix], actions[piece]
        prefetch_row(arms, replicas, prefixes, piece)
        add_plays(row, action, 1)
        add_score(row, terms[prefix], rule, action, scores[piece], row[PLAYS, action])
    # Two short loops are faster than one long one, since the processor can overlap the replicas.
    for piece in range(len(replicas)):
        replica, prefix = unsigned_at(replicas, piece), unsigned_at(prefixes, piece)
        row = arms[replica, prefix]
        next_action[replica, prefix] = choose(row, terms[prefix], rule, index, streams, replica)


@kernel
def _count_pending(
    arms: Floats,
    terms: Floats,
    rule: Rule,
    index: Floats,
    next_action: Ints,
    streams: Streams,
    slots: Ints,
    pending: Ints,
    prefixes: Ints,
    actions: Ints,
) -> None:
    """Count each replica's new play as pending. An old play still in its slot is taken as lost."""
    for replica, prefix in enumerate(prefixes):
        if slots[replica] != _EMPTY:
            lost_prefix, lost_action = divmod(slots[replica], len(index))
            pending[replica, lost_prefix, lost_action] -= 1
            add_plays(arms[replica, lost_prefix], lost_action, -1)
        row, action = arms[replica, prefix], actions[replica]
        slots[replica] = prefix * len(index) + action
        pending[replica, prefix, action] += 1
        add_plays(row, action, 1)
        next_action[replica, prefix] = choose(row, terms[prefix], rule, index, streams, replica)


@kernel
def _learn_late(
    arms: Floats,
    terms: Floats,
    rule: Rule,
    index: Floats,
    next_action: Ints,
    streams: Streams,
    in_flight: Ints,
    pending: Ints,
    burn_in: int,
    episodes: Ints,
    replicas: Ints,
    prefixes: Ints,
    actions: Ints,
    scores: Floats,
) -> None:
    for piece, replica in enumerate(replicas):
        prefix, action, slot = prefixes[piece], actions[piece], episodes[piece] % len(in_flight)
        row = arms[replica, prefix]
        if in_flight[slot, replica] == prefix * len(index) + action:
            in_flight[slot, replica] = _EMPTY
            pending[replica, prefix, action] -= 1
        else:  # The seat missed its deadline, and a fallback was played in place of its choice.
            add_plays(row, action, 1)
        if episodes[piece] < burn_in:
            add_plays(row, action, -1)
        else:
            received = row[PLAYS, action] - pending[replica, prefix, action]
            add_score(row, terms[prefix], rule, action, scores[piece], received)
        next_action[replica, prefix] = choose(row, terms[prefix], rule, index, streams, replica)
