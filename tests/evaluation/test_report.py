"""The report, opened in a real browser."""

import io
import re
import zlib
from dataclasses import replace
from itertools import pairwise

import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import kerasimpute
from kerasimpute.core.rules import Rules
from kerasimpute.evaluation import timeline
from kerasimpute.evaluation.masked import evaluate_panel
from kerasimpute.evaluation.report import write_report
from kerasimpute.evaluation.series import find_series
from kerasimpute.methods.filling import FilledPanel
from kerasimpute.methods.fitting import learn
from kerasimpute.tables import ReadOptions, read_table
from kerasimpute_cli.spelling import worded

ODD_NAMES = [
    "<b>bold</b>",
    "<a href=x>link</a>",
    "</script><img src=x onerror=alert(1)>",
    "%{y} &lt; {{ 7*7 }}",
    "constructor",
]
DESK = {"viewport": {"width": 1100, "height": 1200}}
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
expect.set_options(timeout=30_000)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens the report on a frame or a result. Any error, dialog or download fails the test."""
    path, pages, trouble = tmp_path / "report.html", [], []

    def write(frame, rules, title, wanted, change, reading):
        table, rules = read_table(frame, ReadOptions(**reading)), rules or Rules()
        evaluation = evaluate_panel(table.panel, rules)
        linear = learn(table.panel, "linear", rules)
        write_report(
            path,
            table,
            FilledPanel(table.panel, linear, replace(rules, interval=evaluation.interval)),
            change(evaluation) if change else evaluation,
            title=title,
            seed=0,
            settings={"Model": title},
            series=find_series(table.panel, wanted),
            spell=worded,
        )

    def show(frame, rules=None, title="river.csv", wanted=(), window=DESK, change=None, **reading):
        if isinstance(frame, pd.DataFrame):
            write(frame, rules, title, wanted, change, reading)
        else:
            frame.report(path)
        # Far from UTC, to show that times stay as the table has them.
        pages.append(page := browser.new_page(timezone_id="Asia/Tokyo", **window))
        own = (path.as_uri(), "data:")
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: line.type == "error" and trouble.append(line.text))
        page.on("request", lambda to: to.url.startswith(own) or trouble.append(to))
        page.goto(path.as_uri())
        expect(page.locator("#gap-map .hm image")).to_be_attached()
        page.locator("#over-time").evaluate("map => map.scrollIntoView({block: 'center'})")
        expect(page.locator(".chart .scatterlayer").first).to_be_attached()
        return page

    yield show
    for page in pages:
        page.close()
    assert not trouble


def river(rows=3000, names=("level", "flow")):
    values = np.random.default_rng(0).normal(size=(rows, len(names))).cumsum(axis=0).round(2)
    values[10:14, 0] = np.nan
    return pd.DataFrame(values, pd.date_range("2024-01-01", periods=rows, freq="h"), list(names))


def traces(page, column=0):
    data = page.locator(".chart").nth(column).evaluate("chart => chart.data")
    return {trace["name"]: trace for trace in data}


def hover_on(page, point):
    """The words that show when the mouse rests on a chart's point."""
    point.hover(force=True)
    return page.locator(".hovertext tspan.line")


def pixels(png):
    return matplotlib.image.imread(io.BytesIO(png))[..., :3] * 255


