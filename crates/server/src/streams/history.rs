//! The rows that a stream retains, which its refits learn from. A model keeps only the few that it reads.
//!
//! The library's store decides what a row does. This adds the series' names, the counts and the service's limits.

use std::collections::HashMap;
use std::ops::Range;

use foretide_data::store::{self, Store};
use foretide_data::{Key, Layout, Note, Panel, Series};

use crate::batch::Changes;
use crate::limits;
use crate::problem::Result;

pub(crate) struct History {
    pub store: Store,
    /// The series of each id: one for each target.
    by_ids: HashMap<Vec<String>, Vec<usize>>,
    by_name: HashMap<String, Vec<usize>>,
    /// The pairs of an id and a step that have a value.
    pub rows: usize,
    /// The steps of all series, gaps included.
    steps: usize,
}

/// Some steps of all the series of some ids.
type Scope = HashMap<Vec<String>, Range<i64>>;

/// How clients name a series: its ids, and then its target unless the ids are enough, joined by slashes.
pub(crate) fn name(key: &Key, layout: &Layout) -> String {
    let ids = key.ids().iter().map(String::as_str);
    let target = key.target();
    let needs_target = ids.len() == 0 || layout.value_name() != target;
    ids.chain(needs_target.then_some(target)).collect::<Vec<_>>().join("/")
}

/// The step after the last that has a value or a covariate.
fn reach(series: &Series) -> i64 {
    series.start + series.covariates.iter().map(Vec::len).fold(series.values.len(), usize::max) as i64
}

fn scope<'a>(stretches: impl Iterator<Item = (&'a Series, Range<i64>)>) -> Scope {
    let mut scope = Scope::new();
    for (series, steps) in stretches {
        let all = scope.entry(series.key.ids().to_vec()).or_insert(steps.clone());
        *all = all.start.min(steps.start)..all.end.max(steps.end);
    }
    scope
}

impl History {
    pub(crate) fn new(store: Store) -> Self {
        let mut history = Self { store, by_ids: HashMap::new(), by_name: HashMap::new(), rows: 0, steps: 0 };
        history.index(0);
        let everything = scope(history.series().iter().map(|series| (series, series.start..series.end())));
        (history.rows, history.steps) = history.count(&everything);
        history
    }

    pub(crate) fn layout(&self) -> &Layout {
        self.store.layout()
    }

    pub(crate) fn series(&self) -> &[Series] {
        self.store.entries()
    }

    /// The series with this [name], or with these ids.
    pub(crate) fn named(&self, name: &str) -> impl Iterator<Item = &Series> {
        self.by_name.get(name).into_iter().flatten().map(|&number| &self.series()[number])
    }

    /// Makes the series from the `first` on known by their names.
    fn index(&mut self, first: usize) {
        for (number, series) in self.store.entries().iter().enumerate().skip(first) {
            let ids = series.key.ids();
            let mut names = vec![name(&series.key, self.store.layout())];
            names.extend(Some(ids.join("/")).filter(|short| !ids.is_empty() && *short != names[0]));
            names.into_iter().for_each(|name| self.by_name.entry(name).or_default().push(number));
            self.by_ids.entry(ids.to_vec()).or_default().push(number);
        }
    }

    /// The rows within a scope, and all the steps of its series.
    fn count(&self, scope: &Scope) -> (usize, usize) {
        let (mut rows, mut steps) = (0, 0);
        for (ids, within) in scope {
            let series = self.by_ids.get(ids).into_iter().flatten().map(|&number| &self.series()[number]);
            let mut filled =
                Vec::from_iter(series.clone().flat_map(|one| one.present_in(within.clone()).map(|(step, _)| step)));
            filled.sort();
            filled.dedup();
            rows += filled.len();
            steps += series.map(|one| one.values.len()).sum::<usize>();
        }
        (rows, steps)
    }

    /// Makes a change that keeps within `scope`, and keeps the counts right.
    fn counted<T>(&mut self, scope: &Scope, change: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.count(scope);
        let outcome = change(self);
        let after = self.count(scope);
        (self.rows, self.steps) = (self.rows + after.0 - before.0, self.steps + after.1 - before.1);
        outcome
    }

    /// Checks that rows are within the limits, for a stream that forecasts `horizon` steps.
    pub(crate) fn check_limits(&self, incoming: &[Series], horizon: usize) -> Result<()> {
        let (mut joining, mut growth) = (0, 0);
        for new in incoming {
            let Some(stored) = self.store.find(&new.key).map(|number| &self.series()[number]) else {
                (joining, growth) = (joining + 1, growth + (reach(new) - new.start) as usize);
                continue;
            };
            growth += (stored.start - new.start).clamp(0, self.store.retained() as i64) as usize;
            growth += (reach(new) - reach(stored)).max(0) as usize;
        }
        if joining > 0 {
            self.check_size(joining, horizon)?;
        }
        let cells = growth * self.store.width();
        limits::check("new values, gaps included,", cells, limits::CELLS, "send fewer rows at a time")
    }

    /// Checks that it can forecast `horizon` steps, with so many series `joining`.
    pub(crate) fn check_size(&self, joining: usize, horizon: usize) -> Result<()> {
        let all = self.series().len() + joining;
        let split = "split the series among streams";
        let check = |active: usize| {
            limits::check("series", active, limits::SERIES, split)?;
            limits::check("steps to forecast over all series", active * horizon, limits::FORECAST_STEPS, split)
        };
        check(all).or_else(|_| check(self.store.active(horizon).len() + joining))?;
        limits::check("series, retired ones included,", all, limits::ALL_SERIES, split)
    }

