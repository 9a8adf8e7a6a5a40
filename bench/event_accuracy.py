"""Log loss on a real stream of events, beside Vowpal Wabbit at its best of several settings.

    pip install numpy polars vowpalwabbit
    cargo build --release && python bench/event_accuracy.py examples/flights/flights.csv.gz --label delayed

The file needs a `time` column and a label of 0 or 1; the other columns are features. Each block is predicted before it
is learned, and the second half of the stream is scored. Vowpal Wabbit gets the hour and the weekday as categories and
standardised numbers, and its setting is chosen on that same score. Foretide runs with its defaults.
"""

import argparse
import io
import itertools
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import vowpalwabbit

RATES = ["-l 0.1", "-l 0.5", "-l 2", "--sgd --power_t 0 -l 0.02"]
PAIRS = ["", "-q ::"]


def late_loss(labels: pl.Series, chances: list[float]) -> float:
    likelihoods = np.abs(1 - labels.to_numpy() - np.array(chances))
    return float(-np.log(likelihoods[len(labels) // 2 :].clip(1e-9)).mean())


def foretide_chances(binary: Path, events: Path, label: str, every: str) -> list[float]:
    command = [str(binary), "learn", str(events), "--label", label, "--update-every", every, "--quiet"]
    output = subprocess.run(command, check=True, capture_output=True).stdout
    return pl.read_csv(io.BytesIO(output), columns=["prediction"]).to_series().to_list()


def vw_blocks(events: pl.DataFrame, label: str, every: str) -> list[list[str]]:
    def feature(name: str) -> pl.Expr:
        cell = pl.col(name)
        if events[name].dtype.is_numeric():
            return pl.format(f"{name}:{{}}", ((cell - cell.mean()) / cell.std()).fill_null(0))
        return pl.format(f"{name}={{}}", cell.fill_null("").str.replace_all(r"[\s:|]", "_"))

    time = pl.col("time").dt
    start = pl.format("{} |t h{} d{} |f", 2 * pl.col(label) - 1, time.hour(), time.weekday())
    line = pl.concat_str(start, *map(feature, events.drop("time", label).columns), separator=" ")
    blocks = events.select(line=line, block=time.truncate(every)).group_by("block", maintain_order=True).agg("line")
    return blocks["line"].to_list()


def vw_chances(blocks: list[list[str]], options: str) -> list[float]:
    learner = vowpalwabbit.Workspace(f"--quiet --loss_function logistic --link logistic -b 20 {options}")
    chances: list[float] = []
    for block in blocks:
        chances.extend(learner.predict(line[line.index("|") :]) for line in block)
        for line in block:
            learner.learn(line)
    learner.finish()
    return chances


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("events", type=Path)
    parser.add_argument("--label", required=True)
    parser.add_argument("--foretide", type=Path, default=Path("target/release/foretide"))
    args = parser.parse_args()

    events = pl.read_csv(args.events, try_parse_dates=True, infer_schema_length=None)
    labels = events[args.label]
    print("| Updated every | Foretide | Vowpal Wabbit | Its best setting |\n|---|---|---|---|")
    for every in ("1h", "1d"):
        ours = late_loss(labels, foretide_chances(args.foretide, args.events, args.label, every))
        blocks = vw_blocks(events, args.label, every)
        settings = [" ".join(setting).strip() for setting in itertools.product(RATES, PAIRS)]
        theirs, best = min((late_loss(labels, vw_chances(blocks, options)), options) for options in settings)
        print(f"| {every} | {ours:.4f} | {theirs:.4f} | `{best}` |", flush=True)


if __name__ == "__main__":
    main()
