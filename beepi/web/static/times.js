// Times in the reader's zone. Here a time is in Unix seconds, and a day is the time of its local midnight.

export const HOUR = 3600;
export const now = () => Date.now() / 1000;
export const toDate = (time) => new Date(time * 1000);
export const parse = (text) => Date.parse(text) / 1000;

function writer(options) {
  let format;
  return (time) => (format ??= new Intl.DateTimeFormat(undefined, options)).format(toDate(time));
}
const plainClock = writer({ timeStyle: "short" });
const zoneName = (time) =>
  new Intl.DateTimeFormat(undefined, { timeZoneName: "short" }).formatToParts(toDate(time)).find(({ type }) => type === "timeZoneName").value;

// When the clocks go back, two times read alike.
function isRepeated(time) {
  const offset = (at) => 60 * toDate(at).getTimezoneOffset();
  return [-2 * HOUR, 2 * HOUR].some((away) => offset(time + offset(time + away) - offset(time)) !== offset(time));
}

export const clockText = (time) => (isRepeated(time) ? `${plainClock(time)} ${zoneName(time)}` : plainClock(time));
export const shortDayText = writer({ day: "numeric", month: "short" });
export const dayText = writer({ dateStyle: "medium" });
export const momentText = (time) => `${dayText(time)}, ${clockText(time)}`;

// By the calendar, since a day can have 23 or 25 hours.
export function dayOf(time, later = 0) {
  const date = toDate(time);
  return new Date(date.getFullYear(), date.getMonth(), date.getDate() + later) / 1000;
}

export function hourOf(time) {
  const date = toDate(time);
  return date.getHours() + date.getMinutes() / 60;
}

export const isoDay = (day) => toDate(day - toDate(day).getTimezoneOffset() * 60).toISOString().slice(0, 10);
export const UTC_TIME = /\d{4}-\d\d-\d\dT[\d:.]+Z/g;
export const withLocalTimes = (text) =>
  text.replace(UTC_TIME, (time) => (parse(time) ? momentText(parse(time)) : time));

function agoText(time) {
  const ahead = time - now();
  const units = [["year", 31557600], ["day", 86400], ["hour", HOUR], ["minute", 60]];
  const [unit, size] = units.find(([, size]) => Math.abs(ahead) >= 2 * size) ?? ["second", 1];
  return new Intl.RelativeTimeFormat("en").format(Math.round(ahead / size), unit);
}

export function showTimes(within = document) {
  for (const element of within.querySelectorAll("[data-times]")) {
    const text = withLocalTimes(element.textContent);
    if (text !== element.textContent) element.textContent = text;
  }
  for (const element of within.querySelectorAll("time")) {
    const time = parse(element.dateTime);
    if (!Number.isNaN(time)) element.textContent = ("ago" in element.dataset ? agoText : momentText)(time);
  }
}

showTimes();
setInterval(() => showTimes(), 10_000);
