"""The station's store and intake, the outbox, and the team's config."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plumefinder import InputError, load_config
from plumefinder.links.mqtt import read_password
from plumefinder.links.team_gate import MOST_UNITS, Drop, Gate
from plumefinder.links.team_outbox import Outbox
from plumefinder.links.team_transport import MemoryBroker, Packet
from plumefinder.links.team_wire import MEASURED, MOST_BYTES, MOST_SAMPLES, Box, Orders, Readings, Receipt, Sample
from plumefinder.model.config import Wind
from plumefinder.model.frame import Origin
from plumefinder.station.store import Delivery, Store
from rigs import on_virtual_time
from teams import SITE, WALKER, batch, say, station, status


def ppm_of(deliveries):
    return [sample.ppm for _, readings in deliveries for sample in readings.samples]


@settings(max_examples=25, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 29), st.integers(1, 10)), max_size=30))
def test_batches_in_any_order_store_each_reading_once_and_leave_no_gap(tmp_path_factory, spans):
    with closing(Store(tmp_path_factory.mktemp("store") / "s.sqlite")) as store:
        mission = store.begin_mission("m", 0.0).id
        offered = [Delivery("anna", batch(first, count, utc_s=100.0)) for first, count in [*spans, (0, 40)]]
        added = store.add(mission, offered, {}, 0.0)
        assert ppm_of(added) == ppm_of(store.deliveries(mission)) == [2.0 + number for number in range(40)]


def test_a_long_track_is_thinned_without_losing_its_peak(tmp_path):
    samples = [Sample(utc_s=float(n), ppm=900.0 if n == 37 else 2.0, **SITE) for n in range(100)]
    hits = [Sample(utc_s=float(n), hit=n == 3, **SITE) for n in range(100)]
    with closing(Store(tmp_path / "s.sqlite")) as store:
        mission = store.begin_mission("m", 0.0).id
        parts = {"anna": samples, "moth": hits}
        store.add(mission, [Delivery(u, batch(0, utc_s=0.0, samples=s)) for u, s in parts.items()], {}, 0.0)
        tracks = store.tracks(mission, most_each=10)
        assert (len(tracks["anna"]), tracks["anna"][3].utc_s, tracks["anna"][3].ppm) == (10, 37.0, 900.0)
        assert [point.hit for point in tracks["moth"][:2]] == [True, False]
        assert [point.utc_s for point in store.tracks(mission, since_utc_s=98.0)["anna"]] == [98.0, 99.0]
        assert {unit: list(readings.samples) for unit, readings in store.deliveries(mission)} == parts


@pytest.mark.parametrize(
    ("change", "cause"), [("user_version = 9", "format 9"), ("application_id = 1", "not a station")]
)
def test_a_store_of_another_kind_is_refused(tmp_path, change, cause):
    Store(path := tmp_path / "s.sqlite").close()
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA {change}")
    with pytest.raises(InputError, match=cause):
        Store(path)
    path.write_text("time_s,ppm\n" * 100)
    with pytest.raises(InputError, match="not a database"):
        Store(path)


@on_virtual_time
async def test_nothing_is_acknowledged_until_it_is_on_disk(tmp_path, monkeypatch):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    broker, receipts, delivered = MemoryBroker(), [], []
    listening = asyncio.create_task(broker.client().run(["plumefinder/station/receipt/anna"], receipts.append))
    async with station(broker, tmp_path, on_readings=delivered.extend) as intake:
        with monkeypatch.context() as patch:
            patch.setattr(intake.store, "add", full)
            await say(broker, "anna", batch(0, 5))
            await say(broker, "anna", status(1, readings=5))
            assert (receipts, delivered, intake.problem) == ([], [], "Store: database or disk is full")
        await say(broker, "anna", status(2, readings=5))
        await asyncio.sleep(0.3)
        await say(broker, "anna", batch(0, 5))
        await asyncio.sleep(2.0)
        await say(broker, "anna", status(3, readings=5))
        assert intake.problem is None
    listening.cancel()
    answers = [Receipt.model_validate_json(packet.payload) for packet in receipts]
    assert [(answer.count, answer.wants_more) for answer in answers] == [(0, True), (5, False)]
    assert ppm_of(delivered) == [2.0, 3.0, 4.0, 5.0, 6.0]


@on_virtual_time
async def test_a_restart_goes_on_with_the_mission_unless_it_is_long_over(tmp_path):
    broker = MemoryBroker()
    async with station(broker, tmp_path) as intake:
        orders = await intake.give(Orders(wind=Wind(from_deg=90.0)))
        await say(broker, "anna", status())
        await asyncio.sleep(0.5)
    await asyncio.sleep(600.0)
    async with station(broker, tmp_path) as intake:
        assert (intake.mission.id, intake.orders, list(intake.members)) == (1, orders, ["anna"])
    await asyncio.sleep(3600.0)
    async with station(broker, tmp_path) as intake:
        assert (intake.mission.id, intake.orders.wind, intake.members) == (2, None, {})
        assert intake.orders.number > orders.number


@on_virtual_time
async def test_a_spare_station_takes_over_the_orders_in_force(tmp_path):
    broker = MemoryBroker()
    async with station(broker, tmp_path / "first") as intake:
        orders = await intake.give(Orders(wind=Wind(from_deg=90.0)))
    async with station(broker, tmp_path / "spare") as intake:
        await asyncio.sleep(0.5)
        assert intake.orders == intake.store.missions()[0].orders
        assert (intake.orders.number, intake.orders.wind) == (orders.number, orders.wind)


def test_an_overflowed_outbox_says_where_it_now_begins():
    outbox = Outbox("anna", kept=150)
    for number in range(400):
        outbox.add(WALKER, Sample(utc_s=1.0, ppm=float(number), **SITE))
    outbox.sent = outbox.count
    outbox.take_receipt("station", Receipt(stream=outbox.stream, count=10, wants_more=True))
    [packet] = outbox.due()
    answer = Readings.model_validate_json(packet.payload).following(10)
    assert packet.topic == "plumefinder/anna/readings/station"
    assert (answer.first, [sample.ppm for sample in answer.samples]) == (250, list(range(250, 350)))


def test_the_longest_batch_and_orders_fit_the_size_limit():
    long = 33.333333333333336
    sample = Sample(utc_s=1e9 + long, latitude=-long, longitude=-long, **dict.fromkeys(MEASURED, long) | {"hit": False})
    assert len(batch(0, utc_s=0.0, samples=[sample] * MOST_SAMPLES).encoded()) < MOST_BYTES
    assert len(Orders(keep_out=[[(-long, -long - 100)] * 50] * 20).encoded()) < MOST_BYTES


def test_an_area_on_the_far_side_of_the_earth_is_not_folded_on_to_the_site():
    with pytest.raises(InputError, match="km from the site"):
        Box(south=-0.001, west=179.998, north=0.001, east=179.999).in_frame(Origin(0.0, 0.0))


def test_there_is_room_for_only_so_many_units_and_always_for_the_station():
    gate, receipt = Gate("anna"), Receipt(stream="a", count=0)

    def admits(sender, now_s):
        return bool(gate.admit(Packet(receipt.topic(sender, "anna"), receipt.encoded()), now_s))

    assert sum(admits(f"unit{number}", 0.0) for number in range(150)) == MOST_UNITS
    assert gate.drops == {Drop.TOO_MANY_UNITS: 50}
    assert admits("station", 1.0) and admits("newcomer", 61.0) and not admits("<b>", 61.0)


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ('broker = "mqtt://anna:hunter2@post"', "password_file"),
        ('broker = "mqtt://post:hunter2"', "mqtt://HOST:PORT"),
        ('password = "hunter2"', "password_file"),
        ('password_file = "hunter2"', "full path"),
        ('name = "a/#"', "letters, digits"),
        ('name = "=1+1"', "letters, digits"),
        ('name = "station"', "reserved"),
        ('kind = "walker"\nposition = [40.0, -111.0]', "fixed"),
    ],
)
def test_a_bad_team_table_names_the_remedy_and_no_password(tmp_path, line, remedy):
    (path := tmp_path / "unit.toml").write_text(f"[team]\n{line}\n")
    with pytest.raises(InputError, match=remedy) as caught:
        load_config(path)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_password_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "password").write_bytes("grüne Wiese\r\n\r\n".encode(encoding))
    assert read_password(path) == "grüne Wiese"
