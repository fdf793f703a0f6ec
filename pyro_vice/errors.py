"""The failures that a user can mend. The command line prints these without a traceback."""

import logging


class ViceError(Exception):
    """Base class. The message names the cause, the place and the fix."""


class InputError(ViceError, ValueError):
    """A file, table or setting cannot be used as given."""


class WrongLikelihoodError(InputError):
    """A run was opened with another likelihood than it was fitted with."""


class FitError(ViceError):
    """Training gave no usable result."""


class NoDimensionsError(FitError):
    """The data support no dimension."""


class RunFolderError(ViceError):
    """A run folder cannot be read or written."""


def warn(*messages: str) -> None:
    """Log each message as a warning, which the command line prints."""
    for message in messages:
        logging.getLogger("pyro_vice").warning(message)
