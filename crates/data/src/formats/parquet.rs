//! Parquet files, by way of Arrow.

use std::io::Write;

use ::parquet::arrow::ArrowWriter;
use ::parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};
use ::parquet::basic::Compression;
use ::parquet::file::properties::WriterProperties;
use ::parquet::file::reader::ChunkReader;
use arrow_array::RecordBatchReader;
use bytes::Bytes;

use crate::{Error, ErrorKind, Result, Table, limits};

pub(super) fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::data(format!(
        "cannot read this as Parquet ({cause}); it may be cut off, or need another compression, such as zstd"
    ))
}

pub(super) fn open(file: impl ChunkReader + 'static, batch_rows: usize) -> Result<ParquetRecordBatchReader> {
    ParquetRecordBatchReaderBuilder::try_new(file)
        .and_then(|file| file.with_batch_size(batch_rows).build())
        .map_err(invalid)
}

pub(super) fn read(bytes: Bytes) -> Result<Table> {
    let reader = open(bytes, 1 << 16)?;
    let schema = reader.schema();
    let (mut batches, mut rows) = (Vec::new(), 0);
    for batch in reader {
        let batch = batch.map_err(invalid)?;
        rows += batch.num_rows();
        limits::check("rows", rows, limits::ROWS)?;
        batches.push(batch);
    }
    Table::from_arrow(&schema, &batches)
}

pub(super) fn write(table: &Table, out: &mut dyn Write) -> Result<()> {
    let batch = table.to_arrow()?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let encode = || {
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties))?;
        writer.write(&batch)?;
        writer.into_inner()
    };
    Ok(out.write_all(&encode().map_err(|cause| Error::new(ErrorKind::Io, cause.to_string()))?)?)
}
