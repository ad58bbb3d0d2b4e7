// Joins the controls to the editor and to the server.

import { Editor } from "./editor.js";
import { focusHandle, showHandles } from "./handles.js";
import { decode, paint } from "./painting.js";
import { Playback } from "./playback.js";
import { centre, hasSide, inside } from "./shapes.js";

const RETRY_MS = 2000;
const SMALL_BEE = 20;

const $ = (id) => document.getElementById(id);
const all = (selector) => document.querySelectorAll(selector);
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

let saved = JSON.parse($("aim").dataset.view);
let found = JSON.parse($("aim").dataset.found);
let [tool, still, playback, looking] = ["entrance", null, null, false];
const editor = new Editor(saved, (focus) => {
  say("save-note", same(editor.view, saved) ? "" : "Not saved yet");
  render();
  if (focus) focusHandle($("handles"), focus);
});

function say(id, text, mood = "") {
  const sentence = text.replace(/^[a-z]+(?= )/, (word) => word[0].toUpperCase() + word.slice(1));
  if ($(id).textContent !== sentence) $(id).textContent = sentence;
  for (const name of ["good", "bad"]) $(id).classList.toggle(name, name === mood);
  $("camera-note").hidden = !$("camera-note").textContent;
}

async function post(action, body = {}) {
  const token = document.querySelector("meta[name=csrf-token]").content;
  const headers = { "Content-Type": "application/json", "X-CSRF-Token": token };
  try {
    return await (await fetch(`/aim/${action}`, { method: "POST", headers, body: JSON.stringify(body) })).json();
  } catch {
    return { error: "No answer from the box. Check the connection, and try again." };
  }
}

async function look(action, doing) {
  if (looking) return;
  looking = true;
  say("camera-note", doing);
  render();
  let view, seen;
  while ((seen = await post(action, (view = editor.view))).busy) {
    say("camera-note", `Waiting for the camera: ${seen.error.split(";")[0]}. This goes on by itself.`);
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
  if (!seen.error) await take(seen, view);
  const problem = seen.error ?? seen.unseen ?? "";
  say("camera-note", problem, "bad");
  looking = false;
  render();
}

async function take(seen, view) {
  for (const shot of [seen, ...(seen.frames ?? [])]) shot.picture = await decode(shot.picture);
  if (!same(seen.size, editor.size)) editor.stopMeasuring();
  [still, editor.size] = [seen.picture, seen.size];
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
  const { entrance, hive_side, mask, bee_length } = editor.view;
  const estimate = Math.round(playback?.test.estimate ?? 0);
  const shown = {
    "add-line": !entrance, "use-found": found.length === 1 && !same(found[0], entrance),
    "remove-line": entrance, sides: entrance,
    "no-mask": !mask.length, "some-mask": mask.length, "remove-area": mask.length, "remove-corner": mask.length,
    automatic: bee_length, estimate: !estimate, "small-bees": (bee_length || estimate || SMALL_BEE) < SMALL_BEE,
    "no-test": !playback, result: playback,
  };
  for (const [id, show] of Object.entries(shown)) $(id).hidden = !show;
  for (const panel of all("[data-panel]")) panel.hidden = panel.dataset.panel !== tool;
  for (const step of all("[data-tool]")) step.setAttribute("aria-pressed", step.dataset.tool === tool);
  for (const button of all("[data-side]")) {
    button.setAttribute("aria-pressed", button.dataset.side === hive_side);
    button.disabled = !entrance || !hasSide(entrance, button.dataset.side);
  }
  for (const button of all("[data-accept]")) {
    button.hidden = !estimate || estimate === bee_length;
    button.textContent = `Use ${estimate} px`;
  }
  $("entrance-help").textContent = entranceHelp(entrance);
  $("tools").disabled = !still;
  $("stage").setAttribute("aria-busy", looking);
  $("look").disabled = $("test").disabled = $("estimate").disabled = looking;
  $("save").disabled = $("undo").disabled = same(editor.view, saved);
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

function renderResult() {
  const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
  $("figures").replaceChildren();
  for (const [name, value] of playback.figures) {
    $("figures").appendChild(element("div", "")).append(element("dt", name), element("dd", value));
  }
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
  const view = editor.view;
  // Only what was changed here, so that what another device saved meanwhile stays.
  const edited = [["entrance", "hive_side"], ["mask"], ["bee_length"]].filter((keys) => keys.some((key) => !same(view[key], saved[key])));
  const { error, ...now } = await post("save", Object.fromEntries(edited.flat().map((key) => [key, view[key]])));
  if (!error) saved = { ...view, ...now };
  if (!error && editor.view === view) editor.set(saved);
  say("save-note", error ? `Not saved: ${error}` : "Saved. It applies from the next capture.", error ? "bad" : "good");
  render();
}

const runTest = () => look("test", "Watching the bees. This takes ten seconds or more.");
const takePicture = () => look("picture", "Taking a picture.");
const actions = {
  "#look": takePicture,
  "#test, #estimate": runTest,
  "#save": save,
  "#undo": () => {
    editor.stopMeasuring();
    editor.chosen = [0, 0];
    editor.set(saved);
  },
  "[data-tool]": (button) => {
    tool = button.dataset.tool;
    editor.stopMeasuring();
    playback?.pause();
    startPlaying();
  },
  "#use-found": () => editor.set({ entrance: found[0], hive_side: null }, "Line"),
  "#add-line": () => editor.addLine(),
  "#remove-line": () => editor.set({ entrance: null, hive_side: null }),
  "[data-side]": (button) => editor.set({ hive_side: button.dataset.side === editor.view.hive_side ? null : button.dataset.side }),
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
for (const [selector, act] of Object.entries(actions)) {
  for (const control of all(selector)) {
    control.onclick = (event) => {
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
addEventListener("beforeunload", (event) => same(editor.view, saved) || event.preventDefault());
new ResizeObserver(renderPicture).observe($("stage"));
takePicture();
