// Building controls. Text only ever enters the page as text.

export const $ = (selector) => document.querySelector(selector);

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const clamp = (value, [min, max]) => Math.min(Math.max(value, min), max);

/** "hair_colour" as "Hair colour". */
export const title = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** A labelled radio button, or with `type` a checkbox. */
export function choice(properties, text, ...decoration) {
  const input = element("input", { type: "radio", autocomplete: "off", ...properties });
  return element("label", { className: "choice" }, input, ...decoration, element("span", {}, text));
}

export function check(name, ...values) {
  for (const input of document.getElementsByName(name)) input.checked = values.map(String).includes(input.value);
}

export function showImage(image, source) {
  if (!source) image.removeAttribute("src");
  else if (image.getAttribute("src") !== source) image.src = source;
}

/** A function that passes its `key` to `build` only when that has changed, so that a redraw keeps focus, and is quick. */
export function whenChanged(build) {
  let last;
  return (key) => {
    if (last !== (last = JSON.stringify(key))) build(key);
  };
}

export function onFile(input, receive) {
  input.onchange = () => {
    if (input.files.length) receive(input.files[0]);
    input.value = "";
  };
}

export function saveAs(bytes, name) {
  const href = URL.createObjectURL(new Blob([bytes], { type: "image/png" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
