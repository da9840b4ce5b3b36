"""The report, opened in a real browser."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from kerasimpute.evaluation import timeline
from kerasimpute.evaluation.masked import evaluate_panel
from kerasimpute.evaluation.report import write_report
from kerasimpute.pipeline.rules import Rules
from kerasimpute.tables import ReadOptions, frame_table

ODD_NAMES = [
    "<b>bold</b>",
    "<a href=x>link</a>",
    "</script><img src=x onerror=alert(1)>",
    "%{y} &lt; {{ 7*7 }}",
    "constructor",
]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("no chromium or google-chrome on PATH to open the report in")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_report(browser, tmp_path):
    """Reports on a frame and opens the page. Any error, dialog or download fails the test."""
    # Far from UTC, to show that times stay as the table has them.
    page = browser.new_page(viewport={"width": 1100, "height": 1200}, timezone_id="Asia/Tokyo")
    path, trouble = tmp_path / "report.html", []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda line: line.type == "error" and trouble.append(line.text))
    page.on("request", lambda to: to.url.startswith((path.as_uri(), "data:")) or trouble.append(to))

    def show(frame, rules=None, title="river.csv", **reading):
        table, rules = frame_table(frame, ReadOptions(**reading)), rules or Rules()
        evaluation = evaluate_panel(table.panel, rules)
        linear = evaluation.predictors["linear"]
        write_report(path, table, linear, rules, evaluation, title=title, settings={"Model": title})
        page.goto(path.as_uri())
        expect(page.locator(".chart .scatterlayer").first).to_be_attached()
        return page

    yield show
    page.close()
    assert not trouble


def river(rows=3000, names=("level", "flow")):
    values = np.random.default_rng(0).normal(size=(rows, len(names))).cumsum(axis=0).round(2)
    values[10:14, 0] = np.nan
    return pd.DataFrame(values, pd.date_range("2024-01-01", periods=rows, freq="h"), list(names))


def traces(page, column=0):
    data = page.locator(".chart").nth(column).evaluate("chart => chart.data")
    return {trace["name"]: trace for trace in data}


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
    expect(page.locator("#errors .legendtext")).to_have_text(["linear", "last", "mean"])

    page.get_by_text("Longest gap", exact=True).first.click()
    expect(page.locator(".chart .trace").nth(2).locator(".point")).to_have_count(4)
    drawn = traces(page)
    level = frame["level"][: len(drawn["reading"]["x"])]
    assert pd.to_datetime(drawn["reading"]["x"]).tolist() == level.index.tolist()
    np.testing.assert_allclose(np.array(drawn["reading"]["y"], float), level, atol=1e-4)
    fills = level.interpolate().where(level.isna())
    np.testing.assert_allclose(np.array(drawn["fill"]["y"], float), fills, atol=1e-4)
    lower, upper = np.array(drawn["fill"]["customdata"][10:14]).T
    assert (lower < fills.dropna()).all() and (fills.dropna() < upper).all()
    expect(page.locator(".chart .js-fill").first).to_be_visible()


def test_dragging_zooms_every_chart_down_to_single_rows(open_report):
    page = open_report(river())
    whole = traces(page, 1)["reading"]["x"]
    drag_across(page, page.locator("#gap-map"), 0.5, 0.6)
    expect(page.locator(".chart").nth(1).locator(".point").first).to_be_attached()
    times = pd.to_datetime(traces(page, 1)["reading"]["x"])
    assert set(times.diff()[1:]) == {pd.Timedelta("1h")}
    hours = (times[[0, -1]] - pd.Timestamp("2024-01-01")) / pd.Timedelta("1h")
    assert list(hours) == pytest.approx([1500, 1800], abs=7)

    page.get_by_text("Zoom out").click()
    assert traces(page, 1)["reading"]["x"] == whole


def test_names_stay_text_on_the_page_and_in_the_charts(open_report):
    frame = pd.concat([river(40, ODD_NAMES).assign(site=name) for name in ODD_NAMES])
    page = open_report(frame, title=ODD_NAMES[2], series="site")
    expect(page.locator("h1")).to_have_text(ODD_NAMES[2])
    expect(page.locator("h3")).to_have_text(ODD_NAMES)
    assert sorted(page.locator("#series option").all_text_contents()) == sorted(ODD_NAMES)
    labels = [name if len(name) <= 20 else f"{name[:19]}…" for name in ODD_NAMES]
    expect(page.locator("#gap-map .ytick")).to_have_text(labels)
    assert sorted(page.locator("#series-map .xtick").all_text_contents()) == sorted(labels)
    page.locator("#series-map .nsewdrag").hover(force=True)
    expect(page.locator("#series-map .hovertext")).to_contain_text(ODD_NAMES[2])
    expect(page.locator("img, b, a[href=x]")).to_have_count(0)


def test_a_series_is_chosen_from_the_map_or_the_list(open_report):
    frame = pd.concat([(river(40) + 1000 * site).assign(site=f"s{site}") for site in range(7)])
    page = open_report(frame, series="site")
    page.locator("#series-map .nsewdrag").hover(force=True)
    expect(page.locator("#series-map .hovertext")).to_contain_text("s3")
    page.locator("#series-map .nsewdrag").click(force=True)
    expect(page.locator("#series")).to_have_value("s3")
    page.locator("#series").select_option("s5")
    assert traces(page)["reading"]["y"][0] == pytest.approx(5000, abs=10)


def test_a_large_table_is_pooled_and_drawn_only_where_in_view(open_report, monkeypatch):
    monkeypatch.setattr(timeline, "MOST_CELLS", 10_000)
    frame = river(250, [f"sensor {number}" for number in range(200)]).reset_index(drop=True)
    frame.iloc[123, -1] = 77
    page = open_report(frame)
    expect(page.get_by_text("the finest point stands for 10 rows")).to_be_visible()
    assert page.locator(".chart .scatterlayer").count() < 10

    page.get_by_label("Find a column").fill("199")
    expect(page.locator("figure:visible")).to_have_count(1)
    expect(page.locator("figure:visible .scatterlayer")).to_be_attached()
    assert max(traces(page, 199)["reading"]["y"]) == pytest.approx(77)


def test_a_table_too_small_to_score_still_has_its_charts(open_report):
    page = open_report(pd.DataFrame({"level": [1.5, np.nan, 2.5], "empty": np.nan}))
    expect(page.get_by_text("too few readings")).to_be_visible()
    assert traces(page)["fill"]["y"] == [None, 2, None]
