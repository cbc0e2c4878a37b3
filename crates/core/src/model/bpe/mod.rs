//! Byte-pair encoding: make the lowest-ranked merge, leftmost first, until none is left.

mod characters;
mod compile;
mod cuts;
mod filter;
mod heap;
mod lanes;
mod pairs;
mod superwords;
#[cfg(test)]
mod tests;
mod units;

use super::{Fallback, Span};
use crate::error::stop_if;
use crate::image::Reader;
use crate::pieces::{Answers, GROUP, Pieces};
use crate::simd::Simd;
use crate::vocabulary::Vocabulary;
use crate::{Interrupted, Result, headroom};
use characters::Characters;
pub use compile::write;
use cuts::Cuts;
pub use cuts::Fragments;
use heap::Heap;
use lanes::{Lanes, ROOM, WIDEST};
pub use pairs::Merge;
use pairs::Pairs;
use serde::Deserialize;
use std::ops::Range;
use superwords::Superwords;
pub use superwords::{Phrases, Room};

/// Longer pieces are merged this many symbols at a time, which keeps time linear.
const STRETCH: usize = 4096;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Options {
    /// There is no list of merges: any two tokens that spell a third merge, ranked by its id.
    ranked: bool,
    /// Start from bytes, not characters.
    byte_level: bool,
    /// A piece that is a token is that token, even if no merges lead to it.
    whole_first: bool,
    /// On each character but a piece's first, and on its last.
    pub prefix: String,
    suffix: String,
    #[serde(flatten)]
    pub fallback: Fallback,
    fuse_unknown: bool,
}

pub struct Bpe {
    pub options: Options,
    /// A piece of up to this many bytes is looked up whole before it is merged. If any is, the
    /// vocabulary finds only those tokens that are the answer to their own text.
    longest_whole: usize,
    characters: Characters,
    cuts: Cuts,
    superwords: Option<Superwords>,
    pairs: Pairs,
}

/// The `wanted` of some pieces.
pub struct Batch<'a> {
    pub vocabulary: &'a Vocabulary,
    pub pieces: Pieces<'a>,
    pub wanted: &'a [usize],
    pub interrupted: Interrupted<'a>,
}

#[derive(Default)]
pub struct Scratch {
    short: Vec<usize>,
    hashes: Vec<(u64, usize)>,
    lanes: Option<Box<Lanes>>,
    symbols: Vec<u32>,
    heap: Heap,
}

impl Bpe {
    pub fn read(image: &mut Reader, options: Options) -> Result<Self> {
        Ok(Self {
            longest_whole: image.value()?,
            characters: Characters::read(image)?,
            cuts: Cuts::read(image)?,
            superwords: Superwords::read(image)?,
            pairs: Pairs::read(image)?,
            options,
        })
    }

    /// Whether `cut` is worth a call.
    #[inline(always)]
    pub fn may_cut(&self, pieces: Pieces) -> bool {
        self.cuts.may_cut(pieces)
    }

