// Keeps an open Health view true, and says so when it cannot.

import { momentText, now, showTimes } from "./times.js";

const EVERY_MS = 5000, PATIENCE_MS = 15_000;

const main = document.querySelector("main");
const silence = Object.assign(document.createElement("p"), { className: "notice bad", role: "alert" });
let [shown, heardAt] = [null, now()];

async function refresh() {
  const response = await fetch("/health", { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.status === 401) return location.reload(); // to the login, which leads back here
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  // Only on a change, which would cost the reader their focus and selection.
  if (fresh.innerHTML !== shown) {
    shown = fresh.innerHTML;
    main.replaceChildren(...fresh.childNodes);
    showTimes();
  }
  heardAt = now();
}

function warn() {
  if (silence.isConnected) return;
  silence.textContent = `No answer from the box since ${momentText(heardAt)}. What follows is from then.`;
  main.querySelector("h1").after(silence);
  shown = null;
}

for (;;) {
  await new Promise((resume) => setTimeout(resume, EVERY_MS));
  if (!document.hidden) await refresh().catch(warn);
}
