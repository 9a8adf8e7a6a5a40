"""The calls on series, against the command line and independent answers."""

import copy
import json
import logging
import pickle

import foretide
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from support import QUICK, command, panel, printed
from utilsforecast import losses
from utilsforecast.evaluation import evaluate


@pytest.fixture
def csv(tmp_path):
    panel().to_csv(tmp_path / "rows.csv", index=False)
    return tmp_path / "rows.csv"


def test_a_frame_and_its_file_give_the_commands_forecast(csv):
    expected = printed("forecast", csv, "-H", 6, "--effort", 0.05, "--level", "80,95", "--seed", 3)
    for data in (panel(), csv, str(csv)):
        assert_frame_equal(foretide.forecast(data, level=[95, 80], seed=3, **QUICK), expected, check_exact=True)


def test_a_backtest_equals_the_commands(csv):
    args = ["-H", 6, "--windows", 3, "--step", 4, "--model", "ridge,naive", "--level", 80]
    ours = foretide.backtest(panel(), 6, windows=3, step=4, model=["ridge", "naive"], level=80)
    assert_frame_equal(ours, printed("backtest", csv, *args, dates=["ds", "cutoff"]), check_exact=True)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_utilsforecast_scores_a_backtest_as_we_do(library):
    import polars as pl

    data = panel() if library == "pandas" else pl.from_pandas(panel())
    past = foretide.backtest(data, windows=3, level=[80], **QUICK)
    theirs = evaluate(past, metrics=[losses.mae, losses.coverage], level=[80])
    theirs = (theirs if library == "pandas" else theirs.to_pandas()).groupby("metric")["auto"].mean()
    ours = foretide.backtest(data, windows=3, level=[80], scores="overall", **QUICK)
    assert list(ours["model"]) == ["auto", "seasonal-naive", "naive"]
    assert ours["mae"][0] == pytest.approx(theirs["mae"])
    assert ours["coverage-80"][0] == pytest.approx(100 * theirs["coverage_level80"])


def test_model_files_pass_between_python_and_the_command(tmp_path):
    rows, path = panel().sort_values("ds"), tmp_path / "model.foretide"
    model = foretide.fit(rows[:-30], **QUICK)
    model.save(path)
    rows[-30:].to_csv(tmp_path / "new.csv", index=False)
    assert command("update", path, tmp_path / "new.csv").returncode == 0
    assert model.update(rows[-30:])["added"] == 30
    assert_frame_equal(foretide.load(path).forecast(level=80), model.forecast(level=80), check_exact=True)
    assert_frame_equal(printed("forecast", "--from", path), model.forecast(), check_exact=True)
    assert foretide.load(path, "pyarrow").forecast(horizon=2).num_rows == 6


def test_a_pickled_model_goes_on_as_the_original():
    rows = panel().astype({"unique_id": "category"}).sort_values("ds")
    model = foretide.fit(rows[:-60], **QUICK)
    copies = [pickle.loads(pickle.dumps(model)), copy.deepcopy(model)]
    assert model.scoreboard is None
    for each in [model, *copies]:
        assert each.update(rows[-60:])["added"] == 60
        assert_frame_equal(each.forecast(level=80), model.forecast(level=80), check_exact=True)
    assert model.scoreboard["scored"] > 0
    assert (model.horizon, model.seasons, sum(model.weights.values())) == (6, [24], pytest.approx(1))
    assert repr(model).startswith("<Forecaster of 3 series, 6 steps ahead: auto")


def test_a_model_forecasts_other_series_and_learns_nothing():
    model = foretide.fit(panel(), 3, model="naive")
    before, other = model.forecast(), panel(1, seed=9).assign(unique_id="new")
    assert model.forecast(other)["naive"].tolist() == pytest.approx([other["y"].iloc[-1]] * 3)
    assert_frame_equal(model.forecast(), before)


