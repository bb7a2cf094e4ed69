// The mask over the photo, and the brush: mouse, touch, pen and keyboard. Positions are shares of the frame.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Painter {
  #brush = null;
  labels = null;
  #diameter = 0.04;
  #at = [0.5, 0.73];
  #pointer = null;

  /** `onPaint` gets new labels whenever the brush changes them; `onLift` is called at the end of a stroke. */
  constructor(canvas, cursor, model, onPaint, onLift) {
    Object.assign(this, { canvas, cursor, model, onPaint });
    canvas.width = canvas.height = model.side;
    const place = (event) => {
      const box = canvas.getBoundingClientRect();
      return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    };
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0 || this.#pointer !== null) return;
      canvas.setPointerCapture((this.#pointer = event.pointerId));
      this.#moveTo(place(event), false);
      this.#moveTo(place(event), true);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (this.#pointer === null || this.#pointer === event.pointerId) this.#moveTo(place(event), this.#pointer !== null);
    });
    canvas.addEventListener("lostpointercapture", (event) => {
      if (event.pointerId !== this.#pointer) return;
      this.#pointer = null;
      onLift();
    });
    canvas.addEventListener("keydown", (event) => {
      const step = event.key === " " ? [0, 0] : ARROWS[event.key];
      if (!step || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      const to = this.#at.map((share, axis) => Math.min(Math.max(share + step[axis] / 100, 0), 1));
      this.#moveTo(to, event.key === " " || event.shiftKey);
    });
    canvas.addEventListener("keyup", (event) => [" ", "Shift"].includes(event.key) && onLift());
  }

  set diameter(share) {
    this.#diameter = share;
    this.#moveTo(this.#at, false);
  }

  /** One of the model's. The skin is tinted only while a brush for its outline is in hand. */
  set brush(brush) {
    this.#brush = brush;
    if (this.labels) this.#draw();
  }

  show(labels) {
    if (labels === this.labels) return;
    this.labels = labels;
    this.#draw();
  }

  #draw() {
    const { side, palette, shown } = this.model;
    const opacity = (label) => (shown.includes(label) ? 135 : label === this.#brush.shows ? 90 : 0);
    const colours = new Uint32Array(Uint8Array.from(palette.flatMap((colour, label) => [...colour, opacity(label)])).buffer);
    const pixels = Uint32Array.from(this.labels, (label) => colours[label]);
    this.canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), side), 0, 0);
  }

  #moveTo(to, painting) {
    if (painting && this.labels) this.#line(this.#at, to);
    this.#at = to;
    const [left, top, width] = [...to, this.#diameter].map((share) => `${100 * share}%`);
    Object.assign(this.cursor.style, { left, top, width });
  }

  #line(from, to) {
    const size = this.model.side;
    const [ax, ay, bx, by] = [...from, ...to].map((share) => share * size - 0.5);
    const radius = Math.max((this.#diameter * size) / 2, Math.SQRT1_2); // it always covers a pixel
    const span = (a, b) => [Math.max(Math.ceil(Math.min(a, b) - radius), 0), Math.min(Math.max(a, b) + radius, size - 1)];
    const [[left, right], [top, bottom]] = [span(ax, bx), span(ay, by)];
    const [dx, dy] = [bx - ax, by - ay];
    let labels = null;
    for (let y = top; y <= bottom; y++) {
      for (let x = left; x <= right; x++) {
        const along = Math.min(Math.max(((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy || 1), 0), 1);
        const label = this.labels[y * size + x];
        const becomes = this.#brush.becomes[label];
        if (becomes !== label && Math.hypot(x - ax - along * dx, y - ay - along * dy) <= radius) {
          (labels ??= this.labels.slice())[y * size + x] = becomes;
        }
      }
    }
    if (labels) this.onPaint(labels);
  }
}
