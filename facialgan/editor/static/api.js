// The server. It may drop a photo at any time, so each keeps its file and can be sent again.

export const toBytes = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));

export function toText(bytes) {
  let text = "";
  for (let i = 0; i < bytes.length; i += 8192) text += String.fromCharCode.apply(null, bytes.subarray(i, i + 8192));
  return btoa(text);
}

export async function call(path, options = {}) {
  const response = await fetch(`api/${path}`, { method: "POST", ...options }).catch(() => {
    throw new Error("The editor cannot be reached. Is `facialgan editor` still running?");
  });
  if (response.ok) return response;
  const { error = `The editor failed (${response.status}).` } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error), { gone: response.status === 410 });
}

export const asJson = (value) => ({ body: JSON.stringify(value), headers: { "Content-Type": "application/json" } });

/** Run `request`; if the server has dropped one of the photos, send them again and run it once more. */
export async function holding(photos, request) {
  try {
    return await request();
  } catch (error) {
    if (!error.gone) throw error;
    for (const photo of photos) await photo?.send();
    return request();
  }
}

/** A file on the server, or with no file the drawn sample. Once sent, it has the fields of the server's reply. */
export class Photo {
  constructor(file = null, aligned = false, face = 1) {
    Object.assign(this, { file, aligned, face });
  }

  async send() {
    this.forget();
    const { file, aligned, face } = this;
    const path = file ? `photos?${new URLSearchParams({ name: file.name, aligned, face })}` : "sample";
    const reply = await (await call(path, { body: file })).json();
    return Object.assign(this, reply, { labels: toBytes(reply.labels) });
  }

  forget() {
    if (this.token) call(`photos/${this.token}`, { method: "DELETE", keepalive: true }).catch(() => {});
  }
}
