"""Every way into the Finder, and the unit, evaluates the alarm alike."""

import math
from asyncio import sleep

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import surveys
from plumefinder import Config, Finder, GasExcluded, InputError, Reading, SetGas, Zero
from plumefinder.alarms import AlarmLevel
from plumefinder.drivers.panel import RIGHT
from plumefinder.emulator.faults import Fault
from plumefinder.estimators.sensor_clock import SensorClock
from plumefinder.mission.log_reader import read_mission
from plumefinder.mission.survey import read_survey
from plumefinder.physics.lag import Lag
from rigs import choose, lab_rig, on_virtual_time

LAGGING = Config(sensor={"rise_s": 8.0})
HIGH_PPM = 15_000.0  # 30 %LEL of methane.


def create_reading(time_s, ppm=2.0, **fields):
    return Reading(**{"time_s": time_s, "east_m": 0.0, "north_m": 0.0, "ppm": ppm} | fields)


def create_pulse_readings(period_s=0.5, clean_s=20.0):
    """3 s of 30 %LEL through an 8 s lag. The raw reading peaks at 30 * (1 - exp(-3 / 8)) = 9.4 %LEL."""
    readings = []
    for time_s in np.arange(0.0, clean_s + 40.0, period_s):
        rise = 1.0 - math.exp(-np.clip(time_s - clean_s, 0.0, 3.0) / 8.0)
        ppm = 2.0 + HIGH_PPM * rise * math.exp(-max(time_s - clean_s - 3.0, 0.0) / 8.0)
        readings.append(create_reading(time_s, ppm, east_m=time_s))
    return readings


def find_only_log(directory):
    (path,) = (directory / "storage/logs").iterdir()
    return path


@pytest.mark.parametrize(("period_s", "clean_s"), [(0.5, 20.0), (1.0, 2.0), (0.1, 20.0)])
def test_a_lagged_peak_gives_a_high_alarm_through_update_hear_and_survey(period_s, clean_s):
    readings = create_pulse_readings(period_s, clean_s)
    assert max(reading.ppm for reading in readings) < 5000.0
    updated, heard = Finder(LAGGING), Finder(LAGGING)

    alarms = [updated.update(reading).alarm for reading in readings]
    for reading in readings:
        heard.hear(reading)

    assert ("high" in alarms, alarms[-1]) == (True, "none")
    assert (heard.overview().alarm, heard.overview().alarm) == ("high", "high")
    assert Finder(LAGGING).survey(readings).alarm == "high"


def test_a_heard_alarm_is_in_the_next_state_of_its_unit_and_lasts_while_its_sensor_reads_gas():
    finder = Finder()
    finder.hear(create_reading(0.0, HIGH_PPM, unit="a", sensor="low"))

    assert finder.update(create_reading(0.0, unit="b")).alarm == "none"
    assert finder.overview().alarm == "high"
    assert finder.update(create_reading(0.0, unit="a", sensor="high")).alarm == "high"
    assert finder.update(create_reading(1.0, unit="a", sensor="low")).alarm == "none"


def test_locate_reports_the_compensated_alarm_and_labels_both_peaks(command, tmp_path):
    rows = [{"time_s": r.time_s, "east_m": r.east_m, "north_m": 0.0, "ppm": r.ppm} for r in create_pulse_readings()]
    path, config = surveys.write_csv(tmp_path / "walk.csv", rows), tmp_path / "site.toml"
    config.write_text("[sensor]\nrise_s = 8\n")

    result, text = command.json("locate", path, "--config", config), command("locate", path, "--config", config)

    assert (result["alarm"], result["peak_ppm"]) == ("high", approx(4693, abs=1))
    assert result["peak_compensated_ppm"] == approx(HIGH_PPM, rel=0.05)
    assert "(9.4 %LEL), raw" in text and "Lag-compensated" in text


@pytest.mark.parametrize("skipped_cells", [{"east_m": ""}, {"valid": 0}])
def test_locate_compensates_the_lag_on_skipped_rows(command, tmp_path, skipped_cells):
    rows = []
    for reading in reversed(create_pulse_readings()):
        row = {"time_s": reading.time_s, "east_m": reading.east_m, "north_m": 0.0, "valid": 1}
        rows.append(row | {"sensor": "slow", "ppm": reading.ppm} | (skipped_cells if reading.time_s > 15 else {}))
        rows.append(row | {"sensor": "fast", "ppm": 2.0})
    path, config = surveys.write_csv(tmp_path / "walk.csv", rows), tmp_path / "site.toml"
    config.write_text("[sensors.slow]\nrise_s = 8\n")

    result = command.json("locate", path, "--config", config, "--column", "gas_flag=valid:1")

    assert (result["alarm"], result["peak_ppm"], result["skipped_rows"]) == ("high", approx(4693, abs=1), 89)
    assert result["peak_compensated_ppm"] == approx(HIGH_PPM, rel=0.05)


