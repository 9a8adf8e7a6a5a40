//! The first reading of a table, which settles its layout.

use std::sync::Arc;

use rayon::prelude::*;

use super::assemble::{self, Rows};
use super::groups::Groups;
use super::layout::{IdColumn, Targets};
use super::lone_ids::LoneId;
use super::placement::Placing;
use super::roles::Roles;
use super::{Duplicates, Layout, Panel, Reading, Series, TimeColumns, absent, covariates, note_on_twins, shape};
use crate::calendar::{Clock, Frequency, Grid, Spacing};
use crate::setting::{FREQ, KNOWN, TIME};
use crate::table::Cells;
use crate::words::{self, count, quote};
use crate::{Calendar, Column, Error, Note, Result, Table};

/// About this many rows, in whole series, settle the calendar.
const CALENDAR_SAMPLE: usize = 200_000;

pub(super) fn panel(
    mut table: Table,
    future: Option<&Table>,
    reading: &Reading,
    notes: &mut Vec<Note>,
) -> Result<Panel> {
    let frequency = reading.freq.as_deref().map(Frequency::parse).transpose()?;
    notes.extend_from_slice(table.notes());
    if table.rows() == 0 {
        return Err(table.error("there are no rows of data"));
    }
    let reading = &shape::lengthen(&mut table, reading, notes)?;
    shape::drop_coarser_periods(&mut table, notes);
    Roles::check(&table, future, reading)?;
    let time = TimeColumns::choose(&table, reading)?;
    shape::drop_footer(&mut table, &time, notes);
    shape::drop_summary_rows(&mut table, &time, notes);
    if table.rows() == 0 {
        return Err(table.error("there are no rows with values"));
    }
    let row_count = table.rows();
    let (time, times) = time.learn(&mut table, notes)?;

    let mut roles = Roles::new(&table, reading);
    let mut id_columns = roles.ids(&times.ticks);
    id_columns.extend(roles.grouped_by(&id_columns)?);
    let mut groups = Groups::by(id_columns.iter().copied(), row_count);
    let ids: Vec<_> = id_columns.iter().map(|column| IdColumn::describe(column, &groups)).collect();
    let mut covariates = roles.covariates(future);
    let targets =
        roles.targets(!ids.is_empty()).or(frequency.map(|_| Targets::Count)).ok_or_else(|| roles.no_target())?;
    covariates.extend(roles.constants(&groups));
    let aside = roles.aside(notes);
    // Rows that are added up are meant to come from many owners, and the user may have said which ids there are.
    let may_lack_ids = reading.id.is_empty() && reading.duplicates.is_none_or(|rule| rule == Duplicates::Last);
    let lone_ids =
        if may_lack_ids && !matches!(targets, Targets::Count) { LoneId::find(&table, &aside) } else { Vec::new() };
    let mut layout = Layout {
        covariates,
        aside,
        lone_ids,
        blank: roles.blank_targets(),
        ..bare_layout(time, ids, targets, reading)
    };
    learn_decimals(&mut layout, &table, notes)?;

    let ids = assemble::take_ids(&mut table, &layout.ids, &groups);

    let times = times.sort(&mut groups);
    settle_calendar(&mut layout, &table, &groups, &times, frequency)?;
    let blank = table.error(format!("there are no values to forecast in {}", words::list(layout.targets.columns())));
    let rows = place(&mut layout, table, groups, ids, times, notes)?;
    absent::settle(&mut layout, &rows, reading, notes)?;
    let panel = first_reading(layout, rows, future, notes)?;
    notes.extend(note_on_twins(panel.series.iter().map(|series| &series.key), [].into_iter()));
    if reading.target.is_empty() {
        notes.extend(flags_among_targets(&panel).map(Note::from));
    }
    if panel.series.iter().all(|series| series.values.is_empty()) { Err(blank) } else { Ok(panel) }
}

/// A column of zeros and ones beside amounts is more likely a promotion or a holiday than something to forecast.
fn flags_among_targets(panel: &Panel) -> Option<String> {
    let is_flag = |value: &f64| value.is_nan() || [0.0, 1.0].contains(value);
    let amounts = panel.series.iter().filter(|series| !series.values.iter().all(is_flag));
    let amounts: foldhash::HashSet<&str> = amounts.map(|series| series.key.target()).collect();
    let flags = Vec::from_iter(panel.layout.targets.columns().iter().filter(|name| !amounts.contains(&***name)));
    let advice = format!("if the values are known ahead, as a promotion's are, use {KNOWN}");
    (!flags.is_empty() && !amounts.is_empty())
        .then(|| format!("found only 0 and 1 in {}, and will forecast that too; {advice}", words::list(flags)))
}

