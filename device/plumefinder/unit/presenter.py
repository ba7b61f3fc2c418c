"""The unit's state as a View."""

import math

from plumefinder.alarms import Alert
from plumefinder.drivers.fitted import Part
from plumefinder.drivers.samples import Condition
from plumefinder.model.state import Status
from plumefinder.model.wording import named_sources, ruled_out_text
from plumefinder.screen.view import Chart, MenuView, Needle, Page, Urgency, View
from plumefinder.unit import findings
from plumefinder.unit.antenna_views import antenna_lines, hits_of, status_text, traces_of
from plumefinder.unit.controls import WIDEN, Controls
from plumefinder.unit.gas import GasChannel
from plumefinder.unit.instrument import LEADS_OUT, Instrument
from plumefinder.unit.team_health import team_rows

MAX_SHOWN_POINT_COUNT = 300
LINE_S, NOTE_S = 4.0, 8.0  # How long each is shown, where several take turns.


def view_of(unit: Instrument, controls: Controls) -> View:
    alert, gas, here = unit.alert, unit.gas, unit.track.now(unit.clock())
    state = None if unit.why_no_search else unit.state
    is_doubted = bool(state and state.warnings) and not alert.value.is_gas
    needle, antenna = _needle(unit), unit.antenna

    ppm, percent_lel = _format_reading(unit)
    page = controls.page
    if ("Config" in unit.faults or unit.refusal) and page is Page.NEEDLE and alert not in LEADS_OUT:
        page = Page.PROBLEM
    return View(
        page=page,
        banner=alert.value.text or (findings.banner_of(state, antenna is not None) if state else "NOT SEARCHING"),
        urgency=_urgency(alert, is_doubted),
        gas=gas.name.replace("_", " "),
        ppm=ppm,
        percent_lel=percent_lel,
        leak=findings.nearest_leak(state, here) if state and here else None,
        needle=needle,
        line=controls.message or _in_turn(_lines(unit, controls, needle), unit.clock() / LINE_S),
        labels=controls.labels,
        battery_percent=None if Part.BATTERY in unit.faults else unit.health.battery_percent,
        rows=_source_rows(unit) if page is Page.SOURCE else _health_rows(unit) if page is Page.HEALTH else (),
        text=_text(unit, page),
        chart=chart_of(unit) if page is Page.MAP or (page is Page.NEEDLE and is_doubted) else None,
        menu=MenuView(menu.title, tuple(menu.items), controls.selected) if (menu := controls.menu) else None,
        has_gas_sensor=gas.is_fitted,
        stands=bool(state and state.status is not Status.NO_SOURCE) and not needle and not alert.value.is_gas,
        hits=hits_of(antenna, unit.clock()) if antenna else None,
        traces=traces_of(antenna, unit.clock()) if antenna and page is Page.ANTENNA else None,
    )


def _format_reading(unit: Instrument) -> tuple[str, str]:
    """Return the reading in ppm and in %LEL."""
    gas, alert = unit.gas, unit.alert
    blank = "OVER" if alert is Alert.OVER_RANGE else "WAIT" if alert is Alert.WARMING else "----"
    if not unit.has_gas_value or alert is Alert.OVER_RANGE or (ppm := gas.shown_ppm) is None:
        return blank, blank
    prefix, suffix, percent_lel = "", "?" * (gas.sample.condition is not Condition.GOOD), gas.percent_lel or 0.0
    if gas.is_below_floor:
        prefix, ppm = "<", gas.floor_percent_lel * gas.ppm_per_percent_lel
        percent_lel = math.ceil(round(10 * gas.floor_percent_lel, 6)) / 10
    return (
        f"{prefix}{max(ppm, 0.0):.{int(ppm < 9.95)}f}{suffix}",
        blank if gas.is_toxic else f"{prefix}{max(percent_lel, 0.0):.1f}{suffix}",
    )


def _format_peak(gas: GasChannel) -> str:
    if gas.floor_percent_lel and not gas.peak_percent_lel:
        return f"below {gas.floor_percent_lel:.2g} %LEL"
    return f"{gas.peak_percent_lel:.1f} %LEL"


def _list_alarm_lines(unit: Instrument, needle: Needle | None) -> list[str]:
    if not (unit.alert.value.latches and unit.reads_clean_air):
        return ["Leave by the arrow" if needle else "Leave the way you came"]
    peak_percent_lel = unit.alarms.peak_percent_lel
    if unit.alert is Alert.OVER_RANGE:
        # Beyond its range a sensor may read low, so the reading alone does not show that the gas has gone.
        return ["Reading has cleared. Peak over 100 %LEL. Reset only in clean air"]
    peak = f"Peak {peak_percent_lel:.0f} %LEL" if peak_percent_lel else "Alarm was before the restart"
    return [f"Reading has cleared. {peak}. Press Acknowledge"]


def _urgency(alert: Alert, is_doubted: bool) -> Urgency:
    if alert.value.is_gas:
        return Urgency.GAS
    if alert not in (Alert.CONFIDENCE, Alert.WARMING):
        return Urgency.FAULT
    return Urgency.DOUBT if is_doubted else Urgency.NONE


