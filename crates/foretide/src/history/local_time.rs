//! Keeping the daily season in step across a change of the clocks.
//!
//! Steps run in absolute time, so after a change the value of a day ago is an hour off by the local clock. Forecasts from
//! then on read a copy in which the earlier rows are moved by that hour. A series that shows that it follows the sun is left.

use foretide_data::{Calendar, ClockChange, Series};

/// So many days before a change give the day's shape, and as many after it are held against that.
const DAYS_COMPARED: i64 = 7;
/// A series follows the sun once its gain from that is this many standard errors.
const SIGNIFICANT: f64 = 2.0;

/// What a series needs to know of the changes around its end.
#[derive(Clone, Default)]
pub(super) struct LocalTime {
    /// The latest change among its rows, and the next to come. Both are `None` if it follows the sun.
    pub(super) changes: [Option<ClockChange>; 2],
    /// The ends of the series for which those hold.
    holds: std::ops::Range<i64>,
    /// The track's inputs and targets, as seen from after the latest change.
    pub(super) copies: [Vec<f32>; 2],
}

/// Whether the rows after a change keep the day's shape in absolute time clearly better than by the clock.
fn follows_the_sun(series: &Series, change: ClockChange, day: i64) -> bool {
    let usual = |step: i64| {
        let latest = step - day * ((step - change.step).div_euclid(day) + 1);
        let (sum, count) = (0..DAYS_COMPARED)
            .filter_map(|back| series.value_at(latest - back * day))
            .fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
        sum / count
    };
    let rows = series.present_in(change.step..change.step + DAYS_COMPARED * day);
    let rows = rows.map(|(step, value)| [value - usual(step), value - usual(step - change.shift)]);
    let misses = Vec::from_iter(rows.filter(|[by_sun, by_clock]| (by_sun + by_clock).is_finite()));
    let count = misses.len() as f64;
    let level = misses.iter().map(|[by_sun, _]| by_sun).sum::<f64>() / count;
    let gains = misses.iter().map(|[by_sun, by_clock]| (by_clock - level).powi(2) - (by_sun - level).powi(2));
    let standard_error = gains.clone().map(|gain| gain * gain).sum::<f64>().sqrt();
    misses.len() as i64 >= day && gains.sum::<f64>() > SIGNIFICANT * standard_error
}

impl LocalTime {
    /// Finds the changes for a series' present end. They are taken to hold as they are if rows were only `appended`.
    pub(super) fn follow(&mut self, series: &Series, calendar: &Calendar, appended: bool) {
        let end = series.end();
        if appended && self.holds.contains(&end) {
            return;
        }
        let day = calendar.steps_per()[0].unwrap_or(1.0).ceil() as i64;
        let [latest, next] = calendar.clock_changes_around(end);
        let latest = latest.filter(|change| change.step > series.start);
        let is_settled = latest.is_none_or(|change| change.step + DAYS_COMPARED * day <= end);
        self.holds = end..if is_settled { next.map_or(i64::MAX, |change| change.step) } else { end };
        let is_solar = latest.is_some_and(|change| follows_the_sun(series, change, day));
        self.changes = if is_solar { [None; 2] } else { [latest, next] };
        self.copies.iter_mut().for_each(Vec::clear);
    }

    /// Brings the copies up to date with the track's own, whose rows from the `first` on are new.
    pub(super) fn copy(&mut self, own: [&[f32]; 2], start: i64, first: usize) {
        let Some(change) = self.changes[0] else { return };
        for (copy, own) in self.copies.iter_mut().zip(own) {
            let kept = if copy.len() == first && start + first as i64 >= change.step { first } else { 0 };
            copy.truncate(kept);
            copy.extend_from_slice(&own[copy.len().min(own.len())..]);
            if kept == 0 {
                change.realign(start, copy);
            }
        }
    }
}
