"""An agent: one seat's learner with its checkpoints. It knows nothing of sockets."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from unspoken_learning.action_validator import BadActionError
from unspoken_learning.catalogue import Catalogue
from unspoken_learning.compiled import CompiledLearner
from unspoken_learning.loading import load_learner
from unspoken_learning.message_replay import LONGEST_REPLAY, Replay, can_replay
from unspoken_learning.seated import Seated
from unspoken_protocol.contract import Learner
from unspoken_protocol.messages import Save, Start, Step
from unspoken_protocol.tickets import AgentTicket
from unspoken_runtime.arrays import Ints
from unspoken_runtime.checkpoints import Checkpoints
from unspoken_runtime.compiled.replicas import Replicas
from unspoken_runtime.errors import InputError, LearnerError, RunError
from unspoken_runtime.user_code.loading import users_traceback


class Agent:
    """Carries out the environment's messages. With no `folder` it keeps no checkpoints."""

    def __init__(
        self,
        ticket: AgentTicket,
        catalogue: Catalogue,
        folder: Path | None,
        say: Callable[[str], None],
        warm: bool = True,
    ) -> None:
        """Unless it is to be `warm`, a built-in learner is compiled only when it is needed."""
        self._briefing, self._crashes = ticket.briefing, ticket.crashes
        self._say = say
        algorithm = ticket.learner.algorithm
        self._name = f"the {ticket.briefing.seat} ({Path(algorithm).name})"
        with self._on_error("could not be loaded", InputError):
            self._factory = load_learner(ticket.learner, catalogue, ticket.briefing)
        seat, revision = ticket.briefing.seat, catalogue.revision_of(algorithm, ticket.briefing)
        self._checkpoints = folder and Checkpoints(folder, ticket.run, seat, revision)
        self._recoverable = self._factory.saves_itself or can_replay(ticket.briefing)
        if folder and not self._recoverable:
            say(
                f"warning: {self._name} cannot be recovered after a crash, nor this run resumed: "
                "it has no `save` and `load`, and its messages would take more than "
                f"{LONGEST_REPLAY // 2**30} GiB to keep for replay"
            )
        self.needs_one_core = self._factory.needs_one_core
        self.steps = 0
        """The number of steps in which it has acted."""
        self._replay: Replay | None = None
        self._learner: Learner
        if warm or not self._factory.built_in:
            self.compile()

    @property
    def compiled(self) -> bool:
        """Whether its learner is of the compiled form, and so can be part of the compiled loop."""
        return self._factory.compiled

    @property
    def seated(self) -> Replicas[Seated]:
        """That learner's replicas, once it has been started."""
        assert isinstance(self._learner, CompiledLearner)
        return self._learner.seated

    def compile(self) -> None:
        """Compile what its steps need, so that none has to wait for it."""
        if self.compiled:
            with self._on_error("could not be loaded", InputError):
                learner = self._factory.make(replace(self._briefing, replicas=1))
            assert isinstance(learner, CompiledLearner)
            learner.compile()

    def blame(self, error: Exception, replicas: range) -> None:
        """Raise an error that names this seat, if the compiled loop failed in its learner."""
        assert isinstance(self._learner, CompiledLearner)
        if fault := self._learner.fault(error, replicas):
            where = f"{fault.method} at episode {fault.episode}, stage {fault.stage}"
            raise self._failure(where, fault.error) from None

    def apply(self, message: Start | Step | Save) -> Ints | None:
        """Carry out one message, and return the actions if it has a view."""
        if isinstance(message, Step):
            view = message.view
            self.steps += view is not None
            if view is not None and view.episode in self._crashes and self._checkpoints:
                self._checkpoints.crash_once(view.episode)
            actions = self._step(message)
            if self._replay is not None:
                self._replay.keep(message, actions)
            return actions
        if isinstance(message, Start):
            self._start(message.episode)
        elif self._checkpoints and self._recoverable and message.episode < self._briefing.episodes:
            with self._on_error(f"could not save its state after episode {message.episode}"):
                self._checkpoints.write(message.episode, (self._replay or self._learner).save())
        return None

    def _step(self, step: Step) -> Ints | None:
        feedback, view = step.feedback, step.view
        try:
            if feedback is not None:
                self._learner.learn(feedback)
                feedback = None
            return None if view is None else self._learner.act(view)
        except (Exception, SystemExit) as error:
            if feedback is not None:
                where = f"learn at episode {feedback.released}, stage {feedback.stage}"
            elif view is not None:
                where = f"act at episode {view.episode}, stage {view.stage}"
            raise self._failure(where, error) from None

    def _failure(self, where: str, error: BaseException) -> RunError:
        failed = f"{self._name} failed in {where}:"
        if isinstance(error, BadActionError):
            return RunError(f"{failed} {error}")
        return LearnerError(f"{failed}\n{users_traceback(error)}")

    def _start(self, episode: int) -> None:
        with self._on_error("could not be started"):
            self._learner = self._factory.make(self._briefing)
        checkpoints = self._checkpoints if self._recoverable else None
        if checkpoints and not self._factory.saves_itself:
            path = checkpoints.folder / f"{self._briefing.seat}.replay"
            self._replay = Replay(self._briefing, path, self._step, self._warn_of_divergence)
            if episode == 0:
                self._replay.transcript.rewind()
        if episode > 0:
            if not checkpoints:
                raise RunError(f"{self._name} cannot be recovered: it kept no checkpoint")
            with self._on_error(f"could not load its state after episode {episode}"):
                checkpoints.restore(episode, self._replay or self._learner)

    def _warn_of_divergence(self) -> None:
        self._say(
            f"warning: {self._name} made other moves when it was replayed, so this run may differ "
            "from one with no crash; `unspoken check` looks for the cause"
        )

    @contextmanager
    def _on_error(self, what: str, kind: type[Exception] = RunError) -> Iterator[None]:
        """Turn an exception into an error that names this seat and says `what` went wrong."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self._name} {what}: {error}") from None
        except RunError:
            raise
        except (Exception, SystemExit) as error:
            raise kind(f"{self._name} {what}:\n{users_traceback(error)}") from None
