//! Streams whose best possible loss, or whose cycle, is known.

use foretide_events::Task;
use foretide_nn::normal;

use super::*;

fn late_log_loss(predicted: &[f64], labels: &[f64]) -> f64 {
    let losses = predicted.iter().zip(labels).skip(labels.len() / 2).map(|(p, y)| -(1.0 - y - p).abs().ln());
    losses.sum::<f64>() / labels.len().div_ceil(2) as f64
}

/// A function from settings to how far their loss is above that of the true probabilities.
fn regret(events: usize, days: f64, logit: impl Fn(&Event) -> f64) -> impl Fn(Settings) -> f64 {
    let mut truth = Vec::new();
    let events = stream(events, days, |event, rng| {
        truth.push(sigmoid(logit(event)));
        coin(logit(event), rng)
    });
    let labels = labels(&events);
    move |settings| late_log_loss(&learned(settings, &events).1, &labels) - late_log_loss(&truth, &labels)
}

#[test]
fn every_method_that_sees_the_time_beats_the_plain_one() {
    let regret = regret(30_000, 60.0, |event| event.x + [2.0, 2.0, 1.0, -1.0][event.shop] * event.wave(24.0));
    for linear in [false, true] {
        let of = |method| regret(Settings { linear: linear && method != Method::Auto, ..settings(method, "1d") });
        let [auto, fourier, plain, time_feature, pluralistic] = METHODS.map(of);
        assert!(auto < 0.01 && fourier < 0.02 && plain > 0.1, "{auto}, {fourier}, {plain}");
        assert!(time_feature < plain - 0.02 && pluralistic < 0.04, "{time_feature}, {pluralistic}");
    }
}

#[test]
fn auto_tracks_drift_that_is_not_periodic() {
    let mut rng = Rng::with_seed(3);
    let moods: Vec<f64> = (0..60).map(|_| 1.5 * f64::from(normal(&mut rng))).collect();
    let regret = regret(60_000, 60.0, |event| event.wave(24.0) + moods[event.day as usize]);
    let [auto, fourier] = [Method::Auto, Method::Fourier].map(|method| regret(settings(method, "1h")));
    assert!(auto < 0.04 && auto < 0.7 * fourier, "{auto} against {fourier}");
}

#[test]
fn auto_learns_bends_and_interactions() {
    let regret =
        regret(40_000, 20.0, |event| 4.0 * event.x.powi(2) - 1.0 + [1.5, -1.5][event.shop % 2] * event.x.signum());
    assert!(regret(settings(Method::Auto, "1d")) < 0.025);
}

#[test]
fn the_shapes_are_those_of_the_stream() {
    let weekend = |day: f64| f64::from(day % 7.0 >= 5.0);
    let events = stream(40_000, 112.0, |event, rng| {
        (50.0 + 10.0 * event.wave(24.0) + 7.0 * weekend(event.day) + f64::from(normal(rng))).to_string()
    });
    let shapes = learned(settings(Method::Auto, "1d"), &events).0.shapes();
    assert_eq!(shapes.iter().map(|shape| shape.period.to_string()).collect::<Vec<_>>(), ["1d", "1w"]);
    for (shape, days) in shapes.iter().zip([1.0, 7.0]) {
        for (point, value) in shape.values.iter().enumerate() {
            let day = days * (point as f64 + 0.5) / shape.values.len() as f64;
            let expected = 50.0 + 10.0 * (TAU * day).sin() + if days == 1.0 { 2.0 } else { 7.0 * weekend(day) };
            assert!((value - expected).abs() < 1.5, "{value} on day {day}, not {expected}");
        }
    }
}

#[test]
fn another_period_is_found_only_if_it_is_there() {
    let found = |hours: f64, strength: f64| {
        let events = stream(30_000, 60.0, |event, rng| coin(event.wave(24.0) + strength * event.wave(hours), rng));
        let periods = learned(settings(Method::Auto, "1d"), &events).0.periods();
        periods.get(2).map(|period| period.micros() as f64 / 3.6e9)
    };
    for hours in [1.5, 12.42, 60.0] {
        assert!(found(hours, 1.0).is_some_and(|found| (found / hours - 1.0).abs() < 0.002), "{:?}", found(hours, 1.0));
    }
    assert_eq!([found(5.0, 0.0), found(8.0, 1.0)], [None; 2]);

    let regret = regret(30_000, 60.0, |event| 2.0 * event.wave(12.42));
    assert!(regret(settings(Method::Auto, "1d")) < 0.02);
}

