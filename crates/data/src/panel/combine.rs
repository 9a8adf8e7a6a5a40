//! Steps that are made of several rows, which need not arrive together.
//!
//! The store keeps the rows of each series' newest periods, and combines later rows with those. So a panel holds the
//! value of a whole period as far as it is known, and never that of one batch's share in it. A first table takes the
//! same path with nothing held.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;

use super::Placing;
use super::repeats::{self, Repeats};
use crate::setting::ALL_NEW;
use crate::words::count;
use crate::{Duplicates, Key, Layout, Note, Result, Role, Series, limits};

/// A series holds its share of this many rows, within these bounds, and then those of the periods just before.
const HELD_ROWS: usize = 1 << 18;
const HELD_ROWS_OF_A_SERIES: Range<usize> = 256..4096;
const HELD_PERIODS: i64 = 2;
/// How many of a series' latest batches are recognised if they come again.
const HELD_BATCHES: usize = 32;
/// In a busy stream, it takes this many rows to move the clock on by more than a period.
const WITNESSES: usize = 3;

/// One row of a period.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub time: i64,
    pub step: i64,
    pub value: f64,
    /// A hash of its cells that have no role, such as an order number.
    pub mark: u64,
}

/// The rows that a series' newest steps are made of.
#[derive(Clone, Debug)]
pub struct Periods {
    /// The time of the series' first row.
    pub(crate) began: i64,
    /// The first step of which all rows are here.
    pub(crate) from: i64,
    /// In order of time.
    pub(crate) rows: Vec<Row>,
    /// The fingerprints of the latest batches.
    pub(crate) batches: Vec<u64>,
}

impl Periods {
    /// The first step to hold the rows of, given the step of each row from the last one back, among so many `series`.
    pub(crate) fn first_held(mut steps_backwards: impl Iterator<Item = i64>, series: usize) -> i64 {
        let rows = (HELD_ROWS / series.max(1)).clamp(HELD_ROWS_OF_A_SERIES.start, HELD_ROWS_OF_A_SERIES.end);
        steps_backwards.nth(rows).map_or(i64::MIN, |step| step - HELD_PERIODS)
    }

    fn at(&self, step: i64) -> &[Row] {
        let [first, end] = [step, step + 1].map(|step| self.rows.partition_point(|row| row.step < step));
        &self.rows[first..end]
    }
}

/// Combines a batch with what is stored.
pub(crate) struct Combiner<'a> {
    pub layout: &'a Layout,
    pub held: &'a BTreeMap<Key, Arc<Periods>>,
    pub stored: &'a dyn Fn(&Key) -> Option<&'a Series>,
    pub repeats: Repeats,
    /// Whether the batch is a first table.
    pub is_first: bool,
}

/// How often something happened, and the series and step at which it first did.
#[derive(Default)]
struct Occasions(usize, Option<(Key, i64)>);

impl Occasions {
    fn add(&mut self, count: usize, key: &Key, step: i64) {
        if count > 0 {
            self.0 += count;
            self.1.get_or_insert_with(|| (key.clone(), step));
        }
    }

    fn note(self, layout: &Layout, noun: &str, sentence: impl Fn(String, String) -> String) -> Option<Note> {
        let (key, step) = self.1?;
        let time = layout.label(&key, step);
        Some(Note::from(sentence(count(self.0, noun), format!("{key} at {time}"))).of_series(key, time))
    }
}

#[derive(Default)]
struct Remarks {
    incomplete: Occasions,
    repeated: Occasions,
    too_old: Occasions,
}

