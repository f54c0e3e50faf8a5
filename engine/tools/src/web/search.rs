//! Web search engines. A block or a page of an unknown shape is an error, never "no results".

use std::time::Duration;

use praisonai_workspace::{ToolError, files};
use reqwest::{RequestBuilder, Url};
use schemars::JsonSchema;
use scraper::{ElementRef, Html};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const LONGEST_WAIT: Duration = Duration::from_secs(20);
const MAX_PAGE_BYTES: usize = 4 << 20;

/// A service that searches the web.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SearchEngine {
    /// Needs no key. Its results are read from a web page.
    DuckDuckGo,
    /// Needs a key.
    Tavily,
    /// Needs a key.
    Brave,
    /// Needs the address of a server.
    SearXNG,
}

/// How to search the web.
#[derive(Clone)]
pub struct Search {
    /// Which service to ask.
    pub engine: SearchEngine,
    /// The API key, for an engine that needs one.
    pub key: Option<String>,
    /// The server, in place of the engine's own. SearXNG has none of its own.
    pub url: Option<String>,
}

/// One result, under the field names of every engine that answers in JSON.
#[derive(Debug, PartialEq, Deserialize)]
pub(crate) struct Hit {
    #[serde(default)]
    pub(crate) title: String,
    pub(crate) url: String,
    #[serde(default, alias = "content", alias = "description")]
    pub(crate) snippet: String,
}

#[derive(Debug, thiserror::Error)]
#[error("the search with {engine:?} failed: {source}")]
pub(crate) struct SearchError {
    engine: SearchEngine,
    source: Failure,
}

impl From<SearchError> for ToolError {
    fn from(error: SearchError) -> Self {
        error.to_string().into()
    }
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("set search.url to the server's address")]
    NoAddress,
    #[error("its key is not set")]
    NoKey,
    #[error("it did not answer in time")]
    Timeout,
    #[error("it cannot be reached ({0})")]
    Unreachable(#[source] reqwest::Error),
    #[error("it refused the request (HTTP {status})")]
    Refused { status: u16 },
    #[error("it took the request for a bot's, and blocked it")]
    Blocked,
    #[error("its answer is over {} MiB", MAX_PAGE_BYTES >> 20)]
    TooLarge,
    #[error("its answer is not JSON")]
    NotJson(#[source] serde_json::Error),
    #[error("its answer has an unknown shape")]
    UnknownJson,
    #[error("its page has an unknown shape")]
    UnknownPage,
    /// SearXNG asks other engines, and lists those that did not answer.
    #[error("its engines failed: {}", json!(.0))]
    EnginesFailed(Vec<Value>),
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        // The address is left out because it may hold a token.
        if error.is_timeout() { Self::Timeout } else { Self::Unreachable(error.without_url()) }
    }
}

impl Search {
    pub(crate) async fn ask(
        &self,
        query: &str,
        count: usize,
        timeout: Duration,
    ) -> Result<Vec<Hit>, SearchError> {
        let hits = self.hits(query, count, timeout.min(LONGEST_WAIT)).await;
        hits.map_err(|source| SearchError { engine: self.engine, source })
    }

    async fn hits(
        &self,
        query: &str,
        count: usize,
        timeout: Duration,
    ) -> Result<Vec<Hit>, Failure> {
        let page = fetch(self.request(query, count)?.timeout(timeout)).await?;
        match self.engine {
            SearchEngine::DuckDuckGo => read_html(&page),
            SearchEngine::Tavily | SearchEngine::Brave | SearchEngine::SearXNG => read_json(&page),
        }
    }

    fn address(&self) -> Result<Url, Failure> {
        let (usual_server, path) = match self.engine {
            SearchEngine::DuckDuckGo => ("https://html.duckduckgo.com", "/html/"),
            SearchEngine::Tavily => ("https://api.tavily.com", "/search"),
            SearchEngine::Brave => ("https://api.search.brave.com", "/res/v1/web/search"),
            SearchEngine::SearXNG => ("", "/search"),
        };
        let server = self.url.as_deref().unwrap_or(usual_server).trim_end_matches('/');
        Url::parse(&format!("{server}{path}")).map_err(|_| Failure::NoAddress)
    }

    fn request(&self, query: &str, count: usize) -> Result<RequestBuilder, Failure> {
        let mut url = self.address()?;
        if self.engine != SearchEngine::Tavily {
            url.query_pairs_mut().append_pair("q", query);
        }
        // A redirect could take the key to another host.
        let client = super::client().build()?;
        let key = self.key.as_deref().ok_or(Failure::NoKey);
        Ok(match self.engine {
            SearchEngine::DuckDuckGo => client.get(url),
            SearchEngine::SearXNG => client.get(format!("{url}&format=json")),
            SearchEngine::Brave => client
                .get(format!("{url}&count={count}&text_decorations=false"))
                .header("X-Subscription-Token", key?)
                .header("Accept", "application/json"),
            SearchEngine::Tavily => client
                .post(url)
                .bearer_auth(key?)
                .header("Content-Type", "application/json")
                .body(json!({"query": query, "max_results": count}).to_string()),
        })
    }
}

