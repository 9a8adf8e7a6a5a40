//! Delimited text as people and spreadsheets save it.

use foretide_data::{Decimal, Panel, Reading};
use proptest::prelude::*;
use serde_json::json;

use crate::support::*;

const CLEAN: &str = "date,shop,sales\n2024-01-30,A,1200.5\n2024-01-31,A,-3\n2024-02-01,A,0.25\n\
                     2024-01-30,B,7\n2024-01-31,B,8\n2024-02-01,B,9\n";

#[test]
fn every_form_gives_the_clean_result() {
    let forms = [
        CLEAN.to_owned(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " | "),
        CLEAN.replace(',', ";").replace('.', ",").replace("1200", "1.200"),
        CLEAN.replace('\n', ",,\n\n") + ",,,,\n",
        CLEAN.replace("date,shop,sales", " DATE , Shop ,Sales "),
        CLEAN.replace("1200.5", "\"$1,200.50\"").replace("-3\n", "(3.00)\n"),
        CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\", \""))).collect(),
        CLEAN.replacen('\n', "\n,,EUR\n", 1),
        CLEAN.replace("date,shop,sales\n", ""),
        format!("\u{feff}{CLEAN}"),
        format!("sep=,\n{CLEAN}"),
        format!("Sales report, January\nExported,2024-02-02\n\n{CLEAN}"),
        format!("{CLEAN}Total,,1221.75\nSource: the till\n"),
    ];
    for form in forms {
        assert_eq!(dump(&read(&form)), ["A @2024-01-30: 1200.5 -3 0.25", "B @2024-01-30: 7 8 9"], "{form}");
    }
}

#[test]
fn utf16_is_read_and_other_encodings_are_noted() {
    let panel =
        |bytes: &[u8], notes: &mut _| Panel::read(file(bytes).path(), None, &Reading::default(), notes).unwrap();
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(dump(&panel(&utf16, &mut Vec::new())), dump(&read(CLEAN)));
    let mut notes = Vec::new();
    assert_eq!(panel(b"t,\xb0C\n1,5\n2,6\n", &mut notes).series[0].values, [5.0, 6.0]);
    assert_mentions(&notes[0], &["UTF-8"]);
}

#[test]
fn headers_may_be_numbers_or_lack_the_row_names() {
    assert_eq!(dump(&read("date,0,1\n2024-01-01,5,6\n2024-01-02,7,8\n")), ["0 @2024-01-01: 5 7", "1 @2024-01-01: 6 8"]);
    assert_eq!(dump(&read("0,1\n5.5,6\n7,8\n")), ["0 @0: 5.5 7", "1 @0: 6 8"]);
    assert_eq!(
        dump(&read("\"date\",\"x\"\n\"1\",2024-01-01,5\n\"2\",2024-01-02,7\n\"3\",2024-01-03,6\n")),
        ["x @2024-01-01: 5 7 6"]
    );
    assert_eq!(dump(&read("y\n1,5\n2,5\n3,25\n")), ["y @0: 1.5 2.5 3.25"]);
}

#[test]
fn numbers_are_read_in_every_spelling() {
    let cases = [
        (
            Decimal::Point,
            ["1,234.5", "12,34,567", "€ 12", "12 %", "1e3", "−4", "4-", "-$2.5", "1'000", "n/a", "#DIV/0!"],
        ),
        (
            Decimal::Comma,
            ["1.234,5", "1 234 567", "12 €", "12%", "1,0E3", "-4", "(4)", "-2,5 EUR", "1.000", "-", "NULL"],
        ),
    ];
    for (decimal, cells) in cases {
        let table = table(&format!("t|x\n{}", cells.map(|cell| format!("1|{cell}\n")).concat()));
        let values = table.numbers(&table.columns()[1], Some(decimal), &[]).unwrap();
        assert_eq!(shown(&values), "1234.5 1234567 12 12 1000 -4 -4 -2.5 1000 _ _");
    }
}

