//! Taking new rows.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;

use foretide_data::{Role, Series, limits, words};
use serde::Serialize;

use super::Forecaster;
use crate::history::{Revision, Track, blank, issued};
use crate::{Error, ErrorKind, Observer, Panel, Result, Table};

/// What an update did with its values. It displays as one line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Update {
    /// Values after their series' last row, which were learned from.
    pub added: usize,
    /// Values that were already stored, and changed nothing.
    pub repeated: usize,
    /// Late or corrected values, which replaced what was stored.
    pub mended: usize,
    /// Values from before the rows that the model keeps, which changed nothing.
    pub too_old: usize,
    /// Added values far outside all before them. They are masked unless the next two confirm the new level.
    pub wild: usize,
    /// Series that joined.
    pub new_series: usize,
    /// Times that a learner's steps did harm and were undone.
    pub rollbacks: usize,
}

impl std::ops::AddAssign for Update {
    fn add_assign(&mut self, other: Self) {
        self.added += other.added;
        self.repeated += other.repeated;
        self.mended += other.mended;
        self.too_old += other.too_old;
        self.wild += other.wild;
        self.new_series += other.new_series;
        self.rollbacks += other.rollbacks;
    }
}

impl fmt::Display for Update {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "added {}", words::count(self.added, "value"))?;
        let others = [
            (self.new_series, "new series"),
            (self.mended, "late or corrected"),
            (self.repeated, "already stored"),
            (self.too_old, "too old to use"),
            (self.wild, "masked as wild"),
            (self.rollbacks, "harmful learning steps rolled back"),
        ];
        others.iter().filter(|(count, _)| *count > 0).try_for_each(|(count, what)| write!(f, ", {count} {what}"))
    }
}

/// The first step at or after `from` at which `series` has a value.
fn next_value(series: &Series, from: i64) -> Option<i64> {
    let skipped = (from - series.start).clamp(0, series.values.len() as i64) as usize;
    series.values[skipped..].iter().position(|value| !value.is_nan()).map(|at| series.start + (skipped + at) as i64)
}

impl Forecaster {
    /// Reads new rows, future covariates or both, as the model's own table was read.
    ///
    /// # Errors
    /// If any row is unreadable or off the calendar. The message names its line.
    pub fn read(&self, rows: Option<&Table>, future: Option<&Table>, observer: &dyn Observer) -> Result<Panel> {
        let mut notes = Vec::new();
        let panel = self.layout().panel(rows, future, &mut notes)?;
        if let lacking @ [_, ..] = &rows.map_or_else(Vec::new, |rows| self.lacking_covariates(rows, &panel))[..] {
            notes.push(format!("the rows lack {}, so that is taken as missing", words::list(lacking)));
        }
        notes.iter().for_each(|note| observer.note(note));
        Ok(panel)
    }

    /// The covariates that the model reads, that `rows` has no column for, and whose values were not given ahead.
    fn lacking_covariates(&self, rows: &Table, panel: &Panel) -> Vec<&str> {
        let is_unknown = |column: usize, series: &Series| {
            let stored = self.find(&series.key).map(|number| &self.history.tracks[number].series);
            let last = self.start_of(series) + series.values.len() as i64 - 1;
            stored.into_iter().chain([series]).all(|series| issued(series, column, last, last).is_nan())
        };
        let read = self.ensemble.covariates().into_iter().map(|column| (column, &self.layout().covariates[column]));
        let absent =
            read.filter(|(_, covariate)| covariate.role != Role::Constant && rows.column(&covariate.name).is_none());
        let lacking = absent.filter(|&(column, _)| {
            panel.series.iter().any(|series| !series.values.is_empty() && is_unknown(column, series))
        });
        lacking.map(|(_, covariate)| covariate.name.as_str()).collect()
    }

