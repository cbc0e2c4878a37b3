// Where two prompts part, and why.

import { ask, keepFresh } from "../api.js";
import { visible } from "../chips.js";
import { bar, card, examples, fill, h, heading, number, plural, table } from "../dom.js";
import { editor } from "../editor.js";
import { NO_SPECIALS, specials, specialSwitches } from "../specials.js";
import { strip } from "../strip.js";

const DIFFERENCES_SHOWN = 100;
const PRESETS = {
  "Look-alikes": {
    a: "You are a helpful assistant. Answer in 3 sentences, and don't mention the café.",
    b: "You are a helpful assistant. Answer in 3\u00a0sentences, and don’t mention the cafe\u0301.",
  },
  "A trailing space": {
    a: "Question: What is 2 + 2?\nAnswer:",
    b: "Question: What is 2 + 2?\nAnswer: ",
  },
  "Line ends": { a: "Rules:\n- Be brief\n- Be kind\n", b: "Rules:\r\n- Be brief\r\n- Be kind\r\n" },
  "A date at the top": {
    a: "Today is 3 May. You are a patient tutor who explains each step, and checks the answer.",
    b: "Today is 4 May. You are a patient tutor who explains each step, and checks the answer.",
  },
};

export const title = "Diff";
export const state = { ...PRESETS["Look-alikes"], ...NO_SPECIALS };

export function mount(page) {
  function change(changes) {
    Object.assign(state, changes);
    page.save();
    refresh();
  }

  const sides = ["a", "b"].map((key) => {
    const name = key.toUpperCase();
    const box = editor(`Prompt ${name}`, state, key, () => change(), {
      exactPaste: true,
    });
    const tokens = strip(`Tokens of ${name}`, (token) => box.mark(token?.start, token?.end));
    return { key, name, box, tokens, share: h("span.quiet.share") };
  });
  const [verdict, causes] = [h("p.caption", { role: "status" }), h("div")];
  const legend = h(
    "p.row.quiet",
    h("span", h("span.bf-token.shared", "shared"), " prefix, which a prompt cache can keep"),
    h("span", h("span.bf-token.bf-3.first-different", "first"), " token that differs"),
  );
  const output = h(
    "div.stack",
    h(
      "section.card",
      { "aria-label": "Result" },
      verdict,
      legend,
      h(
        "div.columns",
        sides.map(({ name, share, tokens }) =>
          h("div", h("div.card-head", h("h2", `Tokens of ${name}`), share), tokens.element),
        ),
      ),
    ),
    causes,
  );

  const { refresh, problem } = keepFresh(output, async () => {
    const { a, b } = state;
    const found = await ask("diff", { a, b, tokenizer: page.tokenizer.name, ...specials(state) });
    const shared = found.shared_tokens;
    fill(
      verdict,
      found.same_ids
        ? `The prompts ${found.same_text ? "are the same" : "differ, but give the same ids"}: ${plural(shared, "token")}.`
        : [
            "They share ",
            h("b", plural(shared, "token")),
            ", and then part. The cause: ",
            h("b", found.cause_names[found.cause]),
            ".",
          ],
    );
    sides.forEach(({ key, tokens, share }, at) => {
      const [shown, total] = [found.pages[at], found[key].tokens];
      tokens.show(shown, "text", (position) =>
        position < shared ? "shared" : position === shared ? "first-different" : "",
      );
      tokens.reveal(shared);
      fill(
        share,
        bar(shared / (total || 1)),
        `${number(shared)} of ${number(total)} shared`,
        shown.tokens.length < total &&
          `; showing ${number(shown.offset + 1)}–${number(shown.offset + shown.tokens.length)}`,
      );
    });
    fill(causes, found.differences.length > 0 && differences(found, { a, b }));
  });

  const content = [
    heading(
      "Why two prompts differ",
      "Prompts that look the same can give other tokens, and miss the cache.",
    ),
    examples(PRESETS, (preset) => {
      for (const { key, box } of sides) box.set(preset[key]);
    }),
    h(
      "div.columns",
      sides.map(({ name, box }) => card(`Prompt ${name}`, box.opener, box.element)),
    ),
    specialSwitches(state, change),
    problem,
    output,
  ];
  return { content, refresh };
}

function differences({ differences: all, cause_names: names }, texts) {
  const characters = { a: [...texts.a], b: [...texts.b] };
  function inContext(key, { start, end, line, column }) {
    const part = (from, to) => visible(characters[key].slice(Math.max(from, 0), to).join(""));
    const own =
      end > start
        ? [part(start, Math.min(end, start + 30)), end > start + 30 && "…"]
        : h("span.code", "nothing");
    return [
      h("bdi.quoted", part(start - 8, start), h("mark", own), part(end, end + 8)),
      h("small.quiet", ` ${line}:${column}`),
    ];
  }
  const rows = all
    .slice(0, DIFFERENCES_SHOWN)
    .map((each) => [
      h("b", names[each.cause]),
      inContext("a", each.a),
      inContext("b", each.b),
      each.description,
    ]);
  const count = all.length > rows.length && h("span.quiet", `The first ${rows.length} are shown`);
  return card(
    plural(all.length, "difference"),
    count,
    table("Differences", ["Cause", "In A", "In B", "What it is"], rows),
  );
}
