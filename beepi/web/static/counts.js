// Chooses the hive, the day and the season, fetches them, and keeps the choice in the address.

import { fetchAlerts, fetchElements, followAnswer } from "./answer.js";
import { showDay, showFleet } from "./day.js";
import { $, draw, forgetReadings, html } from "./drawing.js";
import { saveFigure } from "./figure.js";
import { showSeason } from "./season.js";
import { STEP, cautions, counted, fetchRows } from "./series.js";
import { HOUR, dayOf, dayText, isoDay, momentText, now, parse } from "./times.js";
import { fetchTotals, showDayTotals, showSeasonTotals } from "./totals.js";

const SEASON_DAYS = 183, LEAST_SEASON_DAYS = 14, FLEET_PAGE = 24, REFRESH_SECONDS = 300;

const root = $("counts"), savers = root.querySelectorAll("[data-figure]");
const readHives = (list) => list.map(({ name, first_at, last_at, counted_at, untimed }) => (
  { name, untimed, first: parse(first_at), last: parse(last_at), counted: parse(counted_at) }
));
const hives = readHives(JSON.parse(root.dataset.hives));
const named = (name) => hives.find((hive) => hive.name === name);
const readDay = (text) => (/^(19[7-9]|2\d\d)\d-/.test(text) && parse(`${text}T00:00`)) || null;

let hive, fleetStart;
let chosenDay; // null follows the latest
let seasonEnd; // its last day
let request = 0, shownAt = now();
let redraw = () => {}, save;
let setupsOf; // a hive

// A wrong clock can leave records in the future.
const lastDay = () => dayOf(hive.first > now() ? hive.last : Math.min(hive.last, now()));
const latestDay = () => (hive.counted ? dayOf(hive.counted) : lastDay());
const shownDay = () => chosenDay ?? latestDay();

function followAddress() {
  const asked = new URLSearchParams(location.search);
  const freshest = hives.reduce((best, one) => ((one.counted || 0) > (best.counted || 0) ? one : best));
  hive = named(asked.get("hive")) ?? named(root.dataset.own || null) ?? freshest;
  [chosenDay, seasonEnd] = [readDay(asked.get("day")), null];
  fleetStart = Math.floor(hives.indexOf(hive) / FLEET_PAGE) * FLEET_PAGE;
  show();
}

// Each choice is a step that Back undoes.
function go(name, day) {
  const address = `?${new URLSearchParams({ hive: name, ...(day && { day: isoDay(day) }) })}`;
  if (address !== location.search) history.pushState(null, "", address);
  followAddress();
}

async function showUntimed() {
  const { name, untimed } = hive;
  $("with-untimed").hidden = !untimed;
  const items = untimed ? await fetchElements(`/untimed?${new URLSearchParams({ hive: name })}`) : [];
  if (name !== hive.name) return;
  $("untimed").replaceChildren(...items);
  $("with-untimed").firstChild.textContent = `Records with no time${items.length < untimed ? `: the first ${items.length}` : ""}`;
}

// Once for each choice of a hive, since it reads all its records.
async function showSetups() {
  const chosen = hive;
  if (!$("setups") || setupsOf === chosen) return;
  setupsOf = chosen;
  $("setups").replaceChildren("Reading the records…");
  const items = await fetchElements(`/setups?${new URLSearchParams({ hive: chosen.name })}`).catch((error) => {
    setupsOf = null;
    return [`The views could not be fetched. ${error.message}`];
  });
  if (chosen === hive) $("setups").replaceChildren(...(items.length ? items : ["No clip of this hive has a count."]));
}

function showNotices(...texts) {
  $("notices").replaceChildren(...texts.filter(Boolean).map((text) => html("p", "notice", text)));
}

