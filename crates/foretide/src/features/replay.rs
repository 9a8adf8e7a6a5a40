//! The models that would have been in service through a panel's history.
//!
//! A model is fitted whenever the number of values has doubled, and is updated in between. That depends on earlier rows
//! alone, and not on the events, so an event gets the same forecasts in whatever company it comes.

use std::ops::Range;

use foretide_data::{Panel, Series};
use rayon::prelude::*;

use crate::history::excerpt;
use crate::{Forecaster, Observer, Result, Settings};

/// The steps before which the panel first has 1, 2, 4, 8, … values.
pub(super) fn fitting_steps(panel: &Panel) -> Vec<i64> {
    let observed = |series: &'_ Series| {
        (series.start..).zip(&series.values).filter(|(_, value)| !value.is_nan()).map(|(step, _)| step).collect()
    };
    let mut steps: Vec<i64> = panel.series.iter().flat_map::<Vec<_>, _>(observed).collect();
    steps.par_sort_unstable();
    let mut fits: Vec<i64> = (0..usize::BITS).map_while(|power| Some(steps.get((1 << power) - 1)? + 1)).collect();
    fits.dedup();
    fits
}

/// Hands out a panel's rows in order of time.
struct Feed<'a> {
    panel: &'a Panel,
    horizon: usize,
    cutoff: i64,
    /// For each series, the step after the last value handed out.
    ends: Vec<i64>,
}

impl Feed<'_> {
    /// The rows before `cutoff` that are new. A gap is held back until a value ends it, since the mere existence of a
    /// later row must change nothing.
    fn until(&mut self, cutoff: i64) -> Panel {
        let Panel { layout, series } = self.panel;
        let previous = std::mem::replace(&mut self.cutoff, cutoff);
        let new = series.iter().zip(&mut self.ends).filter_map(|(series, end)| {
            let mut steps: Range<i64> = previous.max(series.start)..cutoff.min(series.end());
            let last = steps.rfind(|step| !series.values[(step - series.start) as usize].is_nan())?;
            Some(excerpt(series, std::mem::replace(end, last + 1)..last + 1, self.horizon, &layout.covariates))
        });
        Panel { layout: layout.clone(), series: new.collect() }
    }
}

/// A model that has seen the rows before some step, and no others.
pub(super) struct Replay<'a> {
    feed: Feed<'a>,
    model: Forecaster,
}

impl<'a> Replay<'a> {
    pub(super) fn fit(panel: &'a Panel, cutoff: i64, settings: &Settings, observer: &dyn Observer) -> Result<Self> {
        let ends = panel.series.iter().map(|series| series.start).collect();
        let mut feed = Feed { panel, horizon: settings.horizon.unwrap_or(0), cutoff: i64::MIN, ends };
        Ok(Self { model: Forecaster::fit(feed.until(cutoff), settings, observer)?, feed })
    }

    /// The model at a step that is no earlier than the last one asked for.
    pub(super) fn at(&mut self, cutoff: i64, observer: &dyn Observer) -> Result<&Forecaster> {
        self.model.follow(self.feed.until(cutoff), observer)?;
        Ok(&self.model)
    }
}
