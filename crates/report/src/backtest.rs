//! The backtest report: how large the errors were, where they lay, and each window beside what happened.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Range;

use foretide::{Backtest, Forecast, Grouping, Model, Score};
use foretide_charts::{Axis, Block, Chart, Colour, Column, Figure, Mark, Page, Stat};
use foretide_data::words::{count, decimal, number};
use foretide_data::{Key, Panel, Result, Series};

use crate::Plot;
use crate::forecast::{band_mark, drawn_bands, observed, over, title};
use crate::plot::{PAGE_VALUES, gallery, some_series};

/// The most steps in the chart of one series.
const MOST_STEPS: usize = 4000;
/// The most windows that are drawn over one step.
const MOST_LANES: usize = 3;

/// A backtest's scores and windows, with its worst series first.
#[derive(Clone, Debug)]
pub struct BacktestPlot<'a> {
    backtest: &'a Backtest,
    overall: Vec<Score>,
    series: Vec<Scored<'a>>,
    is_chosen: bool,
    /// How many series the overall scores cover, and how many of those were missed but have no MASE.
    all: usize,
    unscaled: usize,
}

#[derive(Clone, Debug)]
struct Scored<'a> {
    key: &'a Key,
    rows: Option<&'a Series>,
    /// Its places among the forecasts' origins.
    windows: Range<usize>,
    /// One for each model and baseline.
    scores: Vec<Score>,
}

impl Scored<'_> {
    /// A past that never changed gives no unit for the errors.
    fn is_missed_without_scale(&self) -> bool {
        !self.scores[0].mase.is_finite() && self.scores[0].mae > 0.0
    }

    /// Any miss is large against a past that never changed. A series with nothing to score comes last.
    fn badness(&self) -> (f64, f64) {
        let Score { mase, mae, .. } = self.scores[0];
        (if self.is_missed_without_scale() { f64::INFINITY } else { mase.max(-1.0) }, mae.max(0.0))
    }
}

impl<'a> BacktestPlot<'a> {
    /// `panel` is what the backtest ran on.
    pub fn new(backtest: &'a Backtest, panel: &'a Panel) -> Self {
        let rows: HashMap<&Key, &Series> =
            panel.series.iter().chain(backtest.totals()).map(|series| (&series.key, series)).collect();
        let (mut series, mut done) = (Vec::new(), 0);
        for origins in backtest.forecasts()[0].origins().chunk_by(|a, b| a.0 == b.0) {
            let key = &origins[0].0;
            let windows = done..done + origins.len();
            done = windows.end;
            series.push(Scored { key, rows: rows.get(key).copied(), windows, scores: Vec::new() });
        }
        let places = (0..series.len()).cycle();
        places.zip(backtest.scores(Grouping::Series)).for_each(|(at, score)| series[at].scores.push(score));
        series.sort_by(|a, b| b.badness().partial_cmp(&a.badness()).unwrap_or(Ordering::Equal));
        let unscaled = series.iter().filter(|series| series.is_missed_without_scale()).count();
        Self {
            backtest,
            overall: backtest.scores(Grouping::Overall),
            all: series.len(),
            unscaled,
            series,
            is_chosen: false,
        }
    }

    /// Keeps the series with these names, in this order. With no names, it keeps all. Overall scores still cover all.
    ///
    /// # Errors
    /// If a name is unknown.
    pub fn only(mut self, names: &[String]) -> Result<Self> {
        if !names.is_empty() {
            let chosen = Key::find_all(self.series.iter().map(|series| series.key), names)?;
            (self.series, self.is_chosen) = (chosen.into_iter().map(|at| self.series[at].clone()).collect(), true);
        }
        Ok(self)
    }

