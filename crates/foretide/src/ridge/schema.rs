//! How ridge regressions and their sums are stored.

use foretide_codec::{choice, record, wrapper};

use super::search::Candidate;
use super::sums::{Sums, Weighting};
use super::{Merged, Ridge, RunningRidge, Search};

record!(Ridge { shared: "shared", own: "own" });
record!(RunningRidge { shared: "shared", own: "own", next: "next", every: "every", waited: "waited" });
record!(Candidate { own: "own", lookback: "lookback", anchor: "anchor", penalty: "penalty" });
record!(Search {
    lookbacks: "lookbacks",
    lookback: "lookback",
    horizon: "horizon",
    weighting: "weighting",
    chosen: "chosen",
});
choice!(Weighting { "Equal" => Equal, "Calm" => Calm });
record!(Sums { differences: "differences", totals: "totals", weight: "weight" });
wrapper!(Merged);
