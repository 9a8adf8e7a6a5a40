//! Dates and times as people and programs write them.

use std::str::FromStr;

use jiff::civil::{ISOWeekDate, Weekday};
use serde::{Deserialize, Serialize};

use crate::calendar::civil::{self, DAY, HOUR, MINUTE, SECOND, Style, pair};
use crate::{Error, Result, words};

/// The order of day, month and year in a date such as `01/02/03`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    /// Day first: `31/12/2024`.
    Dmy,
    /// Month first: `12/31/2024`.
    Mdy,
    /// Year first: `24/12/31`. A year of four digits needs no telling.
    Ymd,
}

impl DateOrder {
    pub(crate) const ALL: [Self; 3] = [Self::Dmy, Self::Mdy, Self::Ymd];
}

impl FromStr for DateOrder {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "dmy" => Ok(Self::Dmy),
            "mdy" => Ok(Self::Mdy),
            "ymd" => Ok(Self::Ymd),
            _ => Err(Error::settings(format!("{} is no date order; use dmy, mdy or ymd", words::quote(text)))),
        }
    }
}

/// How long a period is, from the longest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Grain {
    Year,
    Quarter,
    Month,
    Week,
    /// A day, or a time within one.
    Day,
}

/// One cell's time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stamp {
    /// Microseconds from 1970 on the clock as written.
    pub wall: i64,
    /// Seconds ahead of UTC, if the cell says.
    pub offset: Option<i32>,
    /// How it was spelled, if in ISO 8601's calendar form.
    pub style: Option<Style>,
    /// Whether reading it relied on the [`DateOrder`].
    pub ordered: bool,
    pub grain: Grain,
}

impl Stamp {
    pub(crate) fn instant(self) -> i64 {
        self.wall - i64::from(self.offset.unwrap_or(0)) * SECOND
    }
}

/// Reads a date with an optional time of day and offset. A month, quarter or week is its first day.
pub(crate) fn parse(text: &str, order: DateOrder) -> Option<Stamp> {
    IsoReader::default().read(text).or_else(|| spelled(text, order))
}

/// Reads `2024-01-31`, alone or followed by a time: the form of nearly every large file.
#[derive(Default)]
pub(crate) struct IsoReader {
    /// The previous date and its midnight, since neighbouring rows mostly share one.
    last: Option<([u8; 10], i64)>,
}

impl IsoReader {
    #[inline]
    pub(crate) fn read(&mut self, text: &str) -> Option<Stamp> {
        let (date, rest) = text.as_bytes().split_first_chunk()?;
        let midnight = match self.last {
            Some((last, midnight)) if last == *date => midnight,
            _ => {
                let [y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1] = *date else { return None };
                let midnight = civil::date(pair(y0, y1)? * 100 + pair(y2, y3)?, pair(m0, m1)?, pair(d0, d1)?)?;
                self.last.insert((*date, midnight)).1
            }
        };
        let (style, (time, offset)) = match rest.first() {
            None => (Style::Date, (0, None)),
            Some(b' ') => (Style::Spaced, clock(&text[11..])?),
            Some(b'T') => (Style::Standard, clock(&text[11..])?),
            Some(_) => return None,
        };
        Some(Stamp { wall: midnight + time, offset, style: Some(style), ordered: false, grain: Grain::Day })
    }
}

/// Reads a time of day, such as `18:30`, `18.30.00`, `6:30 PM` or `18:30:00.5+02:00`, and its offset.
#[inline(always)]
pub(crate) fn clock(text: &str) -> Option<(i64, Option<i32>)> {
    match *text.as_bytes() {
        [h0, h1, b':', m0, m1, b':', s0, s1] => Some((time_of_day(pair(h0, h1)?, pair(m0, m1)?, pair(s0, s1)?)?, None)),
        _ => spelled_clock(text),
    }
}

/// `24:00` is the end of the day, as meter readings write it.
fn time_of_day(hour: i64, minute: i64, second: i64) -> Option<i64> {
    let time = hour * HOUR + minute * MINUTE + second * SECOND;
    (minute < 60 && second <= 60 && time <= DAY).then_some(time)
}

fn spelled_clock(text: &str) -> Option<(i64, Option<i32>)> {
    let (first, mut rest) = leading_digits(text);
    let mut fields = [0; 3];
    let mut given = 1;
    match first.len() {
        1 | 2 => fields[0] = first.parse().ok()?,
        4 | 6 => {
            given = first.len() / 2;
            for (field, digits) in fields.iter_mut().zip(first.as_bytes().chunks(2)) {
                *field = pair(digits[0], digits[1])?;
            }
        }
        _ => return None,
    }
    while given < 3
        && let Some((digits, after)) = rest.strip_prefix([':', '.']).map(leading_digits)
    {
        fields[given] = digits.parse().ok().filter(|_| digits.len() <= 2)?;
        (given, rest) = (given + 1, after);
    }
    let mut micros = 0;
    if let Some((digits, after)) = rest.strip_prefix(['.', ',']).map(leading_digits) {
        micros = digits.bytes().chain([b'0'; 6]).take(6).fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
        rest = after;
    }
    rest = rest.trim_start();
    if let Some(half) = rest.get(..2).filter(|half| words::is_any(half, &["am", "pm"])) {
        if fields[0] > 12 {
            return None;
        }
        fields[0] = fields[0] % 12 + if half.eq_ignore_ascii_case("pm") { 12 } else { 0 };
        rest = rest[2..].trim_start();
    }
    let offset = if rest.is_empty() { None } else { Some(civil::read_offset(rest)?) };
    Some((time_of_day(fields[0], fields[1], fields[2])? + micros, offset))
}

