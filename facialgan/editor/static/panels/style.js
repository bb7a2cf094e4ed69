// The styles on offer, and how the chosen one is applied.

import { $, check, choice, element, title, whenChanged } from "../dom.js";
import { tell } from "../messages.js";
import { takesOf } from "../server/ask.js";
import { model } from "../server/model.js";
import { UNSTYLED, withMoreSeeds, withoutReference } from "../work/document.js";
import { work } from "../work/work.js";
import { field, percent, slider } from "./slider.js";
import { showThumbnails } from "./thumbnails.js";

const EVERYTHING = "all";

const nameOf = (style) => (style === null ? "None" : (work.pictures.get(style)?.name ?? `Style ${style}`));

function remove(key) {
  const name = nameOf(key);
  work.change(withoutReference(work.doc, key));
  tell(`Removed ${name}.`, { undo: () => work.undo() });
}

/** A click and the thumbnail apply the same `fields`, so the one gives what the other showed. */
function tile(style) {
  const [fields, image] = [style === null ? UNSTYLED : { style }, element("img", { alt: "", className: "thumbnail" })];
  const label = choice({ name: "style", value: String(style), onclick: () => work.changeEdit(fields) }, nameOf(style), image);
  const node = element("div", { className: "tile" }, label);
  if (work.pictures.has(style)) {
    const cross = element("button", { ariaLabel: `Remove ${nameOf(style)}`, onclick: () => remove(style) }, "×");
    node.append(element("img", { className: "badge", alt: "", src: work.pictures.get(style).faces[0].badge }), cross);
  }
  return { node, image, fields };
}

const stylesNow = () => [null, ...work.doc.references, ...work.doc.seeds];

const build = whenChanged(() => {
  const tiles = stylesNow().map(tile);
  $("#styles").replaceChildren($("#add-reference"), ...tiles.map(({ node }) => node));
  $("#second").replaceChildren(...stylesNow().map((style) => new Option(nameOf(style))));
  showThumbnails(tiles);
});

/** Something is always taken, and "all" goes with nothing else. */
function toggle(word) {
  const now = takesOf(work.edit);
  const others = now.filter((other) => ![word, EVERYTHING].includes(other));
  if (now.includes(word)) return others.length ? others : now;
  return word === EVERYTHING ? [word] : [...others, word];
}

for (const word of model.takes) {
  const onchange = () => work.changeEdit({ take: toggle(word) });
  $("#takes").append(choice({ type: "checkbox", name: "take", value: word, onchange }, title(word)));
}
$("#taking").hidden = model.takes.length < 2;

for (const domain of [null, ...model.domains]) {
  const onchange = () => work.changeEdit({ domain });
  $("#domains").append(choice({ name: "domain", value: domain ?? "", onchange }, title(domain ?? "own")));
}

const share = (text, name) => slider({ text, range: [0, 1], from: 0, step: 0.01, format: percent, ...field(name) });
$("#strength").append(share("Strength", "strength"));
$("#blending").append(share("Blend", "blend"));
$("#second").onchange = () => work.changeEdit({ second: stylesNow()[$("#second").selectedIndex] });
$("#more-styles").onclick = () => work.change(withMoreSeeds(work.doc));

work.watch(() => {
  const { edit } = work;
  build(stylesNow());
  check("style", edit.style);
  check("take", ...takesOf(edit));
  check("domain", edit.domain ?? "");
  $("#second").selectedIndex = stylesNow().indexOf(edit.second);
  $("#blending").hidden = edit.second === null;
});
