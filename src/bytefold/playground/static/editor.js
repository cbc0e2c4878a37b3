// The box of a draft. It takes files, keeps carriage returns, and can mark a place in its text.
//
// A textarea turns CR LF into LF, which would change the tokens. So the exact text is kept beside
// it. The server counts places in code points of that text, and the textarea in UTF-16 units.

import { readFile } from "./api.js";
import { button, fill, h, note, notices, plural } from "./dom.js";
import { draftOf } from "./drafts.js";

const STEPS = { historyUndo: -1, historyRedo: 1 };

const asShown = (text) => text.replace(/\r\n?/g, "\n");

/** The index in `exact` of the textarea's place `shown`. */
function exactIndex(exact, shown) {
  let index = 0;
  for (; shown > 0; shown--) index += exact.startsWith("\r\n", index) ? 2 : 1;
  return index;
}

/** The textarea's place of the code point `place`. */
function shownIndex(exact, place) {
  let index = 0;
  for (; place > 0; place--) index += exact.codePointAt(index) > 0xffff ? 2 : 1;
  return asShown(exact.slice(0, index)).length;
}

/** Makes the edit that led to `now` in the exact text. What was put in ends at the caret. */
function edited(exact, now, caret, pasted) {
  const before = asShown(exact);
  let [head, tail] = [0, 0];
  const most = Math.min(before.length, now.length);
  while (tail < Math.min(most, now.length - caret) && before.at(-1 - tail) === now.at(-1 - tail))
    tail++;
  const longest = Math.min(most - tail, caret - asShown(pasted ?? "").length);
  while (head < longest && before[head] === now[head]) head++;
  const typed = now.slice(head, now.length - tail);
  const [start, end] = [head, before.length - tail].map((place) => exactIndex(exact, place));
  return (
    exact.slice(0, start) +
    (pasted && asShown(pasted) === typed ? pasted : typed) +
    exact.slice(end)
  );
}

/** -1 for the keys of undo, and 1 for those of redo. */
function stepOf({ ctrlKey, metaKey, altKey, shiftKey, key, code }) {
  if (!(ctrlKey || metaKey) || altKey) return 0;
  // A layout without Latin letters has its shortcuts where the US layout has them.
  const letter = (/^[ -~]$/.test(key) ? key : code.replace("Key", "")).toLowerCase();
  if (letter === "z") return shiftKey ? 1 : -1;
  return letter === "y" && ctrlKey ? 1 : 0;
}

/**
 * Edits `state[key]`, and then tells `onchange` whether the edit was typed. The clipboard of
 * Windows adds carriage returns of its own, so those in a paste are kept only with `exactPaste`.
 */
