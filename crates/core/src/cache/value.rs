//! What the cache knows of a piece, in four words: up to four ids, with their count in the top
//! byte of the last. If that byte is no count, it says where the ids are.

pub type Value = [u32; INLINE];

pub const INLINE: usize = 4;
pub const COUNT_SHIFT: u32 = 24;
pub const ID_MASK: u32 = (1 << COUNT_SHIFT) - 1;

/// `[start, count, era, OVERFLOWED]`: they are in the store's overflow.
pub const OVERFLOWED: u32 = 0xFC << COUNT_SHIFT;
/// The model has just given them, and they were not stored.
pub const ANSWERED: u32 = 0xFD << COUNT_SHIFT;
/// `[piece, .., REPEATED]`: they are those of that earlier piece of the group.
pub const REPEATED: u32 = 0xFE << COUNT_SHIFT;
pub const UNKNOWN: Value = [0xFF << COUNT_SHIFT; INLINE];

#[inline(always)]
pub fn inline(ids: &[u32]) -> Option<Value> {
    let last = ids.len().checked_sub(1).filter(|&last| last < INLINE)?;
    let mut value = std::array::from_fn(|at| ids[at.min(last)]);
    value[INLINE - 1] |= (ids.len() as u32) << COUNT_SHIFT;
    Some(value)
}

#[inline(always)]
pub fn is_inline(value: &Value) -> bool {
    value[INLINE - 1] < OVERFLOWED
}

#[inline(always)]
pub fn count(value: &Value) -> usize {
    (value[INLINE - 1] >> COUNT_SHIFT) as usize
}

/// Only the first `count` of them mean anything.
#[inline(always)]
pub fn ids(value: Value) -> [u32; INLINE] {
    value.map(|id| id & ID_MASK)
}
