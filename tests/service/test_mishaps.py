"""Damage, full disks, idle clients and changes of mind."""

import resource
import signal
import socket
import sqlite3
from contextlib import ExitStack, closing

import pytest
from serving import Server, as_csv, demand, foretide, hour

SHOPS = "/v1/streams/shops"
ROWS = f"{SHOPS}/observations"


def database(folder):
    return closing(sqlite3.connect(folder / "foretide.db", isolation_level=None))


def filled(server, steps=100, **settings):
    server.put(SHOPS, {"horizon": 2, "model": "naive", **settings})
    server.post(ROWS, demand(range(steps)))
    return server.settled(SHOPS)


def test_a_damaged_batch_is_kept_and_reported_and_later_ones_are_taken(tmp_path):
    with Server(tmp_path) as server:
        filled(server)
        for step in (100, 101):
            server.post(ROWS, as_csv([{"shop": "a", "ds": hour(step), "y": step + 0.5}]))
    with database(tmp_path) as store:
        store.execute("UPDATE log SET body = CAST(replace(CAST(body AS TEXT), '100.5', '900.5') AS BLOB)")
    for _ in range(2):
        with Server(tmp_path) as server:
            assert [row["y"] for row in server.get(f"{ROWS}?id=a&last=2")] == [None, 101.5]
            assert server.get(SHOPS)["set_aside"] == 1
            [batch] = server.get("/v1/set-aside")
            assert batch["name"] == "shops" and "damaged" in batch["error"] and "900.5" in batch["rows"]
            server.stop()


@pytest.mark.parametrize("spoil", [lambda path: path.write_bytes(b""), lambda path: path.unlink()])
def test_an_emptied_database_does_not_start_as_a_new_one(tmp_path, spoil):
    with Server(tmp_path) as server:
        server.stop()
    spoil(tmp_path / "foretide.db")
    assert "restore a backup" in foretide("serve", "--state", tmp_path, "--listen", "127.0.0.1:0").stderr


def test_a_full_disk_allows_delete(tmp_path):
    with Server(tmp_path, preexec_fn=lambda: signal.signal(signal.SIGXFSZ, signal.SIG_IGN)) as server:
        filled(server)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (400_000, resource.RLIM_INFINITY))
        statuses = (server.call("POST", ROWS, demand([step])).status for step in range(100, 10_000))
        assert 507 in statuses
        server.call("DELETE", SHOPS).ok()
        assert filled(server)["observations"] == 200


def test_a_locked_database_gives_503(server):
    filled(server)
    with database(server.state) as store:
        store.execute("BEGIN IMMEDIATE")
        assert server.call("POST", ROWS, demand([100])).status == 503
    server.post(ROWS, demand([100]))


def test_idle_connections_make_way(server):
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (128, 128))
    host, port = server.address.split(":")
    with ExitStack() as idle:
        for _ in range(300):
            idle.enter_context(socket.create_connection((host, port)))
        assert server.get("/healthz") == b"ok\n"
        assert filled(server)["observations"] == 200


def test_a_client_that_sends_all_of_a_huge_body_reads_its_413(server):
    filled(server)
    assert "past the limit" in server.call("POST", ROWS, "x" * (40 << 20)).json["error"]


@pytest.mark.parametrize("steps", [5, 100])
def test_the_horizon_changes_and_the_rows_stay(tmp_path, steps):
    with Server(tmp_path) as server:
        filled(server, steps)
        assert server.put(SHOPS, {"horizon": 5, "model": "ridge"})["horizon"] == 5
        assert server.call("PUT", SHOPS, {"horizon": 5, "model": "ridge", "freq": "1d"}).status == 409
    with Server(tmp_path) as server:
        assert server.settled(SHOPS)["observations"] == 2 * steps
        assert [set(row) for row in server.get(f"{SHOPS}/forecast?id=a")] == [{"shop", "ds", "ridge"}] * 5


def test_other_settings_never_drop_rows(server):
    filled(server)
    assert server.call("PUT", SHOPS, {"retain": 64}).json["field"] == "retain"


def test_passing_ids_cost_no_history_and_retire(server):
    filled(server, 3000, id="shop", refit=False)
    server.post(ROWS, [{"shop": f"n{number}", "ds": hour(2999), "y": 1} for number in range(10_000)])
    server.post(ROWS, demand(range(3000, 3400)))
    assert len(server.get(f"{ROWS}?id=a")) == 3400
    assert {row["shop"] for row in server.get(f"{SHOPS}/forecast")} == {"a", "b"}
    assert len(server.get(f"{ROWS}?id=n7")) == 1 and len(server.get(f"{SHOPS}/forecast?id=n7")) == 2


def test_equal_batches_with_their_own_keys_both_count(server):
    server.put(SHOPS, {"model": "naive", "duplicates": "sum"})
    server.post(ROWS, demand(range(50)))
    for key in "xyy":
        server.post(ROWS, {"shop": "a", "ds": hour(50), "y": 30}, {"Idempotency-Key": key})
    assert server.get(f"{ROWS}?id=a&last=1")[0]["y"] == 60


def test_a_masked_value_is_reported(server):
    filled(server)
    [note] = server.post(ROWS, {"shop": "b", "ds": hour(100), "y": 2**31 - 1})["notes"]
    assert "2147483647 in b at 2024-01-05" in note and "the setting mask" in note
