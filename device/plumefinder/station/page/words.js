// Numbers as text. Whatever is said about the leak is worded by the station.
export const whole = (value) => (Math.round(value) || 0).toLocaleString("en");

export const ppmText = (ppm) => `${ppm > 0 && ppm < 10 && ppm % 1 ? ppm.toFixed(1) : whole(Math.max(ppm, 0))} ppm`;

export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

export const clockText = (timeS) => new Date(1000 * timeS).toLocaleTimeString("en-GB");

export const dateText = (timeS) =>
  new Date(1000 * timeS).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

export const formatPeak = (alarm) =>
  (alarm.is_over_range ? ", above the sensor's range" : alarm.percent_lel === null ? "" : `, reached ${whole(alarm.percent_lel)} %LEL`) +
  (alarm.is_bump_test ? " in a bump test" : "") +
  (alarm.is_from_earlier_mission ? " in an earlier mission" : "");

const PART_NAMES = { area: "area", wind: "wind", keep_out: "keep-out zones" };

export const formatParts = (parts) => new Intl.ListFormat("en-GB").format(parts.map((part) => PART_NAMES[part]));

// Of a unit or an alarm: on the map's grid, and as latitude and longitude.
export function formatPosition({ position, place_m: unitM, position_m: positionM = unitM }) {
  if (!position) return "position unknown";
  const degrees = position.map((value) => value.toFixed(6)).join(", ");
  return positionM ? `at ${whole(positionM[0])} E ${whole(positionM[1])} N (${degrees})` : `at ${degrees}`;
}

export function spanText(seconds) {
  if (seconds < 100) return `${Math.floor(seconds)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 100 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function windText({ from_deg: fromDeg, from_within_deg: withinDeg, speed_mps: speeds }) {
  if (fromDeg === null) return "none";
  const turned = (Math.round(fromDeg) + 360) % 360;
  const point = ["N", "NE", "E", "SE", "S", "SW", "W", "NW"][Math.round(turned / 45) % 8];
  return `from ${point}, ${turned}° ±${whole(withinDeg)}°, ${speeds.map((mps) => +mps.toFixed(1)).join("–")} m/s`;
}