def count_marks(page):
    """How many separate orange marks the eye finds along the first column's line of the gap map."""
    image = pixels(page.locator("#gap-map .nsewdrag").screenshot())
    red, _, blue = image[len(image) // 4].T
    return np.count_nonzero(np.diff((red > blue + 60).astype(int), prepend=0) == 1)


def drag_across(page, chart, start, stop):
    area = chart.locator(".nsewdrag").bounding_box()
    page.mouse.move(area["x"] + start * area["width"], area["y"] + 30)
    page.mouse.down()
    page.mouse.move(area["x"] + stop * area["width"], area["y"] + 30, steps=3)
    page.mouse.up()


def test_shows_the_readings_fills_band_errors_and_settings(open_report):
    frame = river()
    page = open_report(frame, Rules(max_gap="6h", interval=0.8))
    expect(page.locator("header")).to_contain_text("4cells missing (0.1%), in 1 gap")
    expect(page.locator("#settings")).to_contain_text("Longest gap filled6h")
    expect(page.locator("nav")).to_contain_text("80% interval")
    expect(page.locator("#gap-map .hm image")).to_be_visible()
    expect(page.locator("#errors .legendtext")).to_have_text(
        ["linear", "last", "mean", "trend of the trusted columns"]
    )

    total = kerasimpute.totals(frame, method="linear", interval=0.8).iloc[0]
    shown = page.locator("#totals tbody tr").first.locator("td").all_text_contents()
    figures = [float(n.replace(",", "")) for n in " to ".join(shown[1:4]).split(" to ")]
    expected = [*total[["level", "level_lower", "level_upper"]], total["level"] / len(frame)]
    assert figures == pytest.approx(expected, abs=0.1) and shown[-1] == "0.1%"

    page.get_by_text("Longest gap", exact=True).first.click()
    expect(page.locator(".chart .trace").nth(2).locator(".point")).to_have_count(4)
    drawn = traces(page)
    level = frame["level"][: len(drawn["reading"]["x"])]
    assert pd.to_datetime(drawn["reading"]["x"]).tolist() == level.index.tolist()
    np.testing.assert_allclose(np.array(drawn["reading"]["y"], float), level, atol=1e-4)
    fills = level.interpolate().where(level.isna())
    np.testing.assert_allclose(np.array(drawn["fill"]["y"], float), fills, atol=0.005)
    for text, fill in zip(drawn["fill"]["text"][10:14], fills.dropna(), strict=True):
        lower, upper = re.search(r"80% interval: (\S+) to (\S+)$", text).groups()
        assert float(lower) < fill < float(upper)
    expect(page.locator(".chart .js-fill").first).to_be_visible()
    number = r"-?\d+(\.\d\d?)?"  # no more decimals than the table has
    expect(
        hover_on(page, page.locator(".chart .trace").nth(2).locator(".point").first)
    ).to_have_text(
        [
            "2024-01-01 10:00 (no zone given)",
            re.compile(f"^fill: {number}$"),
            re.compile(f"^80% interval: {number} to {number}$"),
        ]
    )


def test_dragging_zooms_every_chart_down_to_single_rows(open_report):
    page = open_report(river())
    whole = traces(page, 1)["reading"]["x"]
    drag_across(page, page.locator("#gap-map"), 0.5, 0.6)
    expect(page.locator(".chart").nth(1).locator(".point").first).to_be_attached()
    times = pd.to_datetime(traces(page, 1)["reading"]["x"])
    assert set(times.diff()[1:]) == {pd.Timedelta("1h")}
    hours = (times[[0, -1]] - pd.Timestamp("2024-01-01")) / pd.Timedelta("1h")
    assert list(hours) == pytest.approx([1500, 1800], abs=7)

    page.get_by_role("button", name="All").click()
    assert traces(page, 1)["reading"]["x"] == whole
    page.get_by_text("Zoom in").click()
    page.locator("#gap-map .nsewdrag").dblclick(force=True)
    expect(page.locator(".chart").nth(1).locator(".point")).to_have_count(0)


def test_names_stay_text_on_the_page_and_in_the_charts(open_report):
    frame = pd.concat([river(40, ODD_NAMES).assign(site=name) for name in ODD_NAMES])
    page = open_report(frame, title=ODD_NAMES[2], series="site")
    expect(page.locator("h1")).to_have_text(ODD_NAMES[2])
    expect(page.locator("h3")).to_have_text(ODD_NAMES)
    assert sorted(page.locator("#series option").all_text_contents()) == sorted(ODD_NAMES)
    labels = [*ODD_NAMES[:2], "</script><i…or=alert(1)>", *ODD_NAMES[3:]]
    expect(page.locator("#gap-map .ytick")).to_have_text(labels)
    assert {ODD_NAMES[0], "<a href…link</a>"} < {*page.locator(".xtick").all_text_contents()}
    page.locator("#series-map .nsewdrag").hover(force=True)
    expect(page.locator("#series-map .hovertext")).to_contain_text(ODD_NAMES[2])
    expect(page.locator("img, b:not(.showing), a[href=x]")).to_have_count(0)


def test_a_series_is_chosen_from_the_map_or_the_list_and_is_still_shown_after_back(open_report):
    frame = pd.concat([(river(40) + 1000 * site).assign(site=f"s{site}") for site in range(7)])
    page = open_report(frame, series="site")
    page.locator("#series-map .nsewdrag").hover(force=True)
    expect(page.locator("#series-map .hovertext")).to_contain_text("s3")
    page.locator("#series-map .nsewdrag").click(force=True)
    expect(page.locator("#series")).to_have_value("s3")
    page.locator("#series").select_option("s5")
    assert traces(page)["reading"]["y"][0] == pytest.approx(5000, abs=10)
    expect(page.locator("#totals")).to_contain_text(
        re.compile("Totals of s5.*level(199|200),", re.S)
    )

    page.get_by_label("Find a column").fill("flow")
    page.get_by_text("Zoom in").click()
    zoomed = page.locator("#gap-map").evaluate("map => map.layout.xaxis.range")
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("figure:visible h3")).to_have_text(["flow"])
    expect(page.locator("#totals tbody tr:visible .name")).to_have_text(["flow"])
    page.locator("figure:visible").scroll_into_view_if_needed()
    expect(page.locator("figure:visible .scatterlayer")).to_be_attached()
    expect(page.locator("#series")).to_have_value("s5")
    expect(page.get_by_label("Find a column")).to_have_value("flow")
    assert traces(page, 1)["reading"]["y"][0] == pytest.approx(5000, abs=20)
    assert page.locator("#gap-map").evaluate("map => map.layout.xaxis.range") == zoomed


