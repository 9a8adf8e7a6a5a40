//! JSON, gzip, Parquet, Arrow and workbooks, whole and in batches.

use std::io::Write;
use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{
    ArrayRef, Decimal64Array, Decimal128Array, DictionaryArray, Float32Array, Int16Array, RecordBatch,
    TimestampNanosecondArray, UInt64Array,
};
use foretide_data::{Batches, Format, Panel, Reading, Table, TimeColumns};
use rust_xlsxwriter::{ExcelDateTime, Workbook};

use crate::support::*;

const TEXT: &str = "id,ds,y\n007,2024-01-01,1.5\n007,2024-01-02,\n007,2024-01-03,3\n";

fn bytes(format: Format) -> Vec<u8> {
    let mut bytes = Vec::new();
    table(TEXT).write_as(format, &mut bytes).unwrap();
    bytes
}

fn panel(content: impl AsRef<[u8]>) -> foretide_data::Result<Panel> {
    Panel::read(file(content).path(), None, &Reading::default(), &mut Vec::new())
}

#[test]
fn a_file_that_unpacks_without_end_is_refused() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(format!("1,{}\n", "7".repeat(1000)).repeat(1000).as_bytes()).unwrap();
    let members = gzip.finish().unwrap().repeat(2000);
    assert_eq!(Table::read(file(members).path()).unwrap_err().kind(), foretide_data::ErrorKind::Limit);
}

#[test]
fn the_content_tells_the_format_gzipped_or_not() {
    for format in [Format::Csv, Format::Tsv, Format::Json, Format::JsonLines, Format::Parquet] {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(&bytes(format)).unwrap();
        let gzip = gzip.finish().unwrap();
        assert!(panel(&gzip[..gzip.len() - 9]).is_err(), "{format:?} cut off");
        for content in [bytes(format), gzip] {
            assert_eq!(dump(&panel(&content).unwrap()), ["007 @2024-01-01: 1.5 _ 3"], "{format:?}");
            let sizes = Batches::open(file(&content).path(), 2).unwrap().map(|batch| batch.unwrap().rows());
            assert_eq!(sizes.collect::<Vec<_>>(), [2, 1], "{format:?}");
        }
    }
}

