//! Changing what a series has stored: its covariates, and rows that come late or again.

use std::ops::Range;

use foretide_data::{Covariate, Role, Series};

use super::{History, Track};

/// What became of a row at or before a series' last one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Revision {
    Repeated,
    /// The value changed, and the scaled copy must be [made again](Track::amend).
    Mended,
    TooOld,
}

/// A series with the same key and no rows, which would begin at `start`.
pub(crate) fn blank(like: &Series, start: i64) -> Series {
    Series {
        key: like.key.clone(),
        start,
        values: Vec::new(),
        covariates: vec![Vec::new(); like.covariates.len()],
        vintages: Vec::new(),
    }
}

/// The rows of `series` at `steps`, with its known covariates for `ahead` steps more.
pub(crate) fn excerpt(series: &Series, steps: Range<i64>, ahead: usize, covariates: &[Covariate]) -> Series {
    let start = steps.start.max(series.start);
    let cut = |values: &[f64], end: i64| {
        let [from, to] = [start, end.max(start)].map(|step| ((step - series.start) as usize).min(values.len()));
        values[from..to].to_vec()
    };
    let cut_covariate = |(values, covariate): (&Vec<f64>, &Covariate)| match covariate.role {
        Role::Constant => values.clone(),
        Role::Past => cut(values, steps.end),
        Role::Known => cut(values, steps.end + ahead as i64),
    };
    let issues =
        [start, steps.end + ahead as i64].map(|step| series.vintages.partition_point(|vintage| vintage.step < step));
    Series {
        values: cut(&series.values, steps.end),
        covariates: series.covariates.iter().zip(covariates).map(cut_covariate).collect(),
        vintages: series.vintages[issues[0]..issues[1].max(issues[0])].to_vec(),
        ..blank(series, start)
    }
}

impl Track {
    /// Replaces the stored value at an earlier `step`.
    pub(crate) fn revise(&mut self, step: i64, value: f64) -> Revision {
        match usize::try_from(step - self.start()).ok().and_then(|index| self.series.values.get_mut(index)) {
            None => Revision::TooOld,
            Some(stored) if *stored == value => Revision::Repeated,
            Some(stored) => {
                *stored = value;
                Revision::Mended
            }
        }
    }

    /// Stores the covariates that `from` has at `steps`. A missing one leaves what was stored.
    pub(crate) fn take_covariates(&mut self, from: &Series, steps: Range<i64>, covariates: &[Covariate]) {
        let start = self.start();
        for ((stored, new), covariate) in self.series.covariates.iter_mut().zip(&from.covariates).zip(covariates) {
            if covariate.role == Role::Constant {
                if new.first().is_some_and(|value| !value.is_nan()) {
                    stored.clone_from(new);
                }
                continue;
            }
            for step in steps.start.max(start).max(from.start)..steps.end.min(from.start + new.len() as i64) {
                let (value, index) = (new[(step - from.start) as usize], (step - start) as usize);
                if !value.is_nan() {
                    stored.resize(stored.len().max(index + 1), f64::NAN);
                    stored[index] = value;
                }
            }
        }
    }

    /// Stores the issues that `from` has. One for the same step and time of issue replaces the old.
    pub(crate) fn take_vintages(&mut self, from: &Series) {
        let vintages = &mut self.series.vintages;
        vintages.splice(0..0, from.vintages.iter().cloned());
        vintages.sort_by_key(|vintage| (vintage.step, vintage.issued));
        vintages.dedup_by_key(|vintage| (vintage.step, vintage.issued));
    }

    /// Makes this series end where `series` does, with its values in place of those stored. The stored rows stay if
    /// they are within `keep` steps of that end.
    pub(crate) fn overlay(&mut self, series: Series, keep: usize, history: &History) {
        let covariates = &history.layout.covariates;
        let is_near = series.end() - series.start.min(self.end()) < keep as i64;
        if series.values.is_empty() || (self.len() > 0 && series.start > self.start() && is_near) {
            if !series.values.is_empty() {
                let first = (series.start - self.start()) as usize;
                self.series.values.resize(first + series.values.len(), f64::NAN);
                let pairs = self.series.values[first..].iter_mut().zip(&series.values);
                pairs.filter(|(_, new)| !new.is_nan()).for_each(|(stored, new)| *stored = *new);
                self.amend(history.cleaning);
            }
            self.take_covariates(&series, i64::MIN..self.end() + keep as i64, covariates);
            return self.take_vintages(&series);
        }
        let stored = std::mem::replace(self, Self::new(series, history.cleaning)).series;
        // Known covariates that were stored for the steps ahead serve where the new rows give none.
        let given = self.series.clone();
        for source in [&stored, &given] {
            self.take_covariates(source, self.end()..self.end() + keep as i64, covariates);
        }
    }
}
