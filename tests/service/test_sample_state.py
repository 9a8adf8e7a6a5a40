"""Every version must open the states that `sample/` holds, and answer from each as its writer did.

Run this file to write the sample of the present format anew. Do that only until the format is released.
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
FORMAT = 2
STREAMS = ["/v1/streams/grown", "/v1/streams/young"]
YOUNG_STEPS = 5
LEARNER = "/v1/learners/orders"


def close_to(number):
    """Processors differ in the last digits."""
    return pytest.approx(number, rel=1e-3)


def orders(step):
    return [{"time": hour(step), "shop": shop, "ordered": int(shop == "a")} for shop in "ab"]


def answers(server, candidates):
    rows = server.get(f"{STREAMS[0]}/forecast?level=80") + server.post(f"{LEARNER}/predict", candidates)
    return [*rows, {stream: server.get(stream)["observations"] for stream in STREAMS}]


def start(server, stream, steps):
    server.put(stream, {"horizon": 2, "model": "ridge"})
    server.post(f"{stream}/observations", demand(range(steps)))
    server.settled(stream)


def write_sample(state):
    """A snapshot and a log for a stream and a learner, and a stream that has only a log."""
    with Server(state) as server:
        start(server, STREAMS[0], 120)
        start(server, STREAMS[1], YOUNG_STEPS)
        server.put(LEARNER, {"label": "ordered", "set": {"bits": 8}, "forecasts": {"stream": "grown"}})
        server.post(f"{LEARNER}/events", orders(120))
        server.stop()
    with Server(state) as server:
        server.post(f"{STREAMS[0]}/observations", demand([120]), {"Idempotency-Key": "last"})
        server.post(f"{LEARNER}/events", orders(121))
        expected = answers(server, orders(121))
    with closing(sqlite3.connect(state / "foretide.db")) as store:
        store.execute("VACUUM INTO ?", [str(state / "copy.db")])
    (SAMPLE / f"v{FORMAT}.db.gz").write_bytes(gzip.compress((state / "copy.db").read_bytes(), mtime=0))
    (SAMPLE / f"v{FORMAT}.json").write_text("[\n" + ",\n".join(map(json.dumps, expected)) + "\n]\n")


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_the_sample_state_opens_and_answers_as_it_did(tmp_path, version):
    (tmp_path / "foretide.db").write_bytes(gzip.decompress((SAMPLE / f"v{version}.db.gz").read_bytes()))
    with Server(tmp_path) as server:
        expected = json.loads((SAMPLE / f"v{version}.json").read_text())
        # The learner knows a forecast by its exact value, whose last digit depends on the processor.
        candidates = [
            order | {"y_h1": saved["y_h1"]} for order, saved in zip(orders(121), expected[-3:-1], strict=True)
        ]
        for row, saved in zip(answers(server, candidates), expected, strict=True):
            assert row == {name: close_to(saved[name]) if isinstance(row[name], float) else saved[name] for name in row}
        # A stream that has only a log is fitted from that by the present version.
        start(server, "/v1/streams/twin", YOUNG_STEPS)
        server.settled(STREAMS[1])
        assert server.get(f"{STREAMS[1]}/forecast?level=80") == server.get("/v1/streams/twin/forecast?level=80")
        assert server.post(f"{LEARNER}/events", orders(120))["retry"]
        assert server.post(f"{STREAMS[0]}/observations", demand([120]), {"Idempotency-Key": "last"})["retry"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_sample(Path(folder))
