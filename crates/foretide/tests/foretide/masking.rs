//! Error codes spoil no model, and real peaks are not taken for them.

use std::sync::Mutex;

use foretide::{Forecaster, Model, Panel, Reading, Settings};

use crate::support::*;

const CODE: f64 = 2_147_483_647.0;

fn coded(steps: std::ops::Range<usize>) -> impl Fn(usize, usize) -> f64 {
    move |series, step| if steps.contains(&step) { CODE } else { daily(series, step) }
}

#[test]
fn a_run_of_codes_of_any_length_is_forgotten() {
    for length in [1, 3, 10, 40] {
        let mut streamed = fit(&rows(0..2, 0..400, daily), &quick(Model::Auto));
        update(&mut streamed, &rows(0..2, 400..520, coded(420..420 + length)));
        let fitted = fit(&rows(0..2, 0..520, coded(420..420 + length)), &quick(Model::Auto));
        for model in [streamed, fitted] {
            assert!(miss(&model, daily) < 2.0, "{length}: {}", miss(&model, daily));
        }
    }
}

#[test]
fn a_correction_mends_a_wrong_level_that_was_believed() {
    let (mut model, thousandfold) = (fit(&rows(0..1, 0..400, daily), &quick(Model::Auto)), |s, t| 1e3 * daily(s, t));
    update(&mut model, &rows(0..1, 400..460, thousandfold));
    assert!(miss(&model, daily) > 1e3);
    assert_eq!(update(&mut model, &rows(0..1, 400..470, daily)).mended, 60);
    assert!(miss(&model, daily) < 2.5, "{}", miss(&model, daily));
}

#[test]
fn peaks_of_one_size_are_believed_but_a_code_at_odd_times_is_not() {
    for (spread, masked) in [(100.0, 0), (0.0, 5)] {
        let is_peak = |step| [410, 425, 490, 520, 640].contains(&step);
        let spiked = |series, step| if is_peak(step) { 9999.0 + spread * noise(0, step) } else { daily(series, step) };
        let mut model = fit(&rows(0..1, 0..400, daily), &usual(Model::Naive));
        assert_eq!(update(&mut model, &rows(0..1, 400..700, spiked)).wild, masked);
    }
}

#[test]
fn a_peak_that_a_covariate_marks_is_real() {
    let is_due = |step| [50, 95, 230, 260].contains(&step);
    let mut table = rows(0..1, 0..300, |series, step| if is_due(step) { 2000.0 } else { daily(series, step) });
    table.push_numbers("due", (0..300).map(|step| f64::from(is_due(step))).collect());
    for (known, is_masked) in [(vec!["due".into()], false), (vec![], true)] {
        let (reading, notes) = (Reading { target: vec!["y".into()], known, ..Reading::default() }, Mutex::default());
        let panel = Panel::from_table(&table, None, &reading, &mut Vec::new()).unwrap();
        Forecaster::fit(panel, &usual(Model::Naive), &notes).unwrap();
        assert_eq!(notes.into_inner().unwrap().concat().contains("masked"), is_masked);
    }
}

#[test]
fn a_masked_value_is_named_and_masking_can_be_turned_off() {
    let (table, notes) = (rows(1..2, 0..100, coded(99..100)), Mutex::default());
    let model = Forecaster::fit(panel(&table), &usual(Model::Naive), &notes).unwrap();
    assert_mentions(notes.into_inner().unwrap().concat(), &["2147483647 in s1 at 2024-01-05T03:00", "`mask`"]);
    assert!(outlook(&model)[0] < 100.0);
    let unmasked = fit(&table, &Settings { mask: false, ..usual(Model::Naive) });
    assert_close(&outlook(&unmasked)[..1], &[CODE], 1e3, "unmasked");
}
