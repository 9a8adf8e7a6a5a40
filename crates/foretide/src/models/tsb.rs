//! Teunter, Syntetos and Babai's method for intermittent demand (2011).
//!
//! The chance of a sale and the size of one are smoothed apart, and the forecast is their product. Unlike in Croston's
//! method, the chance falls at every step without a sale, so the forecast of an item that has stopped selling decays.

use super::{Declined, Formula, Inputs};
use crate::history::{History, Track};

/// The gain of both smoothers, in the usual range for slow movers.
const GAIN: f64 = 0.1;
/// Older rows have under a millionth of the weight, unless sales are very rare.
const ROWS: usize = 400;

pub(crate) struct Tsb;

impl Formula for Tsb {
    fn lookback(&self, _: &History) -> usize {
        ROWS
    }

    fn forecast(&self, _: Inputs<'_>, track: &Track, origin: i64, out: &mut [f32]) -> Result<(), Declined> {
        let zero = track.floor();
        if zero == f32::MIN {
            return Err(Declined::Unsuited);
        }
        let sales = track.before(origin, ROWS).0.iter().map(|value| f64::from(value - zero));
        let chance = smoothed(sales.clone().map(|sale| f64::from(sale > 0.0)));
        out.fill(zero + (chance * smoothed(sales.filter(|&sale| sale > 0.0))) as f32);
        Ok(())
    }
}

/// It is the plain mean until there are values enough for the gain.
fn smoothed(values: impl Iterator<Item = f64>) -> f64 {
    values.zip(1_u32..).fold(0.0, |level, (value, count)| level + GAIN.max(1.0 / f64::from(count)) * (value - level))
}
