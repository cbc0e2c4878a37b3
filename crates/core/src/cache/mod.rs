//! Remembers the ids of pieces, in bounded memory. Text repeats its pieces so much that the
//! speed of a hit is the speed of the encoder.

mod front;
mod ghost_cache;
pub mod segments;
mod store;
#[cfg(test)]
mod tests;

use crate::pieces::{Answers, GROUP, Pieces};
use crate::{Result, headroom};
use bytemuck::Zeroable;
use front::Front;
use std::ops::Range;
use store::{IDS_AT_ONCE, Ids, Key, Store};

/// The ids that the first level found are copied this many at a time.
const RUN: usize = 16;
/// So many look-ups in the second level go through each step together.
const TOGETHER: usize = 128;

/// A piece's bucket is prefetched this many insertions before its own.
const AHEAD: usize = 8;

// In place of a count of ids:
/// The model has just given them, and they were not stored.
const ANSWERED: u32 = u32::MAX - 2;
/// They are those of the earlier turn `start`.
const REPEATED: u32 = u32::MAX - 1;
const UNKNOWN: u32 = u32::MAX;

pub struct Cache {
    front: Front,
    store: Store,
    group: Box<Group>,
    answers: Answers,
}

/// The pieces at hand. Those that the first level lacks are open, and each has a turn.
#[derive(Zeroable)]
struct Group {
    /// By piece, unless it is open.
    ids: [u32; GROUP + RUN],
    /// By turn: the piece, and its ids.
    open: [u16; GROUP],
    found: [Ids; GROUP],
    turns: usize,
    /// Where `write` stopped.
    next_turn: usize,
    /// For each piece that neither level has, unless it repeats one: its number, turn and key.
    missing: [usize; GROUP],
    missing_turns: [u16; GROUP],
    missing_keys: [Key; GROUP],
    /// By hash, roughly: the last of those.
    last_missing: [u16; GROUP],
    keys: [Key; TOGETHER],
}

impl Cache {
    pub fn new() -> Result<Self> {
        let (group, answers) = (bytemuck::zeroed_box(), Answers::default());
        Ok(Self { front: Front::new()?, store: Store::new()?, group, answers })
    }

    /// Finds the ids of a group of pieces. `model` answers those that are not known.
    #[inline(always)]
    pub fn resolve(
        &mut self,
        pieces: Pieces,
        model: impl FnOnce(&[usize], &mut Answers) -> Result<()>,
    ) -> Result<()> {
        let missing = self.find(pieces)?;
        if missing > 0 {
            let Self { front, store, group, answers } = self;
            answers.reset(pieces.count());
            model(&group.missing[..missing], answers)?;
            for number in 0..missing {
                store.search().begin(&group.missing_keys[(number + AHEAD).min(missing - 1)]);
                let ids = answers.get(group.missing[number]);
                group.insert(front, store, pieces, number, ids, ANSWERED);
            }
        }
        Ok(())
    }

    /// Like `resolve`, for a caller that deals with the missing pieces itself. Returns how many
    /// there are, not counting those that repeat an earlier one.
    #[inline(always)]
    pub fn find(&mut self, pieces: Pieces) -> Result<usize> {
        self.store.make_room()?;
        let group = &mut *self.group;
        group.turns = self.front.look(pieces, &mut group.ids, &mut group.open);
        group.next_turn = 0;
        let missing = group.look_further(&mut self.store, pieces);
        Ok(group.without_repeats(pieces, missing))
    }

    /// One of the pieces that `find` missed, in their order.
    #[inline(always)]
    pub fn missing(&self, number: usize) -> usize {
        self.group.missing[number]
    }

    /// Remembers the ids of that missing piece.
    #[inline(always)]
    pub fn insert(&mut self, pieces: Pieces, number: usize, ids: &[u32]) {
        self.group.insert(&mut self.front, &mut self.store, pieces, number, ids, UNKNOWN);
    }

    /// Appends the ids of these pieces of the group. Returns `false`, part of the way through, at
    /// the repeat of a missing piece that was not inserted.
    #[inline(always)]
    pub fn write(&mut self, pieces: Range<usize>, out: &mut Vec<u32>) -> Result<bool> {
        let Range { start: mut piece, end } = pieces;
        let mut turn = self.group.turn_from(piece);
        loop {
            let most_open = (end - piece).min(self.group.turns - turn);
            out.try_reserve(end - piece + most_open * IDS_AT_ONCE + RUN)?;
            (piece, turn) = self.group.write(self.store.log(), piece..end, turn, out);
            self.group.next_turn = turn;
            if piece == end {
                return Ok(true);
            }
            let Some(ids) = self.unusual(turn) else { return Ok(false) };
            headroom::extend(out, ids)?;
            (piece, turn) = (piece + 1, turn + 1);
        }
    }

    /// Each piece's ids in turn, after `resolve`.
    #[inline(always)]
    pub fn each(&self, pieces: Pieces) -> impl Iterator<Item = &[u32]> {
        let (open, mut turn) = (&self.group.open[..self.group.turns], 0);
        (0..pieces.count()).map(move |piece| {
            if open.get(turn).is_none_or(|&open| usize::from(open) != piece) {
                return &self.group.ids[piece..=piece];
            }
            turn += 1;
            self.unusual(turn - 1).unwrap_or_default()
        })
    }

