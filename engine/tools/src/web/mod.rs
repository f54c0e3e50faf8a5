//! The web: asking a search engine, and fetching a page.

pub(crate) mod fetch;
pub(crate) mod markdown;
pub(crate) mod search;

use reqwest::{Client, ClientBuilder, Response, redirect};

/// A client that follows no redirect by itself, since one could lead anywhere.
fn client() -> ClientBuilder {
    Client::builder()
        .user_agent(concat!("praisonai/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
}

/// A response's body, or `None` if it has more than `limit` bytes.
async fn body(mut response: Response, limit: usize) -> reqwest::Result<Option<Vec<u8>>> {
    if response.content_length().is_some_and(|length| length > limit as u64) {
        return Ok(None);
    }
    let mut body = Vec::new();
    while let Some(bytes) = response.chunk().await? {
        body.extend_from_slice(&bytes);
        if body.len() > limit {
            return Ok(None);
        }
    }
    Ok(Some(body))
}
