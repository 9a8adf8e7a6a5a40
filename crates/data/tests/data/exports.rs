//! Tables as statistics offices, shops and spreadsheets lay them out.

use foretide_data::store::{Arrival, Repeats, Store};
use foretide_data::{Batches, Format, Panel, Reading, Table};
use jiff::ToSpan;
use rust_xlsxwriter::{ExcelDateTime, Workbook};
use serde_json::json;

use crate::support::*;

fn dumped(text: &str) -> Vec<String> {
    dump(&read(text))
}

fn opened(path: &std::path::Path) -> foretide_data::Result<Vec<String>> {
    Panel::read(path, None, &Reading::default(), &mut Vec::new()).map(|panel| dump(&panel))
}

#[test]
fn periods_may_be_columns() {
    for (headings, first) in [
        ("2021,2022,2023", "2021-01-01"),
        ("2021 [YR2021],2022 [YR2022],2023 [YR2023]", "2021-01-01"),
        ("1/30/24,1/31/24,2/1/24", "2024-01-30"),
        ("Nov-23,Dec-23,Jan-24", "2023-11-01"),
        ("2023-Q4,2024-Q1,2024-Q2", "2023-10-01"),
        ("202311,202312,202401", "2023-11-01"),
        ("d_1,d_2,d_3", "1"),
    ] {
        let text = format!(
            "Source,Yearbook\n\nItem,Lat,{headings},Total\nA,1.5,1,2,3,6\nB,2.5,4,,6,10\nTotal,,5,2,9,16\n\nAs of today\n"
        );
        assert_eq!(dumped(&text), [format!("A @{first}: 1 2 3"), format!("B @{first}: 4 _ 6")], "{headings}");
    }
    let eurostat = "unit,geo\\TIME\t2024-01 \t2024-02 \t2024-03 \nPC,AT\t4.5 p\t: \t4.7 \nPC,BE\t: c\t5.5 be\t5.6 \n";
    assert_eq!(dumped(eurostat), ["PC,AT @2024-01-01: 4.5 _ 4.7", "PC,BE @2024-02-01: 5.5 5.6"]);
    let grouped = "Shop,Item,2021,2022,2023\nN,a,1,1,1\nN,b,1,1,1\nS,a,1,1,1\n";
    assert_eq!(names(&read(grouped)), ["N/a", "N/b", "S/a"]);
}

#[test]
fn headings_may_give_a_part_of_the_time() {
    let months =
        "Year,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec,J-D\n2023,1,2,3,4,5,6,7,8,9,10,11,12,6.5\n2024,13,***\n";
    assert_eq!(dumped(months), ["y @2023-01-01: 1 2 3 4 5 6 7 8 9 10 11 12 13"]);
    assert_eq!(
        dumped("Quarter,2022,2023,2024\nQ1,1,5,9\nQ2,2,6,\nQ3,3,7,\nQ4,4,8,\n"),
        ["y @2022-01-01: 1 2 3 4 5 6 7 8 9"]
    );
    let hours = "Date,00:00,08:00,16:00\n2024-01-01,1,2,3\n2024-01-02,4,5,6\n";
    assert_eq!(dumped(hours), ["y @2024-01-01T00:00:00: 1 2 3 4 5 6"]);
    assert_mentions(&refusal("Year,Nov,Dec,Jan\n2023,1,2,3\n2024,4,5,6\n"), &["\"Nov\"", "end of a year"]);
}

#[test]
fn columns_that_only_look_like_periods_stay_series() {
    assert_eq!(names(&read("date,2001,2002,2003\n2024-01-01,1,2,3\n2024-01-02,4,5,6\n")), ["2001", "2002", "2003"]);
    assert_eq!(names(&read("d1,d2,d3\n1,2,3\n4,5,7\n2,2,2\n")), ["d1", "d2", "d3"]);
    assert_eq!(names(&read("day,a,b,c\n1,1990,1991,1992\n2,1995,1900,1800\n3,1999,1950,1810\n")), ["a", "b", "c"]);
}

