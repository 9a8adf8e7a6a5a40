"""Fitted models."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from . import _native, _options
from ._frames import Input, Kind, source
from ._job import Job
from ._options import Columns, FitOptions, ForecasterFeatureOptions, Levels, Point, RunOptions, encode, listed, texts
from ._plots import Explanation, Plot

if TYPE_CHECKING:
    from ._frames import Data, Frame, Other


class Update(TypedDict):
    """What an update did with its values."""

    added: int
    repeated: int
    mended: int
    too_old: int
    wild: int
    new_series: int
    rollbacks: int
    refits: int


class Scoreboard(TypedDict):
    """Mean scaled errors since the fit: as the model forecast, had it learned nothing, and of the baseline."""

    scored: int
    learning: float
    frozen: float
    seasonal_naive: float


def prepare(data: Data, future: Data | None, options: Mapping[str, Any], known: type) -> tuple[Job, Kind, _native.Data]:
    """What each call on a table of series begins with."""
    _options.check(options, known)
    table = Input(data)
    rows = (table.source, source(future), encode(_options.reading(options)))
    return Job(options, table.kind.expected_notes), table.kind, rows


def fit(
    data: Data,
    horizon: int | None = None,
    *,
    model: str = "auto",
    future: Data | None = None,
    **options: Unpack[FitOptions],
) -> Forecaster:
    """Fits a model that can forecast, learn from new rows and be saved.

    Args:
        data: A pandas, polars or pyarrow frame, a NumPy array or a file's path.
        horizon: Steps to forecast. By default it follows the calendar.
        model: "auto", or one model such as "lamee", "deeptime", "ridge" or "ets".
        future: The future values of known covariates.
        time, id, target, known, past: The columns with each role, where inference would not find them.
        freq, tz, missing, duplicates, absent, date_order, decimal, encoding: Other overrides for what is inferred.
        season, holidays: The seasons in steps, and the regions whose public holidays may matter, such as "US".
        learner, lookback, effort, seed, mask, settings: How the model is built, and how it learns from new rows.
        threads, quiet: How the work runs. The model keeps these.

    >>> import foretide
    >>> weather = foretide.example().sort_values("time")
    >>> model = foretide.fit(weather[:-6], horizon=24, model="ridge")
    >>> model.update(weather[-6:])["added"]
    6
    >>> model.forecast(level=[80]).shape
    (72, 5)
    """
    job, kind, rows = prepare(data, future, options, FitOptions)
    return Forecaster(_native.Forecaster.fit(job, rows, _options.settings(horizon, model, options)), kind, options)


class Forecaster:
    """A fitted model, with the newest rows of its series. `fit` and `load` make one.

    It pickles, and threads may share it.
    """

    def __init__(self, native: _native.Forecaster, kind: Kind, options: Mapping[str, Any]) -> None:
        self._native = native
        self._kind = kind
        self._options = {name: value for name, value in options.items() if name in RunOptions.__annotations__}

    def forecast(
        self,
        data: Data | None = None,
        *,
        horizon: int | None = None,
        level: Levels = None,
        quantiles: Levels = None,
        point: Point = "auto",
        cumulative: bool = False,
        paths: int = 0,
        origin: object = "own",
        future: Data | None = None,
    ) -> Any:
        """Forecasts after the model's own last rows, or after those of `data`. It learns nothing.

        Args:
            data: Rows of any series, even of those that it has never seen. The result is then of this kind of table.
            horizon: Fewer steps than it was fitted for.
            level, quantiles, point, cumulative, paths, origin: As for `foretide.forecast`.
            future: The future values of known covariates.
        """
        table = None if data is None else Input(data)
        kind, rows = (self._kind, None) if table is None else (table.kind, table.source)
        request = encode(
            {**_options.request(level, quantiles, point, cumulative), "paths": paths, "origin": str(origin)}
        )
        return kind.give(self._native.forecast(Job(self._options), rows, source(future), encode(horizon), request))

    def update(self, data: Data | None = None, *, future: Data | None = None, all_new: bool = False) -> Update:
        """Takes new rows, and learns from them in order of time. The cost does not grow with the history.

        Late and corrected rows replace those stored. If any row is faulty, nothing changes. After Ctrl-C, the earlier
        rows have been taken, and giving them all again is harmless if they have a time column.

        Where rows are summed or averaged, a batch that repeats an earlier one counts once, unless `all_new`.
        """
        return json.loads(self._native.update(Job(self._options), source(data), source(future), all_new))

    def anomalies(self, data: Frame | Other, *, threshold: float = _native.USUAL_THRESHOLD) -> Frame:
        """Judges the rows that come after its own, as `foretide.anomalies` does. The model stays as it is."""
        table = Input(data)
        return table.kind.give(self._native.anomalies(Job(self._options), table.source, threshold))

    def fitted(self) -> Any:
        """The rows that it keeps, each with its forecast from the step before and the `residual`.

        >>> import foretide
        >>> list(foretide.fit(foretide.example(), model="ridge").fitted().columns)
        ['airport', 'time', 'temperature', 'ridge', 'residual']
        """
        return self._kind.give(self._native.fitted(Job(self._options)))

    def features(self, events: Frame | Other, **options: Unpack[ForecasterFeatureOptions]) -> Frame:
        """Adds its present forecasts to events that come after its rows, as `foretide.features` does for past ones."""
        _options.check(options, ForecasterFeatureOptions)
        table = Input(events)
        return table.extended(self._native.features(Job(self._options), table.source, _options.join(options)))

    def plot(self, series: Columns = (), *, level: Levels = None, future: Data | None = None) -> Plot:
        """Draws the newest rows and the forecast of the named `series`, or of all. The bands are 80 and 95 by default.

        >>> import foretide
        >>> model = foretide.fit(foretide.example(), model="ridge")
        >>> ">JFK<" in model.plot("JFK").svg()
        True
        """
        return Plot(self._native.plot(Job(self._options), source(future), encode(listed(level)), texts(series)))

    def explain(self, series: Columns = (), *, future: Data | None = None) -> Explanation:
        """Shows what drives the model and its forecast, for the named `series` or the first 24."""
        return Explanation(*self._native.explain(Job(self._options), source(future), texts(series)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one self-contained file, whole or not at all. The command line reads it too."""
        self._native.save(path)

    def _fact(self, name: str) -> Any:
        return json.loads(self._native.facts())[name]

    @property
    def horizon(self) -> int:
        """Steps in each forecast."""
        return self._fact("horizon")

    @property
    def seasons(self) -> list[int]:
        """The periods that were found, in steps."""
        return self._fact("seasons")

    @property
    def findings(self) -> list[dict[str, str]]:
        """The calendar events, shocks and shifts that it has found, as `inspect` lists them."""
        return json.loads(self._native.findings())

    @property
    def weights(self) -> dict[str, float]:
        """Each member's present weight over the whole panel."""
        return dict(self._fact("weights"))

    @property
    def retired(self) -> list[str]:
        """The series that forecasts leave out, since they have long been silent. A new row brings one back."""
        return self._fact("retired")

    @property
    def scoreboard(self) -> Scoreboard | None:
        """How its forecasts have fared, once a whole horizon of new rows has come."""
        return self._fact("scoreboard")

    def __repr__(self) -> str:
        return f"<Forecaster of {self._fact('series')} series, {self.horizon} steps ahead: {self._fact('summary')}>"
