"""Exceptions and warnings."""

import re

from ._options import FLAGS


class ForetideError(Exception):
    """The base of Foretide's exceptions. The message says what happened, where, and what to do."""


class DataError(ForetideError, ValueError):
    """The data is unreadable, ambiguous or too short."""


class SettingsError(ForetideError, ValueError):
    """An option has a wrong value."""


class LimitError(ForetideError, ValueError):
    """The input is past one of the stated limits."""


class ModelFileError(ForetideError, ValueError):
    """A model file is cut off, altered or of an unknown version."""


class DivergedError(ForetideError, ArithmeticError):
    """Training produced values that are not finite."""


class FileError(ForetideError, OSError):
    """A file could not be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or its folder does not exist."""


class ForetideWarning(UserWarning):
    """A repair, guess or fallback that was made."""


def in_python_terms(message: str) -> str:
    """Spells the command line's options as keywords, and leaves the user's quoted text alone.

    >>> in_python_terms('cannot read "--tz"; give --date-order')
    'cannot read "--tz"; give `date_order`'
    """
    return re.sub(r'"[^"]*"|(?<![\w-])--([a-z-]+)', lambda match: FLAGS.get(match[1], match[0]), message)


def exception(name: str, message: str) -> ForetideError:
    """Builds what the extension raises."""
    kind: type[ForetideError] = globals()[name]
    return kind(in_python_terms(message))
