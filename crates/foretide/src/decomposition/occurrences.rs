//! When the events that were found occur, and what they do at each step.

use std::ops::Range;

use super::almanac::Almanac;
use super::periods::DAYS_IN_A_WEEK;
use super::rules::Cycle;
use super::{Event, Form};

/// The monthly and the yearly event of a period, by their places in the list.
pub(super) type Occurrence = [Option<usize>; 2];

/// Where several events of one cycle fall in a period, the first in the list holds.
pub(super) fn of(almanac: &Almanac, events: &[Event], periods: Range<i64>) -> Vec<Occurrence> {
    let mut occurrences = vec![Occurrence::default(); (periods.end - periods.start) as usize];
    if !events.is_empty() {
        let places = almanac.places(events.iter().map(|event| almanac.number(&event.rule)));
        almanac.visit(periods, |index, numbers| {
            for place in places.among(numbers) {
                let first = &mut occurrences[index][usize::from(events[place].rule.cycle() == Cycle::Year)];
                *first = Some(first.map_or(place, |other| other.min(place)));
            }
        });
    }
    occurrences
}

impl Event {
    pub(super) fn effect_on(&self, weekday: usize) -> f64 {
        self.by_weekday.get(weekday).copied().unwrap_or(self.effect)
    }

    /// Its effect on one of a day's `steps`.
    pub(super) fn effect_at(&self, form: Form, weekday: usize, step: i64, steps: &Range<i64>) -> f64 {
        let parts = self.by_hour.len() / DAYS_IN_A_WEEK;
        let part = (step - steps.start) as usize * parts / (steps.end - steps.start) as usize;
        let further = self.by_hour.get(weekday * parts + part).copied();
        form.apply(self.effect_on(weekday), further.unwrap_or(form.neutral()))
    }
}
