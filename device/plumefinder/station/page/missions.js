// The list of missions: look at one, download its log, or start the next.
import { get, post } from "./connection.js";
import { $, button, confirmed, element, setText } from "./dom.js";
import { Scene } from "./scene.js";
import { counted, dateText, formatParts } from "./words.js";

async function attempt(work, waiting = "") {
  $("missions-error").textContent = waiting;
  try {
    await work();
    $("missions-error").textContent = "";
  } catch (error) {
    $("missions-error").textContent = error.message;
  }
}

function describeHandover(live) {
  const withdrawn = live.orders.sent.filter((part) => part !== "keep_out");
  const kept = [...live.units.values()].filter((unit) => live.silentUnits.includes(unit) || live.isInAlarm(unit));
  return [
    "The open mission ends and is kept. The station's map and estimate start afresh.",
    withdrawn.length && `The ordered ${formatParts(withdrawn)} will be withdrawn.`,
    live.orders.zone_count && `${counted(live.orders.zone_count, "keep-out zone")} will stay in force.`,
    kept.length && `Silent or in alarm, and still shown: ${kept.map((unit) => unit.name).join(", ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

// `show` takes a past mission's scene, or null for the live one.
export function setUpMissions(live, show) {
  async function view(mission) {
    const scene = mission.is_past ? new Scene() : null;
    scene?.take(await get(`api/missions/${mission.id}`));
    show(scene);
    $("missions").close();
  }

  function row(mission) {
    const facts = [dateText(mission.started_s), counted(mission.readings, "reading"), ...(mission.is_past ? [] : ["open"])];
    const title = element("div", "title", element("b", "", mission.name), element("span", "note", facts.join(" · ")));
    const query = new URLSearchParams({ timezone: Intl.DateTimeFormat().resolvedOptions().timeZone });
    const log = Object.assign(element("a", "button", "Download"), { href: `api/missions/${mission.id}/log?${query}`, download: "" });
    const look = button("View", () => attempt(() => view(mission), "Loading…"));
    return element("li", "row", title, look, ...(mission.has_log ? [log] : []));
  }

  $("open-missions").onclick = () => {
    $("missions").showModal();
    attempt(async () => $("mission-list").replaceChildren(...(await get("api/missions")).map(row)));
  };
  $("close-missions").onclick = () => $("missions").close();
  $("to-live").onclick = () => show(null);
  $("new-mission").onsubmit = async (event) => {
    event.preventDefault();
    if (!$("new-name").value.trim()) return setText($("missions-error"), "Give the mission a name.");
    if (!(await confirmed("Start a new mission?", describeHandover(live), "Start"))) return;
    attempt(async () => {
      await post("api/missions", { name: $("new-name").value });
      $("new-mission").reset();
      await view({ is_past: false });
    });
  };
}
