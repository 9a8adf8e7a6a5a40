"""The default model beside statsforecast, NHITS and Chronos on users' tasks, for error and time.

    pip install numpy pandas polars statsforecast neuralforecast chronos-forecasting
    cargo build --release && python bench/peers.py FOLDER [--peers NAME ...]

FOLDER holds tasks.csv, with the columns task, horizon, season, windows and known (covariates, separated by spaces), and
a long table TASK.csv of unique_id, ds, y and those covariates for each. The last windows x horizon rows of each series
are forecast in consecutive blocks. Foretide's time includes starting and reading; the peers' leave out imports, reading
and loading weights.
"""

import io
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from harness import foretide, geometric_mean, header, parser, row

QUANTILES = [0.1, 0.5, 0.9]


@dataclass
class Task:
    path: Path
    horizon: int
    season: int
    windows: int
    known: list[str]
    # Sorted by series and time, with `ds` replaced by step numbers that end at 0.
    rows: pd.DataFrame

    def blocks(self) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """The rows before each block, and the block."""
        for cutoff in range(-self.windows * self.horizon, 0, self.horizon):
            yield self.rows[self.rows.ds <= cutoff], self.rows[self.rows.ds.between(cutoff + 1, cutoff + self.horizon)]


# Gives a row of QUANTILES for each held-back row, by series and then by time.
Forecaster = Callable[[Task], np.ndarray]


def quantiles(frame: pd.DataFrame, model: str) -> np.ndarray:
    ordered = frame.assign(unique_id=frame.unique_id.astype(str)).sort_values(["unique_id", "ds"])
    return ordered[[f"{model}-lo-80", model, f"{model}-hi-80"]].to_numpy()


def by_series(task: Task, blocks: list[np.ndarray]) -> np.ndarray:
    return np.stack([block.reshape(-1, task.horizon, 3) for block in blocks], 1).reshape(-1, 3)


def ours(model: str) -> Forecaster:
    def forecast(task: Task) -> np.ndarray:
        known = ["--known", ",".join(task.known)] if task.known else []
        options = ["-H", task.horizon, "--windows", task.windows, "--level", 80, "--model", model, *known]
        return quantiles(
            pd.read_csv(io.StringIO(foretide("backtest", task.path, "--point=median", *options).output)), model
        )

    return forecast


def statsforecast() -> Forecaster:
    from statsforecast import StatsForecast
    from statsforecast.models import MSTL, AutoETS

    def forecast(task: Task) -> np.ndarray:
        # As its guides advise: MSTL with the day and the week for hourly data, on the last eight weeks.
        hourly, season = task.season >= 24, task.season
        model = MSTL([season, 7 * season], alias="model") if hourly else AutoETS(season, alias="model")
        options = {"n_windows": task.windows, "step_size": task.horizon, "input_size": 56 * season if hourly else None}
        rows = task.rows[["unique_id", "ds", "y"]]
        frame = StatsForecast([model], 1, n_jobs=-1).cross_validation(task.horizon, rows, level=[80], **options)
        return quantiles(frame, "model")

    return forecast


def nhits() -> Forecaster:
    from neuralforecast import NeuralForecast
    from neuralforecast.losses.pytorch import MQLoss
    from neuralforecast.models import NHITS

    def forecast(task: Task) -> np.ndarray:
        quiet = {"enable_progress_bar": False, "enable_model_summary": False, "logger": False}
        options = {"futr_exog_list": task.known, "scaler_type": "robust", "start_padding_enabled": True, **quiet}
        model = NHITS(task.horizon, 3 * task.horizon, loss=MQLoss(level=[80]), **options)
        frame = NeuralForecast([model], 1).cross_validation(task.rows, n_windows=task.windows, step_size=task.horizon)
        return quantiles(frame.rename(columns={"NHITS-median": "NHITS"}), "NHITS")

    return forecast


def chronos(name: str) -> Forecaster:
    import torch
    from chronos import BaseChronosPipeline

    pipeline = BaseChronosPipeline.from_pretrained(f"amazon/{name}", device_map="cpu")

    def block(task: Task, past: pd.DataFrame, future: pd.DataFrame) -> np.ndarray:
        inputs = []
        for (_, before), (_, after) in zip(past.groupby("unique_id"), future.groupby("unique_id"), strict=True):
            before = before.tail(2048)
            target = torch.tensor(before.y.to_numpy(np.float32))
            known = [{column: rows[column].to_numpy(np.float32) for column in task.known} for rows in (before, after)]
            whole = {"target": target, "past_covariates": known[0], "future_covariates": known[1]}
            inputs.append(whole if name == "chronos-2" else target)
        predicted, _ = pipeline.predict_quantiles(inputs, prediction_length=task.horizon, quantile_levels=QUANTILES)
        return np.stack([series.numpy() for series in predicted])

    return lambda task: by_series(task, [block(task, past, future) for past, future in task.blocks()])


PEERS: dict[str, Callable[[], Forecaster]] = {
    "seasonal-naive": lambda: ours("seasonal-naive"),
    "statsforecast": statsforecast,
    "nhits": nhits,
    "chronos-bolt-small": lambda: chronos("chronos-bolt-small"),
    "chronos-2": lambda: chronos("chronos-2"),
}


def read_tasks(folder: Path) -> Iterator[Task]:
    for task in pd.read_csv(folder / "tasks.csv", keep_default_na=False).itertuples():
        rows = pd.read_csv(path := folder / f"{task.task}.csv", dtype={"unique_id": str})
        rows = rows.sort_values(["unique_id", "ds"], ignore_index=True)
        rows["ds"] = -rows.groupby("unique_id").cumcount(ascending=False)
        yield Task(path, task.horizon, task.season, task.windows, task.known.split(), rows)


def measure(task: Task, forecaster: Forecaster) -> dict[str, float]:
    """Errors are scaled by each series' mean absolute change over one season before the first block."""
    start = time.perf_counter()
    predicted = forecaster(task)
    seconds = time.perf_counter() - start
    past = next(task.blocks())[0]
    held = task.rows.drop(past.index)
    scale = held.unique_id.map(past.groupby("unique_id").y.diff(task.season).abs().groupby(past.unique_id).mean())
    errors = (held.y.to_numpy()[:, None] - predicted)[scale > 0] / scale[scale > 0].to_numpy()[:, None]
    pinball = errors * (np.array(QUANTILES) - (errors < 0))
    return {"mase": np.abs(errors[:, 1]).mean(), "loss": 2 * pinball.mean(), "seconds": seconds}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("folder", type=Path)
    options.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    args = options.parse_args()
    tasks, results = list(read_tasks(args.folder)), {}
    header("MASE", *(task.path.stem for task in tasks))
    for name in ["auto", *args.peers]:
        forecaster = ours("auto") if name == "auto" else PEERS[name]()
        results[name] = pd.DataFrame(measure(task, forecaster) for task in tasks)
        row(name, *(f"{mase:.3f}" for mase in results[name].mase))
    header("Model", "Our MASE over its", "Our quantile loss over its", "Seconds", "Times ours")
    for name, theirs in results.items():
        ratios = (f"{geometric_mean(results['auto'][score] / theirs[score]):.3f}" for score in ("mase", "loss"))
        row(name, *ratios, f"{theirs.seconds.sum():.1f}", f"{theirs.seconds.sum() / results['auto'].seconds.sum():.1f}")


if __name__ == "__main__":
    main()