#[test]
fn json_records_may_differ_and_sit_in_an_envelope() {
    let json = r#"{"unit": "kg", "data": [{"ds": 1, "y": "2.5"}, {"ds": 2}, {"y": 4, "ds": 3, "tags": ["a"]}]}"#;
    assert_eq!(dump(&panel(json).unwrap()), ["y @1: 2.5 _ 4"]);
    let error = |json| panel(json).unwrap_err().to_string();
    assert_mentions(&error("{\"ds\": 1, \"y\": 1}\n\n{\"ds\": 2, \"y\": \"x\"}\n"), &["line 3", "\"x\""]);
    assert_mentions(&error("[{\"ds\": 1, \"y\": 1},\n{\"ds\": 2,"), &["line 2", "JSON"]);
    assert_mentions(&error(r#"{"ds": [1, 2], "y": [3, 4]}"#), &["one object for each row"]);
}

#[test]
fn arrow_ids_and_times_keep_their_types() {
    let hour = 3_600_000_000_000;
    let (long, longer) = (10i64.pow(17), 10i128.pow(30));
    let ids: [ArrayRef; 5] = [
        Arc::new(Decimal64Array::from(vec![long, long, long + 1, long + 1]).with_precision_and_scale(18, 0).unwrap()),
        Arc::new(
            Decimal128Array::from(vec![longer, longer, longer + 1, longer + 1])
                .with_precision_and_scale(38, 0)
                .unwrap(),
        ),
        Arc::new(Int16Array::from(vec![7, 7, -8, -8])),
        Arc::new(UInt64Array::from(vec![u64::MAX, u64::MAX, 1, 1])),
        Arc::new(["a", "a", "b", "b"].into_iter().collect::<DictionaryArray<Int32Type>>()),
    ];
    for ids in ids {
        let times = |hours: &[i64]| -> ArrayRef {
            Arc::new(
                TimestampNanosecondArray::from_iter_values(hours.iter().map(|n| n * hour)).with_timezone("Asia/Tokyo"),
            )
        };
        let values: ArrayRef = Arc::new(Float32Array::from(vec![Some(1.5), None, Some(3.0), Some(4.0)]));
        let batch =
            RecordBatch::try_from_iter([("shop", ids.clone()), ("at", times(&[0, 1, 0, 1])), ("y", values)]).unwrap();
        let table = Table::from_arrow(&batch.schema(), &[batch.slice(0, 3), batch.slice(3, 1)]).unwrap();
        let panel = Panel::from_table(&table, None, &Reading::default(), &mut Vec::new()).unwrap();
        assert_eq!(shown(&panel.series[0].values), "1.5 _");
        assert_eq!(ahead(&panel, 2).to_arrow().unwrap().columns(), [ids, times(&[2, 3, 2, 3])]);
    }
}

#[test]
fn times_in_an_unknown_zone_are_refused() {
    let times: ArrayRef = Arc::new(TimestampNanosecondArray::from(vec![0]).with_timezone("PST"));
    let batch = RecordBatch::try_from_iter([("at", times)]).unwrap();
    let error = Table::from_arrow(&batch.schema(), &[batch]).unwrap_err();
    assert_mentions(&error.to_string(), &["\"at\"", "unknown time zone \"PST\""]);
}

#[test]
fn a_model_file_is_not_taken_for_data() {
    let content = [b"FORETIDE".as_slice(), &[0; 100]].concat();
    assert_mentions(&panel(content).unwrap_err().to_string(), &["a model, not data"]);
}

#[test]
fn a_workbook_may_have_a_cover_a_title_and_a_stray_far_cell() {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().write(0, 0, "Read me").unwrap();
    let sheet = workbook.add_worksheet();
    sheet.write(0, 1, "Sales").unwrap().write_row(2, 1, ["Date", "Units"]).unwrap();
    let format = rust_xlsxwriter::Format::new().set_num_format("dd/mm/yyyy");
    for day in 1..=3 {
        let date = ExcelDateTime::from_ymd(2024, 2, day).unwrap();
        let row = u32::from(day) + 2;
        sheet.write_with_format(row, 1, date, &format).unwrap().write(row, 2, f64::from(day) + 0.125).unwrap();
    }
    sheet.write(1_000_000, 16_000, "x").unwrap();
    assert_eq!(dump(&panel(workbook.save_to_buffer().unwrap()).unwrap()), ["Units @2024-02-01: 1.125 2.125 3.125"]);
}

#[test]
fn batches_know_their_lines_and_share_one_reading_of_time() {
    let rows: String =
        (0..100_000).map(|n| format!("{},{}\n", 1_700_000_000 + n, if n == 99_990 { "?!" } else { "1" })).collect();
    let batches: Vec<_> =
        Batches::open(file(format!("timestamp,y\n{rows}")).path(), 999).unwrap().map(Result::unwrap).collect();
    let time = TimeColumns::find(&batches[0], &Reading::default(), &mut Vec::new()).unwrap();
    let instants = batches.iter().flat_map(|batch| time.instants(batch).unwrap());
    assert!(instants.eq((0..100_000).map(|n| (1_700_000_000 + n) * 1_000_000)));
    let error = batches.iter().find_map(|batch| batch.numbers(&batch.columns()[1], None, &[]).err()).unwrap();
    assert_mentions(&error.to_string(), &["line 99992"]);
}

#[test]
fn a_pipe_yields_each_row_as_it_arrives() {
    let cases = [["ds,y\n1,5\n2,", "6\n"], ["{\"ds\":1,\"y\":5}\n{\"ds\":2,", "\"y\":6}\n"]];
    for [start, rest] in cases {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(start.as_bytes()).unwrap();
        let mut batches = Batches::from_reader(reader, 100).unwrap();
        assert_eq!(csv(&batches.next().unwrap().unwrap()), "ds,y\n1,5\n");
        writer.write_all(rest.as_bytes()).unwrap();
        assert_eq!(csv(&batches.next().unwrap().unwrap()), "ds,y\n2,6\n");
        drop(writer);
        assert!(batches.next().is_none());
    }
}

#[test]
fn a_sheet_is_named_after_the_file() {
    let (mut workbook, folder) = (Workbook::new(), tempfile::tempdir().unwrap());
    for (name, value) in [("Sales", 1), ("Plan #2", 2)] {
        let sheet = workbook.add_worksheet().set_name(name).unwrap();
        sheet.write_row(0, 0, ["ds", "y"]).unwrap().write_row_matrix(1, 0, [[1, value], [2, value]]).unwrap();
    }
    workbook.save(folder.path().join("book.xlsx")).unwrap();
    let read = |name| Panel::read(&folder.path().join(name), None, &Reading::default(), &mut Vec::new());
    assert_eq!(dump(&read("book.xlsx").unwrap()), ["y @1: 1 1"]);
    assert_eq!(dump(&read("book.xlsx#plan #2").unwrap()), ["y @1: 2 2"]);
    assert_mentions(&read("book.xlsx#Costs").unwrap_err().to_string(), &["\"Costs\"", "\"Sales\""]);
    let batch = Batches::open(&folder.path().join("book.xlsx#Plan #2"), 10).unwrap().next().unwrap().unwrap();
    assert_eq!(csv(&batch), "ds,y\n1,2\n2,2\n");
}
