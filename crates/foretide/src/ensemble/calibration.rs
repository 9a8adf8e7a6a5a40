//! Prediction intervals from errors on rows that the models had not seen.
//!
//! An error is divided by three scales: the window's own spread on that side, a factor for its step, and a factor for
//! its series. What is left is pooled in one histogram, whose quantiles give the bounds at any level. The series'
//! factors and the histogram both fade, so coverage recovers after a shift.

const BINS: usize = 256;
/// Standardised errors fade after about this many, and after at least this much evidence from each series.
const MEMORY: f32 = 400.0;
/// The evidence that the starting shape is worth.
const PRIOR: f32 = 4.0;

/// Squeezes the real line into (−1, 1), finely near zero.
fn squeeze(z: f32) -> f32 {
    z / (2.0 + z.abs())
}

fn unsqueeze(place: f32) -> f32 {
    2.0 * place / (1.0 - place.abs()).max(1.0 / BINS as f32)
}

fn bin_edge(bin: f32) -> f32 {
    unsqueeze(2.0 * bin / BINS as f32 - 1.0)
}

/// The share of its standardised errors that a series has been making lately.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stretch {
    pub(super) total: f32,
    pub(super) evidence: f32,
}

impl Stretch {
    /// The evidence that it fades over, and the evidence that its starting value of 1 is worth.
    const MEMORY: f32 = 16.0;
    const BACKING: f32 = 6.0;

    fn factor(self) -> f32 {
        (self.total + Self::BACKING) / (self.evidence + Self::BACKING)
    }
}

/// Each observed step, with its error over the spread on the side where it fell.
fn relative_errors<'a>(
    mixed: &'a [f32],
    spreads: &'a [f32],
    targets: &'a [f32],
) -> impl Iterator<Item = (usize, f32)> + 'a {
    let errors = targets.iter().zip(mixed).map(|(target, forecast)| target - forecast).enumerate();
    errors
        .filter(|(_, error)| !error.is_nan())
        .map(|(step, error)| (step, error / spreads[step + usize::from(error > 0.0) * mixed.len()]))
}

#[derive(Clone)]
pub(crate) struct Calibration {
    pub(super) by_step: Vec<f32>,
    pub(super) histogram: Vec<f32>,
    /// What a unit of evidence adds to the histogram. It grows so that old counts fade without being touched.
    pub(super) boost: f32,
}

impl Calibration {
    /// Takes the factor of each step from some windows, each a mixed forecast, its spreads and its targets.
    pub(super) fn new<'a>(horizon: usize, windows: impl Iterator<Item = [&'a [f32]; 3]>) -> Self {
        let (mut sums, mut counts) = (vec![0.0_f64; horizon + 1], vec![0.0_f64; horizon + 1]);
        for (step, error) in windows.flat_map(|[mixed, spreads, targets]| relative_errors(mixed, spreads, targets)) {
            sums[step + 1] += f64::from(error.abs().min(30.0));
            counts[step + 1] += 1.0;
        }
        for step in 1..=horizon {
            (sums[step], counts[step]) = (sums[step] + sums[step - 1], counts[step] + counts[step - 1]);
        }
        // Each step is pooled with its neighbours, and backed by the step before, widened as a random walk's would be.
        let mut expected = 1.0;
        let factor = |step: usize| {
            let (first, end) = (step - step / 4, horizon.min(step + step / 4 + 1));
            let backing = if step == 0 { 1.0 } else { 3.0 * (end - first) as f64 };
            let factor = (sums[end] - sums[first] + backing * expected) / (counts[end] - counts[first] + backing);
            expected = factor * ((step + 2) as f64 / (step + 1) as f64).sqrt();
            factor.max(1e-6) as f32
        };
        // A Laplace law, which has a mean size of 1, stands in until there are errors enough.
        let laplace = |z: f32| if z < 0.0 { 0.5 * z.exp() } else { 1.0 - 0.5 * (-z).exp() };
        let mass = |bin: usize| PRIOR * (laplace(bin_edge(bin as f32 + 1.0)) - laplace(bin_edge(bin as f32)));
        Self { by_step: (0..horizon).map(factor).collect(), histogram: (0..BINS).map(mass).collect(), boost: 1.0 }
    }

    pub(super) fn is_whole(&self, horizon: usize) -> bool {
        self.by_step.len() == horizon && self.histogram.len() == BINS
    }

    /// Counts the errors of one window of one of so many `series`.
    pub(crate) fn observe(
        &mut self,
        stretch: &mut Stretch,
        [mixed, spreads, targets]: [&[f32]; 3],
        evidence: f32,
        series: usize,
    ) {
        let (factor, each) = (stretch.factor(), evidence / mixed.len() as f32);
        let (mut total, mut counted) = (0.0, 0.0);
        for (step, error) in relative_errors(mixed, spreads, targets) {
            let z = error / self.by_step[step];
            let bin = (0.5 * (squeeze(z / factor) + 1.0) * BINS as f32) as usize;
            self.histogram[bin.min(BINS - 1)] += each * self.boost;
            // One wild error may widen the series' intervals only so far.
            (total, counted) = (total + each * z.abs().min(6.0 * factor), counted + each);
        }
        let kept = (-counted / Stretch::MEMORY).exp();
        *stretch = Stretch { total: kept * stretch.total + total, evidence: kept * stretch.evidence + counted };
        self.boost *= (counted / (MEMORY * series as f32)).exp();
        if self.boost > 1e6 {
            self.histogram.iter_mut().for_each(|count| *count /= self.boost);
            self.boost = 1.0;
        }
    }

    fn quantile(&self, share: f64) -> f32 {
        let mut left = share * self.histogram.iter().copied().map(f64::from).sum::<f64>();
        for (bin, count) in self.histogram.iter().copied().map(f64::from).enumerate() {
            if left < count {
                return bin_edge(bin as f32 + (left / count) as f32);
            }
            left -= count;
        }
        bin_edge(BINS as f32)
    }

    /// How many standardised errors below and above the forecast the bounds of a `level` in percent lie.
    pub(crate) fn reaches(&self, level: f64) -> [f32; 2] {
        let tail = 0.5 - level / 200.0;
        [self.quantile(tail).min(0.0), self.quantile(1.0 - tail).max(0.0)]
    }

    /// The size of one standardised error at each step, from a window's spreads on one side.
    pub(crate) fn sizes<'a>(&'a self, stretch: Stretch, spreads: &'a [f32]) -> impl Iterator<Item = f32> + 'a {
        let factor = stretch.factor();
        spreads.iter().zip(&self.by_step).map(move |(spread, by_step)| spread * by_step * factor)
    }
}
