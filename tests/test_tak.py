"""Cursor-on-Target, read back by a plain XML parser. All traffic stays on loopback."""

import asyncio
import select
import shutil
import socket
import ssl
import subprocess
import warnings
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone
from importlib import import_module
from xml.etree.ElementTree import fromstring

import pytest
from pydantic import ValidationError
from pytest import approx

from plumefinder.links.cot import leak_events, unit_event
from plumefinder.links.tak import TakSender
from plumefinder.model.frame import Origin
from plumefinder.model.state import Alarm, Source, State, Status
from plumefinder.model.tak import Tak
from rigs import lab_rig, on_virtual_time

NOW = datetime(2026, 3, 4, 12, 0, tzinfo=UTC)
EQUATOR = Origin(0.0, 10.0)
LEAK = Source(111.3195, 0.0, 0.5, ((4.0, 0.0), (0.0, 1.0)), 3.0, (2.0, 5.0), located=True)
LOCATED = State(Status.LOCATED, None, Alarm.NONE, None, 0.0, 1.2, 5.0, (LEAK,))
GUESSED = replace(LOCATED, status=Status.TRACKING, sources=(replace(LEAK, located=False),))


def test_a_located_leak_is_a_marker_and_an_ellipse_of_full_axis_lengths():
    marker, outline = (fromstring(event.xml) for event in leak_events("a", LOCATED, EQUATOR, NOW))

    assert (marker.get("type"), outline.get("type")) == ("a-u-G", "u-d-c-e")
    assert float(marker.find("point").get("lon")) == approx(10.001, abs=1e-7)  # 111.3195 m at the equator.
    axes = {name: float(value) for name, value in outline.find("detail/shape/ellipse").items()}
    assert axes == approx({"major": 2 * 2.448 * 2, "minor": 2 * 2.448 * 1, "angle": 90}, abs=0.01)
    assert (marker.get("start"), marker.get("stale")) == ("2026-03-04T12:00:00.000000Z", "2026-03-04T12:10:00.000000Z")


def test_a_guess_has_no_marker_and_says_so_and_no_gas_shows_nothing():
    (guess,) = leak_events("a", GUESSED, EQUATOR, NOW)

    assert fromstring(guess.xml).find("detail/contact").get("callsign").startswith("NOT LOCATED")
    assert guess.uid == leak_events("a", LOCATED, EQUATOR, NOW + timedelta(hours=1))[1].uid
    assert leak_events("a", replace(GUESSED, status=Status.SEARCHING), EQUATOR, NOW) == []


def test_a_units_name_stays_text_and_its_time_is_utc():
    local = NOW.astimezone(timezone(timedelta(hours=2)))
    event = fromstring(unit_event('Zoë"/></event>\0\ud800', 1.0, 2.0, local, alarm=Alarm.HIGH, remarks="<b>&").xml)

    assert event.find("detail/contact").get("callsign") == 'Zoë"/></event>\ufffd\ufffd HIGH GAS ALARM'
    assert event.find("detail/remarks").text == "No gas value. <b>&"
    assert event.get("time") == "2026-03-04T12:00:00.000000Z"


@pytest.mark.parametrize(
    "url",
    ["", "127.0.0.1:8087", "tcp://127.0.0.1", "udp://:1", "file:///a", "tcp://a:b@127.0.0.1:1", "tls://127.0.0.1:1"],
)
def test_an_address_that_is_not_whole_is_refused(url):
    with pytest.raises(ValidationError, match="address"):
        Tak(url=url)


def test_without_an_address_no_socket_is_opened(monkeypatch):
    async def check():
        monkeypatch.setattr(socket, "socket", lambda *_, **__: pytest.fail("opened a socket"))
        sender = TakSender(Tak())
        sender.send_leaks(LOCATED, EQUATOR, NOW)
        await asyncio.wait_for(sender.run(), 5)
        monkeypatch.undo()
        return sender.sent, sender.problem

    assert asyncio.run(check()) == (0, None)


@asynccontextmanager
async def sending(url, **more):
    sender = TakSender(Tak(url=url, period_s=0.1, **more), "a")
    task = asyncio.create_task(sender.run())
    try:
        async with asyncio.timeout(60):
            yield sender
    finally:
        task.cancel()


