"""Totals that add up: beside hierarchicalforecast on Australian tourism, and at the size of M5.

    pip install numpy pandas polars pyarrow hierarchicalforecast statsforecast
    cargo build --release && python bench/totals.py [TOURISM.csv]

The tourism table has the columns Quarter, Region, State, Purpose and Trips. Both sides forecast its last four years,
one at a time. The peer fits AutoETS to every series and total, and reconciles by MinT. Its time leaves out its imports.
"""

import io
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from harness import foretide, header, parser, row

HORIZON, WINDOWS = 4, 4
IDS = ["State", "Region", "Purpose"]
LEVELS = [[], ["State"], ["Purpose"], ["State", "Purpose"], ["State", "Region"]]
M5_LEVELS = (
    "all,state,store,category,department,state/category,state/department,store/category,store/department,"
    "item,item/state"
)


def scores(rows: pd.DataFrame, model: str) -> list[str]:
    """The root mean squared error at each level, from the grand total down."""
    squares = ((rows[model] - rows.y) ** 2).groupby(rows.level).mean()
    return [f"{squares['/'.join(level)] ** 0.5:.2f}" for level in [*LEVELS, IDS]]


def ours(data: Path) -> None:
    totals = ",".join("/".join(level) or "all" for level in LEVELS)
    run = foretide("backtest", data, "--id", ",".join(IDS), "-H", HORIZON, "--windows", WINDOWS, "--totals", totals)
    rows = pd.read_csv(io.StringIO(run.output)).rename(columns={"Trips": "y"})
    rows["level"] = ["/".join(np.array(IDS)[kept]) for kept in (rows[IDS] != "(all)").to_numpy()]
    row("Foretide", *scores(rows, "auto"), f"{run.seconds:.1f}")


def theirs(data: Path) -> None:
    from hierarchicalforecast.core import HierarchicalReconciliation
    from hierarchicalforecast.methods import MinTrace
    from hierarchicalforecast.utils import aggregate
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    start = time.perf_counter()
    table = pd.read_csv(data).rename(columns={"Trips": "y"}).assign(Country="Australia")
    table["ds"] = pd.PeriodIndex(table.Quarter.str.replace(" ", ""), freq="Q").to_timestamp()
    series, sums, tags = aggregate(table, [["Country", *level] for level in [*LEVELS, IDS]])
    reconciler = HierarchicalReconciliation([MinTrace("mint_shrink")])
    blocks = []
    for first in np.sort(series.ds.unique())[-HORIZON * WINDOWS :: HORIZON]:
        models = StatsForecast([AutoETS(season_length=4)], freq="QS", n_jobs=-1)
        base = models.forecast(HORIZON, series[series.ds < first], fitted=True)
        blocks.append(reconciler.reconcile(Y_hat_df=base, Y_df=models.forecast_fitted_values(), S_df=sums, tags=tags))
    seconds = time.perf_counter() - start
    rows = pd.concat(blocks).merge(series)
    levels = {name: tag.removeprefix("Country").lstrip("/") for tag, names in tags.items() for name in names}
    row(
        "hierarchicalforecast",
        *scores(rows.assign(level=rows.unique_id.map(levels)), blocks[0].columns[-1]),
        f"{seconds:.1f}",
    )


def like_m5(path: Path, items: int = 3049, stores: int = 10, days: int = 1900) -> Path:
    """Counts with a weekly cycle, laid out as M5 is: a row for each item in each store, and a column for each day."""
    rng = np.random.default_rng(0)
    item, store = np.repeat(np.arange(items), stores), np.tile(np.arange(stores), items)
    cycle = (1 + 0.3 * np.sin(2 * np.pi * np.arange(days) / 7)) * rng.lognormal(0, 0.05, days)
    sold = rng.poisson(rng.lognormal(-0.3, 1.1, (len(item), 1)) * cycle).astype(np.int16)
    groups = {"item": item, "store": store, "state": store % 3, "department": item % 7, "category": item % 7 % 3}
    ids = pl.DataFrame({name: np.char.add(f"{name}-", values.astype(str)) for name, values in groups.items()})
    dates = (np.datetime64("2011-01-29") + np.arange(days)).astype(str)
    ids.hstack(pl.DataFrame(sold, list(dates), orient="row")).write_csv(path)
    return path


def main() -> None:
    options = parser(__doc__)
    options.add_argument("tourism", nargs="?", type=Path)
    options.add_argument("--no-m5", action="store_true")
    args = options.parse_args()
    if args.tourism:
        header("RMSE", "Total", *("/".join(level) for level in [*LEVELS[1:], IDS]), "Seconds")
        ours(args.tourism)
        theirs(args.tourism)
    if not args.no_m5:
        with tempfile.TemporaryDirectory() as folder:
            data, out = like_m5(Path(folder, "sales.csv")), Path(folder, "out.parquet")
            run = foretide(
                "forecast", data, "--id", "item,store", "-H", 28, "--level", 80, "--totals", M5_LEVELS, "-o", out
            )
            header("Series and totals", "Seconds", "Peak memory, MB")
            row(f"{len(pl.read_parquet(out)) // 28:,}", f"{run.seconds:.0f}", f"{run.megabytes:.0f}")


if __name__ == "__main__":
    main()
