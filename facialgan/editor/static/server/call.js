// Calling the server. While it is away a call waits and tries again, so no caller has to recover from that.

import { pause } from "../dom.js";
import { warn } from "../messages.js";

const RETRY_MS = 500;
const PATIENCE_MS = 5000;
const AWAY = "The editor has stopped. Your work is kept, and goes on when you start the editor again.";
const LOCKED = "The editor has a new address. Open the one that it printed, and your work goes on.";
const SLOW = "The editor is slow to answer. Your work is kept.";
let model;

async function attempt(path, options) {
  const watch = setTimeout(() => warn("server", SLOW), PATIENCE_MS);
  try {
    const response = await fetch(`api/${path}`, { method: "POST", ...options });
    const { ok, status, headers } = response;
    return { ok, status, headers, bytes: await response.arrayBuffer() };
  } catch {
    return null;
  } finally {
    clearTimeout(watch);
  }
}

export const json = ({ bytes }) => JSON.parse(new TextDecoder().decode(bytes));

/** Resolves to the reply's `bytes` and `headers`. A refusal is thrown, with its `status`. */
export async function call(path, options = {}) {
  let reply;
  while (!(reply = await attempt(path, options)) || reply.status === 401) {
    warn("server", reply ? LOCKED : AWAY);
    await pause(RETRY_MS);
  }
  warn("server");
  // Started again with another model, the server needs other controls.
  if (reply.headers.get("Model") !== (model ??= reply.headers.get("Model"))) location.reload();
  if (reply.ok) return reply;
  const explained = reply.headers.get("content-type") === "application/json";
  const message = explained ? json(reply).error : `The editor failed (${reply.status}). Its terminal says why.`;
  throw Object.assign(new Error(message), { status: reply.status });
}
