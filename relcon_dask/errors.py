"""Errors that a user can act on. The command line prints these without a traceback."""


class RelConError(Exception):
    """Base of every error whose message names a cause and a remedy."""


class InputError(RelConError, ValueError):
    """Data, answers or settings that cannot be used."""


class MissingColumnError(InputError):
    """A column that was asked for by name, and that the table lacks."""

    def __init__(self, message: str, column: str = "") -> None:
        super().__init__(message)
        self.column = column


class MethodError(RelConError, AttributeError):
    """Something that only the other method gives."""


class StoreError(RelConError):
    """A store that cannot be opened, read or written."""


class DamageError(StoreError):
    """A part of a store that is missing, or fails its checksum."""


class ResourceError(RelConError):
    """A job that the workers cannot run: too few, too small, or not the same as the driver."""


class ConvergenceError(RelConError):
    """An eigensolve that did not converge."""
