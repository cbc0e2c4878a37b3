//! Merges phrases, for a vocabulary whose later tokens span words. A phrase seldom comes twice,
//! but its words do.
//!
//! No merge before the transition joins two words. So a phrase is cut into words, the cache gives
//! their ids, the few later merges inside those are undone, and merging goes on from there.

use super::cuts::Fragments;
use super::filter;
use super::lanes::{Lanes, WIDEST};
use super::pairs::Merge;
use super::{Batch, Bpe, Scratch};
use crate::cache::Cache;
use crate::error::stop_if;
use crate::image::{Reader, Writer};
use crate::memory::Table;
use crate::pieces::{Answers, GROUP, Pieces};
use crate::simd::Simd;
use crate::split::positions;
use crate::vocabulary::Vocabulary;
use crate::{Interrupted, Result};
use std::ops::Range;

/// With fewer superwords than one in this many merges, a vocabulary is an ordinary one.
const RAREST: usize = 100;

pub struct Superwords {
    /// The first token that spans words. Those before it are early, and the others late.
    transition: u32,
    /// A bit for each two bytes that are neighbours in an early token.
    bonds: Table<u64>,
    /// The early tokens that each late one is made of, and where each one's start.
    parts: Table<u32>,
    starts: Table<u32>,
    /// A bit for the hash of each two early tokens that are neighbours in a late one.
    filter: Table<u64>,
}

/// The ids of a group of phrases, and room to find them in.
#[derive(Default)]
pub struct Phrases {
    ids: Vec<u32>,
    /// Where each phrase's ids start, and then where they end.
    bounds: Vec<usize>,
    words: Option<Box<Fragments>>,
    /// For each phrase that ends in this group of words, the number of words up to there.
    word_ends: Vec<usize>,
    of_words: Vec<u32>,
    /// The phrases' early tokens, and where each phrase ends in those.
    early: Vec<u32>,
    early_ends: Vec<usize>,
    /// For each lane, whether it ends a phrase.
    is_last: Vec<bool>,
    answers: Answers,
}

impl Superwords {
    /// `tokens` are by id. Each is made by one merge at most, whose rank is its id.
    pub fn write(image: &mut Writer, merges: &[Merge], tokens: &[&[u8]]) {
        let Some(transition) = transition(merges, tokens) else {
            return image.table(&[0u32]);
        };
        let mut parts = Vec::from_iter((transition..tokens.len() as u32).map(|id| vec![id]));
        let (mut bonds, mut filter) = ([0u64; 1 << 10], vec![0u64; filter::WORDS]);
        let mut shortest_first = merges.to_vec();
        shortest_first.sort_by_key(|merge| tokens[merge.id as usize].len());
        for Merge { left, right, id, .. } in shortest_first {
            if id < transition {
                for bond in tokens[id as usize].windows(2).map(bond) {
                    bonds[bond / 64] |= 1 << (bond % 64);
                }
                continue;
            }
            let [left, right] = [left, right].map(|id| {
                id.checked_sub(transition).map_or(vec![id], |late| parts[late as usize].clone())
            });
            filter::insert(&mut filter, pair(left[left.len() - 1], right[0]));
            parts[(id - transition) as usize] = [left, right].concat();
        }
        let mut starts = vec![0];
        parts.iter().for_each(|own| starts.push(starts[starts.len() - 1] + own.len() as u32));
        image.table(&[transition]);
        image.table(&bonds);
        image.table(&parts.concat());
        image.table(&starts);
        image.table(&filter);
    }

    pub fn read(image: &mut Reader) -> Result<Option<Self>> {
        Ok(match image.value()? {
            0 => None,
            transition => Some(Self {
                transition,
                bonds: image.table()?,
                parts: image.table()?,
                starts: image.table()?,
                filter: image.table()?,
            }),
        })
    }

