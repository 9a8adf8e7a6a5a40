//! Steps that are made of several rows, which need not arrive together.
//!
//! The layout remembers the rows of each series' newest periods. Later rows are combined with those, so that a panel
//! holds the value of a whole period as far as it is known, and never that of one batch's share in it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::assemble::{self, Rows, Target};
use super::placement::Placing;
use super::{Duplicates, Key, Layout, Panel, Role, Series, category};
use crate::parse::number;
use crate::words::count;
use crate::{Calendar, Column, Result, limits};

/// How many complete periods still take late rows.
const KEPT: i64 = 2;
/// How many periods show when events usually stop: at most, and at least.
const WITNESSES: i64 = 12;
const FEWEST_WITNESSES: usize = 4;

/// A row's time and step, its value, and a hash of its cells that have no role, such as an order number.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Row(i64, i64, f64, u64);

#[derive(Debug, Serialize, Deserialize)]
struct Held {
    key: Key,
    /// The step after the last complete one.
    end: i64,
    /// All that have come for the steps from [`KEPT`] before `end` on, in order of time.
    rows: Vec<Row>,
}

/// What later rows are combined with.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Periods {
    /// A period of raw events is complete once an event comes this near its end. `None` if any event will do.
    quiet: Option<i64>,
    /// Sorted by key.
    held: Arc<[Arc<Held>]>,
}

impl Layout {
    /// Records that the rows of a [`panel`](Self::panel) have been taken, so that later ones are combined with them.
    pub fn accept(&mut self, panel: &Panel) {
        self.periods.clone_from(&panel.layout.periods);
    }

    /// The same layout with no rows accepted, not even those that it was learned from.
    #[must_use]
    pub fn without_rows(&self) -> Self {
        Self { periods: Periods { held: Arc::default(), ..self.periods }, ..self.clone() }
    }
}

/// One table's rows on their way into periods.
struct Batch<'a> {
    layout: &'a Layout,
    rows: &'a Rows,
    times: &'a [i64],
    aside: Vec<&'a Column>,
    rule: Duplicates,
    is_first: bool,
    /// Where every series ends, if they are sums of raw events, which are zero when nothing happens.
    shared_end: Option<i64>,
    repeated: usize,
    too_old: usize,
    incomplete: usize,
}

/// Completes `series`, which were filled from `rows` alone, and returns what to remember for the next rows.
pub(super) fn settle(
    layout: &Layout,
    rows: &Rows,
    targets: &[Target],
    series: &mut Vec<Series>,
    is_first: bool,
    notes: &mut Vec<String>,
) -> Result<Periods> {
    let Periods { mut quiet, held } = layout.periods.clone();
    let (Some(times), Some(rule)) = (&rows.times, layout.duplicates) else { return Ok(Periods { quiet, held }) };
    let aside = layout.aside.iter().filter_map(|name| rows.table.column(name)).collect();
    let [repeated, too_old, incomplete] = [0; 3];
    let mut batch =
        Batch { layout, rows, times, aside, rule, is_first, shared_end: None, repeated, too_old, incomplete };
    let earlier_end = held.iter().map(|held| held.end).max();
    // Another part of the first table shares its end, but none of its series.
    let held = if is_first { &[] } else { &held[..] };
    let valued = (0..times.len()).filter(|&row| targets.iter().any(|(_, values)| !values[row].is_nan()));
    let is_zeroed = layout.placing == Placing::Events && rule == Duplicates::Sum;
    if let Some(latest) = valued.clone().filter(|_| is_zeroed).max_by_key(|&row| times[row]) {
        let (calendar, step) = (&layout.calendar, layout.calendar.step_at_or_before(times[latest]));
        if is_first && earlier_end.is_none() {
            quiet = usual_quiet(calendar, step, valued.map(|row| times[row]));
        }
        let is_open = quiet.is_some_and(|quiet| calendar.instant(step + 1) - times[latest] > quiet);
        let end = (step + i64::from(!is_open)).max(earlier_end.unwrap_or(i64::MIN));
        let gap = earlier_end.map_or(0, |earlier| end.abs_diff(earlier));
        if gap > limits::longest_gap(times.len()) {
            return Err(assemble::far_apart(layout, &rows.table, latest, step, gap));
        }
        let steps = series.iter().map(|series| (end - series.start).max(0) as usize).sum::<usize>();
        let (size, most) = (steps + held.len() * gap as usize, limits::grid_for(times.len() * targets.len()));
        limits::check("values, zeros included,", size, most).map_err(|error| rows.table.locate(error))?;
        (batch.shared_end, batch.incomplete) = (Some(end), usize::from(end == step));
    }

    let mut now: BTreeMap<Key, Arc<Held>> = BTreeMap::new();
    for (index, series) in series.iter_mut().enumerate() {
        let before = held.binary_search_by(|held| held.key.cmp(&series.key)).ok().map(|at| &*held[at]);
        let source = (index / targets.len(), &targets[index % targets.len()].1[..]);
        now.insert(series.key.clone(), batch.take(series, Some(source), before).into());
    }
    for before in held.iter() {
        now.entry(before.key.clone()).or_insert_with(|| {
            if batch.shared_end.is_none_or(|end| end <= before.end) {
                return before.clone();
            }
            let mut idle = assemble::blank(layout, before.key.clone(), before.end);
            let after = batch.take(&mut idle, None, Some(before));
            series.push(idle);
            after.into()
        });
    }
    batch.report(notes);
    Ok(Periods { quiet, held: now.into_values().collect() })
}

