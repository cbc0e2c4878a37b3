// The static site's transport: requests go to Python in a worker, and no further.

import { fill, h } from "./dom.js";

export const whereTextGoes = "Your text stays in this browser.";

/** In milliseconds. Nothing else can stop a chat template that never ends. */
const LONGEST_WORK = 60_000;

const waiting = new Map();
const status = h("div.loading", { role: "status" });
let worker, watchdog;
let [sent, hasAnswered] = [0, false];

function show(loading) {
  const megabytes = (bytes) => (bytes / 1e6).toFixed(1);
  const { what, done, total } = loading ?? {};
  const words = loading
    ? `Downloading ${what}: ${megabytes(done)}${total ? ` of ${megabytes(total)}` : ""} MB`
    : "Starting…";
  const bar = h("progress", { "aria-label": "Loading", ...(total && { value: done, max: total }) });
  fill(status, (loading || !hasAnswered) && [bar, h("span", { "aria-hidden": "true" }, words)]);
}

/** The next request starts a new worker. */
function giveUp(why) {
  clearTimeout(watchdog);
  worker.terminate();
  worker = null;
  fill(status);
  for (const { reject } of waiting.values()) reject(new Error(why));
  waiting.clear();
}

function onmessage({ data }) {
  if ("loading" in data) show(data.loading);
  else if ("busy" in data) {
    clearTimeout(watchdog);
    const why = "this took over a minute, and was stopped. Open any tokenizer file again";
    if (data.busy) watchdog = setTimeout(giveUp, LONGEST_WORK, why);
  } else if ("broken" in data) {
    giveUp(`Python could not run (${data.broken}). Check the network, and reload the page`);
  } else {
    waiting.get(data.id).resolve(JSON.parse(data.reply));
    // The first answer is the list of tokenizers, and the second has loaded one.
    if (data.id > 1 && !hasAnswered) [(hasAnswered = true), show(null)];
    waiting.delete(data.id);
  }
}

export function send(path, body) {
  if (!worker) {
    worker = new Worker(new URL("worker.js", import.meta.url));
    worker.onmessage = onmessage;
    worker.onerror = () => giveUp("the page could not be loaded whole. Reload it");
  }
  worker.postMessage({ id: ++sent, path, body });
  return new Promise((resolve, reject) => waiting.set(sent, { resolve, reject }));
}

document.querySelector("main").append(status);
show(null);
navigator.serviceWorker?.register("service-worker.js", { updateViaCache: "none" }).catch(() => {});