fn leading_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn abbreviates(word: &str, name: &str) -> bool {
    word.len() >= 3 && name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}

/// Midnight on a day (Monday is 1) of an ISO 8601 week.
pub(crate) fn week_date(year: i64, week: i64, day: i64) -> Option<i64> {
    let weekday = Weekday::from_monday_one_offset(day.try_into().ok()?).ok()?;
    Some(civil::midnight(ISOWeekDate::new(year.try_into().ok()?, week.try_into().ok()?, weekday).ok()?.date()))
}

/// A piece of a date.
#[derive(Clone, Copy)]
enum Token {
    /// One or two digits.
    Short(i64),
    Year(i64),
    MonthName(i64),
    /// The letter in `1998 Q1`, `2020-W05` or `1990M03`.
    Letter(u8),
}

fn spelled(text: &str, order: DateOrder) -> Option<Stamp> {
    use Token::{Letter, MonthName, Short, Year};
    const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
    /// The signs for year and month in Chinese and Japanese are letters too, but they separate.
    const LAST_LATIN: char = '\u{17f}';

    let mut tokens = [Short(0); 4];
    let (mut count, mut values) = (0, 0);
    let mut rest = text;
    while values < 3 && !rest.is_empty() {
        let (digits, after_digits) = leading_digits(rest);
        let (word, after_word) =
            rest.split_at(rest.find(|c: char| !c.is_alphabetic() || c > LAST_LATIN).unwrap_or(rest.len()));
        let token = if digits.len() == 8 && count == 0 && after_digits.starts_with(['T', ' ']) {
            let day: i64 = digits.parse().ok()?;
            tokens = [Year(day / 10_000), Short(day / 100 % 100), Short(day % 100), Short(0)];
            (count, rest) = (3, after_digits);
            break;
        } else if !digits.is_empty() {
            rest = ["st", "nd", "rd", "th", "er"]
                .iter()
                .find_map(|th| after_digits.strip_prefix(th))
                .unwrap_or(after_digits);
            match digits.len() {
                1 | 2 => Short(digits.parse().ok()?),
                4 => Year(digits.parse().ok()?),
                _ => return None,
            }
        } else if word.is_empty() {
            rest = rest.strip_prefix(['-', '/', '.', ',', ' ', '\'', '年', '月'])?;
            continue;
        } else {
            rest = after_word;
            match super::names::month(word) {
                Some(month) => MonthName(month),
                None if words::is_any(word, &["q", "w", "m"]) => Letter(word.as_bytes()[0].to_ascii_uppercase()),
                None if words::is_any(word, &["de", "of"]) => continue,
                None if WEEKDAYS.iter().any(|name| abbreviates(word, name)) => continue,
                None => return None,
            }
        };
        *tokens.get_mut(count)? = token;
        count += 1;
        values += usize::from(!matches!(token, Letter(_)));
    }

    // The POSIX rule for years of two digits.
    let century = |year: i64| year + if year < 69 { 2000 } else { 1900 };
    let by_order = |a, b, year| if order == DateOrder::Mdy { civil::date(year, a, b) } else { civil::date(year, b, a) };
    let midnight = match tokens[..count] {
        [Year(y), Short(m) | MonthName(m), Short(d)]
        | [Short(d), MonthName(m), Year(y)]
        | [MonthName(m), Short(d), Year(y)] => civil::date(y, m, d),
        [Short(a), Short(b), Year(y)] if order != DateOrder::Ymd => by_order(a, b, y),
        [Short(y), Short(m) | MonthName(m), Short(d)] if order == DateOrder::Ymd => civil::date(century(y), m, d),
        [Short(a), Short(b), Short(y)] => by_order(a, b, century(y)),
        [Short(d), MonthName(m), Short(y)] | [MonthName(m), Short(d), Short(y)] => civil::date(century(y), m, d),
        // `2020.5` is a number.
        [Year(_), Short(_)] | [Short(_), Year(_)] if text.contains(['.', ',']) || text.starts_with('-') => None,
        [Year(y), Short(m) | MonthName(m)] | [Short(m) | MonthName(m), Year(y)] | [Year(y), Letter(b'M'), Short(m)] => {
            civil::date(y, m, 1)
        }
        [MonthName(m), Short(y)] => civil::date(century(y), m, 1),
        [Year(y), Letter(b'Q'), Short(q)] | [Letter(b'Q'), Short(q), Year(y)] | [Short(q), Letter(b'Q'), Year(y)] => {
            civil::date(y, 3 * q - 2, 1)
        }
        [Letter(b'Q'), Short(q), Short(y)] => civil::date(century(y), 3 * q - 2, 1),
        [Year(y), Letter(b'W'), Short(w)] | [Letter(b'W'), Short(w), Year(y)] => week_date(y, w, 1),
        [Year(y), Letter(b'W'), Short(w), Short(d)] => week_date(y, w, d),
        _ => None,
    }?;
    let rest = rest.trim_start_matches([' ', ',', 'T', '_', ':', '日']).trim_start_matches("at ");
    let (time, offset) = if rest.is_empty() { (0, None) } else { clock(rest)? };
    let ordered = matches!(tokens[..count], [Short(_), Short(_), _]);
    let grain = match tokens[..count] {
        [Letter(b'Q'), ..] | [_, Letter(b'Q'), _] => Grain::Quarter,
        [Letter(b'W'), ..] | [_, Letter(b'W'), _] => Grain::Week,
        [_, _] | [_, Letter(_), _] => Grain::Month,
        _ => Grain::Day,
    };
    Some(Stamp { wall: midnight + time, offset, style: None, ordered, grain })
}
