//! Reading one cell as a number or a time.

pub(crate) mod names;
pub(crate) mod number;
pub(crate) mod period;
pub(crate) mod time;

pub use number::Decimal;
pub use time::DateOrder;

/// Whether a cell holds one of the usual spellings of "no value".
pub(crate) fn is_missing(text: &str) -> bool {
    #[rustfmt::skip]
    const SPELLINGS: &[&str] = &[
        "", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "none", "nil", "missing", "<na>", "\\n", "?", ".", "..",
        "...", "-", "--", "–", "—", "inf", "+inf", "-inf", "infinity", "+infinity", "-infinity", "#n/a", "#div/0!",
        "#value!", "#ref!", "#name?", "#num!", "#null!", ":", "…", "/", "*", "**", "***", "****", "*****", "(na)",
        "(d)", "(x)", "[x]", "[c]", "[z]",
    ];
    !text.ends_with(|c: char| c.is_ascii_digit()) && crate::words::is_any(number::without_flags(text), SPELLINGS)
}

/// Whether a cell reads as a number under either decimal mark.
pub(crate) fn is_number(text: &str) -> bool {
    number::parse(text, Decimal::Point).or_else(|| number::parse(text, Decimal::Comma)).is_some()
}

/// Whether a cell reads as a date in some order of day, month and year.
pub(crate) fn is_date(text: &str) -> bool {
    DateOrder::ALL.iter().any(|&order| time::parse(text, order).is_some())
}
