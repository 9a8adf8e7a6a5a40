//! Chronos-2 as a forecaster of a history's series: what it reads, and how much of it a job can afford.

mod groups;
mod schema;
mod weights;

use std::collections::BTreeMap;

use foretide_chronos::Precision;
use foretide_data::Role;
use serde::{Deserialize, Serialize};

pub(crate) use schema::SavedPretrained;
pub(crate) use weights::{NAME, Weights};

use crate::history::{History, RowRanges, Window};
use crate::{Error, ErrorKind, Observer, Result, Settings};

/// By default it reads this many horizons, or this many of the longest season that fits, within the next bounds.
const HORIZONS_READ: usize = 8;
const SEASONS_READ: usize = 8;
const SHORTEST_CONTEXT: usize = 512;
const LONGEST_CONTEXT: usize = 2048;
/// Validation may take this many tokens, which is about two seconds on two cores, or else those of one forecast.
const VALIDATION_TOKENS: f32 = 16_000.0;
/// Work is judged by the lengths of this many series.
const SAMPLED_SERIES: usize = 32;
/// About an hour on two cores.
const MOST_TOKENS: usize = 30_000_000;
/// Windows are forecast about this many tokens at a time, which bounds their memory and the wait for a cancellation.
const TOKENS_AT_ONCE: usize = 8192;

/// Its fields are keys that users may set.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Options {
    pub(crate) precision: Precision,
}

#[derive(Clone)]
pub(crate) struct Pretrained {
    pub(crate) weights: Weights,
    /// The most rows that it reads.
    pub(crate) context: usize,
    /// The columns that it reads.
    pub(crate) covariates: Vec<usize>,
    /// Each so many series in turn are read together, up to the next number. Later series are read alone.
    block: usize,
    grouped: usize,
}

/// Its quantiles for one window, on the series' scale: those of each step in turn, ascending.
#[derive(Clone)]
pub(crate) struct Quantiles<'a> {
    pub(crate) levels: &'a [f32],
    values: Vec<f32>,
}

impl<'a> Quantiles<'a> {
    /// `None` unless all are finite.
    fn new(levels: &'a [f32], mut values: Vec<f32>) -> Option<Self> {
        // The model gives each quantile apart, so neighbours may cross.
        values.chunks_exact_mut(levels.len()).for_each(|step| step.sort_unstable_by(f32::total_cmp));
        values.iter().all(|value| value.is_finite()).then_some(Self { levels, values })
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks_exact(self.levels.len())
    }

    /// The place of a level among the levels.
    pub(crate) fn place(&self, level: f32) -> usize {
        self.levels.partition_point(|&other| other < level)
    }

    pub(crate) fn medians(&self) -> Vec<f32> {
        self.steps().map(|step| step[self.place(0.5)]).collect()
    }
}

impl Pretrained {
    /// Fails if one forecast of the history would take hours.
    pub(crate) fn new(weights: Weights, history: &History, horizon: usize, lookback: Option<usize>) -> Result<Self> {
        let seasons = history.seasons.iter().map(|season| SEASONS_READ * season.min(&LONGEST_CONTEXT));
        let usual = seasons.fold(HORIZONS_READ * horizon, usize::max).clamp(SHORTEST_CONTEXT, LONGEST_CONTEXT);
        let context = lookback.unwrap_or(usual).min(weights.model().longest_context());
        let columns = history.layout().covariates.iter().enumerate();
        let covariates = columns.filter(|(_, covariate)| covariate.role != Role::Constant).map(|(column, _)| column);
        let covariates = Vec::from_iter(covariates);
        let block = groups::block(history);
        let pretrained = Self { weights, context, covariates, block, grouped: history.tracks().len() };
        pretrained.check_work(history, pretrained.grouped, horizon).map(|()| pretrained)
    }

    /// The one that the settings ask for, if they do.
    pub(crate) fn wanted_by(
        settings: &Settings,
        history: &History,
        horizon: usize,
        observer: &dyn Observer,
    ) -> Result<Option<Self>> {
        let weights = Weights::wanted_by(settings, observer)?;
        weights.map(|weights| Self::new(weights, history, horizon, settings.lookback)).transpose()
    }

