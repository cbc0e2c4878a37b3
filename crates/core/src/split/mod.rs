//! Splits text into the pieces that the model sees. Each step divides the pieces of the last.
//! The well-known patterns have hand-written grammars; any other goes to a general regex engine,
//! slower but exact.

mod delimited;
mod grammar;
mod rewriting;
mod separators;
mod words;

use crate::error::Patience;
use crate::pattern::Pattern;
use crate::pieces::{GROUP, Pieces};
use crate::simd::Simd;
use crate::text::{Rewrite, Text};
use crate::{Error, Result, headroom};
use delimited::Behavior;
pub use grammar::{Bounds, Grammar, READ_AHEAD, positions};
use rewriting::MarkedWords;
use rewriting::Prefix;
use separators::Separators;
use serde::Deserialize;
use std::ops::Range;
use words::Words;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Split {
    Grammar(Grammar),
    Delimited {
        pattern: Pattern,
        behavior: Behavior,
        invert: bool,
    },
    Separators(Separators),
    Words(Words),
    /// Turns spaces into `mark`, and makes pieces start with one.
    Metaspace {
        mark: char,
        prefix: Prefix,
    },
    /// The same after a split at white space, which this stands for too.
    MarkedWords(MarkedWords),
    /// Spells each byte as one of these 256 letters.
    ByteLevel(Vec<char>),
}

struct Ranges {
    starts: Vec<usize>,
    ends: Vec<usize>,
    /// Some are missing, for want of memory.
    was_denied: bool,
}

impl Ranges {
    fn with_capacity(pieces: usize) -> Self {
        let [starts, ends] = [pieces; 2].map(Vec::with_capacity);
        Self { starts, ends, was_denied: false }
    }

    #[inline(always)]
    fn push(&mut self, range: Range<usize>) {
        if !range.is_empty() && (self.ends.len() < self.ends.capacity() || self.grow()) {
            self.starts.push(range.start);
            self.ends.push(range.end);
        }
    }

    /// A piece for each bit. One that starts here may end in a later pair of masks.
    #[inline(always)]
    fn push_masks(&mut self, simd: impl Simd, starts: u64, ends: u64, base: usize) -> Result<()> {
        let mut room = [0; 64];
        for (offsets, mask) in [(&mut self.starts, starts), (&mut self.ends, ends)] {
            simd.write_positions(mask, base, &mut room);
            headroom::extend(offsets, &room[..mask.count_ones() as usize])?;
        }
        Ok(())
    }

    #[cold]
    fn grow(&mut self) -> bool {
        self.was_denied = self.was_denied
            || self.starts.try_reserve(1).and_then(|()| self.ends.try_reserve(1)).is_err();
        !self.was_denied
    }

    fn iter(&self) -> impl Iterator<Item = Range<usize>> {
        self.starts.iter().zip(&self.ends).map(|(&start, &end)| start..end)
    }
}

/// Hands on groups of pieces, each with the text that they are now ranges in.
/// `is_first` says that nothing came before this text.
#[inline(always)]
pub fn split(
    simd: impl Simd,
    steps: &[Split],
    text: Text,
    is_first: bool,
    bounds: &mut Bounds,
    patience: &mut Patience,
    mut each: impl FnMut(Text, Pieces) -> Result<()>,
) -> Result<()> {
    let give = |bounds: &[usize]| each(text, Pieces::between(text.string, bounds));
    match steps {
        [Split::Grammar(grammar)] => return grammar.split(simd, text.string, bounds, give),
        [Split::Words(words)] => return words.split(simd, text.string, bounds, give),
        _ => {}
    }
    let (rewritten, ranges) = in_steps(simd, steps, text, is_first, bounds, patience)?;
    let text = rewritten.as_ref().map_or(text, Rewrite::text);
    for (starts, ends) in ranges.starts.chunks(GROUP).zip(ranges.ends.chunks(GROUP)) {
        each(text, Pieces { string: text.string, starts, ends })?;
    }
    Ok(())
}

fn in_steps(
    simd: impl Simd,
    steps: &[Split],
    original: Text,
    is_first: bool,
    bounds: &mut Bounds,
    patience: &mut Patience,
) -> Result<(Option<Rewrite>, Ranges)> {
    let (mut rewritten, mut ranges) = (None, Ranges::with_capacity(1));
    ranges.push(0..original.string.len());
    for step in steps {
        let text = rewritten.as_ref().map_or(original, Rewrite::text);
        let expected = (text.string.len() / 4).min(16 * GROUP);
        let (mut out, mut next) = (None, Ranges::with_capacity(expected));
        for range in ranges.iter() {
            patience.step()?;
            let (start, piece) = (range.start, text.slice(range));
            let mut push = |part: Range<usize>| next.push(start + part.start..start + part.end);
            let push_all = |bounds: &[usize]| {
                bounds.windows(2).for_each(|part| push(part[0]..part[1]));
                patience.step()
            };
            match step {
                Split::Grammar(grammar) => grammar.split(simd, piece.string, bounds, push_all)?,
                Split::Words(words) => words.split(simd, piece.string, bounds, push_all)?,
                Split::Delimited { pattern, behavior, invert } => {
                    delimited::split(piece.string, pattern, *behavior, *invert, patience, push)?;
                }
                Split::Separators(separators) => {
                    separators.split(simd, piece.string, start, patience, &mut next)?
                }
                Split::MarkedWords(words) => {
                    let out = out.get_or_insert_with(|| Rewrite::of(text));
                    next.push(words.mark(piece, patience, out)?);
                }
                Split::Metaspace { mark, prefix } => {
                    let is_first = is_first && piece.sources.map_or(start, |all| all[0].start) == 0;
                    let out = out.get_or_insert_with(|| Rewrite::of(text));
                    next.push(rewriting::metaspace(piece, *mark, prefix.applies(is_first), out));
                }
                Split::ByteLevel(letters) => {
                    let out = out.get_or_insert_with(|| Rewrite::of(text));
                    next.push(rewriting::byte_level(piece, letters, out));
                }
            }
        }
        if next.was_denied {
            return Err(Error::OutOfMemory);
        }
        (rewritten, ranges) = (out.map(Rewrite::finish).transpose()?.or(rewritten), next);
    }
    Ok((rewritten, ranges))
}

/// Whether the text before and after these neighbours splits the same apart as together.
pub fn can_cut(steps: &[Split], before: char, after: char) -> bool {
    !minds_the_first(steps)
        && match steps.first() {
            Some(Split::Grammar(grammar)) => grammar.can_cut(before, after),
            Some(Split::Delimited {
                pattern,
                behavior: Behavior::Isolated | Behavior::Removed,
                ..
            }) => pattern.matches(after) == Some(true),
            Some(Split::MarkedWords(_)) => after.is_whitespace(),
            Some(Split::Separators(separators)) => separators.contains(after),
            _ => false,
        }
}

/// Whether a piece's fate depends on being at the start of the original text.
pub fn minds_the_first(steps: &[Split]) -> bool {
    steps.iter().any(|step| matches!(step, Split::Metaspace { prefix: Prefix::First, .. }))
}
