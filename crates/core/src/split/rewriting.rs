//! The steps that respell pieces. Each returns the piece's range in the new text.

use crate::Result;
use crate::error::Patience;
use crate::normalize::spaces::Spaces;
use crate::pattern::CharacterSet;
use crate::text::{Rewrite, Text};
use serde::Deserialize;
use std::ops::Range;

/// Which pieces are made to start with the mark.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Prefix {
    Always,
    First,
    Never,
}

impl Prefix {
    pub fn applies(&self, is_first: bool) -> bool {
        matches!((self, is_first), (Self::Always, _) | (Self::First, true))
    }
}

#[inline]
pub fn metaspace(piece: Text, mark: char, with_prefix: bool, out: &mut Rewrite) -> Range<usize> {
    let (start, mut done) = (out.string.len(), 0);
    if with_prefix && !piece.string.starts_with([' ', mark]) {
        out.put(mark, piece, 0..1);
    }
    for (at, _) in piece.string.bytes().enumerate().filter(|&(_, byte)| byte == b' ') {
        out.keep(piece, done..at);
        out.put(mark, piece, at..at + 1);
        done = at + 1;
    }
    out.keep(piece, done..piece.string.len());
    start..out.string.len()
}

/// Joins the words between white space, each with a mark at its start.
#[derive(Deserialize)]
#[serde(from = "char")]
pub struct MarkedWords {
    mark: char,
    spaces: Spaces,
    /// White space beyond ASCII, and the mark itself.
    unusual: CharacterSet,
}

impl From<char> for MarkedWords {
    fn from(mark: char) -> Self {
        let unusual = CharacterSet::new(move |c| c == mark || !c.is_ascii() && c.is_whitespace());
        Self {
            mark,
            spaces: Spaces::new(|byte| char::from(byte).is_whitespace(), mark, true),
            unusual,
        }
    }
}

impl MarkedWords {
    pub fn mark(
        &self,
        piece: Text,
        patience: &mut Patience,
        out: &mut Rewrite,
    ) -> Result<Range<usize>> {
        let (string, start, mut is_usual) = (piece.string, out.string.len(), true);
        self.unusual.each_in(string, patience, |_, _| is_usual = false)?;
        let words = string.len() - string.trim_start().len()..string.trim_end().len();
        if is_usual && !words.is_empty() {
            out.put(self.mark, piece, words.start..words.start + 1);
            self.spaces.mark(piece, words, true, out);
            out.give_marks_to_words(start, self.mark);
        } else {
            for word in string.split_whitespace() {
                patience.step()?;
                let at = word.as_ptr().addr() - string.as_ptr().addr();
                metaspace(piece.slice(at..at + word.len()), self.mark, true, out);
            }
        }
        Ok(start..out.string.len())
    }
}

pub fn byte_level(piece: Text, letters: &[char], out: &mut Rewrite) -> Range<usize> {
    let start = out.string.len();
    for (at, byte) in piece.string.bytes().enumerate() {
        out.put(letters[usize::from(byte)], piece, at..at + 1);
    }
    start..out.string.len()
}
