//! An average of Holt–Winters smoothers, refitted for every forecast.
//!
//! ```text
//! e = y − (ℓ + φb + s)        ℓ ← ℓ + φb + αe        b ← φb + αβe        s ← s + (1 − α)γe
//! ```
//!
//! No parameter is optimised. A fixed grid of smoothers runs side by side in vector lanes, on the values and on their
//! logarithms, with and without a season. Their forecasts are averaged with weights that follow their likelihoods. That
//! takes microseconds, needs no stored state, and is steadier on short series than picking one smoother.

use foretide_nn::kernels::{self, vectorise};

use super::naive;
use crate::history::Track;

const ALPHAS: [f32; 8] = [0.02, 0.06, 0.12, 0.22, 0.35, 0.55, 0.78, 1.0];
/// β, φ, the share of the overall slope that b starts at, and the prior cost in units of log likelihood.
const TRENDS: [[f32; 4]; 6] = [
    [0.0, 1.0, 0.0, 0.0],
    [0.0, 1.0, 0.5, 0.0],
    [0.0, 1.0, 1.0, 1.0],
    [0.04, 0.98, 1.0, 1.5],
    [0.15, 0.92, 0.5, 1.5],
    [0.4, 0.8, 0.0, 2.0],
];
const GAMMAS: [f32; 3] = [0.0, 0.15, 0.4];
const LANES: usize = ALPHAS.len() * TRENDS.len();
/// Likelihoods are flattened by this power, since no smoother is the true model.
const TEMPER: f32 = 0.5;
/// A smoother this far below the best score has no weight to speak of.
const NEGLIGIBLE: f32 = 8.0;

type Lanes = [f32; LANES];

/// How many rows a forecast reads.
pub(crate) fn lookback(seasons: &[usize]) -> usize {
    let season = seasons.iter().rfind(|&&season| season <= LONGEST_SEASON).unwrap_or(&1);
    (season * if *season < 100 { 6 } else { 4 }).max(144)
}

const LONGEST_SEASON: usize = 340;

/// The longest season that `rows` show at least twice.
pub(super) fn usable_season(seasons: &[usize], rows: usize) -> usize {
    seasons.iter().copied().rfind(|&season| season <= LONGEST_SEASON && rows >= 2 * season).unwrap_or(1)
}

/// The mean departure from the centred moving average at each place in the season, and the share of it that is signal.
pub(super) fn seasonal_profile(values: &[f32], season: usize) -> Vec<f32> {
    let (mut sums, mut counts, mut squares) = (vec![0.0_f32; season], vec![0.0_f32; season], 0.0);
    let (half, mut total) = (season / 2, values[..season].iter().sum::<f32>());
    for (start, place) in (0..values.len() - season).zip((0..season).cycle().skip(half)) {
        let next = total + values[start + season] - values[start];
        let average = if season.is_multiple_of(2) { 0.5 * (total + next) } else { total } / season as f32;
        let departure = values[start + half] - average;
        sums[place] += departure;
        counts[place] += 1.0;
        (total, squares) = (next, squares + departure * departure);
    }
    let mut profile: Vec<f32> = sums.iter().zip(&counts).map(|(sum, count)| sum / count.max(1.0)).collect();
    // James–Stein shrinkage: noise alone would explain one variance for each place.
    let explained: f32 = profile.iter().zip(&sums).map(|(mean, sum)| mean * sum).sum();
    let freedom = counts.iter().sum::<f32>() - season as f32;
    let noise = if freedom > 0.0 { (squares - explained).max(0.0) / freedom * season as f32 } else { 0.2 * explained };
    let (kept, mean) = ((1.0 - noise / explained.max(1e-20)).max(0.0), profile.iter().sum::<f32>() / season as f32);
    profile.iter_mut().for_each(|value| *value = kept * (*value - mean));
    profile
}

/// The grid of smoothers after the last row.
struct Grid {
    /// ℓ + φb.
    level: Lanes,
    /// φb.
    slope: Lanes,
    seasonal: Vec<Lanes>,
    /// Each smoother's tempered log likelihood, less its prior cost.
    score: Lanes,
    logarithmic: bool,
}

