// The answer at the top of Counts, kept true while the page is open, and the alerts of a chart.

import { $, html } from "./drawing.js";
import { showTimes } from "./times.js";

const REFRESH_MS = 30_000, AGAIN_MS = 300, PATIENCE_MS = 20_000;

// The server has escaped the text. It answers 202 while it works the alerts out.
async function fetchPart(address, wanted = () => true) {
  for (;;) {
    const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (!response.ok) throw new Error((await response.json()).error);
    if (response.status === 200) return response.text();
    if (!wanted()) return "";
    await new Promise((done) => setTimeout(done, AGAIN_MS));
  }
}

function elementsOf(text) {
  const { content } = Object.assign(document.createElement("template"), { innerHTML: text });
  showTimes(content);
  return [...content.children];
}

export const fetchElements = async (address, wanted) => elementsOf(await fetchPart(address, wanted));

export async function fetchAlerts(hive, from, to, wanted) {
  const items = await fetchElements(`/alerts?${new URLSearchParams({ hive, from, to })}`, wanted);
  return items.map((item) => (
    { item, start: +item.dataset.start, end: +item.dataset.end || Infinity, text: item.querySelector(".says").textContent }
  ));
}

// Each fresh answer brings the list of hives, for `onHives`.
export function followAnswer(onHives) {
  let shown, busy;
  async function refresh() {
    if (busy || document.hidden) return;
    $("answer").ariaBusy = busy = true;
    try {
      const text = await fetchPart("/answer");
      if (text !== shown) $("answer").replaceChildren(...elementsOf((shown = text)));
      onHives(JSON.parse($("answer").firstElementChild.dataset.hives));
    } catch (error) {
      const unreached = error.name !== "Error"; // not the server's own words
      const why = unreached ? "It does not answer. What is shown below may be out of date." : error.message;
      $("answer").replaceChildren(html("div", "", html("h1", "bad", "No word from the box"), html("p", "", why)));
      shown = null;
    }
    $("answer").ariaBusy = busy = false;
  }
  setInterval(refresh, REFRESH_MS);
  document.addEventListener("visibilitychange", refresh);
  refresh();
}
