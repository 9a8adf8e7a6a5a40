"""Time the reading of a large CSV file into series, beside pandas and polars doing the same work.

The work: parse the file and its times, order each series by time, check that its steps are regular, and end with one
array of values for each series. Each reader runs in a process of its own, whose peak memory is reported. The peers'
times leave out starting Python and importing; ours is the whole `foretide inspect` command.

    cargo build --release && python bench/reading.py
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

BINARY = Path(__file__).resolve().parents[1] / "target/release/foretide"
TIME_FORMAT = "%Y-%m-%d %H:%M:%S"


@dataclass(frozen=True)
class Case:
    shape: str
    series: int
    steps: int

    def __str__(self) -> str:
        return f"{self.shape}, {self.series:,} x {self.steps:,}"


CASES = [Case("long", 1_000, 10_000), Case("long by time", 100_000, 100), Case("wide", 321, 26_304)]


def generate(case: Case, path: Path) -> None:
    import numpy as np
    import polars as pl

    values = np.random.default_rng(0).gamma(2.0, 100.0, (case.series, case.steps)).round(2)
    times = np.datetime64("2020-01-01", "us") + np.arange(case.steps) * np.timedelta64(1, "h")
    names = [f"item_{index:06}" for index in range(case.series)]
    if case.shape == "wide":
        frame = pl.DataFrame({"ds": times, **dict(zip(names, values, strict=True))})
    else:
        ids = pl.Series(names).gather(np.repeat(np.arange(case.series), case.steps))
        frame = pl.DataFrame({"unique_id": ids, "ds": np.tile(times, case.series), "y": values.ravel()})
    if case.shape == "long by time":
        frame = frame.sort("ds", maintain_order=True)
    frame.write_csv(path, datetime_format=TIME_FORMAT)


def read_with_pandas(path: Path, is_wide: bool) -> tuple[float, int]:
    import numpy as np
    import pandas as pd

    start = time.perf_counter()
    frame = pd.read_csv(path, parse_dates=["ds"], date_format="ISO8601", dtype={"unique_id": "category"})
    if is_wide:
        frame = frame.sort_values("ds")
        steps = frame["ds"].diff()
        series = list(frame.drop(columns="ds").to_numpy().T)
    else:
        frame = frame.sort_values(["unique_id", "ds"])
        is_first = frame["unique_id"].cat.codes.diff() != 0
        steps = frame["ds"].diff()[~is_first]
        series = np.split(frame["y"].to_numpy(), np.flatnonzero(is_first)[1:])
    assert steps.min() == steps.max()
    return time.perf_counter() - start, sum(map(len, series))


def read_with_polars(path: Path, is_wide: bool) -> tuple[float, int]:
    import numpy as np
    import polars as pl

    start = time.perf_counter()
    # Parsing the times afterwards, with their format given, is several times faster than in `read_csv`.
    frame = pl.read_csv(path, schema_overrides={} if is_wide else {"unique_id": pl.Categorical})
    frame = frame.with_columns(pl.col("ds").str.to_datetime(TIME_FORMAT))
    if is_wide:
        frame = frame.sort("ds")
        steps = frame["ds"].diff()
        series = [column.to_numpy() for column in frame.drop("ds")]
    else:
        frame = frame.sort(pl.col("unique_id").to_physical(), "ds")
        is_first = frame["unique_id"].to_physical().diff().fill_null(1) != 0
        steps = frame["ds"].diff().filter(~is_first)
        series = np.split(frame["y"].to_numpy(), is_first.arg_true().to_numpy()[1:])
    assert steps.min() == steps.max()
    return time.perf_counter() - start, sum(map(len, series))


PEERS = {"pandas": read_with_pandas, "polars": read_with_polars}


def run(*command: str | Path) -> tuple[str, float, float]:
    """A command's output, seconds and peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{command} failed")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return output, time.perf_counter() - start, usage.ru_maxrss * bytes_per_unit / 1e6


def measure(reader: str, case: Case, path: Path) -> tuple[float, float]:
    """One reading's seconds and peak memory, once it is seen to have found every value."""
    expected = case.series * case.steps
    if reader == "foretide":
        output, seconds, peak = run(BINARY, "inspect", path)
        assert f"{expected} in all, 0 missing" in output, output
    else:
        output, _, peak = run(sys.executable, __file__, "--job", reader, str(CASES.index(case)), path)
        seconds, values = json.loads(output)
        assert values == expected
    return seconds, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=3, help="runs of each reader, of which the fastest counts")
    parser.add_argument("--job", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    # A child's peak memory starts from its parent's, so all heavy work and imports happen in children.
    if options.job:
        job, case, path = options.job[0], CASES[int(options.job[1])], Path(options.job[2])
        if job == "generate":
            generate(case, path)
        else:
            print(json.dumps(PEERS[job](path, case.shape == "wide")))
        return

    print(f"{'case':30}{'reader':10}{'seconds':>9}{'vs ours':>9}{'peak MB':>9}{'vs panel':>10}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for index, case in enumerate(CASES):
            run(sys.executable, __file__, "--job", "generate", str(index), path)
            readers = ["foretide", *PEERS]
            rounds = [{reader: measure(reader, case, path) for reader in readers} for _ in range(options.repeats)]
            best = {reader: min(results[reader] for results in rounds) for reader in readers}
            panel_mb = 8 * case.series * case.steps / 1e6
            for reader, (seconds, peak) in best.items():
                ratio = seconds / best["foretide"][0]
                print(f"{case!s:30}{reader:10}{seconds:9.2f}{ratio:8.1f}x{peak:9.0f}{peak / panel_mb:9.1f}x")


if __name__ == "__main__":
    main()
