//! Forecasts the groups in a JSON file, and prints the seconds taken and the quantiles. The benchmarks call it.
//!
//! `contexts FOLDER int8|f32 HORIZON FILE`. The file is a list of `{"targets": N, "past": [[…], …], "future": [[…], …]}`,
//! in which null is a missing value.

use std::error::Error;
use std::time::Instant;

use foretide_chronos::{Chronos, Group, Variate};
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct Input {
    targets: usize,
    past: Vec<Vec<Option<f32>>>,
    future: Vec<Vec<Option<f32>>>,
}

fn group(Input { targets, past, future }: Input) -> Group {
    let values = |values: Vec<Option<f32>>| values.into_iter().map(|value| value.unwrap_or(f32::NAN)).collect();
    let variate = |(past, future)| Variate { past: values(past), future: values(future) };
    Group { variates: past.into_iter().zip(future).map(variate).collect(), targets }
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, folder, precision, horizon, file] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: contexts FOLDER int8|f32 HORIZON FILE".into());
    };
    let inputs: Vec<Input> = serde_json::from_slice(&std::fs::read(file)?)?;
    let groups = Vec::from_iter(inputs.into_iter().map(group));
    let model = Chronos::open(folder.as_ref(), serde_json::from_value(json!(precision))?)?;
    let horizon = horizon.parse()?;
    let start = Instant::now();
    let quantiles = rayon::scope(|_| model.forecast(&groups, horizon));
    println!("{}", json!({ "seconds": start.elapsed().as_secs_f64(), "quantiles": quantiles }));
    Ok(())
}
