// Joins the controls to the editor and to the server.

import { $, html } from "/static/drawing.js";
import { withLocalTimes } from "/static/times.js";
import { edits, guardDraft, reloadWith, takeDraft } from "./draft.js";
import { Editor } from "./editor.js";
import { focusHandle, showHandles } from "./handles.js";
import { decode, paint } from "./painting.js";
import { Playback } from "./playback.js";
import { centre, distance, inside, same } from "./shapes.js";

const RETRY_MS = 2000;
const DOUBLE_TAP_MS = 500, DOUBLE_TAP_PIXELS = 20;
const SMALL_BEE = 20;

const all = (selector) => document.querySelectorAll(selector);

let saved = JSON.parse($("aim").dataset.view);
let found = JSON.parse($("aim").dataset.found);
let [tool, still, playback, looking, waiting, lastTap] = ["entrance", null, null, false, false, null];
const editor = new Editor(saved, (focus) => {
  say("save-note", same(editor.view, saved) ? "" : "Not saved yet");
  render();
  if (focus) focusHandle($("handles"), focus);
});

function say(id, text, mood = "") {
  const sentence = text.replace(/^[a-z]+(?= )/, (word) => word[0].toUpperCase() + word.slice(1));
  const parts = withLocalTimes(sentence).split(/`([^`]+)`/);
  if ($(id).textContent !== parts.join("")) {
    $(id).replaceChildren(...parts.map((part, index) => (index % 2 ? html("code", "", part) : part)));
  }
  for (const name of ["good", "bad"]) $(id).classList.toggle(name, name === mood);
}

async function post(action, body) {
  const token = document.querySelector("meta[name=csrf-token]").content;
  const headers = { "Content-Type": "application/json", "X-CSRF-Token": token };
  try {
    const response = await fetch(`/aim/${action}`, { method: "POST", headers, body: JSON.stringify(body) });
    // The login has ended, or the server has restarted. A page that never worked would reload for ever.
    if (still && [401, 403].includes(response.status)) reloadWith(edits(editor.view, saved));
    return await response.json();
  } catch {
    return { error: "No answer from the box. Check the connection, and try again." };
  }
}

async function look(action, doing) {
  if (looking) return;
  looking = true;
  say("camera-note", doing);
  render();
  let view, seen, since;
  while ((seen = await post(action, (view = editor.view))).busy) {
    if (!since) [since, waiting] = [Date.now(), true];
    if (!waiting || Date.now() - since > 1000 * seen.patience) break;
    say("camera-note", `Waiting for the camera: ${seen.error.split(";")[0]}. This goes on by itself.`);
    render();
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
  if (!seen.error) await take(seen, view);
  say("camera-note", seen.cause ?? seen.error ?? seen.unseen ?? "", "bad");
  looking = waiting = false;
  render();
}

async function take(seen, view) {
  for (const frame of seen.frames ?? []) frame.picture = await decode(frame.picture);
  const resized = !same(seen.size, editor.size);
  if (resized) editor.stopMeasuring();
  // A test's frames are smaller than a picture, so they stand in for it only if it no longer fits.
  if (seen.picture) still = await decode(seen.picture);
  else if (resized) still = seen.frames?.at(-1).picture;
  editor.size = seen.size;
  $("stage").style.setProperty("--aspect", seen.size[0] / seen.size[1]);
  if (seen.found?.length) found = seen.found;
  found = found.map((line) => line.map((point) => inside(point, seen.size)));
  playback?.pause();
  playback = seen.frames ? new Playback(seen, view, renderPicture) : null;
  startPlaying();
}

function startPlaying() {
  if (tool === "test" && !matchMedia("(prefers-reduced-motion)").matches) playback?.play();
}

function render() {
  const { entrance, mask, bee_length } = editor.view;
  const estimate = Math.round(playback?.test.estimate ?? 0);
  const shown = {
    "add-line": !entrance, "use-found": found.length === 1 && !same(found[0], entrance),
    "remove-line": entrance, look: !waiting, "give-up": waiting,
    "no-mask": !mask.length, "some-mask": mask.length, "remove-area": mask.length, "remove-corner": mask.length,
    automatic: bee_length, estimate: !estimate, "small-bees": (bee_length || estimate || SMALL_BEE) < SMALL_BEE,
    "no-test": !playback, result: playback,
  };
  for (const [id, show] of Object.entries(shown)) $(id).hidden = !show;
  for (const panel of all("[data-panel]")) panel.hidden = panel.dataset.panel !== tool;
  for (const step of all("[data-tool]")) step.setAttribute("aria-pressed", step.dataset.tool === tool);
  for (const button of all("[data-accept]")) {
    button.hidden = !estimate || estimate === bee_length;
    button.textContent = `Use ${estimate} px`;
  }
  $("entrance-help").textContent = entranceHelp(entrance);
  say("off-picture", still ? offPicture() : "", "bad");
  $("tools").disabled = !still;
  $("stage").setAttribute("aria-busy", looking);
  $("look").disabled = $("test").disabled = $("estimate").disabled = looking;
  $("save").disabled = same(editor.view, saved);
  $("undo").disabled = !editor.canUndo;
  $("remove-corner").disabled = !editor.canRemoveCorner;
  if (document.activeElement !== $("length")) $("length").value = bee_length ?? "";
  $("measure").textContent = editor.ruler ? "Zoom out" : "Measure";
  $("bee-help").textContent = editor.ruler
    ? "Put one end of the ruler on the bee's head, and the other on its tail."
    : "Tap a bee in the picture to measure it, or let beepi estimate the length.";
  if (estimate && !editor.ruler) $("bee-help").textContent = `Estimated at ${estimate} px. Or tap a bee to measure it.`;
  if (playback && !estimate && !editor.ruler) $("bee-help").append(" The last test saw too few bees for that.");
  $("test").textContent = playback ? "Test again" : "Run a test";
  if (playback) renderResult();
  renderPicture();
}

function entranceHelp(line) {
  if (line) return "Lay the line along the opening where bees go in and out. Near is good enough.";
  if (found.length > 1) return `beepi found ${found.length} openings, at the dashed lines, and counts bees in and out at each.`;
  if (found.length) return "beepi found the entrance at the dashed line, and counts bees in and out there.";
  return "beepi finds the entrance once it has seen enough bees use it. To count in and out sooner, add a line.";
}

function offPicture() {
  const { view, size } = editor;
  const isOff = (points) => points.some((point) => point.some((value, axis) => value < 0 || value > size[axis]));
  const shapes = [isOff(view.entrance ?? []) && "the line", view.mask.some(isOff) && "an area"].filter(Boolean);
  const where = `outside this ${size.join("x")} picture, as after a change of \`camera.width\``;
  return shapes.length ? `Part of ${shapes.join(" and ")} is ${where}. Move it back, or remove it.` : "";
}

