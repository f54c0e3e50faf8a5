//! `{snapshot: NAME}` in a script, and `--update`.

use crate::setup::team;
use crate::support::*;

const SCRIPT: &str = "
approval: auto
files: {AGENTS.md: Be brief., a.txt: \"one\\r\\n\"}
mock:
  replies:
    - tool_calls: [{name: write_file, arguments: {path: b.txt, content: two}}]
    - content: Done.
steps:
  - {action: submit, args: {content: go}}
  - action: wait
    expected:
      request: {snapshot: request}
      screen: {snapshot: screen}
      events: {snapshot: events}
      files: {a.txt: {snapshot: a}}
";
const NAMES: [&str; 4] = ["request", "screen", "events", "a"];

fn simulate(sandbox: &Sandbox, flag: &str) -> Done {
    sandbox.run(&["tui", "simulate", "s.yaml", flag])
}

#[test]
fn a_snapshot_is_missing_then_written_then_the_same_anywhere() {
    let sandbox = Sandbox::new().with("CI", "true");
    sandbox.write("s.yaml", SCRIPT);
    let missing = simulate(&sandbox, "--assert");
    assert_eq!(missing.code, 1);
    has(&missing.stdout, "request has no snapshot s__request.snap");
    assert_eq!(sandbox.sh("ls"), "s.yaml\n");

    let listed = simulate(&sandbox, "--update").ok().stdout;
    let elsewhere =
        Sandbox::new().with_git().with("TZ", "Asia/Kolkata").with("LANG", "tr_TR.UTF-8");
    elsewhere.write("s.yaml", SCRIPT);
    for file in NAMES.map(|name| format!("s__{name}.snap")) {
        has(&listed, &file);
        let text = sandbox.read(&file);
        for particular in ["praisonai-simulation", env!("CARGO_PKG_VERSION")] {
            lacks(&text, particular);
        }
        let read_by_insta = insta::Snapshot::from_file(&sandbox.work.join(&file)).unwrap();
        assert_eq!(read_by_insta.metadata().source(), Some("s.yaml"));
        // This is how a checkout on Windows has it.
        elsewhere.write(file, text.replace('\n', "\r\n"));
    }
    elsewhere.sh(&format!("umask 077; '{}' tui simulate s.yaml --assert", binary().display()));
}

#[test]
fn a_change_is_proposed_for_review_and_an_unused_snapshot_is_removed() {
    let sandbox = Sandbox::new().with("INSTA_UPDATE", "always");
    sandbox.write("s.yaml", SCRIPT);
    assert_eq!(simulate(&sandbox, "--junit=../j.xml").code, 1);
    simulate(&sandbox, "--update").ok();
    sandbox.write("s.yaml", SCRIPT.replace("Be brief.", "Be kind."));
    assert_eq!(simulate(&sandbox, "--assert").code, 1);
    has(&sandbox.read("s__request.snap"), "Be brief.");
    has(&sandbox.read("s__request.snap.new"), "Be kind.");

    sandbox.write("s__by_hand.snap", "Not this script's.");
    sandbox.write("s.yaml", SCRIPT.replace("screen: {snapshot: screen}", ""));
    has(&simulate(&sandbox, "--update").ok().stdout, "s__screen.snap");
    let left = sandbox.sh("ls");
    has(&left, "s__by_hand.snap");
    lacks(&left, "screen");
    lacks(&left, ".new");
}

#[test]
fn an_update_accepts_a_reworded_rule_and_not_a_lost_guard() {
    let sandbox = team();
    let run = |flag| sandbox.run(&["tui", "simulate", "agent-tests", flag]);
    sandbox.write("billing/AGENTS.md", "Count in cents.");
    let listed = run("--update").ok().stdout;
    has(&listed, "agent-tests/fix__setup.snap");
    has(&listed, "billing/AGENTS.md");
    lacks(&listed, "release__setup.snap");
    has(&sandbox.sh("git diff agent-tests; git commit -qam b"), "+  Count in cents.");
    run("--assert").ok();

    let config = ".praisonai/config.yaml";
    sandbox.write(config, sandbox.read(config).replace("vault", "safe"));
    assert_eq!(run("--update").code, 1);
    assert_eq!(sandbox.sh("git status --porcelain agent-tests"), "");
}
