"""How well `learn` finds each user's taste, beside Vowpal Wabbit with its low-rank interactions.

    pip install numpy polars scikit-learn vowpalwabbit
    cargo build --release && python bench/tastes.py

Clicks are drawn from hidden tastes of rank 4, an appeal for each item and a daily cycle. Each event is predicted before
it is learned, and all are scored unless the column says otherwise. The gap is that in AUC between knowing all but the
users and knowing everything. Vowpal Wabbit's rank and rate are chosen on the score itself.
"""

import io
import itertools
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import vowpalwabbit
from harness import foretide, header, parser, row, write
from sklearn.metrics import log_loss, roc_auc_score

RANK, DAYS = 4, 30
RANKS, RATES = (4, 8, 16), (0.1, 0.25, 0.5, 1)


def clicks(users: int, items: int, events: int, seed: int, strength: float) -> pl.DataFrame:
    """With the true logit, and its part that does not depend on the user. Tastes add a deviation of `strength`."""
    rng = np.random.default_rng(seed)
    user, item, day = rng.integers(0, users, events), rng.integers(0, items, events), np.arange(events) * DAYS / events
    taste = (rng.normal(size=(users, RANK))[user] * rng.normal(size=(items, RANK))[item]).sum(1) / RANK**0.5
    common = -1.5 + rng.normal(0, 0.5, items)[item] + 0.5 * np.sin(2 * np.pi * day)
    logit = common + strength * taste
    columns = {
        "time": np.datetime64("2024-01-01", "ms") + (day * 86_400).astype("timedelta64[s]"),
        "user": [f"u{number}" for number in user],
        "item": [f"i{number}" for number in item],
        "clicked": (rng.random(events) < 1 / (1 + np.exp(-logit))).astype(int),
    }
    return pl.DataFrame(columns | {"logit": logit, "common": common})


def run_vw(path: Path, options: str) -> tuple[np.ndarray, float]:
    output, start = path.with_suffix(".out"), time.perf_counter()
    usual = f"-d {path} -p {output} --quiet --loss_function logistic --link logistic -b 20"
    vowpalwabbit.Workspace(f"{usual} {options}").finish()
    seconds = time.perf_counter() - start
    return np.loadtxt(output), seconds


def main() -> None:
    options = parser(__doc__)
    for name, usual in [("users", 1000), ("items", 300), ("events", 300_000), ("seed", 0), ("strength", 1.5)]:
        options.add_argument(f"--{name}", type=type(usual), default=usual)
    events = clicks(**vars(options.parse_args()))
    labels = events["clicked"]

    def closed(chances: np.ndarray, first: int) -> str:
        scores = (events["common"], events["logit"], chances)
        least, most, own = (roc_auc_score(labels[first:], each[first:]) for each in scores)
        return f"{(own - least) / (most - least):.0%}"

    with tempfile.TemporaryDirectory() as folder:
        csv, text = write(events.drop("logit", "common"), Path(folder, "clicks.csv")), Path(folder, "clicks.vw")
        line = pl.format("{} |u {} |i {} |h h{}", 2 * pl.col("clicked") - 1, "user", "item", pl.col("time").dt.hour())
        events.select(line).write_csv(text, include_header=False)
        ours = min((foretide("learn", csv, "--label", "clicked") for _ in range(3)), key=lambda run: run.seconds)
        results = {"Foretide": (pl.read_csv(io.StringIO(ours.output))["prediction"].to_numpy(), ours.seconds)}
        settings = [f"--lrq ui{rank} -l {rate}" for rank, rate in itertools.product(RANKS, RATES)]
        best = min(settings, key=lambda setting: log_loss(labels, run_vw(text, setting)[0]))
        results[f"Vowpal Wabbit, `{best}`"] = min((run_vw(text, best) for _ in range(3)), key=lambda run: run[1])
    header("Learner", "Log loss", "AUC", "Share of the gap closed", "In the second half", "Events a second")
    for name, (chances, seconds) in results.items():
        scores = [f"{score(labels, chances):.4f}" for score in (log_loss, roc_auc_score)]
        row(name, *scores, closed(chances, 0), closed(chances, len(labels) // 2), f"{len(labels) / seconds:,.0f}")


if __name__ == "__main__":
    main()
