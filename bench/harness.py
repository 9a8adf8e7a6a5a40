"""What the forecasting benchmarks share: running the command, generated data, and Markdown tables."""

import argparse
import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

RELEASE = Path(__file__).resolve().parent.parent / "target/release"
FORETIDE = Path(os.environ.get("FORETIDE", RELEASE / "foretide"))
# Holds Foretide, and each library under PyTorch, to AVX2. PyTorch reads these when it is imported.
AVX2_ONLY = {
    "FORETIDE_NO_AVX512": "1",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
}


@dataclass
class Run:
    output: str
    seconds: float
    megabytes: float


def parser(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)


def measure(*words: object, environment: dict[str, str] | None = None) -> Run:
    """Runs a command under GNU time, since a child of this process would be charged for this process's memory."""
    command = ["/usr/bin/time", "--format=%M", *map(str, words)]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | (environment or {}))
    if done.returncode:
        raise SystemExit(f"{' '.join(command[2:])}: {done.stderr}")
    return Run(done.stdout, time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024)


def foretide(*args: object, environment: dict[str, str] | None = None) -> Run:
    return measure(FORETIDE, *args, "--quiet", environment=environment)


def evaluate(
    data: Path, horizon: int, *options: object, environment: dict[str, str] | None = None, **settings: object
) -> dict[str, Any]:
    pairs = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    return json.loads(
        foretide("evaluate", data, "-H", horizon, "--json", *options, *pairs, environment=environment).output
    )


def kernel_speeds(environment: dict[str, str]) -> dict[str, float]:
    """One core's GFLOP/s: first its peak, under the name of the instruction set, and then in each kernel."""
    command = RELEASE / "examples/kernels"
    lines = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment).stdout
    return {name: float(speed) for name, speed in (line.split("\t") for line in lines.splitlines())}


def generated(rows: int, series: int, missing: float = 0.0, step: str = "h") -> pl.DataFrame:
    """A wide table of series with a short and a long cycle, a wandering level and noise."""
    rng, t = np.random.default_rng(0), np.arange(rows)[:, None]
    phase = rng.uniform(0, 2 * np.pi, series)
    values = 50 + 8 * np.sin(2 * np.pi * t / 24 + phase) + 3 * np.sin(2 * np.pi * t / 168 + phase)
    values += rng.normal(size=(rows, series)) + 0.05 * rng.normal(size=(rows, series)).cumsum(0)
    values[rng.random((rows, series)) < missing] = np.nan
    times = np.datetime64("2000-01-01", "ms") + t[:, 0].astype(f"timedelta64[{step}]")
    frame = pl.DataFrame(values.round(2), [f"s{n}" for n in range(series)], orient="row")
    return frame.fill_nan(None).insert_column(0, pl.Series("ds", times))


def write(frame: pl.DataFrame, path: Path) -> Path:
    frame.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
    return path


def header(*names: object) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def geometric_mean(values: Any) -> float:
    return float(np.exp(np.mean(np.log(values))))
