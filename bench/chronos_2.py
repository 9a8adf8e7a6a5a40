"""Chronos-2 on Foretide's kernels beside the reference on PyTorch: agreement, error, speed, memory and a cold start.

    pip install numpy polars chronos-forecasting
    cargo build --release --bins --examples && python bench/chronos_2.py [WIDE.csv]

Both get the same contexts, cut from the columns of a wide table. Without a file, series are generated. Times leave out
loading, except in the cold start, which is a whole process that forecasts one series. Differences are from the
reference in `f32`, in deviations of the context.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from harness import RELEASE, foretide, generated, header, measure, parser, row, write
from huggingface_hub import snapshot_download

REPOSITORY = "amazon/chronos-2"
#: Groups, variates in each, steps of context and of horizon.
SHAPES = [(256, 1, 96, 12), (64, 1, 512, 24), (16, 1, 2048, 48), (4, 4, 2048, 48), (4, 1, 8192, 96)]


def reference(precision: str, horizon: str, contexts: str) -> None:
    """Does what the example `contexts` does, in a process of its own. It takes the better of two batch sizes."""
    import torch
    from chronos import BaseChronosPipeline

    pipeline = BaseChronosPipeline.from_pretrained(REPOSITORY, device_map="cpu", dtype=getattr(torch, precision))
    inputs = [torch.tensor(group["past"]) for group in json.loads(Path(contexts).read_text())]
    times = []
    for batch in (16, 128) if len(inputs) > 1 else (1,):
        start = time.perf_counter()
        quantiles = pipeline.predict(inputs, prediction_length=int(horizon), batch_size=batch)
        times.append(time.perf_counter() - start)
    print(json.dumps({"seconds": min(times), "quantiles": torch.cat(quantiles).transpose(1, 2).tolist()}))


def cut(values: np.ndarray, groups: int, variates: int, length: int) -> np.ndarray:
    """Stretches from all over the table, by group, variate and step."""
    starts = np.linspace(0, values.shape[1] - length, groups).astype(int)
    columns = [(group + np.arange(variates)) % len(values) for group in range(groups)]
    return np.stack([values[own, start : start + length] for own, start in zip(columns, starts, strict=True)])


def compare(values: np.ndarray, shape: tuple[int, int, int, int], folder: Path) -> None:
    groups, variates, context, horizon = shape
    past, truth = np.split(cut(values, groups, variates, context + horizon), [context], axis=2)
    file = folder / "contexts.json"
    file.write_text(
        json.dumps([{"targets": variates, "past": own.tolist(), "future": [[]] * variates} for own in past])
    )
    deviations = past.std(2).reshape(-1, 1, 1) + 1e-9
    ours = [RELEASE / "examples/contexts", snapshot_download(REPOSITORY)]
    theirs = [sys.executable, __file__, "--reference"]
    commands: dict[str, list[Any]] = {
        "PyTorch, f32": [*theirs, "float32"],
        "PyTorch, bf16": [*theirs, "bfloat16"],
        "Foretide, f32": [*ours, "f32"],
        "Foretide, int8": [*ours, "int8"],
    }
    exact = None
    for name, command in commands.items():
        run = measure(*command, horizon, file)
        result = json.loads(run.output)
        quantiles = np.reshape(result["quantiles"], (groups * variates, horizon, -1))
        exact = quantiles if exact is None else exact
        medians = quantiles[..., [quantiles.shape[2] // 2]]
        error = np.mean(np.abs(medians - truth.reshape(-1, horizon, 1)) / deviations)
        difference = np.max(np.abs(quantiles - exact) / deviations)
        figures = f"{result['seconds']:.2f}", f"{run.megabytes:.0f}", f"{error:.4f}", f"{difference:.0e}"
        row(f"{groups} x {variates} x {context}", name, *figures)


def cold_start(values: np.ndarray, folder: Path) -> None:
    series, file = values[0, :512].tolist(), folder / "one.json"
    file.write_text(json.dumps([{"past": [series]}]))
    table = write(pl.DataFrame({"y": series}), folder / "one.csv")
    header("Cold start", "Seconds")
    row("PyTorch", f"{measure(sys.executable, __file__, '--reference', 'float32', 24, file).seconds:.2f}")
    row("Foretide", f"{foretide('forecast', table, '-H', 24, '--model', 'chronos-2').seconds:.2f}")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("data", nargs="?", type=Path)
    options.add_argument("--reference", nargs=3, help="used by the script itself")
    args = options.parse_args()
    if args.reference:
        return reference(*args.reference)
    table = pl.read_csv(args.data, infer_schema_length=None) if args.data else generated(10_000, 7)
    values = table[:, 1:].to_numpy().T.astype(np.float32)
    with tempfile.TemporaryDirectory() as folder:
        header("Groups x variates x context", "Engine", "Seconds", "Peak memory, MB", "Error", "Largest difference")
        for shape in SHAPES:
            compare(values, shape, Path(folder))
        cold_start(values, Path(folder))


if __name__ == "__main__":
    main()
