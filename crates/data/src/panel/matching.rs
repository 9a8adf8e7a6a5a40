//! Matching events to series: by id, and to the steps that were complete at their time.

use foldhash::HashMap;

use super::groups::Groups;
use super::placement::Placing;
use super::{Key, Layout, Reading, TimeColumns};
use crate::calendar::civil::{DAY, SECOND};
use crate::calendar::{Clock, Grid};
use crate::setting::{EVENT_TIME, INSTANTS, ON, TIME, TZ};
use crate::words::{list, quote};
use crate::{Column, Error, ErrorKind, Result, Table};

/// Where each event of a table falls on a layout's calendar, and which series it concerns.
#[derive(Clone, Debug)]
pub struct Matches {
    /// For each event, the first step whose row could not yet be known.
    pub steps: Vec<i64>,
    /// For each event, a number below [`Self::group_count`] that it shares with the events that have its ids.
    pub groups: Vec<u32>,
    /// The series' id columns that the events lack.
    pub unmatched: Vec<String>,
    /// Which parts of a key, its ids and then its target, the events have.
    parts: Vec<usize>,
    numbers: HashMap<Vec<String>, u32>,
}

fn parts(key: &Key) -> impl Iterator<Item = &str> {
    key.ids().iter().map(String::as_str).chain([key.target()])
}

impl Matches {
    /// The number of distinct ids among the events.
    pub fn group_count(&self) -> usize {
        self.numbers.len()
    }

    /// The group of the events that concern a series, if any do.
    pub fn group_of(&self, key: &Key) -> Option<u32> {
        let matched = parts(key).enumerate().filter(|(part, _)| self.parts.contains(part));
        self.numbers.get(&Vec::from_iter(matched.map(|(_, id)| id.to_owned()))).copied()
    }

    /// What tells a series from the others of its group: the ids that the events lack, and then its target.
    pub fn distinction<'k>(&self, key: &'k Key) -> Vec<&'k str> {
        parts(key).enumerate().filter(|(part, _)| !self.parts.contains(part)).map(|(_, name)| name).collect()
    }
}

impl Layout {
    /// Places events on this calendar, and matches them to series by the id columns that they share.
    ///
    /// Of `reading`, the `time`, `tz` and `date_order` apply to the events. Its `id` lists columns to match whose names
    /// differ from the series', as `COLUMN`, or as `COLUMN=ID` if the series have several. A wide table's id is the
    /// name of its column, and is called `unique_id`.
    ///
    /// A row is taken to describe the period up to the next, and so to be known only once that has ended. If rows are
    /// `instants`, they are known as soon as their time has passed.
    ///
    /// # Errors
    /// If an event's time is unreadable, or cannot be compared with those of the series.
    pub fn match_events(&self, events: &Table, reading: &Reading, instants: bool) -> Result<Matches> {
        if instants && self.is_resampled() {
            return Err(Error::settings(format!(
                "the series' rows are gathered into periods, so leave out {INSTANTS}"
            )));
        }
        let columns = self.shared_ids(events, &reading.id)?;
        let reading = Reading {
            id: columns.iter().map(|(_, column)| column.name.clone()).collect(),
            tz: reading.tz.clone().or_else(|| self.time.local.as_ref().map(crate::Zone::name)),
            ..reading.clone()
        };
        // All series take a step together, so it is complete only once it is for those that lie latest.
        let shift = self.shifts.iter().map(|(_, shift)| *shift).max().unwrap_or(0);
        let mut steps = self.event_instants(events, &reading)?;
        steps.iter_mut().for_each(|time| *time = self.first_unknown(time.saturating_sub(shift), instants));

        let by_cells = Groups::by(columns.iter().map(|(_, column)| *column), events.rows());
        let mut groups = vec![0; events.rows()];
        let mut numbers = HashMap::default();
        for group in 0..by_cells.len() {
            let row = by_cells.first_row(group);
            let next = numbers.len() as u32;
            let label = |&(part, column): &(usize, &Column)| match self.ids.get(part) {
                Some(id) => id.label(column, row),
                None => column.text(row).trim().to_owned(),
            };
            let number = *numbers.entry(Vec::from_iter(columns.iter().map(label))).or_insert(next);
            by_cells.rows(group).for_each(|row| groups[row] = number);
        }
        let parts: Vec<usize> = columns.iter().map(|(part, _)| *part).collect();
        let unmatched = self.ids.iter().enumerate().filter(|(part, _)| !parts.contains(part));
        Ok(Matches { steps, groups, unmatched: unmatched.map(|(_, id)| id.name.clone()).collect(), parts, numbers })
    }

