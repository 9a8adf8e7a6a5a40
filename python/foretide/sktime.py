"""Foretide as a forecaster of sktime. It needs the extra `sktime`."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sktime.forecasting.base import BaseForecaster, ForecastingHorizon

from ._forecaster import fit


class ForetideForecaster(BaseForecaster):
    """Fits one of Foretide's models on all columns of `y`. The columns of `X` are known covariates.

    Args:
        model: As for `foretide.fit`.
        options: Its other keywords, such as {"effort": 0.5}.

    >>> from sktime.datasets import load_airline
    >>> from foretide.sktime import ForetideForecaster
    >>> len(ForetideForecaster().fit(load_airline(), fh=[1, 2, 3]).predict())
    3
    """

    _tags: ClassVar = {
        "authors": "Foretide",
        "maintainers": "Foretide",
        "y_inner_mtype": "pd.DataFrame",
        "X_inner_mtype": "pd.DataFrame",
        "requires-fh-in-fit": True,
        "capability:multivariate": True,
        "capability:exogenous": True,
        "capability:missing_values": True,
        "capability:categorical_in_X": True,
        "capability:insample": False,
        "capability:pred_int": True,
        "capability:pred_int:insample": False,
    }

    def __init__(self, model: str = "auto", options: Mapping[str, Any] | None = None) -> None:
        self.model = model
        self.options = options
        super().__init__()

    def _rows(self, frame: pd.DataFrame, prefix: str) -> pd.DataFrame:
        """Its columns under plain names, beside their times."""
        times = frame.index
        if isinstance(times, pd.PeriodIndex):
            times = times.to_timestamp()
        names = [f"{prefix}{place}" for place in range(frame.shape[1])]
        return frame.set_axis(names, axis=1).assign(time=times).reset_index(drop=True)

    def _table(self, y: pd.DataFrame, X: pd.DataFrame | None) -> pd.DataFrame:
        rows = self._rows(y, "y")
        return rows if X is None else rows.merge(self._rows(X, "x"), how="left")

    def _steps(self, fh: ForecastingHorizon) -> np.ndarray:
        return fh.to_relative(self.cutoff).to_numpy()

    def _fit(self, y: pd.DataFrame, X: pd.DataFrame | None, fh: ForecastingHorizon) -> Self:
        table = self._table(y, X)
        self._columns = y.columns
        roles = {"time": "time", "target": list(table.filter(regex="^y")), "known": list(table.filter(regex="^x"))}
        options: dict[str, Any] = {"quiet": True, **roles, **(self.options or {})}
        self.model_ = fit(table, int(self._steps(fh).max()), model=self.model, **options)
        return self

    def _update(self, y: pd.DataFrame, X: pd.DataFrame | None = None, update_params: bool = True) -> Self:
        """Whether it learns from the rows is up to its `learner`, and not to `update_params`."""
        self.model_.update(self._table(y, X))
        return self

    def _forecast(self, fh: ForecastingHorizon, X: pd.DataFrame | None, levels: list[float]) -> pd.DataFrame:
        """A column for each target's point, or else for each of its quantiles."""
        steps = self._steps(fh)
        future = None
        if X is not None:
            # sktime may give covariates only at the steps that are asked for, and the others borrow theirs.
            ahead = ForecastingHorizon(list(range(1, self.model_.horizon + 1)), freq=self.cutoff)
            future = self._rows(X.reindex(ahead.to_absolute_index(self.cutoff)).ffill().bfill(), "x")
        ascending = sorted(set(levels))
        rows = self.model_.forecast(horizon=int(steps.max()), quantiles=ascending, future=future)
        wanted = rows.iloc[:, [ascending.index(level) - len(ascending) for level in levels] or [-1]]
        blocks = [wanted[rows.unique_id == f"y{place}"].to_numpy() for place in range(len(self._columns))]
        return pd.DataFrame(np.hstack(blocks)[steps - 1], fh.to_absolute_index(self.cutoff))

    def _predict(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> pd.DataFrame:
        return self._forecast(fh, X, []).set_axis(self._columns, axis=1)

    def _predict_quantiles(self, fh: ForecastingHorizon, X: pd.DataFrame | None, alpha: list[float]) -> pd.DataFrame:
        columns = pd.MultiIndex.from_product([self._get_varnames(), alpha])
        return self._forecast(fh, X, list(alpha)).set_axis(columns, axis=1)

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Quick settings, for sktime's own checks."""
        return [{"options": {"effort": 0.01}}, {"model": "smoothing"}]
