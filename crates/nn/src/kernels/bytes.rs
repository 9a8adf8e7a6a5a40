//! Products of factors rounded to bytes, which AVX-512 multiplies at four times the speed of `f32`, and AVX2 at twice.
//!
//! Four bytes fill the place of one `f32`. So the inner dimension shrinks to a quarter, and the usual tiles run on the
//! result with a step that sums the four products. Bytes and whole sums travel in the bits of `f32`s.
#![allow(unsafe_code, reason = "the portable vector types lack the instructions")]

use fearless_simd::prelude::*;

use super::{Vector, lanewise, load, splat, store};
use crate::matrix::{View, ViewMut};
use crate::product::Write;

/// The bytes in an `f32`.
pub(crate) const QUAD: usize = 4;
/// [`spread`] mixes this many rows, in two passes over so many.
pub(crate) const SPREAD: usize = RADIX * RADIX;
const RADIX: usize = 8;
/// Adding 1.5 × 2²³ rounds to a whole number and leaves it in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// The whole numbers that a factor is rounded to: `zero` and up to `reach` on either side.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    pub(crate) zero: f32,
    pub(crate) reach: f32,
}

/// The processor's way to multiply bytes. The left factor is signed, and the right one is not.
#[derive(Clone, Copy)]
pub(crate) struct ByteTiles {
    pub(crate) right: Grid,
    pub(crate) multiply: fn(ViewMut<'_>, View<'_>, View<'_>),
}

impl ByteTiles {
    pub(crate) const LEFT: Grid = Grid { zero: 0.0, reach: 127.0 };

