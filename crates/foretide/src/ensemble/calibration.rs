//! How large the errors are, from rows that the models had not seen.
//!
//! An error is divided by four scales: the window's own spread on that side, and a factor each for its step, its place in
//! the season and its series. What is left is pooled in one histogram. Each factor has a part that fades, so coverage
//! recovers after a shift.

use crate::history::History;

const BINS: usize = 256;
/// Standardised errors fade after about this much evidence from each series.
const MEMORY: f32 = 400.0;
/// The evidence that the starting shape is worth.
const PRIOR: f32 = 4.0;
/// A few lopsided errors are more often a passing trend than skew, so symmetry is worth this much evidence.
const SYMMETRY: f32 = 50.0;
/// A window whose errors are this many times the usual is a break, such as a launch, which says little of other windows.
const BREAK: f32 = 8.0;
/// Errors on new rows are larger than those on the held-back ones by up to this share.
const OPTIMISM: f32 = 0.1;
/// One error counts for at most this many usual ones in a factor.
const LARGEST_ERROR: f32 = 6.0;
/// The same in the factors of the steps, before it is known what is usual.
const LARGEST_FIRST_ERROR: f32 = 30.0;
/// A season is cut into at most this many phases.
const MOST_PHASES: usize = 48;
/// The first steps of a longer horizon have a further factor for the phase of their origin, since a jump that is about
/// to come shows most in them.
const NEAR_STEPS: usize = 2;
/// How errors grow is judged by changes over this many steps, in so many of the newest rows of so many series.
const GROWTH_LAG: usize = 4;
const GROWTH_ROWS: usize = 64;
const GROWTH_SERIES: usize = 64;
const RANDOM_WALK: f64 = 0.5;
const LEAST_GROWTH: f64 = 0.1;
/// The correlation of neighbouring errors before any evidence, and the most that is believed.
const PRIOR_CORRELATION: f32 = 0.5;
const MOST_CORRELATION: f32 = 0.99;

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

/// 0 for the first step, 1 for the next two, 2 for the next four, and so on.
fn octave(step: usize) -> usize {
    (step + 1).ilog2() as usize
}

/// How much a window counts, if its errors are so many times the usual.
fn relevance(size: f32) -> f32 {
    BREAK / size.max(BREAK)
}

/// A fading mean of the sizes of errors, which starts at 1.
#[derive(Clone, Copy, Default)]
pub(crate) struct ErrorFactor {
    pub(super) total: f32,
    pub(super) evidence: f32,
}

impl ErrorFactor {
    /// The evidence that a series' factor fades over, and a phase's for each series.
    const SERIES_MEMORY: f32 = 16.0;
    const PHASE_MEMORY: f32 = 100.0;
    /// The evidence that the starting value is worth.
    const BACKING: f32 = 6.0;

    fn value(self) -> f32 {
        (self.total + Self::BACKING) / (self.evidence + Self::BACKING)
    }

    fn add(&mut self, size: f32, evidence: f32, memory: f32) {
        let kept = memory / (memory + evidence);
        *self = Self { total: kept * self.total + evidence * size, evidence: kept * self.evidence + evidence };
    }
}

/// One window's combined forecast, beside what happened.
#[derive(Clone, Copy)]
pub(crate) struct Residuals<'a> {
    pub(crate) origin: i64,
    pub(crate) forecast: &'a [f32],
    /// Below the forecast, and then above it.
    pub(crate) spreads: &'a [f32],
    pub(crate) targets: &'a [f32],
}

impl Residuals<'_> {
    /// Each observed step, with its error over the spread on the side where it fell.
    fn relative(self) -> impl Iterator<Item = (usize, f32)> + Clone {
        let errors = self.targets.iter().zip(self.forecast).map(|(target, forecast)| target - forecast).enumerate();
        let spread = move |step: usize, error: f32| self.spreads[step + usize::from(error > 0.0) * self.forecast.len()];
        errors.filter(|(_, error)| !error.is_nan()).map(move |(step, error)| (step, error / spread(step, error)))
    }
}

fn mean_size(errors: impl Iterator<Item = (usize, f32)>) -> f32 {
    let (total, count) = errors.fold((0.0, 0.0_f32), |(total, count), (_, error)| (total + error.abs(), count + 1.0));
    total / count.max(1.0)
}

