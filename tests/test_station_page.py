"""The page in a real Chromium."""

import asyncio
import re
import shutil
import time
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import async_playwright, expect
from pytest import approx

import surveys
from plumefinder.model.config import Config
from plumefinder.station import board
from plumefinder.station.access import Access, kept_token
from stations import YARD, Unit, build_episode, build_place, on_a_loop, station, until

CHROMIUM = shutil.which("chromium")
MARKUP = '<img src="x" id="injected">'
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
ZONE = {"corners_m": [[70, 70], [90, 70], [90, 90]]}
# Records the frequency of every tone that the page starts.
RECORD_TONES = """
window.tonesHz = [];
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (timeS) { tonesHz.push(this.frequency.value); start.call(this, timeS); };
"""
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium: sudo apt install chromium")
expect.set_options(timeout=30_000)


@asynccontextmanager
async def browser_page(**device):
    """It must raise no error, break no rule of the CSP, and ask nothing of any other address."""
    errors, urls = [], []
    async with async_playwright() as playwright:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=offline)
        page = await browser.new_page(**device)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
        page.on("request", lambda request: urls.append(request.url))
        yield page
        await browser.close()
    assert not errors and all(url.startswith("http://127.0.0.1:") for url in urls)


async def keep_reporting(units):
    while True:
        for unit, said in units.items():
            unit.report(**said)
        await asyncio.sleep(0.3)


@on_a_loop
async def test_alarms_old_data_and_a_lost_station_cannot_be_taken_for_zero(tmp_path, monkeypatch):
    monkeypatch.setattr(board, "STALE_AFTER_S", 100.0)
    async with browser_page() as page:
        async with station(tmp_path) as at:
            zero, old, gone = (Unit(at.broker, name) for name in ("zero", "old", "gone"))
            saying = {zero: {"faults": {MARKUP: MARKUP}, "bump_test": MARKUP}, old: {}}
            reporting = asyncio.create_task(keep_reporting(saying))
            zero.read(0)
            old.read(0, age_s=600.0)
            gone.read(0)
            gone.report(is_leaving=True)
            await page.goto(at.url)
            await expect(page.locator("#units .live")).to_contain_text(MARKUP)
            await expect(page.locator("#units .live .level")).to_have_text("0 ppm")
            await expect(page.locator("#units .stale")).to_contain_text("last 0 ppmwalkerSTALE · 10 min old")
            await expect(page.locator("#units .lost")).to_contain_text("NO CONTACT")

            await page.click("#open-missions")
            await page.fill("#new-name", MARKUP)
            await page.click("#new-mission button")
            await page.click("#confirm-yes")
            await expect(page.locator("h1")).to_have_text(MARKUP)
            await page.click("#open-missions")
            await page.locator("#mission-list button").last.click(timeout=0)
            await expect(page.locator("#past")).to_be_visible(timeout=0)
            saying[old] = {"alarm": "high", "percent_lel": 34.0}
            await expect(page.locator("#alarm")).to_contain_text("HIGH GASold, reached 34 %LEL")
            await page.click("#acknowledge")
            await expect(page.locator("#acknowledge")).to_be_hidden()
            await page.click("#to-live")
            assert await page.is_visible("#alarm") and not await page.locator("#injected").count()
            reporting.cancel()

        await expect(page.locator("#lost")).to_contain_text("No connection to the station")
        await expect(page.locator("#units .live")).to_have_count(0)
        async with station(tmp_path, port=at.port):
            await expect(page.locator("#link")).to_have_text("2 silent")
            await expect(page.locator("#alarm")).to_contain_text("no fresh data")