def test_skipped_fill_value_is_not_compensated_as_a_rise(tmp_path):
    rows = [{"time_s": time_s, "east_m": time_s, "north_m": 0.0, "ppm": 2.0} for time_s in range(60)]
    for row in rows[20:40]:
        row |= {"east_m": "", "ppm": -5000.0}
    rows[50]["east_m"] = ""

    assert read_survey(surveys.write_csv(tmp_path / "walk.csv", rows), LAGGING).compensated_ppm == approx(2.0)


def test_earlier_gas_fluctuations_are_not_taken_for_noise():
    rng, level = np.random.default_rng(0), AlarmLevel(Lag(8.0, 8.0), None, 0.0)
    raw_ppm = [*rng.normal(2.0, 0.1, 40), *rng.uniform(0.0, 1000.0, 200), *[500.0] * 8]
    for step, ppm in enumerate(raw_ppm):
        level.update(float(step), ppm)

    assert level.update(float(len(raw_ppm)), 2000.0) > 5000.0


def test_the_alarm_uses_the_configured_lel_scale():
    """Methane's LEL is 5.0% on the ISO scale and 4.4% on the IEC scale."""
    alarms = [
        Finder(Config(gas_sensor={"lel_scale": scale})).update(create_reading(0.0, 4500.0)).alarm
        for scale in ("iso", "iec")
    ]
    assert alarms == ["none", "low"]


@pytest.mark.parametrize(("offset_ppm", "ppm"), [(900.0, 5000.0), (-900.0, 4200.0)])
def test_a_zero_may_raise_the_alarm_level_but_never_lowers_it(offset_ppm, ppm):
    finder = Finder()
    finder.update(create_reading(0.0, offset_ppm))
    finder.apply(Zero())

    assert finder.update(create_reading(1.0, ppm)).alarm == "low"


def test_the_peak_alarm_follows_a_change_of_gas():
    finder = Finder()
    finder.survey([create_reading(0.0, 3000.0), create_reading(1.0)])
    finder.apply(SetGas(gas="propane"))

    assert finder.survey([create_reading(2.0)]).alarm == "low"


@pytest.mark.parametrize("wrong_indices", [[0], [5], [5, 6, 7], list(range(10))])
@pytest.mark.parametrize("error_s", [3600.0, 45.0])
def test_timestamps_that_are_ahead_cost_no_later_reading(wrong_indices, error_s):
    finder = Finder(LAGGING)
    for index in range(12):
        state = finder.update(create_reading(index + error_s * (index in wrong_indices), east_m=float(index)))
    assert (state.alarm, state.heading_deg is None) == ("none", False)

    # A rise of 2,500 ppm in 1 s behind an 8 s lag is over 30 %LEL, so compensation still works.
    assert finder.update(create_reading(12.0, 2500.0, east_m=12.0)).alarm == "high"


def test_one_timestamp_that_is_ahead_leaves_the_other_times_unchanged():
    clock = SensorClock()
    assert [clock.correct_time_s(time_s, True) for time_s in (0.0, 1.0, 3602.0, 3.0, 4.0)] == [0.0, 1.0, 2.0, 3.0, 4.0]


def test_a_real_gap_counts_from_the_reading_that_confirms_it():
    clock = SensorClock()
    assert [clock.correct_time_s(time_s, True) for time_s in (0.0, 1.0, 600.0, 601.0)][-1] == 601.0


@given(st.lists(st.floats(-1e4, 1e4), min_size=2, max_size=30))
def test_corrected_times_never_fall_and_no_two_readings_in_a_row_are_refused(times_s):
    clock, corrected_s, was_refused = SensorClock(), [], False
    for time_s in times_s:
        try:
            corrected_s.append(clock.correct_time_s(time_s, validates_order=True))
            was_refused = False
        except InputError:
            assert not was_refused
            was_refused = True
    assert corrected_s == sorted(corrected_s)


def test_a_reading_at_an_alarm_level_is_never_refused_for_its_time():
    finder = Finder()
    finder.update(create_reading(5.0))
    assert finder.update(create_reading(4.0, 30_000.0)).alarm == "high"


@pytest.mark.parametrize("number_type", [np.uint8, np.uint16, np.int16, np.uint32, np.float16, np.float32])
def test_numpy_scalars_give_the_same_states_as_floats(number_type):
    def run(convert):
        finder = Finder(LAGGING)
        rows = ((0, 9, 8), (1, 8, 7), (2, 7, 9))
        readings = (
            Reading(time_s=convert(t), east_m=convert(e), north_m=convert(0), ppm=convert(p)) for t, e, p in rows
        )
        return [finder.update(reading) for reading in readings]

    assert run(number_type) == run(float)


