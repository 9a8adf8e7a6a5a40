//! Prints one core's measured peak, then the speed of the products that the models use most, in GFLOP/s.

use std::hint::black_box;
use std::time::Instant;

use foretide_nn::{Matrix, ViewMut, Write, kernels, multiply};

fn main() {
    println!("peak {:.0}", (0..3).map(|_| kernels::peak_flops()).fold(0.0, f64::max) / 1e9);
    println!("{:>18} {:>6} {:>6} {:>6}", "rows×inner×columns", "a·b", "aᵀ·b", "a·bᵀ");
    let shapes = [
        (112, 192, 192),
        (192, 112, 192),
        (112, 64, 192),
        (112, 192, 64),
        (7, 7, 3072),
        (7, 3072, 7),
        (21, 21, 1536),
        (21, 1536, 21),
        (321, 321, 192),
        (321, 192, 321),
        (321, 192, 192),
        (224, 96, 24),
        (96, 224, 24),
        (224, 120, 16),
        (192, 2048, 256),
        (1024, 384, 256),
        (384, 256, 256),
        (512, 64, 64),
        (64, 512, 64),
        (1, 192, 192),
    ];
    for (m, k, n) in shapes {
        let speed = |turn_a: bool, turn_b: bool| {
            let filled = |rows, cols, turn| {
                if turn { Matrix::from_fn(cols, rows, |_, _| 0.5) } else { Matrix::from_fn(rows, cols, |_, _| 0.5) }
            };
            let (a, b, mut out) = (filled(m, k, turn_a), filled(k, n, turn_b), vec![0.0; m * n]);
            let (a, b) = (if turn_a { a.view().t() } else { a.view() }, if turn_b { b.view().t() } else { b.view() });
            let mut once = || {
                let start = Instant::now();
                multiply(ViewMut::new(black_box(&mut out), m, n), a, b, Write::Replace);
                start.elapsed().as_secs_f64()
            };
            (2 * m * k * n) as f64 / (0..100).map(|_| once()).fold(f64::MAX, f64::min) / 1e9
        };
        println!(
            "{:>18} {:6.0} {:6.0} {:6.0}",
            format!("{m}×{k}×{n}"),
            speed(false, false),
            speed(true, false),
            speed(false, true)
        );
    }
}
