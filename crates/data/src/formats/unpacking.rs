//! Unpacking compressed input no further than real data ever goes.

use std::io::{self, Read};

use flate2::read::MultiGzDecoder;

use crate::limits;

/// Counts the bytes that are read through it.
struct Counted<R> {
    inner: R,
    bytes: u64,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&count| self.bytes += count as u64)
    }
}

struct Gunzip<R>(Counted<MultiGzDecoder<Counted<R>>>);

/// Undoes gzip, and fails as soon as the content has grown [too far](limits::check_unpacked).
pub(super) fn gunzip(packed: impl Read) -> impl Read {
    Gunzip(Counted { inner: MultiGzDecoder::new(Counted { inner: packed, bytes: 0 }), bytes: 0 })
}

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        limits::check_unpacked(self.0.bytes, self.0.inner.get_ref().bytes).map_err(io::Error::other)?;
        Ok(count)
    }
}
