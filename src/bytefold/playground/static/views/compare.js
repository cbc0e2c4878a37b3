// Tokenizers side by side on one text, and translations side by side on one tokenizer.

import { ask, keepFresh } from "../api.js";
import {
  bar,
  button,
  card,
  examples,
  fill,
  h,
  heading,
  note,
  notices,
  number,
  segments,
} from "../dom.js";
import { editor } from "../editor.js";
import { load, mayLoad, onThisMachine, picker } from "../picker.js";
import { strip } from "../strip.js";
import { languages } from "./languages.js";

const TOKENS_SHOWN = 400;
const TEXTS = {
  Dutch: "De kat zat op de mat.",
  Turkish: "Evlerimizden çıkıp okula yürüyerek gittik.",
  Code: 'for row in rows:\n        total += row["price"] * 1234567',
  Hindi: "बिल्ली चटाई पर बैठी।",
};
const TRANSLATIONS = {
  "The cat": [
    "The cat sat on the mat.",
    "De kat zat op de mat.",
    "Kedi paspasın üzerine oturdu.",
    "جلست القطة على الحصيرة.",
    "बिल्ली चटाई पर बैठी।",
    "猫坐在垫子上。",
  ].join("\n"),
  "The train": [
    "The train leaves tomorrow morning.",
    "O trem parte amanhã de manhã.",
    "Поїзд відправляється завтра вранці.",
    "Το τρένο φεύγει αύριο το πρωί.",
    "รถไฟจะออกพรุ่งนี้เช้า",
    "電車は明日の朝出発します。",
  ].join("\n"),
};
const PARTS = { tokenizers, translations, languages };

export const title = "Compare";
export const state = {
  across: "tokenizers",
  text: "Evlerimizden geldik: 1234567 kedi 🐈 paspasın üzerine oturdu.",
  // These two have one on each line.
  others: onThisMachine().slice(1, 3).join("\n"),
  translations: TRANSLATIONS["The cat"],
  language: "",
  table: "",
};

export function mount(page) {
  let part;
  const body = h("div.stack");
  function open() {
    part = (Object.hasOwn(PARTS, state.across) ? PARTS[state.across] : tokenizers)(page, state);
    fill(body, part.content);
  }
  const choices = {
    tokenizers: "Tokenizers",
    translations: "Translations",
    languages: "204 languages",
  };
  const switcher = segments("Compare", choices, state.across, (across) => {
    state.across = across;
    page.save();
    open();
    part.refresh();
  });
  open();
  const lead = heading(
    "The same words, another price",
    "What a text costs depends on the tokenizer, and on the language.",
  );
  return { content: [h("div.card-head", lead, switcher), body], refresh: () => part.refresh() };
}

const lines = (text) => text.split(/\r?\n/).filter((line) => line.trim());

/** An editor for `state[key]` with its examples, and under it a card for each row that `work` gives. */
function sideBySide(page, key, label, presets, rows, work, tools) {
  const output = h("div.stack");
  const { refresh, problem } = keepFresh(output, async () => fill(output, await work()));
  function change() {
    page.save();
    refresh();
  }
  const box = editor(label, state, key, change, { rows });
  const input = card(label, box.opener, box.element, tools);
  return { content: [examples(presets, box.set), input, problem, output], refresh };
}

function results({ rows, pages, notes }, ratio, headOf) {
  const most = Math.max(...rows.map((row) => row.tokens));
  const result = (row, at) => {
    const [name, tool] = headOf(row, at);
    const tokens = strip(`Tokens of ${name}`);
    tokens.show(pages[at]);
    return card(
      name,
      tool,
      h(
        "p.figure",
        h("b", number(row.tokens)),
        row.tokens === 1 ? " token" : " tokens",
        at > 0 && row[ratio] != null && h("span.badge", `${row[ratio].toFixed(2)} × the first`),
      ),
      bar(row.tokens / most),
      tokens.element,
      pages[at].tokens.length < row.tokens &&
        h("p.quiet", `The first ${pages[at].tokens.length} are shown.`),
    );
  };
  return [h("div.results", rows.map(result)), notes.map((words) => note(words))];
}

function tokenizers(page) {
  // The list is not among the results, which an error hides: removing one may be the cure.
  const [list, notice] = [h("span.chosen"), notices()];
  const others = () => lines(state.others);
  const [loaded, tried] = [new Set(), new Set()];

  function setOthers(names) {
    state.others = [...new Set(names)].join("\n");
    page.save();
    showOthers();
  }

  function showOthers() {
    const remover = (name, at) =>
      h(
        "button",
        { type: "button", "aria-label": `Remove ${name}`, onclick: () => remove(name, at) },
        `${name} ×`,
      );
    fill(list, others().map(remover));
  }

  function remove(name, at) {
    setOthers(others().filter((each) => each !== name));
    (list.children[at] ?? adder).focus();
    part.refresh();
  }

  const tryLoading = (name) =>
    load(name).then(
      () => loaded.add(name),
      (error) => notice.append(note(error.message, "error")),
    );

  async function add(name) {
    if (!(await tryLoading(name))) return;
    setOthers([...others(), name]);
    part.refresh();
  }

  async function compare() {
    // One that cannot be loaded blocks no other. It stays in the list, for the next visit.
    for (const name of others().filter((each) => !loaded.has(each) && !tried.has(each))) {
      tried.add(name);
      if (mayLoad(name)) await tryLoading(name);
      else notice.append(note(`This link also compares ${name}, which was not fetched`));
    }
    const names = [...new Set([page.tokenizer.name, ...others().filter((n) => loaded.has(n))])];
    const found = await ask("compare", {
      texts: [state.text],
      tokenizers: names,
      limit: TOKENS_SHOWN,
    });
    return results(found, "vs_first", (_, at) => [names[at]]);
  }

  const adder = picker("Add a tokenizer", add, "Choose…");
  const tools = [h("div.row", list, adder.element), notice];
  const part = sideBySide(page, "text", "Text", TEXTS, 2, compare, tools);
  showOthers();
  return part;
}

function translations(page) {
  return sideBySide(page, "translations", "Translations, one a line", TRANSLATIONS, 6, async () => {
    const texts = lines(state.translations);
    const found = await ask("compare", {
      texts,
      tokenizers: [page.tokenizer.name],
      limit: TOKENS_SHOWN,
    });
    return results(found, "premium", (row, at) => [
      `Line ${at + 1}`,
      h("span.quiet", `${number(row.characters)} characters`),
    ]);
  });
}
