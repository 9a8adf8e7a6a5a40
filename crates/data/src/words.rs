//! Wording shared by notes and errors.

/// The days of the week.
pub const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// A count with its noun: "1 row", "3 rows", "2 series".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 || noun.ends_with('s') { "" } else { "s" })
}

/// A number rounded to some decimal places, with its thousands grouped: "−12,345.6". Fewer than none count as none,
/// but for numbers so large or small that they are written with an exponent.
pub fn decimal(value: f64, places: i32) -> String {
    let size = value.abs();
    let text = if !size.is_finite() {
        return "–".into();
    } else if size >= 1e15 || (size > 0.0 && size < 1e-6 && places > 6) {
        format!("{size:.*e}", (size.log10().floor() as i32).saturating_add(places).clamp(0, 15) as usize)
    } else {
        let mut text = format!("{size:.*}", places.clamp(0, 20) as usize);
        let whole = text.find('.').unwrap_or(text.len());
        (1..whole).rev().skip(2).step_by(3).for_each(|at| text.insert(at, ','));
        text
    };
    if value < 0.0 && text.contains(|c| matches!(c, '1'..='9')) { format!("−{text}") } else { text }
}

/// A number with three significant digits, or with all that come before the point.
pub fn number(value: f64) -> String {
    decimal(value, if value.is_normal() { 2 - value.abs().log10().floor() as i32 } else { 0 })
}

/// The user's text in quotes, shortened, and safe to print on one line.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", printable(text, 60))
}

/// Text cut to `width` characters, with control characters escaped.
pub fn printable(text: &str, width: usize) -> String {
    let mut shown = String::new();
    for (index, c) in text.chars().enumerate() {
        if index == width {
            shown.push('…');
            break;
        } else if c.is_control() {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The first few names in quotes, and how many more there are.
pub fn list<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(12).map(|name| quote(name.as_ref())).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The lower-case words of a column name: "Order_Date" and "OrderDate" both give "order" and "date".
pub fn of_name(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower_case = false;
    for c in name.chars() {
        if after_lower_case && c.is_uppercase() {
            spaced.push(' ');
        }
        after_lower_case = c.is_lowercase();
        spaced.extend(c.to_lowercase());
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Whether `text` is one of `words`, in any letter case.
pub(crate) fn is_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}
