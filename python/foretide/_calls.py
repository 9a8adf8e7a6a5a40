"""The calls that keep no state."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NotRequired, TypedDict, Unpack

from . import _native, _options
from ._errors import SettingsError
from ._events import EventLearner
from ._forecaster import Forecaster, prepare
from ._frames import Input, Library, is_spread, kind_named
from ._job import Job
from ._options import (
    ClusterOptions,
    Columns,
    EvaluateOptions,
    FeatureOptions,
    FitOptions,
    InspectOptions,
    Levels,
    Point,
    RunOptions,
    encode,
    listed,
)
from ._plots import Explanation, Plot

if TYPE_CHECKING:
    from ._frames import Data, Frame, Other


def forecast(
    data: Frame | Other,
    horizon: int | None = None,
    *,
    level: Levels = None,
    quantiles: Levels = None,
    point: Point = "auto",
    cumulative: bool = False,
    paths: int = 0,
    origin: object = "own",
    model: str | Iterable[str] = "auto",
    future: Data | None = None,
    **options: Unpack[ClusterOptions],
) -> Frame:
    """Fits a model and forecasts each series after its last row.

    Args:
        data: A pandas, polars or pyarrow frame, a NumPy array, a file's path, a Spark DataFrame or a Ray Dataset.
        horizon: Steps to forecast. By default it follows the calendar, such as 24 for hours and 12 for months.
        level: Prediction intervals, in percent.
        quantiles: Quantiles, such as 0.9.
        point: What the forecast's own column holds. "auto" is the mean for intermittent demand, and else the median.
        cumulative: Give the totals from the first step through each, as over a lead time.
        paths: Give this many sample paths of each series, numbered in the column `path`.
        origin: Forecast after each series' "own" last row, after the "latest" row of all, or after a time.
        model: "auto", another model such as "lamee", "deeptime", "ridge" or "ets", or several.
        future: The future values of known covariates.
        options: As for `fit`. On Ray and Spark, also `partitions` and `sample`.

    Returns:
        The same kind of table, with the ids, the time, the forecast and its bounds.

    >>> import foretide, pandas as pd
    >>> sales = pd.DataFrame({"month": pd.date_range("2023-01", periods=24, freq="MS"), "sold": [*range(12)] * 2})
    >>> foretide.forecast(sales, horizon=2, model="seasonal-naive")
      unique_id      month  seasonal-naive
    0      sold 2025-01-01             0.0
    1      sold 2025-02-01             1.0
    """
    models = listed(model) or ["auto"]
    settings = _options.settings(horizon, models[0], options)
    request = _options.request(level, quantiles, point, cumulative) | {"paths": paths, "origin": str(origin)}
    if is_spread(data):
        from . import _cluster

        if len(models) > 1:
            raise SettingsError("on Ray and Spark, forecast takes one model")
        return _cluster.run(data, future, settings, {"request": request}, options)
    job, kind, rows = prepare(data, future, options, FitOptions)
    return kind.give(_native.forecast(job, rows, settings, encode(models), encode(request)))


def backtest(
    data: Frame | Other,
    horizon: int | None = None,
    *,
    windows: int = 1,
    step: int | None = None,
    cutoffs: object = None,
    gap: int = 0,
    refit: int | None = None,
    level: Levels = None,
    quantiles: Levels = None,
    point: Point = "auto",
    cumulative: bool = False,
    model: str | Iterable[str] = "auto",
    scores: Literal["overall", "series", "step", "level", "cutoff", "hour", "weekday"] | None = None,
    future: Data | None = None,
    **options: Unpack[ClusterOptions],
) -> Frame:
    """Forecasts each series' last blocks from the rows before them.

    The model is fitted on the rows before the first cutoff, and takes later rows as `Forecaster.update` would.

    Args:
        data, horizon, level, quantiles, point, cumulative, future, options: As for `forecast`.
        windows: Blocks to forecast. The last ends at the series' last row.
        step: Rows between their starts. By default it is the horizon.
        cutoffs: The last times seen, in place of the windows; or one time of day, such as "12:00", on each last day.
        gap: Steps to skip between each cutoff and its block.
        refit: Fit anew every so many windows.
        model: One model, or several to compare.
        scores: Return the scores, beside those of the naive baselines, in place of the forecasts.

    Returns:
        The ids, the time, `cutoff`, the true value, and each model's forecast and bounds, as `utilsforecast` reads.

    >>> import foretide
    >>> past = foretide.backtest(foretide.example(), horizon=24, windows=7, model=["ridge", "naive"])
    >>> len(past), list(past.columns)
    (504, ['airport', 'time', 'cutoff', 'temperature', 'ridge', 'naive'])
    """
    settings = _options.settings(horizon, "auto", options)
    folds = _options.folds(windows, step, level, model) | _options.request(level, quantiles, point, cumulative)
    folds |= {"cutoffs": _options.texts(cutoffs), "gap": gap, "refit": refit}
    if is_spread(data):
        from . import _cluster

        if scores is not None:
            raise SettingsError("scores are not taken on Ray or Spark; aggregate the returned forecasts there")
        return _cluster.run(data, future, settings, {"backtest": folds}, options)
    job, kind, rows = prepare(data, future, options, FitOptions)
    result = _native.backtest(job, rows, settings, encode(folds), encode(scores))
    return (kind if scores is None else type(kind)()).give(result)


def plot_backtest(
    data: Data,
    horizon: int | None = None,
    *,
    windows: int = 1,
    step: int | None = None,
    level: Levels = None,
    model: str | Iterable[str] = "auto",
    series: Columns = (),
    future: Data | None = None,
    **options: Unpack[FitOptions],
) -> Plot:
    """Runs a `backtest`, and draws each window against what happened, for the named `series` or for all.

    >>> import foretide
    >>> plot = foretide.plot_backtest(foretide.example(), horizon=24, windows=7, model="ridge")
    >>> plot.png()[1:4]
    b'PNG'
    """
    job, _, rows = prepare(data, future, options, FitOptions)
    settings, folds = _options.settings(horizon, "auto", options), _options.folds(windows, step, level, model)
    return Plot(_native.plot_backtest(job, rows, settings, encode(folds), _options.texts(series)))


def features(
    events: Frame | Other,
    series: Data,
    horizon: int | None = None,
    *,
    model: str = "auto",
    future: Data | None = None,
    **options: Unpack[FeatureOptions],
) -> Frame:
    """Adds to each event the forecasts of `series` that existed at its time, made only from earlier rows.

    Args:
        events: Timestamped rows in any order. They are matched to series by any id columns that they share.
        series, horizon, model, future: As for `fit`, whose options apply too. The history is replayed.
        steps, quantiles, level: The steps to add, and the quantiles and intervals beside each.
        lead: Use the forecasts of this many steps earlier.
        instants: The series' rows are readings, known at once, and not totals known when their period ends.
        on, event_time: The events' id and time columns, where inference would not find them.

    >>> import foretide, pandas as pd
    >>> sales = pd.DataFrame({"date": pd.date_range("2024-05-01", periods=3), "sold": [10, 20, 30]})
    >>> visits = pd.DataFrame({"time": pd.to_datetime(["2024-05-03 09:30", "2024-05-02 18:00"])})
    >>> foretide.features(visits, sales, horizon=1, model="naive")
                     time  sold_h1
    0 2024-05-03 09:30:00     20.0
    1 2024-05-02 18:00:00     10.0
    """
    (job, _, rows), table = prepare(series, future, options, FeatureOptions), Input(events)
    settings = _options.settings(horizon, model, options)
    return table.extended(_native.features(job, table.source, rows, settings, _options.join(options)))


def explain(model: Forecaster | EventLearner | str | os.PathLike[str]) -> Explanation:
    """Explains a model, or a model file. `Forecaster.explain` can also choose the series.

    >>> import foretide
    >>> explanation = foretide.explain(foretide.fit(foretide.example(), model="ridge"))
    >>> len(explanation.facts["series"])
    3
    """
    return (model if isinstance(model, Forecaster | EventLearner) else load(model)).explain()


class Evaluation(TypedDict):
    """What `evaluate` found. Errors are in standardised units."""

    mse: float
    mae: float
    windows: int
    validation_skill: float | None
    summary: str
    parameters: int
    train_steps: int
    train_seconds: float
    stream_seconds: NotRequired[float]
    rounds: NotRequired[list[dict[str, float]]]


def evaluate(
    data: Data,
    horizon: int | None = None,
    *,
    model: str = "auto",
    protocol: Literal["long-horizon", "online", "incremental"] = "long-horizon",
    split: Iterable[float] | None = None,
    **options: Unpack[EvaluateOptions],
) -> Evaluation:
    """Scores a model as the papers do. Every numeric column is a channel, and rows count as they stand.

    Args:
        split: The training, validation and test parts, as three row counts or three shares.

    >>> import foretide, numpy as np
    >>> waves = np.sin(np.arange(1000)[:, None] / [5, 9])
    >>> result = foretide.evaluate(waves, horizon=10, model="ridge", split=[600, 200, 200])
    >>> result["windows"], result["mse"] < 0.001
    (191, True)
    """
    _options.check(options, EvaluateOptions)
    settings, parts = _options.settings(horizon, model, options), ",".join(_options.texts(split)) or None
    return json.loads(_native.evaluate(Job(options), Input(data).source, settings, encode(protocol), parts))


@dataclass(frozen=True, eq=False)
class Inspection:
    """How a table was understood. It shows as a short report."""

    calendar: str
    seasons: list[int]
    default_horizon: int
    columns: list[dict[str, str]]
    """Each column's `name`, its `role`, and what it is `read_as`."""
    series: Any
    """A frame with each series' extent, gaps and range."""
    findings: list[dict[str, str]]
    """The calendar events, shocks and shifts, each with its `series`, `kind`, `when` and `effect`."""
    _text: str = field(repr=False)

    def __repr__(self) -> str:
        return self._text.rstrip()