@on_a_loop
async def test_a_phone_signs_in_by_link_and_gives_orders_by_touch(tmp_path):
    token = kept_token(tmp_path / "token")
    async with station(tmp_path, Access(token)) as at, browser_page(**PHONE) as page:

        async def draw(tool, *points_m):
            await page.tap(f"[data-tool={tool}]")
            await page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
            for east_m, north_m in points_m:
                yard = await page.locator("path.area").evaluate("path => path.getBoundingClientRect().toJSON()")
                x, y = yard["left"] + yard["width"] * east_m / 100, yard["bottom"] - yard["height"] * north_m / 100
                await page.touchscreen.tap(x, y)
            await page.tap("#editor-send")

        async def confirm(before):
            await page.tap("#confirm-yes")
            await until(lambda: at.orders_sent and at.orders_sent != before)
            await expect(page.locator("#editor")).to_be_hidden()

        await page.goto(f"{at.url}/#token={token}")
        await draw("wind", (20, 50), (80, 50))
        await page.tap("#confirm-no")
        assert at.orders_sent is None and token not in page.url
        await page.tap("#editor-send")
        await confirm(None)
        await expect(page.locator("#wind")).to_contain_text("from W")
        await draw("keep_out", (20, 20), (60, 20), (40, 60))
        await confirm(at.orders_sent)
        await expect(page.locator("path.keep-out")).to_have_count(1)
        await draw("area", (80, 70), (10, 30))
        await confirm(at.orders_sent)
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360

    orders, origin = at.orders_sent, at.post.board.origin
    area = orders.area.in_frame(origin)
    assert orders.wind.from_deg == approx(270.0, abs=2.0)
    assert orders.zones_in_frame(origin)[0].corners_m[2] == approx((40.0, 60.0), abs=1.5)
    assert (*area.east_m, *area.north_m) == approx((10.0, 80.0, 30.0, 70.0), abs=1.5)


async def read_panels(page):
    """Return the texts that must not depend on how the mission was opened."""
    selectors = ("h1", "#headline", "#warnings li", "#leaks span", "#alarm-log li", "#orders-sent", ".zone-name")
    return {selector: await page.locator(selector).all_text_contents() for selector in selectors}


async def read_table(page, name):
    rows = await page.locator(f"#{name} tbody tr").all()
    return [await row.locator("td").all_text_contents() for row in rows]


async def start_mission(page, name):
    """Return the text of the confirmation dialog."""
    await page.click("#open-missions")
    await page.fill("#new-name", name)
    await page.click("#new-mission button")
    text = await page.text_content("#confirm-text")
    await page.click("#confirm-yes")
    await expect(page.locator("h1")).to_have_text(name)
    return text


@on_a_loop
async def test_live_page_restarted_page_past_view_and_report_agree(tmp_path, command):
    async with browser_page(timezone_id="Asia/Kolkata") as page:
        async with station(tmp_path) as at:
            await page.goto(at.url)
            await at.ask("/api/orders", {"mission": 1, "version": 0, "keep_out": [ZONE]})
            await start_mission(page, "Mill Lane")
            anna, ben = Unit(at.broker, "anna"), Unit(at.broker, "ben")
            await at.send_survey(anna, surveys.transects(), time.time() - 400.0)
            # ben reports as a released unit does: only its statuses carry the peak and the banner.
            changes = [{"number": 0, "alarm": "high", "utc_s": time.time(), "percent_lel": 22.0}]
            for alert, percent_lel in (("HIGH GAS", 22.0), ("OVER RANGE", None), ("HIGH GAS", 30.0)):
                state = {"alert": alert, "percent_lel": percent_lel, "place": build_place(25.0, 50.0)}
                ben.report(alarm="high", alarm_changes=changes, **state)
            await asyncio.sleep(0.1)
            episodes = [build_episode(0, "GAS_WARNING", 0.05, 0.04), build_episode(1, "HIGH", 0.03, 0.02, 72.0)]
            anna.report(alarm_episodes=episodes, is_leaving=True)
            await expect(page.locator("#silent")).to_contain_text(re.compile(r"ben silent since [\d:]+, in alarm"))
            await page.click("#acknowledge")
            await page.click("#acknowledge-silent")
            live = await read_panels(page)
            banners = await page.locator("#alarm-title, #silent-units").all_text_contents()

        await expect(page.locator("#link")).to_have_text("Offline")
        async with station(tmp_path, port=at.port) as at:
            await page.reload()
            await expect(page.locator("#link")).to_have_text("1 silent")
            assert await read_panels(page) == live
            assert await page.locator("#alarm-title, #silent-units").all_text_contents() == banners
            assert await page.is_hidden("#acknowledge") and await page.is_hidden("#acknowledge-silent")

            handover = await start_mission(page, "Next")
            await expect(page.locator("#alarm-log li")).to_have_count(1)
            assert await page.locator("#alarm-title, #silent-units").all_text_contents() == banners
            await page.click("#open-missions")
            row = page.locator("#mission-list li", has_text="Mill Lane")
            async with page.expect_download() as download:
                await row.locator("a").click()
            await (await download.value).save_as(tmp_path / "mission.mcap")
            await row.locator("button").click()
            await expect(page.locator("h1")).to_have_text("Mill Lane")
            assert await read_panels(page) == live
            await expect(page.locator("#units li", has_text="ben")).to_contain_text("silent at the end")

        await asyncio.to_thread(command, "report", tmp_path / "mission.mcap", "--to", tmp_path / "report.html")
        await page.goto("about:blank")
        await page.set_content((tmp_path / "report.html").read_text())
        report, facts = await page.inner_text("body"), await page.locator("body > table td").all_text_contents()
        alarms, silent, zones = [await read_table(page, name) for name in ("alarms", "silent", "zones")]

    assert "1 keep-out zone will stay in force" in handover and "still shown: ben" in handover
    assert live["#orders-sent"] == ["Orders: 1 keep-out zone (1 kept from the previous mission)."]
    high, suspected, over_range = live["#alarm-log li"]
    assert "HIGH GAS anna, reached 72 %LEL" in high and "GAS SUSPECTED anna" in suspected
    assert "OVER RANGE ben" in over_range and "at 25 E 50 N (40.000450, -110.999707)" in over_range

    assert "Incident report: Mill Lane" in report and "local time, Asia/" in report and "(UTC+05:30)" in report
    assert live["#headline"] == ["Leak located."] and "Leak located." in report
    assert set(live["#leaks span"][1::2]) < set(facts)
    assert [row[1][-8:] for row in alarms] == [line[:8] for line in (over_range, suspected, high)]
    assert [row[3:] for row in alarms] == [
        ["over range", "above the sensor's range", "40.000450, -110.999707", "ben"],
        ["gas suspected", "not measured", "40.000450, -110.999649", "anna"],
        ["high", "72.0 %LEL lag-compensated", "40.000450, -110.999649", "anna"],
    ]
    assert [row[:2] for row in silent] == [["ben", "silent, not accounted for"]]
    assert zones == [["1", "40.000630, -110.999180; 40.000630, -110.998946; 40.000811, -110.998946"]]


