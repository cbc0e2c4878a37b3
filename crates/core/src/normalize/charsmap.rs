//! SentencePiece's precompiled character map: a double-array trie from text to its replacement.
//!
//! Layout: the trie's length in bytes, the trie's 32-bit units, then the replacements, each ended
//! by a zero byte. A unit has its label in the low byte, bit 8 set if a key ends there, and the
//! offset of its children from bit 10 up, scaled by 256 if bit 9 is set.

use super::Edits;
use crate::Result;
use crate::error::Patience;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use std::ops::Range;
use unicode_segmentation::UnicodeSegmentation;

const IS_VALUE: u32 = 1 << 31;

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Charsmap {
    units: Vec<u32>,
    replacements: String,
    /// The ASCII bytes that stay as they are if ASCII follows.
    inert: [bool; 256],
}

impl TryFrom<String> for Charsmap {
    type Error = &'static str;

    fn try_from(base64: String) -> std::result::Result<Self, Self::Error> {
        let parse = || {
            let bytes = BASE64_STANDARD.decode(base64).ok()?;
            let (len, rest) =
                bytes.split_first_chunk().or(bytes.is_empty().then_some((&[0; 4], &[])))?;
            let (trie, replacements) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
            let units = trie.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
            Some((units, String::from_utf8(replacements.to_vec()).ok()?))
        };
        let (units, replacements) = parse().ok_or("the precompiled character map is damaged")?;
        let mut map = Self { units, replacements, inert: [false; 256] };
        map.inert = std::array::from_fn(|byte| {
            let leads_on = |(node, is_key)| is_key || (1..128).any(|b| map.step(node, b).is_some());
            byte < 128 && !map.step(map.root(), byte as u8).is_some_and(leads_on)
        });
        Ok(map)
    }
}

impl Charsmap {
    #[inline]
    fn is_inert(&self, byte: u8) -> bool {
        self.inert[usize::from(byte)]
    }

    /// Whether any key starts with both bytes.
    pub fn may_start_with(&self, [first, second]: [u8; 2]) -> bool {
        self.step(self.root(), first).is_some_and(|(node, _)| self.step(node, second).is_some())
    }

    pub fn is_key(&self, byte: u8) -> bool {
        self.step(self.root(), byte).is_some_and(|(_, is_key)| is_key)
    }

    /// The length and replacement of the longest key that `text` starts with.
    #[inline(always)]
    pub fn longest(&self, text: &str) -> Option<(usize, &str)> {
        let mut longest = None;
        for key in self.keys(text) {
            longest = Some(key);
        }
        longest.and_then(|(len, node)| Some((len, self.replacement(node)?)))
    }

    /// The keys that `text` starts with, shortest first: each one's length and node.
    #[inline(always)]
    fn keys(&self, text: &str) -> impl Iterator<Item = (usize, usize)> {
        let (mut node, mut len) = (self.root(), 0);
        std::iter::from_fn(move || {
            loop {
                let (next, is_key) = self.step(node, *text.as_bytes().get(len)?)?;
                (node, len) = (next, len + 1);
                if is_key && text.is_char_boundary(len) {
                    return Some((len, node));
                }
            }
        })
    }

    #[inline]
    fn replacement(&self, node: usize) -> Option<&str> {
        let rest = self.replacements.get((self.units.get(node)? & !IS_VALUE) as usize..)?;
        Some(&rest[..rest.bytes().position(|byte| byte == 0).unwrap_or(rest.len())])
    }

    /// `tokenizers` replaces a short grapheme whole, by its shortest key, and any other a
    /// character at a time. SentencePiece does not, which is why the formats' ids can differ.
    pub(super) fn apply_by_grapheme(
        &self,
        edits: &mut Edits,
        patience: &mut Patience,
    ) -> Result<()> {
        let (string, mut at) = (edits.text.string, 0);
        let mut replace = |start: usize, old: &str| {
            let new = self.replacement(self.keys(old).next()?.1)?;
            edits.replace(start..start + old.len(), new.chars(), start..start + old.len());
            Some(())
        };
        while let Some(key) = self.next_key(string, at, patience)? {
            at = boundary_before(string, at..key);
            while at <= key {
                patience.step()?;
                // A run of flags is read from its start, so graphemes need no earlier context.
                let grapheme = string[at..].graphemes(true).next().unwrap_or(&string[at..]);
                if grapheme.len() >= 6 || replace(at, grapheme).is_none() {
                    for (offset, character) in grapheme.char_indices() {
                        replace(at + offset, &grapheme[offset..offset + character.len_utf8()]);
                    }
                }
                at += grapheme.len();
            }
        }
        Ok(())
    }

    /// Where the first key at or after that offset starts. Before it, nothing changes.
    #[inline(always)]
    fn next_key(
        &self,
        string: &str,
        from: usize,
        patience: &mut Patience,
    ) -> Result<Option<usize>> {
        let bytes = string.as_bytes();
        for (at, character) in string[from..].char_indices().map(|(at, c)| (from + at, c)) {
            if !(character.is_ascii()
                && self.is_inert(bytes[at])
                && bytes.get(at + 1).is_none_or(u8::is_ascii))
            {
                patience.step()?;
                if self.keys(&string[at..]).next().is_some() {
                    return Ok(Some(at));
                }
            }
        }
        Ok(None)
    }

    #[inline]
    fn root(&self) -> usize {
        self.units.first().map_or(0, |&unit| offset(unit))
    }

    /// The next node, and whether a key ends there.
    #[inline]
    fn step(&self, node: usize, byte: u8) -> Option<(usize, bool)> {
        let at = node ^ usize::from(byte);
        let unit = *self.units.get(at)?;
        let is_child = byte != 0 && unit & (IS_VALUE | 0xFF) == u32::from(byte);
        is_child.then(|| (at ^ offset(unit), unit & 1 << 8 != 0))
    }
}

/// A late start of a grapheme in that range, its end included. Its start must be one.
fn boundary_before(string: &str, Range { start, end }: Range<usize>) -> usize {
    // Whether a grapheme starts with one of these depends only on the character before it.
    let is_simple = |c: char| c.is_ascii() || matches!(c, '\u{4E00}'..='\u{9FFF}');
    let own = &string[start..string.ceil_char_boundary(end + 1)];
    let mut pairs = own.char_indices().rev().zip(own.char_indices().rev().skip(1));
    let found = pairs.find(|&((at, character), (before, _))| {
        is_simple(character) && own[before..at + character.len_utf8()].graphemes(true).count() == 2
    });
    found.map_or(start, |((at, _), _)| start + at)
}

#[inline]
fn offset(unit: u32) -> usize {
    (unit as usize >> 10) << if unit & 1 << 9 == 0 { 0 } else { 8 }
}
