"""The autopilot's messages, on recorded bytes, and the ports that carry them."""

import asyncio
import math
import socket
from collections import Counter

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pytest import approx

from plumefinder import Config, InputError, load_config
from plumefinder.drivers.samples import Attitude, Fix, NoFix, WindSample
from plumefinder.drivers.wires import open_port
from plumefinder.links.mavlink import Codec, mav
from plumefinder.links.uplink import Severity
from plumefinder.links.vehicle import Craft, Firmware
from plumefinder.links.wind_lead import WindLead
from plumefinder.unit.helm import Helm
from plumefinder.unit.steering import Wish


def new_helm(**settings):
    return Helm(Config(autopilot={"port": "/dev/null", **settings}))


def of_kind(kind, samples):
    return [sample for sample in samples if isinstance(sample, kind)]


def tlog_records(data):
    while data:
        end = 8 + data[9] + 8  # A time, then a MAVLink 1 frame.
        yield int.from_bytes(data[:8], "big") / 1e6, data[8:end]
        data = data[end:]


def test_a_recorded_ardupilot_flight_gives_its_positions_and_no_wind(shared):
    helm, samples = new_helm(steer=True, fence=[[-35.3, 149.1], [-35.4, 149.1], [-35.4, 149.2]]), []
    for time_s, frame in tlog_records(memoryview((shared / "captures/mavlink/ardupilot-vtol-head.tlog").read_bytes())):
        samples += helm.feed(bytes(frame), time_s)
    fixes = of_kind(Fix, samples)
    assert 470 <= len(fixes) <= 485  # Of 485, less those before the first heartbeat and GPS report.
    assert all(abs(fix.latitude + 35.362) < 0.01 and abs(fix.longitude - 149.165) < 0.01 for fix in fixes)
    assert (fixes[-1].hdop, fixes[-1].satellites, f"{fixes[-1].utc:%Y-%m-%d}") == (1.21, 10, "2018-08-08")
    assert fixes[-1].altitude_m - fixes[-1].height_m == approx(581.1, abs=0.1)
    assert 550 <= len(of_kind(Attitude, samples)) <= 566
    assert of_kind(WindSample, samples) == []  # All 488 have speed 0.
    assert helm.find_setup_problem(time_s) == "not a copter or ArduPilot rover"


@pytest.mark.parametrize("chunk", [7, 4096])
def test_a_recorded_px4_gives_its_position_however_the_bytes_are_split(shared, chunk):
    data, helm = (shared / "captures/mavlink/px4-v2.mavraw").read_bytes(), new_helm()
    samples = [s for at in range(0, len(data), chunk) for s in helm.feed(data[at : at + chunk], 10 * at / len(data))]
    fix = of_kind(Fix, samples)[-1]
    assert (fix.latitude, fix.longitude, fix.height_m, fix.error_m) == (37.8328352, -122.512581, 0.152, 1.0)
    assert fix.hdop is None and fix.utc is None  # Its eph is 0, and its clock counts from boot.
    assert of_kind(Attitude, samples)[-1].heading_deg == approx(88.73, abs=0.01)  # As its own hdg says.
    assert helm.vehicle.firmware is Firmware.PX4
    assert not helm.vehicle.is_armed and not helm.vehicle.is_guided


def test_an_autopilot_without_gps_is_not_at_zero_zero(shared):
    helm = new_helm()
    samples = helm.feed((shared / "captures/mavlink/ardupilot-no-gps.mavraw").read_bytes(), 0.0)
    assert of_kind(NoFix, samples) and not of_kind(Fix, samples)
    assert helm.vehicle.switch(7, 0.0) is None and helm.vehicle.take_off is None


def test_a_lagging_wind_estimate_is_brought_up_to_date():
    """A first-order filter trails a steady ramp by its time constant."""
    lead = WindLead(lag_s=3.0)
    *_, last = (lead.undo(WindSample(2.0 + 0.1 * (step / 5 - 3.0), 90.0), step / 5) for step in range(101))
    assert (last.speed_mps, last.from_deg) == pytest.approx((2.0 + 0.1 * 20.0, 90.0), abs=1e-3)


def test_wind_is_read_in_each_firmwares_convention():
    autopilot, helm = Codec(1, 1), new_helm()
    autopilot.say.heartbeat_send(2, 3, 0, 0, 4)
    autopilot.say.wind_send(-90.0, 4.0, 0.0)
    autopilot.say.wind_cov_send(0, 0.0, 4.0, 0, 0, 0, 0, 0, 0)  # Toward the east.
    autopilot.say.wind_cov_send(0, math.nan, math.nan, 0, 0, 0, 0, 0, 0)
    winds = of_kind(WindSample, helm.feed(autopilot.take_bytes(), 0.0))
    assert [(wind.speed_mps, wind.from_deg) for wind in winds] == [(4.0, 270.0)] * 2


def test_only_the_chosen_autopilot_is_believed():
    helm = new_helm(system_id=2)
    for system, component, kind, firmware in ((255, 190, 6, 8), (1, 1, 2, 12), (2, 1, 10, 3), (2, 154, 2, 3)):
        sender = Codec(system, component)
        sender.say.heartbeat_send(kind, firmware, 0, 0, 4)
        helm.feed(sender.take_bytes(), 0.0)
    assert (helm.vehicle.firmware, helm.vehicle.craft) == (Firmware.ARDUPILOT, Craft.ROVER)


@pytest.mark.parametrize(("kind", "craft"), [(2, "copter"), (43, "copter"), (11, "rover"), (1, "vehicle")])
def test_the_craft_is_known_by_its_mav_type(kind, craft):
    autopilot, helm = Codec(1, 1), new_helm()
    autopilot.say.heartbeat_send(kind, 3, 0, 0, 4)
    helm.feed(autopilot.take_bytes(), 0.0)
    assert helm.vehicle.craft is Craft(craft)


