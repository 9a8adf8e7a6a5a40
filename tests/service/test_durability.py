import http.client
import random
import resource
import shutil
import signal
import sqlite3
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import pairwise

from serving import Server, as_csv, demand, foretide

SHOPS = "/v1/streams/shops"
ROWS = f"{SHOPS}/observations"
BATCH = 5


class Writer:
    """Sends numbered batches of its own series until the server goes away."""

    def __init__(self, stream, name):
        self.stream, self.name, self.acknowledged = stream, name, 0

    def batch(self, number):
        # The padding fills the log, so that kills also fall during snapshots.
        steps = range(number * BATCH, (number + 1) * BATCH)
        return [{"unique_id": self.name, "ds": step, "y": step % 97, "padding": "x" * 2000} for step in steps]

    def write(self, server):
        try:
            for _ in range(10_000):
                server.post(f"{self.stream}/observations", self.batch(self.acknowledged))
                self.acknowledged += 1
        except (OSError, http.client.HTTPException):
            return

    def check(self, server):
        stored = server.get(f"{self.stream}/observations?id={self.name}")
        assert len(stored) in (self.acknowledged * BATCH, (self.acknowledged + 1) * BATCH)
        assert [(row["ds"], row["y"]) for row in stored] == [(step, step % 97) for step in range(len(stored))]


def test_fifty_kills_under_concurrent_writers_lose_no_row_and_leave_no_half_batch(tmp_path):
    rng, streams = random.Random(0), ["/v1/streams/one", "/v1/streams/two"]
    writers = [Writer(stream, name) for stream in streams for name in "abc"]
    with Server(tmp_path) as server:
        for stream in streams:
            server.put(stream, {"horizon": 2, "model": "ridge"})
        for writer in writers:
            server.post(f"{writer.stream}/observations", writer.batch(0))
    with ThreadPoolExecutor(len(writers)) as pool:
        for _ in range(50):
            with Server(tmp_path) as server:
                for writer in writers:
                    writer.check(server)
                runs = [pool.submit(writer.write, server) for writer in writers]
                time.sleep(rng.uniform(0, 0.15))
            for run in runs:
                run.result()
    with Server(tmp_path) as server:
        for writer in writers:
            writer.check(server)
            assert writer.acknowledged > 10


def test_kills_and_restarts_at_any_stage_of_refitting_give_the_model_of_an_unbroken_run(tmp_path):
    borders = [0, 1, 10, 40, 130, *range(131, 260, 8)]
    batches = [demand(range(first, last)) for first, last in pairwise(borders)]
    batches.insert(-3, [demand([200])[0] | {"y": 1.0}])
    settings, rng = {"horizon": 6, "effort": 0.1}, random.Random(1)
    with Server(tmp_path / "unbroken") as server:
        server.put(SHOPS, settings)
        for batch in batches:
            server.post(ROWS, batch)
            status = server.settled(SHOPS)
        forecast = server.get(f"{SHOPS}/forecast?level=80")
    assert status["fits"] == 3

    for number, batch in enumerate(batches):
        with Server(tmp_path / "broken", "--threads", str(1 + number % 2)) as server:
            server.put(SHOPS, settings)
            server.post(ROWS, batch)
            time.sleep(rng.choice([0, 0, 0.05]))
            if number % 3 == 0:
                server.stop()
    with Server(tmp_path / "broken") as server:
        assert server.settled(SHOPS) == status
        assert server.get(f"{SHOPS}/forecast?level=80") == forecast


