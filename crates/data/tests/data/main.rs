//! Tests of the data layer, through its public interface.

mod calendars;
mod covariates;
mod damage;
mod exports;
mod formats;
mod forms;
mod periods;
mod repairs;
mod roles;
mod support;
mod times;
mod updates;
mod writing;
