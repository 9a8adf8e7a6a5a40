//! The scores of a backtest.

use serde::Serialize;

use crate::Table;
use crate::forecast::Forecast;
use crate::settings::named;

named! {
    /// What each score of a backtest covers.
    Grouping, "grouping" {
        /// All of a model's forecasts.
        #[default]
        Overall = "overall",
        /// Those of one series.
        Series = "series",
        /// Those at one step of the horizon.
        Step = "step",
    }
}

/// The errors of one model on some rows. A score that cannot be taken is NaN.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Score {
    /// The model's name.
    pub model: String,
    /// The series, when grouped by series.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub series: Option<String>,
    /// The step of the horizon, from 1, when grouped by step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<usize>,
    /// How many observed values were scored.
    pub count: usize,
    /// The mean absolute error, each over its series' mean absolute change in one season before the first cutoff.
    pub mase: f64,
    /// The mean absolute error.
    pub mae: f64,
    /// The root mean squared error.
    pub rmse: f64,
    /// The mean of 2 |error| / (|actual| + |forecast|), in percent.
    pub smape: f64,
    /// Twice the pinball loss, averaged over the forecast and every bound, and scaled as `mase` is.
    pub quantile_loss: f64,
    /// Each level, with the share of values inside its interval, both in percent.
    pub coverage: Vec<(f64, f64)>,
}

impl Score {
    /// A row for each score.
    pub fn table(scores: &[Self]) -> Table {
        let mut table = Table::new();
        table.push_text("model", scores.iter().map(|score| &score.model));
        if let Some(series) = scores.iter().map(|score| score.series.as_ref()).collect::<Option<Vec<_>>>() {
            table.push_text("series", series);
        }
        if let Some(steps) = scores.iter().map(|score| Some(score.step? as i64)).collect() {
            table.push_integers("step", steps);
        }
        let mut push =
            |name: &str, value: &dyn Fn(&Self) -> f64| table.push_numbers(name, scores.iter().map(value).collect());
        push("mase", &|score| score.mase);
        push("mae", &|score| score.mae);
        push("rmse", &|score| score.rmse);
        push("smape", &|score| score.smape);
        let levels = scores.first().map_or(&[][..], |score| &score.coverage);
        if !levels.is_empty() {
            push("quantile_loss", &|score| score.quantile_loss);
        }
        for (index, (level, _)) in levels.iter().enumerate() {
            push(&format!("coverage-{level}"), &|score| score.coverage[index].1);
        }
        table
    }
}

/// The mean absolute change over one season, or over one step if the values are too few.
pub(crate) fn naive_scale(values: &[f64], season: usize) -> f64 {
    let later = values.iter().skip(if values.len() > season { season } else { 1 });
    let changes = values.iter().zip(later).map(|(a, b)| (a - b).abs()).filter(|change| !change.is_nan());
    let (sum, count) = changes.fold((0.0, 0.0), |(sum, count), change| (sum + change, count + 1.0));
    sum / count
}

pub(crate) fn score(forecast: &Forecast, actual: &[f64], scales: &[f64], grouping: Grouping) -> Vec<Score> {
    let horizon = forecast.horizon;
    let over = |rows: &mut dyn Iterator<Item = usize>| {
        let coverage = forecast.bands.iter().map(|band| (band.level, 0.0)).collect();
        let mut sums = Score { model: forecast.model.clone(), coverage, ..Score::default() };
        let mut scaled = 0.0;
        for row in rows.filter(|&row| !actual[row].is_nan()) {
            let actual = actual[row];
            let value = forecast.values[row];
            let scale = scales[row / horizon];
            let pinball =
                |bound: f64, share: f64| 2.0 * f64::max(share * (actual - bound), (share - 1.0) * (actual - bound));
            let error = (actual - value).abs();
            let mut loss = pinball(value, 0.5);
            for (band, (_, covered)) in forecast.bands.iter().zip(&mut sums.coverage) {
                let tail = 0.5 - band.level / 200.0;
                loss += pinball(band.low[row], tail) + pinball(band.high[row], 1.0 - tail);
                *covered += f64::from((band.low[row]..=band.high[row]).contains(&actual));
            }
            (sums.count, sums.mae, sums.rmse) = (sums.count + 1, sums.mae + error, sums.rmse + error * error);
            sums.smape += if error > 0.0 { 200.0 * error / (actual.abs() + value.abs()) } else { 0.0 };
            if scale > 0.0 {
                (sums.mase, scaled) = (sums.mase + error / scale, scaled + 1.0);
                sums.quantile_loss += loss / scale / (1 + 2 * forecast.bands.len()) as f64;
            }
        }
        let count = sums.count as f64;
        sums.coverage.iter_mut().for_each(|(_, covered)| *covered *= 100.0 / count);
        let mase = sums.mase / scaled;
        let quantile_loss = sums.quantile_loss / scaled;
        Score {
            mase,
            quantile_loss,
            mae: sums.mae / count,
            rmse: (sums.rmse / count).sqrt(),
            smape: sums.smape / count,
            ..sums
        }
    };
    let mut done = 0;
    match grouping {
        Grouping::Overall => vec![over(&mut (0..actual.len()))],
        Grouping::Step => (0..horizon)
            .map(|step| Score { step: Some(step + 1), ..over(&mut (step..actual.len()).step_by(horizon)) })
            .collect(),
        Grouping::Series => {
            let series = forecast.origins.chunk_by(|a, b| a.0 == b.0).map(|origins| {
                let mut rows = done..done + origins.len() * horizon;
                done = rows.end;
                Score { series: Some(origins[0].0.to_string()), ..over(&mut rows) }
            });
            series.collect()
        }
    }
}