#[test]
fn the_decimal_mark_comes_from_the_column_then_the_table_then_the_user() {
    assert_eq!(read("ds;y\n1;1.200\n2;3,5\n").series[0].values, [1200.0, 3.5]);
    assert_eq!(read("ds;y;x\n1;1.200;0,5\n2;980;1\n").series[0].values, [1200.0, 980.0]);
    assert_eq!(read("ds,y\n1,\"1,200\"\n2,980\n").series[0].values, [1200.0, 980.0]);
    assert_mentions(&refusal("ds;y\n1;3\n2;1.200\n"), &["line 3", "\"1.200\"", "`decimal`"]);
    let ambiguous = "ds;y\n1;980\n2;1.200\n";
    assert_eq!(read(ambiguous).series[0].values, [980.0, 1200.0]);
    assert_eq!(read_with(ambiguous, json!({"decimal": "point"})).0.series[0].values, [980.0, 1.2]);
    assert_eq!(read_with(ambiguous, json!({"decimal": "comma"})).0.series[0].values, [980.0, 1200.0]);
}

#[test]
fn faults_name_their_line() {
    assert_mentions(&refusal("Title\n\nds,y\n1,5\n\n2,about 6\n3,7\n"), &["line 6", "\"about 6\"", "`missing`"]);
    assert_mentions(&refusal("ds,note,y\n1,\"two\r\nlines\",5\n2,a,6,7\n3,b,8\n"), &["line 4", "4 fields"]);
    assert_mentions(&refusal("ds,note,y\n1,a,5\n2,b,5\n3,\"open,6\n4,b,8\n"), &["line 4", "quote"]);
    assert_mentions(&refusal(""), &["empty"]);
    assert_mentions(&refusal("ds,y\n"), &["no rows"]);
    assert_mentions(&refusal("date,note\n2024-01-01,fine\n2024-01-02,wet\n"), &["no numeric column"]);
}

#[test]
fn a_large_file_is_read_across_blocks_even_if_a_late_cell_is_odd() {
    let rows = 60_000;
    let mut text = String::from("ds,note,y\r\n");
    text.extend((0..rows).map(|step| format!("{step},\"a,\r\n\"\"b\"\"\",{step}.5\r\n")));
    let values = &read(&format!("{text}{rows},5\" disk,\"1,000.25\"\r\n")).series[0].values;
    assert!(values[..rows].iter().enumerate().all(|(step, &value)| value == step as f64 + 0.5));
    assert_eq!(values[rows..], [1000.25]);
    assert_mentions(&refusal(&format!("{text}{rows},,oops\r\n")), &[&format!("line {}", 2 * rows + 2)]);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn numbers_match_the_standard_library(
        cells in prop::collection::vec("-?[0-9]{1,9}(\\.[0-9]{0,8})?(e-?[0-9])?|\\.[0-9]{1,8}", 50),
    ) {
        let expected: Vec<f64> = cells.iter().map(|cell| cell.parse().unwrap()).collect();
        let rows: String = cells.iter().enumerate().map(|(step, cell)| format!("{step},{cell}\n")).collect();
        prop_assert_eq!(&read(&format!("ds,y\n{rows}")).series[0].values, &expected);
    }

    #[test]
    fn only_numbers_are_read_as_numbers(cell in "[0-9]{2}[0-9./:a-d*]{2,6}") {
        let table = table(&format!("t,x\n1,{cell}\n"));
        let read = table.numbers(&table.columns()[1], Some(Decimal::Point), &[]);
        prop_assert_eq!(read.ok().map(|values| values[0]), cell.parse().ok());
    }

    #[test]
    fn written_text_reads_back(cells in prop::collection::vec("[a-z]([a-zé,;|\t\"\r\n ]{0,80}[a-z\"])?", 1..20)) {
        let mut written = foretide_data::Table::new();
        written.push_integers("ds", (0..cells.len() as i64).collect());
        written.push_text("note", &cells);
        let read = table(&csv(&written));
        prop_assert_eq!((0..read.rows()).map(|row| read.columns()[1].text(row)).collect::<Vec<_>>(), cells);
    }

    #[test]
    fn no_text_panics(cells in prop::collection::vec(prop::sample::select(&[
        ",", ",", ";", "\n", "\n", "\r", "\"", " ", "1", "2", "-", ".", "1e308", "9223372036854775807", "2024-01-01",
        "9999-12-31 24:00", "1/2/03", "10:30", "Z", "+02:00", "é", "a", "ds", "y", "year", "month", "unique_id", "NA",
    ][..]), 0..60)) {
        let text = cells.concat();
        match Panel::read(file(&text).path(), None, &Reading::default(), &mut Vec::new()) {
            Ok(panel) => {
                prop_assert!(panel.series.iter().all(|series| !series.values.is_empty()));
                prop_assert!(panel.seasons().len() <= 3);
            }
            Err(error) => prop_assert!(!error.to_string().contains('\n')),
        }
    }
}
