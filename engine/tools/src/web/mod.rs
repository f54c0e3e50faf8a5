//! The web: asking a search engine, and fetching a page.

pub(crate) mod fetch;
pub(crate) mod markdown;
pub(crate) mod search;

use praisonai_net::client;
use reqwest::Response;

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
