//! What the library tells people: a line of text, with its subject in fields.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

/// Encloses a setting's name in a note's text. Users' own text cannot hold it, since quoting escapes control characters.
const MARK: char = '\u{1f}';

/// A setting that a note or an error recommends. Put it in the text, and each front end spells it in its own way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setting(&'static str);

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{MARK}{}{MARK}", self.0)
    }
}

macro_rules! settings {
    ($($constant:ident = $name:literal),* $(,)?) => {
        /// The settings that notes and errors recommend.
        pub mod setting {
            $(#[doc = concat!("`", $name, "`")] pub const $constant: super::Setting = super::Setting($name);)*
        }
    };
}

settings! {
    ABSENT = "absent",
    ALL_NEW = "all_new",
    CATEGORICAL = "categorical",
    DATE_ORDER = "date_order",
    DECIMAL = "decimal",
    DUPLICATES = "duplicates",
    ENCODING = "encoding",
    EVENT_TIME = "event_time",
    FEATURES = "features",
    IGNORE = "ignore",
    FREQ = "freq",
    FUTURE = "future",
    HOLIDAYS = "holidays",
    ID = "id",
    INSTANTS = "instants",
    KNOWN = "known",
    LABEL = "label",
    LATENESS = "lateness",
    MASK = "mask",
    METHOD = "method",
    MISSING = "missing",
    ON = "on",
    ORIGIN = "origin",
    PAST = "past",
    POINT = "point",
    SEASON = "season",
    STEPS = "steps",
    TARGET = "target",
    TASK = "task",
    TIME = "time",
    TZ = "tz",
}

/// What a note or an error is about, as far as that is known.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct About {
    /// The file's name.
    pub file: Option<String>,
    /// The line of a text file, or else the number of the row. Both count from 1.
    pub row: Option<usize>,
    /// The column's name.
    pub column: Option<String>,
    /// The series' name.
    pub series: Option<String>,
    /// The time, as forecasts write it.
    pub time: Option<String>,
}

/// One line about a guess, a repair or a failure. As a string, it spells a setting as `` `freq` ``.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    marked: String,
    text: String,
    /// Its subject.
    pub about: About,
}

impl Note {
    /// The text, with each setting's name as `spell` gives it.
    pub fn worded(&self, spell: impl Fn(&str) -> String) -> String {
        worded(&self.marked, spell)
    }

    /// The names of the settings that it recommends.
    pub fn settings(&self) -> impl Iterator<Item = &str> {
        self.marked.split(MARK).skip(1).step_by(2)
    }

    /// Says which column it is about.
    #[must_use]
    pub fn in_column(mut self, name: &str) -> Self {
        self.about.column = Some(name.to_owned());
        self
    }

    /// Says which series and time it is about.
    #[must_use]
    pub fn of_series(mut self, series: impl fmt::Display, time: impl Into<String>) -> Self {
        self.about.series = Some(series.to_string());
        self.about.time = Some(time.into());
        self
    }

    /// Puts a place or a cause in front of its text.
    #[must_use]
    pub fn within(self, place: impl fmt::Display) -> Self {
        let place = place.to_string().replace(MARK, "?");
        Self { about: self.about, ..format!("{place}: {}", self.marked).into() }
    }
}

fn worded(marked: &str, spell: impl Fn(&str) -> String) -> String {
    let piece = |(index, piece): (usize, &str)| if index % 2 == 1 { spell(piece) } else { piece.to_owned() };
    marked.split(MARK).enumerate().map(piece).collect()
}

impl From<String> for Note {
    fn from(marked: String) -> Self {
        Self { text: worded(&marked, |name| format!("`{name}`")), marked, about: About::default() }
    }
}

impl From<&str> for Note {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Deref for Note {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl Borrow<str> for Note {
    fn borrow(&self) -> &str {
        self
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}
