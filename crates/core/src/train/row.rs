//! One text's distinct pieces in one row of cells. Each pair knows its positions, so a merge costs
//! only as much as it changes. A pair comes into being only while its newer token is made. After
//! that its count can only fall, so a rare pair is never stored, and the queue is corrected lazily.

use super::occurrences::{Neighbours, Occurrences};
use super::word_counts::{Cell, WALL, Weights, WordCounts};
use crate::error::{Patience, stop_if};
use crate::pieces::{Answers, GROUP, Pieces};
use crate::simd::{Simd, with_best_simd};
use crate::{Encoder, Interrupted, Result, headroom};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem;
use std::ops::Range;

const READ_AHEAD: usize = 12;

pub type Pair = (u32, u32);

#[derive(Default)]
pub struct Row {
    /// How many tokens the whole text has now.
    pub tokens: u64,
    /// A token covers a cell for each of the tokens that it was first made of, and is written in
    /// its first and its last. That number is its width.
    cells: Vec<Cell>,
    weights: Weights,
    /// Rarer pairs are not stored.
    floor: u64,
    /// Rarer pairs are never proposed.
    min_count: u64,
    pairs: FxHashMap<Pair, Occurrences>,
    positions: Vec<u32>,
    queue: BinaryHeap<(u64, Reverse<Pair>)>,
}

