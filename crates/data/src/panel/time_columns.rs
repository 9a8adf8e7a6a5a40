//! Which columns hold the time, and what their times are measured on.

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::Reading;
use super::groups::Groups;
use super::stamps::{Part, Spelling, Stamps};
use crate::calendar::civil::{DAY, SECOND, Style};
use crate::calendar::{Clock, Zone};
use crate::parse::names::{is_time_name, is_year_name};
use crate::parse::{number, period};
use crate::setting::{TIME, TZ};
use crate::table::{Cells, Kind};
use crate::words::{self, quote};
use crate::{Column, DateOrder, Error, ErrorKind, Note, Result, Table, parse};

/// The column that tells when a row's known covariates were issued.
pub(super) const ISSUED_AT: &str = "issued_at";

/// The columns that give each row's time, and how they spell it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TimeColumns {
    /// `None` if rows are simply numbered.
    pub(super) base: Option<String>,
    pub(super) parts: Vec<(String, Part)>,
    pub(super) spelling: Spelling,
    pub(super) order: Option<DateOrder>,
    /// The zone in which times are written.
    pub(super) zone: Option<Zone>,
    /// The zone that the user gave.
    pub(super) local: Option<Zone>,
    /// Whether the times are dates that come with changing offsets, which are then ignored.
    pub(super) drops_offsets: bool,
    pub(super) style: Option<Style>,
    /// The column's Arrow type, as that displays.
    pub(super) data_type: Option<String>,
}

/// The time of each row.
pub(super) struct Times {
    pub ticks: Vec<i64>,
    /// The zone on whose clock they were read, until they are turned into instants.
    wall_of: Option<Zone>,
    /// Whether they only number the table's rows.
    are_row_numbers: bool,
}

impl Times {
    /// Sorts each group by time. A local time that comes twice as clocks go back is first the earlier instant.
    pub(super) fn sort(mut self, groups: &mut Groups) -> Vec<i64> {
        if self.are_row_numbers {
            let steps = (0..groups.len()).flat_map(|group| groups.rows(group).zip(0..));
            steps.for_each(|(row, step)| self.ticks[row] = step);
        }
        groups.sort(&self.ticks);
        let Some(zone) = self.wall_of else { return self.ticks };
        for group in 0..groups.len() {
            let mut previous = None;
            for row in groups.rows(group) {
                let wall = self.ticks[row];
                self.ticks[row] = zone.instants(wall)[usize::from(previous == Some(wall))];
                previous = Some(wall);
            }
        }
        let was_unsorted = groups.was_unsorted;
        groups.sort(&self.ticks);
        groups.was_unsorted = was_unsorted;
        self.ticks
    }
}

impl TimeColumns {
    /// Finds the time in a table, or in the first batch of a stream.
    ///
    /// # Errors
    /// If a time is unreadable, or day and month cannot be told apart.
    pub fn find(table: &Table, reading: &Reading, notes: &mut Vec<Note>) -> Result<Self> {
        Self::choose(table, reading)?.learn(&mut table.clone(), notes).map(|(columns, _)| columns)
    }

