//! Reading a request: its resource, its query and its body.

use std::str::FromStr;
use std::sync::{Arc, LazyLock};

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Path, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use foretide_data::words::{list, quote};
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use xxhash_rust::xxh3::xxh3_64;

use crate::batch::{Batch, Envelope};
use crate::limits;
use crate::problem::{Problem, Result};

/// The bytes that bodies may still take up in this process.
static ROOM: LazyLock<Arc<Semaphore>> = LazyLock::new(|| Arc::new(Semaphore::new(limits::QUEUED_BYTES)));

/// The `{name}` in the path.
pub(super) struct Name(pub String);

impl<S: Send + Sync> FromRequestParts<S> for Name {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let name = Path::from_request_parts(parts, state).await;
        name.map(|Path(name)| Self(name)).map_err(|_| Problem::invalid("the name is not UTF-8").in_field("name"))
    }
}

/// The parameters of a query.
pub(super) struct Parameters(Vec<(String, String)>);

impl Parameters {
    /// Refuses any but those that are `known`, since a misspelt one would otherwise be passed over.
    pub(super) fn new(query: Option<&str>, known: &[&str]) -> Result<Self> {
        let pairs = Vec::from_iter(form_urlencoded::parse(query.unwrap_or("").as_bytes()).into_owned());
        if let Some((name, _)) = pairs.iter().find(|(name, _)| !known.contains(&name.as_str())) {
            let message = format!("there is no parameter {}; there are {}", quote(name), list(known));
            return Err(Problem::invalid(message).in_field(name));
        }
        Ok(Self(pairs))
    }

    pub(super) fn texts(&self, name: &str) -> Vec<String> {
        self.0.iter().filter(|(key, _)| key == name).map(|(_, value)| value.clone()).collect()
    }

    pub(super) fn text(&self, name: &str) -> Result<Option<String>> {
        let mut texts = self.texts(name);
        if texts.len() > 1 {
            return Err(Problem::invalid(format!("give {name} only once")).in_field(name));
        }
        Ok(texts.pop())
    }

    /// The numbers of a parameter that may be repeated, or be a comma list.
    pub(super) fn numbers(&self, name: &str) -> Result<Vec<f64>> {
        self.texts(name).iter().flat_map(|text| text.split(',')).map(|text| parse(name, text, "a number")).collect()
    }

    pub(super) fn count(&self, name: &str) -> Result<Option<usize>> {
        self.one(name, "a whole number")
    }

    pub(super) fn one<T: FromStr>(&self, name: &str, expected: &str) -> Result<Option<T>> {
        self.text(name)?.map(|text| parse(name, &text, expected)).transpose()
    }
}

fn parse<T: FromStr>(name: &str, text: &str, expected: &str) -> Result<T> {
    text.parse().map_err(|_| Problem::invalid(format!("{name} must be {expected}, not {}", quote(text))).in_field(name))
}

/// A body, with the room that it takes until it is dropped.
struct Held {
    bytes: Vec<u8>,
    room: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Reads a body of at most `limit` bytes.
pub(super) async fn bytes(mut body: Body, limit: usize) -> Result<Bytes> {
    let check = |size| limits::check("bytes in one body", size, limit, "send less at a time");
    check(body.size_hint().lower().try_into().unwrap_or(usize::MAX))?;
    let room = |size: usize| ROOM.clone().try_acquire_many_owned(size as u32).map_err(|_| Problem::busy("bytes"));
    let read = async {
        let mut held = Held { bytes: Vec::new(), room: room(0)? };
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|cause| Problem::invalid(format!("the body was cut off: {cause}")))?;
            let data = frame.into_data().unwrap_or_default();
            check(held.bytes.len() + data.len())?;
            held.room.merge(room(data.len())?);
            held.bytes.extend_from_slice(&data);
        }
        Ok(Bytes::from_owner(held))
    };
    let late = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive; send less at a time");
    tokio::time::timeout(limits::UPLOAD_TIME, read).await.map_err(late)?
}

/// Reads a JSON object.
pub(super) fn object<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    limits::check("bytes of JSON", body.len(), limits::BATCH_BYTES, "send less")?;
    if !body.trim_ascii_start().starts_with(b"{") {
        return Err(Problem::invalid("the body must be a JSON object, even if only {}"));
    }
    let mut json = serde_json::Deserializer::from_slice(body);
    let value = serde_path_to_error::deserialize(&mut json).map_err(|fault| {
        let field = Some(fault.path().to_string()).filter(|path| !matches!(path.as_str(), "." | "?"));
        Problem { field, ..Problem::invalid(fault.to_string()) }
    })?;
    json.end().map_err(|cause| Problem::invalid(cause.to_string()))?;
    Ok(value)
}

/// Whether the body of a PUT is a model file, and not settings.
pub(super) fn is_model_file(body: &[u8]) -> bool {
    body.starts_with(b"FORETIDE")
}

impl<S: Send + Sync> FromRequest<S> for Batch {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let (Parts { headers, .. }, body) = request.into_parts();
        let body = bytes(body, limits::BATCH_BYTES).await?;
        let unsupported = |message| Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, message);
        let kind = headers.get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or("");
        // No web form can send these, so no page can post rows without the browser asking leave first.
        let is_json = match &*kind.split(';').next().unwrap_or("").trim().to_ascii_lowercase() {
            "text/csv" => false,
            "application/json" | "application/x-ndjson" => true,
            _ => return Err(unsupported("set Content-Type to text/csv or application/json").in_field("Content-Type")),
        };
        // The reader would unpack it, to a size that no limit has seen.
        if body.starts_with(b"\x1f\x8b") {
            return Err(unsupported("send the rows uncompressed").in_field("Content-Encoding"));
        } else if body.trim_ascii().is_empty() {
            return Err(Problem::invalid("the body is empty; send the rows in it"));
        }
        let charset = kind.split(';').find_map(|parameter| parameter.trim().strip_prefix("charset="));
        let encoding = charset.map(|name| name.trim_matches('"').parse::<foretide_data::Encoding>()).transpose();
        let encoding = encoding.map_err(|error| Problem::from(error).in_field("Content-Type"))?;
        let body = encoding.filter(|it| !it.is_utf8()).map_or(body.clone(), |it| it.decode(&body).into_owned().into());
        let key = headers.get("idempotency-key").filter(|key| !key.is_empty()).map(|key| xxh3_64(key.as_bytes()));
        Ok(Self { envelope: Envelope { is_json, key, ..Envelope::now() }, body })
    }
}
