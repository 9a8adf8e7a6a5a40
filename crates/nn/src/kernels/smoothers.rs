//! Many Holt–Winters smoothers side by side, one in each vector lane.

use fearless_simd::prelude::*;

use super::{LANES, Vector, load, splat, store};

/// Enough vectors to hide the latency of the recurrence, and few enough for its state to stay in registers.
const VECTORS: usize = 3;
/// How many smoothers there are.
pub const SMOOTHERS: usize = VECTORS * LANES;

/// A number for each smoother.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Bank(pub [f32; SMOOTHERS]);

/// What each error adds to the state, and the share of its slope that a smoother keeps from step to step.
pub struct Gains {
    /// Added to the level.
    pub level: Bank,
    /// Added to the slope.
    pub slope: Bank,
    /// Added to the present place in the season.
    pub season: Bank,
    /// Kept of the slope.
    pub damping: Bank,
}

/// The smoothers' state. The next value is forecast as `level + seasonal[0]`.
pub struct Smoothers {
    /// The level at the next step.
    pub level: Bank,
    /// The rise into the next step.
    pub slope: Bank,
    /// The departure from the level at each coming place in the season.
    pub seasonal: Vec<Bank>,
    /// The sum of the absolute errors so far.
    pub errors: Bank,
}

/// On a constant stretch the slope would decay into the slow subnormal range, but for this trace.
const TRACE: f32 = 1e-15;

vectorised! {
    /// Takes each of `values` in turn. One that is NaN has no error.
    pub fn smooth(simd; state: &mut Smoothers, gains: &Gains, values: &[f32]) {
        for first in (0..SMOOTHERS).step_by(VECTORS * S::f32s::LEN) {
            smooth_some(simd, state, gains, values, first);
        }
        let turned = values.len() % state.seasonal.len();
        state.seasonal.rotate_left(turned);
    }
}

/// Runs the [`VECTORS`] vectors of smoothers from the `first` on.
#[inline(always)]
fn smooth_some<S: Simd>(simd: S, state: &mut Smoothers, gains: &Gains, values: &[f32], first: usize) {
    assert!(first <= SMOOTHERS - VECTORS * S::f32s::LEN);
    macro_rules! of {
        ($bank:expr, $vector:expr) => {
            load::<S, Vector<S>>(simd, &$bank.0[first + $vector * S::f32s::LEN..])
        };
    }
    let mut level = [of!(state.level, 0), of!(state.level, 1), of!(state.level, 2)];
    let mut slope = [of!(state.slope, 0), of!(state.slope, 1), of!(state.slope, 2)];
    let mut errors = [of!(state.errors, 0), of!(state.errors, 1), of!(state.errors, 2)];
    for turn in values.chunks(state.seasonal.len()) {
        for (&value, place) in turn.iter().zip(&mut state.seasonal) {
            if value.is_nan() {
                for v in 0..VECTORS {
                    slope[v] = of!(gains.damping, v).mul_add(slope[v], TRACE);
                    level[v] += slope[v];
                }
                continue;
            }
            // The gains are read where they are used, since AVX2 has registers for the state alone.
            for v in 0..VECTORS {
                let seasonal = of!(place, v);
                let error = splat(simd, value) - seasonal - level[v];
                let damped = of!(gains.damping, v).mul_add(slope[v], TRACE);
                level[v] = of!(gains.level, v).mul_add(error, level[v] + damped);
                slope[v] = of!(gains.slope, v).mul_add(error, damped);
                errors[v] += error.abs();
                store::<S, _>(of!(gains.season, v).mul_add(error, seasonal), &mut place.0[first + v * S::f32s::LEN..]);
            }
        }
    }
    for v in 0..VECTORS {
        let at = first + v * S::f32s::LEN;
        store::<S, _>(level[v], &mut state.level.0[at..]);
        store::<S, _>(slope[v], &mut state.slope.0[at..]);
        store::<S, _>(errors[v], &mut state.errors.0[at..]);
    }
}
