//! How trees are stored.

use foretide_codec::{Fault, Result, Stored, read_fields, record, write_fields};

use super::{Inputs, Tree, Trees};

record!(Inputs { features: "features", season: "season", horizon: "horizon" });
record!(Trees { inputs: "inputs", trees: "trees" });

fn whole<T, const N: usize>(values: Vec<T>) -> Result<[T; N]> {
    values.try_into().map_err(|_| Fault::new("a tree has another depth"))
}

impl Stored for Tree {
    fn write(&self, out: &mut Vec<u8>) {
        let features = &self.features.to_vec();
        let [thresholds, leaves] = &[self.thresholds.to_vec(), self.leaves.to_vec()];
        write_fields!(out, features: "features", thresholds: "thresholds", leaves: "leaves");
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        read_fields!(input, features: "features", thresholds: "thresholds", leaves: "leaves");
        Ok(Self { features: whole(features)?, thresholds: whole(thresholds)?, leaves: whole(leaves)? })
    }
}
