//! Taking new rows.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use foretide_data::store::{Arrival, Changes, Repeats};
use foretide_data::{Role, Series, words};
use serde::Serialize;

use super::{Forecaster, Verdicts};
use crate::history::{Track, issued};
use crate::{Error, Observer, Panel, Result, Table};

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
    /// Values that were masked, as far outside the others of their series. A note names each.
    pub wild: usize,
    /// Series that joined.
    pub new_series: usize,
    /// Times that a learner's steps did harm and were undone.
    pub rollbacks: usize,
    /// Times that the model had outgrown its fit, and was fitted anew.
    pub refits: usize,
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
        self.refits += other.refits;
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
        others.iter().filter(|(count, _)| *count > 0).try_for_each(|(count, what)| write!(f, ", {count} {what}"))?;
        if self.refits > 0 { write!(f, ", and fitted anew") } else { Ok(()) }
    }
}

impl Forecaster {
    /// Reads new rows, future covariates or both, as the model's own table was read.
    ///
    /// Where rows are added up or averaged, a batch that equals or overlaps an earlier one counts once. Give each panel
    /// to [`Self::update`] before reading the next.
    ///
    /// # Errors
    /// If any row is unreadable or off the calendar. The message names its line.
    pub fn read(&self, rows: Option<&Table>, future: Option<&Table>, observer: &dyn Observer) -> Result<Panel> {
        self.read_as(Repeats::Unknown, rows, future, observer)
    }

    /// [`Self::read`], for a caller who knows whether the rows are new.
    pub fn read_as(
        &self,
        repeats: Repeats,
        rows: Option<&Table>,
        future: Option<&Table>,
        observer: &dyn Observer,
    ) -> Result<Panel> {
        let mut notes = Vec::new();
        let panel = self.history.store.read(rows, future, Arrival::now(repeats), &mut notes)?;
        if let lacking @ [_, ..] = &rows.map_or_else(Vec::new, |rows| self.lacking_covariates(rows, &panel))[..] {
            notes.push(format!("the rows lack {}, so that is taken as missing", words::list(lacking)).into());
        }
        notes.iter().for_each(|note| observer.report(note));
        Ok(panel)
    }