def test_a_named_series_is_charted_and_an_absent_one_is_said_to_be(open_report, monkeypatch):
    monkeypatch.setattr(timeline, "MOST_SERIES", 5)
    frame = pd.concat([(river(20) + site).assign(site=site) for site in range(1000, 1030)])
    page = open_report(frame, wanted=[1021], series="site")
    expect(page.get_by_text("charts 5 of the 30 series")).to_be_visible()
    expect(page.locator("#series")).to_have_value("1021")
    assert traces(page)["reading"]["y"][0] == pytest.approx(1021, abs=0.5)

    page.locator("#series").fill("1020")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status").first).to_have_text(
        "Series “1020” is not on this page. If the table has it, add it with --report-series NAME. "
        "The charts still show 1021."
    )
    expect(page.locator("#series")).to_have_value("1021")
    page.locator("#series").fill("1002")
    page.keyboard.press("Enter")
    expect(page.locator("#not-found")).to_be_hidden()
    assert traces(page)["reading"]["y"][0] == pytest.approx(1002, abs=0.5)


def test_a_large_table_is_pooled_and_drawn_only_where_in_view(open_report, monkeypatch):
    monkeypatch.setattr(timeline, "MOST_CELLS", 10_000)
    frame = river(250, [f"sensor {number}" for number in range(200)]).reset_index(drop=True)
    frame.iloc[123, -1] += 8
    frame.iloc[20:80:2, -1] = frame.iloc[203:210, -1] = np.nan  # a cluster, and the longest gap
    page = open_report(frame)
    expect(page.get_by_text("the finest point stands for 10 rows")).to_be_visible()
    assert page.locator(".chart .scatterlayer").count() < 10

    page.get_by_label("Find a column").fill("199")
    expect(page.locator("figure:visible")).to_have_count(1)
    expect(page.locator("figure:visible .scatterlayer")).to_be_attached()
    expect(page.locator("figure:visible .chart")).to_be_in_viewport(ratio=1)
    assert max(traces(page, 199)["reading"]["y"]) == frame["sensor 199"].max()

    page.locator("figure:visible").get_by_text("Longest gap").click()
    expect(page.locator("figure:visible output")).to_have_text(
        "Longest gap: 7 rows, row 204 to 210."
    )
    mark = page.locator("figure:visible .chart").evaluate("chart => chart.layout.shapes[0]")
    assert (mark["x0"], mark["x1"]) == (203.5, 210.5)
    words = hover_on(page, page.locator("figure:visible .trace").nth(2).locator(".point").last)
    expect(words).to_contain_text(["row 201 to 210", "readings: ", "fills: ", "90% interval: "])
    page.get_by_label("Find a column").fill("nothing")
    expect(page.locator("#not-found")).to_have_text("No column's name has “nothing”.")


def test_a_table_too_small_to_score_still_has_its_charts(open_report):
    page = open_report(pd.DataFrame({"level": [1.5, np.nan, 2.5], "empty": np.nan}))
    expect(page.get_by_text("too few readings")).to_be_visible()
    assert traces(page)["fill"]["y"] == [None, 2, None]
    expect(page.locator("#verdict")).to_contain_text("The fills are untested")


def test_every_gap_shows_on_the_map_at_every_width(open_report):
    frame = river(9000).ffill()
    frame.iloc[[0, *range(611, 8999, 683), 8999], 0] = np.nan
    page = open_report(frame.tz_localize("Asia/Kolkata"))
    expect(page.locator("#gap-map .xtitle")).to_have_text("time (UTC+05:30)")
    for width in (1024, 768, 390):
        page.set_viewport_size({"width": width, "height": 800})
        page.locator("#over-time").evaluate("map => map.scrollIntoView({block: 'center'})")
        room = page.locator("#gap-map").evaluate("map => map.clientWidth")
        expect(page.locator("#gap-map .main-svg").first).to_have_attribute("width", str(room))
        assert count_marks(page) == 15


