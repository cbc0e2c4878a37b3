//! The symbols that merging starts from: whole characters where that provably changes nothing,
//! and bytes elsewhere. Outside English this saves most of the merges.
//!
//! Say that a character's own merges all have a rank of at most `r`. Until the character is
//! whole, one of them is on offer, so no merge above `r` takes place anywhere. If every merge that
//! takes the character, or a part of it together with a neighbour, is above `r`, then the
//! character is sure to form untouched, and forming it first changes no other merge.
//!
//! The same holds for the first merge in a character that has no token.

use super::pairs::Merge;
use crate::Result;
use crate::image::{Reader, Writer};
use crate::memory::Table;
use crate::vocabulary::NO_ID;
use rustc_hash::FxHashMap;
use std::hint::select_unpredictable;

/// Characters of two and three bytes.
const CODES: u32 = 0x1_0000;
/// A byte outside a character, and the low six bits of the character's byte next to it.
const SEAMS: usize = 256 * 64;

/// Which of a character's bytes a token stands for.
const WHOLE: u32 = 0;
const FIRST_TWO: u32 = 1;
const LAST_TWO: u32 = 2;
const PART_BITS: u32 = 2;

pub struct Characters {
    byte_ids: [u32; 256],
    lacks_bytes: bool,
    /// By code point: the token to start from, or `NO_ID` for bytes; and then its part.
    starts: Table<u32>,
    /// By seam: the lowest rank that joins the head of a character to what is before it.
    head_thieves: Table<u32>,
    /// By seam: the lowest rank that joins the tail of a character to what is after it.
    tail_thieves: Table<u32>,
}

impl Characters {
    /// `merges` are ranked by their ids, and in the order of their tokens' lengths.
    pub fn write(
        image: &mut Writer,
        byte_ids: &[u32; 256],
        merges: &[Merge],
        all: &[(&[u8], u32)],
    ) {
        let mut tokens =
            vec![&[][..]; all.iter().map(|&(_, id)| id as usize + 1).max().unwrap_or(0)];
        all.iter().for_each(|&(token, id)| tokens[id as usize] = token);
        let mut last_needed = vec![0; tokens.len()];
        let mut first_taker = vec![NO_ID; tokens.len()];
        let (mut head_thieves, mut tail_thieves) = (vec![NO_ID; SEAMS], vec![NO_ID; SEAMS]);
        let lower = |rank: &mut u32, to: u32| *rank = to.min(*rank);
        for merge in merges {
            let (left, right) = (merge.left as usize, merge.right as usize);
            last_needed[merge.id as usize] =
                merge.id.max(last_needed[left]).max(last_needed[right]);
            lower(&mut first_taker[left], merge.id);
            lower(&mut first_taker[right], merge.id);

            let (left, right) = (tokens[left], tokens[right]);
            let (before, after) = (left[left.len() - 1], right[0]);
            if after >= 0xC0 && right.len() < after.leading_ones() as usize {
                lower(&mut head_thieves[seam(before, after)], merge.id);
            }
            if left.len() < 3 && left.iter().copied().all(is_continuation) {
                lower(&mut tail_thieves[seam(after, before)], merge.id);
            }
        }

        let is_safe = |id: u32| last_needed[id as usize] == id && first_taker[id as usize] > id;
        let made = merges.iter().map(|merge| (tokens[merge.id as usize], merge.id));
        let ids = made.filter(|(token, _)| token.len() <= 3).collect();
        let starts = (0..CODES).map(|code| start(code, &ids, is_safe).unwrap_or((NO_ID, WHOLE)));
        image.table(byte_ids);
        image.table(&Vec::from_iter(starts.map(|(id, part)| id << PART_BITS | part)));
        image.table(&head_thieves);
        image.table(&tail_thieves);
    }

    pub fn read(image: &mut Reader) -> Result<Self> {
        let byte_ids: [u32; 256] = image.value()?;
        Ok(Self {
            byte_ids,
            lacks_bytes: byte_ids.contains(&NO_ID),
            starts: image.table()?,
            head_thieves: image.table()?,
            tail_thieves: image.table()?,
        })
    }

