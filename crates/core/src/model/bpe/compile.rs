//! Turns ranked tokens, or a list of merges, into tables.

use super::Options;
use super::characters::Characters;
use super::cuts::Cuts;
use super::heap::Heap;
use super::pairs::{Merge, Pairs};
use super::superwords::Superwords;
use crate::bit_set::BitSet;
use crate::image::Writer;
use crate::memory::prefetch;
use crate::model::Blueprint;
use crate::vocabulary::{MAX_ID, NO_ID, Vocabulary};
use crate::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};

/// In bytes. A longer piece is seldom one token, and merging finds that token too.
const WORTH_LOOKING_UP: usize = 12;

type Token<'a> = (&'a [u8], u32);

pub fn write(image: &mut Writer, options: &Options, blueprint: &Blueprint) -> Result<()> {
    let Blueprint { tokens, matchable, merges, .. } = blueprint;
    if merges.len() > MAX_ID as usize {
        return Err(Error::Vocabulary(format!("it has more than {MAX_ID} merges")));
    }
    let (mut byte_ids, mut is_matchable) = ([NO_ID; 256], BitSet::default());
    for &(token, id) in matchable {
        is_matchable.insert(id as usize);
        if let &[byte] = token {
            byte_ids[usize::from(byte)] = id;
        }
    }
    let mut by_id = vec![&[][..]; is_matchable.limit()];
    matchable.iter().for_each(|&(token, id)| by_id[id as usize] = token);
    let mut listed = FxHashSet::with_capacity_and_hasher(merges.len(), Default::default());
    let last_of_each = merges.iter().rev().filter(|merge| listed.insert((merge.left, merge.right)));
    let (mut merges, barred): (Vec<Merge>, Vec<_>) =
        last_of_each.partition(|merge| is_matchable.contains(merge.id as usize));
    barred.iter().for_each(|merge| _ = listed.remove(&(merge.left, merge.right)));
    merges.reverse();

    // Nearly every byte-level vocabulary numbers its tokens in the order of its merges.
    let ids_are_ranks = options.byte_level
        && options.fallback.unknown.is_none()
        && merges.is_sorted_by(|a, b| a.rank < b.rank && a.id <= b.id);
    if !ids_are_ranks {
        Vocabulary::write(image, tokens, matchable)?;
        image.table(&[if options.whole_first { usize::MAX } else { 0 }]);
        Characters::write(image, options, &byte_ids, &[], &by_id);
        Cuts::write(image, &[], &by_id, &[]);
        Superwords::write(image, &[], &by_id);
        return Pairs::write(image, &merges);
    }

    let merges = find_merges(matchable, &byte_ids, |pair| options.ranked || listed.contains(&pair));
    let mut made = BitSet::default();
    merges.iter().for_each(|merge| made.insert(merge.id as usize));
    let is_own_answer = |(token, id): &&Token| {
        options.whole_first || token.len() == 1 || made.contains(*id as usize)
    };
    Vocabulary::write(
        image,
        tokens,
        &Vec::from_iter(matchable.iter().filter(is_own_answer).copied()),
    )?;
    let is_unreachable = |&&(_, id): &&Token| options.whole_first && !made.contains(id as usize);
    let unreachable = Vec::from_iter(matchable.iter().filter(is_unreachable).map(|token| token.0));
    image.table(&[unreachable.iter().map(|token| token.len()).fold(WORTH_LOOKING_UP, usize::max)]);
    Characters::write(image, options, &byte_ids, &merges, &by_id);
    Cuts::write(image, &merges, &by_id, &unreachable);
    let only_merges =
        !byte_ids.contains(&NO_ID) && unreachable.iter().all(|token| token.len() == 1);
    Superwords::write(image, if only_merges { &merges } else { &[] }, &by_id);
    Pairs::write(image, &merges)
}

/// Many pairs may spell a token, but wherever it forms, its bytes have merged as they would
/// alone. So only one pair ever makes it, and merging it with the shorter tokens finds that pair.
fn find_merges(
    tokens: &[Token],
    byte_ids: &[u32; 256],
    may_merge: impl Fn((u32, u32)) -> bool,
) -> Vec<Merge> {
    let mut shortest_first = tokens.to_vec();
    shortest_first.sort_by_cached_key(|&(token, id)| (token.len() as u32, id));
    let mut known = FxHashMap::with_capacity_and_hasher(tokens.len(), Default::default());
    // Half of all look-ups are of two single bytes, so those have a table of their own.
    let mut of_bytes = vec![NO_ID; 1 << 16];
    let number = |pair: &[u8]| usize::from(pair[0]) << 8 | usize::from(pair[1]);
    let (mut merges, mut heap) = (Vec::new(), Heap::default());
    let (mut parts, mut ranks) = (Vec::new(), Vec::new());
    for (at, &(token, id)) in shortest_first.iter().enumerate() {
        shortest_first.get(at + 8).inspect(|(later, _)| prefetch(later, 0));
        parts.clear();
        parts.extend(token.iter().map(|&byte| byte_ids[usize::from(byte)]));
        let rank = |left, right| *known.get(&(left, right)).unwrap_or(&NO_ID);
        if parts.len() > 64 {
            let merged = heap.merge(&parts, |left, right| [rank(left, right); 2], || false);
            parts = merged.map(|(id, _)| id).collect();
        } else {
            ranks.clear();
            ranks.extend(token.windows(2).map(|pair| of_bytes[number(pair)]));
            merge_short(&mut parts, &mut ranks, rank);
        }
        if let [left, right] = parts[..]
            && !parts.contains(&NO_ID)
            && may_merge((left, right))
        {
            if token.len() == 2 {
                of_bytes[number(token)] = id;
            }
            known.insert((left, right), id);
            merges.push(Merge { left, right, id, rank: id });
        }
    }
    merges
}

/// For a few symbols, a search for the lowest rank is quicker than a heap. It stops at two.
/// `ranks` has that of each pair of neighbours.
fn merge_short(symbols: &mut Vec<u32>, ranks: &mut Vec<u32>, rank: impl Fn(u32, u32) -> u32) {
    while symbols.len() > 2
        && let Some((id @ ..NO_ID, at)) = ranks.iter().copied().zip(0..).min()
    {
        symbols[at] = id;
        symbols.remove(at + 1);
        ranks.remove(at);
        for at in at.saturating_sub(1)..ranks.len().min(at + 1) {
            ranks[at] = if symbols.len() > 2 { rank(symbols[at], symbols[at + 1]) } else { NO_ID };
        }
    }
}
