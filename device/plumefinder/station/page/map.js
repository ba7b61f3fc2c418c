// The map: zones, leaks and units, over the canvas of ground.js.
import { $, element, fill, setText } from "./dom.js";
import { areaCorners, ellipseCorners, Frame } from "./frame.js";
import { BACKGROUND_COLOUR, drawGround, GAS_COLOURS, GAS_STEPS_PPM } from "./ground.js";
import { placeLabels } from "./labels.js";
import { getAlarmKey, isAcknowledged } from "./sound.js";
import { spanText, windText } from "./words.js";

const VIEW_MARGIN_PX = 10;

export class SiteMap {
  leaflet = L.map("map", {
    attributionControl: false,
    zoomControl: false,
    doubleClickZoom: false,
    zoomAnimation: false,
    zoomSnap: 0,
    minZoom: 9,
    maxZoom: 25,
  }).setView([0, 0], 19);
  frame = new Frame(null);
  #canvas = element("canvas");
  #shapes = L.layerGroup().addTo(this.leaflet);
  #markers = new Map();
  #leaks = [];
  #drawn = {};
  #isFitted = false; // Until the map is moved by hand, it is fitted again when its room changes.
  #tiles = null;
  #scene = null;
  #selected = null;
  #onSelect;

  constructor(onSelect) {
    this.#onSelect = onSelect;
    this.leaflet.createPane("ground").append(this.#canvas);
    this.leaflet.createPane("ellipses");
    L.control.zoom({ position: "bottomright" }).addTo(this.leaflet);
    L.control.scale({ imperial: false }).addTo(this.leaflet);
    this.leaflet.on("moveend zoom", () => this.drawGround());
    this.leaflet.on("movestart", () => (this.#isFitted = false));
    new ResizeObserver(() => {
      const wasFitted = this.#isFitted;
      this.leaflet.invalidateSize({ pan: false });
      if (wasFitted) this.fit();
    }).observe($("map"));
    $("fit").onclick = () => this.fit();
  }

  get #area() {
    return this.#scene.orders.area ?? this.#scene.estimate?.area;
  }

  // Returns the alarms that have a banner and a position: active ones, and ended ones that are not acknowledged.
  #listMarkedAlarms() {
    const { units, alarms, isPast } = this.#scene;
    const hasBanner = (alarm) =>
      units.get(alarm.unit)?.contact !== "dismissed" && (alarm.end_s === null || !isAcknowledged(getAlarmKey(alarm)));
    return alarms.filter((alarm) => alarm.position_m && (isPast ? alarm.end_s === null : hasBanner(alarm)));
  }

  // Returns the positions in metres that "Show all" includes: the leaks, the units and the marked alarms' peaks.
  #listPositions() {
    const { units, estimate, isPast } = this.#scene;
    const isShown = (unit) => isPast || unit?.contact !== "dismissed";
    const unitsM = [...units.values()].filter(isShown).map((unit) => unit.place_m).filter(Boolean);
    const alarmsM = this.#listMarkedAlarms().map((alarm) => alarm.position_m);
    return [...unitsM, ...alarmsM, ...estimate.sources.map((source) => [source.east_m, source.north_m])];
  }

