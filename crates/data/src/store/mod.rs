//! The one store of raw observations, under models, files and the service alike.
//!
//! It alone decides what a new row does. A batch is [read](Store::read), [checked](Store::check) and then
//! [taken](Store::take). Only the last changes anything, and it cannot fail, so a batch is stored whole or refused.

mod changes;
mod jumps;
mod schema;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

pub use changes::Changes;
pub use schema::{Register, migrate_layout, migrate_series};

use crate::panel::{Combiner, Row};
pub use crate::panel::{Periods, Repeats};
use crate::{Error, Key, Layout, Note, Panel, Result, Role, Series, Table};

/// A series is retired after this many horizons of silence, but no fewer steps than this, and at most two years.
const SILENT_HORIZONS: usize = 10;
const FEWEST_SILENT_STEPS: usize = 100;
const MOST_SILENT_YEARS: f64 = 2.0;
/// Where steps are short, a silence this long may still be an outage, up to the next number of steps.
const OUTAGE_WEEKS: f64 = 2.0;
/// Where a period without events is zero, a slow seller looks silent too, so it takes this many zeros.
const IDLE_STEPS: usize = 500;

/// How a batch of rows came.
#[derive(Clone, Copy, Debug)]
pub struct Arrival {
    /// When, in microseconds from the start of 1970.
    pub time: i64,
    /// What is known of rows that look like earlier ones.
    pub repeats: Repeats,
}

impl Arrival {
    /// A batch that comes at this moment.
    pub fn now(repeats: Repeats) -> Self {
        Self { time: jiff::Timestamp::now().as_microsecond(), repeats }
    }
}

/// The rows of many series. `S` holds one series, perhaps with what its owner derives from it.
#[derive(Clone, Debug)]
pub struct Store<S = Series> {
    layout: Layout,
    entries: Vec<S>,
    numbers: HashMap<Key, usize>,
    register: Register,
}

impl<S: AsRef<Series> + AsMut<Series>> Store<S> {
    /// A store of a panel's series that have a value, which keeps all their steps. `hold` makes the entries.
    pub fn new(Panel { layout, mut series }: Panel, hold: impl FnOnce(Vec<Series>) -> Vec<S>) -> Self {
        let periods = series.iter_mut().filter_map(|one| Some((one.key.clone(), one.periods.take()?)));
        let periods: BTreeMap<Key, Arc<Periods>> = periods.collect();
        series.retain(|series| series.last_value().is_some());
        let mut store = Self::of_entries(layout, hold(series));
        store.register.periods = periods;
        store
    }

    /// A store of just these entries.
    pub fn of_entries(layout: Layout, entries: Vec<S>) -> Self {
        let series = entries.iter().map(S::as_ref);
        let span = series.clone().filter_map(|series| Some((series.start, series.last_value()?)));
        let span = span.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let lags = series.map(|series| lag(span, series)).collect();
        Self::assemble(layout, entries, Register { retained: usize::MAX, span, lags, periods: BTreeMap::new() })
    }

    fn assemble(layout: Layout, entries: Vec<S>, register: Register) -> Self {
        let numbers = entries.iter().map(|entry| entry.as_ref().key.clone()).zip(0..).collect();
        Self { layout, entries, numbers, register }
    }

    /// How its rows are understood.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// One for each series that has had a value. Its place here is its number.
    pub fn entries(&self) -> &[S] {
        &self.entries
    }

    /// The entries, to bring what is derived up to date.
    pub fn entries_mut(&mut self) -> (&mut [S], &Layout) {
        (&mut self.entries, &self.layout)
    }

    /// The number of the series with this key.
    pub fn find(&self, key: &Key) -> Option<usize> {
        self.numbers.get(key).copied()
    }

    fn series(&self, key: &Key) -> Option<&Series> {
        self.find(key).map(|number| self.entries[number].as_ref())
    }

    /// How many of each series' newest steps take late rows. The owner drops older ones when it likes.
    pub fn retained(&self) -> usize {
        self.register.retained
    }