def test_each_datagram_is_one_event_and_a_marker_is_withdrawn_with_the_belief():
    async def check(listener):
        async with sending(f"udp://127.0.0.1:{listener.getsockname()[1]}") as sender:
            heard = []
            for state in (LOCATED, GUESSED):
                sender.send_leaks(state, EQUATOR, NOW)
                heard += [fromstring(await asyncio.get_running_loop().sock_recv(listener, 9999)) for _ in range(2)]
            return heard

    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.setblocking(False)
        marker, _, removal, outline = asyncio.run(check(listener))

    assert (removal.get("type"), removal.find("detail/link").get("uid")) == ("t-x-d-d", marker.get("uid"))
    assert outline.find("detail/strokeStyle").get("value") == "dashed"


def one_event_a_connection(heard):
    async def serve(reader, writer):
        heard.put_nowait(fromstring(await reader.readuntil(b"</event>")))
        writer.close()

    return serve


def test_it_waits_for_a_server_sends_only_the_newest_and_reconnects():
    async def check(port):
        heard = asyncio.Queue()
        async with sending(f"tcp://127.0.0.1:{port.getsockname()[1]}") as sender:
            sender.send(unit_event("a", latitude, 0.0, NOW) for latitude in (1.0, 2.0, 3.0))
            while not sender.problem:
                await asyncio.sleep(0.01)
            async with await asyncio.start_server(one_event_a_connection(heard), sock=port):
                first = await heard.get()
                while "closed" not in (sender.problem or ""):
                    await asyncio.sleep(0.01)
                sender.send([unit_event("a", 4.0, 0.0, NOW)])
                return [float(event.find("point").get("lat")) for event in (first, await heard.get())]

    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        assert asyncio.run(check(port)) == [3.0, 4.0]


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl program")
def test_tls_sends_only_to_the_server_that_it_expects(tmp_path):
    pem, key = str(tmp_path / "100%.pem"), str(tmp_path / "key.pem")
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=takserver"
    subprocess.run([*request.split(), "-out", pem, "-keyout", key], check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=pem)
    context.load_cert_chain(pem, key)
    context.verify_mode = ssl.CERT_REQUIRED

    async def check(name):
        heard = asyncio.Queue()
        async with await asyncio.start_server(one_event_a_connection(heard), "127.0.0.1", 0, ssl=context) as server:
            url = f"tls://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            async with sending(url, ca_file=pem, certificate_file=pem, key_file=key, server_name=name) as sender:
                sender.send([unit_event("a", 1.0, 0.0, NOW)])
                while heard.empty() and not sender.problem:
                    await asyncio.sleep(0.01)
                return sender.problem if heard.empty() else "heard"

    assert asyncio.run(check("takserver")) == "heard"
    assert "mismatch" in asyncio.run(check("another"))


def test_a_lone_unit_shows_itself_its_leak_and_its_alarm(tmp_path):
    @on_virtual_time
    async def search(listener):
        url, heard = f"udp://127.0.0.1:{listener.getsockname()[1]}", {}
        rig = lab_rig(tmp_path, tak={"url": url, "callsign": "Gas 1"})
        async with rig.running():
            for second in range(75):
                rig.added_ppm = 6000.0 * (second >= 70)
                await asyncio.sleep(1)
                while select.select([listener], [], [], 0.005)[0]:
                    event = fromstring(listener.recv(9999))
                    heard[event.get("uid")] = event
        unit, leak = heard["plumefinder.unit.Gas%201"], heard["plumefinder.leak.Gas%201.1"].find("point")
        assert unit.find("detail/contact").get("callsign") == "Gas 1 LOW GAS ALARM"
        assert unit.get("time").startswith("2027-01-04T12:01:1")  # The GPS's time, not this computer's.
        true_place = rig.unit.instrument.track.origin.to_degrees(0.64, 1.07)
        assert (float(leak.get("lat")), float(leak.get("lon"))) == approx(true_place, abs=3e-6)

    with warnings.catch_warnings(action="ignore"):
        import_module("pytak")  # Virtual time would outrun the thread that loads it.
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        search(listener)
