"""The papers' tables, rerun beside their published errors.

    pip install numpy polars
    cargo build --release && python bench/papers.py FOLDER [TABLE ...]

FOLDER holds the files distributed with Autoformer: ETTh1.csv, ETTh2.csv, ETTm1.csv, ETTm2.csv, weather.csv,
exchange_rate.csv and national_illness.csv. Rows whose file is absent are left out. Each cell is our MSE, the
published one in brackets, and our MAE. The tables `incremental`, `noise` and `cost` have forms of their own.
"""

import json
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
from harness import evaluate, foretide, header, parser, row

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
# The paper's model, with no choice left to validation.
MIXING = {"mix": "true", "layers": "2", "frequencies": "32"}
SIZES = [
    {key: str(size)}
    for key, sizes in {"layers": (3, 4, 5), "reconstruct": (24, 48, 72), "frequencies": (16, 64, 96)}.items()
    for size in sizes
]
DEEPTIME_ABLATIONS: list[dict[str, str]] = [{}, {"meta": "false"}, {"layers": "1"}, {"scale": "0.1"}, {"scale": "20"}]
DSOF_VARIANTS: list[dict[str, str]] = [
    {},
    {"student": "false"},
    {"combined": "true"},
    {"fast": "partial"},
    {"fast": "none"},
    {"discount": "0"},
    {"discount": "1"},
    {"buffer": "100"},
    {"buffer": "1000"},
]
STREAMS = ("ETTh2", "ETTm1", "exchange_rate", "weather")
NOISE = (0.0, 0.25, 0.5, 1.0)
TABLES = {
    "lamee": [
        Line("ETTm2", "lamee", LONG, (0.177, 0.241, 0.297, 0.397), (96,)),
        Line("weather", "lamee", LONG, (0.153, 0.203, 0.258, 0.330), (96,)),
        Line("national_illness", "lamee", (24, 60), (0.832, 1.469), (36,)),
    ],
    "ablations": [
        *(Line("national_illness", "lamee", (24, 36), (), (36,), seeds=3, settings=MIXING | it) for it in ABLATIONS),
        *(Line("weather", "lamee", (96,), (), (96,), settings=MIXING | it) for it in ABLATIONS),
    ],
    "sensitivity": [Line("ETTm2", "lamee", (96,), (), (96,), settings=MIXING | it) for it in SIZES],
    "deeptime-ablations": [Line("ETTm2", "deeptime", (96,), (), (672,), settings=it) for it in DEEPTIME_ABLATIONS],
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
    "learners": [
        *(
            Line(data, "dlinear", (24,), (), (96,), it)
            for data in STREAMS
            for it in ("frozen", "dgrad", "tfcl", "derpp")
        ),
        *(Line(data, "dlinear", (24,), (), (96,), "dsof", settings=it) for data in STREAMS for it in DSOF_VARIANTS),
        Line("ETTh2", "dlinear", ONLINE, (0.386, 3.038, 6.251), (96,), "dgrad", settings={"fast_rate": "0.0007"}),
    ],
    "teachers": [
        Line(data, model, (24,), (published,), (96,), "dsof")
        for data, cells in {"ETTh2": (3.114, 2.363, 2.127), "exchange_rate": (0.120, 0.152, 0.127)}.items()
        for model, published in zip(("fsnet", "onenet", "nstransformer"), cells, strict=True)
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


def errors(line: Line, path: Path, index: int) -> tuple[float, float]:
    """The MSE and the MAE."""
    protocol = "online" if line.learner else "long-horizon"
    options: list[object] = ["--model", line.model, "--protocol", protocol, "--learner", line.learner or "frozen"]
    if split := SPLITS[protocol].get(line.data[:4]):
        options += ["--split", split]
    if line.lookbacks:
        options += ["--lookback", line.lookbacks[index % len(line.lookbacks)]]
    runs = (evaluate(path, line.horizons[index], *options, "--seed", n, **line.settings) for n in range(line.seeds))
    return tuple(np.mean([(run["mse"], run["mae"]) for run in runs], axis=0))


def compare(lines: list[Line], folder: Path) -> None:
    header("Data", "Model", "Horizons", "MSE", "Mean", "MAE")
    for line in lines:
        if not (path := folder / f"{line.data}.csv").exists():
            continue
        ours, absolute = zip(*(errors(line, path, index) for index in range(len(line.horizons))), strict=True)
        theirs = [f" ({published:.3f})" for published in line.published] + [""] * len(ours)
        cells = ", ".join(f"{mse:.3f}{published}" for mse, published in zip(ours, theirs, strict=False))
        mean = f" ({np.mean(line.published):.3f})" if len(line.published) == len(ours) else ""
        name = " ".join([line.model, line.learner, *(f"{k}={v}" for k, v in line.settings.items())]).strip()
        horizons, maes = ", ".join(map(str, line.horizons)), ", ".join(f"{mae:.3f}" for mae in absolute)
        row(line.data, name, horizons, cells, f"{np.mean(ours):.3f}{mean}", maes)


def incremental(folder: Path) -> None:
    header("Data", "Model", "MSE of each round", "Mean MSE", "Mean MAE")
    for data in ("ETTm2", "weather"):
        for model, settings in [("lamee", MIXING), ("dlinear", {})]:
            options = ["--model", model, "--protocol", "incremental", "--lookback", 96]
            run = evaluate(folder / f"{data}.csv", 96, *options, environment=None, **settings)
            rounds = ", ".join(f"{each['mse']:.3f}" for each in run["rounds"])
            row(data, model, rounds, f"{run['mse']:.3f}", f"{run['mae']:.3f}")


def noise(folder: Path) -> None:
    """Adds normal noise to the test rows alone. The targets get it too, so its variance is taken off the MSE."""
    clean, (train, validation, test) = pl.read_csv(folder / "ETTm2.csv"), (34560, 11520, 11520)
    values = clean[:, 1:].to_numpy()
    draws = np.random.default_rng(0).normal(size=values.shape) * values[:train].std(0)
    draws[: train + validation] = 0
    header("ETTm2, noise in deviations", *NOISE)
    for name, settings in [("lamee", MIXING), ("decompose=false", MIXING | {"decompose": "false"})]:
        cells = []
        for size in NOISE:
            with tempfile.NamedTemporaryFile(suffix=".csv") as file:
                clean.with_columns(pl.DataFrame(values + size * draws, clean.columns[1:])).write_csv(file.name)
                options = ["--model", "lamee", "--lookback", 96, "--split", f"{train},{validation},{test}"]
                cells.append(evaluate(Path(file.name), 96, *options, environment=None, **settings)["mse"] - size**2)
        row(name, *(f"{cell:.3f}" for cell in cells))


def cost(folder: Path) -> None:
    """DeepTime's training step and peak memory."""
    header("Lookback", "Horizon", "A step, ms", "Peak memory, MB")
    for lookback, horizon in [(48, 48), (336, 48), (720, 48), (1440, 48), (48, 336), (48, 720), (48, 1440)]:
        options = ["--model", "deeptime", "--lookback", lookback, "-H", horizon, "--split", "20000,1500,1500"]
        settings = ["--set", "epochs=1", "--set", "width=256"]
        run = foretide("evaluate", folder / "ETTm2.csv", *options, *settings, "--json")
        result = json.loads(run.output)
        row(lookback, horizon, f"{1e3 * result['train_seconds'] / result['train_steps']:.1f}", f"{run.megabytes:.0f}")


OTHERS = {"incremental": incremental, "noise": noise, "cost": cost}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("folder", type=Path)
    options.add_argument(
        "tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES | OTHERS)} [default: all]"
    )
    args = options.parse_args()
    for table in args.tables or TABLES | OTHERS:
        if table in OTHERS:
            OTHERS[table](args.folder)
        else:
            compare(TABLES[table], args.folder)


if __name__ == "__main__":
    main()
