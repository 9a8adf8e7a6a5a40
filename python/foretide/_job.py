"""Where the notes and the progress of one call go."""

import logging
import os
import sys
import time
import warnings
from collections.abc import Mapping
from types import FrameType
from typing import Any

from ._errors import ForetideWarning, SettingsError

_PACKAGE = os.path.dirname(__file__) + os.sep
_SECONDS_BEFORE_BAR = 0.5


class Job:
    """The extension calls its methods on the caller's own thread."""

    def __init__(self, options: Mapping[str, Any], expected: tuple[str, ...] = ()) -> None:
        """Notes that begin like one of the `expected` are no news to the caller."""
        threads = options.get("threads")
        if threads is not None and threads not in range(1, 1025):
            raise SettingsError(f"threads must be from 1 to 1024, not {threads!r}; leave it out to use every core")
        self.threads = int(threads or 0)
        self._quiet = bool(options.get("quiet"))
        self._expected = expected
        self._start = time.monotonic()
        self._bar: Any = None

    def note(self, note: str) -> None:
        if not self._quiet and not note.startswith(self._expected):
            self.finish()
            self.tell(note)

    def tell(self, note: str) -> None:
        warnings.warn(note, ForetideWarning, stacklevel=_callers_level())

    def outcome(self, outcome: str) -> None:
        logging.getLogger("foretide").info(outcome)

    def progress(self, task: str, done: int, total: int) -> None:
        if self._bar is None:
            is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
            if self._quiet or not is_watched or time.monotonic() - self._start < _SECONDS_BEFORE_BAR:
                return
            from tqdm import tqdm

            layout = "{desc:>14} {bar:32} {percentage:3.0f}%"
            self._bar = tqdm(desc=task, initial=done, total=total, leave=False, bar_format=layout)
        self._bar.desc, self._bar.n, self._bar.total = task, min(done, total), total
        self._bar.refresh()

    def finish(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


def _callers_level() -> int:
    """The `stacklevel` of the nearest code outside this package."""
    frame: FrameType | None = sys._getframe(1)
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    return level
