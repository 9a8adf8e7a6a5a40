//! The rows that a stream retains, which its refits learn from. A model keeps only the few that it reads.

use std::collections::HashMap;
use std::ops::Range;

use foretide_data::{Covariate, Layout, Panel, Role, Series};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::limits;
use crate::problem::Result;

/// What the values of a batch did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ToSchema)]
pub(crate) struct Changes {
    /// Values for steps that had none.
    pub added: usize,
    /// Values that were already stored.
    pub repeated: usize,
    /// Values that replaced another.
    pub corrected: usize,
    /// Values from before the steps that are retained, which were dropped.
    pub too_old: usize,
    /// Series that joined.
    pub new_series: usize,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Saved")]
pub(crate) struct History {
    pub panel: Panel,
    /// The newest steps of each series that are kept.
    pub retained: usize,
    /// The series of each id: one for each target.
    #[serde(skip)]
    by_ids: HashMap<Vec<String>, Vec<usize>>,
    #[serde(skip)]
    by_name: HashMap<String, Vec<usize>>,
    #[serde(skip)]
    pub values: usize,
    /// The pairs of an id and a step that have a value.
    #[serde(skip)]
    pub rows: usize,
}

#[derive(Deserialize)]
struct Saved {
    panel: Panel,
    retained: usize,
}

impl From<Saved> for History {
    fn from(Saved { panel, retained }: Saved) -> Self {
        let mut history = Self::new(panel.layout, retained);
        for series in panel.series {
            let steps = series.start..series.end();
            let number = history.admit(series);
            let (values, rows) = history.count(number, steps);
            (history.values, history.rows) = (history.values + values, history.rows + rows);
        }
        history
    }
}

/// How clients name a series: its ids, and then its target unless the ids are enough, joined by slashes.
pub(crate) fn name(series: &Series, layout: &Layout) -> String {
    let (ids, target) = (series.key.ids().iter().map(String::as_str), series.key.target());
    let needs_target = ids.len() == 0 || layout.value_name() != target;
    ids.chain(needs_target.then_some(target)).collect::<Vec<_>>().join("/")
}

fn value_at(series: &Series, step: i64) -> Option<f64> {
    let value = series.values.get(usize::try_from(step - series.start).ok()?)?;
    Some(*value).filter(|value| !value.is_nan())
}

/// The steps and values that are not missing.
fn present(start: i64, values: &[f64]) -> impl Iterator<Item = (i64, f64)> {
    (start..).zip(values.iter().copied()).filter(|(_, value)| !value.is_nan())
}

/// The step after the last that has a value or a covariate.
fn reach(series: &Series) -> i64 {
    series.start + series.covariates.iter().map(Vec::len).fold(series.values.len(), usize::max) as i64
}

/// The values, and the covariates that have one for each step.
fn columns<'a>(series: &'a mut Series, covariates: &[Covariate]) -> impl Iterator<Item = &'a mut Vec<f64>> {
    let changing = series.covariates.iter_mut().zip(covariates).filter(|(_, kind)| kind.role != Role::Constant);
    changing.map(|(values, _)| values).chain([&mut series.values])
}

impl History {
    pub(crate) fn new(layout: Layout, retained: usize) -> Self {
        let (series, by_ids, by_name) = Default::default();
        Self { panel: Panel { layout, series }, retained, by_ids, by_name, values: 0, rows: 0 }
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.panel.layout
    }

    /// The series with this [name], or with these ids.
    pub(crate) fn named(&self, name: &str) -> impl Iterator<Item = &Series> {
        self.by_name.get(name).into_iter().flatten().map(|&number| &self.panel.series[number])
    }

    fn find(&self, like: &Series) -> Option<usize> {
        let numbers = self.by_name.get(&name(like, self.layout()))?;
        numbers.iter().copied().find(|&number| self.panel.series[number].key == like.key)
    }

    fn admit(&mut self, series: Series) -> usize {
        let (number, ids) = (self.panel.series.len(), series.key.ids());
        let mut names = vec![name(&series, self.layout())];
        names.extend(Some(ids.join("/")).filter(|short| !ids.is_empty() && *short != names[0]));
        names.into_iter().for_each(|name| self.by_name.entry(name).or_default().push(number));
        self.by_ids.entry(ids.to_vec()).or_default().push(number);
        self.panel.series.push(series);
        number
    }

