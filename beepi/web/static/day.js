// One day: its headline, moving bees against the usual range, passages, and the hives side by side.

import { $, centred, clamp, cursorOn, draw, frame, html, listEvents, listen, markAlerts, markChanges, markLevels, scale, tile } from "./drawing.js";
import { STEP, addReach, cautions, compare, counted, figure, findChanges, findGaps, mean, usualRange } from "./series.js";
import { HOUR, clockText, dayOf, dayText, hourOf, now } from "./times.js";

const PANEL_HEIGHT = 140;

// `rows` start a week before the day.
export function showDay(rows, alerts, from) {
  const to = dayOf(from, 1);
  const points = addReach(rows).filter((row) => counted(row) && row.at >= from);
  const simulated = (points.at(-1) ?? rows.at(-1))?.kind.simulated;
  const week = dayOf(from, -7);
  const earlier = rows.filter((row) => row.at >= week && row.at < from && row.kind.simulated === simulated);
  const usual = usualRange(earlier.filter(counted));
  const day = { from, to, rows, points, usual, alerts, gaps: findGaps(rows, from, to), changes: findChanges(rows, from) };

  showHeadline(day, findChanges(rows, week).length > 0);
  showMoving(day);
  const passages = points.filter((point) => point.beesIn !== null);
  $("with-passages").hidden = !passages.length;
  $("without-passages").hidden = passages.length > 0 || !points.length;
  if (passages.length) showPassages({ ...day, points: passages });
  $("day-alerts").replaceChildren(...alerts.map(({ item }) => item));
  const gaps = day.gaps.filter((gap) => gap.type !== "dark").map((gap) => [gap.start, spanText(gap), gap.reason]);
  const changes = day.changes.map((change) => [change.at, clockText(change.at), change.text]);
  listEvents($("day-events"), [...gaps, ...changes].sort((a, b) => a[0] - b[0]).map((event) => event.slice(1)));
}

const spanText = ({ start, end }) => [...new Set([clockText(start), clockText(end)])].join("–");
// One capture is thinner than a pixel.
const across = (x, start, end) => ({ x: x(start), width: Math.max(3, x(end) - x(start)) });

function showHeadline({ from, points, usual }, changed) {
  const compared = points.map((point) => ({ ...point, ...usual(point.at) })).filter((point) => "low" in point);
  const [moving, low, high] = ["moving", "low", "high"].map((key) => mean(compared, key));
  let verdict = moving > high ? "busier than usual" : moving < low ? "quieter than usual" : "as busy as usual";
  if (!compared.length) verdict = points.length ? "no usual range yet" : "no counts";
  const caution = changed && compared.length && (moving > high || moving < low);
  $("headline").replaceChildren(`${from === dayOf(now()) ? "Today" : dayText(from)}: ${verdict}`);
  if (caution) $("headline").append(" ", html("span", "tag", "model or view changed this week"));

  const peak = points.reduce((best, point) => (point.moving > best.moving ? point : best), points[0]);
  const averages = { "Average moving": "moving", "In per minute": "beesIn", "Out per minute": "beesOut" };
  const figures = Object.entries(averages)
    .filter(([, key]) => mean(points, key) !== null)
    .map(([label, key]) => tile(label, figure(mean(points, key))));
  if (peak?.moving) figures.push(tile("Busiest at", clockText(peak.at)));
  $("figures").replaceChildren(...figures);
}

function showMoving(day) {
  const band = [];
  for (let at = day.from; at <= day.to; at += STEP) band.push({ at, range: day.usual(at) });
  const most = Math.max(1, ...day.points.map((point) => point.moving), ...band.map(({ range }) => range?.high ?? 0));
  const plot = axes(frame($("day")), day, 0, most, 5);
  const { svg, x, y } = plot;
  const stretches = [[]];
  for (const step of band) step.range ? stretches.at(-1).push(step) : stretches.push([]);
  for (const stretch of stretches.filter((steps) => steps.length)) {
    const edge = (key) => stretch.map(({ at, range }) => `${x(at)},${y(range[key])}`);
    svg.prepend(draw(svg, "polygon", { class: "band", points: [...edge("high"), ...edge("low").reverse()].join(" ") }));
  }
  $("usual").hidden = !band.some(({ range }) => range);
  drawLine(svg, day.rows, day.from, x, y);
  if (day.points.length < 50) {
    for (const { at, moving } of day.points) draw(svg, "circle", { class: "dot", cx: x(at), cy: y(moving), r: 2.5 });
  }
  markChanges(plot, day.changes, x);
  readable($("day"), plot, day, ({ at, moving }) => {
    const range = day.usual(at);
    return `${figure(moving)} moving bees${range ? `, usually ${figure(range.low)} to ${figure(range.high)}` : ""}`;
  });
}

function showPassages(day) {
  const most = Math.max(1, ...day.points.flatMap((point) => [point.beesIn, point.beesOut]));
  const plot = axes(frame($("passages")), day, -most, most, 2);
  const { svg, x, y } = plot;
  for (const { at, until, beesIn, beesOut } of day.points) {
    const bar = { x: x(at), width: Math.max(1, 0.75 * (x(Math.min(until, at + HOUR, day.to)) - x(at))) };
    draw(svg, "rect", { ...bar, class: "in", y: y(beesIn) - 0.5, height: y(0) - y(beesIn) + 0.5 });
    draw(svg, "rect", { ...bar, class: "out", y: y(0), height: y(-beesOut) - y(0) + 0.5 });
  }
  readable($("passages"), plot, day, (point) => `${figure(point.beesIn)} in and ${figure(point.beesOut)} out per minute`);
}