    /// The names of the columns. There are none if the table has no time, and its rows are numbered from 0.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.base.iter().chain(self.parts.iter().map(|(name, _)| name)).map(String::as_str)
    }

    /// Whether the times are dates, and not plain numbers.
    pub fn is_timed(&self) -> bool {
        !matches!(self.spelling, Spelling::Steps { .. })
    }

    /// The zone of the local clock, if the times or the user gave one.
    pub fn zone(&self) -> Option<&Zone> {
        self.zone.as_ref().map(|written| self.local.as_ref().unwrap_or(written))
    }

    /// Each row's [instant](crate::Calendar). A local time that occurs twice is taken as the earlier.
    pub fn instants(&self, table: &Table) -> Result<Vec<i64>> {
        let Times { mut ticks, wall_of, .. } = self.read(&mut table.clone())?;
        if let Some(zone) = wall_of {
            ticks.iter_mut().for_each(|tick| *tick = zone.instants(*tick)[0]);
        }
        Ok(ticks)
    }

    /// Each row's instant and what the local clock then showed, in microseconds from 1970. Without a zone from the
    /// user, that is the time as written, whatever its offset. Plain numbers are seconds.
    pub fn instants_and_clocks(&self, table: &Table) -> Result<Vec<[i64; 2]>> {
        let instants = self.instants(table)?.into_iter();
        if let Spelling::Steps { scale } = self.spelling {
            return Ok(instants.map(|step| [step.saturating_mul(SECOND / scale); 2]).collect());
        }
        let Some(zone) = self.zone() else { return Ok(instants.map(|instant| [instant; 2]).collect()) };
        let written = self.base.as_ref().and_then(|name| table.column(name));
        let written = written.filter(|column| self.local.is_none() && matches!(*column.cells, Cells::Text(_)));
        let offset = |row, instant| {
            let stamp = written
                .and_then(|column| parse::time::parse(column.text(row).trim(), self.order.unwrap_or(DateOrder::Dmy)));
            stamp
                .and_then(|stamp| stamp.offset)
                .map_or_else(|| zone.offset(instant), |seconds| i64::from(seconds) * SECOND)
        };
        Ok(instants.enumerate().map(|(row, instant)| [instant, instant + offset(row, instant)]).collect())
    }

    pub(super) fn clock(&self) -> Clock {
        match self.spelling {
            Spelling::Steps { scale } => Clock::Count { scale },
            _ => self.zone().cloned().map_or(Clock::Naive, Clock::Absolute),
        }
    }

    /// The same spelling, in another column.
    pub(super) fn in_column(&self, name: &str) -> Self {
        Self { base: Some(name.into()), parts: Vec::new(), ..self.clone() }
    }

    /// Picks the columns, without reading them.
    pub(super) fn choose(table: &Table, reading: &Reading) -> Result<Self> {
        let named = reading.time.iter().map(|name| Ok(&table.columns[table.require(name, ErrorKind::Settings)?]));
        let mut columns = named.collect::<Result<Vec<_>>>()?;
        if columns.is_empty() {
            let claimed = [&reading.id, &reading.target, &reading.known, &reading.past];
            let claimed: HashSet<_> = claimed.into_iter().flatten().map(|name| name.trim().to_lowercase()).collect();
            let is_free = |column: &&Column| !claimed.contains(&column.name.to_lowercase());
            columns = usual_columns(table.columns.iter().filter(is_free).collect());
        }
        columns.sort_by_key(|column| Part::of(column).filter(|_| column.kind(&[]) != Kind::Dates));
        let part = |column: &&Column| {
            let unknown = format!("{TIME}: cannot tell what part of the time column {} holds", quote(&column.name));
            let advice = "name it month, quarter, week, day, hour, minute or second, or fill it with times of day";
            Ok((column.name.clone(), Part::of(column).ok_or_else(|| Error::settings(format!("{unknown}; {advice}")))?))
        };
        Ok(Self {
            base: columns.first().map(|column| column.name.clone()),
            parts: columns.iter().skip(1).map(part).collect::<Result<_>>()?,
            spelling: Spelling::Steps { scale: 1 },
            order: reading.date_order,
            zone: None,
            local: reading.tz.as_deref().map(Zone::new).transpose()?,
            drops_offsets: false,
            style: None,
            data_type: columns.first().and_then(|column| column.declared.as_ref()).map(ToString::to_string),
        })
    }

    /// Reads the chosen columns for the first time, taking them out of the table and remembering their spelling.
    pub(super) fn learn(mut self, table: &mut Table, notes: &mut Vec<Note>) -> Result<(Self, Times)> {
        let Some(base) = self.base.as_ref().and_then(|name| table.column(name)) else {
            notes.push(format!("found no time column, so each row is one step; name one with {TIME}").into());
            return self.read(table).map(|times| (self, times));
        };
        self.spelling = Spelling::of(table, base, !self.parts.is_empty())?;
        let stamps = Stamps::read(&self, table, self.local.is_some())?;
        (self.order, self.style) = (self.order.or(stamps.order), stamps.style);
        self.drops_offsets = stamps.offsets_vary && stamps.zone.is_none();
        let has_own_zone = !stamps.offsets_vary && !matches!(self.spelling, Spelling::Epoch { .. });
        self.zone = match (&stamps.zone, &self.local) {
            (Some(_), Some(local)) if !has_own_zone => Some(local.clone()),
            (None, Some(local)) if self.is_timed() && stamps.ticks.iter().any(|tick| tick % DAY != 0) => {
                Some(local.clone())
            }
            (zone, _) => zone.clone(),
        };
        if let (Some(zone), None, true) = (&self.zone, &self.local, stamps.offsets_vary) {
            let zone = zone.name();
            notes.push(
                format!("the offset from UTC changes; kept {zone} throughout, but {TZ} would follow the clock").into(),
            );
        }
        let times = self.times(table, stamps)?;
        Ok((self, times))
    }

    /// Reads the columns as they were first read, taking them out of the table.
    pub(super) fn read(&self, table: &mut Table) -> Result<Times> {
        if self.base.is_none() {
            return Ok(Times { ticks: (0..table.rows() as i64).collect(), wall_of: None, are_row_numbers: true });
        }
        let stamps = Stamps::read(self, table, self.zone.is_some())?;
        self.times(table, stamps)
    }

    fn times(&self, table: &Table, Stamps { mut ticks, zone, .. }: Stamps) -> Result<Times> {
        match (&zone, &self.zone) {
            (Some(zone), None) if self.drops_offsets => ticks.iter_mut().for_each(|tick| *tick += zone.offset(*tick)),
            (Some(_), None) => {
                let advice = format!("write them all one way, or give {TZ} from the start");
                return Err(table.error_at(0, format!("this time has a zone, but earlier ones had none; {advice}")));
            }
            _ => {}
        }
        Ok(Times { ticks, wall_of: self.zone.clone().filter(|_| zone.is_none()), are_row_numbers: false })
    }
}

