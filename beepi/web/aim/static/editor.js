// The settings being tried, and the ways to change them on the picture.

import { clamp } from "/static/drawing.js";
import { centre, distance, inside, same, shifted } from "./shapes.js";

const BEES_ACROSS = 24; // a first guess, for the ruler
const ZOOMED_BEES_ACROSS = 4;

export class Editor {
  size = null;
  ruler = null;
  zoomed = null;
  chosen = [0, 0]; // an area and its corner
  #earlier = []; // the view before each gesture that changed it
  #gestureIsNew = true;

  /** `changed` is called after each change, with the name of a handle if that should get the focus. */
  constructor(view, changed) {
    Object.assign(this, { view, changed });
  }

  /** The [left, top, width, height] on show. */
  get part() {
    return this.zoomed ?? [0, 0, ...this.size];
  }

  set(settings, focus) {
    const view = { ...this.view, ...settings };
    if (this.#gestureIsNew && !same(view, this.view)) {
      this.#earlier.push(this.view);
      this.#gestureIsNew = false;
    }
    this.view = view;
    this.changed(focus);
  }

  /** All that changes until the next call, such as in one drag, is undone together. */
  startGesture() {
    this.#gestureIsNew = true;
  }

  get canUndo() {
    return this.#earlier.length > 0;
  }

  undo() {
    this.stopMeasuring();
    [this.view, this.chosen] = [this.#earlier.pop(), [0, 0]];
    this.changed();
  }

  /** Starts afresh from what is saved, with any edits on top. */
  reset(saved, edits) {
    [this.view, this.#earlier] = [saved, []];
    this.startGesture();
    this.set(edits);
  }

  handles(tool) {
    if (tool === "entrance" && this.view.entrance) {
      return this.#ends("Line", this.view.entrance, (line) => distance(line) && this.set({ entrance: line }));
    }
    if (tool === "bee" && this.ruler) {
      const [whole, ...ends] = this.#ends("Ruler", this.ruler, (ruler) => this.#setRuler(ruler));
      return [{ ...whole, at: [whole.at[0], whole.at[1] + this.part[3] / 3] }, ...ends]; // clear of the bee
    }
    return tool === "mask" ? this.view.mask.flatMap((corners, area) => this.#corners(corners, area)) : [];
  }

  addLine() {
    this.set({ entrance: [this.#at(0.2, 0.3), this.#at(0.8, 0.3)] }, "Line");
  }

  addArea() {
    const { mask } = this.view;
    const [near, far] = [0.12, 0.88].map((edge) => edge + (0.5 - edge) * (1 - 0.7 ** mask.length));
    const corners = [[near, near], [far, near], [far, far], [near, far]].map(([x, y]) => this.#at(x, y));
    this.set({ mask: [...mask, corners] }, `Area ${mask.length + 1}, corner 1`);
  }

  removeArea() {
    const [area] = this.chosen;
    this.chosen = [0, 0];
    this.set({ mask: this.view.mask.filter((_, index) => index !== area) });
  }

  get canRemoveCorner() {
    return this.view.mask[this.chosen[0]]?.length > 3;
  }

  removeCorner() {
    if (!this.canRemoveCorner) return;
    const [area, corner] = this.chosen;
    this.chosen = [area, Math.max(0, corner - 1)];
    const corners = this.view.mask[area].filter((_, index) => index !== corner);
    this.#setArea(area, corners, `Area ${area + 1}, corner ${this.chosen[1] + 1}`);
  }

  /** Zooms in on a place, and lays the ruler there. The length changes only when an end is moved. */
  measureAt([x, y]) {
    const length = Math.min(this.view.bee_length ?? this.size[0] / BEES_ACROSS, ...this.size);
    this.ruler = shifted([[0, 0], [Math.round(length), 0]], [x - length / 2, y], this.size);
    this.#zoomTo([x, y], Math.min(1, (ZOOMED_BEES_ACROSS * length) / this.size[0]));
    this.changed("Ruler");
  }

  stopMeasuring() {
    this.ruler = this.zoomed = null;
  }

  #zoomTo(place, share) {
    const span = this.size.map((side) => side * share);
    const corner = place.map((value, axis) => clamp(value - span[axis] / 2, 0, this.size[axis] - span[axis]));
    this.zoomed = [...corner, ...span];
  }

  #setRuler(ruler) {
    const stretched = distance(ruler) !== distance(this.ruler);
    const [part, middle] = [this.part, centre(ruler)];
    this.ruler = ruler;
    if (middle.some((value, axis) => value < part[axis] || value > part[axis] + part[axis + 2])) {
      this.#zoomTo(middle, part[2] / this.size[0]);
    }
    this.set(stretched ? { bee_length: Math.round(distance(ruler)) } : {});
  }

  #setArea(area, corners, focus) {
    const mask = this.view.mask.map((old, index) => (index === area ? corners : old));
    this.set({ mask: mask.map((points) => points.map((point) => inside(point, this.size))) }, focus);
  }

  #at(x, y) {
    return inside([x * this.size[0], y * this.size[1]], this.size);
  }

  /** A function that moves one of the points, or all, by an offset. */
  #mover(points, index, set) {
    const start = points.map((point) => inside(point, this.size));
    if (index === null) return (by) => set(shifted(start, by, this.size));
    return (by) => set(start.map((point, i) => (i === index ? shifted([point], by, this.size)[0] : point)));
  }

  #whole(name, points, set) {
    return { name, kind: "whole", at: centre(points), grab: () => this.#mover(points, null, set) };
  }

  #ends(name, points, set) {
    const end = (at, index) => ({ name: `${name}, end ${index + 1}`, at, grab: () => this.#mover(points, index, set) });
    return [this.#whole(name, points, set), ...points.map(end)];
  }

  #corners(corners, area) {
    const name = `Area ${area + 1}`;
    const set = (points) => this.#setArea(area, points);
    const choose = (corner) => {
      this.chosen = [area, corner];
      this.changed();
    };
    const pair = (at, corner) => {
      const middle = inside(centre([at, corners[(corner + 1) % corners.length]]), this.size);
      const grab = (points, index) => {
        choose(index);
        return this.#mover(points, index, set);
      };
      const add = () => {
        const points = [...corners.slice(0, corner + 1), middle, ...corners.slice(corner + 1)];
        set(points);
        return grab(points, corner + 1);
      };
      return [
        {
          name: `${name}, corner ${corner + 1}`,
          kind: area === this.chosen[0] && corner === this.chosen[1] ? "chosen" : "",
          at,
          grab: () => grab(corners, corner),
          choose: () => choose(corner),
          remove: () => this.removeCorner(),
        },
        { name: `${name}, add a corner after ${corner + 1}`, kind: "more", at: middle, grab: add },
      ];
    };
    return [{ ...this.#whole(name, corners, set), choose: () => choose(0) }, ...corners.flatMap(pair)];
  }
}
