//! Putting one series' rows on the steps of a calendar.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Duplicates;
use super::groups::Groups;
use crate::Calendar;

/// How a row's time picks its step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Placing {
    /// The time is the step's own.
    Exact,
    /// The time is near the step's.
    Nearest,
    /// The time is near the step's, or else before the next step's.
    Loose,
    /// The step is a period that holds any number of raw events.
    Events,
    /// The step is a period that holds several steps of this finer calendar.
    Resampled(Calendar),
}

/// Rows at adjacent positions that fall on consecutive steps. A regular series is a single stretch.
#[derive(Clone, Copy)]
struct Stretch {
    position: u32,
    length: u32,
    step: i64,
}

/// How often something happened, and where first.
#[derive(Clone, Copy)]
pub(super) struct Incidents<T> {
    pub count: usize,
    pub first: Option<T>,
}

impl<T> Default for Incidents<T> {
    fn default() -> Self {
        Self { count: 0, first: None }
    }
}

impl<T> Incidents<T> {
    pub(super) fn add(&mut self, incident: T) {
        self.count += 1;
        self.first.get_or_insert(incident);
    }

    pub(super) fn and(self, later: Self) -> Self {
        Self { count: self.count + later.count, first: self.first.or(later.first) }
    }
}

/// The steps of one group's rows.
#[derive(Default)]
pub(super) struct Placement {
    stretches: Vec<Stretch>,
    /// Rows on the same step as the one before.
    pub repeats: usize,
    /// Rows moved to a nearby step.
    pub moved: usize,
    /// The row and time of those that are on no step.
    pub strays: Incidents<(usize, i64)>,
}

impl Placement {
    /// Places a group, whose `times` ascend and lie `shift` after the calendar's.
    pub(super) fn new(
        groups: &Groups,
        group: usize,
        times: &[i64],
        shift: i64,
        calendar: &Calendar,
        placing: &Placing,
    ) -> Self {
        let mut placed = Self { stretches: Vec::with_capacity(1), ..Self::default() };
        let stride = calendar.fixed_stride();
        let mut position = groups.positions(group).start;
        // Rows exactly one stride apart are placed together.
        for run in times.chunk_by(|a, b| Some(b - a) == stride) {
            let time = run[0] - shift;
            let step = match placing {
                Placing::Exact => calendar.step_at(time),
                Placing::Nearest | Placing::Loose => calendar.step_at(time).or_else(|| {
                    let before = (*placing == Placing::Loose).then(|| calendar.step_at_or_before(time));
                    calendar.step_near(time).or(before).inspect(|_| placed.moved += run.len())
                }),
                Placing::Events | Placing::Resampled(_) => Some(calendar.step_at_or_before(time)),
            };
            match step {
                Some(step) => placed.push(Stretch { position: position as u32, length: run.len() as u32, step }),
                None => (position..).zip(run).for_each(|(at, &time)| placed.strays.add((groups.row(at), time))),
            }
            position += run.len();
        }
        placed
    }

    #[inline]
    fn push(&mut self, mut stretch: Stretch) {
        if let Some(last) = self.stretches.last_mut() {
            let next = last.step + i64::from(last.length);
            if stretch.step == next && stretch.position == last.position + last.length {
                last.length += stretch.length;
                return;
            }
            // A local clock that goes back revisits steps.
            stretch.step = stretch.step.max(next - 1);
            self.repeats += usize::from(stretch.step < next);
        }
        self.stretches.push(stretch);
    }

    /// From the first row's step to just after the last's.
    pub(super) fn steps(&self) -> Range<i64> {
        let ends = self.stretches.first().zip(self.stretches.last());
        ends.map_or(0..0, |(first, last)| first.step..last.step + i64::from(last.length))
    }

    pub(super) fn len(&self) -> usize {
        (self.steps().end - self.steps().start) as usize
    }

    pub(super) fn rows(&self) -> usize {
        self.stretches.iter().map(|stretch| stretch.length as usize).sum()
    }

    /// How many runs of steps have no row, and how many steps those are.
    pub(super) fn gaps(&self) -> usize {
        self.stretches
            .array_windows()
            .filter(|[earlier, later]| later.step > earlier.step + i64::from(earlier.length))
            .count()
    }

    pub(super) fn empty_steps(&self) -> usize {
        self.len() + self.repeats - self.rows()
    }

    /// The position and step of each row.
    pub(super) fn positions(&self) -> impl Iterator<Item = (usize, i64)> {
        self.stretches.iter().flat_map(|s| (s.position as usize..).zip(s.step..).take(s.length as usize))
    }

    /// If a gap is too long to believe: its length, and the position and step of the row that lies apart.
    pub(super) fn outlier(&self) -> Option<(u64, usize, i64)> {
        let gap = |pair: &[Stretch]| (pair[1].step - pair[0].step - i64::from(pair[0].length)).max(0) as u64;
        let (index, pair) = self.stretches.windows(2).enumerate().max_by_key(|(_, pair)| gap(pair))?;
        let gap = gap(pair);
        let rows = self.rows();
        let before: usize = self.stretches[..=index].iter().map(|stretch| stretch.length as usize).sum();
        let is_alone = before.min(rows - before) <= 2 && rows >= 10 && gap > 1000.max(10 * (self.len() as u64 - gap));
        let last = pair[0].length - 1;
        let (position, step) = match 2 * before < rows {
            true => (pair[0].position + last, pair[0].step + i64::from(last)),
            false => (pair[1].position, pair[1].step),
        };
        (is_alone || gap > crate::limits::longest_gap(rows)).then_some((gap, position as usize, step))
    }

    /// One value for each step, with `empty` where there is no row, and the pairs of rows on one step that disagree.
    pub(super) fn fill(
        &self,
        groups: &Groups,
        column: &[f64],
        rule: Duplicates,
        empty: f64,
    ) -> (Vec<f64>, Incidents<([usize; 2], i64)>) {
        let mut values = Vec::with_capacity(self.len());
        let mut conflicts = Incidents::default();
        let start = self.steps().start;
        // The values combined in the latest step, and the row of the first.
        let (mut count, mut first_row) = (0.0, 0);
        for stretch in &self.stretches {
            let mut positions = stretch.position as usize..(stretch.position + stretch.length) as usize;
            let slot = (stretch.step - start) as usize;
            if slot < values.len() {
                let row = groups.row(positions.start);
                positions.start += 1;
                let (held, value): (&mut f64, f64) = (&mut values[slot], column[row]);
                if held.is_nan() {
                    (*held, count, first_row) = (value, 1.0, row);
                } else if !value.is_nan() {
                    count += 1.0;
                    if value != column[first_row] {
                        conflicts.add(([first_row, row], stretch.step));
                    }
                    *held = rule.add(*held, value, count);
                }
            } else {
                values.resize(slot, empty);
            }
            if !positions.is_empty() {
                (count, first_row) = (1.0, groups.row(positions.end - 1));
                groups.extend(&mut values, positions, column);
            }
        }
        (values, conflicts)
    }
}
