//! `web_fetch`, against servers on loopback.

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::*;

const BYPASS: &[&str] = &["--approval", "bypass"];

fn page(kind: &str, body: impl AsRef<[u8]>) -> Response {
    Response::status(200, body).header("Content-Type", kind)
}

fn redirect(target: &str) -> Response {
    Response::status(302, "").header("Location", target)
}

fn fetch(url: &str) -> (&'static str, Value) {
    ("web_fetch", json!({"url": url}))
}

#[test]
fn a_page_comes_as_markdown_in_pages_and_in_its_own_encoding() {
    let long = page(
        "text/html",
        format!("<h1>Tea</h1>{}<p>The end", "<p>A paragraph of some length.".repeat(1000)),
    );
    let site =
        Server::start([long.clone(), long, page("text/plain; charset=ISO-8859-1", b"caf\xe9 <b>")]);
    let told = Sandbox::new().steps(
        BYPASS,
        &[fetch(&site.url), ("web_fetch", json!({"url": site.url, "page": 2})), fetch(&site.url)],
    );
    assert!(
        told[0].starts_with("# Tea\n\nA paragraph")
            && told[0].ends_with("[Page 1 of 2. Go on with page=2.]")
    );
    assert!(told[1].ends_with("The end"));
    assert_eq!(told[2], "café <b>");
}

#[test]
fn what_cannot_be_given_is_an_error_that_says_why() {
    for (response, why) in [
        (Response::status(404, "No such tea"), "HTTP 404\nNo such tea"),
        (page("application/zip", b"PK\0\0"), "is not text"),
        (page("text/plain", vec![b'a'; 11 << 20]), "limit of 10 MiB"),
        (page("text/html", "<div>".repeat(100_000)), "nested too deeply"),
        (page("text/html", "<script>app()</script>"), "JavaScript"),
        (redirect("/again"), "more than 10 times"),
        (redirect("file:///notes.txt"), "not an http or https address"),
        (page("text/plain", "half").hold(), "in time"),
    ] {
        let site = Server::start([response]);
        let sandbox = Sandbox::new();
        sandbox.configure("timeout: 3");
        has(&sandbox.steps(BYPASS, &[fetch(&site.url)])[0], why);
    }
}

#[test]
fn each_host_is_asked_about_once_even_in_auto_and_a_redirect_is_judged_anew() {
    let other = Server::start([page("text/plain", "elsewhere")]);
    let site = Server::start([
        page("text/plain", "one"),
        redirect("/two"),
        page("text/plain", "two"),
        redirect(&other.url),
    ]);
    let server =
        Server::stepping(&["a", "b", "c"].map(|path| fetch(&format!("{}/{path}", site.url))));
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    let mut client = Client::with_flags(&sandbox, &["--approval", "auto"]);
    client.input("go");
    for (target, answer) in [
        (format!("{}/a", site.url), json!("once")),
        (format!("{}/", other.url), json!({"deny": {}})),
    ] {
        let asked = client.next("tool_approval_required")["data"].take();
        assert_eq!(asked["target"], target);
        client.send(json!({"command": "answer", "call_id": asked["call_id"], "answer": answer}));
    }
    client.next("run_completed");
    client.finish();
    let told = server.last().results();
    assert_eq!(told[..2], ["one", &format!("[Redirected to {}/two]\ntwo", site.url)]);
    has(&told[2], "User denied");
    assert!(other.requests().is_empty());
}

#[test]
fn a_rule_for_all_hosts_does_not_reach_a_private_one() {
    let site = Server::start([page("text/plain", "inside")]);
    let proxy = Server::start([page("text/plain", "public"), redirect(&site.url)]);
    let sandbox = Sandbox::new().with("HTTP_PROXY", &proxy.url).with("NO_PROXY", "127.0.0.1");
    let public = fetch("http://docs.example.invalid/a");
    has(
        &sandbox.steps(&["--approval", "auto"], std::slice::from_ref(&public))[0],
        "needs approval",
    );

    sandbox.configure("permissions: {web_fetch: allow, 'network:*.bad.invalid': deny}");
    let told = sandbox
        .steps(&[], &[public.clone(), public, fetch("http://a.bad.invalid:81/"), fetch(&site.url)]);
    assert_eq!(told[0], "public");
    has(&told[1], "private network");
    has(&told[2], "denies it");
    has(&told[3], "private network");
    assert!(site.requests().is_empty());

    sandbox.configure(&format!(
        "permissions: {{'network:{}': allow}}",
        site.url.trim_start_matches("http://")
    ));
    assert_eq!(sandbox.steps(&[], &[fetch(&site.url)]), ["inside"]);
}
