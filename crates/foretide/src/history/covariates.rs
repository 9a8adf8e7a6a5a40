//! Covariates as numbers that a network can read, each as it was known at the forecast's origin.

use std::collections::BTreeMap;

use foretide_data::{Role, Series};

use super::screen::WILD;
use super::{History, Track};

/// The commonest labels of a category that get a feature each. Rarer and unseen ones share the baseline.
const LABELS: usize = 16;
/// Values of a column that its scale or labels are taken from.
const SAMPLE: usize = 200_000;

#[derive(Clone, Debug)]
pub(super) enum Code {
    Number { mean: f64, deviation: f64 },
    Label(f64),
}

/// One number read from one covariate.
#[derive(Clone, Debug)]
pub(crate) struct Feature {
    pub(crate) column: usize,
    pub(super) code: Code,
}

/// The features of a panel's covariates, by role.
#[derive(Clone, Debug, Default)]
pub(crate) struct Encoder {
    pub(crate) known: Vec<Feature>,
    pub(crate) past: Vec<Feature>,
    pub(crate) constant: Vec<Feature>,
}

impl Encoder {
    /// Learns scales and labels from the rows that have a target, so that future rows play no part.
    pub(crate) fn fit(history: &History) -> Self {
        let mut encoder = Self::default();
        // An odd stride does not fall in step with even seasons.
        let stride = (history.rows() / SAMPLE) | 1;
        for (column, covariate) in history.layout().covariates.iter().enumerate() {
            let values = history.tracks().iter().flat_map(|track| {
                let steps =
                    if covariate.role == Role::Constant { track.start()..track.start() + 1 } else { track.steps() };
                steps.step_by(stride).map(move |step| issued(&track.series, column, step, step.max(track.start() + 1)))
            });
            let values: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
            let codes = if covariate.categorical { labels(&values) } else { Vec::from_iter(number(&values)) };
            let features = match covariate.role {
                Role::Known => &mut encoder.known,
                Role::Past => &mut encoder.past,
                Role::Constant => &mut encoder.constant,
            };
            features.extend(codes.into_iter().map(|code| Feature { column, code }));
        }
        encoder
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.features().next().is_none()
    }

    pub(crate) fn features(&self) -> impl Iterator<Item = &Feature> {
        self.known.iter().chain(&self.past).chain(&self.constant)
    }
}

/// One mistyped price must not set the scale, and so flatten all the real changes.
fn without_wild(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let tail = values.len().div_ceil(100);
    let margin =
        |(low, high): (&f64, &f64)| (low < high).then(|| low - WILD * (high - low)..=high + WILD * (high - low));
    let believed = sorted.get(tail).zip(sorted.iter().nth_back(tail)).and_then(margin);
    values.iter().copied().filter(|value| believed.as_ref().is_none_or(|range| range.contains(value))).collect()
}

fn number(values: &[f64]) -> Option<Code> {
    let values = &without_wild(values);
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let deviation = (values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / count).sqrt();
    // A rare flag has a tiny deviation, which would make each of its events an outlier.
    let swing = values.iter().fold(0.0_f64, |swing, x| swing.max((x - mean).abs()));
    let is_flag = values.iter().all(|&x| x == 0.0 || x == 1.0);
    let varies = values.iter().any(|&x| x != values[0]);
    varies.then_some(Code::Number { mean, deviation: if is_flag { swing / 2.0 } else { deviation } })
}

fn labels(values: &[f64]) -> Vec<Code> {
    let mut counts = BTreeMap::new();
    values.iter().for_each(|label| *counts.entry(label.to_bits()).or_insert(0_usize) += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let kept = if counts.len() > 1 { LABELS } else { 0 };
    counts.into_iter().take(kept).map(|(label, _)| Code::Label(f64::from_bits(label))).collect()
}

/// A covariate's value at `step`, in the latest issue that a forecast from `origin` could have seen.
pub(crate) fn issued(series: &Series, column: usize, step: i64, origin: i64) -> f64 {
    let first = series.vintages.partition_point(|vintage| vintage.step < step);
    let issues = series.vintages[first..].iter().take_while(|vintage| vintage.step == step);
    let mut issues = issues.filter(|vintage| !vintage.values[column].is_nan()).peekable();
    if issues.peek().is_some() {
        return issues.filter(|vintage| vintage.issued < origin).last().map_or(f64::NAN, |issue| issue.values[column]);
    }
    let stored = usize::try_from(step - series.start).ok().and_then(|index| series.covariates[column].get(index));
    stored.copied().unwrap_or(f64::NAN)
}

fn standardised(value: f64, mean: f64, factor: f64) -> f32 {
    (((value - mean) * factor) as f32).clamp(-10.0, 10.0)
}

impl Feature {
    fn encode(&self, value: f64) -> Option<f32> {
        (!value.is_nan()).then(|| match self.code {
            Code::Number { mean, deviation } => standardised(value, mean, deviation.recip()),
            Code::Label(label) => f32::from(value == label),
        })
    }

    /// Writes its values from step `first` on, as known at `origin`. A missing one repeats the one before.
    pub(crate) fn read(&self, track: &Track, first: i64, origin: i64, out: &mut [f32]) {
        self.read_rows(&track.series, first, origin, out);
        track.realignment(origin).into_iter().for_each(|change| change.realign(first, out));
    }

    fn read_rows(&self, series: &Series, first: i64, origin: i64, out: &mut [f32]) {
        let stored = &series.covariates[self.column];
        let mut last = 0.0;
        let span = usize::try_from(first - series.start).ok().and_then(|from| stored.get(from..from + out.len()));
        if let (Some(span), &Code::Number { mean, deviation }, []) = (span, &self.code, &series.vintages[..]) {
            // Training spends much of its time here, and this loop vectorises.
            let factor = deviation.recip();
            out.iter_mut().zip(span).for_each(|(out, value)| *out = standardised(*value, mean, factor));
            if !out.iter().fold(false, |missing, value| missing | value.is_nan()) {
                return;
            }
        }
        for (step, out) in (first..).zip(out) {
            let value = match series.vintages.is_empty() {
                true => stored.get((step - series.start) as usize).copied().unwrap_or(f64::NAN),
                false => issued(series, self.column, step, origin),
            };
            last = self.encode(value).unwrap_or(last);
            *out = last;
        }
    }

    /// Its value, if it is a series' constant.
    pub(crate) fn constant(&self, series: &Series) -> f32 {
        series.covariates[self.column].first().and_then(|&value| self.encode(value)).unwrap_or(0.0)
    }
}