def _needle(unit: Instrument) -> Needle | None:
    if unit.heading_deg is None:
        return None
    here, facing_deg = unit.track.now(unit.clock()), unit.pointing.facing_deg(unit.clock())
    leads_out, top_deg = unit.alert in LEADS_OUT, facing_deg or 0.0
    leaks = findings.located_bearings_deg(unit.state, here) if unit.state and here and not leads_out else {}
    marks = tuple((mark, (bearing_deg - top_deg) % 360) for mark, bearing_deg in leaks.items())
    return Needle((unit.heading_deg - top_deg) % 360, leads_out, facing_deg is None, marks)


def _lines(unit: Instrument, controls: Controls, needle: Needle | None) -> list[str]:
    if unit.alert in LEADS_OUT:
        return _list_alarm_lines(unit, needle)
    if reason := unit.why_no_search:
        return [reason]
    lines = [f"{name}: {cause}" for name, cause in unit.faults.items()]
    if unit.antenna:
        lines += antenna_lines(unit.antenna)
    if unit.state:
        lines += findings.lines_of(unit.state, unit.track.now(unit.clock()))
    if WIDEN in controls.labels:
        lines += [findings.OFFER]
    return lines or (["North is up. Walk to turn the needle"] if needle and needle.is_north_up else [])


def _in_turn(texts: list[str], turns: float) -> str:
    return texts[int(turns) % len(texts)] if texts else ""


def _text(unit: Instrument, page: Page) -> str:
    state = unit.state
    if page is Page.PROBLEM:
        has_sensor = "Only the gas alarms work. " if unit.has_gas_value else "NO GAS ALARMS. "
        return f"{has_sensor}Fix the config: {unit.faults.get('Config') or unit.refusal}"
    if page is Page.NOTES and state:
        notes = findings.notes_of(state)
        counted = [f"{note} ({number} of {len(notes)})" for number, note in enumerate(notes, start=1)]
        return _in_turn(counted if len(notes) > 1 else notes, unit.clock() / NOTE_S)
    if page is not Page.SOURCE or (state and named_sources(state)):
        return ""
    if state and state.status in (Status.SEARCHING, Status.NO_SOURCE) and not unit.why_no_search:
        return f"{ruled_out_text(state)}."
    return "A leak is not ruled out."


def _source_rows(unit: Instrument) -> tuple[tuple[str, str], ...]:
    state, origin = unit.state, unit.track.origin
    return findings.source_rows(state, unit.track.now(unit.clock()), origin) if state and origin else ()


def _health_rows(unit: Instrument) -> tuple[tuple[str, str], ...]:
    now_s, sample, fix, pointing = unit.clock(), unit.gas.sample, unit.track.fix, unit.pointing
    air = ((sample.temperature_c, "°C"), (sample.humidity_percent, "%"), (sample.pressure_kpa, " kPa"))
    wind, told, here = pointing.wind_at(now_s, 5.0), unit.told_wind, unit.track.now(now_s)
    compass_deg, logs = pointing.compass_deg(now_s), unit.storage.logs
    compass = "not calibrated" if pointing.calibration is None else "disturbed" if pointing.is_disturbed else "none"
    rows = {
        "Air": "  ".join(f"{value:.0f}{unit_}" for value, unit_ in air if value is not None) or "not measured",
        "Wind": "{:.1f} m/s from {:.0f}°".format(*wind)
        if wind
        else "not known"
        if told.from_deg is None
        else f"told, from {told.from_deg:.0f}°",
        "Peak": _format_peak(unit.gas) + (f", {sample.gas_class}" if sample.gas_class else ""),
        Part.GNSS: f"±{here.error_m:.1f} m, {fix.satellites or '?'} satellites" if here and fix else "no fix",
        Part.COMPASS: f"{compass_deg:.0f}°"
        if compass_deg is not None
        else "not fitted"
        if unit.config.compass.kind == "none"
        else compass,
        "Bump test": unit.storage.memory.bump_test,
        "Log": f"number {logs.number}" + (f"; {logs.lost_samples:,} readings lost" if logs.lost_samples else ""),
    }
    rows |= team_rows(unit.team, now_s, unit.gas.name)
    if unit.antenna:
        rows[Part.ANTENNA] = status_text(unit.antenna)
    if not unit.gas.is_fitted:
        rows = {Part.GAS: "none: NO GAS ALARM"} | {
            k: v for k, v in rows.items() if k not in ("Air", "Peak", "Bump test")
        }
    return (*unit.faults.items(), *((name, text) for name, text in rows.items() if name not in unit.faults))


def chart_of(unit: Instrument) -> Chart | None:
    advice, here = unit.advice, unit.track.now(unit.clock())
    if advice is None or advice.area is None:
        return None
    points = list(unit.map_track.points)
    stride = len(points) // MAX_SHOWN_POINT_COUNT + 1
    groups = (points[start : start + stride] for start in range(0, len(points), stride))
    return Chart(
        area=advice.area,
        track=[(group[-1].east_m, group[-1].north_m, max(point.peak_ppm for point in group)) for group in groups],
        noise_ppm=max(unit.gas.noise_ppm, 1.0),
        samples_m=None if advice.state.warnings else advice.samples_m,  # In doubt, the gas is the better guide.
        sources=named_sources(advice.state),
        flammable_zones_m=advice.state.flammable_zones_m,
        larger_area=unit.offered_area,
        zones=unit.keep_out,
        here_m=here and (here.east_m, here.north_m),
        facing_deg=unit.pointing.facing_deg(unit.clock()),
        alarm_zones_m=advice.alarm_zones_m,
        hits_m=list(unit.hit_placer.hits_m),
        has_gas_sensor=unit.gas.is_fitted,
    )
