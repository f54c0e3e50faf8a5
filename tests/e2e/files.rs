//! The file tools.

use std::fs;

use serde_json::{Value, json};

use crate::support::terminal::Terminal;
use crate::support::*;

fn edit(old: &str, new: &str) -> Value {
    json!({"path": "f", "old_string": old, "new_string": new})
}

#[test]
fn the_first_request_offers_every_tool_in_under_8_kb() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    sandbox.run(&["hi"]).ok();
    assert_eq!(server.last().body["tools"].as_array().unwrap().len(), 16);
    assert!(server.last().raw.len() < 8000, "{}", server.last().raw.len());
}

#[test]
fn a_read_is_paged_and_says_what_it_left_out() {
    let sandbox = Sandbox::new();
    sandbox.write("f", (1..=3000).map(|n| format!("line {n}\r\n")).collect::<String>());
    sandbox.write("wide", format!("\u{feff}{}\nend", "é".repeat(9000)));
    sandbox.write("blob", b"\x7fELF\0\0");
    sandbox.sh("mkfifo pipe; : > empty");
    let reads = [
        json!({"path": "f"}),
        json!({"path": "f", "offset": "2999", "limit": 1}),
        json!({"path": "f", "offset": 4000}),
    ];
    let others =
        ["wide", "blob", "empty", "pipe", ".", "missing"].map(|path| json!({"path": path}));
    let told = sandbox.calls(
        &[],
        &reads
            .into_iter()
            .chain(others)
            .map(|arguments| ("read_file", arguments))
            .collect::<Vec<_>>(),
    );
    assert!(told[0].starts_with("1\tline 1\n2\t"));
    has(
        &told[0],
        "2000\tline 2000\n[Lines 1-2000 of 3000. The rest is left out: go on with offset=2001.]",
    );
    has(&told[1], "2999\tline 2999\n[Lines 2999-2999 of 3000.");
    assert_eq!(
        told[3],
        format!(
            "1\t{} [line cut at 2000 characters: go on with offset=1 column=2001]\n2\tend\n",
            "é".repeat(2000)
        )
    );
    let rest = [
        "binary file of 6 bytes",
        "is empty",
        "not a regular file",
        "is a folder",
        "missing does not exist",
    ];
    has(&told[2], "has only 3,000 lines");
    told[4..].iter().zip(rest).for_each(|(told, expected)| has(told, expected));
}

#[test]
fn a_change_keeps_every_byte_that_it_was_not_asked_to_change() {
    let write = |content: &str| ("write_file", json!({"path": "f", "content": content}));
    let edit = |old, new| ("acp_edit_file", edit(old, new));
    let cases: [(&[u8], _, &[u8]); 10] = [
        (b"a\r\nb\r\n", edit("a\nb", "a\nx\nb"), b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb\r\n", edit("a", "a\nx"), b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb\r\n", edit("\nb\n", "\n"), b"a\r\n"),
        (b"a\nb\r\nc\nd", edit("a\nb\nc", "a\nb\nC"), b"a\nb\r\nC\nd"),
        (b"\xef\xbb\xbfx=1\n\x99\n", edit("x=1", "x=2"), b"\xef\xbb\xbfx=2\n\x99\n"),
        (b"\xff\xfea\0\n\0", edit("a", "b"), b"\xff\xfeb\0\n\0"),
        (b"\xef\xbb\xbfold\r\n", write("new\nmore\n"), b"\xef\xbb\xbfnew\r\nmore\r\n"),
        (b"x=1\n\x99\n", write("x=2\n\u{fffd}\n"), b"x=2\n\x99\n"),
        (b"x=1 \x99\n", write("x=2 \u{fffd}\n"), b"x=1 \x99\n"),
        (
            b"a a a",
            (
                "acp_edit_file",
                json!({"path": "f", "old_string": "a", "new_string": "aa", "replace_all": true}),
            ),
            b"aa aa aa",
        ),
    ];
    let sandbox = Sandbox::new();
    for (before, (tool, arguments), after) in cases {
        let path = sandbox.write("f", before);
        let told = sandbox.call(tool, arguments);
        assert_eq!(
            fs::read(path).unwrap().escape_ascii().to_string(),
            after.escape_ascii().to_string(),
            "{told}"
        );
    }
}

#[test]
fn an_edit_that_does_not_match_exactly_once_changes_nothing() {
    let sandbox = Sandbox::new();
    let content = "use x;\n\nfn total() {\n    sum(1)\n}\n\nfn other() {\n    sum(1)\n}\naaa";
    sandbox.write("f", content);
    let told = sandbox.call("acp_edit_file", edit("fn total() {\n    invented()\n}", "gone"));
    has(&told, "The nearest lines are:\n2\t\n3\tfn total() {\n4\t    sum(1)\n5\t}");
    has(
        &sandbox.call("acp_edit_file", edit("sum(1)", "sum(2)")),
        "occurs 2 times in f, at lines 4, 8",
    );
    has(&sandbox.call("acp_edit_file", edit("aa", "b")), "occurs 2 times");
    has(&sandbox.call("acp_edit_file", edit("", "b")), "old_string is empty");
    assert_eq!(sandbox.read("f"), content);
}

