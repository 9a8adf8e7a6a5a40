//! What the pictures show.

use foretide::{Folds, Forecaster, Model, Reading, backtest};
use foretide_events::Learner;
use foretide_report::{BacktestPlot, ForecastPlot, Format, LEVELS, LearnerPlot, Plot};

use crate::support::{daily, hour, hourly, noise, panel, settings, table};

fn texts(svg: &str) -> Vec<&str> {
    svg.lines().filter_map(|line| Some(line.strip_suffix("</text>")?.rsplit_once('>')?.1)).collect()
}

/// The points of each line in the first model's colour, the legend's aside.
fn forecast_lines(svg: &str) -> Vec<Vec<[f64; 2]>> {
    let lines = svg.lines().filter(|line| line.starts_with("<polyline") && line.contains("#0072b2")).skip(1);
    let point = |point: &str| <[&str; 2]>::from(point.split_once(',').unwrap()).map(|number| number.parse().unwrap());
    lines.map(|line| line.split('"').nth(1).unwrap().split_whitespace().map(point).collect()).collect()
}

#[test]
fn a_forecast_is_drawn_on_a_time_axis_with_its_bands() {
    let data = panel(&hourly(&[("load", &daily(1, 240))]), &Reading::default());
    let model = Forecaster::fit(data, &settings(Model::SeasonalNaive, 24), &()).unwrap();
    let forecast = model.forecast(&LEVELS).unwrap();
    let svg = ForecastPlot::new(&forecast, model.series()).figure().svg();
    for text in ["Forecast of load", "Observed", "80% interval", "95% interval", "Jan 7", "2023", "Jan 11"] {
        assert!(texts(&svg).contains(&text), "no {text} in {:?}", texts(&svg));
    }
    // Heights are one falling straight-line function of the values.
    let (line, values) = (forecast_lines(&svg).pop().unwrap(), forecast.values());
    let slope = (line[1][1] - line[0][1]) / (values[1] - values[0]);
    assert!(line.len() == 24 && slope < 0.0);
    assert!(line.iter().zip(values).all(|([_, y], value)| (line[0][1] + slope * (value - values[0]) - y).abs() < 2.0));
}

#[test]
fn a_backtest_shows_its_worst_series_first_and_each_window_apart() {
    let mut broken = daily(2, 300);
    broken[260..].iter_mut().zip(noise(3, 40)).for_each(|(value, noise)| *value += 9.0 * noise);
    let data = panel(&hourly(&[("steady", &daily(1, 300)), ("broken", &broken)]), &Reading::default());
    for (step, drawn) in [(12, 4), (6, 4), (20, 4), (1, 1)] {
        let folds = Folds { windows: 4, step: Some(step), ..Folds::default() };
        let backtest = backtest(&data, &settings(Model::SeasonalNaive, 12), &folds, &()).unwrap();
        let svg = BacktestPlot::new(&backtest, &data).figure().svg();
        assert!(svg.find(">broken<").unwrap() < svg.find(">steady<").unwrap());
        assert_eq!(Vec::from_iter(forecast_lines(&svg).iter().map(Vec::len)), vec![12; 2 * drawn], "step {step}");
    }
}

#[test]
fn a_learner_shows_the_hour_at_which_its_label_peaks() {
    let event = |(index, noise): (usize, f64)| {
        let peak = (std::f64::consts::TAU * ((index % 24) as f64 - 18.0) / 24.0).cos();
        format!("{},{}\n", hour(index), 100.0 + 20.0 * peak + noise)
    };
    let events: String = noise(1, 2000).into_iter().enumerate().map(event).collect();
    let mut learner = Learner::new(foretide_events::Settings::new("spend")).unwrap();
    assert!(LearnerPlot::new(&learner).page().html().contains("has seen no events"));
    learner.learn(&table(&format!("time,spend\n{events}"))).unwrap();
    let plot = LearnerPlot::new(&learner);
    let day = &plot.facts().summary[1];
    assert!(["at 17:30.", "at 18:00.", "at 18:30."].iter().any(|peak| day.ends_with(peak)), "{day}");
    let svg = plot.figure().svg();
    assert!(["Over the day", "18:00", "Over the week", "Sun"].iter().all(|text| texts(&svg).contains(text)));
}

#[test]
fn the_extension_picks_the_format() {
    let formats = ["a.svg", "b.PNG", "c.html"].map(|name| Format::of(name.as_ref()).unwrap());
    assert_eq!(formats, [Format::Svg, Format::Png, Format::Html]);
    assert!(Format::of("d.pdf".as_ref()).unwrap_err().to_string().ends_with("end its name in .svg, .png or .html"));
}