def test_a_full_disk_refuses_rows_and_corrupts_nothing(tmp_path):
    # A limit on the size of files stands in for the disk. Past it, writes fail unless the signal kills.
    with Server(tmp_path, preexec_fn=lambda: signal.signal(signal.SIGXFSZ, signal.SIG_IGN)) as server:
        server.put(SHOPS, {"horizon": 1, "model": "naive"})
        server.post(ROWS, demand(range(50)))
        server.settled(SHOPS)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (400_000, resource.RLIM_INFINITY))
        for step in range(50, 50_000, 50):
            if (answer := server.call("POST", ROWS, demand(range(step, step + 50)))).status != 200:
                break
        assert answer.status == 507
        assert server.settled(SHOPS)["observations"] == 2 * step
        assert server.get(f"{SHOPS}/forecast")[0]["ds"] == demand([step])[0]["ds"]

        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        server.post(ROWS, demand([step]))
    with Server(tmp_path) as server:
        assert server.get(f"{ROWS}?id=a") == demand(range(step + 1), "a")
    with closing(sqlite3.connect(tmp_path / "foretide.db")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_retention_bounds_the_store(tmp_path):
    with Server(tmp_path) as server:
        server.put(SHOPS, {"horizon": 1, "model": "naive", "retain": 1000, "refit": False})
        for first in range(0, 40_000, 500):
            server.post(ROWS, as_csv([{"ds": step, "y": 1, "note": "x" * 1000} for step in range(first, first + 500)]))
        assert 1000 <= server.get(SHOPS)["observations"] <= 1125
        assert server.post(ROWS, {"ds": 5, "y": 2})["values"]["too_old"] == 1
        assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 12e6, "40 MB were sent"
        server.call("DELETE", SHOPS).ok()
        server.stop()
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 1e5


def test_sigterm_finishes_an_open_request_and_leaves_no_log_to_replay(tmp_path):
    with Server(tmp_path) as server:
        server.put(SHOPS, {"model": "naive"})
        body = as_csv(demand(range(100))).encode()
        with closing(http.client.HTTPConnection(server.address)) as connection:
            headers = {"Content-Type": "text/csv", "Content-Length": str(len(body)), "Expect": "100-continue"}
            connection.request("POST", ROWS, headers=headers)
            assert b"100 Continue" in connection.sock.recv(100)
            server.process.terminate()
            time.sleep(0.2)
            connection.send(body)
            assert connection.getresponse().status == 200
        assert server.wait() == 0
    with closing(sqlite3.connect(tmp_path / "foretide.db")) as store:
        assert store.execute("SELECT count(*) FROM log").fetchone() == (0,)
    with Server(tmp_path) as server:
        assert server.get(SHOPS)["observations"] == 200


def test_a_second_server_on_the_folder_is_refused(server):
    second = foretide("serve", "--state", server.state, "--listen", "127.0.0.1:0")
    assert second.returncode == 1 and "another server is using" in second.stderr
    assert server.get("/healthz") == b"ok\n"


def test_a_backup_of_a_running_server_restores(server, tmp_path):
    server.put(SHOPS, {"model": "ridge"})
    server.post(ROWS, demand(range(200)))
    server.settled(SHOPS)
    server.post(ROWS, demand([200]))
    with closing(sqlite3.connect(server.state / "foretide.db")) as store:
        store.execute("VACUUM INTO ?", [str(tmp_path / "backup.db")])
    (tmp_path / "restored").mkdir()
    shutil.copy(tmp_path / "backup.db", tmp_path / "restored/foretide.db")
    with Server(tmp_path / "restored") as restored:
        assert restored.get(f"{SHOPS}/forecast") == server.get(f"{SHOPS}/forecast")


def test_a_damaged_stream_fails_alone_and_a_later_format_is_refused(tmp_path):
    with Server(tmp_path) as server:
        for name in ("damaged", "sound"):
            server.put(f"/v1/streams/{name}", {"model": "naive"})
            server.post(f"/v1/streams/{name}/observations", demand(range(5)))
    with closing(sqlite3.connect(tmp_path / "foretide.db", isolation_level=None)) as store:
        store.execute("UPDATE snapshots SET bytes = x'00' WHERE subject = 1")
        with Server(tmp_path) as server:
            assert Counter(stream["state"] for stream in server.get("/v1/streams")) == {"failed": 1, "simple": 1}
            assert server.call("POST", "/v1/streams/damaged/observations", demand([5])).status == 500
            server.post("/v1/streams/sound/observations", demand([5]))
            server.call("DELETE", "/v1/streams/damaged").ok()
        store.execute("PRAGMA user_version = 1000")
    assert "upgrade" in foretide("serve", "--state", tmp_path, "--listen", "127.0.0.1:0").stderr
