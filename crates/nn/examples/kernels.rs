//! Times each kernel on one core. It prints the instruction set and its measured peak, then a line for each kernel.
//! Fields are separated by tabs, and speeds are in GFLOP/s. `bench/products.py` makes a table of them.

use std::hint::black_box;
use std::time::Instant;

use foretide_nn::kernels::filter::{self, Belief, Dynamics, GROUPS, Tap};
use foretide_nn::kernels::smoothers::{Bank, Gains, SMOOTHERS, Smoothers, smooth};
use foretide_nn::{Adam, Dense, Heads, Matrix, Offsets, Tape, ViewMut, Workspace, Write, kernels, multiply};

/// Values in an entrywise kernel's arguments, which then stay in the L1 cache.
const ENTRIES: usize = 2048;

/// Prints the best speed of some work that takes so many floating-point `operations`.
fn report(name: &str, operations: usize, mut work: impl FnMut()) {
    let calls = (20_000_000 / operations).max(1);
    let mut round = || {
        let start = Instant::now();
        (0..calls).for_each(|_| work());
        start.elapsed().as_secs_f64()
    };
    let seconds = (0..30).map(|_| round()).fold(f64::MAX, f64::min);
    println!("{name}\t{:.1}", (operations * calls) as f64 / seconds / 1e9);
}

fn wave(rows: usize, cols: usize) -> Matrix {
    Matrix::from_fn(rows, cols, |row, col| ((row * 7 + col) as f32).sin())
}

fn products() {
    let shapes = [
        ("a·b", 112, 192, 192),
        ("aᵀ·b", 192, 112, 192),
        ("a·bᵀ", 112, 192, 192),
        ("a·b", 321, 321, 192),
        ("a·bᵀ", 321, 192, 321),
        ("a·b", 384, 2048, 256),
        ("aᵀ·b", 2048, 384, 256),
        ("a·b", 224, 96, 24),
        ("a·b", 7, 7, 3072),
        ("a·bᵀ", 7, 3072, 7),
        ("a·bᵀ", 21, 1536, 21),
        ("a·b", 1, 192, 192),
    ];
    for (form, m, k, n) in shapes {
        let (turns_a, turns_b) = (form.starts_with("aᵀ"), form.ends_with("bᵀ"));
        let a = if turns_a { wave(k, m) } else { wave(m, k) };
        let b = if turns_b { wave(n, k) } else { wave(k, n) };
        let a = if turns_a { a.view().t() } else { a.view() };
        let b = if turns_b { b.view().t() } else { b.view() };
        let mut out = vec![0.0; m * n];
        report(&format!("{form}, {m} × {k} × {n}"), 2 * m * k * n, || {
            multiply(ViewMut::new(black_box(&mut out), m, n), a, b, Write::Replace);
        });
    }
}

/// An `f64` operation counts as two, since a vector holds half as many.
fn double_precision() {
    let size = 512;
    let design = Dense::from_fn(2 * size, size, |row, col| ((row * row + 7 * col * row) as f64).sin());
    report("Gram matrix, 1024 × 512, f64", 2 * design.rows() * size * size, || drop(black_box(design.gram())));
    let gram = design.gram();
    report("Cholesky, 512, f64", 2 * size.pow(3) / 3, || drop(black_box(gram.clone().cholesky(1.0))));
    let factor = gram.cholesky(1.0).expect("a Gram matrix with a penalty is positive definite");
    let right = Dense::from_fn(size, 96, |row, col| (row + col) as f64);
    report("Solve, 512 × 96, f64", 4 * size * size * 96, || drop(black_box(factor.solve(right.clone()))));
    let (values, mut sums) = (design.values(), vec![0.0; 384]);
    report("Lagged dots, f64", 4 * 1024 * sums.len(), || {
        kernels::lagged_dots(&values[..1024], &values[..1024 + 383], black_box(&mut sums));
    });
}

fn layers() {
    let mut space = Workspace::default();
    let x = wave(ENTRIES / 64, 64).into();
    report("GELU and its slope", 44 * ENTRIES, || {
        let mut tape = Tape::new(&[], &mut space);
        let x = tape.constant(&x);
        black_box(tape.gelu(x));
    });
    let (tokens, width) = (64, 128);
    let x = wave(tokens, width).into();
    report("Attention, 64 tokens, 8 heads of 16", 4 * tokens * tokens * width, || {
        let mut tape = Tape::new(&[], &mut space);
        let (x, heads) = (tape.constant(&x), Heads::within(tokens, 8));
        let scores = tape.attention_scores(x, x, heads, Offsets::None);
        black_box(tape.attend(scores, x, heads));
    });
    let gradient = wave(1, ENTRIES);
    let (mut adam, mut weights) = (Adam::default(), vec![0.0; ENTRIES]);
    report("Adam", 14 * ENTRIES, || adam.step(black_box(&mut weights), gradient.values(), 1e-3));
}

fn recurrences() {
    let bank = |value: f32| Bank([value; SMOOTHERS]);
    let gains = Gains { level: bank(0.2), slope: bank(0.01), season: bank(0.1), damping: bank(0.9) };
    let mut state = Smoothers { level: bank(0.0), slope: bank(0.0), seasonal: vec![bank(0.0); 24], errors: bank(0.0) };
    let values = wave(1, 480);
    report("Smoothers", 13 * SMOOTHERS * 480, || smooth(black_box(&mut state), &gains, values.values()));

    let mut rows = vec![Belief::default(); 15];
    let tap = |row: u32| Tap { row, value: 1.0, age: 1.0, group: row as u8 % GROUPS as u8, publish: false };
    let taps = Vec::from_iter((0..15).map(tap));
    let basis = [0.25; 16];
    let dynamics = Dynamics { prior: &[[1.0; 16]; GROUPS], rate: &[0.01; 16], reverts: &[1.0; 16] };
    report("Event filter, 15 rows", 35 * 16 * taps.len(), || {
        let expected = filter::advance(&mut rows, black_box(&taps), &basis, &dynamics);
        let shrink = (1.0 + expected.variance).recip();
        filter::correct(&mut rows, &taps, &basis, &dynamics, (1.0 - expected.mean) * shrink, shrink);
    });
}

fn main() {
    let peak = (0..5).map(|_| kernels::peak_flops()).fold(0.0, f64::max);
    println!("{}\t{:.1}", kernels::instruction_set(), peak / 1e9);
    products();
    double_precision();
    layers();
    recurrences();
}
