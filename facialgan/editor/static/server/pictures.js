// Pictures on the server. It may drop one at any time, so the page keeps each file's bytes and sends them again.

import { call, json } from "./call.js";
import { model } from "./model.js";

const GONE = 410;

/** With no bytes it is the drawn sample. The result also has the server's `key`, `size`, `overview` and `faces`. */
export async function send({ name, aligned, bytes }) {
  const path = bytes ? `photos?${new URLSearchParams({ name, aligned })}` : "sample";
  return { aligned, bytes, ...json(await call(path, { body: bytes })) };
}

export const sample = () => send({ aligned: true });

/** At once, since the file may be renamed or changed later. */
export async function read(file) {
  if (file.size > model.uploadLimit) {
    throw new Error(`${file.name} is larger than the limit of ${model.uploadLimit >> 20} MB.`);
  }
  return file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} cannot be read: it is a folder, or is no longer there.`);
  });
}

/** A call that needs these pictures. */
export async function callWith(pictures, path, options) {
  try {
    return await call(path, options);
  } catch (error) {
    if (error.status !== GONE) throw error;
    for (const picture of pictures) await send(picture);
    return call(path, options);
  }
}

export function release({ key, bytes }) {
  if (bytes) fetch(`api/photos/${key}`, { method: "DELETE", keepalive: true }).catch(() => {});
}
