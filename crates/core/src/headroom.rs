//! Turns denied memory into [`Error::OutOfMemory`], where Rust would abort the process.
//!
//! - A small allocation needs no care. If the system denies it, [`Allocator`] gives up a spare
//!   block to make room, and the work stops at its next look for an interruption.
//! - A buffer that grows with the input does so by `try_reserve`, or by the helpers here.
//! - A step with many such buffers, or with another crate's, calls [`ensure`] first.

use crate::block::{self, Block};
use crate::{Error, Result};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

/// It is never touched, so it takes only addresses.
const SPARE_BYTES: usize = 16 << 20;
/// The spare covers several allocations of this size.
const SMALL: usize = 4 << 20;

static SPARE: Mutex<Option<Block>> = Mutex::new(None);
static HAS_SPARE: AtomicBool = AtomicBool::new(false);

/// The system's allocator, with the spare to fall back on.
pub struct Allocator;

// SAFETY: each call goes to `System` as it came, and is repeated only if it had no effect.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is that of `System`.
        or_with_spare(layout.size(), || unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        or_with_spare(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above. A failure leaves the block as it was.
        or_with_spare(size, || unsafe { System.realloc(block, layout, size) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline(always)]
fn or_with_spare(size: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
    if size > SMALL {
        // Its caller is ready for a refusal, so it gets none of the spare's room.
        return check().map_or(std::ptr::null_mut(), |()| allocate());
    }
    let block = allocate();
    if block.is_null() { spend_spare(allocate) } else { block }
}

/// The lock keeps other threads from making a new spare of the room.
#[cold]
fn spend_spare(allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let mut spare = SPARE.lock().unwrap_or_else(PoisonError::into_inner);
    HAS_SPARE.store(false, Relaxed);
    *spare = None;
    allocate()
}

/// Fails if the spare is spent, and there is no room for another.
#[inline(always)]
pub fn check() -> Result<()> {
    if HAS_SPARE.load(Relaxed) { Ok(()) } else { renew_spare() }
}

#[cold]
fn renew_spare() -> Result<()> {
    let mut spare = SPARE.lock().unwrap_or_else(PoisonError::into_inner);
    *spare = Some(spare.take().map_or_else(|| map(SPARE_BYTES), Ok)?);
    HAS_SPARE.store(true, Relaxed);
    Ok(())
}

/// Fails unless that many more bytes can be had now.
#[inline]
pub fn ensure(bytes: usize) -> Result<()> {
    check()?;
    if bytes > SMALL / 2 { map(bytes).map(drop) } else { Ok(()) }
}

fn map(bytes: usize) -> Result<Block> {
    block::reserved(bytes).ok_or(Error::OutOfMemory)
}

#[inline(always)]
pub fn push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    items.try_reserve(1)?;
    items.push(item);
    Ok(())
}

#[inline(always)]
pub fn extend<T: Copy>(items: &mut Vec<T>, more: &[T]) -> Result<()> {
    items.try_reserve(more.len())?;
    items.extend_from_slice(more);
    Ok(())
}

/// The items may make small allocations of their own.
pub fn collect<T>(items: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let (items, mut all) = (items.into_iter(), Vec::new());
    all.try_reserve_exact(items.size_hint().0)?;
    for item in items {
        check()?;
        push(&mut all, item)?;
    }
    Ok(all)
}
