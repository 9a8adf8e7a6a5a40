"""The files of `examples/monitoring`, with a real Prometheus and a real NATS server."""

import asyncio
import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import nats
from serving import Server, demand

EXAMPLES = Path(__file__).parents[2] / "examples/monitoring"
STREAM = "/v1/streams/shops"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(*command):
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def eventually(ask):
    for _ in range(600):
        with suppress(OSError):
            if answer := ask():
                return answer
        time.sleep(0.1)
    raise TimeoutError


def test_a_spike_fires_the_alert_and_every_panel_has_data(tmp_path):
    address = f"127.0.0.1:{free_port()}"

    def query(expression):
        with urlopen(f"http://{address}/api/v1/query?{urlencode({'query': expression})}") as answer:
            return json.load(answer)["data"]["result"]

    with Server(tmp_path / "state") as server:
        server.put(STREAM, {"horizon": 2, "model": "seasonal-naive"})
        server.post(f"{STREAM}/observations", demand(range(100)))
        server.settled(STREAM)
        server.post(f"{STREAM}/observations", demand(range(100, 110)))
        settings = {
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": [str(EXAMPLES / "alerts.yml")],
            "scrape_configs": [{"job_name": "foretide", "static_configs": [{"targets": [server.address]}]}],
        }
        (tmp_path / "prometheus.yml").write_text(json.dumps(settings))
        options = [f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data"]
        with running("prometheus", *options, f"--web.listen-address={address}"):
            eventually(lambda: query("count_over_time(foretide_series_score[1m]) > 2"))
            assert query("ALERTS") == []
            server.post(f"{STREAM}/observations", [demand([110], "b")[0] | {"y": 25_000}, *demand([111])])
            [alert] = eventually(lambda: query('ALERTS{alertstate="firing"}'))
            assert (alert["metric"]["alertname"], alert["metric"]["series"]) == ("ForetideAnomaly", "b")
            for panel in json.loads((EXAMPLES / "grafana.json").read_text())["panels"]:
                for target in panel["targets"]:
                    expression = target["expr"].replace("$stream", "shops").replace("$series", "b")
                    assert query(expression.replace("$__rate_interval", "1m")), expression


def test_the_feed_loses_no_row_when_the_server_is_killed_or_a_row_is_bad(tmp_path):
    port, listen = free_port(), f"--listen=127.0.0.1:{free_port()}"
    broker = f"nats://127.0.0.1:{port}"
    rows = [json.dumps(row).encode() for row in demand(range(700))]

    def ask(question):
        async def connected():
            async with await nats.connect(broker) as connection:
                return await question(connection.jetstream())

        # The browser tests leave a loop running in this thread.
        with ThreadPoolExecutor() as pool:
            return pool.submit(asyncio.run, connected()).result()

    async def publish(jetstream, messages):
        await jetstream.add_stream(name="rows", subjects=["rows", "rows.refused"])
        for message in messages:
            await jetstream.publish("rows", message)

    with running("nats-server", "--jetstream", "--addr=127.0.0.1", f"--port={port}", f"--store_dir={tmp_path}/nats"):
        eventually(lambda: socket.create_connection(("127.0.0.1", port)).close() is None)
        ask(lambda jetstream: publish(jetstream, rows[:600]))
        with Server(tmp_path / "state", listen) as first:
            first.put(STREAM, {"model": "naive"})
            with running(sys.executable, EXAMPLES / "from_nats.py", broker, "rows", first.url + STREAM):
                eventually(lambda: first.get(STREAM)["observations"])
                first.kill()
                ask(lambda jetstream: publish(jetstream, [*rows[600:1390], b"{broken", *rows[1390:]]))
                with Server(tmp_path / "state", listen) as second:
                    eventually(lambda: second.get(STREAM)["observations"] == len(rows))
        assert ask(lambda jetstream: jetstream.get_last_msg("rows", "rows.refused")).data == b"{broken"
