//! How a table is stored: each cell as the text that it was read as.

use arrow_schema::DataType;
use foretide_codec::{Fault, Result, Stored, read_fields, wire, write_fields};

use super::{Cells, Column, Source, Table, Texts};

impl Stored for Texts {
    fn write(&self, out: &mut Vec<u8>) {
        wire::write_len(self.codes.len(), out);
        (0..self.codes.len()).for_each(|row| wire::write_text(self.get(row), out));
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        (0..wire::read_len(input)?).map(|_| str::from_utf8(wire::read_name(input)?).map_err(Fault::new)).collect()
    }
}

impl Stored for Column {
    fn write(&self, out: &mut Vec<u8>) {
        let Self { name, cells, declared } = self;
        let declared = &declared.as_ref().map(DataType::to_string);
        match &**cells {
            Cells::Text(cells) => {
                write_fields!(out, name: "name", declared: "type", cells: "cells");
            }
            _ => Stored::write(&self.as_text(), out),
        }
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        read_fields!(input, name: "name", declared: "type", cells: "cells");
        let declared = Option::map(declared, |name: String| name.parse()).transpose().map_err(Fault::new)?;
        Ok(Self { name, declared, cells: Cells::Text(cells).into() })
    }
}

/// The delimiter is kept because it tells how numbers are spelled.
impl Stored for Table {
    fn write(&self, out: &mut Vec<u8>) {
        let Self { columns, source: Source { delimiter, .. } } = self;
        write_fields!(out, columns: "columns", delimiter: "delimiter");
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        read_fields!(input, columns: "columns", delimiter: "delimiter");
        let table = Self { columns, source: Source { delimiter, ..Source::default() } };
        let is_even = table.columns.iter().all(|column| column.len() == table.rows());
        if is_even { Ok(table) } else { Err(Fault::new("the columns differ in length")) }
    }
}
