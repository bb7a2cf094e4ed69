// Slow things that the user asks for. They run in the order asked, so a download holds the files added before it.

import { complain } from "./messages.js";

let last = Promise.resolve();
let waiting = 0;

function count(step) {
  waiting += step;
  document.body.classList.toggle("waiting", waiting > 0);
}

export function enqueue(task) {
  count(1);
  last = last.then(task).catch(complain).finally(() => count(-1));
}

addEventListener("beforeunload", (event) => waiting && event.preventDefault());