    /// The events' column for each part of a key that they have.
    fn shared_ids<'t>(&self, events: &'t Table, renamed: &[String]) -> Result<Vec<(usize, &'t Column)>> {
        let mut names: Vec<&str> = self.ids.iter().map(|id| &*id.name).collect();
        names.extend(names.is_empty().then_some("unique_id"));
        let mut columns: Vec<Option<&Column>> = names.iter().map(|name| events.column(name)).collect();
        for pair in renamed {
            let (column, id) = pair.split_once('=').unwrap_or((pair, if names.len() == 1 { names[0] } else { pair }));
            let Some(part) = names.iter().position(|name| name.to_lowercase() == id.trim().to_lowercase()) else {
                let id = quote(id);
                let names = list(&names);
                return Err(Error::settings(format!("the series have no id {id}, only {names}; write {ON} COLUMN=ID")));
            };
            columns[part] = Some(&events.columns[events.require(column, ErrorKind::Settings)?]);
        }
        Ok(columns.into_iter().enumerate().filter_map(|(part, column)| Some((part, column?))).collect())
    }

    /// Each event's time as an instant of this calendar.
    fn event_instants(&self, events: &Table, reading: &Reading) -> Result<Vec<i64>> {
        if !self.has_time_column() {
            return Err(Error::data(format!("the series have no time column to match events by; name it with {TIME}")));
        }
        let mut time = TimeColumns::find(events, reading, &mut Vec::new())?;
        if time.base.is_none() && self.time.names().all(|name| events.column(name).is_some()) {
            let named = Reading { time: self.time.names().map(String::from).collect(), ..reading.clone() };
            time = TimeColumns::find(events, &named, &mut Vec::new())?;
        }
        if time.base.is_none() {
            return Err(events.error(format!("found no column with the events' times; name it with {EVENT_TIME}")));
        }
        let sides = |events_have_it| if events_have_it { ["events", "series"] } else { ["series", "events"] };
        if time.is_timed() != self.calendar.is_timed() {
            let [dated, numbered] = sides(time.is_timed());
            let advice = format!("name the right columns with {TIME} and {EVENT_TIME}");
            return Err(events.error(format!("the {dated} have dates, but the {numbered} plain numbers; {advice}")));
        }
        let has_zone = time.zone().is_some();
        if has_zone != self.calendar.zone().is_some() && reading.tz.is_none() {
            let [zoned, naive] = sides(has_zone);
            let advice = format!("give {TZ}, the zone of the {naive}");
            return Err(events.error(format!("the times of the {zoned} have a zone, but not the others; {advice}")));
        }
        let convert = |[instant, clock]: [i64; 2]| match (&self.calendar.clock, &time.local) {
            (Clock::Count { scale }, _) => instant.div_euclid(SECOND / scale),
            (Clock::Naive, _) => clock,
            (_, Some(zone)) if !has_zone => zone.instants(clock)[0],
            _ => instant,
        };
        if !time.is_timed() && time.clock() == self.calendar.clock {
            return time.instants(events);
        }
        Ok(time.instants_and_clocks(events)?.into_iter().map(convert).collect())
    }

    fn first_unknown(&self, instant: i64, instants: bool) -> i64 {
        let step = self.calendar.step_at_or_before(instant);
        let grid = &self.calendar.grid;
        let known_after = match (grid, &self.placing) {
            (_, Placing::Loose | Placing::Events | Placing::Resampled(_)) => return step,
            // A row that was moved to its step may lie up to a quarter step after it.
            (_, Placing::Nearest) if instants => grid.stride() / 4 + 1,
            _ if instants => 1,
            (Grid::Months { day: 31, .. }, Placing::Exact) => DAY,
            (Grid::Open { stride, .. }, _) => *stride,
            _ => return step,
        };
        step + i64::from(instant.saturating_sub(self.calendar.instant(step)) >= known_after)
    }
}
