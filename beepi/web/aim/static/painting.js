// Draws the picture, the settings and what the counter saw. Shapes differ as well as colours.

import { clamp } from "/static/drawing.js";

const LINE = "#ff66ff";
const MARKS = { moving: "#3ce63c", still: "#28aaff", rejected: "#ff4c4c" };

/** `part` is the [left, top, width, height] of the picture that fills the canvas. */
export function paint(canvas, { picture, size, part, view, ruler, found, marks = [], passages = [] }) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const scale = width / part[2];
  const at = ([x, y]) => [(x - part[0]) * scale, (y - part[1]) * scale];
  const drawPicture = () => pen.drawImage(picture, ...at([0, 0]), size[0] * scale, size[1] * scale);

  function path(points, closed) {
    const shape = new Path2D();
    for (const point of points) shape.lineTo(...at(point));
    if (closed) shape.closePath();
    return shape;
  }

  function stroke(shape, colour, thickness) {
    for (const [style, lineWidth] of [["#000a", thickness + 1.5], [colour, thickness]]) {
      Object.assign(pen, { strokeStyle: style, lineWidth }).stroke(shape);
    }
  }

  function label(text, x, y) {
    Object.assign(pen, { font: "bold 13px system-ui", textAlign: "center", textBaseline: "middle" });
    const half = pen.measureText(text).width / 2 + 6;
    [x, y] = [clamp(x, half, width - half), clamp(y, 10, height - 10)];
    Object.assign(pen, { fillStyle: LINE }).fillRect(x - half, y - 10, 2 * half, 20);
    Object.assign(pen, { fillStyle: "#000" }).fillText(text, x, y + 1);
  }

  drawPicture();
  const areas = view.mask.map((corners) => path(corners, true));
  if (areas.length) Object.assign(pen, { fillStyle: "#000a" }).fillRect(0, 0, width, height);
  for (const area of areas) {
    pen.save();
    pen.clip(area, "evenodd");
    drawPicture();
    pen.restore();
  }
  for (const area of areas) stroke(area, "#fff", 1.5);

  pen.setLineDash([8, 6]);
  for (const line of ruler ? [] : found) stroke(path(line), LINE, view.entrance ? 1.5 : 3);
  pen.setLineDash([]);
  if (view.entrance && !ruler) stroke(path(view.entrance), LINE, 3);
  if (ruler) stroke(path(ruler), "#ffc933", 2);

  for (const [column, row, length, state] of marks) {
    const [x, y] = at([column, row]);
    const reach = state === "rejected" ? 4 : Math.max(4, 0.6 * length * scale);
    const shape = new Path2D(state === "rejected" ? `M${x - 4} ${y - 4}l8 8m0 -8l-8 8` : "");
    if (state === "moving") shape.arc(x, y, reach, 0, 2 * Math.PI);
    if (state === "still") shape.rect(x - reach, y - reach, 2 * reach, 2 * reach);
    stroke(shape, MARKS[state], state === "moving" ? 2 : 1.5);
  }
  for (const [, x, y, way] of passages) label(way.toUpperCase(), ...at([x, y]));
}

/** From the server's base64. */
export function decode(webp) {
  const bytes = Uint8Array.from(atob(webp), (letter) => letter.charCodeAt(0));
  return createImageBitmap(new Blob([bytes], { type: "image/webp" }));
}
