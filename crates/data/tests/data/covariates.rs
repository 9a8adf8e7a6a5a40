//! Known, past and issued covariates.

use foretide_data::store::{Arrival, Repeats, Store};
use foretide_data::{Panel, Reading, Role, category};
use serde_json::json;

use crate::support::*;

fn with_future(data: &str, future: &str) -> Panel {
    Panel::from_table(&table(data), Some(&table(future)), &Reading::default(), &mut Vec::new()).unwrap()
}

const SHOPS: &str = "shop,ds,sales,price\na,1,5,1.5\na,2,6,2.5\nb,1,7,3.5\nb,2,8,4.5\n";

#[test]
fn columns_that_the_future_supplies_are_known() {
    let panel = with_future(SHOPS, "shop,ds,price\nb,4,9\na,3,8\nc,3,7\n");
    assert_eq!(dump(&panel), ["a @1: 5 6", "b @1: 7 8"]);
    assert_eq!(panel.layout.covariates[0].role, Role::Known);
    assert_eq!([0, 1].map(|n| shown(&panel.series[n].covariates[0])), ["1.5 2.5 8", "3.5 4.5 _ 9"]);
}

#[test]
fn an_id_that_only_the_future_has_is_named() {
    let (future, mut notes) = (table("shop,ds,price\na,3,8\nc,3,7\n"), Vec::new());
    let panel = Panel::from_table(&table(SHOPS), Some(&future), &Reading::default(), &mut notes).unwrap();
    Store::new(panel, |series| series).read(None, Some(&future), Arrival::now(Repeats::New), &mut notes).unwrap();
    assert_eq!(notes.iter().filter(|note| note.starts_with("only the future rows have \"c\";")).count(), 2);
}

#[test]
fn a_future_without_ids_serves_every_series() {
    let panel = with_future(SHOPS, "ds,price\n3,8\n");
    assert_eq!([0, 1].map(|n| shown(&panel.series[n].covariates[0])), ["1.5 2.5 8", "3.5 4.5 8"]);
}

#[test]
fn last_rows_with_an_empty_target_are_the_future() {
    let text = "ds,y,event,load\n1,5,,1\n2,6,fair,2\n3,,,3\n4,,fair,4\n";
    let series = &read_with(text, json!({"known": ["event"], "past": ["load"]})).0.series[0];
    assert_eq!(series.values, [5.0, 6.0]);
    assert_eq!(series.covariates, [["", "fair", "", "fair"].map(category).to_vec(), vec![1.0, 2.0]]);
}

#[test]
fn a_category_is_the_same_everywhere() {
    // FNV-1a of "a" is 0xaf63dc4c8601ec8c.
    assert_eq!(category("a"), ((0xaf63_dc4c_8601_ec8c_u64 ^ 0xaf63_dc4c) % (1 << 53)) as f64);
}

#[test]
fn each_issue_is_usable_from_the_step_that_follows_it() {
    let data = "ds,y,temp\n2024-01-01,5,10\n2024-01-02,6,11\n";
    let future =
        "ds,issued_at,temp\n2024-01-03,2024-01-02 06:00,14\n2024-01-03,2024-01-01,12\n2024-01-02,2024-01-01,13\n";
    let series = &with_future(data, future).series[0];
    let issues: Vec<_> =
        series.vintages.iter().map(|v| (v.step - series.start, v.issued - series.start, v.values[0])).collect();
    assert_eq!(issues, [(1, 0, 13.0), (2, 0, 12.0), (2, 2, 14.0)]);
    assert_eq!(series.covariates, [[10.0, 13.0, 14.0]]);
}

#[test]
fn issues_may_repeat_the_rows_of_the_data() {
    let text = "ds,issued_at,y,temp\n2,1,5,11\n2,0,5,10\n3,1,6,12\n3,2,6,13\n";
    let series = &read_with(text, json!({"known": ["temp"]})).0.series[0];
    assert_eq!((&series.values[..], &series.covariates[0][..]), (&[5.0, 6.0][..], &[11.0, 13.0][..]));
    assert_eq!(series.vintages.iter().map(|vintage| vintage.issued).collect::<Vec<_>>(), [0, 1, 1, 2]);
}

#[test]
fn a_useless_or_mistyped_future_is_refused() {
    let error = |future| {
        Panel::from_table(&table(SHOPS), Some(&table(future)), &Reading::default(), &mut Vec::new()).unwrap_err()
    };
    assert_mentions(&error("shop,ds,cost\na,3,1\n").to_string(), &["no covariate"]);
    assert_mentions(&error("shop,ds,price\na,3000000000,1\n").to_string(), &["line 2", "steps away"]);
}

#[test]
fn a_known_covariate_of_ones_and_blanks_is_a_flag() {
    let options = serde_json::json!({"known": ["promo"]});
    let (ticked, _) = read_with("ds,y,promo\n1,5,\n2,9,1\n3,5,\n", options.clone());
    assert_eq!(shown(&ticked.series[0].covariates[0]), "0 1 0");
    let later = |panel: &foretide_data::Panel, text: &str| {
        shown(&panel.layout.panel(Some(&table(text)), None, &mut Vec::new()).unwrap().series[0].covariates[0])
    };
    assert_eq!(later(&ticked, "ds,y,promo\n4,5,\n5,5,\n"), "0 0");
    let (spelled_out, _) = read_with("ds,y,promo\n1,5,0\n2,9,1\n3,5,\n", options);
    assert_eq!(shown(&spelled_out.series[0].covariates[0]), "0 1 _");
    assert_eq!(later(&spelled_out, "ds,y,promo\n4,9,1\n5,5,\n"), "1 0");
}