#[test]
fn later_rows_may_run_across_too_and_a_fault_names_its_line() {
    let layout = read("Item,2021,2022,2023\nA,1,2,3\nB,4,5,6\n").layout;
    let later = layout.panel(Some(&table("Item,2024\nA,7\nB,8\n")), None, &mut Vec::new()).unwrap();
    assert_eq!(dump(&later), ["A @2024-01-01: 7", "B @2024-01-01: 8"]);
    assert_mentions(&refusal("Item,2021,2022,2023\nA,1,2,3\nB,4,five,6\nC,7,8,9\n"), &["line 3", "five"]);
}

#[test]
fn metadata_stacked_headers_and_footers_are_told_from_the_table() {
    let rows = "2024-01-01;1\n2024-01-02;2\n2024-01-03;3\n";
    for above in ["Meter;Kind;From;Unit\n0001;Load;01/01/2024;W\nStamp;Value\n", "Station;Name;Region\nStamp;Value\n"] {
        for below in ["", "___\nSource; office; all rights kept; 2024\n\"Provisional\n"] {
            assert_eq!(dumped(&format!("{above}{rows}{below}")), ["Value @2024-01-01: 1 2 3"], "{above}{below}");
        }
    }
    assert_mentions(&refusal("day;y\n2024-01-01;1\n2024-01-02;2;5\n2024-01-03;3\n"), &["line 3", "3 fields"]);
    assert_eq!(dumped("item,units\na,n/a\na,2\na,3\n"), ["units @0: 2 3"]);
    let prices = "Price,Close,Close,High,\nTicker,A,B,A,B\nDate,,,,\n2024-01-01,1,2,3,4\n2024-01-02,1,2,3,4\n";
    assert_eq!(names(&read(prices)), ["Close A", "Close B", "High A", "High B"]);
    let stacked = "Title,Rate\nReleased,21-04-2024\nNotes,\n2022,9\n2023,9\n2023 Q4,9\n2024 Q1,9\n2023 DEC,1\n2024 JAN,2\n2024 FEB,3\n";
    assert_eq!(dumped(stacked), ["Rate @2023-12-01: 1 2 3"]);
    let unnamed = "Prices;;\n;;Rate\n2023;November;1\n2023;Dezember;2\n2024;Januar;3\n2024;Februar;...\n";
    assert_eq!(dumped(unnamed), ["Rate @2023-11-01: 1 2 3"]);
    let labour = "Year,Period,Value\n2023,M11,1\n2023,M12,2\n2023,M13,9\n2024,M01,3\n";
    assert_eq!(dumped(labour), ["Value @2023-11-01: 1 2 3"]);
}

#[test]
fn months_are_read_in_the_main_european_languages() {
    for months in [
        "Juli 2024|Aug. 2024",
        "juil. 2024|août 2024",
        "1 de julio de 2024|1 de agosto de 2024",
        "lug-24|ago-24",
        "1er juillet 2024|1er août 2024",
    ] {
        assert_eq!(
            next(&read_with(&at("ds", months.split('|')), json!({"freq": "1mo"})).0, 1),
            ["2024-09-01"],
            "{months}"
        );
    }
}

#[test]
fn the_complete_one_of_several_date_columns_is_the_time() {
    let text = "Paid,Created,Total\n,2024-01-01,1\n2024-01-05,2024-01-02,2\n2024-01-09,2024-01-03,3\n,2024-01-04,4\n";
    assert_eq!(dumped(text), ["Total @2024-01-01: 1 2 3 4"]);
}

/// Sixty days of a busy item, one that sells every fifth day, and one that stopped.
fn sparse(name: &str, value: f64) -> String {
    let days = every(1.day(), "2024-01-01").take(60).zip(0..);
    let rows = days.flat_map(|(day, number)| {
        let sold = [("busy", true), ("slow", number % 5 == 0), ("gone", number < 20)];
        sold.into_iter()
            .filter(|(_, is_sold)| *is_sold)
            .map(move |(item, _)| format!("{},{item},{value}\n", day.date()))
    });
    format!("day,unique_id,{name}\n") + &String::from_iter(rows)
}

