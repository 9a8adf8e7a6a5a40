//! The numeric core of Foretide: matrices, vector kernels, a reverse-mode tape and optimisers. It knows nothing of time.
//!
//! A model declares its [`Param`]s in a [`Weights`] buffer and writes its forward pass on a [`Tape`]. [`Backprop`] runs
//! that pass over a batch, a cache-sized chunk at a time on each thread, and [`Adam`] takes the step.
//!
//! ```
//! use foretide_nn::{Adam, Affine, Backprop, Weights};
//!
//! let mut weights = Weights::new(0);
//! let line = Affine::new(&mut weights, "line", 1, 1);
//! let (mut backprop, mut adam) = (Backprop::default(), Adam::default());
//! let mut loss = f32::INFINITY;
//! for step in 0..500 {
//!     loss = backprop.run(weights.values(), step, |_| vec![], 1, |tape, _, _| {
//!         let (x, y) = (tape.input(3, 1, &[0.0, 1.0, 2.0]), tape.input(3, 1, &[1.0, 3.0, 5.0]));
//!         let predicted = line.apply(tape, x);
//!         tape.squared_error(predicted, y, 1.0 / 3.0)
//!     });
//!     adam.step(weights.values_mut(), backprop.gradient(), 0.05);
//! }
//! assert!(loss < 1e-4);
//! ```

mod adam;
mod backprop;
mod cholesky;
mod dense;
mod gradient_check;
pub mod kernels;
mod layers;
mod matrix;
mod ops;
mod product;
mod quantised;
mod schema;
mod tape;
mod weights;

pub use adam::Adam;
pub use backprop::{Backprop, derive};
pub use cholesky::Cholesky;
pub use dense::Dense;
pub use fastrand::Rng;
pub use gradient_check::check_gradients;
pub use layers::{Affine, LayerNorm};
pub use matrix::{Buffer, Matrix, View, ViewMut, zeroed};
pub use ops::{Heads, Offsets, softplus};
pub use product::{Write, multiply};
pub use quantised::Quantised;
pub use tape::{Tape, Var, Workspace};
pub use weights::{Param, Weights, normal};
