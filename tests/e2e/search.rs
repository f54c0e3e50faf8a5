//! `internet_search`, against stand-ins on loopback.

use serde_json::json;

use crate::support::*;

fn search(engine: &str, response: Response) -> (String, server::Request) {
    let server = Server::start([response]);
    let sandbox = Sandbox::new().with("TAVILY_API_KEY", "tv-key").with("BRAVE_API_KEY", "br-key");
    sandbox.configure(&format!("search: {{engine: {engine}, url: '{}'}}", server.url));
    (sandbox.calls(&[], &[("internet_search", json!({"query": "a & b"}))]).remove(0), server.last())
}

#[test]
fn each_engine_is_asked_in_its_own_way_with_only_its_own_key() {
    let page = r#"<div class="result result--ad"><a class="result__a" href="/ad">Buy</a></div>
        <div class="result"><a class="result__a" href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fx.test%2F&amp;rut=1">T &amp; U</a>
        <a class="result__snippet">the <b>text</b></a></div>"#;
    let hit =
        |snippet: &str| json!([{"title": "T & U", "url": "https://x.test/", snippet: "the text"}]);
    let engines = [
        ("duckduckgo", page.to_owned(), "get /html/?q=a+%26+b ", ""),
        (
            "tavily",
            json!({"results": hit("content")}).to_string(),
            "post /search ",
            "authorization: bearer tv-key",
        ),
        (
            "brave",
            json!({"web": {"results": hit("description")}}).to_string(),
            "get /res/v1/web/search?q=a+%26+b",
            "x-subscription-token: br-key",
        ),
        (
            "searxng",
            json!({"results": hit("content")}).to_string(),
            "get /search?q=a+%26+b&format=json",
            "",
        ),
    ];
    for (engine, body, start, key) in engines {
        let (told, request) = search(engine, Response::status(200, body));
        assert_eq!(told, "T & U\nhttps://x.test/\nthe text", "{engine}");
        assert!(request.head.starts_with(start) && request.head.contains(key), "{}", request.head);
        assert_eq!(request.head.matches("-key").count(), usize::from(!key.is_empty()));
    }
}

#[test]
fn a_block_or_a_changed_page_is_an_error_and_only_an_empty_result_is_none() {
    let cases = [
        ("duckduckgo", 202, "", "HTTP 202"),
        ("duckduckgo", 200, "<div class='anomaly-modal__title'>bots</div>", "blocked"),
        ("duckduckgo", 200, "<main>a new design</main>", "unknown shape"),
        ("tavily", 200, r#"{"hits": []}"#, "unknown shape"),
        (
            "searxng",
            200,
            r#"{"results": [], "unresponsive_engines": [["a", "CAPTCHA"]]}"#,
            "CAPTCHA",
        ),
    ];
    for (engine, status, body, cause) in cases {
        let told = search(engine, Response::status(status, body)).0;
        assert!(told.starts_with("Error") && told.contains(cause), "{told}");
    }
    assert_eq!(
        search("duckduckgo", Response::status(200, "<div class='no-results'>None</div>")).0,
        "No results."
    );
}
