//! One event, as the learners see it.

pub(crate) const SECOND: i64 = 1_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;
pub(crate) const WEEK: i64 = 7 * DAY;

/// When an event happened, in microseconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Time {
    /// Absolute time, which orders events and ages what was learned.
    pub instant: i64,
    /// The local clock, from a Monday's midnight, which gives the phase.
    pub local: i64,
}

/// The value of one feature.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Cell {
    Missing,
    Number(f64),
    /// The hash of a category's name.
    Category(u64),
}

/// What is predicted, and so how a score becomes a prediction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Link {
    Logistic,
    Identity,
}

impl Link {
    /// The expected label. For both links, the label minus this is the loss's downward slope.
    #[inline]
    pub(crate) fn mean(self, score: f32) -> f32 {
        match self {
            Self::Logistic => 1.0 / (1.0 + (-score.clamp(-16.0, 16.0)).exp()),
            Self::Identity => score,
        }
    }

    /// The loss's curvature where the expected label is `mean`.
    #[inline]
    pub(crate) fn curvature(self, mean: f32) -> f32 {
        match self {
            Self::Logistic => mean * (1.0 - mean),
            Self::Identity => 1.0,
        }
    }
}

/// Combines two keys. Saved learners depend on it, so it must never change.
#[inline]
pub(crate) fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x9e37_79b9_7f4a_7c15) * u128::from(b ^ 0xd1b5_4a32_d192_ed03);
    (product >> 64) as u64 ^ product as u64
}
