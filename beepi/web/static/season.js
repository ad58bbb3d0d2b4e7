// The season: a column for each day, a row for each hour on the reader's clock.

import { $, centred, clamp, cursorOn, draw, frame, listEvents, listen, markAlerts, markChanges, scale } from "./drawing.js";
import { STEP, addReach, cautions, counted, figure, findChanges, findGaps, mean, quantile } from "./series.js";
import { clockText, dayOf, dayText, hourOf, now, shortDayText, toDate } from "./times.js";

export const SHADES = 16;
const hourText = (hour) => clockText(new Date(2001, 0, 1, hour) / 1000);

export function shade(level) {
  const part = (200 * level) / SHADES;
  const [from, to, share] = part <= 100 ? ["low", "mid", part] : ["mid", "high", part - 100];
  return `color-mix(in srgb, var(--heat-${to}) ${share}%, var(--heat-${from}))`;
}

// When the clocks go back two hours share a cell, and when they go forward one cell stays empty.
function fillCells(rows, days, to) {
  const cells = days.map(() => Array.from({ length: 24 }, () => ({ points: [] })));
  const columns = new Map(days.map((day, column) => [day, column]));
  const cellAt = (time) => cells[columns.get(dayOf(time))]?.[toDate(time).getHours()];
  for (const row of rows) if (counted(row)) cellAt(row.at)?.points.push(row);
  for (const gap of findGaps(addReach(rows), days[0], to)) {
    if (gap.type === "none") continue;
    for (let at = gap.start; at === gap.start || at < gap.end - 60; at += STEP - (at % STEP)) {
      const cell = cellAt(at);
      if (cell.gap?.type !== "failed") cell.gap = gap;
    }
  }
  for (const cell of cells.flat()) cell.moving = mean(cell.points);
  return cells;
}

function describe({ moving, points, gap }) {
  if (moving === null) return gap?.reason ?? "No capture was recorded";
  const notes = [...cautions(points), gap?.type === "failed" && gap.reason];
  return [`${figure(moving)} moving bees`, ...notes.filter(Boolean)].join(" · ");
}

// Dates the plot, leaving room for hours at its left, and gives the scale of its columns.
export function markDays({ svg, left, right, bottom }, days, chosen) {
  const x = scale(0, days.length, left + 7 * (hourText(12).length - 4), right);
  let free = 0;
  days.forEach((day, column) => {
    const middle = x(column + 0.5);
    if (day === chosen) draw(svg, "path", { class: "chosen", d: `M${middle},${bottom - 1}l5,7h-10z` });
    if (middle < free || middle > right - 16 || (days.length > 70 && toDate(day).getDate() !== 1)) return;
    centred(svg, middle, bottom + 18, shortDayText(day));
    free = middle + 54;
  });
  return x;
}

export function markChangedDays(plot, rows, days, x) {
  const changes = findChanges(rows, days[0]);
  const firstOfEachDay = changes.filter(({ at }, i) => !i || dayOf(at) !== dayOf(changes[i - 1].at));
  markChanges({ ...plot, left: x(0) }, firstOfEachDay, (at) => x(days.indexOf(dayOf(at))));
  return changes;
}

export function showSeason(rows, alerts, days, chosen, open) {
  const [from, to] = [days[0], dayOf(days.at(-1), 1)];
  const cells = fillCells(rows, days, to);
  const most = quantile(cells.flat().filter(counted).map((cell) => cell.moving), 0.99) || 1;
  const chart = $("season");
  const plot = frame(chart);
  const { svg, right, top, bottom } = plot;
  const x = markDays(plot, days, chosen), left = x(0);
  const y = scale(0, 24, top, bottom);
  const box = (column, hour) => `M${x(column).toFixed(1)},${y(hour)}H${x(column + 1).toFixed(1)}V${y(hour + 1)}H${x(column).toFixed(1)}z`;

  const outlines = {}; // one path to a colour, since thousands of shapes would be slow on a phone
  cells.forEach((hours, column) => hours.forEach(({ moving, gap }, hour) => {
    const look = moving === null ? gap?.type : Math.round(SHADES * Math.min(moving / most, 1));
    if (look !== undefined) outlines[look] = (outlines[look] ?? "") + box(column, hour);
  }));
  const group = draw(svg, "g", { class: "cells" });
  for (const [look, d] of Object.entries(outlines)) {
    if (Number.isNaN(+look)) draw(group, "path", { class: look, d });
    else draw(group, "path", { d }).style.fill = shade(+look);
  }
  draw(svg, "path", { class: "rule", fill: "none", d: `M${left},${top}H${right}V${bottom}H${left}z` });
  for (const hour of [0, 6, 12, 18]) draw(svg, "text", { x: left - 6, y: y(hour) + 4, "text-anchor": "end" }, hourText(hour));
  const changes = markChangedDays(plot, rows, days, x);
  markAlerts(plot, alerts, from, Math.min(to - 1, now()), (at) => x(days.indexOf(dayOf(at)) + hourOf(at) / 24));
  $("season-alerts").replaceChildren(...alerts.map(({ item }) => item).reverse());
  $("with-season-alerts").hidden = !alerts.length;
  $("with-season-alerts").firstChild.textContent = `Alerts in this season: ${alerts.length}`;
  listEvents($("season-events"), changes.map(({ at, text }) => [dayText(at), text]), 5);
  $("season-span").textContent = `${dayText(from)} – ${dayText(days.at(-1))}`;
  $("season-top").textContent = `${figure(most)} moving bees`;

  const say = cursorOn(chart, "Touch or point at a day to read it.");
  let column = days.includes(chosen) ? days.indexOf(chosen) : days.length - 1;
  let hour = 12;
  const offer = () => ($("pick-open").textContent = `Open ${dayText(days[column])}`);
  offer();
  function choose(across, down) {
    [column, hour] = [clamp(Math.floor(across), 0, days.length - 1), clamp(Math.floor(down), 0, 23)];
    offer();
    say(box(column, hour), `${dayText(days[column])}, ${hourText(hour)}: ${describe(cells[column][hour])}`);
  }
  const point = (across, down) => choose(scale(left, right, 0, days.length)(across), scale(top, bottom, 0, 24)(down));
  const step = listen(chart, point, (dx, dy) => choose(column + dx, hour + dy));
  // A day can be far thinner than a finger, which therefore only comes near, and steps from there.
  $("pick-before").onclick = () => step(-1, 0);
  $("pick-after").onclick = () => step(1, 0);
  $("pick-open").onclick = () => open(days[column]);
  chart.onpointerup = (event) => event.button === 0 && event.pointerType === "mouse" && open(days[column]);
  chart.onkeyup = (event) => event.key === "Enter" && open(days[column]);
}
