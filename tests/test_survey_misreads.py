"""Sign conventions, sensor faults, quality flags and coarse timestamps in survey files. All values are synthetic."""

import math
from datetime import timedelta

import numpy as np
import pytest
from pytest import approx

import surveys
from plumefinder import Config, InputError
from plumefinder.mission.steady_wind import with_steady_wind
from plumefinder.mission.survey import read_survey
from plumefinder.mission.survey_join import Joined, read_wind
from plumefinder.mission.tables.options import TableOptions
from test_logger_files import NOON, NOON_S, gpx, joined, read, saved

ROW_COUNT = 300
ROWS = np.arange(ROW_COUNT)
FAULT = (ROWS >= 100) & (ROWS < 180)


def format_table(columns, separator=","):
    cells = zip(*(values.tolist() for values in np.broadcast_arrays(*columns.values())), strict=True)
    return "".join(separator.join(map(str, row)) + "\n" for row in (columns, *cells))


def draw_noise(mean, deviation, seed=0, decimals=3):
    return np.random.default_rng(seed).normal(mean, deviation, ROW_COUNT).round(decimals)


def read_walk(tmp_path, column=(), **columns):
    defaults = {"time_s": ROWS, "east_m": ROWS, "north_m": 0, "ppm": draw_noise(2.0, 0.02)}
    return read(tmp_path, format_table(defaults | columns), column=column)


def read_picarro(tmp_path, column=(), **columns):
    """The default wind is 5 m/s from 323°: its upwind vector is 4 m/s north and 3 m/s west."""
    defaults = {"EPOCH_TIME": NOON_S + ROWS, "ALARM_STATUS": 0, "INST_STATUS": 963, "CH4": draw_noise(2.0, 0.02)}
    defaults |= {"GPS_ABS_LAT": 45 + 1e-5 * ROWS, "GPS_ABS_LONG": 7}
    defaults |= {"WIND_N": draw_noise(4.0, 0.01, 1), "WIND_E": draw_noise(-3.0, 0.01, 2)}
    return read(tmp_path, format_table(defaults | columns, " "), column=column)


def get_field(survey, name):
    return np.array([getattr(reading, name) for reading in survey.readings], float)


def get_missing_wind(survey):
    return np.isnan(get_field(survey, "wind_speed_mps"))


@pytest.mark.parametrize("unit", [None, "", ":m/s", ":-m/s"])
def test_picarro_wind_components_point_upwind_whatever_the_column_option(tmp_path, unit):
    column = () if unit is None else (f"wind_north=WIND_N{unit}", f"wind_east=WIND_E{unit}")
    survey = read_picarro(tmp_path, column)
    assert get_field(survey, "wind_from_deg") == approx(323.13, abs=0.6)
    assert get_field(survey, "wind_speed_mps") == approx(5.0, abs=0.05)
    assert any("Picarro defines" in note for note in survey.notes) == (unit == ":m/s")
    assert not survey.input_warnings and not survey.warnings


def test_picarro_apparent_wind_is_refused_and_its_nan_spellings_are_missing_values(tmp_path):
    with pytest.raises(InputError, match="apparent wind"):
        column = ("wind_north=WS_WIND_LON:m/s", "wind_east=WS_WIND_LAT:m/s")
        read_picarro(tmp_path, column, WS_WIND_LON=draw_noise(5, 1), WS_WIND_LAT=draw_noise(0, 1))
    north = np.where(
        FAULT, np.where(ROWS % 2, "1.#QNAN00000E+000", "-1.#IND000000E+000"), draw_noise(4, 0.1).astype(str)
    )
    assert (get_missing_wind(read_picarro(tmp_path, WIND_N=north)) == FAULT).all()


def test_components_of_an_unknown_instrument_are_checked_against_its_direction_column(tmp_path):
    column = ("wind_east=U:m/s", "wind_north=V:m/s")
    assert any("mean wind from 90°" in note for note in read_walk(tmp_path, column, U=-3, V=0).notes)
    assert read_walk(tmp_path, column, U=3, V=0, WD=270).readings[0].wind_from_deg == 270
    with pytest.raises(InputError, match="differs by 180°"):
        read_walk(tmp_path, column, U=-3, V=0, WD=270)


