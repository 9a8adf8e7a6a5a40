//! Writing answers.

use axum::body::Bytes;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use foretide_data::{Format, Table};
use serde::Serialize;

use crate::problem::{Problem, Result};
use crate::resource::{Handle, Resource};

pub(super) const JSON: &str = "application/json";

pub(super) fn typed(kind: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(body.into().into());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(kind));
    response
}

pub(super) fn json(value: &impl Serialize) -> Result<Response> {
    let mut body = serde_json::to_vec(value).map_err(Problem::internal)?;
    body.push(b'\n');
    Ok(typed(JSON, body))
}

/// The answer to a PUT.
pub(super) fn created((is_new, status): (bool, impl Serialize)) -> Result<Response> {
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, json(&status)?).into_response())
}

pub(super) async fn model_file<S: Resource>(handle: &Handle<S>) -> Result<Response> {
    let file = typed("application/octet-stream", handle.ask(S::export).await?);
    // A name holds nothing that needs quoting.
    let disposition = format!("attachment; filename=\"{}.foretide\"", handle.entry.name);
    Ok(([(header::CONTENT_DISPOSITION, disposition)], file).into_response())
}

/// The form in which a client wants its tables.
#[derive(Clone, Copy)]
pub(super) struct Tables(Format);

impl Tables {
    pub(super) fn wanted(headers: &HeaderMap) -> Self {
        let is_csv = headers.get(header::ACCEPT).is_some_and(|kinds| kinds.as_bytes().starts_with(b"text/csv"));
        Self(if is_csv { Format::Csv } else { Format::Json })
    }

    pub(super) fn kind(self) -> &'static str {
        if self.0 == Format::Csv { "text/csv; charset=utf-8" } else { JSON }
    }

    pub(super) fn write(self, table: &Table) -> Result<Bytes> {
        let mut body = Vec::new();
        table.write_as(self.0, &mut body)?;
        Ok(body.into_boxed_slice().into())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = json(&self).unwrap_or_default();
        *response.status_mut() = self.status;
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        response.headers_mut().extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        // For the log.
        response.extensions_mut().insert(self);
        response
    }
}
