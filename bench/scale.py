"""Time and peak memory of whole commands on generated data of many shapes, each beside a tenth of its size.

    pip install numpy polars
    cargo build --release && python bench/scale.py [SHAPE ...] [--models NAME ...] [--verbs VERB ...]

Each cell is seconds and megabytes. `update` adds one row to every series of a saved model.
"""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl
from harness import AVX2_ONLY, Run, foretide, generated, header, parser, row, write


@dataclass(frozen=True)
class Shape:
    rows: int
    series: int
    options: tuple[object, ...] = ("-H", 24)
    missing: float = 0.0
    step: str = "h"

    def tenth(self) -> "Shape":
        return replace(self, series=self.series // 10) if self.series > 100 else replace(self, rows=self.rows // 10)

    def tables(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The history, and the next row of each series. Many series make a long table."""
        wide = generated(self.rows + 1, self.series, self.missing, self.step)
        history, new = (
            part.unpivot(index="ds", variable_name="unique_id", value_name="y") if self.series > 1000 else part
            for part in (wide.head(-1), wide.tail(1))
        )
        return history, new


SHAPES = {
    "small": Shape(1000, 1),
    "long": Shape(10_000_000, 1, step="m"),
    "many": Shape(200, 100_000),
    "wide": Shape(17_544, 862),
    "electricity": Shape(26_304, 321, ("-H", 96, "--lookback", 96)),
    "far": Shape(50_000, 7, ("-H", 1000, "--lookback", 1000)),
    "gappy": Shape(50_000, 20, missing=0.3),
}
VARIANTS: dict[str, tuple[int, dict[str, str]]] = {
    "two threads": (2, {}),
    "one thread": (1, {}),
    "no AVX-512": (2, AVX2_ONLY),
}


def measure(shape: Shape, verb: str, model: str, variant: str, folder: Path) -> Run:
    data, new, saved = (folder / f"{shape.rows}x{shape.series}-{name}" for name in ("all.csv", "new.csv", model))
    if not data.exists():
        for table, path in zip(shape.tables(), (data, new), strict=True):
            write(table, path)
    fitting, output = [data, "--model", model, *shape.options], ["--level", 80, "-o", folder / "out.csv"]
    commands = {
        "forecast": ["forecast", *fitting, *output],
        "backtest": ["backtest", *fitting, "--windows", 2, *output],
        "fit": ["fit", *fitting, "-o", saved],
        "update": ["update", saved, new],
        "from": ["forecast", "--from", saved, *output],
    }
    if verb in ("update", "from") and not saved.exists():
        foretide(*commands["fit"])
    threads, environment = VARIANTS[variant]
    return foretide(*commands[verb], "--threads", threads, environment=environment)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("shapes", nargs="*", metavar="SHAPE", help=f"any of {', '.join(SHAPES)} [default: all]")
    options.add_argument("--models", nargs="+", default=["auto"])
    options.add_argument("--verbs", nargs="+", default=["forecast"], help="forecast, backtest, fit, update or from")
    options.add_argument(
        "--variants", action="store_true", help="also time the tenth on one thread and without AVX-512"
    )
    args = options.parse_args()
    others = list(VARIANTS)[1:] if args.variants else []
    header("Rows x series", "Model", "Verb", "Whole", "A tenth", *(f"A tenth, {variant}" for variant in others))
    for name in args.shapes or SHAPES:
        shape = SHAPES[name]
        cases = [(shape, "two threads"), *((shape.tenth(), variant) for variant in ["two threads", *others])]
        with tempfile.TemporaryDirectory() as folder:
            for model, verb in ((model, verb) for model in args.models for verb in args.verbs):
                runs = [measure(size, verb, model, variant, Path(folder)) for size, variant in cases]
                cells = (f"{run.seconds:.2f} s, {run.megabytes:,.0f} MB" for run in runs)
                row(f"{name}: {shape.rows:,} x {shape.series:,}", model, verb, *cells)


if __name__ == "__main__":
    main()