/// The time column and its parts, among the columns that have no other role.
fn usual_columns(mut columns: Vec<&Column>) -> Vec<&Column> {
    const STEP_NAMES: [&str; 12] =
        ["t", "step", "period", "time_idx", "timestep", "index", "day", "week", "month", "quarter", "hour", "seconds"];
    columns.retain(|column| !column.name.eq_ignore_ascii_case(ISSUED_AT));
    let kinds: Vec<Kind> = columns.iter().map(|column| column.kind(&[])).collect();
    let all = || columns.iter().copied().zip(kinds.iter().copied()).filter(|(_, kind)| *kind != Kind::Empty);
    let first = |test: &dyn Fn(&Column, Kind) -> bool| all().find(|(column, kind)| test(column, *kind)).map(|c| c.0);
    let variety = |column: &Column| column.sample().collect::<HashSet<_>>().len();
    // A date of payment or delivery is blank until that has happened.
    let filled = |column: &Column| column.filled();
    let dates = all().filter(|(_, kind)| *kind == Kind::Dates).map(|(column, _)| column);
    let numeric = kinds.iter().filter(|&&kind| kind == Kind::Numbers).count();
    let has_parts_of_years = first(&|column, _| Part::by_cells(column).is_some()).is_some();
    let holds_years = |column: &Column| has_parts_of_years && column.mostly(period::is_year);
    let year = first(&|column, kind| is_year_name(&column.name) && kind == Kind::Numbers)
        .or_else(|| first(&|column, _| holds_years(column)));
    let dates = Vec::from_iter(dates);
    let base =
        first(&|column, _| column.name.eq_ignore_ascii_case("ds"))
            .or_else(|| dates.first().copied().filter(|_| dates.len() == 1))
            .or_else(|| {
                dates.iter().copied().rev().max_by_key(|column| {
                    (variety(column) > 1, filled(column), variety(column), is_time_name(&column.name))
                })
            })
            .or_else(|| first(&|column, _| Part::of(column) == Some(Part::Month)).and(year))
            .or_else(|| first(&|column, kind| is_time_name(&column.name) && kind != Kind::TimesOfDay))
            .or(year)
            .or_else(|| first(&|column, _| is_time_name(&column.name)))
            .or_else(|| {
                first(&|column, kind| words::is_any(&column.name, &STEP_NAMES) && kind == Kind::Numbers && numeric > 1)
            })
            .or_else(|| columns.first().copied().filter(|column| numeric > 1 && counts_up(column)));
    let Some(base) = base else { return Vec::new() };

    let part = |wanted: Part| {
        first(&|column, kind| {
            let is_unnamed = column.name.starts_with("column_");
            let says_time = is_unnamed || is_time_name(&column.name) || Part::named(&column.name).is_some();
            let says_time = says_time || Part::by_cells(column).is_some();
            column.name != base.name && kind != Kind::Dates && Part::of(column) == Some(wanted) && says_time
        })
    };
    let mut chosen = vec![base];
    let mut is_daily = (0..base.len().min(100)).all(|row| is_midnight(base, row));
    if is_year_name(&base.name) || holds_years(base) {
        let month = part(Part::Month);
        let day = month.and(part(Part::Day));
        chosen.extend(day.map_or_else(|| part(Part::Week).or(month).or_else(|| part(Part::Quarter)), |_| month));
        chosen.extend(day);
        is_daily = day.is_some();
    }
    if is_daily && let Some(time) = part(Part::TimeOfDay) {
        chosen.push(time);
    } else if is_daily {
        chosen.extend([Part::Hour, Part::Minute, Part::Second].into_iter().map_while(part));
    }
    chosen
}

fn is_midnight(column: &Column, row: usize) -> bool {
    let cell = column.text(row);
    let stamp = DateOrder::ALL.into_iter().find_map(|order| parse::time::parse(cell.trim(), order));
    let is_day_number = || number::integer(&cell).is_some_and(|day| (20_000..100_000_000).contains(&day));
    stamp.map_or_else(is_day_number, |stamp| stamp.wall % DAY == 0)
}

/// Whether the first rows count up by one, as a row number does.
pub(super) fn counts_up(column: &Column) -> bool {
    let numbers = (0..column.len().min(100)).map(|row| number::integer(&column.text(row)));
    let numbers = numbers.collect::<Option<Vec<_>>>().filter(|_| !matches!(*column.cells, Cells::Times { .. }));
    numbers.is_some_and(|numbers| numbers.len() > 2 && numbers.windows(2).all(|n| n[0].checked_add(1) == Some(n[1])))
}