    /// Sets [that number](Self::retained).
    pub fn retain(&mut self, steps: usize) {
        self.register.retained = steps;
    }

    /// Reads new rows, future covariates or both, as the first table was read.
    ///
    /// Where rows are [combined](Layout::combines_rows), a step's value also counts those that are stored. So take each
    /// panel before reading the next.
    ///
    /// # Errors
    /// If any row is unreadable or off the calendar. The message names its line.
    pub fn read(
        &self,
        rows: Option<&Table>,
        future: Option<&Table>,
        arrival: Arrival,
        notes: &mut Vec<Note>,
    ) -> Result<Panel> {
        let mut panel = self.layout.panel(rows, future, notes)?;
        let new = panel.series.iter().map(|series| &series.key).filter(|key| self.find(key).is_none());
        notes.extend(crate::panel::note_on_twins(new, self.entries.iter().map(|entry| &entry.as_ref().key)));
        let unknown = panel.series.iter().filter(|series| series.values.is_empty() && self.find(&series.key).is_none());
        let unknown =
            unknown.map(|series| series.key.ids().join("/")).filter(|ids| future.is_some() && !ids.is_empty());
        notes.extend(crate::panel::note_on_newcomers(unknown));
        if panel.series.iter().any(|series| series.periods.is_some()) {
            // Combining fills the steps up to a row with zeros, which would hide a jump and spend memory on it.
            self.check(&panel, arrival)?;
            let stored = |key: &Key| self.series(key);
            let Panel { layout, series } = &mut panel;
            let held = &self.register.periods;
            Combiner { layout, held, stored: &stored, repeats: arrival.repeats, is_first: false }
                .combine(series, notes)?;
        }
        Ok(panel)
    }

    /// Refuses rows that were read for another store.
    pub fn require_layout(&self, panel: &Panel) -> Result<()> {
        let ours = &self.layout;
        let theirs = &panel.layout;
        let has_same_steps = (0..2).all(|step| ours.calendar.instant(step) == theirs.calendar.instant(step));
        if has_same_steps && ours.covariates == theirs.covariates {
            return Ok(());
        }
        Err(Error::data("these rows have another calendar or other covariates; read them with Forecaster::read"))
    }

    /// The step at which a series' new rows begin. Without a time column, they follow those stored.
    pub fn start_of(&self, new: &Series) -> i64 {
        let stored = self.series(&new.key).filter(|_| !self.layout.has_time_column() && new.start == 0);
        stored.map_or(new.start, Series::end)
    }

    /// Takes a panel's rows. `hold` makes the entry of a new series.
    pub fn take(&mut self, mut panel: Panel, mut hold: impl FnMut(Series) -> S) -> Changes {
        self.begin(&mut panel);
        let mut changes = Changes::default();
        let is_first = self.entries.is_empty();
        for new in &panel.series {
            let number = self.find(&new.key).or_else(|| self.admit(new, &mut hold, &mut changes));
            changes += number.map(|number| self.merge(number, new, i64::MIN..i64::MAX)).unwrap_or_default();
        }
        if is_first {
            self.register.lags = self.entries.iter().map(|entry| lag(self.register.span, entry.as_ref())).collect();
        }
        changes
    }

    /// The first stage of [`Self::take`], for an owner that then [merges](Self::merge) the rows a few at a time.
    pub fn begin(&mut self, panel: &mut Panel) {
        for series in &mut panel.series {
            series.start = self.start_of(series);
            self.register.periods.extend(series.periods.take().map(|periods| (series.key.clone(), periods)));
        }
        self.adopt_targets(&panel.layout);
    }

    /// Takes the targets that a later reading has added to the layout.
    pub fn adopt_targets(&mut self, later: &Layout) {
        if self.layout.adopt_targets(later) {
            self.entries.iter_mut().for_each(|entry| entry.as_mut().key.needs_target = true);
        }
    }

