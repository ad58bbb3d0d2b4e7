// From the server's rows to what the charts show: points, gaps, changes and the usual range.

import { clamp } from "./drawing.js";
import { HOUR, UTC_TIME, dayOf, hourOf, now, parse, withLocalTimes } from "./times.js";

export const STEP = 900;
const LEAST_USUAL_DAYS = 3;
const VIEW = {
  entrance: "entrance", hive_side: "entrance", mask: "mask",
  given_bee_length: "bee length", width: "picture size", height: "picture size", view: "the camera was moved",
};

export const counted = (row) => row.moving !== null;
export const figure = (value) => value.toFixed(value < 1 && value > 0 ? 2 : value < 100 ? 1 : 0);

// A list among the `values` repeats its key.
export async function fetchJson(path, values) {
  const pairs = Object.entries(values).flatMap(([key, value]) => [value].flat().map((one) => [key, one]));
  const response = await fetch(`${path}?${new URLSearchParams(pairs)}`);
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export async function fetchRows(hives, from, to, step) {
  const answer = await fetchJson("/counts.json", { hive: hives, from, to, step });
  return answer.map(({ kinds, rows }) =>
    rows.map(([at, kind, moving, came, went, span, seconds, passageSeconds]) => {
      const [beesIn, beesOut] = [came, went].map((bees) => (passageSeconds ? (60 * bees) / passageSeconds : null));
      return { at: from + at, last: from + at + span, kind: kinds[kind], moving, beesIn, beesOut, seconds, passageSeconds };
    }),
  );
}

// Weighed by footage. Null when no row has the figure: missing is never zero.
export function mean(rows, key = "moving") {
  let sum = 0, footage = 0;
  for (const row of rows) {
    if (row[key] === null) continue;
    const seconds = key === "beesIn" || key === "beesOut" ? row.passageSeconds : row.seconds;
    sum += row[key] * seconds;
    footage += seconds;
  }
  return footage ? sum / footage : null;
}

// The averages of two hives' days over the quarter hours that both have, or else the hours. Null without any.
export function compare(one, other) {
  for (const step of [STEP, HOUR]) {
    const slot = (row) => Math.floor(row.at / step);
    const shared = [...new Set(one.map(slot))].filter((number) => other.some((row) => slot(row) === number));
    const sum = (rows) => shared.reduce((total, number) => total + mean(rows.filter((row) => slot(row) === number)), 0);
    if (shared.length) return [one, other].map((rows) => sum(rows) / shared.length);
  }
  return null;
}

// What to know about the counts that went into one figure. `beside` are those that it is compared with.
export function cautions(points, beside = points) {
  const revisions = (rows) => [...new Set(rows.map((row) => row.kind.revision))].sort();
  return [
    points.some((point) => point.kind.simulated) && "simulated",
    points.some((point) => point.kind.fps_guessed) && "frame rate guessed",
    points.length && revisions(beside).length > 1 && `counting revision ${revisions(points).join(" and ")}`,
  ].filter(Boolean);
}

export function quantile(values, part) {
  const sorted = Float64Array.from(values).sort();
  return sorted[Math.round(part * (sorted.length - 1))];
}

function whyNoCount({ kind }) {
  if (kind.status === "dark") return "Too dark to count";
  return `${kind.status === "blind" ? "Blind" : "Failed"}: ${withLocalTimes(kind.reason ?? "no reason given")}`;
}

// Gives each row `until`, when the next capture came or was due, and `lasted`, how long it is known to have held.
export function addReach(rows) {
  const spacing = clamp(quantile(rows.slice(1).map((row, i) => row.at - rows[i].last), 0.5) || 0, STEP, 3 * HOUR);
  let scheduled; // a lost capture does not say how often they come
  rows.forEach((row, i) => {
    scheduled = row.kind.every_seconds ?? (counted(row) ? null : scheduled);
    const every = scheduled ?? spacing;
    const resumed = counted(row) ? null : parse(row.kind.reason?.match(UTC_TIME)?.at(-1));
    const due = resumed || row.last + every;
    const next = rows[i + 1]?.at ?? Infinity;
    row.joined = next <= due + Math.max(every, STEP) / 2;
    row.until = Math.max(row.joined ? next : Math.min(due, now()), row.last + 1);
    // Without a schedule a clip speaks only for itself, unless its like soon follows.
    const continued = rows[i + 1]?.kind.status === row.kind.status && next - row.last <= 1.5 * STEP;
    row.lasted = scheduled || resumed || continued ? row.until : row.last + 1;
  });
  return rows;
}

// The stretches without a count, each with its reason. The future is no gap.
export function findGaps(rows, from, to) {
  const gaps = [];
  function add(start, end, type, reason) {
    [start, end] = [Math.max(start, from), Math.min(end, to)];
    const last = gaps.at(-1);
    if (end <= start) return;
    if (last?.reason === reason && last.end === start) last.end = end;
    else gaps.push({ start, end, type, reason });
  }
  const unrecorded = (start, end) => end - start > STEP / 2 && add(start, end, "none", "No capture was recorded");
  let reached = from;
  for (const row of rows) {
    unrecorded(reached, row.at);
    if (!counted(row)) add(row.at, row.lasted, row.kind.status === "dark" ? "dark" : "failed", whyNoCount(row));
    reached = Math.max(reached, row.until);
  }
  unrecorded(reached, Math.min(to, now()));
  return gaps;
}

export function findChanges(rows, from) {
  const changes = [];
  const points = rows.filter(counted);
  points.forEach(({ at, kind }, i) => {
    const before = points[i - 1]?.kind;
    if (!before || before === kind || at < from) return;
    const add = (label, text) => changes.push({ at, label, text });
    if (before.simulated !== kind.simulated) add("camera", `${kind.simulated ? "Simulated" : "Real"} bees from here`);
    if (before.model !== kind.model) add("model", `Model changed from ${before.model} to ${kind.model}`);
    else if (before.model_sha256 !== kind.model_sha256) add("model", `Model changed: another ${kind.model}`);
    if (before.tier1 !== kind.tier1) add("model", `Motion detector changed from ${before.tier1} to ${kind.tier1}`);
    if (before.revision !== kind.revision) add("model", `Way of counting changed from revision ${before.revision} to ${kind.revision}`);
    // A record without a view says nothing of where the camera pointed.
    const unknown = before.view && kind.view ? [] : ["view"];
    // What follows a nudged camera stays where it was on the hive.
    if ([before, kind].some((one) => one.entrance_from === "followed")) unknown.push("entrance", "hive_side", "mask");
    if (!unknown.includes("view") && before.camera_shift !== kind.camera_shift) unknown.push("mask");
    const differs = (key) => before[key] !== kind[key] && !unknown.includes(key);
    const moved = new Set(Object.keys(VIEW).filter(differs).map((key) => VIEW[key]));
    if (moved.size) add("view", `View changed: ${[...moved].join(", ")}`);
  });
  return changes;
}

// A function from a time to the middle 80% of the earlier counts near that time on the clock, or to null.
export function usualRange(earlier) {
  const points = earlier.map((row) => ({ hour: hourOf(row.at), day: dayOf(row.at), moving: row.moving }));
  return (time) => {
    const hour = hourOf(time);
    const near = points.filter((point) => Math.abs(Math.abs(point.hour - hour) - 12) >= 11.5);
    if (new Set(near.map((point) => point.day)).size < LEAST_USUAL_DAYS) return null;
    const [low, high] = [0.1, 0.9].map((part) => quantile(near.map((point) => point.moving), part));
    return { low, high };
  };
}