#[inline(always)]
fn each(value: impl Fn(usize) -> f32) -> Lanes {
    let mut lanes = [0.0; LANES];
    for (lane, out) in lanes.iter_mut().enumerate() {
        *out = value(lane);
    }
    lanes
}

/// A value for each smoother, from its α and its trend.
#[inline(always)]
fn lanes(value: impl Fn(f32, [f32; 4]) -> f32) -> Lanes {
    each(|lane| value(ALPHAS[lane % ALPHAS.len()], TRENDS[lane / ALPHAS.len()]))
}

impl Grid {
    /// `values` are filled, and `targets` are NaN where they were. `stretch` is the log of the transform's mean slope.
    #[inline(always)]
    fn run(values: &[f32], targets: &[f32], profile: &[f32], gamma: f32, stretch: Option<f32>) -> Self {
        let (len, season) = (values.len(), profile.len());
        let adjusted = |range: std::ops::Range<usize>| {
            let places = profile.iter().cycle().skip(range.start % season);
            values[range.clone()].iter().zip(places).map(|(value, place)| value - place).sum::<f32>()
                / range.len() as f32
        };
        let (third, opening) = (len.div_ceil(3), len.div_ceil(4).min(8));
        let overall = (adjusted(len - third..len) - adjusted(0..third)) / (len - third).max(1) as f32;
        let (phi, slope_gain) = (lanes(|_, trend| trend[1]), lanes(|a, trend| a * trend[0] * trend[1]));
        let level_gain = lanes(|a, trend| a + a * trend[0] * trend[1]);
        let (seasonal_gain, first) = (lanes(|a, _| (1.0 - a) * gamma), adjusted(0..opening));
        // Keeping ℓ + φb and φb, which the next row needs, shortens the chain of operations from one row to the next.
        let mut slope = lanes(|_, trend| trend[1] * trend[2] * overall);
        let mut level = lanes(|_, trend| first + trend[2] * overall * (trend[1] - (opening + 1) as f32 / 2.0));
        let mut seasonal: Vec<Lanes> = profile.iter().map(|&value| [value; LANES]).collect();
        let (mut errors, mut count, mut place) = ([0.0; LANES], 0.0, 0);
        for (&value, target) in values.iter().zip(targets) {
            let s = &mut seasonal[place];
            let error: Lanes = if target.is_nan() { [0.0; LANES] } else { each(|lane| value - s[lane] - level[lane]) };
            // On a constant stretch the slope would decay into the slow subnormal range, but for this trace.
            let damped = each(|lane| phi[lane] * slope[lane] + 1e-15);
            level = each(|lane| level[lane] + damped[lane] + level_gain[lane] * error[lane]);
            slope = each(|lane| damped[lane] + slope_gain[lane] * error[lane]);
            *s = each(|lane| s[lane] + seasonal_gain[lane] * error[lane]);
            errors = each(|lane| errors[lane] + error[lane].abs());
            (count, place) = (count + f32::from(!target.is_nan()), if place + 1 == season { 0 } else { place + 1 });
        }
        seasonal.rotate_left(place);
        // The profile was fitted to these very rows, which flatters it by about half a unit for each place.
        let flattery = if season > 1 { 0.5 * season as f32 } else { 0.0 };
        let cost = lanes(|_, trend| trend[3]);
        let mut logs = each(|lane| errors[lane] + 1e-6);
        kernels::logarithm(&mut logs);
        let likelihood = |lane: usize| count * (stretch.unwrap_or(0.0) - logs[lane]) - flattery;
        let score = each(|lane| TEMPER * likelihood(lane) - cost[lane]);
        Self { level, slope, seasonal, score, logarithmic: stretch.is_some() }
    }

    /// Writes the mean forecast of its smoothers, and returns their total weight.
    #[inline(always)]
    fn forecast(mut self, best: f32, out: &mut [f32]) -> f32 {
        let (weights, phi) = (self.score.map(|score| (score - best).exp()), lanes(|_, trend| trend[1]));
        let total: f32 = weights.iter().sum();
        for (out, seasonal) in out.iter_mut().zip(self.seasonal.iter().cycle()) {
            let mut sums = [0.0; 16];
            for lane in 0..LANES {
                sums[lane % 16] += weights[lane] * (self.level[lane] + seasonal[lane]);
                self.slope[lane] *= phi[lane];
                self.level[lane] += self.slope[lane];
            }
            *out = sums.iter().sum::<f32>() / total;
        }
        total
    }
}

