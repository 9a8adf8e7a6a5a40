//! What holds for every method and every kind of label.

use foretide_events::Task;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const EVENTS: usize = 1200;

/// From `altered` on, the labels are others.
fn events(task: Task, altered: usize) -> Table {
    let mut index = 0;
    stream(EVENTS, 10.0, |event, rng| {
        index += 1;
        let logit = event.x + 2.0 * event.wave(5.0) + rng.f64() + if index > altered { 50.0 } else { 0.0 };
        match task {
            Task::Binary => coin(logit, rng),
            Task::Classes => format!("c{}", logit.abs() as u8 % 3),
            Task::Real => logit.to_string(),
        }
    })
}

fn any_settings() -> impl Strategy<Value = Settings> {
    let (tasks, blocks) = (vec![Task::Binary, Task::Classes, Task::Real], vec!["", "1h", "1d"]);
    (prop::sample::select(&METHODS[..]), prop::sample::select(tasks), prop::sample::select(blocks), any::<bool>())
        .prop_map(|(method, task, block, linear)| Settings {
            task: Some(task),
            linear: linear && method != Method::Auto,
            ..settings(method, block)
        })
}

/// The predictions as they would be written.
fn written(learner: &mut Learner, events: &Table) -> Vec<u8> {
    let mut text = Vec::new();
    learner.learn(events).unwrap().beside(events).write_csv_rows(&mut text).unwrap();
    text
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn cutting_saving_and_predicting_change_nothing(settings in any_settings(), cuts in prop::collection::vec(0..EVENTS, 0..5)) {
        let events = events(settings.task.unwrap(), EVENTS);
        let [mut whole, mut cut] = [(); 2].map(|()| Learner::new(settings.clone()).unwrap());
        let mut cuts = [&[0, 1, EVENTS], &cuts[..]].concat();
        cuts.sort_unstable();
        let mut pieces = Vec::new();
        for ends in cuts.windows(2) {
            cut.predict(&events.slice(0..3)).unwrap();
            pieces.extend(written(&mut cut, &events.slice(ends[0]..ends[1])));
            cut = Learner::from_bytes(&cut.to_bytes().unwrap()).unwrap();
        }
        prop_assert!(written(&mut whole, &events) == pieces);
        prop_assert!(whole.to_bytes().unwrap() == cut.to_bytes().unwrap());
    }

    #[test]
    fn a_block_is_predicted_without_its_own_labels(settings in any_settings(), day in 0..10_usize) {
        let (task, first) = (settings.task.unwrap(), day * EVENTS / 10);
        let settings = Settings { update_every: "1d".parse().ok(), ..settings };
        let [honest, altered] = [EVENTS, first].map(|altered| {
            let events = events(task, altered).slice(0..first + EVENTS / 10);
            let table = Learner::new(settings.clone()).unwrap().learn(&events).unwrap().beside(&events);
            let last = table.columns().last().unwrap();
            (0..table.rows()).map(|row| last.text(row).into_owned()).collect::<Vec<_>>()
        });
        prop_assert_eq!(honest, altered);
    }
}

#[test]
fn predict_gives_what_learning_the_next_event_reports() {
    // Learning an event first takes its numbers into their scale, so these have none.
    let events = events(Task::Binary, EVENTS);
    for method in METHODS.into_iter().filter(|&method| method != Method::Pluralistic) {
        let settings = Settings { ignore: vec!["x".into()], linear: method != Method::Auto, ..settings(method, "") };
        let (mut learner, _) = learned(settings, &events.slice(0..EVENTS - 1));
        let last = events.slice(EVENTS - 1..EVENTS);
        let [before, during] = [learner.predict(&last), learner.learn(&last)].map(|made| made.unwrap().values()[0]);
        assert!((before - during).abs() < 1e-5, "{method}: {before} and {during}");
    }
}

#[test]
fn a_table_of_many_ids_resumes_exactly_and_stops_growing() {
    let row = |i: i64| format!("{},u{i},{}\n", START + i / 1000, i % 2);
    let events = csv(&["time,user,y\n".into()].into_iter().chain((0..900_000).map(row)).collect::<String>());
    let (mut learner, _) = learned(Settings { bits: 16, ..Settings::new("y") }, &events.slice(0..400_000));
    let saved = learner.to_bytes().unwrap();
    let rest = events.slice(400_000..900_000);
    assert!(Learner::from_bytes(&saved).unwrap().learn(&rest).unwrap() == learner.learn(&rest).unwrap());
    assert!(learner.to_bytes().unwrap().len() < saved.len() * 101 / 100);
}

#[test]
fn a_stream_gives_what_one_table_does() {
    let events = events(Task::Classes, EVENTS);
    let [mut whole, mut streamed] = [(); 2].map(|()| Learner::new(settings(Method::Auto, "1h")).unwrap());
    let tables = (0..EVENTS).step_by(70).map(|first| Ok(events.slice(first..first + 70)));
    let mut text = Vec::new();
    streamed.learn_stream(tables, |scored| Table::gather(scored)).unwrap().write_csv_rows(&mut text).unwrap();
    assert!(text == written(&mut whole, &events));
}

#[test]
fn a_constant_feature_that_starts_to_move_does_no_harm() {
    let row = |i: i64| {
        format!("{},{},{}\n", START + 60 * i, if i < 3000 { 1.0 } else { 1e300 / i as f64 }, u8::from(i % 10 == 0))
    };
    let events = csv(&["time,x,y\n".into()].into_iter().chain((0..4000).map(row)).collect::<String>());
    for method in METHODS {
        let scores = learned(settings(method, ""), &events).0.scores().unwrap();
        assert!(scores.loss < 1.2 * scores.constant_loss, "{method}: {scores}");
    }
}

#[test]
fn a_rate_that_diverges_is_reported() {
    let mut learner =
        Learner::new(Settings { linear: true, rate: Some(1.0), ..settings(Method::Fourier, "") }).unwrap();
    assert_eq!(learner.learn(&events(Task::Real, EVENTS)).unwrap_err().kind(), foretide_data::ErrorKind::Diverged);
}

#[test]
fn a_stale_copy_knows_nothing_of_todays_labels() {
    let jump = 100.0;
    let events = stream(2000, 2.0, |event, rng| (rng.f64() + if event.day < 1.0 { 0.0 } else { jump }).to_string());
    let stale = learned(settings(Method::Plain, ""), &events).0.scores().unwrap().stale.unwrap();
    assert!(stale.loss > 0.9 * jump, "{stale:?}");
}