def test_the_payloads_heartbeat_is_the_reference_frame():
    helm = new_helm()
    helm.tick(Wish(), 0.0)
    assert helm.uplink.codec.take_bytes() == bytes.fromhex(
        "FD 09 00 00 00 01 BF 00 00 00 00 00 00 00 12 08 00 04 03 AE C6"
    )


def test_px4s_whole_numbers_are_bytes_in_a_float():
    autopilot, helm = Codec(1, 1), new_helm()
    autopilot.say.heartbeat_send(2, 12, 0, 0, 4)
    autopilot.say.param_value_send(b"COM_OBL_RC_ACT", 4 * 2.0**-149, mav.MAV_PARAM_TYPE_INT32, 1, 0)
    helm.feed(autopilot.take_bytes(), 0.0)
    assert helm.vehicle.failsafes.values == {"COM_OBL_RC_ACT": 4}


def send_status_text(text):
    """Return the messages that a ground station shows, joined by the rules of MAVLink's STATUSTEXT definition."""
    uplink, messages, chunks = new_helm().uplink, [], []
    uplink.text(Severity.INFO, text)
    for frame in Codec(255, 190).decode(uplink.codec.take_bytes()):
        assert frame.chunk_seq == len(chunks) and all(chunk.id == frame.id for chunk in chunks)
        chunks.append(frame)
        if frame.id == 0 or len(frame.text) < 50:
            messages.append([chunk.text for chunk in chunks])
            chunks = []
    assert chunks == []
    return messages


WORDS = st.text("abcxyz019%/:,;-", min_size=1, max_size=12) | st.text("ab/", min_size=45, max_size=110)
SENTENCES = st.lists(WORDS, max_size=14).map(lambda words: " ".join(["The", *words]) + ".")


@given(st.lists(SENTENCES, min_size=1, max_size=5))
@example(["The " + "a" * 45 + ".", "The " + "a" * 95 + "."])  # Exactly one and two fields long.
def test_status_text_is_delivered_as_whole_sentences(sentences):
    messages = [" ".join("".join(chunks).split()) for chunks in send_status_text(" ".join(sentences))]

    if len(sentences[0]) > 300:
        assert messages == ["Gas unit: a long message is only in the log"]
        return
    assert all(message.startswith("The") and message.endswith(".") for message in messages)
    prefixes = [" ".join(sentences[: count + 1]) for count in range(len(sentences))]
    assert " ".join(messages) in prefixes
    assert len(prefixes[-1]) > 300 or " ".join(messages) == prefixes[-1]


@given(st.text(max_size=70))
@example("cable\x00 unplugged")
def test_status_text_loses_no_word_of_arbitrary_text(text):
    received = " ".join("".join(chunks) for chunks in send_status_text(f"Fault: {text} end"))

    expected_words = [word for word in f"Fault: {text} end".split() if word.isascii() and word.isprintable()]
    received_words = iter(received.split())
    assert all(word in received_words for word in expected_words)


def test_long_sentence_is_chunked_between_words_and_short_ones_are_not_chunked():
    text = "The gas says that the wind comes from about 240°, not as told. Check the wind, and set it."

    assert [[chunk.strip() for chunk in chunks] for chunks in send_status_text(text)] == [
        ["The gas says that the wind comes from about 240", "deg, not as told."],
        ["Check the wind, and set it."],
    ]


def test_udp_talks_both_ways_and_keeps_to_one_peer():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"

    async def talk():
        async with (
            asyncio.timeout(10),
            open_port(f"udpin://{address}", 0) as listener,
            open_port(f"udpout://{address}", 0) as caller,
            open_port(f"udpout://{address}", 0) as stranger,
        ):
            for stream, data in ((caller, b"one"), (stranger, b"other"), (caller, b"two")):
                await stream.write(data)
            heard = Counter([await listener.read(), await listener.read()])
            await listener.write(b"reply")
            return heard, await caller.read()

    assert asyncio.run(talk()) == (Counter([b"one", b"two"]), b"reply")


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ('port = "udp:14550"', "udpin://HOST:PORT"),
        ('port = "udpin://0.0.0.0:14550"', "127.0.0.1"),
        ("steer = true", "no port"),
        ("fence = [[40, 9], [40.001, 9.001], [40, 9.001], [40.001, 9]]", "sides cross"),
        ('port = "/dev/x"\nsteer = true\nmin_height_m = 20\n[carrier]\nheight_band_m = [3, 10]', "below min_height_m"),
        ('port = "/dev/x"\nsteer = true\n[team]\nname = "hawk"', "no broker"),
        ('steer = "yes"', "steer"),
        ("fence = [[0, 0], [0, 100], [80, 100]]", "[latitude, longitude]"),
        ("fence = [[40.0, 8.0], [40.001, 8.0]]", "three"),
    ],
)
def test_a_bad_autopilot_table_is_refused(tmp_path, text, part):
    (tmp_path / "unit.toml").write_text(f"[autopilot]\n{text}")
    with pytest.raises(InputError, match=r"\[autopilot\]") as refusal:
        load_config(tmp_path / "unit.toml")
    assert part in str(refusal.value)


@pytest.mark.parametrize("name", ["run", "doctor"])
def test_a_payload_without_pymavlink_names_the_extra(command, tmp_path, monkeypatch, name):
    monkeypatch.setattr("plumefinder.cli.output.find_spec", lambda _: None)
    (tmp_path / "unit.toml").write_text('[autopilot]\nport = "/dev/null"')
    assert ".[drone]" in command.refusal(name, "--config", tmp_path / "unit.toml")
