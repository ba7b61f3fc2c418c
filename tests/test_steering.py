"""The helm against the virtual autopilot, through MAVLink bytes."""

import math
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from plumefinder import Config
from plumefinder.bench.flights_faults import Forgiving, Hasty, IgnoresFailsafes, IgnoresGlitchFlag, faulty_flight
from plumefinder.drivers.samples import Fix
from plumefinder.emulator.faults import Fault, FlightFault
from plumefinder.emulator.virtual_autopilot import Mode, VirtualAutopilot
from plumefinder.links.failsafes import FailsafeProblem
from plumefinder.links.mavlink import Codec
from plumefinder.model.frame import Origin, bearing_deg
from plumefinder.unit.consent import Cockpit, Consent, Stage, next_consent
from plumefinder.unit.helm import Helm
from plumefinder.unit.steering import Wish

ORIGIN = Origin(48.0, 11.0)
FENCE = [ORIGIN.to_degrees(east, north) for east, north in ((-90, -90), (90, -90), (90, 90), (-90, 90))]
DRONES = ("ardupilot", "px4", "rover")
BOX = ((40.0, -10.0), (50.0, -10.0), (50.0, 10.0), (40.0, 10.0))


class Trip:
    """Takes off at the origin, and is advised to go east."""

    def __init__(self, name="ardupilot", band_m=None, parameters=(), **settings):
        autopilot = {"port": "/dev/null", "steer": True, "fence": FENCE, **settings}
        self.helm = Helm(Config(autopilot=autopilot, carrier={"speed_mps": 3.0, "height_band_m": band_m}))
        self.faults, self.setpoints, self.goal = set(), [], None
        self.autopilot = VirtualAutopilot(name, ORIGIN, 0j, self.faults, datetime(2027, 1, 4, tzinfo=UTC))
        self.autopilot.parameters.update(parameters)
        self.autopilot.on_message = lambda m: m.get_type().startswith("SET_") and self.setpoints.append(m)
        self.frame, self.wish = self.autopilot.frame, Wish(ORIGIN, heading_deg=90.0, speed_mps=9.0)
        self.fly(2)

    def fly(self, span_s):
        path = []
        self.setpoints.clear()
        for _ in range(round(span_s / 0.2)):
            said = self.autopilot.advance(0.1) + self.autopilot.advance(0.1)
            if self.goal is not None:
                way = self.goal - self.frame.place_m
                self.wish = replace(self.wish, heading_deg=bearing_deg(way.real, way.imag))
            if self.helm:
                self.samples = self.helm.feed(said, self.autopilot.time_s)
                self.helm.tick(self.wish, self.autopilot.time_s)
                self.autopilot.receive(self.helm.uplink.codec.take_bytes())
            path.append(self.frame.place_m)
        return path

    def engaged(self, height_m=5.0):
        self.autopilot.arm()
        self.frame.height_m = 0.0 if self.frame.is_rover else height_m
        self.fly(2)
        self.autopilot.choose(Mode.GUIDED)
        return self.cycled()

    def cycled(self):
        for is_on in (False, True):
            self.autopilot.is_switch_on = is_on
            self.fly(2)
        return self

    def is_driven(self, after_s=2):
        self.fly(after_s)
        self.fly(1)
        return any(setpoint.vx or setpoint.vy or setpoint.vz for setpoint in self.setpoints)


@given(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=12))
def test_consent_needs_an_unbroken_run_from_a_switch_seen_off(history):
    consent = Consent()
    for time_s, (is_barred, is_on) in enumerate(history):
        consent = next_consent(consent, Cockpit(time_s, "barred" if is_barred else None, is_on, time_s))
    text = "".join("x" if is_barred else "1" if is_on else "0" for is_barred, is_on in history)
    since_the_bar = text.rpartition("x")[2][1:]  # The first reading may be older than the bar's end.
    assert (consent.stage is Stage.GIVEN) == ("0" in since_the_bar and text.endswith("1"))


