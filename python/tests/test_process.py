"""Imports, threads, signals, forks and terminals."""

import io
import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import foretide
import pandas as pd
import pytest
from support import QUICK, clicks, command, panel

ENDLESS = {"model": "lamee", "settings": {"epochs": 1000, "patience": 1000, "steps": 100_000}, "effort": 100}


def test_importing_loads_no_frame_library():
    code = "import sys, foretide; print({'numpy', 'pandas', 'pyarrow', 'tqdm'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_the_command_gives_its_version_and_exit_status():
    assert command("--version").stdout == f"foretide {foretide.__version__}\n"
    assert command("forecast", "--no-such-option").returncode == 2


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.has_bar = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        if "%" in text:
            self.has_bar.set()
        return super().write(text)


def test_a_fit_shows_progress_lets_other_threads_run_and_stops_at_ctrl_c(monkeypatch):
    terminal = Terminal()
    monkeypatch.setattr(sys, "stderr", terminal)

    def press_ctrl_c():
        terminal.has_bar.wait(60)
        signal.raise_signal(signal.SIGINT)

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=press_ctrl_c, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        foretide.fit(panel(8, 3000), 24, **ENDLESS)
    signal.signal(signal.SIGINT, usual)
    assert "lamee" in terminal.getvalue()
    assert len(foretide.forecast(panel(), **QUICK)) == 18


def work(seed):
    learner = foretide.EventLearner(task="binary")
    learner.learn_one({"time": 1_700_000_000.0, "dish": "soup"}, 1)
    scored = foretide.EventLearner("ordered").learn(clicks(50))
    return foretide.forecast(panel(seed=seed), **QUICK)["auto"].sum() + scored["prediction"].sum()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_go_on_after_the_parent_has_used_its_threads():
    expected = [work(seed) for seed in range(2)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(work, range(2)).get(timeout=120) == expected


def test_threads_may_share_a_model():
    rows = panel().sort_values("ds")
    shared, alone = (foretide.fit(rows[:-90], **QUICK) for _ in range(2))
    with ThreadPoolExecutor(3) as readers:
        forecasts = [readers.submit(shared.forecast) for _ in range(20)]
        shared.update(rows[-90:])
    alone.update(rows[-90:])
    assert all(len(forecast.result()) == 18 for forecast in forecasts)
    pd.testing.assert_frame_equal(shared.forecast(), alone.forecast(), check_exact=True)
