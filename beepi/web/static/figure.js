// Saves a chart as a figure that stands alone: one size and a light ground, whatever the screen.

import { $, draw } from "./drawing.js";
import { SHADES, shade } from "./season.js";

const MARGIN = { left: 36, right: 24, top: 64 }, LINE = 20, PNG_SCALE = 3;
const STYLES = [
  "fill", "stroke", "stroke-width", "stroke-dasharray", "stroke-linecap", "stroke-linejoin", "opacity", "shape-rendering",
];
const BOX = "M0,-11h16v12h-16z";
const KEYS = [
  ["line", "Moving bees", "M0,-5h16"], ["band", "Middle 80% of the week before"], ["in", "In"], ["out", "Out"],
  ["interval", "95% interval, for sampling only", "M8,-12v14"], ["dark", "Dark"], ["failed", "Blind or failed"], ["none", "Not known"],
  ["alerted", "Alert", "M8,0l-5,-9h10z"], ["change", "Change of model or view", "M8,-12v15"],
];

// `about` has the hive, dates, notes and file name. `redraw` paints every chart afresh.
export async function saveFigure(chart, type, about, redraw) {
  const scrolled = scrollY;
  document.documentElement.classList.add("as-figure");
  redraw();
  const svg = complete(chart, about);
  const text = new XMLSerializer().serializeToString(svg);
  document.documentElement.classList.remove("as-figure");
  redraw();
  scrollTo(scrollX, scrolled);
  let href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
  if (type === "png") href = await rasterised(href);
  Object.assign(document.createElement("a"), { href, download: `${about.file}.${type}` }).click();
}

function complete(chart, { hive, dates, notes }) {
  const svg = chart.firstChild, { clientWidth: width, clientHeight: height } = chart;
  const { title, across, up } = chart.dataset;
  for (const part of svg.querySelectorAll(".cursor, .chosen")) part.remove();
  const keys = KEYS.filter(([look]) => svg.querySelector(`.${look}`));
  const write = (text, x, y, more) => draw(svg, "text", { x, y, ...more }, text);
  const heading = write(`${title}: ${hive}`, 0, -36, { class: "heading" });
  write([dates, `time zone ${$("zone").textContent}`, ...notes].join(" · "), 0, -14);
  write(up, -height / 2, -12, { transform: "rotate(-90)", "text-anchor": "middle" });
  write(across, width / 2, height + 16, { "text-anchor": "middle" });

  let x = 0, y = height + 2.2 * LINE;
  if (chart.id === "season") {
    x = write("0", 0, y).getComputedTextLength() + 6;
    for (let level = 0; level <= SHADES; level++, x += 6) draw(svg, "path", { d: `M${x},${y - 11}h7v12h-7z` }).style.fill = shade(level);
    x += write(`${$("season-top").textContent} or more; blank is no record`, x + 6, y).getComputedTextLength() + 24;
  }
  for (const [look, label, d = BOX] of keys) {
    if (x > width - 200) [x, y] = [0, y + LINE];
    draw(svg, "path", { class: look, d, transform: `translate(${x},${y})` });
    x += write(label, x + 22, y).getComputedTextLength() + 40;
  }
  const box = { x: -MARGIN.left, y: -MARGIN.top, width: MARGIN.left + Math.max(width, heading.getComputedTextLength()) + MARGIN.right, height: MARGIN.top + y + LINE };
  svg.prepend(draw(svg, "title", {}, heading.textContent), $("patterns").firstChild.cloneNode(true), draw(svg, "rect", { ...box, fill: "white" }));
  return standalone(svg, box);
}

// A copy with each style as an attribute, and colours in the notation that drawing programs read.
function standalone(svg, box) {
  const plain = (value) => value.replaceAll('"', "").replace(/color\(srgb (.*)\)/, (_, parts) => `rgb(${parts.split(" ").map((part) => Math.round(255 * part))})`);
  const copy = svg.cloneNode(true), copies = copy.querySelectorAll("*");
  svg.querySelectorAll("*").forEach((element, i) => {
    const style = getComputedStyle(element);
    copies[i].removeAttribute("style");
    for (const name of element.tagName === "text" ? ["fill", "font-size", "font-weight"] : STYLES) copies[i].setAttribute(name, plain(style.getPropertyValue(name)));
  });
  const attributes = { width: box.width, height: box.height, viewBox: Object.values(box).join(" "), "font-family": "sans-serif", "aria-hidden": false };
  for (const [name, value] of Object.entries(attributes)) copy.setAttribute(name, value);
  return copy;
}

async function rasterised(src) {
  const image = Object.assign(new Image(), { src });
  await image.decode();
  const canvas = new OffscreenCanvas(PNG_SCALE * image.width, PNG_SCALE * image.height);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return URL.createObjectURL(await canvas.convertToBlob());
}
