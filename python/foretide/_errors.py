"""Exceptions and warnings."""

import json
from collections.abc import Sequence


class ForetideError(Exception):
    """The base of Foretide's exceptions. The message says what happened, where, and what to do.

    The attributes give the same as fields, as far as they are known.
    """

    file: str | None = None
    row: int | None = None
    """The line of a text file, or else the number of the row. Both count from 1."""
    column: str | None = None
    series: str | None = None
    time: str | None = None
    settings: Sequence[str] = ()
    """The keywords that the message recommends."""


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


def exception(name: str, message: str, fields: str) -> ForetideError:
    """Builds what the extension raises."""
    error: ForetideError = globals()[name](message)
    known = json.loads(fields)
    vars(error).update(known["about"], settings=tuple(known["settings"]))
    return error