    pub(crate) fn is_consistent(&self, history: &History) -> bool {
        (1..=self.weights.model().longest_context()).contains(&self.context)
            && (1..=groups::WIDEST_BLOCK).contains(&self.block)
            && self.grouped <= history.tracks().len()
            && self.covariates.iter().all(|&column| column < history.layout().covariates.len())
    }

    /// About the work of one window.
    fn tokens(&self, history: &History, horizon: usize) -> usize {
        let tracks = history.tracks();
        let sample = tracks.iter().step_by(tracks.len().div_ceil(SAMPLED_SERIES));
        let tokens: usize =
            sample.clone().map(|track| self.weights.model().tokens(self.context.min(track.len()), horizon)).sum();
        let block = self.block_of(0);
        (tokens * self.variates(history, block.clone())).div_ceil(sample.len() * block.len())
    }

    /// It is a number of whole blocks.
    pub(crate) fn windows_at_once(&self, history: &History, horizon: usize) -> usize {
        TOKENS_AT_ONCE.div_ceil(self.block * self.tokens(history, horizon)) * self.block
    }

    /// Refuses to forecast so many windows that it would take hours.
    pub(crate) fn check_work(&self, history: &History, windows: usize, horizon: usize) -> Result<()> {
        let affordable = MOST_TOKENS / self.tokens(history, horizon);
        if windows <= affordable {
            return Ok(());
        }
        let message = format!(
            "{NAME} would take hours for {windows} forecasts of this size, and the limit is {affordable}; \
             give fewer series, windows or covariates, a shorter lookback, or leave {NAME} out"
        );
        Err(Error::new(ErrorKind::Limit, message))
    }

    /// The steps between the trials of a series in a stream, which then costs about a token for each value.
    pub(crate) fn spacing(&self, horizon: usize) -> usize {
        horizon.max(self.weights.model().tokens(self.context, horizon) * (1 + self.covariates.len()))
    }

    /// The windows to try it on: whole blocks from all over the panel, at the latest origins a horizon apart.
    pub(crate) fn validation(&self, history: &History, rows: &RowRanges, horizon: usize, effort: f32) -> Vec<Window> {
        let series = history.tracks().len();
        let affordable = (effort * VALIDATION_TOKENS) as usize / self.tokens(history, horizon);
        let blocks = series.div_ceil(self.block);
        let wanted = (affordable.max(series / 2) / self.block).max(1);
        let chosen = (0..blocks.min(wanted)).map(|index| index * blocks / blocks.min(wanted) * self.block);
        let tracks = Vec::from_iter(chosen.flat_map(|first| self.block_of(first)));
        let window = |back: usize, track: usize| {
            let steps = &rows.steps[track];
            let latest = (steps.end - horizon as i64).max(steps.start);
            let origin = latest - (back * horizon) as i64;
            steps.contains(&origin).then_some(Window { track, origin })
        };
        let rounds = (0..(wanted / blocks).max(1)).rev();
        rounds.flat_map(|back| tracks.iter().filter_map(move |&track| window(back, track))).collect()
    }

    /// Each window's quantiles, unless it has no value to read or they are not finite.
    pub(crate) fn forecast(&self, history: &History, windows: &[Window], horizon: usize) -> Vec<Option<Quantiles<'_>>> {
        let model = self.weights.model();
        // The windows of one block and origin share a group.
        let mut askers = BTreeMap::<(usize, i64), Vec<usize>>::new();
        for (index, window) in windows.iter().enumerate().filter(|(_, window)| self.can_read(history, **window)) {
            askers.entry((self.block_of(window.track).start, window.origin)).or_default().push(index);
        }
        let mut quantiles = vec![None; windows.len()];
        for batch in Vec::from_iter(askers).chunks(self.windows_at_once(history, horizon) / self.block) {
            let group = |&((first, origin), _): &(_, _)| self.group(history, self.block_of(first), origin, horizon);
            let mut forecasts = model.forecast(&Vec::from_iter(batch.iter().map(group)), horizon).into_iter();
            for ((first, _), askers) in batch {
                let block = Vec::from_iter(forecasts.by_ref().take(self.block_of(*first).len()));
                for &index in askers {
                    quantiles[index] = Quantiles::new(model.levels(), block[windows[index].track - first].clone());
                }
            }
        }
        quantiles
    }
}
