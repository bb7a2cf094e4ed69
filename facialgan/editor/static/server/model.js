// What the loaded model offers. The controls are built from this.

import { call, json } from "./call.js";

const describe = async () => json(await call("model", { method: "GET" }));

export const model = await describe();

/** The server may have been started again with another model, which needs other controls. */
export async function followModel() {
  if (JSON.stringify(await describe()) !== JSON.stringify(model)) location.reload();
}