    /// The values that a series has at `steps`, and how many of them are the only one of their row.
    fn count(&self, number: usize, steps: Range<i64>) -> (usize, usize) {
        let all = &self.panel.series;
        let siblings = self.by_ids[all[number].key.ids()].iter().filter(|&&other| other != number);
        let is_alone = |step| siblings.clone().all(|&other| value_at(&all[other], step).is_none());
        let steps = steps.filter(|&step| value_at(&all[number], step).is_some());
        steps.fold((0, 0), |(values, rows), step| (values + 1, rows + usize::from(is_alone(step))))
    }

    fn width(&self) -> usize {
        1 + self.layout().covariates.iter().filter(|covariate| covariate.role != Role::Constant).count()
    }

    /// Checks that rows are within the limits, for a stream that forecasts `horizon` steps.
    pub(crate) fn check(&self, incoming: &[Series], horizon: usize) -> Result<()> {
        let (mut count, mut growth) = (self.panel.series.len(), 0);
        for new in incoming {
            let Some(stored) = self.find(new).map(|number| &self.panel.series[number]) else {
                (count, growth) = (count + 1, growth + (reach(new) - new.start) as usize);
                continue;
            };
            // A mistyped time must not carry the series so far ahead that retention drops all of it.
            let believable = foretide_data::limits::longest_gap;
            let longest = believable(stored.values.len()).min(believable(0).max(self.retained as u64 / 2));
            self.layout().check_jumps(new, stored.end() - 1, longest)?;
            growth += (stored.start - new.start).clamp(0, self.retained as i64) as usize;
            growth += (reach(new) - reach(stored)).max(0) as usize;
        }
        let split = "split the series among streams";
        limits::check("series", count, limits::SERIES, split)?;
        limits::check("steps to forecast over all series", count * horizon, limits::FORECAST_STEPS, split)?;
        limits::check("new values, gaps included,", growth * self.width(), limits::CELLS, "send fewer rows at a time")
    }

