//! Added tokens, special or not: they are found in the text before the model sees it.

use crate::memory::prefetch;
use crate::pattern::CharacterSet;
use crate::simd::{Simd, with_best_simd};
use crate::split::{READ_AHEAD, positions};
use crate::{Error, Result, headroom, key};
use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use rustc_hash::FxHashSet;
use serde::Deserialize;
use std::collections::BTreeSet;
use std::ops::Range;

#[derive(Deserialize)]
pub struct AddedToken {
    pub text: String,
    /// Without one, a match stays text, and only hides the tokens that overlap it.
    pub id: Option<u32>,
    /// Take the white space before it, or after it.
    #[serde(default)]
    pub lstrip: bool,
    #[serde(default)]
    pub rstrip: bool,
    /// Match only where no word character is next to it.
    #[serde(default)]
    pub single_word: bool,
}

/// The tokens that one call finds in the text, and those that it puts around it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Matcher {
    pub(crate) raw: Automaton,
    pub(crate) normalized: Automaton,
    pub(crate) before: Vec<u32>,
    pub(crate) after: Vec<u32>,
}

impl Matcher {
    pub fn from_json(json: &str) -> Result<Self> {
        headroom::ensure(json.len().saturating_mul(8))?;
        Ok(serde_json::from_str(json)?)
    }

    /// The first token in a text that has not been normalized.
    pub fn first<'a>(&self, text: &'a str) -> Option<&'a str> {
        self.raw.segments(text).next()?.token.map(|(range, _)| &text[range])
    }

    /// How many of its tokens are in a text that has not been normalized.
    pub fn count(&self, text: &str) -> usize {
        self.raw.segments(text).filter(|segment| segment.token.is_some()).count()
    }

    /// A quick test, for a text that no normalizer changes.
    #[inline(always)]
    pub(crate) fn is_surely_absent(&self, simd: impl Simd, text: &str) -> bool {
        self.raw.next_start(simd, text, 0).is_none()
            && self.normalized.next_start(simd, text, 0).is_none()
    }

    /// Whether the same tokens are found if the text is cut between these neighbours.
    pub(crate) fn can_cut(&self, before: char, after: char) -> bool {
        let at_white = before.is_whitespace() || after.is_whitespace();
        [&self.raw, &self.normalized].iter().all(|finder| {
            !(finder.word.is_some()
                || finder.strips && at_white
                || finder.neighbours.contains(&(before, after)))
        })
    }
}

/// The leftmost token wins, then the longest.
#[derive(Default, Deserialize)]
#[serde(try_from = "Vec<AddedToken>")]
pub struct Automaton {
    automaton: Option<AhoCorasick>,
    tokens: Vec<AddedToken>,
    /// Word characters, if any token cares.
    word: Option<CharacterSet>,
    strips: bool,
    neighbours: FxHashSet<(char, char)>,
    starts: Starts,
}

impl TryFrom<Vec<AddedToken>> for Automaton {
    type Error = Error;

    fn try_from(mut tokens: Vec<AddedToken>) -> Result<Self> {
        tokens.retain(|token| !token.text.is_empty());
        if tokens.iter().all(|token| token.id.is_none()) {
            return Ok(Self::default());
        }
        let texts = || tokens.iter().map(|token| &token.text);
        headroom::ensure(texts().map(String::len).sum::<usize>().saturating_mul(128))?;
        // For a few tokens it would build a DFA, in time quadratic in their length.
        let kind = texts().any(|text| text.len() > 128).then_some(AhoCorasickKind::ContiguousNFA);
        let automaton =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).kind(kind).build(texts());
        let wants_words = tokens.iter().any(|token| token.single_word);
        Ok(Self {
            automaton: Some(automaton.map_err(|error| Error::Vocabulary(error.to_string()))?),
            word: wants_words.then(|| r"\w".to_owned().try_into().ok()).flatten(),
            strips: tokens.iter().any(|token| token.lstrip || token.rstrip),
            neighbours: texts().flat_map(|text| text.chars().zip(text.chars().skip(1))).collect(),
            starts: Starts::of(texts().map(String::as_bytes)),
            tokens,
        })
    }
}

