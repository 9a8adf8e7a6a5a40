//! Forecasts as users get them: in the data's own units, with intervals, and as tables.

use foretide_data::{Key, Layout, Run, Table, limits};

use crate::Result;
use crate::settings::refusal;

/// A prediction interval at every forecast step.
#[derive(Clone, Debug, PartialEq)]
pub struct Band {
    /// The share of outcomes that it should hold, in percent.
    pub level: f64,
    /// Its lower bounds, in the order of [`Forecast::values`].
    pub low: Vec<f64>,
    /// Its upper bounds.
    pub high: Vec<f64>,
}

/// One model's forecasts from some origins.
#[derive(Clone, Debug)]
pub struct Forecast {
    pub(crate) layout: Layout,
    pub(crate) model: String,
    pub(crate) horizon: usize,
    pub(crate) origins: Vec<(Key, i64)>,
    pub(crate) values: Vec<f64>,
    pub(crate) bands: Vec<Band>,
}

/// Checks the levels of some intervals, and returns them in ascending order, each once.
///
/// # Errors
/// If one is not a percentage from 1 to below 100, or there are more than 100.
pub fn check_levels(levels: &[f64]) -> Result<Vec<f64>> {
    if let Some(level) = levels.iter().find(|level| !(1.0..100.0).contains(*level)) {
        return Err(refusal(format!("a level is a percentage from 1 to below 100, such as 80, not {level}")));
    }
    let mut levels = levels.to_vec();
    levels.sort_by(f64::total_cmp);
    levels.dedup();
    if levels.len() > 100 { Err(refusal("ask for at most 100 levels".into())) } else { Ok(levels) }
}

impl Forecast {
    /// The calendar, and the names of the columns.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The model's name.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// Steps from each origin.
    pub fn horizon(&self) -> usize {
        self.horizon
    }

    /// Each forecast's series, and the calendar step of its first value.
    pub fn origins(&self) -> &[(Key, i64)] {
        &self.origins
    }

    /// A horizon of values for each origin.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The intervals, narrowest first. Each holds the one before, and the forecast.
    pub fn bands(&self) -> &[Band] {
        &self.bands
    }

    /// The id and time columns, then the forecast and its bounds, as `utilsforecast` lays them out.
    pub fn table(&self) -> Result<Table> {
        let mut table = self.frame(false)?;
        self.push_columns(&mut table);
        Ok(table)
    }

    /// The same with a `cutoff` column after the time: the last time seen.
    pub fn table_with_cutoff(&self) -> Result<Table> {
        let mut table = self.frame(true)?;
        self.push_columns(&mut table);
        Ok(table)
    }

    /// The same forecast, with its columns named after `model`.
    #[must_use]
    pub fn named(self, model: impl Into<String>) -> Self {
        Self { model: model.into(), ..self }
    }

    /// Its first `steps` from each origin.
    ///
    /// # Errors
    /// If it has fewer.
    pub fn shortened(mut self, steps: usize) -> Result<Self> {
        if !(1..=self.horizon).contains(&steps) {
            return Err(refusal(format!(
                "the model forecasts 1 to {} steps, not {steps}; fit it with that horizon",
                self.horizon
            )));
        }
        let bounds = self.bands.iter_mut().flat_map(|band| [&mut band.low, &mut band.high]);
        for values in bounds.chain([&mut self.values]) {
            let mut places = (0..self.horizon).cycle();
            values.retain(|_| places.next() < Some(steps));
        }
        Ok(Self { horizon: steps, ..self })
    }

    /// The same forecast without its intervals.
    #[must_use]
    pub fn without_bands(self) -> Self {
        Self { bands: Vec::new(), ..self }
    }

    pub(crate) fn frame(&self, with_cutoff: bool) -> Result<Table> {
        let runs: Vec<Run<'_>> =
            self.origins.iter().map(|(key, first)| Run { key, first: *first, steps: self.horizon }).collect();
        self.layout.frame(&runs, with_cutoff)
    }

    pub(crate) fn push_columns(&self, table: &mut Table) {
        let model = &self.model;
        table.push_numbers(model, self.values.clone());
        self.bands
            .iter()
            .rev()
            .for_each(|band| table.push_numbers(format!("{model}-lo-{}", band.level), band.low.clone()));
        self.bands.iter().for_each(|band| table.push_numbers(format!("{model}-hi-{}", band.level), band.high.clone()));
    }

    /// The forecasts at some of its origins, in that order.
    pub(crate) fn select(&self, origins: &[usize]) -> Self {
        let pick = |values: &[f64]| {
            origins.iter().flat_map(|at| &values[at * self.horizon..][..self.horizon]).copied().collect()
        };
        Self {
            layout: self.layout.clone(),
            model: self.model.clone(),
            horizon: self.horizon,
            origins: origins.iter().map(|&at| self.origins[at].clone()).collect(),
            values: pick(&self.values),
            bands: self
                .bands
                .iter()
                .map(|band| Band { level: band.level, low: pick(&band.low), high: pick(&band.high) })
                .collect(),
        }
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.origins.extend(other.origins);
        self.values.extend(other.values);
        for (band, other) in self.bands.iter_mut().zip(other.bands) {
            band.low.extend(other.low);
            band.high.extend(other.high);
        }
    }
}

/// Refuses forecasts from so many `origins`, with so many `columns` of values, that would not fit in memory.
pub(crate) fn check_size(origins: usize, horizon: usize, columns: usize) -> Result<()> {
    /// A row's id and time, and each value as it is gathered and then as it is written.
    const ROW_BYTES: usize = 16;
    const VALUE_BYTES: usize = 16;
    let rows = origins.saturating_mul(horizon);
    if rows.saturating_mul(columns) > limits::FORECAST {
        let size = format!("{origins} forecasts of {horizon} steps are past the limit of {} values", limits::FORECAST);
        let advice = "shorten the horizon, or take fewer series at a time";
        return Err(crate::Error::new(crate::ErrorKind::Limit, format!("{size}, with their bounds; {advice}")));
    }
    limits::check_memory("the forecasts", rows * (ROW_BYTES + columns * VALUE_BYTES))
}
