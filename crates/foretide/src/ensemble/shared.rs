//! Members that are trained in one place, and weighted in others on series that they may never have seen.

use super::fit::TrainedMember;
use super::member::Predictor;
use super::{Ensemble, Fitting, Job, Member, widest_group};
use crate::Result;
use crate::history::RowRanges;
use crate::ridge::{Merged, Search};

#[derive(Clone)]
pub(crate) struct Shared {
    /// The members before they saw the held-back rows, on which they can therefore be tried.
    pub(super) early: Vec<Member>,
    pub(super) trained: Vec<TrainedMember>,
    /// All parts must agree on it, so the sample decides.
    pub(super) is_intermittent: bool,
    /// The place and the open search of each ridge that still waits for the sums of all series.
    pub(super) searches: Vec<(usize, Search)>,
}

impl Shared {
    pub(crate) fn train(job: Job<'_>, all: &RowRanges) -> Result<Self> {
        let mut fitting = Fitting::train(job)?;
        let early = fitting.trained.iter().map(|trained| trained.member.clone()).collect();
        fitting.refresh(job, all)?;
        let mut searches = Vec::new();
        for (index, trained) in fitting.trained.iter().enumerate() {
            if let Some(search) = &trained.search {
                searches.push((index, search.reopened(job.history, job.loss)?));
            }
        }
        Ok(Self { early, trained: fitting.trained, is_intermittent: job.is_intermittent(), searches })
    }

    /// Whether some member reads several series at once.
    pub(crate) fn mixes(&self) -> bool {
        widest_group(&self.early) > 1
    }

    /// The sums of these series for each ridge.
    pub(crate) fn tally(&self, job: Job<'_>, all: &RowRanges) -> Vec<Merged> {
        self.searches.iter().map(|(_, search)| search.tally(job.history, [job.train, job.validation, all])).collect()
    }

    /// Replaces each ridge by that of these sums.
    pub(crate) fn settle(&mut self, sums: &[Merged]) {
        for ((index, search), sums) in self.searches.drain(..).zip(sums) {
            [self.early[index].model, self.trained[index].member.model] = search.settle(sums).map(Predictor::Ridge);
        }
    }

    /// Weights the members and calibrates their intervals on these series, as [`Fitting::finish`] does.
    pub(crate) fn finish(&self, job: Job<'_>) -> Result<(Ensemble, Option<f64>)> {
        let (ensemble, skill) = Fitting::adopt(job, &self.early, self.trained.clone())?.finish(job)?;
        Ok((Ensemble { is_intermittent: self.is_intermittent, ..ensemble }, skill))
    }
}
