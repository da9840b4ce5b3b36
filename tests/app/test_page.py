"""The whole path, in a real browser."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

expect.set_options(timeout=60_000)
ODD_NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture
def open_app(browser, server):
    """Any error, dialog or request to another address fails the test."""
    pages, trouble = [], []

    def show(**window):
        pages.append(page := browser.new_page(timezone_id="Asia/Tokyo", **window))
        page.set_default_timeout(60_000)
        own = (server.address, "data:", "blob:")
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: line.type == "error" and trouble.append(line.text))
        page.on("request", lambda to: to.url.startswith(own) or trouble.append(to))
        page.goto(server.address)
        return page

    yield show
    for page in pages:
        page.close()
    assert not trouble


def button(page, name):
    return page.get_by_role("button", name=name).first


def download(page, name, folder):
    expect(button(page, name)).to_be_enabled()
    with page.expect_download() as started:
        button(page, name).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def test_a_file_is_cured_filled_corrected_and_downloaded(open_app, river, tmp_path, run_command):
    river = river.rename(columns={"level": ODD_NAME})
    sites = pd.concat([river.assign(site="upper"), river[:150].assign(site="lower")])
    sites.to_csv(path := tmp_path / "river.csv", index=False)
    page = open_app(viewport={"width": 1280, "height": 1400})
    expect(page.locator("#drop")).to_be_visible()
    page.locator("#data-files").set_input_files(path)
    button(page, "Series column: site").click()
    expect(page.locator("#facts")).to_contain_text("1 hour")
    button(page, "Fill the gaps").click()
    expect(page.locator("#verdict")).to_contain_text(ODD_NAME)

    page.locator("#series").select_option("upper")
    button(page, "Mark bad").click()
    box = page.locator(".chart .nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + 0.75 * box["width"], box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + 50, steps=2)
    page.mouse.up()
    page.get_by_label("Reason", exact=True).fill("<b>icing</b>")
    page.keyboard.press("Enter")
    expect(page.locator("#exclusions")).to_contain_text("<b>icing</b>")
    expect(page.locator("figcaption").first).to_contain_text(re.compile(r" 2[789] filled"))
    expect(page.locator(".chart").first.locator("path[style*='opacity: 0.12']")).to_have_count(1)
    button(page, "Keep flow").click()
    expect(button(page, "Reconsider flow")).to_be_visible()
    button(page, "Undo").click()
    button(page, "Refill flow").click()
    expect(page.locator("#exclusions li")).to_have_count(2)

    page.reload()
    expect(page.locator("#exclusions li")).to_have_count(2)
    page.get_by_role("link", name="Download…").click()
    filled = download(page, "the filled file", tmp_path / "page")
    totals = pd.read_csv(download(page, "the totals", tmp_path))
    assert totals.set_index("site").loc["upper", "flow"] == pytest.approx(400 * 100, rel=0.02)
    assert "What can be trusted" in download(page, "the report", tmp_path).read_text("utf-8")
    download(page, "the configuration", tmp_path)
    log = pd.read_csv(download(page, "the exclusion log", tmp_path), parse_dates=["start", "end"])
    assert abs(log["start"][0] - river["time"][300]) <= pd.Timedelta(hours=1)
    run_command(page.locator("#command").inner_text())
    assert filled.read_bytes() == (tmp_path / filled.name).read_bytes()


def test_a_correction_by_keyboard_on_a_narrow_screen(open_app, client, river):
    client.fill({"river.csv": river.to_csv(index=False).encode()})
    page = open_app(viewport={"width": 390, "height": 800})
    expect(page.locator("#review-view h1")).to_be_focused()
    for _ in range(40):
        if page.evaluate("document.activeElement.ariaLabel") == "Refill a stretch of level":
            break
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    for text in ("icing", "2024-01-10 02:00", "2024-01-10 04:00"):
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#exclusions")).to_contain_text("icing, 3 rows")
    expect(button(page, "Refill a stretch of level")).to_be_focused()
    page.keyboard.press("Control+z")
    expect(page.locator("#exclusions li")).to_have_count(0)
    for step in ("open", "read", "review", "download"):
        page.locator(f"#steps [href='#{step}']").press("Enter")
        expect(page.locator(f"#{step}-view")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
