//! Fixed linear maps of a window, as constant matrices, and window normalisation.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;

use foretide_nn::{Matrix, Param, Tape, Var, Weights, kernels};

use super::constant;
use crate::history::Batch;

fn angle(bin: usize, step: usize, length: usize) -> f64 {
    TAU * (bin * step % length) as f64 / length as f64
}

/// The first `bins` of the unscaled real DFT of `length` values, real parts then imaginary parts. Only the first `rows`
/// values are read; the rest are taken as zero.
pub(super) fn dft(rows: usize, length: usize, bins: usize) -> Arc<Matrix> {
    constant(rows, 2 * bins, |step, col| {
        let angle = angle(col % bins, step, length);
        (if col < bins { angle.cos() } else { -angle.sin() }) as f32
    })
}

/// The first `cols` values of the inverse of [`dft`], with the higher bins at zero, times `gain`.
pub(super) fn inverse_dft(bins: usize, length: usize, cols: usize, gain: f64) -> Arc<Matrix> {
    constant(2 * bins, cols, |row, step| {
        let bin = row % bins;
        // Every bin but the first and the Nyquist stands for its mirror image too.
        let copies = if bin == 0 || 2 * bin == length { 1.0 } else { 2.0 };
        let angle = angle(bin, step, length);
        (gain * copies / length as f64 * if row < bins { angle.cos() } else { -angle.sin() }) as f32
    })
}

/// The real matrix that multiplies complex rows as the complex matrix `u` does. Each row of either holds its real
/// parts and then its imaginary parts.
pub(super) fn complex_matrix(tape: &mut Tape<'_>, u: Param) -> Var {
    let u = tape.param(u);
    let turned = tape.times_i(u);
    tape.stack(u, turned)
}

pub(super) fn identity(weights: &mut Weights, name: &str, size: usize) -> Param {
    weights.declare(name, (size, size), |row, col| f32::from(row == col))
}

/// The mean of the 25 values around each, with the ends repeated.
pub(super) struct MovingAverage {
    matrix: Arc<Matrix>,
    transposed: Arc<Matrix>,
}

impl MovingAverage {
    const REACH: usize = 12;

    pub(super) fn new(length: usize) -> Self {
        let share = |from: usize, to: usize| {
            let sources = (to..=to + 2 * Self::REACH).map(|i| i.saturating_sub(Self::REACH).min(length - 1));
            let near = from.abs_diff(to) <= Self::REACH;
            if near {
                sources.filter(|&source| source == from).count() as f32 / (2 * Self::REACH + 1) as f32
            } else {
                0.0
            }
        };
        Self {
            matrix: constant(length, length, share),
            transposed: constant(length, length, |to, from| share(from, to)),
        }
    }

    /// The map whose matrix is the transpose of this one's.
    pub(super) fn transposed(self) -> Self {
        Self { matrix: self.transposed, transposed: self.matrix }
    }

    pub(super) fn apply(&self, tape: &mut Tape<'_>, x: Var) -> Var {
        let matrix = tape.constant(&self.matrix);
        let transposed = tape.constant(&self.transposed);
        tape.banded_product(x, matrix, transposed, Self::REACH)
    }
}

/// Runs `model` on each row's standardised values, and maps its output back. The variance is over `divisor`.
pub(super) fn normalised(
    tape: &mut Tape<'_>,
    x: Var,
    divisor: usize,
    model: impl FnOnce(&mut Tape<'_>, Var) -> Var,
) -> Var {
    let [standard, means, deviations] = tape.standardise(x, divisor);
    let y = model(tape, standard);
    tape.scale_rows(y, deviations, Some(means))
}

/// The normalisation of each window, for a model that may go without.
#[derive(Clone, Copy)]
pub(super) struct WindowScale {
    pub(super) standard: Var,
    /// The means and the deviations.
    moments: Option<[Var; 2]>,
}

impl WindowScale {
    pub(super) fn of(tape: &mut Tape<'_>, x: Var, normalises: bool) -> Self {
        let Some([standard, moments @ ..]) = normalises.then(|| tape.standardise(x, x.cols())) else {
            return Self { standard: x, moments: None };
        };
        Self { standard, moments: Some(moments) }
    }

    pub(super) fn undo(self, tape: &mut Tape<'_>, y: Var) -> Var {
        self.moments.map_or(y, |[means, deviations]| tape.scale_rows(y, deviations, Some(means)))
    }
}

/// The cycles whose phases a network may read: the day, the week and the year.
pub(super) const PHASES: usize = 3;

/// The centred phases of some steps, counted from the origin, of the first so many windows. A row is a step of a window.
pub(super) fn phases(tape: &mut Tape<'_>, batch: Batch<'_>, windows: usize, steps: Range<i64>) -> Var {
    let count = (steps.end - steps.start) as usize;
    tape.fill(windows * count, PHASES, |_, out| {
        for (window, out) in batch.windows.iter().zip(out.chunks_exact_mut(count * PHASES)) {
            let phases = batch.history.layout().calendar.phases(window.origin + steps.start, count);
            out.iter_mut().zip(phases.as_flattened()).for_each(|(out, phase)| *out = phase - 0.5);
        }
    })
}

/// Turns rows that are in so many `groups` inside out: rows by channel become rows by window, and the reverse.
pub(super) fn regrouped(tape: &mut Tape<'_>, x: Var, groups: usize) -> Var {
    let size = x.rows() / groups;
    tape.gather(x, Vec::from_iter((0..x.rows()).map(|row| row % groups * size + row / groups)))
}

/// Each window less its centre and over its scale, then those centres and scales. The centre is the mean of the last
/// season, and the scale is the mean distance from it.
pub(crate) fn centre_and_scale(tape: &mut Tape<'_>, x: Var, batch: Batch<'_>) -> [Var; 3] {
    let rows = x.rows();
    let cols = x.cols();
    let last = batch.history.season().max(3).min(cols);
    let centres = tape.fill(rows, 1, |tape, out| {
        for (out, window) in out.iter_mut().zip(tape.value(x).chunks_exact(cols)) {
            *out = window[cols - last..].iter().sum::<f32>() / last as f32;
        }
    });
    let scales = tape.fill(rows, 1, |tape, out| {
        let windows = tape.value(x).chunks_exact(cols).zip(tape.value(centres));
        for ((out, (window, &centre)), (track, _)) in out.iter_mut().zip(windows).zip(batch.rows()) {
            *out = kernels::distance(window, centre) / cols as f32 + 0.05 * track.unit;
        }
    });
    let standard = tape.fill(rows, cols, |tape, out| {
        for (row, (out, window)) in out.chunks_exact_mut(cols).zip(tape.value(x).chunks_exact(cols)).enumerate() {
            let centre = tape.value(centres)[row];
            let inverse = tape.value(scales)[row].recip();
            out.iter_mut().zip(window).for_each(|(out, x)| *out = (x - centre) * inverse);
        }
    });
    [standard, centres, scales]
}
