"""Every unit's sensors: how each is described, what its readings become, and what is wrong with it."""

import math
from collections.abc import Container

from plumefinder.estimators.conditioning import ConditionedReading, Conditioner
from plumefinder.estimators.protocol import Channel
from plumefinder.model.config import Carrier, Config, Sensor
from plumefinder.model.events import Joined
from plumefinder.model.gases import Gas
from plumefinder.model.reading import Reading

POOR_FIX_M = 3.0
POOR_FIX = "Positions may be {} m out: the fix is poor or has jumped. Wait for a good one, then start a new search."
STUCK = "The reading has stopped changing, and is left out of the estimate. The sensor is stuck or saturated."
ABSURD_READING = "A reading beyond pure gas was left out of the estimate. Check the sensor."
WAS_STUCK = "A sensor was stuck or saturated for a while, so a leak may be larger than shown."


class Channels:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._conditioners: dict[Channel, Conditioner] = {}
        self._latest: dict[Channel, ConditionedReading] = {}
        self.teammates: dict[str, Joined] = {}

    def join(self, teammate: Joined) -> None:
        self.teammates[teammate.unit] = teammate
        self._conditioners = {key: kept for key, kept in self._conditioners.items() if key[0] != teammate.unit}
        self._latest = {key: kept for key, kept in self._latest.items() if key[0] != teammate.unit}

    def zero(self, channel: Channel, gas: Gas) -> None:
        self._conditioner(channel).zero(gas)

    def carrier_of(self, unit: str | None) -> Carrier:
        joined = self.teammates.get(unit or "")
        return joined.carrier if joined else self._config.carrier_named(unit)

    def get_sensor(self, channel: Channel) -> Sensor:
        return self._conditioner(channel).sensor

    def condition(self, reading: Reading, validates_order: bool) -> ConditionedReading:
        """Return what the reading says. Raise InputError if `validates_order` and it is out of time order."""
        channel = reading.unit, reading.sensor
        conditioned = self._latest[channel] = self._conditioner(channel).condition(reading, validates_order)
        return conditioned

    def list_faults(self, units: Container[str | None]) -> tuple[str, ...]:
        """Return what is wrong with the latest reading of each sensor on `units`. Any fault withholds no_source."""
        latest = [conditioned for (unit, _), conditioned in self._latest.items() if unit in units]
        errors_m = [one.observation.position_error_m for one in latest if one.observation]
        faults = [ABSURD_READING] * (len(errors_m) < len(latest)) + [STUCK] * any(one.is_stuck for one in latest)
        error_m = max(errors_m, default=0.0)
        if error_m > max(POOR_FIX_M, self._config.search.located_within_m / math.sqrt(2.0)):
            faults.append(POOR_FIX.format(max(5 * round(error_m / 5), 5)))
        return tuple(faults)

    @property
    def shared_jump_m(self) -> complex:
        """The smallest lasting jump among the sensors' fixes, as east + 1j * north. 0 if any sensor has none."""
        return min((conditioner.fixes.jump_m for conditioner in self._conditioners.values()), key=abs, default=0j)

    def cautions(self, faults: tuple[str, ...]) -> tuple[str, ...]:
        """Of faults that have passed."""
        was_stuck = any(conditioner.was_stuck for conditioner in self._conditioners.values())
        return (WAS_STUCK,) if was_stuck and STUCK not in faults else ()

    def _conditioner(self, channel: Channel) -> Conditioner:
        if channel not in self._conditioners:
            joined = self.teammates.get(channel[0] or "")
            sensor = joined.sensor if joined else self._config.sensor_named(channel[1])
            self._conditioners[channel] = Conditioner(channel, sensor, self.carrier_of(channel[0]), self._config.site)
        return self._conditioners[channel]
