// Chooses a tokenizer: from a list, or by any name or Hub id.

import { ask, openTokenizer } from "./api.js";
import { button, field, fill, h, note, notices } from "./dom.js";

const OTHER = " other";

export function cannotStart(error) {
  fill(document.querySelector("#view"), note(error.message, "error"), button("Try again", () => location.reload()));
  return new Promise(() => {});
}

/** What the server offers. It is asked once, and Hub ids are added as they are loaded. */
export const shelf = await ask("tokenizers").catch(cannotStart);
const offered = new Map(shelf.tokenizers.map(({ name, local }) => [name, local]));

export const onThisMachine = () => [...offered.keys()].filter((name) => offered.get(name));

export const withDownload = (name) => (offered.get(name) ? name : `${name} (download)`);

/** A link from anyone can name a Hub id, and only the user may start that download. */
export const mayLoad = (name) =>
  !name.includes("/") ||
  offered.has(name) ||
  confirm(`This link uses the tokenizer ${name}. Fetch it from the Hugging Face Hub?`);

/** The answer's `name` is the one to use from then on: a pasted address has become a Hub id. */
export async function load(typed) {
  const about = await ask("load", { tokenizer: typed });
  const name = about.hub_id ?? typed;
  if (!shelf.models.includes(name)) offered.set(name, true);
  return { ...about, name };
}

/** `choose` gets a name. `show` says which one is in use. */
export function picker(label, choose, blank) {
  const option = (value, words = value) => h("option", { value }, words);
  let current = "";
  // A closed list changes at each arrow key or letter. That is no choice until Enter or Tab.
  let [isKeyDown, isBrowsing] = [false, false];
  function onkey(event) {
    isKeyDown = event.key !== "Enter";
    setTimeout(() => (isKeyDown = false));
    if (!isBrowsing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    if (event.key === "Enter") commit();
    else show(current);
  }
  const list = h("select", {
    onkeydown: onkey,
    onkeypress: onkey,
    onchange: () => (isKeyDown ? (isBrowsing = true) : commit()),
    onblur: () => isBrowsing && (list.value === OTHER ? show(current) : commit()),
  });
  async function commit() {
    isBrowsing = false;
    const name = list.value === OTHER ? await askName() : list.value;
    if (name) await choose(name);
    if (!isBrowsing) show(current);
  }
  function show(name) {
    [current, isBrowsing] = [name, false];
    fill(
      list,
      blank && option("", blank),
      h(
        "optgroup",
        { label: "Tokenizers" },
        [...offered.keys()].map((each) => option(each, withDownload(each))),
      ),
      option(OTHER, `Another name${shelf.opens_files ? ", a Hub id or a file" : " or a Hub id"}…`),
      h(
        "optgroup",
        { label: "OpenAI's models" },
        shelf.models.map((model) => option(model)),
      ),
    );
    list.value = name;
  }
  show(current);
  return { element: field(label, list), show, focus: () => list.focus() };
}

/** The dialog stays open, with what was typed, until that is loaded or the user gives up. */
function askName() {
  const input = h("input", {
    placeholder: "google-bert/bert-base-uncased",
    spellcheck: "false",
    autocapitalize: "off",
  });
  const status = notices();
  const files = h("input", { type: "file", multiple: true, onchange: openFiles });
  const pattern = h("input", { placeholder: "cl100k", spellcheck: "false", onchange: openFiles });
  const patternField = field("The rank file's split pattern: a name or a regex", pattern);
  patternField.hidden = true;

  async function finishWith(name, onfailure) {
    fill(status, h("p.quiet", "Loading…"));
    try {
      dialog.close((await load(await name)).name);
    } catch (error) {
      fill(status, note(error.message, "error"));
      onfailure(error);
    }
  }
  function openFiles({ target }) {
    if (target === files) [pattern.value, patternField.hidden] = ["", true];
    if (!files.files.length) return;
    finishWith(openTokenizer([...files.files], pattern.value.trim() || null), ({ message }) => {
      if (message.includes("`pattern=`")) patternField.hidden = false;
      (patternField.hidden ? files : pattern).focus();
    });
  }
  function onsubmit(event) {
    event.preventDefault();
    if (input.value.trim()) finishWith(input.value.trim(), () => input.focus());
    else if (!files.files.length) fill(status, note("Type a name first"));
  }
  const dialog = h(
    "dialog.card",
    { "aria-label": "Another tokenizer" },
    h(
      "form",
      { onsubmit },
      field("A model's name, or its id or address on the Hugging Face Hub", input),
      shelf.opens_files && [
        field("Or a tokenizer's file, with any that go with it", files),
        patternField,
      ],
      status,
      h(
        "div.row",
        h("button.primary", "Load"),
        button("Cancel", () => dialog.close()),
      ),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue);
    }),
  );
}