/// Fading sums over windows of the means of their squeezed errors u, of u², and of products of two.
#[derive(Clone, Copy, Default)]
pub(super) struct Dependence {
    pub(super) evidence: f32,
    pub(super) values: f32,
    pub(super) squares: f32,
    pub(super) neighbours: f32,
    pub(super) all_pairs: f32,
}

impl Dependence {
    fn add(&mut self, errors: &[(usize, f32)], evidence: f32, kept: f32) {
        let count = errors.len() as f32;
        let squeezed = errors.iter().map(|(_, error)| squeeze(*error));
        let sum: f32 = squeezed.clone().sum();
        let squares: f32 = squeezed.clone().map(|u| u * u).sum();
        let neighbours: f32 = squeezed.clone().zip(squeezed.skip(1)).map(|(a, b)| a * b).sum();
        self.evidence = kept * self.evidence + evidence;
        self.values = kept * self.values + evidence * sum / count;
        self.squares = kept * self.squares + evidence * squares / count;
        self.neighbours = kept * self.neighbours + evidence * neighbours / (count - 1.0);
        self.all_pairs = kept * self.all_pairs + evidence * (sum * sum - squares) / (count * (count - 1.0));
    }
}

/// The mean correlation of a window's errors at neighbouring steps, and at any two.
pub(crate) struct Correlations {
    pub(crate) neighbours: f32,
    pub(crate) all_pairs: f32,
}

/// The quantiles of the standardised errors, with the median held at zero.
pub(crate) struct ErrorQuantiles {
    /// The counts below each edge of the histogram.
    below: Vec<f64>,
    /// How far the histogram's asymmetry is believed.
    skew: f32,
}

impl ErrorQuantiles {
    fn observed(&self, probability: f64) -> f32 {
        let wanted = probability * self.below[BINS];
        let bin = self.below[1..BINS].partition_point(|&below| below <= wanted);
        let within = (wanted - self.below[bin]) / (self.below[bin + 1] - self.below[bin]).max(f64::MIN_POSITIVE);
        bin_edge(bin as f32 + within.clamp(0.0, 1.0) as f32)
    }

    pub(crate) fn at(&self, probability: f64) -> f32 {
        let own = self.observed(probability);
        let mirrored = -self.observed(1.0 - probability);
        let error = own + 0.5 * (1.0 - self.skew) * (mirrored - own);
        if probability < 0.5 { error.min(0.0) } else { error.max(0.0) }
    }
}

#[derive(Clone)]
pub(crate) struct Calibration {
    pub(super) by_step: Vec<f32>,
    /// How the steps have fared since the fit, against one another: one for each doubling of the distance.
    pub(super) by_octave: Vec<ErrorFactor>,
    pub(crate) season: usize,
    /// It is empty if there is no season.
    pub(super) by_phase: Vec<ErrorFactor>,
    /// It is also empty if the horizon is short.
    pub(super) near_by_phase: Vec<ErrorFactor>,
    pub(super) histogram: Vec<f32>,
    /// What a unit of evidence adds to the histogram. It grows so that old counts fade without being touched.
    pub(super) boost: f32,
    /// The evidence that symmetry is worth.
    pub(super) symmetry: f32,
    pub(super) dependence: Dependence,
}

/// The power of the step by which errors are expected to grow: ½ for a random walk, and less where changes undo each other.
fn growth(history: &History) -> f64 {
    let mut near = 0.0;
    let mut far = 0.0;
    let mut count = 0.0;
    for track in history.tracks().iter().take(GROWTH_SERIES) {
        let (values, _) = track.before(track.end(), GROWTH_ROWS);
        for rows in values.windows(GROWTH_LAG + 1) {
            near += f64::from((rows[1] - rows[0]).abs() / track.unit);
            far += f64::from((rows[GROWTH_LAG] - rows[0]).abs() / track.unit);
            count += 1.0;
        }
    }
    let observed = (far / near).max(1.0).log(GROWTH_LAG as f64).min(RANDOM_WALK);
    ((count * observed + RANDOM_WALK) / (count + 1.0)).max(LEAST_GROWTH)
}