@pytest.mark.parametrize("name", DRONES)
def test_it_follows_advice_at_the_speed_limit_and_keeps_its_height(name):
    trip = Trip(name, speed_limit_mps=2.0).engaged()
    trip.wish = replace(trip.wish, height_m=20.0)
    trip.fly(12)
    assert trip.frame.velocity_mps == approx(2.0 + 0j, abs=0.05)
    assert trip.frame.height_m == (0.0 if name == "rover" else 5.0)
    assert {(s.type_mask, round(s.vx, 3), s.vy) for s in trip.setpoints[-5:]} == {(3527, 0.0, 2.0)}


@pytest.mark.parametrize("name", DRONES)
@pytest.mark.parametrize("settings", [{"steer": False}, {"fence": None}])
def test_without_permission_or_a_fence_it_sends_no_setpoint(name, settings):
    assert not Config().autopilot.steer
    assert Trip(name, **settings).engaged().setpoints == []


@pytest.mark.parametrize("name", DRONES)
def test_a_switch_turned_on_too_early_does_not_count(name):
    trip = Trip(name)
    trip.fly(2)
    assert trip.autopilot.choose(Mode.GUIDED)
    trip.cycled().autopilot.arm()
    trip.frame.height_m = 5.0
    assert not trip.is_driven()
    assert trip.cycled().is_driven()


@pytest.mark.parametrize("name", DRONES)
@pytest.mark.parametrize("cause", ["mode", FlightFault.RC_LOSS, FlightFault.DOWNLINK_LOSS])
def test_a_cancel_lasts_until_a_new_off_to_on(name, cause):
    trip = Trip(name).engaged()
    trip.autopilot.choose(Mode.HOLD) if cause == "mode" else trip.faults.add(cause)
    # PX4 reports a change of RC state only after up to 2.5 s.
    report_delay_s = 2.6 if (name, cause) == ("px4", FlightFault.RC_LOSS) else 1.2
    assert not trip.is_driven(report_delay_s)
    trip.faults.clear()
    assert trip.autopilot.choose(Mode.GUIDED)
    assert not trip.is_driven()
    assert trip.cycled().is_driven()
    trip.autopilot.is_switch_on = False
    assert not trip.is_driven(0.2)


@pytest.mark.parametrize("fault", [Fault.NO_FIX, Fault.GPS_JUMP, FlightFault.STALE_POSITION])
def test_a_bad_position_holds_it_and_it_goes_on_afterwards(fault):
    trip = Trip().engaged()
    trip.faults.add(fault)
    assert not trip.is_driven(0.8) and trip.setpoints
    trip.faults.clear()
    assert trip.is_driven(11)


def test_positions_that_queued_on_the_way_are_stale():
    trip = Trip().engaged()
    late = [trip.autopilot.advance(0.2) for _ in range(10)]
    trip.helm.feed(b"".join(late[:2]), trip.autopilot.time_s)
    assert trip.helm.vehicle.motion(trip.autopilot.time_s) is None


def test_px4_needs_the_stream_and_gets_only_zeros_beforehand():
    assert not Trip("px4", steer=False).autopilot.choose(Mode.GUIDED)
    trip = Trip("px4")
    assert not trip.is_driven() and len(trip.setpoints) == 5


UNSAFE_PARAMETERS = [
    ("ardupilot", {"FS_THR_ENABLE": 0}, "FS_THR_ENABLE"),
    ("rover", {"FS_THR_ENABLE": 0}, "FS_THR_ENABLE"),
    ("ardupilot", {"RC_OPTIONS": 36}, "RC_OPTIONS"),
    ("rover", {"RC_FS_TIMEOUT": 10.0}, "RC_FS_TIMEOUT"),
    ("px4", {"COM_OBL_RC_ACT": 4}, "COM_OBL_RC_ACT"),
    ("px4", {"COM_OBL_RC_ACT": 0, "NAV_RCL_ACT": 2}, "COM_OBL_RC_ACT"),
    ("px4", {"COM_RC_LOSS_T": 35.0}, "COM_RC_LOSS_T"),
    ("px4", {"COM_RC_IN_MODE": 2}, "COM_RC_IN_MODE"),
]


