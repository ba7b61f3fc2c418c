// Everything that is read rather than seen on the map: status, leaks, units and the alarm log.
import { $, element, fill, setText } from "./dom.js";
import { clockText, counted, dateText, formatParts, formatPeak, formatPosition, ppmText, spanText, whole } from "./words.js";

const ESTIMATE_OLD_S = 10;
const rows = new Map();

// Returns the pill's class and text. It says "Live" only while the station, the broker and every unit are heard.
function describeLink(scene, live) {
  if (live.isLost) return ["lost", "Offline"];
  if (!live.mission) return ["", "Connecting"];
  if (!live.hasBroker) return ["lost", "No broker"];
  if (scene.isPast) return ["past", "Past"];
  return live.silentUnits.length ? ["lost", `${live.silentUnits.length} silent`] : ["live", "Live"];
}

export function drawHeader(scene, live) {
  const isLost = live.isLost;
  document.body.classList.toggle("lost", isLost && !scene.isPast);
  const [linkClass, linkText] = describeLink(scene, live);
  setText($("link"), linkText);
  $("link").className = `pill ${linkClass}`;
  $("lost").hidden = !isLost;
  const since = live.mission ? ` for ${spanText(live.silentS)}` : "";
  setText($("lost"), `No connection to the station${since}. What is shown is old, and new alarms will not appear.`);
  $("past").hidden = !scene.isPast;
  fill($("problems"), isLost ? [] : live.station.problems, (text) => element("li", "", text));
  if (!scene.mission) return;
  setText($("mission-name"), scene.mission.name);
  setText($("mission-facts"), `${scene.mission.gas} · started ${dateText(scene.mission.started_s)}`);
}

export function drawStatus(scene) {
  const { estimate } = scene;
  const ageS = estimate.at_s === null || scene.isPast ? 0 : scene.nowS - estimate.at_s;
  $("status").className = ageS > ESTIMATE_OLD_S ? "old" : estimate.status;
  setText($("headline"), estimate.headline);
  fill($("leak-summary"), estimate.sources, ({ mark, summary }) => element("li", "", element("b", "", `Leak ${mark}: `), summary));
  const age = ageS > ESTIMATE_OLD_S ? `The newest reading in this estimate is ${spanText(ageS)} old.` : "";
  setText($("estimate-age"), age);
  const notices = [
    ...estimate.warnings.map((text) => ["Warning", text]),
    ...estimate.cautions.map((text) => ["Caution", text]),
  ];
  fill($("warnings"), notices, ([kind, text]) => element("li", kind.toLowerCase(), element("b", "", `${kind}: `), text));
  $("widen").hidden = !estimate.larger_area || scene.isPast;
  fill($("leaks"), estimate.facts, ([label, text]) =>
    element("div", label.startsWith(" ") ? "" : "main", element("span", "", label.trim()), element("span", "", text)),
  );
}

export function drawOrders(scene) {
  const { sent, unsent, zone_count: zoneCount, inherited_zone_count: inheritedCount } = scene.orders;
  const zones = counted(zoneCount, "keep-out zone") + (inheritedCount ? ` (${inheritedCount} kept from the previous mission)` : "");
  const parts = sent.map((part) => (part === "keep_out" ? zones : part));
  setText($("orders-sent"), parts.length ? `Orders: ${parts.join(", ")}.` : "No orders.");
  const unsentParts = Object.keys(unsent);
  setText($("orders-unsent"), unsentParts.length ? `Not sent to the units: the config's ${formatParts(unsentParts)}.` : "");
  $("send-config").hidden = !unsentParts.length || !scene.mission.accepts_orders;
}

function levelText(unit, freshness) {
  if (unit.level === null) return "no reading yet";
  const gasText = unit.floor_ppm && unit.level < unit.floor_ppm ? `below ${ppmText(unit.floor_ppm)}` : ppmText(unit.level);
  const text = unit.has_only_hits ? (unit.level ? "hit" : "no hit") : gasText;
  return freshness === "live" ? text : `last ${text}`;
}

