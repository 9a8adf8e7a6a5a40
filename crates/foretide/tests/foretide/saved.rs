//! Model files: damaged ones are refused.

use std::collections::BTreeSet;
use std::panic::AssertUnwindSafe;

use foretide::data::model_file::{self, Kind};
use foretide::{ErrorKind, Forecaster, Model};
use foretide_nn::Rng;
use rmpv::Value;

use crate::samples::samples;
use crate::support::*;

/// The bytes of a file's header, and of a length or a hash.
const HEADER: usize = 16;
const NUMBER: usize = 8;

#[test]
fn a_cut_or_altered_file_is_refused() {
    let bytes = fit(&rows(0..1, 0..100, daily), &usual(Model::Ridge)).to_bytes().unwrap();
    for at in [0, 9, 15, bytes.len() / 2, bytes.len() - 1] {
        let mut altered = bytes.clone();
        altered[at] ^= 1;
        for damaged in [&altered, &bytes[..at]] {
            assert_eq!(Forecaster::from_bytes(damaged).unwrap_err().kind(), ErrorKind::ModelFile);
        }
    }
}

/// The path of each whole number and each list within `value`, leaving out the later items of long lists.
fn sizes(value: &Value, path: Vec<(usize, String)>, found: &mut Vec<Vec<(usize, String)>>) {
    let mut descend = |index: usize, name: String, inner| sizes(inner, [&path[..], &[(index, name)]].concat(), found);
    match value {
        Value::Map(fields) => {
            fields.iter().enumerate().for_each(|(n, field)| descend(n, field.0.to_string(), &field.1))
        }
        Value::Array(items) => items.iter().take(12).enumerate().for_each(|(n, item)| descend(n, n.to_string(), item)),
        _ => {}
    }
    if !path.is_empty() && (value.is_array() || value.is_i64() || value.is_ext()) {
        found.push(path);
    }
}

fn spoil(value: &mut Value, path: &[(usize, String)], rng: &mut Rng) {
    match (value, path) {
        (Value::Map(fields), [(index, _), rest @ ..]) => spoil(&mut fields[*index].1, rest, rng),
        (Value::Array(items), [(index, _), rest @ ..]) => spoil(&mut items[*index], rest, rng),
        (Value::Array(items), []) => items.truncate(if rng.bool() { 0 } else { items.len() / 2 }),
        (Value::Ext(_, bytes), []) => bytes.truncate(if rng.bool() { 0 } else { bytes.len() / 16 * 8 }),
        (number, _) => *number = rng.choice([0, 1, -1, 7, 1000, 1 << 40, i64::MAX, i64::MIN]).unwrap().into(),
    }
}

/// The sections of a file, as the page on the model file describes them.
fn sections_of(version: u32, file: &[u8]) -> Value {
    let mut rest = &file[HEADER..];
    let mut sections = Vec::new();
    if version == 1 {
        sections.push(rmpv::decode::read_value(&mut rest).unwrap());
    }
    while version > 1 && rest.len() > 2 * NUMBER {
        rest = &rest[NUMBER..];
        sections.push(rmpv::decode::read_value(&mut rest).unwrap());
        rest = &rest[NUMBER..];
    }
    Value::Array(sections)
}

fn file_of(version: u32, kind: Kind, sections: &Value) -> Vec<u8> {
    let encode = |section| {
        let mut bytes = Vec::new();
        rmpv::encode::write_value(&mut bytes, section).unwrap();
        bytes
    };
    let mut sections = sections.as_array().unwrap().iter().map(encode);
    if version == 1 {
        return model_file::format_1(kind, &sections.next().unwrap());
    }
    let mut file = Vec::new();
    model_file::write(kind, &mut sections, &mut file).unwrap();
    file
}

/// `FORETIDE_FUZZ` sets the number of cases for each sample, for longer runs.
#[test]
fn a_file_with_a_good_checksum_but_wrong_sizes_is_refused_or_works() {
    let cases = std::env::var("FORETIDE_FUZZ").map_or(20, |cases| cases.parse().unwrap());
    let mut rng = Rng::with_seed(cases);
    let mut panics = BTreeSet::new();
    let mut outcomes = BTreeSet::new();
    for sample in samples() {
        for (version, file) in sample.files() {
            let whole = sections_of(version, &std::fs::read(&file).unwrap());
            sample.answers(&file_of(version, sample.kind(), &whole)).unwrap();
            let mut paths = Vec::new();
            sizes(&whole, Vec::new(), &mut paths);
            for _ in 0..cases {
                let mut body = whole.clone();
                let path = &paths[rng.usize(..paths.len())];
                spoil(&mut body, path, &mut rng);
                let place = Vec::from_iter(path.iter().map(|step| step.1.trim_matches('"'))).join(".");
                let place = format!("{:?}: {place}", file.file_stem().unwrap());
                println!("{place}");
                let spoiled = file_of(version, sample.kind(), &body);
                match std::panic::catch_unwind(AssertUnwindSafe(|| sample.answers(&spoiled))) {
                    Ok(outcome) => outcomes.insert(outcome.is_ok()),
                    Err(_) => panics.insert(place),
                };
            }
        }
    }
    assert!(panics.is_empty(), "{panics:#?}");
    assert_eq!(outcomes.len(), 2, "some files work and some are refused");
}
