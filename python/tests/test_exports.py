"""Files and frames as other tools write them."""

import decimal
import uuid

import foretide
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

DAYS = pd.date_range("2024-01-01", periods=6)
VALUES = [1.0, 2.0, 3.0, 4.0, 5.0, 6.5]


def last(data, **options):
    """The one row of a naive forecast."""
    result = foretide.forecast(data, 1, model="naive", quiet=True, **options)
    (row,) = (result if isinstance(result, pa.Table) else pa.table(result)).to_pylist()
    return row


def test_int96_times_are_instants(tmp_path):
    hours = pd.date_range("2024-01-01", periods=6, freq="h")
    pq.write_table(
        pa.table({"ds": hours, "y": VALUES}),
        tmp_path / "a.parquet",
        use_deprecated_int96_timestamps=True,
        store_schema=False,
    )
    assert last(tmp_path / "a.parquet", tz="Asia/Tokyo")["ds"] == pd.Timestamp("2024-01-01 06:00Z")


def test_periods_and_a_range_index_come_through_parquet(tmp_path):
    pd.DataFrame({"ds": pd.period_range("2023-01", periods=6, freq="M"), "y": VALUES}).to_parquet(
        tmp_path / "a.parquet"
    )
    assert str(last(tmp_path / "a.parquet")["ds"]).startswith("2023-07-01")
    pd.DataFrame({"y": VALUES}, pd.RangeIndex(100, 112, 2, name="step")).to_parquet(tmp_path / "b.parquet")
    assert last(tmp_path / "b.parquet")["step"] == 112


@pytest.mark.parametrize(
    "column",
    [
        pa.array([decimal.Decimal(str(value)) for value in VALUES], pa.decimal256(50, 2)),
        pa.RunEndEncodedArray.from_arrays([4, 6], [1.0, 6.5]),
        pa.array([int(1000 * value) for value in VALUES], pa.duration("ms")),
    ],
)
def test_rarer_arrow_types_are_numbers(column):
    assert last(pa.table({"ds": DAYS, "y": column, "other": np.arange(6) * 7.5}))["naive"] == 6.5


def test_categorical_times_keep_their_zone():
    times = pa.array(DAYS.tz_localize("Europe/Paris")).dictionary_encode()
    assert last(pa.table({"ds": times, "y": VALUES}))["ds"] == pd.Timestamp("2024-01-07", tz="Europe/Paris")


def test_uuids_keep_their_dashes(tmp_path):
    name = uuid.UUID(int=2**100 + 5)
    table = pa.table({"unique_id": pa.array([name.bytes] * 6, pa.uuid()), "ds": DAYS, "y": VALUES})
    pq.write_table(table, tmp_path / "a.parquet", store_schema=False)
    assert [str(last(data)["unique_id"]) for data in (table, tmp_path / "a.parquet")] == [str(name)] * 2


def test_polars_takes_wide_integers_and_offsets_of_half_an_hour():
    times = [f"2024-01-01T0{hour}:00:00+05:30" for hour in range(6)]
    frame = pl.DataFrame({"ds": times, "y": VALUES, "serial": pl.Series(range(6), dtype=pl.Int128)})
    assert last(frame)["ds"] == pd.Timestamp("2024-01-01T06:00:00+05:30")


def test_a_reader_of_batches_is_read_once():
    events = pa.table({"time": pd.date_range("2024-01-01", periods=40, freq="h"), "clicked": [0, 1] * 20})
    assert len(foretide.EventLearner(label="clicked", quiet=True).learn(events.to_reader())) == 40


def test_a_formula_without_a_value_has_its_own_message(tmp_path):
    pd.DataFrame({"ds": DAYS, "y": "=1+2"}).to_excel(tmp_path / "a.xlsx", index=False, engine="openpyxl")
    with pytest.raises(foretide.DataError, match="formulas with no value, first in B2"):
        last(tmp_path / "a.xlsx")


def test_absent_rows_may_be_zeros():
    sales = pd.DataFrame({"ds": DAYS[[0, 1, 2, 5]], "y": [4.0, 4.0, 4.0, 6.0]})
    means = [
        foretide.forecast(sales, 1, model="seasonal-naive", season=2, absent=absent, quiet=True)
        for absent in ("zero", "missing")
    ]
    assert [frame["seasonal-naive"][0] for frame in means] == [0, 4]


def test_a_holiday_seen_once_is_kept():
    days = pd.date_range("2023-03-01", "2024-07-01")
    sales = 100 + np.random.default_rng(0).normal(0, 2, len(days)) - 80 * (days == "2023-07-04")
    forecast = foretide.forecast(pd.DataFrame({"ds": days, "y": sales}), 4, holidays="US", quiet=True)
    assert list(forecast["auto"] < 60) == [False, False, True, False]


def test_all_series_may_start_from_one_origin():
    rows = pd.DataFrame({"unique_id": list("aaaabb"), "ds": DAYS[[0, 1, 2, 3, 0, 1]], "y": VALUES})
    assert foretide.forecast(rows, 1, model="naive", origin="latest", quiet=True)["ds"].tolist() == [DAYS[4]] * 2
