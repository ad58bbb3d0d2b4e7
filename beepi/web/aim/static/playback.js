// Plays a test back, and puts its figures in words.

const PASSAGE_SHOWN_SECONDS = 0.7;
const MOSTLY_DROPPED = 0.2;

export class Playback {
  at = 0;
  #timer = null;

  /** `test` is the server's answer, with its pictures decoded; `view` is what it was counted with. */
  constructor(test, view, changed) {
    Object.assign(this, { test, view, changed });
  }

  get playing() {
    return this.#timer !== null;
  }

  play() {
    const { frames, count } = this.test;
    this.#timer ??= setInterval(() => this.show((this.at + 1) % frames.length), (1000 * count.seconds) / frames.length);
  }

  pause() {
    clearInterval(this.#timer);
    this.#timer = null;
  }

  show(at) {
    this.at = at;
    this.changed();
  }

  get scene() {
    const { index, picture, marks } = this.test.frames[this.at];
    const recent = ([frame]) => frame <= index && index - frame < PASSAGE_SHOWN_SECONDS * this.test.count.fps;
    return { picture, marks, passages: this.test.passages.filter(recent) };
  }

  get figures() {
    const { count, bee_length } = this.test;
    const passages = count.bees_in === null ? [] : [["in", count.bees_in], ["out", count.bees_out]];
    const length = bee_length ? `${Math.round(bee_length)} px` : "unknown";
    return [...passages, ["bees moving", count.moving_bees.toFixed(1)], ["bee length", length]];
  }

  get remarks() {
    const { seconds, fps, motions, dropped_frames, reason } = this.test.count;
    return [
      `${motions} motions in ${Math.round(seconds * 10) / 10} s.`,
      this.test.estimate ? "" : "Too few bees flew to estimate their length.",
      dropped_frames > MOSTLY_DROPPED * seconds * fps ? `The box lost ${dropped_frames} frames.` : "",
      reason ? `Note: ${reason}.` : "",
    ].join(" ");
  }
}
