// One sentence, a stage at a time.

import { ask, keepFresh } from "../api.js";
import { button, card, examples, fill, h, heading } from "../dom.js";
import { editor } from "../editor.js";
import { NO_SPECIALS, specials, specialSwitches } from "../specials.js";
import { stepper } from "../stepper.js";
import { scenes } from "./scenes.js";

const PRESETS = {
  "The letters in strawberry": {
    text: "strawberry, or a strawberry",
    lesson: "The model gets ids, not letters. Nothing in an id says how many r's it holds.",
  },
  "The leading space": {
    text: "egg egg Egg EGG",
    lesson: "A space belongs to the word after it, so one word has several unrelated ids.",
  },
  "Digits in threes": {
    text: "1234567 + 1,234,567",
    lesson: "Many tokenizers cut digits in threes from the left, against the thousands.",
  },
  "A long compound": {
    text: "Donaudampfschifffahrtsgesellschaft",
    lesson: "Merges follow how often letters meet, and not where the parts of a word are.",
  },
  "Half a character": {
    text: "ş 猫 🦜",
    lesson: "Merges work on bytes, so a token can end in the middle of a character.",
  },
};

export const title = "Step through";
export const state = { text: "The lowest price, süß!", step: 0, ...NO_SPECIALS };

export function mount(page) {
  let all = [];
  const [rail, lesson, stage] = [
    h("ol.rail", { "aria-label": "Stages" }),
    h("p.lesson"),
    h("div.stage"),
  ];
  const caption = h("p.caption", { role: "status" });
  const controls = stepper("Step", go);
  const output = h(
    "section.card",
    { "aria-label": "Steps" },
    rail,
    controls.element,
    caption,
    stage,
  );

  const { refresh, problem } = keepFresh(output, async () => {
    const { text } = state;
    const told = await ask("explain", { text, tokenizer: page.tokenizer.name, ...specials(state) });
    const wasAt = all[state.step]?.stage;
    all = scenes(told, page.tokenizer);
    const firstOf = (name) => all.findIndex((scene) => scene.stage === name);
    const stages = new Set(all.map((scene) => scene.stage));
    fill(
      rail,
      [...stages].map((name) =>
        h(
          "li",
          button(name, () => go(firstOf(name))),
        ),
      ),
    );
    fill(lesson, Object.values(PRESETS).find((preset) => preset.text === text)?.lesson);
    go(stages.has(wasAt) ? firstOf(wasAt) : Math.min(state.step, all.length - 1));
  });

  function go(step) {
    const scene = all[(state.step = step)];
    page.save();
    controls.show(step, all.length - 1, `Step ${step + 1} of ${all.length}`);
    for (const each of rail.querySelectorAll("button"))
      each.ariaCurrent = each.textContent === scene.stage ? "step" : null;
    const [words, ...picture] = scene.draw();
    fill(caption, words);
    fill(stage, picture);
  }

  function change(changes) {
    Object.assign(state, changes);
    page.save();
    refresh();
  }

  const box = editor("Sentence", state, "text", () => change(), { rows: 1 });
  const content = [
    heading(
      "From letters to a model's input",
      "Follow one sentence through each stage of the tokenizer.",
    ),
    examples(PRESETS, ({ text }) => box.set(text)),
    card("Sentence", specialSwitches(state, change), box.element, lesson),
    problem,
    output,
  ];
  return { content, refresh };
}
