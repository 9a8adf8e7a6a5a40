//! The page of `explain`.

use foretide::explain::{Driver, MapKind, Part, SeriesExplanation, Source, WeightMap};
use foretide::{Explanation, Finding, Model};
use foretide_charts::{Bar, Block, Chart, Colour, Column, Gallery, HeatMap, Mark, Page, Scale};
use foretide_data::words::{decimal, number};

use crate::forecast::{observed, over};
use crate::learning::family_colour;
use crate::plot::{capitalised, some_series};
use crate::{ForecastPlot, learning_blocks};

/// The most drivers that get a bar, and that get a line.
const BARS: usize = 10;
const LINES: usize = 4;
const LEFT_OUT: &str = "This page explains only some of the model's series. To see another, explain it by name.";
const HEAD: &str = "These sum to the forecast. With covariates, a second network adjusts each step. It reads the \
                    covariates, and also the calendar and the same time in earlier seasons, so it may do most of the work.";

/// The facts of an explanation as one page.
pub fn explanation_page(facts: &Explanation) -> Page {
    let plot = ForecastPlot::new(&facts.forecast, &facts.rows);
    let names = facts.series.iter().map(|series| series.name.clone()).collect();
    let gallery = Gallery::new(names, 1, |index| View { facts, index }.blocks(plot.chart(index)));
    let mut blocks = vec![
        Block::Text(facts.summary.join(" ")),
        Block::Gallery(if facts.series.len() < facts.series_count { gallery.advising(LEFT_OUT) } else { gallery }),
    ];
    let sections: [(&[MapKind], _, _); 3] = [
        (
            &[MapKind::Temporal, MapKind::Frequency],
            "Inside LAMEE",
            "The size of each weight, shared by all series. In a temporal layer, the main diagonal copies the past, \
             and stripes beside it are a cycle. In a frequency layer, a bright column is a period that the model \
             draws on.",
        ),
        (
            &[MapKind::Channels],
            "How the series are mixed",
            "Mixing starts as the diagonal alone, so anything bright away from it has been learned.",
        ),
        (
            &[MapKind::Effective],
            "Inside DeepTime",
            "Fitting the curve and continuing it comes to one matrix, shared by all series. Each row is the weights \
             that one step of the forecast puts on the past.",
        ),
    ];
    for (kinds, heading, note) in sections {
        let row = |kind: &MapKind| {
            Vec::from_iter(facts.maps.iter().filter(|map| map.kind == *kind).map(|map| heat_map(map, facts)))
        };
        let rows: Vec<Block> = kinds.iter().map(row).filter(|maps| !maps.is_empty()).map(Block::Row).collect();
        if !rows.is_empty() {
            blocks.extend([Block::Heading(heading.into()), Block::Note(note.into())].into_iter().chain(rows));
        }
    }
    if facts.model == Model::Auto.name() || facts.learning.total.is_some() {
        blocks.push(Block::Heading("Learning since the fit".into()));
        blocks.extend(learning_blocks(&facts.learning));
    }
    let series = some_series("chosen", facts.series.len(), facts.series_count);
    Page::new("What drives this forecast", format!("Model {} · {series}", facts.model), blocks)
}

fn heat_map(map: &WeightMap, facts: &Explanation) -> Block {
    let season = facts.periods.first().map_or("", |period| &period.label);
    let (labels, scale) = match map.kind {
        MapKind::Temporal => (["output time", "input time"], Scale::Logarithmic),
        MapKind::Frequency => (["output period", "input period"], Scale::Logarithmic),
        MapKind::Channels => (["output series", "input series"], Scale::Logarithmic),
        MapKind::Effective => (["forecast step", "past time"], Scale::Signed),
    };
    Block::HeatMap(HeatMap {
        title: map.title.clone(),
        labels: labels.map(String::from),
        rows: map.outputs.clone(),
        columns: map.inputs.clone(),
        landmarks: vec!["0".into(), "level".into(), format!("−{season}"), format!("+{season}"), season.into()],
        values: map.values.iter().copied().map(f64::from).collect(),
        scale,
    })
}

