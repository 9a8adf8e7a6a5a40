"""Foretide as a model of the benchmark fev. It needs the extra `fev`."""

from typing import Any, Unpack

import datasets
import fev
import numpy as np
import pandas as pd

from ._calls import forecast
from ._options import EvaluateOptions


def _long(dataset: datasets.Dataset, task: fev.Task, columns: list[str]) -> pd.DataFrame:
    """A row for each series and time, where fev has one for each series."""
    wide = dataset.with_format("arrow")[:]
    times = wide[task.timestamp_column].combine_chunks()
    steps = {name: wide[name].combine_chunks().flatten().to_pandas() for name in [task.timestamp_column, *columns]}
    return pd.DataFrame({task.id_column: wide[task.id_column].take(times.value_parent_indices()).to_pandas(), **steps})


class ForetideModel(fev.ForecastingModel):
    """Fits afresh at each window. Give what `fit_predict(task)` returns to `task.evaluation_summary`.

    Args:
        model, options: As for `foretide.fit`.
    """

    def __init__(self, model: str = "auto", **options: Unpack[EvaluateOptions]) -> None:
        super().__init__()
        self.model = model
        self.options = options

    def _fit_predict(self, task: fev.Task) -> list[datasets.DatasetDict]:
        with self._record_inference_time():
            return [self._predict_window(task, *window.get_input_data()) for window in task.iter_windows()]

    def _predict_window(self, task: fev.Task, past: datasets.Dataset, future: datasets.Dataset) -> datasets.DatasetDict:
        keys, known, targets = [task.id_column, task.timestamp_column], task.known_dynamic_columns, task.target_columns
        rows, ahead = _long(past, task, targets + task.dynamic_columns), _long(future, task, known)
        # A series is forecast after its last value, so one whose newest are missing needs more steps.
        observed = rows[targets].notna()[::-1].groupby(rows[task.id_column]).cummax()
        silence = 0 if known else min(int((~observed).groupby(rows[task.id_column]).sum().max().max()), task.horizon)
        levels = sorted(task.quantile_levels)
        roles = {"id": keys[0], "time": keys[1], "target": targets, "known": known, "past": task.past_dynamic_columns}
        options: dict[str, Any] = {"quiet": True, "point": "median", **roles, **self.options}
        given = ahead if known else None
        result = forecast(rows, task.horizon + silence, model=self.model, quantiles=levels, future=given, **options)
        result = result.astype(ahead[keys].dtypes.to_dict()).sort_values(keys[1])
        wanted = ahead[keys].reset_index().sort_values(keys[1])
        predictions = {}
        for target in targets:
            own = result[result["target"] == target] if len(targets) > 1 else result
            joined = pd.merge_asof(wanted, own, keys[1], by=keys[0], direction="nearest").sort_values("index")
            values = np.nan_to_num(joined.iloc[:, -1 - len(levels) :].to_numpy(float)).T
            columns = zip(
                ["predictions", *map(str, levels)], values.reshape(-1, len(future), task.horizon), strict=True
            )
            predictions[target] = datasets.Dataset.from_dict(dict(columns))
        return datasets.DatasetDict(predictions)
