//! Totals over groups of series, and forecasts of them that add up.

mod reconcile;
mod sums;
mod turnover;

use foretide_data::{Key, Layout, words};
use indexmap::IndexMap;

pub(crate) use reconcile::reconcile;
pub(crate) use sums::{Gaps, Rows};

use crate::checks::refusal;
use crate::{Error, ErrorKind, Result};

/// The name of the level that sums over every id.
const ALL: &str = "all";
/// A series that has been silent for a horizon, and for at least this many steps, counts as ended.
const LEAST_PATIENCE: usize = 8;

/// For how many steps a silent series still counts in its totals.
pub(crate) fn patience(horizon: usize) -> i64 {
    horizon.max(LEAST_PATIENCE) as i64
}

/// For each id column, whether a level such as `State/Region` keeps it apart.
fn kept_by(level: &str, layout: &Layout) -> Result<Vec<bool>> {
    let mut kept = vec![false; layout.id_names().len()];
    for name in level.split('/').map(str::trim) {
        match layout.id_names().position(|id| id.to_lowercase() == name.to_lowercase()) {
            Some(column) => kept[column] = true,
            None if level.trim().eq_ignore_ascii_case(ALL) => {}
            None => {
                let choices = words::list([ALL].into_iter().chain(layout.id_names()));
                return Err(refusal(format!(
                    "there is no id column {} to total by; choose from {choices}",
                    words::quote(name)
                )));
            }
        }
    }
    Ok(kept)
}

/// Refuses series that are named as totals are, which would count twice.
fn refuse_totals<'a>(mut keys: impl Iterator<Item = &'a Key>) -> Result<()> {
    match keys.find(|key| key.ids().iter().any(|id| id == Key::ALL) || key.target() == Key::ALL) {
        Some(key) => {
            Err(Error::new(ErrorKind::Data, format!("the series {key} is a total already; leave its rows out")))
        }
        None => Ok(()),
    }
}

/// The name of the level that a series or a total belongs to.
pub(crate) fn level_of(key: &Key, layout: &Layout) -> String {
    let kept = layout.id_names().zip(key.ids()).filter(|(_, id)| *id != Key::ALL).map(|(name, _)| name);
    match Vec::from_iter(kept).join("/") {
        _ if key.ids().is_empty() && key.target() != Key::ALL => "series".into(),
        name if name.is_empty() => ALL.into(),
        name => name,
    }
}

#[derive(Clone)]
pub(crate) struct Total {
    pub(crate) key: Key,
    /// The places of its series among those that the hierarchy was made of.
    pub(crate) members: Vec<usize>,
    /// Whether its own forecast is believed.
    has_say: bool,
}

/// The totals of some series, level by level. Levels may nest or cross.
#[derive(Clone)]
pub(crate) struct Hierarchy {
    pub(crate) totals: Vec<Total>,
    /// How many series it was made of.
    pub(crate) series: usize,
}

impl Hierarchy {
    pub(crate) fn new<'a>(levels: &[String], layout: &Layout, keys: impl IntoIterator<Item = &'a Key>) -> Result<Self> {
        let keys = Vec::from_iter(keys);
        refuse_totals(keys.iter().copied())?;
        let mut seen = Vec::new();
        let mut totals = IndexMap::<Key, Vec<usize>>::new();
        for level in levels {
            let kept = kept_by(level, layout)?;
            let is_the_series = !kept.is_empty() && !kept.contains(&false);
            if !is_the_series && !seen.contains(&kept) {
                keys.iter()
                    .enumerate()
                    .for_each(|(place, key)| totals.entry(key.summed(&kept)).or_default().push(place));
                seen.push(kept);
            }
        }
        if seen.is_empty() {
            return Err(refusal(format!("a total by every id is the series itself; name fewer columns, or {ALL}")));
        }
        let totals = totals.into_iter().map(|(key, members)| Total { key, members, has_say: true }).collect();
        Ok(Self { totals, series: keys.len() })
    }

    /// The hierarchy of the series at some ascending places, without the totals that have none of them. A total of one
    /// series is no second opinion, so only larger ones that are steady have a say.
    pub(crate) fn among(&self, places: &[usize], is_steady: impl Fn(&Total) -> bool) -> Self {
        let narrow = |total: &Total| {
            let members = Vec::from_iter(total.members.iter().filter_map(|member| places.binary_search(member).ok()));
            let has_say = members.len() > 1 && is_steady(total);
            (!members.is_empty()).then(|| Total { key: total.key.clone(), members, has_say })
        };
        Self { totals: self.totals.iter().filter_map(narrow).collect(), series: places.len() }
    }
}
