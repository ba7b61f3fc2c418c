"""Made-up mission logs whose contents are known."""

import math
from datetime import UTC, datetime, timedelta
from pathlib import Path

from plumefinder import Config, Reading
from plumefinder.mission.log_format import Search, entry_content, state_content
from plumefinder.mission.log_writer import LogWriter
from plumefinder.model.events import Joined, SetWind
from plumefinder.model.frame import Origin
from plumefinder.model.state import Alarm, Source, State, Status

FIXTURES = Path(__file__).parent / "fixtures/version1"
START = datetime(2026, 3, 4, 12, 0, tzinfo=UTC)
# At the equator, 0.001° is 111.3195 m east or 110.5743 m north.
ORIGIN, EAST_M_PER_DEG, NORTH_M_PER_DEG = Origin(0.0, 10.0), 111_319.5, 110_574.3
ODD_NAME = '=1+1;@A1,"<script>é&\x00$_{'
LEAK = Source(30.0, 40.0, 0.5, ((4.0, 0.0), (0.0, 1.0)), 3.0, (2.0, 5.0), located=True)
CLOCKWISE_ZONE = tuple((33 + 4 * math.cos(k * math.tau / 24), 40 - math.sin(k * math.tau / 24)) for k in range(24))


def write_log(path, readings=400, teammate=None, status=Status.LOCATED, has_utc=True):
    """A walk east and back at 1 m/s and 4 Hz. The teammate, 20 m north, meets 24 %LEL from 50 to 55 s."""
    log = LogWriter(path)
    log.add("alert", 0.0, {"alert": "CONFIDENCE", "faults": {}})
    log.add("search", 0.0, Search(Config(), 0, ORIGIN).as_content())
    log.add("event", 0.0, entry_content(SetWind(from_deg=270.0)))
    log.add("note", 0.0, {"operator": ODD_NAME})
    if teammate:
        log.add("event", 0.0, entry_content(Joined(unit=teammate)))
    leak = LEAK if status is Status.LOCATED else Source(30.0, 40.0, 0.5, LEAK.covariance_m2, None, None, False)
    state = state_content(State(status, None, Alarm.NONE, 9.0, 1.2, 1.2, 2.0, (leak,), (), (), (CLOCKWISE_ZONE,)))
    for step in range(readings):
        time_s, ppm = step / 4, 900.0 if step == 7 else 2.0 + step % 5
        east_m, north_m = 100 - abs(100 - time_s % 200), time_s // 200 / 3
        log.add("sample", time_s, {"condition": "good", "ppm": ppm, "percent_lel": ppm / 500})
        place = {"time_s": time_s, "east_m": east_m, "position_error_m": 1.5}
        own = Reading(**place, north_m=north_m, ppm=ppm, wind_speed_mps=2.0, wind_from_deg=270.0)
        log.add("reading", time_s, entry_content(own))
        log.add("state", time_s, state | {"status": status if time_s >= 20 else "searching"})
        if teammate:
            theirs = Reading(**place, north_m=20.0, ppm=12_000.0 if 50 <= time_s <= 55 else 2.0, unit=teammate)
            log.add("reading", time_s, entry_content(theirs))
        if step % 4 == 0:
            utc = (START + timedelta(seconds=time_s)).isoformat() if has_utc else None
            log.add("checkpoint", time_s, {"utc": utc, "latitude": 0.0, "longitude": 10 + east_m / EAST_M_PER_DEG})
        if step % 2000 == 0:
            log.save()
    log.finish()
    log.save()
    return path
