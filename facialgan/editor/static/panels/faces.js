// Choosing among the photo's faces. Each keeps its own edit.

import { $, check, choice, element, whenChanged } from "../dom.js";
import { isEdited } from "../server/ask.js";
import { work } from "../work/work.js";

const list = $("#faces");

const build = whenChanged(() => {
  const button = ({ badge }, i) => {
    const properties = { name: "face", value: i + 1, onchange: () => work.chooseFace(i + 1) };
    return choice(properties, `Face ${i + 1}`, element("img", { alt: "", src: badge }));
  };
  list.replaceChildren(...work.photo.faces.map(button));
  list.hidden = work.photo.faces.length < 2;
});

work.watch(() => {
  build(work.doc.photo);
  check("face", work.doc.face);
  [...list.children].forEach((button, i) => button.classList.toggle("edited", isEdited(work.doc.faces[i + 1])));
});
