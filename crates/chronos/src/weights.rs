//! The tensors of `model.safetensors`, read where they lie.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foretide_data::Result;
use foretide_nn::View;
use foretide_nn::kernels::Mapped;
use rayon::prelude::*;
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};
use xxhash_rust::xxh3::xxh3_64;

use crate::unfit;

/// The file is hashed in pieces of this size, side by side.
const HASHED_BYTES: usize = 4 << 20;

pub(crate) struct Weights {
    path: PathBuf,
    file: Arc<Mapped>,
    /// Where the tensors begin.
    start: usize,
    metadata: Metadata,
}

/// A row-major matrix of the file.
pub(crate) struct Tensor {
    file: Arc<Mapped>,
    bytes: Range<usize>,
    rows: usize,
    cols: usize,
}

impl Tensor {
    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    pub(crate) fn values(&self) -> &[f32] {
        bytemuck::cast_slice(&self.file[self.bytes.clone()])
    }

    pub(crate) fn view(&self) -> View<'_> {
        View::new(self.values(), self.rows, self.cols)
    }
}

/// Once it is rounded or folded, its pages need not count against the process.
impl Drop for Tensor {
    fn drop(&mut self) {
        self.file.release(self.bytes.clone());
    }
}

impl Weights {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).and_then(|file| Mapped::new(&file)).map_err(|cause| unfit(path, cause))?;
        let damage = |cause| unfit(path, format_args!("it is cut off or damaged ({cause})"));
        let (header, metadata) = SafeTensors::read_metadata(&file).map_err(damage)?;
        Ok(Self { path: path.into(), file: Arc::new(file), start: size_of::<u64>() + header, metadata })
    }

    pub(crate) fn matrix(&self, name: &str, rows: usize, cols: usize) -> Result<Tensor> {
        Ok(Tensor { file: self.file.clone(), bytes: self.find(name, &[rows, cols])?, rows, cols })
    }

    pub(crate) fn vector(&self, name: &str, len: usize) -> Result<Vec<f32>> {
        Ok(bytemuck::cast_slice(&self.file[self.find(name, &[len])?]).to_vec())
    }

    /// The bytes of an aligned tensor of `f32` that has this shape.
    fn find(&self, name: &str, shape: &[usize]) -> Result<Range<usize>> {
        let info = self.metadata.info(name).filter(|info| info.shape == shape && info.dtype == Dtype::F32);
        let bytes = info.map(|info| self.start + info.data_offsets.0..self.start + info.data_offsets.1);
        let aligned = bytes.filter(|bytes| bytes.start.is_multiple_of(size_of::<f32>()));
        aligned.ok_or_else(|| unfit(&self.path, format_args!("it has no {name} of shape {shape:?} in f32")))
    }

    /// The XXH3 of the XXH3s of the file's pieces.
    pub(crate) fn fingerprint(&self) -> u64 {
        let hash = |(index, piece): (usize, &[u8])| {
            let hash = xxh3_64(piece);
            self.file.release(index * HASHED_BYTES..index * HASHED_BYTES + piece.len());
            hash.to_le_bytes()
        };
        let hashes: Vec<_> = self.file.par_chunks(HASHED_BYTES).enumerate().map(hash).collect();
        xxh3_64(hashes.as_flattened())
    }
}
