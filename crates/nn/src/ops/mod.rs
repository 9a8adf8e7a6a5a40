//! The tape's operations, each with its gradient beside it.

mod attention;
mod entrywise;
mod linear;
mod loss;
mod rearrange;
mod ridge;
#[cfg(test)]
mod tests;

pub use attention::{Heads, Offsets};
pub use ridge::softplus;
