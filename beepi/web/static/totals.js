// The estimated bees in and out of whole days. Never their difference, which is smaller than its error.

import { $, clamp, cursorOn, draw, frame, listen, markLevels, scale, tile } from "./drawing.js";
import { markChangedDays, markDays } from "./season.js";
import { fetchJson } from "./series.js";
import { dayOf, dayText, now } from "./times.js";

const WAYS = [["in", 1], ["out", -1]];
const number = (value) => value.toLocaleString();
const rangeText = ([, low, high]) => `${number(low)} to ${number(high)}`;
const soFar = (day) => (day === dayOf(now()) ? " so far" : "");

// For each day: `in` and `out` as [total, low, high], or null with the `cause`.
export async function fetchTotals(hive, days) {
  const totals = await fetchJson("/totals.json", { hive, midnight: [...days, dayOf(days.at(-1), 1)] });
  return totals.map((total, i) => ({ ...total, day: days[i] }));
}

export function showDayTotals(totals) {
  $("about-totals").hidden = Boolean(totals.cause);
  $("totals").replaceChildren(...(totals.cause
    ? [tile("Total in and out", "Not known", totals.cause)]
    : WAYS.map(([way]) => tile(`Total ${way}${soFar(totals.day)}`, `about ${number(totals[way][0])}`, `95% interval ${rangeText(totals[way])}`))));
}

export function showSeasonTotals(days, rows, chosen) {
  const known = days.filter(({ cause }) => !cause);
  $("with-daily").hidden = !known.length;
  const most = Math.max(1, ...known.flatMap((totals) => [totals.in[2], totals.out[2]]));
  const plot = frame($("daily"));
  const { svg, top, bottom } = plot;
  const midnights = days.map(({ day }) => day), x = markDays(plot, midnights, chosen);
  const y = markLevels({ ...plot, left: x(0) }, -most, most, 3);
  days.forEach((totals, column) => {
    const bar = { x: x(column + 0.1), width: x(0.8) - x(0) };
    if (totals.cause) return draw(svg, "rect", { class: "none", x: x(column), width: x(1) - x(0), y: top, height: bottom - top });
    for (const [way, sign] of WAYS) {
      const [total, low, high] = totals[way].map((bees) => y(sign * bees));
      draw(svg, "rect", { ...bar, class: way, y: Math.min(total, y(0)), height: Math.abs(total - y(0)) + 0.5 });
      draw(svg, "path", { class: "interval", d: `M${x(column + 0.5)},${low}V${high}`, "stroke-width": Math.min(1.5, bar.width / 3) });
    }
  });
  markChangedDays(plot, rows, midnights, x);

  const say = cursorOn($("daily"));
  let column = days.length;
  function choose(across) {
    const totals = days[(column = clamp(Math.floor(across), 0, days.length - 1))];
    const box = `M${x(column)},${top}H${x(column + 1)}V${bottom}H${x(column)}z`;
    const ways = () => WAYS.map(([way]) => `about ${number(totals[way][0])} ${way} (${rangeText(totals[way])})`).join(", ");
    say(box, `${dayText(totals.day)}${soFar(totals.day)}: ${totals.cause ? `not known. ${totals.cause}` : ways()}`);
  }
  listen($("daily"), (across) => choose(scale(x(0), x(1), 0, 1)(across)), (dx) => choose(column + dx));
}
