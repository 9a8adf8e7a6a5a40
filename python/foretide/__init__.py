"""Forecasts that keep learning, on a CPU.

A pandas, polars or pyarrow frame goes in, and the same kind comes out:

>>> import foretide
>>> forecasts = foretide.forecast(foretide.example(), horizon=24, level=[80], effort=0.1)
>>> list(forecasts.columns)
['airport', 'time', 'auto', 'auto-lo-80', 'auto-hi-80']

`fit` gives a model that can be updated and saved, `backtest` shows how well that works, and `EventLearner` learns
from streams of events.
"""

from ._anomalies import anomalies, plot_anomalies
from ._calls import (
    Evaluation,
    Inspection,
    backtest,
    evaluate,
    example,
    explain,
    features,
    forecast,
    inspect,
    load,
    plot_backtest,
)
from ._errors import (
    DataError,
    DivergedError,
    FileError,
    ForetideError,
    ForetideWarning,
    LimitError,
    MissingFileError,
    ModelFileError,
    SettingsError,
)
from ._estimator import Estimator
from ._events import EventLearner
from ._forecaster import Forecaster, Scoreboard, Update, fit
from ._native import VERSION
from ._plots import Explanation, Page, Plot

__version__ = VERSION

__all__ = [
    "DataError",
    "DivergedError",
    "Estimator",
    "Evaluation",
    "EventLearner",
    "Explanation",
    "FileError",
    "Forecaster",
    "ForetideError",
    "ForetideWarning",
    "Inspection",
    "LimitError",
    "MissingFileError",
    "ModelFileError",
    "Page",
    "Plot",
    "Scoreboard",
    "SettingsError",
    "Update",
    "anomalies",
    "backtest",
    "evaluate",
    "example",
    "explain",
    "features",
    "fit",
    "forecast",
    "inspect",
    "load",
    "plot_anomalies",
    "plot_backtest",
]
