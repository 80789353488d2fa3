"""Failures that a user can act on. Each message says what happened and what to do next.

The command line prints these without a traceback; any other exception is a bug.
"""


class VinepulseError(Exception):
    """Root of the errors raised under `monitor`."""


class ConfigError(VinepulseError):
    """The configuration or a command's options are wrong."""


class InputError(VinepulseError):
    """A file or value that the user supplied cannot be used."""


class QuestionError(InputError):
    """A file leaves something open. The question names no option; `answer` holds options that would settle it."""

    def __init__(self, question: str, *answer: str) -> None:
        super().__init__(question)
        self.answer = answer


class PhotoError(InputError):
    """A photo cannot be read or dated."""


class StoreError(VinepulseError):
    """The data folder is missing, busy, full or damaged."""
