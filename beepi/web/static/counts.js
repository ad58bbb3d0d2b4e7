// Chooses the hive, the day and the season, fetches them, and keeps the choice in the address.

import { showDay, showFleet } from "./day.js";
import { $, draw, html } from "./drawing.js";
import { showSeason } from "./season.js";
import { STEP, fetchRows } from "./series.js";
import { HOUR, dayOf, isoDay, momentText, now, parse } from "./times.js";

const SEASON_DAYS = 183, LEAST_SEASON_DAYS = 14, FLEET_PAGE = 24, REFRESH_MS = 300_000;

const root = $("counts");
const hives = JSON.parse(root.dataset.hives).map(({ name, first_at, last_at, untimed }) => (
  { name, untimed, first: parse(first_at), last: parse(last_at) }
));
const named = (name) => hives.find((hive) => hive.name === name);
const readDay = (text) => (/^(19[7-9]|2\d\d)\d-/.test(text) && parse(`${text}T00:00`)) || null;

const asked = new URLSearchParams(location.search);
let hive = named(asked.get("hive")) ?? named(root.dataset.own) ?? hives.find((hive) => hive.last) ?? hives[0];
let chosenDay = readDay(asked.get("day")); // null follows the latest
let seasonEnd = null; // its last day
let fleetStart = Math.floor(hives.indexOf(hive) / FLEET_PAGE) * FLEET_PAGE;
let request = 0;
let redraw = () => {};

// A wrong clock can leave records in the future.
const latestDay = () => dayOf(hive.first > now() ? hive.last : Math.min(hive.last, now()));
const shownDay = () => chosenDay ?? latestDay();

function showNotices(...texts) {
  $("notices").replaceChildren(...texts.filter(Boolean).map((text) => html("p", "notice", text)));
}

async function show() {
  const mine = ++request;
  const link = (id, span) => ($(id).href = `/counts.csv?${new URLSearchParams({ hive: hive.name, ...span })}`);
  const untimed = hive.untimed && `Records with no time cannot be charted: ${hive.untimed}. This hive's CSV has them.`;
  const timed = !Number.isNaN(hive.last);
  $("hive").value = hive.name;
  link("csv-hive");
  history.replaceState(null, "", `?${new URLSearchParams({ hive: hive.name, ...(chosenDay && { day: isoDay(chosenDay) }) })}`);
  for (const part of document.querySelectorAll("[data-timed]")) part.hidden = !timed;
  root.ariaBusy = timed;
  if (!timed) return showNotices(untimed);

  const day = shownDay();
  const last = (seasonEnd ??= seasonAround(day));
  const from = Math.max(dayOf(last, 1 - SEASON_DAYS), Math.min(dayOf(hive.first), dayOf(last, 1 - LEAST_SEASON_DAYS)));
  const to = dayOf(last, 1);
  const fleet = $("fleet") ? hives.slice(fleetStart, fleetStart + FLEET_PAGE).map(({ name }) => name) : [];
  if (document.activeElement !== $("date")) $("date").value = isoDay(day);
  $("season-before").disabled = from <= hive.first;
  $("season-after").disabled = last >= latestDay();
  link("csv-day", { from: day, to: dayOf(day, 1) });
  link("csv-season", { from, to });
  try {
    // Each part is drawn as it arrives.
    const painters = [];
    async function load(names, start, end, step, paint) {
      const rowsOfEach = await fetchRows(names, start, end, step);
      painters.push(() => paint(rowsOfEach));
      if (mine === request) paint(rowsOfEach);
      return rowsOfEach[0];
    }
    const [season, week] = await Promise.all([
      load([hive.name], from, to, HOUR, ([rows]) => showSeason(rows, from, to, day, openDay)),
      load([hive.name], dayOf(day, -7), dayOf(day, 1), STEP, ([rows]) => showDay(rows, day)),
      fleet.length && load(fleet, day, dayOf(day, 1), STEP, (rows) => showFleet(fleet, rows, day, hive.name, openHive)),
    ]);
    if (mine !== request) return;
    const simulated = (rows, start) => rows.some((row) => row.at >= start && row.kind.simulated);
    showNotices(
      simulated(week, day) ? "These bees are simulated." : simulated(season, from) && "This season includes simulated bees.",
      season.some((row) => row.at >= from && row.kind.fps_guessed) && "Some counts rest on a guessed frame rate.",
      !chosenDay && day < dayOf(now()) && `Nothing has been recorded since ${momentText(hive.last)}.`,
      untimed,
    );
    redraw = () => painters.forEach((paint) => paint());
  } catch (error) {
    if (mine !== request) return;
    showNotices(`The counts could not be fetched, so the charts are out of date. ${error.message}`);
  }
  root.ariaBusy = false;
}

// Seasons are counted back from the latest day, so that each day has one.
function seasonAround(day) {
  const back = Math.floor(Math.round((latestDay() - day) / (24 * HOUR)) / SEASON_DAYS);
  return back < 0 ? day : dayOf(latestDay(), -back * SEASON_DAYS);
}

function setDay(day) {
  [chosenDay, seasonEnd] = [day, null];
  show();
}

function openDay(day) {
  setDay(day);
  $("hive").scrollIntoView({ block: "nearest" });
}

function openHive(name) {
  const day = shownDay();
  hive = named(name);
  openDay(day === latestDay() ? null : day);
}

function moveSeason(way) {
  seasonEnd = Math.min(dayOf(seasonEnd, way * SEASON_DAYS), latestDay());
  show();
}

$("hive").onchange = () => {
  hive = named($("hive").value);
  setDay(chosenDay);
};
$("date").onchange = () => readDay($("date").value) && setDay(readDay($("date").value));
$("day-before").onclick = () => setDay(dayOf(shownDay(), -1));
$("day-after").onclick = () => setDay(dayOf(shownDay(), 1));
$("latest").onclick = () => location.assign(`?${new URLSearchParams({ hive: hive.name })}`);
$("season-before").onclick = () => moveSeason(-1);
$("season-after").onclick = () => moveSeason(1);
if (hives.length > FLEET_PAGE) {
  $("more-hives").hidden = false;
  $("more-hives").onclick = () => {
    fleetStart = fleetStart + FLEET_PAGE < hives.length ? fleetStart + FLEET_PAGE : 0;
    show();
  };
}

const patterns = draw(root, "svg", { width: 0, height: 0, "aria-hidden": true });
for (const id of ["hatch", "plain-hatch"]) {
  const tile = { id, width: 5, height: 5, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" };
  draw(draw(patterns, "pattern", tile), "path", { d: "M2,0V5" });
}

let width = root.clientWidth;
addEventListener("resize", () => width !== (width = root.clientWidth) && redraw());
// A page left open follows the counts, but stays as it is while the box cannot be reached.
setInterval(async () => {
  if (document.hidden || chosenDay) return;
  if ((await fetch("/", { method: "HEAD" }).catch(() => null))?.ok) location.reload();
}, REFRESH_MS);
show();
$("zone").textContent = new Intl.DateTimeFormat().resolvedOptions().timeZone;