    /// Shorter pieces with the same ids, as `Cuts::cut` gives them.
    #[inline(always)]
    pub fn cut<'a>(
        &self,
        simd: impl Simd,
        pieces: Pieces<'a>,
        next: &mut (usize, usize),
        room: &'a mut Fragments,
    ) -> Pieces<'a> {
        simd.compiled(
            #[inline(always)]
            || self.cuts.cut(&self.characters, pieces, next, room),
        )
    }

    #[inline(always)]
    pub fn answer(
        &self,
        simd: impl Simd,
        batch: Batch,
        scratch: &mut Scratch,
        answers: &mut Answers,
    ) -> Result<()> {
        let Batch { vocabulary, pieces, wanted, .. } = batch;
        let Scratch { short, hashes, lanes, symbols, heap } = scratch;
        let lanes = lanes.get_or_insert_with(bytemuck::zeroed_box);
        simd.compiled(
            #[inline(always)]
            || {
                short.clear();
                short.resize(wanted.len(), 0);
                let mut count = 0;
                for &piece in wanted {
                    answers.forget(piece);
                    short[count] = piece;
                    count += usize::from(pieces.range(piece).len() <= self.longest_whole);
                }
                let give = |piece, id| answers.give(piece, |ids| ids.push(id));
                vocabulary.find_all(&short[..count], |piece| pieces.get(piece), hashes, give);
                let mut result = Ok(());
                for &piece in wanted {
                    if !answers.get(piece).is_empty() {
                        continue;
                    }
                    if lanes.is_full() {
                        lanes.finish(simd, &self.pairs, answers);
                    }
                    let (text, range) = (pieces.string.as_bytes(), pieces.range(piece));
                    match self.characters.symbols(&self.options, text, range, lanes.room()) {
                        Some(len @ ..=WIDEST) => lanes.add(piece, len),
                        _ if result.is_err() => {}
                        _ => {
                            result =
                                self.answer_unusual(&batch, piece, symbols, lanes, heap, answers)
                        }
                    }
                }
                lanes.finish(simd, &self.pairs, answers);
                result
            },
        )
    }

    /// For a piece that is long, or has a unit without a token of its own.
    #[inline(never)]
    fn answer_unusual(
        &self,
        &Batch { vocabulary, pieces, interrupted, .. }: &Batch,
        piece: usize,
        symbols: &mut Vec<u32>,
        lanes: &mut Lanes,
        heap: &mut Heap,
        answers: &mut Answers,
    ) -> Result<()> {
        let (bytes, mut done) = (pieces.get(piece), 0);
        symbols.clear();
        symbols.shrink_to(GROUP);
        symbols.try_reserve(bytes.len())?;
        while done < bytes.len() {
            let (end, room) =
                (done + pieces.text(piece)[done..].floor_char_boundary(ROOM / 2), lanes.room());
            let Some(len) = self.characters.symbols(&self.options, bytes, done..end, room) else {
                symbols.clear();
                self.units(vocabulary, bytes, |id, _| symbols.push(id));
                break;
            };
            symbols.extend_from_slice(&room[..len]);
            done = end;
        }
        if symbols.len() <= WIDEST {
            lanes.room()[..symbols.len()].copy_from_slice(symbols);
            lanes.add(piece, symbols.len());
            return Ok(());
        }
        answers.make_room(symbols.len())?;
        answers.give(piece, |ids| self.merge_long(symbols, heap, ids, |id, _| id, interrupted))
    }

    pub fn spans(
        &self,
        vocabulary: &Vocabulary,
        piece: &[u8],
        scratch: &mut Scratch,
        out: &mut Vec<Span>,
        interrupted: Interrupted,
    ) -> Result<()> {
        if let Some(id) = vocabulary.id(piece).filter(|_| self.longest_whole > 0) {
            out.push(Span { id, range: 0..piece.len() });
            return Ok(());
        }
        let (mut symbols, mut ranges) = (Vec::new(), Vec::new());
        symbols.try_reserve(piece.len())?;
        ranges.try_reserve(piece.len())?;
        self.units(vocabulary, piece, |id, range| {
            symbols.push(id);
            ranges.push(range);
        });
        let span = |id, of: Range<usize>| Span {
            id,
            range: ranges[of.start].start..ranges[of.end - 1].end,
        };
        self.merge_long(&symbols, &mut scratch.heap, out, span, interrupted)
    }

    /// Appends what merging makes of a piece, if at each step the merges for which `passes_over`
    /// says so are not on offer.
    pub fn with_dropout(
        &self,
        vocabulary: &Vocabulary,
        piece: &[u8],
        passes_over: impl FnMut() -> bool,
        scratch: &mut Scratch,
        out: &mut Vec<u32>,
    ) -> Result<()> {
        out.try_reserve(piece.len())?;
        headroom::ensure(piece.len().saturating_mul(Heap::BYTES_PER_SYMBOL))?;
        let mut symbols = Vec::new();
        self.units(vocabulary, piece, |id, _| symbols.push(id));
        let joined = |left, right| self.pairs.joined(left, right);
        out.extend(scratch.heap.merge(&symbols, joined, passes_over).map(|(id, _)| id));
        Ok(())
    }

    pub fn has_all_bytes(&self) -> bool {
        self.options.byte_level && !self.characters.lacks_bytes
    }

    pub fn merges(&self) -> Vec<Merge> {
        self.pairs.all()
    }

    /// Appends what `make` makes of each token's id and of the symbols that went into it.
    fn merge_long<T>(
        &self,
        symbols: &[u32],
        heap: &mut Heap,
        out: &mut Vec<T>,
        make: impl Fn(u32, Range<usize>) -> T,
        interrupted: Interrupted,
    ) -> Result<()> {
        let (kept, mut stretch) = (out.len(), STRETCH);
        out.try_reserve(symbols.len())?;
        while !self.merge_in_stretches(symbols, stretch, heap, interrupted, |id, of| {
            out.push(make(id, of))
        })? {
            out.truncate(kept);
            stretch *= 4;
            headroom::ensure(stretch.min(symbols.len()).saturating_mul(Heap::BYTES_PER_SYMBOL))?;
        }
        Ok(())
    }

    /// A sequence of tokens is the right encoding if each adjacent pair of them encodes to that same
    /// pair. So stretches can be merged apart, provided that each seam passes that test.
    /// Returns `false` if one fails: something further than a margin away decided it.
    fn merge_in_stretches(
        &self,
        symbols: &[u32],
        stretch: usize,
        heap: &mut Heap,
        interrupted: Interrupted,
        mut each: impl FnMut(u32, Range<usize>),
    ) -> Result<bool> {
        let joined = |left, right| self.pairs.joined(left, right);
        let mut last = 0..0;
        while last.end < symbols.len() {
            let (before, start) = (last.clone(), last.end);
            let end = symbols.len().min(start + stretch);
            let sure = if end == symbols.len() { end } else { end - stretch / 8 };
            let mut first_end = None;
            for (id, of) in heap.merge(&symbols[start..end], joined, || false) {
                if start + of.end > sure && first_end.is_some() {
                    break;
                }
                last = start + of.start..start + of.end;
                first_end.get_or_insert(last.end);
                each(id, last.clone());
            }
            if let Some(end) = first_end.filter(|_| start > 0) {
                stop_if(interrupted)?;
                let seam = heap.merge(&symbols[before.start..end], joined, || false);
                if seam.map(|(_, of)| before.start + of.end).ne([start, end]) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}
