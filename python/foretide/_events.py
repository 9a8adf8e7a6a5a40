"""Learning from streams of events."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

from . import _native, _options
from ._errors import SettingsError
from ._frames import Input
from ._job import Job
from ._options import Columns, EventOptions, encode, texts
from ._plots import Explanation, Plot

if TYPE_CHECKING:
    from ._frames import Frame, Other


class EventLearner:
    """Predicts a label from timestamped events, following their daily and weekly cycles, in bounded memory.

    The first events fix the columns. It pickles, and threads may share it.

    Args:
        label: The column to predict.
        task: The kind of label. By default the first events show it, so give it if you begin with `learn_one`.
        method: "auto", the paper's "fourier", or one of its baselines.
        period: Up to four cycles, such as "1d". By default a day, a week and any other that the labels show.
        update_every: Predict each block of this length, such as "1h", before learning from it.
        lateness: How far out of order an event may be.
        features, ignore, categorical: The columns to learn from, those not to, and those whose numbers are names.
        settings: Any of `bits`, `harmonics`, `slots`, `layers`, `linear` and `rate`.
        options: `time`, `tz`, `missing`, `date_order`, `decimal`, `threads` and `quiet`, as for `fit`.

    >>> from datetime import datetime
    >>> import foretide
    >>> learner = foretide.EventLearner("ordered", task="binary")
    >>> for day in range(1, 29):
    ...     for hour in (8, 19):
    ...         learner.learn_one({"time": datetime(2024, 2, day, hour), "dish": "soup"}, hour == 19)
    >>> [learner.predict_one({"time": datetime(2024, 2, 29, hour), "dish": "soup"}) > 0.5 for hour in (8, 19)]
    [False, True]
    """

    def __init__(
        self,
        label: str = "y",
        *,
        task: Literal["binary", "classes", "real"] | None = None,
        method: Literal["auto", "fourier", "plain", "time-feature", "pluralistic"] = "auto",
        period: str | Iterable[str] = (),
        update_every: str | None = None,
        lateness: str = "1d",
        features: Columns = (),
        ignore: Columns = (),
        categorical: Columns = (),
        seed: int = 0,
        settings: Mapping[str, object] | None = None,
        **options: Unpack[EventOptions],
    ) -> None:
        _options.check(options, EventOptions)
        choices = {
            "label": label,
            "task": task,
            "method": method,
            "periods": texts(period),
            "update_every": update_every,
            "lateness": lateness,
            "features": texts(features),
            "ignore": texts(ignore),
            "categorical": texts(categorical),
            "reading": _options.reading(options),
            "seed": seed,
        }
        own = [(key, encode(value)) for key, value in (settings or {}).items()]
        self._native = _native.EventLearner.start(encode(choices), own)
        self._options: Mapping[str, Any] = options

    @classmethod
    def _wrapping(cls, native: _native.EventLearner, options: Mapping[str, Any]) -> Self:
        learner = cls.__new__(cls)
        learner._native, learner._options = native, options
        return learner

    def learn(self, events: Frame | Other) -> Frame:
        """Learns from events in order of time, and returns them with the `prediction` made of each beforehand.

        A fault in any event, or Ctrl-C, leaves the learner as it was.
        """
        table = Input(events)
        return table.extended(self._native.learn(Job(self._options), table.source))

    def predict(self, events: Frame | Other) -> Frame:
        """Returns events with their `prediction`, and learns nothing. They need no label and no order.

        A prediction is the probability of a 1, the expected value, or the likeliest class with its `probability`.
        """
        table = Input(events)
        return table.extended(self._native.predict(Job(self._options), table.source))

    def rank(self, candidates: Frame | Other, top: int | None = None) -> Frame:
        """Returns the `top` candidates with their `prediction`, highest first. Equals keep their order."""
        if top is not None and top < 0:
            raise SettingsError(f"top must not be negative, but is {top}")
        table = Input(candidates)
        added, order = self._native.rank(Job(self._options), table.source)
        scored = table.extended(added)
        # pandas and pyarrow take rows by their numbers, and polars indexes by them.
        ranked = scored.take(order) if order and hasattr(scored, "take") else scored[order or slice(0)]
        return ranked[:top]

    def learn_one(self, x: Mapping[str, object], y: object) -> None:
        """Learns that the event `x`, which holds its time and its features, had the label `y`."""
        self._native.learn_one({**x, self._native.label: y})

    def predict_one(self, x: Mapping[str, object]) -> Any:
        """The probability of a 1, the expected value or the likeliest class. None if it cannot yet tell."""
        values, classes = self._native.predict_one(dict(x))
        if classes:
            return classes[values.index(max(values))] if any(values) else None
        return None if math.isnan(values[0]) else values[0]

    def predict_proba_one(self, x: Mapping[str, object]) -> dict[bool | str, float]:
        """The probability of each class, or of False and True."""
        values, classes = self._native.predict_one(dict(x))
        if self.task == "real":
            raise SettingsError("a real label has no classes; use predict_one")
        if self.task == "binary":
            return {False: 1 - values[0], True: values[0]}
        return dict(zip(classes, values, strict=False))

    def plot(self) -> Plot:
        """Draws its loss along the stream, and the shape of each cycle."""
        return Plot(self._native.explain(Job(self._options))[0])

    def explain(self) -> Explanation:
        """Shows what it has learned of each cycle."""
        return Explanation(*self._native.explain(Job(self._options)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes all its state to one file, whole or not at all. The command line reads it too."""
        self._native.save(path)

    @property
    def task(self) -> str | None:
        """The kind of label, once that is known."""
        return self._native.task

    @property
    def features(self) -> list[str]:
        """The columns that it learns from."""
        return json.loads(self._native.facts())["features"]

    @property
    def periods(self) -> list[str]:
        """The cycles that it follows."""
        return json.loads(self._native.facts())["periods"]

    @property
    def scores(self) -> dict[str, Any] | None:
        """The loss of all predictions made before learning, beside the best constant's and a stale copy's."""
        return json.loads(self._native.facts())["scores"]

    def __repr__(self) -> str:
        return f"<EventLearner of {self._native.label!r}, after {(self.scores or {}).get('events', 0)} events>"