#[test]
fn the_phase_follows_the_local_clock_when_it_changes() {
    // A rush at 08:00 in New York, which moves from 13:00 to 12:00 UTC on 10 March, day 69.
    let events = stream(80 * 96, 80.0, |event, _| {
        let hour = (event.day * 24.0 + 1e-6) as i64 % 24;
        u8::from(hour == if event.day < 69.3 { 13 } else { 12 }).to_string()
    });
    let rush_after_the_change = |tz: Option<&str>| {
        let mut settings = settings(Method::Auto, "1d");
        settings.reading.tz = tz.map(String::from);
        learned(settings, &events).1[69 * 96 + 12 * 4 + 1]
    };
    assert!(rush_after_the_change(Some("America/New_York")) > 0.8 && rush_after_the_change(None) < 0.2);
}

#[test]
fn real_labels_are_learned_at_any_scale() {
    for method in [Method::Auto, Method::Fourier] {
        for (origin, unit) in [(0.0, 1e-9), (6e9, 1.0), (-3e20, 1e18)] {
            let events = stream(10_000, 40.0, |event, rng| {
                (origin + unit * (3.0 * event.wave(24.0) + 2.0 * event.x + f64::from(normal(rng)))).to_string()
            });
            let predicted = learned(settings(method, "1d"), &events).1;
            let errors = predicted.iter().zip(labels(&events)).skip(5000).map(|(p, y)| ((p - y) / unit).powi(2));
            let rmse = (errors.sum::<f64>() / 5000.0).sqrt();
            assert!(rmse < 1.1, "{method} has {rmse} times the noise at {origin}");
        }
    }
}

#[test]
fn classes_are_learned_as_they_appear() {
    let class = |event: &Event| match event.shop {
        0 if event.day > 10.0 => "None",
        _ if event.wave(24.0) > 0.0 => "tea",
        _ => "soup",
    };
    let events = stream(10_000, 40.0, |event, _| class(event).into());
    for method in [Method::Auto, Method::Fourier] {
        let (learner, _) = learned(settings(method, "1h"), &events);
        assert_eq!((learner.task(), learner.classes().len()), (Some(Task::Classes), 3));
        assert!(learner.scores().unwrap().accuracy.unwrap() > 0.9);

        let next = csv("time,shop\n2024-02-10 06:00Z,s1\n2024-02-10 18:00Z,s1\n2024-02-10 06:00Z,s0\n");
        let predictions = learner.predict(&next).unwrap();
        assert!(predictions.values().chunks(3).all(|row| (row.iter().sum::<f64>() - 1.0).abs() < 1e-9));
        let table = predictions.beside(&next);
        assert_eq!([0, 1, 2].map(|row| table.column("prediction").unwrap().text(row)), ["tea", "soup", "None"]);
    }
}

#[test]
fn the_scores_are_those_of_the_predictions() {
    let events = stream(2000, 10.0, |event, rng| coin(2.0 * event.x - 1.0, rng));
    let ((learner, predicted), labels) = (learned(settings(Method::Auto, "1h"), &events), labels(&events));
    let scores = learner.scores().unwrap();
    let loss = |of: &dyn Fn(usize) -> f64, n: usize| {
        (0..n).map(|i| -(1.0 - labels[i] - of(i)).abs().ln()).sum::<f64>() / n as f64
    };
    let share = labels.iter().sum::<f64>() / 2000.0;
    assert!((scores.loss - loss(&|i| predicted[i], 2000)).abs() < 1e-9);
    assert!((scores.constant_loss - loss(&|_| share, 2000)).abs() < 1e-9);

    let [negatives, positives] =
        [0.0, 1.0].map(|y| (0..2000).filter(|&i| labels[i] == y).map(|i| predicted[i]).collect::<Vec<_>>());
    let ordered: f64 =
        positives.iter().flat_map(|p| negatives.iter().map(move |n| f64::from(p > n) + f64::from(p == n) / 2.0)).sum();
    assert!((scores.auc.unwrap() - ordered / (positives.len() * negatives.len()) as f64).abs() < 1e-3);

    assert_eq!(learner.history().len(), 250);
    for point in learner.history() {
        assert!((point.loss - loss(&|i| predicted[i], point.events as usize)).abs() < 1e-9);
    }
}

