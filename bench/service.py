"""Forecast requests a second on loopback beside FastAPI and PyTorch, then latency under writes and during a refit,
durable rows a second, and memory.

    apt-get install wrk; pip install fastapi 'uvicorn[standard]' orjson numpy torch
    cargo build --release && python bench/service.py

Both servers get one thread, and wrk another. Each request asks for one series' next 24 steps from a LAMEE of the same
shape, and gets the same JSON. The peer's weights are untrained, which costs it no time. Linux only.
"""

import argparse
import http.client
import json
import multiprocessing
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

LOOKBACK, HORIZON, LAYERS, FREQUENCIES, STEPS = 96, 24, 2, 32, 200
STREAM = "/v1/streams/bench"

# Foretide remembers an answer by its query. Empty parameters make each query new, so that each forecast is computed.
REQUESTS = """
local sent = 0
function request()
  sent = sent + 1
  return wrk.format("GET", "{stream}/forecast?id=s" .. sent % {series} .. string.rep("&", {padding}))
end
function done(summary, latency)
  local errors = summary.errors.status + summary.errors.read + summary.errors.timeout
  print(summary.requests, summary.duration, latency:percentile(50), latency:percentile(99), errors)
end
"""


def serve_peer(listener: socket.socket, series: int) -> None:
    import orjson
    import torch
    import uvicorn
    from fastapi import FastAPI, Response
    from torch.nn import functional

    torch.set_num_threads(1)
    length = LOOKBACK + HORIZON
    temporal = [torch.randn(length, length) / length for _ in range(LAYERS)]
    spectral = [torch.randn(FREQUENCIES, FREQUENCIES, dtype=torch.cfloat) / FREQUENCIES for _ in range(LAYERS)]

    def lamee(window: torch.Tensor) -> torch.Tensor:
        mean, deviation = window.mean(), window.std() + 1e-5
        t = f = functional.pad((window - mean) / deviation, (0, HORIZON))
        trends = torch.zeros(length)
        for layer in range(LAYERS):
            t = t + functional.gelu(t @ temporal[layer])
            f = f + functional.gelu(torch.fft.irfft(torch.fft.rfft(f)[:FREQUENCIES] @ spectral[layer], length))
            if layer + 1 < LAYERS:
                trend = functional.avg_pool1d(f[None], 25, 1, 12)[0]
                trends, f = trends + trend, f - trend
        return (trends + f + t)[LOOKBACK:] * deviation + mean

    windows = {f"s{number}": torch.randn(LOOKBACK) for number in range(series)}
    times, app = stamps(range(STEPS, STEPS + HORIZON)), FastAPI()

    @app.get(f"{STREAM}/forecast")
    async def forecast(id: str) -> Response:
        with torch.inference_mode():
            values = lamee(windows[id]).tolist()
        rows = [{"unique_id": id, "ds": time, "lamee": value} for time, value in zip(times, values, strict=True)]
        return Response(orjson.dumps(rows), media_type="application/json")

    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])


def stamps(steps: range) -> list[str]:
    return [str(np.datetime64("2024-01-01T00:00:00") + np.timedelta64(step, "h")).replace("T", " ") for step in steps]


def rows(numbers: range, steps: range) -> bytes:
    noise = np.random.default_rng(steps.start).normal(size=(len(steps), len(numbers)))
    values = 20 + noise + 5 * np.sin(np.array(steps)[:, None] * np.pi / 12 + np.array(numbers))
    lines = (
        f"s{number},{time},{value:.2f}\n"
        for time, row in zip(stamps(steps), values.tolist(), strict=True)
        for number, value in zip(numbers, row, strict=True)
    )
    return ("unique_id,ds,y\n" + "".join(lines)).encode()


@dataclass
class Target:
    address: str
    pid: int
    series: int
    seconds: int

    def call(self, method: str, path: str = "", body: bytes | None = None) -> Any:
        connection = http.client.HTTPConnection(self.address, timeout=600)
        connection.request(method, STREAM + path, body, {"Content-Type": "text/csv"})
        response = connection.getresponse()
        answer = json.load(response)
        connection.close()
        if response.status >= 300:
            raise RuntimeError(answer)
        return answer

    def write(self, steps: range) -> None:
        for first in range(steps.start, steps.stop, 50):
            self.call("POST", "/observations", rows(range(self.series), range(first, min(first + 50, steps.stop))))

    def settle(self) -> None:
        while self.call("GET")["fitting"]:
            time.sleep(0.2)

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, field: str) -> int:
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) // 1024 for line in lines if line.startswith(field))

    def load(self, name: str, repeats: bool = False) -> tuple[float, float]:
        """Prints a row of the table, and returns the requests a second and a CPU second."""
        padding = "0" if repeats else f"math.floor(sent / {self.series})"
        with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
            script.write(REQUESTS.format(stream=STREAM, series=self.series, padding=padding))
            script.flush()
            command = ["wrk", "-t1", "-c8", f"-d{self.seconds}s", "-s", script.name, f"http://{self.address}"]
            before = self.cpu_seconds()
            report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        requests, microseconds, median, tail, errors = map(float, report.splitlines()[-1].split())
        if errors:
            raise RuntimeError(report)
        rates = requests / microseconds * 1e6, requests / (self.cpu_seconds() - before)
        print(f"| {name} | {rates[0]:,.0f} | {rates[1]:,.0f} | {median / 1e3:.2f} | {tail / 1e3:.2f} |", flush=True)
        return rates


