//! Files of weights, read through the page cache and not copied.
#![allow(unsafe_code, reason = "no mapping of a file is safe from other programs")]

use std::fs::File;
use std::io;
use std::ops::{Deref, Range};

use memmap2::Mmap;

/// The bytes of a file that nothing writes to while it is open.
pub struct Mapped(Mmap);

impl Mapped {
    /// Maps all of `file`.
    pub fn new(file: &File) -> io::Result<Self> {
        // SAFETY: files of weights are replaced whole, and never changed in place.
        unsafe { Mmap::map(file) }.map(Self)
    }

    /// Tells the system that some bytes need not stay in this process' memory. They can still be read.
    #[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix can be told"))]
    pub fn release(&self, bytes: Range<usize>) {
        #[cfg(unix)]
        if bytes.start < bytes.end && bytes.end <= self.len() {
            // SAFETY: the range lies in a mapping that is never written, so its pages come back from the file as they were.
            _ = unsafe { self.0.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, bytes.start, bytes.len()) };
        }
    }
}

impl Deref for Mapped {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}
