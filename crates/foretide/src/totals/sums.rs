//! The rows of totals.

use std::borrow::Cow;
use std::ops::Range;

use foretide_data::{Covariate, Layout, Result, Role, Series, limits};
use rayon::prelude::*;

use super::{Hierarchy, Total, patience};
use crate::history::{Track, issued};

/// A series with the values that count in its totals.
pub(crate) struct Rows<'a> {
    series: &'a Series,
    values: Cow<'a, [f64]>,
}

impl<'a> From<&'a Series> for Rows<'a> {
    fn from(series: &'a Series) -> Self {
        Self { series, values: Cow::Borrowed(&series.values) }
    }
}

/// An error code in one series must not spoil its totals.
impl<'a> From<&'a Track> for Rows<'a> {
    fn from(track: &'a Track) -> Self {
        Self { series: &track.series, values: track.unmasked(0) }
    }
}

/// What a total is where a series that has not ended lacks a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gaps {
    /// That series counts with its last value, so that models see no false dip.
    Bridged,
    /// It is missing too.
    Open,
}

impl Hierarchy {
    /// Each total's rows at some steps, with its known covariates for a horizon more.
    pub(crate) fn sums(
        &self,
        rows: &[Rows<'_>],
        layout: &Layout,
        steps: Range<i64>,
        horizon: usize,
        gaps: Gaps,
    ) -> Result<Vec<Series>> {
        let span = |total: &Total| {
            let first = total.members.iter().map(|&member| rows[member].series.start).min().unwrap_or(steps.end);
            first.clamp(steps.start, steps.end)..steps.end
        };
        // Series that lie far apart are small themselves, but their total has every step between them.
        let count = self.totals.iter().map(|total| span(total).count()).fold(0, usize::saturating_add);
        let cells = self.totals.len().saturating_mul(rows.iter().map(|row| row.values.len()).sum());
        limits::check("steps of the totals, gaps included,", count, limits::grid_for(cells))?;
        let sum = |total: &Total| {
            let Total { key, members, .. } = total;
            let members = Vec::from_iter(members.iter().map(|&member| &rows[member]));
            let steps = span(total);
            let covariates = layout.covariates.iter().enumerate();
            Series {
                key: key.clone(),
                start: steps.start,
                values: values(&members, steps.clone(), horizon, gaps),
                covariates: covariates
                    .map(|(column, kind)| covariate(&members, column, kind, &steps, horizon))
                    .collect(),
                vintages: Vec::new(),
                periods: None,
            }
        };
        Ok(self.totals.par_iter().map(sum).collect())
    }
}

/// A series counts for nothing before its first value, and once it has ended.
fn values(members: &[&Rows<'_>], steps: Range<i64>, horizon: usize, gaps: Gaps) -> Vec<f64> {
    // A forecast from a horizon ago may still count a series that has ended since.
    let patience = patience(horizon) + if gaps == Gaps::Open { horizon as i64 } else { 0 };
    let mut sums = vec![0.0; steps.clone().count()];
    let mut is_observed = vec![false; sums.len()];
    for Rows { series, values } in members {
        let mut last = None;
        for step in (steps.start - patience).max(series.start)..steps.end {
            let value = values.get((step - series.start) as usize).filter(|value| !value.is_nan());
            last = value.map(|&value| (step, value)).or(last);
            let recent = last.filter(|&(seen, _)| step - seen < patience);
            if let (Ok(at), Some((seen, value))) = (usize::try_from(step - steps.start), recent) {
                sums[at] += if seen == step || gaps == Gaps::Bridged { value } else { f64::NAN };
                is_observed[at] |= seen == step;
            }
        }
    }
    sums.into_iter().zip(is_observed).map(|(sum, is_observed)| if is_observed { sum } else { f64::NAN }).collect()
}

/// The mean of the members' numbers, or the label that they share, as known after the last step.
fn covariate(members: &[&Rows<'_>], column: usize, kind: &Covariate, steps: &Range<i64>, horizon: usize) -> Vec<f64> {
    let combine = |values: &mut dyn Iterator<Item = f64>| {
        let mut given = values.filter(|value| !value.is_nan());
        let Some(first) = given.next() else { return f64::NAN };
        match kind.categorical {
            true if given.all(|label| label == first) => first,
            true => f64::NAN,
            false => given.zip(2..).fold(first, |mean, (value, count)| mean + (value - mean) / f64::from(count)),
        }
    };
    let at = |step: i64| combine(&mut members.iter().map(|member| issued(member.series, column, step, steps.end)));
    match kind.role {
        Role::Constant => {
            vec![combine(&mut members.iter().flat_map(|member| member.series.covariates[column].iter().copied()))]
        }
        Role::Past => steps.clone().map(at).collect(),
        Role::Known => (steps.start..steps.end + horizon as i64).map(at).collect(),
    }
}
