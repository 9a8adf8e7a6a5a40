"""Judging rows against the forecasts made before them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from . import _native, _options
from ._forecaster import prepare
from ._options import Columns, FitOptions
from ._plots import Plot

if TYPE_CHECKING:
    from ._frames import Data, Frame, Other


def anomalies(
    data: Frame | Other,
    horizon: int | None = None,
    *,
    threshold: float = _native.USUAL_THRESHOLD,
    model: str = "auto",
    **options: Unpack[FitOptions],
) -> Frame:
    """Fits on the first quarter of the steps, and judges each later row against the forecasts made before it.

    Args:
        data, model, options: As for `fit`.
        horizon: How long a forecast is held to, so that a slow drift shows. By default it follows the calendar.
        threshold: The score past which a row is an anomaly. A score of 1 is at the bound of the 99% interval.

    >>> import foretide
    >>> list(foretide.anomalies(foretide.example(), model="ridge").columns)
    ['airport', 'time', 'temperature', 'ridge', 'ridge-lo-99', 'ridge-hi-99', 'score', 'anomaly']
    """
    job, kind, rows = prepare(data, None, options, FitOptions)
    return kind.give(_native.anomalies(job, rows, _options.settings(horizon, model, options), threshold))


def plot_anomalies(
    data: Data,
    horizon: int | None = None,
    *,
    threshold: float = _native.USUAL_THRESHOLD,
    model: str = "auto",
    series: Columns = (),
    **options: Unpack[FitOptions],
) -> Plot:
    """Draws what `anomalies` finds in the named `series`, or in all.

    >>> import foretide
    >>> ">JFK<" in foretide.plot_anomalies(foretide.example(), model="ridge", series="JFK").svg()
    True
    """
    job, _, rows = prepare(data, None, options, FitOptions)
    settings = _options.settings(horizon, model, options)
    return Plot(_native.plot_anomalies(job, rows, settings, threshold, _options.texts(series)))
