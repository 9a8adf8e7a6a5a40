//! How far a stream of events has got, which one wrong time must not decide.

use foretide_data::setting::LATENESS;
use foretide_data::{Result, Span, Table};

use crate::event::{DAY, HOUR, Time, WEEK};

/// A jump is a gap this many times the longest so far, and longer than events may be late.
const JUMP: i64 = 4;
/// It takes this many events in a row to confirm one.
const WITNESSES: usize = 3;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    pub(crate) latest: i64,
    pub(crate) longest_gap: i64,
    /// The events since `latest` that have all been beyond a jump.
    pub(crate) ahead: usize,
}

impl Default for Clock {
    fn default() -> Self {
        Self { latest: i64::MIN, longest_gap: 0, ahead: 0 }
    }
}

impl Clock {
    /// Checks the times of a table's events, which came at the instant `now`. An event beyond a jump that is not yet
    /// confirmed is moved back to the present, with its place in the week.
    pub(crate) fn follow(&mut self, table: &Table, times: &mut [Time], lateness: Span, now: i64) -> Result<()> {
        let mut latest_row = None;
        for (row, time) in times.iter_mut().enumerate() {
            if self.latest == i64::MIN {
                self.latest = time.instant;
            }
            let gap = time.instant.saturating_sub(self.latest);
            if gap < -lateness.micros() {
                let hours = -gap as f64 / HOUR as f64;
                let other =
                    latest_row.map_or("one already learned".into(), |row| format!("that on {}", table.origin(row)));
                let fault = format!("this event is {hours:.1} hours before {other}, and the limit is {lateness}");
                return Err(
                    table.error_at(row, format!("{fault}; correct the time, sort the events, or raise {LATENESS}"))
                );
            }
            let is_jump = gap > lateness.micros().max(self.longest_gap.saturating_mul(JUMP));
            // A day is allowed for the zone of the events' clock.
            if is_jump && time.instant > now.saturating_add(DAY) && self.latest <= now.saturating_add(DAY) {
                return Err(table.error_at(row, "this event jumps to a time that has not yet come; correct it"));
            }
            self.ahead = if is_jump { self.ahead.saturating_add(1) } else { 0 };
            if (1..WITNESSES).contains(&self.ahead) {
                *time = Time { instant: self.latest, local: time.local - gap / WEEK * WEEK };
            } else if gap >= 0 {
                // An outage is no measure of the usual gap, but a sparse stream must come to be trusted.
                let usual = if is_jump { lateness.micros().max(self.longest_gap).saturating_mul(2) } else { gap };
                *self = Self { latest: time.instant, longest_gap: self.longest_gap.max(usual), ahead: 0 };
                latest_row = Some(row);
            }
        }
        Ok(())
    }
}
