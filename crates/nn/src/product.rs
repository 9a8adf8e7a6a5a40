//! Matrix products: which kernel takes one, and how its factors are cut and packed so that they stay in cache.

use std::ops::Range;

use rayon::prelude::*;

use crate::kernels::{LANES, Tiles, dot_products};
use crate::matrix::{Real, View, ViewMut};

/// Whether a result replaces its destination or is added to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    /// `out = result`
    Replace,
    /// `out += result`
    Add,
}

/// A panel of the right factor is read once for each tile, so it takes half of the smallest L1 cache.
const PANEL_BYTES: usize = 16 << 10;
/// But a tile's sums are loaded and stored once for each panel, which a shallower one would not repay.
const SHALLOWEST_PANEL: usize = 96;
/// A block of the left factor is read once for each panel, so it must stay in the smallest L2 cache, of 256 KB.
const BLOCK_BYTES: usize = 192 << 10;
/// A right factor up to this size stays in the L1 cache as it is.
const IN_PLACE_BYTES: usize = 24 << 10;
/// A left factor with fewer rows or columns than this does too little work to repay packing.
const SIDE_TO_PACK: usize = 32;
/// Strips from which a transposed block is read often enough to repay packing it.
const STRIPS_TO_PACK: usize = 6;
/// Multiplications up to which a plain loop is faster than padding a narrow product to a vector.
const TINY: usize = 128;
/// Multiplications from which work repays waking other threads, and moving its operands to their caches.
pub(crate) const PARALLEL_WORK: usize = 1 << 24;

/// Writes `a · b` to `out` on the calling thread.
///
/// # Panics
/// If the shapes disagree.
pub fn multiply(out: ViewMut<'_>, a: View<'_>, b: View<'_>, write: Write) {
    product(out, a, b, write);
}

/// [`multiply`] in either precision.
pub(crate) fn product<T: Real>(out: ViewMut<'_, T>, a: View<'_, T>, b: View<'_, T>, write: Write) {
    assert!(
        (out.rows, out.cols, a.cols) == (a.rows, b.cols, b.rows),
        "product of {}×{} and {}×{} into {}×{}",
        a.rows,
        a.cols,
        b.rows,
        b.cols,
        out.rows,
        out.cols
    );
    let tiles = Tiles::exact();
    let is_thin = a.rows.min(b.cols) < 2 * LANES && a.cols >= 4 * tiles.lanes;
    let suits_tiles = b.col_step == 1 && b.cols >= tiles.lanes;
    if a.col_step == 1 && b.row_step == 1 && is_thin && !suits_tiles {
        dot_products(out, a, b, write);
    } else if b.cols >= tiles.lanes {
        in_blocks(tiles, out, a, b, write);
    } else if a.rows * a.cols * b.cols > TINY {
        widened(tiles, out, a, b, write);
    } else {
        entry_by_entry(out, a, b, write);
    }
}

/// Cuts `0..len` into the fewest parts of at most `most`, as equal as can be and with the longer ones last.
fn evenly(len: usize, most: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
    let parts = len.div_ceil(most);
    (0..parts).map(move |part| part * len / parts..(part + 1) * len / parts)
}

