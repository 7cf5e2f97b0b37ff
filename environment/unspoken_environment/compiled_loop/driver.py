"""Runs the compiled loop in *chunks* of episodes, each on as many threads as are allowed.

Between chunks all replicas stand at one episode, so the run can report, save or stop there.
Chunks are as long as fits in a tenth of a second. Their lengths change no result.
"""

import threading
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from unspoken_environment.compiled_loop.players import seat_team
from unspoken_environment.compiled_loop.replica_game import (
    END,
    POINT,
    WINDOW,
    ReplicaGame,
    play_segments,
)
from unspoken_environment.game import Game
from unspoken_environment.plan import Plan
from unspoken_environment.progress import PROGRESS_EVERY
from unspoken_environment.regret.tracker import RegretTracker
from unspoken_environment.worlds.simulation import Simulation
from unspoken_protocol.messages import Save, Start, Step
from unspoken_runtime.arrays import Floats, Ints
from unspoken_runtime.compiled.replicas import Replicas

FIRST_STEPS, GROWTH = 1000, 30
"""The first chunk has about this many steps, and each is at most this many times the last."""
VISIT = 1e-5
"""With very many replicas, a chunk gives each this many seconds, to be worth fetching it for."""
SHARES, LARGEST_SHARE = 8, 1024
"""Each thread's replicas are handed out in this many parts or more, in case one core is slower."""
MOST_SUMS = 2**21
"""A chunk ends early rather than keep more numbers than this for the curves."""


class CompiledAgent(Protocol):
    """An agent in this process whose learner is of the compiled form."""

    @property
    def seated(self) -> Replicas[Any]:
        """Its replicas, each with `act` and `learn`."""

    def apply(self, message: Start | Step | Save) -> Ints | None: ...

    def blame(self, error: Exception, replicas: range) -> None:
        """Raise the error to show the user, if this one arose in its learner in those replicas."""


class CompiledLoop:
    def __init__(
        self,
        plan: Plan,
        game: Game,
        tracker: RegretTracker,
        agents: Sequence[CompiledAgent],
        threads: int,
    ) -> None:
        assert isinstance(game.world, Simulation)
        self._plan, self._game, self._tracker, self._agents = plan, game, tracker, agents
        team = seat_team(game.seats, [agent.seated for agent in agents], plan.replicas)
        one = ReplicaGame(plan, game.world.simulators, team, tracker.branches)
        self._games = Replicas(one, plan.replicas)
        self._threads = min(threads, plan.replicas)
        shares = min(plan.replicas, SHARES * threads if threads > 1 else 1)
        shares = max(shares, plan.replicas // LARGEST_SHARE)
        ends = [plan.replicas * share // shares for share in range(shares + 1)]
        self._shares = [range(first, end) for first, end in pairwise(ends)]
        self._fields = len(tracker.branches), 1 + len(tracker.branches[0].regret)
        self._length = max(1, FIRST_STEPS // (plan.replicas * plan.problem.horizon))
        self._seconds = max(PROGRESS_EVERY, plan.replicas * VISIT / self._threads)
        games, sums = self._games.apart(range(1)), np.zeros((0, 0, 0, 0))
        play_segments(
            games, 0, 0, self._segments(0, 0), tracker.plays, tracker.late_plays, sums
        )  # Compiles.

    def play_chunk(self, first: int, latest_end: int) -> int:
        """Play on from episode `first`, and return the episode at which all replicas then stand."""
        began, tracker = time.perf_counter(), self._tracker
        most_points = max(1, MOST_SUMS // (self._plan.replicas * int(np.prod(self._fields))))
        end = min(first + self._length, latest_end, tracker.points_to_come[:most_points][-1])
        segments = self._segments(first, end)
        sums = np.empty((*self._fields, segments[:, POINT].max() + 1, self._plan.replicas))
        self._play_on_threads(segments, sums)
        self._game.joint[:] = self._games.joints.T[-len(self._game.joint) :]
        tracker.enter_points(sums)
        tracker.move_to(end)
        fitting = int((end - first) * self._seconds / (time.perf_counter() - began))
        self._length = max(1, min(fitting, GROWTH * self._length))
        return end

    def _segments(self, first: int, end: int) -> Ints:
        """Cut the episodes wherever the regret is to be noted, or plays are counted elsewhere."""
        tracker = self._tracker
        points = tracker.points_to_come
        cuts = np.unique([first, end, tracker.late_from, *tracker.window_ends, *points])
        cuts = cuts[(first <= cuts) & (cuts <= end)]
        firsts, ends = cuts[:-1], cuts[1:]
        windows = np.searchsorted(tracker.window_ends, firsts, side="right")
        point = np.where(np.isin(ends, points), np.searchsorted(points, ends), -1)
        return np.stack([firsts, ends, windows, firsts >= tracker.late_from, point], axis=1)

    def _play_on_threads(self, segments: Ints, sums: Floats) -> None:
        """Each thread counts plays in arrays of its own, but for a bandit's rows of replicas."""
        tracker, shares = self._tracker, iter(self._shares)
        plays = tracker.plays[segments[0, WINDOW] : segments[-1, WINDOW] + 1]
        segments[:, WINDOW] -= segments[0, WINDOW]
        late = tracker.late_plays
        shared = self._plan.problem.is_bandit or segments[-1, END] <= tracker.late_from
        counts = [(plays, late)] + [
            (np.zeros_like(plays), late if shared else np.zeros_like(late))
            for _ in range(1, self._threads)
        ]
        failures: dict[range, Exception] = {}

        def work(plays: Ints, late: Ints) -> None:
            for share in shares:
                try:
                    games = self._games.apart(share)
                    play_segments(games, share.start, share.stop, segments, plays, late, sums)
                except Exception as error:
                    failures[share] = error
                    return

        _run_on_threads(work, counts)
        if failures:
            share = min(failures, key=lambda share: share.start)
            for agent in self._agents:
                agent.blame(failures[share], share)
            raise failures[share]
        for own_plays, own_late in counts[1:]:
            plays += own_plays
            if not shared:
                late += own_late


def _run_on_threads(work: Callable[..., None], arguments: Sequence[tuple[Any, ...]]) -> None:
    """The caller only waits, so Ctrl-C ends the run even if a user's learner never returns."""
    threads = [
        threading.Thread(target=work, args=own, name="unspoken-loop", daemon=True)
        for own in arguments
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
