//! What the departures of one series are taken to be.

use std::collections::BTreeMap;
use std::ops::Range;

use super::departures::{self, Departure, Departures, Pace};
use super::events::Sightings;
use super::findings::Open;
use super::order::{present, trimmed_mean};
use super::ordinary::Ordinary;
use super::{Form, zeros};

/// Departures that come more often than once in this many rows are the nature of the series.
const RAREST_HABIT: usize = 20;
/// So are those that come this many times at one interval.
const REPEATS_OF_A_HABIT: usize = 3;
/// A shock within this many rows of the end would move the level, so it is set aside even if it may be seasonal.
const RECENT_ROWS: usize = 8;
/// The level around a row is that of this many others on each side.
const NEIGHBOURS: usize = 6;
/// With this many seasons of rows, its place in the season is judged by the next number of seasons on each side.
const SEASONS_TO_FOLLOW: usize = 24;
const SEASONS_AROUND: usize = 3;
/// A shift that leaves less than this share of the level is an end.
const LEAST_SHIFT: f64 = 0.02;
/// The share of the way to the other reading that one standardised error covers: for a lone row or a shift that was
/// just confirmed, and at most, when both readings are as likely.
const LEAST_DOUBT: f64 = 0.2;
const MOST_DOUBT: f64 = 0.6;

pub(super) struct Verdicts {
    form: Form,
    pace: Pace,
    /// `None` for a series that is short or sparse, or that moves in steps, as a list price does.
    ordinary: Option<Ordinary>,
    departures: Departures,
    /// The runs of zeros that are no chance, but for one that reaches the last row.
    idle: Vec<Range<usize>>,
    /// The row after the last value.
    end: usize,
}

fn moves_in_steps(values: &[f64]) -> bool {
    let pairs = values.windows(2).filter(|pair| pair[0] != 0.0 && !(pair[0] + pair[1]).is_nan());
    2 * pairs.clone().filter(|pair| pair[0] == pair[1]).count() > pairs.count()
}

impl Verdicts {
    pub(super) fn of(values: &[f64], season: usize, form: Form, pace: Pace) -> Self {
        let end = values.iter().rposition(|value| !value.is_nan()).map_or(0, |last| last + 1);
        let mut idle = if form == Form::Ratio { zeros::idle_runs(values, season) } else { Vec::new() };
        let mut busy = values.to_vec();
        idle.iter().for_each(|run| busy[run.clone()].fill(f64::NAN));
        let has_course = !zeros::is_sparse(&busy, season) && !moves_in_steps(&busy);
        let ordinary = has_course.then(|| Ordinary::of(&busy, season, form)).flatten();
        let mut departures = ordinary.as_ref().map_or_else(Departures::default, |it| departures::find(it, &busy, pace));

        if let Some(rows) = idle.pop_if(|run| run.end == end && busy.iter().any(|&value| value > 0.0)) {
            let ending = Departure { rows, size: f64::MIN, effect: 0.0, rise: f64::MIN };
            departures.passed.extend(departures.open.replace(ending));
        } else if let Some(ending) = departures.shifts.pop_if(|shift| form == Form::Ratio && shift.effect < LEAST_SHIFT)
        {
            departures.passed.retain(|shock| shock.rows.end <= ending.rows.start);
            departures.open = Some(Departure { rows: ending.rows.start..end, ..ending });
        }
        Self { form, pace, ordinary, departures, idle, end }
    }

    /// What each row shows of any event on it: its effect, beside the ordinary rows around it.
    pub(super) fn sightings(&self, values: &[f64]) -> Sightings<'_> {
        let Some(ordinary) = &self.ordinary else { return Sightings::none(self.form) };
        let Departures { passed, shifts, open } = &self.departures;
        let mut trend = Vec::from_iter((0..values.len()).map(|row| ordinary.drift * row as f64));
        shifts.iter().for_each(|shift| trend[shift.rows.start..].iter_mut().for_each(|trend| *trend += shift.size));
        let departed = Vec::from_iter(passed.iter().chain(open).map(|it| it.rows.clone()).chain(self.idle.clone()));
        let mut levels = Vec::from_iter(ordinary.levels.iter().zip(&trend).map(|(level, trend)| level - trend));
        departed.iter().for_each(|rows| levels[rows.clone()].fill(f64::NAN));