    /// Takes rows that the store has read.
    pub(crate) fn take(&mut self, panel: Panel, notes: &mut Vec<Note>) -> Changes {
        let touched = scope(panel.series.iter().map(|series| (series, series.start..series.end())));
        let keys = Vec::from_iter(panel.series.iter().map(|series| series.key.clone()));
        let store::Changes { added, late, repeated, corrected, too_old, new_series, .. } =
            self.counted(&touched, |history| {
                let mut known = history.series().len();
                let value_name = history.layout().value_name().to_owned();
                let changes = history.store.take(panel, |series| series);
                // A second target changes the name of every series.
                if history.layout().value_name() != value_name {
                    (history.by_ids, history.by_name, known) = Default::default();
                }
                history.index(known);
                changes
            });
        let retained = self.store.retained();
        // An eighth at a time, so that each row is moved only a few times.
        self.trim(Vec::from_iter(keys.iter().filter_map(|key| self.store.find(key))), retained + retained / 8);
        if too_old > 0 {
            notes.push(
                format!("did not store {too_old} values from before the {retained} steps that are retained").into(),
            );
        }
        notes.extend(self.make_room());
        Changes { added: added + late, late, repeated, corrected, too_old, new_series }
    }

    /// Shortens the longest series if the stream holds too many numbers.
    fn make_room(&mut self) -> Option<Note> {
        let most = limits::CELLS / self.store.width();
        if self.steps <= most {
            return None;
        }
        let lengths = Vec::from_iter(self.series().iter().map(|series| series.values.len()));
        let mut retained = lengths.iter().copied().max()?;
        // Room is left for the eighth by which each series may outgrow it.
        while retained > 1 && lengths.iter().map(|&len| len.min(retained)).sum::<usize>() > most - most / 8 {
            retained -= retained.div_ceil(16);
        }
        self.store.retain(retained);
        self.trim(Vec::from_iter(0..lengths.len()), retained);
        Some(
            format!("the stream holds {} numbers, its limit, so it now retains {retained} steps", limits::CELLS).into(),
        )
    }

    /// Cuts those of some series that have more than `longest` steps to the steps that are retained.
    fn trim(&mut self, mut numbers: Vec<usize>, longest: usize) {
        numbers.retain(|&number| self.series()[number].values.len() > longest);
        let retained = self.store.retained() as i64;
        let dropped =
            numbers.iter().map(|&number| &self.series()[number]).map(|one| (one, one.start..one.end() - retained));
        self.counted(&scope(dropped), |history| {
            let (series, layout) = history.store.entries_mut();
            for number in numbers {
                let start = series[number].end() - retained;
                series[number].begin_at(start, &layout.covariates);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use foretide_data::{Format, Reading, Table};
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const HEADER: &str = "id,ds,a,b,price\n";

    fn table(rows: &str) -> Table {
        Table::from_bytes(format!("{HEADER}{rows}").as_bytes(), Format::Csv).unwrap()
    }

    fn layout() -> Layout {
        let names = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        let reading =
            Reading { id: names(&["id"]), target: names(&["a", "b"]), known: names(&["price"]), ..Reading::default() };
        let first = table("x,1,1,2,3\nx,2,1,2,3\nx,3,1,2,3\n");
        Panel::from_table(&first, None, &reading, &mut Vec::new()).unwrap().layout
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::with_cases(64)
        })]

        #[test]
        fn any_rows_in_any_order_leave_what_a_map_would_hold(
            retained in prop_oneof![Just(8_usize), Just(1000)],
            rows in prop::collection::vec((0..2, 0..40_i64, prop::array::uniform2(prop::option::of(0..3_i32))), 1..80),
        ) {
            let mut history = History::new(Store::of_entries(layout(), Vec::new()));
            let mut expected = BTreeMap::new();
            history.store.retain(retained);
            for (id, step, cells) in rows {
                let [a, b] = cells.map(|cell| cell.map_or(String::new(), |value| value.to_string()));
                let row = table(&format!("s{id},{step},{a},{b},{step}\n"));
                history.take(history.layout().panel(Some(&row), None, &mut Vec::new()).unwrap(), &mut Vec::new());
                for (target, value) in ["a", "b"].into_iter().zip(cells) {
                    expected.extend(value.map(|value| ((format!("s{id}/{target}"), step), f64::from(value))));
                }
            }
            let mut held = BTreeMap::new();
            let mut rows = BTreeSet::new();
            for series in history.series() {
                let name = name(&series.key, history.layout());
                prop_assert!(series.values.len() <= retained + retained / 8);
                for (step, value) in series.present() {
                    let time = history.layout().calendar.instant(step);
                    prop_assert_eq!(series.covariates[0][(step - series.start) as usize], time as f64);
                    held.insert((name.clone(), time), value);
                    rows.insert((series.key.ids(), step));
                }
                let oldest = history.layout().calendar.instant(series.end() - retained as i64);
                expected.retain(|key, _| key.0 != name || key.1 >= oldest || held.contains_key(key));
            }
            prop_assert_eq!(&held, &expected);
            let loaded: History = foretide_codec::decode(&foretide_codec::encode(&history)).unwrap();
            for history in [&history, &loaded] {
                let steps = history.series().iter().map(|series| series.values.len()).sum();
                prop_assert_eq!((history.steps, history.rows), (steps, rows.len()));
            }
        }
    }
}
