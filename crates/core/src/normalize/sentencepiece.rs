//! SentencePiece's own normalizer: the character map, and its rules for spaces.

use super::charsmap::Charsmap;
use super::spaces::Spaces;
use crate::Result;
use crate::error::Patience;
use crate::simd::sieve::Sieve;
use crate::text::{Rewrite, Text};
use serde::Deserialize;
use std::sync::OnceLock;

#[derive(Deserialize)]
pub struct SentencePiece {
    charsmap: Charsmap,
    protected: Protected,
    /// What a space becomes.
    space: char,
    space_before: bool,
    space_after: bool,
    squeeze_spaces: bool,
    #[serde(skip)]
    outlooks: OnceLock<Outlooks>,
}

struct Outlooks {
    /// By a byte and the next: whether more may happen there than that it becomes a space.
    may_change: Box<[bool; 1 << 16]>,
    sieve: Sieve,
    spaces: Spaces,
}

/// User-defined symbols, which the map leaves alone: by first byte, the longest first.
#[derive(Deserialize)]
#[serde(from = "Vec<String>")]
struct Protected(Vec<Vec<String>>);

impl From<Vec<String>> for Protected {
    fn from(mut symbols: Vec<String>) -> Self {
        symbols.sort_by_key(|symbol| std::cmp::Reverse(symbol.len()));
        let mut by_byte = vec![Vec::new(); 256];
        for symbol in symbols.into_iter().filter(|symbol| !symbol.is_empty()) {
            by_byte[usize::from(symbol.as_bytes()[0])].push(symbol);
        }
        Self(by_byte)
    }
}

impl SentencePiece {
    pub fn apply(&self, text: Text, patience: &mut Patience) -> Result<Rewrite> {
        let (string, mut out, mut at) = (text.string, Rewrite::of(text), 0);
        while self.squeeze_spaces
            && at < string.len()
            && let (len, Some(" ")) = self.next(&string[at..])
        {
            at += len;
        }
        if at == string.len() {
            return Ok(out);
        }
        if self.space_before {
            out.put(self.space, text, at..at + 1);
        }
        let Outlooks { may_change, sieve, spaces } = self.outlooks.get_or_init(|| self.outlooks());
        let may_change = &**may_change;
        // From `kept` to the next change, only spaces need care, and are done in one go.
        let (mut kept, mut after_space) = (at, true);
        sieve.sift(
            string,
            patience,
            move |pair| may_change[usize::from(u16::from_le_bytes(pair))],
            #[inline(always)]
            |at| {
                if at >= kept
                    && let (len, Some(mut new)) = self.next(&string[at..])
                {
                    after_space = spaces.mark(text, kept..at, after_space, &mut out);
                    if after_space && self.squeeze_spaces {
                        new = new.trim_start_matches(' ');
                    }
                    for character in new.chars() {
                        after_space = character == ' ';
                        let character = if after_space { self.space } else { character };
                        out.put(character, text, at..at + len);
                    }
                    kept = at + len;
                }
            },
        )?;
        spaces.mark(text, kept..string.len(), after_space, &mut out);
        if self.squeeze_spaces {
            out.truncate(out.string.trim_end_matches(self.space).len());
        }
        if self.space_after {
            out.put(self.space, text, string.len()..string.len());
        }
        Ok(out)
    }

    fn outlooks(&self) -> Outlooks {
        let is_space = |byte: u8| {
            byte.is_ascii() && self.next(char::from(byte).encode_utf8(&mut [0])).1 == Some(" ")
        };
        let may_change = |pair: [u8; 2]| {
            let starts_alike = |symbol: &String| symbol.bytes().zip(pair).all(|(a, b)| a == b);
            self.protected.0[usize::from(pair[0])].iter().any(starts_alike)
                || self.charsmap.may_start_with(pair)
                || self.charsmap.is_key(pair[0]) && !is_space(pair[0])
        };
        Outlooks {
            may_change: Box::new(std::array::from_fn(|pair| {
                may_change((pair as u16).to_le_bytes())
            })),
            sieve: Sieve::new(|byte| (0..0x80).any(|next| may_change([byte, next]))),
            spaces: Spaces::new(is_space, self.space, self.squeeze_spaces),
        }
    }

    /// The length of the next unit, and what it becomes, unless it is sure to stay as it is.
    #[inline(always)]
    fn next<'a>(&'a self, text: &'a str) -> (usize, Option<&'a str>) {
        let symbols = &self.protected.0[usize::from(text.as_bytes()[0])];
        if let Some(symbol) = symbols.iter().find(|symbol| text.starts_with(*symbol)) {
            return (symbol.len(), Some(symbol));
        }
        match (self.charsmap.longest(text), text.chars().next()) {
            (Some((len, new)), _) => (len, Some(new)),
            (None, Some(' ')) => (1, Some(" ")),
            (None, character) => (character.map_or(1, char::len_utf8), None),
        }
    }
}
