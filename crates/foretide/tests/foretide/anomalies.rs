//! Rows that surprise.

use foretide::{Anomalies, Model, Monitor, Settings, USUAL_THRESHOLD, anomalies};

use crate::support::*;

fn judged(value: impl Fn(usize, usize) -> f64) -> Anomalies {
    let settings = Settings { horizon: Some(24), effort: 0.2, ..Settings::default() };
    anomalies(panel(&rows(0..1, 0..2000, value)), &settings, USUAL_THRESHOLD, &()).unwrap()
}

fn raised(anomalies: &Anomalies) -> Vec<usize> {
    anomalies.series()[0].rows.iter().filter(|row| row.is_anomaly).map(|row| step_of(row.step)).collect()
}

#[test]
fn ordinary_rows_and_rare_sales_raise_nothing() {
    assert_eq!(raised(&judged(daily)), [0; 0]);
    assert_eq!(raised(&judged(|_, step| f64::from(noise(0, step) > 2.2))), [0; 0]);
}

#[test]
fn a_spike_is_raised_each_time_and_leaves_no_echo() {
    let spikes = [1000, 1024, 1048, 1500];
    let found = judged(|_, step| {
        daily(0, step) + if spikes.contains(&step) { 15.0 } else { 0.0 } * if step == 1500 { 500.0 } else { 1.0 }
    });
    assert_eq!(raised(&found), spikes);
}

#[test]
fn a_lasting_shift_and_a_slow_drift_are_raised_but_do_not_flood() {
    let shift = raised(&judged(|_, step| daily(0, step) + if step >= 1000 { 30.0 } else { 0.0 }));
    assert!(shift.starts_with(&[1000, 1001, 1002]) && shift.len() <= 6, "{shift:?}");
    let drift = raised(&judged(|_, step| daily(0, step) + 0.5 * step.saturating_sub(1000).min(200) as f64));
    assert!((1000..1060).contains(&drift[0]) && drift.len() <= 12, "{drift:?}");
}

#[test]
fn no_later_row_changes_a_judgement() {
    let [plain, changed] =
        [1.0, 9.0].map(|factor| judged(|_, step| daily(0, step) * if step >= 900 { factor } else { 1.0 }));
    assert_eq!(plain.series()[0].rows[..400], changed.series()[0].rows[..400]);
}

#[test]
fn a_saved_model_judges_only_later_rows_and_stays_as_it_was() {
    let model = fit(&rows(0..2, 0..300, daily), &quick(Model::Ridge));
    let before = outlook(&model);
    let value = |series, step| match (series, step) {
        (0, 310..320) => f64::NAN,
        (1, 330) => 0.0,
        _ => daily(series, step),
    };
    let judge =
        |steps| model.anomalies(model.read(Some(&rows(0..3, steps, value)), None, &()).unwrap(), USUAL_THRESHOLD, &());
    let found = judge(290..350).unwrap();
    assert_eq!(Vec::from_iter(found.series().iter().map(|series| series.rows.len())), [40, 50, 48]);
    assert_mentions(found.summary(), &["found 1 anomaly in 138"]);
    assert_eq!(outlook(&model), before);

    let old = model.read(Some(&rows(0..2, 0..300, daily)), None, &()).unwrap();
    assert_mentions(model.anomalies(old, USUAL_THRESHOLD, &()).unwrap_err(), &["give it later ones"]);
}

#[test]
fn a_spike_that_is_corrected_is_read_as_corrected() {
    let [spiked, corrected] = [500.0, 26.0].map(|odd| move |_, step| if step == 300 { odd } else { daily(0, step) });
    let mut model = fit(&rows(0..1, 0..300, daily), &Settings { mask: false, ..usual(Model::Naive) });
    let mut monitor = Monitor::default();
    let mut follow = |table: &foretide::Table| {
        let panel = model.read(Some(table), None, &()).unwrap();
        monitor.follow(&mut model, panel, USUAL_THRESHOLD, &()).unwrap()
    };
    assert!(follow(&rows(0..1, 300..301, spiked))[0].rows[0].is_anomaly);
    follow(&rows(0..1, 300..301, corrected));
    let next = follow(&rows(0..1, 301..302, |_, _| 26.0))[0].rows[0];
    assert_close(&[next.expected.median], &[26.0], 1e-3, "the naive forecast repeats the correction");
}
