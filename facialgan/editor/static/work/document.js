// The document: all that the user has made, as plain, immutable data. Each function here returns a new one.
//
//   photo        the key of a picture
//   references   the keys of more
//   seeds        the random styles on offer
//   faces        an edit for each face that has one, by its number
//   face         the number of the one that the controls change

const SEEDS_SHOWN = 6;

export const UNSHAPED = { scale: {}, shift: {}, smile: 0, opening: 0, unspectacled: false };
// A style is a reference's key, a seed, or null for the photo's own.
export const UNSTYLED = { style: null, second: null, domain: null };
const LOOK = { ...UNSTYLED, blend: 0.5, take: [], strength: 1 };
export const UNEDITED = { paint: null, ...UNSHAPED, ...LOOK };

const seedsFrom = (first, count) => Array.from({ length: count }, (_, i) => first + i);

export const newDocument = (photo) => ({ photo, references: [], seeds: seedsFrom(1, SEEDS_SHOWN), faces: {}, face: 1 });

export const editOf = (doc) => doc.faces[doc.face] ?? UNEDITED;

export const keysOf = (doc) => [doc.photo, ...doc.references];

export function withEdit(doc, fields) {
  const [{ [doc.face]: _, ...others }, edit] = [doc.faces, { ...editOf(doc), ...fields }];
  return { ...doc, faces: JSON.stringify(edit) === JSON.stringify(UNEDITED) ? others : { ...others, [doc.face]: edit } };
}

/** A shape belongs to its face. A look that was taken from a reference goes on to the next photo. */
export function withPhoto(doc, photo) {
  if (photo === doc.photo) return doc;
  const [edit, fresh] = [editOf(doc), { ...doc, photo, faces: {}, face: 1 }];
  if (!doc.references.includes(edit.style)) return fresh;
  const { style, second, blend, take, strength } = edit;
  return withEdit(fresh, { style, second, blend, take, strength });
}

export function withReference(doc, key) {
  return withEdit({ ...doc, references: [...new Set([...doc.references, key])] }, { style: key });
}

export function withoutReference(doc, key) {
  const other = (style) => (style === key ? null : style);
  const cleared = (edit) => ({ ...edit, style: other(edit.style), second: other(edit.second) });
  const faces = Object.fromEntries(Object.entries(doc.faces).map(([number, edit]) => [number, cleared(edit)]));
  return { ...doc, faces, references: doc.references.filter(other) };
}

/** Those that any face uses stay. */
export function withMoreSeeds(doc) {
  const used = Object.values(doc.faces).flatMap((edit) => [edit.style, edit.second]);
  const kept = doc.seeds.filter((seed) => used.includes(seed));
  return { ...doc, seeds: [...kept, ...seedsFrom(Math.max(...doc.seeds) + 1, Math.max(SEEDS_SHOWN - kept.length, 3))] };
}

const NEUTRAL = { scale: 1, shift: 0 };

/** A part's "scale" (width, height) or "shift" (right, down). */
export const pairOf = (edit, kind, part) => edit[kind][part] ?? [NEUTRAL[kind], NEUTRAL[kind]];

/** The fields that set one. A part that is back at rest is left out. */
export function pair(edit, kind, part, values) {
  const { [part]: _, ...others } = edit[kind];
  const rounded = values.map((value) => Math.round(1000 * value) / 1000);
  return { [kind]: rounded.every((value) => value === NEUTRAL[kind]) ? others : { ...others, [part]: rounded } };
}
