"""Takes a game from its last checkpoint to its end, and keeps checkpoints on the way."""

import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from unspoken_environment.agents import Agents
from unspoken_environment.closing import close_account
from unspoken_environment.game import Game
from unspoken_environment.journal import Journal
from unspoken_environment.logged import Logged, LoggedActions
from unspoken_environment.outcome import Outcome
from unspoken_environment.pacing import Paced
from unspoken_environment.plan import REVISION, EnvironmentTicket
from unspoken_environment.recording import Recorded, Recording
from unspoken_environment.world import Setup
from unspoken_protocol.arrays import NamedArrays
from unspoken_protocol.checkpoints import Checkpoints
from unspoken_protocol.errors import RunError
from unspoken_protocol.stateful import Stateful

PROGRESS_EVERY = 0.1


class Watcher(Protocol):
    """Whoever wants to know how a run is going."""

    def say(self, text: str) -> None: ...

    def progress(self, episodes: int) -> None: ...


@dataclass(frozen=True)
class _Snapshot:
    """The environment's half of a checkpoint. It is written once all agents have theirs."""

    episode: int
    numbers: list[int]
    arrays: NamedArrays


class Run(Stateful):
    """With no `folder` it keeps no checkpoints. With a `record` folder it keeps transcripts."""

    def __init__(
        self,
        ticket: EnvironmentTicket,
        folder: Path | None,
        record: Path | None,
        watcher: Watcher,
        linked: bool,
    ) -> None:
        """`linked` says that the agents are other processes."""
        self._plan, self._folder, self._watcher, self._linked = ticket.plan, folder, watcher, linked
        self._checkpoints = folder and Checkpoints(folder, ticket.run, "environment", REVISION)
        self.game = Game(Setup(ticket.plan, folder, ticket.run), linked)
        self.recording = record and Recording(record, ticket.plan.seats)
        self._pending: _Snapshot | None = None
        self._begins_at = max(self._checkpoints.episodes(), default=0) if self._checkpoints else 0
        if self._checkpoints and self._begins_at:
            self._checkpoints.restore(self._begins_at, self)
            self.game.account.resume(self._begins_at)
        self._roll = Journal(folder and folder / "environment.processes")
        self._processes = set(self._roll.read(tuple[str, str]))
        self._resumed = bool(self._processes or self._begins_at)
        self.meet("environment", secrets.token_hex(8))

    @property
    def life(self) -> int:
        """How many processes have been this run's environment before."""
        return sum(role == "environment" for role, _ in self._processes) - 1

    def meet(self, role: str, token: str) -> None:
        """Note a role's process, so as to count restarts."""
        if (role, token) not in self._processes:
            self._processes.add((role, token))
            self._roll.append([role, token])

    def play(self, agents: Agents) -> None:
        plan, game = self._plan, self.game
        paced = plan.paced and self._linked
        if paced:
            journal = Journal(self._folder and self._folder / "environment.fallbacks")
            agents = Paced(agents, plan, journal, game.tally, game.world.settled_steps)
        if self.recording:
            agents = Recorded(agents, self.recording)
        if isinstance(game.world, Logged) and game.world.by_other_learners:
            agents = LoggedActions(agents, game.world)
        agents.start(self._begins_at, [desk.number for desk in game.desks])
        episodes, report_at = plan.episodes, 0.0
        for episode in range(self._begins_at, episodes):
            if (now := time.perf_counter()) >= report_at:
                self._watcher.progress(episode)
                report_at = now + PROGRESS_EVERY
            if episode in plan.crashes and self._checkpoints and self._linked:
                self._checkpoints.crash_once(episode)
            game.play(episode, agents)
            if self._pending or (episode + 1) % plan.checkpoint_every == 0:
                self._keep(episode + 1, agents)
        game.ask_to_save(episodes, agents)
        if not paced:  # Otherwise the run's end would show the leader how far behind a follower is.
            agents.catch_up()
        if self.recording:
            self.recording.flush()
        self._watcher.progress(episodes)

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
        game = self.game
        game.account.settle()
        resumed_from = self._begins_at if self._resumed else None
        return close_account(
            self._plan.problem, game.account, game.tally, self._incidents(), resumed_from
        )

    def _keep(self, episodes: int, agents: Agents) -> None:
        """Begin a checkpoint if one is due, and finish the one before.

        Nobody waits for an agent's disk: a wait would show the leader how long the follower took.
        """
        began = time.perf_counter()
        due = episodes % self._plan.checkpoint_every == 0 and episodes < self._plan.episodes
        if self._pending and due and not agents.have_applied(self._pending.numbers):
            if self._plan.tick_ms:
                raise RunError("an agent has fallen a whole checkpoint behind the ticks")
            agents.catch_up()
        # With ticks, not before the next is due: a leader that rejoins is told the newest
        # checkpoint, which would show it whether the follower has answered the last Save.
        may_commit = due or not self._plan.tick_ms
        if self._pending and may_commit and agents.have_applied(self._pending.numbers):
            self._commit(self._pending, agents)
        if due:
            numbers = self.game.ask_to_save(episodes, agents)
            if self.recording:
                self.recording.flush()
            arrays = {name: array.copy() for name, array in self.save().items()}
            self._pending = _Snapshot(episodes, numbers, arrays)
        self.game.tally.seconds += time.perf_counter() - began

    def _commit(self, snapshot: _Snapshot, agents: Agents) -> None:
        if self._checkpoints:
            self._checkpoints.write(snapshot.episode, snapshot.arrays)
        agents.forget_up_to(snapshot.episode, snapshot.numbers)
        self._pending = None

    def _incidents(self) -> dict[str, dict[str, int]]:
        tally, desks = self.game.tally, self.game.desks
        live = self.game.world if isinstance(self.game.world, Logged) else None
        unanswered = live.steps_without_feedback * self._plan.replicas if live else 0
        by_seat: dict[str, list[int]] = {
            "retransmissions": tally.retransmissions.tolist(),
            "dropped_messages": tally.dropped.tolist(),
            "duplicated_messages": tally.duplicated.tolist(),
            "late_ticks": tally.late_ticks.tolist(),
            "fallbacks": [desk.fallbacks for desk in desks],
            "missed_leader_actions": [desk.misses for desk in desks],
            "lost_feedback": [desk.courier.lost if desk.courier else unanswered for desk in desks],
            "delayed_feedback": [desk.courier.late if desk.courier else 0 for desk in desks],
        }
        names = [seat.name for seat in self._plan.seats]
        counts = {kind: dict(zip(names, each, strict=True)) for kind, each in by_seat.items()}
        counts["lost_calls"] = {"environment": live.lost_calls if live else 0}
        processes = Counter(role for role, _ in self._processes)
        counts["restarts"] = {role: count - 1 for role, count in sorted(processes.items())}
        happened = {kind: {r: n for r, n in each.items() if n} for kind, each in counts.items()}
        return {kind: each for kind, each in happened.items() if each}
