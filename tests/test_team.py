import asyncio
import json
import math
from dataclasses import replace

import numpy as np
from pytest import approx

from plumefinder.alarms import Alert
from plumefinder.drivers.panel import LEFT, pin_factory
from plumefinder.emulator.faults import Fault
from plumefinder.links.team_gate import Drop
from plumefinder.links.team_outbox import Outbox
from plumefinder.links.team_transport import MemoryBroker, Packet
from plumefinder.links.team_wire import Box, Orders, Profile, Receipt, Sample
from plumefinder.mission.replay import replay_log
from plumefinder.model.config import Wind
from plumefinder.model.events import SetWind
from plumefinder.model.team import Team
from plumefinder.unit.loop import Unit
from plumefinder.unit.team_health import team_rows
from rigs import lab_rig, on_virtual_time, tones_during
from teams import SITE, WALKER, batch, member, readings_in_search, running, say, station, status, utc_now


def stored_numbers(intake, unit):
    deliveries = intake.store.deliveries(intake.mission.id)
    return [number for name, part in deliveries if name == unit for number in range(part.first, part.end)]


@on_virtual_time
async def test_a_unit_out_of_range_catches_up_both_ways_and_nothing_counts_twice(tmp_path):
    broker = MemoryBroker()
    anna, ben = member(broker, tmp_path, "anna"), member(broker, tmp_path, "ben")
    async with station(broker, tmp_path) as intake, running(anna, ben):
        await asyncio.sleep(6.0)
        ben.unit.instrument.team.transport.set_in_range(False)
        await asyncio.sleep(25.0)
        assert len(readings_in_search(anna, "ben")) < 35
        assert len(readings_in_search(ben)) > 120
        assert anna.unit.instrument.team.walkers()[0].age_s == approx(25.5, abs=0.6)
        ben.unit.instrument.team.transport.set_in_range(True)
        await asyncio.sleep(3.0)

        for hearer, name, speaker in ((anna, "ben", ben), (ben, "anna", anna)):
            heard, own = readings_in_search(hearer, name), readings_in_search(speaker)
            assert len(heard) >= len(own) - 2
            assert [one.ppm for one in heard] == [one.ppm for one in own[: len(heard)]]
            assert [one.time_s for one in heard] == approx([one.time_s for one in own[: len(heard)]], abs=0.05)
            numbers = stored_numbers(intake, name)
            assert numbers == list(range(len(numbers))) and len(numbers) >= len(own) - 2
        assert anna.unit.instrument.team.walkers()[0].age_s < 1.0
        assert not anna.unit.instrument.faults

    _, compared, differing = replay_log(anna.unit.instrument.storage.logs.path(1))
    assert compared > 120 and differing == 0


def events_in_search(rig, kind):
    return [entry for entry in rig.unit.instrument.searches.current.history if isinstance(entry, kind)]


@on_virtual_time
async def test_a_teammate_with_another_origin_is_placed_in_this_units_frame(tmp_path):
    broker = MemoryBroker()
    # At 40° north, 0.0001° of latitude is 11.10 m and 0.0001° of longitude is 8.54 m.
    anna = member(broker, tmp_path, "anna")
    ben = member(broker, tmp_path, "ben", site={"latitude": 40.0001, "longitude": -110.9999})
    async with running(anna, ben):
        await asyncio.sleep(6.0)
        [(east_m, north_m, _)] = anna.unit.instrument.team.walkers()
        heard = readings_in_search(anna, "ben")[-1]
        assert (east_m, north_m) == approx((3.6 + 8.54, 0.25 + 11.10), abs=0.05)
        assert (heard.east_m, heard.north_m) == approx((east_m, north_m), abs=0.05)
        assert team_rows(anna.unit.instrument.team, anna.unit.instrument.clock(), "methane") == {"Team": "1 heard"}

        await ben.press(LEFT)  # Past the notice.
        await ben.choose("Shut down", "Shut down")
        await asyncio.sleep(4.0)
        assert anna.unit.instrument.team.walkers() == []


