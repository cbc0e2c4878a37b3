// A page of tokens as running text. It is one tab stop, and the arrow keys move within it.

import { chip, spaced, spoken, visible } from "./chips.js";
import { fill, h, number } from "./dom.js";

export const MODES = { text: "Text", ids: "Ids", bytes: "Bytes" };

const LONG = 200;
const MOVES = {
  ArrowRight: 1,
  ArrowDown: 1,
  ArrowLeft: -1,
  ArrowUp: -1,
  PageDown: 20,
  PageUp: -20,
  Home: -Infinity,
  End: Infinity,
};

const endsLine = (token) => token.bytes.endsWith("0a");

/** In a token such as "\n  ", the line ends before the indentation. */
function withLineEnds(token) {
  const [, line, indentation] = token.token.match(/^(.*\n)([^\n]+)$/s) ?? [];
  return line ? [visible(line), "\n", visible(indentation)] : visible(token.token);
}

function describe(token, position, split) {
  const part =
    split &&
    (split.complete && split.text ? `part of ${split.text.trim()}` : "not a whole character");
  return [
    h("span", "Token ", h("b", number(position + 1))),
    h("span", "id ", h("b", token.id)),
    h("span", "bytes ", h("code", spaced(token.bytes) || "none")),
    token.end > token.start &&
      h(
        "span",
        token.end - token.start > 1
          ? `characters ${number(token.start + 1)}–${number(token.end)}`
          : `character ${number(token.end)}`,
      ),
    part && h("span", part),
    token.kind !== "ordinary" && h("span", `${token.kind} token`),
  ];
}

/** Each line has groups, and a group is a token or a split. Things with one key look the same. */
function linesOf(page, mode, classOf) {
  const splits = new Map(
    ["ids", "bytes"].includes(mode) ? [] : page.splits.map((each) => [each.first, each]),
  );
  const lines = [];
  // The colours start again on each line, so that an edit leaves the other lines as they are.
  for (let at = 0, start = 0; at < page.tokens.length;) {
    const split = splits.get(at);
    const tokens = page.tokens
      .slice(at, at + (split?.count ?? 1))
      .map(({ id, token, bytes, kind }, n) => ({
        id,
        token,
        bytes,
        kind,
        colour: at + n - start,
        extra: classOf(page.offset + at + n),
      }));
    if (at === start) lines.push([]);
    lines.at(-1).push({ tokens, split, key: JSON.stringify([mode, tokens, !split]) });
    at += tokens.length;
    if (endsLine(tokens.at(-1))) start = at;
  }
  return lines.map((groups) => ({ groups, key: groups.map(({ key }) => key).join() }));
}

/** Draws over an `old` line, if there is one, from where the two differ. */
function drawLine(
  { groups, key },
  mode,
  old = { element: h("div.line", { role: "none" }), drawn: [] },
) {
  const { element, drawn } = old;
  let kept = 0;
  while (kept < groups.length && drawn[kept]?.key === groups[kept].key) kept++;
  for (const node of drawn.splice(kept).flatMap(({ nodes }) => nodes)) node.remove();
  for (const group of groups.slice(kept)) {
    drawn.push({ key: group.key, nodes: drawGroup(group, mode) });
    element.append(...drawn.at(-1).nodes);
  }
  return { element, drawn, key };
}

function drawGroup({ tokens, split }, mode) {
  if (!split) {
    const [token] = tokens;
    const content =
      { ids: String(token.id), bytes: spaced(token.bytes) }[mode] ?? withLineEnds(token);
    const element = option(token, content, spoken(token.token));
    const joins = element.classList.contains("bf-cursive") && !/^[ ▁]/.test(token.token);
    return joins ? [element] : [h("wbr"), element];
  }
  const parts = tokens.map((token) =>
    option(token, spaced(token.bytes), `bytes ${spaced(token.bytes)}`),
  );
  const name = split.complete
    ? `${spoken(split.text)}, in ${split.count} tokens`
    : "part of a character";
  const whole = h(
    "span.bf-whole",
    { "aria-hidden": "true" },
    visible(split.text),
    !split.complete && "…",
  );
  return [
    h("wbr"),
    h("span.bf-split", { role: "group", "aria-label": name }, whole, h("span.bf-parts", parts)),
  ];
}

function option({ id, kind, colour, extra }, content, words) {
  const element = chip(content, colour, kind);
  if (extra) element.classList.add(...extra.split(" "));
  element.role = "option";
  element.ariaLabel = [words, `id ${id}`, kind !== "ordinary" && kind, extra]
    .filter(Boolean)
    .join(", ");
  element.tabIndex = -1;
  return element;
}

/** `onpoint` gets the token that is hovered or focused and its position, or nothing. */
export function strip(label, onpoint = () => {}) {
  let page = { tokens: [], splits: [], offset: 0 };
  let chips = [];
  let lines = [];
  const hint = h("span.quiet", "Point at a token, or use the arrow keys.");
  const detail = h("p.detail", hint);
  const place = (target) => chips.indexOf(target.closest?.(".bf-token"));
  const list = h("div.bf-strip", {
    role: "listbox",
    "aria-label": label,
    "aria-orientation": "horizontal",
    onpointerover: (event) => place(event.target) >= 0 && point(place(event.target)),
    onpointerleave: () => point(place(document.activeElement)),
    onfocusin: (event) => {
      for (const stop of list.querySelectorAll('[tabindex="0"]')) stop.tabIndex = -1;
      event.target.tabIndex = 0;
      point(place(event.target));
    },
    onfocusout: () => point(-1),
    onkeydown(event) {
      if (!(event.key in MOVES) || event.altKey || event.metaKey) return;
      event.preventDefault();
      chips[
        Math.max(0, Math.min(place(event.target) + MOVES[event.key], chips.length - 1))
      ].focus();
    },
  });

  function point(at) {
    const token = page.tokens[at];
    const split = page.splits.find(({ first, count }) => first <= at && at < first + count);
    fill(detail, token ? describe(token, page.offset + at, split) : hint);
    onpoint(token, page.offset + at);
  }

  /** `mode` is "text", "ids" or "bytes". `classOf` names the classes for a token's position. */
  function show(given, mode = "text", classOf = () => "") {
    page = given;
    // A keystroke changes one line, from one place on. The rest of what is drawn is kept.
    const spare = Map.groupBy(lines, (line) => line.key);
    const wanted = linesOf(page, mode, classOf);
    const same = wanted.map(({ key }) => spare.get(key)?.shift());
    const changed = lines.filter((line) => !same.includes(line));
    lines = wanted.map((line, at) => same[at] ?? drawLine(line, mode, changed.shift()));
    for (const { element } of changed) element.remove();
    lines.forEach(({ element }, at) => {
      if (list.children[at] !== element) list.insertBefore(element, list.children[at] ?? null);
    });
    chips = [...list.querySelectorAll(".bf-token")];
    list.classList.toggle("long", page.tokens.length > LONG);
    if (chips.length && !list.querySelector('[tabindex="0"]')) chips[0].tabIndex = 0;
    fill(detail, hint);
  }

  /** Scrolls the strip, and not the page, to the token at `position`. */
  function reveal(position) {
    requestAnimationFrame(() => {
      const view = list.getBoundingClientRect();
      const { top, bottom } = chips[position - page.offset]?.getBoundingClientRect() ?? view;
      if (top < view.top || bottom > view.bottom)
        list.scrollTop += top - view.top - view.height / 2;
    });
  }

  return { element: h("div.strip", list, detail), show, reveal };
}