    /// The covariates that the model reads, that `rows` has no column for, and whose values were not given ahead.
    fn lacking_covariates(&self, rows: &Table, panel: &Panel) -> Vec<&str> {
        let is_unknown = |column: usize, series: &Series| {
            let stored = self.find(&series.key).map(|number| &self.history.tracks()[number].series);
            let last = self.history.store.start_of(series) + series.values.len() as i64 - 1;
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
    /// With the default learner, it is fitted anew whenever its values have grown by half, as long as it holds them all.
    ///
    /// # Errors
    /// As [`Self::check_update`], and then nothing has changed. If the observer cancels, the earlier rows are taken.
    pub fn update(&mut self, panel: Panel, observer: &dyn Observer) -> Result<Update> {
        self.check_update(&panel)?;
        self.update_unchecked(panel, observer)
    }

    /// Checks that [`Self::update`] would take these rows.
    ///
    /// # Errors
    /// If they were read for another model, hold an infinite value, or lie unbelievably far from those stored.
    pub fn check_update(&self, panel: &Panel) -> Result<()> {
        self.settings.check_series(panel)?;
        self.history.store.check(panel, Arrival::now(Repeats::Unknown))
    }

    /// [`Self::update`] for rows whose times are not in doubt.
    ///
    /// # Errors
    /// As [`Self::follow`].
    pub fn update_unchecked(&mut self, panel: Panel, observer: &dyn Observer) -> Result<Update> {
        self.learn(panel, true, observer)
    }

    /// Takes rows that another store of the same series has checked. Its owner decides when to fit anew.
    ///
    /// # Errors
    /// If they were read for another model, or the observer cancels.
    pub fn follow(&mut self, panel: Panel, observer: &dyn Observer) -> Result<Update> {
        self.learn(panel, false, observer)
    }

    pub(super) fn learn(&mut self, panel: Panel, may_refit: bool, observer: &dyn Observer) -> Result<Update> {
        self.learn_after(&mut |_, _, _| Ok(()), panel, may_refit, observer)
    }

    /// Learns from the rows of each step after `preview` has seen them.
    pub(crate) fn learn_after(
        &mut self,
        preview: &mut Preview<'_>,
        mut panel: Panel,
        may_refit: bool,
        observer: &dyn Observer,
    ) -> Result<Update> {
        self.history.store.require_layout(&panel)?;
        self.history.store.begin(&mut panel);
        let rollbacks = self.stream.rollbacks;
        let mut refits = 0;
        let mut intake = Intake::default();
        let mut numbers: Vec<Option<usize>> = panel.series.iter().map(|series| self.find(&series.key)).collect();
        // Rows are taken by step and then by series. A new series comes last, and joins only when its turn comes.
        let following = |model: &Self, index: usize, number: Option<usize>| {
            let from = number.map_or(i64::MIN, |number| model.history.tracks()[number].end());
            let (step, _) = panel.series[index].present_in(from..i64::MAX).next()?;
            Some((step, (number.unwrap_or(usize::MAX), index)))
        };
        let mut queue = Queue::default();
        for (index, (series, &number)) in panel.series.iter().zip(&numbers).enumerate() {
            if let Some(number) = number {
                self.take(number, series, i64::MIN..self.history.tracks()[number].end(), &mut intake);
            }
            queue.add(following(self, index, number));
        }
        let total = panel.series.iter().map(|series| series.values.len()).sum();
        rayon::scope(|_| {
            while let Some((step, round)) = queue.next_round() {
                let arriving = |&place: &usize| {
                    let series = &panel.series[place];
                    Some(Arriving { place, number: numbers[place]?, series, value: series.value_at(step)? })
                };
                preview(self, step, &Vec::from_iter(round.iter().filter_map(arriving)))?;
                for index in round {
                    if intake.changes.added.is_multiple_of(16) {
                        observer.advance("learning", intake.changes.added, total)?;
                    }
                    self.sum_before(step, observer)?;
                    let series = &panel.series[index];
                    numbers[index] = numbers[index].or_else(|| self.admit(series, &mut intake.changes));
                    let Some(number) = numbers[index] else { continue };
                    self.append(number, series, step, &mut intake);
                    if self.stream.is_between_rounds() {
                        self.sum_from(i64::MAX, observer)?;
                    }
                    self.until_refit = self.until_refit.map(|values| values.saturating_sub(1));
                    refits += usize::from(may_refit && self.refit_if_outgrown(observer)?);
                    queue.add(following(self, index, Some(number)));
                }
            }
            Ok::<_, Error>(())
        })?;
        for (number, series) in numbers.into_iter().zip(&panel.series).filter_map(|(n, series)| Some((n?, series))) {
            self.take(number, series, self.history.tracks()[number].end()..i64::MAX, &mut intake);
        }
        intake.verdicts.tell(&self.history, observer);
        let Changes { added, late, corrected, repeated, too_old, new_series, .. } = intake.changes;
        if let Some(first) =
            panel.series.iter().map(|series| series.start).min().filter(|_| late + corrected + new_series > 0)
        {
            self.sum_from(first, observer)?;
        }
        let wild = intake.verdicts.masked();
        let rollbacks = self.stream.rollbacks - rollbacks;
        Ok(Update { added, repeated, mended: late + corrected, too_old, wild, new_series, rollbacks, refits })
    }

    /// Adds a series, as yet without its rows.
    fn admit(&mut self, series: &Series, changes: &mut Changes) -> Option<usize> {
        let number = self.history.store.admit(series, Track::unscaled, changes)?;
        self.ensemble.records.push(Default::default());
        self.stream.add_series();
        Some(number)
    }

    /// Stores what `series` says of some steps, which all lie before the stored end or all after it.
    fn take(&mut self, number: usize, series: &Series, steps: Range<i64>, intake: &mut Intake) {
        let changes = self.history.store.merge(number, series, steps);
        intake.changes += changes;
        let track = &self.history.tracks()[number];
        if !changes.revises() && !track.is_behind() {
            return;
        }
        let mask = track.mask().clone();
        let rescaling = self.history.derive(number, if changes.revises() { Track::revise } else { Track::extend });
        self.stream.rescaled(number, rescaling, &mut self.ensemble);
        let track = &self.history.tracks()[number];
        let cleaning = &self.history.cleaning;
        intake.verdicts.record(number, track, &mask);
        let is_due = changes.revises() || (changes.added > 0 && track.is_due(cleaning));
        if let Some(findings) = is_due.then(|| track.search(cleaning)).flatten() {
            self.stream.fix_trials(number, &self.history, &self.ensemble);
            let rescaling = self.history.derive(number, |track, cleaning, _| track.adopt(findings, cleaning));
            self.stream.rescaled(number, rescaling, &mut self.ensemble);
        }
    }

    /// Stores the rows of `series` up to its value at `step`, and learns from that.
    pub(crate) fn append(&mut self, number: usize, series: &Series, step: i64, intake: &mut Intake) {
        self.stream.make_room(number, &mut self.history, &mut self.ensemble);
        self.take(number, series, self.history.tracks()[number].end()..step + 1, intake);
        if !self.history.tracks()[number].is_unsettled() {
            self.stream.arrived(number, &mut self.history, &mut self.ensemble);
        }
    }
}

/// The series that have a row to take, by the step of that row. Each has its rank, and its place in the panel.
#[derive(Default)]
struct Queue(BTreeMap<i64, Vec<(usize, usize)>>);

impl Queue {
    fn add(&mut self, waiting: Option<(i64, (usize, usize))>) {
        waiting.into_iter().for_each(|(step, series)| self.0.entry(step).or_default().push(series));
    }

    /// The earliest step, and the places of its series in order of rank.
    fn next_round(&mut self) -> Option<(i64, Vec<usize>)> {
        let (step, mut round) = self.0.pop_first()?;
        round.sort();
        Some((step, round.into_iter().map(|(_, place)| place).collect()))
    }
}

/// A row of a known series that the model is about to take.
pub(crate) struct Arriving<'a> {
    /// Its series' place in the panel, and number in the model.
    pub(crate) place: usize,
    pub(crate) number: usize,
    pub(crate) series: &'a Series,
    pub(crate) value: f64,
}

/// Sees the rows of one step before the model does, and must leave the model as it was.
type Preview<'a> = dyn FnMut(&mut Forecaster, i64, &[Arriving<'_>]) -> Result<()> + Send + 'a;

/// What the rows of one update have done so far.
#[derive(Default)]
pub(crate) struct Intake {
    changes: Changes,
    verdicts: Verdicts,
}
