//! Windows into the history, and the parts of it that training and validation may draw them from.

use std::ops::Range;

use foretide_data::limits;
use foretide_nn::{Rng, Tape, Var};

use super::{History, Track};
use crate::Result;
use crate::checks::{LONGEST_LOOKBACK, within};

/// The sizes that a model is built for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    pub(crate) lookback: usize,
    pub(crate) horizon: usize,
    /// Series in the panel.
    pub(crate) channels: usize,
}

/// One forecast of one series: it reads the steps before `origin`, and covers those from `origin` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    pub(crate) track: usize,
    pub(crate) origin: i64,
}

/// For each series, the steps that may be targets.
#[derive(Clone)]
pub(crate) struct RowRanges {
    pub(crate) steps: Vec<Range<i64>>,
    /// Whether a window must have all of its lookback and horizon, as in the papers. Otherwise what it lacks is padded
    /// or masked, which lets short series take part.
    pub(crate) whole: bool,
}

impl RowRanges {
    pub(crate) fn rows(&self) -> usize {
        self.steps.iter().map(|steps| (steps.end - steps.start).max(0) as usize).sum()
    }

    /// The windows whose targets lie in this part. With `together`, each draw is one origin in every series.
    pub(crate) fn windows(&self, history: &History, shape: Shape, together: bool) -> Windows {
        let origins = |(track, steps): (&Track, &Range<i64>)| {
            let len = (steps.end - track.start()).max(0) as usize;
            let (past, future) = match self.whole {
                true => (shape.lookback, shape.horizon),
                false => (shape.lookback.min((len / 3).max(1)), 1),
            };
            steps.start.max(track.start() + past as i64)..steps.end + 1 - future as i64
        };
        let mut origins: Vec<_> = history.tracks().iter().zip(&self.steps).map(origins).collect();
        let channels = if together { origins.len() } else { 1 };
        if together {
            let spans = origins.into_iter().filter(|origins| !origins.is_empty());
            origins = Vec::from_iter(spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)));
        }
        let mut total = 0;
        let mut count = |origins: &Range<i64>| {
            total += (origins.end - origins.start).max(0) as usize;
            total
        };
        let ends = origins.iter().map(&mut count).collect();
        Windows { origins, ends, channels }
    }
}

/// A numbered set of draws, each of which is one window in each of `channels` series.
pub(crate) struct Windows {
    origins: Vec<Range<i64>>,
    /// The running count of draws.
    ends: Vec<usize>,
    pub(crate) channels: usize,
}

impl Windows {
    pub(crate) fn len(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    fn locate(&self, draw: usize) -> Window {
        let track = self.ends.partition_point(|&end| end <= draw);
        Window { track, origin: self.origins[track].end - (self.ends[track] - draw) as i64 }
    }

    /// The windows of some draws, one draw after another.
    pub(crate) fn expand(&self, draws: impl IntoIterator<Item = usize>) -> Vec<Window> {
        let channels = |first: Window| (0..self.channels).map(move |c| Window { track: first.track + c, ..first });
        draws.into_iter().flat_map(|draw| channels(self.locate(draw))).collect()
    }

    /// At most about `most` windows, spread evenly but in step with no season.
    pub(crate) fn thinned(&self, most: usize) -> Vec<Window> {
        let count = self.len().min(most.div_ceil(self.channels));
        let mut rng = Rng::with_seed(0);
        self.expand((0..count).map(|i| rng.usize(i * self.len() / count..(i + 1) * self.len() / count)))
    }

    /// A random draw. Its age within its series is uniform to the power `recency`, so more than 1 favours new rows.
    pub(crate) fn sample(&self, rng: &mut Rng, recency: f64) -> usize {
        let track = self.locate(rng.usize(..self.len())).track;
        let count = (self.origins[track].end - self.origins[track].start) as f64;
        self.ends[track] - 1 - (count * rng.f64().powf(recency)) as usize
    }
}

/// The windows of one pass through a network, each a row.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'a> {
    pub(crate) history: &'a History,
    /// The series that the windows number: the history's own, or copies that a learner kept.
    pub(crate) tracks: &'a [Track],
    pub(crate) windows: &'a [Window],
    /// Where targets end, if before the end of each series.
    pub(crate) part: Option<&'a RowRanges>,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(history: &'a History, windows: &'a [Window]) -> Self {
        Self { history, tracks: history.tracks(), windows, part: None }
    }

    pub(crate) fn rows(self) -> impl Iterator<Item = (&'a Track, i64)> {
        self.windows.iter().map(|window| (&self.tracks[window.track], window.origin))
    }

    pub(crate) fn read_inputs(self, lookback: usize, out: &mut [f32]) {
        for ((track, origin), out) in self.rows().zip(out.chunks_exact_mut(lookback)) {
            track.read_inputs(origin, origin, self.history.season(), out);
        }
    }

    /// Writes each window's last `before` rows and then its horizon, with NaN for what is not a target.
    pub(crate) fn read_targets(self, before: usize, out: &mut [f32]) {
        for (window, out) in self.windows.iter().zip(out.chunks_exact_mut(out.len() / self.windows.len())) {
            let limit = self.part.map_or(i64::MAX, |part| part.steps[window.track].end);
            self.tracks[window.track].read_targets(window.origin - before as i64, limit, out);
        }
    }

    pub(crate) fn inputs(self, tape: &mut Tape<'_>, lookback: usize) -> Var {
        tape.fill(self.windows.len(), lookback, |_, out| self.read_inputs(lookback, out))
    }

    pub(crate) fn targets(self, tape: &mut Tape<'_>, before: usize, horizon: usize) -> Var {
        tape.fill(self.windows.len(), before + horizon, |_, out| self.read_targets(before, out))
    }
}

impl Shape {
    pub(crate) fn check(self) -> Result<()> {
        within("the horizon", self.horizon, 1..=limits::HORIZON)?;
        within("the lookback", self.lookback, 2..=LONGEST_LOOKBACK)?;
        within("the number of series", self.channels, 1..=limits::ROWS)
    }
}
