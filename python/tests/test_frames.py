"""Each kind of frame comes back as it went in."""

import datetime

import foretide
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import panel


def naive(data, **options):
    return foretide.forecast(data, 2, model="naive", **options)


@pytest.mark.parametrize(
    "ids",
    [
        pd.Series(["007", "7"], dtype=object),
        pd.Series(["b", "a"], dtype="string"),
        pd.Series(["b", "a"], dtype=pd.ArrowDtype(pa.string())),
        pd.Series(["b", "a"], dtype=pd.CategoricalDtype(["z", "b", "a"], ordered=True)),
        pd.Series([30, 10], dtype="category"),
        pd.Series([2**62 + 1, 100100037]),
        pd.Series([2**64 - 1, 5], dtype="uint64"),
        pd.Series([1, 2], dtype="int8"),
        pd.Series([1, 2], dtype="Int32"),
        pd.Series([True, False]),
    ],
    ids=lambda ids: str(ids.dtype),
)
def test_pandas_ids_keep_their_values_and_type(ids):
    rows = panel(2, 30).assign(unique_id=ids.repeat(30).reset_index(drop=True))
    pd.testing.assert_series_equal(naive(rows)["unique_id"], ids.repeat(2), check_index=False, check_names=False)


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2024-03-29 20:00", periods=32, freq="h", tz="Europe/Berlin"),
        pd.date_range("2024-03-01", periods=32, freq="D", tz="Europe/Berlin"),
        pd.date_range("2024-01-01", periods=32, freq="h", tz=datetime.timezone(datetime.timedelta(hours=5.5))),
        pd.date_range("2024-01-01", periods=32, freq="15min", unit="ns"),
        pd.date_range("2024-01-01", periods=32, freq="ME", unit="s"),
        pd.period_range("2020Q1", periods=32, freq="Q"),
        pd.Index(pd.date_range("2024-01-01", periods=32).date),
        pd.Index(np.arange(32, dtype="int32")),
    ],
    ids=lambda times: str(times.dtype),
)
def test_pandas_times_go_on_in_their_own_type(times):
    rows = pd.DataFrame({"ds": times, "y": np.arange(32.0)})
    pd.testing.assert_series_equal(naive(rows[:30])["ds"], rows["ds"][30:], check_index=False)
    past = foretide.backtest(rows, 2, model="naive")
    pd.testing.assert_series_equal(past["cutoff"], rows["ds"].iloc[[29, 29]], check_index=False, check_names=False)


def test_an_index_counts_if_it_is_named_or_holds_times():
    rows = panel(2, 30)
    expected = naive(rows)
    pd.testing.assert_frame_equal(naive(rows.set_index(["unique_id", "ds"])), expected)
    pd.testing.assert_frame_equal(naive(rows.set_axis(range(700, 100, -10))), expected)
    wide = rows.pivot(index="ds", columns="unique_id", values="y").rename_axis(index=None)
    pd.testing.assert_frame_equal(naive(wide), expected)
    pd.testing.assert_frame_equal(naive(wide["s000"]), expected[:2])
    assert naive(wide.set_axis([10, 20], axis="columns"))["unique_id"].tolist() == ["10", "10", "20", "20"]


def test_roles_and_spellings_are_inferred_as_in_a_file():
    days = [f"{day}.01.2024" for day in range(10, 20)]
    rows = pd.DataFrame({"Datum": days * 2, "Filiale": ["Ulm"] * 10 + ["Kiel"] * 10, "Umsatz": ["1.200,5"] * 20})
    assert naive(rows).iloc[-1].tolist() == ["Kiel", pd.Timestamp("2024-01-21"), 1200.5]


def test_columns_of_lists_are_left_aside_and_the_input_is_untouched():
    rows = panel(1, 30).assign(tags=[["a", 1]] * 30, nothing=None)
    before = rows.copy(deep=True)
    with pytest.warns(foretide.ForetideWarning, match="left aside"):
        assert len(naive(rows)) == 2
    pd.testing.assert_frame_equal(rows, before)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["z", "s001", "s000"])])
def test_polars_frames_keep_their_types(dtype):
    rows = pl.from_pandas(panel(2, 30, tz="Asia/Tokyo")).cast({"unique_id": dtype})
    for data in (rows, rows.lazy(), pl.concat([rows[:7], rows[7:]], rechunk=False)):
        forecast = naive(data)
        assert forecast.dtypes == rows.dtypes
        assert forecast["unique_id"].to_list() == ["s000", "s000", "s001", "s001"]
        assert forecast["naive"][-1] == pytest.approx(rows["y"][-1])
    with pytest.warns(foretide.ForetideWarning, match="left aside"):
        assert len(naive(rows.with_columns(nothing=None, tags=pl.lit([1]), wait=pl.duration(days=1)))) == 4


def test_pyarrow_tables_keep_their_types():
    types = [pa.dictionary(pa.int8(), pa.string()), pa.date32(), pa.float64()]
    rows = pa.Table.from_pandas(panel(2, 30, freq="D"))
    rows = rows.cast(pa.schema(zip(rows.column_names, types, strict=True)))
    for data in (rows, rows.to_batches()[0]):
        assert naive(data).schema.types == types


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_new_id_joins_the_categories(library):
    rows = panel(2, 30).astype({"unique_id": "category"})
    if library == "polars":
        rows = pl.from_pandas(rows).cast({"unique_id": pl.Enum(["s000", "s001"])})
    model = foretide.fit(rows, 1, model="naive")
    model.update(panel(1, 30).assign(unique_id="new"))
    ids = model.forecast()["unique_id"]
    assert list(ids) == list(ids.dtype.categories) == ["s000", "s001", "new"]


def test_arrays_have_a_row_for_each_step():
    ramps = np.arange(60).reshape(30, 2)
    assert naive(ramps[:, 0])["naive"].tolist() == [58, 58]
    assert naive(ramps).tolist() == [(0, 30, 58), (0, 31, 58), (1, 30, 59), (1, 31, 59)]
    model = foretide.fit(ramps, 1, model="naive")
    model.update(np.array([[7.0, 8.0]]))
    assert model.forecast().tolist() == [(0, 31, 7), (1, 31, 8)]
    records = panel(2, 30).to_records(index=False)
    assert naive(records).dtype.names == ("unique_id", "ds", "naive")
    with pytest.raises(foretide.DataError, match="shape"):
        naive(np.zeros((4, 4, 4)))


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_a_parquet_file_keeps_its_zone_in_any_unit(unit, tmp_path):
    days = pd.date_range("2024-03-01", periods=32, freq="D", tz="Europe/Berlin", unit=unit)
    pd.DataFrame({"ds": days[:30], "y": 1.0}).to_parquet(tmp_path / "days.parquet")
    times = naive(tmp_path / "days.parquet")["ds"]
    assert [time.isoformat() for time in times] == [day.isoformat() for day in days[30:]]


@pytest.mark.parametrize(
    ("ids", "labels"),
    [(pa.array([b"a", b"\xff"]), ["a", "0xff"]), (pa.array([b"ab", b"\x00\x01"], pa.binary(2)), ["6162", "0001"])],
)
def test_binary_ids_tell_series_apart(ids, labels):
    rows = pa.table({"unique_id": ids.take([0, 0, 1, 1]), "ds": [1, 2, 1, 2], "y": [1.0, 1.0, 5.0, 5.0]})
    result = naive(rows)
    assert (result["unique_id"].to_pylist()[::2], result["naive"].to_pylist()) == (labels, [1, 1, 5, 5])
