//! Fitted values: how the model explains the rows that it holds.

use foretide_data::Run;

use super::Forecaster;
use crate::ensemble::in_runs;
use crate::forecast::check_size;
use crate::history::Window;
use crate::{Result, Table};

impl Forecaster {
    /// For each row that it keeps but a series' first: the ids, the time, the value, its forecast from the step before,
    /// and the `residual`. The model has learned from these rows, so only a [`backtest`](crate::backtest()) measures it.
    ///
    /// # Errors
    /// If the table would be too large.
    pub fn fitted(&self) -> Result<Table> {
        let history = &self.history;
        let ensemble = &self.ensemble;
        let tracks = history.tracks();
        let runs =
            tracks.iter().map(|track| Run { key: &track.series.key, first: track.start() + 1, steps: track.len() - 1 });
        let runs = Vec::from_iter(runs);
        check_size(runs.iter().map(|run| run.steps).sum(), 1, 3)?;
        let windows = tracks
            .iter()
            .enumerate()
            .flat_map(|(number, track)| track.steps().skip(1).map(move |origin| Window { track: number, origin }));
        let windows = Vec::from_iter(windows);
        ensemble.check_work(history, windows.len())?;
        let fitted = in_runs(&windows, ensemble.group(), |windows| {
            let first = |(window, medians): (&Window, Vec<f32>)| {
                let track = &tracks[window.track];
                let mut first = [medians[0]];
                track.put_back(window.origin, &history.cleaning, &mut first);
                track.unscaler()(first[0])
            };
            windows.iter().zip(ensemble.medians(history, windows)).map(first).collect()
        });
        let actual = Vec::from_iter(
            tracks
                .iter()
                .flat_map(|track| &track.series.values[track.series.values.len() + 1 - track.len()..])
                .copied(),
        );
        let residuals = actual.iter().zip(&fitted).map(|(actual, fitted)| actual - fitted).collect();
        let mut table = self.layout().frame(&runs, false)?;
        table.push_numbers(self.layout().value_name(), actual);
        table.push_numbers(self.settings.model.name(), fitted);
        table.make_room("residual");
        table.push_numbers("residual", residuals);
        Ok(table)
    }
}
