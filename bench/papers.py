"""The papers' tables, rerun beside their published errors.

    pip install numpy polars
    cargo build --release && python bench/papers.py FOLDER [TABLE ...]

FOLDER holds the files distributed with Autoformer: ETTh1.csv, ETTh2.csv, ETTm1.csv, ETTm2.csv, weather.csv,
exchange_rate.csv and national_illness.csv. Rows whose file is absent are left out. Each cell is our MSE, and then the
published one in brackets.
"""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from harness import evaluate, header, parser, row

LONG, ILI, ONLINE = (96, 192, 336, 720), (24, 36, 48, 60), (1, 24, 48)
SPLITS = {
    "long-horizon": {"ETTh": "8640,2880,2880", "ETTm": "34560,11520,11520"},
    "online": {"ETTh": "2880,720,10800", "ETTm": "11520,2880,43200"},
}


@dataclass
class Line:
    data: str
    model: str
    horizons: tuple[int, ...]
    published: tuple[float, ...] = ()
    # One for all horizons, or one for each.
    lookbacks: tuple[int, ...] = ()
    learner: str = ""
    seeds: int = 1
    settings: dict[str, str] = field(default_factory=dict)


def deeptime(data: str, horizons: tuple[int, ...], multiples: list[int], *published: float, seeds: int = 1) -> Line:
    lookbacks = tuple(multiple * horizon for multiple, horizon in zip(multiples, horizons, strict=True))
    return Line(data, "deeptime", horizons, published, lookbacks, seeds=seeds)


SWITCHES = ("temporal", "frequency", "decompose", "supervise_inputs")
ABLATIONS: list[dict[str, str]] = [{}, *({key: "false"} for key in SWITCHES), {"embed": "32"}]
TABLES = {
    "lamee": [
        Line("ETTm2", "lamee", LONG, (0.177, 0.241, 0.297, 0.397), (96,)),
        Line("weather", "lamee", LONG, (0.153, 0.203, 0.258, 0.330), (96,)),
        Line("national_illness", "lamee", (24, 60), (0.832, 1.469), (36,)),
    ],
    "ablations": [
        *(Line("ETTm2", "lamee", (96,), lookbacks=(96,), settings=settings) for settings in ABLATIONS),
        Line("ETTm2", "deeptime", (96,), lookbacks=(672,), settings={"meta": "false"}),
    ],
    "deeptime": [
        deeptime("ETTm2", LONG, [7, 5, 3, 1], 0.166, 0.225, 0.277, 0.383),
        deeptime("weather", LONG, [9, 7, 3, 5], 0.166, 0.207, 0.251, 0.301),
        deeptime("exchange_rate", LONG, [1, 5, 7, 3], 0.081, 0.151, 0.314, 0.856, seeds=3),
        deeptime("national_illness", ILI, [9, 7, 5, 3], 2.425, 2.231, 2.230, 2.143, seeds=3),
    ],
    "backbones": [
        Line("ETTh1", "dlinear", (96,), (0.379,), (336,)),
        Line("ETTh2", "fits", (96,), (0.271,), (720,)),
        Line("ETTh1", "patchtst", (96,), (0.377,), (336,)),
        Line("ETTh2", "itransformer", (96,), (0.297,), (96,)),
    ],
    "dsof": [
        Line("ETTh2", "dlinear", ONLINE, (0.365, 1.701, 3.082), (96,), "dsof"),
        Line("ETTh2", "fits", ONLINE, (0.375, 1.757, 2.988), (96,), "dsof"),
        Line("ETTh2", "patchtst", (24,), (1.925,), (96,), "dsof", settings={"dropout": "0", "normalise": "false"}),
        Line("ETTh2", "itransformer", (24,), (1.869,), (96,), "dsof", settings={"dropout": "0"}),
        Line("ETTh2", "dlinear", ONLINE, (0.470, 2.269, 3.389), (96,), "frozen"),
        Line("ETTh2", "dlinear", ONLINE, (0.386, 3.038, 6.251), (96,), "dgrad"),
        Line("ETTh2", "dlinear", ONLINE, (0.718, 2.240, 3.457), (96,), "tfcl"),
        Line("ETTh2", "dlinear", ONLINE, (0.385, 1.986, 3.168), (96,), "derpp"),
    ],
    # Beside the lowest error that anyone has published at horizon 96, and the lowest leak-free one in DSOF's table.
    "auto": [
        Line("ETTh1", "auto", LONG, (0.352,)),
        Line("ETTh2", "auto", LONG, (0.268,)),
        Line("ETTm1", "auto", LONG, (0.279,)),
        Line("ETTm2", "auto", LONG, (0.160,)),
        Line("weather", "auto", LONG, (0.141,)),
        Line("ETTh2", "auto", ONLINE, (0.365, 1.701, 2.988), learner="auto"),
        Line("ETTm1", "auto", ONLINE, (0.105, 0.525, 0.695), learner="auto"),
        Line("exchange_rate", "auto", ONLINE, (0.009, 0.093, 0.176), learner="auto"),
        Line("weather", "auto", ONLINE, (0.336, 0.877, 1.308), learner="auto"),
    ],
}


def error(line: Line, path: Path, index: int) -> float:
    protocol = "online" if line.learner else "long-horizon"
    options: list[object] = ["--model", line.model, "--protocol", protocol, "--learner", line.learner or "frozen"]
    if split := SPLITS[protocol].get(line.data[:4]):
        options += ["--split", split]
    if line.lookbacks:
        options += ["--lookback", line.lookbacks[index % len(line.lookbacks)]]
    runs = (evaluate(path, line.horizons[index], *options, "--seed", n, **line.settings) for n in range(line.seeds))
    return float(np.mean([run["mse"] for run in runs]))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("folder", type=Path)
    options.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)} [default: all]")
    args = options.parse_args()
    for table in args.tables or TABLES:
        header("Data", "Model", "Horizons", "MSE", "Mean")
        for line in TABLES[table]:
            if not (path := args.folder / f"{line.data}.csv").exists():
                continue
            ours = [error(line, path, index) for index in range(len(line.horizons))]
            theirs = [f" ({published:.3f})" for published in line.published] + [""] * len(ours)
            cells = ", ".join(f"{mse:.3f}{published}" for mse, published in zip(ours, theirs, strict=False))
            mean = f" ({np.mean(line.published):.3f})" if len(line.published) == len(ours) else ""
            name = " ".join([line.model, line.learner, *(f"{k}={v}" for k, v in line.settings.items())]).strip()
            row(line.data, name, ", ".join(map(str, line.horizons)), cells, f"{np.mean(ours):.3f}{mean}")


if __name__ == "__main__":
    main()
