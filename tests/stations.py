"""A whole station on a loopback port and the broker in memory, with units that say only what a test tells them."""

import asyncio
import functools
import time
from contextlib import asynccontextmanager, closing, suppress

import aiohttp

from plumefinder.links.team_transport import MemoryBroker, Packet
from plumefinder.links.team_wire import Orders, Profile, Readings, Sample, Status
from plumefinder.model.config import Config
from plumefinder.station.access import Access
from plumefinder.station.post import CommandPost
from plumefinder.station.server import serving
from plumefinder.station.store import Store

SITE = {"latitude": 40.0, "longitude": -111.0}
NORTH_M_PER_DEG, EAST_M_PER_DEG = 111_034.6, 85_393.9  # On WGS 84 at 40°, from the standard tables.
YARD = {"site": SITE, "area": {"east_m": (0.0, 100.0), "north_m": (0.0, 100.0)}}
PATIENCE_S = 300.0  # The estimator may have to be compiled.


def on_a_loop(test):
    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(asyncio.wait_for(test(*arguments, **fixtures), PATIENCE_S))

    return run


async def until(condition):
    while not (outcome := condition()):
        await asyncio.sleep(0.02)
    return outcome


def convert_to_degrees(east_m, north_m):
    return 40.0 + north_m / NORTH_M_PER_DEG, -111.0 + east_m / EAST_M_PER_DEG


def build_place(east_m, north_m):
    latitude, longitude = convert_to_degrees(east_m, north_m)
    return {"utc_s": time.time(), "latitude": latitude, "longitude": longitude}


def build_episode(number, alert, start_age_s, end_age_s=None, peak_percent_lel=None, position_m=(30.0, 50.0)):
    """Return an item of a status's alarm_episodes."""
    ages_s = {"start_age_s": start_age_s, "peak_age_s": start_age_s, "end_age_s": end_age_s}
    peak = {"peak_percent_lel": peak_percent_lel, "position": convert_to_degrees(*position_m)}
    return {"number": number, "alert": alert, **ages_s, **peak}


class Unit:
    def __init__(self, broker, name, gas="methane", clock_error_s=0.0):
        self.broker, self.name, self.profile = broker, name, Profile(kind="walker", gas=gas)
        self.count, self._statuses, self._clock_error_s = 0, 0, clock_error_s

    def read(self, *ppms, east_m=10.0, north_m=20.0, age_s=0.0):
        place = {"latitude": 40.0 + north_m / NORTH_M_PER_DEG, "longitude": -111.0 + east_m / EAST_M_PER_DEG}
        start_s = time.time() + self._clock_error_s - age_s
        samples = [Sample(utc_s=start_s + n / 1e4, ppm=float(ppm), **place) for n, ppm in enumerate(ppms)]
        self._say(Readings(stream="a", first=self.count, profile=self.profile, samples=samples))
        self.count += len(samples)

    def send_rows(self, rows, start_utc_s):
        """Send rows of `surveys.transects` as one message."""
        samples = []
        for row in rows:
            place = build_place(row["east_m"], row["north_m"]) | {"utc_s": start_utc_s + row["time_s"]}
            samples.append(Sample(**row | place))
        self._say(Readings(stream="a", first=self.count, profile=self.profile, samples=samples))
        self.count += len(samples)

    def report(self, **said):
        self._statuses += 1
        utc_s = time.time() + self._clock_error_s
        self._say(Status(stream="a", number=self._statuses, profile=self.profile, utc_s=utc_s, **said))

    def _say(self, message):
        self.broker.publish(Packet(message.topic(self.name), message.encoded()))


class Station:
    def __init__(self, post, broker, port, client):
        self.post, self.broker, self.port, self.client = post, broker, port, client
        self.url = f"http://127.0.0.1:{port}"

    @property
    def orders_sent(self):
        packet = self.broker.retained.get("plumefinder/station/orders/all")
        return packet and Orders.model_validate_json(packet.payload)

    async def ask(self, path, content=None, **options):
        async with self.client.request("GET" if content is None else "POST", path, json=content, **options) as reply:
            await reply.read()
            return reply

    async def download_log(self, mission, path):
        path.write_bytes(await (await self.client.get(f"/api/missions/{mission}/log")).read())
        return path

    async def send_survey(self, unit, rows, start_utc_s):
        """Send `rows` 50 at a time, and wait for each batch's estimate."""
        for index in range(0, len(rows), 50):
            unit.send_rows(batch := rows[index : index + 50], start_utc_s)
            newest_s = start_utc_s + batch[-1]["time_s"] - 0.01
            await until(lambda newest_s=newest_s: (self.post.estimate.view["at_s"] or 0.0) > newest_s)

    async def seen(self, condition):
        """What a new browser is told, once that meets the condition."""
        while True:
            async with self.client.ws_connect("/api/live") as socket:
                if condition(everything := await socket.receive_json()):
                    return everything
            await asyncio.sleep(0.05)


@asynccontextmanager
async def station(folder, access=None, config=None, broker=None, utc_now=time.time, port=0):
    broker, config = broker or MemoryBroker(), config or Config.model_validate(YARD)
    with closing(Store(folder / "station.sqlite")) as store:
        post = CommandPost(config, broker.client(), store, utc_now)
        task = asyncio.create_task(post.run())
        await until(lambda: not post.intake.problem)
        try:
            async with (
                serving(post, access or Access(), "127.0.0.1", port) as port,
                aiohttp.ClientSession(f"http://127.0.0.1:{port}", cookie_jar=aiohttp.DummyCookieJar()) as client,
            ):
                yield Station(post, broker, port, client)
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task
