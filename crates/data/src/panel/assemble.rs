//! Turning a table's rows into series, under a layout.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::covariates::Covariates;
use super::groups::Groups;
use super::layout::{IdColumn, Targets};
use super::placement::{Incidents, Placement};
use super::time_columns::ISSUED_AT;
use super::{Duplicates, Key, Layout, Role, Series, ids, periods};
use crate::setting::{ABSENT, DUPLICATES, FREQ, ID};
use crate::table::{Cells, Kind};
use crate::words::{count, list, quote};
use crate::{Column, Error, ErrorKind, Note, Result, Table, limits};

/// A few steps without a row are an outage, whatever the table holds.
const GAPS_WORTH_ADVICE: usize = 10;

/// A table whose rows are grouped by id and placed on the calendar. Its id and time columns are gone.
pub(super) struct Rows {
    pub table: Table,
    pub groups: Groups,
    pub ids: Vec<Arc<[String]>>,
    pub placements: Vec<Placement>,
    /// Each row's time. The series need it only if rows are combined into periods.
    pub times: Option<Vec<i64>>,
}

/// Each group's id values. Their columns are taken out of the table, which frees their memory.
pub(super) fn take_ids(table: &mut Table, ids: &[IdColumn], groups: &Groups) -> Vec<Arc<[String]>> {
    let taken = ids.iter().filter_map(|id| Some((id, table.columns.remove(table.position(&id.name)?))));
    let taken: Vec<(&IdColumn, Column)> = taken.collect();
    let labels = |group| taken.iter().map(|(id, column)| id.label(column, groups.first_row(group))).collect();
    (0..groups.len()).into_par_iter().map(labels).collect()
}

/// The rows of each id in order of time, those ids, and each row's time.
type Identified = (Groups, Vec<Arc<[String]>>, Vec<i64>);

/// Takes the ids and times out of a table. If `lenient`, id columns may be absent.
pub(super) fn identify(layout: &Layout, table: &mut Table, lenient: bool) -> Result<Identified> {
    let rows = table.rows();
    let times = layout.time.read(table)?;
    let present = layout.ids.iter().filter(|id| !lenient || table.column(&id.name).is_some());
    let columns = present.map(|id| Ok(&table.columns[table.require(&id.name, ErrorKind::Data)?]));
    let mut groups = Groups::by(columns.collect::<Result<Vec<_>>>()?, rows);
    let ids = take_ids(table, &layout.ids, &groups);
    let times = times.sort(&mut groups);
    Ok((groups, ids, times))
}

impl Rows {
    /// Reads rows under a finished layout. If `lenient`, id columns may be absent, and rows off the calendar are
    /// ignored.
    pub(super) fn read(layout: &Layout, mut table: Table, lenient: bool, notes: &mut Vec<Note>) -> Result<Self> {
        notes.extend_from_slice(table.notes());
        let (groups, ids, times) = identify(layout, &mut table, lenient)?;
        let rows = Self::place(layout, table, groups, ids, times);
        if !lenient {
            rows.check_strays(layout, 0, notes)?;
        }
        rows.check_gaps(layout)?;
        Ok(rows)
    }

    pub(super) fn place(
        layout: &Layout,
        table: Table,
        groups: Groups,
        ids: Vec<Arc<[String]>>,
        times: Vec<i64>,
    ) -> Self {
        let place = |(group, ids): (usize, &Arc<[String]>)| {
            let times = groups.gather(group, &times);
            Placement::new(&groups, group, &times, layout.shift(ids), &layout.calendar, &layout.placing)
        };
        let placements = ids.par_iter().enumerate().map(place).collect();
        Self { table, groups, ids, placements, times: Some(times) }
    }

    /// Whether many rows of a series have the very same time, as the lines of an order or a day's orders do.
    pub(super) fn has_shared_times(&self) -> bool {
        let Some(times) = &self.times else { return false };
        let pairs =
            (0..self.groups.len()).flat_map(|group| self.groups.rows(group).zip(self.groups.rows(group).skip(1)));
        !ids::are_few(pairs.filter(|&(a, b)| times[a] == times[b]).count(), times.len())
    }

