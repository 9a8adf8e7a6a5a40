//! `learn`, `predict` and `features`.

use std::fs;

use crate::support::foretide;

/// Lunch is ordered at noon, and not at night.
fn orders(days: std::ops::Range<u32>) -> String {
    let day = |day| format!("2024-03-{day:02} 03:00,=soup,0\n2024-03-{day:02} 12:00,007,1\n");
    ["time,dish,ordered\n".into()].into_iter().chain(days.map(day)).collect()
}

fn last_number(line: &str) -> f64 {
    line.rsplit(',').next().unwrap().parse().unwrap()
}

#[test]
fn learn_writes_each_event_with_its_prediction_and_reports_its_scores() {
    let run = foretide(&["learn", "-", "--label", "ordered"], &orders(1..31));
    let lines: Vec<&str> = run.out.lines().collect();
    assert_eq!(lines[..2], ["time,dish,ordered,prediction", "2024-03-01 03:00,'=soup,0,0.5"]);
    assert!(lines[60].starts_with("2024-03-30 12:00,007,1,") && last_number(lines[60]) > 0.8, "{}", lines[60]);
    assert!(run.err.contains("(a constant: 0.6931), AUC"), "{}", run.err);

    let json = |option| foretide(&["learn", "-", "--label", "ordered", "--json", option], &orders(1..31)).out;
    let [rows, scores] = ["--quiet", "--scores"].map(|option| json(option).parse::<serde_json::Value>().unwrap());
    assert_eq!((rows.as_array().unwrap().len(), &scores["events"]), (60, &60.into()));
}

#[test]
fn a_saved_learner_resumes_exactly_and_predicts() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["whole", "resumed"].map(|name| folder.path().join(name));
    let [whole, resumed] = paths.each_ref().map(|path| path.to_str().unwrap());
    let learn = |save, days| {
        foretide(&["learn", "-", "--label", "ordered", "--update-every", "1w", "--save", save], &orders(days))
    };
    let all = learn(whole, 1..31).out;
    learn(resumed, 1..14);
    let rest = foretide(&["learn", "-", "--from", resumed, "--save", resumed], &orders(14..31)).out;
    assert!(rest.lines().skip(1).eq(all.lines().skip(27)));
    assert!(fs::read(whole).unwrap() == fs::read(resumed).unwrap());

    let run = foretide(&["predict", "-", "--from", whole], "time\n2024-03-31 12:00\n2024-03-31 03:00\n");
    let chances: Vec<f64> = run.out.lines().skip(1).map(last_number).collect();
    assert!(chances[0] > 0.5 && chances[1] < 0.5 && run.err.contains("lack \"dish\""), "{}{}", run.out, run.err);
}

#[test]
fn a_bad_label_is_named_and_nothing_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let [out, model] = ["out.csv", "model"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    let events = orders(1..5) + "2024-03-05 03:00,soup,\n";
    let run = foretide(&["learn", "-", "--label", "ordered", "-o", &out, "--save", &model], &events);
    assert_eq!(run.status, Some(1));
    assert!(run.err.contains("line 10: column \"ordered\" has no label"), "{}", run.err);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn wrong_usage_exits_with_2() {
    for options in
        [&["--label", "ordered", "--period", "soon"][..], &["--label", "x"], &["--from", "m", "--method", "plain"], &[]]
    {
        assert_eq!(foretide(&[&["learn", "-"], options].concat(), &orders(1..3)).status, Some(2), "{options:?}");
    }
}

#[test]
fn features_adds_columns_to_the_events_as_they_were_written() {
    let folder = tempfile::tempdir().unwrap();
    let sales = folder.path().join("sales.csv");
    fs::write(&sales, "date,item,sold\n2024-03-01,007,1\n2024-03-02,007,2\n2024-03-03,007,3\n").unwrap();
    let command = ["features", "-", "--series", sales.to_str().unwrap(), "--id", "item", "--model", "naive", "-H", "1"];
    let run = foretide(&[&command[..], &["--on", "dish"]].concat(), &orders(3..4));
    assert_eq!(run.out, "time,dish,ordered,sold_h1\n2024-03-03 03:00,'=soup,0,\n2024-03-03 12:00,007,1,2.0\n");
    assert!(run.err.contains("no series has the id of 1 event"), "{}", run.err);
    assert_eq!(foretide(&[&command[..], &["--steps", "2"]].concat(), &orders(3..4)).status, Some(2));
}