    fn first(&self) -> &'a Forecast {
        &self.backtest.forecasts()[0]
    }

    /// The score that the first model is held against: the better baseline's.
    fn baseline(&self) -> Option<usize> {
        let baselines = (1..self.overall.len()).filter(|&at| is_baseline(&self.overall[at]));
        baselines.min_by(|&a, &b| self.overall[a].mase.total_cmp(&self.overall[b].mase))
    }

    /// The latest windows of a series that is one of so many.
    fn chart(&self, index: usize, among: usize) -> Chart {
        let Scored { key, rows, windows, scores } = &self.series[index];
        let first = self.first();
        let horizon = first.horizon();
        let layout = first.layout();
        let origin = |at: usize| first.origins()[at].1;
        let end = origin(windows.end - 1) + horizon as i64;
        let room = (PAGE_VALUES / among).min(MOST_STEPS).max(horizon);
        let step =
            if windows.len() > 1 { (origin(windows.start + 1) - origin(windows.start)) as usize } else { horizon };
        // Windows that overlap much would hide one another, so only some are drawn.
        let stride = if horizon > MOST_LANES * step { horizon.div_ceil(step) } else { 1 };
        let latest = windows.clone().rev().step_by(stride).take_while(|&at| end - origin(at) <= room as i64);
        let shown: Vec<usize> = Vec::from_iter(latest).into_iter().rev().collect();
        let start = origin(shown[0]);
        let context = (2 * horizon).max(24).min(room.saturating_sub((end - start) as usize).max(horizon / 2));
        let from = (start - context as i64).max(rows.map_or(start, |rows| rows.start));

        let actual = observed(rows.as_slice(), from..end);
        let mut chart = over(key.to_string(), layout, key, from..end).with(Mark::line("Observed", Colour::Ink, actual));
        // Windows that touch take turns in separate marks, so that no line joins one to the next.
        let lanes = if horizon == 1 { 1 } else { (horizon / (step * stride) + 1).min(shown.len()) };
        let lane = |lane: usize, values: &[f64]| {
            let mut drawn = Vec::new();
            for &at in shown.iter().skip(lane).step_by(lanes) {
                drawn.resize((origin(at) - origin(shown[lane])) as usize, f64::NAN);
                drawn.extend(&values[at * horizon..][..horizon]);
            }
            drawn
        };
        let forecasts = self.backtest.forecasts();
        let bands = if forecasts.len() == 1 { drawn_bands(first, among) } else { Vec::new() };
        for (at, &opening) in shown.iter().enumerate().take(lanes) {
            let line =
                |(n, model): (usize, &Forecast)| Mark::line(model.model(), Colour::nth(n), lane(at, model.values()));
            let bands = bands.iter().map(|band| band_mark(band, |values| lane(at, values)));
            // The first model is drawn over the others.
            let marks = forecasts.iter().enumerate().rev().map(line).chain(bands);
            chart = chart.with_all(marks.map(|mark| mark.starting_at((origin(opening) - from) as usize)));
        }
        let mut notes =
            Vec::from_iter(scores[0].mase.is_finite().then(|| format!("MASE {}", decimal(scores[0].mase, 2))));
        notes.extend(self.series[index].is_missed_without_scale().then(|| format!("MAE {}", number(scores[0].mae))));
        notes.extend((shown.len() < windows.len()).then(|| format!("{} of {} windows", shown.len(), windows.len())));
        let cutoffs = shown.iter().filter(|_| shown.len() <= 16).map(|&at| layout.position(key, origin(at) - 1));
        chart.noted(notes.join(" · ")).ruled(cutoffs)
    }

    fn subtitle(&self, shown: usize) -> String {
        let first = self.first();
        let windows = self.series.iter().map(|series| series.windows.len()).max().unwrap_or(0);
        let ahead = first.layout().calendar.duration(first.horizon() as f64);
        let series = match self.is_chosen && shown < self.all {
            true => format!("{shown} drawn, scores over all {}", some_series("", self.all, self.all)),
            false => some_series("worst", shown, self.all),
        };
        format!("{} of {ahead} · {series}", count(windows, "window"))
    }

    fn verdict(&self) -> String {
        let own = &self.overall[0];
        if own.count == 0 {
            return "Nothing was observed in these windows, so there is nothing to score.".into();
        }
        let mut text =
            format!("On rows that it had not seen, {} was off by {} on average.", own.model, number(own.mae));
        if let Some(other) = self.baseline().map(|at| &self.overall[at]).filter(|other| other.mase > 0.0) {
            let change = 100.0 * (own.mase / other.mase - 1.0);
            let size = decimal(change.abs(), 0);
            let side = if change <= 0.0 { "below" } else { "above" };
            text += &format!(" Its scaled error is {size}% {side} that of the {} baseline", other.model);
            let at = self.baseline().unwrap_or(0);
            let wins = self.series.iter().filter(|series| series.scores[0].mae < series.scores[at].mae).count();
            text += &match self.series.len() {
                all if all == 1 || self.is_chosen => ".".into(),
                all => format!(", which it beats on {} of {} series.", decimal(wins as f64, 0), decimal(all as f64, 0)),
            };
        }
        if self.unscaled > 0 {
            let series = count(self.unscaled, "series");
            text += &format!(" The scaled error leaves out {series} that it missed, whose past never changed.");
        }
        text
    }

    fn stats(&self) -> Block {
        let own = &self.overall[0];
        let other = self.baseline().map(|at| &self.overall[at]);
        let stat = |label: &str, show: &dyn Fn(&Score) -> String| Stat {
            label: label.into(),
            value: show(own),
            note: other.map_or(String::new(), |other| format!("{}: {}", other.model, show(other))),
        };
        let covered = own.coverage.iter().rev().take(3).rev().map(|(level, share)| Stat {
            label: format!("Inside the {level}% interval"),
            value: format!("{}%", decimal(*share, 1)),
            note: format!("of {} values", decimal(own.count as f64, 0)),
        });
        let errors = [
            stat("Scaled error (MASE)", &|score| decimal(score.mase, 3)),
            stat("Mean absolute error", &|score| number(score.mae)),
        ];
        Block::Stats(errors.into_iter().chain(covered).collect())
    }

    fn by_step(&self) -> Block {
        let scores = self.backtest.scores(Grouping::Step);
        let horizon = self.first().horizon();
        let chart =
            |title: &str| Chart::new(title, Axis::numbers("steps ahead"), (1..=horizon).map(|n| n as f64).collect());
        let errors = scores.chunks(horizon).enumerate().map(|(at, scores)| {
            let name = &scores[0].model;
            let errors = scores.iter().map(|score| score.mase).collect();
            match at.checked_sub(self.backtest.forecasts().len()) {
                None => Mark::line(name, Colour::nth(at), errors),
                Some(extra) => Mark::dashed(name, [Colour::Ink, Colour::Grey][extra % 2], errors),
            }
        });
        let levels = &self.overall[0].coverage;
        let coverage = levels.iter().enumerate().take(Colour::HUES.len()).flat_map(|(at, (level, _))| {
            let shares = scores[..horizon].iter().map(|score| score.coverage[at].1).collect();
            [
                Mark::line(format!("{level}% interval"), Colour::nth(at), shares),
                Mark::dashed("", Colour::nth(at), vec![*level; horizon]),
            ]
        });
        let mut charts = vec![chart("Scaled error").noted("MASE; lower is better").with_all(errors).reaching_zero()];
        if !levels.is_empty() {
            charts.push(
                chart(&format!("Coverage of {}", self.first().model()))
                    .noted("% of values inside; dashes mark the aim")
                    .with_all(coverage),
            );
        }
        Block::Row(charts.into_iter().map(Block::Chart).collect())
    }

    fn by_series(&self) -> Block {
        let own: Vec<&Score> = self.series.iter().map(|series| &series.scores[0]).collect();
        let mut columns =
            columns(Column::text("Series", self.series.iter().map(|series| series.key.to_string())), &own);
        let others =
            (1..self.overall.len()).filter(|&at| at < self.backtest.forecasts().len() || Some(at) == self.baseline());
        let others = others.map(|at| {
            let errors = self.series.iter().map(|series| series.scores[at].mase);
            Column::numbers(format!("MASE of {}", self.overall[at].model), Some(3), errors)
        });
        columns.splice(2..2, others);
        Block::Table(columns)
    }
}