/// The mean size of the errors at each step, pooled with its neighbours'.
fn step_factors(horizon: usize, growth: f64, windows: &[Residuals<'_>]) -> Vec<f32> {
    let sizes = Vec::from_iter(windows.iter().map(|window| mean_size(window.relative())));
    let mut sorted = sizes.clone();
    sorted.sort_unstable_by(f32::total_cmp);
    let usual = sorted.get(sorted.len() / 2).map_or(1.0, |median| median.max(1.0));
    // Both are running totals, so that any range of steps is one difference.
    let mut sums = vec![0.0_f64; horizon + 1];
    let mut counts = vec![0.0_f64; horizon + 1];
    for (window, size) in windows.iter().zip(sizes) {
        let weight = relevance(size / usual);
        for (step, error) in window.relative() {
            sums[step + 1] += f64::from(weight * error.abs().min(LARGEST_FIRST_ERROR));
            counts[step + 1] += f64::from(weight);
        }
    }
    for step in 1..=horizon {
        sums[step] += sums[step - 1];
        counts[step] += counts[step - 1];
    }
    // Each step is backed by the step before, widened by the `growth`.
    // Where changes undo each other, the first error is smaller than a change too: by √2 for pure noise.
    let mut expected = 2_f64.powf(growth - RANDOM_WALK);
    let factor = |step: usize| {
        let first = step - step / 4;
        let end = horizon.min(step + step / 4 + 1);
        let backing = if step == 0 { 1.0 } else { 3.0 * (end - first) as f64 };
        let factor = (sums[end] - sums[first] + backing * expected) / (counts[end] - counts[first] + backing);
        expected = factor * ((step + 2) as f64 / (step + 1) as f64).powf(growth);
        factor.max(1e-6) as f32
    };
    (0..horizon).map(factor).collect()
}

impl Calibration {
    /// Takes the factor of each step from some windows, which are still to be [observed](Self::observe).
    pub(super) fn new(horizon: usize, history: &History, windows: &[Residuals<'_>]) -> Self {
        let season = history.season();
        // A Laplace law, which has a mean size of 1, stands in until there are errors enough.
        let laplace = |z: f32| if z < 0.0 { 0.5 * z.exp() } else { 1.0 - 0.5 * (-z).exp() };
        let mass = |bin: usize| PRIOR * (laplace(bin_edge(bin as f32 + 1.0)) - laplace(bin_edge(bin as f32)));
        let by_phase = vec![ErrorFactor::default(); if season > 1 { season.min(MOST_PHASES) } else { 0 }];
        Self {
            by_step: step_factors(horizon, growth(history), windows),
            by_octave: Vec::new(),
            season,
            near_by_phase: if horizon > 2 * NEAR_STEPS { by_phase.clone() } else { Vec::new() },
            by_phase,
            histogram: (0..BINS).map(mass).collect(),
            boost: 1.0,
            symmetry: SYMMETRY,
            dependence: Dependence::default(),
        }
    }

    /// Call it once the held-back windows are observed. Those chose the weights and stopped the training, so the errors on
    /// new rows are larger, and the more so the more the series wander.
    pub(super) fn allow_for_optimism(&mut self, history: &History) {
        let share_of_prior = PRIOR * self.boost / self.histogram.iter().sum::<f32>();
        let allowance = OPTIMISM * (1.0 - share_of_prior) * (growth(history) / RANDOM_WALK) as f32;
        self.by_step.iter_mut().for_each(|factor| *factor *= 1.0 + allowance);
        self.by_octave = vec![ErrorFactor::default(); octave(self.by_step.len() - 1) + 1];
    }

    pub(super) fn is_consistent(&self, horizon: usize) -> bool {
        self.by_step.len() == horizon && self.histogram.len() == BINS && (1..1 << 40).contains(&self.season)
    }

    fn phase(&self, origin: i64, step: usize) -> usize {
        (origin + step as i64).rem_euclid(self.season as i64) as usize * self.by_phase.len() / self.season
    }

    /// The factors of the octaves, with a mean of 1 over the steps. It is for the series' own factors to set the level.
    fn tilts(&self) -> Vec<f32> {
        let value = |step: usize| self.by_octave.get(octave(step)).map_or(1.0, |factor| factor.value());
        let steps = 0..self.by_step.len();
        let mean = steps.clone().map(value).sum::<f32>() / steps.len() as f32;
        steps.map(|step| value(step) / mean).collect()
    }

    /// The scale that all series share at a step.
    fn shared_factor(&self, origin: i64, step: usize) -> f32 {
        let phase = self.phase(origin, step);
        let near = self.near_by_phase.get(self.phase(origin, 0)).filter(|_| step < NEAR_STEPS);
        self.by_phase
            .get(phase)
            .into_iter()
            .chain(near)
            .fold(self.by_step[step], |scale, factor| scale * factor.value())
    }

    /// Counts the errors of one window of one of so many `series`.
    pub(crate) fn observe(&mut self, own: &mut ErrorFactor, window: Residuals<'_>, evidence: f32, series: usize) {
        let factor = own.value();
        let origin = window.origin;
        let horizon = window.forecast.len() as f32;
        let tilts = self.tilts();
        let scale = |step: usize| factor * tilts[step] * self.shared_factor(origin, step);
        let standardise = |(step, error): (usize, f32)| (step, error / scale(step));
        let errors = Vec::from_iter(window.relative().map(standardise));
        let each = relevance(mean_size(errors.iter().copied())) * evidence / horizon;
        let counted = each * errors.len() as f32;
        let origin_phase = self.phase(origin, 0);
        for &(step, error) in &errors {
            let bin = (0.5 * (squeeze(error) + 1.0) * BINS as f32) as usize;
            self.histogram[bin.min(BINS - 1)] += each * self.boost;
            let phase = self.phase(origin, step);
            // Windows overlap, and a factor counts each target about half, however many of them forecast it.
            let spacing = each * horizon * horizon.sqrt();
            let near = self
                .near_by_phase
                .get_mut(origin_phase)
                .filter(|_| step < NEAR_STEPS)
                .map(|near| (near, NEAR_STEPS as f32));
            let memory = ErrorFactor::PHASE_MEMORY * series as f32;
            let size = error.abs().min(LARGEST_ERROR);
            for (factor, steps) in self.by_phase.get_mut(phase).map(|all| (all, horizon)).into_iter().chain(near) {
                factor.add(factor.value() * size, 0.5 * (spacing / steps).min(1.0), memory);
            }
            if let Some(factor) = self.by_octave.get_mut(octave(step)) {
                factor.add(tilts[step] * size, 0.5 * spacing.min(1.0) / (1 << octave(step)) as f32, memory);
            }
        }
        let size = mean_size(errors.iter().map(|&(step, error)| (step, error.abs().min(LARGEST_ERROR))));
        own.add(factor * size, counted, ErrorFactor::SERIES_MEMORY);

        let growth = (counted / (MEMORY * series as f32)).exp();
        if errors.len() > 1 {
            self.dependence.add(&errors, counted, growth.recip());
        }
        self.boost *= growth;
        if self.boost > 1e6 {
            self.histogram.iter_mut().for_each(|count| *count /= self.boost);
            self.boost = 1.0;
        }
    }

    pub(crate) fn quantiles(&self) -> ErrorQuantiles {
        let mut below = vec![0.0; BINS + 1];
        (0..BINS).for_each(|bin| below[bin + 1] = below[bin] + f64::from(self.histogram[bin]));
        let evidence = below[BINS] as f32 / self.boost;
        ErrorQuantiles { below, skew: evidence / (evidence + self.symmetry) }
    }

    pub(crate) fn correlations(&self) -> Correlations {
        let Dependence { evidence, values, squares, neighbours, all_pairs } = self.dependence;
        let offset = values * values / evidence.max(f32::MIN_POSITIVE);
        let believed = |products: f32| {
            let observed = (products - offset) / (squares - offset).max(f32::MIN_POSITIVE);
            let blend = (evidence * observed + PRIOR * PRIOR_CORRELATION) / (evidence + PRIOR);
            if blend.is_finite() { blend.clamp(0.0, MOST_CORRELATION) } else { PRIOR_CORRELATION }
        };
        Correlations { neighbours: believed(neighbours), all_pairs: believed(all_pairs) }
    }

    /// The size of one standardised error at each step, from a window's spreads on one side. After a `silence` of so many
    /// steps, each lies that much further from what was seen.
    pub(crate) fn scales(&self, own: ErrorFactor, origin: i64, silence: usize, spreads: &[f32]) -> Vec<f32> {
        let tilts = self.tilts();
        let scale = |(step, spread): (usize, &f32)| {
            let further = self.by_step[(step + silence).min(spreads.len() - 1)] / self.by_step[step];
            spread * own.value() * tilts[step] * self.shared_factor(origin, step) * further.max(1.0)
        };
        spreads.iter().enumerate().map(scale).collect()
    }
}
