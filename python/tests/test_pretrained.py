"""Chronos-2 against its reference implementation, and where its weights come from."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import foretide
import numpy as np
import pandas as pd
import pytest
from support import QUICK, command, panel

FIXTURES = Path(__file__).parents[2] / "crates/chronos/tests/fixtures"
TINY = FIXTURES / "tiny"
LEVELS = [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95]
COMMIT = "0123abcd" * 5


@pytest.mark.parametrize("kind", ["alone", "with covariates"])
@pytest.mark.parametrize("weights", ["tiny", pytest.param("real", marks=pytest.mark.downloads)])
def test_its_quantiles_are_those_of_the_reference(weights, kind):
    fixture = json.loads((FIXTURES / "tables.json").read_text())
    table, rows = pd.DataFrame(**fixture["table"]), fixture["rows"]
    past, roles = table[:rows][["unique_id", "ds", "y"]], {}
    if kind == "with covariates":
        past, roles = table[:rows], {"future": table[rows:].drop(columns=["y", "visits"]), "past": "visits"}
    # Random weights give quantiles that cross.
    expected = np.sort(np.reshape(fixture[f"{weights} {kind}"], (-1, len(LEVELS))))
    options = {"model": "chronos-2", "pretrained": TINY if weights == "tiny" else "chronos-2", "quiet": True}
    for precision, tolerance in [("f32", 1e-3), ("int8", 0.1)]:
        settings = {"precision": precision}
        ours = foretide.forecast(past, len(expected), quantiles=LEVELS, settings=settings, **roles, **options)
        assert np.abs(ours.filter(like="-q-").to_numpy() - expected).max() < tolerance * table.y.std()


class Hub(BaseHTTPRequestHandler):
    """Serves the tiny model as the hub serves the real one."""

    def do_HEAD(self):
        self.server.asked.append(self.path)
        self.send_response(307)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("Location", "/store/config.json")
        self.end_headers()

    def do_GET(self):
        self.server.asked.append(self.path)
        content = (TINY / self.path.rpartition("/")[2]).read_bytes()
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: self.server.most_bytes])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub on this machine, an empty cache, and a working folder that holds `rows.csv`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.most_bytes = [], None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in [
            name for name in os.environ if name.startswith(("HF_", "FORETIDE_WEIGHTS")) or "PROXY" in name.upper()
        ]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "home"))
        monkeypatch.chdir(tmp_path)
        panel().to_csv("rows.csv", index=False)
        yield server
        server.shutdown()


def test_the_weights_are_downloaded_once_and_only_when_asked_for(hub):
    assert command("forecast", "rows.csv", "--effort", 0.05).returncode == 0 and not hub.asked
    first, second = (command("forecast", "rows.csv", "--model", "chronos-2") for _ in range(2))
    assert "downloading" in first.stderr and "downloading" not in second.stderr and len(hub.asked) == 3
    assert (
        first.stdout
        == second.stdout
        == command("forecast", "rows.csv", "--model", "chronos-2", "--pretrained", TINY).stdout
        != ""
    )
    cache = Path("home/hub/models--amazon--chronos-2")
    assert (cache / "refs/main").read_text() == COMMIT and (cache / "snapshots" / COMMIT / "model.safetensors").exists()


def test_a_broken_download_leaves_nothing_that_passes_for_weights(hub, monkeypatch):
    hub.most_bytes = 50_000
    assert "could not download amazon/chronos-2" in command("forecast", "rows.csv", "--model", "chronos-2").stderr
    assert [path.name for path in Path("home").rglob("*") if path.is_file()] == ["config.json"]
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert "HF_HUB_OFFLINE is set" in command("forecast", "rows.csv", "--model", "chronos-2").stderr


def test_a_model_file_says_how_to_get_its_weights(hub, monkeypatch):
    model = foretide.fit(panel(), pretrained=TINY, **QUICK)
    model.save("saved.foretide")
    absent = command("forecast", "--from", "saved.foretide")
    assert absent.returncode == 1 and "hf download amazon/chronos-2" in absent.stderr and not hub.asked

    Path("other").mkdir()
    Path("other/config.json").write_bytes((TINY / "config.json").read_bytes())
    Path("other/model.safetensors").write_bytes((TINY / "model.safetensors").read_bytes()[:-4] + bytes(4))
    monkeypatch.setenv("FORETIDE_WEIGHTS", "other")
    assert "those in other are others" in command("forecast", "--from", "saved.foretide").stderr
    monkeypatch.setenv("FORETIDE_WEIGHTS", str(TINY))
    assert command("forecast", "--from", "saved.foretide", "-o", "out.csv").returncode == 0
    assert pd.read_csv("out.csv").auto.tolist() == pytest.approx(model.forecast().auto.tolist())