    pub(super) fn total(&self, of: impl Fn(&Placement) -> usize) -> usize {
        self.placements.iter().map(of).sum()
    }

    /// Refuses more rows off the calendar than are `allowed`.
    pub(super) fn check_strays(&self, layout: &Layout, allowed: usize, notes: &mut Vec<Note>) -> Result<()> {
        let strays = self.placements.iter().map(|placed| placed.strays).fold(Incidents::default(), Incidents::and);
        let Some((row, time)) = strays.first else { return Ok(()) };
        let time = layout.calendar.label_instant(time);
        let calendar = &layout.calendar;
        if strays.count > allowed {
            let advice = format!("correct it, or gather rows into steps with {FREQ} and {DUPLICATES}");
            return Err(self.table.error_at(row, format!("{time} is not on the calendar ({calendar}); {advice}")));
        }
        let rows = count(strays.count, "row");
        let place = self.table.source.position(row);
        notes.push(format!("left out {rows} off the calendar ({calendar}), the first at {time} on {place}").into());
        Ok(())
    }

    /// Refuses a time so far from the others that it must be mistyped, before any memory is spent on the gap.
    pub(super) fn check_gaps(&self, layout: &Layout) -> Result<()> {
        match self.placements.iter().find_map(Placement::outlier) {
            Some((gap, position, step)) => Err(far_apart(layout, &self.table, self.groups.row(position), step, gap)),
            None => Ok(()),
        }
    }
}

pub(super) fn far_apart(layout: &Layout, table: &Table, row: usize, step: i64, gap: u64) -> Error {
    let time = layout.calendar.label(step);
    Error::limit(format!("{time} is {gap} steps away from the rest of its series; correct it or remove the row"))
        .at(&table.source, row)
}

/// A target's name and its value in each row.
pub(super) type Target = (Arc<str>, Vec<f64>);

/// Takes the targets out of the table. New rows of a wide table may lack some and add others.
pub(super) fn take_targets(layout: &Layout, table: &mut Table, rows: usize) -> Result<Vec<Target>> {
    if matches!(layout.targets, Targets::Count) {
        return Ok(vec![(Targets::COUNT.into(), vec![1.0; rows])]);
    }
    let names = layout.targets.columns();
    let by_name: HashMap<&str, usize> = table.columns.iter().map(Column::name).zip(0..).collect();
    let find = |name: &Arc<str>| Some((name.clone(), by_name.get(&**name).copied().or_else(|| table.position(name))?));
    let mut found: Vec<(Arc<str>, usize)> = names.iter().filter_map(find).collect();
    if found.is_empty() {
        let message = format!("there is no column {}; give the new rows the first table's columns", list(names));
        return Err(table.error(message).in_column(names.first().map_or("", |name| name)));
    }
    if matches!(layout.targets, Targets::Wide(_)) && found.len() < table.columns.len() {
        let others = layout.aside.iter().chain(layout.covariates.iter().map(|covariate| &covariate.name));
        let known = names.iter().map(|name| &**name).chain(others.map(String::as_str));
        let known: HashSet<String> = known.chain([ISSUED_AT]).map(str::to_lowercase).collect();
        let is_new = |c: &Column| !known.contains(&c.name.to_lowercase()) && c.kind(&layout.missing) == Kind::Numbers;
        let new = table.columns.iter().zip(0..).filter(|(column, _)| is_new(column));
        found.extend(new.map(|(column, index)| (column.name().into(), index)));
    }
    let parse = |(name, index): &(Arc<str>, usize)| match layout.numbers(table, &table.columns[*index], name)? {
        Cow::Owned(values) => Ok(Arc::new(Cells::Numbers(values))),
        Cow::Borrowed(_) => Ok(table.columns[*index].cells.clone()),
    };
    let parsed = found.par_iter().map(parse).collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
    // Once the table lets go of a column, its numbers can be moved and need not be copied.
    let (taken, mut index): (HashSet<usize>, _) = (found.iter().map(|(_, index)| *index).collect(), 0..);
    table.columns.retain(|_| index.next().is_some_and(|index| !taken.contains(&index)));
    let own = |((name, _), cells)| match Arc::unwrap_or_clone(cells) {
        Cells::Numbers(values) => (name, values),
        _ => unreachable!("only numbers are borrowed"),
    };
    Ok(found.into_par_iter().zip(parsed).map(own).collect())
}

