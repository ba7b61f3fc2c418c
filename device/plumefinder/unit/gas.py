"""The gas sensor's samples as times, ppm and an alarm level."""

import math

from plumefinder.alarms import AlarmLevel
from plumefinder.drivers.mps import POLLS_PER_SAMPLE
from plumefinder.drivers.mps_protocol import DETECTED_GASES
from plumefinder.drivers.samples import Condition, GasSample
from plumefinder.model.config import Config
from plumefinder.model.gases import GASES
from plumefinder.model.hardware import get_ppm_per_percent_lel
from plumefinder.physics.lag import Lag
from plumefinder.physics.zero import ZeroOffset
from plumefinder.unit.sensor_defaults import with_assumed_floor

CATALOGUE_STEP_PERCENT_LEL = 0.1
STUCK_AFTER_S = 60.0
WARMS_WITHIN_S = 150.0
LOWEST_PPM, ERROR_CODE_REPEATS = -50.0, 8  # Instruments signal errors with numbers such as -1 and -99.


class GasChannel:
    def __init__(self, config: Config) -> None:
        self._hardware, self._sensor = config.gas_sensor, config.sensor
        self._reads_lel = self._hardware.unit == "percent_lel"
        # An instrument that reads ppm is calibrated for one gas. One that reads %LEL alarms the same for all.
        self.choices = DETECTED_GASES if self._reads_lel else (config.gas,)
        self.choose(config.gas)
        sensor = with_assumed_floor(config).sensor
        noise_percent_lel, floor_percent_lel = (
            config.to_percent_lel(ppm or 0.0) for ppm in (sensor.noise_ppm, sensor.floor_ppm)
        )
        self._level = AlarmLevel(Lag.of(sensor), noise_percent_lel, floor_percent_lel)
        self.is_fitted = self._hardware.is_fitted
        self.sample = GasSample(Condition.WARMING if self.is_fitted else Condition.GOOD)  # Without one, never a value.
        self.time_s = self._changed_s = -math.inf
        self._warming_since_s, self._repeats = math.inf, 0
        self._last_value: float | None = None
        self.suspects_gas = False  # Until the sensor itself says otherwise.
        self.raw_ppm: float | None = None
        self.percent_lel: float | None = None  # What the alarms act on.
        self.peak_percent_lel = 0.0

    def choose(self, name: str) -> None:
        self.name, self.gas = name, GASES[name]
        self.ppm_per_percent_lel = get_ppm_per_percent_lel(name, self._hardware)
        self.zero = ZeroOffset()

    @property
    def is_toxic(self) -> bool:
        return self.gas.lel_ppm is None

    @property
    def has_alarms(self) -> bool:
        return self.is_fitted and not self.is_toxic

    @property
    def noise_ppm(self) -> float:
        return self._sensor.noise_ppm or self._reads_lel * CATALOGUE_STEP_PERCENT_LEL * self.ppm_per_percent_lel

    @property
    def settling_s(self) -> float:
        """How long gas that has gone may still show, or gas that has come may not."""
        return 3 * max(self._sensor.rise_s, self._sensor.recovery_s or 0.0) + self._sensor.delay_s

    @property
    def shown_ppm(self) -> float | None:
        if self.raw_ppm is None or self.percent_lel is None or (self.is_toxic and self._reads_lel):
            return None
        if self.is_toxic:
            return self.raw_ppm - self.zero.ppm
        return self.percent_lel * self.ppm_per_percent_lel - max(self.zero.ppm, 0.0)

    @property
    def raw_percent_lel(self) -> float:
        return (self.sample.value or 0.0) if self._reads_lel else self._percent_lel(self.raw_ppm or 0.0)

    @property
    def floor_percent_lel(self) -> float:
        """The detection floor, or the lowest reading above 0 so far if that is lower. 0 without a floor."""
        return self._level.compensator.floor_ppm

    @property
    def is_below_floor(self) -> bool:
        """Whether the sensor says only that there is less gas than `floor_percent_lel`."""
        return self.raw_ppm is not None and self.raw_ppm <= 0.0 < self.floor_percent_lel

    def take(self, sample: GasSample, now_s: float) -> None:
        time_s = self._measured_at_s(sample, now_s)
        sample = self._vetted(sample, now_s)
        if sample.condition in (Condition.GOOD, Condition.GAS_WARNING):
            self.suspects_gas = sample.condition is Condition.GAS_WARNING
        self.sample, self.time_s = sample, time_s
        self.raw_ppm = self.percent_lel = None
        if sample.value is not None:
            self.raw_ppm = sample.value * self.ppm_per_percent_lel if self._reads_lel else sample.value
            self.zero.note(time_s, self.raw_ppm)
            self.percent_lel = self._level.update(time_s, self.raw_percent_lel, self._percent_lel(self.zero.ppm))
            self.peak_percent_lel = max(self.peak_percent_lel, self.percent_lel)

    @property
    def is_over_range(self) -> bool:
        return self.sample.condition is Condition.OVER_RANGE or self.raw_percent_lel > 100.0

    def _vetted(self, sample: GasSample, now_s: float) -> GasSample:
        """Finds the faults that a sensor does not report itself."""
        value = sample.value
        if value != self._last_value:
            self._last_value, self._changed_s, self._repeats = value, now_s, 0
        self._repeats += 1
        if sample.condition is not Condition.WARMING:
            self._warming_since_s = math.inf
        elif now_s - self._warming_since_s > WARMS_WITHIN_S:
            return GasSample(Condition.FAULT, detail="does not warm up")
        else:
            self._warming_since_s = min(self._warming_since_s, now_s)
        if value is not None and (self._hardware.kind == "lines" or not self._reads_lel):
            is_code = value <= -1.0 and self._repeats >= ERROR_CODE_REPEATS
            if is_code or (not self._reads_lel and value < min(-8 * self.noise_ppm, LOWEST_PPM)):
                return GasSample(Condition.FAULT, detail=f"it reports {value:g}", cycle=sample.cycle)
        if value and self._sensor.noise_ppm and now_s - self._changed_s > STUCK_AFTER_S:
            return GasSample(Condition.FAULT, value, "stuck on one value")
        return sample

    def _percent_lel(self, ppm: float) -> float:
        return ppm / self.ppm_per_percent_lel if self.ppm_per_percent_lel else 0.0

    def _measured_at_s(self, sample: GasSample, now_s: float) -> float:
        """By the sensor's own cycle count, where it has one: jitter in polling would pass for a slope."""
        period_s = self._hardware.period_s
        if sample.cycle is None or self.sample.cycle is None:
            return now_s
        counted_s = self.time_s + max(sample.cycle - self.sample.cycle, 0) * period_s
        return min(max(counted_s - period_s / 100, now_s - 1.5 * period_s / POLLS_PER_SAMPLE, self.time_s), now_s)
