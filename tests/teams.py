"""Emulated units and a station's intake on the broker in memory."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime

from plumefinder.emulator.faults import FaultyWorker
from plumefinder.emulator.rig import START_UTC
from plumefinder.links.team_transport import Packet
from plumefinder.links.team_wire import Profile, Readings, Sample, Status
from plumefinder.model.reading import Reading
from plumefinder.station.intake import Intake
from plumefinder.station.store import Store
from rigs import lab_rig

SITE = {"latitude": 40.0, "longitude": -111.0}
WALKER = Profile(kind="walker", gas="methane")


def utc_now():
    return START_UTC.timestamp() + asyncio.get_running_loop().time()


def member(broker, folder, name, team=None, **told):
    rig = lab_rig(folder / name, stands=True, team={"name": name, **(team or {})}, **{"site": SITE, **told})
    rig.utc = datetime.fromtimestamp(utc_now(), UTC)
    rig.unit.instrument.team.transport = broker.client()
    return rig


@asynccontextmanager
async def running(*rigs):
    async with AsyncExitStack() as stack:
        for rig in rigs:
            await stack.enter_async_context(rig.running())
        yield


@asynccontextmanager
async def station(broker, folder, **callbacks):
    store = Store(folder / "station.sqlite")
    intake = Intake(broker.client(), store, FaultyWorker("store", set(), None), utc_now=utc_now, **callbacks)
    task = asyncio.create_task(intake.run())
    await asyncio.sleep(0.01)
    yield intake
    assert not task.done(), task.exception()
    task.cancel()
    store.close()


def readings_in_search(rig, unit=None):
    history = rig.unit.instrument.searches.current.history
    return [entry for entry in history if isinstance(entry, Reading) and entry.unit == unit]


def status(number=1, stream="a", age_s=0.0, **more):
    place = {"utc_s": utc_now() - age_s, **SITE}
    return Status(
        **{"stream": stream, "number": number, "profile": WALKER, "utc_s": place["utc_s"], "place": place} | more
    )


def batch(first, count=1, stream="a", utc_s=None, **more):
    start_s = utc_now() - 1.0 if utc_s is None else utc_s
    samples = [Sample(utc_s=start_s + n / 1000, ppm=2.0 + first + n, **SITE) for n in range(count)]
    return Readings(**{"stream": stream, "first": first, "profile": WALKER, "samples": samples} | more)


async def say(broker, sender, message, is_retained=False):
    broker.publish(Packet(message.topic(sender), message.encoded(), is_retained))
    await asyncio.sleep(0.15)
