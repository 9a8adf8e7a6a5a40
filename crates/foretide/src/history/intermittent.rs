//! Recognising intermittent demand: sales that are often zero, at times that neither the season nor the step before tells.

use super::{History, Track};

/// The newest rows that are judged, and the fewest.
const ROWS: usize = 400;
const FEWEST_ROWS: usize = 12;
/// Syntetos and Boylan's cut-off: on average over 1.32 steps from one sale to the next.
const FEWEST_ZEROS: f64 = 1.0 - 1.0 / 1.32;
/// The law of errors is too coarse for a greater share.
const MOST_ZEROS: f64 = 0.95;
/// Zeros are haphazard if rows a step or a season apart differ in them at least this share as often as by chance.
const HAPHAZARD: f64 = 0.5;
/// "Lately" is the mean of two averages, which fade over so many rows.
const MEMORIES: [f64; 2] = [20.0, 100.0];
/// A table is one of intermittent demand if at least one series in this many is.
const ONE_SERIES_IN: usize = 20;

pub(crate) struct Intermittent {
    /// The mean sale at a step, and the share of steps without one, lately.
    pub(crate) rate: f64,
    pub(crate) zeros: f64,
    pub(crate) is_count: bool,
}

impl Intermittent {
    pub(crate) fn of(track: &Track, season: usize) -> Option<Self> {
        let newest = track.believed_in(track.end() - ROWS as i64..track.end());
        if !newest.clone().any(|value| value == 0.0) || newest.clone().any(|value| value < 0.0) {
            return None;
        }
        // Zeros before the first sale are no demand at all.
        let values = Vec::from_iter(newest.skip_while(|&value| value == 0.0));
        let zeros = values.iter().filter(|&&value| value == 0.0).count() as f64 / values.len() as f64;
        let is_haphazard = |lag: usize| {
            let differ = values.iter().zip(&values[lag..]).filter(|(a, b)| (**a == 0.0) != (**b == 0.0)).count();
            differ as f64 >= HAPHAZARD * 2.0 * zeros * (1.0 - zeros) * (values.len() - lag) as f64
        };
        let mut lags = [1, season].into_iter().filter(|&lag| 2 * lag <= values.len());
        if values.len() < FEWEST_ROWS || zeros < FEWEST_ZEROS || !lags.all(is_haphazard) {
            return None;
        }
        let lately = |measure: fn(f64) -> f64| {
            let average = |memory: f64| {
                let kept = 1.0 - memory.recip();
                let add = |(sum, weight), &value| (kept * sum + measure(value), kept * weight + 1.0);
                let (sum, weight) = values.iter().fold((0.0, 0.0), add);
                sum / weight
            };
            MEMORIES.map(average).iter().sum::<f64>() / MEMORIES.len() as f64
        };
        let is_count = values.iter().all(|value| value.fract() == 0.0);
        Some(Self {
            rate: lately(|value| value),
            zeros: lately(|value| f64::from(value == 0.0)).min(MOST_ZEROS),
            is_count,
        })
    }

    /// Whether a table holds enough such series for its forecasts to be means.
    pub(crate) fn abound_in(history: &History) -> bool {
        let count = history.tracks().iter().filter(|track| Self::of(track, history.season()).is_some()).count();
        count * ONE_SERIES_IN >= history.tracks().len()
    }
}
