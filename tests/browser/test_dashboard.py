import re
import signal
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect
from serving import Server, demand, hour

expect.set_options(timeout=60_000)
ROOT = Path(__file__).parents[2]


@pytest.fixture
def dashboard(browser):
    """Opens a server's dashboard, and fails the test if that throws, breaks its policy or asks another host."""
    page, faults = browser.new_page(viewport={"width": 1200, "height": 900}), []

    servers = []
    page.on("console", lambda message: "Failed to load" in message.text or faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda request: request.url.startswith(tuple(servers)) or faults.append(request.url))

    def open_page(server):
        servers.append(server.url)
        page.goto(server.url)
        return page

    yield open_page
    page.close()
    assert not faults


def fill(server, name, rows, **settings):
    server.put(f"/v1/streams/{name}", {"model": "naive", "refit": False} | settings)
    server.post(f"/v1/streams/{name}/observations", rows)
    server.settled(f"/v1/streams/{name}")


def test_the_demo_is_seen_to_learn(dashboard, tmp_path):
    with Server(tmp_path, "--demo") as server:
        page = dashboard(server)
        expect(page.locator("#forecasts figcaption b")).to_have_text(["EWR", "JFK", "LGA"])
        expect(page.locator("#forecasts canvas")).to_have_count(3)
        expect(page.locator("#forecasts .legend").first).to_contain_text("80% interval")
        expect(page.locator("#summary")).to_contain_text("“temperature” for 3 series, 6 h ahead")
        expect(page.locator("#details .stats")).to_contain_text(re.compile("Learning.*Frozen.*Seasonal naive"))
        server.stop()
        expect(page.locator("#notice")).to_contain_text("does not answer")


def test_the_demo_resumes_ends_and_shows_that_learning_helps(dashboard, tmp_path):
    example = (ROOT / "crates/data/example/airports.csv").read_text().splitlines()
    with Server(tmp_path, "--demo") as server:
        expect(dashboard(server).locator("#demo")).to_contain_text("It is at day")
        server.stop()
    with Server(tmp_path) as server:
        server.post("/v1/streams/demo/observations", "\n".join(row for row in example if "10-20 2" not in row))
    with Server(tmp_path, "--demo") as server:
        page = dashboard(server)
        expect(page.locator("#demo")).to_contain_text("It has ended")
        expect(page.locator("#details")).to_contain_text("Yes. The model's errors are")
        assert server.get("/v1/streams/demo")["observations"] == len(example) - 1


def test_the_demo_leaves_another_stream_of_its_name_alone(dashboard, tmp_path):
    with Server(tmp_path) as server:
        fill(server, "demo", demand(range(60)))
    with Server(tmp_path, "--demo") as server:
        expect(dashboard(server).locator("#demo")).to_contain_text("has other rows")
        assert server.get("/v1/streams/demo")["observations"] == 120


def test_the_commands_of_an_empty_server_lead_to_a_forecast(dashboard, tmp_path):
    with Server(tmp_path) as server:
        page = dashboard(server)
        for step in range(2):
            expect(page.locator("code")).to_have_count(2)
            subprocess.run(page.locator("code").nth(step).inner_text(), shell=True, check=True, capture_output=True)
            expect(page.locator("#detail")).to_be_visible()
        expect(page.locator("#forecasts canvas")).to_have_count(1)
        expect(page.locator("code")).to_have_count(0)


def test_it_asks_for_the_token_finds_series_and_shows_names_as_text(dashboard, tmp_path):
    token, name = "only-for-this-test", "</script><b>bold"
    with Server(tmp_path, token=token) as server:
        server.put("/v1/streams/empty", {})
        server.put("/v1/streams/shops", {"model": "naive"})
        rows = demand(range(60), "abcdefgh")
        server.post("/v1/streams/shops/observations", [row | {"shop": row["shop"].replace("h", name)} for row in rows])
        server.put("/v1/learners/orders", {"label": name})
        page = dashboard(server)
        for attempt, answer in [("пароль", "That is not the token"), (token, "Live")]:
            page.get_by_label("The server's token").fill(attempt)
            page.keyboard.press("Enter")
            expect(page.locator("#notice")).to_have_text(answer)
        page.reload()
        expect(page.locator("#overview")).to_contain_text(name)
        page.locator("#stream").select_option("empty")
        expect(page.locator("#summary")).to_contain_text("too few rows")
        page.locator("#stream").select_option("shops")
        expect(page.locator("#place")).to_contain_text("6 of 8")
        page.get_by_label("Search the series").fill("bold")
        expect(page.locator("#forecasts figcaption b")).to_have_text([name])


