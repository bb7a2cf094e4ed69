// The page's one state: a document, its history, and the pictures that they name. Controls change it, and draw
// themselves from it. It is saved after each step, and until then the browser asks before it leaves the page.

import { warn, withdrawUndo } from "../messages.js";
import { release, sample } from "../server/pictures.js";
import { editOf, keysOf, newDocument, withEdit } from "./document.js";
import { History } from "./history.js";
import * as storage from "./storage.js";

const UNSAVED = "This browser cannot keep your work. Download the picture before you leave.";

class Work {
  #views = [];
  #changes = 0;
  #saved = 0;

  constructor(kept) {
    this.#begin(kept);
  }

  get doc() {
    return this.history.present;
  }

  get edit() {
    return editOf(this.doc);
  }

  get photo() {
    return this.pictures.get(this.doc.photo);
  }

  get unsaved() {
    return this.#saved < this.#changes;
  }

  /** `view` is called now, and after every change. */
  watch(view) {
    this.#views.push(view);
    view();
  }

  redraw() {
    for (const view of this.#views) view();
  }

  /** A step that can be undone. It brings any `picture` that the new document names. */
  change(doc, { gesture = null, picture = null } = {}) {
    if (picture) this.pictures.set(picture.key, picture);
    this.history.change(doc, gesture);
    this.#changed();
  }

  changeEdit(fields, gesture = null) {
    this.change(withEdit(this.doc, fields), { gesture });
  }

  /** Not a step: it changes what is in hand, and not the picture. */
  chooseFace(face) {
    this.history.present = { ...this.doc, face };
    this.endGesture();
  }

  endGesture() {
    this.history.endGesture();
    this.#changed();
  }

  undo() {
    this.history.undo();
    this.#changed();
  }

  redo() {
    this.history.redo();
    this.#changed();
  }

  async forget() {
    this.pictures.forEach(release);
    this.#begin(await beginning());
    this.#changed();
    await storage.forgetClosed();
  }

  #begin({ history, pictures }) {
    this.history = new History(history);
    this.pictures = new Map(pictures.map((picture) => [picture.key, picture]));
  }

  #changed() {
    this.#changes++;
    withdrawUndo();
    this.redraw();
    if (!this.history.inGesture) this.#save();
  }

  async #save() {
    const [changes, named] = [this.#changes, new Set(this.history.states.flatMap(keysOf))];
    this.pictures = new Map([...this.pictures].filter(([key]) => named.has(key)));
    document.body.classList.add("saving");
    try {
      await storage.save(this.history, new Map(this.pictures));
      this.#saved = changes;
      warn("storage");
    } catch {
      warn("storage", UNSAVED);
    }
    if (changes === this.#changes) document.body.classList.remove("saving");
  }
}

async function beginning() {
  const picture = await sample();
  return { history: { present: newDocument(picture.key) }, pictures: [picture] };
}

export const work = new Work((await storage.load().catch(() => warn("storage", UNSAVED))) ?? (await beginning()));

addEventListener("beforeunload", (event) => work.unsaved && event.preventDefault());
addEventListener("pagehide", () => work.pictures.forEach(release));
