//! How the cache and the model talk: many pieces at a time, so that waits for memory overlap.

use crate::Result;
use std::ops::Range;

/// The most pieces that are handed on at once.
pub const GROUP: usize = 4096;

/// Numbered pieces of one text. None is empty.
#[derive(Clone, Copy)]
pub struct Pieces<'a> {
    pub string: &'a str,
    pub starts: &'a [usize],
    pub ends: &'a [usize],
}

impl<'a> Pieces<'a> {
    /// Neighbours: `[a, b, c]` is `string[a..b]` and `string[b..c]`.
    #[inline(always)]
    pub fn between(string: &'a str, bounds: &'a [usize]) -> Self {
        Self { string, starts: &bounds[..bounds.len() - 1], ends: &bounds[1..] }
    }

    #[inline(always)]
    pub fn count(self) -> usize {
        self.starts.len()
    }

    #[inline(always)]
    pub fn slice(self, pieces: Range<usize>) -> Self {
        Self { starts: &self.starts[pieces.clone()], ends: &self.ends[pieces], ..self }
    }

    #[inline(always)]
    pub fn range(self, piece: usize) -> Range<usize> {
        self.starts[piece]..self.ends[piece]
    }

    #[inline(always)]
    pub fn get(self, piece: usize) -> &'a [u8] {
        &self.string.as_bytes()[self.range(piece)]
    }

    #[inline(always)]
    pub fn text(self, piece: usize) -> &'a str {
        &self.string[self.range(piece)]
    }
}

/// The ids of some of a group's pieces, given in any order.
#[derive(Default)]
pub struct Answers {
    ids: Vec<u32>,
    ranges: Vec<Range<usize>>,
}

impl Answers {
    /// A giant piece's memory is not kept for later groups.
    const KEPT: usize = 1 << 16;

    #[inline(always)]
    pub fn reset(&mut self, pieces: usize) {
        self.ids.clear();
        self.ids.shrink_to(Self::KEPT);
        if self.ranges.len() < pieces {
            self.ranges.resize(pieces, 0..0);
        }
    }

    /// For that many ids of a piece that may be giant. If it is, also for the short ones after it.
    #[inline(always)]
    pub fn make_room(&mut self, ids: usize) -> Result<()> {
        let others = if self.ids.len() + ids > Self::KEPT { 64 * GROUP } else { 0 };
        Ok(self.ids.try_reserve(ids + others)?)
    }

    #[inline(always)]
    pub fn forget(&mut self, piece: usize) {
        self.ranges[piece] = 0..0;
    }

    /// `append` adds the piece's ids.
    #[inline(always)]
    pub fn give<R>(&mut self, piece: usize, append: impl FnOnce(&mut Vec<u32>) -> R) -> R {
        let start = self.ids.len();
        let result = append(&mut self.ids);
        self.ranges[piece] = start..self.ids.len();
        result
    }

    #[inline(always)]
    pub fn get(&self, piece: usize) -> &[u32] {
        &self.ids[self.ranges[piece].clone()]
    }
}
