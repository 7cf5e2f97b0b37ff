"""The default learner of every seat: it plays the action with the least evidence against it.

`evidence.py` has the formula. A seat knows how many joint actions lie below it and nothing else of
the others, and it never uses the number of episodes.
"""

import numpy as np

from unspoken_learning.bandit.choose_ahead import ChoosesAhead
from unspoken_learning.bandit.evidence import CROWD, MEAN, PLAYS, Rule, average, choose, count
from unspoken_learning.bandit.learner import fetch_ahead, place
from unspoken_learning.bandit.noise import BOUNDED, known_variance
from unspoken_protocol.contract import Briefing, Feedback, View
from unspoken_runtime.arrays import Floats, Ints, Streams
from unspoken_runtime.kernels import kernel

OWN_PRIOR, PRIOR_BELOW, SETTLING = 12.0, 24.0, 400.0
"""Plays for each unit of a score's variance; the last two are for each joint action below."""
LAST_DOUBT, LEADING_DOUBT = 0.25, 3.0
FADE = 0.5
QUOTA = 4.0
"""With objectives that differ, a row can look bad only because the follower is slow to learn it."""
_HEARD = -1
_NEVER_BEST = -1e30


class Default(ChoosesAhead):
    """`arms` is `[replica, prefix, field, action]`.

    When feedback is late, a play counts as soon as it is made, or one doubtful action would be
    played over and over until its first score came. `in_flight[episode, replica]` is a ring of the
    plays not yet heard of, and `unheard[replica, prefix, action]` counts them.
    """

    def __init__(self, briefing: Briefing, inflation: float = 1.0) -> None:
        super().__init__(briefing)
        self.arms = np.zeros((briefing.replicas, briefing.prefixes, 4, briefing.actions))
        self.arms[:, :, MEAN] = np.where(briefing.allowed, 0.0, _NEVER_BEST)
        self.arms[:, :, CROWD] = np.where(briefing.allowed, -np.inf, np.inf)
        self._late = briefing.max_delay > 0
        if self._late:
            self.in_flight = np.full((briefing.max_delay + 1, briefing.replicas), _HEARD)
            self.unheard = np.zeros((briefing.replicas, briefing.prefixes, briefing.actions), int)
        # If feedback is late here it may be so below. Until it first comes, those seats play
        # blindly, and a score says nothing of what an action is worth once they have learnt.
        self._blind = briefing.max_delay if briefing.below else 0
        rule = _rule(briefing)
        claims = np.zeros(briefing.actions)
        self._tools = (
            self.arms,
            _terms(briefing, inflation),
            rule,
            claims,
            self.next_action,
            self.streams,
        )

    def act(self, view: View) -> Ints:
        actions = super().act(view)
        if self._late:
            slots = self.in_flight[view.episode % len(self.in_flight)]
            _send_off(*self._tools, slots, self.unheard, self._prefixes(view), actions)
        return actions

    def learn(self, feedback: Feedback) -> None:
        pieces = self._pieces(feedback)
        if self._late:
            flight, episodes = self.in_flight, feedback.episode
            _learn_late(*self._tools, flight, self.unheard, self._blind, episodes, *pieces)
        else:
            _learn(*self._tools, *pieces)


class Uninflated(Default):
    def __init__(self, briefing: Briefing) -> None:
        super().__init__(briefing, inflation=0.0)


def _rule(briefing: Briefing) -> Rule:
    variance = known_variance(briefing)
    if not briefing.below:
        return Rule(variance, LAST_DOUBT, fade=0.0, quota=0.0)
    if briefing.side_by_side:  # Averaging calms the noise, but not the followers' exploring.
        variance *= len(briefing.below) ** 0.5
    return Rule(variance, LEADING_DOUBT, FADE, 0.0 if briefing.shared_objective else QUOTA)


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
    claims: Floats,
    next_action: Ints,
    streams: Streams,
    replicas: Ints,
    prefixes: Ints,
    actions: Ints,
    scores: Floats,
) -> None:
    for piece in range(len(replicas)):
        replica, prefix = place(replicas, piece), place(prefixes, piece)
        row, action = arms[replica, prefix], actions[piece]
        fetch_ahead(arms, replicas, prefixes, piece)
        count(row, action, 1)
        average(row, terms[prefix], rule, action, scores[piece], row[PLAYS, action])
    for piece in range(len(replicas)):  # In two short loops, the processor overlaps the replicas.
        replica, prefix = place(replicas, piece), place(prefixes, piece)
        row = arms[replica, prefix]
        next_action[replica, prefix] = choose(row, terms[prefix], rule, claims, streams, replica)


@kernel
def _send_off(
    arms: Floats,
    terms: Floats,
    rule: Rule,
    claims: Floats,
    next_action: Ints,
    streams: Streams,
    slots: Ints,
    unheard: Ints,
    prefixes: Ints,
    actions: Ints,
) -> None:
    """Count each replica's play. One that still holds its slot was lost, and counts no longer."""
    for replica, prefix in enumerate(prefixes):
        if slots[replica] != _HEARD:
            lost_prefix, lost_action = divmod(slots[replica], len(claims))
            unheard[replica, lost_prefix, lost_action] -= 1
            count(arms[replica, lost_prefix], lost_action, -1)
        row, action = arms[replica, prefix], actions[replica]
        slots[replica] = prefix * len(claims) + action
        unheard[replica, prefix, action] += 1
        count(row, action, 1)
        next_action[replica, prefix] = choose(row, terms[prefix], rule, claims, streams, replica)


@kernel
def _learn_late(
    arms: Floats,
    terms: Floats,
    rule: Rule,
    claims: Floats,
    next_action: Ints,
    streams: Streams,
    in_flight: Ints,
    unheard: Ints,
    blind: int,
    episodes: Ints,
    replicas: Ints,
    prefixes: Ints,
    actions: Ints,
    scores: Floats,
) -> None:
    for piece, replica in enumerate(replicas):
        prefix, action, slot = prefixes[piece], actions[piece], episodes[piece] % len(in_flight)
        row = arms[replica, prefix]
        if in_flight[slot, replica] == prefix * len(claims) + action:
            in_flight[slot, replica] = _HEARD
            unheard[replica, prefix, action] -= 1
        else:  # The seat missed its deadline, and a fallback was played in place of its choice.
            count(row, action, 1)
        if episodes[piece] < blind:
            count(row, action, -1)
        else:
            heard = row[PLAYS, action] - unheard[replica, prefix, action]
            average(row, terms[prefix], rule, action, scores[piece], heard)
        next_action[replica, prefix] = choose(row, terms[prefix], rule, claims, streams, replica)
