import re

import pytest
from playwright.sync_api import expect
from serving import Server, demand

expect.set_options(timeout=60_000)


@pytest.fixture
def dashboard(browser):
    """Opens a server's dashboard, and fails the test if that throws, breaks its policy or asks another host."""
    page, faults = browser.new_page(viewport={"width": 1200, "height": 900}), []

    def open_page(server):
        page.on("console", lambda message: "Failed to load" in message.text or faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        page.goto(server.url)
        return page

    yield open_page
    page.close()
    assert not faults


def test_the_demo_is_seen_to_learn(dashboard, tmp_path):
    with Server(tmp_path, "--demo") as server:
        page = dashboard(server)
        expect(page.locator("#forecasts figcaption b")).to_have_text(["EWR", "JFK", "LGA"])
        expect(page.locator("#forecasts canvas")).to_have_count(3)
        expect(page.locator("#forecasts .legend")).to_contain_text("80% interval")
        expect(page.locator("#scoreboard .stats")).to_contain_text(re.compile("Learning.*Frozen.*Seasonal naive"))
        rows = page.locator("#overview td").nth(4)
        expect(rows).not_to_have_text(rows.inner_text())
        server.stop()
        expect(page.locator("#notice")).to_contain_text("does not answer")


def test_it_asks_for_the_token_finds_series_and_shows_names_as_text(dashboard, tmp_path):
    token, name = "only-for-this-test", "</script><b>bold"
    with Server(tmp_path, token=token) as server:
        server.put("/v1/streams/empty", {})
        server.put("/v1/streams/shops", {"model": "naive"})
        rows = demand(range(60), "abcdefgh")
        server.post("/v1/streams/shops/observations", [row | {"shop": row["shop"].replace("h", name)} for row in rows])
        server.put("/v1/learners/orders", {"label": name})
        page = dashboard(server)
        page.get_by_label("The server's token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#overview")).to_contain_text(name)
        expect(page.locator("#forecasts")).to_contain_text("too few rows")
        page.get_by_label("Stream", exact=True).select_option("shops")
        expect(page.locator("#forecasts")).to_contain_text("6 of 8 series")
        page.get_by_label("Search the series").fill("bold")
        expect(page.locator("#forecasts figcaption b")).to_have_text([name])
