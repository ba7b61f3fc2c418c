// The banners for gas alarms and silent units, their tones, and the tab's title. They always follow the live mission.
import { post } from "./connection.js";
import { $, button, confirmed, element, fill, setText } from "./dom.js";
import { acknowledge, getAlarmKey, isAcknowledged, playMostUrgent } from "./sound.js";
import { clockText, formatPeak, formatPosition } from "./words.js";

const MAX_NAMED_UNITS = 3;

// Each new silence needs acknowledging again.
const getSilenceKey = (unit) => [unit.name, unit.last_contact_s];

function formatAlarm(alarm, live) {
  const unit = live.units.get(alarm.unit);
  if (alarm.end_s !== null) return `${alarm.unit}${formatPeak(alarm)}, ended ${clockText(alarm.end_s)}, ${formatPosition(alarm)}`;
  const staleText = unit && live.freshness(unit) !== "live" ? ", no fresh data" : "";
  // Responders need the person's position. The alarm list has that of the peak.
  const position = formatPosition(unit?.position ? unit : alarm);
  return `${alarm.unit}${formatPeak(alarm)}, since ${clockText(alarm.start_s)}${staleText}, ${position}`;
}

// Returns the most urgent alarm, and the names of the tones that apply.
function drawGasAlarms(live) {
  const isNew = (alarm) => !isAcknowledged(getAlarmKey(alarm));
  const getUrgency = (alarm) => 4 * (alarm.end_s === null) + 2 * (alarm.level === "high") + alarm.is_over_range;
  const shown = live.alarms
    .filter((alarm) => live.units.get(alarm.unit)?.contact !== "dismissed" && (alarm.end_s === null || isNew(alarm)))
    .sort((one, other) => getUrgency(other) - getUrgency(one) || other.start_s - one.start_s);
  const [worst, unacknowledged] = [shown[0], shown.filter(isNew)];
  $("alarm").hidden = !worst;
  $("acknowledge").hidden = !unacknowledged.length;
  document.body.classList.toggle("alarmed", unacknowledged.length > 0);
  if (!worst) return [null, []];

  const latest = shown.filter((alarm, index) => shown.findIndex(({ unit }) => unit === alarm.unit) === index);
  const lines = latest.slice(0, MAX_NAMED_UNITS).map((alarm) => formatAlarm(alarm, live));
  if (latest.length > MAX_NAMED_UNITS) lines.push(`and ${latest.length - MAX_NAMED_UNITS} more units`);
  $("alarm").className = worst.level;
  setText($("alarm-title"), worst.text);
  setText($("alarm-detail"), lines.join("\n"));
  $("acknowledge").onclick = () => {
    acknowledge(shown.map(getAlarmKey));
    drawAlarm(live);
  };
  return [worst, unacknowledged.map((alarm) => alarm.level)];
}

async function dismissUnit(mission, unit) {
  const text = "Confirm only if you know that its carrier is safe. Its banners end for everyone, until it is heard again.";
  if (!(await confirmed(`Is ${unit} accounted for?`, text, "Accounted for"))) return;
  setText($("silent-error"), "");
  await post("api/units/dismiss", { mission, unit }).catch((error) => setText($("silent-error"), error.message));
}

// Returns the names of the tones that apply.
function drawSilentUnits(live) {
  const units = live.silentUnits;
  const isUnacknowledged = units.some((unit) => !isAcknowledged(getSilenceKey(unit)));
  $("silent").hidden = !units.length;
  $("acknowledge-silent").hidden = !isUnacknowledged;
  $("acknowledge-silent").onclick = () => {
    acknowledge(units.map(getSilenceKey));
    drawAlarm(live);
  };
  const rows = units.slice(0, MAX_NAMED_UNITS).map((unit) => {
    const cause = unit.contact === "silent" ? "silent" : "switched off";
    const since = `${cause} since ${clockText(unit.last_contact_s)}${unit.alarm === "none" ? "" : ", in alarm"}`;
    return [live.mission.id, unit.name, ` ${since}, ${formatPosition(unit)}`];
  });
  fill($("silent-units"), rows, ([mission, name, text]) =>
    element("li", "row", element("span", "", element("b", "", name), text), button("Accounted for…", () => dismissUnit(mission, name))),
  );
  setText($("silent-more"), units.length > MAX_NAMED_UNITS ? `and ${units.length - MAX_NAMED_UNITS} more units` : "");
  return isUnacknowledged ? ["silentUnit"] : [];
}

export function drawAlarm(live) {
  const [worst, alarmTones] = drawGasAlarms(live);
  const isCutOff = live.isLost || !live.hasBroker;
  playMostUrgent([...alarmTones, ...drawSilentUnits(live), ...(isCutOff ? ["noConnection"] : [])]);
  const prefix = isCutOff ? "NO CONNECTION: " : live.silentUnits.length ? "UNIT SILENT: " : "";
  document.title = worst ? `⚠ ${worst.text}: ${worst.unit}` : `${prefix}plumefinder station`;
}
