// Each unit's gas over time, on a logarithmic scale. Where there were no readings, there is no line.
import { $, blankCanvas } from "./dom.js";
import { clockText, whole } from "./words.js";

const MARGIN = { left: 48, right: 8, top: 8, bottom: 20 };
const TICKS_S = [10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];
const THINNED_POINTS = 300; // Older points are further apart, though nothing is missing between them.

export function drawChart(scene, selected) {
  const canvas = $("chart");
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const pen = blankCanvas(canvas, width, height);
  const [right, bottom, endS] = [width - MARGIN.right, height - MARGIN.bottom, scene.nowS];
  const firstS = Math.min(endS - 30, ...[...scene.tracks.values()].map((points) => points[0][0]));
  const startS = Math.max(scene.isPast ? -Infinity : endS - Number($("span").value), firstS);
  const series = [...scene.units.values()]
    .map((unit) => [unit, (scene.tracks.get(unit.name) ?? []).filter(([timeS]) => timeS >= startS)])
    .sort(([one], [other]) => (one.name === selected) - (other.name === selected));
  const peakPpm = series.reduce((peak, [, points]) => Math.max(peak, ...points.map((point) => point[3])), 100);
  const decades = Math.min(Math.log10(Math.max(peakPpm, scene.mission.alarms_ppm.high ?? 0)) + 0.3, 6.3);
  const floor = series.length && series.every(([unit]) => unit.background_ppm > 10) ? 1 : 0; // Below it is noise.
  const share = (ppm) => Math.min((Math.log10(Math.max(ppm, 10 ** floor)) - floor) / (decades - floor), 1);
  const x = (timeS) => MARGIN.left + ((right - MARGIN.left) * (timeS - startS)) / (endS - startS);
  const y = (ppm) => bottom - (bottom - MARGIN.top) * share(ppm);

  [pen.strokeStyle, pen.fillStyle, pen.textAlign] = ["#17212b16", "#66737f", "right"];
  for (let decade = floor; decade <= decades; decade++) {
    pen.strokeRect(MARGIN.left, y(10 ** decade), right - MARGIN.left, 0);
    pen.fillText((decade === floor ? "≤" : "") + whole(10 ** decade), MARGIN.left - 5, y(10 ** decade) + 4);
  }
  pen.textAlign = "center";
  const leastTickS = ((endS - startS) * 90) / width;
  const tickS = TICKS_S.find((seconds) => seconds >= leastTickS) ?? leastTickS;
  for (let timeS = Math.ceil(startS / tickS) * tickS; x(timeS) < right - 20; timeS += tickS) {
    pen.strokeRect(x(timeS), MARGIN.top, 0, bottom - MARGIN.top);
    pen.fillText(clockText(timeS), x(timeS), height - 5);
  }

  for (const [unit, points] of series) {
    const longestGapS = Math.max(unit.stale_after_s, (endS - firstS) / THINNED_POINTS);
    const isFaint = scene.units.has(selected) && unit.name !== selected;
    [pen.strokeStyle, pen.lineWidth] = [unit.colour + (isFaint ? "30" : "d0"), 1.25];
    pen.beginPath();
    points.forEach(([timeS, , , level], index) => {
      if (unit.has_only_hits) {
        if (level) pen.rect(x(timeS), bottom - 12, 0, 12);
        return;
      }
      if (!index || timeS - points[index - 1][0] > longestGapS) pen.moveTo(x(timeS) - 0.1, y(level));
      pen.lineTo(x(timeS), y(level));
    });
    pen.stroke();
  }

  [pen.strokeStyle, pen.fillStyle, pen.lineWidth, pen.textAlign] = ["#c1121f", "#c1121f", 1, "left"];
  pen.setLineDash([4, 5]);
  for (const [name, ppm] of Object.entries(scene.mission.alarms_ppm)) {
    pen.strokeRect(MARGIN.left, y(ppm), right - MARGIN.left, 0);
    pen.fillText(`${name} alarm`, MARGIN.left + 4, y(ppm) + (name === "low" ? 11 : -3));
  }
}
