//! How a yearly event changes the course of its day: a holiday has no rush hour, whatever weekday it falls on.

use super::order::{mean, median};
use super::periods::{DAYS_IN_A_WEEK, Periods};
use super::rules::weekday;
use super::{Form, Rows};

const MOST_PARTS: usize = 24;
/// An event's day is compared with those up to this many before and after.
pub(super) const DAYS_AROUND: i64 = 14;
/// Its course must be this many times as far from theirs as they are from each other.
const DISTINCT: f64 = 2.0;
/// Ratios are backed by this share of the day's mean, since those of quiet hours mean little.
const BACKING: f64 = 0.05;

/// Into how many parts a day is cut.
pub(super) fn parts(periods: &Periods) -> usize {
    periods.steps_in_a_day().min(MOST_PARTS)
}

/// The mean of each part of a whole day, without the day's own mean.
fn course(periods: &Periods, rows: Rows<'_>, form: Form, day: i64) -> Option<Vec<f64>> {
    let [first, end] = [day, day + 1].map(|day| usize::try_from(periods.first_step(day) - rows.series.start).ok());
    let values = rows.values.get(first?..end?)?;
    let parts = parts(periods);
    let border = |part: usize| (part * values.len()).div_ceil(parts);
    let of_part = |part: usize| mean(values[border(part)..border(part + 1)].iter().copied());
    let of_day = mean(values.iter().copied());
    Some(Vec::from_iter((0..parts).map(|part| form.remove(of_part(part), of_day))))
        .filter(|course| course.iter().all(|value| value.is_finite()))
}

fn typical(courses: &[&Vec<f64>]) -> Option<Vec<f64>> {
    Some((0..courses.first()?.len()).map(|part| median(courses.iter().map(|course| course[part]))).collect())
}

fn distance(a: &[f64], b: &[f64]) -> f64 {
    mean(a.iter().zip(b).map(|(a, b)| (a - b).abs()))
}

/// The further effect on each part of each weekday, of an event on these `days`. `None` if they run as other days do.
pub(super) fn effects(periods: &Periods, rows: Rows<'_>, form: Form, days: &[i64]) -> Option<Vec<f64>> {
    let with_course = |day: i64| Some((weekday(day) as usize, course(periods, rows, form, day)?));
    let seen = Vec::from_iter(days.iter().copied().filter_map(with_course));
    let around = days.iter().flat_map(|&day| day - DAYS_AROUND..=day + DAYS_AROUND).filter(|day| !days.contains(day));
    let around = Vec::from_iter(around.filter_map(with_course));
    let of_event = typical(&Vec::from_iter(seen.iter().map(|(_, course)| course)))?;
    let of_weekday = |wanted: usize| {
        let courses = around.iter().filter(|(weekday, _)| *weekday == wanted).map(|(_, course)| course);
        typical(&Vec::from_iter(courses)).unwrap_or_else(|| of_event.clone())
    };
    let ordinary = Vec::from_iter((0..DAYS_IN_A_WEEK).map(of_weekday));

    let from_ordinary =
        |days: &[(usize, Vec<f64>)]| mean(days.iter().map(|(weekday, it)| distance(it, &ordinary[*weekday])));
    let from_each_other = mean(seen.iter().map(|(_, course)| distance(course, &of_event)));
    let is_distinct = from_ordinary(&seen) > DISTINCT * from_ordinary(&around).max(from_each_other);
    let effect = |(usual, own): (&f64, &f64)| form.remove(own + BACKING, usual + BACKING);
    is_distinct.then(|| ordinary.iter().flat_map(|usual| usual.iter().zip(&of_event).map(effect)).collect())
}