def test_a_failed_anemometer_does_not_scale_the_leak_rate(command, tmp_path):
    rows = [row | {"wind_speed_mps": 65.0} for row in surveys.transects()]
    path = surveys.write_csv(tmp_path / "walk.csv", rows)
    (warning,) = read_survey(path, Config()).input_warnings
    assert "implausible speed of about 65 m/s" in warning
    low, high = command.json("locate", path)["sources"][0]["rate_interval_g_per_s"]
    assert low < surveys.RATE_G_PER_S < high < 5 * surveys.RATE_G_PER_S


SPEED_MPS, FROM_DEG = draw_noise(4.0, 0.5, 1, 2), draw_noise(200.0, 15.0, 2, 1)


@pytest.mark.parametrize(
    ("speed_mps", "from_deg", "cause"),
    [
        (draw_noise(65.0, 1.0), FROM_DEG, "implausible"),
        (draw_noise(24.0, 0.5), FROM_DEG, "implausible"),
        (4.123, 187.31, "frozen"),
        (0.0, 0.0, "frozen"),
        (SPEED_MPS, 187.31, "frozen"),
        (4.123, FROM_DEG, "frozen"),
    ],
    ids=["65 m/s", "24 m/s in a breeze", "frozen", "dead", "stuck vane", "stuck cups"],
)
@pytest.mark.parametrize("is_wind_file", [False, True])
def test_wind_is_discarded_during_an_anemometer_fault(tmp_path, speed_mps, from_deg, cause, is_wind_file):
    wind = {"wind_speed_mps": np.where(FAULT, speed_mps, SPEED_MPS), "WD": np.where(FAULT, from_deg, FROM_DEG)}
    if is_wind_file:
        series = read_wind(saved(tmp_path, format_table({"time_s": ROWS} | wind), "wind.csv"), TableOptions())
        gas = saved(tmp_path, format_table({"time_s": ROWS, "east_m": ROWS, "north_m": 0, "ppm": 2}))
        survey = read_survey(gas, Config(), joined=Joined(wind=series))
    else:
        survey = read_walk(tmp_path, **wind)
    is_missing = get_missing_wind(survey)
    assert is_missing[FAULT].all() and not is_missing[:90].any() and not is_missing[190:].any()
    assert cause in survey.input_warnings[0] and not survey.warnings


@pytest.mark.parametrize(
    ("speed_mps", "from_deg"),
    [
        (3.45, 264.0),
        (np.repeat(SPEED_MPS[:5], 60), np.repeat(FROM_DEG[:5], 60)),
        (SPEED_MPS, np.where(FAULT, 202.5, 22.5 * np.round(FROM_DEG / 22.5))),
        (np.where(FAULT, 0.0, SPEED_MPS / 8), np.where(FAULT, 187.0, FROM_DEG)),
        (draw_noise(18.0, 2.0), FROM_DEG),
    ],
    ids=["one mean", "one-minute means", "compass points", "calm", "gale"],
)
def test_valid_wind_that_resembles_a_fault_is_kept(tmp_path, speed_mps, from_deg):
    survey = read_walk(tmp_path, wind_speed_mps=speed_mps, WD=from_deg)
    assert not get_missing_wind(survey).any() and not survey.input_warnings


def test_wind_that_is_dead_throughout_is_discarded(tmp_path):
    for survey in (
        read_walk(tmp_path, wind_speed_mps=0.0, WD=FROM_DEG),
        read_walk(tmp_path, wind_speed_mps=SPEED_MPS, WD=187),
        read_picarro(tmp_path, WIND_N=4.0, WIND_E=-3.0),
        read_picarro(tmp_path, WS_WIND_LON=7.1, WS_WIND_LAT=-2.8),
    ):
        assert get_missing_wind(survey).all() and "300 of 300 rows" in survey.input_warnings[0]
    assert not read_walk(tmp_path, ("wind_from=WD",), wind_speed_mps=SPEED_MPS, WD=187).input_warnings
    with pytest.raises(InputError, match=r"hits need measured wind.*65 m/s"):
        read(tmp_path, "time_s,east_m,north_m,hit,wind_speed_mps,WD\n0,0,0,1,65,270\n")


