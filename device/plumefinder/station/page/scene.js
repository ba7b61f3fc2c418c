// One mission as the browser knows it: a first message with everything, then only changes.
const UNIT_COLOURS = ["#0b63ce", "#0a7d5a", "#7a4bc2", "#00788c", "#5c6b12", "#7a5230", "#33415c", "#a13a8a"];

export class Scene {
  mission = null;
  orders = null;
  estimate = null;
  station = { problems: [] };
  alarms = [];
  units = new Map();
  tracks = new Map(); // Of [time_s, east_m, north_m, level].
  isLost = false;
  #stationS = 0;
  #toldMs = 0;

  take(message) {
    if (message.reset) [this.units, this.tracks] = [new Map(), new Map()];
    for (const part of ["mission", "orders", "estimate", "station", "alarms"]) {
      if (part in message) this[part] = message[part];
    }
    for (const unit of message.units ?? []) {
      const colour = this.units.get(unit.name)?.colour ?? UNIT_COLOURS[this.units.size % UNIT_COLOURS.length];
      this.units.set(unit.name, { ...unit, colour });
    }
    for (const [name, points] of Object.entries(message.tracks ?? {})) this.tracks.set(name, points);
    for (const [name, points] of Object.entries(message.points ?? {})) {
      if (!this.tracks.has(name)) this.tracks.set(name, []);
      this.tracks.get(name).push(...points);
    }
    [this.#stationS, this.#toldMs, this.isLost] = [message.now_s, Date.now(), false];
  }

  get isPast() {
    return this.mission?.is_past ?? false;
  }

  get hasBroker() {
    return this.station.has_broker ?? true;
  }

  // The units that are not heard and not accounted for, those in alarm first.
  get silentUnits() {
    const isMissing = (unit) => unit.contact === "silent" || (unit.contact === "switched_off" && unit.alarm !== "none");
    return [...this.units.values()].filter(isMissing).sort((one, other) => (one.alarm === "none") - (other.alarm === "none"));
  }

  isInAlarm(unit) {
    return unit.alarm !== "none" && unit.contact !== "dismissed";
  }

  get silentS() {
    return this.isPast ? 0 : Math.max(Date.now() - this.#toldMs, 0) / 1000;
  }

  // By the station's clock, as a phone's may be wrong. Ages go on growing while the station is silent.
  get nowS() {
    return this.#stationS + this.silentS;
  }

  ageS(unit, timeS = unit.read_s) {
    return timeS === null ? Infinity : Math.max(this.nowS - timeS, 0);
  }

  // "live", "stale" (it is heard, but its readings are old), "lost" (it is not heard) or "past".
  freshness(unit, timeS = unit.read_s) {
    if (this.isPast) return "past";
    if (this.isLost) return "stale";
    if (!unit.is_connected) return "lost";
    return this.ageS(unit, timeS) > unit.stale_after_s ? "stale" : "live";
  }
}
