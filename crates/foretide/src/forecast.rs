//! Forecasts as users get them: in the data's own units, with intervals, and as tables.

use foretide_data::{Key, Layout, Note, Run, Table, limits};

use crate::checks::refusal;
use crate::distribution::Numbers;
use crate::{Request, Result};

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

/// One quantile at every forecast step.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantile {
    /// The share of outcomes that should lie at or below it.
    pub probability: f64,
    /// In the order of [`Forecast::values`].
    pub values: Vec<f64>,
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
    quantiles: Vec<Quantile>,
    pub(crate) paths: Vec<f64>,
    /// The size of the errors of each value, until totals are reconciled by them.
    pub(crate) sizes: Vec<f64>,
    /// The steps between each cutoff and its first value.
    gap: usize,
    pub(crate) notes: Vec<Note>,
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

    /// The intervals, narrowest first. Each holds the one before, and the median.
    pub fn bands(&self) -> &[Band] {
        &self.bands
    }

    /// The quantiles, lowest first.
    pub fn quantiles(&self) -> &[Quantile] {
        &self.quantiles
    }

    /// For each origin, a horizon for each sample path that was asked for.
    pub fn paths(&self) -> &[f64] {
        &self.paths
    }

    /// What was filled in to make it, and where smoothing stood in for the model.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// The id and time columns, then the forecast and its bounds, as `utilsforecast` lays them out. With paths, each has
    /// its own rows, and its number in the column `path`.
    pub fn table(&self) -> Result<Table> {
        self.table_beside(&[])
    }

    /// The same, with the columns of other models' forecasts of the same rows.
    ///
    /// # Errors
    /// If their rows differ.
    pub fn table_beside(&self, others: &[Self]) -> Result<Table> {
        let rows = |forecast: &Self| (forecast.horizon, forecast.paths.len());
        if others.iter().any(|other| other.origins != self.origins || rows(other) != rows(self)) {
            return Err(refusal("forecasts of different rows cannot share a table".into()));
        }
        let mut table = self.frame(false)?;
        [self].into_iter().chain(others).for_each(|forecast| forecast.push_columns(&mut table));
        Ok(table)
    }

    /// [`Self::table`] with a `cutoff` column after the time: the last time seen.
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
        let horizon = self.horizon;
        let shorten = |values: &mut Vec<f64>| {
            let mut places = (0..horizon).cycle();
            values.retain(|_| places.next() < Some(steps));
        };
        self.columns_mut().for_each(shorten);
        shorten(&mut self.paths);
        Ok(Self { horizon: steps, ..self })
    }

    /// The same without its first `gap` steps from each origin. It must have more, and no paths.
    pub(crate) fn after_gap(mut self, gap: usize) -> Self {
        let horizon = self.horizon;
        for column in self.columns_mut().filter(|_| gap > 0) {
            *column = column.chunks_exact(horizon).flat_map(|steps| &steps[gap..]).copied().collect();
        }
        self.origins.iter_mut().for_each(|(_, first)| *first += gap as i64);
        Self { horizon: horizon - gap, gap, ..self }
    }

    /// The step of the last row that the forecast with this first step had seen.
    pub(crate) fn cutoff(&self, first: i64) -> i64 {
        first - self.gap as i64 - 1
    }

    /// The same forecast without its intervals.
    #[must_use]
    pub fn without_bands(self) -> Self {
        Self { bands: Vec::new(), ..self }
    }

    /// A forecast from no origin yet, with the columns of a checked request.
    pub(crate) fn empty(layout: &Layout, model: &str, horizon: usize, request: &Request) -> Self {
        Self {
            layout: layout.clone(),
            model: model.into(),
            horizon,
            origins: Vec::new(),
            values: Vec::new(),
            bands: request.levels.iter().map(|&level| Band { level, low: Vec::new(), high: Vec::new() }).collect(),
            quantiles: request
                .quantiles
                .iter()
                .map(|&probability| Quantile { probability, values: Vec::new() })
                .collect(),
            paths: Vec::new(),
            sizes: Vec::new(),
            gap: 0,
            notes: Vec::new(),
        }
    }

    /// The point forecasts, and then the numbers at each of the request's probabilities.
    pub(crate) fn columns_mut(&mut self) -> impl Iterator<Item = &mut Vec<f64>> {
        let bounds = self.bands.iter_mut().flat_map(|band| [&mut band.low, &mut band.high]);
        [&mut self.values]
            .into_iter()
            .chain(bounds)
            .chain(self.quantiles.iter_mut().map(|quantile| &mut quantile.values))
    }

    pub(crate) fn reserve(&mut self, origins: usize) {
        let rows = origins * self.horizon;
        self.columns_mut().for_each(|column| column.reserve_exact(rows));
    }

    pub(crate) fn push(&mut self, key: Key, origin: i64, Numbers { points, quantiles, paths, sizes }: Numbers) {
        let horizons = [&points[..]].into_iter().chain(quantiles.chunks_exact(self.horizon));
        self.columns_mut().zip(horizons).for_each(|(column, values)| column.extend(values));
        self.paths.extend(paths);
        self.sizes.extend(sizes);
        self.origins.push((key, origin));
    }

    pub(crate) fn frame(&self, with_cutoff: bool) -> Result<Table> {
        let paths = self.paths.len() / self.values.len().max(1);
        let runs = self
            .origins
            .iter()
            .flat_map(|(key, first)| (0..paths.max(1)).map(move |_| Run { key, first: *first, steps: self.horizon }));
        let runs = Vec::from_iter(runs);
        let mut table = self.layout.frame_after_gap(&runs, with_cutoff.then_some(self.gap))?;
        if paths > 0 {
            table.make_room("path");
            table.push_integers(
                "path",
                (0..self.paths.len()).map(|row| (row / self.horizon % paths + 1) as i64).collect(),
            );
        }
        Ok(table)
    }

    pub(crate) fn push_columns(&self, table: &mut Table) {
        let model = &self.model;
        table.push_numbers(model, if self.paths.is_empty() { &self.values } else { &self.paths }.clone());
        for Band { level, low, .. } in self.bands.iter().rev() {
            table.push_numbers(format!("{model}-lo-{level}"), low.clone());
        }
        for Band { level, high, .. } in &self.bands {
            table.push_numbers(format!("{model}-hi-{level}"), high.clone());
        }
        for Quantile { probability, values } in &self.quantiles {
            // In binary, 100 × 0.07 is not quite 7.
            table.push_numbers(format!("{model}-q-{}", (probability * 1e12).round() / 1e10), values.clone());
        }
    }

    /// The forecasts at some of its origins, in that order.
    pub(crate) fn select(mut self, origins: &[usize]) -> Self {
        let count = self.origins.len().max(1);
        let pick = |column: &mut Vec<f64>| {
            let block = column.len() / count;
            *column = origins.iter().flat_map(|at| &column[at * block..][..block]).copied().collect();
        };
        self.columns_mut().for_each(pick);
        pick(&mut self.paths);
        Self { origins: origins.iter().map(|&at| self.origins[at].clone()).collect(), ..self }
    }

    pub(crate) fn append(&mut self, mut other: Self) {
        self.columns_mut().zip(other.columns_mut()).for_each(|(ours, theirs)| ours.append(theirs));
        self.paths.extend(other.paths);
        self.sizes.extend(other.sizes);
        self.origins.extend(other.origins);
        if self.notes.is_empty() {
            self.notes = other.notes;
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
