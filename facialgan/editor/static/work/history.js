// Undo and redo over immutable states.

const DEPTH = 200;

export class History {
  #gesture = null;

  constructor({ past = [], present, future = [] }) {
    Object.assign(this, { past, present, future });
  }

  get states() {
    return [...this.past, this.present, ...this.future];
  }

  get inGesture() {
    return this.#gesture !== null;
  }

  /** Changes that name the same gesture, such as one stroke or one drag of a slider, undo together. */
  change(state, gesture = null) {
    if (JSON.stringify(state) === JSON.stringify(this.present)) return;
    if (gesture === null || gesture !== this.#gesture) this.past = [...this.past, this.present].slice(-DEPTH);
    this.#gesture = gesture;
    this.future = [];
    this.present = state;
  }

  endGesture() {
    this.#gesture = null;
  }

  undo() {
    this.#move(this.past, this.future);
  }

  redo() {
    this.#move(this.future, this.past);
  }

  #move(from, to) {
    if (!from.length) return;
    to.push(this.present);
    this.present = from.pop();
    this.endGesture();
  }
}
