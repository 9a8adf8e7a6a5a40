//! A ridge regression on series that are never in one place: each part gives its sums, and those are added.

use super::sums::Sums;
use super::{Ridge, Search};
use crate::Result;
use crate::history::{History, RowRanges};
use crate::models::Loss;

/// The sums over the training windows, the held-back ones, and all.
#[derive(Clone)]
pub(crate) struct Merged(pub(super) [Sums; 3]);

impl Merged {
    pub(crate) fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(sums, other)| sums.merge(other, 1.0));
    }
}

impl Search {
    /// The same search with nothing chosen yet, and no maps for single series.
    pub(crate) fn reopened(&self, history: &History, loss: Loss) -> Result<Self> {
        Self::new(history, &self.lookbacks, self.horizon, loss)
    }

    pub(crate) fn tally(&self, history: &History, parts: [&RowRanges; 3]) -> Merged {
        Merged(parts.map(|part| self.sums(history, part, 0..history.tracks().len())))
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
