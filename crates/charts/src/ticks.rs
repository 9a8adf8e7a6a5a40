//! Round values and times along an axis.

use foretide_data::{Zone, words};
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};

use crate::{Axis, Chart};

const HOUR: f64 = 3600.0;
const DAY: f64 = 24.0 * HOUR;
const MONTH: f64 = 30.436875 * DAY;
const EPOCH: DateTime = Date::constant(1970, 1, 1).at(0, 0, 0, 0);
const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

pub(crate) struct Tick {
    pub(crate) at: f64,
    pub(crate) label: String,
    /// The date or year that the label lies in, where that differs from the tick's before.
    pub(crate) context: String,
}

/// The least of 1, 2 and 5 times a power of ten that is at least `least`.
fn round_step(least: f64) -> f64 {
    let power = 10_f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].map(|factor| factor * power).into_iter().find(|step| *step >= least).unwrap_or(10.0 * power)
}

/// The multiples of `step` from `low` to `high`.
fn multiples([low, high]: [f64; 2], step: f64) -> impl Iterator<Item = f64> + Clone {
    let first = (low / step - 1e-9).ceil();
    let last = (high / step + 1e-9).floor();
    (0..(last - first + 1.0).min(1000.0) as usize).map(move |count| (first + count as f64) * step)
}

fn plain(at: f64, label: String) -> Tick {
    Tick { at, label, context: String::new() }
}

/// At most about `most` round values in `range`, no closer than `finest`.
pub(crate) fn values(range: [f64; 2], most: usize, finest: f64) -> Vec<Tick> {
    let step = round_step((range[1] / most as f64 - range[0] / most as f64).max(finest));
    let size = range[0].abs().max(range[1].abs());
    let units = [(1e12, "T"), (1e9, "B"), (1e6, "M")];
    let (unit, suffix) =
        units.into_iter().find(|(unit, _)| (*unit..1e15).contains(&size) && step >= unit / 100.0).unwrap_or((1.0, ""));
    let places = -((step / unit).log10() + 1e-9).floor() as i32;
    let label = |at: f64| if at == 0.0 { "0".into() } else { words::decimal(at / unit, places) + suffix };
    multiples(range, step).map(|at| plain(at, label(at))).collect()
}

/// At most about `most` ticks along a chart's horizontal axis.
pub(crate) fn across(chart: &Chart, most: usize) -> Vec<Tick> {
    let span = chart.span();
    let most = most.max(2);
    let least = ((span[1] - span[0]) / most as f64).max(0.9 * chart.spacing());
    match &chart.axis {
        Axis::Numbers { .. } => values(span, most, 0.9 * chart.spacing()),
        Axis::Time { zone, months: None } => times(span, least, zone.as_ref()),
        Axis::Time { months: Some(months), .. } => {
            let mut ticks = times(span, least.max(0.9 * f64::from(*months) * MONTH), None);
            for tick in ticks.iter_mut().filter(|_| *months == 3) {
                let month = MONTHS.iter().position(|name| *name == tick.label);
                month.into_iter().for_each(|month| tick.label = format!("Q{}", month / 3 + 1));
            }
            ticks
        }
        Axis::Names { names, period, .. } => {
            let divisor = (1..*period).find(|step| period % step == 0 && *step as f64 >= least).map(|step| step as f64);
            let step = divisor.unwrap_or_else(|| *period as f64 * round_step(least / *period as f64).max(1.0));
            multiples(span, step).filter_map(|at| Some(plain(at, names.get(at as usize)?.clone()))).collect()
        }
    }
}

fn civil(wall: f64) -> DateTime {
    EPOCH.saturating_add(SignedDuration::from_micros((wall * 1e6).round() as i64))
}

