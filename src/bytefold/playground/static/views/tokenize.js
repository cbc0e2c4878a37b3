// Text to tokens, and ids back to text.

import { ask, keepFresh } from "../api.js";
import { visible } from "../chips.js";
import {
  button,
  card,
  examples,
  fill,
  h,
  heading,
  note,
  notices,
  number,
  plural,
  segments,
  table,
} from "../dom.js";
import { editor } from "../editor.js";
import { NO_SPECIALS, specials, specialSwitches } from "../specials.js";
import { MODES, strip } from "../strip.js";
import { totals } from "./totals.js";

const PAGE = 1000;
const MOST_SUGGESTED = 10_000;
const LONGEST_CHECKED = 50_000;
const FINDINGS_SHOWN = 20;
const PRESETS = {
  "A sentence": "De kat zat op de mat.",
  Code: "def area(radius):\n    if radius < 0:\n\t\traise ValueError(radius)\n    return 3.14159 * radius ** 2\n",
  Scripts:
    "The cat sat on the mat.\nجلست القطة على الحصيرة.\nהחתול ישב על השטיח.\nबिल्ली चटाई पर बैठी।\n猫坐在垫子上。",
  Emoji: "Off to Mars 👩🏽‍🚀 with a 🦜 and a flag 🇧🇷",
  "Hidden characters": "Log in to p\u0430ypal\u200b within 3\u00a0days. ",
  "Special tokens": "The end.<|endoftext|>A new start.",
};

export const title = "Tokenize";
export const state = {
  text: "A model never sees letters. It sees tokens: common words are one each, while Donaudampfschiff, 1234567 and 🦜 fall apart.\n\nEvlerimizden geldik. 猫坐在垫子上。",
  ids: "",
  // Whether the ids are those of a text, and not the user's own.
  suggested: false,
  input: "text",
  show: "text",
  ...NO_SPECIALS,
  model: "",
  input_price: "",
  context_window: "",
};