/// The first bytes of the tokens. Most texts have none of them, and skip the automaton, which
/// stops at each `<` in code.
#[derive(Default)]
struct Starts {
    firsts: Vec<u8>,
    /// As many bytes of each token as the shortest has, up to eight.
    prefixes: FxHashSet<u64>,
    prefix_mask: u64,
}

impl Starts {
    /// With more first bytes than this, the test would cost more than it saves.
    const MOST: usize = 8;

    fn of<'a>(tokens: impl Iterator<Item = &'a [u8]> + Clone) -> Self {
        let prefix_mask =
            key::first_bytes(tokens.clone().map(<[u8]>::len).min().unwrap_or(0)) as u64;
        let firsts = BTreeSet::from_iter(tokens.clone().map(|token| token[0]));
        let prefixes = tokens.map(|token| key::block(token, 0) as u64 & prefix_mask).collect();
        Self { firsts: Vec::from_iter(firsts), prefixes, prefix_mask }
    }

    /// No token starts between `from` and the offset that it gives.
    #[inline(always)]
    fn next(&self, simd: impl Simd, text: &[u8], from: usize) -> Option<usize> {
        if self.firsts.len() > Self::MOST {
            return Some(from);
        }
        simd.compiled(
            #[inline(always)]
            || {
                for start in (from..text.len()).step_by(64) {
                    prefetch(text, start + READ_AHEAD);
                    let block = &simd.block(&text[start..]);
                    let firsts =
                        self.firsts.iter().fold(0, |all, &first| all | simd.equal(block, first));
                    for at in positions(firsts).map(|at| start + at) {
                        if at < text.len()
                            && self
                                .prefixes
                                .contains(&(key::block(text, at) as u64 & self.prefix_mask))
                        {
                            return Some(at);
                        }
                    }
                }
                None
            },
        )
    }
}

/// A stretch of ordinary text, perhaps empty, and the token that ends it.
pub struct Segment {
    pub ordinary: Range<usize>,
    pub token: Option<(Range<usize>, u32)>,
}

impl Automaton {
    #[inline(always)]
    fn next_start(&self, simd: impl Simd, text: &str, from: usize) -> Option<usize> {
        self.automaton.as_ref().and_then(|_| self.starts.next(simd, text.as_bytes(), from))
    }

    #[inline]
    pub fn segments(&self, text: &str) -> impl Iterator<Item = Segment> {
        let (mut next, mut searched) = (Some(0), 0);
        std::iter::from_fn(move || {
            let start = next?;
            let token = self
                .automaton
                .as_ref()
                .and_then(|automaton| self.next_token(automaton, text, start, &mut searched));
            next = token.as_ref().map(|(range, _)| range.end);
            let end = token.as_ref().map_or(text.len(), |(range, _)| range.start);
            Some(Segment { ordinary: start..end.max(start), token })
        })
    }

    /// The search goes on from `searched`, which is behind `start` after a token that strips.
    fn next_token(
        &self,
        automaton: &AhoCorasick,
        text: &str,
        start: usize,
        searched: &mut usize,
    ) -> Option<(Range<usize>, u32)> {
        let is_word = |next: Option<char>| {
            next.zip(self.word.as_ref()).is_some_and(|(c, word)| word.contains(c))
        };
        loop {
            let from = with_best_simd!(simd => self.next_start(simd, text, *searched))?;
            let found = automaton.find(aho_corasick::Input::new(text).range(from..))?;
            *searched = found.end();
            let token = &self.tokens[found.pattern()];
            let (before, after) = (&text[..found.start()], &text[found.end()..]);
            let in_word = || is_word(before.chars().next_back()) || is_word(after.chars().next());
            if let Some(id) = token.id
                && !(token.single_word && in_word())
            {
                let from =
                    if token.lstrip { before.trim_end().len().max(start) } else { before.len() };
                let rest = if token.rstrip { after.trim_start() } else { after };
                let to = text.len() - rest.len();
                // Otherwise it lies in white space that the token before it has taken.
                if from < to {
                    return Some((from..to, id));
                }
            }
        }
    }
}