/// One series of an explanation.
struct View<'a> {
    facts: &'a Explanation,
    index: usize,
}

impl View<'_> {
    fn own(&self) -> &SeriesExplanation {
        &self.facts.series[self.index]
    }

    /// A chart over the horizon and some steps before it, with what was observed in those.
    fn chart(&self, title: &str, past: usize) -> Chart {
        let rows = &self.facts.rows[self.index];
        let layout = self.facts.forecast.layout();
        let from = rows.end() - past as i64;
        let origin = rows.end();
        let chart = over(title, layout, &rows.key, from..origin + self.own().forecast.len() as i64);
        let history = Mark::line("Observed", Colour::Ink, observed(&[rows], from..origin));
        if past == 0 { chart } else { chart.with(history).ruled([layout.position(&rows.key, origin - 1)]) }
    }

    fn blocks(&self, forecast: Chart) -> Vec<Block> {
        let mut blocks = vec![Block::Text(self.own().summary.join(" ")), Block::Chart(forecast)];
        let has_head = self.own().parts.iter().any(|part| part.name == "covariates");
        let sections = [
            (
                "What moves it",
                "The effects start from what would be forecast if the past were flat at its recent mean and every \
                 covariate had its usual value. Together they make up the whole difference.",
                self.drivers(),
            ),
            (
                "Which past values it leans on",
                "How far the forecast moves, on average, when one past value rises by 1.",
                self.weights(),
            ),
            ("Trend, seasons and events", "These sum to the forecast.", self.parts(&self.own().components)),
            ("What was found in its past", "Forecasts repeat an event, and do not repeat a shock.", self.findings()),
            ("Its parts", if has_head { HEAD } else { "These sum to the forecast." }, self.parts(&self.own().parts)),
            (
                "The fitted curve",
                "DeepTime fits one function of time to the lookback, and continues it.",
                Vec::from_iter(self.curve()),
            ),
            ("Its members", "The forecast is their weighted mean. Weights follow their errors.", self.members()),
        ];
        for (heading, note, content) in sections.into_iter().filter(|(.., content)| !content.is_empty()) {
            let content = if content.len() == 1 { content } else { vec![Block::Row(content)] };
            blocks.extend([Block::Heading(heading.into()), Block::Note(note.into())].into_iter().chain(content));
        }
        blocks
    }

    fn drivers(&self) -> Vec<Block> {
        let drivers = &self.own().drivers;
        if drivers.iter().all(|driver| driver.size == 0.0) {
            return Vec::new();
        }
        let label = |driver: &Driver| match driver.source {
            Source::Past => capitalised(&driver.name),
            Source::Channel => format!("{} (series)", driver.name),
            Source::Covariate => format!("{} (covariate)", driver.name),
        };
        // The largest of each kind keep their place, however many stretches of the past outweigh them.
        let rank = |at: usize| drivers[..at].iter().filter(|other| other.source == drivers[at].source).count();
        let mut lined = Vec::from_iter(0..drivers.len());
        lined.sort_by_key(|&at| rank(at) > 0 || drivers[at].size < drivers[0].size / 50.0);
        let rest = lined.split_off(LINES.min(lined.len()));
        lined.sort_unstable();
        let colour = |at: usize| lined.binary_search(&at).map_or(Colour::Grey, Colour::nth);
        let places = 2 - drivers[0].size.log10().floor() as i32;
        let bar = |(at, driver): (usize, &Driver)| {
            let text = if places > 6 { number(driver.size) } else { decimal(driver.size, places) };
            Bar { label: label(driver), size: driver.size, text, colour: colour(at) }
        };
        let bars = drivers.iter().enumerate().filter(|(at, _)| *at < BARS || rank(*at) < 3).map(bar).collect();
        let lines = lined.iter().map(|&at| Mark::line(label(&drivers[at]), colour(at), drivers[at].effect.clone()));
        let sums = (0..self.own().forecast.len()).map(|step| rest.iter().map(|&at| drivers[at].effect[step]).sum());
        let others = (!rest.is_empty()).then(|| Mark::dashed("All others", Colour::Grey, sums.collect()));
        let effects = self.chart("Effect at each step", 0).with_all(lines.chain(others)).reaching_zero();
        vec![Block::Ranking { title: "Mean size of effect".into(), bars }, Block::Chart(effects)]
    }

    fn weights(&self) -> Vec<Block> {
        let own = self.own();
        let calendar = &self.facts.learning.calendar;
        let largest = own.time_weights.iter().fold(0.0, |largest, weight| weight.abs().max(largest));
        if largest == 0.0 {
            return Vec::new();
        }
        // A long tail of weights too small to see would only squeeze the rest.
        let visible = |weights: &[f64]| {
            let least = weights.iter().fold(0.0, |largest, weight| weight.abs().max(largest)) / 25.0;
            let last = weights.iter().rposition(|weight| weight.abs() >= least).unwrap_or(0);
            weights[..weights.len().min(last + last / 8 + 12)].to_vec()
        };
        let mut by_time = visible(&own.time_weights);
        let by_lag = visible(&own.lag_weights);
        by_time.reverse();
        let rows = &self.facts.rows[self.index];
        let times =
            over("By time", self.facts.forecast.layout(), &rows.key, rows.end() - by_time.len() as i64..rows.end());
        let names = (0..=by_lag.len()).map(|lag| calendar.duration(lag as f64)).collect();
        let lags =
            Chart::named("By lag", "time before the step", names, self.facts.periods.first().map_or(1, |p| p.steps));
        vec![
            Block::Chart(times.with(Mark::bars("Weight", Colour::Blue, by_time))),
            Block::Chart(lags.with(Mark::bars("Weight", Colour::Blue, by_lag).starting_at(1))),
        ]
    }

    fn findings(&self) -> Vec<Block> {
        let findings = &self.own().findings;
        let column = |name: &str, cell: fn(&Finding) -> &str| Column::text(name, findings.iter().map(cell));
        let columns = vec![
            column("Found", |finding| finding.kind.name()),
            column("When", |finding| &finding.when),
            column("Effect", |finding| &finding.effect),
        ];
        Vec::from_iter((!findings.is_empty()).then_some(Block::Table(columns)))
    }

    fn parts(&self, parts: &[Part]) -> Vec<Block> {
        let forecast = &self.own().forecast;
        let mut lines = parts
            .iter()
            .zip(1..)
            .filter(|(part, at)| *at == 1 || part.values.iter().any(|&value| value != 0.0))
            .map(|(part, at)| Mark::line(capitalised(part.name), Colour::nth(at), part.values.clone()));
        let Some(trend) = lines.next() else { return Vec::new() };
        let level = self.chart("The trend", 0).with(Mark::line("Forecast", Colour::Blue, forecast.clone())).with(trend);
        vec![Block::Chart(level), Block::Chart(self.chart("What is added to it", 0).with_all(lines).reaching_zero())]
    }

    fn curve(&self) -> Option<Block> {
        let curve = self.own().curve.as_ref()?;
        let chart = self.chart("", curve.fitted.len()).with(Mark::line("Fit", Colour::Red, curve.fitted.clone()));
        let ahead = Mark::line("Extrapolation", Colour::Blue, curve.extrapolated.clone());
        Some(Block::Chart(chart.with(ahead.starting_at(curve.fitted.len()))))
    }

    fn members(&self) -> Vec<Block> {
        let SeriesExplanation { members, forecast, .. } = self.own();
        let mut bars = Vec::new();
        let mut chart = self.chart("Their forecasts", 0);
        for member in members.iter().filter(|member| member.weight >= 0.005) {
            let size = f64::from(member.weight);
            let colour = family_colour(&member.name);
            let text = format!("{}%", decimal(100.0 * size, 0));
            bars.push(Bar { label: member.name.clone(), size, text, colour });
            chart = chart.with(Mark::line(&member.name, colour, member.forecast.clone()));
        }
        if bars.len() < 2 {
            return Vec::new();
        }
        let chart = chart.with(Mark::dashed("Mixed", Colour::Ink, forecast.clone()));
        vec![Block::Ranking { title: "Weight for this series".into(), bars }, Block::Chart(chart)]
    }
}