pub(super) fn key(layout: &Layout, ids: &Arc<[String]>, target: &Arc<str>) -> Key {
    Key { ids: ids.clone(), target: target.clone(), needs_target: ids.is_empty() || layout.targets.columns().len() > 1 }
}

/// Two rows on one step that disagree about a target.
struct Conflict {
    target: usize,
    rows: [usize; 2],
    step: i64,
}

/// Builds the series. The `first` reading of a table holds it to stricter rules than later rows, which may correct it.
pub(super) fn series(layout: &mut Layout, mut rows: Rows, first: bool, notes: &mut Vec<Note>) -> Result<Vec<Series>> {
    rows.times.take_if(|_| !(layout.combines_rows() && layout.has_time_column()));
    let row_count = rows.groups.total_rows();
    let mut targets = take_targets(layout, &mut rows.table, row_count)?;
    let Rows { table, groups, ids, placements, times } = &rows;
    if first {
        layout.find_ticked(table);
    }
    let covariates = Covariates::read(layout, table, notes)?;
    let width = targets.len() * (1 + layout.covariates.iter().filter(|c| c.role != Role::Constant).count());
    let size = rows.total(Placement::len).saturating_mul(width);
    limits::check("values, gaps included,", size, limits::grid_for(row_count * width)).map_err(|e| table.locate(e))?;

    let rule = layout.duplicates.unwrap_or(if first { Duplicates::Mean } else { Duplicates::Last });
    let empty = if layout.counts_zeros() { 0.0 } else { f64::NAN };
    let is_regular = matches!(&placements[..], [only] if only.len() == row_count && only.rows() == row_count);
    let filled: Vec<_> = if is_regular && groups.is_as_written() && placements[0].repeats == 0 && times.is_none() {
        targets.iter_mut().map(|(_, column)| (std::mem::take(column), Incidents::default())).collect()
    } else {
        let fill = |index: usize| {
            placements[index / targets.len()].fill(groups, &targets[index % targets.len()].1, rule, empty)
        };
        (0..groups.len() * targets.len()).into_par_iter().map(fill).collect()
    };
    let conflicts = filled.iter().enumerate().map(|(index, (_, conflicts))| Incidents {
        count: conflicts.count,
        first: conflicts.first.map(|(rows, step)| Conflict { target: index % targets.len(), rows, step }),
    });
    rows.report_repeats(layout, &targets, conflicts.fold(Incidents::default(), Incidents::and), first, notes)?;
    if times.is_none() {
        targets.iter_mut().for_each(|(_, column)| *column = Vec::new());
    }

    let build = |(index, (values, _))| {
        let (group, (target, _)): (usize, &Target) = (index / targets.len(), &targets[index % targets.len()]);
        let (covariates, vintages) = covariates.of(groups, &placements[group], rule);
        Series {
            key: key(layout, &ids[group], target),
            start: placements[group].steps().start,
            values,
            covariates,
            vintages,
            periods: None,
        }
    };
    let mut series: Vec<Series> = filled.into_par_iter().enumerate().map(build).collect();
    periods::attach(layout, &rows, &targets, &mut series, first, notes)?;
    // Dates that are filled in ahead, with nothing beside them, are no observations.
    let end = series.iter().filter_map(Series::last_value).max().map_or(i64::MIN, |last| last + 1);
    let end = if layout.has_time_column() { end } else { i64::MAX };
    let gaps = if empty.is_nan() { rows.total(Placement::empty_steps) } else { 0 };
    let masked = |series: &mut Series| {
        trim(layout, series, first, end);
        series.values.iter().filter(|value| value.is_nan()).count()
    };
    let masked = series.par_iter_mut().map(masked).sum::<usize>();
    if masked > 0 && (first || !layout.combines_rows()) {
        notes.extend(missing_note(layout, &series, masked, gaps.min(masked)));
    }
    if first {
        let blank = series.extract_if(.., |series| series.values.is_empty() && series.periods.is_none());
        let blank: Vec<_> = blank.map(|series| series.key.to_string()).collect();
        if !blank.is_empty() {
            notes.push(format!("left out {} with no values: {}", count(blank.len(), "series"), list(&blank)).into());
        }
    }
    Ok(series)
}