@pytest.mark.parametrize(("name", "parameters", "named_parameter"), UNSAFE_PARAMETERS)
def test_unsafe_failsafe_parameter_forbids_every_setpoint(name, parameters, named_parameter):
    trip = Trip(name, parameters=parameters).engaged()

    assert trip.setpoints == [] and named_parameter in trip.helm.consent.why_not


@pytest.mark.parametrize(("name", "parameters", "named_parameter"), UNSAFE_PARAMETERS)
@pytest.mark.parametrize(("is_broadcast", "delay_s"), [(True, 0.2), (False, 2.4)])
def test_unsafe_parameter_set_in_flight_cancels_steering(name, parameters, named_parameter, is_broadcast, delay_s):
    trip = Trip(name).engaged()
    safe_parameters = dict(trip.autopilot.parameters)
    trip.autopilot.parameters.update(parameters)
    for key in parameters if is_broadcast else ():
        trip.autopilot.set_parameter(key, parameters[key])

    assert not trip.is_driven(delay_s) and named_parameter in trip.helm.consent.why_not
    trip.fly(3)
    assert trip.autopilot.mode is Mode.GUIDED  # PX4's stream goes on, or it would take the unsafe loss action.
    trip.autopilot.parameters.update(safe_parameters)
    assert not trip.is_driven(3)
    assert trip.cycled().is_driven()


@pytest.mark.parametrize(
    ("name", "parameter"), [("ardupilot", "FS_THR_ENABLE"), ("rover", "FS_THR_ENABLE"), ("px4", "NAV_RCL_ACT")]
)
def test_parameter_that_is_no_longer_answered_cancels_steering(name, parameter):
    trip = Trip(name).engaged()
    del trip.autopilot.parameters[parameter]

    assert not trip.is_driven(7.2) and not trip.cycled().is_driven()
    assert trip.helm.consent.why_not == "failsafe settings not read"


@pytest.mark.parametrize("name", ["ardupilot", "rover"])
def test_rc_failsafe_parameter_that_was_never_read_forbids_steering(name):
    trip = Trip(name)
    del trip.autopilot.parameters["FS_THR_ENABLE"]
    trip.helm = Helm(Config(autopilot={"port": "/dev/null", "steer": True, "fence": FENCE}))

    assert trip.engaged().setpoints == []


def test_older_ardupilot_without_the_timeout_parameters_is_steered():
    trip = Trip()
    del trip.autopilot.parameters["RC_FS_TIMEOUT"], trip.autopilot.parameters["GUID_TIMEOUT"]
    trip.helm = Helm(Config(autopilot={"port": "/dev/null", "steer": True, "fence": FENCE}))

    assert trip.engaged().is_driven()


def test_every_failsafe_problem_fits_one_status_text():
    assert max(len(f"Steering off: {problem.summary}") for problem in FailsafeProblem) <= 50


def record_messages(trip, duration_s):
    """Return the autopilot's messages, with their times from now."""
    codec, steps = Codec(255, 190), range(1, round(duration_s / 0.1) + 1)
    return [(step / 10, message) for step in steps for message in codec.decode(trip.autopilot.advance(0.1))]


