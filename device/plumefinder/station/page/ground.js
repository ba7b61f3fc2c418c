// The map's canvas: a grid in metres, the posterior, and the tracks coloured by gas. Too many things for markers.
import { blankCanvas } from "./dom.js";

export const BACKGROUND_COLOUR = "#a3b1bf";
export const GAS_COLOURS = ["#f5d63d", "#fbaa29", "#f3722c", "#d62839", "#9d0b5e", "#3c0a5e"];
export const GAS_STEPS_PPM = [30, 100, 300, 1000, 3000]; // Where each colour ends.
const LONGEST_STRIDE_M = 25; // Further apart, two readings are not joined: the way between is unknown.
const LEAST_GRID_PIXELS = 60;

function drawGrid(pen, size, southWest, northEast, pixel) {
  const leastM = (LEAST_GRID_PIXELS * (northEast[0] - southWest[0])) / size.x;
  const decade = 10 ** Math.floor(Math.log10(leastM));
  const stepM = decade * [1, 2, 5, 10].find((factor) => factor * decade >= leastM);
  if (!(stepM > 0)) return;
  [pen.strokeStyle, pen.fillStyle, pen.lineWidth] = ["#17212b16", "#66737f", 1];
  for (const axis of [0, 1]) {
    for (let line = Math.ceil(southWest[axis] / stepM); line * stepM < northEast[axis]; line++) {
      const [x, y] = pixel(line * stepM, line * stepM).map((value) => Math.round(value) + 0.5);
      const label = `${+(line * stepM).toFixed(2)} ${"EN"[axis]}`;
      pen.strokeRect(...(axis ? [-1, y, size.x + 2, 0] : [x, -1, 0, size.y + 2]));
      pen.fillText(label, ...(axis ? [4, y - 3] : [x + 3, size.y - 5]));
    }
  }
}

function drawPosterior(pen, samplesM, pixel) {
  pen.fillStyle = "#1d7fe030";
  for (const sample of samplesM) {
    pen.beginPath();
    pen.arc(...pixel(...sample), 3, 0, 2 * Math.PI);
    pen.fill();
  }
}

function drawTracks(pen, scene, selected, pixel) {
  const paths = [BACKGROUND_COLOUR, ...GAS_COLOURS].map((colour) => [colour, new Path2D()]);
  const chosen = new Path2D();
  for (const [name, points] of scene.tracks) {
    const backgroundPpm = scene.units.get(name)?.background_ppm ?? 0;
    let last = null;
    for (const [, eastM, northM, ppm] of points) {
      const [x, y] = pixel(eastM, northM);
      const shade = ppm <= backgroundPpm ? 0 : 1 + GAS_STEPS_PPM.filter((step) => ppm >= step).length;
      if (last && shade <= last.shade && Math.abs(x - last.x) + Math.abs(y - last.y) < 2) continue;
      const from = last && Math.hypot(eastM - last.eastM, northM - last.northM) < LONGEST_STRIDE_M ? last : { x, y };
      for (const path of name === selected ? [paths[shade][1], chosen] : [paths[shade][1]]) {
        path.moveTo(from.x, from.y);
        path.lineTo(x + 0.01, y);
      }
      last = { x, y, eastM, northM, shade };
    }
  }
  if (scene.units.has(selected)) {
    [pen.strokeStyle, pen.lineWidth] = [`${scene.units.get(selected).colour}40`, 11];
    pen.stroke(chosen);
  }
  paths.forEach(([colour, path], shade) => {
    [pen.strokeStyle, pen.lineWidth] = [colour, shade ? 5 : 1.5];
    pen.stroke(path);
  });
}

export function drawGround(canvas, map, frame, scene, selected) {
  const [size, bounds] = [map.getSize(), map.getBounds()];
  L.DomUtil.setPosition(canvas, map.containerPointToLayerPoint([0, 0]));
  [canvas.style.width, canvas.style.height] = [`${size.x}px`, `${size.y}px`];
  const pen = blankCanvas(canvas, size.x, size.y);
  const [southWest, northEast] = [bounds.getSouthWest(), bounds.getNorthEast()].map(frame.metres);
  const pixel = (eastM, northM) => [
    (size.x * (eastM - southWest[0])) / (northEast[0] - southWest[0]),
    (size.y * (northEast[1] - northM)) / (northEast[1] - southWest[1]),
  ];
  drawGrid(pen, size, southWest, northEast, pixel);
  drawTracks(pen, scene, selected, pixel);
  drawPosterior(pen, scene.estimate.samples_m, pixel);
}
