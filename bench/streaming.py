"""The default learner beside River's forecasters, and its memory as a stream grows.

    pip install numpy polars river
    cargo build --release && python bench/streaming.py [WIDE.csv --season 24]

Each learns from the first quarter of the rows, and then forecasts 24 steps before each later row. Errors are in units
of the first fifth's deviation. River has one model for each column. Without a file, seven series are generated.
"""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from harness import evaluate, foretide, generated, header, parser, row, write
from river import time_series

HORIZON = 24


def stream_river(prototype: Any, values: np.ndarray, first: int) -> tuple[float, float]:
    """The mean squared error, and rows a second."""
    errors, seconds = [], 0.0
    for column in values.T:
        model, forecasts = prototype.clone(), []
        for value in column[:first].tolist():
            model.learn_one(value)
        start = time.perf_counter()
        for value in column[first : 1 - HORIZON].tolist():
            forecasts.append(model.forecast(HORIZON))
            model.learn_one(value)
        seconds += time.perf_counter() - start
        errors.append(np.mean((forecasts - np.lib.stride_tricks.sliding_window_view(column[first:], HORIZON)) ** 2))
    return float(np.mean(errors)), len(forecasts) / seconds


def compare(data: Path, season: int, rows: int) -> None:
    values = pl.read_csv(data, n_rows=rows, infer_schema_length=None)[:, 1:].to_numpy()
    train, first = len(values) // 5, len(values) // 4
    values = (values - values[:train].mean(0)) / values[:train].std(0)
    header("Learner", "MSE", "Rows a second")
    for model in ("auto", "ridge"):
        split = f"{train},{first - train},{len(values) - first}"
        result = evaluate(data, HORIZON, "--protocol", "online", "--model", model, "--split", split)
        row(f"Foretide, {model}", f"{result['mse']:.3f}", f"{result['windows'] / result['stream_seconds']:,.0f}")
    rivals = {
        "River, Holt-Winters": time_series.HoltWinters(alpha=0.3, beta=1e-3, gamma=0.2, seasonality=season),
        "River, SNARIMAX": time_series.SNARIMAX(p=season, d=0, q=0, m=season, sp=2),
    }
    for name, prototype in rivals.items():
        error, rate = stream_river(prototype, values, first)
        row(name, f"{error:.3f}", f"{rate:,.0f}")


def memory(longest: int, folder: Path) -> None:
    """Streams one series through `update` in files of 100,000 rows."""
    rows, model, size = generated(longest + 5000, 1), folder / "model.foretide", 100_000
    foretide("fit", write(rows.head(5000), folder / "first.csv"), "-H", HORIZON, "-o", model)
    header("Rows streamed", "Rows a second", "Peak memory, MB", "Model file, MB")
    for done in range(size, longest + 1, size):
        run = foretide("update", model, write(rows.slice(5000 + done - size, size), folder / "new.csv"))
        if done in (size, longest // 2, longest):
            row(f"{done:,}", f"{size / run.seconds:,.0f}", f"{run.megabytes:.0f}", f"{model.stat().st_size / 1e6:.2f}")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("data", nargs="?", type=Path)
    options.add_argument("--season", type=int, default=24)
    options.add_argument("--rows", type=int, default=8000, help="for the comparison")
    options.add_argument("--longest", type=int, default=1_000_000, help="for memory; 0 skips it")
    args = options.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(args.data or write(generated(args.rows, 7), Path(folder, "wide.csv")), args.season, args.rows)
        if args.longest:
            memory(args.longest, Path(folder))


if __name__ == "__main__":
    main()
