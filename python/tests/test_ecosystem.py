"""Foretide inside other libraries, by their own checks."""

import foretide
import numpy as np
import pandas as pd
import pytest
from support import QUICK, clicks, command, panel


def test_scikit_learn_clones_an_estimator_without_its_fit():
    from sklearn.base import clone

    rows = panel()
    estimator = foretide.Estimator(season=[24], **QUICK).fit(rows[rows.ds < rows.ds.max()])
    copy = clone(estimator)
    assert copy.get_params() == estimator.get_params() and not hasattr(copy, "model_")
    assert copy.fit(rows).predict().equals(foretide.forecast(rows, season=24, **QUICK))
    assert estimator.partial_fit(rows).predict().ds.min() > rows.ds.max()
    with pytest.raises(TypeError, match="here that is 'season'"):
        copy.set_params(season_length=7)


@pytest.mark.adapters
def test_the_forecaster_passes_the_checks_of_sktime():
    from foretide.sktime import ForetideForecaster
    from sktime.utils.estimator_checks import check_estimator

    results = check_estimator(ForetideForecaster, verbose=False)
    assert len(results) > 100 and {name: result for name, result in results.items() if result != "PASSED"} == {}


@pytest.mark.adapters
def test_fev_scores_the_model_as_a_backtest_does(tmp_path):
    import fev
    from foretide.fev import ForetideModel

    rows = panel().assign(z=lambda rows: 2 * rows.y, price=lambda rows: np.cos(rows.index))
    rows.to_parquet(tmp_path / "rows.parquet")
    columns = {
        "id_column": "unique_id",
        "timestamp_column": "ds",
        "target": ["y", "z"],
        "known_dynamic_columns": ["price"],
    }
    task = fev.Task(
        str(tmp_path / "rows.parquet"),
        horizon=6,
        num_windows=2,
        eval_metric="MAE",
        quantile_levels=[0.1, 0.9],
        **columns,
    )
    summary = task.evaluation_summary(ForetideModel("seasonal-naive").fit_predict(task), model_name="foretide")
    ours = foretide.backtest(
        rows, 6, windows=2, model="seasonal-naive", target=["y", "z"], known="price", scores="overall", quiet=True
    )
    assert summary["test_error"] == pytest.approx(ours.mae[0], rel=1e-4)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_learner_ranks_candidates(library):
    learner = foretide.EventLearner("ordered", period="1d")
    learner.learn(clicks())
    evening = {"time": [pd.Timestamp("2024-02-01 19:00")] * 3, "dish": ["toast", "soup", "toast"], "price": [4.5] * 3}
    module = pytest.importorskip(library)
    candidates = module.table(evening) if library == "pyarrow" else module.DataFrame(evening)
    assert [str(dish) for dish in learner.rank(candidates, top=2)["dish"]] == ["soup", "toast"]
    assert len(learner.rank(candidates, top=0)) == 0 and type(learner.rank(candidates)) is type(candidates)


@pytest.mark.parametrize(
    ("guess", "tip"),
    [
        ("--season_length", "here that is --season"),
        ("--periods", "here that is --horizon"),
        ("--n-jobs", "here that is --threads"),
        ("--n_windows", "--windows is an option of backtest"),
    ],
)
def test_the_options_of_other_tools_lead_to_ours(guess, tip):
    done = command("forecast", guess, 3)
    assert done.returncode == 2 and tip in done.stderr and "similar" not in done.stderr
