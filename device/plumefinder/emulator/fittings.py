"""The sensors that the emulated unit can be fitted with."""

from dataclasses import replace
from typing import Literal

from plumefinder.emulator.world import Drone, DroneName, World
from plumefinder.model.autopilot import Autopilot
from plumefinder.model.config import Sensor
from plumefinder.model.frame import Origin
from plumefinder.model.hardware import Anemometer, Antenna, GasSensor, Gnss

SensorName = Literal["fast", "fast_i2c", "catalogue", "lines", "none"]
AnemometerName = Literal["none", "windsonic", "trisonica", "nmea"]
CATALOGUE_SENSOR, CATALOGUE_PERIOD_S, CATALOGUE_STEP_PPM = Sensor(rise_s=8.0, floor_ppm=500.0), 2.0, 50.0
FENCE_BEYOND_M = 25.0
FLYING, DRIVING = {"height_m": 3.0, "speed_mps": 3.0}, {"height_m": 0.5, "speed_mps": 1.5, "mixing_m": 0.0}
SITE = {"latitude": 40.7677, "longitude": -111.8451}  # Any place would do; this one has 11° of declination.


def fitted(world: World, sensor: SensorName | None = None, anemometer: AnemometerName | None = None) -> World:
    """The world, with a config that also says how its unit is wired. By default, with the world's own parts."""
    config, period_s = world.config, world.reading_period_s
    sensor = sensor or ("none" if world.odour else "catalogue" if config.sensor == CATALOGUE_SENSOR else "fast")
    changes: dict[str, object] = {
        "gas_sensor": {
            "fast": GasSensor(unit="ppm", period_s=period_s),
            "fast_i2c": GasSensor(kind="mps_i2c", unit="ppm", period_s=period_s),
            "lines": GasSensor(kind="lines", unit="ppm", period_s=period_s),
            "catalogue": GasSensor(),
            "none": GasSensor(kind="none"),
        }[sensor],
        "gnss": Gnss(latency_s=0.0),
        "anemometer": Anemometer(kind=anemometer or config.anemometer.kind),
        "site": config.site.model_copy(update=SITE),
        "carrier": config.carrier.model_copy(update={"position_error_m": config.carrier.position_error_m or 0.0}),
    }
    if world.odour:
        changes["antenna"] = Antenna(kind="ads1115").overridden_by(config.antenna)
    # Told that it has no floor, a fast MPS is not assumed to have the worst.
    changes["sensor"] = (
        CATALOGUE_SENSOR if sensor == "catalogue" else Sensor(floor_ppm=0.0).overridden_by(config.sensor)
    )
    return replace(world, config=config.model_copy(update=changes))


def flown(world: World, name: DroneName, keeps_anemometer: bool = False) -> World:
    """A fitted world whose unit is a payload, fenced a little beyond its bounds.

    Where the world has measured wind, a copter's autopilot estimates it in place of the anemometer.
    """
    config, origin = world.config, Origin.of(world.config.site)
    assert origin
    west, east, south, north = (
        end + FENCE_BEYOND_M * side
        for ends in (world.bounds.east_m, world.bounds.north_m)
        for end, side in zip(ends, (-1, 1), strict=True)
    )
    fence = tuple(origin.to_degrees(*corner) for corner in ((west, south), (east, south), (east, north), (west, north)))
    estimates_wind = name != "rover" and config.anemometer.kind != "none" and not keeps_anemometer
    is_flying = config.carrier.height_m >= FLYING["height_m"]
    return replace(world, drone=Drone(name, estimates_wind)).told(
        autopilot=Autopilot(port="/dev/plumefinder-autopilot", steer=True, fence=fence),
        carrier=config.carrier.model_copy(update=DRIVING if name == "rover" else {} if is_flying else FLYING),
        anemometer=Anemometer() if estimates_wind else config.anemometer,
    )