def test_known_covariates_come_from_a_future_frame():
    rows = panel(2, 406).assign(offer=np.random.default_rng(1).integers(0, 2, 812))
    rows["y"] += 200 * rows["offer"]
    is_past = rows["ds"] < rows["ds"].unique()[400]
    forecast = foretide.forecast(rows[is_past], 6, effort=0.3, future=rows[~is_past].drop(columns="y"))
    assert np.abs(forecast["auto"] - rows["y"][~is_past].to_numpy()).mean() < 40
    with pytest.raises(foretide.DataError, match=r"offer has no value .* `future`"):
        foretide.forecast(rows[is_past], known="offer", **QUICK)


def test_evaluate_and_inspect_equal_the_commands(csv):
    ours = foretide.evaluate(panel(), 6, model="ridge", split=(0.6, 0.2, 0.2))
    theirs = json.loads(command("evaluate", csv, "-H", 6, "--model", "ridge", "--split", ".6,.2,.2", "--json").stdout)
    assert ours == theirs
    assert ours.keys() <= foretide.Evaluation.__annotations__.keys()
    report = foretide.inspect(panel())
    assert repr(report) == command("inspect", csv).stdout.rstrip()
    assert report.series["max"].tolist() == panel().groupby("unique_id")["y"].max().tolist()


def test_repairs_are_warnings_at_the_callers_line_and_outcomes_are_logged(caplog):
    caplog.set_level(logging.INFO, "foretide")
    with pytest.warns(foretide.ForetideWarning, match="masked 1 missing value") as caught:
        foretide.forecast(panel().drop(index=50), 6, model="ridge")
    assert [warning.filename for warning in caught] == [__file__]
    assert "on held-back rows" in caplog.text
    foretide.forecast(panel().drop(index=50), 6, model="ridge", quiet=True)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"horizon": 0}, foretide.SettingsError, "the horizon must be from 1"),
        ({"horizon": -1}, foretide.SettingsError, "horizon: .* whole number"),
        ({"horizon": "6"}, foretide.SettingsError, "horizon: .* whole number"),
        ({"effort": float("nan")}, foretide.SettingsError, "not a finite number"),
        ({"level": [0.8]}, foretide.SettingsError, "percentage"),
        ({"model": "arima"}, foretide.SettingsError, "choose from auto"),
        ({"model": "lamee", "settings": {"layer": 2}}, foretide.SettingsError, "no setting .*layers"),
        ({"target": "sales"}, foretide.SettingsError, 'no column "sales"'),
        ({"freq": "often"}, foretide.SettingsError, "`freq`"),
        ({"duplicates": "max"}, foretide.SettingsError, "duplicates: .*sum"),
        ({"threads": 0}, foretide.SettingsError, "threads"),
        ({"horizon": 500, "model": "ridge"}, foretide.DataError, "needs at least"),
        ({"h": 6}, TypeError, "here that is 'horizon'"),
        ({"partitions": 2}, TypeError, "unexpected keyword argument 'partitions'"),
    ],
)
def test_wrong_options_raise_their_own_class(options, error, message):
    with pytest.raises(error, match=message):
        foretide.forecast(panel(), **options)


def test_faults_in_data_and_files_raise_their_own_class(tmp_path):
    rows = panel(1)
    with pytest.raises(foretide.DataError, match=r'row 8: "lots" in column "y"'):
        foretide.forecast(rows.assign(y=[*range(7), "lots", *range(192)]))
    with pytest.raises(foretide.LimitError):
        foretide.forecast(rows.assign(ds=[*rows["ds"][:-1], pd.Timestamp("2204-01-01")]))
    with pytest.raises(foretide.DataError, match="no rows"):
        foretide.forecast(rows[:0])
    with pytest.raises(FileNotFoundError) as caught:
        foretide.load(tmp_path / "absent")
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), foretide.MissingFileError)
    (tmp_path / "text").write_text("hello")
    with pytest.raises(foretide.ModelFileError):
        foretide.load(tmp_path / "text")
    with pytest.raises(TypeError, match="cannot read a list"):
        foretide.forecast([1, 2, 3])


def test_numpy_numbers_serve_as_options():
    ours = foretide.forecast(panel(), np.int64(3), level=np.array([80]), model="ridge", lookback=np.int32(24))
    assert_frame_equal(ours, foretide.forecast(panel(), 3, level=[80], model="ridge", lookback=24))
