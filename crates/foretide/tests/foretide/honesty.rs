//! No forecast sees the future, and a stream's result does not depend on how it was cut or where it was saved.

use foretide::{Folds, Model, Panel, Reading, Settings, backtest};
use proptest::prelude::*;

use crate::support::*;

const FITTED: usize = 200;
/// Long enough for replay to begin and for the running ridges to be solved several times.
const STREAMED: usize = 60;

/// Two series with a known and a past covariate. The values and the past covariate of one are multiplied from the
/// `border` on, and its known covariate from a horizon later.
fn changed_from(border: usize, series: usize, factor: f64, length: usize) -> Panel {
    let factor = |s, step, from| if s == series && step >= from { factor } else { 1.0 };
    let column =
        |value: &dyn Fn(usize, usize) -> f64| Vec::from_iter((0..2 * length).map(|row| value(row % 2, row / 2)));
    let mut table = rows(0..2, 0..length, |s, step| (daily(s, step) + noise(s + 2, step)) * factor(s, step, border));
    table.push_numbers("price", column(&|s, step| noise(s + 2, step) * factor(s, step, border + HORIZON)));
    table.push_numbers("visits", column(&|s, step| noise(s + 4, step) * factor(s, step, border)));
    let reading = Reading { known: vec!["price".into()], past: vec!["visits".into()], ..Reading::default() };
    Panel::from_table(&table, None, &reading, &mut Vec::new()).unwrap()
}

proptest! {
    #![proptest_config(seeded(2))]

    #[test]
    fn changing_the_future_changes_no_earlier_forecast(kept in 1..8_usize, series in 0..2_usize, factor in -80.0..80.0_f64) {
        let (windows, border) = (8, FITTED + (kept - 1) * HORIZON);
        // Totals are read from the paths.
        let folds = Folds { windows, levels: vec![80.0], cumulative: kept % 2 == 0, ..Folds::default() };
        for settings in every_pairing() {
            let earlier = |factor: f64| {
                let panel = changed_from(border, series, factor, FITTED + windows * HORIZON);
                let all = numbers(&backtest(&panel, &settings, &folds, &()).unwrap().forecasts()[0]);
                Vec::from_iter(all.chunks(windows * HORIZON).flat_map(|run| run[..kept * HORIZON].to_vec()))
            };
            prop_assert_eq!(earlier(1.0), earlier(factor), "{} with {}", settings.model, settings.learner);
        }
    }

    #[test]
    fn any_chunking_and_any_reloading_give_the_same_forecasts(
        mut cuts in prop::collection::vec(1..3 * STREAMED, 4),
        gap in FITTED + 1..FITTED + STREAMED - 4,
    ) {
        // One series has a gap, and another joins.
        let value = |s, step| if s == 1 && (gap..gap + 3).contains(&step) { f64::NAN } else { daily(s, step) };
        let value = |s, step| if s == 2 && step < gap { f64::NAN } else { value(s, step) };
        let (past, stream) = (rows(0..2, 0..FITTED, daily), rows(0..3, FITTED..FITTED + STREAMED, value));
        cuts.extend([0, stream.rows()]);
        cuts.sort_unstable();
        cuts.dedup();
        for settings in every_pairing() {
            let mut whole = fit(&past, &settings);
            let mut cut = whole.clone();
            update(&mut whole, &stream);
            for piece in cuts.windows(2) {
                cut = reloaded(&cut);
                update(&mut cut, &stream.slice(piece[0]..piece[1]));
            }
            prop_assert_eq!(outlook(&whole), outlook(&cut), "{} with {}", settings.model, settings.learner);
            prop_assert_eq!(whole.scoreboard().total(), cut.scoreboard().total());
        }
    }
}

#[test]
fn a_backtest_equals_fitting_and_updating_by_hand() {
    let (settings, folds) = (quick(Model::Auto), Folds { windows: 5, ..Folds::default() });
    let replayed = backtest(&panel(&rows(0..1, 0..FITTED + 5 * HORIZON, daily)), &settings, &folds, &()).unwrap();
    let mut model = fit(&rows(0..1, 0..FITTED, daily), &settings);
    for (window, expected) in replayed.forecasts()[0].values().chunks(HORIZON).enumerate() {
        assert_eq!(model.forecast(&[]).unwrap().values(), expected);
        update(&mut model, &rows(0..1, FITTED + window * HORIZON..FITTED + (window + 1) * HORIZON, daily));
    }
}

#[test]
fn a_series_that_ends_early_is_not_backtested_with_the_later_rows_of_another() {
    let forecasts_of_the_short_one = |factor: f64| {
        let value = |series, step| daily(series, step) * if step >= 294 { factor } else { 1.0 };
        let mut panel = panel(&rows(0..2, 0..400, value));
        panel.series[0].values.truncate(300);
        let settings = Settings { effort: 0.1, ..quick(Model::Auto) };
        backtest(&panel, &settings, &Folds::default(), &()).unwrap().forecasts()[0].values()[..HORIZON].to_vec()
    };
    assert_eq!(forecasts_of_the_short_one(1.0), forecasts_of_the_short_one(-3.0));
}

#[test]
fn a_cut_just_after_a_blank_row_changes_no_correction() {
    let led = |series, step| if (series, step) == (1, 400) { f64::NAN } else { daily(0, step + series) };
    let mut whole = fit(&rows(0..2, 0..FITTED, led), &Settings { horizon: Some(1), ..quick(Model::Auto) });
    let mut cut = whole.clone();
    update(&mut whole, &rows(0..2, FITTED..420, led));
    [FITTED..401, 401..420].into_iter().for_each(|steps| _ = update(&mut cut, &rows(0..2, steps, led)));
    assert_eq!(outlook(&whole), outlook(&cut));
}