def test_leaving_out_one_wind_column_leaves_out_the_wind(tmp_path):
    assert get_missing_wind(read_picarro(tmp_path, ("wind_east=",))).all()


def test_an_implausible_air_temperature_is_discarded(tmp_path):
    survey = read_walk(tmp_path, **{"Air Temp (C)": np.where(FAULT, 85, 12)})
    assert (np.isnan(get_field(survey, "temperature_c")) == FAULT).all() and "85" in survey.input_warnings[0]


def test_an_implausible_steady_wind_is_refused():
    with pytest.raises(InputError, match="plausible limit"):
        with_steady_wind(Config(), "65@270")


@pytest.mark.parametrize(
    "columns",
    [
        {"diag_sonic": np.where(FAULT, 4, 0)},
        {"wind_status": np.where(FAULT, "04", "00")},
        {"WD": np.where(FAULT, -99, FROM_DEG)},
        {"wind_speed_mps": np.where(FAULT, 99.99, SPEED_MPS)},
    ],
    ids=["diagnostic", "status", "direction fill value", "speed fill value"],
)
def test_flagged_wind_is_discarded_and_its_gas_is_kept(tmp_path, columns):
    survey = read_walk(tmp_path, **{"wind_speed_mps": SPEED_MPS, "WD": FROM_DEG} | columns)
    assert (get_missing_wind(survey) == FAULT).all()


def test_unread_wind_columns_are_listed(tmp_path):
    survey = read_walk(tmp_path, wd_corr=270, ws_corr=3, mast_top_wind=3, window=1)
    assert any(": wd_corr, ws_corr, mast_top_wind. " in note for note in survey.notes)


def test_licor_diag_separates_noisy_rows_from_invalid_ones(tmp_path):
    diag = [0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 33]
    columns = {"SECONDS": NOON_S + np.arange(11), "NANOSECONDS": 0, "DIAG": diag, "east_m": 0, "north_m": 0}
    survey = read(tmp_path, format_table(columns | {"CH4 (ppb)": [2000] * 10 + [9e6]}, "\t"))
    assert (get_field(survey, "time_s") - NOON_S).tolist() == [0, 1, 2, 3, 4, 5]
    assert "5 with DIAG 32 or 33 or 64 or 128 or others" in survey.notes[0]
    assert survey.left_out_ppm == 9000 and "9,000 ppm" in survey.warnings[0]


@pytest.mark.parametrize(
    ("status", "is_valid"),
    [
        (963 + 4, True),
        (963 + (9 << 16), True),
        (963 - 128, False),
        (963 - 64, False),
        (963 + 0x2000, False),
        (0, False),
    ],
    ids=["old error", "weather code", "pressure unlocked", "no flow", "warming up", "not ready"],
)
def test_picarro_instrument_status(tmp_path, status, is_valid):
    survey = read_picarro(tmp_path, INST_STATUS=np.where(FAULT, status, 963))
    assert survey.skipped_rows == (0 if is_valid else 80)


def test_picarro_alarm_rows_count_as_gas_but_never_as_clean_air(tmp_path):
    alarm = FAULT.astype(int)
    assert read_picarro(tmp_path, ALARM_STATUS=alarm, CH4=np.where(FAULT, 3.0, 2.0)).skipped_rows == 0
    assert read_picarro(tmp_path, ALARM_STATUS=alarm, CH4=2.0).skipped_rows == 80


