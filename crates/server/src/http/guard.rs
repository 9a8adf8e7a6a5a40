//! Who may ask.
//!
//! With a token, whoever sends it. Without one, only programs on this machine, which includes no web page but the
//! server's own: a browser names a page's origin when it posts, and a rebound host name shows in the `Host` header.

use std::net::{IpAddr, SocketAddr};

use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use constant_time_eq::constant_time_eq;
use foretide::{Error, ErrorKind};

use crate::problem::{Problem, Result};

const SHORTEST_TOKEN: usize = 16;

pub(crate) struct Guard {
    token: Option<String>,
}

fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host().trim_matches(['[', ']']);
    name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

impl Guard {
    pub(crate) fn new(address: SocketAddr, token: Option<&str>) -> foretide::Result<Self> {
        let advice = "such as the output of `openssl rand -hex 16`";
        let message = match token.map(str::trim) {
            Some(token) if token.len() < SHORTEST_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                format!("the token must be at least {SHORTEST_TOKEN} ASCII characters with no space, {advice}")
            }
            None if !address.ip().is_loopback() => format!(
                "{address} is open to other machines, so it needs a token; put one in FORETIDE_TOKEN or --token-file, \
                 {advice}"
            ),
            token => return Ok(Self { token: token.map(String::from) }),
        };
        Err(Error::new(ErrorKind::Settings, message))
    }

    /// Admits a request or refuses it. A route that `is_public` tells nothing of the data.
    pub(super) fn admit(&self, headers: &HeaderMap, is_public: bool) -> Result<()> {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or(""));
        if let Some(token) = &self.token {
            let (scheme, given) = text("authorization").and_then(|value| value.split_once(' ')).unwrap_or_default();
            let is_right = constant_time_eq(given.trim().as_bytes(), token.as_bytes());
            if is_public || (scheme.eq_ignore_ascii_case("bearer") && is_right) {
                return Ok(());
            }
            let message = "send the server's token, as in `Authorization: Bearer TOKEN`";
            return Err(Problem::new(StatusCode::UNAUTHORIZED, message).in_field("Authorization"));
        }
        let host = text(header::HOST.as_str()).unwrap_or("");
        let is_foreign = text("origin").is_some_and(|origin| origin.strip_prefix("http://") != Some(host))
            || (!is_public && text("sec-fetch-site").is_some_and(|site| !["same-origin", "none"].contains(&site)));
        let (field, message) = match (is_loopback(host), is_foreign) {
            (true, false) => return Ok(()),
            (true, true) => ("Origin", "pages of another origin may not use this server"),
            (false, _) => ("Host", "without a token, the server answers only to localhost and loopback addresses"),
        };
        Err(Problem::new(StatusCode::FORBIDDEN, message).in_field(field))
    }
}
