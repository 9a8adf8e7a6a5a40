//! Weights rounded to bytes, for inference.
//!
//! A few large entries would leave the others only a few of a byte's 255 values. So both factors are first turned by the
//! Walsh–Hadamard transform along their inner dimension, which evens the entries out and keeps the product.

use crate::kernels::LANES;
use crate::kernels::bytes::{ByteTiles, QUAD, RowScale, SPREAD, round, spread, unround};
use crate::matrix::{Buffer, Real, View, ViewMut, zeroed};
use crate::product::Write;

/// Rows that are rounded together, and rows whose sums wait in the L1 cache to become values.
const ROUNDED_ROWS: usize = 16;
const SUMMED_ROWS: usize = 48;
/// Up to this inner dimension, no sum can overflow.
const DEEPEST: usize = 1 << 15;

/// A left factor in a quarter of the memory. Its products are off by about one percent of their typical size.
pub struct Quantised {
    bytes: ByteTiles,
    cols: usize,
    quads: Buffer,
    scales: Vec<RowScale>,
}

impl Quantised {
    /// Rounds some matrices, set one below the other. It is `None` unless the processor multiplies bytes, and their rows
    /// and columns are multiples of 16 and 64.
    pub fn new(parts: &[View<'_>]) -> Option<Self> {
        let bytes = ByteTiles::detect()?;
        let cols = parts.first()?.cols;
        let suits = |part: &View<'_>| part.cols == cols && part.rows.is_multiple_of(ROUNDED_ROWS);
        if !(parts.iter().all(suits) && cols.is_multiple_of(SPREAD) && cols <= DEEPEST) {
            return None;
        }
        let depth = cols / QUAD;
        let mut quads = zeroed(parts.iter().map(|part| part.rows * depth).sum());
        let mut scales = Vec::new();
        let mut turned = zeroed(cols * ROUNDED_ROWS);
        let mut turned_quads = zeroed(depth * ROUNDED_ROWS);
        let [mut units, mut sums] = [[0.0; ROUNDED_ROWS]; 2];
        let blocks = parts
            .iter()
            .flat_map(|part| (0..part.rows).step_by(ROUNDED_ROWS).map(|first| part.rows(first..first + ROUNDED_ROWS)));
        for (block, quads) in blocks.zip(quads.chunks_exact_mut(ROUNDED_ROWS * depth)) {
            ViewMut::new(&mut turned, cols, ROUNDED_ROWS).copy_from(block.t());
            spread(&mut turned, &mut units);
            round(&turned, ByteTiles::LEFT, &mut units, &mut turned_quads, &mut sums);
            ViewMut::new(quads, ROUNDED_ROWS, depth).copy_from(View::new(&turned_quads, depth, ROUNDED_ROWS).t());
            // Transforming both factors makes the product `SPREAD` times as large.
            let scale = |(unit, sum): (f32, f32)| RowScale {
                excess: sum as i32 * bytes.right.zero as i32,
                unit: unit / SPREAD as f32,
            };
            scales.extend(units.into_iter().zip(sums).map(scale));
        }
        Some(Self { bytes, cols, quads, scales })
    }

    /// Writes its product with `x`, which is spoiled. Each column is rounded apart, so none affects another.
    ///
    /// # Panics
    /// Unless `x` and `out` are row-major matrices of the right heights, and of one width that is a multiple of 16.
    pub fn multiply(&self, out: &mut [f32], x: &mut [f32], write: Write) {
        let width = x.len() / self.cols;
        assert!(width.is_multiple_of(LANES) && x.len() == self.cols * width && out.len() == self.scales.len() * width);
        let depth = self.cols / QUAD;
        let mut scratch = f32::take_scratch((depth + SUMMED_ROWS + 1) * width);
        let (right, rest) = scratch.split_at_mut(depth * width);
        let (sums, units) = rest.split_at_mut(SUMMED_ROWS * width);
        let units = &mut units[..width];
        spread(x, units);
        round(x, self.bytes.right, units, right, &mut sums[..width]);
        let blocks = self.quads.chunks(SUMMED_ROWS * depth).zip(self.scales.chunks(SUMMED_ROWS));
        for ((left, scales), out) in blocks.zip(out.chunks_mut(SUMMED_ROWS * width)) {
            let rows = scales.len();
            let left = View::new(left, rows, depth);
            (self.bytes.multiply)(ViewMut::new(sums, rows, width), left, View::new(right, depth, width));
            unround(sums, scales, units, out, write);
        }
        f32::give_scratch(scratch);
    }
}
