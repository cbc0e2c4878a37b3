// The premium of each of FLORES-200's languages, from the figures that come with bytefold.

import { ask, keepFresh } from "../api.js";
import { bar, card, field, fill, h, note, select } from "../dom.js";

const times = (premium) => `${premium.toFixed(2)} ×`;
const isLossy = (row) => row.unknown_tokens > 0 || row.dropped_bytes > 0;

export function languages(page, state) {
  let rows = [];
  let listed;
  const [chooser, notes, chart] = [h("span"), h("div"), h("div")];
  const [caption, credit] = [h("p.caption", { role: "status" }), h("p.quiet")];
  const list = h("ol.languages", { tabindex: 0, "aria-label": "Languages, the cheapest first" });
  const search = h("input", {
    type: "search",
    value: state.language,
    placeholder: "Turkish",
    oninput() {
      state.language = search.value;
      page.save();
      refresh();
    },
  });
  const output = h("div.stack", notes, caption, chart, list, credit);

  /** The list is drawn only when it changes, so that it keeps the focus. */
  function offer(names) {
    const options = { "": `In use: ${page.tokenizer.name}` };
    for (const name of names) options[name] = name;
    if (listed === JSON.stringify(options)) return;
    listed = JSON.stringify(options);
    const hadFocus = chooser.contains(document.activeElement);
    const tables = select(options, state.table, (table) => {
      state.table = table;
      page.save();
      refresh();
    });
    fill(chooser, field("Figures for", tables));
    if (hadFocus) tables.focus();
  }

  const { refresh, problem } = keepFresh(output, async () => {
    // If a link names figures that there are not, the list must still be there.
    if (!listed) offer([]);
    const tokenizer = state.table || page.tokenizer.name;
    const found = await ask("languages", { tokenizer, find: state.language });
    offer(found.tokenizers);
    rows = found.rows.toSorted((a, b) => a.premium - b.premium);
    fill(
      notes,
      rows.length
        ? rows.some(isLossy) &&
            note(
              "A * marks a language of which this tokenizer loses some text, so that its figure looks better than it is",
            )
        : note(
            `There are no figures for ${page.tokenizer.name}. Choose another above, or compare your own translations`,
          ),
    );
    fill(credit, found.credit);
    draw();
  });

  function draw() {
    const [middle, dearest] = [rows[rows.length >> 1], rows.at(-1)];
    fill(
      caption,
      dearest && [
        "The middle language takes ",
        h("b", times(middle.premium)),
        ` the tokens of English, and ${dearest.text} `,
        h("b", times(dearest.premium)),
        ".",
      ],
    );
    fill(chart, dearest && columns(rows));
    fill(
      list,
      rows
        .filter((row) => row.found)
        .map((row) =>
          h(
            "li",
            h("span", row.text, isLossy(row) && " *"),
            bar(row.premium / dearest.premium),
            h("b", times(row.premium)),
          ),
        ),
    );
    if (dearest && !list.hasChildNodes()) fill(list, h("li", "No language has that name."));
  }

  const content = card(
    "Tokens for the same sentences, over those of English",
    h("div.row", chooser, field("Find", search)),
    problem,
    output,
  );
  return { content, refresh };
}

function columns(rows) {
  const top = rows.at(-1).premium;
  const height = (premium) => `${(100 * premium) / top}%`;
  const levels = [1, 2, 3, 5, 10, 15, 20].filter(
    (level) => level <= top && (level < 2 || top < 4 * level),
  );
  const label = `A column for each of ${rows.length} languages, from ${times(rows[0].premium)} to ${times(top)}. The list below has the figures.`;
  return [
    h(
      "div.chart.dense",
      { role: "img", "aria-label": label },
      rows.map((row) =>
        h(row.found ? "span.now" : "span.ahead", {
          title: `${row.text}: ${times(row.premium)}`,
          style: `height: ${height(row.premium)}`,
        }),
      ),
      levels.map((level) =>
        h("i", { style: `bottom: ${height(level)}` }, h("small", `${level} ×`)),
      ),
    ),
    h("p.axis", { "aria-hidden": "true" }, h("span", rows[0].text), h("span", rows.at(-1).text)),
  ];
}
