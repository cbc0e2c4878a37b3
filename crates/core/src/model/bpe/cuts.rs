//! Cuts a run of Chinese or Japanese between two characters that no merge can join. A whole run
//! seldom comes twice, but its fragments are words, which the cache knows.
//!
//! If both characters are sure to form whole, the first token to span the cut would be made by a
//! merge of one that ends with the first character and one that starts with the second.

use super::characters::Characters;
use super::filter::{self, WORDS};
use super::pairs::Merge;
use crate::image::{Reader, Writer};
use crate::memory::Table;
use crate::pieces::{GROUP, Pieces};
use crate::{Result, key};
use std::ops::RangeInclusive;

/// The first bytes of kana and of the common Han characters, which take three.
const LEADS: RangeInclusive<u8> = 0xE3..=0xE9;
/// In bytes. A shorter piece is common enough as it is.
const WORTH_CUTTING: usize = 12;

/// A bit for the hash of each two characters that must stay together. It is empty if all must.
pub struct Cuts(Table<u64>);

#[derive(bytemuck::Zeroable)]
pub struct Fragments {
    pub(super) starts: [usize; GROUP],
    pub(super) ends: [usize; GROUP],
}

impl Cuts {
    /// `tokens` are by id. The `unreachable` ones are the answer to a piece that spells them, and
    /// no merges lead there. So such a piece must stay whole, and no fragment may spell one.
    pub fn write(image: &mut Writer, merges: &[Merge], tokens: &[&[u8]], unreachable: &[&[u8]]) {
        let is_character =
            |bytes: &[u8]| LEADS.contains(&bytes[0]) && str::from_utf8(bytes).is_ok();
        let mut filter = vec![0u64; WORDS];
        let mut bind = |first: &[u8], second: &[u8]| {
            let both =
                key::block(first, 0) as u64 & 0xFF_FFFF | (key::block(second, 0) as u64) << 24;
            filter::insert(&mut filter, pair(both));
        };
        for merge in merges {
            if let (Some(first), Some(second)) = (
                tokens[merge.left as usize].last_chunk::<3>(),
                tokens[merge.right as usize].first_chunk::<3>(),
            ) && is_character(first)
                && is_character(second)
            {
                bind(first, second);
            }
        }
        let spoils =
            |token: &&[u8]| str::from_utf8(token).is_ok() && token.windows(3).any(is_character);
        image.table(if merges.is_empty() || unreachable.iter().any(spoils) {
            &[]
        } else {
            &filter
        });
    }

    pub fn read(image: &mut Reader) -> Result<Self> {
        image.table().map(Self)
    }

    /// A quick test, which nearly all other text fails.
    #[inline(always)]
    pub fn may_cut(&self, pieces: Pieces) -> bool {
        let text = &pieces.string.as_bytes()[pieces.starts[0]..pieces.ends[pieces.count() - 1]];
        !self.0.is_empty()
            && !text.is_ascii()
            && text.iter().step_by(5).fold(false, |any, byte| any | LEADS.contains(byte))
    }

    /// A group of fragments from `next` on, which is a piece and an offset in the text.
    #[inline(always)]
    pub fn cut<'a>(
        &self,
        characters: &Characters,
        pieces: Pieces<'a>,
        next: &mut (usize, usize),
        Fragments { starts, ends }: &'a mut Fragments,
    ) -> Pieces<'a> {
        let (filter, text, mut count) = (&self.0[..WORDS], pieces.string.as_bytes(), 0);
        let (mut piece, mut start) = *next;
        while piece < pieces.count() && count < GROUP - 1 {
            let end = pieces.ends[piece];
            starts[count] = start;
            if end - start >= WORTH_CUTTING {
                // The last character's bytes if it is sure to be whole, and the byte before this one.
                let (mut at, mut last, mut before) = (start, None, 0);
                while at < end && count < GROUP - 1 {
                    let four = key::block(text, at) as u32;
                    let bytes = four.to_le_bytes();
                    if !LEADS.contains(&bytes[0]) {
                        (at, last, before) = (at + 1, None, bytes[0]);
                        continue;
                    }
                    let is_whole = characters.is_whole(before, bytes);
                    let pair = pair(last.unwrap_or(0) | u64::from(four) << 24);
                    (ends[count], starts[count + 1]) = (at, at);
                    let is_bound = filter::may_hold(filter, pair);
                    count += usize::from(last.is_some() & is_whole & !is_bound);
                    last = is_whole.then_some(u64::from(four & 0xFF_FFFF));
                    (at, before) = (at + 3, bytes[2]);
                }
                if at < end {
                    start = starts[count];
                    break;
                }
            }
            ends[count] = end;
            (count, piece) = (count + 1, piece + 1);
            start = pieces.starts.get(piece).copied().unwrap_or(end);
        }
        *next = (piece, start);
        Pieces { string: pieces.string, starts: &starts[..count], ends: &ends[..count] }
    }
}

/// The filter's key for the two characters in the low six bytes.
#[inline(always)]
fn pair(characters: u64) -> u64 {
    characters << 16
}
