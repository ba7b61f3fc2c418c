"""Files whose every cell can be read, and that would still give a sure and wrong answer or hide flammable gas."""

import csv
from datetime import timedelta

import numpy as np
import pytest
import xlsxwriter
from pytest import approx

import surveys
from plumefinder import Config, Finder, InputError
from plumefinder.emulator.carrier import Carrier
from plumefinder.emulator.motions import MOTIONS, Route
from plumefinder.emulator.scenarios import SCENARIOS
from plumefinder.mission.survey import read_survey
from plumefinder.mission.survey_join import read_wind
from plumefinder.mission.tables.options import TableOptions
from test_logger_files import NOON, NOON_S, gpx, joined, one, read, saved


def in_degrees(rows, lag_rows=0):
    places = [(45 + row["north_m"] / 111_132, 7 + row["east_m"] / 78_847) for row in rows]
    lines = (
        f"{row['time_s']},{lat:.8f},{lon:.8f},{rows[max(n - lag_rows, 0)]['ppm']},3,270\n"
        for n, (row, (lat, lon)) in enumerate(zip(rows, places, strict=True))
    )
    return "time_s,lat,lon,ppm,wind_speed_mps,wind_from_deg\n" + "".join(lines)


def test_gas_read_without_a_fix_alarms_and_nothing_is_ruled_out(command, tmp_path):
    site = saved(tmp_path, "[area]\neast_m = [0, 12]\nnorth_m = [40, 60]\n", "site.toml")
    clean = surveys.write_csv(tmp_path / "walk.csv", surveys.transects(rate_g_per_s=0.0))
    assert command.json("locate", clean, "--config", site)["status"] == "no_source"

    clean.write_text(clean.read_text() + "999,,,1.2,15000,3,270\n")
    found = command.json(
        "locate", clean, "--config", site, "--to", tmp_path / "leaks.csv", "--report", tmp_path / "a.html"
    )

    assert (found["status"], found["ruled_out_g_per_s"]) == ("searching", None)
    assert (found["alarm"], found["peak_ppm"]) == ("high", 15_000)
    (row,) = csv.DictReader((tmp_path / "leaks.csv").read_text().splitlines())
    assert "15,000 ppm" in row["warnings"] and row["finding"].startswith("Gas was read")


@pytest.mark.parametrize("beyond", ["", "0", "2000", "OL", ">2000"])
def test_a_coarser_range_takes_over_where_the_finer_gives_out(tmp_path, beyond):
    rows = ("5,1", "2000,4", f"{beyond},20", f"{beyond},24", "900,2")
    text = "time_s,east_m,north_m,PPM,%LEL\n" + "".join(f"{n},{n},0,{row}\n" for n, row in enumerate(rows))
    survey = read(tmp_path, text)
    assert [each.ppm for each in survey.readings] == [5, 2000, 10_000, 12_000, 900]
    assert not survey.warnings


def test_a_column_that_was_not_read_is_named_if_it_shows_more_gas(tmp_path):
    survey = read(tmp_path, "time_s,east_m,north_m,ppm,CH4 (ppm)\n0,0,0,1,2\n1,1,0,9000,3\n2,2,0,1,2\n")
    assert [each.ppm for each in survey.readings] == [2, 3, 2]
    assert "'ppm', which was not read" in survey.warnings[0] and survey.left_out_ppm == 9000


def test_over_the_range_of_a_lel_meter_is_at_least_the_lel(tmp_path):
    survey = read(tmp_path, "time_s,east_m,north_m,CH4 (%LEL)\n0,0,0,2.5%\n1,1,0,OL\n")
    assert [each.ppm for each in survey.readings] == [1250, 50_000]
    assert "over the sensor's range" in survey.warnings[0]


def test_rows_of_other_gases_are_left_out(tmp_path):
    text = "time_s,east_m,north_m,Gas Type,ppm\n0,0,0,CO,40\n0,0,0,Methane (CH4),3\n1,1,0,CO,41\n"
    assert [each.ppm for each in read(tmp_path, text).readings] == [3]
    with pytest.raises(InputError, match="several gases"):
        read(tmp_path, text.replace("Methane (CH4)", "H2S"))