@pytest.mark.parametrize(
    ("heading", "valid", "invalid", "others"),
    [
        ("Fit_Flag", 3, 1, {"GasP_torr": 140}),
        ("Flag", "O", "K", {"SamplingHeight": 2, "DecimalDate": 2026.1}),
        ("Status", "No error", "Pump fault", {}),
        ("Status", "RUN", "WARM_UP", {}),
        ("valid", "true", "false", {}),
        ("ppm", draw_noise(2.0, 0.02), 0.0, {}),
        ("ppm", draw_noise(2.0, 0.02), -1.0, {}),
        ("ppm", draw_noise(2.0, 5.0), -99.9, {}),
    ],
)
def test_invalid_gas_rows_do_not_count_as_clean_air(tmp_path, heading, valid, invalid, others):
    survey = read_walk(tmp_path, **{heading: np.where(FAULT, invalid, valid)}, **others)
    assert get_field(survey, "time_s").tolist() == ROWS[~FAULT].tolist() and not survey.warnings


@pytest.mark.parametrize(
    "ppm",
    [draw_noise(2.0, 1.0), np.where(FAULT, np.abs(ROWS - 140) / 10, 0.0), np.where(FAULT, 2.0, 0.0)],
    ids=["noisy", "background subtracted", "quantized"],
)
def test_low_gas_values_are_kept_if_the_sensor_does_not_resolve_ambient_methane(tmp_path, ppm):
    assert read_walk(tmp_path, ppm=ppm).skipped_rows == 0


def test_a_fill_value_that_the_title_declares_is_missing(tmp_path):
    text = "# missing_value = 9999\ntime_s,east_m,north_m,ppm\n0,0,0,2\n1,1,0,9999\n"
    assert get_field(read(tmp_path, text), "ppm").tolist() == [2]


def test_a_flag_of_unknown_meaning_rules_nothing_out_until_its_valid_values_are_given(tmp_path):
    flag = np.where(FAULT, 7, 1)
    assert "gas_flag=qc:VALUE" in read_walk(tmp_path, qc=flag).warnings[0]
    for option, skipped_rows in [("gas_flag=qc:1", 80), ("gas_flag=qc:1,7", 0), ("gas_flag=", 0)]:
        survey = read_walk(tmp_path, (option,), qc=flag)
        assert (survey.skipped_rows, survey.warnings) == (skipped_rows, ())
    assert read_walk(tmp_path, ppm=2.0, qc=np.where(FAULT, 7, 0)).skipped_rows == 80
    assert not read_walk(tmp_path, qc=1).warnings


def test_a_flag_that_rejects_every_row(tmp_path):
    with pytest.raises(InputError, match=r"every row is flagged.*INST_STATUS 67.*8,000.0 ppm"):
        read_picarro(tmp_path, INST_STATUS=67, CH4=8000)
    unreported = read_picarro(tmp_path, INST_STATUS=0)
    assert unreported.skipped_rows == 0 and "INST_STATUS" in unreported.warnings[0]


@pytest.mark.parametrize(("heading", "valid", "invalid"), [("satellites", 12, 0), ("fix_type", 3, 1)])
def test_a_stale_position_without_a_fix_is_skipped(tmp_path, heading, valid, invalid):
    columns = {"time_s": ROWS, "lat": 45, "lon": 7, "ppm": 2, heading: np.where(FAULT, invalid, valid)}
    assert read(tmp_path, format_table(columns)).skipped_rows == 80


def format_times(times_s, pattern="%FT%TZ"):
    return [(NOON + timedelta(seconds=math.floor(time_s))).strftime(pattern) for time_s in times_s]


TENTHS = np.arange(7, 95)  # A 10 Hz log that starts and stops within a second.
IRREGULAR_TENTHS = TENTHS[(TENTHS % 10 < 3) | (TENTHS % 10 > 6)]


def format_track(tenths, **columns):
    """The carrier moves east at 5 m/s."""
    return format_table(columns | {"datetime(utc)": format_times(tenths / 10), "east_m": tenths / 2, "north_m": 0})


