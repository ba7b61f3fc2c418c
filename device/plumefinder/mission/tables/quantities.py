"""The names and units under which tables hold each quantity. Spellings are as `key_of` leaves them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from plumefinder.mission.tables.headings import key_of
from plumefinder.mission.tables.profiles import Channel
from plumefinder.model.arrays import Floats
from plumefinder.model.config import Config
from plumefinder.model.gases import GASES, PURE_GAS_PPM, molar_volume_m3
from plumefinder.model.reading import DAY_S, LIMITS
from plumefinder.signals.trained import MAX_CHANNELS


class Unit(NamedTuple):
    label: str
    scale: float = 1.0
    offset: float = 0.0
    first: Callable[[Floats], Floats] = np.asarray  # Is done to the written numbers before they are scaled.


@dataclass(frozen=True, slots=True)
class Quantity:
    spellings: str  # Of its name, best first.
    units: dict[str, Unit] = field(default_factory=dict)  # By spelling. The first is the one that values are put in.
    possible: tuple[float, float] = (-math.inf, math.inf)
    bare: Unit | None = None  # Where there is only one custom, so that a heading need not say.
    no_value: str = ""  # A pattern for what loggers write in place of one.

    @property
    def names(self) -> list[str]:
        return self.spellings.split()


def _units(*rows: tuple[Unit, str]) -> dict[str, Unit]:
    return {spelling: unit for unit, spellings in rows for spelling in (key_of(unit.label), *spellings.split())}


DEGREES, AS_IT_IS = Unit("degrees"), Unit("")
LENGTHS = _units(
    (Unit("m"), "meter meters metre metres magl"),
    (Unit("ft", 0.3048), "feet foot ftagl"),
    (Unit("cm", 0.01), ""),
    (Unit("mm", 0.001), ""),
    (Unit("km", 1000.0), ""),
)
SPEEDS = _units(
    (Unit("m/s"), "mps ms1 msec meterssecond metressecond meterspersecond metrespersecond"),
    (Unit("knots", 1852 / 3600), "knot kn kt kts"),
    (Unit("mph", 0.44704), "mih mileshour milesperhour"),
    (Unit("km/h", 1 / 3.6), "kph kmph kmhr kmh1"),
    (Unit("ft/s", 0.3048), "fps"),
    (Unit("cm/s", 0.01), ""),
)
ANGLES = _units((DEGREES, "deg degree degs dd decimaldegrees grad"), (Unit("radians", 180 / math.pi), "rad"))
BEARINGS = ANGLES | _units((DEGREES, "degt degtrue degreestrue degn degfromnorth degfromn true"))
PACKED = Unit("ddmm", first=lambda packed: np.trunc(packed / 100) + np.fmod(packed, 100) / 60)  # As in NMEA.
SOUTH, WEST = (Unit(f"degrees {side}", -1.0, first=np.abs) for side in ("south", "west"))  # Some also write a minus.
COORDINATES = ANGLES | _units((PACKED, "dddmm ddmmmm ddmmmmmm dddmmmmmm nmea"))
LATITUDES = COORDINATES | _units((DEGREES, "n degn degreesn degreesnorth wgs84"), (SOUTH, "degsouth"))
LONGITUDES = COORDINATES | _units((DEGREES, "e dege degreese degreeseast wgs84"), (WEST, "w degw degreesw"))
NO_FIX, NO_DIRECTION = "no ?(fix|gps|signal)", "calm|vrb|var|variable"
DURATIONS = _units(
    (Unit("s"), "sec secs second seconds"),
    (Unit("ms", 1e-3), "msec millis millisecond milliseconds"),
    (Unit("us", 1e-6), "usec microsecond microseconds"),
    (Unit("ns", 1e-9), "nsec nsecs nanoseconds"),
    (Unit("min", 60.0), "mins minute minutes"),
    (Unit("h", 3600.0), "hr hrs hour hours"),
    (Unit("days", DAY_S), "day"),
)
UTC, LOCAL = Unit("UTC"), Unit("local")
CLOCKS = _units((UTC, "gmt z zulu"), (LOCAL, "loc lt ts iso iso8601 hhmmss mmss"))
VOLTS = _units((Unit("V"), "volt volts"), (Unit("mV", 1e-3), ""), (Unit("uV", 1e-6), ""))

TIME_PARTS = ("year", "month", "day", "hour", "minute", "second")
# Scale to seconds, by the heading of a column that holds the fraction of a second or a finer counter.
SUBSECOND_SCALES = {key: unit.scale for key, unit in DURATIONS.items() if unit.scale < 1.0 and key not in ("us", "ns")}
TIME = {
    "time": Quantity(
        "epochtime epoch unixtime unixtimestamp unix posixtime datetime dateandtime timestamp time timeofday gpstime "
        "systime zeit uhrzeit zeitstempel heure hora utc elapsedtime elapsed seconds t",
        DURATIONS | CLOCKS,
    ),
    "date": Quantity("date datum fecha", CLOCKS),
    "nanoseconds": Quantity("nanoseconds", bare=AS_IT_IS),
    **{part: Quantity(f"{part} {part}s") for part in TIME_PARTS},
}
PLACE = {
    "east": Quantity("east easting x", LENGTHS, LIMITS["east_m"]),
    "north": Quantity("north northing y", LENGTHS, LIMITS["north_m"]),
    "latitude": Quantity(
        "latitude lat gpsabslat gpslatitude gpslat osdlatitude breitengrad", LATITUDES, (-90.0, 90.0), DEGREES, NO_FIX
    ),
    "longitude": Quantity(
        "longitude lon long lng gpsabslong gpsabslon gpslongitude gpslon gpslong gpslng osdlongitude langengrad",
        LONGITUDES,
        (-180.0, 360.0),
        DEGREES,
        NO_FIX,
    ),
    "north_south": Quantity("ns latdir latns lathemisphere latref latituderef gpslatituderef"),
    "east_west": Quantity("ew londir lonew lonhemisphere lonref longref longituderef gpslongituderef"),
    "fix": Quantity("gpsfit gpsfix fixquality gpsquality fix"),
    "height": Quantity(
        "height heightagl agl altagl altitudeagl heightaboveground inletheight sensorheight heightabovetakeoff "
        "relalt relativealtitude osdheight hohe z",
        LENGTHS,
        LIMITS["height_m"],
    ),
    "position_error": Quantity("positionerror", LENGTHS, LIMITS["position_error_m"]),
    "accuracy": Quantity("horizontalaccuracy gpsaccuracy hacc eph accuracy", LENGTHS, LIMITS["position_error_m"]),
    "hdop": Quantity("hdop gpshdop", {"": AS_IT_IS}, (0.0, 10_000.0), AS_IT_IS),
}
WIND = {
    "wind_speed": Quantity(
        "windspeed truewindspeed windspd wspd wspeed ws windvelocity windgeschwindigkeit wind",
        SPEEDS,
        LIMITS["wind_speed_mps"],
        no_value="calm",
    ),
    "wind_from": Quantity(
        "windfrom windfromdirection winddirection truewinddirection winddir wdir wd windrichtung",
        BEARINGS,
        LIMITS["wind_from_deg"],
        DEGREES,
        NO_DIRECTION,
    ),
    "wind_to": Quantity("windto windtoward windtowards windtodirection", BEARINGS, LIMITS["wind_from_deg"], DEGREES),
    "wind_east": Quantity("windeast eastwardwind windu uwind ueast u10", SPEEDS),
    "wind_north": Quantity("windnorth northwardwind windv vwind vnorth v10", SPEEDS),
}
AIR = {
    "pressure": Quantity(
        "airpressure ambientpressure barometricpressure bp pressure",
        _units(
            (Unit("kPa"), ""), (Unit("hPa", 0.1), "mbar mbars mb"), (Unit("Pa", 1e-3), ""), (Unit("inHg", 3.38639), "")
        ),
        LIMITS["pressure_kpa"],
    ),
    "temperature": Quantity(
        "airtemperature airtemp airtc ambienttemperature temperature",
        _units(
            (Unit("°C"), "c celsius"),
            (Unit("°F", 5 / 9, -160 / 9), "f fahrenheit"),
            (Unit("K", 1.0, -273.15), "kelvin"),
        ),
        LIMITS["temperature_c"],
    ),
}
FLAGS = {channel.value: Quantity("") for channel in Channel}  # Named by a profile or by --column.
LABELS = {"unit": Quantity("unit units"), "sensor": Quantity("sensor sensorid sensorname")}
# The detector scales to the noise, so a voltage needs no unit.
ANTENNAE = {
    name: Quantity(key_of(name), VOLTS, (-1e9, 1e9), AS_IT_IS)
    for name in ("eag", *(f"eag_{number}" for number in range(MAX_CHANNELS + 1)))
}
STIMULUS = {"stimulus": Quantity("valveopen valve stimulus")}
FORMULAS = {
    "methane": "ch4 methan",
    "hydrogen": "h2",
    "ethane": "c2h6",
    "propane": "c3h8",
    "butane": "c4h10",
    "pentane": "c5h12",
    "sulfur_dioxide": "so2 sulphurdioxide",
}
UNUSABLE_UNITS = {
    "ppmm": "It is gas along a path, as an open-path laser reads it. Only gas at a point can be used.",
    **dict.fromkeys(
        ("degm", "degmag", "magnetic"), "Add the declination to each direction, so that it is from true north."
    ),
}
UNIT_ALONE = "_"  # In place of a name: a heading may be only the unit, such as ppm.


def gas_quantities(config: Config) -> dict[str, Quantity]:
    gas, site = GASES[config.gas], config.site
    ppm_per_mg_m3 = gas.ppm_per_g_m3(molar_volume_m3(site.pressure_kpa, site.temperature_c)) / 1000.0
    units = _units(
        (Unit("ppm"), "ppmv umolmol umolmol1"),
        (Unit("ppb", 1e-3), "ppbv nmolmol nmolmol1"),
        (Unit("mg/m3", ppm_per_mg_m3), ""),
        (Unit("ug/m3", ppm_per_mg_m3 / 1000.0), ""),
    )
    if gas.lel_ppm and gas.iec_lel_ppm:
        units |= _units(
            (Unit(f"%LEL of {gas.lel_ppm / 1e4:g} vol%", gas.lel_ppm / 100), "pctlel lel lelpct percentlel pctlfl"),
            (Unit(f"%LEL of {gas.iec_lel_ppm / 1e4:g} vol%", gas.iec_lel_ppm / 100), "pctleliec pctueg"),
            (Unit("%LEL/100", gas.lel_ppm), ""),
        )
    units |= _units(
        (Unit("vol%", 1e4), "pctvol pctvv pctgas pctvolume volpercent percentvol"), (Unit("vol%/100", 1e6), "")
    )
    own = (key_of(config.gas), *FORMULAS.get(config.gas, "").split())
    kinds = ("", "conc", "concentration", "wet", "dry", "d")
    names = [*(name + kind for kind in kinds for name in own), UNIT_ALONE, "concentration conc gas gasconcentration"]
    return {
        "gas": Quantity(" ".join(names), units, (-5000.0, PURE_GAS_PPM)),  # A wrong zero reads below 0.
        "gas_name": Quantity("gastype gasname compound species analyte"),
        "hit": Quantity("hit hits"),
    }