@pytest.mark.parametrize(
    ("name", "parameters", "cleared_field", "earliest_s", "latest_s"),
    [
        ("ardupilot", {}, "health", 1.0, 1.2),
        ("px4", {}, "present", 0.5, 2.7),
        ("ardupilot", {"FS_THR_ENABLE": 0}, None, None, None),
        ("rover", {"FS_THR_ENABLE": 0}, None, None, None),
    ],
)
def test_virtual_autopilot_reports_rc_loss_like_its_firmware(name, parameters, cleared_field, earliest_s, latest_s):
    trip = Trip(name, parameters=parameters).engaged()
    trip.faults.add(FlightFault.RC_LOSS)
    trip.autopilot.is_switch_on = False
    messages = record_messages(trip, 20)

    assert [m.chan7_raw for _, m in messages if m.get_type() == "RC_CHANNELS"] == [2000] * 100
    statuses = [(time_s, m) for time_s, m in messages if m.get_type() == "SYS_STATUS"]
    for field in ("present", "health"):
        cleared_s = [time_s for time_s, m in statuses if not getattr(m, f"onboard_control_sensors_{field}") & 65536]
        assert earliest_s <= cleared_s[0] <= latest_s if field == cleared_field else cleared_s == []


def test_virtual_ardupilot_flags_a_glitch_nine_seconds_before_the_jump():
    trip = Trip()
    trip.faults.add(FlightFault.GPS_GLITCH)
    messages = record_messages(trip, 12)

    flagged_s = next(time_s for time_s, m in messages if m.get_type() == "EKF_STATUS_REPORT" and m.flags & 0x8000)
    jumped_s, position = next(
        (time_s, m) for time_s, m in messages if m.get_type() == "GLOBAL_POSITION_INT" and m.lon != 110_000_000
    )
    assert (flagged_s, jumped_s - flagged_s) == approx((1.3, 9.0), abs=0.2)
    assert (position.lon / 1e7 - 11.0) * 111_320 * math.cos(math.radians(48.0)) == approx(22.0, abs=0.2)


def test_virtual_copter_without_a_wind_estimate_sends_zero_from_180():
    winds = [m for _, m in record_messages(Trip(), 1) if m.get_type() == "WIND"]

    assert {(wind.speed, wind.direction % 360) for wind in winds} == {(0.0, 180.0)}


def test_virtual_px4_returns_if_position_mode_has_no_rc():
    trip = Trip("px4", parameters={"COM_OBL_RC_ACT": 0, "NAV_RCL_ACT": 1}).engaged()
    trip.fly(10)
    trip.autopilot.parameters["NAV_RCL_ACT"], trip.helm = 2, None
    trip.faults.add(FlightFault.RC_LOSS)
    trip.fly(2)

    assert trip.autopilot.mode is Mode.RETURN
    assert abs(trip.fly(30)[-1]) < 2.0


@pytest.mark.parametrize("name", ["ardupilot", "rover"])
def test_glitch_flag_holds_before_the_position_jumps_and_withholds_fixes(name):
    trip = Trip(name).engaged()
    trip.faults.add(FlightFault.GPS_GLITCH)

    assert not trip.is_driven(1.4) and trip.setpoints and trip.helm.setpoint.hold == "GPS glitch"
    assert trip.autopilot.gps.offset_m == 0
    assert trip.samples and not any(isinstance(sample, Fix) for sample in trip.samples)
    trip.faults.clear()
    assert trip.is_driven(10.4)


@pytest.mark.parametrize("name", DRONES)
@pytest.mark.parametrize("release", ["jump back", "switch cycle"])
def test_lasting_position_jump_holds_until_it_reverts_or_the_pilot_accepts_it(name, release):
    trip = Trip(name).engaged()
    trip.faults.add(FlightFault.GPS_GLITCH)

    assert not trip.is_driven(40) and not trip.helm.vehicle.has_gps_glitch
    assert len(f"Holding: {trip.helm.setpoint.hold}") <= 50
    if release == "jump back":
        trip.faults.clear()
        trip.fly(20)
    else:
        trip.cycled()
    assert trip.is_driven()


def test_take_off_point_recorded_during_a_jump_is_corrected_when_it_reverts():
    trip = Trip("rover")
    trip.faults.add(Fault.GPS_JUMP)
    trip.fly(2)
    trip.autopilot.arm()
    trip.fly(2)
    trip.faults.clear()
    trip.fly(1)

    assert trip.helm.vehicle.take_off == approx((48.0, 11.0), abs=1e-5)