impl Layout {
    /// Reads other series of the table that it was learned from, as if they had been there from the start.
    ///
    /// # Errors
    /// As [`Panel::from_table`], but a part may have no values at all.
    pub fn part(&self, table: &Table, future: Option<&Table>, notes: &mut Vec<Note>) -> Result<Panel> {
        let mut layout = self.clone();
        let mut table = table.clone();
        if layout.placing == Placing::Exact {
            layout.placing = Placing::Nearest;
        }
        let (groups, ids, times) = assemble::identify(&layout, &mut table, false)?;
        let rows = place(&mut layout, table, groups, ids, times, notes)?;
        first_reading(layout, rows, future, notes)
    }
}

/// Puts sorted rows on the calendar, with the repairs that only a first reading makes.
fn place(
    layout: &mut Layout,
    table: Table,
    groups: Groups,
    ids: Vec<Arc<[String]>>,
    times: Vec<i64>,
    notes: &mut Vec<Note>,
) -> Result<Rows> {
    let row_count = times.len();
    if matches!(layout.placing, Placing::Nearest | Placing::Loose) {
        layout.shifts = shifts(&layout.calendar, &groups, &ids, &times);
    }
    let rows = Rows::place(layout, table, groups, ids, times);
    rows.check_strays(layout, row_count / 20, notes)?;
    rows.check_gaps(layout)?;
    match rows.total(|placed| placed.moved) {
        0 if layout.placing == Placing::Nearest => layout.placing = Placing::Exact,
        0 => {}
        moved => notes.push(format!("moved {} to the nearest step ({})", count(moved, "row"), layout.calendar).into()),
    }
    Ok(rows)
}

fn first_reading(mut layout: Layout, rows: Rows, future: Option<&Table>, notes: &mut Vec<Note>) -> Result<Panel> {
    let mut series = assemble::series(&mut layout, rows, true, notes)?;
    if let Some(future) = future {
        covariates::join_future(&layout, &mut series, future, true, notes)?;
    }
    Ok(Panel { layout, series })
}

pub(super) fn as_written(mut table: Table) -> Result<Panel> {
    let reading = &Reading::default();
    let notes = &mut Vec::new();
    let row_count = table.rows();
    if row_count == 0 {
        return Err(table.error("there are no rows of data"));
    }
    let (time, times) = TimeColumns::choose(&table, reading)?.learn(&mut table, notes)?;
    let mut roles = Roles::new(&table, reading);
    let id_columns = roles.ids(&times.ticks);
    let groups = Groups::by(id_columns.iter().copied(), row_count);
    let ids: Vec<_> = id_columns.iter().map(|column| IdColumn::describe(column, &groups)).collect();
    roles.forget_targets();
    let targets = roles.targets(!ids.is_empty()).ok_or_else(|| roles.no_target())?;
    let mut layout = Layout { aside: roles.aside(notes), ..bare_layout(time, ids, targets, reading) };

    let times = groups.gather(0, &times.ticks);
    let from_first_row = |Calendar { grid, clock }| {
        let first = Calendar { grid: grid.clone(), clock: Clock::clone(&clock) }.step_at_or_before(times[0]);
        match grid {
            Grid::Fixed { stride, .. } => Some(Grid::Fixed { origin: grid.time(first), stride }),
            Grid::Months { origin, stride, day, time } => {
                Some(Grid::Months { origin: origin + first * stride, stride, day, time })
            }
            Grid::Open { .. } => None,
        }
        .map(|grid| Calendar { grid, clock })
    };
    let calendar = Spacing::new(vec![times.clone()]).calendar(&layout.time.clock());
    layout.calendar = calendar.and_then(from_first_row).unwrap_or(Calendar::COUNTING);

    let ids = assemble::take_ids(&mut table, &layout.ids, &groups);
    let targets = assemble::take_targets(&layout, &mut table, row_count)?;
    let mut series = Vec::new();
    for (group, ids) in ids.iter().enumerate() {
        series.extend(targets.iter().map(|(name, column)| Series {
            key: assemble::key(&layout, ids, name),
            start: 0,
            values: groups.gather(group, column).into_owned(),
            covariates: Vec::new(),
            vintages: Vec::new(),
            periods: None,
        }));
    }
    Ok(Panel { layout, series })
}

fn bare_layout(time: TimeColumns, ids: Vec<IdColumn>, targets: Targets, reading: &Reading) -> Layout {
    Layout {
        calendar: Calendar::COUNTING,
        covariates: Vec::new(),
        time,
        ids,
        duplicates: if matches!(targets, Targets::Count) { Some(Duplicates::Sum) } else { reading.duplicates },
        targets,
        aside: Vec::new(),
        blank: Vec::new(),
        ticked: Vec::new(),
        lone_ids: Vec::new(),
        decimals: Default::default(),
        decimal: reading.decimal,
        missing: reading.missing.iter().map(|marker| marker.trim().to_owned()).collect(),
        absent: None,
        placing: Placing::Nearest,
        shifts: Arc::default(),
        pace: Default::default(),
    }
}

