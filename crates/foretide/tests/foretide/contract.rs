//! What every model must do. A new model is tested here as soon as it is listed. Gradients are checked beside the
//! networks, where the weights are in reach.

use foretide::{Model, Point, Request, Settings};

use crate::support::*;

fn every_model() -> impl Iterator<Item = Settings> {
    Model::ALL.iter().copied().map(quick).chain([with_pretrained()])
}

#[test]
fn awkward_series_get_finite_ordered_forecasts_of_the_right_shape() {
    type Values = fn(usize, usize) -> f64;
    let kinds: [(&str, Values); 6] = [
        ("tiny", |series, step| 1e-200 * daily(series, step)),
        ("huge", |series, step| 1e200 * daily(series, step)),
        ("negative", |series, step| -daily(series, step)),
        ("gappy", |series, step| if (step + series) % 11 < 3 { f64::NAN } else { daily(series, step) }),
        ("with a long gap", |series, step| if (100..170).contains(&step) { f64::NAN } else { daily(series, step) }),
        ("mostly zero", |series, step| (2.0 * noise(series, step) - 2.0).max(0.0).round()),
    ];
    let medians = Request { point: Point::Median, ..Request::levels(&[95.0, 50.0]) };
    for settings in every_model() {
        for (kind, value) in kinds {
            let forecast = fit(&rows(0..2, 0..240, value), &settings).forecast_with(&medians).unwrap();
            let ([narrow, wide], values) = (forecast.bands(), forecast.values()) else { panic!("two levels") };
            assert_eq!(values.len(), 2 * HORIZON);
            for (row, &value) in values.iter().enumerate() {
                let ladder = [wide.low[row], narrow.low[row], value, narrow.high[row], wide.high[row]];
                assert!(ladder.is_sorted() && ladder.iter().all(|x| x.is_finite()), "{} {kind}", settings.model);
                assert!(kind == "negative" || ladder[0] >= 0.0, "{} {kind}: {ladder:?}", settings.model);
            }
        }
    }
}

#[test]
fn a_constant_series_forecasts_its_constant_to_the_last_digit() {
    let value = |series, step| [6_779_547_060.56, 0.0, daily(series, step)][series];
    for settings in every_model() {
        let forecast = fit(&rows(0..3, 0..200, value), &settings).forecast(&[]).unwrap();
        assert_eq!(forecast.values()[..2 * HORIZON], [[6_779_547_060.56; HORIZON], [0.0; HORIZON]].concat());
    }
}

#[test]
fn a_change_of_units_changes_only_the_units() {
    for settings in every_model() {
        let [plain, moved] = [1.0, 1024.0].map(|factor| {
            let model = fit(&rows(0..2, 0..200, |series, step| factor * daily(series, step)), &settings);
            Vec::from_iter(outlook(&model).iter().map(|value| value / factor))
        });
        assert_close(&plain, &moved, 1e-3, settings.model);
    }
}

#[test]
fn forecasts_line_up_with_their_time_stamps() {
    // A slip of one step along this sawtooth would be an error of 1 on its ramps, and of 23 at its drop.
    let ramps = |_, step| (step % 24) as f64;
    let can_follow =
        |settings: &Settings| ![Model::Naive, Model::Tsb].contains(&settings.model) && settings.pretrained.is_none();
    for settings in every_model().filter(can_follow) {
        let settings = match settings.model.is_network() {
            true => Settings { effort: 1.0, ..settings }.with("epochs", 12).with("rate", 0.01).with("loss", "squared"),
            false => settings,
        };
        let model = fit(&rows(0..1, 0..500, ramps), &settings);
        let [early, exact, late] = [0, 1, 2].map(|slip| miss(&model, |series, step| ramps(series, step + slip - 1)));
        assert!(2.0 * exact < early.min(late), "{}: {early} {exact} {late}", settings.model);
        assert_eq!(model.forecast(&[]).unwrap().table().unwrap().columns()[1].text(0).replace(' ', "T"), hour(500));
    }
}

#[test]
fn the_seed_fixes_the_result_and_saving_changes_nothing() {
    let table = rows(0..3, 0..200, daily);
    for settings in every_model() {
        let model = fit(&table, &settings);
        assert_eq!(outlook(&model), outlook(&fit(&table, &settings)), "{}", settings.model);
        assert_eq!(outlook(&model), outlook(&reloaded(&model)), "{}", settings.model);
        if settings.model.is_network() {
            assert_ne!(outlook(&model), outlook(&fit(&table, &Settings { seed: 1, ..settings })));
        }
    }
}

#[test]
fn a_series_forecasts_the_same_alone_as_among_others() {
    for settings in every_model() {
        let model = fit(&rows(0..5, 0..200, daily), &settings);
        let together = model.forecast(&[]).unwrap();
        for (number, expected) in together.values().chunks(HORIZON).enumerate() {
            assert_close(model.forecast_series(&[number], &[]).unwrap().values(), expected, 1e-4, settings.model);
        }
    }
}

#[test]
fn short_and_late_series_do_not_fail_the_panel() {
    let value = |series, step| if step < [0, 120, 197, 199][series] { f64::NAN } else { daily(series, step) };
    for settings in every_model() {
        let forecast = fit(&rows(0..4, 0..200, value), &settings).forecast(&[80.0]).unwrap();
        assert_eq!(forecast.origins().len(), 4);
        assert_close(&forecast.values()[2 * HORIZON..3 * HORIZON], &[60.0; HORIZON], 25.0, settings.model);
        assert_close(&forecast.values()[3 * HORIZON..], &[daily(3, 199); HORIZON], 1e-3, settings.model);
    }
}

#[test]
fn auto_answers_for_any_length_and_horizon() {
    for (length, horizon) in [2, 3, 5, 9, 17, 40, 90, 170].into_iter().flat_map(|n| [1, 7, 200].map(|h| (n, h))) {
        let model = fit(&rows(0..2, 0..length, daily), &Settings { horizon: Some(horizon), ..quick(Model::Auto) });
        assert!(outlook(&model).iter().all(|value| value.is_finite()), "{length} rows, horizon {horizon}");
    }
}

#[test]
fn threads_can_share_a_model() {
    let model = fit(&rows(0..2, 0..200, daily), &quick(Model::Auto));
    assert_eq!(std::thread::scope(|scope| scope.spawn(|| outlook(&model)).join().unwrap()), outlook(&model));
}
