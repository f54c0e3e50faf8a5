//! Turns a web page into Markdown.

use htmd::HtmlToMarkdown;
use htmd::options::{BulletListMarker, NestingDepthLimit, Options};
use reqwest::Url;

/// These hold nothing that a reader of the page would read.
const SKIPPED: &[&str] =
    &["script", "style", "noscript", "template", "svg", "iframe", "img", "nav", "button", "select"];
/// Deeper elements would overflow the stack.
const MAX_DEPTH: usize = 200;
/// The parser takes time that grows with the square of the depth, so a page may open only so many
/// more blocks than it closes.
const MAX_UNCLOSED: usize = 5000;

/// The page at `address`, with each of its links made absolute.
pub(crate) fn of(html: &str, address: &Url) -> std::io::Result<String> {
    let count = |text| memchr::memmem::find_iter(html.as_bytes(), text).count();
    if count("<div").saturating_sub(count("</div")) > MAX_UNCLOSED {
        return Err(std::io::Error::other("its elements are nested too deeply"));
    }
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        nesting_depth_limit: NestingDepthLimit::Omit(MAX_DEPTH),
        ..Options::default()
    };
    let base = address.clone();
    let link = move |handlers: &dyn htmd::element_handler::Handlers,
                     element: &htmd::Element<'_>| {
        let text = handlers.walk_children(element.node, element.context).content;
        let target = element
            .node
            .attr("href")
            .filter(|target| !target.starts_with('#'))
            .and_then(|target| base.join(&target).ok());
        let target =
            target.filter(|target| target.scheme().starts_with("http") && !element.context.literal);
        Some(match target {
            Some(target) if !text.trim().is_empty() => {
                format!("[{}]({target})", text.trim()).into()
            }
            _ => text.into(),
        })
    };
    HtmlToMarkdown::builder()
        .options(options)
        .skip_tags(SKIPPED.to_vec())
        .add_handler(vec!["a"], link)
        .build()
        .convert(html)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_keeps_its_structure_and_loses_its_scripts() {
        let html = "<script>x()</script><nav>Menu</nav><h1>Tea</h1><ul><li>See <a href='../b?c'>this</a> or <a href='#d'>that</a></ul><pre>a\n  b</pre>";
        assert_eq!(
            of(html, &Url::parse("https://example.com/docs/a/").unwrap()).unwrap(),
            "# Tea\n\n- See [this](https://example.com/docs/b?c) or that\n\n```\na\n  b\n```"
        );
    }
}
