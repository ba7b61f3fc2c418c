// Places the map's labels so that they hide no leak, and as little as possible of the markers and of each other.
const MARKER_RADIUS_PX = 11;
const LEAK_RADIUS_PX = 16;
const MAX_ELLIPSE_RADIUS_PX = 70; // A label may lie inside a larger ellipse.
const UNIT_GAPS_PX = [13, 30, 50, 75];
const DIRECTIONS = [[1, 0], [-1, 0], [0, -1], [0, 1], [1, -1], [-1, -1], [1, 1], [-1, 1]];
const WEIGHTS = { leak: 1000, outside: 20, label: 10, ellipse: 2 }; // Cost of each square pixel of overlap.

const buildBox = ({ x, y }, halfWidth, halfHeight = halfWidth) => ({
  left: x - halfWidth,
  right: x + halfWidth,
  top: y - halfHeight,
  bottom: y + halfHeight,
});

const computeOverlap = (one, other) =>
  Math.max(Math.min(one.right, other.right) - Math.max(one.left, other.left), 0) *
  Math.max(Math.min(one.bottom, other.bottom) - Math.max(one.top, other.top), 0);

// `leaks` are { node, point, radii } and `units` are { node, point }, in pixels of a map of `size`.
export function placeLabels(leaks, units, size) {
  const view = { left: 0, top: 0, right: size.x, bottom: size.y };
  const limitRadius = (radius) => Math.max(Math.min(radius, MAX_ELLIPSE_RADIUS_PX), LEAK_RADIUS_PX);
  const obstacles = [
    ...leaks.map(({ point }) => [buildBox(point, LEAK_RADIUS_PX), WEIGHTS.leak]),
    ...leaks.map(({ point, radii }) => [buildBox(point, ...radii.map(limitRadius)), WEIGHTS.ellipse]),
    ...units.map(({ point }) => [buildBox(point, MARKER_RADIUS_PX), WEIGHTS.label]),
  ];
  const labels = [
    ...leaks.map((leak) => ({ ...leak, gaps: [leak.radii.map((radius) => limitRadius(radius) + 2)] })),
    ...units.filter(({ node }) => !node.hidden).map((unit) => ({ ...unit, gaps: UNIT_GAPS_PX.map((gap) => [gap, gap]) })),
  ].map((label) => ({ ...label, half: [label.node.offsetWidth / 2, label.node.offsetHeight / 2] }));

  for (const { node, point, gaps, half } of labels) {
    const candidates = gaps.flatMap((gap) =>
      DIRECTIONS.map((direction) => {
        const [x, y] = direction.map((sign, axis) => sign * (gap[axis] + half[axis]));
        const box = buildBox({ x: point.x + x, y: point.y + y }, ...half);
        const outsideCost = WEIGHTS.outside * (4 * half[0] * half[1] - computeOverlap(box, view));
        const cost = obstacles.reduce((sum, [other, weight]) => sum + weight * computeOverlap(box, other), outsideCost);
        return { box, cost: Math.round(cost) + 20 * gap[0] };
      }),
    );
    const { box } = candidates.reduce((best, candidate) => (candidate.cost < best.cost ? candidate : best));
    [node.style.left, node.style.top] = [`${box.left - point.x}px`, `${box.top - point.y}px`];
    obstacles.push([box, WEIGHTS.label]);
  }
}
