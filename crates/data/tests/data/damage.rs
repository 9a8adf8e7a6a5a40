//! Damaged files are read or refused, and never panic.

use std::collections::BTreeSet;

use fastrand::Rng;
use foretide_data::{Format, Panel, Reading, Table};

/// One table of each shape that is understood.
const TABLES: [&str; 8] = [
    "shop,date,sold,promo\na,2024-01-01,3,0\na,2024-01-02,4,1\na,2024-01-04,5,0\nb,2024-01-01,1,0\nb,2024-01-02,,1\n",
    "item,Jan 2024,Feb 2024,Mar 2024,Total\nx,1,2,3,6\ny,4,5,6,15\nTotal,5,7,9,21\n",
    "Report\n\n,2023,2023,2024,2024\nregion,Q3,Q4,Q1,Q2\nnorth,1,2,3,4\nsouth,5,6,7,8\n",
    "Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec\n2022,1,2,3,4,5,6,7,8,9,8,7,6\n2023,2,3,4,5,6,7,8,9,9,8,7,6\n",
    "Station: A\nUnit: C\nDatum;Zeit;Wert\n1. März 2024;00:00;1,5\n1. März 2024;01:00;2,5\n1. März 2024;02:00;1.200,5\n",
    "Price,Close,Close\nTicker,A,B\nDate,,\n2024-01-01,1,2\n2024-01-02,3,4\n2024-01-03,5,6\n",
    "order,time,amount\n1,2024-03-31T00:12:00+01:00,3\n2,2024-03-31T03:40:00+02:00,4\n3,2024-04-01T09:00:00+02:00,5\n",
    "ds,issued_at,y,wind\n2024-W01,2023-12-30,1,3\n2024-W02,2023-12-30,2,4\n2024-W03,2024-01-08,3,5\n",
];
const SCRAPS: [&str; 14] =
    [",", ";", "\n", "\"", "", "-", "0", "9999999999999999999", "1e308", "0001", "é", "Total", "W53", "24:00"];
const FORMATS: [Format; 4] = [Format::Json, Format::JsonLines, Format::Parquet, Format::Xlsx];

/// Replaces a few short runs of bytes, with scraps or with other runs.
fn damaged(file: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut file = file.to_vec();
    for _ in 0..rng.usize(1..4) {
        let [target, source] = [6, 40].map(|longest| {
            let start = rng.usize(..=file.len());
            start..file.len().min(start + rng.usize(..longest))
        });
        let scrap = match rng.u8(..3) {
            0 => file[source].to_vec(),
            1 => target.clone().map(|_| rng.u8(..)).collect(),
            _ => rng.choice(SCRAPS).unwrap().into(),
        };
        file.splice(target, scrap);
    }
    file
}

/// The table, if there is one. It is also made into series, and read again as later rows of those.
fn read(file: &[u8], format: Format, outcomes: &mut BTreeSet<bool>) -> Option<Table> {
    println!("{format:?}: {}", file.escape_ascii());
    let table = Table::from_bytes(file, format).ok()?;
    let panel = Panel::from_table(&table, None, &Reading::default(), &mut Vec::new());
    outcomes.insert(panel.is_ok_and(|panel| panel.layout.panel(Some(&table), None, &mut Vec::new()).is_ok()));
    Some(table)
}

/// `FORETIDE_FUZZ` sets the number of cases for each table, for longer runs.
#[test]
fn a_damaged_file_is_read_or_refused() {
    let cases = std::env::var("FORETIDE_FUZZ").map_or(100, |cases| cases.parse().unwrap());
    let mut rng = Rng::with_seed(cases);
    let mut outcomes = BTreeSet::new();
    for text in (0..cases).flat_map(|_| TABLES) {
        let Some(table) = read(&damaged(text.as_bytes(), &mut rng), Format::Csv, &mut outcomes) else { continue };
        let format = rng.choice(FORMATS).unwrap();
        let mut file = Vec::new();
        if table.write_as(format, &mut file).is_ok() {
            read(&file, format, &mut outcomes);
            read(&damaged(&file, &mut rng), format, &mut outcomes);
        }
    }
    assert_eq!(outcomes.len(), 2, "some are understood and some refused");
}
