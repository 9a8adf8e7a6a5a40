//! Many Holt–Winters smoothers side by side, one in each vector lane.

use fearless_simd::prelude::*;

use super::{LANES, Lanes, load, store};

/// Enough vectors to hide the latency of the recurrence, and few enough for its state to stay in registers.
const VECTORS: usize = 3;
/// How many smoothers run at once.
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

vectorised! {
    /// Takes each of `values` in turn. One that is NaN has no error.
    pub fn smooth(simd; state: &mut Smoothers, gains: &Gains, values: &[f32]) {
        #[inline(always)]
        fn vectors<S: Simd>(simd: S, bank: &Bank) -> [Lanes<S>; VECTORS] {
            [load(simd, &bank.0), load(simd, &bank.0[LANES..]), load(simd, &bank.0[2 * LANES..])]
        }
        let (mut level, mut slope) = (vectors(simd, &state.level), vectors(simd, &state.slope));
        let (mut errors, period) = (vectors(simd, &state.errors), state.seasonal.len());
        let (to_level, to_slope) = (vectors(simd, &gains.level), vectors(simd, &gains.slope));
        let (to_season, damping) = (vectors(simd, &gains.season), vectors(simd, &gains.damping));
        for turn in values.chunks(period) {
            for (&value, place) in turn.iter().zip(&mut state.seasonal) {
                let (seasonal, value) = (vectors(simd, place), Lanes::splat(simd, value));
                for v in 0..VECTORS {
                    let error = value.simd_eq(value).select(value - seasonal[v] - level[v], Lanes::splat(simd, 0.0));
                    // On a constant stretch the slope would decay into the slow subnormal range, but for this trace.
                    let damped = damping[v].mul_add(slope[v], 1e-15);
                    level[v] = to_level[v].mul_add(error, level[v] + damped);
                    slope[v] = to_slope[v].mul_add(error, damped);
                    errors[v] += error.abs();
                    store(to_season[v].mul_add(error, seasonal[v]), &mut place.0[v * LANES..]);
                }
            }
        }
        for v in 0..VECTORS {
            store(level[v], &mut state.level.0[v * LANES..]);
            store(slope[v], &mut state.slope.0[v * LANES..]);
            store(errors[v], &mut state.errors.0[v * LANES..]);
        }
        state.seasonal.rotate_left(values.len() % period);
    }
}
