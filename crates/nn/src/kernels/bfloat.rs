//! Products of factors rounded to `bfloat16`, which AVX-512 BF16 multiplies at twice the speed of `f32`.
//!
//! Two rounded numbers fill the place of one `f32`. So each factor's inner dimension is folded in half, and the usual
//! tiles run on the result with an instruction that sums both products of a pair. The sums stay in `f32`.
#![allow(unsafe_code, reason = "the portable vector types lack the instruction")]

use std::arch::asm;
use std::arch::x86_64::__m512;
use std::cell::RefCell;
use std::sync::LazyLock;

use fearless_simd::prelude::*;
use fearless_simd::{Avx512, f32x16};

use super::tiles::{Product, Tiles, cover, widest};
use super::{LANES, Vector, lanewise, level};
use crate::matrix::{View, ViewMut};
use crate::product::{Write, in_blocks};
use crate::tape::{Block, Workspace};

thread_local!(static SPACE: RefCell<Workspace> = RefCell::default());

/// Proof that the processor has the instruction.
#[derive(Clone, Copy)]
pub(crate) struct Bfloat(());

impl Bfloat {
    pub(crate) fn detect() -> Option<Self> {
        static IS_ALLOWED: LazyLock<bool> = LazyLock::new(|| std::env::var_os("FORETIDE_NO_BF16").is_none());
        (level().as_avx512().is_some() && is_x86_feature_detected!("avx512bf16") && *IS_ALLOWED).then_some(Self(()))
    }

    /// `a · b`, for a `b` with at least 16 columns.
    pub(crate) fn product(self, out: ViewMut<'_>, a: View<'_>, b: View<'_>, write: Write) {
        SPACE.with_borrow_mut(|space| {
            let left = Folded::new(a.t(), space);
            let right = Folded::new(b, space);
            let tiles = Tiles { lanes: LANES, vectors: widest::<Avx512>(), multiply: multiply_pairs };
            in_blocks(tiles, out, left.view().t(), right.view(), write);
            [left, right].into_iter().for_each(|folded| space.give(folded.block));
        });
    }
}

fn multiply_pairs(out: ViewMut<'_>, a: View<'_>, b: View<'_>, write: Write) {
    let simd = level().as_avx512().expect("only a `Bfloat` leads here");
    cover(simd, Product { out, a, b, write }, add_pairs);
}

#[inline]
#[target_feature(enable = "avx512f")]
fn dot_of_pairs(a: __m512, b: __m512, mut sum: __m512) -> __m512 {
    // SAFETY: it touches only these registers, and only a `Bfloat` leads here.
    unsafe {
        asm!("vdpbf16ps {}, {}, {}", inout(zmm_reg) sum, in(zmm_reg) a, in(zmm_reg) b, options(pure, nomem, nostack))
    };
    sum
}

#[inline(always)]
fn add_pairs(a: f32x16<Avx512>, b: f32x16<Avx512>, sum: f32x16<Avx512>) -> f32x16<Avx512> {
    // SAFETY: the vectors' token proves AVX-512.
    unsafe { dot_of_pairs(a.into(), b.into(), sum.into()) }.simd_into(a.simd)
}

/// A matrix with the lower half of its rows paired with the upper half, stored the same way round as its source.
struct Folded {
    block: Block,
    lines: usize,
    length: usize,
    /// Whether its lines are columns.
    is_turned: bool,
}

impl Folded {
    fn new(source: View<'_>, space: &mut Workspace) -> Self {
        let (half, is_turned) = (source.rows.div_ceil(2), source.col_step != 1);
        let (lines, length) = if is_turned { (source.cols, half) } else { (half, source.cols) };
        let mut block = space.take(lines * length.next_multiple_of(LANES));
        fold(if is_turned { source.t() } else { source }, is_turned, &mut block);
        Self { block, lines, length, is_turned }
    }

    fn stored(&self) -> View<'_> {
        View::new(&self.block, self.lines, self.length.next_multiple_of(LANES)).cols(0..self.length)
    }

    fn view(&self) -> View<'_> {
        if self.is_turned { self.stored().t() } else { self.stored() }
    }
}

vectorised! {
    /// Pairs the two halves of each contiguous row if `within_rows`, and otherwise the two halves of the rows. What an
    /// odd size leaves over is paired with zero. Rows of `out` are padded to whole vectors.
    fn fold(simd; source: View<'_>, within_rows: bool, out: &mut [f32]) {
        #[inline(always)]
        fn rounded<S: Simd>(x: Vector<S>) -> S::u32s {
            x.bitcast::<S::u32s>() + 0x8000
        }
        let row = |row: usize| if row < source.rows { &source.values[row * source.row_step..][..source.cols] } else { &[] };
        let length = if within_rows { source.cols.div_ceil(2) } else { source.cols };
        for (line, out) in out.chunks_exact_mut(length.next_multiple_of(LANES)).enumerate() {
            let (low, high) = if within_rows { row(line).split_at(length) } else { (row(line), row(line + source.rows.div_ceil(2))) };
            let ((low, alone), (out, rest)) = (low.split_at(high.len()), out[..length].split_at_mut(high.len()));
            lanewise(simd, [low, high], [out], #[inline(always)] |[low, high], _| {
                [((rounded::<S>(low) >> 16) | (rounded::<S>(high) & 0xffff_0000)).bitcast()]
            });
            rest.iter_mut().zip(alone).for_each(|(out, x)| *out = f32::from_bits(x.to_bits().wrapping_add(0x8000) >> 16));
        }
    }
}