@pytest.mark.parametrize("time_s", ["12", np.zeros(2), np.timedelta64(1_500_000_000, "ns")], ids=repr)
def test_a_value_that_is_not_a_number_is_refused(time_s):
    with pytest.raises(InputError, match="not a number"):
        create_reading(time_s)


def test_an_overview_does_not_use_up_the_alarm_of_a_units_next_state():
    finder = Finder()
    finder.hear(create_reading(0.0, HIGH_PPM))
    finder.hear(create_reading(1.0))

    states = (
        finder.overview(),
        finder.update(create_reading(2.0)),
        finder.update(create_reading(3.0)),
        finder.overview(),
    )

    assert [state.alarm for state in states] == ["high", "high", "none", "none"]


def test_timestamps_that_are_slightly_ahead_cost_no_later_reading():
    clock = SensorClock()
    times_s = [clock.correct_time_s(time_s, True) for time_s in (0.0, 1.0, 2.0, 23.0, 24.0, 5.0, 6.0)]
    assert times_s[-2:] == [25.0, 26.0]


@pytest.mark.parametrize(
    ("added_ppm", "fault"),
    [(12_500.0, None), (80_000.0, None), (12_500.0, Fault.NO_FIX)],
    ids=["high", "over", "no fix"],
)
def test_a_log_reports_the_highest_alarm_that_its_unit_sounded(command, tmp_path, added_ppm, fault):
    @on_virtual_time
    async def record_log():
        rig = lab_rig(tmp_path, stands=True)
        async with rig.running():
            await sleep(8)
            rig.faults |= {fault} - {None}
            await sleep(4)
            rig.added_ppm = added_ppm
            await sleep(3)
            rig.added_ppm = 0.0
            await sleep(5)
            rig.faults.clear()
            await sleep(3)

    record_log()
    path = find_only_log(tmp_path)
    for result in (command.json("locate", path), command.json("replay", path)):
        assert (result["alarm"], result["ruled_out_g_per_s"]) == ("high", None)
        assert result["peak_ppm"] >= 0.99 * min(added_ppm, 50_000.0)
    events = [entry for entry in read_mission(path).entries if isinstance(entry, GasExcluded)]
    assert bool(events) == (fault is not None or added_ppm > 50_000.0)


def test_a_bump_test_is_no_alarm_of_the_log(command, tmp_path):
    @on_virtual_time
    async def record_log():
        rig = lab_rig(tmp_path, stands=True)
        async with rig.running():
            await sleep(9)
            await choose(rig, "Bump test", "Start the test")
            rig.added_ppm = 6000.0
            await sleep(4)
            rig.added_ppm = 0.0
            await sleep(12)

    record_log()
    assert command.json("locate", find_only_log(tmp_path))["alarm"] == "none"


@on_virtual_time
async def test_the_unit_and_its_finder_act_on_the_same_level(tmp_path):
    rig = lab_rig(tmp_path, "catalogue", stands=True)
    async with rig.running():
        await sleep(12)
        rig.added_ppm = HIGH_PPM
        await sleep(5)
        rig.added_ppm = 0.0
        await sleep(10)
        unit = rig.unit.instrument
        assert unit.alarms.peak_percent_lel == approx(30.0, rel=0.1)
        assert unit.searches.current.finder.alarms.peak_level_ppm == approx(500.0 * unit.alarms.peak_percent_lel)


@on_virtual_time
async def test_a_reading_below_the_floor_is_shown_as_an_upper_limit(tmp_path):
    rig = lab_rig(tmp_path, "catalogue", stands=True)
    async with rig.running():
        await sleep(12)
        assert (rig.view.ppm, rig.view.percent_lel) == ("<500", "<1.0")
        rig.added_ppm = 1000.0
        await sleep(60)
        assert (rig.view.ppm, rig.view.percent_lel) == ("1000", "2.0")


@on_virtual_time
async def test_a_latched_alarm_says_when_the_reading_has_cleared_and_gives_its_own_peak(tmp_path):
    rig = lab_rig(tmp_path, "lines", stands=True)
    async with rig.running():
        await sleep(9)
        for added_ppm, peak_text in ((20_000.0, "Peak 40 %LEL"), (12_500.0, "Peak 25 %LEL")):
            rig.added_ppm = added_ppm
            await sleep(5)
            assert rig.view.line.startswith("Leave")
            rig.added_ppm = 0.0
            await sleep(6)
            assert (rig.view.banner, rig.view.line) == (
                "HIGH GAS",
                f"Reading has cleared. {peak_text}. Press Acknowledge",
            )
            await rig.press(RIGHT)
            await sleep(4)