@contextmanager
def writing(target: Target, writers: int, size: int, first: int, pause: float = 0) -> Iterator[Callable[[], int]]:
    """Writers that each post `size` rows at a time for series of their own. Gives the count of rows acknowledged."""
    stop, acknowledged = Event(), [0] * writers

    def write(writer: int) -> None:
        connection = http.client.HTTPConnection(target.address, timeout=600)
        share = target.series // writers // size
        for step, part in ((step, part) for step in count(first) for part in range(share)):
            if stop.wait(pause):
                return
            start = (writer * share + part) * size
            body = rows(range(start, start + size), range(step, step + 1))
            connection.request("POST", f"{STREAM}/observations", body, {"Content-Type": "text/csv"})
            acknowledged[writer] += json.load(connection.getresponse())["values"]["added"]

    with ThreadPoolExecutor(writers) as pool:
        runs = [pool.submit(write, writer) for writer in range(writers)]
        try:
            yield lambda: sum(acknowledged)
        finally:
            stop.set()
    for run in runs:
        run.result()


def measure_peer(series: int, seconds: int) -> tuple[float, float]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        peer = multiprocessing.Process(target=serve_peer, args=(listener, series))
        peer.start()
        target = Target(f"127.0.0.1:{listener.getsockname()[1]}", peer.pid or 0, series, seconds)
    try:
        for _ in range(20):
            target.call("GET", "/forecast?id=s0")
        return target.load("FastAPI and PyTorch")
    finally:
        peer.kill()


def measure(target: Target, effort: float, peer: tuple[float, float]) -> None:
    shape = {"layers": LAYERS, "frequencies": FREQUENCIES, "mix": False}
    settings = {"horizon": HORIZON, "model": "lamee", "lookback": LOOKBACK, "effort": effort, "set": shape}
    target.call("PUT", body=json.dumps(settings).encode())
    target.write(range(STEPS))
    target.settle()
    resting = target.megabytes("VmRSS")
    ours = target.load("Foretide, computing each forecast")
    with writing(target, writers=1, size=10, first=STEPS, pause=0.01):
        target.load("Foretide, while up to 1,000 rows a second are written")
    target.load("Foretide, remembering each forecast until the next row", repeats=True)

    fits, step = target.call("GET")["fits"], STEPS + 50
    while target.call("GET")["fits"] == fits:
        target.write(range(step, step + 10))
        step += 10
    target.load("Foretide, while a refit runs")
    if not target.call("GET")["fitting"]:
        print("The refit ended early; raise --effort.")
    target.settle()
    print(f"\nFrom the first two rows: {ours[0] / peer[0]:.1f}x a second, and {ours[1] / peer[1]:.1f}x a CPU second.")
    print(f"Memory, {target.series:,} series: {resting} MB after the fit, {target.megabytes('VmHWM')} MB at its peak.")

    print("\n| Writers | Rows in a batch | Durable and learned rows a second |\n|---|---|---|")
    for number, (writers, size) in enumerate([(1, 1), (8, 1), (1, 100), (1, target.series)]):
        with writing(target, writers, size, first=step + 100 * number) as acknowledged:
            time.sleep(target.seconds)
            print(f"| {writers} | {size:,} | {acknowledged() / target.seconds:,.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--foretide", default="target/release/foretide")
    parser.add_argument("--series", type=int, default=10_000)
    parser.add_argument("--seconds", type=int, default=5, help="of each measurement")
    parser.add_argument("--effort", type=float, default=0.2, help="of the fits")
    parser.add_argument("--folder", default=".", help="where the state is kept meanwhile; it should be a real disk")
    args = parser.parse_args()

    print("| Server | Requests a second | A CPU second | p50, ms | p99, ms |\n|---|---|---|---|---|")
    peer = measure_peer(args.series, args.seconds)
    with tempfile.TemporaryDirectory(dir=args.folder) as state:
        command = [args.foretide, "serve", "--state", state, "--listen", "127.0.0.1:0", "--threads", "1", "--json"]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as server:
            try:
                address = json.loads(next(iter(server.stderr or [])))["url"].removeprefix("http://")
                measure(Target(address, server.pid, args.series, args.seconds), args.effort, peer)
            finally:
                server.kill()


if __name__ == "__main__":
    main()