    /// The first series and step at which the rows would replace a stored value by another.
    pub(crate) fn first_correction<'a>(&self, incoming: &'a [Series]) -> Option<(&'a Series, i64)> {
        incoming.iter().find_map(|new| {
            let stored = &self.panel.series[self.find(new)?];
            let differs = |&(step, value): &(i64, f64)| value_at(stored, step).is_some_and(|old| old != value);
            present(new.start, &new.values).find(differs).map(|(step, _)| (new, step))
        })
    }

    /// Takes rows as a model's `update` does: a value replaces the stored one, and a missing one replaces nothing.
    pub(crate) fn merge(&mut self, incoming: &[Series]) -> Changes {
        let mut changes = Changes::default();
        for new in incoming {
            let number = self.find(new).or_else(|| {
                let (start, _) = present(new.start, &new.values).next()?;
                let (key, covariates) = (new.key.clone(), vec![Vec::new(); new.covariates.len()]);
                changes.new_series += 1;
                Some(self.admit(Series { key, start, values: Vec::new(), covariates, vintages: Vec::new() }))
            });
            if let Some(number) = number {
                self.merge_values(number, new, &mut changes);
                self.merge_covariates(number, new);
                self.trim(number);
            }
        }
        let before = self.retained;
        while self.retained > 1 && self.retained * self.panel.series.len() * self.width() > limits::CELLS {
            self.retained = self.retained * 3 / 4;
        }
        if self.retained < before {
            (0..self.panel.series.len()).for_each(|number| self.trim(number));
        }
        changes
    }

    fn merge_values(&mut self, number: usize, new: &Series, changes: &mut Changes) {
        if new.values.is_empty() {
            return;
        }
        let Panel { layout, series } = &mut self.panel;
        let stored = &mut series[number];
        let oldest = stored.start.min(stored.end() - self.retained as i64);
        let first = present(new.start, &new.values).map(|(step, _)| step).find(|&step| step >= oldest);
        if let Some(first) = first.filter(|&first| first < stored.start) {
            let earlier = std::iter::repeat_n(f64::NAN, (stored.start - first) as usize);
            columns(stored, &layout.covariates).for_each(|values| _ = values.splice(..0, earlier.clone()));
            stored.start = first;
        }
        stored.values.resize((stored.end().max(new.end()) - stored.start) as usize, f64::NAN);

        let (values, rows) = self.count(number, new.start..new.end());
        let stored = &mut self.panel.series[number];
        for (step, value) in present(new.start, &new.values) {
            let slot = usize::try_from(step - stored.start).map(|index| &mut stored.values[index]);
            *match slot.map(|slot| std::mem::replace(slot, value)) {
                Err(_) => &mut changes.too_old,
                Ok(old) if old.is_nan() => &mut changes.added,
                Ok(old) if old == value => &mut changes.repeated,
                Ok(_) => &mut changes.corrected,
            } += 1;
        }
        let now = self.count(number, new.start..new.end());
        (self.values, self.rows) = (self.values + now.0 - values, self.rows + now.1 - rows);
    }

    fn merge_covariates(&mut self, number: usize, new: &Series) {
        let Panel { layout, series } = &mut self.panel;
        let stored = &mut series[number];
        let (start, ahead) = (stored.start, (reach(stored).max(reach(new)) - stored.start) as usize);
        for ((held, values), covariate) in stored.covariates.iter_mut().zip(&new.covariates).zip(&layout.covariates) {
            let (length, first) = match covariate.role {
                Role::Constant => (1, start),
                Role::Past => (stored.values.len(), new.start),
                Role::Known => (ahead, new.start),
            };
            held.resize(length, f64::NAN);
            for (step, value) in present(first, values) {
                if let Some(slot) = usize::try_from(step - start).ok().and_then(|index| held.get_mut(index)) {
                    *slot = value;
                }
            }
        }
        if !new.vintages.is_empty() {
            stored.vintages.splice(..0, new.vintages.iter().filter(|vintage| vintage.step >= start).cloned());
            stored.vintages.sort_by_key(|vintage| (vintage.step, vintage.issued));
            stored.vintages.dedup_by_key(|vintage| (vintage.step, vintage.issued));
        }
    }

    /// Drops the oldest steps, an eighth at a time, so that each row is moved only a few times.
    fn trim(&mut self, number: usize) {
        let series = &self.panel.series[number];
        if series.values.len() <= self.retained + self.retained / 8 {
            return;
        }
        let (start, dropped) = (series.end() - self.retained as i64, series.values.len() - self.retained);
        let (values, rows) = self.count(number, series.start..start);
        (self.values, self.rows) = (self.values - values, self.rows - rows);
        let series = &mut self.panel.series[number];
        columns(series, &self.panel.layout.covariates).for_each(|values| *values = values.split_off(dropped));
        series.vintages.retain(|vintage| vintage.step >= start);
        series.start = start;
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
            let (mut history, mut expected) = (History::new(layout(), retained), BTreeMap::new());
            for (id, step, cells) in rows {
                let [a, b] = cells.map(|cell| cell.map_or(String::new(), |value| value.to_string()));
                let row = table(&format!("s{id},{step},{a},{b},{step}\n"));
                history.merge(&history.layout().panel(Some(&row), None, &mut Vec::new()).unwrap().series);
                for (target, value) in ["a", "b"].into_iter().zip(cells) {
                    expected.extend(value.map(|value| ((format!("s{id}/{target}"), step), f64::from(value))));
                }
            }
            let (mut held, mut rows) = (BTreeMap::new(), BTreeSet::new());
            for series in &history.panel.series {
                let name = name(series, history.layout());
                prop_assert!(series.values.len() <= retained + retained / 8);
                for (step, value) in present(series.start, &series.values) {
                    let time = history.layout().calendar.instant(step);
                    prop_assert_eq!(series.covariates[0][(step - series.start) as usize], time as f64);
                    held.insert((name.clone(), time), value);
                    rows.insert((series.key.ids(), step));
                }
                let oldest = history.layout().calendar.instant(series.end() - retained as i64);
                expected.retain(|key, _| key.0 != name || key.1 >= oldest || held.contains_key(key));
            }
            prop_assert_eq!(&held, &expected);
            let loaded: History = rmp_serde::from_slice(&rmp_serde::to_vec_named(&history).unwrap()).unwrap();
            for history in [&history, &loaded] {
                prop_assert_eq!((history.values, history.rows), (held.len(), rows.len()));
            }
        }
    }
}
