"""Running `foretide serve` on a free loopback port, and talking to it."""

import http.client
import json
import math
import os
import subprocess
import threading
import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

FORETIDE = os.environ.get("FORETIDE", str(Path(__file__).parents[2] / "target/release/foretide"))
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "FORETIDE_TOKEN"}


def foretide(*args):
    return subprocess.run([FORETIDE, *map(str, args)], capture_output=True, text=True, env=ENVIRONMENT, timeout=120)


def hour(step):
    return str(datetime(2024, 1, 1) + timedelta(hours=step))


def demand(steps, shops="ab"):
    """Hourly rows with a daily cycle, and noise that depends only on the shop and the step."""

    def sold(shop, step):
        return round(50 + 20 * math.sin(step * math.pi / 12 + ord(shop)) + 4 * math.sin(step**2 * ord(shop)), 2)

    return [{"shop": shop, "ds": hour(step), "y": sold(shop, step)} for step in steps for shop in shops]


def as_csv(rows):
    return "".join(",".join(map(str, cells)) + "\n" for cells in [rows[0], *(row.values() for row in rows)])


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    def ok(self):
        assert 200 <= self.status < 300, (self.status, self.body)
        return self.json if self.headers["Content-Type"] == "application/json" else self.body


class Server:
    def __init__(self, state, *options, token=None, **popen):
        self.state, self.token, self.logs = state, token, []
        listen = [] if any(str(option).startswith("--listen") for option in options) else ["--listen", "127.0.0.1:0"]
        command = [FORETIDE, "serve", "--state", state, *listen, "--json", *options]
        environment = ENVIRONMENT | ({"FORETIDE_TOKEN": token} if token else {})
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment, **popen)
        for line in self.process.stderr:
            self.logs.append(line)
            if '"listening"' in line:
                break
        else:
            raise RuntimeError(f"the server did not start: {self.logs}")
        self.url = json.loads(line)["url"]
        self.address = self.url.removeprefix("http://")
        self.reader = threading.Thread(target=lambda: [self.logs.append(line) for line in self.process.stderr])
        self.reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        self.process.kill()
        self.wait()

    def stop(self):
        self.process.terminate()
        assert self.wait() == 0

    def wait(self):
        status = self.process.wait(60)
        self.reader.join()
        self.process.stderr.close()
        return status

    def call(self, method, path, body=None, headers=None):
        """Text is sent as CSV, bytes as they are, and anything else as JSON."""
        kind = {str: "text/csv", bytes: "application/octet-stream"}.get(type(body), "application/json")
        body = json.dumps(body) if isinstance(body, dict | list) else body
        usual = {"Content-Type": kind} | ({"Authorization": f"Bearer {self.token}"} if self.token else {})
        connection = http.client.HTTPConnection(self.address, timeout=120)
        try:
            connection.request(method, path, body.encode() if isinstance(body, str) else body, usual | (headers or {}))
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path):
        return self.call("GET", path).ok()

    def put(self, path, body):
        return self.call("PUT", path, body).ok()

    def post(self, path, body, headers=None):
        return self.call("POST", path, body, headers).ok()

    def settled(self, stream):
        """The stream's status once no fit is due."""
        for _ in range(2400):
            if not (status := self.get(stream))["fitting"]:
                return status
            time.sleep(0.05)
        raise TimeoutError(status)
