"""The pages, driven as a reader would."""

import base64
import json
import math
import random
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import expect

MARKUP = "</script><b>"
START = datetime(2024, 3, 20)


def hourly(series, hours=range(240)):
    """A long table. Each series is a function of the hour."""
    rows = (f"{name},{START + timedelta(hours=hour)},{value(hour)}" for name, value in series.items() for hour in hours)
    return "\n".join(["id,time,load", *rows])


def wave(level, noise=0.5):
    return lambda hour: level + 5 * math.sin(hour * math.tau / 24) + random.Random(hour + level).gauss(0, noise)


def titles(page):
    return page.locator(".gallery figcaption b")


def hover(plot, across):
    plot.hover(position={"x": across * plot.bounding_box()["width"], "y": 30})
    return plot.locator(".tip")


def assert_all_drawn(page):
    """Every chart and heat map has painted something, and nothing is wider than the screen."""
    expect(page.locator(".u-over").first).to_be_visible()
    expect(page.locator("foretide-canvas:not(:has(canvas))")).to_have_count(0)
    page.wait_for_function(
        """() => [...document.querySelectorAll("canvas")].every((canvas) =>
            canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean))"""
    )
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_hovering_shows_the_value_at_the_datas_own_time(foretide, visit):
    # The clocks go forward on the way to the last hour, and the reader is in another zone.
    rows = hourly({"a": lambda hour: 1000.25 + hour % 24}, range(264))
    foretide("forecast - -H 24 --model seasonal-naive --tz Europe/Berlin --plot page.html", rows)
    tip = hover(visit(timezone_id="America/Los_Angeles").locator(".u-over"), 0.998)
    expect(tip).to_contain_text("Mon, Apr 1, 2024, 00:00 GMT+2")
    expect(tip).to_contain_text("Forecast1,023.25")


@pytest.mark.parametrize("by_touch", [False, True])
def test_dragging_zooms_and_the_button_resets(foretide, visit, by_touch):
    foretide("forecast - -H 24 --model naive --plot page.html", hourly({"a": wave(20)}))
    page = visit(has_touch=by_touch)
    plot, reset = page.locator(".u-over"), page.get_by_role("button", name="Reset zoom")
    expect(hover(plot, 0.002)).to_contain_text("Mar 26, 2024, 00:00")
    box = plot.bounding_box()
    y, (start, end) = box["y"] + 40, (box["x"] + box["width"] * hour / 119 for hour in (47.7, 72))
    if by_touch:
        device = page.context.new_cdp_session(page)
        for kind, places in [("Start", [start]), ("Move", [(start + end) / 2]), ("Move", [end]), ("End", [])]:
            points = [{"x": x, "y": y} for x in places]
            device.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    else:
        page.mouse.move(start, y)
        page.mouse.down()
        page.mouse.move(end, y, steps=3)
        page.mouse.up()
    expect(reset).to_be_visible()
    expect(hover(plot, 0.003)).to_contain_text("Mar 28, 2024, 00:00")
    reset.click()
    expect(reset).to_be_hidden()
    expect(hover(plot, 0.002)).to_contain_text("Mar 26, 2024, 00:00")


@pytest.mark.parametrize("command", ["forecast", "backtest"])
def test_ten_thousand_series_make_a_small_page_that_can_be_searched(foretide, visit, tmp_path, command):
    draw = random.Random(0).randrange
    rows = "\n".join(["id,step,sold", *(f"item{n},{t},{draw(100)}" for n in range(10_000) for t in range(30))])
    foretide(f"{command} - -H 7 --model naive --plot page.html -o table.csv", rows)
    assert (tmp_path / "page.html").stat().st_size < 2_500_000
    page = visit()
    gallery = page.locator(".gallery")
    expect(titles(page)).to_have_count(12)
    gallery.get_by_role("button", name="Next").click()
    expect(gallery.get_by_role("status")).to_have_text("13\N{EN DASH}24 of 10,000")
    gallery.get_by_role("searchbox").fill("ITEM9876")
    expect(titles(page)).to_have_text(["item9876"])
    assert_all_drawn(page)
    gallery.get_by_role("searchbox").fill("nothing")
    expect(gallery.get_by_role("status")).to_have_text("No match")


