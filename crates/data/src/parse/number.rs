//! Numbers as people and spreadsheets write them.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, words};

/// The mark between a number's whole part and its fraction. The other mark groups thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decimal {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

impl FromStr for Decimal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err(Error::settings(format!("{} is no decimal mark; use point or comma", words::quote(text)))),
        }
    }
}

/// What a cell says about its file's decimal mark.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Evidence {
    Shows(Decimal),
    /// `1.234` and `1,234` have a different value under each mark.
    Ambiguous,
    Nothing,
}

pub(crate) fn evidence(text: &str) -> Evidence {
    if !text.contains(['.', ',']) {
        return Evidence::Nothing;
    }
    match (parse(text, Decimal::Point), parse(text, Decimal::Comma)) {
        (Some(_), None) => Evidence::Shows(Decimal::Point),
        (None, Some(_)) => Evidence::Shows(Decimal::Comma),
        (Some(_), Some(_)) => Evidence::Ambiguous,
        (None, None) => Evidence::Nothing,
    }
}

fn finite(text: &str) -> Option<f64> {
    fast_float2::parse(text).ok().filter(|value: &f64| value.is_finite())
}

/// Reads a number as a program writes it, unless it may be an id that an `f64` would change, such as `007`.
#[inline(always)]
pub(crate) fn plain(text: &str) -> Option<f64> {
    if matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..] | [b'+', ..]) {
        return None;
    }
    short(text.as_bytes()).or_else(|| finite(text).filter(|value| value.abs() < 1e15 || text.contains(['.', 'e', 'E'])))
}

/// Reads a few digits with at most one point and no leading zero, as quickly as can be. Other numbers may give `None`.
#[inline]
pub(crate) fn digits(text: &str) -> Option<f64> {
    match *text.as_bytes() {
        [digit @ b'0'..=b'9'] => Some(f64::from(digit - b'0')),
        [b'0'..=b'9', ..] if text.len() <= 8 => plain(text),
        _ => None,
    }
}

/// Reads four to eight characters, all digits but for one point, as a single word. Most cells of most files are such,
/// and a loop over their varying lengths would be mispredicted.
#[inline(always)]
fn short(bytes: &[u8]) -> Option<f64> {
    const EACH: u64 = 0x0101_0101_0101_0101;
    const POWERS: [f64; 8] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];
    let padding = 8 * 8_usize.checked_sub(bytes.len())?;
    let load = |four: &[u8; 4]| u64::from(u32::from_le_bytes(*four) ^ 0x3030_3030);
    // One digit to a byte, with the last in the top byte and zeros in front.
    let word = load(bytes.first_chunk()?) << padding | load(bytes.last_chunk()?) << 32;
    let others = (word.wrapping_add(0x76 * EACH) | word) & (0x80 * EACH);
    let point = others >> 7;
    if others & others.wrapping_sub(1) != 0
        || word & point.wrapping_mul(0xff) != point.wrapping_mul(u64::from(b'.' ^ b'0'))
    {
        return None;
    }
    let (before, through) = if point == 0 { (0, 0) } else { (point - 1, (point << 8).wrapping_sub(1)) };
    let digits = (word & before) << 8 | word & !through;
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    let whole = (fours & 0xffff) * 10_000 + (fours >> 32);
    // Both operands are exact, so the quotient is correctly rounded.
    Some(whole as f64 / POWERS[point.leading_zeros() as usize / 8 % 8])
}

/// Reads an integer that loses nothing by being written back: `12` or `12.0`, but not `012`.
pub(crate) fn integer(text: &str) -> Option<i64> {
    let digits = text.strip_suffix(".0").unwrap_or(text);
    digits.parse().ok().filter(|&value| itoa::Buffer::new().format::<i64>(value) == digits)
}

/// The values of those of the user's markers for missing that are numbers.
pub(crate) fn markers(missing: &[String]) -> Vec<f64> {
    missing
        .iter()
        .filter_map(|marker| parse(marker, Decimal::Point).or_else(|| parse(marker, Decimal::Comma)))
        .collect()
}

