//! The parts of a page. Each serialises to the JSON that `foretide.render` draws in a browser.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rayon::prelude::*;
use serde::Serialize;

use crate::{Chart, packing};

/// One part of a page. All its text is shown as text, whatever it holds.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", content = "content", rename_all = "snake_case")]
pub enum Block {
    /// The title of a section.
    Heading(String),
    /// A paragraph.
    Text(String),
    /// A paragraph in small print.
    Note(String),
    /// A command to copy.
    Command(String),
    /// A few headline figures.
    Stats(Vec<Stat>),
    /// A chart with hover values and zoom.
    Chart(Chart),
    /// Horizontal bars, in the order given.
    Ranking {
        /// What they measure.
        title: String,
        /// The bars.
        bars: Vec<Bar>,
    },
    /// A matrix as colours.
    HeatMap(HeatMap),
    /// A table that can be sorted and, if it is long, searched.
    Table(Vec<Column>),
    /// Blocks side by side, or one under another on a narrow screen.
    Row(Vec<Block>),
    /// Any number of named items, with a search.
    Gallery(Gallery),
}

/// A headline figure.
#[derive(Clone, Debug, Serialize)]
pub struct Stat {
    /// What it is.
    pub label: String,
    /// The figure.
    pub value: String,
    /// What to compare it with.
    pub note: String,
}

/// One bar of a ranking.
#[derive(Clone, Debug, Serialize)]
pub struct Bar {
    /// Its name.
    pub label: String,
    /// Its length, which is not negative.
    pub size: f64,
    /// What is written after it.
    pub text: String,
    /// Its colour.
    pub colour: crate::Colour,
}

/// How the values of a heat map become colours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scale {
    /// From dark to light, by the logarithm of sizes.
    Logarithmic,
    /// One hue below zero and another above.
    Signed,
}

/// A matrix with named rows and columns.
#[derive(Clone, Debug, Serialize)]
pub struct HeatMap {
    /// What it shows.
    pub title: String,
    /// What its rows stand for, then its columns.
    pub labels: [String; 2],
    /// The name of each row, from the top.
    pub rows: Vec<String>,
    /// The name of each column.
    pub columns: Vec<String>,
    /// Names that deserve a tick. The first two that an axis has set where its ticks fall.
    pub landmarks: Vec<String>,
    /// Row after row.
    #[serde(serialize_with = "packing::rounded")]
    pub values: Vec<f64>,
    /// How they are coloured.
    pub scale: Scale,
}

/// A column of a table.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Column {
    /// Text. The first such column is the one searched.
    Text {
        /// Its heading.
        name: String,
        /// Its cells.
        texts: Vec<String>,
    },
    /// Numbers. NaN is shown as a dash.
    Numbers {
        /// Its heading.
        name: String,
        /// Its cells.
        #[serde(serialize_with = "packing::cells")]
        numbers: Vec<f64>,
        /// Decimal places. Without them, cells have about four digits.
        places: Option<u8>,
    },
}

impl Column {
    /// A column of text.
    pub fn text(name: impl Into<String>, cells: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Text { name: name.into(), texts: cells.into_iter().map(Into::into).collect() }
    }

    /// A column of numbers.
    pub fn numbers(name: impl Into<String>, places: Option<u8>, cells: impl IntoIterator<Item = f64>) -> Self {
        Self::Numbers { name: name.into(), numbers: cells.into_iter().collect(), places }
    }
}

/// Named items, each of some blocks. They are stored compressed, and a browser opens only those that it shows.
#[derive(Clone, Debug, Serialize)]
pub struct Gallery {
    names: Vec<String>,
    per_page: usize,
    per_parcel: usize,
    /// Each is a JSON array of items, in zlib's format and then in base 64.
    parcels: Vec<String>,
    /// What a search that finds nothing shows.
    no_match: String,
}

impl Gallery {
    const PER_PARCEL: usize = 48;

    /// Shows `per_page` items at a time. `item` is called once with the index of each name.
    pub fn new(names: Vec<String>, per_page: usize, item: impl Fn(usize) -> Vec<Block> + Sync) -> Self {
        let parcel = |first: usize| {
            let items = Vec::from_iter((first..names.len()).take(Self::PER_PARCEL).map(&item));
            BASE64_STANDARD.encode(packing::zlib(crate::page::json(&items).as_bytes()))
        };
        let parcels = (0..names.len()).into_par_iter().step_by(Self::PER_PARCEL).map(parcel).collect();
        let no_match = "No name here matches that.".into();
        Self { names, per_page: per_page.max(1), per_parcel: Self::PER_PARCEL, parcels, no_match }
    }

    /// Says where else to look when a search finds nothing.
    #[must_use]
    pub fn advising(self, advice: &str) -> Self {
        Self { no_match: format!("{} {advice}", self.no_match), ..self }
    }
}
