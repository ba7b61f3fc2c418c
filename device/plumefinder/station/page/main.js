// Joins the parts of the page. Alarms always follow the live mission, even while a past one is shown.
import { drawAlarm } from "./alarm.js";
import { drawChart } from "./chart.js";
import { listen } from "./connection.js";
import { $ } from "./dom.js";
import { SiteMap } from "./map.js";
import { setUpMissions } from "./missions.js";
import { OrderEditor } from "./orders.js";
import { drawHeader, drawLog, drawOrders, drawStatus, drawUnits } from "./panels.js";
import { Scene } from "./scene.js";

const AGEING_MS = 500;
const POINTS_PER_MS = 30; // Long tracks are drawn less often, so that a large team does not freeze a phone.
const live = new Scene();
const map = new SiteMap(select);
const editor = new OrderEditor(map, live);
let [scene, selected, isDrawDue, tracksDueMs] = [live, null, false, 0];

function select(name) {
  selected = name === selected ? null : name;
  redrawAll();
}

function draw() {
  isDrawDue = false;
  drawHeader(scene, live);
  editor.allow(scene === live && Boolean(live.mission?.accepts_orders) && !live.isLost);
  if (!scene.mission) return;
  drawStatus(scene);
  drawOrders(scene);
  drawUnits(scene, selected, select);
  drawLog(scene);
  map.draw(scene, selected);
  $("span").hidden = scene.isPast;
  if (performance.now() < tracksDueMs) return;
  map.drawGround();
  drawChart(scene, selected);
  const points = [...scene.tracks.values()].reduce((count, track) => count + track.length, 0);
  tracksDueMs = performance.now() + points / POINTS_PER_MS;
}

function redrawAll() {
  tracksDueMs = 0;
  refresh();
}

function refresh() {
  drawAlarm(live); // At once: a tab in the background gets no frames.
  if (!isDrawDue) requestAnimationFrame(draw);
  isDrawDue = true;
}

history.replaceState(null, "", location.pathname); // The link may have held the token.
setUpMissions(live, (past) => {
  scene = past ?? live;
  if (live.mission) editor.close();
  redrawAll();
});
$("span").onchange = redrawAll;
listen(
  (message) => {
    live.take(message);
    if (message.reset) redrawAll();
    else refresh();
  },
  () => {
    live.isLost = true;
    refresh();
  },
);
setInterval(() => live.isLost && refresh(), AGEING_MS);