  // A fitted map follows the team. One that was moved by hand is fitted again only for a new alarm or silence.
  #keepInView() {
    const scene = this.#scene;
    const urgent = [...scene.units.values()].filter((unit) => unit.place_m && (scene.isInAlarm(unit) || unit.contact === "silent"));
    const alarms = this.#listMarkedAlarms();
    const isNew = this.#hasChanged("urgent", [urgent.map((unit) => [unit.name, unit.alarm, unit.contact]), alarms.map(getAlarmKey)]);
    const urgentM = [...urgent.map((unit) => unit.place_m), ...alarms.map((alarm) => alarm.position_m)];
    const isFollowing = this.#isFitted && $("editor").hidden;
    const positionsM = isFollowing ? this.#listPositions() : isNew ? urgentM : [];
    const view = L.bounds([VIEW_MARGIN_PX, $("tools").offsetHeight + 2 * VIEW_MARGIN_PX], this.leaflet.getSize().subtract([VIEW_MARGIN_PX, VIEW_MARGIN_PX]));
    if (positionsM.some((pointM) => !view.contains(this.#toPixels(pointM)))) this.fit();
  }

  #toPixels(pointM) {
    return this.leaflet.latLngToContainerPoint(this.frame.degrees(pointM));
  }

  fit() {
    if (!this.#scene) return;
    const pointsM = [...(this.#area ? areaCorners(this.#area) : []), ...this.#listPositions()];
    const bounds = (pointsM.length ? pointsM : [[-50, -50], [50, 50]]).map(this.frame.degrees);
    const padding = { paddingTopLeft: [36, $("wind").offsetTop + 48], paddingBottomRight: [24, 36] };
    this.leaflet.fitBounds(bounds, { ...padding, maxZoom: this.#area ? 25 : 19, animate: false });
    this.#isFitted = true;
  }

  draw(scene, selected) {
    [this.#scene, this.#selected] = [scene, selected];
    const { mission, orders, estimate } = scene;
    if (this.#hasChanged("site", [mission.id, mission.origin, this.#area, scene.tracks.size > 0])) {
      this.frame = new Frame(mission.origin);
      this.#drawn.shapes = null;
      this.fit();
    }
    if (mission.tiles_url && mission.origin) {
      this.#tiles ??= L.tileLayer(mission.tiles_url, { maxNativeZoom: 19, maxZoom: 25 }).addTo(this.leaflet);
    }
    const alarmsM = this.#listMarkedAlarms().map((alarm) => alarm.position_m);
    if (this.#hasChanged("shapes", [orders, this.#area, alarmsM, estimate?.sources, estimate?.flammable_zones_m])) {
      this.#drawShapes();
    }
    this.#keepInView();
    this.#drawUnits();
    this.#placeLabels();
    drawLegend(estimate.seeks_another);
    setText($("wind-text"), `${orders.unsent.wind ? "Wind, not sent" : "Ordered wind"}: ${windText(orders.wind)}`);
    $("wind-arrow").hidden = orders.wind.from_deg === null;
    $("wind-arrow").style.rotate = `${orders.wind.from_deg ?? 0}deg`;
  }

  polygon(cornersM, className, pane = "overlayPane") {
    return L.polygon(cornersM.map(this.frame.degrees), { className, pane, interactive: false, smoothFactor: 0 });
  }

  label(pointM, className, ...children) {
    const icon = L.divIcon({ className: "", iconSize: [0, 0], html: element("div", className, ...children) });
    return L.marker(this.frame.degrees(pointM), { icon, interactive: false, keyboard: false });
  }

  #hasChanged(name, content) {
    const [before, now] = [this.#drawn[name], JSON.stringify(content)];
    this.#drawn[name] = now;
    return before !== now;
  }

  drawGround() {
    if (this.#scene) drawGround(this.#canvas, this.leaflet, this.frame, this.#scene, this.#selected);
  }

  #drawShapes() {
    const { orders, estimate } = this.#scene;
    const shapes = (estimate?.flammable_zones_m ?? []).map((zone) => this.polygon(zone, "flammable"));
    if (this.#area) shapes.push(this.polygon(areaCorners(this.#area), "area"));
    orders.keep_out.forEach(({ corners_m: corners }, index) => {
      const middle = [0, 1].map((axis) => corners.reduce((sum, corner) => sum + corner[axis], 0) / corners.length);
      shapes.push(this.polygon(corners, "keep-out"), this.label(middle, "zone-name", `Keep out ${index + 1}`));
    });
    shapes.push(...this.#listMarkedAlarms().map((alarm) => this.label(alarm.position_m, "alarm-peak", "▲")));
    this.#leaks = [];
    for (const source of estimate?.sources ?? []) {
      const standing = source.located ? "located" : "guess";
      const parts = [element("b", "", "+"), element("span", "", `Leak ${source.mark}`)];
      shapes.push(this.polygon(ellipseCorners(source), `ellipse ${standing}`, "ellipses"));
      shapes.push(this.label([source.east_m, source.north_m], `leak ${standing}`, ...parts).setZIndexOffset(900));
      this.#leaks.push({ node: parts[1], source });
    }
    this.#shapes.clearLayers();
    for (const shape of shapes) this.#shapes.addLayer(shape);
  }

  #placeLabels() {
    const leaks = this.#leaks.map(({ node, source }) => {
      const size = L.bounds(ellipseCorners(source).map((cornerM) => this.#toPixels(cornerM))).getSize();
      return { node, point: this.#toPixels([source.east_m, source.north_m]), radii: [size.x / 2, size.y / 2] };
    });
    const units = [...this.#markers.values()].map((marker) => ({
      node: marker.getElement().firstChild.lastChild,
      point: this.leaflet.latLngToContainerPoint(marker.getLatLng()),
    }));
    placeLabels(leaks, units, this.leaflet.getSize());
  }

  #drawUnits() {
    const scene = this.#scene;
    for (const [name, marker] of this.#markers) {
      if (scene.units.get(name)?.place_m) continue;
      marker.remove();
      this.#markers.delete(name);
    }
    for (const [name, unit] of scene.units) {
      const placeM = unit.place_m;
      if (!placeM) continue;
      if (!this.#markers.has(name)) {
        const marker = this.label(placeM, "", element("i"), element("span")).addTo(this.leaflet);
        marker.getElement().firstChild.onclick = () => this.#onSelect(name);
        this.#markers.set(name, marker);
      }
      const face = this.#markers.get(name).setLatLng(this.frame.degrees(placeM)).getElement().firstChild;
      // A unit that has lost its fix still reads gas, but is no longer where its marker is.
      const timeS = unit.read_s === null ? unit.placed_s : Math.min(unit.read_s, unit.placed_s ?? Infinity);
      const freshness = scene.freshness(unit, timeS);
      const isOld = ["stale", "lost"].includes(freshness);
      const isNamed = scene.units.size <= 12 || name === this.#selected || unit.alarm !== "none";
      face.className = `unit ${unit.kind} ${freshness} alarm-${unit.alarm}`;
      face.style.setProperty("--unit", unit.colour);
      face.lastChild.hidden = !isNamed;
      setText(face.lastChild, isOld && timeS ? `${name} · ${spanText(scene.ageS(unit, timeS))} old` : name);
    }
  }
}

function drawLegend(seeksAnother) {
  const key = (className, text, colour) => {
    const swatch = element("i", className);
    if (colour) swatch.style.background = colour;
    return element("span", "", swatch, text);
  };
  const gas = GAS_COLOURS.map((colour, shade) => ["gas", `${shade ? GAS_STEPS_PPM[shade - 1] : "above it"}`, colour]);
  gas.at(-1)[1] += " ppm";
  const keys = [
    ["gas thin", "background", BACKGROUND_COLOUR],
    ...gas,
    ["posterior", seeksAnother ? "where another could hide" : "where a leak could be"],
    ["ellipse", "95% ellipse"],
    ["flammable", "may be flammable"],
    ["alarm-key", "alarm's peak"],
    ["keep-out", "keep out"],
    ["area", "area"],
  ];
  fill($("legend"), keys, (parts) => key(...parts));
}
