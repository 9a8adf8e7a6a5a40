//! `--plot` and `explain`. The pages themselves are tested in a browser, in `tests/browser`.

use std::fs;

use crate::support::foretide;

const SHOPS: &str = "shop,day,sales\n\"a, b\",2024-01-01,1\n\"a, b\",2024-01-02,2\n\"a, b\",2024-01-03,4\n\
                     c,2024-01-01,5\nc,2024-01-02,7\nc,2024-01-03,6\n";

#[test]
fn a_plot_leaves_the_table_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    for command in ["forecast", "backtest"] {
        let args = [command, "-", "-H", "1", "--model", "naive"];
        for (name, start) in [("a.svg", &b"<svg"[..]), ("a.png", b"\x89PNG"), ("a.html", b"<!doctype")] {
            let path = folder.path().join(name);
            let outcome = foretide(&[&args[..], &["--plot", path.to_str().unwrap()]].concat(), SHOPS);
            assert_eq!((outcome.status, outcome.out), (Some(0), foretide(&args, SHOPS).out));
            assert!(fs::read(path).unwrap().starts_with(start));
        }
        assert!(fs::read_to_string(folder.path().join("a.svg")).unwrap().contains(">80% interval<"));
    }
}

#[test]
fn series_to_draw_are_named_whole_or_in_a_list() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.svg");
    let draw = |names| foretide(&["forecast", "-", "--plot", path.to_str().unwrap(), "--plot-series", names], SHOPS);
    assert_eq!(draw("a, b").status, Some(0));
    let svg = fs::read_to_string(&path).unwrap();
    assert!(svg.contains(">a, b<") && !svg.contains(">c<"));
    let refused = draw("c,d");
    assert!(refused.status == Some(2) && refused.err.contains("there is no series \"d\""), "{}", refused.err);
}

#[test]
fn a_plot_that_cannot_be_written_is_refused_before_the_fit() {
    let folder = tempfile::tempdir().unwrap();
    let outcome = foretide(&["forecast", "-", "--plot", folder.path().join("absent/a.svg").to_str().unwrap()], SHOPS);
    assert!(outcome.status == Some(1) && outcome.err.contains("cannot write") && !outcome.err.contains("note"));
    assert_eq!(foretide(&["forecast", "-", "--plot", "a.pdf"], SHOPS).status, Some(2));
}

#[test]
fn explain_gives_sentences_or_json() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    let model = path.to_str().unwrap();
    assert_eq!(foretide(&["fit", "-", "-H", "2", "--model", "naive", "-o", model], SHOPS).status, Some(0));
    let sentences = foretide(&["explain", model], "").out;
    assert!(sentences.contains("c is forecast to average 6.00 over the next 2 d, against 6.50"), "{sentences}");
    let json: serde_json::Value = foretide(&["explain", model, "--json", "--series", "c"], "").out.parse().unwrap();
    assert_eq!(json["series"][0]["times"], serde_json::json!(["2024-01-04", "2024-01-05"]));
    assert_eq!(json["series"][0]["forecast"], serde_json::json!([6.0, 6.0]));
    assert_eq!(foretide(&["explain", model, "-o", "report.png"], "").status, Some(2));
}