#[test]
fn modes_and_links_survive_an_edit_and_deleting_a_link_spares_its_target() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo a > script; chmod 755 script; ln -s script f; echo a > own; chmod 600 own; ln own twin");
    sandbox.call("acp_edit_file", edit("a", "b"));
    sandbox.call("acp_create_file", json!({"filepath": "own", "content": "c\n"}));
    assert_eq!(
        sandbox
            .sh("readlink f; cat script twin; ls -l script own | cut -c1-10; ls -A | wc -l")
            .trim(),
        "script\nb\nc\n-rw-------\n-rwxr-xr-x\n4"
    );
    sandbox.call("acp_delete_file", json!({"path": "f"}));
    has(&sandbox.call("acp_delete_file", json!({"path": "twin"})), "Deleted twin");
    assert_eq!(sandbox.sh("ls -A"), "own\nscript\n");
}

#[test]
fn a_file_that_changed_since_it_was_read_is_not_overwritten_even_after_a_resume() {
    let sandbox = Sandbox::new();
    sandbox.write("f", "model saw this");
    sandbox.call("read_file", json!({"path": "f"}));
    sandbox.write("f", "user wrote this");
    let write = ("write_file", json!({"path": "./f", "content": "new"}));
    let told = sandbox.calls(
        &["-c", "--approval", "auto"],
        &[write.clone(), ("acp_delete_file", json!({"path": "f"}))],
    );
    told[1..].iter().for_each(|told| has(told, "has changed since you read it"));
    assert_eq!(sandbox.read("f"), "user wrote this");
    sandbox.calls(&["-c", "--approval", "auto"], &[("read_file", json!({"path": "f"})), write]);
    assert_eq!(sandbox.read("f"), "new");
}

#[test]
fn a_file_that_changed_since_its_diff_was_shown_is_not_overwritten() {
    let (sandbox, server) = Sandbox::serving([
        Response::call("write_file", json!({"path": "f", "content": "new"})),
        Response::text("over"),
    ]);
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("go");
    terminal.see("+new");
    sandbox.write("f", "the user's");
    terminal.answer("y");
    terminal.see_finished("over");
    has(&server.last().raw, "changed while this call waited");
    assert_eq!(sandbox.read("f"), "the user's");
}

#[test]
fn listing_and_searching_respect_ignore_files_and_searching_skips_secrets() {
    let sandbox = Sandbox::new();
    for path in ["src/a.rs", "src/deep/b.py", "build/c.rs", ".git/d", ".env", ".env.example"] {
        sandbox.write(path, "one\r\nneedle\r\n");
    }
    sandbox.write(".gitignore", "build\n");
    sandbox.write("deploy", "-----BEGIN OPENSSH PRIVATE KEY-----\nneedle\n");
    assert_eq!(sandbox.call("list_files", json!({"directory": "src"})), "src/a.rs\nsrc/deep/");
    assert_eq!(sandbox.call("list_files", json!({"pattern": "*.rs"})), "src/a.rs");
    let expected = ".env.example:2:needle\nsrc/a.rs:2:needle\nsrc/deep/b.py:2:needle\n[Not searched: 2 files that may hold secrets, or a rule hides them.]";
    assert_eq!(sandbox.call("grep", json!({"pattern": "^ne+dle$"})), expected);
    assert_eq!(
        sandbox.call("grep", json!({"pattern": "(?i)NEEDLE", "glob": "*.py"})),
        "src/deep/b.py:2:needle"
    );
    has(&sandbox.call("grep", json!({"pattern": "("})), "not a valid regular expression");
}

#[test]
fn a_bad_call_is_an_error_that_the_model_can_act_on() {
    let sandbox = Sandbox::new();
    let told = sandbox.calls(
        &["--approval", "auto"],
        &[
            ("read_fil", json!({})),
            ("write_file", json!({"path": "f"})),
            ("write_file", json!({"path": "f", "content": "x", "append": true})),
            ("write_file", json!({"path": [], "content": ""})),
            ("write_file", json!([1])),
        ],
    );
    let expected = [
        "Did you mean `read_file`?",
        "`content` is missing",
        "unknown argument `append`",
        "of type string",
        "not a JSON object",
    ];
    assert_eq!(told.len(), expected.len());
    told.iter().zip(expected).for_each(|(told, expected)| has(told, expected));
    assert!(!sandbox.has("f"));
}

#[test]
fn an_edit_mixes_no_encodings_and_a_folder_is_no_file() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("latin", b"caf\xe9 = 1\n");
    has(
        &sandbox
            .call("acp_edit_file", json!({"path": "latin", "old_string": "1", "new_string": "é"})),
        "not UTF-8",
    );
    assert_eq!(fs::read(path).unwrap(), b"caf\xe9 = 1\n");
    has(&sandbox.call("write_file", json!({"path": "new/", "content": ""})), "names a folder");
}
