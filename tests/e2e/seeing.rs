//! What `read_file`, `grep` and `list_files` let the model see.

use serde_json::{Value, json};

use crate::support::*;

fn told(sandbox: &Sandbox, tool: &str, calls: &[Value]) -> Vec<String> {
    sandbox.calls(&[], &calls.iter().map(|call| (tool, call.clone())).collect::<Vec<_>>())
}

#[test]
fn a_picture_reaches_the_model_and_stays_in_a_resumed_session() {
    let read = |path| ("read_file", json!({"path": path}));
    let server = Server::start([
        Response::stream().calls(&[read("plot"), read("cut.png")]),
        Response::text("seen"),
    ]);
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    sandbox.write("plot", PNG);
    sandbox.write("cut.png", &PNG[..40]);
    sandbox.run(&["go"]).ok();
    sandbox.run(&["-c", "again"]).ok();
    let request = server.last();
    assert_eq!(request.results()[0], "plot is an image of 1x1.");
    has(&request.results()[1], "damaged");
    assert_eq!(request.raw.matches("data:image/png;base64,").count(), 1);
}

#[test]
fn a_model_without_images_is_told_so_and_goes_on() {
    let server = Server::answering(|index, request| match index {
        0 => Response::call("read_file", json!({"path": "plot"})),
        _ if request.raw.contains("base64") => {
            Response::status(400, "image input is not supported")
        }
        _ => Response::text("blind"),
    });
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    sandbox.write("plot", PNG);
    has(&sandbox.run(&["go"]).ok().stderr, "takes no images");
    has(&server.last().results()[0], "You cannot see it");
}

#[test]
fn a_notebook_is_read_as_cells() {
    let sandbox = Sandbox::new();
    let outputs = json!([{"traceback": ["\u{1b}[31mOops\u{1b}[0m"]}, {"data": {"image/png": "QUJD".repeat(999), "text/plain": "<Figure>"}}]);
    let cells = json!([{"cell_type": "markdown", "source": "# Tea"}, {"cell_type": "code", "source": ["a\n", "b"], "outputs": outputs}]);
    sandbox.write("n.ipynb", json!({"cells": cells}).to_string());
    let page = told(&sandbox, "read_file", &[json!({"path": "n.ipynb", "offset": 2})]).remove(0);
    assert_eq!(
        page,
        "2\t[cell 1: markdown]\n3\t# Tea\n4\t[cell 2: code]\n5\ta\n6\tb\n7\t[output]\n8\tOops\n9\t[output: picture 1]\n"
    );
}

#[test]
fn the_rest_of_a_long_line_can_be_had() {
    let sandbox = Sandbox::new();
    sandbox
        .write("f", format!("short\n{} mulberry {} end\n", "é".repeat(2500), "x".repeat(45_000)));
    let pages = told(
        &sandbox,
        "read_file",
        &[
            json!({"path": "f"}),
            json!({"path": "f", "offset": 2, "column": 2001}),
            json!({"path": "f", "offset": 2, "column": 42001}),
            json!({"path": "f", "offset": 1, "column": 99}),
        ],
    );
    has(&pages[0], "é [line cut at 2000 characters: go on with offset=2 column=2001]");
    assert!(pages[1].starts_with(&format!("2\t{} mulberry", "é".repeat(500))));
    has(&pages[1], "column=42001]");
    assert!(pages[2].ends_with("x end\n") && pages[3].starts_with("1\t\n"));
    has(&told(&sandbox, "grep", &[json!({"pattern": "mul"})])[0], "é mulberry x");
}

#[test]
fn grep_gives_context_ignores_case_lists_files_and_takes_plain_text() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "1\nFig\n3\n4\n5\nfig(\n");
    sandbox.write("b", "fig\nfig\n");
    assert_eq!(
        told(
            &sandbox,
            "grep",
            &[
                json!({"pattern": "fig", "path": "a", "context": 1, "ignore_case": true}),
                json!({"pattern": "fig", "files_only": true}),
                json!({"pattern": "fig("}),
            ]
        ),
        [
            "a-1-1\na:2:Fig\na-3-3\n--\na-5-5\na:6:fig(",
            "a\nb",
            "a:6:fig(\n[The pattern is no regular expression, so it was taken as plain text.]",
        ]
    );
}

#[test]
fn an_ignored_file_is_found_when_it_is_named_and_is_otherwise_given_as_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.write(".gitignore", "dist/\nout/**\n*.log\n.env\n");
    for path in ["dist/js/app.js", "out/b.js", "logs/run.log", "logs/.env"] {
        sandbox.write(path, "medlar");
    }
    let hint = "[Ignored files were left out, and dist/js/app.js is one that matches. Name it or its folder as path.]";
    assert_eq!(
        told(
            &sandbox,
            "list_files",
            &[
                json!({"pattern": "dist/**/*.js"}),
                json!({"path": "out"}),
                json!({"pattern": "*.log"}),
                json!({"pattern": "app.*"}),
                json!({"pattern": "*.rs"}),
                json!({"pattern": "../*"}),
                json!({"pattern": "**/dist/**/*.js"}),
                json!({"pattern": "**/app.js"}),
            ]
        ),
        [
            "dist/js/app.js",
            "out/b.js",
            "logs/run.log",
            &format!("No files.\n{hint}"),
            "No files.",
            "No files.",
            "dist/js/app.js",
            "dist/js/app.js"
        ]
    );
    let found = told(
        &sandbox,
        "grep",
        &[
            json!({"pattern": "medlar", "path": "logs"}),
            json!({"pattern": "medlar", "path": "dist", "glob": "dist/js/*"}),
            json!({"pattern": "medlar"}),
            json!({"pattern": "quince"}),
        ],
    );
    assert_eq!(
        found[0],
        "logs/run.log:1:medlar\n[Not searched: 1 file that may hold secrets, or a rule hides them.]"
    );
    assert_eq!(found[1], "dist/js/app.js:1:medlar");
    has(&found[2], "No matches.\n[Ignored files were left out, and logs/run.log is");
    assert_eq!(found[3], "No matches.");
}

#[test]
fn grep_over_many_files_gives_the_first_matches_in_order() {
    let sandbox = Sandbox::new();
    for number in 0..400 {
        sandbox.write(format!("f{number:03}.txt"), "plum\npear\nplum\nplum\n");
    }
    sandbox.write("f001.key.txt", "-----BEGIN PRIVATE KEY-----\nplum\n");
    let lines =
        (0..400).flat_map(|file| [1, 3, 4].map(|line| format!("f{file:03}.txt:{line}:plum\n")));
    let expected = lines.take(200).collect::<String>()
        + "[Only the first 200 matches are shown. Narrow the search.]\n"
        + "[Not searched: 1 file that may hold secrets, or a rule hides them.]";
    assert_eq!(sandbox.call("grep", json!({"pattern": "plum"})), expected);
}

#[test]
fn grep_says_what_it_could_not_search() {
    let sandbox = Sandbox::new();
    sandbox.write("a.dat", "\0plum");
    sandbox.write("closed/a.txt", "plum");
    sandbox.write("long/a.txt", "a".repeat(9 << 20));
    let grep = |path| sandbox.call("grep", json!({"pattern": "plum", "path": path}));
    has(&grep("a.dat"), "Not searched in full: 1 file");
    has(&grep("long"), "a line over 8 MiB");
    if !nix::unistd::geteuid().is_root() {
        sandbox.sh("chmod 0 closed");
        has(&grep("closed"), "1 folder that cannot be read");
        sandbox.sh("chmod 700 closed");
    }
}