@on_virtual_time
async def test_a_drone_that_has_lost_the_broker_cannot_know_that_nobody_is_there(tmp_path):
    rig = member(MemoryBroker(), tmp_path, "drone", {"kind": "drone"})
    team = rig.unit.instrument.team
    async with running(rig):
        await asyncio.sleep(12.0)
        assert team.walkers() == []
        team.transport.set_in_range(False)
        await asyncio.sleep(6.0)
        assert [walker.age_s for walker in team.walkers()] == [math.inf]


@on_virtual_time
async def test_late_replayed_and_forward_dated_statuses_do_not_make_a_walker_fresh(tmp_path):
    broker = MemoryBroker()
    rig = member(broker, tmp_path, "drone", {"kind": "drone"})
    walkers = rig.unit.instrument.team.walkers
    async with running(rig):
        await asyncio.sleep(1.0)
        await say(broker, "post", status(profile=Profile(kind="fixed", gas="methane")))
        assert walkers() == []
        await say(broker, "anna", first := status(5, age_s=20.0))
        assert walkers()[0].age_s == approx(20.15, abs=0.2)

        await asyncio.sleep(3.0)
        for stale in (first, status(4), status(9, stream="b", age_s=900.0, is_leaving=True)):
            await say(broker, "anna", stale)
        assert walkers()[0].age_s == approx(23.6, abs=0.2)
        assert rig.unit.instrument.team.drops == {Drop.REPLAYED: 3}

        await say(broker, "anna", status(6, age_s=-5.0))
        assert walkers()[0].age_s == math.inf
        await asyncio.sleep(5.0)
        assert walkers()[0].age_s == approx(5.15, abs=0.2)

        await say(broker, "anna", status(1, stream="c", utc_s=None, place=None))  # Restarted, and has no fix yet.
        assert walkers()[0].age_s > 5.0
        await say(broker, "anna", status(2, stream="c"))
        assert walkers()[0].age_s < 0.5


@on_virtual_time
async def test_a_late_joiner_knows_of_a_silent_walker_but_not_of_yesterdays(tmp_path):
    broker = MemoryBroker()
    await say(broker, "anna", status(age_s=60.0), is_retained=True)
    await say(broker, "ben", status(age_s=86_400.0), is_retained=True)
    old_wind = Orders(number=7, utc_s=utc_now() - 86_400.0, wind=Wind(from_deg=10.0))
    await say(broker, "station", old_wind, is_retained=True)
    rig = member(broker, tmp_path, "drone")
    async with running(rig):
        await asyncio.sleep(2.0)
        assert [walker.age_s for walker in rig.unit.instrument.team.walkers()] == [approx(62.5, abs=0.5)]
        assert rig.unit.instrument.told_wind.from_deg == 270.0


@on_virtual_time
async def test_orders_reach_a_unit_that_joins_later_and_never_remove_its_own_zone(tmp_path):
    broker, own = MemoryBroker(), {"corners_m": [[0.0, 2.0], [0.5, 2.0], [0.0, 2.5]]}
    box = Box(south=39.9999, west=-111.0001, north=40.0001, east=-110.9999)
    zone = ((40.00005, -111.0), (40.0001, -111.0), (40.0001, -110.9999))
    async with station(broker, tmp_path) as intake:
        first = await intake.give(Orders(area=box, wind=Wind(from_deg=250.0), keep_out=[zone]))
    rig = member(broker, tmp_path, "anna", keep_out=[own])
    unit = rig.unit.instrument
    async with running(rig):
        await asyncio.sleep(5.0)
        assert [*unit.advice.area.east_m, *unit.advice.area.north_m] == approx([-8.54, 8.54, -11.1, 11.1], abs=0.01)
        assert unit.told_wind.from_deg == 250.0
        assert unit.keep_out[1].corners_m[2] == approx((8.54, 11.1), abs=0.01)

        await rig.press(LEFT)
        await rig.choose("New search", "New search")
        await asyncio.sleep(3.0)
        assert (unit.storage.logs.number, len(unit.keep_out), unit.told_wind.from_deg) == (2, 2, 250.0)

        async with station(broker, tmp_path) as intake:
            second = await intake.give(Orders(wind=Wind(from_deg=250.0)))
            await say(broker, "station", first)
            await say(broker, "ben", Orders(number=second.number + 1, wind=Wind(from_deg=90.0)))
            await asyncio.sleep(3.0)
            assert intake.members["anna"].status.orders == second.number
        assert unit.searches.current.finder.config.keep_out == unit.keep_out == unit.config.keep_out
        assert (unit.advice.area.east_m, len(events_in_search(rig, SetWind))) == (unit.config.area.east_m, 1)
        assert unit.team.drops == {Drop.REPLAYED: 1, Drop.FORBIDDEN: 1}


