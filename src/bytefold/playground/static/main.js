// The frame: the views, the tokenizer that they share, the theme and the link.
//
// A view exports its `title`, its `state` (flat, so that a link can hold it) and `mount(page)`,
// which returns its `content` and a `refresh` to call when the tokenizer has changed.
// One that uses no tokenizer exports `needsNoTokenizer`.

import { button, fill, h, note, notices } from "./dom.js";
import * as link from "./link.js";
import { cannotStart, load, mayLoad, picker, shelf } from "./picker.js";
import { whereTextGoes } from "./transport.js";
import * as chat from "./views/chat.js";
import * as compare from "./views/compare.js";
import * as diff from "./views/diff.js";
import * as steps from "./views/steps.js";
import * as tokenize from "./views/tokenize.js";
import * as train from "./views/train.js";

const VIEWS = { tokenize, steps, train, compare, diff, chat };
const $ = (selector) => document.querySelector(selector);
const notice = notices();
const tell = (words, kind, ...more) => fill(notice, note(words, kind), more);

let settings = {};
try {
  settings = localStorage;
} catch {
  // A browser that blocks cookies refuses this too. The theme then lasts until the page closes.
}

let view = "tokenize";
let isEmbedded = false;
let mounted, saving;
// The tokenizer that was asked for and is not yet in use, and whether its loading has taken long.
let wanted, isSlow;

/** A link to one of the list's tokenizers does not make the reader wait for another first. */
function loadFirst() {
  const name = link.linked("tokenizer");
  const isListed = shelf.models.includes(name) || shelf.tokenizers.some((one) => one.name === name);
  return isListed ? load(name).catch(() => load(shelf.default)) : load(shelf.default);
}

const page = {
  tokenizer: await loadFirst().catch(cannotStart),
  // Browsers limit how often the address may change.
  save() {
    saving ??= setTimeout(saveNow, 250);
  },
  async choose(name) {
    await use(name);
    // Whatever it was priced as before, a model that is picked shows its own figures.
    if (page.tokenizer.model === name) tokenize.state.model = "";
    mounted?.refresh();
    page.save();
  },
};
const chooser = picker("Tokenizer", page.choose);

const snapshot = () => ({
  view,
  tokenizer: wanted ?? page.tokenizer.name,
  states: Object.fromEntries(Object.entries(VIEWS).map(([id, { state }]) => [id, state])),
});

function saveNow() {
  saving = clearTimeout(saving);
  link.store(snapshot(), isEmbedded);
  if (isEmbedded) $("#whole").href = link.address(snapshot());
}

function leave() {
  if (saving) link.storeLate(snapshot());
  saving = clearTimeout(saving);
}

function showStanding() {
  const isDefault = page.tokenizer.name === shelf.default && !VIEWS[view].needsNoTokenizer;
  const notes = wanted && isSlow ? [`Loading ${wanted}…`] : isDefault ? shelf.notes : [];
  fill(
    $("#standing"),
    notes.map((words) => note(words)),
  );
}

async function use(name) {
  [wanted, isSlow] = [name, false];
  const slow = setTimeout(() => {
    isSlow = wanted === name;
    showStanding();
  }, 300);
  const loaded = await load(name).catch((error) => error);
  clearTimeout(slow);
  if (wanted !== name) return;
  [wanted, isSlow] = [null, false];
  if (loaded instanceof Error)
    tell(`Still using ${page.tokenizer.name}: ${loaded.message}`, "error");
  else page.tokenizer = loaded;
  chooser.show(page.tokenizer.name);
  showStanding();
}

/** A view without a tokenizer leaves the link's one for the next view that needs it. */
async function useLinked(name) {
  [wanted, isSlow] = [name === page.tokenizer.name ? null : name, false];
  if (!wanted || VIEWS[view].needsNoTokenizer) return;
  if (mayLoad(name)) return use(name);
  wanted = null;
  tell(
    `This link uses ${name}, which was not fetched. These are the tokens of ${page.tokenizer.name}`,
    "note",
    button(`Fetch ${name}`, () => [chooser.focus(), page.choose(name)]),
  );
}

/** Sets the view and its state from the history's entry or the link, and names the tokenizer. */
function restore() {
  const kept = link.enter();
  const asked = kept?.view ?? link.linked("view");
  const name = kept?.tokenizer || link.linked("tokenizer") || snapshot().tokenizer;
  if (Object.hasOwn(VIEWS, asked)) view = asked;
  if (name !== page.tokenizer.name) tokenize.state.model = "";
  if (kept) {
    // After a reload, the other views get their texts back too.
    for (const id of mounted ? [view] : Object.keys(VIEWS))
      Object.assign(VIEWS[id].state, kept.states[id]);
  } else {
    link.restore(VIEWS[view].state);
    if (link.linked("omitted")) tell("A text was too long for this link, and is not in it");
  }
  return name;
}

async function open() {
  leave();
  const name = restore();
  isEmbedded = link.linked("embed") === "true";
  document.body.classList.toggle("embedded", isEmbedded);
  // The view that was left must take no more typing.
  fill($("#view"));
  await useLinked(name);

  for (const tab of $("nav").children)
    tab.ariaCurrent = tab.hash === `#view=${view}` ? "page" : null;
  document.title = `${VIEWS[view].title} · bytefold`;
  document.body.dataset.view = view;
  mounted = VIEWS[view].mount(page);
  fill($("#view"), mounted.content);
  mounted.refresh();
  showStanding();
  saveNow();
}

/** Makes the button copy the link, which with `embed` shows the view alone. */
function copyOnClick(element, embed) {
  const label = element.textContent;
  element.onclick = async () => {
    saveNow();
    const address = link.address(snapshot(), embed);
    try {
      await navigator.clipboard.writeText(address);
      element.textContent = "Copied";
      setTimeout(() => (element.textContent = label), 1500);
    } catch {
      const box = h("input", { value: address, readonly: true, "aria-label": "Link" });
      tell("The browser did not allow copying. Copy the link from here", "note", box);
      box.focus();
      box.select();
    }
    if (/\+%28[0-9a-f]{6}%29/.test(address))
      notice.append(note("A link cannot carry a tokenizer's file. Its reader must open that too"));
    if (link.tooLong(VIEWS[view].state).length) {
      notice.append(note("The text is too long for a link, and is not in it"));
      notice.scrollIntoView({ block: "nearest" });
    }
  };
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme ?? "";
  const isDark = theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  $("#theme").ariaPressed = isDark;
}

fill(
  $("nav"),
  Object.entries(VIEWS).map(([id, { title }]) => h("a", { href: `#view=${id}` }, title)),
);
fill($("#picker"), chooser.element);
fill($("#privacy"), whereTextGoes);
chooser.show(page.tokenizer.name);
notice.id = "notice";
$("#view").before(notice);
setTheme(settings.theme);

copyOnClick($("#link"), false);
copyOnClick($("#embed"), true);
$("nav").onclick = () => saving && saveNow();
$("#theme").onclick = () =>
  setTheme((settings.theme = $("#theme").ariaPressed === "true" ? "light" : "dark"));
addEventListener("popstate", open);
addEventListener("pagehide", leave);
// A file that misses an editor would open in the page's place.
for (const type of ["dragover", "drop"]) {
  addEventListener(
    type,
    (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
  );
}
await open();
