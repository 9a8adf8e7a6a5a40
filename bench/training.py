"""A training step of each network beside the same model in PyTorch, and one forecast from a loaded LAMEE.

    pip install numpy polars torch
    cargo build --release --bins --examples && python bench/training.py

Both sides use two threads and the same precision. PyTorch is compiled, or eager if that is faster in f32. Our step
includes cutting its batch; PyTorch is handed one ready-made. The share of peak counts the arithmetic of PyTorch's
matrix products, so it can pass 100% where Foretide needs fewer.
"""

import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import torch
from harness import AVX2_ONLY, RELEASE, evaluate, foretide, generated, header, kernel_speeds, parser, row, write
from torch.utils.flop_counter import FlopCounterMode
from torch_models import MODELS

THREADS = 2
HORIZON = 96
# The settings that make our model the one that PyTorch runs.
AS_PUBLISHED: dict[str, dict[str, object]] = {
    "lamee": {"mix": "true", "layers": 2, "frequencies": 32},
    "deeptime": {"band": 0},
}
ROUNDING = ["lamee", "deeptime", "itransformer"]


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


def our_step(name: str, channels: int, steps: int, folder: Path, bf16: bool) -> float:
    lookback, batch = sizes(name)
    train = lookback + HORIZON + batch * steps
    data = write(generated(train + 2 * HORIZON, channels), folder / "wide.csv")
    options = ["--model", name, "--lookback", lookback, "--split", f"{train},{HORIZON},{HORIZON}", "--threads", THREADS]
    settings = {"epochs": 2, "batch": batch, "steps": steps} | AS_PUBLISHED.get(name, {})
    environment = {} if bf16 else {"FORETIDE_NO_BF16": "1"}
    runs = [evaluate(data, HORIZON, *options, environment=environment, **settings) for _ in range(3)]
    return min(run["train_seconds"] / run["train_steps"] for run in runs)


def race(name: str, channels: int, folder: Path, bf16: bool) -> tuple[float, float]:
    """The seconds of our step, and of PyTorch's."""
    forms = [True] if bf16 else [False, True]
    theirs = min(best_seconds(pytorch_step(name, channels, compiled, bf16)) for compiled in forms)
    return our_step(name, channels, min(max(int(0.5 / theirs), 4), 500), folder, bf16), theirs


def compared(ours: float, theirs: float) -> list[str]:
    return [f"{1e3 * ours:.2f}", f"{1e3 * theirs:.2f}", f"{theirs / ours:.1f}"]


def training(names: list[str], widths: list[int], folder: Path) -> None:
    instruction_set, peak = next(iter(kernel_speeds({}).items()))
    theirs = torch.backends.cpu.get_cpu_capability()
    print(f"Foretide runs on {instruction_set}, with a peak of {THREADS * peak:.0f} GFLOP/s; PyTorch runs on {theirs}")
    has_bf16 = instruction_set == "AVX-512" and "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    rounded = ["Foretide bf16", "PyTorch bf16", "Times faster"] if has_bf16 else []
    header("Model", "Channels", "Foretide, ms", "PyTorch", "Times faster", "Share of peak", *rounded)
    for name in names:
        for channels in widths:
            with FlopCounterMode(display=False) as counter:
                pytorch_step(name, channels)()
            ours, theirs = race(name, channels, folder, bf16=False)
            cells = [*compared(ours, theirs), f"{counter.get_total_flops() / ours / (THREADS * peak * 1e9):.0%}"]
            if has_bf16:
                cells += compared(*race(name, channels, folder, bf16=True)) if name in ROUNDING else [""] * 3
            row(name, channels, *cells)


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
    options.add_argument("--avx2", action="store_true", help="hold both sides to AVX2")
    args = options.parse_args()
    if args.avx2 and not AVX2_ONLY.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | AVX2_ONLY)
    torch.set_num_threads(THREADS)
    with tempfile.TemporaryDirectory() as folder:
        training(args.models, args.channels, Path(folder))
        if "lamee" in args.models:
            forecasting(Path(folder))


if __name__ == "__main__":
    main()
