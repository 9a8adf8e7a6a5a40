//! What was found in one series, and how it is taken out of the values and put back into a forecast.

use std::ops::Range;

use foretide_data::limits;

use super::occurrences::{self, Occurrence};
use super::shifts::{Line, Shift};
use super::verdicts::merged;
use super::{Decomposer, Event};

/// Under a smaller ratio a value says nothing of the ordinary course, and an event is a closure.
const CLOSED: f64 = 0.03;
/// A departure is searched again after each row, until it has this many.
const WATCHED_STEPS: i64 = 32;

/// How effects act on a series.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Form {
    /// They multiply it, since it is never negative.
    #[default]
    Ratio,
    Difference,
}

impl Form {
    pub(super) fn of(values: &[f64]) -> Self {
        if values.iter().fold(false, |any, &value| any | (value < 0.0)) { Self::Difference } else { Self::Ratio }
    }

    /// The effect that changes nothing.
    pub(crate) fn neutral(self) -> f64 {
        f64::from(self == Self::Ratio)
    }

    pub(crate) fn apply(self, value: f64, effect: f64) -> f64 {
        if self == Self::Ratio { value * effect } else { value + effect }
    }

    pub(crate) fn remove(self, value: f64, effect: f64) -> f64 {
        if self == Self::Ratio { value / effect } else { value - effect }
    }

    /// A value without an effect, or NaN if that has left nothing to tell it by.
    pub(super) fn clean(self, value: f64, effect: f64) -> f64 {
        if self == Self::Ratio && effect < CLOSED { f64::NAN } else { self.remove(value, effect) }
    }

    pub(super) fn settle(self, effect: f64) -> f64 {
        if self == Self::Ratio && effect < CLOSED { 0.0 } else { effect }
    }
}

/// All that acts on one step.
#[derive(Clone, Copy)]
pub(crate) struct Effect {
    pub(crate) size: f64,
    /// How much less and how much more it may be, as one standardised error.
    pub(crate) doubts: [f64; 2],
}

impl Effect {
    fn include(&mut self, form: Form, size: f64, doubts: [f64; 2]) {
        let [old, new] = if form == Form::Ratio { [size, self.size] } else { [1.0; 2] };
        self.doubts = [0, 1].map(|side| (old * self.doubts[side]).hypot(new * doubts[side]));
        self.size = form.apply(self.size, size);
    }
}

/// A second reading of the newest rows: that an effect acts on the periods to come.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Open {
    /// The steps that it acted on, which the members do not see. After a shift there are none, and the effect is a return.
    pub(super) steps: Range<i64>,
    pub(super) effect: f64,
    /// The share of the effect that is forecast for good, and the share of the rest that is left after each period.
    pub(super) lasting: f64,
    pub(super) carry: f64,
    /// The share of the way to either reading that one standardised error covers.
    pub(super) doubt: f64,
}

