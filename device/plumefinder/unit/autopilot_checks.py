"""The doctor's checks of an autopilot: the link, the wind estimate, and all that steering relies on."""

import asyncio
from contextlib import suppress

from plumefinder.drivers.fitted import OpenPort, Part, keep_running
from plumefinder.drivers.wires import TOO_FAST
from plumefinder.links.uplink import LATE_PERIODS, OWN_PERIODS_S, PERIODS_S
from plumefinder.links.vehicle import Craft, Firmware, Vehicle
from plumefinder.model.config import Config
from plumefinder.model.frame import Origin
from plumefinder.unit.airspace import ring_of
from plumefinder.unit.checks import Check
from plumefinder.unit.helm import TICK_S
from plumefinder.unit.payload import AutopilotLink
from plumefinder.unit.payload_defaults import ROVER_KEYS_REMEDY, describe_unused_keys
from plumefinder.unit.steering import outline_m

LISTEN_S = 6.0
WIND_REMEDIES = {
    Firmware.ARDUPILOT: "set EK3_DRAG_BCOEF_X, EK3_DRAG_BCOEF_Y and EK3_DRAG_MCOEF",
    Firmware.PX4: "turn on EKF2_DRAG_CTRL and tune EKF2_BCOEF_X, EKF2_BCOEF_Y and EKF2_MCOEF",
}


async def autopilot_checks(config: Config, open_port: OpenPort) -> list[Check]:
    """It asks and listens, and sends no setpoint."""
    link, loop = AutopilotLink(config, open_port), asyncio.get_running_loop()
    errors: list[str] = []
    with suppress(TimeoutError):
        async with asyncio.timeout(LISTEN_S), asyncio.TaskGroup() as group:
            group.create_task(keep_running(link.device, lambda _: None, errors.append))
            while True:
                await asyncio.sleep(TICK_S)
                link.helm.uplink.keep_in_touch(loop.time())
                await link.flush()
    vehicle, now_s, name = link.helm.vehicle, loop.time(), Part.AUTOPILOT.value
    if TOO_FAST in errors:
        return [Check(name, False, TOO_FAST, "Lower its message rates on this port, and route no other traffic to it.")]
    if vehicle.firmware is None or vehicle.fresh("HEARTBEAT", now_s) is None:
        return [Check(name, False, errors[-1] if errors else "no heartbeat", link.device.remedy)]

    needed = ["GLOBAL_POSITION_INT", "GPS_RAW_INT", "ATTITUDE"]
    if config.autopilot.steer:
        needed += ["SYS_STATUS", "EKF_STATUS_REPORT"] if vehicle.firmware is Firmware.ARDUPILOT else ["SYS_STATUS"]
    periods_s = PERIODS_S | OWN_PERIODS_S[vehicle.firmware]
    slow = [kind for kind in needed if vehicle.gaps_s.get(kind, LISTEN_S) > LATE_PERIODS * periods_s[kind]]
    no_position = "the autopilot reports a GPS glitch" if vehicle.has_gps_glitch else "the autopilot has no position"
    found = f"{vehicle.firmware} {vehicle.craft.value}, system {vehicle.system_id}"
    motion = vehicle.motion(now_s)
    checks = [
        Check(
            name,
            not slow,
            found + f", but too few of {', '.join(slow)}" * bool(slow),
            "Check the wire to its RX pin, as requests may not reach it, or raise the baud rate at both ends.",
        ),
        Check(
            Part.GNSS.value,
            motion is not None,
            f"fix at {motion.latitude:.5f}, {motion.longitude:.5f}" if motion else no_position,
            "Take it outdoors, under open sky, for a minute.",
        ),
        Check("Autopilot's wind", True, _wind_finding(config, link)),
    ]
    if unused := describe_unused_keys(config, vehicle.craft is Craft.ROVER):
        checks.append(Check("Rover config", False, unused, ROVER_KEYS_REMEDY))
    if not config.autopilot.steer:
        return [*checks, Check("Steering", True, "off in the config: it only advises")]
    return checks + _steering_checks(config, vehicle, now_s)


def _wind_finding(config: Config, link: AutopilotLink) -> str:
    vehicle, has_own = link.helm.vehicle, config.anemometer.kind != "none"
    if link.wind:
        unused = ", not used" * (has_own or not config.autopilot.use_wind)
        return f"estimated: {link.wind.speed_mps:.1f} m/s from {link.wind.from_deg:.0f}°{unused}"
    if has_own:
        return "not estimated, but there is an anemometer"
    finding = "not estimated, so searches take longer. Give [wind] in the config, or fit an anemometer"
    if vehicle.craft is Craft.COPTER and vehicle.firmware:
        finding += f", or {WIND_REMEDIES[vehicle.firmware]}. An estimate may begin only in flight"
    return finding


def _steering_checks(config: Config, vehicle: Vehicle, now_s: float) -> list[Check]:
    settings, motion = config.autopilot, vehicle.motion(now_s)
    switch, fence_finding = vehicle.switch(settings.switch_channel, now_s), None
    if settings.fence is None:
        fence_finding = "none, so it will not steer"
    elif motion and not ring_of(outline_m(settings.fence, Origin(motion.latitude, motion.longitude))).holds(0j):
        fence_finding = "the vehicle stands outside it"
    return [
        Check(
            "Steering",
            vehicle.craft is not Craft.OTHER,
            f"allowed, in {vehicle.mode_name}" if vehicle.craft is not Craft.OTHER else "not for this kind of vehicle",
            "It steers copters, and ArduPilot rovers. Set steer = false in [autopilot].",
        ),
        Check(
            "Fence",
            fence_finding is None,
            fence_finding or f"{len(settings.fence or ())} corners",
            "Give fence in [autopilot], round this site, as corners of [latitude, longitude].",
        ),
        Check(
            "Steering switch",
            switch is not None,
            f"channel {settings.switch_channel} is {'not received' if switch is None else 'on' if switch else 'off'}",
            "Switch the transmitter on, and check switch_channel in [autopilot].",
        ),
        *_check_failsafes(vehicle, now_s),
    ]


def _check_failsafes(vehicle: Vehicle, now_s: float) -> list[Check]:
    if problems := vehicle.failsafes.find_problems(now_s):
        return [Check("Failsafes", False, problem.summary, problem.remedy) for problem in problems]
    timeout_s = vehicle.failsafes.setpoint_timeout_s
    return [Check("Failsafes", True, f"an RC loss is reported; the last setpoint lasts {timeout_s:g} s")]
