import json
import random
from unittest.mock import ANY

import pytest
from serving import Server, as_csv, foretide, hour

ORDERS = "/v1/learners/orders"


def meals(steps):
    """Toast is ordered in the morning, and soup later."""
    dishes = ("toast", "soup")
    return [
        {"time": hour(t), "dish": d, "ordered": int((t % 24 < 12) == (d == "toast"))} for t in steps for d in dishes
    ]


def test_the_service_scores_as_learn_and_predict_do_across_a_kill_and_retries(tmp_path):
    events, candidates, model = tmp_path / "events.csv", tmp_path / "candidates.csv", tmp_path / "model"
    events.write_text(as_csv(meals(range(480))))
    candidates.write_text(f"time,dish\n{hour(500)},toast\n{hour(500)},salad\n{hour(500)},soup\n")
    foretide("learn", events, "--label", "ordered", "--save", model)
    expected = json.loads(foretide("predict", candidates, "--from", model, "--json").stdout)

    with Server(tmp_path / "state") as server:
        server.put(ORDERS, {"label": "ordered"})
        for first in range(0, 480, 48):
            server.post(f"{ORDERS}/events", meals(range(first, first + 48)))
    with Server(tmp_path / "state") as server:
        assert server.post(f"{ORDERS}/events", meals(range(432, 480)))["retry"]
        assert server.get(ORDERS)["events"] == 960
        assert server.post(f"{ORDERS}/predict", candidates.read_text()) == expected
        assert [row["dish"] for row in server.post(f"{ORDERS}/rank?top=2", candidates.read_text())] == ["soup", "salad"]
        server.put("/v1/learners/copy", server.get(f"{ORDERS}/model"))
        assert server.post("/v1/learners/copy/predict", candidates.read_text()) == expected


def test_equal_events_count_twice_only_under_different_keys(server):
    server.put(ORDERS, {"label": "ordered", "task": "binary"})
    for key in "aab":
        server.post(f"{ORDERS}/events", meals([0]), {"Idempotency-Key": key})
    answer = server.call("POST", f"{ORDERS}/events", [*meals([1]), {"time": hour(1), "dish": "soup"}])
    assert (answer.status, answer.json["field"], answer.json["row"]) == (400, "ordered", 3)
    assert server.get(ORDERS)["events"] == 4
    assert server.call("DELETE", ORDERS).status == 204
    assert server.get("/v1/learners") == []


def test_forecasts_become_features_and_are_replayed_as_they_were(tmp_path):
    rng, weather = random.Random(0), "/v1/streams/weather"
    with Server(tmp_path / "state") as server:
        server.put(weather, {"horizon": 2, "model": "naive", "id": "city", "refit": False})
        server.put(ORDERS, {"label": "ordered", "task": "binary", "forecasts": {"stream": "weather"}})
        cities = ("oslo", "rome")
        server.post(
            f"{weather}/observations", [{"city": c, "ds": hour(t), "heat": t} for t in range(40) for c in cities]
        )
        server.settled(weather)
        for step in range(40, 240):
            heat = {city: rng.uniform(0, 30) for city in cities} if step < 239 else {"oslo": 3.5, "rome": 28.5}
            server.post(f"{weather}/observations", [{"city": c, "ds": hour(step), "heat": heat[c]} for c in cities])
            events = [{"time": hour(step + 1), "city": c, "ordered": int(heat[c] > 15)} for c in cities]
            assert server.post(f"{ORDERS}/events", events)["notes"] == []
            if step == 229:
                served = server.post(f"{ORDERS}/predict", events)[1]
                then = {"heat_h1": served["heat_h1"]}
        candidates = [{"time": hour(240), "city": city} for city in cities]
        ranked = server.post(f"{ORDERS}/rank", candidates)
        assert [(row["city"], row["heat_h1"]) for row in ranked] == [
            ("rome", pytest.approx(28.5)),
            ("oslo", pytest.approx(3.5)),
        ]
        assert ranked[0]["prediction"] > 0.7 > 0.3 > ranked[1]["prediction"]

    with Server(tmp_path / "state") as server:
        assert server.post(f"{ORDERS}/rank", candidates) == ranked
        # A label that comes late gets the forecast that its event had, since the present one has seen more.
        late = {"time": hour(230), "city": "rome", "ordered": 1}
        assert server.post(f"{ORDERS}/predict", late) == [late | then | {"prediction": ANY}]
        assert server.post(f"{ORDERS}/events", late)["notes"] == []
        server.put(weather, {"horizon": 2, "model": "naive", "id": "city", "refit": False, "tracked": 0})
        late |= {"time": hour(231)}
        assert "1 event got no forecast" in server.post(f"{ORDERS}/events", late)["notes"][0]
        assert server.post(f"{ORDERS}/events", late | {"heat_h1": 20.5})["notes"] == []


def test_a_batch_that_breaks_a_learner_is_undone(server):
    server.put(ORDERS, {"label": "y", "task": "real", "method": "plain", "set": {"linear": True, "rate": 1}})
    events = [{"time": hour(step), "y": step % 7} | dict.fromkeys("abcdefgh", "same") for step in range(2000)]
    server.post(f"{ORDERS}/events", events[:2])
    before = server.get(f"{ORDERS}/model")
    answer = server.call("POST", f"{ORDERS}/events", events[2:])
    assert answer.status == 500 and "diverged" in answer.json["error"]
    assert server.get(f"{ORDERS}/model") == before
    server.post(f"{ORDERS}/events", events[2])
    assert server.get(ORDERS)["events"] == 3