    /// Adds a series, as yet without its rows, and returns its number. One without a value does not join.
    pub fn admit(&mut self, new: &Series, hold: impl FnOnce(Series) -> S, changes: &mut Changes) -> Option<usize> {
        let (start, _) = new.present().next()?;
        let number = self.entries.len();
        self.entries.push(hold(new.blank(start)));
        self.numbers.insert(new.key.clone(), number);
        self.register.lags.push(lag(self.register.span, new));
        changes.new_series += 1;
        Some(number)
    }

    /// Takes what `new` says of some steps of a series.
    pub fn merge(&mut self, number: usize, new: &Series, steps: Range<i64>) -> Changes {
        let stored = self.entries[number].as_mut();
        let changes = stored.merge(new, steps, self.register.retained, &self.layout.covariates);
        if let Some(last) = stored.last_value().filter(|_| changes.added + changes.late > 0) {
            let (earliest, newest) = self.register.span.unwrap_or((stored.start, last));
            self.register.span = Some((earliest.min(stored.start), newest.max(last)));
        }
        changes
    }

    /// The numbers of the series that a forecast of all covers. One that has long been silent while others went on is
    /// retired. Its rows stay, and its next one brings it back.
    pub fn active(&self, horizon: usize) -> Vec<usize> {
        let all = 0..self.entries.len();
        let active = Vec::from_iter(all.clone().filter(|&number| !self.is_retired(number, horizon)));
        if active.is_empty() { all.collect() } else { active }
    }

    fn is_retired(&self, number: usize, horizon: usize) -> bool {
        let series = self.entries[number].as_ref();
        let calendar = &self.layout.calendar;
        let Some((_, newest)) = self.register.span.filter(|_| calendar.is_timed()) else { return false };
        if self.layout.counts_zeros() {
            let is_live = self
                .layout
                .pace
                .end
                .is_none_or(|first_end| newest > first_end.saturating_add(FEWEST_SILENT_STEPS as i64));
            let recent = series.values.iter().rev().take(IDLE_STEPS);
            return is_live && recent.take_while(|&&value| value == 0.0).count() == IDLE_STEPS;
        }
        let silence = newest - self.register.lags[number] - series.last_value().unwrap_or(series.start);
        if silence <= 0 {
            return false;
        }
        let [_, week, year] = calendar.steps_per();
        let outage = ((OUTAGE_WEEKS * week.unwrap_or(0.0)) as usize).clamp(FEWEST_SILENT_STEPS, IDLE_STEPS);
        let longest = MOST_SILENT_YEARS * year.unwrap_or(1.0);
        silence as usize > (SILENT_HORIZONS * horizon).max(outage).min(longest as usize)
    }

    /// Takes from another store of the same rows what only that one has kept: the rows of the periods in progress, and
    /// how long each series has been silent.
    pub fn learn_from<T: AsRef<Series> + AsMut<Series>>(&mut self, other: &Store<T>) {
        self.register.periods.clone_from(&other.register.periods);
        for (entry, lag) in self.entries.iter().zip(&mut self.register.lags) {
            *lag = other.find(&entry.as_ref().key).map_or(*lag, |number| other.register.lags[number]);
        }
    }

    /// A copy without what its owner derives.
    pub fn raw(&self) -> Store {
        Store::assemble(self.layout.clone(), self.panel().series, self.register.clone())
    }

    /// A copy of its series.
    pub fn panel(&self) -> Panel {
        Panel { layout: self.layout.clone(), series: self.entries.iter().map(|entry| entry.as_ref().clone()).collect() }
    }

    /// How many numbers it holds for each step of a series.
    pub fn width(&self) -> usize {
        1 + self.layout.covariates.iter().filter(|covariate| covariate.role != Role::Constant).count()
    }
}

/// How far a series ends before the newest value of all. Silence that it came with is not held against it.
fn lag(span: Option<(i64, i64)>, series: &Series) -> i64 {
    span.zip(series.last_value()).map_or(0, |((_, newest), last)| (newest - last).max(0))
}
