"""States made by hand, as the screen, the terminal, JSON, the log and the report show them."""

import json
import re
import tomllib
from asyncio import sleep
from dataclasses import replace

import pygame
import pytest
from pytest import approx

from plumefinder import Config, Finder, Reading, SetArea
from plumefinder.cli.output import deliver
from plumefinder.drivers.panel import LEFT, RIGHT
from plumefinder.mission.log_reader import messages, read_mission
from plumefinder.mission.replay import replay_log
from plumefinder.mission.result import Result
from plumefinder.model.config import Area
from plumefinder.model.state import Alarm, Source, State, Status
from plumefinder.model.wording import ruled_out_text
from plumefinder.screen import ink, pages
from plumefinder.screen.view import Page
from rigs import lab_rig, on_virtual_time

# The lab's walker stands at 3.6 m east, 0.25 m north.
YARD = {"east_m": (-40.0, 60.0), "north_m": (-30.0, 70.0)}
FIRST = Source(-26.4, 40.25, 0.5, ((2.0, 0.5), (0.5, 1.0)), 42.0, (30.0, 61.0), located=True)
SECOND = Source(3.6, 60.25, 0.5, ((2.0, 0.0), (0.0, 2.0)), 1.5, (0.9, 2.4), located=True, stopped=True)
GUESS = Source(33.6, 0.25, 0.5, ((60.0, 0.0), (0.0, 9.0)), 0.8, (0.1, 6.0), located=False)
ZONE = ((-29.0, 40.0), (-24.0, 35.0), (-8.0, 33.0), (2.0, 40.0), (-8.0, 47.0), (-24.0, 45.0))
POOLS = "Propane is heavier than air and pools in low places. No flammable zone is drawn: keep well back."
OUTSIDE = "The leak may lie outside the search area: the estimate presses against its edge. Widen it."

SEARCHING = State(Status.SEARCHING, None, Alarm.NONE, 120.0, 1.2, 1.2, 2.0, (GUESS,))
ONE = replace(SEARCHING, status=Status.LOCATED, sources=(FIRST,), flammable_zones_m=(ZONE,))
SEVERAL = replace(ONE, sources=(FIRST, SECOND, GUESS), cautions=(POOLS,))
DOUBTED = replace(
    SEARCHING, status=Status.TRACKING, warnings=(OUTSIDE,), larger_area=Area(east_m=(-40, 110), north_m=(-30, 70))
)
RULED_OUT = replace(SEARCHING, status=Status.NO_SOURCE, ruled_out_g_per_s=0.00121, ruled_out_below_m=2.0, sources=())
LIMITS = "Nothing above 0.0013 g/s in open air to 2 m high; buildings, drains and buried pipe not checked"
ALL_CLEAR = re.compile(r"\b(clear|no (leak|source|gas)s?|nothing found|safe)\b", re.IGNORECASE)


@pytest.fixture
def finds(monkeypatch):
    """Makes every Finder answer with the given state."""

    def answer(state):
        monkeypatch.setattr("plumefinder.mission.warming.warm_up", lambda config: None)
        monkeypatch.setattr(Finder, "update", lambda finder, reading: finder.begin_at(reading) and state)
        monkeypatch.setattr(Finder, "samples_m", lambda finder, count: None)

    return answer


@pytest.fixture
def read(monkeypatch):
    """The words that drawing a view leaves on the screen, none of them cut short."""

    def words(view):
        written, lettering = [], ink.lettering

        def noted(text, size_px, colour, width_px):
            assert ink.font(ink.SMALLEST_PX).size(text)[0] <= width_px, text
            written.append(text)
            return lettering(text, size_px, colour, width_px)

        with monkeypatch.context() as patch:
            patch.setattr(ink, "lettering", noted)
            patch.setattr(pages, "lettering", noted)
            pages.draw(pygame.Surface(pages.SIZE_PX), view)
        return " ".join(written)

    return words


async def tour(rig, read):
    """All that each page says in half a minute."""
    await sleep(9)
    said = {}
    while rig.view.page not in said:
        page, views = rig.view.page, [await sleep(4) or rig.view for _ in range(7)]
        said[page] = " ".join(map(read, views))
        await rig.press(LEFT)
    return said


def result_of(state):
    readings = [Reading(time_s=step, east_m=3.6, north_m=10.25 - step, ppm=2.0 + step) for step in range(11)]
    return Result("walk.csv", Finder(Config(area=YARD)), state, readings)


def printed(state, capsys, folder):
    deliver(result_of(state), False, folder / "report.html", {})
    return capsys.readouterr().out, re.sub(r"base64,[^\"]*", "", (folder / "report.html").read_text())


@pytest.mark.parametrize(
    ("rate", "shown"),
    [(2.0, "2"), (2.01, "2.1"), (0.3, "0.3"), (0.1 + 0.2, "0.31"), (99.1, "100"), (1.01e-5, "0.000011")],
)
def test_the_rate_ruled_out_is_rounded_up(rate, shown):
    assert ruled_out_text(replace(RULED_OUT, ruled_out_g_per_s=rate)).startswith(f"Nothing above {shown} g/s ")