def test_on_a_phone_words_stay_whole_and_a_swipe_scrolls(open_report):
    names = [f"groundwater_level_at_{place}_metres_above_datum" for place in ("b1", "b2")]
    frame = river(600, [*names, "discharge"]) * 1000
    page = open_report(frame, window=PHONE)
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    broken = page.evaluate("""() => [...document.querySelectorAll("td, th, dt, dd")].flatMap(cell =>
        [...(cell.firstChild?.data ?? "").matchAll(/[^\\s-]+/g)].filter(word => {
            const range = new Range();
            range.setStart(cell.firstChild, word.index);
            range.setEnd(cell.firstChild, word.index + word[0].length);
            return range.getClientRects().length > 1;
        }).map(String))""")
    assert broken == []
    assert len(set(page.locator("#gap-map .ytick").all_text_contents())) == 3

    chart = page.locator(".chart").first
    chart.evaluate("chart => chart.scrollIntoView({block: 'center'})")
    box, top, whole = chart.bounding_box(), page.evaluate("scrollY"), traces(page)["reading"]["x"]
    touch = page.context.new_cdp_session(page)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 5]):
        finger = {"x": 200 + 8 * step, "y": box["y"] + 120 - 20 * step}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert page.evaluate("new Promise(done => requestAnimationFrame(() => done(scrollY)))") > top
    assert traces(page)["reading"]["x"] == whole
    page.get_by_text("Zoom in").dispatch_event("click")
    assert len(traces(page)["reading"]["x"]) == pytest.approx(len(whole) / 4, abs=3)


def test_on_a_phone_a_tap_keeps_the_zoom_and_times_and_numbers_can_be_read(open_report):
    frame = river(365, ["Plant3.Line2.Compressor.DischargeTemperatureCelsius", "flow"])
    page = open_report(frame.set_axis(pd.date_range("2024-02-10", periods=365)), window=PHONE)
    boxes = [tick.bounding_box() for tick in page.locator("#gap-map .xtick text").all()]
    assert len(boxes) >= 3
    assert all(one["x"] + one["width"] < later["x"] for one, later in pairwise(boxes))
    for table in ("#columns", "#totals"):
        box = page.locator(f"{table} tbody td").nth(1).bounding_box()
        assert box["x"] + box["width"] < 260

    page.get_by_text("Zoom in").dispatch_event("click")
    zoomed = traces(page)["reading"]["x"]
    for _ in range(2):
        page.locator(".chart .nsewdrag").first.tap(force=True)
    page.evaluate("new Promise(done => setTimeout(done, 100))")
    assert traces(page)["reading"]["x"] == zoomed


def test_on_a4_every_table_chart_legend_and_colour_is_printed(open_report):
    page = open_report(river(300, [f"sensor {number}" for number in range(9)]))
    # What the browser is about to print, seen from the page's last listener.
    page.evaluate("""addEventListener("beforeprint", () => window.printed = {
        folded: document.querySelectorAll("details:not([open])").length,
        drawn: [...document.querySelectorAll(".chart")].every(at => at.querySelector(".js-line")),
        right: Math.max(...[...document.querySelectorAll(".main-svg, .legend, table")].map(part =>
            part.getBoundingClientRect().right - document.body.getBoundingClientRect().left)),
    })""")
    pdf = page.pdf(format="A4")
    printed = page.evaluate("printed")
    assert (printed["folded"], printed["drawn"]) == (0, True)
    assert printed["right"] <= (210 - 2 * 14) / 25.4 * 96
    streams = re.findall(rb"stream\n(x.*?)\nendstream", pdf, re.DOTALL)
    drawing = b"".join(zlib.decompress(stream) for stream in streams)
    assert re.search(
        rb"\.9647 \.7882 \.6392 rg\n(.*\n){0,4}\S+ \S+ 16 10 re\nf", drawing
    )  # the key's band
    expect(page.locator("details:not([open])")).to_have_count(3)


