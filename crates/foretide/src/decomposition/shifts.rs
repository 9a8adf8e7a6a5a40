//! Lasting moves of a series' level, by which its earlier values are brought to today's.

use super::departures::Departure;
use super::order::{median, present};
use super::{Form, Rows};

/// How much a series varies is judged over this many steps on each side of a shift, and at least the next number.
const STEPS_COMPARED: usize = 168;
const FEWEST_COMPARED: usize = 12;
/// A shift only adds if the variation has moved by under this power of the level's ratio. That of counts moves by ½.
const UNMOVED: f64 = 0.25;
/// A smaller ratio, as a logarithm, does not move the variation enough to tell.
const LEAST_TELLING: f64 = 0.5;

/// The map `offset + gain · value`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Line {
    pub(crate) offset: f64,
    pub(crate) gain: f64,
}

impl Line {
    pub(crate) const SAME: Self = Self { offset: 0.0, gain: 1.0 };

    pub(crate) fn of(form: Form, effect: f64) -> Self {
        if form == Form::Ratio { Self { gain: effect, ..Self::SAME } } else { Self { offset: effect, ..Self::SAME } }
    }

    pub(crate) fn at(self, value: f64) -> f64 {
        self.offset + self.gain * value
    }

    pub(crate) fn then(self, next: Self) -> Self {
        Self { offset: next.at(self.offset), gain: next.gain * self.gain }
    }

    pub(crate) fn inverse(self) -> Self {
        Self { offset: -self.offset / self.gain, gain: self.gain.recip() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Shift {
    pub(super) step: i64,
    pub(super) line: Line,
}

fn variation(values: &[f64]) -> Option<f64> {
    let changes = present(values.array_windows().map(|[earlier, later]| (later - earlier).abs()));
    (changes.len() >= FEWEST_COMPARED).then(|| median(changes))
}

impl Shift {
    /// The season scales with the level, unless the rows since show that it has kept its size.
    pub(super) fn new(step: i64, departure: &Departure, form: Form, rows: Rows<'_>) -> Self {
        let (before, after) =
            rows.values.split_at((step - rows.series.start).clamp(0, rows.values.len() as i64) as usize);
        let before = variation(&before[before.len().saturating_sub(STEPS_COMPARED)..]);
        let after = variation(&after[..after.len().min(STEPS_COMPARED)]);
        let size = departure.effect.ln().abs();
        let has_kept =
            |(before, after): (f64, f64)| size > LEAST_TELLING && (after / before).ln().abs() < UNMOVED * size;
        let only_adds = form == Form::Ratio && before.zip(after).is_some_and(has_kept);
        Self {
            step,
            line: if only_adds { Line::of(Form::Difference, departure.rise) } else { Line::of(form, departure.effect) },
        }
    }
}
