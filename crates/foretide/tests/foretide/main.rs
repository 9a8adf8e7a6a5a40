//! Tests of the library through its public interface.

mod accuracy;
mod anomalies;
mod backtests;
mod clock_changes;
mod contract;
mod covariates;
mod distributions;
mod features;
mod honesty;
mod masking;
mod plans;
mod pretrained;
mod protocols;
mod refits;
mod refusals;
mod rows;
mod samples;
mod saved;
mod sense;
mod streams;
mod support;
mod totals;