def test_a_search_puts_the_exact_name_first_and_has_pages(dashboard, tmp_path):
    names = [*(f"store-{number}" for number in reversed(range(500))), "Zürich"]
    with Server(tmp_path) as server:
        fill(server, "shops", [{"shop": name, "ds": hour(step), "y": step} for name in names for step in range(40)])
        page = dashboard(server)
        titles = page.locator("#forecasts figcaption b")
        page.get_by_label("Search the series").fill("store-12")
        expect(titles.first).to_have_text("store-12")
        page.locator("#next").click()
        expect(page.locator("#place")).to_have_text("7\N{EN DASH}11 of 11")
        expect(titles.last).to_have_text("store-120")
        page.get_by_label("Search the series").fill("zurich")
        expect(titles).to_have_text(["Zürich"])


def test_live_means_that_even_a_zoomed_and_hovered_chart_moves_on(dashboard, tmp_path):
    with Server(tmp_path) as server:
        fill(server, "shops", demand(range(100), "a"))
        page = dashboard(server)
        chart = page.locator("#forecasts .chart")
        chart.locator(".u-over").hover()
        for key in ["End", "+"]:
            chart.locator(".plot").press(key)
        before = chart.locator(".tip").inner_text()
        server.post("/v1/streams/shops/observations", [{"shop": "a", "ds": hour(100), "y": 77}])
        expect(chart.locator(".tip")).to_contain_text("Forecast77")
        assert "77" not in before
        expect(chart.get_by_role("button", name="Reset zoom")).to_be_visible()
        server.process.send_signal(signal.SIGSTOP)
        expect(page.locator("#notice")).to_contain_text("Waiting for the server. What you see is from")
        server.process.send_signal(signal.SIGCONT)
        expect(page.locator("#notice")).to_have_text("Live")


def test_a_refresh_keeps_the_stream_and_a_tables_page_order_scroll_and_focus(dashboard, tmp_path):
    with Server(tmp_path) as server:
        for number in range(10, 25):
            fill(server, f"s{number}", demand(range(number), "a"))
        page = dashboard(server)
        page.set_viewport_size({"width": 360, "height": 700})
        table = page.locator("#overview .table")
        table.get_by_role("button", name="Next").wait_for()
        table.get_by_role("button", name="Rows").click()
        table.get_by_role("button", name="Next").click()
        table.get_by_role("button", name="Frozen").focus()
        scroll = table.locator(".scroller").evaluate("scroller => scroller.scrollLeft")
        fill(server, "a-new-one", demand(range(5), "a"))
        expect(table.locator("td:first-child")).to_have_text(["s12", "s11", "s10", "a-new-one"])
        expect(table.get_by_role("button", name="Frozen")).to_be_focused()
        assert table.locator(".scroller").evaluate("scroller => scroller.scrollLeft") == scroll > 0
        expect(page.locator("#stream")).to_have_value("s10")


def test_members_keep_their_colours_and_anomalies_and_curves_are_shown(dashboard, tmp_path):
    def colours():
        keys = page.locator("#details .chart").last.locator(".legend span").all()
        return {key.inner_text(): key.locator("i").get_attribute("style") for key in keys}

    with Server(tmp_path) as server:
        fill(server, "shops", demand(range(200)), model="auto", effort=0.05, horizon=4)
        server.post("/v1/streams/shops/observations", demand(range(200, 220)))
        server.put("/v1/learners/orders", {"label": "y"})
        server.post("/v1/learners/orders/events", demand(range(100)))
        page = dashboard(server)
        expect(page.locator("#overview figcaption b")).to_have_text(["RMSE of orders"])
        before = colours()
        server.post(
            "/v1/streams/shops/observations", [row | {"y": 500 + n} for n, row in enumerate(demand(range(220, 260)))]
        )
        expect(page.locator("#details td").nth(1)).to_contain_text("2024-01-1")
        expect(page.locator("#forecasts")).to_contain_text("Anomaly")
        assert colours() == before and len(before) > 2


def test_a_series_without_its_future_leaves_the_others_their_forecasts(dashboard, tmp_path):
    with Server(tmp_path) as server:
        rows = [row | {"price": number % 7} for number, row in enumerate(demand(range(100)))]
        fill(server, "shops", rows, model="regression", known="price", horizon=2)
        server.post("/v1/streams/shops/future", [{"shop": "b", "ds": hour(step), "price": 1} for step in [100, 101]])
        page = dashboard(server)
        expect(page.locator("#forecasts canvas")).to_have_count(2)
        expect(page.locator("#forecasts .chart").last).to_contain_text("80% interval")
        expect(page.locator("#forecasts p")).to_contain_text("price has no value for a")