#[test]
fn absent_rows_are_zeros_in_sales_and_missing_in_readings() {
    let ends = |text: &str, options| {
        let (panel, notes) = read_with(text, options);
        (
            Vec::from_iter(panel.series.iter().map(|series| series.values.len())),
            shown(&panel.series[1].values[1..3]),
            notes,
        )
    };
    for (text, options) in [
        (sparse("y", 1.0), json!({})),
        (sparse("revenue", 9.5), json!({})),
        (sparse("y", 9.5), json!({"absent": "zero"})),
        (sparse("y", 9.5), json!({"freq": "1d", "duplicates": "sum"})),
    ] {
        let (lengths, gap, _) = ends(&text, options);
        assert_eq!((lengths, &*gap), (vec![60; 3], "0 0"));
    }
    assert_mentions(&ends(&sparse("y", 1.0), json!({})).2, &["as zero", "`absent`"]);
    for (text, options) in [(sparse("celsius", 9.5), json!({})), (sparse("units", 1.0), json!({"absent": "missing"}))] {
        let (lengths, gap, _) = ends(&text, options);
        assert_eq!((lengths, &*gap), (vec![60, 56, 20], "_ _"));
    }
}

#[test]
fn later_days_bring_their_zeros_and_a_corrected_sale_is_not_added() {
    let mut store = Store::new(read(&sparse("units", 1.0)), |series| series);
    for rows in ["2024-03-02,busy,4\n", "2024-03-02,busy,5\n"] {
        let rows = table(&format!("day,unique_id,units\n{rows}"));
        let panel = store.read(Some(&rows), None, Arrival::now(Repeats::Unknown), &mut Vec::new()).unwrap();
        store.take(panel, |series| series);
    }
    assert_eq!(
        Vec::from_iter(store.entries().iter().map(|series| shown(&series.values[59..]))),
        ["1 0 5", "0 0 0", "0 0 0"]
    );
}

#[test]
fn transactions_are_added_up_and_readings_are_averaged() {
    let times = ["01 09:12", "01 17:40", "03 08:03", "03 11:30", "04 19:55"];
    for (name, values) in [("amount", "5 0 5 2.5"), ("celsius", "2.5 _ 2.5 2.5")] {
        let text = format!("time,{name}\n") + &String::from_iter(times.map(|time| format!("2024-01-{time},2.5\n")));
        assert_eq!(shown(&read_with(&text, json!({"freq": "1d"})).0.series[0].values), values);
    }
}

#[test]
fn a_mark_that_fits_only_as_thousands_is_read_so_wherever_it_comes() {
    for early in [1, 300] {
        let text = format!("y\n{}1.200\n", "980\n".repeat(early)).replace('\n', "\t\n");
        let (panel, notes) = read_with(&text, json!({}));
        assert_eq!(panel.series[0].values.last(), Some(&1200.0));
        assert_mentions(&notes, &["1.200", "`decimal`"]);
    }
    assert_eq!(dumped("y\n2\n1.200\n3\n"), ["y @0: 2 1.2 3"]);
}

