"""Seconds for every verb and its costlier options, through the command line, Python and HTTP, at three sizes.

    pip install . numpy polars
    cargo build --release && python bench/verbs.py [--series 1 30 300] [--rows 1000]

The command goes from file to file, Python from frame to frame, and HTTP from CSV to JSON on loopback, with its disk
writes. The command is a thin layer on the Rust library, which `package.py` times alone. There is an event for each row.
"""

import http.client
import json
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path

import foretide
import harness
import numpy as np
import polars as pl
from harness import FORETIDE, generated, header, parser, row, write

Jobs = dict[str, Callable[[], object]]
HORIZON, NEW_ROWS, GROUPS = 24, 24, 10
COMMANDS = {
    "inspect": "inspect rows.csv",
    "forecast": "forecast rows.csv -H 24 --level 80 -o out.csv",
    "forecast --totals": "forecast rows.csv -H 24 --totals all,group -o out.csv",
    "forecast --holidays": "forecast rows.csv -H 24 --holidays US -o out.csv",
    "backtest --windows 4": "backtest rows.csv -H 24 --windows 4 --level 80 -o out.csv",
    "anomalies": "anomalies rows.csv -o out.csv",
    "features": "features events.csv --series rows.csv -H 24 --steps 1 -o out.csv",
    "fit": "fit rows.csv -H 24 -o model",
    "forecast --from": "forecast --from model --level 80 -o out.csv",
    "--cumulative": "forecast --from model --cumulative --quantiles 0.9 -o out.csv",
    "--paths 20": "forecast --from model --paths 20 -o out.csv",
    "--fitted": "forecast --from model --fitted -o out.csv",
    "--plot": "forecast --from model --level 80 --plot out.html -o out.csv",
    "explain": "explain model -o out.html",
    "update": "update model new.csv",
    "learn": "learn events.csv --label clicked --save learner --scores",
    "predict": "predict events.csv --from learner -o out.csv",
}


def tables(steps: int, series: int) -> dict[str, pl.DataFrame]:
    wide = generated(steps + NEW_ROWS, series)
    long = wide.unpivot(index="ds", variable_name="item", value_name="y").sort("ds", maintain_order=True)
    long = long.with_columns(group=pl.format("g{}", pl.col("item").str.slice(1).cast(int) % GROUPS))
    rows, new = long.head(steps * series), long.tail(NEW_ROWS * series)
    rng = np.random.default_rng(1)
    users = pl.Series(rng.integers(0, 1000, len(rows))).cast(str)
    events = rows.select("ds", "item", "group", user="u" + users, clicked=pl.Series(rng.integers(0, 2, len(rows))))
    return {"rows": rows, "new": new, "events": events}


def command_jobs() -> Jobs:
    return {name: partial(harness.foretide, *command.split()) for name, command in COMMANDS.items()}


def python_jobs(rows: pl.DataFrame, new: pl.DataFrame, events: pl.DataFrame) -> Jobs:
    model, learner = foretide.load("model"), foretide.EventLearner("clicked")
    # A loaded model answers with pandas, whose import should not be timed.
    model.forecast()
    return {
        "inspect": lambda: foretide.inspect(rows),
        "forecast": lambda: foretide.forecast(rows, HORIZON, level=[80]),
        "forecast --totals": lambda: foretide.forecast(rows, HORIZON, totals=["all", "group"]),
        "forecast --holidays": lambda: foretide.forecast(rows, HORIZON, holidays="US"),
        "backtest --windows 4": lambda: foretide.backtest(rows, HORIZON, windows=4, level=[80]),
        "anomalies": lambda: foretide.anomalies(rows),
        "features": lambda: foretide.features(events, rows, HORIZON, steps=[1]),
        "fit": lambda: foretide.fit(rows, HORIZON),
        "forecast --from": lambda: model.forecast(level=[80]),
        "--cumulative": lambda: model.forecast(cumulative=True, quantiles=[0.9]),
        "--paths 20": lambda: model.forecast(paths=20),
        "--fitted": model.fitted,
        "--plot": lambda: model.plot(level=[80]).save("out.html"),
        "explain": lambda: model.explain().save("out.html"),
        "update": lambda: model.update(new),
        "learn": lambda: learner.learn(events),
        "predict": lambda: learner.predict(events),
    }


@contextmanager
def served() -> Iterator[Callable[..., bytes]]:
    command = [str(FORETIDE), "serve", "--state", "state", "--listen", "127.0.0.1:0", "--json"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        address = json.loads(next(line for line in server.stderr if '"listening"' in line))["url"].split("//")[1]

        def call(method: str, path: str, body: str | None = None) -> bytes:
            connection = http.client.HTTPConnection(address)
            kind = "application/json" if method == "PUT" else "text/csv"
            connection.request(method, f"/v1/{path}", body, {"Content-Type": kind})
            answer = connection.getresponse()
            if answer.status >= 300:
                raise SystemExit(f"{path}: {answer.read().decode()}")
            return answer.read()

        try:
            yield call
        finally:
            server.kill()


def http_jobs(call: Callable[..., bytes], rows: pl.DataFrame, new: pl.DataFrame, events: pl.DataFrame) -> Jobs:
    def post(path: str, table: pl.DataFrame) -> None:
        for batch in table.iter_slices(100_000):
            call("POST", path, batch.write_csv(datetime_format="%F %T"))

    def fit() -> None:
        call("POST", "streams/s/observations", rows.write_csv(datetime_format="%F %T"))
        while json.loads(call("GET", "streams/s"))["fitting"]:
            time.sleep(0.01)

    call("PUT", "streams/s", json.dumps({"horizon": HORIZON}))
    call("PUT", "learners/l", json.dumps({"label": "clicked"}))
    return {
        "fit": fit,
        "forecast --from": lambda: call("GET", "streams/s/forecast?level=80"),
        "--cumulative": lambda: call("GET", "streams/s/forecast?cumulative=true&quantiles=0.9"),
        "--paths 20": lambda: call("GET", "streams/s/forecast?paths=20"),
        "--fitted": lambda: call("GET", "streams/s/fitted"),
        "update": lambda: post("streams/s/observations", new),
        "learn": lambda: post("learners/l/events", events),
        "predict": lambda: post("learners/l/predict", events),
    }


def seconds(jobs: Jobs) -> dict[str, str]:
    cells = {}
    for name, job in jobs.items():
        start = time.perf_counter()
        job()
        cells[name] = f"{time.perf_counter() - start:.2f}"
    return cells


def measure(steps: int, series: int) -> list[dict[str, str]]:
    frames = tables(steps, series)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), served() as call:
        for name, frame in frames.items():
            write(frame, Path(f"{name}.csv"))
        jobs = command_jobs()
        if series == 1:
            del jobs["forecast --totals"]
        command = seconds(jobs)
        jobs["fit"]()
        python = {name: job for name, job in python_jobs(**frames).items() if name in jobs}
        return [command, seconds(python), seconds(http_jobs(call, **frames))]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--series", type=int, nargs="+", default=[1, 30, 300])
    options.add_argument("--rows", type=int, default=1000)
    args = options.parse_args()
    warnings.simplefilter("ignore", foretide.ForetideWarning)
    sizes = [measure(args.rows, series) for series in args.series]
    header("Job: command / Python / HTTP", *(f"{args.rows:,} x {series:,}" for series in args.series))
    for name in COMMANDS:
        row(f"`{name}`", *(" / ".join(cells[name] for cells in size if name in cells) for size in sizes))


if __name__ == "__main__":
    main()