@on_a_loop
async def test_lost_unit_and_lost_broker_sound_and_change_the_pill(tmp_path):
    async with station(tmp_path) as at, browser_page() as page:
        await page.add_init_script(RECORD_TONES)
        await page.goto(at.url)
        await page.click("#sound")
        await expect(page.locator("#link")).to_have_text("Live")
        Unit(at.broker, "ben").report(place=build_place(30.0, 40.0))
        await expect(page.locator("#link")).to_have_text("1 silent")
        await expect(page.locator("#silent")).to_contain_text("at 30 E 40 N")
        await page.wait_for_function("() => tonesHz.includes(660)")

        await page.click("#silent-units button")
        await page.click("#confirm-yes")
        await expect(page.locator("#link")).to_have_text("Live")
        await expect(page.locator("#units")).to_contain_text("accounted for")
        assert not await page.evaluate("tonesHz.includes(440)")
        at.post.intake.transport.set_in_range(False)
        await expect(page.locator("#link")).to_have_text("No broker")
        await page.wait_for_function("() => tonesHz.includes(440)")


@on_a_loop
async def test_alarm_outside_the_view_is_brought_into_it(tmp_path):
    async with station(tmp_path) as at, browser_page() as page:
        await page.goto(at.url)
        await expect(page.locator("path.area")).to_be_visible()
        await page.click(".leaflet-control-zoom-in")
        Unit(at.broker, "ben").report(alarm="high", place=build_place(900.0, -400.0))
        await expect(page.locator("#alarm")).to_contain_text("at 900 E -400 N (39.996398, -110.989461)")
        await expect(page.locator(".unit.alarm-high i")).to_be_in_viewport(ratio=1.0)


