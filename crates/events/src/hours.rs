//! In which hours of the week events come.

use std::ops::Range;

use crate::event::{HOUR, WEEK};

const HOURS: usize = (WEEK / HOUR) as usize;
/// An hour with less than this share of the mean hour's events has only strays.
const STRAY: f64 = 0.02;

/// The events in each hour from Monday's first, by the local clock.
#[derive(Clone, Debug)]
pub(crate) struct Hours(pub(crate) [u64; HOURS]);

impl Default for Hours {
    fn default() -> Self {
        Self([0; HOURS])
    }
}

impl Hours {
    #[inline]
    pub(crate) fn add(&mut self, local: i64) {
        let count = &mut self.0[(local.rem_euclid(WEEK) / HOUR) as usize];
        *count = count.saturating_add(1);
    }

    /// Whether events come in a part of a period. Only those that are whole hours and divide a week can lack them.
    pub(crate) fn has_events(&self, period: i64, part: Range<i64>) -> bool {
        if WEEK % period != 0 || period % HOUR != 0 {
            return true;
        }
        let hours = (0..).step_by(HOUR as usize).map(|start: i64| start % period).zip(self.0);
        let within = Vec::from_iter(hours.filter(|&(start, _)| start < part.end && part.start < start + HOUR));
        let mean = self.0.iter().map(|&count| count as f64).sum::<f64>() / HOURS as f64;
        within.iter().map(|&(_, count)| count as f64).sum::<f64>() >= STRAY * mean * within.len() as f64
    }
}
