// Undo and redo over immutable states.

const DEPTH = 200;

export class History {
  #past = [];
  #future = [];
  #gesture = null;

  constructor(state) {
    this.state = state;
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  /** Changes that name the same gesture, such as one stroke or one drag of a slider, undo together. */
  change(fields, gesture = null) {
    if (gesture === null || gesture !== this.#gesture) this.#past = [...this.#past, this.state].slice(-DEPTH);
    this.#gesture = gesture;
    this.#future = [];
    this.state = { ...this.state, ...fields };
  }

  endGesture() {
    this.#gesture = null;
  }

  undo() {
    this.#move(this.#past, this.#future);
  }

  redo() {
    this.#move(this.#future, this.#past);
  }

  #move(from, to) {
    if (!from.length) return;
    to.push(this.state);
    this.state = from.pop();
    this.endGesture();
  }
}
