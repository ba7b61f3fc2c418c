"""The MQTT transport against a real Mosquitto that runs the shipped settings."""

import asyncio
import re
import shutil
import subprocess
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from plumefinder import Config
from plumefinder.bench.broker import Broker, mosquitto_path
from plumefinder.links.mqtt import MqttTransport
from plumefinder.links.team_transport import Packet
from plumefinder.links.team_wire import MOST_BYTES, subscriptions
from plumefinder.model.team import Team
from plumefinder.unit.team_health import team_checks
from rigs import lab_rig

aiomqtt = pytest.importorskip("aiomqtt")
pytestmark = pytest.mark.skipif(not mosquitto_path(), reason="Mosquitto is not installed")
SHIPPED = Path(__file__).parent.parent / "firmware_config"


def shipped_broker(folder, has_tls=False):
    """Only the listener's address and the files' folder differ."""
    settings = (SHIPPED / "mosquitto.conf").read_text()
    if has_tls:
        settings = re.sub(r"(?m)^#(?=certfile|keyfile)", "", settings)
    settings = re.sub(r"/etc/mosquitto(/certs)?", str(folder), re.sub(r"(?m)^listener .*", "", settings))
    shutil.copy(SHIPPED / "mosquitto.acl", folder / "plumefinder.acl")
    (folder / "plumefinder.passwd").touch()
    for name in ("anna", "Zoë", "station"):
        (folder / f"{name}.password").write_text(f"secret of {name}\r\n", encoding="utf-8-sig")
        subprocess.run(["mosquitto_passwd", "-b", folder / "plumefinder.passwd", name, f"secret of {name}"], check=True)
    return Broker(folder, settings)


def team_of(broker, folder, name, scheme="mqtt", **more):
    return {"broker": f"{scheme}://127.0.0.1:{broker.port}", "password_file": folder / f"{name}.password", **more}


async def until(condition, patience_s=20.0):
    async with asyncio.timeout(patience_s):
        while not condition():
            await asyncio.sleep(0.02)


@asynccontextmanager
async def connected(broker, folder, name, **more):
    transport, packets = MqttTransport(Team(**team_of(broker, folder, name, **more)), name), []
    task = asyncio.create_task(transport.run(subscriptions(name), packets.append))
    await until(lambda: transport.problem != "connecting")
    yield transport, packets
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()


def test_a_unit_speaks_only_as_itself_and_only_the_station_gives_orders(tmp_path):
    async def scenario(broker):
        async with (
            connected(broker, tmp_path, "anna") as (anna, heard),
            connected(broker, tmp_path, "Zoë") as (zoe, _),
            connected(broker, tmp_path, "station") as (station, _),
        ):
            for topic in ("station/orders/all", "Zoë/orders/all", "anna/status/all", "station/receipt/anna"):
                zoe.send(Packet(f"plumefinder/{topic}", b"refused"))
            zoe.send(Packet("plumefinder/Zoë/readings/station", b"for another"))
            zoe.send(Packet("plumefinder/Zoë/readings/anna", bytes(MOST_BYTES)))
            station.send(Packet("plumefinder/station/orders/all", b"go"))
            await until(lambda: len(heard) >= 2)
            assert sorted(packet.payload for packet in heard) == [bytes(MOST_BYTES), b"go"]

            zoe.send(Packet("plumefinder/Zoë/readings/anna", bytes(2 * MOST_BYTES)))
            await until(lambda: zoe.problem)
            assert (len(heard), anna.problem) == (2, None)

    with shipped_broker(tmp_path) as broker:
        asyncio.run(scenario(broker))


def test_no_one_gets_in_without_the_password_and_the_doctor_says_so(tmp_path):
    async def scenario(broker):
        with pytest.raises(aiomqtt.MqttError, match="Not authorized"):
            async with aiomqtt.Client("127.0.0.1", broker.port):
                pass
        async with connected(broker, tmp_path, "anna", password_file=tmp_path / "Zoë.password") as (anna, _):
            assert anna.problem == "login refused"
        wrong, right = ({**team_of(broker, tmp_path, owner), "name": "anna"} for owner in ("Zoë", "anna"))
        [refused], [admitted] = [await team_checks(Config(team=team), listen_s=1.5) for team in (wrong, right)]
        assert (refused.passed, admitted.passed) == (False, True)
        assert "password_file" in refused.remedy and "secret" not in repr(refused)

    with shipped_broker(tmp_path) as broker:
        asyncio.run(scenario(broker))


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_tls_is_used_and_an_unknown_certificate_is_refused(tmp_path):
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=broker"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout plumefinder.key -out plumefinder.crt"
    subprocess.run(f"{request} {files}".split(), cwd=tmp_path, check=True, capture_output=True)

    async def scenario(broker):
        async with connected(broker, tmp_path, "anna", scheme="mqtts") as (anna, _):
            assert anna.problem == "certificate not trusted"
        async with connected(broker, tmp_path, "anna", scheme="mqtts", ca_file=tmp_path / "plumefinder.crt") as link:
            link[0].send(Packet("plumefinder/anna/status/all", b"here"))
            await until(lambda: link[1])
            assert link[1][0].payload == b"here"

    with shipped_broker(tmp_path, has_tls=True) as broker:
        asyncio.run(scenario(broker))


def test_a_real_unit_comes_back_to_a_killed_broker_and_never_logs_its_password(tmp_path):
    async def scenario(broker):
        rig = lab_rig(tmp_path, stands=True, team=team_of(broker, tmp_path, "anna") | {"name": "anna"})
        async with connected(broker, tmp_path, "station") as (station, heard), rig.running():
            await until(lambda: any("/readings/" in packet.topic for packet in heard), patience_s=120.0)
            broker.kill()
            await until(lambda: station.problem)
            heard.clear()
            broker.start()
            await until(lambda: any("/readings/" in packet.topic for packet in heard))
            assert "Team" not in rig.unit.instrument.faults

    with shipped_broker(tmp_path) as broker:
        asyncio.run(scenario(broker))
    log = next((tmp_path / "storage" / "logs").iterdir()).read_bytes()
    assert b"anna.password" in log and b"secret of" not in log


def test_every_reading_is_stored_once_though_broker_and_station_are_killed(monkeypatch):
    station_load = pytest.importorskip("plumefinder.bench.station_load")
    monkeypatch.setattr(station_load, "OUTAGE_S", 1.0)
    [load], [kills] = station_load.station_findings(3, 1.0, 0, lambda _: None).tables.values()
    assert load["median_latency_s"] is not None
    assert (kills["missing"], kills["surplus"]) == (0, 0) and kills["stored"] == kills["taken"] > 50
