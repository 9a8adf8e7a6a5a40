//! Recognising a batch that has been taken before.

use indexmap::IndexMap;
use xxhash_rust::xxh3::xxh3_64;

use crate::batch::{Batch, Receipt};
use crate::limits;
use crate::problem::{Problem, Result};

/// The key and the hash of the body of the latest batches taken.
#[derive(Default)]
pub(crate) struct Taken(pub IndexMap<u64, u64>);

impl Taken {
    /// Runs `take` unless the batch is a retry. If `by_content`, a batch without a key has its body as one.
    pub(crate) fn once(
        &mut self,
        batch: &Batch,
        by_content: bool,
        take: impl FnOnce() -> Result<Receipt>,
    ) -> Result<Receipt> {
        let content = xxh3_64(&batch.body);
        let Some(key) = batch.envelope.key.or(by_content.then_some(content)) else { return take() };
        match self.0.get(&key) {
            Some(&earlier) if earlier == content => return Ok(Receipt { retry: true, ..Receipt::default() }),
            Some(_) => {
                let message = "this Idempotency-Key came earlier with other rows; give each batch its own";
                return Err(Problem::conflict(message).in_field("Idempotency-Key"));
            }
            None => {}
        }
        let receipt = take()?;
        if self.0.len() >= limits::RETRIES + limits::RETRIES / 4 {
            self.0.drain(..limits::RETRIES / 4);
        }
        self.0.insert(key, content);
        Ok(receipt)
    }
}
