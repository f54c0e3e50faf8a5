//! `tui trace --html`.

use serde_json::{Value, json};

use crate::support::*;
use crate::trace::eventful;

fn page(sandbox: &Sandbox, flags: &[&str]) -> String {
    sandbox.run(&[&["tui", "trace", "--html", "run.html"], flags].concat()).ok();
    sandbox.read("run.html")
}

#[test]
fn a_page_stands_alone_and_can_do_without_results() {
    let sandbox = eventful();
    let whole = page(&sandbox, &[]);
    assert_eq!(whole.matches("</script").count(), 2);
    for outside in ["<!--", "url(", "fetch(", "src=", "href="] {
        lacks(&whole, outside);
    }
    // The result is in a row and in each later request, and is stored once.
    assert_eq!(whole.matches("30\\nthe cause").count(), 1);
    let sanitised = page(&sandbox, &["--sanitise"]);
    lacks(&sanitised, "30\\nthe cause");
    has(&sanitised, "exit 41");
}

#[test]
fn nothing_that_was_read_or_undone_is_left_in_what_is_sanitised() {
    let (sandbox, _server) = Sandbox::obeying();
    let sandbox = sandbox.with_git();
    sandbox.write("a.txt", "hunter2");
    sandbox.sh("git add -A");
    let filler = "word ".repeat(500);
    let lines = "sh cat a.txt\nsee @a.txt\nsh echo undone\n/undo\n/code-review\n/git-commit";
    sandbox.say(&format!("{filler}\n{lines}\none\ntwo\n/compact\nlast\n"));
    assert_eq!(sandbox.logged("compacted").len(), 1);
    let id = &sandbox.session_ids()[0];
    let export = |format| sandbox.run(&["session", "export", id, "-f", format, "--sanitise"]).ok();
    for text in [page(&sandbox, &["--sanitise"]), export("atif").stdout, export("json").stdout] {
        has(&text, "cat a.txt");
        ["hunter2", "echo undone"].iter().for_each(|part| lacks(&text, part));
    }
}

/// Presses keys in the page, and notes after each group the chosen row, the details and the count.
const DRIVER: &str = r#"<script>
const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
const seen = [];
const look = () => seen.push([document.querySelector("[aria-selected=true]").textContent, detail.textContent, byId("count").textContent].join("|"));
press("End"); look();
press("Home"); press("j"); look();
press("e"); press("End"); look();
press("Escape"); press("/"); search.value = "<\/script>"; search.dispatchEvent(new Event("input")); press("Enter"); look();
press("Escape"); choose(rows.find((row) => row.headline.startsWith("step 2"))); look();
const paper = () => getComputedStyle(document.body).backgroundColor;
const light = paper(); press("t");
seen.push(light !== paper(), document.scripts.length, itemsOf(chosen).length);
document.body.textContent = "SEEN" + JSON.stringify(seen).replace(/[<>&]/g, (c) => "\\u00" + c.charCodeAt(0).toString(16)) + "SEEN";
</script>"#;

#[test]
#[ignore = "needs chromium on the PATH"]
fn a_page_works_by_keyboard_in_chromium() {
    let sandbox = eventful();
    let file = sandbox.write("driven.html", page(&sandbox, &[]) + DRIVER);
    let mut arguments = vec![
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--dump-dom",
    ];
    if nix::unistd::geteuid().is_root() {
        arguments.push("--no-sandbox");
    }
    let address = format!("file://{}", file.display());
    arguments.push(&address);
    let sandbox = sandbox.with("PATH", &std::env::var("PATH").unwrap());
    let dom = Done::of(sandbox.program("chromium", &arguments).spawn().unwrap()).ok().stdout;
    let seen: Value = serde_json::from_str(dom.split("SEEN").nth(1).unwrap()).unwrap();
    let text = |index: usize| seen[index].as_str().unwrap();
    has(text(0), "✓ done");
    has(text(1), "❯ Fix it");
    ["exit 41", "1\n2\n3", "3 of"].iter().for_each(|part| has(text(2), part));
    has(text(3), "+</script><!--<script>one");
    ["What it added", "the result of execute_command", "The whole request"]
        .iter()
        .for_each(|part| has(text(4), part));
    assert_eq!(seen.as_array().unwrap()[5..], [json!(true), json!(3), json!(10)]);
}
