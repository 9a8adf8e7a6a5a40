"""Writes this folder's data: two years of made-up daily sales, a plan of promotions, and one more week of sales.

Run it with `pip install numpy pandas && python examples/demand/generate.py`.
"""

from pathlib import Path

import numpy as np
import pandas as pd

FIRST, TODAY, NEXT_WEEK, END = "2022-12-05", "2024-12-16", "2024-12-23", "2025-01-05"
USUAL = {("north", "bread"): 120, ("north", "coffee"): 35, ("south", "bread"): 80, ("south", "coffee"): 50}
WEEKDAYS = np.array([0.9, 0.85, 0.9, 1.0, 1.2, 1.45, 0.7])
PROMOTED_WEEKS, LIFT = 0.15, 1.5


def sales(shop: str, product: str, rng: np.random.Generator) -> pd.DataFrame:
    days = pd.date_range(FIRST, END)
    promo = np.repeat(rng.random(len(days) // 7) < PROMOTED_WEEKS, 7)
    promo |= (product == "coffee") & (days >= TODAY) & (days < NEXT_WEEK)
    christmas = np.select([days.strftime("%m-%d") == day for day in ("12-24", "12-25")], [1.8, 0.0], 1.0)
    drift = np.exp(0.005 * rng.normal(size=len(days)).cumsum())
    expected = USUAL[shop, product] * WEEKDAYS[days.day_of_week] * christmas * drift * np.where(promo, LIFT, 1.0)
    columns = {"date": days, "shop": shop, "product": product, "promo": promo.astype(int)}
    return pd.DataFrame(columns | {"sold": rng.poisson(expected)})


def main() -> None:
    rng = np.random.default_rng(3)
    rows = pd.concat(sales(shop, product, rng) for shop, product in USUAL).sort_values("date", kind="stable")
    tables = {
        "sales.csv": rows[rows.date < TODAY],
        "plan.csv": rows[rows.date >= TODAY].drop(columns="sold"),
        "new-week.csv": rows[(rows.date >= TODAY) & (rows.date < NEXT_WEEK)],
    }
    for name, table in tables.items():
        table.to_csv(Path(__file__).with_name(name), index=False)


if __name__ == "__main__":
    main()