def test_numeric_times_kinds_suspect_readings_and_the_verdict_are_shown(open_report):
    rng, rows = np.random.default_rng(0), np.arange(2000)
    frame = pd.DataFrame(
        {
            "time": rows / 2,
            "level": (20 + np.sin(rows / 5) + rng.normal(0, 0.02, len(rows))).round(2),
            "noise": rng.normal(size=len(rows)).round(2),
            "meter": (rng.uniform(1, 2, len(rows)).cumsum() + 123456789).round(2),
            "pump": np.where(rows // 70 % 2, "on", "off"),
        }
    )
    frame.loc[rows % 90 == 20, frame.columns[1:]] = np.nan
    frame.loc[(rows % 450 > 30) & (rows % 450 <= 60), "level"] = np.nan
    frame.loc[7, "level"] = 1e9

    def miss_most(evaluation):
        return replace(
            evaluation, cells=evaluation.cells.assign(covered=lambda c: c.index % 9 == 0)
        )

    page = open_report(frame, change=miss_most, time=("time",))
    expect(page.locator(".alarm")).to_contain_text("90% interval: far too few")
    expect(page.locator(".warning")).to_contain_text("Do not trust the 90% interval: it held 11")
    expect(page.locator("#verdict li.poor")).to_contain_text("noise")
    expect(page.locator("#advice code")).to_have_text("--max-gap 1")
    expect(page.locator("#columns tbody tr")).to_contain_text(
        ["outlier: 1", "quantity", "counter", "state"]
    )

    level = traces(page)
    assert max(filter(None, level["suspect"]["y"])) < 30
    drag_across(page, page.locator("#gap-map"), 0.001, 0.1)
    assert traces(page)["suspect"]["text"][7] == "time 3.5<br>suspect (outlier): 1000000000"
    for column, name in ((2, "meter"), (3, "pump")):
        page.locator(".chart").nth(column).scroll_into_view_if_needed()
        expect(page.locator(".chart").nth(column).locator(".point").first).to_be_attached()
        assert (
            traces(page, column)["reading"]["text"][1] == f"time 0.5<br>reading: {frame[name][1]}"
        )


def test_suspect_and_rejected_readings_are_listed_counted_and_jumped_to(open_report):
    frame = pd.concat([river(400).assign(site=f"s{site}", qc="ok") for site in range(6)])
    frame["gate"] = np.where(np.arange(2400) % 9, frame["flow"] * 2, np.nan)
    frame.iloc[4 * 400 + 300, 1] = 5000
    frame.iloc[2 * 400 + 48 : 2 * 400 + 51, 3] = "x&lt;"
    result = kerasimpute.run(
        frame, method="linear", series="site", reject="level:qc=x&lt;", fill={"gate": "none"}
    )
    page = open_report(result)
    assert "Took 3 readings for gaps" in repr(result)
    expect(page.locator("header")).to_contain_text("with 3 excluded or rejected")
    left = result.columns["empty"].sum()
    expect(page.locator("#findings")).to_contain_text(f"{left} left empty, as was asked")
    low, high = frame["level"].iloc[48:51].agg(["min", "max"])
    expect(page.locator("#marked tbody td")).to_have_text(
        [
            *["s2", "level", "2024-01-03 00:00 to 2024-01-03 02:00", f"{low} to {high}", "3"],
            "rejected: level:qc=x&lt;",
            *["s4", "flow", "2024-01-13 12:00", "5000", "1", "suspect (outlier)"],
        ]
    )

    page.locator("#marked button").last.click()
    expect(page.locator("#series")).to_have_value("s4")
    expect(page.locator(".chart").nth(1).locator(".shapelayer path")).to_be_in_viewport()
    page.locator("#marked button").first.click()
    expect(page.locator(".chart").first.locator(".shapelayer path")).to_be_in_viewport()
    drawn = traces(page)
    marked = [at for at, value in enumerate(drawn["suspect"]["y"]) if value is not None]
    assert [drawn["suspect"]["y"][at] for at in marked] == frame["level"].iloc[48:51].tolist()
    assert "rejected: level:qc=x&amp;lt;" in drawn["suspect"]["text"][marked[0]]
    assert drawn["fill"]["y"][marked[0]] is not None
    page.locator(".chart").nth(2).scroll_into_view_if_needed()
    expect(page.locator(".chart").nth(2).locator(".point").first).to_be_attached()
    assert any("left empty, as was asked" in text for text in traces(page, 2)["left"]["text"])


def test_the_two_passes_of_a_repeated_hour_are_told_apart(open_report):
    times = pd.date_range("2024-10-27", periods=40, freq="30min", tz="Europe/Berlin")
    drawn = traces(open_report(river(40).set_axis(times)))["reading"]
    assert drawn["x"] == sorted(set(drawn["x"]))
    assert [text.split("(")[0].replace("<br>", " ")[11:-1] for text in drawn["text"][3:9]] == [
        "01:30",
        "02:00 before the clock change",
        "02:30 before the clock change",
        "02:00 after the clock change",
        "02:30 after the clock change",
        "03:00",
    ]
