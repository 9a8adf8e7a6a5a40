"""The logic of clusters, on an engine that runs in this process."""

import foretide
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from foretide import _calls, _cluster
from foretide._cluster.engine import FAN_IN, PART, Engine
from pandas.testing import assert_frame_equal
from support import QUICK, panel


class Local(Engine):
    def __init__(self, rows):
        self.rows, self.collected = pa.Table.from_pandas(rows, preserve_index=False), []

    def columns(self):
        return self.rows.column_names

    def count(self):
        return len(self.rows)

    def deal(self, ids, parts):
        self.rows = self.rows.append_column(PART, pa.array(_cluster.tickets(self.rows, ids).to_numpy() % parts))
        self.parts = parts

    def map_parts(self, work, schema):
        return self.map_groups(self.rows, work)

    def map_groups(self, results, work):
        return pa.concat_tables(work(results.filter(pc.field(PART) == part)) for part in pc.unique(results[PART]))

    def collect(self, results):
        self.collected.append(results)
        return results

    def release(self):
        pass


@pytest.fixture(autouse=True)
def local_engine(monkeypatch):
    monkeypatch.setattr(_calls, "is_spread", lambda data: isinstance(data, Local))
    monkeypatch.setattr(_cluster, "_engine", lambda data: data)


def spread(call, rows, **options):
    result = call(Local(rows), **options).to_pandas()
    return result.sort_values(list(result.columns[:2]), ignore_index=True)


def ragged(series=40):
    """Series that begin and end at different times."""
    rows, rng = panel(series, 300), np.random.default_rng(0)
    first, end = (rng.integers(*bounds, series).repeat(300) for bounds in [(0, 60), (80, 301)])
    return rows[(first <= rows.index % 300) & (rows.index % 300 < end)]


@pytest.mark.parametrize("call", [foretide.forecast, foretide.backtest])
@pytest.mark.parametrize("model", ["auto", "dlinear"])
def test_one_partition_that_is_all_sampled_gives_the_result_of_one_process(call, model):
    rows = panel(40)
    rows = rows.iloc[np.argsort(_cluster.tickets(pa.table(rows), ["unique_id"]), kind="stable")]
    expected = call(rows, model=model, level=80, **QUICK).sort_values(["unique_id", "ds"], ignore_index=True)
    assert_frame_equal(spread(call, rows, model=model, level=80, **QUICK), expected, check_exact=True)


@pytest.mark.parametrize("partitions", [2, 7, 300])
def test_the_ridge_is_the_same_however_ragged_series_are_dealt(partitions):
    options = {"horizon": 6, "model": "ridge", "lookback": 24, "quiet": True}
    ours = spread(foretide.forecast, ragged(), partitions=partitions, sample=1500, **options)
    assert_frame_equal(ours, foretide.forecast(ragged(), **options), rtol=1e-6)


def test_the_driver_receives_only_the_sample_and_a_few_merged_results():
    engine = Local(panel(400, 100))
    foretide.forecast(engine, 6, model="naive", partitions=3 * FAN_IN, sample=2000)
    assert [len(results) for results in engine.collected] == [3, 3, 3]
    assert sum(results.nbytes for results in engine.collected) < engine.rows.nbytes / 10


def test_no_forecast_of_a_backtest_depends_on_a_later_row_of_any_series():
    rows, options = ragged(), {"windows": 2, "partitions": 3, "sample": 600, "level": 80, "quiet": True, **QUICK}
    before = spread(foretide.backtest, rows, **options)
    assert_frame_equal(before.iloc[:, :4], foretide.backtest(rows, 6, windows=2, model="naive").iloc[:, :4])
    for cutoff in before["cutoff"].quantile([0, 0.3, 0.7], interpolation="lower"):
        changed = rows.assign(y=rows["y"].mask(rows["ds"] > cutoff, rows["y"] * 1.5))
        after, is_early = spread(foretide.backtest, changed, **options), before["cutoff"] <= cutoff
        assert_frame_equal(after[is_early].iloc[:, 4:], before[is_early].iloc[:, 4:], check_exact=True)
        assert not after["auto"].equals(before["auto"])


def test_series_outside_the_sample_get_the_same_repairs_even_alone_in_a_partition():
    rows = panel(30, 40, freq="7D")
    rows.loc[rows["unique_id"] == "s003", "ds"] += pd.Timedelta(days=2)
    rows.loc[rows["unique_id"] == "s004", "y"] = np.nan
    rows = pd.concat([rows.drop(index=range(200, 238)), rows.iloc[[39]].assign(y=0.0)])
    for call in (foretide.forecast, foretide.backtest):
        with pytest.warns(foretide.ForetideWarning) as caught:
            ours = spread(call, rows, horizon=3, model="naive", partitions=1000, sample=100)
        assert_frame_equal(ours, call(rows, 3, model="naive", quiet=True))
        assert any('no values: "s004"' in str(warning.message) for warning in caught)


def test_the_future_reaches_every_partition():
    rows = panel(12, 206).assign(offer=np.random.default_rng(1).integers(0, 2, 12 * 206))
    rows["y"] *= 1 + rows["offer"]
    is_past = rows["ds"] < rows["ds"].unique()[200]
    future, truth = rows[~is_past].drop(columns="y"), rows["y"][~is_past].to_numpy()
    options = {"horizon": 6, "effort": 0.3, "partitions": 3, "sample": 1200}
    ours = spread(foretide.forecast, rows[is_past], future=future, **options)
    assert np.abs(ours["auto"] / truth - 1).mean() < 0.1
    appended = pd.concat([rows[is_past], future])
    assert np.abs(spread(foretide.forecast, appended, known="offer", **options)["auto"] / truth - 1).mean() < 0.1


def test_what_cannot_be_spread_is_refused():
    for rows, options, message in [
        (panel().drop(columns="ds"), {}, "time column"),
        (panel(), {"model": "lamee", "settings": {"mix": True}}, "mixes series"),
        (panel(), {"partitions": 0}, "partitions must be"),
        (panel(), {"scores": "overall"}, "scores are not taken"),
    ]:
        with pytest.raises(foretide.SettingsError, match=message):
            foretide.backtest(Local(rows), 6, **options)
