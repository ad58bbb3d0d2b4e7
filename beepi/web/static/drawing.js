// What the charts share. Text enters the page only as text nodes.

export const $ = (id) => document.getElementById(id);
const MARGIN = { left: 36, right: 6, top: 18, bottom: 22 };

export function html(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

export function draw(parent, tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return parent.appendChild(element);
}

export const centred = (svg, x, y, text) => draw(svg, "text", { x, y, "text-anchor": "middle" }, text);
export const tile = (label, figure, note = "") => html("div", "", html("dt", "", label), html("dd", "", html("b", "", figure), note));

export const scale = (from, to, start, end) => (value) => start + ((value - from) / (to - from)) * (end - start);

// Empties a chart, and gives its picture and the edges of its plot.
export function frame(chart) {
  const { clientWidth: width, clientHeight: height } = chart;
  chart.replaceChildren();
  const svg = draw(chart, "svg", { width, height, "aria-hidden": true });
  return { svg, left: MARGIN.left, right: width - MARGIN.right, top: MARGIN.top, bottom: height - MARGIN.bottom };
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((multiple) => multiple * power >= least);
}

const levelText = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format;

// Rules the plot at up to `lines` round levels above 0, and gives the scale.
export function markLevels({ svg, left, right, top, bottom }, least, most, lines) {
  const step = roundStep(most / lines);
  const y = scale(least * 1.05, most * 1.05, bottom, top);
  for (let n = Math.ceil(least / step); n * step <= most * 1.05; n++) {
    const level = y(n * step);
    draw(svg, "line", { class: "rule", x1: left, x2: right, y1: level, y2: level });
    draw(svg, "text", { x: left - 6, y: level + 4, "text-anchor": "end" }, levelText(Math.abs(n * step)));
  }
  return y;
}

export function markChanges({ svg, left, right, top, bottom }, changes, x) {
  let free = left;
  for (const { at, label } of changes) {
    draw(svg, "line", { class: "change", x1: x(at), x2: x(at), y1: top - 2, y2: bottom });
    const middle = Math.min(Math.max(x(at), left + 32), right - 32);
    if (middle - 32 < free) continue;
    centred(svg, middle, top - 6, `new ${label}`);
    free = middle + 36;
  }
}

// A flag where each alert began, and a bar along the top while it lasted.
export function markAlerts({ svg, top, bottom }, alerts, from, to, x) {
  for (const { start, end, text } of alerts) {
    const [left, right] = [Math.max(start, from), Math.min(end, to)].map(x);
    const flag = start >= from ? `M${left},${bottom}V${top}m0,6l-5,-9h10z` : "";
    draw(draw(svg, "path", { class: "alerted", d: `M${left},${top}H${Math.max(left, right)}${flag}` }), "title", {}, text);
  }
}

// Gives the function that outlines a place on the chart, and says below it what is there.
export function cursorOn(chart, hint = "") {
  const cursor = draw(chart.firstChild, "path", { class: "cursor" });
  const readout = Object.assign($(`${chart.id}-readout`), { textContent: hint });
  return (outline, text) => {
    cursor.setAttribute("d", outline);
    readout.textContent = text;
  };
}

// How the reader got to their place on each chart, so that drawing it again does not lose it.
const readings = new Map();
export const forgetReadings = () => readings.clear();

// Sends touches and the mouse to `point(x, y)`, and the arrow keys to `move(dx, dy)`. Gives a `move` for buttons.
export function listen(chart, point, move) {
  const follow = ({ at, way }) => (at ? point(...at) : move(...way));
  const read = (step) => {
    readings.set(chart, [...(step.at ? [] : readings.get(chart) ?? []), step]);
    follow(step);
  };
  queueMicrotask(() => readings.get(chart)?.forEach(follow));
  chart.onpointerdown = chart.onpointermove = (event) => {
    const box = chart.getBoundingClientRect();
    read({ at: [event.clientX - box.left, event.clientY - box.top] });
  };
  chart.onkeydown = (event) => {
    const far = 1e6;
    const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1], Home: [-far, 0], End: [far, 0] };
    if (!way[event.key] || event.altKey) return;
    event.preventDefault();
    read({ way: way[event.key] });
  };
  return (...way) => read({ way });
}

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export function listEvents(list, events, most = 8) {
  const items = events.slice(-most).map(([when, what]) => html("li", "", html("b", "", when), ` ${what}`));
  if (events.length > most) items.unshift(html("li", "muted", `${events.length - most} earlier ones are marked above.`));
  list.replaceChildren(...items);
}
