"""Time the Python package: its import beside neuralforecast's, and a call beside the Rust library's on the same rows.

The library is timed from an Arrow batch to an Arrow batch, and Python from a frame to a frame. They take turns, and the
best run of each counts.

    cargo build --release --example timed && pip install . polars neuralforecast && python bench/package.py
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import foretide
import numpy as np
import pandas as pd
import polars as pl

TIMED = Path(__file__).resolve().parents[1] / "target/release/examples/timed"
STEPS, HORIZON = 1000, 24


def import_seconds(modules: str, runs: int) -> float:
    code = f"import time; start = time.perf_counter(); import {modules}; print(time.perf_counter() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(runs))


def generate(rows: int) -> pd.DataFrame:
    series, rng = rows // STEPS, np.random.default_rng(0)
    cycle = np.sin(2 * np.pi * (np.arange(STEPS) / 24 + rng.random((series, 1))))
    values = 100 + 20 * cycle + rng.normal(size=(series, STEPS)).cumsum(axis=1)
    ids = np.repeat([f"item_{number:06}" for number in range(series)], STEPS)
    times = np.tile(pd.date_range("2024-01-01", periods=STEPS, freq="h"), series)
    return pd.DataFrame({"unique_id": ids, "ds": times, "y": values.ravel()})


def call_seconds(frames: dict[str, Any], path: Path, model: str, runs: int) -> dict[str, float]:
    seconds: dict[str, list[float]] = {name: [] for name in ["Rust", *frames]}
    command = [str(TIMED), str(path), model, str(HORIZON)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as library:
        assert library.stdin and library.stdout
        for _ in range(runs):
            print(file=library.stdin, flush=True)
            seconds["Rust"].append(float(library.stdout.readline()))
            for name, frame in frames.items():
                start = time.perf_counter()
                foretide.forecast(frame, HORIZON, model=model, level=[80])
                seconds[name].append(time.perf_counter() - start)
    return {name: min(each) for name, each in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--models", default="auto,ridge,naive")
    args = parser.parse_args()

    peer = import_seconds("neuralforecast", args.runs)
    print(f"import neuralforecast: {peer * 1000:.0f} ms")
    # The second is what a first call on a pandas frame has loaded.
    for modules in ("foretide", "foretide, pandas, pyarrow"):
        ours = import_seconds(modules, args.runs)
        print(f"import {modules}: {ours * 1000:.0f} ms, {peer / ours:.0f}x faster")

    rows = generate(args.rows)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.parquet"
        rows.to_parquet(path, index=False)
        for model in args.models.split(","):
            seconds = call_seconds({"pandas": rows, "polars": pl.from_pandas(rows)}, path, model, args.runs)
            rust = seconds.pop("Rust")
            ratios = ", ".join(f"{name} {own * 1000:.0f} ms ({own / rust:.2f}x)" for name, own in seconds.items())
            print(f"{model} on {len(rows):,} rows: Rust {rust * 1000:.0f} ms, {ratios}")


if __name__ == "__main__":
    main()