impl Row {
    /// What `encoder` makes of each piece. Only the tokens for which `merges` holds have pairs.
    pub fn new(
        word_counts: &WordCounts,
        encoder: &Encoder,
        merges: impl Fn(u32) -> bool,
        interrupted: Interrupted,
    ) -> Result<Self> {
        let mut row = Self { cells: word_counts.room()?, ..Self::default() };
        let (mut answers, mut scratch) = (Answers::default(), Default::default());
        let (mut rest, numbers) = (word_counts.pieces().peekable(), Vec::from_iter(0..GROUP));
        row.cells.push(WALL);
        while rest.peek().is_some() {
            stop_if(interrupted)?;
            let (mut string, mut bounds, mut counts) = (String::new(), vec![0], Vec::new());
            for (piece, count) in rest.by_ref().take(GROUP) {
                string.try_reserve(piece.len())?;
                string.push_str(piece);
                bounds.push(string.len());
                counts.push(count);
            }
            let (pieces, all) = (Pieces::between(&string, &bounds), &numbers[..counts.len()]);
            answers.reset(pieces.count());
            with_best_simd!(simd => simd.compiled(#[inline(always)] || {
                encoder.model.answer(simd, pieces, all, &mut scratch, &mut answers, interrupted)
            }))?;
            for (piece, &count) in counts.iter().enumerate() {
                let (weight, units) = (row.weights.number(count), answers.get(piece));
                let cell = |&unit: &u32| if merges(unit) { Cell { unit, weight } } else { WALL };
                row.cells.extend(units.iter().map(cell).chain([WALL]));
                row.tokens += count * units.len() as u64;
            }
        }
        Ok(row)
    }

    /// A row that is alone is asked to merge only what it proposed. So at first it leaves out the
    /// pairs with a single position in the rarest pieces, which are most pairs and are seldom
    /// needed, however heavy the corpus's weights.
    pub fn start(
        &mut self,
        min_count: u64,
        is_alone: bool,
        widths: &[u32],
        interrupted: Interrupted,
    ) -> Result<()> {
        self.min_count = min_count;
        self.floor =
            if is_alone { min_count.max(self.weights.least().saturating_mul(2)) } else { 1 };
        self.find_pairs(widths, interrupted)
    }

    fn find_pairs(&mut self, widths: &[u32], interrupted: Interrupted) -> Result<()> {
        let Self { cells, weights, floor, min_count, .. } = &*self;
        let (mut pairs, mut positions) = (FxHashMap::<Pair, Occurrences>::default(), Vec::new());
        let mut patience = Patience::new(interrupted);
        let mut at = 0;
        let neighbours = std::iter::from_fn(move || {
            let (position, left) = (at, cells[at].unit);
            at += widths.get(left as usize).map_or(1, |&width| width as usize);
            Some(((left, cells.get(at)?.unit), position as u32))
        });
        let all = neighbours.filter(|&((left, right), _)| left != WALL.unit && right != WALL.unit);
        for (pair, position) in all.clone() {
            patience.step()?;
            pairs.try_reserve(1)?;
            pairs.entry(pair).or_default().count(weights.of(cells[position as usize]));
        }
        pairs.values_mut().try_for_each(|found| found.take_room(&mut positions))?;
        for (pair, position) in all {
            patience.step()?;
            pairs.entry(pair).or_default().put(position, &mut positions);
        }
        pairs.retain(|_, found| found.count >= *floor);
        let common = pairs.iter().filter(|(_, found)| found.count >= *min_count);
        let queued = common.map(|(&pair, found)| (found.count, Reverse(pair)));
        self.queue = headroom::collect(queued)?.into();
        (self.pairs, self.positions) = (pairs, positions);
        Ok(())
    }

    /// The commonest pair that was not proposed before. When the queue runs dry, the pairs below
    /// the floor have their turn, and earlier ones may come again.
    pub fn propose(&mut self, widths: &[u32], interrupted: Interrupted) -> Result<Option<Pair>> {
        loop {
            stop_if(interrupted)?;
            if self.queue.is_empty() && self.floor > self.min_count {
                self.floor = self.min_count;
                self.find_pairs(widths, interrupted)?;
            }
            let Some((queued, Reverse(pair))) = self.queue.pop() else { return Ok(None) };
            let count = self.pairs.get(&pair).map_or(0, |found| found.count);
            if count == queued {
                return Ok(Some(pair));
            } else if count >= self.min_count {
                self.queue.push((count, Reverse(pair)));
            }
        }
    }

    /// Makes the last token of `widths` out of `pair`.
    #[inline(always)]
    pub fn merge(&mut self, pair: Pair, widths: &[u32], sides: &mut [Neighbours; 2]) -> Result<()> {
        let Some(Occurrences { positions, .. }) = self.pairs.remove(&pair) else { return Ok(()) };
        sides.iter_mut().try_for_each(|side| side.make_room(widths.len(), positions.len()))?;
        self.rewrite(pair, positions, widths, sides);
        self.recount(pair, widths.len() as u32 - 1, sides)
    }

    #[inline(always)]
    fn rewrite(
        &mut self,
        (left, right): Pair,
        own: Range<usize>,
        widths: &[u32],
        [before, after]: &mut [Neighbours; 2],
    ) {
        let (positions, id) = (&self.positions[own], widths.len() as u32 - 1);
        let Self { cells, weights, tokens, .. } = self;
        let width = |token: u32| widths[token as usize] as usize;
        for (number, &start) in positions.iter().enumerate() {
            if let Some(&soon) = positions.get(number + READ_AHEAD) {
                crate::memory::prefetch(cells, soon as usize);
            }
            let start = start as usize;
            let (middle, end) = (start + width(left), start + width(id));
            if cells[start].unit != left || cells[middle].unit != right {
                continue;
            }
            let (previous, next) = (cells[start - 1].unit, cells[end].unit);
            let weight = weights.of(cells[start]);
            *tokens -= weight;
            if previous != WALL.unit {
                before.add(previous, weight, start - width(previous));
            }
            if next != WALL.unit {
                after.add(next, weight, start);
            }
            for position in [start, middle, end - 1] {
                cells[position].unit = id;
            }
        }
    }

    /// The side after comes first: in `abab`, it makes the pair (`ab`, `a`) that the other ends.
    fn recount(&mut self, (left, right): Pair, id: u32, sides: &mut [Neighbours; 2]) -> Result<()> {
        for (side, is_before) in sides.iter_mut().zip([true, false]).rev() {
            side.write_positions(&mut self.positions)?;
            for token in side.distinct.drain(..) {
                let (old, new) = match is_before {
                    true => ((token, left), (token, id)),
                    false => ((right, token), (id, token)),
                };
                let found = mem::take(&mut side.by_token[token as usize]);
                if let Some(rest) = self.pairs.get_mut(&old) {
                    rest.count -= found.count;
                    if rest.count < self.floor {
                        self.pairs.remove(&old);
                    }
                }
                if found.count >= self.floor {
                    if found.count >= self.min_count {
                        self.queue.try_reserve(1)?;
                        self.queue.push((found.count, Reverse(new)));
                    }
                    self.pairs.try_reserve(1)?;
                    self.pairs.insert(new, found);
                }
            }
        }
        Ok(())
    }
}
