// Photos in, by a button or a drop, and the picture out.

import { $, onFile, saveAs, showImage } from "./dom.js";
import { tell } from "./messages.js";
import { showTab } from "./panels/tabs.js";
import { ask, request } from "./server/ask.js";
import { read, send } from "./server/pictures.js";
import { enqueue } from "./tasks.js";
import { withPhoto, withReference } from "./work/document.js";
import { work } from "./work/work.js";

const USES = {
  photo: { apply: withPhoto, said: (name) => `Opened ${name}.` },
  reference: { apply: withReference, said: (name) => `Took the style of ${name}.`, tab: "style" },
};

function add(use, file) {
  const [{ apply, said, tab }, aligned] = [USES[use], $("#aligned").checked];
  $("#aligned").checked = false;
  enqueue(async () => {
    const picture = await send({ name: file.name, aligned, bytes: await read(file) });
    const before = work.history.past.at(-1);
    work.change(apply(work.doc, picture.key), { picture });
    if (tab) showTab(tab);
    tell(said(file.name), { undo: before !== work.history.past.at(-1) && (() => work.undo()) });
  });
}

for (const use of Object.keys(USES)) onFile($(`#${use}-file`), (file) => add(use, file));

// While a file is over the page, two targets cover it. A drop anywhere else does nothing.
const targets = $("#targets");
const targetOf = (event) => event.target.closest?.("[data-use]");

function hover(event) {
  event.preventDefault();
  targets.hidden = !event.dataTransfer.types.includes("Files");
  for (const target of targets.children) target.classList.toggle("over", target === targetOf(event));
}

addEventListener("dragstart", (event) => event.preventDefault()); // the page's own pictures are not files to open
addEventListener("dragenter", hover);
addEventListener("dragover", hover);
addEventListener("dragleave", (event) => event.relatedTarget || (targets.hidden = true));
addEventListener("drop", (event) => {
  event.preventDefault();
  targets.hidden = true;
  const [use, files] = [targetOf(event)?.dataset.use, [...event.dataTransfer.files]];
  if (use === "photo" && files.length > 1) tell("Drop one photo at a time.", { error: true });
  else if (use) files.forEach((file) => add(use, file));
});

$("#download").onclick = () =>
  enqueue(async () => {
    const name = `${work.photo.name.replace(/\.[^.]*$/, "")}-edited.png`;
    saveAs((await ask("edited", request(work.doc))).bytes, name);
  });

$("#forget").onclick = () => {
  if (confirm("Delete these photos and their edits from this browser? This cannot be undone.")) enqueue(() => work.forget());
};

work.watch(() => {
  const { name, size, overview, bytes } = work.photo;
  showImage($("#about img"), overview);
  $("#about b").textContent = name;
  $("#about small").textContent = `${size.join(" × ")} pixels`;
  $("#photo-name").textContent = bytes ? name : "A drawn sample";
  document.body.classList.toggle("sample", !bytes);
});