function ageText(scene, unit, freshness) {
  const ageS = scene.ageS(unit);
  if (freshness === "past" && unit.contact === "silent") return `silent at the end, since ${clockText(unit.last_contact_s)}`;
  if (ageS === Infinity) return freshness === "lost" ? "NO CONTACT" : "NO DATA";
  if (freshness === "past") return `at ${clockText(unit.read_s)}`;
  return `${{ live: "", stale: "STALE · ", lost: "NO CONTACT · " }[freshness]}${ageS < 1 ? "<1 s" : spanText(ageS)} old`;
}

function drawUnit(row, scene, unit, isSelected) {
  const [, name, level, facts, age, faults] = row.firstChild.children;
  const freshness = scene.freshness(unit);
  const lelPpm = unit.lel_ppm;
  const hasLel = freshness === "live" && lelPpm && !unit.has_only_hits && unit.level >= Math.max(lelPpm / 1000, unit.floor_ppm);
  row.className = `${unit.kind} ${freshness} alarm-${unit.alarm}`;
  row.style.setProperty("--unit", unit.colour);
  row.firstChild.ariaPressed = isSelected;
  setText(name, unit.name);
  setText(level, (hasLel ? `${((100 * unit.level) / lelPpm).toFixed(1)} %LEL · ` : "") + levelText(unit, freshness));
  setText(facts, unit.facts.join(" · "));
  setText(age, ageText(scene, unit, freshness));
  setText(faults, unit.faults.join(" · "));
}

export function drawUnits(scene, selected, onSelect) {
  for (const [name, row] of rows) {
    if (scene.units.has(name)) continue;
    row.remove();
    rows.delete(name);
  }
  let troubled = 0;
  for (const [name, unit] of scene.units) {
    if (!rows.has(name)) {
      const parts = ["name", "level", "facts", "age", "faults"].map((part) => element("span", part));
      const face = Object.assign(element("button", "", element("i"), ...parts), { onclick: () => onSelect(name) });
      rows.set(name, $("units").appendChild(element("li", "", face)));
    }
    drawUnit(rows.get(name), scene, unit, name === selected);
    const isOld = ["stale", "lost"].includes(scene.freshness(unit));
    troubled += isOld;
    // In a long list, those that need attention come first.
    rows.get(name).style.order = unit.alarm !== "none" ? 0 : isOld || unit.faults.length ? 1 : 2;
  }
  const count = scene.units.size;
  setText($("unit-count"), !count ? "none heard yet" : scene.isPast ? `${count}` : `${count - troubled} of ${count} live`);
}

export function drawLog(scene) {
  const lines = scene.alarms.toReversed().map((alarm) => {
    const lasted = alarm.end_s === null ? "not ended" : `for ${spanText(Math.max(alarm.end_s - alarm.start_s, 1))}`;
    const detail = ` ${alarm.unit}${formatPeak(alarm)}, ${lasted}, ${formatPosition(alarm)}`;
    return [alarm.level, `${clockText(alarm.start_s)} ${alarm.text}`, detail];
  });
  const omittedCount = scene.station.alarm_count - scene.alarms.length;
  if (omittedCount) lines.push(["note", "", `The downloaded log has ${counted(omittedCount, "earlier alarm")} too.`]);
  fill($("alarm-log"), lines.length ? lines : [["note", "", "None reported."]], ([level, title, text]) =>
    element("li", level, element("b", "", title), text),
  );
  const dropped = Object.entries(scene.station.dropped ?? {}).map(([cause, count]) => `${whole(count)} ${cause}`);
  const stored = `${counted(scene.station.readings, "reading")} stored.`;
  setText($("counts"), dropped.length ? `${stored} Messages dropped: ${dropped.join(", ")}.` : stored);
}