function renderResult() {
  const figures = playback.figures.map(([name, value]) => html("div", "", html("dt", "", name), html("dd", "", value)));
  $("figures").replaceChildren(...figures);
  const stale = same(playback.view, editor.view) ? "" : " The settings have changed since this test.";
  $("remarks").textContent = playback.remarks + stale;
  $("play").textContent = playback.playing ? "Pause" : "Play";
  $("frame").max = playback.test.frames.length - 1;
}

function renderPicture() {
  if (!still) return;
  const { size, part, view, ruler } = editor;
  const test = tool === "test" && playback ? { ...playback.scene, view: playback.view } : {};
  paint($("canvas"), { picture: still, size, part, view, ruler, found, ...test });
  showHandles($("handles"), editor.handles(tool), part);
  $("frame").value = playback?.at ?? 0;
}

async function save() {
  const sent = editor.view;
  const { error, ...now } = await post("save", edits(sent, saved)); // what another device saved meanwhile stays
  if (error) return say("save-note", `Not saved: ${error}`, "bad");
  editor.reset((saved = now), edits(editor.view, sent));
  if (same(editor.view, saved)) say("save-note", "Saved. It applies from the next capture.", "good");
}

const runTest = () => look("test", "Watching the bees. This takes ten seconds or more.");
const takePicture = () => look("picture", "Taking a picture.");
const actions = {
  "#look": takePicture,
  "#test, #estimate": runTest,
  "#give-up": () => (waiting = false),
  "#save": save,
  "#undo": () => editor.undo(),
  "[data-tool]": (button) => {
    tool = button.dataset.tool;
    editor.stopMeasuring();
    playback?.pause();
    startPlaying();
  },
  "#use-found": () => editor.set({ entrance: found[0] }, "Line"),
  "#add-line": () => editor.addLine(),
  "#remove-line": () => editor.set({ entrance: null }),
  "#add-area": () => editor.addArea(),
  "#remove-area": () => editor.removeArea(),
  "#remove-corner": () => editor.removeCorner(),
  "#measure": () => (editor.ruler ? editor.stopMeasuring() : editor.measureAt(centre([[0, 0], editor.size]))),
  "[data-accept]": () => editor.set({ bee_length: Math.round(playback.test.estimate) }),
  "#automatic": () => editor.set({ bee_length: null }),
  "#play": () => (playback.playing ? playback.pause() : playback.play()),
  "#canvas": (canvas, { offsetX, offsetY }) => {
    if (tool !== "bee") return;
    const [left, top, width] = editor.part;
    const scale = width / canvas.clientWidth;
    editor.measureAt([left + offsetX * scale, top + offsetY * scale]);
  },
};

/** The first tap of two can put another button under the finger. */
function isStrayTap(control, { detail, clientX, clientY, timeStamp }) {
  const before = lastTap;
  lastTap = detail ? { control, at: [clientX, clientY], timeStamp } : null; // a key has no place
  if (!before || !lastTap || before.control === control) return false;
  return timeStamp - before.timeStamp < DOUBLE_TAP_MS && distance([before.at, lastTap.at]) < DOUBLE_TAP_PIXELS;
}

for (const [selector, act] of Object.entries(actions)) {
  for (const control of all(selector)) {
    control.onclick = (event) => {
      if (isStrayTap(control, event)) return;
      editor.startGesture();
      act(control, event);
      render();
    };
  }
}
$("length").oninput = () => editor.set({ bee_length: $("length").value ? $("length").valueAsNumber : null });
$("frame").oninput = () => {
  playback.pause();
  playback.show($("frame").valueAsNumber);
  render();
};
$("length").onfocus = () => editor.startGesture();
for (const type of ["pointerdown", "keydown"]) {
  $("handles").addEventListener(type, (event) => event.repeat || editor.startGesture(), { capture: true });
}
guardDraft(() => !same(editor.view, saved));
editor.reset(saved, takeDraft());
new ResizeObserver(renderPicture).observe($("stage"));
takePicture();