async function show() {
  const mine = ++request;
  forgetReadings();
  const link = (id, span) => ($(id).href = `/counts.csv?${new URLSearchParams({ hive: hive.name, ...span })}`);
  const untimed = hive.untimed && `Records with no time cannot be charted: ${hive.untimed}. They are listed below.`;
  const timed = !Number.isNaN(hive.last);
  $("hive").value = hive.name;
  link("csv-hive");
  shownAt = now();
  showUntimed().catch(() => {}); // the answer tells of a box that is away
  showSetups();
  for (const part of document.querySelectorAll("[data-timed]")) part.hidden = !timed;
  root.ariaBusy = timed;
  for (const button of savers) button.disabled = true; // until every chart is of this hive and day
  if (!timed) return showNotices(untimed);

  const day = shownDay();
  const last = (seasonEnd ??= seasonAround(day));
  const from = Math.max(dayOf(last, 1 - SEASON_DAYS), Math.min(dayOf(hive.first), dayOf(last, 1 - LEAST_SEASON_DAYS)));
  const to = dayOf(last, 1);
  const days = [];
  for (let one = from; one < to; one = dayOf(one, 1)) days.push(one);
  const fleet = $("fleet") ? hives.slice(fleetStart, fleetStart + FLEET_PAGE).map(({ name }) => name) : [];
  if (document.activeElement !== $("date")) $("date").value = isoDay(day);
  $("season-before").disabled = from <= hive.first;
  $("season-after").disabled = last >= lastDay();
  link("csv-day", { from: day, to: dayOf(day, 1), days: isoDay(day) });
  link("csv-season", { from, to, days: `${isoDay(from)}-to-${isoDay(last)}` });
  try {
    // Each part is drawn as it arrives, and again with its alerts, which can take longer.
    const current = () => mine === request;
    const painters = [], alerts = { season: [], day: [] };
    async function load(fetching, paint) {
      const list = await fetching;
      painters.push(() => paint(list));
      if (current()) paint(list);
      return list[0];
    }
    const [season, week] = await Promise.all([
      load(fetchRows([hive.name], from, to, HOUR), ([rows]) => showSeason(rows, alerts.season, days, day, openDay)),
      load(fetchRows([hive.name], dayOf(day, -7), dayOf(day, 1), STEP), ([rows]) => showDay(rows, alerts.day, day)),
      fleet.length && load(fetchRows([...fleet, hive.name], day, dayOf(day, 1), STEP), (rows) => showFleet(fleet, rows, day, hive.name, openHive)),
      load(fetchTotals(hive.name, [day]), ([totals]) => showDayTotals(totals)),
    ]);
    if (!current()) return;
    const simulated = (rows, start) => rows.some((row) => row.at >= start && row.kind.simulated);
    showNotices(
      simulated(week, day) ? "These bees are simulated." : simulated(season, from) && "This season includes simulated bees.",
      season.some((row) => row.at >= from && row.kind.fps_guessed) && "Some counts rest on a guessed frame rate.",
      !chosenDay && day < dayOf(now()) && hive.counted && `Nothing has been counted since ${momentText(hive.counted)}.`,
      untimed,
    );
    redraw = () => painters.forEach((paint) => paint());
    const name = hive.name || "Unnamed";
    save = (chart, type) => {
      const [rows, shown] = chart.closest("#the-season") ? [season, [from, last]] : [week, [day]];
      const notes = cautions(rows.filter((row) => counted(row) && row.at >= shown[0]));
      if (chart.id === "daily" && last === dayOf(now())) notes.push("the last day is not over");
      const whose = chart.id === "side-by-side" ? { hive: `${fleet.length} hives`, notes: [] } : { hive: name, notes };
      const file = `${whose.hive}-${shown.map(isoDay).join("-to-")}-${chart.id}`;
      return saveFigure(chart, type, { ...whose, dates: shown.map(dayText).join(" – "), file }, redraw);
    };
    // Last, since it takes the longest.
    await load(fetchTotals(hive.name, days), (totals) => showSeasonTotals(totals, season, day));
    if (!current()) return;
    root.ariaBusy = false;
    for (const button of savers) button.disabled = false;
    alerts.season = await fetchAlerts(hive.name, from, to, current);
    alerts.day = await fetchAlerts(hive.name, day, dayOf(day, 1), current);
    if (current() && alerts.season.length + alerts.day.length) redraw();
  } catch (error) {
    if (mine !== request) return;
    showNotices(`The counts could not be fetched, so the charts are out of date. ${error.message}`);
    [root.ariaBusy, shownAt] = [false, 0];
  }
}

// Seasons are counted back from the latest day, so that each day has one.
function seasonAround(day) {
  const back = Math.floor(Math.round((lastDay() - day) / (24 * HOUR)) / SEASON_DAYS);
  return back < 0 ? day : dayOf(lastDay(), -back * SEASON_DAYS);
}

function openDay(day, name = hive.name) {
  go(name, day);
  $("hive").scrollIntoView();
}

function openHive(name) {
  const day = shownDay();
  openDay(day === dayOf(named(name).counted) ? null : day, name);
}

function moveSeason(way) {
  seasonEnd = Math.min(dayOf(seasonEnd, way * SEASON_DAYS), lastDay());
  show();
}

$("hive").onchange = () => go($("hive").value, chosenDay);
$("date").onchange = () => readDay($("date").value) && go(hive.name, readDay($("date").value));
$("day-before").onclick = () => go(hive.name, dayOf(shownDay(), -1));
$("day-after").onclick = () => go(hive.name, dayOf(shownDay(), 1));
$("latest").onclick = () => go(hive.name, null);
$("season-before").onclick = () => moveSeason(-1);
$("season-after").onclick = () => moveSeason(1);
for (const button of savers) button.onclick = () => save($(button.dataset.figure), button.value);
addEventListener("popstate", followAddress);
addEventListener("click", (event) => {
  if (!event.target.matches("a[data-at]")) return;
  event.preventDefault();
  openDay(dayOf(+event.target.dataset.at), event.target.dataset.hive);
});
if (hives.length > FLEET_PAGE) {
  $("more-hives").hidden = false;
  $("more-hives").onclick = () => {
    fleetStart = fleetStart + FLEET_PAGE < hives.length ? fleetStart + FLEET_PAGE : 0;
    show();
  };
}

const patterns = draw(draw(root, "svg", { id: "patterns", width: 0, height: 0, "aria-hidden": true }), "defs", {});
for (const id of ["hatch", "plain-hatch"]) {
  const tile = { id, width: 5, height: 5, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" };
  draw(draw(patterns, "pattern", tile), "path", { d: "M2,0V5" });
}

let width = root.clientWidth;
addEventListener("resize", () => width !== (width = root.clientWidth) && redraw());
// A page left open follows the counts.
followAnswer((list) => {
  const fresh = readHives(list), dayBefore = lastDay();
  if (fresh.length !== hives.length || !fresh.every(({ name }) => named(name))) return location.reload();
  for (const one of fresh) Object.assign(named(one.name), one);
  if (seasonEnd === dayBefore) seasonEnd = lastDay();
  if (now() > shownAt + REFRESH_SECONDS) show();
});
followAddress();
$("zone").textContent = new Intl.DateTimeFormat().resolvedOptions().timeZone;
