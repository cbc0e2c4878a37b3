// The state lives in the address's fragment, which a browser never sends to a server.
//
// An address holds one view, and no long text. So each entry of the tab's history also keeps a
// snapshot, `{view, tokenizer, states}`, which a reload, Back and Forward restore whole.

const LONGEST_TEXT = 100_000;

const fits = (value) => String(value).length <= LONGEST_TEXT;
const fragment = () => new URLSearchParams(location.hash.slice(1));

export const linked = (key) => fragment().get(key);
export const tooLong = (state) => Object.keys(state).filter((key) => !fits(state[key]));

/** Takes the keys that `state` has from the address, each as the type that it has there. */
export function restore(state) {
  const given = fragment();
  for (const key of given.getAll("omitted")) given.set(key, "");
  for (const key of Object.keys(state).filter((key) => given.has(key))) {
    const value = given.get(key);
    if (typeof state[key] === "boolean") state[key] = value === "true";
    else if (typeof state[key] === "number") state[key] = Math.max(parseInt(value) || 0, 0);
    else state[key] = value;
  }
}

/** The link to a snapshot's view. With `embed`, it shows that view alone. */
export function address({ view, tokenizer, states }, embed) {
  const kept = Object.entries({ view, tokenizer, ...(embed && { embed }), ...states[view] }).map(
    ([key, value]) => (fits(value) ? [key, value] : ["omitted", key]),
  );
  return new URL(`#${new URLSearchParams(kept)}`, location.href).href;
}

// A browser may refuse storage, or a snapshot of that size. The page works without either.
function attempt(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

let entry;

/** Call it on coming to an entry. It gives the entry's snapshot, or nothing for a new link. */
export function enter() {
  entry = history.state?.entry ?? `bytefold-${Math.random()}`;
  return attempt(() => JSON.parse(sessionStorage.getItem(entry))) ?? history.state?.snapshot;
}

export function store(snapshot, embed) {
  const url = address(snapshot, embed);
  try {
    history.replaceState({ entry, snapshot }, "", url);
  } catch {
    history.replaceState({ entry }, "", url);
  }
  attempt(() => sessionStorage.removeItem(entry));
}

/** For an entry that was left before its last change was stored, and can no longer be written. */
export const storeLate = (snapshot) =>
  attempt(() => sessionStorage.setItem(entry, JSON.stringify(snapshot)));
