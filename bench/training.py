"""A training step of each network beside the same model in PyTorch, and one forecast from a loaded LAMEE.

    pip install numpy polars torch
    cargo build --release --bins --examples && python bench/training.py

Both sides use two threads. Foretide's step includes cutting its batch; PyTorch is handed one ready-made. The share of
peak counts the arithmetic of PyTorch's matrix products, so it can pass 100% where Foretide needs fewer.
"""

import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import torch
from harness import RELEASE, evaluate, foretide, generated, header, parser, row, write
from torch.utils.flop_counter import FlopCounterMode
from torch_models import MODELS

THREADS = 2
HORIZON = 96


def sizes(model: str) -> tuple[int, int]:
    """The lookback and the batch."""
    return (672, 256) if model == "deeptime" else (96, 32)


def best_seconds(work: Callable[[], object]) -> float:
    work()
    timer = timeit.Timer(work)
    calls, first = timer.autorange()
    return min(first, *timer.repeat(3, calls)) / calls


def pytorch_step(name: str, channels: int, compiled: bool = False, bf16: bool = False) -> Callable[[], None]:
    torch.compiler.reset()
    lookback, batch = sizes(name)
    model, window = MODELS[name](lookback, HORIZON, channels), torch.randn(batch, channels, lookback + HORIZON)
    x, optimiser = window[..., :lookback].contiguous(), torch.optim.Adam(model.parameters(), 1e-4, fused=True)

    def loss() -> torch.Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            output = model(x).float()
        return torch.nn.functional.mse_loss(output, window[..., -output.shape[-1] :])

    forward = torch.compile(loss) if compiled else loss

    def step() -> None:
        optimiser.zero_grad()
        forward().backward()
        optimiser.step()

    return step


def our_step(name: str, channels: int, steps: int, folder: Path) -> float:
    lookback, batch = sizes(name)
    train = lookback + HORIZON + batch * steps
    data = write(generated(train + 2 * HORIZON, channels), folder / "wide.csv")
    options = ["--model", name, "--lookback", lookback, "--split", f"{train},{HORIZON},{HORIZON}", "--threads", THREADS]
    settings = {"epochs": 2, "batch": batch, "steps": steps} | ({"mix": "true"} if name == "lamee" else {})
    runs = [evaluate(data, HORIZON, *options, **settings) for _ in range(3)]
    return min(run["train_seconds"] / run["train_steps"] for run in runs)


def training(names: list[str], widths: list[int], folder: Path) -> None:
    products = subprocess.run([RELEASE / "examples/products"], capture_output=True, text=True, check=True).stdout
    peak = THREADS * float(products.split()[1]) * 1e9
    print(f"Measured peak: {peak / 1e9:.0f} GFLOP/s")
    header("Model", "Channels", "Foretide, ms", "Eager", "Compiled", "Compiled bf16", "Times faster", "Share of peak")
    for name in names:
        for channels in widths:
            with FlopCounterMode(display=False) as counter:
                pytorch_step(name, channels)()
            eager, compiled = (best_seconds(pytorch_step(name, channels, compiled)) for compiled in (False, True))
            bf16 = f"{1e3 * best_seconds(pytorch_step(name, channels, True, True)):.2f}" if name == "lamee" else ""
            ours = our_step(name, channels, min(max(int(0.5 / eager), 4), 500), folder)
            times = (f"{1e3 * seconds:.2f}" for seconds in (ours, eager, compiled))
            share = counter.get_total_flops() / ours / peak
            row(name, channels, *times, bf16, f"{min(eager, compiled) / ours:.1f}", f"{share:.0%}")


def forecasting(folder: Path) -> None:
    data, path = write(generated(1000, 7), folder / "wide.csv"), folder / "lamee.foretide"
    foretide("fit", data, "-H", HORIZON, "--model", "lamee", "--lookback", 96, "--set", "mix=true", "-o", path)
    ours = float(subprocess.run([RELEASE / "examples/latency", path], capture_output=True, check=True).stdout)
    model, x = MODELS["lamee"](96, HORIZON, 7).eval(), torch.randn(1, 7, 96)
    compiled = torch.compile(model)
    with torch.inference_mode():
        theirs = [1e6 * best_seconds(work) for work in (lambda: model(x), lambda: compiled(x))]
    header("One forecast of 7 channels", "Foretide, µs", "Eager", "Compiled", "Times faster")
    row("lamee", *(f"{time:.0f}" for time in (ours, *theirs)), " and ".join(f"{time / ours:.1f}" for time in theirs))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--models", nargs="*", choices=MODELS, default=list(MODELS))
    options.add_argument("--channels", nargs="+", type=int, default=[7, 321])
    args = options.parse_args()
    torch.set_num_threads(THREADS)
    with tempfile.TemporaryDirectory() as folder:
        training(args.models, args.channels, Path(folder))
        if "lamee" in args.models:
            forecasting(Path(folder))


if __name__ == "__main__":
    main()
