//! Where a backtest cuts each series.

use foretide_data::{Calendar, Layout};

use super::Folds;
use crate::Result;
use crate::checks::refusal;

const MINUTES_IN_A_DAY: f32 = 1440.0;
/// Times of day that differ by less than this share of a day are the same.
const SAME_TIME: f32 = 1e-6;

/// A rule for origins, each of which is the step after a cutoff.
pub(super) enum Cutoffs {
    /// So many steps apart, up to the last that leaves a horizon.
    Steps(usize),
    /// So many days apart by the local clock: after this time of day, or else at that of the last one.
    Days { apart: i64, after: Option<f32> },
    /// These, latest first.
    Listed(Vec<i64>),
}

/// A time such as 12:00, as a share of the day.
fn time_of_day(text: &str) -> Option<f32> {
    let (hour, minute) = text.trim().split_once(':')?;
    let (hour, minute): (u8, u8) = (hour.parse().ok()?, minute.parse().ok()?);
    (hour < 24 && minute < 60).then(|| (60.0 * f32::from(hour) + f32::from(minute)) / MINUTES_IN_A_DAY)
}

/// The first step of a day at or after a time of day, or else the first of the next day.
fn step_at(calendar: &Calendar, day: i64, time: f32) -> i64 {
    let [first, end] = [day, day + 1].map(|day| calendar.first_step_from(day));
    let phases = calendar.phases(first, (end - first).max(0) as usize);
    first + phases.iter().take_while(|[of_day, ..]| *of_day < time - SAME_TIME).count() as i64
}

impl Cutoffs {
    /// `horizon` is that of a block, without the gap.
    pub(super) fn new(folds: &Folds, layout: &Layout, horizon: usize) -> Result<Self> {
        let [per_day, ..] = layout.calendar.steps_per();
        let step = folds.step.unwrap_or(horizon);
        let days =
            per_day.map(|per_day| step as f64 / per_day).filter(|days| days.fract() == 0.0).map(|days| days as i64);
        match (&folds.cutoffs[..], days) {
            ([], Some(apart)) if layout.calendar.zone().is_some() => Ok(Self::Days { apart, after: None }),
            ([], _) => Ok(Self::Steps(step)),
            ([only], _) if time_of_day(only).is_some() => {
                if per_day.is_none() || (folds.step.is_some() && days.is_none()) {
                    return Err(refusal(format!(
                        "a cutoff at {only} needs rows shorter than a day, and a step of whole days"
                    )));
                }
                Ok(Self::Days { apart: folds.step.and(days).unwrap_or(1), after: time_of_day(only) })
            }
            (times, _) if times.iter().any(|time| time_of_day(time).is_some()) => {
                Err(refusal("the cutoffs may be one time of day, or several times with their dates".into()))
            }
            (times, _) => {
                let origins = times.iter().map(|time| layout.step_of(time).map(|step| step + 1));
                let mut origins = origins.collect::<Result<Vec<_>>>().map_err(|cause| cause.within("the cutoffs"))?;
                origins.sort_unstable_by(|a, b| b.cmp(a));
                origins.dedup();
                Ok(Self::Listed(origins))
            }
        }
    }

    /// How many windows each series should have.
    pub(super) fn windows(&self, folds: &Folds) -> usize {
        if let Self::Listed(origins) = self { origins.len() } else { folds.windows }
    }

    /// The origins up to `latest`, going back.
    pub(super) fn back_from<'a>(&'a self, calendar: &'a Calendar, latest: i64) -> Box<dyn Iterator<Item = i64> + 'a> {
        match *self {
            Self::Steps(step) => Box::new((0..).map(move |back| latest - back * step as i64)),
            Self::Days { apart, after } => {
                let time = after.unwrap_or_else(|| calendar.phases(latest, 1)[0][0]);
                // The row at the cutoff's time is the last one seen.
                let origin =
                    move |day| step_at(calendar, day, if after.is_some() { time + 2.0 * SAME_TIME } else { time });
                let today = calendar.day(latest);
                let last = if origin(today) <= latest { today } else { today - 1 };
                Box::new((0..).map(move |back| origin(last - back * apart)).filter(move |&origin| origin <= latest))
            }
            Self::Listed(ref origins) => Box::new(origins.iter().copied().filter(move |&origin| origin <= latest)),
        }
    }
}
