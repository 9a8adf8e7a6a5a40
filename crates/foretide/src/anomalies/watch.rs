//! Judging the rows of one series, and deciding which of them to raise and which to believe.

/// The intervals that scores are measured in, in percent.
pub(super) const LEVEL: f64 = 99.0;
/// So many surprises in a row on one side are a new level. Until then, the model is not shown them.
const SURPRISES_TO_BELIEVE: usize = 3;
/// An episode is over after this many ordinary rows.
const CALM_ROWS: usize = 12;
/// It raises at most this many rows, unless a later one scores the next factor above all before it.
const ALERTS_PER_EPISODE: usize = 3;
const ESCALATION: f64 = 2.0;
/// The score of any change in a series that has been constant.
const HIGHEST_SCORE: f64 = 1000.0;

/// What was expected of one row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Expected {
    /// The median.
    pub median: f64,
    /// The lower bound of the 99% interval.
    pub low: f64,
    /// Its upper bound.
    pub high: f64,
}

impl Expected {
    /// How far a forecast leans to one side is less sure than its width. So each side reaches at least as far as the
    /// geometric mean of both, but not from above zero to below it.
    pub(super) fn new(median: f64, low: f64, high: f64, round: impl Fn(f64) -> f64) -> Self {
        let least = (median - low).sqrt() * (high - median).sqrt();
        let floor = if low >= 0.0 { 0.0 } else { f64::MIN };
        Self { median, low: low.min(round(median - least)).max(floor), high: high.max(round(median + least)) }
    }

    /// How far a value lies from the median, where 1 is at the bound on that side.
    fn score(self, value: f64, is_count: bool) -> f64 {
        let reach = if value > self.median { self.high - self.median } else { self.median - self.low };
        // A count cannot miss by less than one, however sure the forecast is.
        let reach = if is_count { reach.max(1.0) } else { reach };
        if value == self.median { 0.0 } else { ((value - self.median).abs() / reach).min(HIGHEST_SCORE) }
    }
}

/// What was made of one row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Judgement {
    /// The forecast from just before the row, or an older one that it surprised more.
    pub expected: Expected,
    /// Its distance from that forecast, where 1 is at the bound.
    pub score: f64,
    /// Whether it raises an alert.
    pub is_anomaly: bool,
}

/// What the model is to be shown of a row.
pub(super) enum Lesson {
    Value,
    /// This in its place.
    Substitute(f64),
    /// The true values from this step on, which had been withheld.
    ValuesSince(i64),
}

#[derive(Default)]
struct Episode {
    alerts: usize,
    highest: f64,
    calm_rows: usize,
}

#[derive(Clone, Copy)]
struct Run {
    first: i64,
    rows: usize,
    is_above: bool,
}

/// A forecast of the next step follows a slow departure and never notices it. So each row is also held against an older
/// forecast, which is kept until it runs out or has been broken.
#[derive(Default)]
pub(super) struct Watch {
    /// The older forecast's first step, and what it expects of each.
    older: (i64, Vec<Expected>),
    /// The surprises in a row up to now.
    run: Option<Run>,
    episode: Option<Episode>,
    has_fractions: bool,
}

impl Watch {
    /// `fresh` is the forecast from just before the row.
    pub(super) fn judge(&mut self, step: i64, value: f64, fresh: Vec<Expected>, threshold: f64) -> (Judgement, Lesson) {
        self.has_fractions |= value.fract() != 0.0;
        let score = |expected: Expected| expected.score(value, !self.has_fractions);
        let next = fresh[0];
        let older = self.older.1.get((step - self.older.0) as usize).copied();
        let expected = older.filter(|&older| score(older) > score(next).max(threshold)).unwrap_or(next);
        let [score, sudden_score] = [expected, next].map(score);
        if older.is_none() || score > threshold {
            self.older = (step, fresh);
        }
        let lesson = self.lesson(step, sudden_score > threshold, value > next.median, next.median);
        (Judgement { expected, score, is_anomaly: self.raises(score, threshold) }, lesson)
    }

    fn lesson(&mut self, step: i64, is_surprise: bool, is_above: bool, median: f64) -> Lesson {
        let run = self.run.filter(|run| run.is_above == is_above).unwrap_or(Run { first: step, rows: 0, is_above });
        self.run = is_surprise.then_some(Run { rows: run.rows + 1, ..run });
        match self.run {
            Some(Run { rows: ..SURPRISES_TO_BELIEVE, .. }) => Lesson::Substitute(median),
            Some(Run { rows: SURPRISES_TO_BELIEVE, first, .. }) => {
                // No forecast of the old level says anything of the new one.
                self.older.1.clear();
                Lesson::ValuesSince(first)
            }
            _ => Lesson::Value,
        }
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
