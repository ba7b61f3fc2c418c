"""Shows a lone unit and its leaks in TAK."""

import asyncio
from datetime import UTC, datetime, timedelta

from plumefinder.links.cot import unit_event
from plumefinder.links.tak import TakSender
from plumefinder.mission.incident_alarms import ALARMS
from plumefinder.model.state import Alarm
from plumefinder.unit.instrument import Instrument
from plumefinder.unit.team_status import profile_of


async def keep_showing_in_tak(instrument: Instrument) -> None:
    """A lost link is only noted: it must not sound like a fault of the detector."""
    sender = TakSender(instrument.config.tak, instrument.config.team.name)
    if not sender.is_on:
        return
    async with asyncio.TaskGroup() as group:
        sending, noted = group.create_task(sender.run()), None
        while not sending.done():
            _show(instrument, sender)
            if sender.problem != noted:
                noted = sender.problem
                instrument.note({"tak": noted or "connected"})
            await asyncio.sleep(instrument.config.tak.period_s)
    instrument.standing_faults["TAK"] = sender.problem or "stopped"


def _show(instrument: Instrument, sender: TakSender) -> None:
    track, now_s = instrument.track, instrument.clock()
    if track.fix is None or track.origin is None:
        return
    fix, point = track.fix, track.points[-1]
    age = timedelta(seconds=now_s - point.time_s)
    now = fix.utc + age if fix.utc else datetime.now(UTC)  # The board's own clock may be anything.
    if track.now(now_s):
        alert = instrument.alert.value.text
        event = unit_event(
            sender.callsign,
            fix.latitude,
            fix.longitude,
            now - age,
            error_m=point.error_m,
            ppm=instrument.gas.raw_ppm if instrument.has_gas_value else None,
            alarm=ALARMS.get(instrument.alert, Alarm.NONE),
            is_flying=profile_of(instrument.config).kind == "drone",
            remarks=" ".join([alert, *(f"{name}: {cause}." for name, cause in instrument.faults.items())]),
        )
        sender.send([event])
    sender.send_leaks(instrument.state, track.origin, now)