@on_virtual_time
async def test_another_gas_is_not_mixed_in_until_this_unit_changes_to_it(tmp_path):
    broker = MemoryBroker()
    anna, ben, cy = (member(broker, tmp_path, name) for name in ("anna", "ben", "cy"))
    ben.unit.instrument.searches.change_gas("propane", 1.0)
    async with running(anna, ben, cy):
        await asyncio.sleep(6.0)
        assert readings_in_search(anna, "cy") and not readings_in_search(anna, "ben")
        anna.unit.instrument.searches.change_gas("propane", 0.5)
        await asyncio.sleep(2.0)
        heard, own = readings_in_search(anna, "ben"), readings_in_search(ben)
        assert [one.ppm for one in heard[:25]] == [one.ppm for one in own[:25]] and not readings_in_search(anna, "cy")


@on_virtual_time
async def test_after_a_power_cut_no_teammates_reading_counts_twice(tmp_path):
    broker = MemoryBroker()
    ben = member(broker, tmp_path, "ben")
    async with running(ben):
        async with running(member(broker, tmp_path, "anna")):
            await asyncio.sleep(8.0)
        await asyncio.sleep(3.0)
        anna = member(broker, tmp_path, "anna")
        async with running(anna):
            await asyncio.sleep(6.0)
            heard, own = readings_in_search(anna, "ben"), readings_in_search(ben)
            assert heard[0].time_s < -500.0 and len(heard) >= len(own) - 2
            assert [one.ppm for one in heard] == [one.ppm for one in own[: len(heard)]]
            assert len(readings_in_search(ben, "anna")) >= len(readings_in_search(anna)) - 4
    assert replay_log(anna.unit.instrument.storage.logs.path(2))[2] == 0


@on_virtual_time
async def test_a_teammates_backlog_neither_delays_nor_merges_the_units_own_readings(tmp_path):
    broker, outbox = MemoryBroker(), Outbox("ben")
    for number in range(2000):
        outbox.add(WALKER, Sample(utc_s=utc_now() - 100.0 + number / 20, ppm=2.0 + number % 7, **SITE))
    outbox.sent = outbox.count
    link, rig = broker.client(), member(broker, tmp_path, "anna")
    listening = asyncio.create_task(
        link.run(["plumefinder/anna/receipt/ben"], lambda p: outbox.take_receipt("anna", Receipt(**json.loads(p[1]))))
    )
    unit = rig.unit.instrument
    async with running(rig):
        await asyncio.sleep(4.0)
        for number in range(24):
            await say(broker, "ben", status(number, outbox.stream, readings=outbox.count))
            for packet in outbox.due():
                link.send(packet)
            await asyncio.sleep(0.35)
            assert unit.clock() - unit.advice.time_s < 0.6 and not unit.faults
    listening.cancel()
    assert [one.ppm for one in readings_in_search(rig, "ben")] == [2.0 + number % 7 for number in range(2000)]
    assert np.diff([one.time_s for one in readings_in_search(rig)]) == approx(0.2, abs=0.01)


@on_virtual_time
async def test_bad_messages_are_counted_and_the_alarm_sounds_on(tmp_path):
    broker = MemoryBroker()
    rig = member(broker, tmp_path, "anna")
    unit = rig.unit.instrument
    async with station(broker, tmp_path) as intake, running(rig):
        await asyncio.sleep(2.0)
        rig.added_ppm = 15_000.0
        await asyncio.sleep(2.0)
        await say(broker, "ben", status())
        await say(broker, "ben", batch(0, 3))
        await say(broker, "ben", batch(0, 3))
        await say(broker, "ben", batch(3, utc_s=utc_now() + 3600.0))
        await say(broker, "ben", batch(4, utc_s=utc_now() - 30.0))
        for payload in (b"", b"\xff\x00", b"[" * 50_000, b'{"version": 2}', bytes(64_001)):
            broker.publish(Packet("plumefinder/ben/readings/all", payload))
        for _ in range(1000):
            broker.publish(Packet("plumefinder/cy/status/all", b"{}"))
        await say(broker, "ben", batch(5))
        await asyncio.sleep(0.5)

        assert [one.ppm for one in readings_in_search(rig, "ben")] == [2.0, 3.0, 4.0, 7.0]
        for drops in (unit.team.drops, intake.drops):
            assert (drops[Drop.OVERSIZED], drops[Drop.REPLAYED]) == (1, 1)
            assert drops[Drop.FLOODING] == approx(880, abs=1) and drops[Drop.MALFORMED] + drops[Drop.FLOODING] == 1004
        assert unit.team.drops[Drop.UNUSABLE] == 2
        assert await tones_during(rig, 1.0) == {Alert.HIGH.value.tone_hz}


