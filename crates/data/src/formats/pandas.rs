//! What pandas says of its frames in the metadata of Arrow and Parquet.

use arrow_schema::Field;
use serde::Deserialize;

use crate::calendar::civil::{self, DAY, HOUR, MINUTE, SECOND, Style};
use crate::parse::names;
use crate::table::{Cells, NULL};

/// The days of the week as pandas counts the ends of weeks.
const WEEK_ENDS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];

/// The start of the period that has this number from 1970, for a frequency such as `M`, `Q-NOV` or `W-SUN`.
fn period_start(number: i64, frequency: &str) -> Option<i64> {
    let frequency = frequency.trim_start_matches(|c: char| c.is_ascii_digit());
    let (unit, end) = frequency.split_once('-').unwrap_or((frequency, ""));
    let months = |length: i64| {
        let early = 12 - names::month(end).unwrap_or(12);
        civil::day_of_month(number.checked_mul(length)?.checked_add(12 * 1970 - early)?, 1)
    };
    // 1970 began on a Thursday, three days into its week.
    let days = |days: i64| days.checked_sub(3)?.checked_mul(DAY);
    match unit {
        "Y" | "A" => months(12),
        "Q" => months(3),
        "M" => months(1),
        "W" => days(number.checked_mul(7)?.checked_add(WEEK_ENDS.iter().position(|day| *day == end)? as i64 - 7)?),
        "B" => number
            .checked_add(3)
            .and_then(|day| days(day.div_euclid(5).checked_mul(7)?.checked_add(day.rem_euclid(5))?)),
        "D" => number.checked_mul(DAY),
        "h" | "H" => number.checked_mul(HOUR),
        "min" | "T" => number.checked_mul(MINUTE),
        "s" | "S" => number.checked_mul(SECOND),
        _ => None,
    }
}

/// The starts of a column's periods, if that is what its integers are.
pub(super) fn periods(field: &Field, cells: &Cells) -> Option<Cells> {
    #[derive(Deserialize)]
    struct Metadata {
        freq: String,
    }
    let (Some("pandas.period"), Cells::Integers(numbers)) = (field.extension_type_name(), cells) else { return None };
    let Metadata { freq } = serde_json::from_str(field.extension_type_metadata()?).ok()?;
    let ticks = Vec::from_iter(numbers.iter().map(|&number| period_start(number, &freq).unwrap_or(NULL)));
    let are_dates = ticks.iter().all(|&tick| tick == NULL || tick % DAY == 0);
    Some(Cells::Times { ticks, zone: None, style: if are_dates { Style::Date } else { Style::Standard } })
}

/// An index that counts, which pandas writes as a rule and not as a column.
#[cfg(feature = "parquet")]
#[derive(Deserialize)]
pub(super) struct RangeIndex {
    pub name: String,
    start: i64,
    step: i64,
}

#[cfg(feature = "parquet")]
impl RangeIndex {
    /// `None` unless it has a name, without which it only numbers the rows.
    pub(super) fn of(metadata: &str) -> Option<Self> {
        Self::deserialize(serde_json::from_str::<serde_json::Value>(metadata).ok()?.pointer("/index_columns/0")?).ok()
    }

    pub(super) fn cells(&self, rows: std::ops::Range<usize>) -> Cells {
        Cells::Integers(rows.map(|row| self.start.saturating_add(self.step.saturating_mul(row as i64))).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_start_where_pandas_starts_them() {
        // Each is `pd.Period("2024-05-15", frequency)`.
        for (frequency, number, start) in [
            ("Y-DEC", 54, "2024-01-01"),
            ("Y-JUN", 54, "2023-07-01"),
            ("Q-DEC", 217, "2024-04-01"),
            ("Q-NOV", 217, "2024-03-01"),
            ("M", 652, "2024-05-01"),
            ("W-SUN", 2838, "2024-05-13"),
            ("W-FRI", 2837, "2024-05-11"),
            ("B", 14_184, "2024-05-15"),
            ("D", 19_858, "2024-05-15"),
        ] {
            assert_eq!(
                civil::datetime(period_start(number, frequency).unwrap()).date().to_string(),
                start,
                "{frequency}"
            );
        }
    }
}
