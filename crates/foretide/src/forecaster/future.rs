//! Checking that the known covariates have been given for the horizon.

use foretide_data::setting::{FUTURE, PAST};
use foretide_data::{Layout, Note, Role, Series, words};

use super::Forecaster;
use crate::history::{History, issued};
use crate::{Error, ErrorKind, Panel, Result};

/// The steps of a series' horizon at which a covariate has no value.
fn blanks(series: &Series, column: usize, horizon: usize) -> impl Iterator<Item = i64> + Clone {
    let steps = series.end()..series.end() + horizon as i64;
    steps.filter(move |&step| issued(series, column, step, series.end()).is_nan())
}

fn absent(layout: &Layout, series: &Series, column: usize, step: i64) -> Error {
    let name = &layout.covariates[column].name;
    let key = &series.key;
    let time = layout.label(&series.key, step);
    let message = format!(
        "the known covariate {name} has no value for {key} at {time}; \
         give its values for the whole horizon with {FUTURE} (a row for every step, \
         even where it is 0), shorten the horizon, or fit with it under {PAST}"
    );
    Error::new(ErrorKind::Data, Note::from(message).of_series(key, time)).in_column(name)
}

/// Fails, before any training is spent, if a known covariate that varies has no row after any series' last value.
pub(super) fn require_some_future(Panel { layout, series }: &Panel) -> Result<()> {
    let known = layout.covariates.iter().enumerate().filter(|(_, covariate)| covariate.role == Role::Known);
    for (column, _) in known {
        let mut values = series.iter().flat_map(|series| &series.covariates[column]).filter(|value| !value.is_nan());
        let varies = values.next().is_some_and(|first| values.any(|value| value != first));
        let goes_on = |series: &Series| series.covariates[column].len() > series.values.len();
        if let Some(newest) =
            series.iter().max_by_key(|series| series.end()).filter(|_| varies && !series.iter().any(goes_on))
        {
            return Err(absent(layout, newest, column, newest.end()));
        }
    }
    Ok(())
}

impl Forecaster {
    /// Fails if the rows of a known covariate stop short of these series' horizons, and otherwise tells of blank cells.
    /// A series that ended over a horizon before the newest needs no rows.
    pub(crate) fn require_future(&self, history: &History, numbers: &[usize]) -> Result<Vec<Note>> {
        let layout = history.layout();
        let horizon = self.horizon();
        let all = numbers.iter().map(|&number| &history.tracks()[number].series);
        let mut notes = Vec::new();
        for column in self.ensemble.known_covariates(history) {
            let newest = all.clone().map(Series::end).max().unwrap_or(0);
            let (mut count, mut first) = (0, None);
            for series in all.clone() {
                let Some(step) = blanks(series, column, horizon).next() else { continue };
                let has_rows =
                    series.covariates[column].len() >= series.values.len() + horizon && series.vintages.is_empty();
                let has_ended = layout.calendar.is_timed() && series.end() + horizon as i64 <= newest;
                if !has_rows && !has_ended {
                    return Err(absent(layout, series, column, step));
                }
                count += blanks(series, column, horizon).count();
                first.get_or_insert((series, step));
            }
            let Some((series, step)) = first else { continue };
            let name = &layout.covariates[column].name;
            let key = &series.key;
            let time = layout.label(&series.key, step);
            let cells = words::count(count, "blank cell");
            let note = format!(
                "filled {cells} of {} in the horizon with the value before, first {key} at {time}",
                words::quote(name)
            );
            notes.push(Note::from(note).of_series(key, time).in_column(name));
        }
        Ok(notes)
    }
}