impl Combiner<'_> {
    /// Turns a batch's own values into those of whole periods, and its rows into all that are now to be held.
    pub(crate) fn combine(&self, batch: &mut Vec<Series>, notes: &mut Vec<Note>) -> Result<()> {
        let fingerprint = repeats::fingerprint(batch);
        let held = |series: &Series| self.held.get(&series.key).map(Arc::as_ref);
        let came_before = || batch.iter().filter_map(held).any(|held| held.batches.contains(&fingerprint));
        let is_restated = match self.repeats {
            Repeats::Unknown => came_before() || repeats::overlaps(batch, |new| (held(new), (self.stored)(&new.key))),
            Repeats::New => false,
            Repeats::Old => true,
        };
        let mut remarks = Remarks::default();
        let mut touched = Vec::with_capacity(batch.len());
        for new in batch.iter_mut() {
            self.mend_old_periods(new, is_restated, &mut remarks);
            touched.push(self.join(new, is_restated, fingerprint, &mut remarks));
        }
        let clock = self.clock(batch);
        let shared_end = self.shared_end(clock);
        if let Some(end) = shared_end {
            self.add_idle(batch, end);
            let size = batch.iter().map(|series| (end - self.first_owed(series)).max(0) as usize).sum();
            let given = batch.iter().map(|series| series.values.len()).sum();
            limits::check("values, zeros included,", size, limits::grid_for(given))?;
        }
        touched.resize(batch.len(), Vec::new());
        let series = self.held.len().max(batch.len());
        for (new, touched) in batch.iter_mut().zip(touched) {
            let steps = self.complete_steps(new, clock, shared_end, &mut remarks);
            self.write_values(new, steps, &touched);
            if let Some(periods) = new.periods.as_mut().filter(|_| !touched.is_empty()).map(Arc::make_mut) {
                periods.from =
                    periods.from.max(Periods::first_held(periods.rows.iter().rev().map(|row| row.step), series));
                periods.rows.retain(|row| row.step >= periods.from);
            }
        }
        self.report(remarks, notes);
        Ok(())
    }

    fn rule(&self) -> Duplicates {
        self.layout.duplicates.unwrap_or(Duplicates::Mean)
    }

    /// The period of the row of regular data that would come so many `steps` after the one at `time`.
    fn period_beside(&self, time: i64, steps: i64) -> i64 {
        let instant = match &self.layout.placing {
            Placing::Resampled(finer) => finer.instant(finer.step_at_or_before(time) + steps),
            _ => time,
        };
        self.layout.calendar.step_at_or_before(instant)
    }

    /// The periods that regular rows from `first` to `last` cover from end to end.
    fn spanned(&self, first: i64, last: i64) -> Range<i64> {
        self.period_beside(first, -1) + 1..self.period_beside(last, 1)
    }

    /// Settles the batch's values for periods whose rows are no longer held.
    fn mend_old_periods(&self, new: &mut Series, is_restated: bool, remarks: &mut Remarks) {
        let (Some(held), Some(given)) = (self.held.get(&new.key), new.periods.clone()) else { return };
        let Some((first, last)) = given.rows.first().zip(given.rows.last()) else { return };
        let is_regular = matches!(self.layout.placing, Placing::Resampled(_));
        let whole = match self.rule() {
            _ if is_regular => self.spanned(first.time, last.time),
            // An export may begin inside its first period.
            _ if is_restated => first.step + 1..last.step,
            Duplicates::Mean if !self.layout.is_resampled() => first.step..last.step + 1,
            _ => 0..0,
        };
        let stored = (self.stored)(&new.key);
        for (step, value) in (new.start..held.from).zip(&mut new.values) {
            let old = stored.and_then(|stored| stored.value_at(step));
            let rows = given.at(step).len();
            *value = match old {
                _ if rows == 0 => f64::NAN,
                _ if whole.contains(&step) => *value,
                Some(_) if is_restated => {
                    remarks.repeated.add(rows, &new.key, step);
                    f64::NAN
                }
                _ if !is_regular && self.rule() == Duplicates::Sum => old.unwrap_or(0.0) + *value,
                None if self.rule() != Duplicates::Sum => *value,
                _ => {
                    remarks.too_old.add(rows, &new.key, step);
                    f64::NAN
                }
            };
        }
    }

    /// Joins the held rows to a series' new ones, and returns the steps that those fall on.
    fn join(&self, new: &mut Series, is_restated: bool, fingerprint: u64, remarks: &mut Remarks) -> Vec<i64> {
        let Some(periods) = new.periods.as_mut().map(Arc::make_mut) else { return Vec::new() };
        let mut touched = Vec::from_iter(periods.rows.iter().map(|row| row.step));
        touched.dedup();
        if let Some(held) = self.held.get(&new.key) {
            let mut rows = std::mem::take(&mut periods.rows);
            rows.retain(|row| row.step >= held.from);
            let first = rows.first().map_or((i64::MAX, 0), |row| (row.time, row.step));
            let (untouched, near) = held.rows.split_at(held.rows.partition_point(|row| row.time < first.0));
            let others = self.held.iter().filter(|(key, _)| **key != new.key).map(|(_, other)| &**other);
            let is_numbered = repeats::are_numbered([&**held].into_iter().chain(others));
            let is_regular = matches!(self.layout.placing, Placing::Resampled(_)) && !is_numbered;
            let is_regular = is_regular && held.rows.is_sorted_by(|a, b| a.time < b.time);
            let sent = rows.len();
            if is_restated || is_numbered {
                repeats::drop_held(&mut rows, near);
            }
            remarks.repeated.add(sent - rows.len(), &new.key, first.1);
            // Where each time has had one row, a new row corrects the old.
            let is_corrected = |old: &&Row| is_regular && rows.binary_search_by_key(&old.time, |row| row.time).is_ok();
            let mut near = Vec::from_iter(near.iter().filter(|old| !is_corrected(old)).copied());
            near.append(&mut rows);
            near.sort_by_key(|row| row.time);
            let began = periods.began.min(held.began);
            *periods =
                Periods { began, from: held.from, rows: [untouched, &near].concat(), batches: held.batches.clone() };
        }
        if !touched.is_empty() && !periods.batches.contains(&fingerprint) {
            periods.batches.drain(..periods.batches.len().saturating_sub(HELD_BATCHES - 1));
            periods.batches.push(fingerprint);
        }
        touched
    }

    /// The latest of some rows that the clock goes by. In a busy stream, one or two that skip a period are early.
    fn latest<'r>(&self, all: impl Iterator<Item = &'r Periods>) -> Option<Row> {
        let mut rows = Vec::from_iter(all.flat_map(|periods| periods.rows.iter().rev().take(WITNESSES)).copied());
        let by_time = |row: &Row| std::cmp::Reverse(row.time);
        if rows.len() > WITNESSES {
            rows.select_nth_unstable_by_key(WITNESSES, by_time);
            rows.truncate(WITNESSES);
        }
        rows.sort_unstable_by_key(by_time);
        let before_jump = rows.windows(2).rfind(|pair| self.layout.pace.is_busy && pair[0].step > pair[1].step + 1);
        before_jump.map(|pair| pair[1]).or(rows.first().copied())
    }

    /// The row that the clock goes by, over all series.
    fn clock(&self, batch: &[Series]) -> Option<Row> {
        let given = batch.iter().filter_map(|series| Some((&series.key, series.periods.as_deref()?)));
        let keys: HashSet<&Key> = given.clone().map(|(key, _)| key).collect();
        let others = self.held.iter().filter(|(key, _)| !keys.contains(key)).map(|(_, held)| &**held);
        self.latest(given.map(|(_, periods)| periods).chain(others))
    }

    /// Where every series ends, if they are sums of raw events, which are zero when nothing happens.
    fn shared_end(&self, clock: Option<Row>) -> Option<i64> {
        let latest = clock.filter(|_| self.layout.counts_zeros())?;
        let to_go = self.layout.calendar.instant(latest.step + 1) - latest.time;
        let is_open = self.layout.pace.quiet.is_some_and(|quiet| to_go > quiet);
        let earlier = self.held.keys().find_map(self.stored).map(Series::end);
        [Some(latest.step + i64::from(!is_open)), earlier, self.layout.pace.end].into_iter().flatten().max()
    }

    /// Adds the series that have no new rows, but now have zeros.
    fn add_idle(&self, batch: &mut Vec<Series>, end: i64) {
        for series in batch.iter_mut().filter(|series| series.periods.is_none()) {
            series.periods = self.held.get(&series.key).cloned();
        }
        let given: HashSet<Key> = batch.iter().map(|series| series.key.clone()).collect();
        for (key, held) in self.held.iter().filter(|(key, _)| !given.contains(key)) {
            if (self.stored)(key).is_none_or(|stored| stored.end() < end) {
                batch.push(Series { periods: Some(held.clone()), ..self.layout.blank(key.clone(), end) });
            }
        }
    }

    /// The first step that the batch or the rows held back may give a value for.
    fn first_owed(&self, new: &Series) -> i64 {
        let Some(periods) = &new.periods else { return new.start };
        let waiting = |end: i64| periods.rows.get(periods.rows.partition_point(|row| row.step < end));
        let owed = match (self.stored)(&new.key) {
            Some(stored) if self.layout.counts_zeros() => Some(stored.end()),
            stored => waiting(stored.map_or(i64::MIN, Series::end)).map(|row| row.step),
        };
        owed.map_or(new.start, |owed| owed.min(new.start))
    }

    /// The steps from the first that is owed to the last that is complete.
    fn complete_steps(
        &self,
        new: &Series,
        clock: Option<Row>,
        shared_end: Option<i64>,
        remarks: &mut Remarks,
    ) -> Range<i64> {
        let mut steps = self.first_owed(new)..shared_end.unwrap_or(new.end());
        let Some((periods, last)) = new.periods.as_deref().and_then(|periods| Some((periods, periods.rows.last()?)))
        else {
            return steps.start..steps.end.max(steps.start);
        };
        if let Some(latest) = self.latest([periods].into_iter()).filter(|_| shared_end.is_none()) {
            let whole = self.spanned(periods.began, latest.time);
            let is_cut = self.rule() == Duplicates::Sum && matches!(self.layout.placing, Placing::Resampled(_));
            // A first table with no whole period at all gives what it has.
            if is_cut && !(self.is_first && whole.is_empty()) {
                let first = whole.start.min((self.stored)(&new.key).map_or(i64::MAX, |stored| stored.start));
                remarks.incomplete.add(usize::from(steps.start < first), &new.key, steps.start);
                steps = steps.start.max(first)..whole.end.min(last.step + 1);
            } else {
                // Rows of other series vouch for a time too.
                let now = clock.map_or(latest.step, |clock| clock.step.max(latest.step));
                let due = periods.rows.iter().rfind(|row| row.step <= now).unwrap_or(last);
                steps.end = if due.step < last.step { due.step + 1 } else { steps.end.max(last.step + 1) };
            }
            steps.end = steps.end.max((self.stored)(&new.key).map_or(i64::MIN, Series::end));
        }
        let is_given = new.values.len() as i64 > (steps.end - new.start).max(0);
        remarks.incomplete.add(usize::from(is_given && last.step >= steps.end), &new.key, last.step);
        steps.start.min(steps.end)..steps.end
    }

    /// Cuts or pads a series to `steps`, and gives it the values that change there. Known covariates may go on.
    fn write_values(&self, new: &mut Series, steps: Range<i64>, touched: &[i64]) {
        let Some(periods) = new.periods.clone() else { return };
        let length = (steps.end - steps.start) as usize;
        new.begin_at(steps.start, &self.layout.covariates);
        let roles = self.layout.covariates.iter().map(|covariate| covariate.role);
        for (values, role) in new.covariates.iter_mut().zip(roles).chain([(&mut new.values, Role::Past)]) {
            match role {
                Role::Past => values.resize(length, f64::NAN),
                Role::Known => values.resize(length.max(values.len()), f64::NAN),
                Role::Constant => {}
            }
        }
        let stored = (self.stored)(&new.key).map_or(0..0, |stored| stored.start..stored.end());
        let empty = if self.layout.counts_zeros() { 0.0 } else { f64::NAN };
        for (step, value) in steps.zip(&mut new.values).filter(|(step, _)| *step >= periods.from) {
            *value = match periods.at(step) {
                _ if stored.contains(&step) && touched.binary_search(&step).is_err() => f64::NAN,
                [] => empty,
                [first, others @ ..] => others
                    .iter()
                    .zip(2_u32..)
                    .fold(first.value, |all, (row, count)| self.rule().add(all, row.value, count.into())),
            };
        }
    }

    fn report(&self, Remarks { incomplete, repeated, too_old }: Remarks, notes: &mut Vec<Note>) {
        let layout = self.layout;
        notes.extend(incomplete.note(layout, "incomplete period", |periods, place| {
            format!("held back {periods}, first {place}, which later rows can complete")
        }));
        notes.extend(repeated.note(layout, "row", |rows, place| {
            format!("passed over {rows} that came before, first {place}; if they are new, say so with {ALL_NEW}")
        }));
        notes.extend(too_old.note(layout, "row", |rows, place| {
            format!("did not store {rows} of periods long closed, first {place}; send each such period whole")
        }));
    }
}