    /// The token of a lone byte.
    #[inline(always)]
    pub fn single(&self, unit: &[u8]) -> Option<u32> {
        let &[byte] = unit else { return None };
        Some(self.byte_ids[usize::from(byte)]).filter(|&id| id != NO_ID)
    }

    #[inline(always)]
    pub fn has_all(&self, bytes: &[u8]) -> bool {
        !self.lacks_bytes || bytes.iter().all(|&byte| self.single(&[byte]).is_some())
    }

    /// Appends the symbols of bytes that all have tokens.
    #[inline(always)]
    pub fn symbols(&self, bytes: &[u8], out: &mut Vec<u32>) {
        let byte_id = |byte: u8| self.byte_ids[usize::from(byte)];
        if bytes.is_ascii() {
            return out.extend(bytes.iter().copied().map(byte_id));
        }
        // Beyond the ends, any byte will do: at worst it makes a character start as bytes.
        let (mut rest, mut before, mut count) = (bytes, 0xFF, out.len());
        // Three symbols are written for each character, though it may have two bytes.
        out.resize(count + bytes.len() + 1, NO_ID);
        let symbols = &mut out[..];
        while let &[first, ..] = rest {
            let Some((code, len)) = first_character(rest) else {
                symbols[count] = byte_id(first);
                (rest, before, count) = (&rest[1..], first, count + 1);
                continue;
            };
            let (second, last, after) = (rest[1], rest[len - 1], *rest.get(len).unwrap_or(&0xFF));
            let head = self.head_thieves[seam(before, first)];
            let tail = self.tail_thieves[seam(after, last)];
            // No branch waits for these loads, so those of many characters overlap.
            let (id, part) = (self.starts[code] >> PART_BITS, self.starts[code] % (1 << PART_BITS));
            let is_sure = id < head.min(tail);
            let merged =
                select_unpredictable(part == LAST_TWO, [byte_id(first), id], [id, byte_id(last)]);
            let [one, two] = select_unpredictable(is_sure, merged, [first, second].map(byte_id));
            symbols[count..count + 3].copy_from_slice(&[one, two, byte_id(last)]);
            count += select_unpredictable(is_sure, 1 + usize::from(part != WHOLE), len);
            (rest, before) = (&rest[len..], last);
        }
        out.truncate(count);
    }
}

/// The character's token, or else its first merge; and the part that this stands for.
fn start(
    code: u32,
    ids: &FxHashMap<&[u8], u32>,
    is_safe: impl Fn(u32) -> bool,
) -> Option<(u32, u32)> {
    let mut room = [0; 4];
    let bytes = char::from_u32(code)?.encode_utf8(&mut room).as_bytes();
    let token = |bytes: &[u8], part| Some((*ids.get(bytes)?, part));
    let pairs = bytes.windows(2).zip([FIRST_TWO, LAST_TWO]);
    let first_merge = pairs.filter_map(|(pair, part)| token(pair, part)).min();
    token(bytes, WHOLE).into_iter().chain(first_merge).find(|&(id, _)| is_safe(id))
}

/// The code point and length of a leading character of two or three bytes.
#[inline(always)]
fn first_character(bytes: &[u8]) -> Option<(usize, usize)> {
    let bits = |byte: u8| usize::from(byte & 0x3F);
    match *bytes {
        [0..0xC2, ..] => None,
        [a @ 0xC2..=0xDF, b @ 0x80..=0xBF, ..] => Some((bits(a) << 6 | bits(b), 2)),
        [a @ 0xE0..=0xEF, b @ 0x80..=0xBF, c @ 0x80..=0xBF, ..] => {
            let code = bits(a & 0x0F) << 12 | bits(b) << 6 | bits(c);
            (code >= 0x800).then_some((code, 3))
        }
        _ => None,
    }
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

#[inline(always)]
fn seam(outside: u8, inside: u8) -> usize {
    usize::from(outside) << 6 | usize::from(inside & 0x3F)
}