    #[inline(always)]
    fn unusual(&self, mut turn: usize) -> Option<&[u32]> {
        if let Ids { start, count: REPEATED } = self.group.found[turn] {
            turn = start as usize;
        }
        match self.group.found[turn] {
            Ids { count: UNKNOWN, .. } => None,
            Ids { count: ANSWERED, .. } => Some(self.answers.get(self.group.open[turn].into())),
            Ids { start, count } => Some(&self.store.log()[start as usize..][..count as usize]),
        }
    }
}

impl Group {
    /// Returns how many pieces the store lacks. Each step goes over many pieces, so that their
    /// cache misses overlap.
    #[inline(always)]
    fn look_further(&mut self, store: &mut Store, pieces: Pieces) -> usize {
        let (mut search, text, mut missing) = (store.search(), pieces.string.as_bytes(), 0);
        for first in (0..self.turns).step_by(TOGETHER) {
            let turns = first..self.turns.min(first + TOGETHER);
            let (open, found) = (&self.open[turns.clone()], &mut self.found[turns.clone()]);
            for (key, &piece) in self.keys.iter_mut().zip(open) {
                *key = Key::of(text, pieces.range(piece.into()));
                search.begin(key);
            }
            for (key, found) in self.keys.iter().zip(&mut *found) {
                found.start = search.candidate(key);
            }
            for (((key, found), &piece), turn) in self.keys.iter().zip(found).zip(open).zip(turns) {
                let is_found;
                (*found, is_found) = search.check(found.start, key, || pieces.get(piece.into()));
                self.missing_turns[missing % GROUP] = turn as u16;
                self.missing_keys[missing % GROUP] = *key;
                missing += usize::from(!is_found);
            }
        }
        missing
    }

    /// A new word often comes several times in one group: in code, half of all that is missing.
    #[inline(always)]
    fn without_repeats(&mut self, pieces: Pieces, count: usize) -> usize {
        let mut left = 0;
        for number in 0..count {
            let (turn, key) = (usize::from(self.missing_turns[number]), self.missing_keys[number]);
            let (piece, last) = (self.open[turn].into(), key.hash as usize % GROUP);
            let earlier = usize::from(self.last_missing[last]) % GROUP;
            if (earlier < left) & (self.missing_keys[earlier].hash == key.hash)
                && pieces.get(self.missing[earlier]) == pieces.get(piece)
            {
                self.found[turn] =
                    Ids { start: self.missing_turns[earlier].into(), count: REPEATED };
            } else {
                self.found[turn].count = UNKNOWN;
                self.last_missing[last] = left as u16;
                self.missing[left] = piece;
                (self.missing_turns[left], self.missing_keys[left]) = (turn as u16, key);
                left += 1;
            }
        }
        left
    }

    #[inline(always)]
    fn insert(
        &mut self,
        front: &mut Front,
        store: &mut Store,
        pieces: Pieces,
        number: usize,
        ids: &[u32],
        otherwise: u32,
    ) {
        let piece = self.missing[number];
        front.offer(pieces, piece, ids);
        let stored = store.insert(self.missing_keys[number], pieces.get(piece), ids);
        self.found[usize::from(self.missing_turns[number])] =
            stored.unwrap_or(Ids { start: 0, count: otherwise });
    }

    /// The first turn at or after that piece. It is nearly always where the last write stopped.
    #[inline(always)]
    fn turn_from(&self, piece: usize) -> usize {
        let (earlier, later) = self.open[..self.turns].split_at(self.next_turn);
        let is_before = |&&open: &&u16| usize::from(open) < piece;
        earlier.len() + later.iter().take_while(is_before).count()
            - earlier.iter().rev().take_while(|open| !is_before(open)).count()
    }

    /// Appends ids up to the first piece that has an unusual count. Returns that piece and its turn.
    /// It copies more than it must, in fixed lengths, which need neither a call nor a branch.
    #[inline(always)]
    fn write(
        &self,
        log: &[u32],
        Range { start: mut piece, end }: Range<usize>,
        mut turn: usize,
        out: &mut Vec<u32>,
    ) -> (usize, usize) {
        let (room, mut len) = (out.spare_capacity_mut(), 0);
        let mut copy = |ids: &[u32], wanted: usize| {
            let room = &mut room[len..][..ids.len()];
            room.iter_mut().zip(ids).for_each(|(cell, &id)| _ = cell.write(id));
            len += wanted.min(ids.len());
        };
        loop {
            let open = self.open[..self.turns].get(turn).map_or(end, |&open| end.min(open.into()));
            copy(&self.ids[piece..][..RUN], open - piece);
            while open - piece > RUN {
                piece += RUN;
                copy(&self.ids[piece..][..RUN], open - piece);
            }
            let Ids { start, count } = self.found[turn % GROUP];
            piece = open;
            if (piece == end) | (count as usize > IDS_AT_ONCE) {
                break;
            }
            copy(&log[start as usize..][..IDS_AT_ONCE], count as usize);
            (piece, turn) = (piece + 1, turn + 1);
        }
        // SAFETY: `copy` wrote every id up to `len`.
        unsafe { out.set_len(out.len() + len) };
        (piece, turn)
    }
}
