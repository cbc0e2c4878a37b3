// Builds elements. Strings only ever become text nodes, so pasted markup stays text.

/** `h("p.note", {title: "…", onclick}, "child", …)`. The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (name === "style") element.style.cssText = value;
      else if (value !== false && value != null) element.setAttribute(name, value);
    }
  }
  return fill(element, ...children);
}

/** Replaces the children. Lists are flattened, and `false` and `null` left out. */
export function fill(element, ...children) {
  const fragment = new DocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child !== false && child != null) fragment.append(child);
  }
  element.replaceChildren(fragment);
  return element;
}

const numbers = new Intl.NumberFormat("en");
export const number = numbers.format;
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (words) =>
  words.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/(?<![.?])$/, ".");

export const button = (label, onclick) => h("button", { type: "button", onclick }, label);
// A message may name an argument, as in `encoding=`. The page has none, so it says what to do here.
const IN_PAGE_TERMS = [
  [/; for its markup, use `raw=True`|, or name it as zip:\S+/, ""],
  [/(pass|name its encoding, as in) `encoding=[^)]*/, "save the file as UTF-8"],
  [/Pass its pattern with `pattern=`/, "Give its pattern"],
  [/`pattern=`/g, "its split pattern"],
  [/`tokenizer=`/g, "the tokenizer"],
];
const inPageTerms = (words) => IN_PAGE_TERMS.reduce((text, rule) => text.replace(...rule), words);

export const note = (words, kind = "note") => h(`p.${kind}`, sentence(inPageTerms(words)));

/**
 * A place for notices of what has just happened. They last until the user's next action.
 * A note on how things stand does not go here: it is drawn anew with what it is about.
 */
export const notices = () => h("div.notices", { role: "status" });

const clearNotices = () => document.querySelectorAll(".notices").forEach((each) => fill(each));
for (const type of ["input", "drop", "popstate"]) addEventListener(type, clearNotices, true);
addEventListener("click", ({ target }) => target.closest("button") && clearNotices(), true);

export const field = (label, control) => h("label.field", h("span", label), control);
export const heading = (title, lead) => h("div.lead", h("h1", title), h("p", lead));

export const card = (title, tools, ...content) =>
  h("section.card", h("div.card-head", h("h2", title), tools), content);

export const tile = (name, value, under) =>
  h("div", h("dt", name), h("dd", h("b", value), h("small", under)));

export const table = (label, titles, rows) =>
  h(
    "div.scrolls",
    { tabindex: 0, role: "group", "aria-label": label },
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          titles.map((title) => h("th", { scope: "col" }, title)),
        ),
      ),
      h(
        "tbody",
        rows.map((cells) =>
          h(
            "tr",
            cells.map((cell) => h("td", cell)),
          ),
        ),
      ),
    ),
  );

/** It repeats a number that stands beside it. */
export const bar = (share) =>
  h(
    "span.bar",
    { "aria-hidden": "true" },
    h("span", { style: `width: ${Math.min(share, 1) * 100}%` }),
  );

export function select(options, value, onchange) {
  const element = h(
    "select",
    { onchange: () => onchange(element.value) },
    Object.entries(options).map(([key, label]) => h("option", { value: key }, label)),
  );
  element.value = value;
  return element;
}

/** Radio buttons that look like one switch. */
export function segments(label, options, value, onchange) {
  const radio = ([key, words]) =>
    h(
      "label",
      h("input", {
        type: "radio",
        name: label,
        checked: key === value,
        onchange: () => onchange(key),
      }),
      h("span", words),
    );
  return h(
    "div.segments",
    { role: "radiogroup", "aria-label": label },
    Object.entries(options).map(radio),
  );
}

export const toggle = (label, checked, onchange) =>
  h(
    "label.toggle",
    h("input", {
      type: "checkbox",
      role: "switch",
      checked,
      onchange: (e) => onchange(e.target.checked),
    }),
    label,
  );

export const examples = (presets, choose) =>
  h(
    "div.examples",
    { role: "group", "aria-label": "Examples" },
    h("span", "Try"),
    Object.entries(presets).map(([name, preset]) => button(name, () => choose(preset))),
  );
