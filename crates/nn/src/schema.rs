//! How matrices and an optimiser are stored.

use foretide_codec::{Fault, Result, Stored, read_fields, record, wire, write_fields};

use crate::kernels::filter::Belief;
use crate::matrix::Unchecked;
use crate::{Adam, Dense, Matrix};

record!([T: Stored] Unchecked<Vec<T>> { rows: "rows", cols: "cols", values: "values" });
record!(Belief { mean: "mean", doubt: "doubt", published: "published" });

fn write_matrix<T: Stored>(rows: usize, cols: usize, values: &[T], out: &mut Vec<u8>) {
    wire::write_record(3, out);
    wire::write_field("rows", &rows, out);
    wire::write_field("cols", &cols, out);
    wire::write_text("values", out);
    T::write_list(values, out);
}

fn read_matrix<T: Stored>(input: &mut &[u8]) -> Result<Unchecked<Vec<T>>> {
    Unchecked::read(input)?.checked().map_err(Fault::new)
}

impl Stored for Matrix {
    fn write(&self, out: &mut Vec<u8>) {
        write_matrix(self.shape().0, self.shape().1, self.values(), out);
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        read_matrix(input).map(|Unchecked { rows, cols, values }| Self::from_slice(rows, cols, &values))
    }
}

impl Stored for Dense {
    fn write(&self, out: &mut Vec<u8>) {
        write_matrix(self.rows(), self.cols(), self.values(), out);
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        read_matrix(input)
            .map(|Unchecked { rows, cols, values }| Self::from_fn(rows, cols, |row, col| values[row * cols + col]))
    }
}

/// Its [moments](Adam::moments) are left to the owner, who knows the names of the weights.
impl Stored for Adam {
    fn write(&self, out: &mut Vec<u8>) {
        let Self { decay, steps, peak, first: _, second: _ } = self;
        let is_amsgrad = &peak.is_some();
        write_fields!(out, decay: "decay", steps: "steps", is_amsgrad: "amsgrad");
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        read_fields!(input, decay: "decay", steps: "steps", is_amsgrad: "amsgrad");
        Ok(Self { decay, steps, peak: bool::then(is_amsgrad, Vec::new), ..Self::default() })
    }
}
