"""The two ways in which a command fails. Each message says what is wrong, and where."""


class InputError(ValueError):
    """Something that the user gave cannot be used. Exit status 2."""


class RunError(RuntimeError):
    """A run began and could not finish. Exit status 1."""
