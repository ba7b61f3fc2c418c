// Metres east and north of the mission's origin, to the map's degrees and back. Only drawing depends on it.
const RADIUS_M = 6378137;
const ECCENTRICITY_SQUARED = 0.00669438; // WGS 84.
export const RADIANS = Math.PI / 180;

export class Frame {
  constructor(origin) {
    this.origin = origin ?? { latitude: 0, longitude: 0 };
    const squash = 1 - ECCENTRICITY_SQUARED * Math.sin(this.origin.latitude * RADIANS) ** 2;
    this.eastMPerDeg = (RADIANS * RADIUS_M * Math.cos(this.origin.latitude * RADIANS)) / Math.sqrt(squash);
    this.northMPerDeg = (RADIANS * RADIUS_M * (1 - ECCENTRICITY_SQUARED)) / squash ** 1.5;
  }

  degrees = ([eastM, northM]) => [
    this.origin.latitude + northM / this.northMPerDeg,
    this.origin.longitude + eastM / this.eastMPerDeg,
  ];

  metres = ({ lat, lng }) => [
    (lng - this.origin.longitude) * this.eastMPerDeg,
    (lat - this.origin.latitude) * this.northMPerDeg,
  ];
}

export const areaCorners = ({ east_m: [west, east], north_m: [south, north] }) => [
  [west, south],
  [east, south],
  [east, north],
  [west, north],
];

export function ellipseCorners({ east_m: eastM, north_m: northM, ellipse }) {
  const [sin, cos] = [Math.sin(ellipse.major_axis_deg * RADIANS), Math.cos(ellipse.major_axis_deg * RADIANS)];
  return Array.from({ length: 60 }, (_, step) => {
    const along = ellipse.semi_major_m * Math.cos(6 * step * RADIANS);
    const across = ellipse.semi_minor_m * Math.sin(6 * step * RADIANS);
    return [eastM + along * sin + across * cos, northM + along * cos - across * sin];
  });
}
