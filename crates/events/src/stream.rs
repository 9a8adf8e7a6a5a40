//! Whole files and pipes: one thread reads, one learns or predicts, and the caller's takes the results.

use std::sync::mpsc::sync_channel;
use std::thread::{self, Scope};

use foretide_data::words::quote;
use foretide_data::{Result, Table};

use crate::Learner;
use crate::learner::{Read, now};

/// Tables of events with their [predictions beside them](crate::Predictions::beside). It ends after an error.
pub type Scored<'a> = &'a mut dyn Iterator<Item = Result<Table>>;

impl Learner {
    /// Does what [`learn`](Self::learn) does for each table of a stream, and hands the results to `take`.
    ///
    /// If `take` stops early, a few more tables than it took may have been learned.
    pub fn learn_stream<T>(
        &mut self,
        tables: impl Iterator<Item = Result<Table>> + Send,
        take: impl FnOnce(Scored<'_>) -> T,
    ) -> T {
        let settings = self.settings.clone();
        let mut reader = self.reader().cloned();
        let read = filled(tables).map(move |table| {
            let table = table?;
            let read = Read::new(&table, reader.as_ref(), &settings, now())?;
            reader = Some(read.reader.clone());
            Ok((table, read))
        });
        thread::scope(|scope| {
            let learned = ahead(scope, read).map(|read| {
                let (table, read) = read?;
                Ok(self.learn_read(read)?.beside(&table))
            });
            take(&mut ahead(scope, learned))
        })
    }

    /// Does what [`predict`](Self::predict) does for each table of a stream, and hands the results to `take`.
    pub fn predict_stream<T>(
        &self,
        tables: impl Iterator<Item = Result<Table>> + Send,
        take: impl FnOnce(Scored<'_>) -> T,
    ) -> T {
        thread::scope(|scope| {
            let predicted = ahead(scope, filled(tables)).map(|table| {
                let table = table?;
                Ok(self.predict(&table)?.beside(&table))
            });
            take(&mut ahead(scope, predicted))
        })
    }
}

/// Gives every table the columns of the first, since blocks of JSON lines may differ in theirs.
fn filled(tables: impl Iterator<Item = Result<Table>> + Send) -> impl Iterator<Item = Result<Table>> + Send {
    let mut names = Vec::new();
    tables.filter(|table| table.as_ref().map_or(true, |table| table.rows() > 0)).map(move |table| {
        let table = table?;
        if names.is_empty() {
            names.extend(table.columns().iter().map(|column| column.name().to_owned()));
        }
        let arranged = table.arranged(&names);
        let Some(new) = table.columns().iter().find(|column| arranged.column(column.name()).is_none()) else {
            return Ok(arranged);
        };
        let advice = "give the first event every column, with null where it has no value";
        Err(table
            .error(format!("column {} was not among the first events; {advice}", quote(new.name())))
            .in_column(new.name()))
    })
}

/// The items up to the first error, computed a little ahead on another thread if more than one may be used.
fn ahead<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    mut items: impl Iterator<Item = Result<T>> + Send + 'scope,
) -> Box<dyn Iterator<Item = Result<T>> + Send + 'scope> {
    let mut has_failed = false;
    let mut items =
        std::iter::from_fn(
            move || if has_failed { None } else { items.next().inspect(|item| has_failed = item.is_err()) },
        );
    if rayon::current_num_threads() == 1 {
        return Box::new(items);
    }
    let (sender, receiver) = sync_channel(2);
    scope.spawn(move || items.try_for_each(|item| sender.send(item)).is_ok());
    Box::new(receiver.into_iter())
}
