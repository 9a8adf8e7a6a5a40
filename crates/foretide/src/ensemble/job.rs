//! What to fit, and on which rows.

use crate::history::Intermittent;
use crate::history::{History, RowRanges, Track};
use crate::models::Loss;
use crate::network::Task;
use crate::pretrained::Pretrained;
use crate::{Model, Observer, Settings};

#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub(crate) history: &'a History,
    pub(crate) settings: &'a Settings,
    pub(crate) pretrained: Option<&'a Pretrained>,
    pub(crate) horizon: usize,
    /// How the job is scored.
    pub(crate) loss: Loss,
    pub(crate) train: &'a RowRanges,
    pub(crate) validation: &'a RowRanges,
    pub(crate) observer: &'a dyn Observer,
}

impl<'a> Job<'a> {
    /// A model that is asked for by name gives its own forecast, whatever the data.
    pub(super) fn is_intermittent(self) -> bool {
        self.settings.model == Model::Auto && Intermittent::abound_in(self.history)
    }

    pub(super) fn task(self, name: &'a str, number: usize, threads: usize) -> Task<'a> {
        let Self { history, train, observer, settings, .. } = self;
        let seed = settings.seed.wrapping_mul(64).wrapping_add(number as u64);
        Task {
            history,
            train,
            validation: Some(self.validation),
            name,
            effort: settings.effort,
            seed,
            threads,
            observer,
        }
    }
}

/// Each series' training rows, its newest ones, which are held back for validation, and both together.
pub(crate) struct Parts {
    horizon: usize,
    train: RowRanges,
    validation: RowRanges,
    pub(crate) all: RowRanges,
}

impl Parts {
    /// The history may be a share of a panel of so many `series`.
    pub(crate) fn new(history: &History, horizon: usize, series: usize) -> Self {
        // Enough horizons in all to weight the members, but few from each series when there are many.
        let horizons = 120_usize.div_ceil(series);
        let wanted = (horizons * horizon.max(history.season().min(8))).max(horizon + horizon / 2).max(4);
        // Little data needs more of itself held back, or weights and intervals would rest on a handful of errors.
        let parts = if history.rows() / history.tracks().len() * series < 600 { 3 } else { 6 };
        let border = |track: &Track| {
            let most = (track.len() / parts).max(horizon.min(track.len() / 3));
            track.end() - wanted.min(most) as i64
        };
        let (train, validation) = history.tracks().iter().map(|t| (t.start()..border(t), border(t)..t.end())).unzip();
        let all = history.tracks().iter().map(Track::steps).collect();
        let [train, validation, all] = [train, validation, all].map(|steps| RowRanges { steps, whole: false });
        Self { horizon, train, validation, all }
    }

    /// A user's job, which is scored by absolute errors.
    pub(crate) fn job<'a>(
        &'a self,
        history: &'a History,
        settings: &'a Settings,
        observer: &'a dyn Observer,
    ) -> Job<'a> {
        let Self { horizon, train, validation, .. } = self;
        Job {
            history,
            settings,
            pretrained: None,
            horizon: *horizon,
            loss: Loss::Absolute,
            train,
            validation,
            observer,
        }
    }
}
