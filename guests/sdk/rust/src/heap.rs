//! A module's allocator.
//!
//! An instance lives for one pass, and most passes need little. So memory is first handed out from a
//! fixed area and not reused, which spares the host two system calls for growing the memory. A pass
//! that needs more gets it from the usual allocator.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, UnsafeCell};

const BYTES: usize = 256 << 10;

struct Heap {
    area: UnsafeCell<[u8; BYTES]>,
    used: Cell<usize>,
}

// SAFETY: a module has one thread.
unsafe impl Sync for Heap {}

#[cfg(target_arch = "wasm32")]
#[global_allocator]
static HEAP: Heap = Heap::new();

impl Heap {
    const fn new() -> Self {
        Self { area: UnsafeCell::new([0; BYTES]), used: Cell::new(0) }
    }

    fn start(&self) -> *mut u8 {
        self.area.get().cast()
    }

    fn offset_of(&self, block: *mut u8) -> Option<usize> {
        Some(block.addr().wrapping_sub(self.start().addr())).filter(|offset| *offset < BYTES)
    }

    /// Takes everything up to the end of this block, if that is within the area.
    fn take(&self, offset: usize, size: usize) -> Option<*mut u8> {
        self.used.set(offset.checked_add(size).filter(|end| *end <= BYTES)?);
        Some(self.start().wrapping_add(offset))
    }
}

// SAFETY: a block of the area is aligned and starts at or after `used`, which falls only when the
// last block shrinks or goes. Every other block is `System`'s, and goes back to it.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let free = self.start().addr() + self.used.get();
        let padding = free.wrapping_neg() & (layout.align() - 1);
        let block = self.take(self.used.get() + padding, layout.size());
        block.unwrap_or_else(|| unsafe { System.alloc(layout) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.offset_of(block) {
            Some(offset) if offset + layout.size() == self.used.get() => self.used.set(offset),
            Some(_) => {}
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let Some(offset) = self.offset_of(block) else {
            return unsafe { System.realloc(block, layout, size) };
        };
        if offset + layout.size() == self.used.get() && self.take(offset, size).is_some() {
            return block;
        }
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, layout.size().min(size));
            }
            moved
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_keep_their_content_within_the_area_and_beyond() {
        let (heap, mut seed) = (Box::new(Heap::new()), 1_u64);
        let mut below = |limit: usize| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) as usize % limit
        };
        let mut blocks: Vec<(*mut u8, Layout, u8)> = vec![];
        let holds = |block: *mut u8, size, mark: u8| unsafe {
            std::slice::from_raw_parts(block, size).iter().all(|byte| *byte == mark)
        };
        for step in 0..3000 {
            let (mark, size) = (step as u8, 1 + below(1500));
            let (block, layout) = match below(4).min(blocks.len()) {
                0 | 1 => {
                    let layout = Layout::from_size_align(size, 1 << below(7)).unwrap();
                    (unsafe { heap.alloc(layout) }, layout)
                }
                choice => {
                    let (block, old, mark) = blocks.remove(blocks.len() - 1 - below(2));
                    assert!(holds(block, old.size(), mark));
                    if choice == 2 {
                        unsafe { heap.dealloc(block, old) };
                        continue;
                    }
                    let block = unsafe { heap.realloc(block, old, size) };
                    assert!(holds(block, size.min(old.size()), mark));
                    (block, Layout::from_size_align(size, old.align()).unwrap())
                }
            };
            assert_eq!(block.addr() % layout.align(), 0);
            unsafe { block.write_bytes(mark, size) };
            blocks.push((block, layout, mark));
        }
        assert!(blocks.iter().all(|(block, layout, mark)| holds(*block, layout.size(), *mark)));
        let inside = blocks.iter().filter(|block| heap.offset_of(block.0).is_some()).count();
        assert!(inside > 0 && inside < blocks.len());
    }
}
