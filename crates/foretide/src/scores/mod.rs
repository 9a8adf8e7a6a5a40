//! The scores of a backtest.

mod chance;

use std::collections::BTreeMap;

use foretide_data::Calendar;
use foretide_data::words::WEEKDAYS;
use indexmap::IndexMap;
use serde::Serialize;

use crate::checks::{named, refusal};
use crate::forecast::Forecast;
use crate::totals::level_of;
use crate::{Result, Table};

const HOURS: usize = 24;
/// Keeps a time that is rounded down from falling in the hour or day before.
const ROUNDING: f32 = 1e-5;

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
        /// Those at one level of the totals, or of the series themselves.
        Level = "level",
        /// Those from one cutoff.
        Cutoff = "cutoff",
        /// Those of one hour of the day, by the local clock.
        Hour = "hour",
        /// Those of one day of the week.
        Weekday = "weekday",
    }
}

impl Grouping {
    /// Checks that a calendar has such groups.
    ///
    /// # Errors
    /// If it groups by the hour or the weekday, and the steps are no shorter than a day or a week.
    pub fn check(self, calendar: &Calendar) -> Result<()> {
        match (self, calendar.steps_per()) {
            (Self::Hour, [None, ..]) | (Self::Weekday, [_, None, _]) => {
                Err(refusal(format!("the rows have no {self} to score by, since their calendar is {calendar}")))
            }
            _ => Ok(()),
        }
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
    /// Under any other grouping: that grouping, and the level, cutoff, hour or weekday.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<(Grouping, String)>,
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
    /// The sum of the absolute errors over that of the absolute values, in percent.
    pub wape: f64,
    /// How far the forecasts' sum lies above the values', in percent of the sum of the absolute values.
    pub bias: f64,
    /// How often noise alone would put its `mase` as far from the first model's. It is taken overall and by level.
    pub p_value: f64,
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
        if let Some(groups @ [(grouping, _), ..]) =
            scores.iter().map(|score| score.group.as_ref()).collect::<Option<Vec<_>>>().as_deref()
        {
            table.push_text(grouping.name(), groups.iter().map(|(_, label)| label));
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
        push("wape", &|score| score.wape);
        push("bias", &|score| score.bias);
        if scores.iter().any(|score| !score.p_value.is_nan()) {
            push("p_value", &|score| score.p_value);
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

/// What happened at each row of a backtest, and the scale of each window's errors.
#[derive(Clone, Copy)]
pub(crate) struct Truth<'a> {
    pub(crate) actual: &'a [f64],
    pub(crate) scales: &'a [f64],
}

/// The rows of each group, with a blank score that names it.
fn groups(forecast: &Forecast, grouping: Grouping) -> Vec<(Score, Vec<usize>)> {
    let Forecast { horizon, origins, layout, .. } = forecast;
    let windows = origins.iter().zip((0..).step_by(*horizon).map(|first| first..first + horizon));
    let labelled = |(label, rows)| (Score { group: Some((grouping, label)), ..Score::default() }, rows);
    let by_clock = |cycle: usize, parts: usize| {
        let mut groups = BTreeMap::<usize, Vec<usize>>::new();
        for ((_, first), rows) in windows.clone() {
            for (row, phases) in rows.zip(layout.calendar.phases(*first, *horizon)) {
                groups.entry((phases[cycle] * parts as f32 + ROUNDING) as usize % parts).or_default().push(row);
            }
        }
        groups.into_iter()
    };
    match grouping {
        Grouping::Overall => vec![(Score::default(), (0..forecast.values.len()).collect())],
        Grouping::Step => {
            let rows = |step: usize| (step..forecast.values.len()).step_by(*horizon).collect();
            (0..*horizon).map(|step| (Score { step: Some(step + 1), ..Score::default() }, rows(step))).collect()
        }
        Grouping::Series => {
            let mut groups = IndexMap::<_, Vec<usize>>::new();
            windows.for_each(|((key, _), rows)| groups.entry(key).or_default().extend(rows));
            groups
                .into_iter()
                .map(|(key, rows)| (Score { series: Some(key.to_string()), ..Score::default() }, rows))
                .collect()
        }
        Grouping::Level => {
            let mut groups = IndexMap::<_, Vec<usize>>::new();
            windows.for_each(|((key, _), rows)| groups.entry(level_of(key, layout)).or_default().extend(rows));
            groups.into_iter().map(labelled).collect()
        }
        Grouping::Cutoff => {
            let mut groups = BTreeMap::<_, Vec<usize>>::new();
            windows.for_each(|((_, first), rows)| groups.entry(forecast.cutoff(*first)).or_default().extend(rows));
            groups.into_iter().map(|(step, rows)| labelled((layout.calendar.label(step), rows))).collect()
        }
        Grouping::Hour => by_clock(0, HOURS).map(|(hour, rows)| labelled((format!("{hour:02}:00"), rows))).collect(),
        Grouping::Weekday => {
            by_clock(1, WEEKDAYS.len()).map(|(day, rows)| labelled((WEEKDAYS[day].into(), rows))).collect()
        }
    }
}

impl Truth<'_> {
    /// The scores of each forecast in turn. All are of the same rows.
    pub(crate) fn score(self, forecasts: &[Forecast], grouping: Grouping) -> Vec<Score> {
        let groups = groups(&forecasts[0], grouping);
        let mut scores = Vec::new();
        for (index, forecast) in forecasts.iter().enumerate() {
            let is_tested = index > 0 && matches!(grouping, Grouping::Overall | Grouping::Level);
            for (blank, rows) in &groups {
                let p_value = if is_tested { chance::p_value(self, [forecast, &forecasts[0]], rows) } else { f64::NAN };
                scores.push(Score { p_value, ..self.score_rows(forecast, rows, blank.clone()) });
            }
        }
        scores
    }

    fn score_rows(self, forecast: &Forecast, rows: &[usize], blank: Score) -> Score {
        let coverage = forecast.bands.iter().map(|band| (band.level, 0.0)).collect();
        let mut sums = Score { model: forecast.model.clone(), coverage, ..blank };
        let mut scaled = 0.0;
        let mut volume = 0.0;
        for &row in rows.iter().filter(|&&row| !self.actual[row].is_nan()) {
            let actual = self.actual[row];
            let value = forecast.values[row];
            let scale = self.scales[row / forecast.horizon];
            let pinball =
                |bound: f64, share: f64| 2.0 * f64::max(share * (actual - bound), (share - 1.0) * (actual - bound));
            let error = (actual - value).abs();
            let mut loss = pinball(value, 0.5);
            for (band, (_, covered)) in forecast.bands.iter().zip(&mut sums.coverage) {
                let tail = 0.5 - band.level / 200.0;
                loss += pinball(band.low[row], tail) + pinball(band.high[row], 1.0 - tail);
                *covered += f64::from((band.low[row]..=band.high[row]).contains(&actual));
            }
            volume += actual.abs();
            sums.count += 1;
            sums.mae += error;
            sums.rmse += error * error;
            sums.bias += value - actual;
            sums.smape += if error > 0.0 { 200.0 * error / (actual.abs() + value.abs()) } else { 0.0 };
            if scale > 0.0 {
                scaled += 1.0;
                sums.mase += error / scale;
                sums.quantile_loss += loss / scale / (1 + 2 * forecast.bands.len()) as f64;
            }
        }
        let count = sums.count as f64;
        let in_percent = |sum: f64| if volume > 0.0 { 100.0 * sum / volume } else { f64::NAN };
        sums.coverage.iter_mut().for_each(|(_, covered)| *covered *= 100.0 / count);
        Score {
            mase: sums.mase / scaled,
            quantile_loss: sums.quantile_loss / scaled,
            mae: sums.mae / count,
            rmse: (sums.rmse / count).sqrt(),
            smape: sums.smape / count,
            wape: in_percent(sums.mae),
            bias: in_percent(sums.bias),
            ..sums
        }
    }
}