/// Reads `true` and `yes` as 1, `false` and `no` as 0.
pub(crate) fn flag(text: &str) -> Option<f64> {
    let truth = words::is_any(text, &["true", "yes"]);
    (truth || words::is_any(text, &["false", "no"])).then_some(f64::from(truth))
}

/// Reads a number with any thousands separators, currency or percent sign, and accountant's minus. `12%` is 12.
pub(crate) fn parse(text: &str, decimal: Decimal) -> Option<f64> {
    if decimal == Decimal::Point
        && let Some(value) = short(text.as_bytes()).or_else(|| finite(text))
    {
        return Some(value);
    }
    let text = without_unit(without_flags(text));
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let negated = bracketed.or_else(|| text.strip_prefix(['-', '−', '–'])).or_else(|| text.strip_suffix('-'));
    let unsigned = negated.or_else(|| text.strip_prefix('+')).unwrap_or(text);
    let size = magnitude(without_unit(unsigned), decimal)?;
    Some(if negated.is_some() { -size } else { size })
}

/// A cell without the letters by which Eurostat marks a value as provisional, estimated and so on, as in `102.3 p`.
pub(super) fn without_flags(text: &str) -> &str {
    let are_flags = |letters: &str| letters.len() <= 3 && letters.bytes().all(|letter| b"bcdefnpruz".contains(&letter));
    let is_value = |cell: &str| cell == ":" || cell.ends_with(|c: char| c.is_ascii_digit());
    text.rsplit_once(' ').filter(|(cell, letters)| are_flags(letters) && is_value(cell)).map_or(text, |(cell, _)| cell)
}

/// Spells a number that a file holds as such, so that no guess at a decimal mark can change it.
pub(crate) fn unambiguous(digits: &str) -> std::borrow::Cow<'_, str> {
    if may_group(digits) { format!("{digits}0").into() } else { digits.into() }
}

/// Whether the point in a plain number may separate thousands, as in `1.200`.
#[inline(always)]
pub(crate) fn may_group(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
    matches!(digits, [b'1'..=b'9', middle @ .., b'.', _, b'0'..=b'9', _] if middle.len() <= 2)
}

fn without_unit(text: &str) -> &str {
    const CODES: [&str; 10] = ["US$", "R$", "A$", "C$", "USD", "EUR", "GBP", "CHF", "kr", "zł"];
    let spaced = |code: &&str| {
        let before =
            text.strip_prefix(code).filter(|rest| code.ends_with('$') || rest.starts_with(char::is_whitespace));
        before.or_else(|| text.strip_suffix(code))
    };
    let is_sign = |c: char| c.is_whitespace() || matches!(c, '%' | '$' | '¢'..='¥' | '₠'..='₿');
    CODES.iter().find_map(spaced).unwrap_or(text).trim_matches(is_sign)
}

fn magnitude(text: &str, decimal: Decimal) -> Option<f64> {
    let (mark, other) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let is_separator = |c: char| c == other || matches!(c, ' ' | '\u{a0}' | '\u{202f}' | '\u{2009}' | '\'' | '’');
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == mark) || fraction.contains(is_separator) {
        return None;
    }
    if let Some((first, rest)) = whole.split_once(is_separator) {
        // Groups before the last have two digits in India.
        let mut groups = rest.rsplit(is_separator).map(str::len);
        let grouped = groups.next() == Some(3) && groups.all(|size| size == 2 || size == 3);
        if !grouped || first.len() > 3 || first.starts_with('0') {
            return None;
        }
    }
    let mut buffer = [0; 64];
    let mut length = 0;
    for c in text.chars().filter(|&c| !is_separator(c)) {
        *buffer.get_mut(length)? = if c == mark { b'.' } else { u8::try_from(c).ok()? };
        length += 1;
    }
    finite(str::from_utf8(&buffer[..length]).ok()?)
}