/// Clicks of 100 users on 40 items, with a hidden taste that `lasts` or that turns round at night.
fn clicks(lasts: bool) -> (Table, Vec<f64>) {
    let mut rng = Rng::with_seed(3);
    let [users, items] = [100, 40].map(|ids| Vec::from_iter((0..ids).map(|_| [(); 2].map(|()| normal(&mut rng)))));
    let (mut text, mut chances) = (String::from("time,user,item,y\n"), Vec::new());
    for time in (0..40_000).map(|event| START + 60 * event) {
        let (user, item) = (rng.usize(..100), rng.usize(..40));
        let taste = f64::from(users[user][0] * items[item][0] + users[user][1] * items[item][1]);
        let logit = 1.5 * taste * if lasts { 1.0 } else { (TAU * time as f64 / 86_400.0).sin() };
        text += &format!("{time},{user},i{item},{}\n", coin(logit, &mut rng));
        chances.push(sigmoid(logit));
    }
    (csv(&text), chances)
}

#[test]
fn tastes_are_found_whether_they_last_or_follow_the_day() {
    for lasts in [true, false] {
        let (events, chances) = clicks(lasts);
        let (_, predicted) = learned(settings(Method::Auto, ""), &events);
        let late = || predicted.iter().zip(&chances).skip(30_000);
        let missed: f64 = late().map(|(ours, chance)| (ours - chance).powi(2)).sum();
        let hidden: f64 = late().map(|(_, chance)| (chance - 0.5).powi(2)).sum();
        assert!(missed < 0.25 * hidden, "{missed} of {hidden}");
    }
}

#[test]
fn the_stale_score_is_that_of_a_copy_saved_each_midnight() {
    let events = stream(6000, 12.0, |event, rng| coin(3.0 * event.wave(53.0) + event.x, rng));
    for method in METHODS {
        let mut learner = Learner::new(settings(method, "")).unwrap();
        let mut excess = 0.0;
        for day in 0..12 {
            let today = events.select(500 * day..500 * (day + 1));
            let stale = learner.predict(&today).unwrap();
            let fresh = learner.learn(&today).unwrap();
            let [stale, fresh] = [stale, fresh].map(|predicted| {
                -predicted.values().iter().zip(labels(&today)).map(|(p, y)| (1.0 - y - p).abs().ln()).sum::<f64>()
            });
            excess += if day == 0 { 0.0 } else { (stale - fresh) / 5500.0 };
        }
        let scores = learner.scores().unwrap();
        assert!((scores.stale.unwrap().loss - scores.loss - excess).abs() < 0.01, "{method}: {scores}, not {excess}");
        assert_eq!(learned(settings(method, "1d"), &events).0.scores().unwrap().stale, None);
    }
}

#[test]
fn a_feature_that_gives_the_label_away_is_named_but_a_strong_one_is_not() {
    let named = |label: &mut dyn FnMut(&Event, &mut Rng) -> String| {
        learned(settings(Method::Auto, ""), &stream(5000, 5.0, label)).0.scores().unwrap().giveaways
    };
    assert_eq!(named(&mut |event, _| u8::from(event.x > 0.95).to_string()), ["x"]);
    assert_eq!(named(&mut |event, _| ["a", "b", "a", "c"][event.shop].into()), ["shop"]);
    assert_eq!(named(&mut |event, _| (3.0 * event.x).to_string()), ["x"]);
    assert_eq!(named(&mut |event, rng| coin(8.0 * event.x, rng)), [""; 0]);
    assert_eq!(named(&mut |event, rng| (event.x + 0.2 * f64::from(normal(rng))).to_string()), [""; 0]);
}

#[test]
fn a_deeper_network_carries_the_fourier_head_too() {
    let events = stream(20_000, 20.0, |event, rng| coin(3.0 * event.wave(24.0) * event.x, rng));
    let scores = learned(Settings { layers: 3, ..settings(Method::Fourier, "") }, &events).0.scores().unwrap();
    assert!(scores.loss < 0.9 * scores.constant_loss, "{scores}");
}