@on_virtual_time
async def test_an_alarm_that_came_and_went_out_of_range_reaches_the_station(tmp_path):
    broker = MemoryBroker()
    rig = member(broker, tmp_path, "anna")
    async with station(broker, tmp_path) as intake, running(rig):
        rig.unit.instrument.team.transport.set_in_range(False)
        await asyncio.sleep(4.0)
        rig.added_ppm, began_s = 6000.0, utc_now()
        await asyncio.sleep(3.0)
        rig.added_ppm = 0.0
        await asyncio.sleep(5.0)
        rig.unit.instrument.team.transport.set_in_range(True)
        await asyncio.sleep(2.0)
        [alarm] = intake.store.load_record(intake.mission.id).list_alarms()
    assert (alarm.unit, alarm.alert, alarm.has_ended) == ("anna", Alert.LOW, True)
    assert alarm.start_s - began_s == approx(0.8, abs=0.8)
    assert alarm.peak_ppm == approx(6000.0, abs=100.0)


@on_virtual_time
async def test_a_fixed_unit_needs_no_gps(tmp_path):
    broker = MemoryBroker()
    anna, post = member(broker, tmp_path, "anna"), member(broker, tmp_path, "post")
    config = post.world.config.model_copy(update={"team": Team(name="post", position=(40.0001, -111.0))})
    post.pins = pin_factory("mock")
    post.unit = Unit(config, replace(post.wiring, team=broker.client(), board_utc_s=utc_now))
    post.faults.add(Fault.GPS_CABLE)
    async with running(anna, post):
        await asyncio.sleep(7.0)
        heard = readings_in_search(anna, "post")
        assert len(heard) > 15 and (heard[-1].east_m, heard[-1].north_m) == approx((0.0, 11.10), abs=0.01)
        assert anna.unit.instrument.team.walkers() == [] and "GPS" not in post.unit.instrument.faults


@on_virtual_time
async def test_a_missing_password_file_is_a_fault_and_the_unit_goes_on_alone(tmp_path):
    team = {"broker": "mqtt://127.0.0.1:1", "name": "anna", "password_file": tmp_path / "absent"}
    rig = lab_rig(tmp_path, stands=True, team=team)
    async with rig.running():
        await asyncio.sleep(5.0)
        assert "password_file" in rig.unit.instrument.faults["Team"]
        assert rig.unit.instrument.why_no_search is None
        assert [walker.age_s for walker in rig.unit.instrument.team.walkers()] == [math.inf]  # Anyone may be there.


@on_virtual_time
async def test_withdrawn_area_returns_to_the_default_and_a_distant_area_is_reported_as_rejected(tmp_path):
    broker = MemoryBroker()
    rig = member(broker, tmp_path, "anna", area=None)
    async with station(broker, tmp_path) as intake, running(rig):
        await asyncio.sleep(10.0)
        unit, areas, rejections = rig.unit.instrument, [rig.unit.instrument.advice.area], []
        distant = Box(south=40.3, west=-111.0, north=40.301, east=-110.999)
        for box in (Box(south=39.9999, west=-111.0001, north=40.0001, east=-110.9999), distant, None):
            await (intake.give(Orders(area=box)) if box else intake.begin_mission("Next"))
            await asyncio.sleep(6.0)
            areas.append(unit.advice.area)
            rejections.append(intake.members["anna"].status.has_rejected_area)

    assert areas[0] == areas[3] != areas[1] == areas[2] and rejections == [False, True, False]