def test_a_percent_format_in_a_workbook_is_asked_about(tmp_path):
    for name, style in (("plain.xlsx", "0.00"), ("percent.xlsx", "0.0%")):
        with xlsxwriter.Workbook(tmp_path / name) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ("time_s", "east_m", "north_m", "CH4 (%LEL)"))
            sheet.write_row(1, 0, (0, 0, 0, 0.25), book.add_format({"num_format": style}))
    assert read_survey(tmp_path / "plain.xlsx", Config()).readings[0].ppm == 125
    with pytest.raises(InputError, match=r"gas=CH4 \(%LEL\):%LEL/100"):
        read_survey(tmp_path / "percent.xlsx", Config())
    told = TableOptions(column=("gas=CH4 (%LEL):%LEL/100",))
    assert read_survey(tmp_path / "percent.xlsx", Config(), options=told).readings[0].ppm == 12_500


def test_metres_beside_degrees_never_move_with_the_sites_origin(tmp_path):
    path = saved(
        tmp_path, "time_s,east_m,north_m,latitude,longitude,ppm\n0,0,111.13,45.001,7,2\n1,78.85,0,45,7.001,2\n"
    )
    own = read_survey(path, Config())
    assert (own.origin.latitude, own.origin.longitude, own.readings[0].north_m) == approx((45, 7, 111.13), abs=1e-6)
    site = Config.model_validate({"site": {"latitude": 45.001, "longitude": 7.0}})
    assert read_survey(path, site).readings[0].north_m == approx(0.0, abs=0.01)


@pytest.mark.parametrize(
    ("headings", "cells", "degrees"),
    [
        ("Lat (degs),Lon (degs)", "40.5,105.25", (40.5, 105.25)),
        ("Latitude (°S),Longitude (°W)", "40.5,105.25", (-40.5, -105.25)),
        ("Latitude (deg S),Longitude (°W)", "-40.5,-105.25", (-40.5, -105.25)),
        ("Lat,Lon,Lat Ref,Lon Ref", "40.5,105.25,N,W", (40.5, -105.25)),
        ("Lat (ddmm),Lon (dddmm.mmmm)", "4030.0,-10515.0", (40.5, -105.25)),
    ],
)
def test_ways_of_giving_hemispheres_and_minutes(tmp_path, headings, cells, degrees):
    origin = read(tmp_path, f"time_s,ppm,{headings}\n0,2,{cells}\n").origin
    assert (origin.latitude, origin.longitude) == approx(degrees)


def test_a_stated_poor_fix_counts(tmp_path):
    for heading, cell, error_m in (("HDOP", 10, 15.0), ("HDOP", 0.7, 1.5), ("Accuracy (m)", 14.142, 10.0)):
        survey = read(tmp_path, f"time_s,lat,lon,ppm,{heading}\n0,45,7,2,{cell}\n")
        assert survey.readings[0].position_error_m == approx(error_m, abs=0.01)
    track = gpx((NOON + timedelta(seconds=s), 45, 7) for s in (0, 2)).replace("</trkpt>", "<hdop>4</hdop></trkpt>")
    assert joined(tmp_path, f"time_s,ppm\n{NOON_S + 1},2\n", track).readings[0].position_error_m == 6.0


