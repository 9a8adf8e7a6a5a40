//! Finding a period other than the day and the week, in bounded memory.

use foretide_data::fourier;

use crate::event::{DAY, HOUR, MINUTE, SECOND, WEEK};

const BINS: usize = 4096;
/// Doubling this reaches an hour, so that a harmonic of the week can alias only to another.
const NARROWEST: i64 = HOUR >> 10;
/// The search ends when bins this wide are full, after 3.7 years.
const WIDEST: i64 = 8 * HOUR;
/// The spectrum is looked at whenever this many more bins have passed.
const REVIEW_EVERY: usize = 512;
const OVERSAMPLING: usize = 4;
/// A period must have come round this often.
const FEWEST_CYCLES: usize = 8;
/// How many times the median of its neighbours a peak must be. Noise gets there at 2⁻³⁰ of the frequencies.
const CONTRAST: f64 = 30.0;

/// The labels since the stream began, summed in bins that widen as it goes on.
#[derive(Clone, Debug, Default)]
pub(crate) struct Periodogram {
    pub(crate) start: Option<i64>,
    pub(crate) doublings: u8,
    /// The count and the sum of labels.
    pub(crate) bins: Vec<[f64; 2]>,
    pub(crate) reviewed: usize,
}

impl Periodogram {
    fn width(&self) -> i64 {
        NARROWEST << self.doublings
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.bins.len() <= BINS && u32::from(self.doublings) <= (WIDEST / NARROWEST).ilog2()
    }

    #[inline]
    pub(crate) fn add(&mut self, local: i64, label: f64) {
        let elapsed = local.saturating_sub(*self.start.get_or_insert(local)).max(0);
        while elapsed >= self.width() * BINS as i64 {
            if self.width() == WIDEST {
                return;
            }
            let merge = |pair: &[[f64; 2]]| [0, 1].map(|part| pair.iter().map(|bin| bin[part]).sum());
            self.bins = self.bins.chunks(2).map(merge).collect();
            self.doublings += 1;
            self.reviewed /= 2;
        }
        let index = ((elapsed / NARROWEST) >> self.doublings) as usize;
        if index >= self.bins.len() {
            self.bins.resize(index + 1, [0.0; 2]);
        }
        self.bins[index] = [self.bins[index][0] + 1.0, self.bins[index][1] + label];
    }

    /// The strongest period, if there is one and it is time to look again.
    #[inline]
    pub(crate) fn review(&mut self) -> Option<i64> {
        if self.bins.len() < self.reviewed + REVIEW_EVERY {
            return None;
        }
        // Only a few lengths then occur, and each is quick to transform.
        self.reviewed = self.bins.len() / REVIEW_EVERY * REVIEW_EVERY;
        strongest(&self.bins[..self.reviewed], self.width())
    }
}

/// Entry `k` is the power at `k / OVERSAMPLING` cycles in the whole span.
fn spectrum(bins: &[[f64; 2]]) -> Option<Vec<f64>> {
    let [count, sum] = [0, 1].map(|part| bins.iter().map(|bin| bin[part]).sum::<f64>());
    // Means and not sums, or a rhythm in the number of events would pass for one in their labels.
    // An empty bin repeats the one before, since regular gaps would put echoes of every slow cycle at their own rate.
    let mut held = 0.0;
    let mean = |&[events, labels]: &[f64; 2]| {
        if events > 0.0 {
            held = labels / events - sum / count;
        }
        held
    };
    let mut signal: Vec<f64> = bins.iter().map(mean).collect();
    signal.resize(OVERSAMPLING * bins.len(), 0.0);
    let transform = fourier::forward(signal.len());
    let mut spectrum = transform.make_output_vec();
    transform.process(&mut signal, &mut spectrum).ok()?;
    Some(spectrum.iter().map(|amplitude| amplitude.norm_sqr()).collect())
}

fn strongest(bins: &[[f64; 2]], width: i64) -> Option<i64> {
    let power = spectrum(bins)?;
    let span = (bins.len() as i64 * width) as f64;
    let cycles = |k: usize| k as f64 / OVERSAMPLING as f64;
    // Events on a regular grid mirror every peak about half their rate.
    let occupied = bins.iter().filter(|bin| bin[0] > 0.0).count();
    let band = OVERSAMPLING * FEWEST_CYCLES..OVERSAMPLING * occupied / 3;
    let floor = 0.1 * band.clone().map(|k| power[k]).fold(0.0, f64::max);

    let calendar = if span >= (4 * WEEK) as f64 { WEEK } else { DAY } as f64;
    let is_followed = |k: usize| {
        let harmonic = cycles(k) * calendar / span;
        span / cycles(k) > 2.5 * HOUR as f64 && (harmonic - harmonic.round()).abs() * span / calendar < 0.5
    };
    let is_peak = |k: usize| (k - 2 * OVERSAMPLING..k + 2 * OVERSAMPLING).all(|j| power.get(j) <= Some(&power[k]));
    let stands_out = |k: usize| {
        let reach = (k / 2).min(32 * OVERSAMPLING);
        let mut around = power[k - reach..power.len().min(k + reach)].to_vec();
        let middle = around.len() / 2;
        power[k] > CONTRAST * *around.select_nth_unstable_by(middle, f64::total_cmp).1
    };
    let peaks = band.filter(|&k| power[k] > floor && is_peak(k) && !is_followed(k) && stands_out(k));
    let peak = peaks.max_by(|&a, &b| power[a].total_cmp(&power[b]))?;
    // The top of a parabola through the peak and its neighbours.
    let [below, at, above] = [peak - 1, peak, peak + 1].map(|k| power[k]);
    let best = cycles(peak) + (above - below) / (4.0 * at - 2.0 * (below + above)) / OVERSAMPLING as f64;
    Some(roundest(span / best, 0.05 / best))
}

/// The roundest length of time within a relative `tolerance` of `period`.
fn roundest(period: f64, tolerance: f64) -> i64 {
    let rounded = [DAY, HOUR, MINUTE, SECOND].map(|unit| (period / unit as f64).round() as i64 * unit);
    rounded.into_iter().find(|&round| (round as f64 / period - 1.0).abs() <= tolerance).unwrap_or(period as i64)
}