export function mount(page) {
  let answer, checking, needsIds;
  // Which page of a long text to show: from a token on, or around a character.
  let place = {};
  const isDecoding = () => state.input === "ids";

  function change(changes) {
    Object.assign(state, changes);
    page.save();
    refresh();
  }

  function onedit(isTyped) {
    place = isTyped && !isDecoding() ? { around: boxes.text.caret() } : {};
    change();
  }
  function onids() {
    state.suggested = needsIds = false;
    onedit();
  }
  const boxes = {
    text: editor("Input", state, "text", onedit, { rows: 9 }),
    ids: editor("Input", state, "ids", onids, { rows: 9 }),
  };
  const [sheet, opener, cut] = [h("div.output"), h("span"), notices()];

  const tokens = strip("Tokens", (token, position) => {
    if (!token || !isDecoding())
      return boxes[isDecoding() ? "ids" : "text"].mark(token?.start, token?.end);
    const written = [...state.ids.matchAll(/\d+/g)];
    const own = written.length === answer.total.tokens ? written[position] : null;
    boxes.ids.mark(own?.index, own?.index + own?.[0].length);
  });
  const figures = totals(state, change);
  const [decoded, notes, findings] = [h("div"), h("div"), h("div")];
  const range = h("span");
  const turn = (by) => {
    place = { offset: Math.max(Math.round(answer.offset / PAGE) + by, 0) * PAGE };
    refresh();
  };
  const pager = h(
    "div.row.pager",
    button("Earlier", () => turn(-1)),
    range,
    button("Later", () => turn(1)),
  );
  const output = h("div.output", tokens.element, pager, decoded, notes);

  const { refresh, problem } = keepFresh(output, async () => {
    clearTimeout(checking);
    if (needsIds) await suggestIds();
    const asked = place;
    const request = { ...place, ...figures.terms(page.tokenizer), tokenizer: page.tokenizer.name };
    const asking = isDecoding()
      ? ask("decode", { ...request, ids: state.ids })
      : ask("tokenize", { ...request, ...specials(state), text: state.text });
    asking.catch(() => [figures.clear(), fill(findings)]);
    answer = await asking;
    figures.show(answer);
    tokens.show(answer, state.show);
    pager.hidden = answer.tokens.length === answer.total.tokens;
    range.textContent = `${number(answer.offset + 1)}–${number(answer.offset + answer.tokens.length)} of ${number(answer.total.tokens)}`;
    fill(
      decoded,
      answer.text && [h("h3", "Decoded"), h("p.decoded", { tabindex: 0 }, answer.text)],
    );
    fill(
      notes,
      [...losses(answer), ...answer.notes].map((words) => note(words)),
    );
    const typedAt = answer.tokens.findIndex((token) => token.end >= asked.around);
    tokens.reveal(answer.offset + Math.max(typedAt, 0));
    checking = setTimeout(check, 500);
  });

  async function check() {
    const { text } = state;
    const isDue = !isDecoding() && text.length <= LONGEST_CHECKED;
    const request = {
      text,
      tokenizer: page.tokenizer.name,
      allowed_special: specials(state).allowed_special,
    };
    const found = isDue && (await ask("check", request).catch(() => null));
    if (text !== state.text || output.hidden) return;
    if (found || isDecoding()) fill(findings, found?.findings?.length > 0 && worthALook(found));
    else fill(findings, note("This text was not checked for hidden trouble. Use bytefold check"));
  }

  async function suggestIds() {
    const { tokens, total } = await ask("tokenize", {
      ...specials(state),
      text: state.text,
      tokenizer: page.tokenizer.name,
      limit: MOST_SUGGESTED,
    });
    if (!needsIds) return;
    boxes.ids.set(tokens.map(({ id }) => id).join(" "));
    [state.suggested, needsIds] = [true, false];
    if (tokens.length < total.tokens)
      fill(cut, note(`These are the first ${number(tokens.length)} ids of the text`));
  }

  function setInput(input) {
    // The ids start as those of the text, unless the user has put in others.
    needsIds = input === "ids" && (state.suggested || !state.ids.trim());
    place = {};
    change({ input });
    showInput();
  }

  function showInput() {
    const box = isDecoding() ? boxes.ids : boxes.text;
    fill(sheet, box.element);
    fill(opener, box.opener);
    switches.hidden = isDecoding();
    inputs.querySelectorAll("input")[Number(isDecoding())].checked = true;
  }

  const inputs = segments(
    "Input is",
    { text: "Text", ids: "Ids to decode" },
    state.input,
    setInput,
  );
  const switches = specialSwitches(state, change);
  showInput();
  const modes = segments("Show tokens as", MODES, state.show, (mode) => {
    state.show = mode;
    page.save();
    if (answer) tokens.show(answer, mode);
  });

  const content = [
    heading(
      "See text become numbers",
      "Type, paste or drop a file, and see the tokens that a model is given.",
    ),
    examples(PRESETS, (text) => {
      boxes.text.set(text);
      setInput("text");
    }),
    h(
      "div.columns",
      card("Input", h("div.row", inputs, opener), sheet, cut, switches),
      card("Tokens", modes, problem, output),
    ),
    figures.element,
    findings,
  ];
  return { content, refresh };
}

function losses({ unknown_tokens: unknown, dropped_bytes: dropped }) {
  const lost = [
    unknown && `${plural(unknown, "unknown token")} in place of text`,
    dropped && `${plural(dropped, "byte")} left out`,
  ];
  return unknown || dropped
    ? [`This tokenizer loses text: ${lost.filter(Boolean).join(", and ")}`]
    : [];
}

function worthALook({ findings, cause_names: names }) {
  const rows = findings
    .slice(0, FINDINGS_SHOWN)
    .map((each) => [
      `${each.line}:${each.column}`,
      h("b", names[each.cause]),
      h("bdi.quoted", visible(each.text.slice(0, 40))),
      each.description,
    ]);
  const count =
    findings.length > rows.length &&
    h("span.quiet", `The first ${rows.length} of ${number(findings.length)}`);
  return card(
    "Worth a look",
    count,
    table("Findings", ["Line", "Cause", "Text", "What it is"], rows),
  );
}
