// The figures under the tokens: sizes, cost and share of the context window.

import { bar, field, fill, h, number, select, tile } from "../dom.js";
import { numberField } from "../numbers.js";

const OWN = "own";
const twoDigits = {
  maximumSignificantDigits: 2,
  maximumFractionDigits: 2,
  roundingPriority: "morePrecision",
};
const dollars = new Intl.NumberFormat("en", { style: "currency", currency: "USD", ...twoDigits })
  .format;
const percent = new Intl.NumberFormat("en", {
  style: "percent",
  ...twoDigits,
  maximumFractionDigits: 0,
}).format;

export function totals(state, change) {
  let listedFor, model;
  const tiles = h("dl.tiles");
  const announced = h("p.unseen", { role: "status" });
  const [models, source] = [h("span"), h("span.quiet")];
  const own = { input_price: null, context_window: null };
  function amount(label, kind, key) {
    const box = numberField(label, kind, state[key], (typed, value) => {
      own[key] = value;
      change({ [key]: typed });
    });
    if (state[key]) box.refresh();
    return box;
  }
  const boxes = [
    amount("Dollars per million tokens", "price", "input_price"),
    amount("Context window", "quantity", "context_window"),
  ];
  const ownRow = h(
    "div.row",
    boxes.map((box) => box.element),
    boxes.map((box) => box.problem),
  );

  /** What to ask the server for. A model is offered only with its own tokenizer. */
  function terms(tokenizer) {
    const options = new Map(
      tokenizer.model && [[tokenizer.model, `${tokenizer.model} (no price)`]],
    );
    for (const name of tokenizer.models) options.set(name, name);
    options.set(OWN, "Your own price");
    model = options.has(state.model) ? state.model : [...options.keys()][0];
    if (listedFor !== tokenizer) {
      listedFor = tokenizer;
      fill(
        models,
        field(
          "Priced as",
          select(Object.fromEntries(options), model, (chosen) => change({ model: chosen })),
        ),
      );
    }
    ownRow.hidden = model !== OWN;
    if (model === OWN) return own;
    return tokenizer.models.includes(model) ? { model } : {};
  }

  function show({ total, input_cost: cost, price, context_window: window, context_share: share }) {
    const ratio = (a, b, words) => a > 0 && b > 0 && `${(a / b).toFixed(2)} ${words}`;
    fill(
      tiles,
      tile("Tokens", number(total.tokens)),
      tile(
        "Characters",
        number(total.characters),
        ratio(total.characters, total.tokens, "per token"),
      ),
      tile("Bytes", number(total.bytes), ratio(total.bytes, total.tokens, "per token")),
      total.words == null
        ? tile("Words", "–", "a script without spaces")
        : tile("Words", number(total.words), ratio(total.tokens, total.words, "tokens each")),
      cost == null
        ? tile("Cost", "–", model === OWN ? "give a price below" : `none listed for ${model}`)
        : tile("Cost", dollars(cost), model === OWN ? "as input, once" : `as input to ${model}`),
      share == null
        ? tile("Context window", "–", "not known")
        : tile("Context window", percent(share), [
            bar(share),
            share > 1 && "too long: ",
            `of ${number(window)}`,
          ]),
    );
    announced.textContent = `${number(total.tokens)} tokens`;
    source.textContent = price ? `${price.rates}.` : "";
    if (price?.date) source.append(` From ${price.source}, as of ${price.date}.`);
  }

  const element = h(
    "section.card.totals",
    { "aria-label": "Totals" },
    tiles,
    h("div.row", models, ownRow, source),
    announced,
  );
  return {
    element,
    terms,
    show,
    clear: () => [tiles, source, announced].forEach((each) => fill(each)),
  };
}
