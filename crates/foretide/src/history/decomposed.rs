//! A track's [findings](crate::decomposition): keeping them up to date, and putting them back into its forecasts.

use std::ops::Range;

use super::scale::Scale;
use super::{Cleaning, Rescaling, Track, filling};
use crate::decomposition::{Decomposer, Effect, Findings, Form, Line, Rows};

/// A value is surprising if it misses what was expected by this many times the mean seasonal change of so many rows.
const SURPRISING: f32 = 3.5;
const ROWS_COMPARED: usize = 24;
/// A scale no longer suits once new findings leave the values' deviation this many times from it.
const UNSUITED: f64 = 30.0;

impl Track {
    pub(super) fn with_rows<T>(&self, work: impl FnOnce(Rows<'_>) -> T) -> T {
        work(Rows {
            series: &self.series,
            values: &self.unmasked(0),
            older: self.older.as_deref(),
            clock_change: self.realignment(self.end()),
        })
    }

    /// The series' zero on its scale, if effects are ratios.
    pub(super) fn zero(&self) -> Option<f32> {
        (self.form() == Form::Ratio && self.floor() > f32::MIN).then(|| self.scaled(0.0))
    }

    pub(crate) fn form(&self) -> Form {
        self.findings.as_ref().map_or(Form::Ratio, |findings| findings.form)
    }

    /// What acts on each of some steps, if anything was found.
    pub(crate) fn effects(&self, steps: Range<i64>, cleaning: &Cleaning) -> Option<Vec<Effect>> {
        Some(cleaning.decomposer.as_ref()?.effects(self.findings.as_ref()?, steps))
    }

    /// What takes the members' forecast of each of some steps to the series' own units.
    pub(crate) fn lines(&self, steps: Range<i64>, cleaning: &Cleaning) -> Vec<Line> {
        let unscale = Line { offset: self.mean, gain: self.deviation };
        let Some((effects, findings)) = self.effects(steps.clone(), cleaning).zip(self.findings.as_ref()) else {
            return steps.map(|_| unscale).collect();
        };
        let line = |(step, effect): (i64, Effect)| {
            unscale.then(findings.shifted_since(step).inverse()).then(Line::of(findings.form, effect.size))
        };
        steps.zip(effects).map(line).collect()
    }

    /// Turns a forecast of the ordinary course into one of the values, on the present scale.
    pub(crate) fn follow_lines(&self, lines: &[Line], forecast: &mut [f32]) {
        for (value, line) in forecast.iter_mut().zip(lines) {
            // Just below zero, rounding cannot turn a closure into a trace of a sale.
            *value =
                if line.gain == 0.0 { self.scaled(0.0).next_down() } else { self.scaled(line.at(f64::from(*value))) };
        }
    }

    /// Puts the findings back into a forecast from `origin`.
    pub(crate) fn put_back(&self, origin: i64, cleaning: &Cleaning, forecast: &mut [f32]) {
        if self.findings.is_some() {
            self.follow_lines(&self.lines(origin..origin + forecast.len() as i64, cleaning), forecast);
        }
    }

    fn is_surprising(&self, step: i64, value: f64, decomposer: &Decomposer, cleaning: &Cleaning) -> bool {
        let (inputs, targets) = self.before(step, usize::MAX);
        let season = decomposer.filling_season(inputs.len());
        let Some(ordinary) = filling::ordinary(inputs, targets, season, self.zero()) else { return false };
        let mut expected = [ordinary];
        self.put_back(step, cleaning, &mut expected);
        let changes = inputs.iter().rev().zip(inputs.iter().rev().skip(season)).take(ROWS_COMPARED);
        let (total, count) = changes.fold((0.0, 0.0), |(total, count), (a, b)| (total + (a - b).abs(), count + 1.0));
        (self.scaled(value) - expected[0]).abs() * count > SURPRISING * total
    }

    /// Whether its last value calls for a new search.
    pub(crate) fn is_due(&self, cleaning: &Cleaning) -> bool {
        let Some(decomposer) = &cleaning.decomposer else { return false };
        let mut newest = self.series.present().rev();
        let Some(((last, value), (previous, _))) = newest.next().zip(newest.next()) else { return false };
        decomposer.is_due(&self.series, self.older.as_deref(), self.findings.as_deref(), previous..last)
            || self.is_surprising(last, value, decomposer, cleaning)
    }

    /// What its rows show now, if that is not what it holds.
    pub(crate) fn search(&self, cleaning: &Cleaning) -> Option<Findings> {
        let decomposer = cleaning.decomposer.as_ref()?;
        let found = self.with_rows(|rows| decomposer.search(rows, self.findings.as_deref()));
        let is_same = self.findings.as_ref().map_or(found.is_empty(), |held| **held == found);
        (!is_same).then_some(found)
    }

    /// Takes new findings. The scale moves with any shift, so that what was learned of earlier rows still holds.
    pub(crate) fn adopt(&mut self, findings: Findings, cleaning: &Cleaning) -> Rescaling {
        let start = self.start();
        let held = self.findings.as_ref().map_or(Line::SAME, |held| held.shifted_since(start));
        if held != findings.shifted_since(start) {
            let moved = held.inverse().then(findings.shifted_since(start));
            self.mean = moved.at(self.mean);
            self.deviation *= moved.gain;
        }
        let deviation = self.deviation;
        self.findings = (!findings.is_empty()).then(|| findings.into());
        let is_unsuited = |scale: Scale| !(UNSUITED.recip()..UNSUITED).contains(&(scale.deviation / deviation));
        if self.start() != start || !deviation.is_normal() || self.present_scale(cleaning).is_some_and(is_unsuited) {
            self.rescale(cleaning);
            return Rescaling::Mended;
        }
        self.fill(0, cleaning);
        Rescaling::Kept
    }
}
