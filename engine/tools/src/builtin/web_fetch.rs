//! `web_fetch`: gives a web page as Markdown, a part at a time.

use std::sync::Arc;
use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::head;
use praisonai_workspace::{Effect, ToolError, blocking, image};
use reqwest::Url;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::arguments::nonzero;
use crate::web::fetch::{self, Answer, Page};
use crate::web::markdown;
use crate::{DeclaredTool, Host, Plan, Planning};

const NAME: &str = "web_fetch";
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 10;
const PAGE_BYTES: usize = 24_000;
/// How much of a server's own words go with its refusal.
const REFUSAL_CHARS: usize = 1000;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    url: String,
    page: Option<u64>,
}

pub(super) fn tool() -> DeclaredTool {
    DeclaredTool::with_host(NAME, "Read a web page as Markdown.", Effect::Network, plan)
}

fn plan(arguments: Arguments, planning: &Planning, host: Arc<dyn Host>) -> Result<Plan, ToolError> {
    let url = fetch::parse(&arguments.url).map_err(|error| error.to_string())?;
    let number = nonzero(arguments.page).unwrap_or(1) as usize;
    let workspace = planning.workspace.clone();
    Ok(Plan::asynchronous(
        fetch::access(&url, None),
        Preview::Fetch {},
        move |running| async move {
            if workspace.search.is_none() {
                return Err("the web cannot be reached here".into());
            }
            let followed = follow(url, number, host.as_ref(), workspace.timeout.min(LONGEST_WAIT));
            running
                .cancel
                .run_until_cancelled(followed)
                .await
                .unwrap_or(Ok(ToolResult::interrupted()))
        },
    ))
}

/// Each redirect and each private address needs permission anew.
async fn follow(
    first: Url,
    number: usize,
    host: &dyn Host,
    timeout: Duration,
) -> Result<ToolResult, ToolError> {
    let mut url = first.clone();
    let mut permitted = Vec::new();
    for _ in 0..=MAX_REDIRECTS {
        let answer = fetch::get(&url, &permitted, timeout).await;
        let mut found = None;
        match answer.map_err(|error| format!("{url} cannot be fetched: {error}"))? {
            Answer::Page(page) => {
                let moved =
                    if url == first { String::new() } else { format!("[Redirected to {url}]\n") };
                let mut result = blocking(move || present(&page, &url, number)).await?;
                result.content.insert_str(0, &moved);
                return Ok(result);
            }
            Answer::Redirect(target) => {
                url = target;
                permitted.clear();
            }
            Answer::Private(address) => found = Some(address),
        }
        if let Some(mut denial) =
            host.permit(NAME, fetch::access(&url, found), Preview::Fetch {}).await?
        {
            denial.content += &format!(" It had led to {url}.");
            return Ok(denial);
        }
        permitted.extend(found);
    }
    Err(format!("{first} redirects more than {MAX_REDIRECTS} times").into())
}

fn present(page: &Page, url: &Url, number: usize) -> Result<ToolResult, ToolError> {
    let Page { status, kind, body } = page;
    let is_refusal = !(200..300).contains(status);
    if !is_refusal && image::is_image(body) {
        let picture = image::fit(body).map_err(|error| format!("{url}: {error}"))?;
        let result = ToolResult::ok(picture.describe(url.as_str()), "image");
        return Ok(ToolResult { images: vec![picture.image], ..result });
    }
    let label = kind.split_once("charset=").map(|(_, label)| label.trim_matches(['"', ';', ' ']));
    let encoding = label.and_then(|label| Encoding::for_label(label.as_bytes())).unwrap_or(UTF_8);
    let mut text = encoding.decode(body).0.into_owned();
    if kind.starts_with("application/pdf") || text.contains('\0') {
        return Err(format!(
            "{url} is not text, but {} bytes of `{kind}`. A command can download it",
            body.len()
        )
        .into());
    }
    if kind.contains("html") || (kind.is_empty() && text.trim_start().starts_with('<')) {
        text =
            markdown::of(&text, url).map_err(|error| format!("{url} cannot be read: {error}"))?;
    }
    if is_refusal {
        return Err(format!(
            "{url} answered with HTTP {status}\n{}",
            head(text.trim(), REFUSAL_CHARS)
        )
        .into());
    }
    let pages = pages(text.trim());
    let count = pages.len();
    let Some(part) = pages.get(number - 1) else {
        return Err(if count == 0 {
            format!("{url} has no text. It may need JavaScript")
        } else {
            format!("{url} ends at page {count}")
        }
        .into());
    };
    let mut content = (*part).to_owned();
    if number < count {
        content += &format!("\n[Page {number} of {count}. Go on with page={}.]", number + 1);
    }
    Ok(ToolResult::ok(content, format!("page {number} of {count}")))
}

/// Cuts a text after whole lines, where that leaves a page at least half full.
fn pages(mut text: &str) -> Vec<&str> {
    let mut pages = Vec::new();
    while !text.is_empty() {
        let mut end = text.floor_char_boundary(PAGE_BYTES);
        if end < text.len() {
            end = text[..end]
                .rfind('\n')
                .filter(|newline| *newline > end / 2)
                .map_or(end, |newline| newline + 1);
        }
        pages.push(&text[..end]);
        text = &text[end..];
    }
    pages
}
