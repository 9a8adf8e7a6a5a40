"""The keywords that the calls share. The library checks their values."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypedDict

from . import _native

Columns: TypeAlias = str | Iterable[str]
Levels: TypeAlias = float | Iterable[float] | None
Point: TypeAlias = Literal["auto", "median", "mean"]


class RunOptions(TypedDict, total=False):
    threads: int | None
    """Threads to use. By default, one for each core."""
    quiet: bool
    """Leave out warnings and the progress bar."""


class SpellingOptions(TypedDict, total=False):
    time: Columns
    """The time column, or its parts."""
    tz: str
    """The zone whose clock the data follows, such as "Europe/Berlin"."""
    missing: str | float | Iterable[str | float]
    """Further values that stand for missing, such as -999."""
    date_order: Literal["dmy", "mdy", "ymd"]
    decimal: Literal["point", "comma"]


class ReadingOptions(SpellingOptions, total=False):
    id: Columns
    """The columns that tell series apart."""
    totals: Columns
    """Sums to forecast too, so that all add up, such as ["all", "State", "State/Region"]."""
    target: Columns
    """The columns to forecast."""
    known: Columns
    """Covariates whose future is known."""
    past: Columns
    """Covariates known only up to the present."""
    freq: str | int
    """The step, such as "15min", "D" or "1mo". One coarser than the data resamples it."""
    duplicates: Literal["sum", "mean", "last"]
    """How to combine rows that share a step."""
    absent: Literal["zero", "missing"]
    """What a step without a row stands for."""
    encoding: str
    """The encoding of a text file that is not UTF-8, such as "windows-1252"."""


class RecurrenceOptions(TypedDict, total=False):
    season: int | Iterable[int]
    """The seasons in steps, or 1 for none. By default they follow the calendar and the data."""
    holidays: str | Iterable[str]
    """Regions whose public holidays may matter, such as ["US", "DE-BY"]."""


class ModelOptions(RecurrenceOptions, total=False):
    learner: Literal["auto", "frozen", "dsof", "dgrad", "tfcl", "derpp"]
    """How the model learns from new rows."""
    pretrained: str | os.PathLike[str]
    """A pretrained member for "auto": "chronos-2", which is downloaded once, or a folder of its weights."""
    lookback: int
    """Past steps that it reads."""
    effort: float
    """Scales the work of fitting, from 0.01 to 100."""
    seed: int
    mask: bool
    """Whether to mask values far outside a series' range until they prove real. By default it does."""
    settings: Mapping[str, object]
    """The model's own settings, such as {"layers": 3}."""


class InspectOptions(ReadingOptions, RecurrenceOptions, RunOptions): ...


class EvaluateOptions(ModelOptions, RunOptions): ...


class FitOptions(ReadingOptions, ModelOptions, RunOptions): ...


class ClusterOptions(FitOptions, total=False):
    partitions: int
    """On Ray or Spark, the number of parts that the series are dealt into."""
    sample: int
    """On Ray or Spark, the rows that the networks are trained on."""


class JoinOptions(TypedDict, total=False):
    steps: int | Iterable[int]
    """The steps to add, where 1 is the one in which the event falls. By default, all up to the horizon."""
    quantiles: float | Iterable[float]
    """Quantiles to add beside each forecast, such as 0.9."""
    level: Levels
    """Intervals whose bounds to add, in percent."""
    lead: int
    """Use the forecasts of this many steps earlier, for decisions made ahead or rows that come late."""
    instants: bool
    """Whether the series' rows are readings, known at once, and not totals known when their period ends."""
    on: Columns | Mapping[str, str]
    """The events' columns that hold the series' ids under other names, in order or mapped to those ids."""
    event_time: Columns
    """The events' time column, or its parts."""


class ForecasterFeatureOptions(JoinOptions, total=False):
    tz: str
    date_order: Literal["dmy", "mdy", "ymd"]


class FeatureOptions(JoinOptions, FitOptions): ...


class EventOptions(SpellingOptions, RunOptions): ...


def check(options: Mapping[str, object], kind: type) -> None:
    """Refuses unknown keywords, as a plain signature would."""
    for name in options:
        if name not in kind.__annotations__:
            known = f"the further options are {', '.join(sorted(kind.__annotations__))}"
            advice = f"here that is {ours!r}" if (ours := _native.our_name_for(name)) else known
            raise TypeError(f"unexpected keyword argument {name!r}; {advice}")


def listed(value: object) -> list[Any]:
    """None, one value or several, as a list."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def texts(value: object) -> list[str]:
    return [str(item) for item in listed(value)]


def encode(value: object) -> str:
    """JSON for the extension. NumPy's numbers stay numbers, and other objects become text."""
    return json.dumps(value, default=lambda other: other.tolist() if hasattr(other, "tolist") else str(other))


def _given(options: Mapping[str, Any], kind: type) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in kind.__annotations__ and value is not None}


def reading(options: Mapping[str, Any]) -> dict[str, Any]:
    lists = {"time", "id", "totals", "target", "known", "past", "missing"}
    return {name: (texts if name in lists else str)(value) for name, value in _given(options, ReadingOptions).items()}


def join(options: Mapping[str, Any]) -> str:
    on = options.get("on")
    ids = [f"{column}={id}" for column, id in on.items()] if isinstance(on, Mapping) else on
    clock = {name: options.get(name) for name in ("tz", "date_order")}
    return encode(
        {
            "steps": listed(options.get("steps")),
            "quantiles": listed(options.get("quantiles")),
            "levels": listed(options.get("level")),
            "lead": options.get("lead", 0),
            "instants": options.get("instants", False),
            "reading": reading({"time": options.get("event_time"), "id": ids, **clock}),
        }
    )


def request(level: Levels, quantiles: Levels, point: Point, cumulative: bool) -> dict[str, Any]:
    return {"levels": listed(level), "quantiles": listed(quantiles), "point": point, "cumulative": cumulative}


def folds(windows: int, step: int | None, level: Levels, model: str | Iterable[str]) -> dict[str, Any]:
    return {"windows": windows, "step": step, "levels": listed(level), "models": listed(model)}


def settings(horizon: int | None, model: str, options: Mapping[str, Any]) -> str:
    given = _given(options, ModelOptions)
    given |= {name: listed(value) for name, value in _given(options, RecurrenceOptions).items()}
    given["totals"] = texts(options.get("totals"))
    return encode({"horizon": horizon, "model": model, "set": dict(given.pop("settings", {})), **given})
