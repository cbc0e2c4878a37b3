//! Page-aligned memory that does not come from Rust's allocator.

#[cfg(not(target_family = "wasm"))]
pub use mapped::*;
#[cfg(target_family = "wasm")]
pub use on_the_heap::*;

#[cfg(not(target_family = "wasm"))]
mod mapped {
    pub type Block = memmap2::MmapMut;

    pub fn zeroed(len: usize) -> Option<Block> {
        Block::map_anon(len).ok()
    }

    /// It only takes up room.
    pub fn reserved(len: usize) -> Option<Block> {
        zeroed(len)
    }
}

/// WebAssembly has no anonymous maps.
#[cfg(target_family = "wasm")]
mod on_the_heap {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::ops::{Deref, DerefMut};
    use std::ptr::NonNull;

    pub struct Block {
        /// Those that are initialized.
        bytes: NonNull<[u8]>,
        layout: Layout,
    }

    // SAFETY: a block owns its bytes, as a `Box` does.
    unsafe impl Send for Block {}
    // SAFETY: as above.
    unsafe impl Sync for Block {}

    pub fn zeroed(len: usize) -> Option<Block> {
        let mut block = reserved(len)?;
        // SAFETY: the block has room for `len` bytes.
        unsafe { block.bytes.cast::<u8>().write_bytes(0, len) };
        block.bytes = NonNull::slice_from_raw_parts(block.bytes.cast(), len);
        Some(block)
    }

    /// It only takes up room.
    pub fn reserved(len: usize) -> Option<Block> {
        let layout = Layout::from_size_align(len.max(1), 4096).ok()?;
        // SAFETY: the layout's size is not zero.
        let start = NonNull::new(unsafe { System.alloc(layout) })?;
        Some(Block { bytes: NonNull::slice_from_raw_parts(start, 0), layout })
    }

    impl Deref for Block {
        type Target = [u8];

        #[inline]
        fn deref(&self) -> &[u8] {
            // SAFETY: the bytes are initialized, and live as long as the block.
            unsafe { self.bytes.as_ref() }
        }
    }

    impl DerefMut for Block {
        #[inline]
        fn deref_mut(&mut self) -> &mut [u8] {
            // SAFETY: as above, and the block is borrowed alone.
            unsafe { self.bytes.as_mut() }
        }
    }

    impl Drop for Block {
        fn drop(&mut self) {
            // SAFETY: `System` gave it out with this layout.
            unsafe { System.dealloc(self.bytes.as_ptr().cast(), self.layout) }
        }
    }
}
