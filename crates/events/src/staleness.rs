//! What the learner would score if it were saved each midnight, and served the day from that copy.
//!
//! A sample of the events is predicted both ways, and the difference is added to the scores of all.

use crate::event::{DAY, Time, mix};
use crate::scores::ScoreSums;
use crate::{Scores, StaleScores, Task};

/// Every event is sampled up to this many. The sample then thins as the stream grows, down to one in the next number.
const EVENTS_SAMPLED: u64 = 8192;
const LONGEST_STRIDE: u64 = 64;

#[derive(Clone, Debug)]
pub(crate) struct Staleness {
    /// The present day on the local clock, and how many have begun.
    pub(crate) day: i64,
    pub(crate) days: u64,
    pub(crate) fresh: ScoreSums,
    pub(crate) stale: ScoreSums,
}

impl Staleness {
    pub(crate) fn new(task: Task) -> Self {
        Self { day: i64::MIN, days: 0, fresh: ScoreSums::new(task), stale: ScoreSums::new(task) }
    }

    /// Whether a block that begins at this time begins a day.
    #[inline]
    pub(crate) fn begins_day(&mut self, time: Time) -> bool {
        let day = time.local.div_euclid(DAY);
        let is_new = day > self.day;
        (self.day, self.days) = (self.day.max(day), self.days.saturating_add(is_new.into()));
        is_new
    }

    /// How many events the one with this number stands for, if it is sampled. The first day has no copy to serve from.
    #[inline]
    pub(crate) fn weight(&self, event: u64) -> Option<u64> {
        let stride = (self.stale.events / EVENTS_SAMPLED).next_power_of_two().min(LONGEST_STRIDE);
        (self.days > 1 && (mix(event, 1) >> 32) & (stride - 1) == 0).then_some(stride)
    }

    /// `all` are the scores of every event.
    pub(crate) fn scores(&self, all: &Scores) -> Option<StaleScores> {
        let [fresh, stale] = (self.stale.events > 0).then(|| [self.fresh.scores(), self.stale.scores()])?;
        let share = |of: fn(&Scores) -> Option<f64>| Some((of(all)? + of(&stale)? - of(&fresh)?).clamp(0.0, 1.0));
        Some(StaleScores {
            loss: (all.loss + stale.loss - fresh.loss).max(0.0),
            auc: share(|scores| scores.auc),
            accuracy: share(|scores| scores.accuracy),
        })
    }
}
