"""What the pilot reads in a ground station: named values, and status texts. Its own sentences fit 50 characters."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import NamedTuple

from plumefinder.alarms import Alert, GasAlarms
from plumefinder.links.uplink import Severity
from plumefinder.model.state import State, Status
from plumefinder.model.wording import metres, named_sources, rate_text
from plumefinder.unit import findings
from plumefinder.unit.helm import Helm
from plumefinder.unit.instrument import Instrument

RESET_INSTRUCTION = "To reset the alarm: switch off, then on."
ALARM_LEVELS = {Alert.GAS_WARNING: 1, Alert.LOW: 1, Alert.HIGH: 2, Alert.OVER_RANGE: 3}
MOST_LEAKS = 3


class Line(NamedTuple):
    severity: Severity
    text: str
    repeat_s: float
    gist: object = None  # A new one is said at once.


def values_of(unit: Instrument, helm: Helm) -> dict[str, float]:
    """NaN where there is none, as a ground station would go on showing the last."""
    state, here = None if unit.why_no_search else unit.state, unit.track.now(unit.clock())
    leak = next(iter(named_sources(state).values()), None) if state else None
    gas = unit.gas
    is_below_floor = unit.has_gas_value and gas.is_below_floor  # The sensor's 0 is not a measurement then.
    is_measured = unit.has_gas_value and not is_below_floor
    values = {
        "GAS_PPM": gas.shown_ppm if is_measured else None,
        "GAS_LEL": gas.percent_lel if is_measured and not gas.is_toxic else None,
        "BELOW_LEL": gas.floor_percent_lel if is_below_floor else None,
        "GAS_ALARM": ALARM_LEVELS.get(unit.alert, 0),
        "GO_DEG": unit.heading_deg,
        "LEAK_M": leak.distance_m(here.east_m, here.north_m) if leak and here else None,
        "LEAK_ERR_M": leak.ellipse.semi_major_m if leak else None,
        "STEERING": helm.is_steering,
    }
    return {name: math.nan if value is None else max(float(value), 0.0) for name, value in values.items()}


def lines_of(unit: Instrument, helm: Helm, is_latched_only: bool) -> dict[str, Line]:
    """By topic, most urgent first."""
    lines = {}
    if is_latched_only:
        lines["alarm"] = Line(Severity.WARNING, describe_cleared_alarm(unit.alarms), 5.0, RESET_INSTRUCTION)
    elif unit.alert.value.is_gas:
        backs_out = helm.is_steering and bool(helm.setpoint.level_mps)
        way = "the way you came" if unit.heading_deg is None else f"toward {_bearing(unit.heading_deg)}"
        action = "backing out" if backs_out else f"leave {way}"
        lines["alarm"] = Line(
            Severity.CRITICAL, f"{unit.alert.value.text}{_format_level(unit)}: {action}", 3.0, (unit.alert, backs_out)
        )
    if unit.config.autopilot.steer:
        lines["steering"] = _steering(helm)
    for name, cause in unit.faults.items():
        lines[name] = Line(Severity.WARNING, f"Gas unit: {name}: {cause}", 20.0)
    if reason := unit.why_no_search:
        if not any(reason.startswith(f"{name}:") for name in unit.faults):
            text = "sensor warming up" if reason == "Keep it in clean air" else reason
            lines["search"] = Line(Severity.INFO, f"Gas unit: {text}", 20.0, reason)
        return lines
    return lines | _search(unit)


def describe_cleared_alarm(alarms: GasAlarms) -> str:
    """Return the status text for a latched alarm whose reading has cleared."""
    if Alert.OVER_RANGE in alarms.latched:
        peak = "Peak was over range"
    elif alarms.peak_percent_lel:
        peak = f"Peak was {alarms.peak_percent_lel:.0f}%LEL"
    else:
        peak = "Alarm was before the restart"
    return f"Reading cleared. {peak}. {RESET_INSTRUCTION}"


def _format_level(unit: Instrument) -> str:
    gas = unit.gas
    if not unit.has_gas_value or gas.is_over_range:
        return ""
    return (
        f" <{math.ceil(round(gas.floor_percent_lel, 6))}%LEL" if gas.is_below_floor else f" {gas.percent_lel:.0f}%LEL"
    )


def describe_ruled_out(state: State) -> str:
    """Return the claim and its limits. Both figures are rounded so that the claim only weakens."""
    if not state.ruled_out_g_per_s or state.ruled_out_below_m is None or state.warnings:
        return "A leak is not ruled out"
    rate, height = (
        Context(prec=2, rounding=rounding).create_decimal(str(value)).normalize()
        for value, rounding in ((state.ruled_out_g_per_s, ROUND_CEILING), (state.ruled_out_below_m, ROUND_FLOOR))
    )
    return f"Nothing over {rate:f} g/s in open air up to {height:f} m. Buildings, drains and buried pipe not checked."


def _steering(helm: Helm) -> Line:
    if not helm.is_steering:
        text, severity = f"Steering off: {helm.consent.why_not}", Severity.NOTICE
    elif helm.setpoint.hold:
        text, severity = f"Holding: {helm.setpoint.hold}", Severity.WARNING
    else:
        text, severity = "Steering on", Severity.NOTICE
    return Line(severity, text, 10.0 if helm.vehicle.is_guided else 60.0, text)


def _search(unit: Instrument) -> dict[str, Line]:
    state, origin, lines = unit.state, unit.track.origin, {}
    assert state and origin
    for mark, source in list(named_sources(state).items())[:MOST_LEAKS]:
        place = "{:.6f},{:.6f}".format(*origin.to_degrees(source.east_m, source.north_m))
        is_sure = source.located and not state.warnings
        text = f"{'LEAK' if is_sure else 'Guess'} {mark[0]} {place} ±{metres(source.ellipse.semi_major_m)}"
        lines[f"leak {mark[0]}"] = Line(Severity.NOTICE if is_sure else Severity.INFO, text, 10.0, is_sure)
        if is_sure:
            lines[f"rate {mark[0]}"] = Line(Severity.INFO, f"LEAK {mark[0]} {rate_text(source)}", 30.0)
    if not unit.alert.value.is_gas:
        advice = "stay here" if unit.heading_deg is None else f"go {_bearing(unit.heading_deg)}"
        if unit.config.carrier.height_band_m:
            advice += f", {state.height_m:.0f} m up"
        banner = findings.banner_of(state, unit.antenna is not None)
        lines["advice"] = Line(Severity.INFO, f"{banner}: {advice}", 4.0, state.status)
    if state.status is Status.NO_SOURCE:
        lines["ruling"] = Line(Severity.INFO, describe_ruled_out(state), 30.0)
    for note in (*state.warnings, *state.cautions):
        lines[note] = Line(Severity.WARNING, note, 30.0)
    return lines


def _bearing(heading_deg: float) -> str:
    return f"{round(heading_deg) % 360:03d} deg"
