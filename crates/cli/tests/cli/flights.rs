//! The worked example of `docs/flights.md`, run as it is written.

use std::fs;

use crate::guides::run_examples;

const PAGE: &str = include_str!("../../../../docs/flights.md");

#[test]
fn the_flights_example_gives_what_its_page_says() {
    let folder = tempfile::tempdir().unwrap();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/flights")).unwrap().flatten() {
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    let outputs = run_examples(PAGE, folder.path());
    let [_, _, ranking, scores] = &outputs[..] else { panic!("the page has {} blocks", outputs.len()) };

    let departures: Vec<&str> = ranking.lines().map(|line| &line[11..16]).collect();
    assert_eq!((departures.len(), departures[0], departures[3]), (4, "06:00", "17:15"), "{ranking}");

    let measured: Vec<f64> = scores.lines().map(|line| line.split(' ').nth(2).unwrap().parse().unwrap()).collect();
    let stated: Vec<f64> = PAGE.split('|').filter_map(|cell| cell.trim().parse().ok()).collect();
    assert_eq!((measured.len(), stated.len()), (12, 12));
    // Another processor or number of threads rounds differently, and so trains slightly different weather models.
    assert!(measured.iter().zip(&stated).all(|(a, b)| (a - b).abs() < 0.005), "{measured:?}, not {stated:?}");
}
