"""Generated panels, and the command line to compare with."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd

QUICK = {"horizon": 6, "effort": 0.05}


def panel(series=3, steps=200, seed=0, freq="h", start="2024-01-01", tz=None):
    """Noisy daily cycles on wandering levels, in Nixtla's long form."""
    rng = np.random.default_rng(seed)
    scale, phase = rng.uniform(1, 10, (2, series, 1))
    cycle = 5 * np.sin(2 * np.pi * (np.arange(steps) + 3 * phase) / 24)
    values = scale * (40 + cycle + 0.2 * rng.normal(size=(series, steps)).cumsum(1) + rng.normal(size=(series, steps)))
    times = pd.date_range(start, periods=steps, freq=freq, tz=tz)
    ids = np.repeat([f"s{number:03}" for number in range(series)], steps)
    return pd.DataFrame({"unique_id": ids, "ds": times.take(np.tile(range(steps), series)), "y": values.ravel()})


def clicks(count=2000, seed=0):
    """Soup is ordered in the evening, and toast in the morning."""
    rng = np.random.default_rng(seed)
    times = pd.date_range("2024-01-01", periods=count, freq="20min")
    dish = rng.choice(["soup", "toast"], count)
    chance = np.where((dish == "soup") == (times.hour >= 12), 0.9, 0.1)
    ordered = (rng.random(count) < chance).astype(int)
    return pd.DataFrame({"time": times, "dish": dish, "price": rng.integers(3, 9, count) + 0.5, "ordered": ordered})


def command(*args):
    return subprocess.run([sys.executable, "-m", "foretide", *map(str, args)], capture_output=True, text=True)


def printed(*args, dates=("ds",)):
    """The table that a command prints."""
    done = command(*args)
    assert done.returncode == 0, done.stderr
    return pd.read_csv(io.StringIO(done.stdout), parse_dates=list(dates))
