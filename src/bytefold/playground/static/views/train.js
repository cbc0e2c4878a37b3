// BPE learns from a small corpus, a merge at a time.

import { ask, keepFresh } from "../api.js";
import { entries, entry, visible } from "../chips.js";
import {
  bar,
  card,
  examples,
  field,
  fill,
  h,
  heading,
  note,
  number,
  plural,
  select,
  table,
} from "../dom.js";
import { editor } from "../editor.js";
import { numberField } from "../numbers.js";
import { stepper } from "../stepper.js";

const PAIRS_SHOWN = 8;
const PIECES_SHOWN = 120;
const PRESETS = {
  "Turkish houses": {
    corpus: "evler 3, evde 2, evden 3, ellerde 3, evle 1",
    kind: "counts",
    algorithm: "char-bpe",
    merges: 5,
    words: "evlerde\nevlerimizden",
  },
  "Turkish roads": {
    corpus: "yollar 1, yolda 2, kollar 1, kolda 2, yolcu 2",
    kind: "counts",
    algorithm: "char-bpe",
    merges: 4,
    words: "yollarda\nyoldaşlar",
  },
  "Dutch cats": {
    corpus: "de kat zat op de mat. de rat zat op de kat. de kat zag de rat.",
    kind: "text",
    algorithm: "bpe",
    merges: 50,
    words: " kat\n mat\n zag",
  },
};
const KINDS = { text: "Running text", counts: "Words and counts" };
const ALGORITHMS = { "char-bpe": "Characters", bpe: "Bytes", sennrich: "Characters and </w>" };

export const title = "Train";
export const needsNoTokenizer = true;
export const state = { ...PRESETS["Turkish houses"], step: 0 };

// A token keeps its colour from step to step.
const byId = (token) => token.id;
const coloured = (token) => entry(token, token.id);
const pair = ({ left, right }) => h("bdi", coloured(left), " + ", coloured(right));

export function mount(page) {
  let told;
  // The corpus tells its own kind once it is edited, unless the user has chosen one for it.
  let [isEdited, isChosen] = [false, false];
  const [corpus, pairs, vocabulary, chart, tried, settings, doubt] = Array.from({ length: 7 }, () =>
    h("div"),
  );
  const kinds = select(KINDS, state.kind, (kind) => {
    isChosen = true;
    change({ kind });
  });
  const caption = h("p.caption", { role: "status" });
  const controls = stepper("Merges made", go);
  const request = () => ({
    [state.kind === "counts" ? "counts" : "text"]: state.corpus,
    algorithm: state.algorithm,
  });

  const trying = keepFresh(tried, async () => {
    const words = state.words.split(/\r?\n/).filter(Boolean);
    const answer = await ask("train", { ...request(), merges: state.step, words, steps: false });
    fill(tried, table("New words", ["Word", "Tokens", "Count"], answer.words.map(triedWord)));
  });
  const words = editor("New words, one a line", state, "words", () => {
    page.save();
    trying.refresh();
  });

  const output = h(
    "div.stack",
    h("section.card.merges", { "aria-label": "Merges" }, controls.element, caption),
    h(
      "div.columns.three",
      card("The corpus now", null, corpus),
      card("Pairs in it", null, pairs),
      card("Vocabulary", null, vocabulary),
    ),
    h(
      "div.columns",
      card("Tokens left", null, chart),
      card(
        "Try new words on it",
        h("span.quiet", "One a line"),
        h("div.trying", words.element, h("div", trying.problem, tried)),
      ),
    ),
  );

  const { refresh, problem } = keepFresh(output, async () => {
    const { kind } = await ask("corpus", { text: state.corpus });
    if (kind && isEdited && !isChosen) kinds.value = state.kind = kind;
    page.save();
    fill(
      doubt,
      kind &&
        kind !== state.kind &&
        note(`This looks like ${KINDS[kind].toLowerCase()}. If it is, choose that under “Read as”`),
    );
    told = await ask("train", { ...request(), merges: state.merges });
    go(Math.min(state.step, told.steps.length));
  });

  function go(step) {
    state.step = step;
    page.save();
    const [made, next] = [told.steps[step - 1], told.steps[step]];
    const now = made ?? told.start;
    controls.show(step, told.steps.length, `Merge ${step} of ${told.steps.length}`);
    fill(
      caption,
      made
        ? [
            pair(made.pairs[0]),
            " became ",
            coloured(made.merged),
            ` in ${plural(made.replaced, "place")}, which leaves ${plural(now.tokens_left, "token")}.`,
          ]
        : `The corpus starts as ${plural(now.tokens_left, "token")}. Each step merges the pair that occurs most.`,
    );
    fill(corpus, pieces(now.corpus, made?.merged));
    fill(
      pairs,
      next ? ranking(next) : h("p", `Training stops: ${told.why}.`),
      // The note on why it stops says the same, and adds advice for the command line.
      told.notes.filter((each) => !each.includes(told.why)).map((each) => note(each)),
    );
    fill(vocabulary, learned(told, step));
    fill(chart, falling([told.start, ...told.steps], step));
    trying.refresh();
  }

  function change(changes) {
    Object.assign(state, changes);
    page.save();
    refresh();
  }

  function showSettings() {
    kinds.value = state.kind;
    const most = numberField("Merges at most", "quantity", state.merges, (_, merges) => {
      if (merges !== null) change({ merges });
    });
    fill(
      settings,
      h(
        "div.row",
        field("Read as", kinds),
        field(
          "Start from",
          select(ALGORITHMS, state.algorithm, (algorithm) => change({ algorithm })),
        ),
        most.element,
        box.opener,
      ),
      most.problem,
    );
  }

  function onedit(isTyped) {
    isEdited = true;
    isChosen &&= isTyped;
    change();
  }

  const box = editor("Corpus", state, "corpus", onedit, { rows: 1 });
  showSettings();
  const content = [
    heading(
      "Watch a vocabulary grow",
      "Byte pair encoding counts neighbours, merges the commonest pair, and starts again.",
    ),
    examples(PRESETS, (preset) => {
      box.set(preset.corpus);
      words.set(preset.words);
      change({ ...preset, step: 0 });
      showSettings();
    }),
    card("Corpus", settings, box.element, doubt),
    problem,
    output,
  ];
  return { content, refresh };
}

