//! Wording shared by notes and errors.

/// A count with its noun: "1 row", "3 rows", "2 series".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 || noun.ends_with('s') { "" } else { "s" })
}

/// The user's text in quotes, shortened, and safe to print on one line.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", printable(text, 60))
}

/// Text cut to `width` characters, with control characters escaped.
pub(crate) fn printable(text: &str, width: usize) -> String {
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