def test_a_track_or_a_wind_of_several_is_refused(tmp_path):
    gas, turns = "time_s,ppm\n1,2\n2,2\n", [(n // 2, n % 2) for n in range(20)]
    with pytest.raises(InputError, match="several tracks"):
        joined(tmp_path, gas, "time_s,east_m,north_m\n" + "".join(f"{s},{s},{50 * who}\n" for s, who in turns))
    wind = "time_s,sensor,wind_speed_mps,wind_from_deg\n" + "".join(f"{s},{'AB'[who]},2,90\n" for s, who in turns)
    with pytest.raises(InputError, match="several names"):
        read_wind(saved(tmp_path, wind), TableOptions())
    swapped = "time_s,unit,east_m,north_m\n" + "".join(f"{s},{'AB'[s > 9]},{5 * s},0\n" for s in range(20))
    assert joined(tmp_path, gas, swapped).readings[1].east_m == 10


def test_each_file_may_have_its_own_time_zone(command, tmp_path):
    gas = saved(tmp_path, "time,east_m,north_m,ppm\n2026-03-04 13:00:00,0,0,2\n2026-03-04 13:00:01,1,0,2\n")
    rows = "".join(f"2026-03-04 {hour}:00:00,{hour},90\n" for hour in (11, 12, 13, 14))
    wind, read_back = saved(tmp_path, f"time,wind_speed_mps,wind_from_deg\n{rows}", "wind.csv"), tmp_path / "read.csv"
    options = ("--wind-file", wind, "--time-zone", "europe/zurich", "--readings-to", read_back)
    assert "--wind-time-zone" in command.refusal("locate", gas, *options)
    command("locate", gas, *options, "--wind-offset-s", 0)
    assert read_survey(read_back, Config()).readings[0].wind_speed_mps == 13
    assert "--wind-time-zone" not in command("locate", gas, *options, "--wind-time-zone", "UTC")
    assert read_survey(read_back, Config()).readings[0].wind_speed_mps == 12


def test_a_lag_that_nobody_told_of_stays_inside_the_ellipse(command, tmp_path):
    lanes = [surveys.transects(seed, lanes_m=(east_m,)) for seed, east_m in enumerate((90, 60, 40, 25, 15, 5))]
    rows = [row | {"time_s": row["time_s"] + 100 * lap} for lap, lane in enumerate(lanes) for row in lane]
    path = saved(tmp_path, in_degrees(rows, lag_rows=6))

    found = command.json("locate", path)

    source = found["sources"][0]
    error_m = np.subtract(((source["longitude"] - 7) * 78_847, (source["latitude"] - 45) * 111_132), surveys.LEAK_M)
    assert error_m[1] > 4 and error_m @ np.linalg.solve(source["covariance_m2"], error_m) < 5.99
    assert "delay_s" in found["cautions"][-1]
    assert not command.json("locate", path, "--config", saved(tmp_path, "[sensor]\ndelay_s = 6", "a.toml"))["cautions"]


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("Time (mm:ss)", ("59:59", "60:01")),
        ("Time", ("12:59:59", "1:00:01")),
        ("Time", ("0.5", f"{0.5 + 2 / 86_400:.10f}")),
        ("Time", ("17.06.2026 14.20.59", "17.06.2026 14.21.01")),
        ("Year,Month,Day,Hour,Minute,Second", ("2026,2,28,23,59,59", "2026,3,1,0,0,1")),
    ],
)
def test_times_that_are_two_seconds_apart(tmp_path, headings, cells):
    first, second = read(tmp_path, f"{headings},east_m,north_m,ppm\n{cells[0]},0,0,2\n{cells[1]},1,0,3\n").readings
    assert (second.time_s - first.time_s, second.ppm) == approx((2.0, 3.0))


@pytest.mark.parametrize(
    ("headings", "cells", "option"),
    [
        ("time,lat,lon", "{n}000,45.0{n:03},7", "time=time:UNIT"),
        ("time_s,lat,lon,Height (m)", "{n},45,7,430", "--column height="),
        ("time_s,lat,lon,wind_speed_mps,wind_from_deg", "{n},45,7,2.{n},0", "dead vane"),
        ("time_s,lat,lon,wind_speed_mps,Wind Direction (°M)", "{n},45,7,2,90", "declination"),
    ],
)
def test_what_could_mean_two_things_is_refused(tmp_path, headings, cells, option):
    with pytest.raises(InputError, match=option):
        read(tmp_path, f"{headings},ppm\n" + "".join(f"{cells.format(n=n)},2\n" for n in range(40)))


def test_an_analysers_own_pressure_is_not_the_airs(tmp_path):
    assert one(tmp_path, "ppm,Pressure (kPa),Temperature (C)", "2,39.9,55").pressure_kpa is None
    assert one(tmp_path, "ppm,Pressure (kPa)", "2,85").pressure_kpa == 85


def test_a_loggers_remarks_and_a_cut_off_line_are_passed_over(tmp_path):
    rows = [f"{n},2,3,270,45.0000{n},7.000010\n" for n in range(10, 40)]
    rows[3:6] = "13,2,calm,VRB,45.000013,7.000010\n", "14,2,3,999,No Fix,No Fix\n", "Pump restarted\n"
    survey = read(tmp_path, "time_s,ppm,WS (m/s),WD,lat,lon\n" + "".join(rows) + "40,2,3,270,45.000040,7.0")
    assert [each.time_s for each in survey.readings] == [*range(10, 14), *range(16, 40)]


def test_a_walk_through_a_swinging_plume_is_fitted_in_order():
    rng = np.random.default_rng(100)
    world = SCENARIOS["drawn_weather"](rng)
    carrier, route = Carrier(world, rng), Route(world, MOTIONS["lawnmower_10"](world, rng))
    readings = [carrier.step(route.heading_deg(carrier.position_m, False)) for _ in range(3200)]

    (source,) = Finder(Config(wind=world.config.wind)).survey(readings).sources

    assert source.holds(*world.leaks[0].place_m) and source.sigma_m < 25  # Averaged, such walks give 50 m and more.
