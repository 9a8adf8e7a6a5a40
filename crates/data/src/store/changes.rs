//! What a new value does to a series: the one set of rules for late, repeated and corrected rows.

use std::ops::{AddAssign, Range};

use crate::{Covariate, Role, Series};

/// What the values of a batch did. An empty value does nothing, and is not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Changes {
    /// Values after their series' last row.
    pub added: usize,
    /// Values for earlier steps that had none.
    pub late: usize,
    /// Values that replaced another.
    pub corrected: usize,
    /// Values that were already stored.
    pub repeated: usize,
    /// Values from before the steps that are retained, which were not stored.
    pub too_old: usize,
    /// Series that joined.
    pub new_series: usize,
    /// Covariates of stored steps that changed.
    pub covariates: usize,
}

impl Changes {
    /// Whether anything changed at a step that was already stored.
    pub fn revises(&self) -> bool {
        self.late + self.corrected + self.covariates > 0
    }
}

impl AddAssign for Changes {
    fn add_assign(&mut self, other: Self) {
        self.added += other.added;
        self.late += other.late;
        self.corrected += other.corrected;
        self.repeated += other.repeated;
        self.too_old += other.too_old;
        self.new_series += other.new_series;
        self.covariates += other.covariates;
    }
}

/// The steps and values that are not missing, among `steps`.
fn present(start: i64, values: &[f64], steps: Range<i64>) -> impl DoubleEndedIterator<Item = (i64, f64)> + Clone {
    let index = |step: i64| step.saturating_sub(start).clamp(0, values.len() as i64) as usize;
    let indices = index(steps.start)..index(steps.end);
    indices.map(move |index| (start + index as i64, values[index])).filter(|(_, value)| !value.is_nan())
}

/// Pads `values` to at least `len`. It grows by an eighth, since doubling would waste much of a wide panel's memory.
fn extend(values: &mut Vec<f64>, len: usize) {
    if len > values.capacity() {
        values.reserve_exact(len + len / 8 - values.len());
    }
    values.resize(len.max(values.len()), f64::NAN);
}

impl Series {
    /// The steps and values that are not missing.
    pub fn present(&self) -> impl DoubleEndedIterator<Item = (i64, f64)> + Clone {
        self.present_in(i64::MIN..i64::MAX)
    }

    /// Those among some steps.
    pub fn present_in(&self, steps: Range<i64>) -> impl DoubleEndedIterator<Item = (i64, f64)> + Clone {
        present(self.start, &self.values, steps)
    }

    /// The value at a step, unless it is missing.
    pub fn value_at(&self, step: i64) -> Option<f64> {
        self.present_in(step..step + 1).next().map(|(_, value)| value)
    }

    /// The step of its last value.
    pub fn last_value(&self) -> Option<i64> {
        self.present().next_back().map(|(step, _)| step)
    }

    /// A series with the same key and no rows, which would begin at `start`.
    #[must_use]
    pub fn blank(&self, start: i64) -> Self {
        let covariates = vec![Vec::new(); self.covariates.len()];
        Self { key: self.key.clone(), start, values: Vec::new(), covariates, vintages: Vec::new(), periods: None }
    }

    /// The values, and the covariates that have one for each step.
    fn columns<'a>(&'a mut self, covariates: &[Covariate]) -> impl Iterator<Item = &'a mut Vec<f64>> {
        let changing = self.covariates.iter_mut().zip(covariates).filter(|(_, kind)| kind.role != Role::Constant);
        changing.map(|(values, _)| values).chain([&mut self.values])
    }

    /// Makes it begin at `start`, by dropping steps or adding missing ones.
    pub fn begin_at(&mut self, start: i64, covariates: &[Covariate]) {
        let dropped = (start - self.start).max(0) as usize;
        let added = (self.start - start).max(0) as usize;
        for values in self.columns(covariates) {
            values.splice(..dropped.min(values.len()), std::iter::repeat_n(f64::NAN, added));
            values.shrink_to(2 * values.len());
        }
        self.vintages.retain(|vintage| vintage.step >= start);
        self.start = start;
    }

    /// Takes what `new` says of `steps`. A value replaces the stored one, and a missing one replaces nothing. Values
    /// from before its first step are taken if they are within `retained` steps of its end.
    pub fn merge(&mut self, new: &Self, steps: Range<i64>, retained: usize, covariates: &[Covariate]) -> Changes {
        let end = self.end();
        let oldest = end.saturating_sub_unsigned(retained as u64);
        if let Some((first, _)) = new.present_in(oldest.max(steps.start)..self.start.min(steps.end)).next() {
            self.begin_at(first, covariates);
        }
        if steps.start.max(new.start) < steps.end.min(new.end()) {
            extend(&mut self.values, (steps.end.min(new.end()) - self.start).max(0) as usize);
        }
        let mut changes = Changes::default();
        for (step, value) in new.present_in(steps.clone()) {
            let slot = usize::try_from(step - self.start).map(|index| &mut self.values[index]);
            *match slot.map(|slot| std::mem::replace(slot, value)) {
                Err(_) => &mut changes.too_old,
                Ok(_) if step >= end => &mut changes.added,
                Ok(old) if old.is_nan() => &mut changes.late,
                Ok(old) if old == value => &mut changes.repeated,
                Ok(_) => &mut changes.corrected,
            } += 1;
        }
        changes.covariates = self.merge_covariates(new, steps.start..steps.end.min(end), covariates);
        self.merge_covariates(new, steps.start.max(end)..steps.end, covariates);
        changes
    }

    /// Takes the covariates and their issues that `new` has at `steps`, and returns how many values changed.
    pub fn merge_covariates(&mut self, new: &Self, steps: Range<i64>, covariates: &[Covariate]) -> usize {
        let steps = steps.start.max(self.start)..steps.end;
        let mut changed = 0;
        for ((stored, given), covariate) in self.covariates.iter_mut().zip(&new.covariates).zip(covariates) {
            match covariate.role {
                Role::Constant if stored.is_empty() || given.first().is_some_and(|value| !value.is_nan()) => {
                    stored.clone_from(given);
                    continue;
                }
                Role::Constant => continue,
                Role::Past | Role::Known => extend(stored, self.values.len()),
            }
            for (step, value) in present(new.start, given, steps.clone()) {
                let index = (step - self.start) as usize;
                extend(stored, index + 1);
                changed += usize::from(std::mem::replace(&mut stored[index], value) != value);
            }
        }
        let issues = [steps.start, steps.end].map(|step| new.vintages.partition_point(|vintage| vintage.step < step));
        for vintage in new.vintages.get(issues[0]..issues[1]).unwrap_or_default() {
            let place = |other: &crate::Vintage| (other.step, other.issued);
            match self.vintages.binary_search_by_key(&place(vintage), place) {
                Ok(index) => self.vintages[index] = vintage.clone(),
                Err(index) => self.vintages.insert(index, vintage.clone()),
            }
        }
        changed
    }
}

impl AsRef<Self> for Series {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl AsMut<Self> for Series {
    fn as_mut(&mut self) -> &mut Self {
        self
    }
}