    /// Takes new rows, as [`Self::read`] gives them, and learns from them in order of time.
    ///
    /// A value for a step that is already stored replaces the old one: later forecasts and later learning read it, but
    /// nothing learned is undone. A missing value replaces nothing. Rows without a time column follow the stored ones.
    /// However rows in order of time are cut into updates, the result is the same.
    ///
    /// # Errors
    /// As [`Self::check_update`], and then nothing has changed. If the observer cancels, the earlier rows are taken.
    pub fn update(&mut self, mut panel: Panel, observer: &dyn Observer) -> Result<Update> {
        self.check_update(&panel)?;
        let (mut update, rollbacks) = (Update::default(), self.stream.rollbacks);
        panel.series.iter_mut().for_each(|series| series.start = self.start_of(series));
        let mut numbers: Vec<Option<usize>> = panel.series.iter().map(|series| self.find(&series.key)).collect();
        // Rows are taken by step and then by series. A new series comes last, and joins only when its turn comes.
        let following = |model: &Self, index: usize, number: Option<usize>| {
            let series = &panel.series[index];
            let from = number.map_or(series.start, |number| model.history.tracks[number].end());
            next_value(series, from).map(|step| Reverse((step, number.unwrap_or(usize::MAX), index)))
        };
        let mut queue = BinaryHeap::new();
        for (index, (series, &number)) in panel.series.iter().zip(&numbers).enumerate() {
            number.into_iter().for_each(|number| self.revise(number, series, &mut update));
            queue.extend(following(self, index, number));
        }
        let total = panel.series.iter().map(|series| series.values.len()).sum();
        rayon::scope(|_| {
            while let Some(Reverse((step, _, index))) = queue.pop() {
                if update.added.is_multiple_of(16) {
                    observer.advance("learning", update.added, total)?;
                }
                let series = &panel.series[index];
                let number = *numbers[index].get_or_insert_with(|| self.admit(series, step, &mut update));
                let value = series.values[(step - series.start) as usize];
                update.wild += usize::from(!self.append(number, step, value, Some(series)));
                update.added += 1;
                queue.extend(following(self, index, Some(number)));
            }
            Ok::<_, Error>(())
        })?;
        for (number, series) in numbers.into_iter().zip(&panel.series).filter_map(|(n, series)| Some((n?, series))) {
            let track = &mut self.history.tracks[number];
            track.take_covariates(series, track.end()..i64::MAX, &self.history.layout.covariates);
            if !series.values.is_empty() {
                track.skip_to(series.end(), self.history.cleaning);
            }
        }
        self.history.layout.accept(&panel);
        Ok(Update { rollbacks: self.stream.rollbacks - rollbacks, ..update })
    }

    /// Checks that [`Self::update`] would take these rows.
    ///
    /// # Errors
    /// If they were read for another model, hold an infinite value, or lie unbelievably far after those stored.
    pub fn check_update(&self, panel: &Panel) -> Result<()> {
        self.require_layout(panel)?;
        for series in &panel.series {
            let (key, start) = (&series.key, self.start_of(series));
            let label = |step: i64| self.layout().label(key, step);
            if let Some(at) = series.values.iter().position(|value| value.is_infinite()) {
                return Err(Error::new(
                    ErrorKind::Data,
                    format!("{key} is infinite at {}; mend that row", label(start + at as i64)),
                ));
            }
            let Some(track) = self.find(key).map(|number| &self.history.tracks[number]) else { continue };
            self.layout().check_jumps(series, track.end() - 1, limits::longest_gap(track.observed()))?;
        }
        Ok(())
    }

    pub(crate) fn require_layout(&self, panel: &Panel) -> Result<()> {
        let (ours, theirs) = (self.layout(), &panel.layout);
        let has_same_steps = (0..2).all(|step| ours.calendar.instant(step) == theirs.calendar.instant(step));
        if has_same_steps && ours.covariates == theirs.covariates {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Data,
            "these rows have another calendar or other covariates; read them with Forecaster::read",
        ))
    }

    fn start_of(&self, series: &Series) -> i64 {
        let stored = self.find(&series.key).filter(|_| !self.layout().has_time_column() && series.start == 0);
        stored.map_or(series.start, |number| self.history.tracks[number].end())
    }

    /// Adds a series whose first value is at `start`, as yet without its rows.
    fn admit(&mut self, series: &Series, start: i64, update: &mut Update) -> usize {
        let number = self.history.tracks.len();
        self.history.tracks.push(Track::new(blank(series, start), self.history.cleaning));
        self.ensemble.records.push(Default::default());
        self.stream.add_series();
        self.numbers.insert(series.key.clone(), number);
        self.revise(number, series, update);
        update.new_series += 1;
        number
    }

    /// Takes what `series` says of steps that are already stored.
    fn revise(&mut self, number: usize, series: &Series, update: &mut Update) {
        let (track, mended) = (&mut self.history.tracks[number], update.mended);
        track.take_covariates(series, i64::MIN..track.end(), &self.history.layout.covariates);
        track.take_vintages(series);
        for (step, &value) in (series.start..track.end()).zip(&series.values).filter(|(_, value)| !value.is_nan()) {
            match track.revise(step, value) {
                Revision::Repeated => update.repeated += 1,
                Revision::Mended => update.mended += 1,
                Revision::TooOld => update.too_old += 1,
            }
        }
        if update.mended > mended && track.amend(self.history.cleaning) {
            self.stream.forget(number);
        }
    }

    /// Adds one value, with the covariates that `source` has up to it, and says whether the value was believed.
    pub(crate) fn append(&mut self, number: usize, step: i64, value: f64, source: Option<&Series>) -> bool {
        let Self { history, ensemble, stream, .. } = self;
        stream.make_room(number, history, ensemble);
        let track = &mut history.tracks[number];
        if let Some(source) = source {
            track.take_covariates(source, track.end()..step + 1, &history.layout.covariates);
        }
        track.skip_to(step, history.cleaning);
        if track.push(value, history.cleaning) {
            stream.forget(number);
        }
        let is_believed = track.observed_end() == track.end();
        stream.arrived(number, history, ensemble);
        is_believed
    }
}
