//! The `lsp_*` tools, with a real server and without one.

use serde_json::{Value, json};

use crate::support::*;

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("shapes.py", "class Box:\n    def area(self) -> int:\n        return 1\n\ndef make() -> Box:\n    return Box()\n");
    sandbox.write("main.py", "from shapes import make\n# make is mentioned here\nprint('😀', make().area())\nold_error\n");
    sandbox
}

fn queries() -> [(&'static str, Value); 3] {
    [
        ("lsp_list_symbols", json!({"file_path": "shapes.py"})),
        ("lsp_find_definition", json!({"symbol": "Box.area", "path": "main.py"})),
        ("lsp_find_references", json!({"symbol": "make"})),
    ]
}

const REFERENCES: &str = "main.py:1: from shapes import make\nmain.py:3: print('😀', make().area())\nshapes.py:5: def make() -> Box:";

#[test]
fn without_a_server_the_tools_use_tree_sitter_and_say_so() {
    let sandbox = project();
    sandbox.write("broken.py", "x = 1\ndef f(:\n");
    let told = sandbox.calls(
        &["--no-lsp"],
        &[&queries()[..], &[("lsp_get_diagnostics", json!({"path": "broken.py"}))]].concat(),
    );
    let expected = [
        "1: class Box\n2: function area\n5: function make",
        "shapes.py:2: def area(self) -> int:",
        REFERENCES,
        "broken.py:2: error: syntax error",
    ];
    for (told, expected) in told.iter().zip(expected) {
        assert!(
            told.starts_with(expected) && told.ends_with("language servers are off.]"),
            "{told}"
        );
    }
}

#[test]
fn a_missing_dead_hung_or_untrusted_server_falls_back_and_says_why() {
    let cases = [
        ("no-such-server", true, "no-such-server is not installed"),
        ("sh -c 'exit 1'", true, "sh exited"),
        ("sleep 600", true, "sleep did not answer in time"),
        ("touch ran", false, "needs `praisonai trust`"),
    ];
    for (command, trusted, why) in cases {
        let sandbox = project();
        sandbox.configure(&format!(
            "timeout: 1\nlsp: {{servers: {{python: {{command: \"{command}\"}}}}}}"
        ));
        trusted.then(|| sandbox.run(&["trust"]).ok());
        let told = sandbox.calls(&[], &queries());
        assert!(
            told[2].starts_with(REFERENCES) && told.iter().all(|told| told.contains(why)),
            "{told:#?}"
        );
        assert!(!sandbox.has("ran"));
    }
}

#[test]
#[ignore = "needs pyright-langserver on PATH"]
fn a_real_server_answers_and_an_edit_reports_the_errors_that_it_introduced() {
    let sandbox = project().with("PATH", &std::env::var("PATH").unwrap());
    has(&sandbox.run(&["/status"]).ok().stdout, "python: not_started");
    let at = |line| json!({"symbol": "make", "path": "main.py", "line": line});
    assert_eq!(sandbox.call("lsp_find_definition", at(3)), "shapes.py:5: def make() -> Box:");
    has(&sandbox.call("lsp_find_definition", at(4)), "line 4 of main.py has no `make`");
    let edit = json!({"path": "main.py", "old_string": "# make is mentioned here", "new_string": "\nnew_error"});
    let more = [("lsp_get_diagnostics", json!({"path": "main.py"})), ("acp_edit_file", edit)];
    let told = sandbox.calls(&["--approval", "auto"], &[&queries()[..], &more].concat());
    assert_eq!(
        told[..3],
        [
            "1: class Box\n2:   method area\n5: function make",
            "shapes.py:2: def area(self) -> int:",
            REFERENCES
        ]
    );
    has(&told[3], "main.py:4: error: \"old_error\" is not defined");
    assert!(
        told[4].ends_with("introduced errors:\nmain.py:3: error: \"new_error\" is not defined"),
        "{}",
        told[4]
    );
}

/// The diagnostics of `path` at first, and after each command.
fn diagnostics_after(sandbox: &Sandbox, path: &str, commands: &[&str]) -> Vec<String> {
    let check = ("lsp_get_diagnostics", json!({"path": path}));
    let mut steps = vec![check.clone()];
    for command in commands {
        steps.extend([("execute_command", json!({"command": command})), check.clone()]);
    }
    sandbox.steps(&["--approval", "bypass"], &steps).into_iter().step_by(2).collect()
}

#[test]
#[ignore = "needs pyright-langserver on PATH"]
fn pyright_hears_of_what_a_command_has_done_to_a_file_that_is_not_open() {
    let sandbox = Sandbox::new().with("PATH", &std::env::var("PATH").unwrap());
    sandbox.write("app.py", "from lib import helper\nhelper(1)\n");
    let commands = [
        "echo 'def helper(): ...' > lib.py",
        "echo 'def helper(a): ...' > lib.py",
        "echo >> notes",
        "rm lib.py",
    ];
    let expected = [
        "not be resolved",
        "Expected 0 positional",
        "No problems",
        "No problems",
        "not be resolved",
    ];
    for (told, expected) in diagnostics_after(&sandbox, "app.py", &commands).iter().zip(expected) {
        has(told, expected);
        lacks(told, "tree-sitter");
    }
}

#[test]
#[ignore = "needs rust-analyzer and cargo on PATH"]
fn rust_analyzer_gives_the_compilers_errors_after_each_change() {
    let mut sandbox = Sandbox::new();
    for name in ["PATH", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"] {
        sandbox.env.extend(std::env::var(name).map(|value| (name.to_owned(), value)));
    }
    sandbox.write("Cargo.toml", "[package]\nname = \"a\"\nedition = \"2021\"\n");
    sandbox.write(".gitignore", "target\n");
    sandbox.write(
        "src/main.rs",
        "mod v;\nfn main() {\n    let a = v::make();\n    v::take(a);\n    v::take(a);\n}\n",
    );
    let module = |kind| {
        format!(
            "echo 'pub fn make() -> {kind} {{ Default::default() }} pub fn take(_: {kind}) {{}}' > src/v.rs"
        )
    };
    sandbox.sh(&module("u8"));
    sandbox.run(&["trust"]).ok();
    let told = diagnostics_after(&sandbox, "src/main.rs", &[&module("String"), &module("u16")]);
    assert_eq!([&told[0], &told[2]], ["No problems found."; 2]);
    has(&told[1], "src/main.rs:5: error: use of moved value");
}
