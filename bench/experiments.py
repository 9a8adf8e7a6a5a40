"""A quick loop for trying ideas: options scored on development windows, with their forecasts cached.

    pip install numpy pandas pyarrow
    cargo build --release
    python bench/experiments.py FOLDER "base=" "ridge=--model ridge" "base+ridge"

FOLDER holds tasks of fev-bench: a `tasks.json`, and a Parquet file for each. The development windows end at a task's
first cutoff, so no row that the benchmark scores is ever read. `NAME=OPTIONS` runs the command, unless NAME is in the
cache. A bare NAME reads the cache, so that two builds can be compared. `A+B` or `0.3*A+0.7*B` averages cached
quantiles, which costs nothing. Scores are shown over those of the first entry.
"""

import json
import shlex
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import RELEASE, foretide, geometric_mean, header, parser, row

CACHE = RELEASE.parent / "experiments"
LEVELS = np.arange(1, 10) / 10
KEYS = ["unique_id", "ds"]
#: Larger panels are thinned, and longer series cut.
MOST_SERIES = 96
MOST_ROWS = 12_000


@dataclass
class Window:
    task: dict[str, Any]
    past: pd.DataFrame
    ahead: pd.DataFrame

    def forecast(self, options: str, folder: Path) -> np.ndarray:
        """Quantiles by row, target and level."""
        task, (past, future, out) = self.task, (folder / f"{name}.parquet" for name in ("past", "future", "out"))
        self.past.to_parquet(past)
        self.ahead[KEYS + task["known"]].to_parquet(future)
        roles = {"--id": ["unique_id"], "--target": task["targets"], "--known": task["known"], "--past": task["past"]}
        words = [word for option, names in roles.items() if names for word in (option, ",".join(names))]
        words += ["--future", str(future)] if task["known"] else []
        words += ["--quantiles", ",".join(map(str, LEVELS)), *shlex.split(options)]
        foretide("forecast", past, "-H", task["horizon"], "-o", out, *words)
        rows = pd.read_parquet(out).astype(self.ahead[KEYS].dtypes.to_dict())
        parts = [rows[rows.target == name] for name in task["targets"]] if "target" in rows else [rows]
        # A series whose newest values are missing is forecast from earlier, so its last steps repeat.
        joined = (self.ahead[KEYS].merge(part, "left").groupby("unique_id").ffill() for part in parts)
        return np.stack([part.filter(like="-q-").fillna(0) for part in joined], axis=1)

    def scores(self, quantiles: np.ndarray) -> list[float]:
        """MASE and the scaled quantile loss."""
        targets, ids = self.task["targets"], self.past.unique_id
        scales = self.past[targets].astype(float).groupby(ids).diff(self.task["seasonality"]).abs().groupby(ids).mean()
        scale = scales.where(scales > 0).loc[self.ahead.unique_id].to_numpy()[..., None]
        miss = (self.ahead[targets].to_numpy(float)[..., None] - quantiles) / scale
        losses = 2 * np.maximum(LEVELS * miss, (LEVELS - 1) * miss)
        return [np.nanmean(losses[..., len(LEVELS) // 2]), np.nanmean(losses)]


def windows(folder: Path, task: dict[str, Any], count: int) -> Iterator[Window]:
    frame = pd.read_parquet(folder / task["file"])
    ids = frame.unique_id.unique()
    frame = frame[frame.unique_id.isin(ids[:: -(-len(ids) // MOST_SERIES)])]
    cutoff, horizon = task["cutoffs"][0], task["horizon"]
    if isinstance(cutoff, int):
        frame = frame[frame.groupby("unique_id").cumcount(ascending=False) >= -cutoff]
    else:
        frame = frame[frame.ds <= pd.Timestamp(cutoff)]
    left = frame.groupby("unique_id").cumcount(ascending=False)
    length = frame.groupby("unique_id").ds.transform("size")
    # Long series spread their windows, so that these meet different weather.
    spacing = max(horizon, min(int(length.median()) // (4 * count), 13 * horizon + 1))
    for back in range(horizon, horizon + count * spacing, spacing):
        is_long = length >= back + horizon
        past = frame[is_long & left.between(back, back + MOST_ROWS)]
        if past[task["targets"]].notna().any().all():
            yield Window(task, past, frame[is_long & left.between(back - horizon, back - 1)])


def quantiles(entry: str, window: Window, key: str, folder: Path) -> np.ndarray:
    name, runs, options = entry.partition("=")
    if "+" in name:
        terms = [term.rpartition("*") for term in name.split("+")]
        parts = [quantiles(term, window, key, folder) for _, _, term in terms]
        return np.average(parts, axis=0, weights=[float(weight or 1) for weight, _, _ in terms])
    file = CACHE / name / f"{key}.npy"
    if runs and not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        np.save(file, window.forecast(options, folder))
    return np.load(file)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("folder", type=Path)
    options.add_argument("entries", nargs="+")
    options.add_argument("--windows", type=int, default=4)
    options.add_argument("--tasks", default="", help="a comma list of the beginnings of their names")
    args = options.parse_args()
    header("MASE, SQL", *(entry.partition("=")[0] for entry in args.entries))
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        for name, task in json.loads((args.folder / "tasks.json").read_text()).items():
            if not name.startswith(tuple(args.tasks.split(","))):
                continue
            scores = []
            for number, window in enumerate(windows(args.folder, task, args.windows)):
                key = f"{Path(task['file']).stem}-{number}-of-{args.windows}"
                scores.append([window.scores(quantiles(entry, window, key, Path(folder))) for entry in args.entries])
            if scores:
                means = np.nanmean(scores, axis=0)
                ratios.append(means / means[0])
                row(name, *(f"{mase:.3f}, {loss:.3f}" for mase, loss in ratios[-1]))
    overall = np.apply_along_axis(geometric_mean, 0, ratios)
    row("Geometric mean", *(f"{mase:.3f}, {loss:.3f}" for mase, loss in overall))


if __name__ == "__main__":
    main()
