//! The options that say how to read a table.

use std::path::{Path, PathBuf};

use clap::Args;
use foretide::Forecaster;
use foretide_data::{
    Absent, DateOrder, Decimal, Duplicates, Encoding, Error, ErrorKind, Panel, Reading, Result, Table,
};

use crate::Global;

/// The options that a saved model has settled, and that so conflict with `--from`.
pub(crate) const SETTLED_BY_A_FIT: [&str; 9] =
    ["Modelling", "Spelling", "id", "target", "known", "past", "freq", "duplicates", "absent"];

/// Overrides for what is otherwise inferred from the data.
#[derive(Args)]
#[command(next_help_heading = "Reading the data (all inferred unless given)")]
pub(crate) struct Input {
    /// The columns that tell series apart
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    id: Vec<String>,
    /// The columns to forecast
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    target: Vec<String>,
    /// Covariates whose future is known
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    known: Vec<String>,
    /// Covariates known only up to the present
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    past: Vec<String>,
    /// A table of the known covariates' future values
    #[arg(long, value_name = "FILE")]
    pub future: Option<PathBuf>,
    /// The step, such as 15min, 1h, 1d, business, 1w or 1mo; a coarser one resamples
    #[arg(long, value_name = "STEP")]
    freq: Option<String>,
    /// How to combine rows that share a step
    #[arg(long, value_name = "sum|mean|last")]
    duplicates: Option<Duplicates>,
    /// What a step without a row stands for, as on a day without a sale or an outage
    #[arg(long, value_name = "zero|missing")]
    absent: Option<Absent>,
    #[command(flatten)]
    spelling: Spelling,
}

/// The overrides that apply to events as well as to series.
#[derive(Args)]
pub(crate) struct Spelling {
    /// The time column, or its parts, such as Date,Time
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',')]
    time: Vec<String>,
    /// The zone whose clock the data follows, such as Europe/Berlin
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    tz: Option<String>,
    /// A value that stands for missing, such as -999; may be repeated
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    missing: Vec<String>,
    /// The order in dates such as 01/02/2024
    #[arg(long, value_name = "dmy|mdy|ymd")]
    date_order: Option<DateOrder>,
    /// The decimal mark in numbers such as 1.234
    #[arg(long, value_name = "point|comma")]
    decimal: Option<Decimal>,
}

impl Global {
    pub(crate) fn encoding(&self) -> Option<Encoding> {
        self.encoding.as_deref().and_then(|name| name.parse().ok())
    }

    pub(crate) fn read(&self, path: &Path) -> Result<Table> {
        Table::read_in(path, self.encoding())
    }
}

impl Spelling {
    pub(crate) fn reading(&self) -> Reading {
        Reading {
            time: self.time.clone(),
            tz: self.tz.clone(),
            missing: self.missing.clone(),
            date_order: self.date_order,
            decimal: self.decimal,
            ..Reading::default()
        }
    }
}

impl Input {
    pub(crate) fn reading(&self) -> Reading {
        Reading {
            id: self.id.clone(),
            target: self.target.clone(),
            known: self.known.clone(),
            past: self.past.clone(),
            freq: self.freq.clone(),
            duplicates: self.duplicates,
            absent: self.absent,
            ..self.spelling.reading()
        }
    }

    /// Reads `data` and the future covariates as a saved model's own table was read. `None` if there is neither.
    pub(crate) fn later_rows(&self, model: &Forecaster, data: Option<&Path>, global: &Global) -> Result<Option<Panel>> {
        let [rows, future] = [data, self.future.as_deref()].map(|path| path.map(|path| global.read(path)).transpose());
        match (rows?, future?) {
            (None, None) => Ok(None),
            (rows, future) => model.read(rows.as_ref(), future.as_ref(), &global.progress()).map(Some),
        }
    }

    /// Reads `data`, or the built-in example if there is none, and prints the notes.
    pub(crate) fn panel(&self, data: Option<&Path>, totals: &[String], global: &Global) -> Result<Panel> {
        let reading = Reading { totals: totals.to_vec(), ..self.reading() };
        let future = self.future.as_deref();
        global.noting(|notes| match data {
            Some(data) if data == Path::new("-") && future == Some(data) => {
                Err(Error::new(ErrorKind::Settings, "the data and --future cannot both be standard input"))
            }
            Some(data) => Panel::read(data, future, &Reading { encoding: global.encoding.clone(), ..reading }, notes),
            None => {
                notes.push("no file given, so this is the built-in example: temperature at New York's airports".into());
                Panel::from_table(
                    &Table::example(),
                    future.map(|path| global.read(path)).transpose()?.as_ref(),
                    &reading,
                    notes,
                )
            }
        })
    }
}