def test_a_backtest_lists_the_worst_first_and_sorts(foretide, visit):
    calm, wild = wave(20), wave(20, noise=6)
    series = {"calm": calm, MARKUP: lambda hour: (calm if hour < 200 else wild)(hour), "dead": lambda _: 0}
    command = "backtest - -H 12 --windows 3 --model seasonal-naive --plot page.html --scores --json"
    scores = json.loads(foretide(command, hourly(series)))
    page = visit()
    expect(page.locator(".stats b").first).to_have_text(f"{scores[0]['mase']:.3f}")
    expect(titles(page)).to_have_text([MARKUP, "calm", "dead"])
    names = page.locator("table").nth(1).locator("td:first-child")
    expect(names).to_have_text([MARKUP, "calm", "dead"])
    for _ in range(2):
        page.locator("table").nth(1).get_by_role("button", name="MAE").click()
    expect(names).to_have_text(["dead", "calm", MARKUP])
    assert_all_drawn(page)


@pytest.mark.parametrize(
    ("model", "headings"),
    [
        ("auto --effort 0.05", ["Its members", "Learning since the fit"]),
        (
            "lamee --lookback 36 --set mix=true --set epochs=1",
            ["Its parts", "Inside LAMEE", "How the series are mixed"],
        ),
        ("deeptime --lookback 36 --set epochs=2 --set width=16", ["The fitted curve", "Inside DeepTime"]),
    ],
)
def test_explanations_are_drawn_on_a_narrow_dark_screen(foretide, visit, model, headings):
    series = {"plain": wave(20), MARKUP: wave(40)}
    foretide(f"fit - -H 12 -o model --model {model}", hourly(series))
    foretide("update model -", hourly(series, range(240, 280)))
    facts = json.loads(foretide("explain model -o page.html --json"))
    page = visit(viewport={"width": 360, "height": 700}, color_scheme="dark")
    expect(page.locator("main > p").first).to_have_text(" ".join(facts["summary"]))
    page.get_by_role("button", name=MARKUP).click()
    expect(page.locator(".gallery p").first).to_have_text(" ".join(facts["series"][1]["summary"]))
    assert {"What moves it", *headings} <= set(page.locator("h2").all_inner_texts())
    assert_all_drawn(page)
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 29)")
    for weights in facts["maps"][:1]:
        page.locator(".cells canvas").first.hover(position={"x": 1, "y": 1})
        shown = page.locator(".cells .tip b")
        expect(shown).to_contain_text([weights["outputs"][0], weights["inputs"][0]])
        value = float(shown.last.inner_text().replace("\N{MINUS SIGN}", "-"))
        assert value == pytest.approx(weights["values"][0], abs=2e-3)


def test_a_learner_shows_its_cycles(foretide, visit):
    events = (f"{START + timedelta(hours=hour)},{MARKUP if hour % 24 < 8 else 'ab'[hour % 2]}" for hour in range(1000))
    foretide("learn - --label dish --save model --scores", "\n".join(["time,dish", *events]))
    foretide("explain model -o page.html")
    page = visit()
    expect(page.locator("figcaption b")).to_contain_text(["Over the day", "Over the week", "Log loss"])
    expect(hover(page.locator(".u-over").first, 6 / 47)).to_contain_text("03:00")
    expect(page.locator(".legend").first).to_contain_text(MARKUP)
    assert_all_drawn(page)


def test_extreme_values_are_drawn(foretide, visit):
    series = {"huge": lambda hour: 1e200 * (2 + hour % 3), "tiny": lambda hour: 1e-50 * (hour % 3), "flat": lambda _: 7}
    series |= {"offset": lambda hour: 6779547060 + hour % 3 / 100, "sparse": lambda hour: "" if hour % 9 else hour}
    foretide("forecast - -H 1 --model naive --plot page.html", hourly(series, range(40)))
    page = visit()
    assert_all_drawn(page)
    expect(hover(page.locator(".u-over").nth(3), 2 / 40)).to_contain_text("6,779,547,060.02")


@pytest.mark.parametrize(("name", "width"), [("plot.png", 1920), ("plot.svg", 960)])
def test_pictures_are_valid(foretide, visit, tmp_path, name, width):
    foretide(f"forecast - --model naive --plot {name}", hourly({MARKUP: wave(20)}))
    kind = "image/png" if name.endswith("png") else "image/svg+xml"
    content = base64.b64encode((tmp_path / name).read_bytes()).decode()
    (tmp_path / "page.html").write_text(f'<img src="data:{kind};base64,{content}">')
    expect(visit().locator("img")).to_have_js_property("naturalWidth", width)
