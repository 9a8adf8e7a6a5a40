//! What Foretide calls the options that users bring from Nixtla's libraries and from Prophet.

/// Each of our options, with the names that it has elsewhere.
const NAMES: &[(&str, &[&str])] = &[
    ("horizon", &["h", "periods", "prediction_length", "fh"]),
    ("windows", &["n_windows", "folds"]),
    ("step", &["step_size", "period"]),
    ("id", &["id_col", "id_column", "unique_id"]),
    ("time", &["time_col", "timestamp_column", "ds", "date"]),
    ("target", &["target_col", "y"]),
    ("future", &["x_df", "futr_df", "future_df"]),
    ("known", &["futr_exog_list", "regressors", "add_regressor", "extra_regressors", "exog"]),
    ("past", &["hist_exog_list"]),
    ("lookback", &["input_size", "context_length", "lags"]),
    (
        "season",
        &[
            "season_length",
            "seasonality",
            "add_seasonality",
            "daily_seasonality",
            "weekly_seasonality",
            "yearly_seasonality",
        ],
    ),
    ("holidays", &["country_holidays", "add_country_holidays", "country_name", "country"]),
    ("level", &["levels", "interval_width", "prediction_intervals"]),
    ("paths", &["uncertainty_samples", "num_samples", "n_samples"]),
    ("totals", &["spec", "tags", "reconcilers", "hierarchy"]),
    ("freq", &["frequency"]),
    ("model", &["models"]),
    ("threads", &["n_jobs", "num_threads"]),
    ("seed", &["random_seed", "random_state"]),
];

/// Our name for an option that another tool spells so, with dashes or underscores.
pub fn our_name_for(guess: &str) -> Option<&'static str> {
    let guess = guess.trim_start_matches('-').to_lowercase().replace('-', "_");
    NAMES.iter().find(|(_, others)| others.contains(&guess.as_str())).map(|(ours, _)| *ours)
}
