//! Limits that a series' history shows plainly: a value that it stops at, times at which it is zero, or that it only rises.

use foretide_data::Role;

use crate::history::{History, Track, issued};

/// The newest rows that are judged.
const ROWS: usize = 512;
/// A series stops at its extreme if it has this many rows there, and this many times those at the next value.
const ROWS_AT_A_LIMIT: usize = 4;
const PILE: usize = 3;
/// A series of few distinct values, as small counts are, often repeats its greatest by chance.
const FEWEST_DISTINCT: usize = 10;
/// A total only rises if it has risen this often, and never fallen.
const FEWEST_RISES: usize = 20;
/// A place in the season is idle once the chance of its zeros in the last seasons is below e to the minus this.
const IMPROBABLE: f64 = 8.0;
const FEWEST_SEASONS: usize = 3;
const MOST_SEASONS: usize = 28;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// In the series' own units.
    pub(super) least: f64,
    pub(super) most: f64,
    pub(super) only_rises: bool,
}

impl Limits {
    pub(crate) const NONE: Self = Self { least: f64::MIN, most: f64::MAX, only_rises: false };

    pub(crate) fn of(track: &Track) -> Self {
        let values = Vec::from_iter(track.believed_in(track.end() - ROWS as i64..track.end()));
        let rises = values
            .array_windows()
            .take_while(|[earlier, later]| earlier <= later)
            .filter(|[earlier, later]| earlier < later)
            .count();
        if let Some(&last) = values.last().filter(|_| rises >= FEWEST_RISES && values.is_sorted()) {
            return Self { least: last, only_rises: true, ..Self::NONE };
        }
        let (low, high) = values.iter().fold((f64::MAX, f64::MIN), |(low, high), &x| (low.min(x), high.max(x)));
        Self {
            least: if is_limit(&values, low) { low } else { f64::MIN },
            most: if is_limit(&values, high) { high } else { f64::MAX },
            only_rises: false,
        }
    }
}

fn is_limit(values: &[f64], extreme: f64) -> bool {
    let pile = values.iter().filter(|&&value| value == extreme).count();
    if pile < ROWS_AT_A_LIMIT {
        return false;
    }
    let mut distances = Vec::from_iter(values.iter().map(|value| (value - extreme).abs()));
    distances.sort_unstable_by(f64::total_cmp);
    let mut others = distances[pile..].chunk_by(|a, b| a == b);
    others.next().is_some_and(|next| pile >= PILE * next.len()) && others.count() >= FEWEST_DISTINCT
}

/// Whether a step's place in a season has been zero for longer than chance allows, with the same known covariates as
/// it has now where those were constant.
fn is_idle(history: &History, track: &Track, step: i64, season: i64, zeros: f64) -> bool {
    let latest = step - season * ((step - track.end()) / season + 1);
    let same_hour = |earlier: i64| track.clock_change(earlier, step).map_or(earlier, |change| change.source(earlier));
    let earlier = (0..MOST_SEASONS as i64).map(|back| same_hour(latest - back * season));
    // A stock-out's zeros have been set aside.
    let is_ordinary = |step: &i64| track.before_as_seen(*step, step + 1, 1).1.iter().all(|target| !target.is_nan());
    let seen = earlier.filter(is_ordinary).filter_map(|step| Some((step, track.series.value_at(step)?)));
    let idle = Vec::from_iter(seen.take_while(|(_, value)| *value == 0.0).map(|(step, _)| step));
    let has_changed = |column: usize| {
        let value = |step: i64| issued(&track.series, column, step, track.end());
        idle.iter().all(|&other| value(other) == value(idle[0])) && value(step) != value(idle[0])
    };
    let mut known = history.layout().covariates.iter().enumerate().filter(|(_, it)| it.role == Role::Known);
    idle.len() >= FEWEST_SEASONS
        && -(idle.len() as f64) * zeros.ln() > IMPROBABLE
        && !known.any(|(column, _)| has_changed(column))
}

/// The steps of its horizon at which a series is sure to be zero, as a solar panel's is at night.
pub(super) fn idle_steps(history: &History, track: &Track, horizon: usize) -> Vec<usize> {
    let mut idle = Vec::new();
    if track.lowest() > 0.0 {
        return idle;
    }
    // A year of days or weeks drifts against the calendar, whose events cover it.
    let year = history.layout().calendar.steps_per()[2];
    let drifts = |season: usize| year.is_some_and(|year| year.fract() > 0.0 && (year - season as f64).abs() < 1.0);
    for season in history.seasons.iter().copied().filter(|&season| !drifts(season)) {
        let recent = track.believed_in(track.end() - (MOST_SEASONS * season) as i64..track.end());
        let zeros = recent.clone().filter(|&value| value == 0.0).count();
        // Zeros that last a whole season are a stock-out or an end, and no habit.
        if zeros > 0 && track.believed_in(track.end() - season as i64..track.end()).any(|value| value != 0.0) {
            let share = zeros as f64 / recent.count() as f64;
            idle.extend(
                (0..horizon).filter(|&step| is_idle(history, track, track.end() + step as i64, season as i64, share)),
            );
        }
    }
    idle
}