fn is_baseline(score: &Score) -> bool {
    [Model::Naive, Model::SeasonalNaive].iter().any(|model| model.name() == score.model)
}

fn columns(names: Column, scores: &[&Score]) -> Vec<Column> {
    let column = |name: &str, places, value: &dyn Fn(&Score) -> f64| {
        Column::numbers(name, places, scores.iter().map(|score| value(score)))
    };
    let mut columns = vec![
        names,
        column("MASE", Some(3), &|score| score.mase),
        column("MAE", None, &|score| score.mae),
        column("RMSE", None, &|score| score.rmse),
        column("sMAPE %", Some(1), &|score| score.smape),
    ];
    let levels = scores[0].coverage.iter().enumerate();
    columns.extend(
        levels.map(|(at, (level, _))| column(&format!("Inside {level}%"), Some(1), &|score| score.coverage[at].1)),
    );
    columns
}

impl Plot for BacktestPlot<'_> {
    fn figure(&self) -> Figure {
        let shown = self.series.len().min(Figure::MOST_CHARTS);
        let scores = self.overall.iter().filter(|score| score.mase.is_finite());
        let scores: Vec<String> = scores.map(|score| format!("{} {}", score.model, decimal(score.mase, 2))).collect();
        let scores = if scores.is_empty() { String::new() } else { format!(" · overall MASE: {}", scores.join(", ")) };
        let scores =
            if self.unscaled > 0 { format!("{scores} (without {})", count(self.unscaled, "series")) } else { scores };
        // A picture cannot be zoomed, so its charts get less room than a page's.
        let among = if shown > 3 { 1000 } else { 400 };
        let charts = (0..shown).map(|index| self.chart(index, among)).collect();
        Figure::new(title("Backtest", self.first()), self.subtitle(shown) + &scores, charts)
    }

    fn page(&self) -> Page {
        let models = Column::text("Model", self.overall.iter().map(|score| &score.model));
        let names = self.series.iter().map(|series| series.key.to_string()).collect();
        let mut blocks = vec![
            Block::Text(self.verdict()),
            self.stats(),
            Block::Table(columns(models, &Vec::from_iter(&self.overall))),
            Block::Note(
                "MASE is the absolute error over the series' mean change in one season, so large and small series \
                 count alike."
                    .into(),
            ),
            Block::Heading("By step".into()),
            self.by_step(),
        ];
        if self.series.len() > 1 {
            let order = if self.is_chosen { "" } else { "Worst first. " };
            let note = format!("{order}Scores are those of {}. Click a heading to sort by it.", self.first().model());
            blocks.extend([Block::Heading("By series".into()), Block::Note(note), self.by_series()]);
        }
        blocks.extend([
            Block::Heading("Each window against what happened".into()),
            Block::Note("Each forecast saw only the rows before its window. Drag across a chart to zoom.".into()),
            gallery(names, |index| self.chart(index, self.series.len())),
        ]);
        Page::new(title("Backtest", self.first()), self.subtitle(self.series.len()), blocks)
    }
}