def test_ardupilot_is_held_while_its_ekf_status_is_missing():
    trip = Trip().engaged()
    trip.autopilot._senders["EKF_STATUS_REPORT"] = lambda: None

    assert not trip.is_driven(1.2) and "EKF" in trip.helm.setpoint.hold


# Measured against ArduCopter 4.7.3's simulator from 3 m/s, in one run each.
SWITCH_OFF_STOP_M, GPS_LOSS_STOP_M, PAYLOAD_KILLED_STOP_M = 4.3, 6.8, 11.5


@pytest.mark.parametrize(
    ("event", "expected_m", "expected_s"),
    [("switch off", SWITCH_OFF_STOP_M, 2.6), ("kill", PAYLOAD_KILLED_STOP_M, None)],
)
def test_virtual_copter_stops_like_arducopter(event, expected_m, expected_s):
    trip = Trip().engaged()
    trip.fly(6)
    start_m = trip.frame.place_m
    if event == "switch off":
        trip.autopilot.is_switch_on = False
    else:
        trip.helm = None
    path_m = trip.fly(10)

    # The phases of two 0.2 s periods move each figure by up to 0.4 s, which is 1.2 m.
    assert abs(path_m[-1] - start_m) == approx(expected_m, abs=0.8)
    moving_s = 0.2 * sum(abs(position_m - path_m[-1]) > 0.02 for position_m in path_m)
    assert expected_s is None or moving_s == approx(expected_s, abs=0.6)


def test_gps_loss_stops_it_without_waiting_for_the_last_position_to_go_stale():
    trip = Trip().engaged()
    trip.fly(6)
    start_m = trip.frame.place_m
    trip.faults.add(Fault.NO_FIX)

    # The measured distance includes that wait: 0.7 s at 3 m/s.
    assert abs(trip.fly(10)[-1] - start_m) == approx(GPS_LOSS_STOP_M - 2.1, abs=0.8)


@pytest.mark.parametrize(("timeout_s", "stop_m"), [(3.0, PAYLOAD_KILLED_STOP_M), (0.5, GPS_LOSS_STOP_M)])
def test_full_speed_is_commanded_only_with_room_for_the_measured_stop(timeout_s, stop_m):
    trip = Trip(parameters={"GUID_TIMEOUT": timeout_s}).engaged()
    trip.fly(4)
    while trip.helm.setpoint.level_mps.real > 2.999:
        room_m = 85.0 - trip.frame.place_m.real  # The fence, less the default margin.
        trip.fly(0.2)

    assert stop_m < room_m < stop_m + 4.0


def test_margin_allows_for_the_configured_position_error():
    trip = Trip()
    trip.helm = Helm(Config(autopilot={"port": "/dev/null"}, carrier={"position_error_m": 4.0}))
    trip.fly(2)

    assert trip.helm.vehicle.error_m == 1.5 and trip.helm.steering.margin_m(trip.helm.vehicle) == 12.0


def test_a_held_rover_is_not_told_to_face_north():
    trip = Trip("rover").engaged()
    trip.fly(5)
    trip.wish = replace(trip.wish, hold="sensor fault")
    trip.fly(8)
    assert trip.frame.facing == approx(1 + 0j, abs=0.01) and abs(trip.frame.velocity_mps) < 0.01


@pytest.mark.parametrize("name", DRONES)
@pytest.mark.parametrize("killed_at_m", [65, 72, 78])
def test_killed_while_heading_for_the_fence_it_stops_inside_the_margin(name, killed_at_m):
    trip = Trip(name).engaged()
    while trip.frame.place_m.real < killed_at_m - 8 * (name == "rover"):
        trip.fly(0.2)
    trip.helm = None
    assert max(place.real for place in trip.fly(12)) < 85.0
    assert abs(trip.frame.velocity_mps) < 0.01


