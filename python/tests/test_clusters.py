"""Ray and Spark against one process."""

import foretide
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from foretide._cluster import engine
from support import panel

pytestmark = pytest.mark.clusters

SERIES, STEPS = 160, 400
SPREAD = {"partitions": 4, "sample": SERIES * STEPS // 3}


class OnRay:
    def __init__(self, ray_data):
        self.kind, self.make = ray_data.Dataset, ray_data.from_arrow

    def spread(self, rows):
        return self.make([pa.table(batch) for batch in shuffled(rows).to_batches(20_000)])

    def collect(self, result):
        assert isinstance(result, self.kind)
        return pa.concat_tables(result.iter_batches(batch_size=None, batch_format="pyarrow"))


class OnSpark:
    def __init__(self, spark):
        self.session = spark

    def spread(self, rows):
        return self.session.createDataFrame(shuffled(rows))

    def collect(self, result):
        assert result.sparkSession is self.session
        return result.toArrow()


def shuffled(rows):
    return pa.Table.from_pandas(rows.sample(frac=1, random_state=0), preserve_index=False)


@pytest.fixture(scope="module", params=["ray", "spark"])
def cluster(request):
    if request.param == "ray":
        return OnRay(request.getfixturevalue("ray_data"))
    return OnSpark(request.getfixturevalue("spark"))


def local(cluster, result):
    frame = cluster.collect(result).to_pandas()
    for name in frame.select_dtypes("datetimetz"):
        frame[name] = frame[name].dt.tz_convert("Europe/Berlin")
    return frame.sort_values(list(frame.columns[:2]), ignore_index=True)


def test_the_merged_ridge_equals_that_of_one_process(cluster, monkeypatch):
    # Daily rows across a clock change, and so small a fan-in that the sums are merged in two levels.
    rows = panel(SERIES, STEPS, freq="D", tz="Europe/Berlin").drop(index=[77, 5000])
    rows = rows.assign(store=rows.pop("unique_id").str[1:].astype("int32"))
    monkeypatch.setattr(engine, "FAN_IN", 2)
    with pytest.warns(foretide.ForetideWarning, match="masked .* of the partitions"):
        ours = local(cluster, foretide.forecast(cluster.spread(rows), 12, model="ridge", id="store", **SPREAD))
    expected = foretide.forecast(rows, 12, model="ridge", id="store", quiet=True)
    pd.testing.assert_frame_equal(ours, expected, rtol=1e-5)


def test_auto_is_within_two_percent_of_one_process(cluster):
    rows = panel(SERIES, STEPS, tz="Europe/Berlin")
    options = {"windows": 3, "level": [80], "effort": 0.3, "quiet": True}
    ours = local(cluster, foretide.backtest(cluster.spread(rows), 24, **options, **SPREAD))
    expected = foretide.backtest(rows, 24, **options)
    assert list(ours.columns) == list(expected.columns)
    pd.testing.assert_frame_equal(ours.iloc[:, :4], expected.iloc[:, :4])

    values = rows["y"].to_numpy().reshape(SERIES, STEPS)[:, :-72]
    scales = np.abs(values[:, 24:] - values[:, :-24]).mean(axis=1).repeat(72)
    mase, expected_mase = (((past["auto"] - past["y"]).abs() / scales).mean() for past in (ours, expected))
    print(f"MASE {mase:.4f} against {expected_mase:.4f}")
    assert mase == pytest.approx(expected_mase, rel=0.02)
    assert ours["y"].between(ours["auto-lo-80"], ours["auto-hi-80"]).mean() == pytest.approx(0.8, abs=0.05)


def test_faults_are_raised_on_the_driver_as_our_own(cluster):
    rows = panel(6, 50)
    with pytest.raises(foretide.SettingsError, match="`id`"):
        foretide.forecast(cluster.spread(rows.rename(columns={"unique_id": "shop"})))
    with pytest.raises(foretide.SettingsError, match="mixes series"):
        foretide.forecast(cluster.spread(rows), model="itransformer")
    with pytest.raises(TypeError, match="only the data of forecast and backtest"):
        foretide.fit(cluster.spread(rows))
    rows = rows.assign(y=rows["y"].astype(str).mask(rows.index == 20, "lots"))
    with pytest.raises(foretide.DataError, match=r'in a partition, .*"lots"'):
        foretide.forecast(cluster.spread(rows), model="naive", partitions=2, sample=1)


def test_spark_may_use_large_strings(spark):
    cluster, rows, setting = OnSpark(spark), panel(6, 50), "spark.sql.execution.arrow.useLargeVarTypes"
    spark.conf.set(setting, "true")
    try:
        result = foretide.forecast(cluster.spread(rows), 1, model="naive", partitions=2, sample=100)
        assert local(cluster, result)["naive"].tolist() == pytest.approx(rows["y"][49::50].tolist(), rel=1e-5)
    finally:
        spark.conf.unset(setting)


@pytest.mark.parametrize(("ids", "names"), [(["a", "a\t", "b"], "ab"), ([b"\xff", b"\xff", b"\xfe"], ["0xff", "0xfe"])])
def test_spark_takes_dotted_names_odd_ids_and_short_zones(spark, ids, names):
    hours = pd.date_range("2024-01-01", periods=9, freq="h", tz="UTC")
    rows = pa.table({"shop.id": [id for id in ids for _ in range(3)], "ds": hours, "net.sales": np.arange(9) * 1.5})
    zone = spark.conf.get("spark.sql.session.timeZone")
    frame = spark.createDataFrame(rows.rename_columns(["a", "b", "c"])).toDF(*rows.column_names)
    spark.conf.set("spark.sql.session.timeZone", "PST")
    try:
        result = foretide.forecast(frame, 1, model="naive", id="shop.id", partitions=4, quiet=True)
        assert sorted((row["naive"], row["shop.id"]) for row in result.collect()) == [(7.5, names[0]), (12, names[1])]
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)


def test_totals_are_added_up_from_the_bottom(cluster):
    rows = panel(12, 100).assign(store=lambda rows: rows.unique_id.str[1:].astype(int) % 3)
    options = {"totals": ["all", "store"], "model": "ridge", "level": 80, "partitions": 2, "quiet": True}
    ours = local(cluster, foretide.backtest(cluster.spread(rows), 4, windows=2, **options))
    series, totals = ours[ours.unique_id != "(all)"], ours[ours.unique_id == "(all)"]
    assert (len(series), len(totals)) == (12 * 8, 4 * 8) and totals["ridge-hi-80"].isna().all()
    sums = pd.concat([series, series.assign(store="(all)")]).groupby(["store", "ds"])[["y", "ridge"]].sum()
    pd.testing.assert_frame_equal(totals.set_index(["store", "ds"]).sort_index()[["y", "ridge"]], sums)