/// `a · b` for a `b` at least one vector wide.
pub(crate) fn in_blocks<T: Real>(
    tiles: Tiles<T>,
    mut out: ViewMut<'_, T>,
    a: View<'_, T>,
    b: View<'_, T>,
    write: Write,
) {
    let Tiles { lanes, vectors, multiply } = tiles;
    let width = lanes * vectors;
    if b.col_step == 1 && (a.rows.min(a.cols) < SIDE_TO_PACK || b.rows * b.row_step * size_of::<T>() <= IN_PLACE_BYTES)
    {
        return multiply(out, a, b, write);
    }
    let strips = evenly(b.cols.div_ceil(lanes), vectors).map(|part| part.start * lanes..b.cols.min(part.end * lanes));
    let packs_panels = b.col_step != 1 || b.row_step > width;
    let packs_blocks = a.col_step != 1 && strips.len() >= STRIPS_TO_PACK && a.rows >= SIDE_TO_PACK;
    let deepest = a.cols.min((PANEL_BYTES / size_of::<T>() / width).max(SHALLOWEST_PANEL));
    // An odd number of cache lines keeps the rows of a block from competing for the same few places in the cache.
    let block_step = deepest.next_multiple_of(LANES) | LANES;
    let tallest = a.rows.min(BLOCK_BYTES / size_of::<T>() / block_step);
    let panel_len = if packs_panels { (deepest * width).next_multiple_of(LANES) } else { 0 };
    let block_len = if packs_blocks { tallest * block_step } else { 0 };

    let mut scratch = T::take_scratch(panel_len + block_len);
    let (panel_space, block_space) = scratch.split_at_mut(panel_len);
    for depths in evenly(a.cols, deepest) {
        let write = if depths.start == 0 { write } else { Write::Add };
        for rows in evenly(a.rows, tallest) {
            let block = a.rows(rows.clone()).cols(depths.clone());
            let block = if packs_blocks { block.copied_to(block_space, block_step) } else { block };
            for cols in strips.clone() {
                let panel = b.rows(depths.clone()).cols(cols.clone());
                let panel = if packs_panels { panel.copied_to(panel_space, width) } else { panel };
                multiply(out.reborrow().rows(rows.clone()).cols(cols), block, panel, write);
            }
        }
    }
    T::give_scratch(scratch);
}

/// `a · b` for a `b` narrower than a vector, which is padded to one.
fn widened<T: Real>(tiles: Tiles<T>, out: ViewMut<'_, T>, a: View<'_, T>, b: View<'_, T>, write: Write) {
    let lanes = tiles.lanes;
    let mut scratch = T::take_scratch((b.rows + a.rows) * lanes);
    let (padded, result) = scratch.split_at_mut(b.rows * lanes);
    padded.fill(T::default());
    b.copied_to(padded, lanes);
    (tiles.multiply)(ViewMut::new(result, a.rows, lanes), a, View::new(padded, b.rows, lanes), Write::Replace);
    write_entries(out, write, |row, col| result[row * lanes + col]);
    T::give_scratch(scratch);
}

fn entry_by_entry<T: Real>(out: ViewMut<'_, T>, a: View<'_, T>, b: View<'_, T>, write: Write) {
    write_entries(out, write, |row, col| (0..a.cols).map(|k| a.at(row, k) * b.at(k, col)).sum());
}

fn write_entries<T: Real>(out: ViewMut<'_, T>, write: Write, entry: impl Fn(usize, usize) -> T) {
    for (row, line) in out.values.chunks_mut(out.row_step).take(out.rows).enumerate() {
        for (col, old) in line[..out.cols].iter_mut().enumerate() {
            *old = if write == Write::Add { *old + entry(row, col) } else { entry(row, col) };
        }
    }
}

/// The liberties that a tape may take with [`multiply`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Multiplier {
    /// Whether the rows of the result are shared among threads, when there is enough work to wake them.
    pub(crate) is_parallel: bool,
    /// Whether the factors are rounded to `bfloat16`, where the processor and the sizes make that faster.
    pub(crate) is_rough: bool,
}

impl Multiplier {
    pub(crate) fn multiply(self, out: ViewMut<'_>, a: View<'_>, b: View<'_>, write: Write) {
        if !self.is_parallel || a.rows * a.cols * b.cols < PARALLEL_WORK {
            return self.on_this_thread(out, a, b, write);
        }
        let share = out.rows.div_ceil(rayon::current_num_threads());
        let ViewMut { values, rows, cols, row_step } = out;
        values.par_chunks_mut(share * row_step).take(rows.div_ceil(share)).enumerate().for_each(|(part, values)| {
            let range = part * share..rows.min((part + 1) * share);
            self.on_this_thread(ViewMut { values, rows: range.len(), cols, row_step }, a.rows(range), b, write);
        });
    }

    fn on_this_thread(self, out: ViewMut<'_>, a: View<'_>, b: View<'_>, write: Write) {
        #[cfg(target_arch = "x86_64")]
        if self.is_rough
            && a.rows.min(a.cols).min(b.cols) >= 3 * LANES
            && let Some(bfloat) = crate::kernels::Bfloat::detect()
        {
            return bfloat.product(out, a, b, write);
        }
        multiply(out, a, b, write);
    }
}