    pub(crate) fn detect() -> Option<Self> {
        match super::level() {
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx512(_) => {
                Some(Self { right: Grid { zero: 128.0, reach: 127.0 }, multiply: x86::on_avx512 })
            }
            // AVX2 adds two products in 16 bits, which leaves room for 7 bits on the right.
            #[cfg(target_arch = "x86_64")]
            fearless_simd::Level::Avx2(_) => {
                Some(Self { right: Grid { zero: 64.0, reach: 63.0 }, multiply: x86::on_avx2 })
            }
            _ => None,
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use fearless_simd::prelude::*;
    use fearless_simd::{Avx2, Avx512, f32x8, f32x16, i32x8, i32x16};

    use super::super::level;
    use super::super::tiles::{Product, cover};
    use super::{View, ViewMut, Write};

    pub(super) fn on_avx512(out: ViewMut<'_>, a: View<'_>, b: View<'_>) {
        #[inline(always)]
        fn add_quads(a: f32x16<Avx512>, b: f32x16<Avx512>, sum: f32x16<Avx512>) -> f32x16<Avx512> {
            let bits = |vector: f32x16<Avx512>| __m512i::from(vector.bitcast::<i32x16<Avx512>>());
            // SAFETY: the vectors' token proves AVX-512 with VNNI.
            let sum: i32x16<Avx512> = unsafe { _mm512_dpbusd_epi32(bits(sum), bits(b), bits(a)) }.simd_into(a.simd);
            sum.bitcast()
        }
        let simd = level().as_avx512().expect("only its detection leads here");
        cover(simd, Product { out, a, b, write: Write::Replace }, add_quads);
    }

    pub(super) fn on_avx2(out: ViewMut<'_>, a: View<'_>, b: View<'_>) {
        #[inline(always)]
        fn add_quads(a: f32x8<Avx2>, b: f32x8<Avx2>, sum: f32x8<Avx2>) -> f32x8<Avx2> {
            let bits = |vector: f32x8<Avx2>| __m256i::from(vector.bitcast::<i32x8<Avx2>>());
            // SAFETY: the vectors' token proves AVX2.
            let quads = unsafe { _mm256_madd_epi16(_mm256_maddubs_epi16(bits(b), bits(a)), _mm256_set1_epi16(1)) };
            let quads: i32x8<Avx2> = quads.simd_into(a.simd);
            (sum.bitcast::<i32x8<Avx2>>() + quads).bitcast()
        }
        let simd = level().as_avx2().expect("only its detection leads here");
        cover(simd, Product { out, a, b, write: Write::Replace }, add_quads);
    }
}

/// The Walsh–Hadamard transform of the first [`RADIX`] of some vectors.
#[inline(always)]
fn butterflies<S: Simd, const N: usize>(mut rows: [Vector<S>; N]) -> [Vector<S>; N] {
    for span in [1, 2, 4] {
        for low in 0..RADIX {
            if low & span == 0 {
                (rows[low], rows[low + span]) = (rows[low] + rows[low + span], rows[low] - rows[low + span]);
            }
        }
    }
    rows
}

/// [`RADIX`] equal parts.
#[inline(always)]
fn parts(values: &mut [f32]) -> [&mut [f32]; RADIX] {
    let mut parts = values.chunks_exact_mut(values.len() / RADIX);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

vectorised! {
    /// Applies the Walsh–Hadamard transform to each [`SPREAD`] rows, and writes the largest size in each column.
    pub(crate) fn spread(simd; values: &mut [f32], largest: &mut [f32]) {
        let cols = largest.len();
        largest.fill(f32::MIN_POSITIVE.sqrt());
        for block in values.chunks_exact_mut(SPREAD * cols) {
            lanewise(simd, [], parts(block), #[inline(always)] |[], rows| butterflies::<S, RADIX>(rows));
            for rows in block.chunks_exact_mut(RADIX * cols) {
                let [a, b, c, d, e, f, g, h] = parts(rows);
                lanewise(simd, [], [a, b, c, d, e, f, g, h, &mut *largest], #[inline(always)] |[], rows| {
                    let mut rows = butterflies::<S, { RADIX + 1 }>(rows);
                    for row in 0..RADIX {
                        rows[RADIX] = rows[RADIX].max(rows[row].abs());
                    }
                    rows
                });
            }
        }
    }
}

vectorised! {
    /// Rounds each column to the grid, in a unit that makes its `largest` value the grid's reach. Each [`QUAD`] rows
    /// become one of `quads`. It turns `largest` into the units, and writes each column's sum in those.
    pub(crate) fn round(simd; values: &[f32], grid: Grid, largest: &mut [f32], quads: &mut [f32], sums: &mut [f32]) {
        let cols = largest.len();
        let rounder = ROUNDER + grid.zero;
        sums.fill(0.0);
        for (block, quads) in values.chunks_exact(SPREAD * cols).zip(quads.chunks_exact_mut(SPREAD / QUAD * cols)) {
            for at in (0..cols).step_by(S::f32s::LEN) {
                let factor = splat(simd, grid.reach) / load::<S, Vector<S>>(simd, &largest[at..]);
                let mut sum: Vector<S> = load(simd, &sums[at..]);
                for (rows, out) in block.chunks_exact(QUAD * cols).zip(quads.chunks_exact_mut(cols)) {
                    let mut quad = S::u32s::splat(simd, 0);
                    for row in 0..QUAD {
                        let rounded = load::<S, Vector<S>>(simd, &rows[row * cols + at..]).mul_add(factor, rounder);
                        sum += rounded - rounder;
                        quad |= (rounded.bitcast::<S::u32s>() & 0xff) << (u8::BITS * row as u32);
                    }
                    store::<S, Vector<S>>(quad.bitcast(), &mut out[at..]);
                }
                store::<S, _>(sum, &mut sums[at..]);
            }
        }
        largest.iter_mut().for_each(|largest| *largest /= grid.reach);
    }
}

/// How the whole sums of one row of a product become values.
#[derive(Clone, Copy, Default)]
pub(crate) struct RowScale {
    /// What the right factor's zero adds to each sum.
    pub(crate) excess: i32,
    pub(crate) unit: f32,
}

vectorised! {
    /// Writes the values of some whole `sums`.
    pub(crate) fn unround(simd; sums: &[f32], rows: &[RowScale], units: &[f32], out: &mut [f32], write: Write) {
        let cols = units.len();
        for ((sums, row), out) in sums.chunks_exact(cols).zip(rows).zip(out.chunks_exact_mut(cols)) {
            for at in (0..cols).step_by(S::f32s::LEN) {
                let whole = load::<S, Vector<S>>(simd, &sums[at..]).bitcast::<S::i32s>() - row.excess;
                let unit = load::<S, Vector<S>>(simd, &units[at..]) * row.unit;
                let old = if write == Write::Add { load(simd, &out[at..]) } else { splat(simd, 0.0) };
                store::<S, _>(whole.to_float::<Vector<S>>().mul_add(unit, old), &mut out[at..]);
            }
        }
    }
}
