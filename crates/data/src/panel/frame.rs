//! The id and time columns of a forecast table, in the input's own terms.

use arrow_schema::DataType;

use super::layout::IdColumn;
use super::stamps::Spelling;
use super::{Key, Layout};
use crate::calendar::Clock;
use crate::calendar::civil::{self, Style};
use crate::parse::number;
use crate::table::is_integral;
use crate::table::{Cells, NULL, Texts};
use crate::{Column, Error, Result, Table, limits};

/// Consecutive steps of one series.
#[derive(Clone, Copy, Debug)]
pub struct Run<'a> {
    /// The series.
    pub key: &'a Key,
    /// The first step.
    pub first: i64,
    /// The number of steps.
    pub steps: usize,
}

impl Layout {
    /// A table with one row for each step of each run: the id columns, the time and, if asked, `cutoff`, the step
    /// before the run's first. Without id columns it has `unique_id`; with ids and several targets it adds `target`.
    ///
    /// # Errors
    /// If the runs are past the [limits](crate::limits), or reach beyond the year 9999.
    pub fn frame(&self, runs: &[Run<'_>], with_cutoff: bool) -> Result<Table> {
        self.frame_after_gap(runs, with_cutoff.then_some(0))
    }

    /// The same with a `cutoff` that lies a `gap` of so many steps earlier, if one is given.
    pub fn frame_after_gap(&self, runs: &[Run<'_>], gap: Option<usize>) -> Result<Table> {
        limits::check("steps", runs.iter().map(|run| run.steps).max().unwrap_or(0), limits::HORIZON)?;
        limits::check("rows", runs.iter().map(|run| run.steps).sum(), limits::ROWS)?;
        let mut table = Table::new();
        for (index, id) in self.ids.iter().enumerate() {
            table.push(id.column(labels(runs, |key| &key.ids[index])));
        }
        if self.ids.is_empty() || self.targets.columns().len() > 1 {
            let name = if self.ids.is_empty() { "unique_id" } else { "target" };
            let cells = Cells::Text(labels(runs, |key| &key.target));
            table.push(Column { declared: Some(DataType::Utf8), ..Column::new(name, cells) });
        }
        let name = self.time.base.as_deref().filter(|_| self.time.parts.is_empty()).unwrap_or("ds");
        table.push(self.times(name, runs, |run, ahead| run.first + ahead)?);
        if let Some(gap) = gap {
            table.push(self.times("cutoff", runs, |run, _| run.first - 1 - gap as i64)?);
        }
        Ok(table)
    }

    fn times(&self, name: &str, runs: &[Run<'_>], step: impl Fn(&Run<'_>, i64) -> i64) -> Result<Column> {
        let mut ticks = Vec::with_capacity(runs.iter().map(|run| run.steps).sum());
        for run in runs {
            let shift = self.shift(&run.key.ids);
            ticks.extend(
                (0..run.steps as i64).map(|ahead| self.calendar.instant(step(run, ahead)).saturating_add(shift)),
            );
        }
        if self.calendar.is_timed() && !ticks.iter().all(|tick| civil::RANGE.contains(tick)) {
            return Err(Error::limit("the forecast would reach past the year 9999; shorten the horizon"));
        }
        let is_yearly = self.time.spelling == Spelling::Years && self.time.parts.is_empty();
        let cells = match self.calendar.clock {
            Clock::Count { scale: 1 } => Cells::Integers(ticks),
            Clock::Count { scale } => Cells::Numbers(ticks.iter().map(|&tick| tick as f64 / scale as f64).collect()),
            _ if is_yearly && self.calendar.steps_per()[2].is_none() => {
                Cells::Integers(ticks.iter().map(|&tick| civil::month_of(tick) / 12).collect())
            }
            _ => {
                let are_dates =
                    self.calendar.is_dates() && self.shifts.iter().all(|(_, shift)| shift % civil::DAY == 0);
                let style = self.time.style.filter(|&style| style != Style::Date);
                let style = style.unwrap_or(if are_dates { Style::Date } else { Style::Standard });
                Cells::Times { ticks, zone: self.time.zone.clone(), style }
            }
        };
        Ok(Column {
            declared: self.time.data_type.as_ref().and_then(|name| name.parse().ok()),
            ..Column::new(name, cells)
        })
    }
}

fn labels<'a>(runs: &[Run<'a>], label: impl Fn(&'a Key) -> &'a str) -> Texts {
    let mut texts = Texts::default();
    for run in runs {
        let code = texts.add_label(label(run.key));
        texts.codes.extend(std::iter::repeat_n(code, run.steps));
    }
    texts
}

impl IdColumn {
    /// The ids in their input type, unless a newer id does not fit it.
    fn column(&self, labels: Texts) -> Column {
        let declared: DataType = self.data_type.parse().unwrap_or(DataType::Utf8);
        let cells = match &declared {
            _ if is_integral(&declared) => labels.parsed(NULL, number::integer).map(Cells::Integers),
            _ if declared.is_numeric() => labels.parsed(f64::NAN, number::plain).map(Cells::Numbers),
            _ => None,
        };
        Column { declared: Some(declared), ..Column::new(&self.name, cells.unwrap_or(Cells::Text(labels))) }
    }
}
