//! The mean and deviation by which a series is standardised.

#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub(super) mean: f64,
    pub(super) deviation: f64,
}

impl Scale {
    /// `None` unless the values vary.
    pub(super) fn of(values: impl Iterator<Item = f64> + Clone) -> Option<Self> {
        // Measuring from the first value, in units of the widest swing, survives values near the ends of `f64`.
        let first = values.clone().next()?;
        let (count, swing) =
            values.clone().fold((0.0, 0.0_f64), |(n, swing), x| (n + 1.0, swing.max((x - first).abs())));
        if !swing.is_normal() {
            return None;
        }
        let (sum, squares) = values.map(|x| (x - first) / swing).fold((0.0, 0.0), |(a, b), x| (a + x, b + x * x));
        let mean = sum / count;
        Some(Self { mean: first + swing * mean, deviation: swing * (squares / count - mean * mean).sqrt() })
    }
}
