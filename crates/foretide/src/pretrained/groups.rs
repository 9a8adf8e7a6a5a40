//! Which series the model reads together, and what it reads of them.

use std::collections::BTreeMap;
use std::ops::Range;

use foretide_chronos::{Group, Variate};
use foretide_data::Role;

use super::Pretrained;
use crate::history::{History, Track, Window, issued};

/// The most series in a group.
pub(super) const WIDEST_BLOCK: usize = 64;

/// Series up to this long are read with their neighbours, so many at a time. One alone shows the model too little.
const LONGEST_SHORT: usize = 200;
const NEIGHBOURS: usize = 32;

/// How many series in turn to read together: the targets of one id, or else neighbours if the series are short.
pub(super) fn block(history: &History) -> usize {
    let tracks = history.tracks();
    let mut ids = tracks.chunk_by(|a, b| a.series.key.ids() == b.series.key.ids()).map(<[Track]>::len);
    let targets = ids.next().filter(|&first| ids.all(|other| other == first)).unwrap_or(1);
    let evenly = |series: usize, most: usize| series.div_ceil(series.div_ceil(most));
    // Series that end apart would each need a pass of the whole block.
    if tracks.iter().any(|track| track.end() != tracks[0].end()) {
        1
    } else if targets == 1 && history.typical_length() <= LONGEST_SHORT {
        evenly(tracks.len(), NEIGHBOURS)
    } else {
        evenly(targets, WIDEST_BLOCK)
    }
}

/// Replaces each label by the mean of the target where the past has that label, backed by one row at the overall mean.
fn encode_labels(Variate { past, future }: &mut Variate, labels: &[f64], target: &[f32]) {
    let observed = labels.iter().zip(target).filter(|(_, value)| !value.is_nan());
    let mean = observed.clone().map(|(_, value)| value).sum::<f32>() / observed.clone().count().max(1) as f32;
    let mut sums = BTreeMap::new();
    for (label, value) in observed {
        let (total, count) = sums.entry(label.to_bits()).or_insert((mean, 1.0));
        *total += value;
        *count += 1.0;
    }
    for (out, label) in past.iter_mut().chain(future).zip(labels) {
        *out = sums.get(&label.to_bits()).map_or(mean, |(total, count)| total / count);
    }
}

impl Pretrained {
    /// The series that are read with this one, itself among them.
    pub(crate) fn block_of(&self, track: usize) -> Range<usize> {
        let first = track - track % self.block;
        if track < self.grouped { first..self.grouped.min(first + self.block) } else { track..track + 1 }
    }

    pub(super) fn can_read(&self, history: &History, Window { track, origin }: Window) -> bool {
        history.tracks()[track].before(origin, self.context).1.iter().any(|value| !value.is_nan())
    }

    pub(super) fn variates(&self, history: &History, block: Range<usize>) -> usize {
        block.len() + owners(&history.tracks()[block]).count() * self.covariates.len()
    }

    pub(super) fn group(&self, history: &History, block: Range<usize>, origin: i64, horizon: usize) -> Group {
        let tracks = &history.tracks()[block];
        let mut variates = Vec::from_iter(tracks.iter().map(|track| self.target(track, origin)));
        for owner in owners(tracks) {
            for &column in &self.covariates {
                let target = &variates[owner].past;
                variates.push(covariate(history, &tracks[owner], column, target, origin, horizon));
            }
        }
        Group { variates, targets: tracks.len() }
    }

    /// A series without its events and shocks, and with its gaps left open.
    fn target(&self, track: &Track, origin: i64) -> Variate {
        let steps = (origin - track.start()).clamp(0, self.context as i64) as usize;
        let silence = (origin - track.end()).clamp(0, steps as i64) as usize;
        let (inputs, targets) = track.before(origin, steps - silence);
        let observed = |(&input, target): (&f32, &f32)| if target.is_nan() { f32::NAN } else { input };
        let mut past = Vec::from_iter(inputs.iter().zip(targets).map(observed));
        past.resize(steps, f32::NAN);
        Variate { past, future: Vec::new() }
    }
}

/// The first target of each id, which stands for the covariates that they share.
fn owners(tracks: &[Track]) -> impl Iterator<Item = usize> {
    (0..tracks.len()).filter(|&at| at == 0 || tracks[at - 1].series.key.ids() != tracks[at].series.key.ids())
}

/// A covariate over the steps of its `target`, as it was known at the origin.
fn covariate(history: &History, track: &Track, column: usize, target: &[f32], origin: i64, horizon: usize) -> Variate {
    let kind = &history.layout().covariates[column];
    let ahead = if kind.role == Role::Known { horizon } else { 0 };
    let steps = origin - target.len() as i64..origin + ahead as i64;
    let mut values = Vec::from_iter(steps.clone().map(|step| issued(&track.series, column, step, origin)));
    track.realignment(origin).into_iter().for_each(|change| change.realign(steps.start, &mut values));
    // The model standardises it. Taking one of its values off first keeps the digits that vary.
    let offset = values[..target.len()].iter().rfind(|value| !value.is_nan()).unwrap_or(&0.0);
    let mut past = Vec::from_iter(values.iter().map(|value| (value - offset) as f32));
    let mut variate = Variate { future: past.split_off(target.len()), past };
    if kind.categorical {
        encode_labels(&mut variate, &values, target);
    }
    variate
}
