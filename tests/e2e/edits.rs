//! Edits that land, and writes that lose nothing.

use serde_json::{Value, json};

use crate::support::*;

const AUTO: &[&str] = &["--approval", "auto"];

fn swap(path: &str, old: &str, new: &str) -> (&'static str, Value) {
    ("acp_edit_file", json!({"path": path, "old_string": old, "new_string": new}))
}

fn read(path: &str) -> (&'static str, Value) {
    ("read_file", json!({"path": path}))
}

fn write(path: &str, content: &str) -> (&'static str, Value) {
    ("write_file", json!({"path": path, "content": content}))
}

#[test]
fn a_list_of_edits_is_applied_in_order_and_all_or_not_at_all() {
    let sandbox = Sandbox::new();
    sandbox.write("f", "a b b\n");
    let first = json!({"old_string": "a", "new_string": "c"});
    let failed = sandbox.call(
        "acp_edit_file",
        json!({"path": "f", "edits": [first, {"old_string": "z", "new_string": "y"}]}),
    );
    has(&failed, "edit 2 of 2: old_string is not in f");
    assert_eq!(sandbox.read("f"), "a b b\n");
    let edits = json!([first, {"old_string": "b", "new_string": "d", "replace_all": true}, {"old_string": "c d", "new_string": "e"}]);
    sandbox.call("acp_edit_file", json!({"path": "f", "edits": edits}));
    assert_eq!(sandbox.read("f"), "e d\n");
}

#[test]
fn an_edit_lands_in_a_changed_file_and_a_whole_write_still_needs_a_fresh_read() {
    let sandbox = Sandbox::new();
    sandbox.write("f", "old = 1\nlimit = 2\n");
    let sed = ("execute_command", json!({"command": "sed s/old/new/ f > g; mv g f"}));
    let told = sandbox.steps(
        AUTO,
        &[read("f"), sed, swap("f", "limit = 2", "limit = 3"), write("f", "old = 1\n")],
    );
    has(&told[3], "changed since you read it");
    assert_eq!(sandbox.read("f"), "new = 1\nlimit = 3\n");
}

#[test]
fn the_result_names_a_near_match_and_a_new_syntax_error() {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", "if ready:\n\tgo()\n");
    let told = sandbox.steps(
        AUTO,
        &[swap("a.py", "    go()", "    go(1)"), swap("a.py", "if ready:", "if ready and")],
    );
    has(&told[0], "differed from the file in its indentation");
    lacks(&told[0], "error");
    has(&told[1], "a.py:1: error: syntax error");
}

#[test]
fn no_write_puts_a_remark_or_another_encoding_into_a_file() {
    let sandbox = Sandbox::new();
    let long = "x".repeat(3000);
    sandbox.write("wide", format!("a\n{long}\n"));
    sandbox.write("latin", b"caf\xe9\nb\n");
    let cut = format!("{} [line cut at 2000 characters]", &long[..2000]);
    let told = sandbox.steps(
        AUTO,
        &[
            write("wide", &format!("b\n{cut}\n")),
            write("wide", &format!("b\ny{cut}\n")),
            write("latin", "caf\u{fffd}\nnaïve\n"),
            swap("latin", "b", "ü"),
            write("latin", "caf\u{fffd}\nplain\n"),
        ],
    );
    has(&told[0], "kept whole");
    has(&told[1], "a tool's remark");
    has(&told[2], "not UTF-8");
    has(&told[3], "not UTF-8");
    assert_eq!(sandbox.read("wide"), format!("b\n{long}\n"));
    assert_eq!(std::fs::read(sandbox.work.join("latin")).unwrap(), b"caf\xe9\nplain\n");
}

#[test]
fn a_notebook_is_edited_as_cells_and_keeps_its_outputs() {
    let sandbox = Sandbox::new();
    let cell = json!({"cell_type": "code", "outputs": [{"text": ["1\n"]}], "source": ["a = 1\n", "print(\"a\")"]});
    let before = format!("{:#}\n", json!({"cells": [cell], "metadata": {"kernel": "old"}}));
    sandbox.write("n.ipynb", &before);
    let told = sandbox.steps(
        AUTO,
        &[
            swap("n.ipynb", "1\nprint(\"a\")", "2\nprint(\"b\")"),
            swap("n.ipynb", "\"old\"", "\"new\""),
            swap("n.ipynb", "\"new\"", "new"),
            write("n.ipynb", "a = 2"),
            write("new.ipynb", "# %%"),
        ],
    );
    has(&told[2], "no longer be a notebook");
    has(&told[3], "no longer be a notebook");
    has(&told[4], "would be no notebook");
    assert_eq!(
        sandbox.read("n.ipynb"),
        before.replace("= 1", "= 2").replace(r#"\"a\""#, r#"\"b\""#).replace("old", "new")
    );

    let bare =
        json!({"cells": [{"cell_type": "code", "outputs": [], "source": "a = 2\nprint(\"b\")"}]});
    has(&sandbox.steps(AUTO, &[write("n.ipynb", &bare.to_string())])[0], "kept their outputs");
    let patch = "*** Begin Patch\n*** Update File: n.ipynb\n-a = 2\n+a = 3\n*** End Patch";
    has(&sandbox.steps(AUTO, &[("apply_patch", json!({"input": patch}))])[0], "Updated");
    has(&sandbox.read("n.ipynb"), r#""text":["1\n"]"#);
    has(&sandbox.read("n.ipynb"), r"a = 3\nprint");
}
