//! Suites of scripts, scripts on a project, and `tui mutate`.

use serde_json::json;

use crate::support::*;
use crate::{report, timed};

pub fn suite() {
    let sandbox = Sandbox::new();
    for script in 0..1000 {
        let turn = |turn: usize| {
            format!(
                "- {{action: submit, args: {{content: turn {script}}}}}\n- {{action: wait, expected: {{message_count: {}}}}}\n",
                2 * turn
            )
        };
        sandbox.write(
            format!("{script}.yaml"),
            format!("steps:\n{}", (1..=5).map(turn).collect::<String>()),
        );
    }
    let suite = timed(3, || sandbox.run(&["tui", "simulate", ".", "--assert"]).ok());
    report(
        "1,000 five-turn scripts, against 1,000 runs of `--version`",
        suite,
        1000.0 * timed(101, || sandbox.run(&["--version"]).ok()),
        "ms",
        1.0,
    );
}

/// A script that calls a command, loads a skill, meets a deny rule and a folder's rule file, edits a
/// file there, and pins the setup. `part` says which of each.
fn script(part: usize) -> String {
    let path = format!("src{part}/0.txt");
    let calls = [
        ("load_skill", json!({"name": format!("skill{part}")})),
        ("write_file", json!({"path": format!("vault{part}"), "content": ""})),
        ("read_file", json!({"path": path})),
        ("acp_edit_file", json!({"path": path, "old_string": "old", "new_string": "new"})),
    ];
    let replies = calls
        .map(|(name, arguments)| json!({"tool_calls": [{"name": name, "arguments": arguments}]}));
    let expected = json!({"files": {path: "new"}, "setup": {"snapshot": "setup"}});
    let steps = json!([
        {"action": "input", "args": {"content": format!("/command{part}")}},
        {"action": "wait", "expected": expected},
    ]);
    json!({"project": "..", "mock": {"replies": replies}, "steps": steps}).to_string()
}

/// A repository with `kinds` rule files, commands, skills and deny rules each, and scripts for them.
fn project(kinds: usize, scripts: usize) -> Sandbox {
    let sandbox = Sandbox::new().with_git();
    let mut config = "approval_mode: accept-edits\npermissions:\n".to_owned();
    for part in 0..kinds {
        config += &format!("  'write:vault{part}': deny\n");
        sandbox.write(format!("src{part}/AGENTS.md"), "Be brief here.");
        sandbox.write(format!("src{part}/0.txt"), "old");
        sandbox.write(format!(".claude/commands/command{part}.md"), "Do it.");
        sandbox
            .write(format!(".claude/skills/skill{part}/SKILL.md"), "---\ndescription: A\n---\nB");
    }
    sandbox.write(".praisonai/config.yaml", config);
    sandbox.write("AGENTS.md", "Be kind.");
    sandbox.write("CLAUDE.md", "Be exact.");
    for number in 0..scripts {
        sandbox.write(format!("tests/{number}.json"), script(number % kinds));
    }
    sandbox.run(&["tui", "simulate", "tests", "--update"]).ok();
    sandbox
}

fn time_suite(sandbox: &Sandbox, runs: usize) -> f64 {
    timed(runs, || sandbox.run(&["tui", "simulate", "tests", "--assert"]).ok())
}

pub fn on_project() {
    let time = |files: usize| {
        let sandbox = project(1, 1);
        for file in 0..files {
            sandbox.write(format!("src{}/{}.txt", file / 100, 1 + file % 100), "text");
        }
        time_suite(&sandbox, 51)
    };
    report("A script on a project of 20,000 files, against 20", time(20_000), time(20), "ms", 2.0);
}

pub fn mutate() {
    let sandbox = project(12, 100);
    let mutate = timed(5, || sandbox.run(&["tui", "mutate", "tests"]).ok());
    let measure = "`tui mutate` with 50 parts and 100 scripts, against one run of them";
    report(measure, mutate, time_suite(&sandbox, 5), "ms", 10.0);
}
