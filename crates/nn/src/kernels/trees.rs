//! Oblivious decision trees, in which all nodes of a level ask the same question. So no row takes a branch.

use fearless_simd::prelude::*;

/// The questions in a tree.
pub const DEPTH: usize = 6;

vectorised! {
    /// Adds each row's leaf to `out`. A leaf's number has a bit for each level, set if the answer exceeds the threshold.
    pub fn add_leaves(_simd; answers: [&[f32]; DEPTH], thresholds: [f32; DEPTH], leaves: &[f32; 1 << DEPTH], out: &mut [f32]) {
        let answers = answers.map(|answers| &answers[..out.len()]);
        for (row, out) in out.iter_mut().enumerate() {
            let mut leaf = 0;
            for level in 0..DEPTH {
                leaf |= u32::from(answers[level][row] > thresholds[level]) << level;
            }
            *out += leaves[leaf as usize];
        }
    }
}