const pieces = (corpus, merged) => [
  h(
    "ul.corpus",
    corpus.slice(0, PIECES_SHOWN).map(({ count, tokens }) =>
      h(
        "li",
        h("span.quiet", `${number(count)} ×`),
        entries(tokens, ({ id }) => id === merged?.id, byId),
      ),
    ),
  ),
  corpus.length > PIECES_SHOWN && h("p.quiet", `and ${number(corpus.length - PIECES_SHOWN)} more`),
];

const ranking = ({ pairs, tie }) => [
  h(
    "ol.ranking",
    pairs
      .slice(0, PAIRS_SHOWN)
      .map((each, at) =>
        h(
          "li",
          pair(each),
          bar(each.count / pairs[0].count),
          h("b", number(each.count)),
          at === 0 && h("span.badge", "next"),
        ),
      ),
  ),
  pairs.length > PAIRS_SHOWN && h("p.quiet", `and ${number(pairs.length - PAIRS_SHOWN)} more`),
  tie && h("p.quiet", "A tie: the pair that is earliest in the vocabulary wins."),
];

function learned({ algorithm, alphabet, start, steps }, step) {
  const merged = steps.slice(0, step).map((each) => each.merged);
  return [
    h("p.figure", h("b", number((steps[step - 1] ?? start).vocabulary)), " tokens"),
    h("h3", "The alphabet"),
    algorithm === "bpe"
      ? h("p", `All ${alphabet.length} bytes`)
      : entries(alphabet, undefined, byId),
    h("h3", "Learned"),
    step ? entries(merged, (_, at) => at === step - 1, byId) : h("p.quiet", "Nothing yet"),
  ];
}

function falling(states, step) {
  const counts = states.map((each) => each.tokens_left);
  const column = (count, at) =>
    h(
      `span.${at === step ? "now" : at < step ? "past" : "ahead"}`,
      { style: `height: ${(100 * count) / counts[0]}%` },
      counts.length <= 13 && at <= step && h("small", number(count)),
    );
  return [
    h("p.figure", h("b", number(counts[step])), step > 0 && ` from ${number(counts[0])}`),
    h(
      "div.chart",
      {
        role: "img",
        "aria-label": `Tokens after each merge: ${counts.slice(0, step + 1).join(", ")}`,
      },
      counts.map(column),
    ),
    h(
      "p.axis",
      { "aria-hidden": "true" },
      h("span", "start"),
      h("span", plural(counts.length - 1, "merge")),
    ),
  ];
}

function triedWord({ text, tokens }) {
  // An unknown token is shown as the text that it stands for.
  const row = entries(tokens, undefined, byId);
  tokens.forEach((token, at) => token.unknown && fill(row.children[at], visible(token.text)));
  const unknown = tokens.filter((token) => token.unknown).length;
  return [
    h("bdi", visible(text)),
    row,
    [h("b", tokens.length), unknown > 0 && h("span.quiet", ` (${unknown} unknown)`)],
  ];
}
