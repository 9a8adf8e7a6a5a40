import json
import random
from datetime import date, timedelta
from pathlib import Path

import pytest
from serving import ENVIRONMENT, Server, as_csv, demand, foretide, hour

SHOPS = "/v1/streams/shops"
ROWS = f"{SHOPS}/observations"


def test_the_service_forecasts_as_fit_and_update_do(server, tmp_path):
    first, later, model = tmp_path / "first.csv", tmp_path / "later.csv", tmp_path / "model"
    first.write_text(as_csv(demand(range(400))))
    later.write_text(as_csv(demand(range(400, 440))))
    foretide("fit", first, "-H", 12, "--effort", 0.1, "--threads", 1, "-o", model)
    foretide("update", model, later, "--threads", 1)

    server.put(SHOPS, {"horizon": 12, "effort": 0.1})
    server.post(ROWS, first.read_text())
    for step in range(400, 440):
        server.post(ROWS, demand([step]))
    status = server.settled(SHOPS)
    assert (status["state"], status["observations"], status["series"], status["fits"]) == ("ready", 880, 2, 1)
    assert status["scores"]["scored"] == sum(stretch["scored"] for stretch in server.get(f"{SHOPS}/scoreboard"))
    expected = foretide("forecast", "--from", model, "--level", "80,95").stdout
    assert server.call("GET", f"{SHOPS}/forecast?level=80,95", headers={"Accept": "text/csv"}).ok().decode() == expected


def test_a_stream_fed_one_row_at_a_time_forecasts_from_the_start_and_grows_into_its_model(server):
    assert server.put(SHOPS, {"horizon": 3, "model": "ridge"})["state"] == "empty"
    assert server.call("GET", f"{SHOPS}/forecast").status == 409
    for row in demand(range(2)):
        server.post(ROWS, row)
    assert server.get(SHOPS)["state"] == "simple"
    assert [(row["shop"], row["ds"]) for row in server.get(f"{SHOPS}/forecast")][2:4] == [
        ("a", hour(4)),
        ("b", hour(2)),
    ]

    for row in demand(range(2, 150)):
        server.post(ROWS, row)
        forecast = server.get(f"{SHOPS}/forecast?id={row['shop']}")
        assert list(forecast[0]) == ["shop", "ds", "ridge"]
        assert forecast[0]["ds"] > row["ds"]
    status = server.settled(SHOPS)
    assert (status["state"], status["observations"], status["fits"]) == ("ready", 300, 4)


def test_the_calendar_is_not_fixed_by_the_first_few_rows(server):
    days = [day for day in (date(2024, 1, 5) + timedelta(n) for n in range(64)) if day.weekday() < 5]
    server.put(SHOPS, {"horizon": 1})
    for number, day in enumerate(days):
        server.post(ROWS, f"day,price\n{day},{100 + number}\n")
    server.settled(SHOPS)
    assert days[-1].weekday() == 4
    assert server.get(f"{SHOPS}/forecast")[0]["day"] == str(days[-1] + timedelta(3))


@pytest.mark.parametrize("steps", [1, 5, 100])
def test_retries_change_nothing_and_corrections_replace(server, steps):
    server.put(SHOPS, {"horizon": 1, "model": "naive"})
    rows = demand(range(steps))
    assert server.post(ROWS, rows)["values"]["added"] == 2 * steps
    assert server.post(ROWS, rows)["values"]["repeated"] == 2 * steps
    wrong, right = [rows[-1] | {"y": 7.5}], [rows[-1] | {"y": 8.5}]
    assert server.post(ROWS, wrong, {"Idempotency-Key": "first"})["values"]["corrected"] == 1
    server.post(ROWS, right)
    assert server.post(ROWS, wrong, {"Idempotency-Key": "first"})["retry"]
    assert server.call("POST", ROWS, right, {"Idempotency-Key": "first"}).status == 409
    server.post(ROWS, demand([steps]))
    assert server.get(f"{ROWS}?id=b&last=2")[0] == right[0]
    assert server.get(SHOPS)["observations"] == 2 * steps + 2


@pytest.mark.parametrize("steps", [5, 100])
def test_a_bad_row_refuses_its_whole_batch_and_is_named(server, steps):
    server.put(SHOPS, {"model": "naive"})
    server.post(ROWS, demand(range(steps)))
    rows = demand(range(steps, steps + 3))
    for field, cell in [("y", "lots"), ("ds", "soon")]:
        for place in (0, 3, 5):
            bad = [row | {field: cell} if number == place else row for number, row in enumerate(rows)]
            answer = server.call("POST", ROWS, bad)
            assert (answer.status, answer.json["field"], answer.json["row"]) == (400, field, place + 1), answer.json
            assert "--" not in answer.json["error"]
            assert server.call("POST", ROWS, as_csv(bad)).status == 400
    assert server.get(SHOPS)["observations"] == 2 * steps


