// Plane geometry. A point is [x, y] in the pixels of the camera's picture.

import { clamp } from "/static/drawing.js";

export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
export const distance = ([a, b]) => Math.hypot(b[0] - a[0], b[1] - a[1]);
export const centre = (points) =>
  [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
export const inside = (point, size) => point.map((value, axis) => clamp(Math.round(value), 0, size[axis]));

/** The points moved together, as far as the picture allows. */
export function shifted(points, by, size) {
  const step = by.map((wanted, axis) => {
    const values = points.map((point) => point[axis]);
    return clamp(Math.round(wanted), -Math.min(...values), size[axis] - Math.max(...values));
  });
  return points.map(([x, y]) => inside([x + step[0], y + step[1]], size));
}
