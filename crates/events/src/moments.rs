//! A running mean and deviation.

/// Welford's recurrence.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moments {
    pub count: u64,
    pub mean: f64,
    pub(crate) squares: f64,
}

impl Moments {
    #[inline]
    pub(crate) fn add(&mut self, value: f64) {
        self.count += 1;
        let error = value - self.mean;
        self.mean += error / self.count as f64;
        self.squares += error * (value - self.mean);
    }

    #[inline]
    pub(crate) fn deviation(&self) -> f64 {
        (self.squares / self.count.max(1) as f64).sqrt()
    }

    /// How many deviations `value` is above the mean, or zero while nothing has varied.
    #[inline]
    pub(crate) fn standardise(&self, value: f64) -> f64 {
        if self.squares > 0.0 { (value - self.mean) / self.deviation() } else { 0.0 }
    }
}
