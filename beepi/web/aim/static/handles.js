// Buttons over the picture, which a finger, a mouse or the arrow keys can move.

import { clamp } from "/static/drawing.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const LONG_STEP = 20;

/**
 * Shows these handles, and keeps the buttons of those already shown, so that focus and drags go on.
 * A handle has a `name`, a place `at`, and `grab`, which gives a function that moves it by an offset from there.
 */
export function showHandles(layer, handles, part) {
  const old = new Map([...layer.children].map((button) => [button.handle.name, button]));
  for (const handle of handles) {
    const button = old.get(handle.name) ?? layer.appendChild(makeButton());
    old.delete(handle.name);
    Object.assign(button, { handle, pixelsAcross: part[2], className: handle.kind ?? "" });
    button.setAttribute("aria-label", handle.name);
    const [left, top] = handle.at.map((value, axis) => clamp((value - part[axis]) / part[axis + 2], 0, 1));
    Object.assign(button.style, { left: `${100 * left}%`, top: `${100 * top}%` });
  }
  for (const button of old.values()) button.remove();
}

function makeButton() {
  const button = document.createElement("button");
  button.onfocus = () => button.handle.choose?.();
  // Otherwise a quick drag ends in a fling, which swallows the next tap.
  button.addEventListener("touchmove", (event) => event.preventDefault(), { passive: false });
  button.onpointerdown = (down) => {
    if (down.button) return;
    const move = button.handle.grab();
    const scale = button.pixelsAcross / button.parentElement.clientWidth;
    button.setPointerCapture(down.pointerId);
    button.onpointermove = (now) => move([(now.pageX - down.pageX) * scale, (now.pageY - down.pageY) * scale]);
    button.onlostpointercapture = () => (button.onpointermove = null);
  };
  button.onkeydown = (event) => {
    const { grab, remove, kind } = button.handle;
    if (event.key in ARROWS) grab()(ARROWS[event.key].map((step) => step * (event.shiftKey ? LONG_STEP : 1)));
    else if (remove && ["Delete", "Backspace"].includes(event.key)) remove();
    else if (kind === "more" && ["Enter", " "].includes(event.key)) grab();
    else return;
    event.preventDefault();
  };
  return button;
}

export function focusHandle(layer, name) {
  [...layer.children].find((button) => button.handle.name === name)?.focus();
}