@pytest.mark.parametrize(
    ("obstacle", "least_m"),
    [({"keep_out_m": [BOX]}, 9.5), ({"stand_off_m": [BOX]}, 5.5), ({"walkers": [(45.0, 0.0, 0.0)]}, 19.5)],
)
def test_it_slides_round_what_is_dead_ahead(obstacle, least_m):
    trip = Trip().engaged()
    trip.wish, trip.goal = replace(trip.wish, **obstacle), 72 + 0j
    path = trip.fly(70)
    assert min(abs(place - 45) for place in path) > least_m
    assert min(abs(place - trip.goal) for place in path) < 3.0


def test_once_clear_of_the_take_off_point_it_goes_round_it():
    trip = Trip().engaged()
    trip.fly(10)
    trip.goal = -40 + 0j
    path = trip.fly(60)
    assert min(map(abs, path)) > 15.0 and min(abs(place + 40) for place in path) < 3.0


def test_it_leaves_a_zone_drawn_round_it_and_gives_way_to_a_walker():
    trip = Trip().engaged()
    trip.fly(14)
    trip.wish = replace(trip.wish, heading_deg=None, keep_out_m=[BOX])
    trip.fly(15)
    assert abs(trip.frame.place_m - 45) > 9.0
    walker = trip.frame.place_m + 10j
    trip.wish = replace(trip.wish, keep_out_m=[], walkers=[(walker.real, walker.imag, 0.0)])
    assert abs(trip.fly(15)[-1] - walker) > 15.0


@pytest.mark.parametrize("age_s", [6.0, math.inf, math.nan])
def test_a_stale_walker_holds_it(age_s):
    trip = Trip().engaged()
    trip.wish = replace(trip.wish, walkers=[(-80.0, 0.0, age_s)])
    assert not trip.is_driven(0.2)


@pytest.mark.parametrize(("advised_m", "reached_m"), [(0.0, 3.0), (7.0, 7.0), (50.0, 10.0)])
def test_in_a_band_it_takes_the_advised_height_but_not_below_the_minimum(advised_m, reached_m):
    trip = Trip(band_m=(1.0, 10.0)).engaged()
    trip.wish = replace(trip.wish, height_m=advised_m)
    trip.fly(25)
    assert trip.frame.height_m == approx(reached_m, abs=0.05) and trip.frame.height_m >= 3.0


def test_backing_out_it_is_never_pushed_back_into_the_gas():
    trip = Trip().engaged()
    start_m = trip.frame.place_m
    trip.wish = replace(trip.wish, backs_out=True, walkers=[(start_m.real + 12.0, start_m.imag, 0.0)])
    assert min(place_m.real for place_m in trip.fly(15)) > start_m.real - 0.5


def test_too_low_it_climbs_before_it_moves():
    trip = Trip().engaged(height_m=1.0)
    assert trip.frame.place_m == 0 and trip.frame.climb_mps > 0.0


def test_it_asks_again_for_its_messages_after_a_reboot():
    trip = Trip()
    trip.autopilot.forget_rates()
    trip.fly(5)
    assert trip.helm.vehicle.motion(trip.autopilot.time_s)


def test_random_flights_break_no_rule():
    verdicts = [faulty_flight(seed) for seed in range(9)]
    assert [verdict.breaches for verdict in verdicts] == [set()] * 9
    assert sum(verdict.moving_setpoints for verdict in verdicts) > 500


@pytest.mark.parametrize(
    ("defect", "breach"),
    [
        (Forgiving, "unconsented"),
        (Hasty, "outside_fence"),
        (IgnoresFailsafes, "unconsented"),
        (IgnoresGlitchFlag, "in_glitch"),
    ],
)
def test_the_oracle_catches_a_broken_helm(defect, breach):
    assert any(breach in faulty_flight(seed, defect).breaches for seed in range(60))
