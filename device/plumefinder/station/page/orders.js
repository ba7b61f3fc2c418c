// Drafts the area, wind or keep-out zones from taps on the map. Nothing is sent until it is confirmed.
import { post } from "./connection.js";
import { $, button, confirmed, element } from "./dom.js";
import { areaCorners, RADIANS } from "./frame.js";
import { counted, formatParts, whole, windText } from "./words.js";

const CHECK_DELAY_MS = 150;
const tenths = (value) => Math.round(10 * value) / 10;

function numberField(label, value, [min, max], onChange) {
  const input = Object.assign(element("input"), { type: "number", step: "any", min, max, value, required: true });
  input.oninput = () => onChange(input.value === "" ? null : input.valueAsNumber);
  return element("label", "", label, input);
}

// Each draft has the taps that it needs at most, its fields, a shape to preview, and the order once it is whole.
class AreaDraft {
  help = "Tap two opposite corners of the area to search. Drag a corner to move it.";
  mostTaps = 2;
  taps = [];
  fields = () => [];

  get #area() {
    if (this.taps.length < 2) return null;
    const side = (axis) => this.taps.map((tap) => tap[axis]).sort((one, other) => one - other);
    return { east_m: side(0), north_m: side(1) };
  }

  shapes = (map) => (this.#area ? [map.polygon(areaCorners(this.#area), "draft")] : []);

  get order() {
    if (!this.#area) return null;
    const [width, depth] = Object.values(this.#area).map(([low, high]) => whole(high - low));
    return [{ area: this.#area }, `The area becomes ${width} m east–west by ${depth} m north–south.`];
  }
}

class WindDraft {
  help = "Tap where the wind comes from, then where it blows to. Or type it.";
  mostTaps = 2;
  taps = [];

  constructor({ wind }) {
    const fromDeg = wind.from_deg === null ? null : (Math.round(wind.from_deg) + 360) % 360;
    this.wind = { ...wind, from_deg: fromDeg, speed_mps: wind.speed_mps.map(tenths) };
  }

  tapped() {
    if (this.taps.length < 2) return;
    const [from, to] = this.taps;
    this.wind.from_deg = (Math.round(Math.atan2(from[0] - to[0], from[1] - to[1]) / RADIANS) + 360) % 360;
  }

  fields = (redraw) => {
    const field = (label, holder, key, limits) =>
      numberField(label, holder[key] ?? "", limits, (value) => {
        holder[key] = value;
        if (key === "from_deg") this.taps = [];
        redraw();
      });
    return [
      field("From, °", this.wind, "from_deg", [0, 360]),
      field("Within ±°", this.wind, "from_within_deg", [0, 180]),
      field("Least m/s", this.wind.speed_mps, 0, [0, 120]),
      field("Most m/s", this.wind.speed_mps, 1, [0, 120]),
    ];
  };

  shapes(map) {
    if (this.taps.length < 2) return [];
    const [from, to] = this.taps;
    const [east, north] = [0.2 * (from[0] - to[0]), 0.2 * (from[1] - to[1])];
    const barb = (side) => [to[0] + east + side * north, to[1] + north - side * east];
    return [map.polygon([from, to, barb(0.4), barb(-0.4), to], "draft")];
  }

  get order() {
    const isWhole = ![this.wind.from_deg, this.wind.from_within_deg, ...this.wind.speed_mps].includes(null);
    return isWhole ? [{ wind: this.wind }, `The wind is ${windText(this.wind)}.`] : null;
  }
}

class KeepOutDraft {
  help = "Tap three or more corners, in order round the zone. Drag a corner to move it.";
  mostTaps = 50;
  taps = [];
  removed = new Set();

  constructor(orders) {
    this.zones = orders.keep_out;
  }

  fields = (redraw) =>
    this.zones.map((zone, index) => {
      const toggle = button(`Remove zone ${index + 1}`, () => {
        if (!this.removed.delete(zone)) this.removed.add(zone);
        toggle.ariaPressed = this.removed.has(zone);
        redraw();
      });
      toggle.ariaPressed = this.removed.has(zone);
      return toggle;
    });

  shapes = (map) => [
    map.polygon(this.taps, "draft"),
    ...[...this.removed].map((zone) => map.polygon(zone.corners_m, "removed")),
  ];

  get order() {
    const added = this.taps.length >= 3 ? [{ corners_m: this.taps }] : [];
    if (!added.length && (this.taps.length || !this.removed.size)) return null;
    const changes = [
      ...added.map(() => `A zone of ${this.taps.length} corners is added.`),
      ...[...this.removed].map((zone) => `Zone ${this.zones.indexOf(zone) + 1} is removed: units may be led into it.`),
    ];
    return [{ keep_out: [...this.zones.filter((zone) => !this.removed.has(zone)), ...added] }, changes.join(" ")];
  }
}

const DRAFTS = { area: AreaDraft, wind: WindDraft, keep_out: KeepOutDraft };

export class OrderEditor {
  #draft = null;
  #basis = null;
  #map;
  #live;
  #preview;
  #handles;
  #checkTimer = null;

  constructor(map, live) {
    [this.#map, this.#live] = [map, live];
    [this.#preview, this.#handles] = [L.layerGroup().addTo(map.leaflet), L.layerGroup().addTo(map.leaflet)];
    for (const tool of $("tools").children) tool.onclick = () => this.#open(tool.dataset.tool);
    map.leaflet.on("click", ({ latlng }) => this.#tap(latlng));
    $("editor-cancel").onclick = () => this.close();
    $("editor-undo").onclick = () => this.#retap(this.#draft.taps.slice(0, -1));
    $("editor").onsubmit = (event) => {
      event.preventDefault();
      this.#send();
    };
    $("send-config").onclick = () => this.#sendConfig();
    $("widen").onclick = () => {
      const corners = areaCorners(live.estimate.larger_area);
      this.#open("area");
      this.#retap([corners[0], corners[2]]);
      map.leaflet.fitBounds(corners.map(map.frame.degrees), { padding: [50, 50] });
    };
  }

  allow(isAllowed) {
    for (const tool of $("tools").children) tool.disabled = !isAllowed;
    $("send-config").disabled = !isAllowed;
    // The draft's metres belong to the mission in which it was begun.
    if (this.#draft && this.#basis.mission !== this.#live.mission.id) this.close();
  }

  close() {
    this.#open(null);
  }

  #open(name) {
    const { orders, mission } = this.#live;
    clearTimeout(this.#checkTimer);
    this.#checkTimer = null;
    this.#draft = name && new DRAFTS[name](orders);
    this.#basis = { mission: mission.id, version: orders.version };
    for (const tool of $("tools").children) tool.ariaPressed = tool.dataset.tool === name;
    $("editor").hidden = !name;
    $("plan").classList.toggle("editing", Boolean(name));
    $("editor-error").textContent = "";
    this.#preview.clearLayers();
    this.#handles.clearLayers();
    if (!name) return;
    $("editor-help").textContent = this.#draft.help;
    $("editor-undo").hidden = name !== "keep_out";
    this.#retap([]);
    $("plan").scrollIntoView({ block: "nearest" });
  }

  #tap(latlng) {
    if (!this.#draft) return;
    const { taps, mostTaps } = this.#draft;
    if (taps.length === mostTaps && mostTaps > 2) return;
    this.#retap([...(taps.length < mostTaps ? taps : []), this.#map.frame.metres(latlng).map(tenths)]);
  }

  #retap(taps) {
    this.#draft.taps = taps;
    this.#handles.clearLayers();
    taps.forEach((tap, index) => {
      const icon = L.divIcon({ className: "handle", iconSize: [28, 28] });
      const handle = L.marker(this.#map.frame.degrees(tap), { icon, draggable: true, zIndexOffset: 1000 });
      handle.addTo(this.#handles).on("drag", ({ latlng }) => {
        taps[index] = this.#map.frame.metres(latlng).map(tenths);
        this.#moved();
      });
    });
    this.#moved();
  }

  #moved() {
    this.#draft.tapped?.();
    $("editor-fields").replaceChildren(...this.#draft.fields(() => this.#redraw()));
    this.#redraw();
  }

  #redraw() {
    if (!this.#draft.taps.length) this.#handles.clearLayers();
    this.#preview.clearLayers();
    for (const shape of this.#draft.shapes(this.#map)) this.#preview.addLayer(shape);
    $("editor-send").disabled = !this.#draft.order;
    clearTimeout(this.#checkTimer);
    this.#checkTimer = this.#draft.order && setTimeout(() => this.#check(), CHECK_DELAY_MS);
    if (!this.#draft.order) $("editor-error").textContent = "";
  }

  // The station checks the draft as it changes, by the rules that it applies to an order. Returns whether it passed.
  async #check() {
    const timer = this.#checkTimer;
    const error = await post("api/orders/check", { ...this.#draft.order[0], ...this.#basis }).then(() => null, (error) => error);
    if (timer !== this.#checkTimer) return false; // The draft has changed meanwhile.
    $("editor-error").textContent = error?.message ?? "";
    $("editor-send").disabled = Boolean(error?.status); // Without an answer, it may be tried again.
    return !error;
  }

  async #confirm(text) {
    const title = `Send to ${counted(this.#live.units.size, "unit")}?`;
    return confirmed(title, `${text} A unit that is out of range gets this when it returns.`, "Send");
  }

  async #send() {
    const [[change, text], basis] = [this.#draft.order, this.#basis];
    if (!(await this.#check()) || !(await this.#confirm(text))) return;
    try {
      await post("api/orders", { ...change, ...basis });
      this.close();
    } catch (error) {
      $("editor-error").textContent = error.message;
    }
  }

  async #sendConfig() {
    const { orders, mission } = this.#live;
    const wind = orders.unsent.wind ? ` The wind is ${windText(orders.wind)}.` : "";
    if (!(await this.#confirm(`The units get the ${formatParts(Object.keys(orders.unsent))} in the station's config.${wind}`))) return;
    await post("api/orders", { ...orders.unsent, mission: mission.id, version: orders.version }).catch((error) =>
      confirmed("Not sent", error.message, "Close"),
    );
  }
}
