//! Judging the rows of one series, and deciding which of them to raise and which to believe.

use super::{Expected, Judgement};

/// So many surprises in a row on one side are a new level. Until then, the forecasts that judge do not read them.
const SURPRISES_TO_BELIEVE: usize = 3;
/// An episode is over after this many ordinary rows.
const CALM_ROWS: usize = 12;
/// It raises at most this many rows, unless a later one scores the next factor above all before it.
const ALERTS_PER_EPISODE: usize = 3;
const ESCALATION: f64 = 2.0;
/// A row that scores under this share of the threshold by the forecasts at hand needs no fresh one.
const PLAINLY_ORDINARY: f64 = 0.75;

#[derive(Clone, Default)]
pub(super) struct Episode {
    pub(super) alerts: usize,
    pub(super) highest: f64,
    pub(super) calm_rows: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Surprises {
    pub(super) rows: usize,
    pub(super) is_above: bool,
}

/// A value that is not believed, and the median that stands in for it.
#[derive(Clone, Copy)]
pub(super) struct Withheld {
    pub(super) step: i64,
    pub(super) value: f64,
    pub(super) median: f64,
}

/// A forecast of the next step follows a slow departure and never notices it. So each row is also held against an older
/// forecast, which is kept until it runs out or has been broken.
#[derive(Clone, Default)]
pub(super) struct Watch {
    /// The older forecast's first step, and what it expects of each.
    pub(super) older: (i64, Vec<Expected>),
    /// The first step of the newest forecast that was issued.
    pub(super) next: Option<(i64, Expected)>,
    /// The surprises in a row up to now.
    pub(super) run: Option<Surprises>,
    pub(super) withheld: Vec<Withheld>,
    pub(super) episode: Option<Episode>,
    pub(super) has_fractions: bool,
    pub(super) latest: Option<Judgement>,
    pub(super) anomalies: u64,
}

impl Watch {
    fn older_at(&self, step: i64) -> Option<Expected> {
        self.older.1.get(usize::try_from(step.checked_sub(self.older.0)?).ok()?).copied()
    }

    fn is_count(&self, value: f64) -> bool {
        !self.has_fractions && value.fract() == 0.0
    }

    /// Takes a forecast that was issued from `step` on, by a model that has read every value as it came.
    pub(super) fn expect(&mut self, step: i64, forecast: impl Iterator<Item = Expected>) {
        let mut forecast = forecast.peekable();
        self.next = forecast.peek().map(|&next| (step, next));
        if self.older_at(step).is_none() && self.withheld.is_empty() {
            self.older = (step, forecast.collect());
        }
    }

    /// What was expected of a row, if the forecasts at hand show that it is ordinary.
    pub(super) fn screen(&self, step: i64, value: f64, threshold: f64) -> Option<Expected> {
        let is_count = self.is_count(value);
        let is_plain = |expected: Expected, value: f64| expected.score(value, is_count) <= PLAINLY_ORDINARY * threshold;
        let older = self.older_at(step).filter(|&older| self.run.is_none() && is_plain(older, value))?;
        if let Some((_, next)) = self.next.filter(|(first, _)| *first == step) {
            return is_plain(next, value).then_some(next);
        }
        // The bounds of a far step are wide enough to hide a jump, which shows in how the miss has changed.
        let before = self.latest?;
        let jump = (value - older.median) - (before.value - self.older_at(before.step)?.median);
        [self.older.1[0], older].into_iter().all(|it| is_plain(it, it.median + jump)).then_some(older)
    }

    /// `fresh` is the forecast from just before the row.
    pub(super) fn judge(&mut self, step: i64, value: f64, fresh: Vec<Expected>, threshold: f64) -> Judgement {
        let is_count = self.is_count(value);
        let score = |expected: Expected| expected.score(value, is_count);
        let next = fresh[0];
        let older = self.older_at(step);
        let expected = older.filter(|&older| score(older) > score(next).max(threshold)).unwrap_or(next);
        if older.is_none() || score(expected) > threshold {
            self.older = (step, fresh);
        }
        match score(next) > threshold {
            true => self.doubt(step, value, next.median),
            false => self.run = None,
        }
        self.record(step, value, expected, threshold)
    }

    fn doubt(&mut self, step: i64, value: f64, median: f64) {
        let is_above = value > median;
        let earlier = self.run.filter(|run| run.is_above == is_above).map_or(0, |run| run.rows);
        let rows = earlier.saturating_add(1);
        self.run = Some(Surprises { rows, is_above });
        if rows < SURPRISES_TO_BELIEVE {
            self.withheld.push(Withheld { step, value, median });
        } else if rows == SURPRISES_TO_BELIEVE {
            self.withheld.truncate(self.withheld.len().saturating_sub(earlier));
            // No forecast of the old level says anything of the new one.
            self.older.1.clear();
        }
    }

    pub(super) fn record(&mut self, step: i64, value: f64, expected: Expected, threshold: f64) -> Judgement {
        self.has_fractions = !self.is_count(value);
        let score = expected.score(value, !self.has_fractions);
        let is_anomaly = self.raises(score, threshold);
        self.anomalies = self.anomalies.saturating_add(is_anomaly.into());
        *self.latest.insert(Judgement { step, value, expected, score, is_anomaly })
    }

    fn raises(&mut self, score: f64, threshold: f64) -> bool {
        if score <= threshold {
            self.episode.iter_mut().for_each(|episode| episode.calm_rows += 1);
            self.episode.take_if(|episode| episode.calm_rows >= CALM_ROWS);
            return false;
        }
        let episode = self.episode.get_or_insert_default();
        let raises = episode.alerts < ALERTS_PER_EPISODE || score > ESCALATION * episode.highest;
        *episode = Episode { alerts: episode.alerts + 1, highest: episode.highest.max(score), calm_rows: 0 };
        raises
    }
}
