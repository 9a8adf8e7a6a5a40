//! Public holidays from 1990 to 2060, by country or by part of one.
//!
//! The table is generated from the Python package `holidays`, under its MIT licence.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use flate2::read::GzDecoder;

use crate::setting::HOLIDAYS;
use crate::{Error, Result, words};

/// The days of each holiday by its name, counted from the start of 1970.
pub type Holidays = BTreeMap<String, BTreeSet<i64>>;

static TABLE: LazyLock<String> = LazyLock::new(|| {
    let packed = GzDecoder::new(&include_bytes!("../holidays/holidays.tsv.gz")[..]);
    std::io::read_to_string(packed).expect("the table is valid")
});

/// Each holiday's regions, its name, and the gaps between its days.
fn lines() -> impl Iterator<Item = (std::str::Split<'static, char>, &'static str, &'static str)> {
    TABLE.lines().filter_map(|line| {
        let mut fields = line.split('\t');
        Some((fields.next()?.split(','), fields.next()?, fields.next()?))
    })
}

fn unknown(region: &str, code: &str) -> Error {
    let prefix = format!("{}-", code.split('-').next().unwrap_or_default());
    let parts = BTreeSet::from_iter(lines().flat_map(|(regions, ..)| regions).filter(|it| it.starts_with(&prefix)));
    let advice = match parts.is_empty() {
        true => "use a country's ISO code, such as US, or that of a part of one, such as DE-BY".to_owned(),
        false => format!("that country has {}", Vec::from_iter(parts).join(", ")),
    };
    Error::settings(format!("{HOLIDAYS} knows no region {}; {advice}", words::quote(region)))
}

/// The holidays of any of some regions, which are ISO 3166 codes such as `US` and `DE-BY`, in any letter case.
///
/// # Errors
/// If a region is unknown.
pub fn of(regions: &[String]) -> Result<Holidays> {
    let mut holidays = Holidays::new();
    for region in regions {
        let code = region.trim().to_uppercase().replace('_', "-");
        let code = code.strip_prefix("UK").map_or_else(|| code.clone(), |part| format!("GB{part}"));
        let mut own = lines().filter(|(regions, ..)| regions.clone().any(|other| other == code)).peekable();
        own.peek().ok_or_else(|| unknown(region, &code))?;
        for (_, name, gaps) in own {
            let days = gaps.split(' ').flat_map(str::parse::<i64>).scan(0, |day, gap| {
                *day += gap;
                Some(*day)
            });
            holidays.entry(name.to_owned()).or_default().extend(days);
        }
    }
    Ok(holidays)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_of_a_country_has_its_own_holidays_and_an_unknown_one_is_named() {
        // 30 May 2024
        let has_corpus_christi =
            |region: &str| of(&[region.into()]).unwrap().values().any(|days| days.contains(&19_873));
        assert_eq!(["de-by", "DE", "uk"].map(has_corpus_christi), [true, false, false]);
        assert!(of(&["DE-XX".into()]).unwrap_err().to_string().contains("DE-BW, DE-BY"));
    }
}