@pytest.mark.parametrize(
    "track",
    [
        format_track(IRREGULAR_TENTHS, **{"time(millisecond)": 20_000 + 100 * IRREGULAR_TENTHS}),
        format_track(IRREGULAR_TENTHS, millis=20_000 + 100 * IRREGULAR_TENTHS),
        format_track(IRREGULAR_TENTHS, Millisecond=IRREGULAR_TENTHS % 10 * 100),
        format_track(TENTHS),
        format_track(TENTHS[::-1]),
        format_track(np.repeat(TENTHS, 2)),
    ],
    ids=["counter", "bare counter", "fraction", "row order", "newest first", "duplicate rows"],
)
def test_a_track_with_whole_second_timestamps_is_joined_at_its_true_times(tmp_path, track):
    times_s = np.array([0.8, 1.0, 2.2, 5.0, 7.75, 9.1])
    survey = joined(tmp_path, format_table({"time_s": NOON_S + times_s, "ppm": 2}), track)
    assert get_field(survey, "east_m") == approx(5 * times_s, abs=1e-3)


def test_a_gpx_track_with_repeated_timestamps_is_timed_by_point_order(tmp_path):
    track = gpx((NOON + timedelta(seconds=index // 5), 45 + 1e-5 * index, 7) for index in range(25))
    survey = joined(tmp_path, f"time_s,ppm\n{NOON_S + 2},2\n", track)
    assert survey.origin.latitude == approx(45.0001, abs=1e-8)


def test_a_track_whose_times_cannot_be_resolved_is_refused(tmp_path):
    gas = f"time_s,ppm\n{NOON_S + 2},2\n"
    with pytest.raises(InputError, match="not in time order"):
        joined(tmp_path, gas, format_track(TENTHS[np.argsort(TENTHS % 10, kind="stable")]))
    seconds = ROWS[~((ROWS > 130) & (ROWS < 170))]
    track = format_table({"time": format_times(seconds, "%FT%H:%MZ"), "east_m": seconds, "north_m": 0})
    with pytest.raises(InputError, match="no seconds"):
        joined(tmp_path, gas, track)


@pytest.mark.parametrize(("times_s", "pattern"), [(TENTHS / 10, "%FT%TZ"), (ROWS[20:], "%FT%H:%MZ")])
def test_gas_with_coarse_timestamps_is_spread_along_the_track(tmp_path, times_s, pattern):
    track = format_table({"time_s": NOON_S + ROWS, "east_m": 5 * ROWS, "north_m": 0})
    survey = joined(tmp_path, format_table({"time": format_times(times_s, pattern), "ppm": 2}), track)
    assert get_field(survey, "east_m") == approx(5 * times_s, abs=1e-3)


def test_a_walk_with_repeated_timestamps_keeps_its_order_and_fixed_sensors_keep_their_times(tmp_path):
    walk = read(tmp_path, format_table({"time_s": TENTHS // 10, "east_m": -TENTHS / 10, "north_m": 0, "ppm": TENTHS}))
    assert get_field(walk, "ppm").tolist() == TENTHS.tolist() and get_field(walk, "time_s") == approx(TENTHS / 10)
    for columns in ({"east_m": ROWS % 3}, {"east_m": 0, "height_m": ROWS % 3}):
        assert get_field(read_walk(tmp_path, time_s=ROWS // 3, **columns), "time_s").tolist() == (ROWS // 3).tolist()


def test_wind_with_whole_second_timestamps_is_averaged_around_each_reading(tmp_path):
    wind = format_table({"time_s": TENTHS // 10, "wind_speed_mps": TENTHS / 10, "WD": 270, "x": 0})
    series = read_wind(saved(tmp_path, wind, "wind.csv"), TableOptions())
    gas = saved(tmp_path, "time_s,east_m,north_m,ppm\n3,0,0,2\n4,0,0,2\n")
    assert get_field(read_survey(gas, Config(), joined=Joined(wind=series)), "wind_speed_mps") == approx(
        [3, 4], abs=0.1
    )


def test_unix_time_that_a_spreadsheet_rounded_gives_way_to_another_time_column(tmp_path):
    columns = {"EPOCH_TIME": "1.77263E+09", "datetime": format_times(ROWS), "east_m": ROWS, "north_m": 0, "ppm": 2}
    assert get_field(read(tmp_path, format_table(columns)), "time_s").tolist() == (NOON_S + ROWS).tolist()