def test_series_are_asked_for_by_id(server):
    server.put(SHOPS, {"horizon": 2, "model": "naive", "id": ["shop", "item"]})
    rows = [row | {"item": item, "visits": 1} for row in demand(range(40)) for item in ("007", "x,y")]
    server.post(ROWS, [{name.replace("y", "sold"): cell for name, cell in row.items()} for row in rows])
    assert server.settled(SHOPS)["observations"] == 160
    assert server.get(f"{SHOPS}/series?search=B/0") == ["b/007/sold", "b/007/visits"]

    forecast = server.get(f"{SHOPS}/forecast?id=b/x,y/sold&id=a/007&horizon=1")
    assert [tuple(row.values())[:3] for row in forecast] == [
        ("b", "x,y", "sold"),
        ("a", "007", "sold"),
        ("a", "007", "visits"),
    ]
    assert forecast[0]["naive"] == pytest.approx(rows[-1]["y"])
    assert server.post(f"{SHOPS}/forecast", {"id": ["b/x,y/sold", "a/007"], "horizon": 1}) == forecast
    for query, status, field in [("id=c", 404, "id"), ("level=0.8", 400, "level"), ("levels=80", 400, "levels")]:
        answer = server.call("GET", f"{SHOPS}/forecast?{query}")
        assert (answer.status, answer.json["field"]) == (status, field)


def test_future_covariates_drive_the_forecast(server):
    promotions = random.Random(0).choices([0, 1], k=900)
    server.put(SHOPS, {"horizon": 4, "known": "promotion", "effort": 0.5})
    server.post(ROWS, [{"ds": hour(t), "promotion": on, "y": 10 + 50 * on} for t, on in enumerate(promotions)])
    server.settled(SHOPS)
    refusal = server.call("GET", f"{SHOPS}/forecast")
    assert refusal.status == 409
    assert "promotion" in refusal.json["error"] and "/future" in refusal.json["error"]

    server.post(f"{SHOPS}/future", [{"ds": hour(900 + t), "promotion": t % 2} for t in range(4)])
    assert [row["auto"] > 35 for row in server.get(f"{SHOPS}/forecast")] == [False, True, False, True]
    server.post(ROWS, [{"ds": hour(900), "promotion": 1, "y": None}])
    assert server.get(f"{SHOPS}/forecast")[0]["auto"] > 35


def test_an_exported_model_forecasts_the_same_in_the_command_and_in_a_new_stream(server, tmp_path):
    server.put(SHOPS, {"horizon": 6, "model": "ridge"})
    server.post(ROWS, demand(range(200)))
    server.settled(SHOPS)
    model = server.get(f"{SHOPS}/model")
    (tmp_path / "model").write_bytes(model)
    assert json.loads(foretide("forecast", "--from", tmp_path / "model", "--json").stdout) == server.get(
        f"{SHOPS}/forecast"
    )
    assert [server.call("PUT", "/v1/streams/copy", model).status for _ in range(2)] == [201, 200]
    assert server.call("PUT", "/v1/streams/cut", model[:-9]).status == 400
    for stream in (SHOPS, "/v1/streams/copy"):
        server.post(f"{stream}/observations", demand(range(200, 220), "abc"))
    assert server.get("/v1/streams/copy/forecast?level=80") == server.get(f"{SHOPS}/forecast?level=80")


def test_quantiles_totals_and_paths_are_those_of_the_command(server, tmp_path):
    server.put(SHOPS, {"horizon": 3, "model": "smoothing"})
    server.post(f"{SHOPS}/observations", demand(range(100)))
    server.settled(SHOPS)
    (model := tmp_path / "model").write_bytes(server.get(f"{SHOPS}/model"))
    for query, options in [
        ("quantiles=0.1,0.9&point=mean&cumulative=true", ["--quantiles=0.1,0.9", "--point=mean", "--cumulative"]),
        ("paths=4", ["--paths=4"]),
    ]:
        answer = server.call("GET", f"{SHOPS}/forecast?{query}", headers={"Accept": "text/csv"}).ok()
        assert answer.decode() == foretide("forecast", "--from", model, *options).stdout
    assert server.call("GET", f"{SHOPS}/forecast?quantiles=90").json["field"] == "quantiles"


def test_streams_are_created_once_listed_and_deleted(server):
    assert [server.call("PUT", SHOPS, {"horizon": steps}).status for steps in (2, 2, 3)] == [201, 200, 200]
    for settings, field in [({"horizon": 0}, "horizon"), ({"model": "arima"}, "model"), ({"horizn": 2}, "horizn")]:
        answer = server.call("PUT", "/v1/streams/other", settings)
        assert (answer.status, answer.json["field"]) == (400, field)
    assert server.call("PUT", "/v1/streams/other", {"freq": "often"}).status == 400
    server.post(ROWS, demand(range(5)))
    assert [stream["name"] for stream in server.get("/v1/streams")] == ["shops"]
    assert [server.call("DELETE", SHOPS).status for _ in range(2)] == [204, 404]
    assert server.put(SHOPS, {"horizon": 3})["observations"] == 0