    /// A group of words from `next` on, which is a phrase and an offset in the text. A cut comes
    /// before a space or after an ASCII word, unless an early token has those two bytes.
    #[inline(always)]
    fn words<'a>(
        &self,
        simd: impl Simd,
        phrases: Pieces<'a>,
        next: &mut (usize, usize),
        Fragments { starts, ends }: &'a mut Fragments,
        word_ends: &mut Vec<usize>,
    ) -> Pieces<'a> {
        let (text, bonds) = (phrases.string.as_bytes(), &self.bonds[..1 << 10]);
        let ((mut phrase, mut start), mut count) = (*next, 0);
        while phrase < phrases.count() && count < GROUP - 66 {
            let (mut at, end) = (start + 1, phrases.ends[phrase]);
            starts[count] = start;
            while at < end && count < GROUP - 66 {
                // The block starts with the byte before, so 63 bytes are new.
                let block = simd.block(&text[at - 1..]);
                let letter = simd.within(&block, b'a', b'z') | simd.within(&block, b'A', b'Z');
                let after_letter = letter & !(letter | simd.within(&block, 0x80, 0xFF)) >> 1;
                let inside = u64::MAX >> (64 - (end - at).min(63));
                for cut in positions((simd.equal(&block, b' ') >> 1 | after_letter) & inside) {
                    let (cut, bond) = (at + cut, bond(&text[at + cut - 1..]));
                    (ends[count], starts[count + 1]) = (cut, cut);
                    count += usize::from(bonds[bond / 64] >> (bond % 64) & 1 == 0);
                }
                at += 63;
            }
            if at < end {
                start = starts[count];
                break;
            }
            ends[count] = end;
            (count, phrase) = (count + 1, phrase + 1);
            word_ends.push(count);
            start = phrases.starts.get(phrase).copied().unwrap_or(end);
        }
        *next = (phrase, start);
        Pieces { string: phrases.string, starts: &starts[..count], ends: &ends[..count] }
    }

    #[inline(always)]
    fn undo_late_merges(&self, ids: &[u32], early: &mut Vec<u32>) {
        for &id in ids {
            match id.checked_sub(self.transition) {
                None => early.push(id),
                Some(late) => {
                    let [start, end] = [0, 1].map(|n| self.starts[late as usize + n] as usize);
                    early.extend_from_slice(&self.parts[start..end]);
                }
            }
        }
    }

    /// How many of these early tokens merge as they would alone: a lane's worth, if that can be.
    #[inline(always)]
    fn stretch(&self, early: &[u32]) -> usize {
        let is_free = |&at: &usize| !filter::may_hold(&self.filter, pair(early[at - 1], early[at]));
        if early.len() <= WIDEST {
            return early.len();
        }
        (1..=WIDEST).rev().chain(WIDEST + 1..early.len()).find(is_free).unwrap_or(early.len())
    }
}

impl Phrases {
    /// After `Bpe::answer_phrases`.
    #[inline(always)]
    pub fn ids(&self, phrases: Range<usize>) -> &[u32] {
        &self.ids[self.bounds[phrases.start]..self.bounds[phrases.end]]
    }

    #[inline(always)]
    fn finish_lanes(&mut self, simd: impl Simd, bpe: &Bpe, lanes: &mut Lanes) {
        self.answers.reset(self.is_last.len());
        lanes.finish(simd, &bpe.pairs, &mut self.answers);
        for (lane, is_last) in self.is_last.drain(..).enumerate() {
            self.ids.extend_from_slice(self.answers.get(lane));
            self.bounds.extend(is_last.then_some(self.ids.len()));
        }
    }
}

/// What phrases are answered with.
pub struct Room<'a> {
    pub cache: &'a mut Cache,
    pub scratch: &'a mut Scratch,
    pub phrases: &'a mut Phrases,
}

impl Bpe {
    #[inline(always)]
    pub fn has_superwords(&self) -> bool {
        self.superwords.is_some()
    }

    /// For a model that has superwords. The ids are then in `room.phrases`.
    #[inline(never)]
    pub fn answer_phrases(
        &self,
        simd: impl Simd,
        vocabulary: &Vocabulary,
        pieces: Pieces,
        mut room: Room,
        interrupted: Interrupted,
    ) -> Result<()> {
        let Some(superwords) = &self.superwords else { return Ok(()) };
        simd.compiled(
            #[inline(always)]
            || {
                let batch = Batch { vocabulary, pieces, wanted: &[], interrupted };
                self.merge_early(simd, superwords, batch, &mut room)?;
                self.merge_late(simd, superwords, room, interrupted)
            },
        )
    }

