import gzip
import http.client
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families
from serving import Server, as_csv, demand, foretide, hour

SHOPS = "/v1/streams/shops"
ROWS = f"{SHOPS}/observations"


def test_an_open_address_needs_a_token_and_a_token_must_be_long(tmp_path):
    refused = foretide("serve", "--state", tmp_path / "state", "--listen", "0.0.0.0:0")
    assert refused.returncode == 2 and "needs a token" in refused.stderr
    (tmp_path / "token").write_text("\n")
    refused = foretide("serve", "--demo", "--listen", "127.0.0.1:0", "--token-file", tmp_path / "token")
    assert refused.returncode == 2 and "at least 16" in refused.stderr
    assert not (tmp_path / "state").exists()


def test_a_token_guards_all_but_the_pages_that_hold_no_data(tmp_path):
    token = "only-for-this-test"
    with Server(tmp_path, token=token) as server:
        server.put(SHOPS, {})
        for wrong in ("", "Bearer ", f"Bearer {token}x", f"Basic {token}"):
            for path in (SHOPS, "/metrics", "/v1/streams/unknown"):
                answer = server.call("GET", path, headers={"Authorization": wrong})
                assert (answer.status, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert server.call("GET", "/healthz", headers={"Authorization": ""}).status == 200
        assert server.call("GET", SHOPS, headers={"Host": "forecasts.example"}).status == 200
    assert token not in "".join(server.logs)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example"}, 403),
        ({"Host": "127.0.0.1.rebound.example:8080"}, 403),
        ({"Origin": "http://page.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
        ({"Host": "localhost:9", "Origin": "http://localhost:9", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "[::1]:9"}, 200),
    ],
)
def test_web_pages_of_other_origins_are_refused(server, headers, status):
    server.put(SHOPS, {})
    answer = server.call("POST", ROWS, as_csv(demand(range(3))), headers)
    assert answer.status == status and "Access-Control-Allow-Origin" not in answer.headers
    assert server.get(SHOPS)["observations"] == (6 if status == 200 else 0)
    assert server.call("GET", SHOPS, headers=headers).status == (403 if status == 403 else 200)


def test_what_is_past_a_limit_is_refused(server):
    server.put(SHOPS, {"model": "naive", "horizon": 1, "id": "shop"})
    with closing(http.client.HTTPConnection(server.address)) as connection:
        connection.request("POST", ROWS, headers={"Content-Type": "text/csv", "Content-Length": str(33 << 20)})
        assert connection.getresponse().status == 413
    packed = gzip.compress(as_csv(demand(range(3))).encode())
    assert server.call("POST", ROWS, packed, {"Content-Type": "text/csv"}).status == 415

    server.post(ROWS, demand(range(50)))
    many = server.call("POST", ROWS, "shop,ds,y\n" + "".join(f"{n},2024-01-01 00:00,1\n" for n in range(100_000)))
    assert many.status == 413 and "100002 series" in many.json["error"]
    assert server.call("POST", ROWS, {"shop": "a", "ds": hour(30_000), "y": 1}).status == 413
    assert server.get(SHOPS)["observations"] == 100

    statuses = [server.call("PUT", f"/v1/streams/{number}", {}).status for number in range(256)]
    assert statuses == [201] * 255 + [413]


def test_a_full_queue_is_answered_with_429(server):
    server.put(SHOPS, {"model": "naive"})
    server.post(ROWS, demand(range(50)))
    server.settled(SHOPS)
    with closing(sqlite3.connect(server.state / "foretide.db")) as store, ThreadPoolExecutor(270) as pool:
        # While the store is held, as by a slow disk, batches pile up.
        store.execute("BEGIN IMMEDIATE")
        calls = [pool.submit(server.call, "POST", ROWS, demand([50 + number], "a")) for number in range(270)]
        refusal = next(call.result() for call in as_completed(calls) if call.result().status == 429)
        assert refusal.headers["Retry-After"] == "1"
        assert server.get(f"{SHOPS}/forecast")[0]["ds"] == hour(50)
        store.rollback()
    assert server.get(SHOPS)["observations"] == 100 + sum(call.result().status == 200 for call in calls)


def test_metrics_and_logs_are_structured_and_name_no_untracked_series(server):
    server.put(SHOPS, {"model": "naive", "id": "shop", "tracked": 0})
    server.post(ROWS, [row | {"shop": "secret"} for row in demand(range(50), "a")])
    server.settled(SHOPS)
    server.get(f"{SHOPS}/forecast?id=secret")
    assert server.call("BREW", "/secret").status == 404
    page = server.get("/metrics").decode()
    assert "secret" not in page and "BREW" not in page
    samples = [sample for family in text_string_to_metric_families(page) for sample in family.samples]
    values = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    assert values["foretide_stream_observations", "shops"] == 50
    assert values["foretide_requests_total", "GET", "/v1/streams/{name}/forecast", "200"] == 1

    server.stop()
    messages = [json.loads(line)["message"] for line in server.logs]
    assert messages == ["listening", "created", "fitting", "fitted", "refused", "draining", "stopped"]
