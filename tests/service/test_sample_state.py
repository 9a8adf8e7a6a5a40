"""Every version must open the state that `sample/` holds, and answer from it as its writer did.

Run this file to write the sample anew. Do that only before a release; after one, add a sample beside it.
"""

import gzip
import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from serving import Server, demand, hour

SAMPLE = Path(__file__).with_name("sample")
STREAMS = ["/v1/streams/grown", "/v1/streams/young"]
LEARNER = "/v1/learners/orders"


def close_to(number):
    """Processors differ in the last digits."""
    return pytest.approx(number, rel=1e-3)


def orders(step):
    return [{"time": hour(step), "shop": shop, "ordered": int(shop == "a")} for shop in "ab"]


def answers(server):
    rows = [row for stream in STREAMS for row in server.get(f"{stream}/forecast?level=80")]
    rows += server.post(f"{LEARNER}/predict", orders(121))
    return [*rows, {stream: server.get(stream)["observations"] for stream in STREAMS}]


def write_sample(state):
    """A snapshot and a log for a stream and a learner, and a stream that has only a log."""
    with Server(state) as server:
        for stream, steps in zip(STREAMS, (120, 5), strict=True):
            server.put(stream, {"horizon": 2, "model": "ridge"})
            server.post(f"{stream}/observations", demand(range(steps)))
            server.settled(stream)
        server.put(LEARNER, {"label": "ordered", "set": {"bits": 8}, "forecasts": {"stream": "grown"}})
        server.post(f"{LEARNER}/events", orders(120))
        server.stop()
    with Server(state) as server:
        server.post(f"{STREAMS[0]}/observations", demand([120]), {"Idempotency-Key": "last"})
        server.post(f"{LEARNER}/events", orders(121))
        expected = answers(server)
    with closing(sqlite3.connect(state / "foretide.db")) as store:
        store.execute("VACUUM INTO ?", [str(state / "copy.db")])
    SAMPLE.mkdir(exist_ok=True)
    (SAMPLE / "foretide.db.gz").write_bytes(gzip.compress((state / "copy.db").read_bytes(), mtime=0))
    (SAMPLE / "answers.json").write_text("[\n" + ",\n".join(map(json.dumps, expected)) + "\n]\n")


def test_the_sample_state_opens_and_answers_as_it_did(tmp_path):
    (tmp_path / "foretide.db").write_bytes(gzip.decompress((SAMPLE / "foretide.db.gz").read_bytes()))
    with Server(tmp_path) as server:
        expected = json.loads((SAMPLE / "answers.json").read_text())
        for row, saved in zip(answers(server), expected, strict=True):
            assert row == {name: close_to(cell) if isinstance(cell, float) else cell for name, cell in saved.items()}
        assert server.post(f"{LEARNER}/events", orders(120))["retry"]
        assert server.post(f"{STREAMS[0]}/observations", demand([120]), {"Idempotency-Key": "last"})["retry"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_sample(Path(folder))
