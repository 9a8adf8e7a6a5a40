"""Anomalies, past forecasts and the metrics of series."""

import random

from prometheus_client.openmetrics.parser import text_string_to_metric_families
from serving import Server, demand, hour

STREAM = "/v1/streams/shops"
ROWS = f"{STREAM}/observations"


def start(server, rows, **settings):
    server.put(STREAM, {"horizon": 6, "effort": 0.1, "refit": False} | settings)
    server.post(ROWS, rows)
    server.settled(STREAM)


def raised(rows, by, where=lambda row: row["shop"] == "a"):
    return [row | {"y": row["y"] + by} if where(row) else row for row in rows]


def metrics(server):
    families = text_string_to_metric_families(server.get("/metrics").decode())
    return {(it.name, it.labels.get("series")): it.value for family in families for it in family.samples}


def test_a_spike_is_in_its_answer_and_outlives_a_crash_but_leaves_no_echo(tmp_path):
    with Server(tmp_path) as server:
        start(server, demand(range(300)))
        answers = {}
        for step in range(300, 360):
            rows = raised(demand([step]), {310: 25_000, 325: 60}.get(step, 0))
            answers[step] = server.post(ROWS, rows)["anomalies"]
        assert {step for step, found in answers.items() if found} == {310, 325}
        [spike] = answers[325]
        assert (spike["shop"], spike["ds"], spike["anomaly"]) == ("a", hour(325), True)
        assert spike["auto-lo-99"] < spike["y"] - 60 < spike["auto-hi-99"]
        assert server.post(ROWS, raised(demand([325]), 60))["anomalies"] == []
        issued = server.get(f"{STREAM}/issued")
    for stop in [Server.stop, Server.kill]:
        with Server(tmp_path) as server:
            assert server.get(f"{STREAM}/anomalies") == answers[310] + answers[325]
            assert server.get(f"{STREAM}/anomalies?id=a&last=1") == answers[325]
            assert server.get(f"{STREAM}/anomalies?id=b") == []
            assert server.get(f"{STREAM}/issued") == issued
            assert server.get(STREAM)["anomalies"] == 2
            stop(server)


def test_judging_changes_no_forecast(tmp_path):
    forecasts = []
    for threshold in [0.2, 1000]:
        with Server(tmp_path / str(threshold)) as server:
            start(server, demand(range(200)), threshold=threshold)
            rows = raised(demand([*range(200, 220), *range(224, 240)]), 40, lambda row: row["ds"] == hour(238))
            assert bool(server.post(ROWS, rows)["anomalies"]) == (threshold < 1)
            forecasts.append(server.get(f"{STREAM}/forecast?level=80"))
    assert forecasts[0] == forecasts[1]


def test_a_jump_within_the_far_bounds_of_an_untracked_walk_is_found(tmp_path):
    draw, level, rows = random.Random(0), 1000.0, []
    for step in range(500):
        level += draw.gauss(0, 1) + 12 * (step == 440)
        rows.append({"ds": hour(step), "y": round(level, 3)})
    with Server(tmp_path) as server:
        start(server, rows[:400], horizon=48, model="naive", tracked=0)
        found = server.post(ROWS, rows[400:])["anomalies"]
        assert found[0]["ds"] == hour(440) and len(found) <= 3
        assert server.get(f"{STREAM}/issued") == []


def test_a_promotion_that_comes_with_its_row_is_no_anomaly(tmp_path):
    def promoted(steps):
        on = lambda row: random.Random(row["ds"]).random() < 0.2  # noqa: E731
        return [row | {"promo": int(on(row))} for row in raised(demand(steps, "a"), 80, on)]

    with Server(tmp_path) as server:
        start(server, promoted(range(400)), model="regression", known="promo")
        assert [it for step in range(400, 440) for it in server.post(ROWS, promoted([step]))["anomalies"]] == []
        assert server.post(ROWS, raised(promoted([440]), 80))["anomalies"]


def test_past_forecasts_are_those_that_clients_got(tmp_path):
    with Server(tmp_path) as server:
        start(server, demand(range(100)), model="ridge")
        expected, outcomes = [], {row["ds"]: row["y"] for row in demand(range(104), "b")}
        for step in range(100, 105):
            for row in server.get(f"{STREAM}/forecast?id=b&level=80,99"):
                expected.append(row | {"cutoff": hour(step - 1), "y": outcomes.get(row["ds"])})
            if step < 104:
                server.post(ROWS, demand([step]))
        assert server.get(f"{STREAM}/issued?id=b") == expected
        assert server.get(f"{STREAM}/issued?id=b&last=2") == expected[-12:]
        server.put(STREAM, {"horizon": 6, "model": "ridge", "tracked": 1})
        assert {row["shop"] for row in server.get(f"{STREAM}/issued")} == {"a"}


def test_the_tracked_series_have_metrics_and_their_names_stay_text(tmp_path):
    name = 'a"} 1\n\\'
    named = lambda rows: [row | {"shop": row["shop"].replace("a", name)} for row in rows]  # noqa: E731
    with Server(tmp_path) as server:
        start(server, named(demand(range(100), "abc")), model="seasonal-naive", tracked=2)
        assert metrics(server)["foretide_series_anomalies_total", name] == 0
        found = server.post(ROWS, named(raised(demand([100], "abc"), 500, lambda row: row["shop"] != "b")))["anomalies"]
        now = metrics(server)
        assert {series for _, series in now} == {None, name, "b"}
        assert (now["foretide_series_anomalies_total", name], now["foretide_stream_anomalies_total", None]) == (1, 2)
        columns = {"value": "y", "forecast": "seasonal-naive", "upper": "seasonal-naive-hi-99"}
        assert all(now[f"foretide_series_{metric}", name] == found[0][column] for metric, column in columns.items())
        assert now["foretide_series_score", "b"] < 1 < now["foretide_series_score", name]
        for wrong in [{"tracked": 10_001}, {"threshold": 0}]:
            assert server.call("PUT", "/v1/streams/other", wrong).json["field"] in wrong


def test_rows_that_come_during_the_first_fit_are_judged_after_it(server):
    server.put(STREAM, {"horizon": 24})
    server.post(ROWS, demand(range(3000)))
    server.post(ROWS, raised(demand([3000]), 500))
    server.settled(STREAM)
    assert [(row["shop"], row["ds"]) for row in server.get(f"{STREAM}/anomalies")] == [("a", hour(3000))]
