//! Telling of ids that differ only in how they are typed. They stay apart, since `a1` and `A1` may be two items.

use foldhash::HashMap;

use super::Key;
use crate::{Note, words};

/// A hash of an id without its letter case and its spaces.
fn spelling(key: &Key) -> u64 {
    let letters = key.ids.iter().flat_map(|id| id.chars().filter(|c| !c.is_whitespace()).chain(['\0']));
    letters
        .flat_map(char::to_lowercase)
        .fold(0, |hash: u64, c| (hash.rotate_left(7) ^ u64::from(c)).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

/// A note on the `new` ids that are twins of each other, or of one that is `known`.
pub(crate) fn note_on_twins<'a>(
    new: impl Iterator<Item = &'a Key>,
    known: impl Iterator<Item = &'a Key>,
) -> Option<Note> {
    let mut first = HashMap::<u64, &Key>::default();
    let mut twins = Vec::from_iter(
        new.map(|key| (*first.entry(spelling(key)).or_insert(key), key)).filter(|(a, b)| a.ids != b.ids),
    );
    if !first.is_empty() {
        twins.extend(known.filter_map(|key| Some((key, *first.get(&spelling(key))?))).filter(|(a, b)| a.ids != b.ids));
    }
    twins.dedup_by_key(|(_, key)| &key.ids);
    let [a, b] = twins.first().map(|(a, b)| [a, b].map(|key| words::quote(&key.ids.join("/"))))?;
    let others = if twins.len() > 1 { format!(", as do {} more", twins.len() - 1) } else { String::new() };
    Some(format!("{b} and {a} differ only in letter case or spaces{others}; they are kept as separate series").into())
}
