//! One series: its rows as they came, and the screened, scaled and filled copy that models read.
//!
//! The copy is derived from the rows, the scale, the findings, and the screen as it stood before the first row kept.

mod deriving;
mod reading;

use std::ops::Range;

use foretide_data::Series;

pub(crate) use deriving::Rescaling;

use super::local_time::LocalTime;
use super::screen::{Mask, Screen};
use crate::decomposition::{Findings, Older};

/// It takes this many equal values to show that a series is constant.
const FEWEST_CONSTANT: usize = 3;

#[derive(Clone)]
pub(crate) struct Track {
    pub(crate) series: Series,
    pub(crate) mean: f64,
    pub(crate) deviation: f64,
    /// The mean absolute change over one season, scaled. Errors of different series are compared in this unit.
    pub(crate) unit: f32,
    /// The screen after the rows that have been dropped, if any have.
    pub(super) origin: Option<Box<Screen>>,
    /// Its events, shocks and shifts, if it has any. The copy holds what is left without them.
    pub(crate) findings: Option<Box<Findings>>,
    pub(super) older: Option<Box<Older>>,
    pub(super) derived: Derived,
}

#[derive(Clone)]
pub(super) struct Derived {
    screen: Screen,
    mask: Mask,
    /// Scaled values, with those that are missing or masked filled from earlier ones.
    inputs: Vec<f32>,
    /// Scaled values, with NaN for those that are missing or masked. It is empty while there are none such.
    targets: Vec<f32>,
    local_time: Option<Box<LocalTime>>,
}

impl Default for Derived {
    fn default() -> Self {
        Self {
            screen: Screen::before([].into_iter()),
            mask: Mask::default(),
            inputs: Vec::new(),
            targets: Vec::new(),
            local_time: None,
        }
    }
}

impl AsRef<Series> for Track {
    fn as_ref(&self) -> &Series {
        &self.series
    }
}

impl AsMut<Series> for Track {
    fn as_mut(&mut self) -> &mut Series {
        &mut self.series
    }
}

impl Track {
    /// A track whose rows have yet to be [taken in](Self::extend).
    pub(crate) fn unscaled(series: Series) -> Self {
        Self {
            series,
            mean: 0.0,
            deviation: 1.0,
            unit: 1.0,
            origin: None,
            findings: None,
            older: None,
            derived: Derived::default(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.derived.inputs.len().saturating_sub(self.unlaunched())
    }

    /// The first step that models read.
    pub(crate) fn start(&self) -> i64 {
        let launch = self.findings.as_ref().and_then(|findings| findings.launch);
        launch.map_or(self.series.start, |launch| launch.min(self.end() - 1).max(self.series.start))
    }

    fn unlaunched(&self) -> usize {
        (self.start() - self.series.start) as usize
    }

    /// Whether none of its rows has been dropped.
    pub(crate) fn is_whole(&self) -> bool {
        self.origin.is_none()
    }

    /// Whether the series has rows that the copy lacks.
    pub(crate) fn is_behind(&self) -> bool {
        self.derived.inputs.len() != self.series.values.len()
    }

    /// The step after its last row, which is where a forecast starts.
    pub(crate) fn end(&self) -> i64 {
        self.series.end()
    }

    pub(crate) fn steps(&self) -> Range<i64> {
        self.start()..self.end()
    }

    /// Whether it is at a new level that may yet turn out to be a fault. Nothing learns from it meanwhile.
    pub(crate) fn is_unsettled(&self) -> bool {
        self.derived.screen.unsettled_since().is_some()
    }

    /// The step after the last value that may be learned from.
    pub(crate) fn settled_end(&self) -> i64 {
        let unobserved = self.targets().iter().rev().take_while(|target| target.is_nan()).count();
        self.derived.screen.unsettled_since().unwrap_or(self.end() - unobserved as i64)
    }

    pub(crate) fn mask(&self) -> &Mask {
        &self.derived.mask
    }

    pub(crate) fn scaled(&self, value: f64) -> f32 {
        ((value - self.mean) / self.deviation) as f32
    }

    /// No value that is believed has been lower.
    pub(crate) fn lowest(&self) -> f64 {
        self.derived.screen.extent().low
    }

    /// The least that it can be forecast, scaled.
    pub(crate) fn floor(&self) -> f32 {
        if self.lowest() >= 0.0 { self.scaled(0.0) } else { f32::MIN }
    }

    /// Maps scaled forecasts to the series' own units. A constant series keeps its constant, and one that has never
    /// been negative stays so.
    pub(crate) fn unscaler(&self) -> impl Fn(f32) -> f64 {
        let Self { mean, deviation, .. } = *self;
        let seen = self.derived.screen.extent();
        let least = if seen.low >= 0.0 { 0.0 } else { f64::MIN };
        let is_constant = seen.low == seen.high && self.derived.screen.count >= FEWEST_CONSTANT;
        let (least, most) = if is_constant { (seen.low, seen.high) } else { (least, f64::MAX) };
        let round = self.rounder();
        move |scaled| round(mean + deviation * f64::from(scaled)).clamp(least, most)
    }

    /// Drops the digits past the precision of `f32`, which are noise and would only lengthen the output.
    pub(crate) fn rounder(&self) -> impl Fn(f64) -> f64 {
        let grain = 10_f64.powi((6.0 - self.deviation.log10().floor()).clamp(0.0, 300.0) as i32);
        move |value| {
            let rounded = (value * grain).round() / grain;
            if rounded.is_finite() { rounded + 0.0 } else { value }
        }
    }

    fn targets(&self) -> &[f32] {
        if self.derived.targets.is_empty() { &self.derived.inputs } else { &self.derived.targets }
    }

    /// The total absolute error of a forecast in the series' unit, and the number of targets that were observed.
    pub(crate) fn error(&self, forecast: &[f32], targets: &[f32]) -> (f64, usize) {
        let errors = forecast.iter().zip(targets).filter(|(_, target)| !target.is_nan()).map(|(a, b)| (a - b).abs());
        let (total, count) = errors.fold((0.0, 0), |(total, count), error| (total + error, count + 1));
        (f64::from(total / self.unit), count)
    }
}
