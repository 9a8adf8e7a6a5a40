"""The event learner, by frames and one event at a time."""

import pickle

import foretide
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import clicks, panel, printed


def test_a_frame_gets_the_commands_predictions_beside_its_own_columns(tmp_path):
    events = clicks().astype({"dish": "category"}).set_axis(range(4000, 0, -2))
    events.to_csv(tmp_path / "events.csv", index=False)
    expected = printed("learn", tmp_path / "events.csv", "--label", "ordered", "--update-every", "1h", dates=["time"])
    for data in (tmp_path / "events.csv", pl.from_pandas(events), pa.table(events.reset_index(drop=True)), events):
        learner = foretide.EventLearner("ordered", update_every="1h")
        scored = learner.learn(data)
        assert np.array_equal(scored["prediction"], expected["prediction"])
        assert scored.shape == expected.shape
    pd.testing.assert_frame_equal(scored.drop(columns="prediction"), events)
    assert learner.scores["loss"] < 0.75 * learner.scores["constant_loss"]
    assert (learner.task, learner.features, learner.periods[:2]) == ("binary", ["dish", "price"], ["1d", "1w"])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_earlier_predictions_make_room_as_in_a_file(convert, tmp_path):
    learner = foretide.EventLearner("ordered")
    events = learner.learn(clicks(50)).assign(prediction_old=7)
    events.to_csv(tmp_path / "events.csv", index=False)
    ours, expected = pa.table(learner.predict(convert(events))), learner.predict(tmp_path / "events.csv")
    assert ours.column_names == list(expected.columns)
    assert ours.column_names[-3:] == ["prediction_old", "prediction_old_old", "prediction"]


def test_one_event_at_a_time_teaches_what_a_frame_does():
    events = clicks(400).assign(user_id=np.arange(400) % 7 + 2**60, member=np.arange(400) % 3 == 0)
    whole, single = foretide.EventLearner("ordered"), foretide.EventLearner("ordered", task="binary")
    assert single.predict_one({"time": "2024-01-01"}) == 0.5
    whole.learn(events)
    for x in events.to_dict("records"):
        single.learn_one(x, x.pop("ordered"))
    chance = whole.predict(events[-1:])["prediction"].item()
    assert single.predict_one(x) == chance
    assert single.predict_proba_one(x) == {False: 1 - chance, True: chance}


def test_classes_have_names_and_probabilities():
    learner, events = foretide.EventLearner("dish", ignore="price"), clicks()
    assert learner.predict_one({"time": "2024-01-01"}) is None
    assert list(learner.learn(events).columns[-2:]) == ["prediction", "probability"]
    x = {"time": "2024-01-29 19:00", "ordered": 1}
    assert learner.predict_one(x) == "soup"
    assert sum(learner.predict_proba_one(x).values()) == pytest.approx(1)


def test_a_learner_resumes_from_a_pickle_or_a_file(tmp_path):
    events, learner = clicks(), foretide.EventLearner("ordered", method="fourier", settings={"linear": True})
    learner.learn(events[:1000])
    learner.save(tmp_path / "clicks.foretide")
    copies = [pickle.loads(pickle.dumps(learner)), foretide.load(tmp_path / "clicks.foretide")]
    expected = learner.learn(events[1000:])
    for copy in copies:
        pd.testing.assert_frame_equal(copy.learn(events[1000:]), expected, check_exact=True)


def test_a_long_frame_is_learned_whole_or_not_at_all():
    events, learner = clicks(70_000), foretide.EventLearner("ordered", method="plain", settings={"linear": True})
    with pytest.raises(foretide.DataError, match="row 70000"):
        learner.learn(events.assign(ordered=[*events["ordered"][:-1], 7]))
    assert learner.scores is None
    assert learner.learn(events)["prediction"].notna().all()
    pd.testing.assert_frame_equal(learner.predict(events)[-9:], learner.predict(events[-9:]))


def test_features_equal_the_commands_and_keep_the_events_as_they_are(tmp_path):
    series = panel(2, 100)
    events = clicks(330).assign(shop=["s000", "s001"] * 165).sample(frac=1, random_state=0)
    series.to_csv(tmp_path / "series.csv", index=False)
    events.to_csv(tmp_path / "events.csv", index=False)
    args = ["--series", tmp_path / "series.csv", "-H", 3, "--model", "ridge", "--steps", "1,3", "--quantiles", 0.9]
    expected = printed("features", tmp_path / "events.csv", *args, "--on", "shop", dates=["time"])
    join = {"steps": [1, 3], "quantiles": 0.9, "on": {"shop": "unique_id"}}
    ours = foretide.features(events, series, 3, model="ridge", quiet=True, **join)
    pd.testing.assert_frame_equal(ours, expected.set_axis(events.index), check_exact=True)

    model = foretide.fit(series, 3, model="ridge")
    now = pl.DataFrame({"time": ["2024-01-05 04:30"], "shop": ["s001"]})
    assert model.features(now, **join)["y_h3"].to_list() == [model.forecast()["ridge"].iloc[-1]]
