//! The guides' examples, run as they are written.

use std::path::Path;
use std::process::Command;

/// Runs the shell blocks of a page in one shell in `folder`, and returns what each printed. It ends any job left running.
pub(crate) fn run_examples(page: &str, folder: &Path) -> Vec<String> {
    let binaries = Path::new(env!("CARGO_BIN_EXE_foretide")).parent().unwrap().display();
    let path = format!("{binaries}:{}", std::env::var("PATH").unwrap());
    let mut script = String::from("trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n");
    for block in page.split("```sh\n").skip(1) {
        script += block.split("```").next().unwrap();
        script += "printf '\\0'\n";
    }
    let run = Command::new("bash").args(["-ec", &script]).env("PATH", path).current_dir(folder).output().unwrap();
    assert!(run.status.success(), "{script}{}", String::from_utf8_lossy(&run.stderr));
    String::from_utf8(run.stdout).unwrap().split_terminator('\0').map(String::from).collect()
}

/// A folder that stands for the repository's root.
fn root() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(concat!(env!("CARGO_MANIFEST_DIR"), "/.."), folder.path().join("crates")).unwrap();
    folder
}

#[test]
fn the_forecasting_guide_runs() {
    let outputs = run_examples(include_str!("../../../../docs/forecasting.md"), root().path());
    assert!(outputs[0].contains("coverage-80") && outputs[2].contains("stream_seconds"));
    // Each day is forecast as a plain one or as a promoted one.
    let sales =
        Vec::from_iter(outputs[1].lines().skip(1).map(|line| line.rsplit(',').next().unwrap().parse().unwrap()));
    assert!(sales.len() == 7 && sales.iter().all(|value: &f64| ((value - 67.5).abs() - 15.0).abs() < 5.0), "{sales:?}");
}

#[test]
fn the_guide_to_holidays_and_shocks_runs() {
    let output = run_examples(include_str!("../../../../docs/events-and-shocks.md"), root().path()).remove(0);
    assert!(
        ["day 1 of each month", "25 December", "2024-12-25,0.0,"].iter().all(|part| output.contains(part)),
        "{output}"
    );
}

#[test]
fn the_guides_to_totals_and_anomalies_run() {
    let totals = run_examples(include_str!("../../../../docs/totals.md"), root().path()).remove(0);
    assert!(totals.contains("\n(all),2013-10-21") && totals.contains("\nauto,all,"), "{totals}");
    let folder = root();
    let alerts = run_examples(include_str!("../../../../docs/anomalies.md"), folder.path()).remove(0);
    assert!(alerts.contains("score,anomaly") && alerts.lines().count() < 30, "{alerts}");
    assert!(folder.path().join("anomalies.png").exists());
}

#[test]
fn the_online_guide_runs() {
    let folder = root();
    let outputs = run_examples(include_str!("../../../../docs/online.md"), folder.path());
    assert!(outputs[0].lines().nth(1).unwrap().starts_with("EWR,2013-10-20"), "{outputs:?}");
    assert_eq!(std::fs::read_to_string(folder.path().join("fresh.csv")).unwrap().lines().count(), 1 + 3 * 24);
}
