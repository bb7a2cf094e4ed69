// Which part of the photo the result's pane shows. A `framing` follows the face or the whole photo; zooming ends it.

import { $, clamp } from "../dom.js";
import { work } from "../work/work.js";

export const AROUND_FACE = 1.25; // crops, to take in the hair
const CLOSEST = 8; // pixels of the screen to one of the photo

const pane = $("#outcome");
const views = [];
let size = [pane.clientWidth, pane.clientHeight];
let framing = "face";
let free = null; // the `centre`, in the photo, and the `scale` from that to the page

/** The chosen face's crop: its `centre` and `side` in the photo, and the `angle` by which it is turned there. */
export function cropFrame() {
  const [[a, b, x], [c, d, y]] = work.photo.faces[work.doc.face - 1].matrix;
  const [u, v, area] = [0.5 - x, 0.5 - y, a * d - b * c];
  return { centre: [(d * u - b * v) / area, (a * v - c * u) / area], side: area ** -0.5, angle: Math.atan2(b, a) };
}

export function view() {
  const [photo, crop] = [work.photo.size, cropFrame()];
  const whole = Math.min(size[0] / photo[0], size[1] / photo[1]);
  const framed = framing === "face" ? Math.max(Math.min(...size) / (crop.side * AROUND_FACE), whole) : whole;
  const wanted = framing ? { centre: crop.centre, scale: framed } : free;
  const limits = [Math.min(whole, 1 / devicePixelRatio), Math.max(CLOSEST / devicePixelRatio, whole)];
  const scale = framing ? framed : clamp(wanted.scale, limits);
  const centre = photo.map((side, axis) => {
    const half = Math.min(size[axis] / scale, side) / 2;
    return clamp(wanted.centre[axis], [half, side - half]);
  });
  // The photo's corner lies on a pixel of the screen, so that at 100% none is resampled.
  const corner = centre.map((at, axis) => Math.round((size[axis] / 2 - at * scale) * devicePixelRatio) / devicePixelRatio);
  return { size, framing, centre, scale, corner, zoom: scale * devicePixelRatio };
}

/** The box of the photo that shows. */
export function visible() {
  const { scale, corner } = view();
  const edges = (at, round) => work.photo.size.map((side, axis) => clamp(round((at[axis] - corner[axis]) / scale), [0, side]));
  return [...edges([0, 0], Math.floor), ...edges(size, Math.ceil)];
}

/** Lay an element of the pane over a box of the photo. */
export function place(node, [left, top, right, bottom]) {
  const { scale, corner } = view();
  const pixels = { left: corner[0] + left * scale, top: corner[1] + top * scale };
  Object.assign(pixels, { width: (right - left) * scale, height: (bottom - top) * scale });
  for (const [name, value] of Object.entries(pixels)) node.style[name] = `${value}px`;
}

/** `show` is called whenever the view may have changed. */
export function watchCamera(show) {
  views.push(show);
  work.watch(show);
}

function moveTo(wanted, place = null) {
  [framing, free] = [wanted, place];
  for (const show of views) show();
}

export const frame = (wanted) => moveTo(wanted);

/** Zoom by `factor` about a point of the pane, which then moves by `shift`. */
export function zoom(factor, about = size.map((side) => side / 2), shift = [0, 0]) {
  const before = view();
  [framing, free] = [null, { centre: before.centre, scale: before.scale * factor }];
  const { scale } = view();
  const offset = (axis) => about[axis] - size[axis] / 2;
  const centre = before.centre.map((at, axis) => at + offset(axis) / before.scale - (offset(axis) + shift[axis]) / scale);
  moveTo(null, { centre, scale });
}

export function showOwnPixels() {
  moveTo(null, { centre: framing ? cropFrame().centre : view().centre, scale: 1 / devicePixelRatio });
}

let subject;
work.watch(() => {
  if (subject !== (subject = `${work.doc.photo} ${work.doc.face}`)) framing ??= "face";
});

new ResizeObserver(() => {
  size = [pane.clientWidth, pane.clientHeight].map((side) => side || 1);
  moveTo(framing, free);
}).observe(pane);