    #[inline(always)]
    fn merge_early(
        &self,
        simd: impl Simd,
        superwords: &Superwords,
        Batch { vocabulary, pieces, interrupted, .. }: Batch,
        Room { cache, scratch, phrases }: &mut Room,
    ) -> Result<()> {
        let Phrases { words, word_ends, of_words, early, early_ends, .. } = phrases;
        let room = words.get_or_insert_with(bytemuck::zeroed_box);
        early_ends.clear();
        renew(early, pieces.ends[pieces.count() - 1] - pieces.starts[0])?;
        let mut next = (0, pieces.starts[0]);
        while next.0 < pieces.count() {
            stop_if(interrupted)?;
            word_ends.clear();
            let words = superwords.words(simd, pieces, &mut next, room, word_ends);
            cache.resolve(words, |wanted, answers| {
                let batch = Batch { vocabulary, pieces: words, wanted, interrupted };
                self.answer(simd, batch, scratch, answers)
            })?;
            let mut done = 0;
            for (number, &end) in word_ends.iter().chain(&[words.count()]).enumerate() {
                renew(of_words, 0)?;
                cache.write(done..end, of_words)?;
                superwords.undo_late_merges(of_words, early);
                early_ends.extend((number < word_ends.len()).then_some(early.len()));
                done = end;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn merge_late(
        &self,
        simd: impl Simd,
        superwords: &Superwords,
        Room { scratch, phrases, .. }: Room,
        interrupted: Interrupted,
    ) -> Result<()> {
        let lanes = scratch.lanes.get_or_insert_with(bytemuck::zeroed_box);
        renew(&mut phrases.ids, phrases.early.len())?;
        phrases.bounds.clear();
        phrases.bounds.push(0);
        let mut start = 0;
        for number in 0..phrases.early_ends.len() {
            let end = phrases.early_ends[number];
            while start < end {
                let len = superwords.stretch(&phrases.early[start..end]);
                if lanes.is_full() || len > WIDEST {
                    phrases.finish_lanes(simd, self, lanes);
                    stop_if(interrupted)?;
                }
                let Phrases { early, ids, bounds, is_last, .. } = phrases;
                let symbols = &early[start..start + len];
                start += len;
                if len > WIDEST {
                    self.merge_long(symbols, &mut scratch.heap, ids, |id, _| id, interrupted)?;
                    bounds.extend((start == end).then_some(ids.len()));
                } else {
                    lanes.room()[..len].copy_from_slice(symbols);
                    lanes.add(is_last.len(), len);
                    is_last.push(start == end);
                }
            }
        }
        phrases.finish_lanes(simd, self, lanes);
        Ok(())
    }
}

/// Empties `ids`, with room for that many. A giant phrase's memory is not kept.
#[inline(always)]
fn renew(ids: &mut Vec<u32>, room: usize) -> Result<()> {
    ids.clear();
    ids.shrink_to(room.max(1 << 20));
    Ok(ids.try_reserve(room)?)
}

/// The first token with a space after a letter, if no earlier token is made of a later one.
fn transition(merges: &[Merge], tokens: &[&[u8]]) -> Option<u32> {
    let spans_words = |&id: &u32| {
        let token = tokens[id as usize];
        let follows_letter = |at: usize| {
            String::from_utf8_lossy(&token[at.saturating_sub(4)..at]).ends_with(char::is_alphabetic)
        };
        (1..token.len()).any(|at| token[at] == b' ' && follows_letter(at))
    };
    let spanning = Vec::from_iter(merges.iter().map(|merge| merge.id).filter(spans_words));
    let first = *spanning.iter().min()?;
    let is_early = |id: u32| id < first || tokens[id as usize].len() == 1;
    let mut early = merges.iter().filter(|merge| merge.id < first);
    let is_in_order = early.all(|merge| is_early(merge.left) && is_early(merge.right));
    (is_in_order && first > 0 && spanning.len() * RAREST >= merges.len()).then_some(first)
}

#[inline(always)]
fn bond(bytes: &[u8]) -> usize {
    usize::from(bytes[0]) << 8 | usize::from(bytes[1])
}

#[inline(always)]
fn pair(left: u32, right: u32) -> u64 {
    u64::from(left) << 32 | u64::from(right)
}