def inspect(data: Data, *, future: Data | None = None, **options: Unpack[InspectOptions]) -> Inspection:
    """Shows how a table is understood: its columns' roles, calendar, gaps, seasons, events and shocks.

    >>> import foretide
    >>> report = foretide.inspect(foretide.example())
    >>> report.seasons, {column["name"]: column["role"] for column in report.columns}
    ([24, 168], {'time': 'time', 'airport': 'id', 'temperature': 'target'})
    """
    job, kind, rows = prepare(data, future, options, InspectOptions)
    text, facts, series = _native.inspect(job, rows, _options.settings(None, "auto", options))
    return Inspection(**{**json.loads(facts), "series": type(kind)().give(series)}, _text=text)


def load(path: str | os.PathLike[str], library: Library = "pandas", **options: Unpack[RunOptions]) -> Any:
    """Reads a `Forecaster` or an `EventLearner` that was saved here or by the command line.

    Args:
        library: The kind of frame that a forecaster gives when it is handed none.
    """
    _options.check(options, RunOptions)
    kind, native = kind_named(library), _native.load(Job(options), path)
    if isinstance(native, _native.Forecaster):
        return Forecaster(native, kind, options)
    return EventLearner._wrapping(native, options)


def example(library: Library = "pandas") -> Any:
    """Eight weeks of hourly temperature in °F at New York's three airports, from the CC0 `nycflights13` data.

    >>> import foretide
    >>> foretide.example("pyarrow").column_names
    ['airport', 'time', 'temperature']
    """
    rows = _native.example(Job({}))
    return kind_named(library).give(rows.set_column(1, "time", rows["time"].cast("timestamp[us]")))
