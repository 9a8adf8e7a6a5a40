//! `forecast`, `fit` and `backtest`.

use std::fs;

use crate::support::foretide;

const MONTHS: &str = "month,sales\n2024-01,5\n2024-02,6\n2024-03,7.5\n";

#[test]
fn a_forecast_is_a_table_in_the_inputs_own_terms() {
    let outcome = foretide(&["forecast", "-", "-H", "2", "--model", "naive"], MONTHS);
    assert_eq!(outcome.out, "unique_id,month,naive\nsales,2024-04-01,7.5\nsales,2024-05-01,7.5\n");
}

#[test]
fn the_example_needs_no_options_and_says_what_it_chose() {
    let outcome = foretide(&["forecast", "--effort", "0.1"], "");
    assert_eq!((outcome.out.lines().next(), outcome.out.lines().count()), (Some("airport,time,auto"), 1 + 3 * 24));
    assert!(outcome.err.contains("auto mixes") && outcome.err.contains("seasonal naive"), "{}", outcome.err);
}

#[test]
fn a_saved_model_forecasts_as_a_direct_run_does() {
    let folder = tempfile::tempdir().unwrap();
    let model = folder.path().join("model.foretide").display().to_string();
    assert_eq!(foretide(&["fit", "--effort", "0.1", "-o", &model], "").status, Some(0));
    let direct = foretide(&["forecast", "--effort", "0.1", "--level", "80"], "");
    assert_eq!(foretide(&["forecast", "--from", &model, "--level", "80"], "").out, direct.out);
}

#[test]
fn a_failure_is_one_line_with_its_status_and_overwrites_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let [kept, cut] = ["kept.csv", "cut.foretide"].map(|name| folder.path().join(name).display().to_string());
    fs::write(&kept, "precious").unwrap();
    fs::write(&cut, "FORETIDE\u{1}").unwrap();
    let cases: [(&[&str], &str, i32, &str); 7] = [
        (&["forecast", "absent.csv"], "", 1, "absent.csv"),
        (&["forecast", "-"], "day,name\n2024-01-01,a\n2024-01-02,b\n", 1, "numeric"),
        (&["forecast", "-", "--model", "lamee", "-H", "12"], MONTHS, 1, "horizon of 12"),
        (&["forecast", "-", "--model", "lamee", "--set", "depth=3"], MONTHS, 2, "layers"),
        (&["forecast", "--from", &cut], "", 1, "cut off"),
        (&["forecast", "--model", "lamee", "--set", "rate=1e30"], "", 1, "finite"),
        (&["backtest", "-", "-H", "2", "--windows", "5"], MONTHS, 1, "5 windows"),
    ];
    for (args, input, status, cause) in cases {
        let outcome = foretide(&[args, &["--quiet", "-o", &kept]].concat(), input);
        assert_eq!((outcome.status, outcome.err.lines().count()), (Some(status), 1), "{args:?}: {}", outcome.err);
        assert!(outcome.err.contains(cause), "{args:?}: {}", outcome.err);
        assert_eq!(fs::read_to_string(&kept).unwrap(), "precious");
    }
}

#[test]
fn a_backtest_shows_the_baselines_beside_its_scores() {
    let outcome = foretide(&["backtest", "--model", "ridge", "--windows", "2"], "");
    assert_eq!(outcome.out.lines().next(), Some("airport,time,cutoff,temperature,ridge"));
    assert!(outcome.err.contains("mase") && outcome.err.contains("seasonal-naive"), "{}", outcome.err);
}
