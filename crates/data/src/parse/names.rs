//! What the names of columns and months say.

use crate::words;

/// Each month in English, German, French, Spanish, Italian, Portuguese, Dutch, the Nordic languages and Polish.
#[rustfmt::skip]
const MONTHS: [&[&str]; 12] = [
    &["january", "januari", "jänner", "janvier", "enero", "gennaio", "janeiro", "styczeń", "stycznia"],
    &["february", "februari", "février", "fevrier", "febrero", "febbraio", "fevereiro", "luty", "lutego"],
    &["march", "märz", "maerz", "mrz", "mars", "marzo", "março", "marco", "maart", "mrt", "marts", "marzec", "marca"],
    &["april", "avril", "abril", "aprile", "kwiecień", "kwietnia"],
    &["may", "mai", "mayo", "maggio", "maio", "mei", "maj", "maja"],
    &["june", "juni", "juin", "junio", "giugno", "junho", "czerwiec", "czerwca"],
    &["july", "juli", "juillet", "julio", "luglio", "julho", "lipiec", "lipca"],
    &["august", "augusti", "augustus", "août", "aout", "agosto", "sierpień", "sierpnia"],
    &["september", "septembre", "septiembre", "setiembre", "settembre", "setembro", "wrzesień", "września"],
    &["october", "oktober", "octobre", "octubre", "ottobre", "outubro", "październik", "października"],
    &["november", "novembre", "noviembre", "novembro", "listopad", "listopada"],
    &["december", "dezember", "décembre", "decembre", "diciembre", "dicembre", "dezembro", "desember", "grudzień", "grudnia"],
];
const SHORTEST_ABBREVIATION: usize = 3;
const LONGEST_MONTH: usize = 16;

/// The number of the one month that has this name, whole or cut to three or more letters.
pub(crate) fn month(word: &str) -> Option<i64> {
    let word = word.trim_end_matches('.');
    if word.len() > LONGEST_MONTH || word.chars().count() < SHORTEST_ABBREVIATION {
        return None;
    }
    let word = word.to_lowercase();
    let mut months = MONTHS.iter().zip(1..).filter(|(names, _)| names.iter().any(|name| name.starts_with(&word)));
    months.next().filter(|_| months.next().is_none()).map(|(_, number)| number)
}

/// Whether a column with this name holds the time, whatever its cells look like.
pub(crate) fn is_time_name(name: &str) -> bool {
    let names_a_date = |word: &String| words::is_any(word, &["date", "datetime", "timestamp", "datum", "fecha"]);
    words::is_any(name, &["ds", "time", "ts", "epoch", "unixtime", "unix_time", "zeit"])
        || words::of_name(name).iter().any(names_a_date)
}

pub(crate) fn is_year_name(name: &str) -> bool {
    words::is_any(name, &["year", "yr", "jahr", "année", "annee", "año", "ano", "anno", "jaar", "år", "rok"])
}

/// Whether a label calls its row or column a summary of others.
pub(crate) fn is_summary(label: &str) -> bool {
    const WORDS: [&str; 13] = [
        "total",
        "totals",
        "sum",
        "average",
        "mean",
        "avg",
        "annual",
        "summe",
        "gesamt",
        "insgesamt",
        "totaal",
        "totale",
        "ytd",
    ];
    words::of_name(label).iter().any(|word| words::is_any(word, &WORDS))
}
