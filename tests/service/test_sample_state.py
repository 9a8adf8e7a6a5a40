"""Every version must open the states that `sample/` holds, and answer from each as its writer did.

Run this file to write the samples of a new format. Those of a released format must stay as they are.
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

# A stream of each kind: its settings, and its rows for some steps. Their sample begins with format 2.
KINDS = {
    "spiked": ({"model": "smoothing"}, lambda steps: [spiked(row) for row in demand(steps)]),
    "totals": ({"model": "smoothing", "totals": "all"}, demand),
    "planned": ({"model": "regression", "known": "promo"}, lambda steps: promoted(demand(steps))),
    "summed": ({"model": "smoothing", "freq": "4h", "duplicates": "sum"}, demand),
    "learning": ({"model": "dlinear", "learner": "dsof", "lookback": 8}, demand),
    "auto": ({"lookback": 8, "effort": 0.05}, demand),
}


def spiked(row):
    return row | {"y": 900} if row["ds"] == hour(129) else row


def promoted(rows):
    return [row | {"promo": int(row["ds"][11:13]) % 5 // 4} for row in rows]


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
    save(state, f"v{FORMAT}", expected)


def add_rows(server, name, steps):
    settings, rows = KINDS[name]
    server.post(f"/v1/streams/{name}/observations", rows(steps))
    if "known" in settings:
        plan = rows(range(steps.stop, steps.stop + 2))
        server.post(f"/v1/streams/{name}/future", [{key: row[key] for key in row if key != "y"} for row in plan])
    server.settled(f"/v1/streams/{name}")


def answers_of_kinds(server):
    routes = ["forecast?level=80", "observations?last=2", "anomalies", "issued?last=1"]
    return [row for name in KINDS for route in routes for row in server.get(f"/v1/streams/{name}/{route}")]


def write_sample_of_kinds(state):
    with Server(state) as server:
        for name, (settings, _) in KINDS.items():
            server.put(f"/v1/streams/{name}", settings | {"horizon": 2})
            add_rows(server, name, range(120))
            add_rows(server, name, range(120, 130))
        expected = answers_of_kinds(server)
        server.stop()
    save(state, f"v{FORMAT}-kinds", expected)


def save(state, name, expected):
    with closing(sqlite3.connect(state / "foretide.db")) as store:
        store.execute("VACUUM INTO ?", [str(state / "copy.db")])
    (SAMPLE / f"{name}.db.gz").write_bytes(gzip.compress((state / "copy.db").read_bytes(), mtime=0))
    (SAMPLE / f"{name}.json").write_text("[\n" + ",\n".join(map(json.dumps, expected)) + "\n]\n")


def restore(name, state):
    """Returns the answers that its writer gave."""
    (state / "foretide.db").write_bytes(gzip.decompress((SAMPLE / f"{name}.db.gz").read_bytes()))
    return json.loads((SAMPLE / f"{name}.json").read_text())


def assert_alike(rows, expected):
    for row, saved in zip(rows, expected, strict=True):
        assert row == {name: close_to(saved[name]) if isinstance(row[name], float) else saved[name] for name in row}


@pytest.mark.parametrize("version", range(2, FORMAT + 1))
def test_every_kind_of_stream_opens_and_goes_on(tmp_path, version):
    expected = restore(f"v{version}-kinds", tmp_path)
    assert any(row.get("anomaly") for row in expected)
    with Server(tmp_path) as server:
        assert_alike(answers_of_kinds(server), expected)
        for name in KINDS:
            add_rows(server, name, range(130, 140))
            assert server.get(f"/v1/streams/{name}/forecast")[0]["ds"] == hour(140)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_the_sample_state_opens_and_answers_as_it_did(tmp_path, version):
    expected = restore(f"v{version}", tmp_path)
    with Server(tmp_path) as server:
        # The learner knows a forecast by its exact value, whose last digit depends on the processor.
        candidates = [
            order | {"y_h1": saved["y_h1"]} for order, saved in zip(orders(121), expected[-3:-1], strict=True)
        ]
        assert_alike(answers(server, candidates), expected)
        # A stream that has only a log is fitted from that by the present version.
        start(server, "/v1/streams/twin", YOUNG_STEPS)
        server.settled(STREAMS[1])
        assert server.get(f"{STREAMS[1]}/forecast?level=80") == server.get("/v1/streams/twin/forecast?level=80")
        assert server.post(f"{LEARNER}/events", orders(120))["retry"]
        assert server.post(f"{STREAMS[0]}/observations", demand([120]), {"Idempotency-Key": "last"})["retry"]


if __name__ == "__main__":
    for write in (write_sample, write_sample_of_kinds):
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder))