        let usual = present(levels.iter().copied());
        let mut before = 0;
        let around = |level: &f64| {
            let after = before + usize::from(!level.is_nan());
            let earlier = &usual[before.saturating_sub(NEIGHBOURS)..before];
            before = after;
            trimmed_mean::<1>(earlier.iter().chain(usual[after..].iter().take(NEIGHBOURS)).copied())
        };
        let around = Vec::from_iter(levels.iter().map(around));
        // A week's pattern may change through the year, as Monday's does in the football season.
        let season = ordinary.season();
        let follows_season = season > 1 && values.len() >= SEASONS_TO_FOLLOW * season;
        let distances = levels.iter().zip(&around).map(|(level, around)| level - around);
        let distances = Vec::from_iter(distances.map(|distance| if distance.is_nan() { 0.0 } else { distance }));
        let local_season = |row: usize| {
            let others =
                (1..=SEASONS_AROUND).flat_map(|turns| [row.wrapping_sub(turns * season), row + turns * season]);
            let distances = others.map(|other| distances.get(other).copied().unwrap_or(0.0));
            trimmed_mean::<{ SEASONS_AROUND - 1 }>(distances)
        };
        let effect = |row: usize| {
            let level = around[row] + trend[row] + if follows_season { local_season(row) } else { 0.0 };
            let expected = ordinary.expected(row, level);
            if ordinary.drowns(expected) { f64::NAN } else { ordinary.effect(values[row], expected) }
        };
        let long = departed.iter().filter(|rows| rows.len() > self.pace.confirming).cloned().collect();
        Sightings::new(ordinary, (0..values.len()).map(effect).collect(), long)
    }

    /// The departures that passed, unless they are a habit that the members can learn.
    fn rare(&self, rows: usize) -> impl Iterator<Item = &Departure> {
        let passed = &self.departures.passed;
        let is_regular = |is_rise: bool| {
            let starts = Vec::from_iter(passed.iter().filter(|it| (it.size > 0.0) == is_rise).map(|it| it.rows.start));
            let mut counts = BTreeMap::<usize, usize>::new();
            starts.array_windows().for_each(|[earlier, later]| *counts.entry(later - earlier).or_default() += 1);
            counts.values().any(|&count| count + 1 >= REPEATS_OF_A_HABIT && 2 * (count + 1) > starts.len())
        };
        let is_habit = [false, true].map(|is_rise| passed.len() > 2 + rows / RAREST_HABIT || is_regular(is_rise));
        passed.iter().filter(move |departure| !is_habit[usize::from(departure.size > 0.0)])
    }

    /// The rows that will not come back, in order. With no other `year` to compare, a departure may be its season.
    pub(super) fn shocks(&self, values: &[f64], year: Option<usize>) -> Vec<Range<usize>> {
        let is_present = |row: Option<usize>| row.and_then(|row| values.get(row)).is_some_and(|value| !value.is_nan());
        let is_compared = |row: usize, year: usize| is_present(row.checked_sub(year)) || is_present(Some(row + year));
        let is_once = |rows: &Range<usize>| {
            rows.end + RECENT_ROWS > self.end || year.is_none_or(|year| rows.clone().any(|row| is_compared(row, year)))
        };
        let idle = self.idle.iter().filter(|_| self.ordinary.is_some()).cloned();
        merged(self.rare(values.len()).map(|shock| shock.rows.clone()).filter(is_once).chain(idle))
    }

    /// Those that passed, and a lone last row if such rows have mostly passed too.
    pub(super) fn brief_shocks(&self, values: &[f64]) -> Vec<Range<usize>> {
        let open = self.departures.open.iter().filter(|open| open.rows.len() == 1 && self.carry(1) < 0.5);
        self.rare(values.len()).chain(open).map(|shock| shock.rows.clone()).collect()
    }

    pub(super) fn shifts(&self) -> impl Iterator<Item = &Departure> {
        self.departures.shifts.iter().filter(|shift| self.form == Form::Difference || shift.effect >= LEAST_SHIFT)
    }

    /// The chance that a departure of this length goes on for another row. It goes by the series' earlier ones, and
    /// failing those by the rule that what has lasted will last as long again.
    fn carry(&self, length: usize) -> f64 {
        let Departures { passed, shifts, .. } = &self.departures;
        let lengths = passed.iter().map(|shock| shock.rows.len()).chain(shifts.iter().map(|_| usize::MAX));
        let reached = lengths.filter(|&other| other >= length);
        let outlasted = reached.clone().filter(|&other| other > length).count();
        // Earlier departures say no more than the rule does until there are a few of them.
        let backing = REPEATS_OF_A_HABIT as f64;
        (outlasted as f64 + backing * (1.0 - 1.0 / length as f64)) / (reached.count() as f64 + backing)
    }

    /// The other reading of the newest rows, if they have two. `steps` gives the steps of some rows.
    pub(super) fn open(&self, steps: impl Fn(&Range<usize>) -> Range<i64>) -> Option<Open> {
        let pace = self.pace;
        let fading = |length: usize, confirming: usize| LEAST_DOUBT * (confirming as f64 / length as f64).min(1.0);
        let Some(open) = &self.departures.open else {
            let shift = self.shifts().last().filter(|shift| self.end - shift.rows.start <= pace.longest)?;
            let effect = self.form.remove(self.form.neutral(), shift.effect);
            let doubt = fading(self.end - shift.rows.start, pace.confirming);
            return Some(Open { steps: steps(&(self.end..self.end)), effect, lasting: 0.0, carry: 0.0, doubt });
        };
        // An item that has come back from as long a pause before may well do so again.
        let pauses = self.idle.iter().filter(|_| open.effect == 0.0).map(|run| run.len() + 1);
        let length = open.rows.len();
        let confirming = pauses.fold(pace.confirming, usize::max);
        let progress = ((length - 1) as f64 / (confirming - 1) as f64).min(1.0);
        let lasting = progress * progress * (3.0 - 2.0 * progress);
        let doubt = fading(length, confirming) + (MOST_DOUBT - LEAST_DOUBT) * 4.0 * lasting * (1.0 - lasting);
        let carry = if length == 1 { 0.0 } else { self.carry(length) };
        Some(Open { steps: steps(&open.rows), effect: open.effect, lasting, carry, doubt })
    }
}

/// The same ranges in order, with those that overlap joined.
pub(super) fn merged<T: Copy + Ord>(ranges: impl Iterator<Item = Range<T>>) -> Vec<Range<T>> {
    let mut ranges = Vec::from_iter(ranges);
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let overlaps = later.start <= earlier.end;
        earlier.end = if overlaps { earlier.end.max(later.end) } else { earlier.end };
        overlaps
    });
    ranges
}