#[test]
fn json_keeps_its_numbers_and_its_records() {
    let values = |text: &str, reading: Reading| {
        let table = Table::from_bytes(text.as_bytes(), Format::Json).unwrap();
        dump(&Panel::from_table(&table, None, &reading, &mut Vec::new()).unwrap())
    };
    let record = |day: u8, y: &str| {
        format!(r#"{{"day": "2024-01-0{day}", "y": {y}, "note": "0,5 NaN", "lines": [{{"qty": 2}}]}}"#)
    };
    let records = [record(1, "1.501"), record(2, "NaN"), record(3, "2.501")];
    let comma = Reading { decimal: Some(foretide_data::Decimal::Comma), ..Reading::default() };
    assert_eq!(values(&records.join("\n"), Reading::default()), ["y @2024-01-01: 1.501 _ 2.501"]);
    assert_eq!(
        values(&format!(r#"{{"count": 3, "data": [{}]}}"#, records.join(",")), comma),
        ["y @2024-01-01: 1.501 _ 2.501"]
    );
    let lone = Table::from_bytes(records[0].as_bytes(), Format::Json).unwrap();
    assert_eq!(lone.column("note").unwrap().text(0), "0,5 NaN");
}

#[test]
fn ids_that_differ_only_in_case_stay_apart_with_a_note() {
    let (panel, notes) = read_with("unique_id,ds,y\nNorth,1,1\nNorth,2,2\nNORTH,3,3\n", json!({}));
    assert_eq!(names(&panel), ["North", "NORTH"]);
    assert_mentions(&notes, &["\"NORTH\" and \"North\"", "letter case"]);
    let mut notes = Vec::new();
    let rows = table("unique_id,ds,y\nnorth,4,4\n");
    Store::new(panel, |series| series).read(Some(&rows), None, Arrival::now(Repeats::New), &mut notes).unwrap();
    assert_mentions(&notes.join(""), &["\"north\"", "letter case"]);
}

#[test]
fn an_encoding_may_be_named_and_a_total_row_ends_a_stream() {
    let file = file(b"day,K\xf6ln\n2024-01-01,1\n2024-01-02,2\nTotal,3\n");
    let reading = Reading { encoding: Some("latin1".into()), ..Reading::default() };
    assert_eq!(names(&Panel::read(file.path(), None, &reading, &mut Vec::new()).unwrap()), ["Köln"]);
    let batch = Batches::open_in(file.path(), "cp1252".parse().ok(), 10).unwrap().next().unwrap().unwrap();
    assert_eq!((batch.rows(), batch.columns()[1].name()), (2, "Köln"));
}

#[test]
fn a_folder_of_parquet_files_has_the_columns_of_its_paths() {
    let folder = tempfile::tempdir().unwrap();
    for (shop, rows) in [("a%2Fb", "1,1\n2,2\n"), ("c", "1,3\n2,4\n")] {
        let part = folder.path().join(format!("shop={shop}"));
        std::fs::create_dir(&part).unwrap();
        table(&format!("ds,y\n{rows}")).write(&part.join("part-0.parquet")).unwrap();
    }
    std::fs::write(folder.path().join("_SUCCESS"), "").unwrap();
    assert_eq!(opened(folder.path()).unwrap(), ["a/b @1: 1 2", "c @1: 3 4"]);
}

#[test]
fn a_workbook_is_read_from_its_sheet_of_data_with_its_merged_cells_and_typed_numbers() {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().write_row(0, 0, ["code", "label"]).unwrap().write_column(1, 0, [1, 2, 3]).unwrap();
    workbook.add_worksheet().set_hidden(true).write_column(0, 0, 1990..2010).unwrap();
    let sheet = workbook.add_worksheet();
    let [plain, day, clock] = ["", "yyyy-mm-dd", "hh:mm"].map(|it| rust_xlsxwriter::Format::new().set_num_format(it));
    sheet.write_row(0, 0, ["shop", "date", "time", "y", "remark"]).unwrap();
    for (shop, first) in [("North", 1), ("South", 5)] {
        sheet.merge_range(first, 0, first + 3, 0, shop, &plain).unwrap();
        for step in 0..4 {
            let date = ExcelDateTime::from_ymd(2024, 1, 1 + step as u8 / 2).unwrap();
            sheet.write_with_format(first + step, 1, &date, &day).unwrap();
            sheet.write_with_format(first + step, 2, 0.5 + 0.5 * f64::from(step % 2), &clock).unwrap();
            sheet.write(first + step, 3, 1.501).unwrap().write(first + step, 4, "0,5").unwrap();
        }
    }
    let values = "@2024-01-01T12:00:00: 1.501 1.501 1.501 1.501";
    assert_eq!(
        opened(file(workbook.save_to_buffer().unwrap()).path()).unwrap(),
        [format!("North {values}"), format!("South {values}")]
    );
}

#[test]
fn a_written_workbook_has_real_dates_and_runs_no_text() {
    let mut frame = ahead(&read("unique_id,ds,y\n=1+1,2024-01-01,1\n=1+1,2024-01-02,2\n007,2024-01-02,3\n"), 1);
    frame.push_numbers("auto", vec![1.5, f64::NAN]);
    let mut bytes = Vec::new();
    frame.write_as(Format::Xlsx, &mut bytes).unwrap();
    let mut workbook = calamine::Xlsx::new(std::io::Cursor::new(bytes)).unwrap();
    use calamine::{Data, Reader};
    let cells = workbook.worksheet_range("Sheet1").unwrap();
    assert!(matches!(cells[(1, 1)], Data::DateTime(day) if day.as_f64() == 45_294.0));
    let expected = [Data::String("=1+1".into()), Data::Float(1.5), Data::String("007".into()), Data::Empty];
    assert_eq!([(1, 0), (1, 2), (2, 0), (2, 2)].map(|at| cells[at].clone()), expected);
    assert!(workbook.worksheet_formula("Sheet1").unwrap().is_empty());
}
