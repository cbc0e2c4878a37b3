// Asks Python, which does all the computing.

import { fill, h, note } from "./dom.js";
import { send } from "./transport.js";

async function post(path, body) {
  const answer = await send(path, body);
  if (answer.error) throw new Error(answer.error);
  return answer;
}

export const ask = (route, request = {}) => post(route, JSON.stringify(request));
export const readFile = (file) => post(`read?name=${encodeURIComponent(file.name)}`, file);

/** A GGUF model has its tokenizer at its start. */
const GGUF_HEADER = 40 << 20;
const LARGEST_TOKENIZER = 47 << 20;

/** Gives the name of the tokenizer that these files hold. */
export async function openTokenizer(files, pattern) {
  const parts = files.map((file) => (/\.gguf$/i.test(file.name) ? file.slice(0, GGUF_HEADER) : file));
  if (parts.reduce((sum, part) => sum + part.size, 0) > LARGEST_TOKENIZER)
    throw new Error("these files are over the playground's limit of 47 MB; leave the weights out");
  const inBase64 = (part) =>
    new Promise((resolve, reject) => {
      const reader = new FileReader();
      reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
      reader.onerror = () => reject(reader.error);
      reader.readAsDataURL(part.slice());
    });
  const [names, contents] = [files.map(({ name }) => name), await Promise.all(parts.map(inBase64))];
  return (await ask("open", { names, contents, pattern })).tokenizer;
}

/**
 * Keeps `output` up to date by running `work`, never twice at once: calls that come meanwhile
 * become one more run. So typing needs no delay, and a slow answer cannot overtake a newer one.
 * If `work` fails, `problem` says why, and `output` is hidden, since it is out of date.
 */
export function keepFresh(output, work) {
  const problem = h("div", { role: "alert" });
  let isDue = false;
  async function refresh() {
    isDue = true;
    if (output.ariaBusy === "true") return;
    output.ariaBusy = "true";
    while (isDue) {
      isDue = false;
      const slow = setTimeout(() => output.classList.add("slow"), 400);
      try {
        await work();
        fill(problem);
      } catch (error) {
        fill(problem, note(error.message, "error"));
      }
      clearTimeout(slow);
      output.classList.remove("slow");
      output.hidden = problem.hasChildNodes();
    }
    output.ariaBusy = "false";
  }
  return { refresh, problem };
}
