//! Prints the microseconds that one forecast from the given model file takes.

use std::hint::black_box;
use std::time::Instant;

fn main() -> foretide::Result<()> {
    let model = foretide::Forecaster::load(std::env::args_os().nth(1).unwrap_or_default())?;
    let mut best = f64::MAX;
    for _ in 0..5 {
        let start = Instant::now();
        (0..1000).try_for_each(|_| black_box(model.forecast(&[])).map(drop))?;
        best = best.min(start.elapsed().as_secs_f64() * 1e3);
    }
    println!("{best:.1}");
    Ok(())
}