@on_a_loop
async def test_form_errors_appear_before_sending_and_config_is_marked_until_sent(tmp_path):
    config = Config.model_validate(YARD | {"wind": {"from_deg": 270.0}})
    async with station(tmp_path, config=config) as at, browser_page() as page:
        await page.goto(at.url)
        await page.click("[data-tool=wind]")
        await page.get_by_label("Least m/s").fill("9")
        await expect(page.locator("#editor-error")).to_contain_text("with the least not above the most")
        await expect(page.locator("#editor-send")).to_be_disabled()

        await page.click("[data-tool=keep_out]")
        for x, y in ((300, 200), (400, 300), (400, 200), (300, 300)):
            await page.click("#map", position={"x": x, "y": y})
        await expect(page.locator("#editor-error")).to_contain_text("edges cross")
        await expect(page.locator("#editor-send")).to_be_disabled()
        await page.click("#editor-undo")
        await expect(page.locator("#editor-error")).to_be_hidden()
        await page.click("#editor-cancel")

        await expect(page.locator("#orders")).to_contain_text("Not sent to the units: the config's area and wind.")
        await expect(page.locator("#wind")).to_contain_text("not sent")
        assert at.orders_sent is None
        await page.click("#send-config")
        await page.click("#confirm-yes")
        await expect(page.locator("#orders p")).to_have_text("Orders: area, wind.")
        assert at.orders_sent.wind.from_deg == 270.0 and at.orders_sent.area


@on_a_loop
async def test_phone_shows_leak_and_silent_unit_on_first_screen_and_no_label_hides_the_leak(tmp_path):
    async with station(tmp_path) as at, browser_page(**PHONE) as page:
        await at.send_survey(anna := Unit(at.broker, "anna"), surveys.transects(), time.time() - 400.0)
        leak = at.post.estimate.state.sources[0]
        # A label to the right of these markers would cover the leak.
        units = {anna: (-8.0, 0.0), Unit(at.broker, "benjamin"): (-6.0, 3.0), Unit(at.broker, "lost"): (-10.0, -3.0)}
        states = {unit: {"place": build_place(leak.east_m + x, leak.north_m + y)} for unit, (x, y) in units.items()}
        lost, state = states.popitem()
        lost.report(**state)
        reporting = asyncio.create_task(keep_reporting(states))
        await page.goto(at.url)
        await expect(page.locator("#silent")).to_contain_text("lost silent since")
        assert await page.locator("h1").evaluate("name => name.scrollWidth <= name.clientWidth")
        for selector in ("#silent-units li", "#leak-summary li", ".leak b"):
            await expect(page.locator(selector)).to_be_in_viewport(ratio=1.0)
        get_boxes = "nodes => nodes.map((node) => node.getBoundingClientRect().toJSON())"
        cross, *labels = await page.locator(".leak b").evaluate_all(get_boxes)
        labels += await page.locator(".unit span, .leak span").evaluate_all(get_boxes)
        reporting.cancel()

    assert len(labels) == 4
    for label in labels:
        is_beside = label["right"] <= cross["left"] or label["left"] >= cross["right"]
        assert is_beside or label["bottom"] <= cross["top"] or label["top"] >= cross["bottom"]


@on_a_loop
async def test_acknowledged_alarm_sounds_again_when_it_is_no_bump_test_and_when_gas_returns(tmp_path):
    async with station(tmp_path) as at, browser_page() as page:
        await page.add_init_script(RECORD_TONES)
        await page.goto(at.url)
        await page.click("#sound")
        ben = Unit(at.broker, "ben")
        for fields in ({"is_bump_test": True}, {}, {"onset_count": 2}):
            ben.report(alarm="high", alarm_episodes=[build_episode(0, "HIGH", 1.0, None, 30.0) | fields])
            await page.wait_for_function("() => tonesHz.includes(2200)")
            await page.click("#acknowledge")
            await expect(page.locator("#acknowledge")).to_be_hidden()
            await page.evaluate("tonesHz.length = 0")


@on_a_loop
async def test_unseen_alarm_of_an_earlier_mission_is_announced_and_marked_until_acknowledged(tmp_path):
    async with station(tmp_path) as at, browser_page() as page:
        await at.ask("/api/missions", {"name": "Next"})
        await page.goto(at.url)
        await page.click(".leaflet-control-zoom-in")
        Unit(at.broker, "ben").report(alarm_episodes=[build_episode(0, "HIGH", 300.0, 290.0, 90.0, (900.0, -400.0))])
        await expect(page.locator("#alarm")).to_contain_text("ben, reached 90 %LEL in an earlier mission, ended")
        await expect(page.locator(".alarm-peak")).to_be_in_viewport(ratio=1.0)
        await page.click("#acknowledge")
        await expect(page.locator("#alarm")).to_be_hidden()
        await expect(page.locator(".alarm-peak")).to_have_count(0)