/// Times that are round on the local clock, and at least about `least` seconds apart.
fn times(span: [f64; 2], least: f64, zone: Option<&Zone>) -> Vec<Tick> {
    let offset = |instant: f64| zone.map_or(0.0, |zone| zone.offset((instant * 1e6) as i64) as f64 / 1e6);
    let walls = span.map(|instant| instant + offset(instant));
    let sixtieths = [1.0, 60.0].into_iter().flat_map(|unit| [1.0, 2.0, 5.0, 10.0, 15.0, 30.0].map(|n| n * unit));
    let hours = [1.0, 2.0, 3.0, 6.0, 12.0, 24.0, 48.0, 72.0, 168.0, 336.0].map(|n| n * HOUR);
    // Over more than a few days, dates alone are easier to read.
    let least = if span[1] - span[0] > 3.5 * DAY { least.max(DAY) } else { least };
    let mut steps = sixtieths.chain(hours).chain([1.0, 2.0, 3.0, 6.0, 12.0].map(|n| n * MONTH));
    let step = match least {
        ..1.0 => round_step(least),
        _ => steps.find(|step| *step >= least).unwrap_or_else(|| 12.0 * MONTH * round_step(least / (12.0 * MONTH))),
    };
    let round: Vec<f64> = if step < MONTH {
        let monday = 4.0 * DAY;
        multiples(walls.map(|wall| wall - monday), step).map(|time| time + monday).collect()
    } else {
        let months = walls.map(civil).map(|time| f64::from(time.year()) * 12.0 + f64::from(time.month() - 1));
        let start = |month: f64| Date::new((month / 12.0) as i16, (month % 12.0) as i8 + 1, 1).ok();
        let starts = multiples(months, (step / MONTH).round()).filter_map(start);
        starts.map(|date| date.duration_since(EPOCH.date()).as_secs_f64()).filter(|wall| *wall >= walls[0]).collect()
    };
    let mut last = String::new();
    let tick = |wall: f64| {
        let (label, context) = labels(civil(wall), step);
        let before = std::mem::replace(&mut last, context.clone());
        let context = match (before.split_once(", "), context.split_once(", ")) {
            _ if before == context => "",
            (Some((_, old)), Some((day, new))) if old == new => day,
            _ => &context,
        };
        Tick { at: wall - offset(wall - offset(wall)), label, context: context.into() }
    };
    round.into_iter().map(tick).collect()
}

/// A time as finely as ticks `step` apart need, and the rest of its date.
fn labels(time: DateTime, step: f64) -> (String, String) {
    let year = time.year().to_string();
    let month = MONTHS[time.month() as usize - 1];
    let day = format!("{month} {}", time.day());
    let clock = format!("{:02}:{:02}", time.hour(), time.minute());
    let date = format!("{day}, {year}");
    match step {
        ..1.0 => {
            let second = f64::from(time.second());
            let places = -(step.log10() + 1e-9).floor() as usize;
            let second = second + f64::from(time.subsec_nanosecond()) / 1e9;
            (format!(":{second:0width$.places$}", width = places + 3), format!("{date} {clock}"))
        }
        ..60.0 => (format!("{clock}:{:02}", time.second()), date),
        ..DAY => (clock, date),
        ..MONTH => (day, year),
        _ if step < 11.0 * MONTH => (month.into(), year),
        _ => (year, String::new()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(ticks: &[Tick]) -> Vec<String> {
        ticks.iter().map(|tick| format!("{} {}", tick.label, tick.context).trim().to_owned()).collect()
    }

    #[test]
    fn values_are_round_and_short() {
        assert_eq!(shown(&values([-0.12, 0.31], 5, 0.0)), ["−0.1", "0", "0.1", "0.2", "0.3"]);
        assert_eq!(shown(&values([1.1e6, 2.6e6], 4, 0.0)), ["1.5M", "2.0M", "2.5M"]);
        assert_eq!(shown(&values([900.0, 3100.0], 3, 0.0)), ["1,000", "2,000", "3,000"]);
    }

    #[test]
    fn values_of_any_size_and_range_get_labels_that_differ() {
        for power in (-290..290).step_by(3) {
            for width in [1.0, 1e-3, 1e-7, 1e-12] {
                let low = 3.7 * 10_f64.powi(power);
                let labels = shown(&values([low, low * (1.0 + width)], 7, 0.0));
                assert!(
                    labels.len() >= 2 && labels.array_windows().all(|[earlier, later]| earlier != later),
                    "{labels:?}"
                );
            }
        }
    }

    #[test]
    fn midnight_stays_midnight_when_the_clocks_change() {
        // From 2024-03-30 00:00 in Berlin, where the next day has 23 hours.
        let start = 1_711_753_200.0;
        let zone = Zone::new("Europe/Berlin").unwrap();
        let ticks = times([start, start + 50.0 * HOUR], 20.0 * HOUR, Some(&zone));
        assert_eq!(shown(&ticks), ["Mar 30 2024", "Mar 31", "Apr 1"]);
        assert_eq!(ticks.iter().map(|tick| (tick.at - start) / HOUR).collect::<Vec<_>>(), [0.0, 24.0, 47.0]);
    }

    #[test]
    fn hours_name_each_day_and_their_year_once() {
        let ticks = times([0.0, 30.0 * HOUR], 10.0 * HOUR, None);
        assert_eq!(shown(&ticks), ["00:00 Jan 1, 1970", "12:00", "00:00 Jan 2"]);
    }

    #[test]
    fn long_spans_are_marked_in_months_and_years() {
        assert_eq!(
            shown(&times([-200.0 * DAY, 100.0 * DAY], 80.0 * DAY, None)),
            ["Jul 1969", "Oct", "Jan 1970", "Apr"]
        );
        assert_eq!(shown(&times([DAY, 6000.0 * DAY], 1500.0 * DAY, None)), ["1975", "1980", "1985"]);
    }
}
