//! Web search engines. A block or a page of an unknown shape is an error, never "no results".

use std::time::Duration;

use reqwest::{Client, RequestBuilder, Url, redirect};
use scraper::{ElementRef, Html, Selector};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const LONGEST_WAIT: Duration = Duration::from_secs(20);
const MAX_PAGE_BYTES: usize = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SearchEngine {
    DuckDuckGo,
    Tavily,
    Brave,
    SearXNG,
}

#[derive(Clone)]
pub struct Search {
    pub engine: SearchEngine,
    pub key: Option<String>,
    /// The server, in place of the engine's own. SearXNG has none of its own.
    pub url: Option<String>,
}

#[derive(Deserialize)]
pub(crate) struct Hit {
    #[serde(default)]
    pub(crate) title: String,
    pub(crate) url: String,
    #[serde(default, alias = "content", alias = "description")]
    pub(crate) snippet: String,
}

impl Search {
    pub(crate) async fn ask(
        &self,
        query: &str,
        count: usize,
        timeout: Duration,
    ) -> Result<Vec<Hit>, String> {
        let answer = async {
            let page =
                fetch(self.request(query, count)?.timeout(timeout.min(LONGEST_WAIT))).await?;
            match self.engine {
                SearchEngine::DuckDuckGo => read_page(&page),
                _ => read_json(&page),
            }
        };
        answer.await.map_err(|error| format!("the search with {:?} failed: {error}", self.engine))
    }

    fn request(&self, query: &str, count: usize) -> Result<RequestBuilder, String> {
        let (server, path) = match self.engine {
            SearchEngine::DuckDuckGo => ("https://html.duckduckgo.com", "/html/"),
            SearchEngine::Tavily => ("https://api.tavily.com", "/search"),
            SearchEngine::Brave => ("https://api.search.brave.com", "/res/v1/web/search"),
            SearchEngine::SearXNG => ("", "/search"),
        };
        let server = self.url.as_deref().unwrap_or(server).trim_end_matches('/');
        let mut url = Url::parse(&format!("{server}{path}"))
            .map_err(|_| "set search.url to the server's address")?;
        let client = Client::builder().user_agent(concat!("praisonai/", env!("CARGO_PKG_VERSION")));
        let client =
            client.redirect(redirect::Policy::none()).build().map_err(|error| error.to_string())?;
        let key = || self.key.as_deref().ok_or("its key is not set");
        if self.engine != SearchEngine::Tavily {
            url.query_pairs_mut().append_pair("q", query);
        }
        Ok(match self.engine {
            SearchEngine::DuckDuckGo => client.get(url),
            SearchEngine::SearXNG => client.get(format!("{url}&format=json")),
            SearchEngine::Brave => client
                .get(format!("{url}&count={count}&text_decorations=false"))
                .header("X-Subscription-Token", key()?)
                .header("Accept", "application/json"),
            SearchEngine::Tavily => {
                let body = json!({"query": query, "max_results": count}).to_string();
                client
                    .post(url)
                    .bearer_auth(key()?)
                    .header("Content-Type", "application/json")
                    .body(body)
            }
        })
    }
}

async fn fetch(request: RequestBuilder) -> Result<String, String> {
    let failed = |error: reqwest::Error| {
        if error.is_timeout() {
            "it did not answer in time".to_owned()
        } else {
            format!("it cannot be reached ({})", error.without_url())
        }
    };
    let mut response = request.send().await.map_err(failed)?;
    // DuckDuckGo answers 202 when it wants a puzzle solved.
    if response.status() != 200 {
        return Err(format!("it refused the request (HTTP {})", response.status().as_u16()));
    }
    let mut page = Vec::new();
    while let Some(bytes) = response.chunk().await.map_err(failed)? {
        page.extend_from_slice(&bytes);
        if page.len() > MAX_PAGE_BYTES {
            return Err(format!("its answer is over {} MiB", MAX_PAGE_BYTES >> 20));
        }
    }
    Ok(crate::files::text(&page))
}

fn read_json(page: &str) -> Result<Vec<Hit>, String> {
    let answer: Value = serde_json::from_str(page).map_err(|_| "its answer is not JSON")?;
    let results = match answer.pointer("/web/results").or(answer.get("results")) {
        // Brave leaves the section out when nothing matched.
        None if answer["type"] == "search" => return Ok(Vec::new()),
        results => results.and_then(|results| Vec::<Hit>::deserialize(results).ok()),
    };
    let hits = results.ok_or("its answer has an unknown shape")?;
    match answer["unresponsive_engines"].as_array() {
        Some(engines) if hits.is_empty() && !engines.is_empty() => {
            Err(format!("its engines failed: {}", json!(engines)))
        }
        _ => Ok(hits),
    }
}

fn read_page(page: &str) -> Result<Vec<Hit>, String> {
    let page = Html::parse_document(page);
    let within = |element: ElementRef<'_>, selector: &str| {
        let selector = Selector::parse(selector).ok()?;
        element
            .select(&selector)
            .next()
            .map(|found| (found.text().collect::<String>(), found.attr("href").map(str::to_owned)))
    };
    let results = Selector::parse(".result:not(.result--ad)").map_err(|error| error.to_string())?;
    let hit = |result| {
        let (title, link) = within(result, ".result__a")?;
        let link = Url::parse("https://duckduckgo.com").ok()?.join(&link?).ok()?;
        // A link goes through a redirect that names the real address.
        let url = link
            .query_pairs()
            .find(|(name, _)| name == "uddg")
            .map_or_else(|| link.to_string(), |(_, url)| url.into());
        Some(Hit { title, url, snippet: within(result, ".result__snippet").unwrap_or_default().0 })
    };
    let hits: Vec<_> = page.select(&results).filter_map(hit).collect();
    let has = |selector| within(page.root_element(), selector).is_some();
    if !hits.is_empty() || has(".no-results, .result--no-result") {
        Ok(hits)
    } else if has("[class*=anomaly], #challenge-form") {
        Err("it took the request for a bot's, and blocked it".to_owned())
    } else {
        Err("its page has an unknown shape".to_owned())
    }
}