@pytest.mark.parametrize("changes", [{"ruled_out_g_per_s": None}, {"ruled_out_g_per_s": 0.0}, {"warnings": ("Calm.",)}])
def test_nothing_is_ruled_out_without_a_rate_or_in_doubt(changes):
    assert ruled_out_text(replace(RULED_OUT, **changes)) == "A leak is not ruled out"


@pytest.mark.parametrize("state", [SEARCHING, RULED_OUT])
@on_virtual_time
async def test_nothing_gives_an_all_clear(tmp_path, finds, read, capsys, state):
    finds(state)
    rig = lab_rig(tmp_path, stands=True, area=YARD)
    async with rig.running():
        said = await tour(rig, read)
    texts = [*printed(state, capsys, tmp_path), said[Page.NEEDLE], said[Page.MAP], said[Page.SOURCE]]
    assert not [text for text in (*texts, said[Page.HEALTH]) if ALL_CLEAR.search(text)]
    assert all((LIMITS in text) == (state is RULED_OUT) for text in texts)


@on_virtual_time
async def test_the_unit_shows_every_leak_and_that_the_needle_searches_on(tmp_path, finds, read):
    finds(SEVERAL)
    rig = lab_rig(tmp_path, stands=True, area=YARD)
    async with rig.running():
        rig.facing_deg = 90.0
        said = await tour(rig, read)
        assert dict(rig.view.needle.leaks) == approx({"1": 233.1, "2": 270.0}, abs=1.5)
        rig.added_ppm = 6000.0
        await sleep(2)
        assert (rig.view.banner, rig.view.line, rig.view.needle.leaks) == ("GAS ALARM", "Leave by the arrow", ())
    for words in ("2 LEAKS LOCATED", "SEARCH ON", "Leak 1: 50 m NW 42 g/s", "does not point", "heavier than air"):
        assert words in said[Page.NEEDLE]
    for words in ("Leak 1 50 m NW, 42 g/s", "Leak 2 60 m N, stopped, was 1.5 g/s", "Leak 3? 30±19 m E, 0.8 g/s"):
        assert words in said[Page.SOURCE]
    assert "1 2 3?" in said[Page.MAP] and "may be flammable" in said[Page.MAP]
    assert f"Caution: {POOLS}" in said[Page.NOTES] and "UNSURE" not in said[Page.NEEDLE]


@on_virtual_time
async def test_in_doubt_the_unit_says_so_shows_the_track_and_one_press_widens_the_area(tmp_path, finds, read):
    finds(DOUBTED)
    rig = lab_rig(tmp_path, stands=True, area=YARD)
    async with rig.running():
        said = await tour(rig, read)
        assert (rig.view.banner, rig.view.labels[2], bool(rig.view.chart.track)) == (
            "ESTIMATE UNSURE",
            "Widen area",
            True,
        )
        await rig.press(RIGHT)
        await rig.press(RIGHT)  # A bounce, which must do nothing more.
        await sleep(1)
    assert "outside the search area" in said[Page.NEEDLE] and OUTSIDE in said[Page.NOTES]
    (log,) = (tmp_path / "storage/logs").iterdir()
    events = [entry for entry in read_mission(log).entries if not isinstance(entry, Reading)]
    assert events == [SetArea(east_m=(-40, 110), north_m=(-30, 70))]
    assert next(messages(log, ("state",)))[2]["larger_area"] == {"east_m": [-40, 110], "north_m": [-30, 70]}
    assert replay_log(log)[2] == 0


def test_the_terminal_the_report_and_json_list_every_leak_zone_and_caution(tmp_path, capsys):
    for text in printed(SEVERAL, capsys, tmp_path):
        assert re.search(
            r"2 leaks located\. Leak 2 has stopped.*Caution: Propane.*Leak 1.*50 m NW.*42 g/s.*Leak 2.*60 m N"
            r".*stopped, was 1\.5 g/s.*Leak 3\?.*best guess only.*May be flammable.*-29\.0 to 2\.0 m east",
            text,
            re.DOTALL,
        )
    content = json.loads(json.dumps(result_of(SEVERAL).as_json()))
    assert [source["stopped"] for source in content["sources"]] == [False, True, False]
    assert (content["cautions"], content["warnings"], content["flammable_zones_m"][0][3]) == ([POOLS], [], [2, 40])


def test_the_larger_area_is_printed_as_a_config(tmp_path, capsys):
    text, page = printed(DOUBTED, capsys, tmp_path)
    area = {"east_m": [-40, 110], "north_m": [-30, 70]}
    assert tomllib.loads(text[text.index("[area]") :]) == {"area": area} and "[area]" in page
    assert json.loads(json.dumps(result_of(DOUBTED).as_json()))["larger_area"] == area
