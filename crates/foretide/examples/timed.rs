//! Times the library alone, for `bench/package.py`: `timed FILE MODEL HORIZON` reads the file, and then prints the
//! seconds from Arrow to Arrow for each line that it is sent.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use foretide::{Forecaster, Panel, Reading, Settings, Table};

fn main() -> Result<(), Box<dyn Error>> {
    let args = Vec::from_iter(std::env::args().skip(1));
    let [file, model, horizon] = &args[..] else { return Err("usage: timed FILE MODEL HORIZON".into()) };
    let settings = Settings { model: model.parse()?, horizon: Some(horizon.parse()?), ..Settings::default() };
    let batch = Table::read(file.as_ref())?.to_arrow()?;
    for _ in std::io::stdin().lines() {
        let start = Instant::now();
        let table = Table::from_arrow(&batch.schema(), std::slice::from_ref(&batch))?;
        let panel = Panel::from_table(&table, None, &Reading::default(), &mut Vec::new())?;
        black_box(Forecaster::fit(panel, &settings, &())?.forecast(&[80.0])?.table()?.to_arrow()?);
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
