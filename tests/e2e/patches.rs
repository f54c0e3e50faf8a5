//! The `apply_patch` format, as a tool and in a shell command.

use serde_json::{Value, json};

use crate::support::client::Client;
use crate::support::*;

const UPDATE: &str = "*** Update File: a\n@@\n-plum\n+$pear";

fn text(sections: &str) -> String {
    format!("*** Begin Patch\n{sections}\n*** End Patch")
}

fn tool(sections: &str) -> (&'static str, Value) {
    ("apply_patch", json!({"input": text(sections)}))
}

fn shell(sections: &str, after: &str) -> (&'static str, Value) {
    (
        "execute_command",
        json!({"command": format!("apply_patch <<'END'\n{}\nEND\n{after}", text(sections))}),
    )
}

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .sh("printf 'plum\\r\\n' > a; echo old > b; echo run > c; chmod 755 c; echo KEY=1 > .env");
    sandbox
}

#[test]
fn a_patch_adds_updates_moves_and_deletes_and_is_undone_however_it_came() {
    let sections = format!(
        "{UPDATE}\n*** Add File: new/deep/d\n+fig\n*** Delete File: b\n*** Update File: c\n*** Move to: new/e"
    );
    for call in [tool(&sections), shell(&sections, ""), shell(&sections, "cat new/e")] {
        let sandbox = project();
        let picture =
            || sandbox.sh("find . -type d | sort; find . -type f -perm -100; grep -r '' . | sort");
        let before = picture();
        has(
            &sandbox.steps(&["--approval", "auto"], &[call])[0],
            "Updated a (+1 -1).\nCreated new/deep/d",
        );
        assert_eq!(
            picture(),
            ".\n./new\n./new/deep\n./new/e\n./.env:KEY=1\n./a:$pear\r\n./new/deep/d:fig\n./new/e:run\n"
        );
        sandbox.say("/undo --all\n");
        assert_eq!(picture(), before);
    }
}

#[test]
fn a_patch_that_fails_anywhere_changes_nothing() {
    let sandbox = project();
    for (section, why) in [
        ("*** Update File: b\n-olt\n+new", "Line 1 is `old`, where you have `olt`"),
        ("*** Update File: src/b\n-old\n+new", "Did you mean b?"),
        ("*** Update File: b\n*** Move to: c", "would overwrite"),
        ("*** Add File: b/x\n+under a file", "b/x"),
    ] {
        has(
            &sandbox.steps(&["--approval", "auto"], &[tool(&format!("{UPDATE}\n{section}"))])[0],
            why,
        );
        assert_eq!(sandbox.read("a"), "plum\r\n");
    }
}

#[test]
fn each_file_of_a_patch_needs_what_its_own_tool_would() {
    let accept = &["--approval", "accept-edits"];
    for (setup, section, why) in [
        ("{}", "*** Delete File: b", "needs approval"),
        ("{}", "*** Add File: .git/hooks/x\n+", "inside .git"),
        (
            "{}",
            "*** Update File: .env\n-KEY=1\n+KEY=2\n*** Update File: b\n-wrong",
            "may hold secrets",
        ),
        ("permissions: {'write:b': deny}", "*** Update File: b\n-old", "`write:b` denies"),
        ("permissions: {write_file: deny}", "*** Add File: d\n+", "`write_file` denies"),
        ("tools: {disable: [acp_delete_file]}", "*** Delete File: b", "apply_patch"),
    ] {
        let sandbox = project();
        sandbox.configure(setup);
        let sections = format!("{UPDATE}\n{section}");
        for told in sandbox.steps(accept, &[tool(&sections), shell(&sections, "")]) {
            has(&told, why);
        }
        assert_eq!(sandbox.read("a"), "plum\r\n");
    }
    let sandbox = project();
    has(&sandbox.steps(&["--approval", "plan"], &[shell(UPDATE, "")])[0], "read-only");
    has(&sandbox.steps(accept, &[shell(UPDATE, "")])[0], "Updated a");
}

#[test]
fn the_question_about_a_patch_shows_its_diffs_and_its_recording_replays() {
    for call in [tool(UPDATE), shell(UPDATE, "")] {
        let server = Server::stepping(&[call]);
        let sandbox = project().with("OPENAI_BASE_URL", &server.url);
        let mut client = Client::start(&sandbox);
        client.input("go");
        let question = client.next("tool_approval_required")["data"].take();
        assert_eq!(question["preview"]["patch"]["files"][0]["path"], "a");
        client.send(json!({"command": "answer", "call_id": question["call_id"], "answer": "once"}));
        client.next("run_completed");
        client.finish();
        let script = sandbox.run(&["tui", "record", &sandbox.session_ids()[0]]).ok().stdout;
        sandbox.write("../script.yaml", script);
        sandbox.run(&["tui", "simulate", "../script.yaml", "--assert"]).ok();
    }
}

#[test]
fn only_a_model_that_was_trained_on_patches_is_told_of_the_tool() {
    for (model, is_told) in
        [("gpt-5.5", true), ("openai/gpt-4.1", true), ("gpt-4o-mini", false), ("other", false)]
    {
        let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
        sandbox.run(&["hi", "--model", model]).ok();
        assert_eq!(server.last().raw.contains("apply_patch"), is_told, "{model}");
    }
}

#[test]
fn a_file_that_is_added_never_replaces_one_that_was_not_read() {
    let sandbox = Sandbox::new();
    sandbox.write("f", "precious\n");
    let add = || tool("*** Add File: f\n+new\n");
    let told = sandbox
        .steps(&["--approval", "auto"], &[add(), ("read_file", json!({"path": "f"})), add()]);
    has(&told[0], "f exists");
    has(&told[2], "Updated f");
}