function axes(plot, { from, to, gaps, alerts }, least, most, lines) {
  const { svg, left, right, top, bottom } = plot;
  const x = scale(from, to, left, right);
  for (const { start, end, type } of gaps) {
    draw(svg, "rect", { class: type, ...across(x, start, end), y: top, height: bottom - top });
    if (type !== "dark" || x(end) - x(start) < 40) continue;
    centred(svg, x((start + end) / 2), top + 16, "dark");
  }
  const y = markLevels(plot, least, most, lines);
  for (let at = from; at < to; at += STEP) {
    if (hourOf(at) % (right - left > 600 ? 3 : 6)) continue;
    centred(svg, x(at), bottom + 16, clockText(at));
  }
  markAlerts(plot, alerts, from, Math.min(to, now()), x);
  return { ...plot, x, y };
}

// The pen lifts at every gap. A lone point shows as the line's round end.
function drawLine(svg, rows, from, x, y) {
  const strokes = rows.map((row, i) => {
    if (!counted(row) || row.at < from) return "";
    const before = rows[i - 1];
    return `${before?.joined && counted(before) && before.at >= from ? "L" : "M"}${x(row.at)},${y(row.moving)}h0`;
  });
  draw(svg, "path", { class: "line", d: strokes.join("") });
}

function readable(chart, { x, top, bottom }, { points, gaps }, describe) {
  const stops = [
    ...points.map((point) => ({ start: point.at, end: point.at, point })),
    ...gaps.map((gap) => ({ ...gap, end: gap.end - 1, gap })),
  ].sort((a, b) => a.start - b.start);
  const say = cursorOn(chart, stops.length && chart.id === "day" ? "Touch or point at a chart to read it." : "");
  let index = stops.length;
  function choose(chosen) {
    if (!stops.length) return;
    const { start, end, point, gap } = stops[(index = clamp(chosen, 0, stops.length - 1))];
    const line = `M${x((start + end) / 2)},${top}V${bottom}`;
    if (gap) return say(line, `${spanText(gap)}: ${gap.reason}`);
    const { clock_synced, status, reason } = point.kind;
    const notes = [...cautions([point]), clock_synced === 0 && "clock not set", status === "partial" && `partial: ${reason}`];
    say(line, [`${clockText(start)}: ${describe(point)}`, ...notes.filter(Boolean)].join(" · "));
  }
  function nearest(place) {
    const distances = stops.map(({ start, end }) => Math.max(x(start) - place, place - x(end), 0));
    choose(distances.indexOf(Math.min(...distances)));
  }
  listen(chart, nearest, (dx) => choose(index + dx));
}

function beside(points, chosenPoints, chosen) {
  const both = compare(points, chosenPoints)?.map(figure);
  if (both) return `${both[0]} against ${both[1]} for ${chosen || "Unnamed"}`;
  return `average ${figure(mean(points))}, at other times`;
}

// `rowsOfEach` ends with those of the chosen hive, which may be on another page.
export function showFleet(hives, rowsOfEach, from, chosen, choose) {
  const days = rowsOfEach.map((rows) => rows.filter((row) => counted(row) && row.at >= from));
  const own = days.pop();
  const to = dayOf(from, 1), most = Math.max(1, ...days.flat().map((point) => point.moving));
  const x = scale(from, to, 0, 240), y = scale(0, most, 61, 3);
  // As a figure, which alone is given a width, the hives stand one below the other.
  $("side-by-side").style.height = `${hives.length * PANEL_HEIGHT}px`;
  const sheet = frame($("side-by-side"));
  const cards = hives.map((hive, i) => {
    let note = "no counts";
    if (days[i].length) note = hive === chosen || !own.length ? `average ${figure(mean(days[i]))}` : beside(days[i], own, chosen);
    const notes = [note, ...cautions(days[i], days.flat())].join(", ");
    const card = html("button", "", html("b", "", hive || "Unnamed"), html("span", "muted", notes));
    const svg = draw(card, "svg", { viewBox: "0 0 240 64", preserveAspectRatio: "none", "aria-hidden": true });
    const gaps = findGaps(addReach(rowsOfEach[i]), from, to);
    for (const { start, end, type } of gaps) draw(svg, "rect", { class: type, ...across(x, start, end), height: 64 });
    draw(svg, "path", { class: "rule", d: "M0,61H240" });
    drawLine(svg, rowsOfEach[i], from, x, y);
    if (sheet.right > 0) {
      const top = i * PANEL_HEIGHT + 24;
      const panel = axes({ ...sheet, top, bottom: top + PANEL_HEIGHT - 46 }, { from, to, gaps, alerts: [] }, 0, most, 3);
      draw(sheet.svg, "text", { class: "name", x: sheet.left, y: top - 6 }, `${hive || "Unnamed"}: ${notes}`);
      drawLine(sheet.svg, rowsOfEach[i], from, panel.x, panel.y);
    }
    return Object.assign(card, { ariaCurrent: hive === chosen, onclick: () => choose(hive) });
  });
  $("fleet").replaceChildren(...cards);
}