export function editor(label, state, key, onchange, { rows = 3, exactPaste = false } = {}) {
  const draft = draftOf(state, key);
  let exact, pasted;
  const copy = new Text();
  const marks = h("div.marks");
  const backdrop = h("div.backdrop", { "aria-hidden": "true" }, copy, marks);
  const notes = notices();
  const lineEnds = h(
    "p.quiet",
    "Its line ends have carriage returns, which count. ",
    button("Remove them", () => draft.put({ text: asShown(exact), isOwn: true })),
  );
  const box = h("textarea", {
    "aria-label": label,
    rows,
    spellcheck: "false",
    autocapitalize: "off",
    autocomplete: "off",
    onscroll: () => (backdrop.scrollTop = box.scrollTop),
    onpaste: (event) => (pasted = exactPaste ? event.clipboardData.getData("text/plain") : null),
    onblur: draft.endTyping,
    onkeydown: (event) => step(event, stepOf(event)),
    onbeforeinput(event) {
      step(event, STEPS[event.inputType]);
      const isInPlace = [box.selectionStart, box.selectionEnd].every(
        (at) => at === draft.now().caret,
      );
      if (!event.isComposing && (!isInPlace || event.data === " ")) draft.endTyping();
    },
    oninput({ inputType = "" }) {
      const caret = box.selectionEnd;
      const hasReturns = exact.includes("\r") || pasted?.includes("\r");
      const text = hasReturns ? edited(exact, box.value, caret, pasted) : box.value;
      pasted = null;
      draft.put({ text, caret, isOwn: true }, /Paste|Drop/.test(inputType) ? null : inputType);
    },
  });
  const chooser = h("input", { type: "file", hidden: true, onchange: () => open(chooser.files) });
  const element = h(
    "div.editor",
    {
      ondragover: (event) =>
        element.classList.toggle("target", event.dataTransfer.types.includes("Files")),
      ondragleave: () => element.classList.remove("target"),
      ondrop(event) {
        element.classList.remove("target");
        open(event.dataTransfer.files);
      },
    },
    h("div.sheet", backdrop, box),
    chooser,
    lineEnds,
    notes,
  );

  function step(event, by) {
    if (!by) return;
    event.preventDefault();
    // A browser has one history for the page, and would reach this box from another.
    if (document.activeElement === box) draft.step(by);
  }

  function draw() {
    const { text, caret } = draft.now();
    exact = text;
    if (box.value !== asShown(text)) {
      box.value = asShown(text);
      if (caret != null) box.setSelectionRange(caret, caret);
    }
    lineEnds.hidden = !exact.includes("\r");
    copy.data = "";
    fill(marks);
    fill(notes);
  }

  /** A phone has no keys to undo with, so a button offers to bring the user's own text back. */
  function replace(version) {
    const { text, isOwn } = draft.now();
    draft.put(version);
    if (!isOwn || !text || text === version.text) return;
    const undo = button("Undo", () => [draft.step(-1), box.focus()]);
    fill(notes, h("p.quiet", "Your text was replaced. ", undo));
  }

  async function open([file, ...others]) {
    if (!file) return;
    chooser.value = "";
    fill(notes, h("p.quiet", `Reading ${file.name}…`));
    try {
      const read = await readFile(file);
      fill(notes);
      replace({ text: read.text, isOwn: true });
      fill(
        notes,
        [...notes.children],
        read.notes.map((words) => note(`${file.name}: ${words}`)),
        others.length > 0 &&
          note(`Read ${file.name}, and left out ${plural(others.length, "other file")}`),
      );
    } catch (error) {
      fill(notes, note(error.message, "error"));
    }
  }

  /** Marks the code points from `start` to `end`, or nothing, and scrolls to them. */
  function mark(start, end) {
    fill(marks);
    if (start == null) return;
    const [shown, from, to] = [box.value, shownIndex(exact, start), shownIndex(exact, end)];
    if (to > shown.length) return;
    // Laying out a long text is slow, so the copy goes only as far as it has to.
    if (copy.length < Math.min(to + 500, shown.length) || !copy.length)
      copy.data = `${shown.slice(0, to + 10_000)}\n`;
    const range = new Range();
    range.setStart(copy, from);
    range.setEnd(copy, to);
    const origin = backdrop.getBoundingClientRect();
    const places = [...range.getClientRects()].map(({ x, y, width, height }) => ({
      x: x - origin.x,
      y: y - origin.y + backdrop.scrollTop,
      width,
      height,
    }));
    fill(
      marks,
      places.map(({ x, y, width, height }) =>
        h("mark", { style: `left: ${x}px; top: ${y}px; width: ${width}px; height: ${height}px` }),
      ),
    );
    const [{ y, height } = {}] = places;
    if (y < box.scrollTop || y + height > box.scrollTop + box.clientHeight) {
      box.scrollTop = y - box.clientHeight / 2;
    }
    backdrop.scrollTop = box.scrollTop;
  }

  /** The code points before the caret. */
  function caret() {
    const before = exact.slice(
      0,
      exact.includes("\r") ? exactIndex(exact, box.selectionEnd) : box.selectionEnd,
    );
    return before.length - (before.match(/[\u{10000}-\u{10ffff}]/gu)?.length ?? 0);
  }

  draw();
  draft.onchange = (isTyped) => {
    draw();
    onchange(isTyped);
  };
  const opener = h(
    "button",
    { type: "button", "aria-label": `Open a file as ${label}`, onclick: () => chooser.click() },
    "Open a file",
  );
  return { element, opener, set: (text) => replace({ text }), mark, caret };
}
