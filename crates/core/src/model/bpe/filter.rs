//! A set of keys, as a bit for the hash of each. It may seem to hold a key that was never put in.

const BITS: u32 = 19;
/// The length of a filter.
pub const WORDS: usize = (1 << BITS) / 64;

pub fn insert(filter: &mut [u64], key: u64) {
    let bit = bit(key);
    filter[bit / 64] |= 1 << (bit % 64);
}

#[inline(always)]
pub fn may_hold(filter: &[u64], key: u64) -> bool {
    let bit = bit(key);
    filter[bit / 64] >> (bit % 64) & 1 != 0
}

#[inline(always)]
fn bit(key: u64) -> usize {
    (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - BITS)) as usize
}