/// The longest that any recent period before `last` went without an event at its end, plus a margin.
fn usual_quiet(calendar: &Calendar, last: i64, times: impl Iterator<Item = i64>) -> Option<i64> {
    let recent = calendar.instant(last - WITNESSES)..calendar.instant(last);
    let mut latest = BTreeMap::new();
    for time in times.filter(|time| recent.contains(time)) {
        let latest = latest.entry(calendar.step_at_or_before(time)).or_insert(time);
        *latest = time.max(*latest);
    }
    let longest = latest.iter().map(|(step, time)| calendar.instant(step + 1) - time).max()?;
    (latest.len() >= FEWEST_WITNESSES).then_some(longest + calendar.grid.stride() / 20)
}

impl Batch<'_> {
    /// Brings a series' values up to date with its rows: those of a group and target, and those held from `before`.
    fn take(&mut self, series: &mut Series, source: Option<(usize, &[f64])>, before: Option<&Held>) -> Held {
        let whole = source.map_or(0..0, |(group, _)| self.spanned(group));
        let is_cut = self.rule == Duplicates::Sum && matches!(self.layout.placing, Placing::Resampled(_));
        let mut steps = series.start..series.end();
        if is_cut && !(self.is_first && whole.is_empty()) {
            let kept = if before.is_none() { whole.start } else { steps.start }..whole.end;
            self.incomplete += (steps.end - kept.end + kept.start - steps.start).min(steps.end - steps.start) as usize;
            steps = kept;
        }
        let end = self.shared_end.unwrap_or(steps.end).max(before.map_or(i64::MIN, |held| held.end));
        steps.end = self.shared_end.unwrap_or(series.end().min(end));
        // Zeros and rows that were held back may lie before the new rows.
        let owes = |held: &&Held| self.shared_end.is_some() || held.rows.last().is_some_and(|row| row.1 >= held.end);
        if let Some(held) = before.filter(owes).filter(|held| steps.start.abs_diff(held.end) <= self.longest_gap()) {
            steps.start = steps.start.min(held.end);
        }
        steps.start = steps.start.min(steps.end);
        let empty = if self.shared_end.is_some() { 0.0 } else { f64::NAN };
        self.reframe(series, steps.clone(), empty);

        let from = before.map_or(end, |held| held.end) - KEPT;
        let new = source.map_or(Vec::new(), |source| self.rows_from(from, source));
        let mut rows = self.merge(before.map_or(&[], |held| &held.rows), new);
        if before.is_some() {
            let combined = self.combine(&rows);
            for (step, value) in steps.zip(&mut series.values) {
                if step >= from {
                    *value = combined.get(&step).copied().unwrap_or(empty);
                } else if !whole.contains(&step) {
                    self.too_old += usize::from(!value.is_nan() && *value != empty);
                    *value = f64::NAN;
                }
            }
        }
        rows.retain(|row| row.1 >= end - KEPT);
        Held { key: series.key.clone(), end, rows }
    }

    fn longest_gap(&self) -> u64 {
        limits::longest_gap(self.times.len())
    }

    /// The periods that a group's rows are known to span, from their first moment to their last.
    fn spanned(&self, group: usize) -> Range<i64> {
        let (Rows { groups, placements, .. }, calendar) = (self.rows, &self.layout.calendar);
        let steps = placements[group].steps();
        let finer = match &self.layout.placing {
            Placing::Resampled(finer) => finer,
            Placing::Exact | Placing::Nearest | Placing::Loose if self.rule == Duplicates::Mean => return steps,
            _ => return 0..0,
        };
        let period = |position, by| {
            calendar.step_at_or_before(finer.instant(finer.step_at_or_before(self.times[groups.row(position)]) + by))
        };
        let Range { start, end } = groups.positions(group);
        steps.start + i64::from(period(start, -1) == steps.start)..period(end - 1, 1).min(steps.end)
    }

    fn rows_from(&self, first: i64, (group, values): (usize, &[f64])) -> Vec<Row> {
        let mark = |row: usize| {
            let cells = self.aside.iter().map(|column| column.text(row));
            let codes = cells.map(|cell| number::plain(cell.trim()).unwrap_or_else(|| category(cell.trim())));
            codes.fold(0_u64, |mark, code| mark.rotate_left(23).wrapping_mul(31) ^ code.to_bits())
        };
        let placed = self.rows.placements[group].positions().filter(|(_, step)| *step >= first);
        let rows = placed.map(|(position, step)| (self.rows.groups.row(position), step));
        let valued = rows.filter(|(row, _)| !values[*row].is_nan());
        valued.map(|(row, step)| Row(self.times[row], step, values[row], mark(row))).collect()
    }

    /// The rows held and those that are new, in order of time. One that was sent before counts once. Where each time
    /// has had one row, as in regular data, a new row corrects the old.
    fn merge(&mut self, held: &[Row], mut new: Vec<Row>) -> Vec<Row> {
        let identity = |&Row(time, _, value, mark): &Row| (time, value.to_bits(), mark);
        let (untouched, near) = held.split_at(held.partition_point(|row| new.first().is_none_or(|new| row.0 < new.0)));
        let is_regular = matches!(self.layout.placing, Placing::Resampled(_)) && held.is_sorted_by(|a, b| a.0 < b.0);
        let (mut copies, mut near) = (HashMap::<_, usize>::default(), near.to_vec());
        near.iter().for_each(|row| *copies.entry(identity(row)).or_default() += 1);
        let sent = new.len();
        new.retain(|row| copies.get_mut(&identity(row)).filter(|left| **left > 0).map(|left| *left -= 1).is_none());
        self.repeated += sent - new.len();
        if is_regular {
            near.retain(|row| new.binary_search_by_key(&row.0, |new| new.0).is_err());
        }
        near.append(&mut new);
        near.sort_by_key(|row| row.0);
        [untouched, &near].concat()
    }

    fn combine(&self, rows: &[Row]) -> BTreeMap<i64, f64> {
        let value = |rows: &[Row]| {
            let others = rows[1..].iter().zip(2_u32..);
            (rows[0].1, others.fold(rows[0].2, |held, (row, count)| self.rule.add(held, row.2, count.into())))
        };
        rows.chunk_by(|a, b| a.1 == b.1).map(value).collect()
    }

    /// Cuts or pads a series to these steps. Known covariates may go on beyond them.
    fn reframe(&self, series: &mut Series, steps: Range<i64>, empty: f64) {
        let (shift, length) = (steps.start - series.start, (steps.end - steps.start) as usize);
        let roles = self.layout.covariates.iter().map(|covariate| (covariate.role, f64::NAN));
        let columns = series.covariates.iter_mut().zip(roles).chain([(&mut series.values, (Role::Past, empty))]);
        for (values, (role, empty)) in columns.filter(|(_, (role, _))| *role != Role::Constant) {
            values.splice(..values.len().min(shift.max(0) as usize), vec![empty; (-shift).max(0) as usize]);
            values.resize(if role == Role::Known { length.max(values.len()) } else { length }, empty);
        }
        series.start = steps.start;
    }

    fn report(&self, notes: &mut Vec<String>) {
        let (incomplete, too_old) = (count(self.incomplete, "incomplete period"), count(self.too_old, "period"));
        let lines = [
            (self.incomplete, format!("left out {incomplete} at the start or end; later rows can complete the last")),
            (self.repeated, format!("dropped {} that came before", count(self.repeated, "value"))),
            (self.too_old, format!("left out the rows of {too_old} closed earlier; fit again to use them")),
        ];
        notes.extend(lines.into_iter().filter(|(count, _)| *count > 0).map(|(_, line)| line));
    }
}