impl Rows {
    /// Tells of rows that were out of order or shared a step. At the `first` reading, many conflicts are refused.
    fn report_repeats(
        &self,
        layout: &Layout,
        targets: &[Target],
        conflicts: Incidents<Conflict>,
        first: bool,
        notes: &mut Vec<Note>,
    ) -> Result<()> {
        if self.groups.was_unsorted {
            notes.push("sorted the rows by time".into());
        }
        let repeats = self.total(|placed| placed.repeats);
        if repeats == 0 || layout.is_resampled() {
            return Ok(());
        }
        let repeats = count(repeats, "row");
        let note = match (layout.duplicates, conflicts.first) {
            (Some(rule), _) => format!("took the {} where {repeats} repeated a time", rule.noun()),
            (None, None) => format!("dropped {repeats} that repeated another"),
            (None, Some(Conflict { target, rows: [a, b], step })) => {
                let (name, column) = &targets[target];
                let time = layout.calendar.label(step);
                if first && !ids::are_few(conflicts.count.div_ceil(targets.len()), self.groups.total_rows()) {
                    let other = self.table.source.position(a);
                    let clash = format!("{} is {} at {time}, but {} on {other}", quote(name), column[b], column[a]);
                    let advice = format!("name the series with {ID}, or set {DUPLICATES} to sum, mean or last");
                    return Err(self.table.error_at(b, format!("{clash} ({repeats} with a repeated time); {advice}")));
                }
                if !first {
                    layout.check_clash(&self.table, [a, b])?;
                }
                let kept = if first { "averaging" } else { "keeping the last of" };
                let differing = count(conflicts.count, "value");
                format!("merged {repeats} that repeated a time, {kept} {differing} that differed (first at {time})")
            }
        };
        notes.push(note.into());
        Ok(())
    }
}

/// Tells of the values that are missing, of which some are `gaps` that had no row.
fn missing_note(layout: &Layout, series: &[Series], missing: usize, gaps: usize) -> Option<Note> {
    let first_missing = |series: &Series| series.values.iter().position(|value| value.is_nan());
    let (series, index) = series.iter().find_map(|series| Some((series, first_missing(series)?)))?;
    let time = layout.label(&series.key, series.start + index as i64);
    let is_open = gaps >= GAPS_WORTH_ADVICE && layout.absent.is_none();
    let advice = if is_open { format!("; if no row means none, set {ABSENT} to zero") } else { String::new() };
    let gaps = if gaps == 0 { String::new() } else { format!("; {} had no row", count(gaps, "step")) };
    let text = format!("masked {}{gaps} (first {} at {time}){advice}", count(missing, "missing value"), series.key);
    Some(Note::from(text).of_series(&series.key, time))
}

/// Starts a series at its first value, and ends it by the table's last. Later rows can only give known covariates.
fn trim(layout: &Layout, series: &mut Series, leading: bool, table_end: i64) {
    let length = table_end.saturating_sub(series.start).clamp(0, series.values.len() as i64) as usize;
    let has_known = layout.covariates.iter().any(|covariate| covariate.role == Role::Known);
    let end =
        if has_known { series.values.iter().rposition(|v| !v.is_nan()).map_or(0, |last| last + 1) } else { length };
    let start = if leading { series.values[..end].iter().position(|v| !v.is_nan()).unwrap_or(end) } else { 0 };
    series.start += start as i64;
    let roles = layout.covariates.iter().map(|covariate| covariate.role);
    for (values, role) in series.covariates.iter_mut().zip(roles).chain([(&mut series.values, Role::Past)]) {
        if role == Role::Past {
            values.truncate(end);
        }
        if role != Role::Constant {
            values.drain(..start);
        }
    }
}