/// The logarithm of a positive series' values over their mean, as a map of the scaled values.
#[derive(Clone, Copy)]
pub(super) struct Logarithm {
    centre: f32,
    /// The distance from `centre` down to the series' zero, in scaled units.
    height: f32,
}

impl Logarithm {
    pub(super) fn of(track: &Track, values: &[f32]) -> Option<Self> {
        let centre = values.iter().sum::<f32>() / values.len() as f32;
        let height = centre + (track.mean / track.deviation) as f32;
        let positive = values.iter().fold(true, |positive, value| positive & (value - centre > -0.98 * height));
        // Far from zero, the logarithm is as good as linear.
        (positive && (1e-6..300.0).contains(&height)).then_some(Self { centre, height })
    }

    pub(super) fn apply(self, values: &[f32]) -> Vec<f32> {
        let mut ratios = Vec::from_iter(values.iter().map(|value| (1.0 + (value - self.centre) / self.height).max(1e-6)));
        kernels::logarithm(&mut ratios);
        ratios
    }

    pub(super) fn undo(self, value: f32) -> f32 {
        self.centre + self.height * value.min(10.0).exp_m1()
    }
}

pub(crate) fn forecast(track: &Track, origin: i64, seasons: &[usize], out: &mut [f32]) {
    let (values, targets) = track.before(origin, lookback(seasons));
    let first = targets.iter().position(|target| !target.is_nan()).unwrap_or(values.len());
    let (values, targets) = (&values[first..], &targets[first..]);
    if values.len() < 3 {
        return naive::forecast(track, origin, 1, out);
    }
    let (season, logarithm) = (usable_season(seasons, values.len()), Logarithm::of(track, values));
    let logs: Option<Vec<f32>> = logarithm.map(|log| log.apply(values));
    let stretch =
        logarithm.zip(logs.as_ref()).map(|(log, logs)| -log.height.ln() - logs.iter().sum::<f32>() / logs.len() as f32);
    vectorise(
        #[inline(always)]
        || {
            let peak = |grid: &Grid| grid.score.iter().copied().fold(f32::MIN, f32::max);
            let (mut grids, mut scales) = (Vec::new(), Vec::new());
            for (values, stretch) in [(values, None)].into_iter().chain(logs.as_deref().map(|logs| (logs, stretch))) {
                let profile = if season > 1 { seasonal_profile(values, season) } else { vec![0.0] };
                let grid = Grid::run(values, targets, &profile, if season > 1 { GAMMAS[1] } else { 0.0 }, stretch);
                scales.push((values, stretch, profile, peak(&grid)));
                grids.push(grid);
            }
            // A scale that has clearly lost with one seasonal gain is not tried with the others.
            let bar = grids.iter().map(peak).fold(f32::MIN, f32::max) - 1.5 * NEGLIGIBLE;
            for (values, stretch, profile, _) in scales.iter().filter(|scale| season > 1 && scale.3 > bar) {
                for (profile, gamma) in [(&[0.0][..], 0.0), (profile, GAMMAS[0]), (profile, GAMMAS[2])] {
                    grids.push(Grid::run(values, targets, profile, gamma, *stretch));
                }
            }
            let best = grids.iter().map(peak).fold(f32::MIN, f32::max);
            let (mut part, mut total) = (vec![0.0; out.len()], 0.0);
            out.fill(0.0);
            for grid in grids.into_iter().filter(|grid| peak(grid) > best - NEGLIGIBLE) {
                let undo = logarithm.filter(|_| grid.logarithmic);
                let weight = grid.forecast(best, &mut part);
                for (out, &value) in out.iter_mut().zip(&part) {
                    *out += weight * undo.map_or(value, |log| log.undo(value));
                }
                total += weight;
            }
            out.iter_mut().for_each(|out| *out /= total);
        },
    );
}
