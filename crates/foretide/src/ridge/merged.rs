//! A ridge regression on series that are never in one place: each part gives its sums, and those are added.

use serde::{Deserialize, Serialize};

use super::sums::Sums;
use super::{Ridge, Search};
use crate::Result;
use crate::ensemble::Job;
use crate::history::Part;

/// The sums over the training windows, the held-back ones, and all.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Merged([Sums; 3]);

impl Merged {
    pub(crate) fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(sums, other)| sums.merge(other, 1.0));
    }
}

impl Search {
    /// The same search with nothing chosen yet, and no maps for single series.
    pub(crate) fn reopened(&self, job: Job<'_>) -> Result<Self> {
        Self::new(job.history, &self.lookbacks, job.horizon, job.loss)
    }

    pub(crate) fn tally(&self, job: Job<'_>, all: &Part) -> Merged {
        Merged([job.train, job.validation, all].map(|part| self.sums(job.history, part, 0..job.history.tracks.len())))
    }

    /// Chooses on the held-back sums, and gives the maps fitted without and with those rows.
    pub(crate) fn settle(self, Merged([train, held, all]): &Merged) -> [Ridge; 2] {
        let errors = (held.weight > 0.0).then(|| self.errors(train, held));
        let search = match errors {
            Some(errors) => self.best(errors),
            None => self.cautious(),
        };
        [train, all].map(|sums| Ridge::new(&search.partial_map(sums, false), &[]))
    }
}
