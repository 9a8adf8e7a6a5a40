//! Lengths of time in words.

use super::civil::{DAY, HOUR, MINUTE, SECOND, WEEK};
use super::{Calendar, Grid, Span};
use crate::words;

/// Units, largest first, each with the least count at which it reads better than the next.
const FIXED: [(i64, &str, f64); 6] =
    [(WEEK, "wk", 1.0), (DAY, "d", 2.0), (HOUR, "h", 1.0), (MINUTE, "min", 1.0), (SECOND, "s", 1.0), (1000, "ms", 0.0)];
const MONTHLY: [(i64, &str, f64); 2] = [(12, "yr", 2.0), (1, "mo", 0.0)];

fn short(count: f64) -> String {
    let text = words::decimal(count, if count < 10.0 { 2 } else { 1 });
    text.trim_end_matches('0').trim_end_matches('.').into()
}

/// `steps` of `stride` in the largest unit that they fill exactly, or else in one that keeps the count small.
fn in_units(steps: f64, stride: i64, units: &[(i64, &str, f64)]) -> String {
    let counts = units.iter().filter(|(unit, ..)| *unit != WEEK || stride % WEEK == 0).map(|&(unit, name, least)| {
        (steps * stride as f64 / unit as f64, name, if unit <= stride { least.min(1.0) } else { least })
    });
    let mut counts = counts.filter(|(count, _, least)| count >= least);
    let exact = counts.clone().find(|(count, name, _)| count.fract() == 0.0 && (*count < 180.0 || *name == "h"));
    let exact = exact.filter(|(count, ..)| steps.fract() == 0.0 && *count < 1000.0);
    exact.or_else(|| counts.next()).map_or("0".into(), |(count, name, _)| format!("{} {name}", short(count)))
}

impl Calendar {
    /// How long some steps last: "24 h", "7 d", "12 mo". Where steps differ in length, it is "5 steps".
    pub fn duration(&self, steps: f64) -> String {
        match self.grid {
            _ if steps == 0.0 => "0".into(),
            Grid::Fixed { stride, .. } if self.is_timed() => in_units(steps, stride, &FIXED),
            Grid::Months { stride, .. } => in_units(steps, stride, &MONTHLY),
            _ => format!("{} step{}", short(steps), if steps == 1.0 { "" } else { "s" }),
        }
    }
}

impl Span {
    /// How long it lasts, as [`Calendar::duration`] words it.
    pub fn duration(self) -> String {
        in_units(self.micros() as f64, 1, &FIXED)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_people_say_them() {
        let of = |steps: &[f64], stride, units| Vec::from_iter(steps.iter().map(|&n| in_units(n, stride, units)));
        assert_eq!(
            of(&[1.0, 24.0, 168.0, 169.0, 120.0 / 7.0], HOUR, &FIXED),
            ["1 h", "24 h", "7 d", "169 h", "17.1 h"]
        );
        assert_eq!(of(&[1.0, 6.0, 96.0, 97.0], 15 * MINUTE, &FIXED), ["15 min", "90 min", "24 h", "24.2 h"]);
        assert_eq!(of(&[1.0, 14.0, 3.5, 365.0], DAY, &FIXED), ["1 d", "14 d", "3.5 d", "365 d"]);
        assert_eq!(of(&[52.0], WEEK, &FIXED), ["52 wk"]);
        assert_eq!(of(&[1.0, 4.0, 8.0], 3, &MONTHLY), ["3 mo", "12 mo", "2 yr"]);
    }
}
