//! How events and settings are read, and what is refused.

use foretide_data::Value;
use foretide_events::Task;

use super::*;

const FIRST: &str = "time,shop,y\n2024-01-05 10:00,a,1\n2024-01-05 11:00,b,0\n";

fn predictions(text: &str) -> Vec<f64> {
    learned(Settings::new("y"), &csv(text)).1
}

#[test]
fn a_faulty_table_is_named_by_its_line_and_teaches_nothing() {
    let (mut learner, _) = learned(Settings::new("y"), &csv(FIRST));
    let before = learner.to_bytes().unwrap();
    for (row, expected) in [
        ("2024-01-05 13:00,a,", "line 3: column \"y\" has no label"),
        ("2024-01-05 13:00,a,maybe", "line 3: the label \"maybe\" in column \"y\" is not 0 or 1"),
        ("2024-01-05 13:00,a,2", "line 3: the label \"2\""),
        ("soon,a,1", "line 3: \"soon\" in column \"time\" is not a time"),
        ("2024-01-04 11:00,a,1", "line 3: this event is 25.0 hours before that on line 2"),
    ] {
        let table = csv(&format!("time,shop,y\n2024-01-05 12:00,a,1\n{row}\n"));
        assert!(learner.check(&table).is_err());
        let message = learner.learn(&table).unwrap_err().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
    let message = learner.learn(&csv("time,size,y\n2024-01-05 12:00,3,1\n")).unwrap_err().to_string();
    assert!(message.contains("\"size\" was not among the first events"), "{message}");
    assert!(learner.to_bytes().unwrap() == before);
}

#[test]
fn late_events_unseen_categories_and_missing_features_are_fine() {
    let (mut learner, _) = learned(Settings::new("y"), &csv(FIRST));
    learner.learn(&csv("time,shop,y\n2024-01-04 11:00,c,1\n2024-01-05 09:00,,0\n")).unwrap();
    let [empty, absent] =
        ["time,shop\n2030-01-01,NA\n", "time,other\n2030-01-01,1\n"].map(|text| learner.predict(&csv(text)).unwrap());
    assert_eq!(empty, absent);
    assert_eq!(learner.scores().unwrap().events, 4);
}

#[test]
fn single_events_give_what_a_table_does() {
    let (whole, expected) = learned(Settings::new("y"), &csv(FIRST));
    let mut single = Learner::new(Settings::new("y")).unwrap();
    let event = |time, shop, y| [("time", Value::Text(time)), ("shop", Value::Text(shop)), ("y", Value::Number(y))];
    let events = [event("2024-01-05 10:00", "a", 1.0), event("2024-01-05 11:00", "b", 0.0)];
    assert_eq!(expected, events.map(|event| single.learn_one(&event).unwrap().values()[0]));
    assert_eq!(single.predict_one(&events[1][..2]).unwrap(), whole.predict(&csv(FIRST).slice(1..2)).unwrap());
}

#[test]
fn text_among_numbers_is_pointed_out() {
    let events = csv("time,x,z,y\n2024-01-05,1,2,1\n2024-01-06,about 3,n/a,0\n");
    assert_eq!(learned(Settings::new("y"), &events).0.mixed_features(), ["x"]);
}

#[test]
fn the_task_is_that_of_most_labels() {
    let task = |labels: [&str; 3]| {
        let rows: String = labels.iter().map(|label| format!("2024-01-05,{label}\n")).collect();
        let mut learner = Learner::new(Settings::new("y")).unwrap();
        learner.learn(&csv(&format!("time,y\n{rows}"))).ok().and(learner.task())
    };
    assert_eq!([["0", "1.0", "1"], ["yes", "No", "TRUE"], ["-1", "1", "1"]].map(task), [Some(Task::Binary); 3]);
    assert_eq!([["0", "1", "2"], ["-1", "0", "1"]].map(task), [Some(Task::Real); 2]);
    assert_eq!([["cat", "dog", "1"], ["0", "1", "oops"]].map(task), [Some(Task::Classes), None]);
}

#[test]
fn spellings_do_not_matter() {
    let clean = "time,user_id,x,y\n2024-01-25 10:00,12,1200.5,1\n2024-01-25 11:00,7,,0\n2024-01-25 12:00,12,-3,1\n";
    let local =
        "Time;user_id;x;Y\n25.01.2024 10:00;12.0;1.200,5;yes\n25.01.2024 11:00; 7;n/a;no\n25.01.2024 12:00;12;-3;yes\n";
    assert_eq!(predictions(clean), predictions(local));
    assert_eq!(predictions(clean), predictions(&clean.replace('\n', ",\n")));
    let mut typed = Vec::new();
    csv(clean).write_as(Format::Parquet, &mut typed).unwrap();
    assert_eq!(predictions(clean), learned(Settings::new("y"), &Table::from_bytes(&typed, Format::Parquet).unwrap()).1);
}

#[test]
fn later_events_may_use_the_other_decimal_mark() {
    let (learner, _) =
        learned(Settings::new("y"), &csv("time,x,y\n2024-01-05,1.5,1\n2024-01-06,9.5,0\n2024-01-07,2.5,1\n"));
    let [point, comma] =
        ["time,x\n2024-01-08,9.5\n", "time;x\n2024-01-08;9,5\n"].map(|text| learner.predict(&csv(text)));
    assert_eq!(point.unwrap(), comma.unwrap());
}

#[test]
fn an_earlier_prediction_does_not_pass_for_the_new_one() {
    let scored = csv("time,shop,prediction\n2024-01-06,a,7\n");
    let again = learned(Settings::new("y"), &csv(FIRST)).0.predict(&scored).unwrap().beside(&scored);
    assert_eq!(again.column("prediction_old").unwrap().text(0), "7");
    assert!(again.column("prediction").unwrap().text(0).starts_with("0."));
}

#[test]
fn offsets_give_the_local_clock_as_a_zone_would() {
    let text = "time,y\n2024-03-09T08:00-05:00,1\n2024-03-09T20:00-05:00,0\n2024-03-10T08:00-04:00,1\n";
    let mut settings = Settings::new("y");
    settings.reading.tz = Some("America/New_York".into());
    assert_eq!(predictions(text), learned(settings, &csv(text)).1);
}

#[test]
fn long_ids_stay_distinct() {
    let row = |i: u64| format!("{i},{},{}\n", 9_007_199_254_740_992 + i % 2, i % 2);
    let events = csv(&["t,account,y\n".into()].into_iter().chain((0..200).map(row)).collect::<String>());
    assert!(learned(Settings::new("y"), &events).0.scores().unwrap().auc.unwrap() > 0.95);
}

#[test]
fn wrong_settings_are_explained() {
    let refusal = |key: &str, value: &str| {
        let mut settings = Settings::new("y");
        settings.set(key, value).and_then(|()| Learner::new(settings)).unwrap_err().to_string()
    };
    assert_eq!(refusal("bits", "40"), "bits must be from 8 to 26, not 40");
    assert!(refusal("rate", "0.1").starts_with("method auto has no setting rate"));
    assert!(refusal("speed", "1").contains("the settings are \"bits\""));
    let message = Learner::new(Settings::new("z")).unwrap().learn(&csv(FIRST)).unwrap_err().to_string();
    assert!(message.contains("no column \"z\"; the columns are"), "{message}");
}

#[test]
fn too_many_classes_are_refused() {
    let rows: String = (0..70).map(|class| format!("2024-01-05,c{class}\n")).collect();
    let message = Learner::new(Settings::new("y")).unwrap().learn(&csv(&format!("time,y\n{rows}"))).unwrap_err();
    assert!(message.to_string().starts_with("line 66: the label \"c64\""), "{message}");
}

#[test]
fn spans_are_read_and_written() {
    let span = |text: &str| text.parse::<foretide_data::Span>().ok().map(|span| span.to_string());
    for (text, written) in
        [("24h", "1d"), ("1.5h", "90min"), ("daily", "1d"), ("7 days", "1w"), ("90", "90s"), ("1y", "1y")]
    {
        assert_eq!(span(text).unwrap(), written);
    }
    assert!(["", "0s", "-1h", "1e99d", "1000y", "soon"].into_iter().all(|text| span(text).is_none()));
}
