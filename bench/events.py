"""Events a second from a file, beside Vowpal Wabbit and River, and peak memory as a stream grows.

    pip install numpy polars river vowpalwabbit
    cargo build --release && python bench/events.py

Each learner gets the same generated click log in its own format, with the hour as a category for the peers. The peers'
times leave out Python's start and imports. The best of several runs is shown.

A row of the hashed table takes memory once it is used, so memory rises to that table's size and no further. A small
table, which is soon full, shows that nothing else grows.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
import vowpalwabbit
from river import compose, linear_model, preprocessing, stream

CHUNK = 1_000_000
EVENTS_A_DAY = 100_000
RIVER_EVENTS = 50_000


def clicks(first: int, count: int) -> pl.DataFrame:
    """Events `first` onward of a log with a million users, 10,000 items and a daily cycle for each device."""
    tastes = np.random.default_rng(0).normal(0, 0.6, 1_000_000)
    rng = np.random.default_rng(first + 1)
    day = np.arange(first, first + count) / EVENTS_A_DAY
    user, item = rng.zipf(1.2, count) % 1_000_000, rng.zipf(1.3, count) % 10_000
    device, price = rng.integers(0, 6, count), rng.lognormal(0, 0.5, count).round(2)
    logit = -1.5 + tastes[user] + tastes[-1 - item] + 0.7 * np.sin(2 * np.pi * day + device) - 0.5 * np.log(price)
    events = {
        "time": np.datetime64("2024-01-01", "ms") + (day * 86_400).astype("timedelta64[s]"),
        "user": user,
        "item": item,
        "device": device,
        "price": price,
        "clicked": (rng.random(count) < 1 / (1 + np.exp(-logit))).astype(int),
    }
    return pl.DataFrame(events).with_columns(
        pl.format(name[0] + "{}", name).alias(name) for name in ("user", "item", "device")
    )


def write_csv(path: Path, count: int) -> None:
    with path.open("wb") as file:
        for first in range(0, count, CHUNK):
            events = clicks(first, min(CHUNK, count - first))
            events.write_csv(file, include_header=first == 0, datetime_format="%Y-%m-%d %H:%M:%S")


def write_vw(csv: Path, path: Path) -> None:
    label, hour = 2 * pl.col("clicked") - 1, pl.col("time").str.slice(11, 2)
    line = pl.format("{} |u {} |i {} |d {} |p price:{} |h h{}", label, "user", "item", "device", "price", hour)
    pl.scan_csv(csv).select(line).sink_csv(path, include_header=False)


def run_vw(path: Path, options: str) -> None:
    vowpalwabbit.Workspace(f"-d {path} --quiet --loss_function logistic --link logistic -b 20 {options}").finish()


def run_river(csv: Path) -> None:
    encoder = compose.Select("user", "item", "device", "hour") | preprocessing.FeatureHasher(2**20, seed=0)
    model = (encoder + (compose.Select("price") | preprocessing.StandardScaler())) | linear_model.LogisticRegression()
    rows = stream.iter_csv(str(csv), target="clicked", converters={"price": float, "clicked": int})
    for event, clicked in islice(rows, RIVER_EVENTS):
        event["hour"] = event.pop("time")[11:13]
        model.predict_proba_one(event)
        model.learn_one(event, clicked)


def learn(foretide: Path, csv: Path, *options: str) -> list[str]:
    return [str(foretide), "learn", str(csv), "--label", "clicked", "--quiet", *options]


def run_command(command: list[str]) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def measure(work: Callable[[], None]) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    start, cpu = time.perf_counter(), sum(os.times()[:4])
    work()
    return time.perf_counter() - start, sum(os.times()[:4]) - cpu


def peak_megabytes(command: list[str]) -> float:
    """From the process's own high-water mark, since `getrusage` would count this one's memory before the exec."""
    peak = 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().splitlines()
            peak = next((int(line.split()[1]) / 1024 for line in status if line.startswith("VmHWM")), peak)
            time.sleep(0.01)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--foretide", type=Path, default=Path("target/release/foretide"))
    parser.add_argument("--events", type=int, default=2_000_000, help="for speed")
    parser.add_argument("--longest", type=int, default=20_000_000, help="for memory (Linux only); 0 skips it")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        csv, text = Path(folder, "clicks.csv"), Path(folder, "clicks.vw")
        write_csv(csv, args.events)
        write_vw(csv, text)
        runs: dict[str, Callable[[], None]] = {
            "Foretide, scores only": partial(run_command, learn(args.foretide, csv, "--scores")),
            "Vowpal Wabbit, scores only": partial(run_vw, text, ""),
            "Vowpal Wabbit with pairs, scores only": partial(run_vw, text, "-q ::"),
            "Foretide, writing predictions": partial(run_command, learn(args.foretide, csv)),
            "Vowpal Wabbit, writing predictions": partial(run_vw, text, f"-p {os.devnull}"),
            "River": partial(run_river, csv),
        }
        print("| Learner | Events a second | Events a CPU second | Foretide's lead |\n|---|---|---|---|")
        ours: dict[bool, float] = {}
        for name, work in runs.items():
            events = min(args.events, RIVER_EVENTS) if name == "River" else args.events
            clock, cpu = map(min, zip(*(measure(work) for _ in range(args.repeats)), strict=True))
            lead = ours.setdefault("writing" in name, events / clock) / (events / clock)
            print(f"| {name} | {events / clock:,.0f} | {events / cpu:,.0f} | {lead:.1f}x |", flush=True)

        if args.longest:
            print("\n| Events | Peak memory, MB | With 16 bits |\n|---|---|---|")
            for count in (args.longest // 10, args.longest // 2, args.longest):
                write_csv(csv, count)
                usual, small = (peak_megabytes(learn(args.foretide, csv, *more)) for more in ([], ["--set", "bits=16"]))
                print(f"| {count:,} | {usual:.0f} | {small:.0f} |", flush=True)


if __name__ == "__main__":
    main()