impl Open {
    fn act(&self, form: Form, periods_after: i64, effect: &mut Effect) {
        let share = self.lasting + (1.0 - self.lasting) * self.carry.powf(periods_after as f64);
        let gap = self.effect - form.neutral();
        // A sixfold row widens the bounds less than six times as much as a doubled one.
        let reach = if form == Form::Ratio && gap > 0.0 { self.effect.ln() } else { gap.abs() };
        let [back, onward] = [share * gap.abs(), (1.0 - share) * reach].map(|distance| self.doubt * distance);
        effect.include(form, form.neutral() + share * gap, if gap > 0.0 { [back, onward] } else { [onward, back] });
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Findings {
    pub(crate) form: Form,
    /// The step of its first sale, if it was listed before that.
    pub(crate) launch: Option<i64>,
    pub(super) events: Vec<Event>,
    /// In order, as are the next.
    pub(super) shocks: Vec<Range<i64>>,
    pub(super) shifts: Vec<Shift>,
    pub(super) open: Option<Open>,
}

impl Findings {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self { form: self.form, ..Self::default() }
    }

    pub(crate) fn is_consistent(&self) -> bool {
        let ranges = self.shocks.iter().chain(self.open.iter().map(|open| &open.steps));
        let steps = ranges.flat_map(|steps| [steps.start, steps.end]).chain(self.launch);
        steps.chain(self.shifts.iter().map(|shift| shift.step)).all(limits::is_step)
            && self.shifts.iter().all(|shift| shift.line.gain.is_normal())
    }

    pub(super) fn add_shocks(&mut self, more: impl Iterator<Item = Range<i64>>) {
        self.shocks = merged(self.shocks.iter().cloned().chain(more));
    }

    /// Whether the row after this step is needed to judge a departure.
    pub(super) fn awaits(&self, step: i64) -> bool {
        let open = self.open.iter().map(|open| open.steps.start).filter(|_| self.is_open_at(step));
        let shock = self.shocks.last().filter(|steps| steps.contains(&step)).map(|steps| steps.start);
        open.chain(shock).chain(self.shifts.last().map(|shift| shift.step)).any(|start| step - start < WATCHED_STEPS)
    }

    fn is_open_at(&self, step: i64) -> bool {
        self.open.as_ref().is_some_and(|open| open.steps.contains(&step))
    }

    /// What brings the level of a step to today's.
    pub(crate) fn shifted_since(&self, step: i64) -> Line {
        self.shifts.iter().filter(|shift| shift.step > step).fold(Line::SAME, |line, shift| line.then(shift.line))
    }

    /// The share of some steps that are shocks.
    pub(crate) fn share_of_shocks(&self, steps: Range<i64>) -> f64 {
        let within = self.shocks.iter().map(|shock| (shock.end.min(steps.end) - shock.start.max(steps.start)).max(0));
        within.sum::<i64>() as f64 / (steps.end - steps.start).max(1) as f64
    }
}

impl Decomposer {
    /// What acts on each of some steps, beside the ordinary course.
    pub(crate) fn effects(&self, findings: &Findings, steps: Range<i64>) -> Vec<Effect> {
        let form = findings.form;
        let periods = self.periods.of_step(steps.start)..self.periods.of_step(steps.end.max(steps.start + 1) - 1) + 1;
        let occurrences = match &self.almanac {
            Some(almanac) => occurrences::of(almanac, &findings.events, periods.clone()),
            None => vec![Occurrence::default(); (periods.end - periods.start) as usize],
        };
        let open = findings.open.as_ref().map(|open| (open, self.periods.of_step(open.steps.end)));
        let mut effects = Vec::with_capacity((steps.end - steps.start) as usize);
        for (period, occurrence) in periods.zip(occurrences) {
            let own = self.periods.first_step(period)..self.periods.first_step(period + 1);
            let mut effect = Effect { size: form.neutral(), doubts: [0.0; 2] };
            if let Some((open, first)) = open.filter(|(_, first)| period >= *first) {
                open.act(form, period - first + 1, &mut effect);
            }
            let done = effects.len();
            effects.resize((own.end.min(steps.end) - steps.start).max(0) as usize, effect);
            for event in occurrence.into_iter().flatten().map(|place| &findings.events[place]) {
                let weekday = self.periods.weekday(period);
                for (step, effect) in (steps.start + done as i64..).zip(&mut effects[done..]) {
                    effect.include(form, event.effect_at(form, weekday, step, &own), [event.doubt; 2]);
                }
            }
        }
        effects
    }

    /// Turns the values from step `first` on into the ordinary course, with NaN where they do not show it.
    pub(crate) fn clean(&self, findings: &Findings, first: i64, values: &mut [f64]) {
        let form = findings.form;
        let effects = self.effects(findings, first..first + values.len() as i64);
        for ((step, value), effect) in (first..).zip(&mut *values).zip(effects) {
            *value = findings.shifted_since(step).at(form.clean(*value, effect.size));
        }
        let before_launch = findings.launch.map(|launch| i64::MIN..launch);
        let open = findings.open.as_ref().map(|open| open.steps.clone());
        let length = values.len() as i64;
        for steps in findings.shocks.iter().cloned().chain(before_launch).chain(open) {
            let [from, to] = [steps.start, steps.end].map(|step| step.saturating_sub(first).clamp(0, length) as usize);
            values[from..to.max(from)].fill(f64::NAN);
        }
    }
}
