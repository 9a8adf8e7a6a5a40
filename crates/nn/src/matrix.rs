//! Row-major `f32` matrices, and strided views into them.

use std::cell::Cell;
use std::ops::{Deref, Range};
use std::thread::LocalKey;

use aligned_vec::{AVec, ConstAlign};
use fearless_simd::SimdFloatElement;
use serde::{Deserialize, Serialize};

use crate::kernels::copy;

/// Storage that starts on a cache line, so that no vector load straddles two.
pub type Buffer<T = f32> = AVec<T, ConstAlign<64>>;

/// `f32` or `f64`.
pub(crate) trait Real: SimdFloatElement + 'static {
    /// Each thread's room for packed factors.
    fn scratch() -> &'static LocalKey<Cell<Buffer<Self>>>;

    /// At least `len` stale values, to be given back.
    fn take_scratch(len: usize) -> Buffer<Self> {
        let mut buffer = Self::scratch().replace(Buffer::new(64));
        if buffer.len() < len {
            buffer.resize(len, Self::default());
        }
        buffer
    }

    fn give_scratch(buffer: Buffer<Self>) {
        Self::scratch().set(buffer);
    }
}

macro_rules! real {
    ($($type:ty),*) => {$(
        impl Real for $type {
            fn scratch() -> &'static LocalKey<Cell<Buffer<Self>>> {
                thread_local!(static SCRATCH: Cell<Buffer<$type>> = Cell::new(Buffer::new(64)));
                &SCRATCH
            }
        }
    )*};
}

real!(f32, f64);

/// A buffer of so many zeros.
pub fn zeroed(len: usize) -> Buffer {
    Buffer::from_iter(64, std::iter::repeat_n(0.0, len))
}

/// A matrix as a file holds it, whose shape may not agree with its values.
#[derive(Deserialize)]
pub(crate) struct Unchecked<V> {
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    pub(crate) values: V,
}

impl<T, V: Deref<Target = [T]>> Unchecked<V> {
    pub(crate) fn checked(self) -> Result<Self, &'static str> {
        let is_consistent = !self.values.is_empty() && self.rows.checked_mul(self.cols) == Some(self.values.len());
        if is_consistent { Ok(self) } else { Err("a matrix is misshapen") }
    }
}

impl TryFrom<Unchecked<Buffer>> for Matrix {
    type Error = &'static str;

    fn try_from(stored: Unchecked<Buffer>) -> Result<Self, Self::Error> {
        stored.checked().map(|Unchecked { rows, cols, values }| Self { rows, cols, values })
    }
}

/// An owned row-major matrix.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<Buffer>")]
pub struct Matrix {
    rows: usize,
    cols: usize,
    values: Buffer,
}

impl Matrix {
    /// A matrix whose entry at each `(row, col)` is given by `entry`.
    pub fn from_fn(rows: usize, cols: usize, mut entry: impl FnMut(usize, usize) -> f32) -> Self {
        let mut values = Vec::with_capacity(rows * cols);
        (0..rows).for_each(|row| values.extend((0..cols).map(|col| entry(row, col))));
        Self::from_slice(rows, cols, &values)
    }

    /// A copy of row-major `values`.
    pub fn from_slice(rows: usize, cols: usize, values: &[f32]) -> Self {
        assert_eq!(values.len(), rows * cols, "values for a {rows}×{cols} matrix");
        Self { rows, cols, values: Buffer::from_slice(64, values) }
    }

    /// Rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.cols)
    }

    /// The entries, row after row.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The whole matrix as a view.
    pub fn view(&self) -> View<'_> {
        View::new(&self.values, self.rows, self.cols)
    }
}

/// A borrowed matrix with any strides. Every entry is known to lie inside `values`.
#[derive(Clone, Copy, Debug)]
pub struct View<'a, T = f32> {
    pub(crate) values: &'a [T],
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    pub(crate) row_step: usize,
    pub(crate) col_step: usize,
}

impl<'a, T: Copy> View<'a, T> {
    /// Reads the start of `values` as a row-major matrix.
    pub fn new(values: &'a [T], rows: usize, cols: usize) -> Self {
        Self { values: &values[..rows * cols], rows, cols, row_step: cols, col_step: 1 }
    }

    /// The transpose, without a copy.
    #[must_use]
    pub fn t(self) -> Self {
        Self { rows: self.cols, cols: self.rows, row_step: self.col_step, col_step: self.row_step, ..self }
    }

    /// A non-empty range of rows.
    #[must_use]
    pub fn rows(self, range: Range<usize>) -> Self {
        assert!(range.start < range.end && range.end <= self.rows, "rows {range:?} of {}", self.rows);
        Self { values: &self.values[range.start * self.row_step..], rows: range.len(), ..self }
    }

    /// A non-empty range of columns.
    #[must_use]
    pub fn cols(self, range: Range<usize>) -> Self {
        self.t().rows(range).t()
    }

    /// One entry.
    pub fn at(self, row: usize, col: usize) -> T {
        self.values[row * self.row_step + col * self.col_step]
    }

    /// A copy in `space`, whose contiguous rows start `row_step` apart.
    pub(crate) fn copied_to(self, space: &mut [T], row_step: usize) -> View<'_, T>
    where
        T: Real,
    {
        copy(self, ViewMut::new(space, self.rows, row_step).cols(0..self.cols));
        View::new(space, self.rows, row_step).cols(0..self.cols)
    }
}

/// A mutably borrowed matrix with contiguous rows. Every entry is known to lie inside `values`.
#[derive(Debug)]
pub struct ViewMut<'a, T = f32> {
    pub(crate) values: &'a mut [T],
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    pub(crate) row_step: usize,
}

impl<'a, T> ViewMut<'a, T> {
    /// Treats the start of `values` as a row-major matrix.
    pub fn new(values: &'a mut [T], rows: usize, cols: usize) -> Self {
        Self { values: &mut values[..rows * cols], rows, cols, row_step: cols }
    }

    /// A non-empty range of columns.
    #[must_use]
    pub fn cols(self, range: Range<usize>) -> Self {
        assert!(range.start < range.end && range.end <= self.cols, "columns {range:?} of {}", self.cols);
        Self { values: &mut self.values[range.start..], cols: range.len(), ..self }
    }

    /// A non-empty range of rows.
    pub(crate) fn rows(self, range: Range<usize>) -> Self {
        assert!(range.start < range.end && range.end <= self.rows, "rows {range:?} of {}", self.rows);
        Self { values: &mut self.values[range.start * self.row_step..], rows: range.len(), ..self }
    }

    pub(crate) fn reborrow(&mut self) -> ViewMut<'_, T> {
        ViewMut { values: self.values, rows: self.rows, cols: self.cols, row_step: self.row_step }
    }
}

impl ViewMut<'_> {
    /// Overwrites every entry with that of `source`.
    pub(crate) fn copy_from(self, source: View<'_>) {
        copy(source, self);
    }
}
