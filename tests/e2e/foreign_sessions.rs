//! The conversations of Claude Code and Codex. The fixtures are files that Claude Code 2.1 and Codex 0.177
//! wrote against a scripted model, without the programs' own prompts and most of their bookkeeping.

use std::fs;
use std::path::PathBuf;

use crate::support::terminal::Terminal;
use crate::support::*;

/// Puts both files where their programs would have, had they run in the sandbox's workspace.
fn with_both(sandbox: &Sandbox) -> [PathBuf; 2] {
    let work = sandbox.work.to_str().unwrap();
    let slug = work.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    [
        ("claude", format!(".claude/projects/{slug}/one.jsonl")),
        ("codex", ".codex/sessions/2027/01/03/rollout-one.jsonl".into()),
    ]
    .map(|(agent, path)| {
        let rows = fs::read_to_string(fixture(&format!("foreign/{agent}.jsonl"))).unwrap();
        sandbox.write(sandbox.user_home.join(path), rows.replace("/tmp/shop", work))
    })
}

fn import(sandbox: &Sandbox, file: &std::path::Path) -> String {
    let answer = sandbox.run(&["session", "import", file.to_str().unwrap(), "--json"]).json();
    answer["session_id"].as_str().unwrap().to_owned()
}

#[test]
fn a_codex_conversation_goes_on_without_what_the_program_injected() {
    let (sandbox, model) = Sandbox::obeying();
    let [_, codex] = with_both(&sandbox);
    sandbox.write(
        &codex,
        fs::read_to_string(&codex).unwrap() + "{\"type\":\"new_kind\"}\n{\"type\":\"resp",
    );
    sandbox.run(&["-s", &import(&sandbox, &codex), "And now?"]).ok();
    let history = model.last().history();
    let expected = [
        "user: What is in the notes?",
        "assistant: Looking.",
        "tool: plums\n",
        "assistant: They are plums.",
        "user: What colour?",
        "assistant: Purple.",
    ];
    assert_eq!(history[..6], expected);
}

#[test]
fn a_claude_conversation_keeps_the_results_of_parallel_calls_and_its_compaction() {
    let (sandbox, model) = Sandbox::obeying();
    let [claude, _] = with_both(&sandbox);
    let rows = fs::read_to_string(&claude).unwrap();
    let id = import(&sandbox, &claude);
    let results = sandbox.logged("tool_call_completed");
    let told: Vec<_> =
        results.iter().map(|it| format!("{} {}", it["outcome"], it["content"])).collect();
    assert_eq!(told, [r#""ok" "plums""#, r#""error" "No such file.""#]);

    sandbox.run(&["-s", &id, "And now?"]).ok();
    let history = model.last().history().join("\n");
    for part in ["The notes say plums.", "What colour?", "assistant: Purple."] {
        has(&history, part);
    }
    for part in ["Looking.", "command-", "No response requested"] {
        lacks(&history, part);
    }
    assert_eq!(fs::read_to_string(&claude).unwrap(), rows);
    assert_eq!(import(&sandbox, &claude), id);
}

#[test]
fn resume_offers_this_folders_conversations_until_they_are_imported() {
    let (sandbox, model) = Sandbox::obeying();
    let [_, codex] = with_both(&sandbox);
    sandbox.write(
        codex.with_file_name("rollout-elsewhere.jsonl"),
        fs::read(fixture("foreign/codex.jsonl")).unwrap(),
    );
    assert_eq!(sandbox.run(&["resume"]).ok().stdout.matches("/import ").count(), 2);

    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("/resume");
    terminal.see("Claude Code");
    terminal.keys("Codex");
    terminal.until("one match", |screen| !screen.contains("Claude Code"));
    terminal.keys("\r");
    terminal.see("Imported session");
    terminal.enter("And now?");
    eventually("a request", || !model.requests().is_empty());
    has(&model.last().raw, "exec_command");

    lacks(&sandbox.run(&["resume"]).ok().stdout, "Codex");
    sandbox.configure("commands: {discover: false}");
    lacks(&sandbox.run(&["resume"]).ok().stdout, "/import");
}
