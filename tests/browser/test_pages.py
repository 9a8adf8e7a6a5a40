"""The pages, driven as a reader would."""

import base64
import json
import math
import random
import re
import subprocess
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


def written(page):
    """The texts that the charts paint when they are drawn again."""
    expect(page.locator(".u-over").first).to_be_visible()
    return page.evaluate(
        """async () => {
            const texts = [];
            CanvasRenderingContext2D.prototype.fillText = (text) => text && texts.push(text);
            for (const plot of document.querySelectorAll(".plot")) plot.paint(plot.clientWidth);
            return texts;
        }"""
    )


def dated(times, value):
    return "\n".join(["time,sold", *(f"{time},{value(number)}" for number, time in enumerate(times))])


def month_end(month):
    return (datetime(2018 + (month + 1) // 12, (month + 1) % 12 + 1, 1) - timedelta(days=1)).date()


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
    expect(gallery).to_contain_text("No name here matches")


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


@pytest.mark.parametrize(
    ("times", "last", "tick"),
    [
        ([month_end(month) for month in range(8, 11)], "Dec 2018", "Dec"),
        ([month_end(month) for month in range(2, 21, 3)], "Q4 2019", "Q4"),
        ([month_end(month) for month in range(11, 72, 12)], "2024", "2024"),
        ([(START + timedelta(weeks=4 * step)).date() for step in range(8)], "Wed, Oct 30, 2024", "Oct"),
    ],
)
def test_periods_are_named_and_lie_on_their_own_tick(foretide, visit, tmp_path, times, last, tick):
    for name in ["page.html", "plot.svg"]:
        foretide(f"forecast - -H 1 --model naive --plot {name}", dated(times, lambda number: 5 + number % 3))
    page = visit()
    expect(hover(page.locator(".u-over"), 0.998).locator(".note")).to_have_text(last)
    if "," not in last:
        labels = [text for text in written(page) if text[:2].isalpha() or text[0] == "Q" or len(tick) == len(text) == 4]
        assert labels[-1] == tick
        assert f">{tick}<" in (tmp_path / "plot.svg").read_text()


def test_ticks_are_the_same_for_every_reader(foretide, visit):
    # Berlin's clocks change in these hours, but the data's do not.
    foretide("forecast - -H 2 --model naive --plot page.html", hourly({"a": wave(20)}, range(260, 272)))
    ticks = [written(visit(timezone_id=zone)) for zone in ["UTC", "Europe/Berlin"]]
    assert ticks[0] == ticks[1] and "02:00" in ticks[0]


@pytest.mark.parametrize(("level", "swing"), [(1e-17, 1e-17), (1e31, 1e31), (1e31, 1e26), (1e-9, 1e-14), (1e6, 1e-4)])
def test_values_of_any_size_have_distinct_labels(foretide, visit, level, swing):
    rows = dated(range(40), lambda step: repr(level + swing * (step % 3)))
    foretide("forecast - -H 2 --model naive --plot page.html", rows)
    page = visit()
    labels = [float(text.replace(",", "").replace("\N{MINUS SIGN}", "-")) for text in written(page)]
    labels = [label for label in labels if abs(label - level) <= 3 * swing and label != 0]
    assert len(labels) == len(set(labels)) >= 3
    forecast = hover(page.locator(".u-over"), 0.998).locator("b").first.inner_text()
    assert abs(float(forecast.replace(",", "").replace("\N{MINUS SIGN}", "-")) - level) < swing / 100


def test_tables_have_no_false_zeros(foretide, visit):
    series = {"large": lambda hour: 123456789 * (hour % 2), "small": lambda hour: 2 * (hour % 2)}
    foretide("backtest - -H 1 --windows 2 --model naive --plot page.html", hourly(series))
    cells = visit().locator("table").nth(1).locator("td")
    assert {"123,456,789", "2"} <= set(cells.all_inner_texts())


def test_a_chart_is_read_and_zoomed_by_keyboard_and_has_a_table(foretide, visit):
    foretide("forecast - -H 2 --model naive --plot page.html", hourly({"a": lambda hour: hour}, range(40)))
    page = visit()
    expect(page.locator(".u-over")).to_be_visible()
    for key in ["Tab", "Tab", "Home", "ArrowRight"]:
        page.keyboard.press(key)
    expect(page.locator("[aria-live]")).to_have_text(re.compile("Mar 20, 2024, 01:00, Observed 1$"))
    reset = page.get_by_role("button", name="Reset zoom")
    for key, is_zoomed in [("+", True), ("End", True), ("Escape", False)]:
        page.keyboard.press(key)
        expect(reset).to_be_visible(visible=is_zoomed)
    expect(page.locator("[aria-live]")).to_contain_text("Forecast 39")
    page.get_by_role("button", name="Values").press("Enter")
    expect(page.locator("tbody tr").nth(3).locator("td")).to_contain_text(["Mar 20, 2024, 03:00", "3"])


def test_printing_in_dark_mode_paints_in_dark_ink(foretide, visit):
    foretide("forecast - --model naive --plot page.html", hourly({"a": wave(20)}))
    page = visit(color_scheme="dark")
    assert_all_drawn(page)
    page.evaluate(
        """() => addEventListener("beforeprint", () => {
            const canvas = document.querySelector("canvas");
            const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            const isInk = (red, at) => at % 4 === 0 && red < 50 && data[at + 2] < 60 && data[at + 3] > 200;
            window.ink = data.filter(isInk).length;
        })"""
    )
    page.pdf()
    assert page.evaluate("ink") > 100


def test_lines_stop_while_a_shop_is_closed(foretide, visit, tmp_path):
    times = [START + timedelta(days=day, hours=hour) for day in range(20) for hour in range(9, 17)]
    for name in ["page.html", "plot.svg"]:
        foretide(f"forecast - -H 8 --model naive --plot {name}", dated(times, lambda number: 5 + number % 8))
    page = visit()
    assert_all_drawn(page)
    inked = page.locator("canvas").evaluate(
        """(canvas) => {
            const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height - 60);
            const isInk = (at) => data[4 * at] < 50 && data[4 * at + 2] < 60 && data[4 * at + 3] > 100;
            const columns = [...Array(data.length / 4).keys()].filter(isInk).map((at) => at % canvas.width);
            return new Set(columns).size / canvas.width;
        }"""
    )
    assert 0.15 < inked < 0.4
    assert (tmp_path / "plot.svg").read_text().count('stroke="#24292f"') >= 9


def test_a_missed_series_without_a_scale_comes_first_and_the_scope_is_named(foretide, visit):
    rows = hourly({"calm": wave(20), "Zürich": lambda hour: 900 * (hour >= 230), "other": wave(30)})
    foretide("backtest - -H 12 --windows 1 --model naive --plot page.html", rows)
    page = visit()
    expect(titles(page).first).to_have_text("Zürich")
    expect(page.locator("main > p").first).to_contain_text("leaves out 1 series that it missed")
    page.locator(".gallery").get_by_role("searchbox").fill("zurich")
    expect(titles(page)).to_have_text(["Zürich"])
    foretide("backtest - -H 12 --windows 1 --model naive --plot page.html --plot-series calm", rows)
    expect(visit().locator("header")).to_contain_text("1 drawn, scores over all 3 series")


@pytest.mark.parametrize("model", ["lamee", "deeptime --set width=16"])
def test_with_covariates_every_part_is_named_and_no_curve_is_flat(foretide, visit, model):
    promoted = [random.Random(hour).random() < 0.2 for hour in range(600)]
    rows = (f"{START + timedelta(hours=hour)},{wave(20)(hour) + 9 * on},{int(on)}" for hour, on in enumerate(promoted))
    foretide(f"fit - -H 12 --known promo --lookback 36 -o model --model {model}", "\n".join(["time,y,promo", *rows]))
    [series] = json.loads(foretide("explain model -o page.html --json"))["series"]
    assert [part["name"] for part in series["parts"]][-2:] == ["covariates", "calendar and lags"]
    assert [sum(step) for step in zip(*(part["values"] for part in series["parts"]), strict=True)] == pytest.approx(
        series["forecast"]
    )
    assert series["curve"] is None or max(series["curve"]["fitted"]) - min(series["curve"]["fitted"]) > 1
    expect(visit().locator("main")).to_contain_text("a second network adjusts each step")


def test_an_explanation_follows_updates_and_says_what_it_left_out(foretide, visit):
    series = {f"s{number}": wave(20 + number) for number in range(30)}
    foretide("fit - -H 4 --effort 0.02 -o model", hourly(series, range(100)))
    before = json.loads(foretide("explain model --json"))["summary"][1]
    foretide("update model -", hourly(dict.fromkeys(series, lambda hour: hour / 4), range(100, 140)))
    facts = json.loads(foretide("explain model -o page.html --json"))
    assert facts["summary"][1] != before
    page = visit()
    page.get_by_role("searchbox").first.fill("s29")
    expect(page.locator(".gallery")).to_contain_text("explains only some")


def test_a_learner_keeps_to_its_events_hours_and_clock(foretide, visit):
    times = (START + timedelta(days=day, hours=hour) for day in range(40) for hour in range(9, 17))
    events = "\n".join(["time,spent", *(f"{time},{time.hour**2}" for time in times)])
    foretide("learn - --label spent --method fourier --tz Asia/Tokyo --scores --plot page.html", events)
    page = visit()
    hours = re.findall(r"(\d\d):\d\d", page.locator("main > p").first.inner_text())
    assert len(hours) == 4 and all(9 <= int(hour) < 17 for hour in hours)
    expect(hover(page.locator(".u-over").last, 0.999)).to_contain_text("GMT+9")


def test_firefox_draws_a_page(foretide, tmp_path):
    foretide("backtest - -H 12 --model naive --tz Europe/Berlin --plot page.html", hourly({"a": wave(20)}))
    report = """<script>
        const check = () => {
            const painted = [...document.querySelectorAll("canvas")].filter((canvas) =>
                canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean));
            painted.length === 3 ? dump("all drawn\\n") : setTimeout(check, 100);
        };
        onerror = (message) => dump(`failed: ${message}\\n`);
        setTimeout(() => dump("failed: too slow\\n"), 60000);
        check();
    </script>"""
    page = tmp_path / "page.html"
    page.write_text(page.read_text() + report)
    settings = {"browser.dom.window.dump.enabled": "true", "network.dns.disabled": "true"}
    (tmp_path / "user.js").write_text("".join(f'user_pref("{name}", {value});\n' for name, value in settings.items()))
    command = ["firefox-esr", "--headless", "--offline", "--profile", tmp_path, page.as_uri()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as firefox:
        try:
            assert next(line for line in firefox.stdout if line.startswith(("all", "failed"))) == "all drawn\n"
        finally:
            firefox.terminate()
