// Pointing at the result. A drag moves the divider between before and after or, once zoomed, the photo.

import { $, check, clamp } from "../dom.js";
import { work } from "../work/work.js";
import { frame, showOwnPixels, view, watchCamera, zoom } from "./camera.js";

const [pane, compare] = [$("#outcome"), $("#compare")];
const pointers = new Map(); // where each is, in the pane
let comparing = false;

function at({ clientX, clientY }) {
  const { left, top } = pane.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

/** Where the photo begins and ends in the pane. */
function span() {
  const { corner, scale, size } = view();
  return [corner[0], corner[0] + work.photo.size[0] * scale].map((x) => clamp(x, [0, size[0]]));
}

function showDivider() {
  const [left, right] = span();
  pane.style.setProperty("--divider", `${left + ((right - left) * compare.value) / 100}px`);
  pane.classList.toggle("divided", compare.valueAsNumber > 0);
}

function divideAt([x]) {
  const [left, right] = span();
  compare.value = (100 * (x - left)) / (right - left);
  compare.dispatchEvent(new Event("input"));
}

/** The middle of the fingers, and how far apart they are. */
function grip() {
  const [a, b = a] = pointers.values();
  return { middle: a.map((value, axis) => (value + b[axis]) / 2), apart: Math.hypot(a[0] - b[0], a[1] - b[1]) || 1 };
}

pane.addEventListener("pointerdown", (event) => {
  if (event.button !== 0) return;
  pane.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, at(event));
  comparing = pointers.size === 1 && (Boolean(view().framing) || event.target.matches("#divider, #divider *"));
});

pane.addEventListener("pointermove", (event) => {
  if (!pointers.has(event.pointerId)) return;
  const from = grip();
  pointers.set(event.pointerId, at(event));
  const to = grip();
  if (comparing) divideAt(to.middle);
  else zoom(to.apart / from.apart, from.middle, to.middle.map((value, axis) => value - from.middle[axis]));
});

pane.addEventListener("lostpointercapture", (event) => pointers.delete(event.pointerId));

pane.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(Math.exp(-clamp(event.deltaY, [-100, 100]) / 400), at(event));
});

compare.addEventListener("input", showDivider);
watchCamera(showDivider);

$("#framings").onchange = ({ target }) => (target.value === "pixels" ? showOwnPixels() : frame(target.value));
$("#zoom-in").onclick = () => zoom(1.5);
$("#zoom-out").onclick = () => zoom(1 / 1.5);

watchCamera(() => {
  const { framing, zoom } = view();
  check("framing", framing ?? (Math.abs(zoom - 1) < 0.001 && "pixels"));
  $("#zoom").textContent = `${Math.round(100 * zoom)}%`;
  pane.classList.toggle("zoomed", !framing);
  pane.classList.toggle("magnified", !framing && zoom > 1.99);
});
