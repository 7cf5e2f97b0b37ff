"""The two ways in which a command fails. Each message says what is wrong, and where."""


class InputError(ValueError):
    """Something that the user gave cannot be used. Exit status 2."""


class RunError(RuntimeError):
    """A run began and could not finish. Exit status 1."""


class ProtocolError(RunError):
    """A peer sent something that the protocol forbids."""


class LearnerError(RunError):
    """A learner failed in the middle of a run. Starting it again from a checkpoint may help."""
