//! Results go to standard output or a file, and notes to standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;

use clap::Args;
use foretide_data::{Error, Format, Note, Result, Table, write_atomically};
use serde::Serialize;

use crate::Global;
use crate::files::is_standard;

/// Where a table goes.
#[derive(Args)]
pub(crate) struct Output {
    /// Write to a file, in the format of its extension: .csv, .tsv, .json, .jsonl, .parquet or .xlsx
    #[arg(short, long, value_name = "FILE", value_parser = table_path, help_heading = None)]
    pub output: Option<PathBuf>,
}

/// Checked as the options are parsed, so that a wrong name is refused before any work is done.
fn table_path(name: &str) -> Result<PathBuf> {
    Format::for_output(name.as_ref()).map(|_| name.into())
}

impl Output {
    pub(crate) fn is_named(&self) -> bool {
        self.output.is_some()
    }

    /// Whether the table will be shown to a person, aligned.
    pub(crate) fn is_terminal(&self, global: &Global) -> bool {
        self.output.is_none() && !global.json && io::stdout().is_terminal()
    }

    /// Writes to the file if one was named. Otherwise prints JSON if asked, a readable table on a terminal, or CSV.
    pub(crate) fn table(&self, table: &Table, global: &Global) -> Result<()> {
        match self.output.as_deref().filter(|path| !is_standard(path)) {
            Some(path) => table.write(path),
            None if global.json => print(|out| table.write_json(out)),
            None if self.is_terminal(global) => text(table),
            None => print(|out| table.write_csv(out)),
        }
    }

    /// Does the same for a table that comes in batches, without holding it where the format allows.
    pub(crate) fn batches(&self, batches: impl Iterator<Item = Result<Table>>, global: &Global) -> Result<()> {
        // A fault in the input is not one in the output, so it must not be described as one.
        let mut fault = None;
        let batches = batches.inspect(|batch| fault = batch.as_ref().err().cloned());
        let written = match self.output.as_deref().filter(|path| !is_standard(path)) {
            Some(path) => write_atomically(path, |out| Table::write_batches(batches, Format::for_output(path)?, out)),
            None if self.is_terminal(global) => Table::gather(batches).and_then(text),
            None => {
                print(|out| Table::write_batches(batches, if global.json { Format::Json } else { Format::Csv }, out))
            }
        };
        fault.map_or(written, Err)
    }
}

/// Prints to standard output. Unlike `print!`, it reports a closed pipe and does not panic.
fn print(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    write(&mut out).and_then(|()| Ok(out.flush()?)).map_err(|error: Error| error.within("cannot print the result"))
}

/// Prints one of a run of tables at once, as CSV under one header or as JSON lines.
pub(crate) fn rows(table: &Table, is_first: bool, global: &Global) -> Result<()> {
    print(|out| match (global.json, is_first) {
        (true, _) => table.write_as(Format::JsonLines, out),
        (false, true) => table.write_csv(out),
        (false, false) => table.write_csv_rows(out),
    })
}

pub(crate) fn text(text: impl Display) -> Result<()> {
    print(|out| Ok(write!(out, "{text}")?))
}

pub(crate) fn json(value: &impl Serialize) -> Result<()> {
    print(|out| write_json(out, value))
}

pub(crate) fn write_json(out: &mut dyn Write, value: &impl Serialize) -> Result<()> {
    serde_json::to_writer_pretty(&mut *out, value).map_err(io::Error::from)?;
    Ok(writeln!(out)?)
}

/// Prints one labelled line to standard error. If that is closed, there is nobody left to tell.
pub(crate) fn tell(label: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{label}: {message}");
}

/// A note's text, with each setting as its flag.
pub(crate) fn worded(note: &Note) -> String {
    note.worded(|setting| format!("--{}", setting.replace('_', "-")))
}

impl Global {
    pub(crate) fn report(&self, note: &Note) {
        self.note(worded(note));
    }

    pub(crate) fn note(&self, note: impl Display) {
        if !self.quiet {
            tell("note", note);
        }
    }

    /// Runs work that makes notes, and prints them if it succeeds. A failure is told in one line of its own.
    pub(crate) fn noting<T>(&self, work: impl FnOnce(&mut Vec<Note>) -> Result<T>) -> Result<T> {
        let mut notes = Vec::new();
        work(&mut notes).inspect(|_| notes.iter().for_each(|note| self.report(note)))
    }
}
