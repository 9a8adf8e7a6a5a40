//! The guides to whole jobs. Each shell block is run, and must print what the text block after it shows.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use crate::guides::run_examples;

/// Each guide, and the folder of `examples` that it is run in.
const GUIDES: [(&str, &str); 4] =
    [("demand", "demand"), ("load", "load"), ("metric", "flights"), ("ranker", "flights")];
/// Another processor or number of threads rounds differently, and so trains slightly different models. A number may be
/// off by this share of the largest in its line.
const TOLERANCE: f64 = 0.1;
const OUTPUT: &str = "```\n\n```text\n";

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The guide with the output that its commands give now.
fn rerun(page: &str, example: &str, folder: &Path) -> String {
    for file in fs::read_dir(in_repository("examples").join(example)).unwrap().flatten() {
        let _ = fs::copy(file.path(), folder.join(file.file_name()));
    }
    let free_address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    let outputs = run_examples(&page.replace("127.0.0.1:8080", &free_address), folder);
    let mut parts = page.split("```sh\n");
    let mut fresh = parts.next().unwrap().to_owned();
    for (part, output) in parts.zip(outputs) {
        fresh += "```sh\n";
        fresh += &match part.split_once(OUTPUT) {
            Some((commands, rest)) => format!("{commands}{OUTPUT}{output}{}", &rest[rest.find("```").unwrap()..]),
            None => part.to_owned(),
        };
    }
    fresh
}

fn are_alike(stated: &str, printed: &str) -> bool {
    let words = |line| Vec::from_iter(str::split(line, [' ', ',', '(', ')', '×']).filter(|word| !word.is_empty()));
    let number = |word: &str| word.trim_end_matches('.').parse::<f64>().ok();
    let [stated, printed] = [stated, printed].map(words);
    let largest = stated.iter().filter_map(|word| number(word)).fold(0.0, |most, number| number.abs().max(most));
    let agree = |(a, b): (&&str, &&str)| match number(a).zip(number(b)) {
        Some((a, b)) => (a - b).abs() <= TOLERANCE * largest,
        None => a == b,
    };
    stated.len() == printed.len() && stated.iter().zip(&printed).all(agree)
}

#[test]
fn the_guides_print_what_they_show() {
    for (guide, example) in GUIDES {
        let page = fs::read_to_string(in_repository(&format!("docs/guides/{guide}.md"))).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let fresh = rerun(&page, example, folder.path());
        for (stated, printed) in page.lines().zip(fresh.lines()) {
            assert!(are_alike(stated, printed), "{guide} shows\n{stated}\nbut prints\n{printed}");
        }
        assert!(folder.path().join(guide).with_extension("png").exists());
    }
}

#[test]
#[ignore = "rewrites the guides' output and pictures"]
fn write_guides() {
    for (guide, example) in GUIDES {
        let path = in_repository(&format!("docs/guides/{guide}.md"));
        let folder = tempfile::tempdir().unwrap();
        fs::write(&path, rerun(&fs::read_to_string(&path).unwrap(), example, folder.path())).unwrap();
        let picture = format!("{guide}.png");
        fs::copy(folder.path().join(&picture), in_repository("docs/images").join(picture)).unwrap();
    }
}