def test_a_model_that_cannot_be_fitted_yet_has_a_stand_in(server):
    server.put(SHOPS, {"horizon": 48, "model": "ridge"})
    server.post(ROWS, demand(range(40)))
    status = server.settled(SHOPS)
    assert status["state"] == "simple" and "ridge needs at least" in status["error"]
    assert len(server.get(f"{SHOPS}/forecast")) == 96
    server.post(ROWS, demand(range(40, 300)))
    status = server.settled(SHOPS)
    assert (status["state"], status["error"]) == ("ready", None)


def test_a_long_fit_holds_up_nothing_but_its_own_first_forecast(server):
    endless = {"horizon": 24, "model": "lamee", "set": {"epochs": 10_000, "patience": 10_000}, "effort": 100}
    for stream, first in [(SHOPS, 2000), ("/v1/streams/grown", 5)]:
        server.put(stream, endless)
        server.post(f"{stream}/observations", demand(range(first)))
        server.post(f"{stream}/observations", demand(range(first, 2001)))
    answer = server.call("GET", f"{SHOPS}/forecast")
    assert (answer.status, answer.headers["Retry-After"]) == (503, "1")
    assert server.get("/v1/streams/grown/forecast")[0]["ds"] == hour(2001)
    assert server.get("/v1/streams/grown")["fitting"]
    server.stop()


def test_rows_of_a_series_that_was_not_foreseen_overwrite_nothing(server):
    server.put(SHOPS, {"model": "naive"})
    server.post(ROWS, demand(range(50), "a"))
    for rows in (demand(range(50), "b"), demand([50], "ab")):
        answer = server.call("POST", ROWS, rows)
        assert (answer.status, answer.json["field"]) == (400, "shop")


def test_a_period_that_is_summed_may_come_in_parts(server):
    server.put(SHOPS, {"model": "naive", "freq": "1d", "duplicates": "sum", "id": "shop"})
    rows = demand(range(72), "a")
    assert [server.post(ROWS, rows[:55])["retry"] for _ in range(2)] == [False, True]
    for part in (rows[55:60], rows[58:], rows[-1:]):
        server.post(ROWS, part)
    assert server.get(ROWS)[-1]["y"] == pytest.approx(sum(row["y"] for row in rows[48:]))


def test_a_stream_tells_its_findings_and_its_fitted_values(server):
    rows = [
        {**row, "y": row["y"] / 10 if 300 <= step < 312 else row["y"]}
        for step, row in enumerate(demand(range(500), "a"))
    ]
    server.put(SHOPS, {"horizon": 6, "effort": 0.1, "season": [24]})
    server.post(ROWS, rows)
    server.settled(SHOPS)
    found = [(finding["found"], finding["when"][:10]) for finding in server.get(f"{SHOPS}/findings")]
    assert found == [("shock", hour(300)[:10])]
    newest = server.get(f"{SHOPS}/fitted")[-1]
    assert (newest["ds"], newest["y"]) == (hour(499), pytest.approx(rows[-1]["y"]))
    assert abs(newest["residual"]) < 15


def test_a_stream_takes_the_pretrained_model_by_name_and_never_by_folder(tmp_path, monkeypatch):
    tiny = str(Path(__file__).parents[2] / "crates/chronos/tests/fixtures/tiny")
    monkeypatch.setitem(ENVIRONMENT, "FORETIDE_WEIGHTS", tiny)
    with Server(tmp_path) as server:
        for elsewhere in (tiny, "amazon/chronos-bolt-small"):
            refusal = server.call("PUT", SHOPS, {"pretrained": elsewhere})
            assert (refusal.status, refusal.json["field"]) == (400, "pretrained")
        server.put(SHOPS, {"horizon": 6, "effort": 0.1, "pretrained": "chronos-2"})
        server.post(ROWS, demand(range(200)))
        assert "chronos-2" in str(server.settled(SHOPS))
        forecast = server.get(f"{SHOPS}/forecast?level=80")
        server.stop()
    with Server(tmp_path) as server:
        assert server.get(f"{SHOPS}/forecast?level=80") == forecast


def test_a_stream_forecasts_totals_that_add_up(server):
    def rows(steps, shops):
        return [row | {"town": "Oslo" if row["shop"] < "c" else "Bergen"} for row in demand(steps, shops)]

    server.put(SHOPS, {"horizon": 1, "model": "ridge", "id": "shop", "totals": ["all", "town"]})
    server.post(ROWS, rows(range(200), "abc"))
    server.settled(SHOPS)
    server.post(ROWS, rows(range(200, 230), "abcd"))
    means = {(row["shop"], row["town"]): row["ridge"] for row in server.get(f"{SHOPS}/forecast")}
    assert means["(all)", "Bergen"] == pytest.approx(means["c", "Bergen"] + means["d", "Bergen"])
    assert means["(all)", "(all)"] == pytest.approx(means["(all)", "Oslo"] + means["(all)", "Bergen"])
    assert "a total already" in server.call("POST", ROWS, [rows([230], "a")[0] | {"shop": "(all)"}]).json["error"]
