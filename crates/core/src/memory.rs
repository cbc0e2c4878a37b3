//! Memory for big tables. It asks for huge pages, since page faults and TLB misses would
//! otherwise cost more than the look-ups themselves.

use crate::block::{self, Block};
use crate::{Error, Result};
use bytemuck::Pod;
use std::ops::{Deref, DerefMut, Range};
use std::ptr::NonNull;
use std::sync::Arc;

const HUGE_PAGE: usize = 2 << 20;
#[cfg(target_os = "linux")]
/// In bytes. A larger block may get huge pages, or be filled by several threads.
const WORTH_POPULATING: Range<usize> = 32 << 10..2 * HUGE_PAGE;

/// Zeroed, page-aligned bytes that never move.
pub struct Pages {
    map: Block,
    range: Range<usize>,
}

impl Pages {
    pub fn zeroed(len: usize) -> Result<Self> {
        let huge = len >= HUGE_PAGE && !cfg!(target_family = "wasm");
        let room = if huge { len.next_multiple_of(HUGE_PAGE) + HUGE_PAGE } else { len.max(1) };
        let map = block::zeroed(room).ok_or(Error::OutOfMemory)?;
        let start = if huge { map.as_ptr().align_offset(HUGE_PAGE) } else { 0 };
        ask_for_huge_pages(map.as_ptr(), room);
        Ok(Self { map, range: start..start + len })
    }
}

impl Deref for Pages {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.map[self.range.clone()]
    }
}

impl DerefMut for Pages {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.map[self.range.clone()]
    }
}

/// A typed, read-only part of shared [`Pages`].
pub struct Table<T> {
    items: NonNull<[T]>,
    _owner: Arc<Pages>,
}

// SAFETY: a table gives out only `&[T]`, into pages that nobody can change while it shares them.
unsafe impl<T: Sync> Send for Table<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Table<T> {}

impl<T: Pod> Table<T> {
    /// `None` unless the range is a whole, aligned number of items inside the pages.
    pub fn new(owner: &Arc<Pages>, range: Range<usize>) -> Option<Self> {
        let items: &[T] = bytemuck::try_cast_slice(owner.get(range)?).ok()?;
        Some(Self { items: items.into(), _owner: owner.clone() })
    }
}

impl<T> Deref for Table<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: `_owner` keeps the pages mapped and unchanged for as long as the table lives.
        unsafe { self.items.as_ref() }
    }
}

/// Starts loading `items[at]`, if there is one, into the processor's cache.
#[inline(always)]
pub fn prefetch<T>(items: &[T], at: usize) {
    prefetch_address(items.as_ptr().wrapping_add(at));
}

/// Any address will do.
#[inline(always)]
pub fn prefetch_address<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch has no effect but on speed.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch has no effect but on speed.
    unsafe {
        std::arch::asm!(
            "prfm pldl1keep, [{}]",
            in(reg) _address,
            options(nostack, readonly, preserves_flags),
        );
    }
}

/// Makes room for `more` items, and asks for huge pages before they are first touched.
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    if items.capacity() - items.len() < more {
        // glibc maps a block anew if it is larger than any that was freed. With round sizes, a text
        // that grows from call to call does not pay for new pages each time.
        let total = items.len().saturating_add(more);
        let is_small = total.saturating_mul(size_of::<T>()) < 2 * HUGE_PAGE;
        items.try_reserve(if is_small { total.next_power_of_two() - items.len() } else { more })?;
        ask_for_huge_pages(items.as_ptr().cast(), items.capacity() * size_of::<T>());
    }
    Ok(())
}

/// Has the system supply the pages of a new block in one go, which is several times as quick as a
/// fault for each. Any address will do.
#[inline]
pub fn populate<T>(_start: *const T, _items: usize) {
    #[cfg(target_os = "linux")]
    if WORTH_POPULATING.contains(&_items.saturating_mul(size_of::<T>())) {
        advise(_start.cast(), _items * size_of::<T>(), libc::MADV_POPULATE_WRITE);
    }
}

#[cfg(target_os = "linux")]
fn ask_for_huge_pages(start: *const u8, len: usize) {
    if len >= 2 * HUGE_PAGE {
        advise(start, len, libc::MADV_HUGEPAGE);
    }
}

#[cfg(target_os = "linux")]
fn advise(start: *const u8, len: usize, advice: libc::c_int) {
    // SAFETY: the advice that we give neither reads nor changes memory, and a refusal is harmless.
    unsafe {
        let slack = start.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
        libc::madvise(start.wrapping_sub(slack).cast_mut().cast(), len + slack, advice);
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_start: *const u8, _len: usize) {}
