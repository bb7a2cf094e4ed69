// From a document to what the server is asked.

import { work } from "../work/work.js";
import { model } from "./model.js";
import { callWith } from "./pictures.js";

const offered = (parts) => Object.fromEntries(Object.entries(parts).filter(([part]) => model.parts.includes(part)));
const isSet = (value) => value && (typeof value !== "object" || Object.keys(value).length > 0);
const onlySet = (fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => isSet(value)));
const named = (prefix, style) => ({ [prefix + (typeof style === "number" ? "seed" : "reference")]: style });

export function takesOf({ take }) {
  const words = take.filter((word) => model.takes.includes(word));
  return words.length ? words : model.takes.slice(0, 1);
}

/** An edit as the options of `EditRequest` that it sets. One made with another model keeps what this one lacks. */
export function options(edit) {
  const known = (value, i) => (i % 2 || value < model.classes.length ? value : model.unpainted);
  const shape = onlySet({
    paint: edit.paint?.map(known),
    scale: offered(edit.scale),
    shift: offered(edit.shift),
    smile: edit.smile,
    open_mouth: model.opens && edit.opening,
    remove: model.removes && edit.unspectacled && ["glasses"],
  });
  const look = onlySet({
    ...named("", edit.style),
    ...named("blend_", edit.second),
    domain: model.domains.includes(edit.domain) && edit.domain,
  });
  if (!isSet(look)) return shape;
  return { ...shape, ...look, ...(edit.second && { blend: edit.blend }), take: takesOf(edit), strength: edit.strength };
}

export const isEdited = (edit) => Boolean(edit) && isSet(options(edit));

export function request({ photo, faces }) {
  const edited = Object.entries(faces).filter(([, edit]) => isEdited(edit));
  return { photo, faces: Object.fromEntries(edited.map(([number, edit]) => [number, options(edit)])) };
}

/** `body` is a `request`, with whatever else that route takes. */
export function ask(path, body) {
  const references = Object.values(body.faces).flatMap((face) => [face.reference, face.blend_reference]);
  const pictures = [...new Set([body.photo, ...references])].map((key) => work.pictures.get(key)).filter(Boolean);
  return callWith(pictures, path, { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });
}
