//! Fourier transforms. The planner is slow to compile, so every crate gets its plans here.

use std::cell::RefCell;
use std::sync::Arc;

use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

thread_local!(static PLANNER: RefCell<RealFftPlanner<f64>> = RefCell::default());

/// The transform of `len` real values. It is not normalised, and it overwrites its input.
#[inline(never)]
pub fn forward(len: usize) -> Arc<dyn RealToComplex<f64>> {
    PLANNER.with_borrow_mut(|planner| planner.plan_fft_forward(len))
}

/// The inverse of [`forward`], but for a factor of `len`.
pub(crate) fn inverse(len: usize) -> Arc<dyn ComplexToReal<f64>> {
    PLANNER.with_borrow_mut(|planner| planner.plan_fft_inverse(len))
}
