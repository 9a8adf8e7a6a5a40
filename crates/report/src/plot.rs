//! What every plot can do.

use std::path::Path;

use foretide_charts::{Block, Chart, Figure, Gallery, Page};
use foretide_data::words::{self, decimal};
use foretide_data::{Error, ErrorKind, Result, write_atomically};

/// The kind of file that a plot is written as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A vector picture.
    Svg,
    /// A picture in pixels.
    Png,
    /// An interactive page.
    Html,
}

impl Format {
    /// The format that a file's extension names.
    ///
    /// # Errors
    /// If it names none.
    pub fn of(path: &Path) -> Result<Self> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("svg") => Ok(Self::Svg),
            Some("png") => Ok(Self::Png),
            Some("html" | "htm") => Ok(Self::Html),
            _ => {
                let name = words::quote(&path.to_string_lossy());
                Err(Error::new(
                    ErrorKind::Settings,
                    format!("cannot plot to {name}; end its name in .svg, .png or .html"),
                ))
            }
        }
    }
}

/// Something that can be shown as a still picture, or as a page that holds more.
pub trait Plot {
    /// A picture of up to twelve charts.
    fn figure(&self) -> Figure;

    /// An interactive page with all that there is to show.
    fn page(&self) -> Page;

    /// The content of a file in this format.
    fn bytes(&self, format: Format) -> Vec<u8> {
        match format {
            Format::Svg => self.figure().svg().into(),
            Format::Png => self.figure().png(),
            Format::Html => self.page().html().into(),
        }
    }

    /// Writes a file, whole or not at all, in the format of its extension.
    fn save(&self, path: &Path) -> Result<()> {
        let bytes = self.bytes(Format::of(path)?);
        write_atomically(path, |out| Ok(out.write_all(&bytes)?))
    }
}

/// About how many values of all series a page holds, before each gets less room.
pub(crate) const PAGE_VALUES: usize = 500_000;

/// A searchable chart of each of some series.
pub(crate) fn gallery(names: Vec<String>, chart: impl Fn(usize) -> Chart + Sync) -> Block {
    Block::Gallery(Gallery::new(names, Figure::MOST_CHARTS, |index| vec![Block::Chart(chart(index))]))
}

/// "3 series", or "the first 12 of 4,000 series".
pub(crate) fn some_series(which: &str, shown: usize, all: usize) -> String {
    let series = format!("{} series", decimal(all as f64, 0));
    if shown < all { format!("the {which} {shown} of {series}") } else { series }
}

pub(crate) fn capitalised(text: &str) -> String {
    text.chars().take(1).flat_map(char::to_uppercase).chain(text.chars().skip(1)).collect()
}
