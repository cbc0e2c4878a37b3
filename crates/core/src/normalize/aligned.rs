//! Offsets as `tokenizers` gives them.
//!
//! In our own sources, a new character comes from all the characters that it replaces. There, it
//! comes from one: the new characters are paired with the old ones in order.

use super::Normalizer;
use crate::error::Patience;
use crate::text::{Rewrite, Text};
use crate::{Result, headroom};

/// As `normalizer.apply`, for a normal form or a precompiled map.
pub fn apply(
    normalizer: &Normalizer,
    text: Text,
    patience: &mut Patience,
) -> Result<Option<Rewrite>> {
    // Most texts do not change, and that is quicker to find without sources.
    if normalizer.apply(Text { sources: None, ..text }, patience)?.is_none() {
        return Ok(None);
    }
    let own = Text::own_sources(text.string)?;
    let alone = Text { string: text.string, sources: Some(&own) };
    let Some(new) = normalizer.apply(alone, patience)?.map(Rewrite::finish).transpose()? else {
        return Ok(None);
    };
    let is_map = matches!(normalizer, Normalizer::Precompiled(_));
    let (mut old, mut source) = (text.string.char_indices(), 0..0);
    let mut out = Rewrite::of(text);
    for (character, taken) in changes(text.string, new.text(), is_map)? {
        let mut taken = old.by_ref().take(taken).map(|(at, old)| at..at + old.len_utf8());
        // An inserted character takes none, and comes from the last one that was taken.
        source = taken.next().unwrap_or(source);
        out.put(character, text, source.clone());
        source = taken.last().unwrap_or(source);
    }
    Ok(Some(out))
}

/// Each new character, and how many old ones it takes. A normal form has the first character of a
/// replacement take them all, and a map has each take one.
fn changes(old: &str, new: Text, is_map: bool) -> Result<Vec<(char, usize)>> {
    let (mut changes, mut done) = (Vec::<(char, usize)>::new(), 0);
    for (at, character) in new.string.char_indices() {
        let source = new.source(at..at + 1);
        // What was passed over goes to the character before. At the start there is none, and so
        // every offset after a character that the map removes there is too low.
        if source.start > done {
            take_more(&mut changes, &old[done..source.start]);
            done = source.start;
        }
        let left = &old[done..source.end.max(done)];
        let taken = if is_map { &left[..left.ceil_char_boundary(1)] } else { left };
        headroom::push(&mut changes, (character, taken.chars().count()))?;
        done += taken.len();
    }
    take_more(&mut changes, &old[done..]);
    Ok(changes)
}

fn take_more(changes: &mut [(char, usize)], old: &str) {
    if let Some((_, taken)) = changes.last_mut() {
        *taken += old.chars().count();
    }
}
