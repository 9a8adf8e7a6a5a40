//! Charts of any values and any text can be drawn.

use foretide_charts::{Axis, Block, Chart, Colour, Figure, Mark, Page};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const MARKUP: &str = "</script><b>&\u{1b}[2J";

#[test]
fn markup_stays_text() {
    let line = |values: Vec<f64>| Mark::line(MARKUP, Colour::Blue, values);
    let chart = Chart::new(MARKUP, Axis::numbers(MARKUP), vec![0.0, 1.0]).with_all([vec![1.0], vec![2.0]].map(line));
    let figure = Figure::new(MARKUP, MARKUP, vec![chart.clone()]);
    assert!(figure.svg().contains(">&lt;/script&gt;&lt;b&gt;&amp;\u{fffd}[2J<") && !figure.svg().contains("<b>"));
    assert!(!figure.text(80).contains("\u{1b}[2J"));
    let html = Page::new(MARKUP, MARKUP, vec![Block::Text(MARKUP.into()), Block::Chart(chart)]).html();
    assert_eq!((html.matches("</script").count(), html.matches("<b>").count()), (2, 0));
}

#[test]
fn a_terminal_shows_a_ramp_as_a_rising_line() {
    let ramp = Mark::line("", Colour::Ink, vec![0.0, 10.0]);
    let text = Figure::new("", "", vec![Chart::new("ramp", Axis::numbers(""), vec![0.0, 100.0]).with(ramp)]).text(49);
    let text = console::strip_ansi_codes(&text);
    let first_dot = |line: &str| line.chars().position(|c| ('\u{2801}'..='\u{28ff}').contains(&c));
    let starts: Vec<usize> = text.lines().filter_map(first_dot).collect();
    assert!(starts.len() == 10 && starts[9] == 9 && starts.is_sorted_by(|a, b| (3..=5).contains(&(a - b))), "{text}");
    assert!(text.contains("10.0 ┤") && text.lines().all(|line| line.chars().count() <= 49), "{text}");
}

fn any_value() -> impl Strategy<Value = f64> {
    prop_oneof![-5.0..5.0, Just(0.0), Just(f64::NAN), Just(f64::MAX), Just(f64::MIN), prop::num::f64::ANY]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

    #[test]
    fn every_point_lies_inside_the_picture(
        values in prop::collection::vec(any_value(), 0..6),
        (start, power, is_timed) in (-3e9..3e9, -3..10, any::<bool>()),
    ) {
        let positions = (0..values.len()).map(|at| start + at as f64 * 10_f64.powi(power)).collect();
        let axis = if is_timed { Axis::Time { zone: None, months: None } } else { Axis::numbers("") };
        let lows = values.iter().map(|value| value / 2.0).collect();
        let chart = Chart::new("", axis, positions).with(Mark::line("a", Colour::Ink, values.clone()));
        let figure = Figure::new("", "", vec![chart.with(Mark::band("b", Colour::Blue, lows, values))]);
        let svg = figure.svg();
        let points = svg.split("points=\"").skip(1).flat_map(|rest| rest[..rest.find('"').unwrap()].split([' ', ',']));
        for number in points.filter(|number| !number.is_empty()) {
            prop_assert!((0.0..=960.0).contains(&number.parse::<f64>().unwrap()), "{svg}");
        }
        prop_assert_eq!(figure.text(60).lines().count(), 14);
    }
}
