//! The parts of the OpenAPI description that all routes share.

use std::collections::BTreeMap;

use serde_json::Value;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, OpenApi as Description, Ref, ResponseBuilder};
use utoipa::{IntoParams, OpenApi, ToSchema};

use super::output::JSON;
use crate::problem::Problem;

const FAILURES: [(&str, &str); 12] = [
    ("400", "The request is wrong; nothing was changed"),
    ("401", "The server has a token, and it was not sent"),
    ("403", "The server has no token, and the request came from a web page or through another host name"),
    ("404", "There is no such stream, learner or series"),
    ("408", "The body took too long to arrive"),
    ("409", "The request does not suit the present state"),
    ("413", "The request is past a limit"),
    ("415", "The rows are not plain CSV or JSON"),
    ("429", "Too much work is waiting; try again after Retry-After"),
    ("500", "This stream or learner has failed"),
    ("503", "The first fit is running; try again after Retry-After"),
    ("507", "The disk is full; nothing was changed"),
];

#[derive(OpenApi)]
#[openapi(
    info(title = "Foretide", description = "Forecasts that keep learning. A 2xx for rows means that they are on disk."),
    components(schemas(Problem, Rows)),
    security((), ("token" = [])),
)]
pub(super) struct Api;

/// A table: one object for each row.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes")]
pub(super) struct Rows(Vec<BTreeMap<String, Value>>);

/// Rows to take: one object, or an array of them.
#[derive(ToSchema)]
#[serde(untagged)]
#[schema(examples(json!([{"ds": "2024-05-01", "y": 12}, {"ds": "2024-05-02", "y": 15}])))]
#[expect(dead_code, reason = "it only describes")]
pub(super) enum NewRows {
    Many(Rows),
    One(BTreeMap<String, Value>),
}

/// A file that `fit`, `learn --save` or this service wrote.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes")]
pub(super) struct ModelFile(Vec<u8>);

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "it only describes")]
pub(super) struct Named {
    #[param(pattern = "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$", example = "demo")]
    name: String,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[expect(dead_code, reason = "it only describes")]
pub(super) struct Retried {
    /// Names this batch, so that a retry of it is recognised whatever came in between.
    #[param(rename = "Idempotency-Key", required = false)]
    key: String,
}

/// Adds the token, and the failures that any route of the API may answer with.
pub(super) fn complete(description: &mut Description) {
    let scheme = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("token", scheme);
    for (path, item) in &mut description.paths.paths {
        let failures = if path.starts_with("/v1/") { &FAILURES } else { &FAILURES[1..3] };
        for operation in [&mut item.get, &mut item.put, &mut item.post, &mut item.delete].into_iter().flatten() {
            for &(status, meaning) in failures {
                let problem = Content::new(Some(Ref::from_schema_name(Problem::name())));
                let response = ResponseBuilder::new().description(meaning).content(JSON, problem).build();
                operation.responses.responses.insert(status.into(), response.into());
            }
        }
    }
}
