//! The spellings of time.

use jiff::ToSpan;
use jiff::civil::date;
use proptest::prelude::*;
use serde_json::json;

use crate::support::*;

#[test]
fn each_spelling_continues_rightly() {
    let cases = [
        ("date", "2024-01-30T22:00|2024-01-30T23:00", "2024-01-31T00:00:00"),
        ("date", "2024-01-30 23:00:00|2024-01-30 24:00:00", "2024-01-31 01:00:00"),
        ("date", "2024-01-30T10:00:00.25Z|2024-01-30T10:00:00.5Z", "2024-01-30T10:00:00.75+00:00"),
        ("date", "2024-01-30 22:00:00+05:30|2024-01-30 23:00:00+05:30", "2024-01-31 00:00:00+05:30"),
        ("date", "20240130T220000|20240130T230000", "2024-01-31T00:00:00"),
        ("date", "1/30/24 11:00 AM|1/30/24 12:00 PM", "2024-01-30T13:00:00"),
        ("date", "30.01.2024|31.01.2024", "2024-02-01"),
        ("date", "2024/1/30 0:00|2024/1/31 0:00", "2024-02-01"),
        ("date", "30-Jan-24|31-Jan-24", "2024-02-01"),
        ("date", "\"Tuesday, January 30th, 2024\"|\"Wednesday, January 31st, 2024\"", "2024-02-01"),
        ("month", "Nov 2023|Dec 2023", "2024-01-01"),
        ("month", "Nov-99|Dec-99", "2000-01-01"),
        ("month", "2020-02|2020-03", "2020-04-01"),
        ("month", "1990M11|1990M12", "1991-01-01"),
        ("month", "202011|202012", "2021-01-01"),
        ("quarter", "1998 Q3|1998 Q4", "1999-01-01"),
        ("quarter", "Q3 1998|Q4 1998", "1999-01-01"),
        ("week", "2020-W52|2020-W53", "2021-01-04"),
        ("year", "1998|1999", "2000"),
        ("date", "20240130|20240131", "2024-02-01"),
        ("date", "45321|45322", "2024-02-01"),
        ("time", "45321.5|45321.5416666667", "2024-01-30T14:00:00"),
        ("timestamp", "1706652000|1706655600", "2024-01-31T00:00:00+00:00"),
        ("timestamp", "1706652000000|1706655600000", "2024-01-31T00:00:00+00:00"),
        ("ds", "45321|45322", "45323"),
        ("step", "-10|-5", "0"),
        ("t", "0.1|0.2", "0.3"),
        ("Date,Time", "30/01/2024,22.00.00|30/01/2024,23.00.00", "2024-01-31T00:00:00"),
        ("date,hour", "2024-01-30,23|2024-01-30,24", "2024-01-31T01:00:00"),
        ("Year,Month", "2023,November|2023,December", "2024-01-01"),
        ("year,quarter", "2023,Q3|2023,Q4", "2024-01-01"),
        ("year,week", "2020,52|2020,53", "2021-01-04"),
        ("hour,day,month,year", "22,30,1,2024|23,30,1,2024", "2024-01-31T00:00:00"),
    ];
    for (name, times, expected) in cases {
        assert_eq!(next(&read(&at(name, times.split('|'))), 1), [expected], "{times}");
    }
}

#[test]
fn spacing_settles_day_and_month() {
    for format in ["%d/%m/%Y", "%m/%d/%Y"] {
        let months = every(1.month(), "2020-01-01").take(24).map(|time| time.strftime(format));
        assert_eq!(next(&read(&at("date", months)), 1), ["2022-01-01"]);
        let hours =
            every(1.hour(), "2007-02-01").take(48).map(|time| time.strftime(&format!("{format} %H:%M")).to_string());
        assert_eq!(next(&read(&at("date", hours)), 1), ["2007-02-03T00:00:00"]);
    }
}

#[test]
fn truly_ambiguous_dates_are_refused_until_told() {
    let text = at("date", ["01/01/2024", "01/02/2024", "01/03/2024"]);
    assert_mentions(&refusal(&text), &["line 3", "2024-02-01 or 2024-01-02", "`date_order`"]);
    assert_eq!(next(&read_with(&text, json!({"date_order": "dmy"})).0, 1), ["2024-04-01"]);
    assert_eq!(next(&read_with(&text, json!({"date_order": "mdy"})).0, 1), ["2024-01-04"]);
}

#[test]
fn bad_times_name_their_line() {
    assert_mentions(&refusal(&at("date", ["2023-02-28", "2023-02-29", "2023-03-01"])), &["line 3", "2023-02-29"]);
    assert_mentions(&refusal(&at("date", ["1/13/2023", "1/14/2023", "1/32/2023", "1/15/2023"])), &["line 4", "1/32"]);
    assert_mentions(&refusal(&at("date", ["2023-02-27", "", "2023-03-01"])), &["line 3", "no time"]);
    assert_mentions(&refusal(&at("date", ["2023-02-28 01:00", "2023-02-28 02:00Z"])), &["line 3", "zone"]);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_day_reads_back_in_any_format(days in 0..30_000_i64, minutes in 0..1440_i64, format in prop::sample::select(&[
        "%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M", "%-m/%-d/%Y %-I:%M %p", "%d.%m.%y %H:%M", "%a %d %b %Y %H:%M:%S",
        "%B %-d %Y %H:%M", "%G-W%V-%uT%H:%M", "%Y%m%d%H%M",
    ][..])) {
        let start = date(1975, 1, 1).at(0, 0, 0, 0) + days.days().minutes(minutes);
        let times = start.series(1.day()).take(40).map(|time| time.strftime(format));
        let panel = read(&at("date", times));
        let expected = start.duration_since(date(1970, 1, 1).at(0, 0, 0, 0)).as_micros() as i64;
        prop_assert_eq!(panel.layout.calendar.instant(panel.series[0].start), expected);
        prop_assert_eq!(panel.series[0].values.len(), 40);
    }
}
