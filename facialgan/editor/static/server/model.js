// What the loaded model offers. The controls are built from this.

import { call, json } from "./call.js";

export const model = json(await call("model", { method: "GET" }));
