"""A streamed row of DSOF with each of its larger teachers, beside a lean eager loop in PyTorch.

    pip install numpy polars torch
    cargo build --release && python bench/teachers.py

Both sides have seven channels, a lookback of 96, a horizon of 24, the student, two threads and `f32`. A row is one step
of replay, one temporal-difference step and one forecast. PyTorch is handed its batch ready-made.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from harness import AVX2_ONLY, evaluate, generated, header, parser, row, write
from torch import Tensor, nn
from torch_teachers import TEACHERS, Convolution, OneNet
from training import THREADS, best_seconds, compared

LOOKBACK, HORIZON, CHANNELS, BATCH = 96, 24, 7, 32
ROWS = 500
# Replay starts once this many rows have come. The rows before are all but free, so they are not counted.
IDLE_ROWS = HORIZON + BATCH - 2


def pytorch_row(name: str) -> Callable[[], None]:
    teacher = TEACHERS[name](LOOKBACK, HORIZON, CHANNELS)
    student = nn.Sequential(nn.Linear(LOOKBACK + HORIZON, 16), nn.Linear(16, 16), nn.Linear(16, HORIZON))
    slow = torch.optim.AdamW([*teacher.parameters(), *student.parameters()], 1e-4, amsgrad=True, fused=True)
    fast = torch.optim.AdamW(student.parameters(), 1e-4, amsgrad=True, fused=True)
    convolutions = [module for module in teacher.modules() if isinstance(module, Convolution)]
    x, y = torch.randn(BATCH, CHANNELS, LOOKBACK), torch.randn(BATCH, CHANNELS, HORIZON)
    discounts = 0.9 ** torch.arange(HORIZON)

    def corrected(inputs: Tensor, taught: Tensor) -> Tensor:
        return taught + student(torch.cat([inputs, taught], 2))

    def step() -> None:
        if isinstance(teacher, OneNet):
            with torch.no_grad():
                _, first, second = teacher(x[:1])
            teacher.combine(first, second, y[:1])
        whole, *experts = teacher.train()(x)
        slow.zero_grad()
        torch.autograd.backward([F.mse_loss(each, y) for each in [*(experts or [whole]), corrected(x, whole.detach())]])
        slow.step()
        for convolution in convolutions:
            convolution.follow()
        with torch.no_grad():
            before, now = teacher.eval()(x[:2])[0].split(1)
        fast.zero_grad()
        (discounts * (corrected(x[:1], before) - torch.cat([y[:1, :, :1], now[..., :-1]], 2)) ** 2).mean().backward()
        fast.step()
        with torch.no_grad():
            corrected(x[1:2], now)

    return step


def our_row(name: str, data: Path) -> float:
    options = ["--protocol", "online", "--learner", "dsof", "--lookback", LOOKBACK, "--split", f"300,100,{ROWS}"]
    runs = [
        evaluate(data, HORIZON, "--model", name, *options, "--threads", THREADS, epochs=1, steps=4) for _ in range(2)
    ]
    return min(run["stream_seconds"] / (run["windows"] - IDLE_ROWS) for run in runs)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--avx2", action="store_true", help="hold both sides to AVX2")
    if options.parse_args().avx2 and not AVX2_ONLY.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | AVX2_ONLY)
    torch.set_num_threads(THREADS)
    header("Teacher", "Foretide, ms", "PyTorch", "Times faster")
    with tempfile.TemporaryDirectory() as folder:
        data = write(generated(400 + ROWS, CHANNELS), Path(folder, "wide.csv"))
        for name in TEACHERS:
            row(name, *compared(our_row(name, data), best_seconds(pytorch_row(name))))


if __name__ == "__main__":
    main()