fn learn_decimals(layout: &mut Layout, table: &Table, notes: &mut Vec<Note>) -> Result<()> {
    let amounts = layout.covariates.iter().filter(|covariate| !covariate.categorical).map(|covariate| &*covariate.name);
    let used: foldhash::HashSet<&str> = layout.targets.columns().iter().map(|name| &**name).chain(amounts).collect();
    let is_used = |column: &&Column| used.contains(column.name()) && !matches!(*column.cells, Cells::Times { .. });
    for column in table.columns.iter().filter(is_used) {
        let mark = table.decimal_mark(column, layout.decimal, notes)?;
        layout.decimals.extend(mark.map(|mark| (column.name.clone(), mark)));
    }
    Ok(())
}

fn settle_calendar(
    layout: &mut Layout,
    table: &Table,
    groups: &Groups,
    times: &[i64],
    frequency: Option<Frequency>,
) -> Result<()> {
    let sample = (0..groups.len()).step_by(times.len().div_ceil(CALENDAR_SAMPLE));
    let mut spacing = Spacing::new(sample.map(|group| groups.gather(group, times)).collect());
    if spacing.is_blank() {
        spacing = Spacing::new((0..groups.len()).map(|group| groups.gather(group, times)).collect());
    }
    let clock = layout.time.clock();
    let Some(frequency) = frequency else {
        let counting = (spacing.is_blank() && clock == Calendar::COUNTING.clock).then_some(Calendar::COUNTING);
        layout.calendar =
            spacing.calendar(&clock).or(counting).ok_or_else(|| irregular(table, groups, times, clock))?;
        return Ok(());
    };
    let frequency = match (frequency, &clock) {
        (Frequency::Count(steps), Clock::Count { scale }) => Frequency::Count(steps * scale),
        (Frequency::Count(_), _) => return Err(Error::settings(format!("{FREQ} needs a unit, as in 15min, 1h or 1d"))),
        (_, Clock::Count { .. }) => {
            return Err(Error::settings(format!(
                "the times are plain numbers, so {FREQ} takes a number; or name dates with {TIME}"
            )));
        }
        (frequency, _) => frequency,
    };
    let is_counted = matches!(layout.targets, Targets::Count);
    let is_regular = |calendar: &Calendar| spacing.is_blank() || spacing.continuity(calendar) >= 0.8;
    if let Some(calendar) = spacing.calendar_of(frequency, &clock)
        && !is_counted
        && (layout.duplicates.is_none() || is_regular(&calendar))
    {
        layout.calendar = calendar;
        // With a step and a rule for sharing it, no time is wrong, however regular the first rows were.
        layout.placing = if layout.duplicates.is_some() { Placing::Loose } else { Placing::Nearest };
        return Ok(());
    }
    layout.calendar = Calendar::of_periods(frequency, clock.clone());
    let finer = spacing.calendar(&clock).filter(|finer| !is_counted && is_regular(finer));
    layout.placing = finer.map_or(Placing::Events, Placing::Resampled);
    Ok(())
}

fn irregular(table: &Table, groups: &Groups, times: &[i64], clock: Clock) -> Error {
    let longest = (0..groups.len()).max_by_key(|&group| groups.positions(group).len()).unwrap_or(0);
    let mut rows: Vec<usize> = groups.rows(longest).collect();
    rows.dedup_by_key(|row| times[*row]);
    let calendar = Calendar { grid: Grid::COUNTING, clock };
    let shown: Vec<_> = rows.iter().take(4).map(|&row| calendar.label_instant(times[row])).collect();
    table.error_at(
        rows[0],
        match &shown[..] {
            [only] => format!("one time, {}, does not show the step; give more rows, or {FREQ}", quote(only)),
            _ => format!(
                "the times are not evenly spaced ({}); gather them into periods with {FREQ}, such as 1d",
                shown.join(", ")
            ),
        },
    )
}

/// The ids whose times are regular, but all the same span after the calendar's.
fn shifts(calendar: &Calendar, groups: &Groups, ids: &[Arc<[String]>], times: &[i64]) -> Arc<[(Arc<[String]>, i64)]> {
    let shift = |(group, ids): (usize, &Arc<[String]>)| {
        let first = times[groups.first_row(group)];
        let shift = first - calendar.instant(calendar.step_at_or_before(first));
        let is_regular = || groups.rows(group).all(|row| calendar.step_at(times[row] - shift).is_some());
        (shift != 0 && !matches!(calendar.grid, Grid::Open { .. }) && is_regular()).then(|| (ids.clone(), shift))
    };
    let mut shifts: Vec<_> = ids.par_iter().enumerate().filter_map(shift).collect();
    shifts.sort_unstable();
    shifts.into()
}
