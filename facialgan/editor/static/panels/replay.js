// The command lines that make the download, and the files that they need.

import { $, element, saveAs } from "../dom.js";
import { ask, request } from "../server/ask.js";
import { json } from "../server/call.js";
import { enqueue } from "../tasks.js";
import { work } from "../work/work.js";

let latest;

function button(name, asked) {
  const save = async () => saveAs((await ask(`replay/${encodeURIComponent(name)}`, asked)).bytes, name);
  return element("button", { onclick: () => enqueue(save) }, name);
}

function fill({ command, files }, asked) {
  $("#command").textContent = command;
  $("#command").ariaBusy = String(!command);
  $("#needed").hidden = !files.length;
  $("#needed div").replaceChildren(...files.map((name) => button(name, asked)));
}

work.watch(async () => {
  if ($("#files").hidden) return;
  const asked = request(work.doc);
  const key = JSON.stringify(asked);
  if (latest === (latest = key)) return;
  fill({ command: "", files: [] });
  const reply = await ask("replay", asked).then(json, (error) => ({ command: `# ${error.message}`, files: [] }));
  if (latest === key) fill(reply, asked);
});
