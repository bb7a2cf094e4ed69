// Building controls, and telling the user things. Text only ever enters the page as text.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** A labelled radio button. */
export function choice(name, value, text, onchange, ...decoration) {
  const input = element("input", { type: "radio", name, value, onchange });
  return element("label", {}, input, ...decoration, element("span", {}, text));
}

export function check(name, value) {
  for (const input of document.getElementsByName(name)) input.checked = input.value === String(value);
}

/** Add a slider to `parent`, and return the function that shows a value on it. */
export function slider(parent, text, [min, max], step, format, onInput, onLift) {
  const input = element("input", { type: "range", min, max, step, ariaLabel: text, onchange: onLift });
  input.oninput = () => onInput(input.valueAsNumber);
  const output = element("output", { ariaHidden: "true" });
  parent.append(element("label", { className: "field" }, element("span", {}, text), input, output));
  return (value) => {
    input.value = value;
    input.ariaValueText = output.value = format(value);
  };
}

export function tell(text, isError = false) {
  $("#message span").textContent = text;
  $("#message").classList.toggle("error", isError);
  $("#message").hidden = !text;
}

/** Wrap slow work that the user asked for: it shows that it is running, and its failure becomes a message. */
export const reporting = (work) => async (...values) => {
  document.body.classList.add("waiting");
  try {
    await work(...values);
  } catch (error) {
    tell(error.message, true);
  } finally {
    document.body.classList.remove("waiting");
  }
};

/** Call `receive` with each file that is chosen with `input`, or dropped on one of `zones`. */
export function acceptFiles(input, zones, receive) {
  input.onchange = () => {
    if (input.files.length) receive(input.files[0]);
    input.value = "";
  };
  for (const zone of zones) {
    zone.addEventListener("dragover", (event) => {
      event.preventDefault();
      event.stopPropagation();
      zone.classList.add("over");
    });
    zone.addEventListener("dragleave", () => zone.classList.remove("over"));
    zone.addEventListener("drop", (event) => {
      event.preventDefault();
      event.stopPropagation();
      zone.classList.remove("over");
      if (event.dataTransfer.files.length) receive(event.dataTransfer.files[0]);
    });
  }
}

export function saveAs(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
