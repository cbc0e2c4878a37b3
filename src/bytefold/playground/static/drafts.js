// The one owner of each typed text and of its undo history, which outlasts the text's box.
//
// A browser's own history cannot serve: it knows nothing of a text that a script has put in.

const MOST_VERSIONS = 200;
const MOST_CHARACTERS = 20_000_000;
const drafts = new Map();

/** The draft of `state[key]`. Its `onchange` is set by the box that now shows it. */
export function draftOf(state, key) {
  if (!drafts.has(state)) drafts.set(state, {});
  const draft = (drafts.get(state)[key] ??= newDraft(state, key));
  draft.onchange = () => {};
  // A link may have brought another text.
  draft.put({ text: state[key] });
  return draft;
}

function newDraft(state, key) {
  const versions = [{ text: state[key] }];
  let at = 0;
  let run;

  function moveTo(place, isTyped = false) {
    state[key] = versions[(at = place)].text;
    draft.onchange(isTyped);
  }

  const draft = {
    now: () => versions[at],

    /**
     * A version has its `text`, and perhaps a `caret` and `isOwn`, which an example lacks.
     * Keys in a row with the same `typing` make one version.
     */
    put(version, typing) {
      if (version.text === versions[at].text) return;
      versions.splice(typing && typing === run ? at : at + 1, Infinity, version);
      run = typing;
      const size = () => versions.reduce((sum, { text }) => sum + text.length, 0);
      while (versions.length > MOST_VERSIONS || (versions.length > 2 && size() > MOST_CHARACTERS))
        versions.shift();
      moveTo(versions.length - 1, Boolean(typing));
    },

    /** The next key starts a version of its own. */
    endTyping: () => (run = null),

    /** Undoes with -1, and redoes with 1. */
    step(by) {
      run = null;
      if (versions[at + by]) moveTo(at + by);
    },
  };
  return draft;
}
