"""Takes a game from its last checkpoint to its end, with all that observes it."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from unspoken_environment.agents import Agents, InProcess
from unspoken_environment.checkpointing import Checkpointer, ask_to_save
from unspoken_environment.compiled_loop.driver import CompiledAgent, CompiledLoop
from unspoken_environment.former_checkpoints import upgraded
from unspoken_environment.game import Game, Observers
from unspoken_environment.journal import Journal
from unspoken_environment.outcome import Outcome
from unspoken_environment.plan import REVISION, EnvironmentTicket
from unspoken_environment.progress import ProgressTimer, Reporter
from unspoken_environment.regret.build_outcome import build_outcome
from unspoken_environment.regret.tracker import RegretTracker
from unspoken_environment.run_stats import RunStats
from unspoken_environment.transport.overlap import Overlapped
from unspoken_environment.transport.pacing import Paced
from unspoken_environment.transport.recording import Recorded, Recording
from unspoken_environment.transport.restarts import Restarts
from unspoken_environment.worlds.logged import Logged, LoggedActions
from unspoken_environment.worlds.world import Setup
from unspoken_runtime.arrays import NamedArrays
from unspoken_runtime.checkpoints import Checkpoints
from unspoken_runtime.errors import RunError
from unspoken_runtime.stateful import Stateful

SAVES_APART, SAVING_SHARE = 1.0, 0.03
"""Unless told how often, the compiled loop saves no more than once in this many seconds, and for no
more than this share of its time."""


class Run(Stateful):
    """With no `folder` it keeps no checkpoints. With a `record` folder it keeps transcripts."""

    def __init__(
        self,
        ticket: EnvironmentTicket,
        folder: Path | None,
        record: Path | None,
        reporter: Reporter,
        linked: bool,
    ) -> None:
        """`linked` says that the agents are other processes."""
        plan = ticket.plan
        self._plan, self._folder, self._reporter, self._linked = plan, folder, reporter, linked
        self._checkpoints = (
            Checkpoints(folder, ticket.run, "environment", REVISION) if folder else None
        )
        self._first_episode = (
            max(self._checkpoints.episodes(), default=0) if self._checkpoints else 0
        )
        self.game = Game(Setup(plan, folder, ticket.run))
        with ExitStack() as on_failure:
            on_failure.callback(self.game.world.close)
            self.tracker = RegretTracker(plan, self.game.joint)
            self.stats = RunStats(len(plan.seats))
            self.recording = record and Recording(record, plan.seats)
            if self._checkpoints and self._first_episode:
                self._checkpoints.restore(self._first_episode, self)
                self.tracker.move_to(self._first_episode)
            self.restarts = Restarts(folder)
            on_failure.pop_all()

    def play(self, agents: Agents) -> None:
        plan, seats = self._plan, self.game.seats
        self.game.compile()
        self.tracker.compile()
        agents, observe = self._wrapped(agents), self.tracker.after_step
        with ExitStack() as at_end:
            if self._linked:
                agents = overlapped = Overlapped(agents, plan, seats, observe)
                observe = overlapped.after_step
                at_end.callback(overlapped.catch_up_observer)
            checkpointer = self._checkpointer(agents)
            before = [checkpointer.before_episode, ProgressTimer(self._reporter).before_episode]
            if plan.crashes and self._linked:
                before.append(self._crash_if_due)
            observers = Observers(
                [*before, self.stats.start_clock], [observe, self.stats.after_step]
            )
            agents.start(self._first_episode, [seat.number for seat in seats])
            self.game.play(range(self._first_episode, plan.episodes), agents, observers)
            ask_to_save(seats, plan.episodes, agents)
        # By the clock, waiting here would show the leader how far behind a follower is.
        if not (plan.paced and self._linked):
            agents.catch_up()
        if self.recording:
            self.recording.flush()
        self._reporter.progress(plan.episodes)

    def play_compiled(self, agents: Sequence[CompiledAgent], threads: int, all_saves: bool) -> None:
        """Play in one compiled loop. Unless `all_saves`, skip checkpoints that come too soon."""
        plan, episode = self._plan, self._first_episode
        called = InProcess([agent.apply for agent in agents])
        called.start(episode, [seat.number for seat in self.game.seats])
        loop = CompiledLoop(plan, self.game, self.tracker, agents, threads)
        checkpointer, progress = self._checkpointer(called), ProgressTimer(self._reporter)
        wait = 0.0 if all_saves else SAVES_APART
        save_at = time.perf_counter() + wait if self._checkpoints else math.inf
        while episode < plan.episodes:
            progress.before_episode(episode)
            end = plan.episodes
            if saving := time.perf_counter() >= save_at:
                end = min(end, episode + plan.checkpoint_every - episode % plan.checkpoint_every)
            self.stats.start_clock(episode)
            first, episode = episode, loop.play_chunk(episode, end)
            self.stats.after_steps((episode - first) * plan.problem.horizon)
            if saving and episode == end < plan.episodes:
                began = time.perf_counter()
                checkpointer.save_now(episode)
                now = time.perf_counter()
                save_at = now + (wait and max(wait, (now - began) / SAVING_SHARE))
        self._reporter.progress(plan.episodes)

    def load(self, arrays: NamedArrays) -> None:
        super().load(upgraded(arrays, self._plan))

    @contextmanager
    def kept_by(self, keep: Callable[[Outcome], None]) -> Iterator[None]:
        """Hand over the outcome afterwards, even of a run that failed or was interrupted."""
        with closing(self.game.world):
            try:
                yield
            except BaseException:
                with suppress(RunError):  # On a full disk, the first error is the one to tell.
                    keep(self.outcome())
                    if self.recording:  # So that it can be audited as far as it went.
                        self.recording.flush()
                raise
            keep(self.outcome())

    def outcome(self) -> Outcome:
        """How the run has gone so far."""
        resumed = self._first_episode or self.restarts.by_role()["environment"]
        resumed_from = self._first_episode if resumed else None
        problem = self._plan.problem
        return build_outcome(problem, self.tracker, self.stats, self._incidents(), resumed_from)

    def _wrapped(self, agents: Agents) -> Agents:
        """Add what stands between the game and its agents: a clock, a recording, a log."""
        world = self.game.world
        if self._plan.paced and self._linked:
            journal = Journal(self._folder and self._folder / "environment.fallbacks")
            agents = Paced(agents, self._plan, journal, self.stats, world.logged_steps)
        if self.recording:
            agents = Recorded(agents, self.recording)
        if isinstance(world, Logged) and world.by_other_learners:
            agents = LoggedActions(agents, world)
        return agents

    def _checkpointer(self, agents: Agents) -> Checkpointer:
        plan, seats, first = self._plan, self.game.seats, self._first_episode
        return Checkpointer(plan, seats, agents, self.stats, self._state, self._checkpoints, first)

    def _state(self) -> NamedArrays:
        if self.recording:  # A checkpoint holds only the transcripts' lengths.
            self.recording.flush()
        return self.save()

    def _crash_if_due(self, episode: int) -> None:
        if episode in self._plan.crashes and self._checkpoints:
            self._checkpoints.crash_once(episode)

    def _incidents(self) -> dict[str, dict[str, int]]:
        stats, seats = self.stats, self.game.seats
        live = self.game.world if isinstance(self.game.world, Logged) else None
        unanswered = live.steps_without_feedback * self._plan.replicas if live else 0
        by_seat: dict[str, list[int]] = {
            "retransmissions": stats.retransmissions.tolist(),
            "dropped_messages": stats.dropped.tolist(),
            "duplicated_messages": stats.duplicated.tolist(),
            "late_ticks": stats.late_ticks.tolist(),
            "fallbacks": [seat.fallbacks for seat in seats],
            "missed_leader_actions": [seat.missed_actions for seat in seats],
            "lost_feedback": [seat.delay.lost or unanswered for seat in seats],
            "delayed_feedback": [seat.delay.late for seat in seats],
        }
        names = [seat.name for seat in self._plan.seats]
        counts = {kind: dict(zip(names, each, strict=True)) for kind, each in by_seat.items()}
        counts["lost_calls"] = {"environment": live.lost_calls if live else 0}
        counts["restarts"] = self.restarts.by_role()
        happened = {kind: {r: n for r, n in each.items() if n} for kind, each in counts.items()}
        return {kind: each for kind, each in happened.items() if each}