async fn fetch(request: RequestBuilder) -> Result<String, Failure> {
    let response = request.send().await?;
    // Not every success will do: DuckDuckGo answers 202 when it wants a puzzle solved.
    if response.status() != 200 {
        return Err(Failure::Refused { status: response.status().as_u16() });
    }
    let page = super::body(response, MAX_PAGE_BYTES).await?.ok_or(Failure::TooLarge)?;
    Ok(files::text(&page))
}

fn read_json(page: &str) -> Result<Vec<Hit>, Failure> {
    let answer: Value = serde_json::from_str(page).map_err(Failure::NotJson)?;
    let Some(results) = answer.pointer("/web/results").or(answer.get("results")) else {
        // Brave leaves the section out when nothing matched.
        return if answer["type"] == "search" { Ok(Vec::new()) } else { Err(Failure::UnknownJson) };
    };
    let hits = Vec::<Hit>::deserialize(results).map_err(|_| Failure::UnknownJson)?;
    if hits.is_empty()
        && let Some(engines) = answer["unresponsive_engines"].as_array()
        && !engines.is_empty()
    {
        return Err(Failure::EnginesFailed(engines.clone()));
    }
    Ok(hits)
}

/// Reads DuckDuckGo's page of results.
fn read_html(page: &str) -> Result<Vec<Hit>, Failure> {
    let page = Html::parse_document(page);
    let root = page.root_element();
    let results = of_class(root, "result").filter(|result| !has_class(result, "result--ad"));
    let hits: Vec<_> = results.filter_map(read_result).collect();
    let has = |class| of_class(root, class).next().is_some();
    let is_challenge = |element: ElementRef<'_>| {
        element.attr("class").is_some_and(|classes| classes.contains("anomaly"))
            || element.attr("id") == Some("challenge-form")
    };
    if !hits.is_empty() || has("no-results") || has("result--no-result") {
        Ok(hits)
    } else if root.descendent_elements().any(is_challenge) {
        Err(Failure::Blocked)
    } else {
        Err(Failure::UnknownPage)
    }
}

fn read_result(result: ElementRef<'_>) -> Option<Hit> {
    let anchor = of_class(result, "result__a").next()?;
    let link = Url::parse("https://duckduckgo.com").ok()?.join(anchor.attr("href")?).ok()?;
    // A link goes through a redirect that names the real address.
    let url = match link.query_pairs().find(|(name, _)| name == "uddg") {
        Some((_, real)) => real.into_owned(),
        None => link.to_string(),
    };
    let snippet =
        of_class(result, "result__snippet").next().map(|snippet| snippet.text().collect());
    Some(Hit { title: anchor.text().collect(), url, snippet: snippet.unwrap_or_default() })
}

/// A parser of selectors would be the only code that needs libm, which every start would then load.
fn of_class<'a>(within: ElementRef<'a>, class: &str) -> impl Iterator<Item = ElementRef<'a>> {
    within.descendent_elements().filter(move |element| has_class(element, class))
}

fn has_class(element: &ElementRef<'_>, class: &str) -> bool {
    element.value().classes().any(|own| own == class)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hit() -> Hit {
        Hit { title: "T".to_owned(), url: "https://a.example/".to_owned(), snippet: "S".to_owned() }
    }

    #[test]
    fn each_engines_answer_gives_the_same_hit() {
        let html = r#"<div class="result result--ad"><a class="result__a" href="/ad">Ad</a></div>
            <div class="result"><a class="result__a" href="/l/?uddg=https%3A%2F%2Fa.example%2F">T</a>
            <p class="result__snippet">S</p></div>"#;
        for read in [
            read_html(html),
            read_json(
                r#"{"results": [{"title": "T", "url": "https://a.example/", "content": "S"}]}"#,
            ),
            read_json(
                r#"{"web": {"results": [{"title": "T", "url": "https://a.example/", "description": "S"}]}}"#,
            ),
        ] {
            assert_eq!(read.ok(), Some(vec![hit()]));
        }
    }

    #[test]
    fn only_an_answer_that_says_so_means_no_results() {
        assert_eq!(read_json(r#"{"type": "search"}"#).ok(), Some(Vec::new()));
        assert_eq!(read_html(r#"<p class="no-results">"#).ok(), Some(Vec::new()));
        for (read, expected) in [
            (read_json("{}"), "its answer has an unknown shape"),
            (
                read_json(r#"{"results": [], "unresponsive_engines": ["x"]}"#),
                r#"its engines failed: ["x"]"#,
            ),
            (read_html("<p>Hello"), "its page has an unknown shape"),
            (
                read_html(r#"<form id="challenge-form">"#),
                "it took the request for a bot's, and blocked it",
            ),
        ] {
            assert_eq!(read.expect_err(expected).to_string(), expected);
        }
    }
}
