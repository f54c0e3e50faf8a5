//! Decisions on calls. No call is run.

mod reads;

use std::sync::Arc;

use praisonai_state::ApprovalMode::{AcceptEdits, Auto, Bypass, Plan, Prompt, Reject};

use super::*;
use crate::permissions::{GlobScope, RuleTarget};
use crate::rules::Rule;
use crate::rules::Verdict::{Allow, Ask, Deny};
use crate::testing::Fixture;

struct TestTool {
    name: &'static str,
    /// The name that it shares its rules under.
    rule_name: &'static str,
    effect: Effect,
}

const TOOLS: &[TestTool] = &[
    TestTool { name: "cat", rule_name: "cat", effect: Effect::Read },
    TestTool { name: "put", rule_name: "put", effect: Effect::Write },
    TestTool { name: "put_twin", rule_name: "put", effect: Effect::Write },
    TestTool { name: "remove", rule_name: "remove", effect: Effect::Delete },
    TestTool { name: "run", rule_name: "run", effect: Effect::Execute },
];

impl RuledTool for TestTool {
    fn answers_to(&self, name: &str) -> bool {
        self.rule_name == name
    }

    fn effect(&self) -> Effect {
        self.effect
    }

    fn has_reading_calls(&self) -> bool {
        self.effect == Effect::Execute
    }
}

struct Registry;

impl KnownTools for Registry {
    fn rule_targets(&self, name: &str) -> Vec<RuleTarget> {
        let target = |tool: &TestTool| RuleTarget {
            name: tool.rule_name.to_owned(),
            effect: tool.effect,
            scope: GlobScope::SameEffect,
        };
        TOOLS.iter().filter(|tool| tool.name == name).map(target).collect()
    }
}

/// Decides on a call that is written as a tool's name, a space, and a path or a command.
fn decide(mode: ApprovalMode, rules: &[(Verdict, &str)], call: &str) -> Decision {
    let fixture = Fixture::new(&[(".env", ""), ("private/notes", "")]);
    fixture.link("shortcut", "private");
    let mut work_dir = fixture.work_dir();
    for (action, pattern) in rules {
        work_dir.rules.configured.push(Rule { pattern: (*pattern).to_owned(), action: *action });
    }
    let (name, target) = call.split_once(' ').unwrap();
    let tool = TOOLS.iter().find(|tool| tool.name == name).unwrap();
    let access = match tool.effect {
        Effect::Read => Access::Read(work_dir.locate(target).unwrap()),
        Effect::Execute => {
            let cwd = work_dir.locate("").unwrap();
            Access::Command { command: target.to_owned(), cwd, unsandboxed: false }
        }
        _ => Access::Write(work_dir.locate(target).unwrap()),
    };
    Policy::new(mode, Arc::new(work_dir), &Registry).unwrap().decide(tool, &access)
}

fn verdict(mode: ApprovalMode, rules: &[(Verdict, &str)], call: &str) -> Verdict {
    match decide(mode, rules, call) {
        Decision::Allow => Allow,
        Decision::Ask(_) => Ask,
        Decision::Deny(_) => Deny,
    }
}

fn asking(call: &str) -> Asking {
    let Decision::Ask(asking) = decide(Prompt, &[], call) else { panic!("{call} is not asked") };
    asking
}

#[test]
fn without_rules_the_mode_decides() {
    let modes = [Prompt, AcceptEdits, Auto, Bypass, Reject, Plan];
    for (call, expected) in [
        ("cat a", [Allow, Allow, Allow, Allow, Allow, Allow]),
        ("cat .env", [Ask, Ask, Ask, Allow, Deny, Ask]),
        ("cat ../a", [Ask, Ask, Ask, Allow, Deny, Ask]),
        ("put a", [Ask, Allow, Allow, Allow, Deny, Deny]),
        ("put .git/config", [Ask, Ask, Ask, Allow, Deny, Deny]),
        ("remove a", [Ask, Ask, Allow, Allow, Deny, Deny]),
        ("run ls", [Ask, Ask, Allow, Allow, Deny, Deny]),
        ("run ls > ../a", [Ask, Ask, Allow, Allow, Deny, Deny]),
        ("run ls > .git/config", [Ask, Ask, Ask, Allow, Deny, Deny]),
    ] {
        assert_eq!(modes.map(|mode| verdict(mode, &[], call)), expected, "{call}");
    }
}

#[test]
fn a_denial_says_what_denied_the_call() {
    let by_rule = Denial::Rule { pattern: "write:a".to_owned() };
    assert_eq!(decide(Bypass, &[(Deny, "write:a")], "put a"), Decision::Deny(by_rule));
    assert_eq!(decide(Plan, &[(Allow, "write")], "put a"), Decision::Deny(Denial::ReadOnly));
    assert_eq!(decide(Reject, &[], "put a"), Decision::Deny(Denial::RejectMode));
}

#[test]
fn deny_beats_ask_which_beats_allow_and_yields_only_to_bypass() {
    let rules = [(Allow, "write"), (Ask, "write:src"), (Deny, "write:src/lock")];
    for (mode, call, expected) in [
        (Prompt, "put a", Allow),
        (Auto, "put src/a", Ask),
        (Bypass, "put src/a", Allow),
        (Bypass, "remove src/lock", Deny),
    ] {
        assert_eq!(verdict(mode, &rules, call), expected, "{call}");
    }
}

#[test]
fn an_allowed_command_passes_only_if_each_part_does() {
    for (command, expected) in [
        ("ls", Allow),
        ("ls -l src | ls", Allow),
        ("lsof", Ask),
        ("ls && make", Ask),
        ("ls $(make)", Ask),
        ("ls > out", Ask),
        ("./ls", Ask),
        ("for d in a b; do [ -d $d ] && ls \"$d\"; done", Allow),
        ("cd private && ls \\\n  -l || true", Allow),
        ("ls \"$(cat <<'END'\nfix: a\n\nSee (b).\nEND\n)\"", Allow),
        ("ls <<'END'\n$(make)\nEND", Allow),
        ("ls <<< $TOKEN", Ask),
        ("for f in a .env; do ls $f; done", Ask),
        ("cd .. && ls", Ask),
        ("PATH=.; ls", Ask),
        ("https_proxy=a; ls", Ask),
        ("export a=1; ls", Ask),
        ("[ -d a ]", Ask),
    ] {
        let call = format!("run {command}");
        assert_eq!(verdict(Prompt, &[(Allow, "command:ls *")], &call), expected, "{command}");
    }
}

#[test]
fn a_wildcard_does_not_allow_an_expansion_or_a_sensitive_file() {
    for (pattern, command, expected) in [
        ("command:cat *", "cat $FILE", Ask),
        ("command:cat *", "cat *", Ask),
        ("command:cat *", "cat .env", Ask),
        ("command:cat *", "cat --file=../a", Ask),
        ("command:git commit *", "git commit -aF.env", Ask),
        ("command:awk *", "awk -F/ 1", Allow),
        ("command:cat .env", "cat .env", Allow),
        ("command:cat *.rs", "cat *.rs", Allow),
        ("command:cat [*]", "cat *", Allow),
        ("command:cat $f", "f=.env; cat $f", Ask),
        ("command:export *", "export GIT_DIR=a", Ask),
        ("command:export CI=1", "export CI=1", Allow),
        ("command:python3 -", "python3 - <<END\na\nEND", Ask),
    ] {
        let call = format!("run {command}");
        assert_eq!(verdict(Prompt, &[(Allow, pattern)], &call), expected, "{pattern}, {command}");
    }
}

#[test]
fn a_deny_rule_matches_every_reading() {
    for (pattern, call, expected) in [
        ("command:rm *", "run sudo /bin/'rm' a", Deny),
        ("command:rm *", "run for f in a; do rm $f; done", Deny),
        ("command:rm *", "run for f in a; do ls; done", Allow),
        ("command:rm *", "run i=$((i + 1)); f() { $HOME/bin/make; }", Allow),
        ("command:rm *", "run cat > notes <<'END'\nrm a\nEND", Allow),
        ("command:rm *", "run cat <<END\n`rm a`\nEND", Deny),
        ("command:git push", "run bash -c 'git push; ls'", Deny),
        ("command:git push", "run echo 'git push' a | sh", Deny),
        ("command:git push", "run for a in push; do git $a; done", Deny),
        ("command:git push *", "run git --no-pager push", Deny),
        ("command:git push *", "run env git -C 'a b' -c a=b push origin", Deny),
        ("command:git push *", "run git $'push'", Deny),
        ("command:git push *", "run git \"${c:-push}\"", Deny),
        ("command:git push *", "run git {push,origin}", Deny),
        ("command:git push *", "run sh -c 'git -C . ${c:-push}'", Deny),
        ("command:git push *", "run git -C push stash push", Allow),
        ("command:rm *", "run $PROGRAM a", Ask),
        ("write:private", "run cd private && ls > a", Deny),
        ("command:rm *", "run rmdir a", Allow),
        ("read:./private/", "cat shortcut/notes", Deny),
        ("read:private", "put private/notes", Deny),
        ("read:private", "cat private2", Allow),
        ("read:~/diary", "cat ../user/diary/today", Deny),
    ] {
        assert_eq!(verdict(Auto, &[(Deny, pattern)], call), expected, "{pattern}, {call}");
    }
}

#[test]
fn twins_share_rules_and_a_denied_path_is_kept_from_every_tool_of_its_kind() {
    for (rule, call, expected) in [
        ((Allow, "put_twin"), "put a", Allow),
        ((Allow, "put:a"), "put_twin a", Allow),
        ((Allow, "put:a"), "remove a", Ask),
        ((Deny, "put:a"), "remove a", Deny),
        ((Deny, "put:a"), "run ls > a", Deny),
        ((Deny, "put"), "remove a", Ask),
    ] {
        assert_eq!(verdict(Prompt, &[rule], call), expected, "{rule:?}, {call}");
    }
}

#[test]
fn a_secret_takes_a_rule_that_names_it_and_no_rule_opens_a_protected_file() {
    for (pattern, call, expected) in [
        ("read", "cat .env", Ask),
        ("read:.env", "cat .env", Allow),
        ("write", "put .env", Ask),
        ("write:.git/config", "put .git/config", Ask),
    ] {
        assert_eq!(verdict(Prompt, &[(Allow, pattern)], call), expected, "{pattern}, {call}");
    }
}

#[test]
fn a_question_offers_only_the_rules_that_would_allow_the_call() {
    let cases: &[(&str, &[&str], bool)] = &[
        ("put a", &["write:a"], true),
        ("run cargo test -q > log", &["command:cargo test *", "write:log"], true),
        ("cat .env", &["read:.env"], false),
        ("run while true; do make; done", &["command:make"], true),
        ("run ls $((1))", &[], true),
        ("put .git/config", &[], false),
        ("run make test | tail -20", &["command:make test"], true),
        ("run git status | tail -20", &["command:git status *"], true),
        ("run python -m pytest -q", &["command:python -m pytest *"], true),
        (
            "run git commit -m \"$(cat <<'END'\nfix: a\n\nSee b.\nEND\n)\"",
            &["command:git commit *"],
            true,
        ),
        ("run git commit -F - <<'END'\na\nEND", &["command:git commit *"], true),
    ];
    for (call, patterns, blanket) in cases {
        let asking = asking(call);
        assert_eq!(asking.patterns, *patterns, "{call}");
        assert_eq!(asking.blanket, *blanket, "{call}");
        if !patterns.is_empty() {
            let rules: Vec<_> = patterns.iter().map(|pattern| (Allow, *pattern)).collect();
            assert_eq!(verdict(Prompt, &rules, call), Allow, "{call}");
        }
    }
}

#[test]
fn a_question_gives_its_reason_and_the_weakest_mode_that_would_not_ask() {
    for (call, reason, mode) in [
        ("put a", None, AcceptEdits),
        ("run ls > a", None, Auto),
        ("run cat .env", Some("it names a file that may hold secrets"), Bypass),
        ("run cat ../a", Some("it names a path outside the workspace"), Auto),
        ("run echo .env >> .gitignore", None, Auto),
        ("run curl http://localhost/a", None, Auto),
        ("run cat < .env", Some("it may hold secrets"), Bypass),
    ] {
        let asking = asking(call);
        assert_eq!(asking.reason.as_deref(), reason, "{call}");
        assert_eq!(asking.passes_in, mode, "{call}");
    }
}

#[test]
fn a_deny_rule_matches_from_any_word_of_a_command_of_any_length() {
    let many_words = "a ".repeat(100);
    let too_long_to_parse = "a ".repeat(40_000);
    for (pattern, command, is_denied) in [
        ("command:rm *", format!("env {many_words}/bin/'rm' x"), true),
        ("command:rm *", format!("env {many_words}rm"), true),
        ("command:rm *", format!("env {many_words}farm rm.txt rm/x"), false),
        ("command:./deploy.sh", "sudo ./deploy.sh".to_owned(), true),
        ("command:git push", format!("echo {too_long_to_parse};git  'push'&&ls"), true),
        ("command:git push", format!("echo {too_long_to_parse};git pull"), false),
    ] {
        let decision = decide(Bypass, &[(Deny, pattern)], &format!("run {command}"));
        assert_eq!(matches!(decision, Decision::Deny(_)), is_denied, "{pattern}: {command:.250}");
    }
}

#[test]
fn a_filter_or_git_status_needs_no_rule_beside_an_allowed_program() {
    let rules = [(Allow, "command:make *"), (Deny, "command:rev *"), (Ask, "command:nl *")];
    let judge = |command: &str| verdict(Prompt, &rules, &format!("run {command}"));
    for command in [
        "make 2>&1 | tail -5",
        "make | grep -iE -A 3 '/api|.env' | head -n 2",
        "make | grep -e a -e b | cut -d/ -f2 | sort -rn -k 2 | uniq -c | tr -d ' ' | wc -l",
        "set -euo pipefail; make && git status --short",
    ] {
        assert_eq!(judge(command), Allow, "{command}");
    }
    for filter in [
        "tail a",
        "tail -f",
        "head -5c a",
        "head -- -5",
        "grep a b",
        "grep -r a",
        "grep -e a b",
        "grep b -ea",
        "grep -f a",
        "grep -d recurse a",
        "grep --color a b",
        "grep -- a b",
        "grep $A",
        "grep *",
        "grep a < .env",
        "grep a <<< $A",
        "sort -o a",
        "sort -uoa",
        "sort --compress-program=sh",
        "uniq - a",
        "wc --files0-from=-",
        "tee a",
        "./tail",
        "PATH=. tail",
        "tail > a",
        "nl",
        "git status -v",
        "git -C .. status",
        "set",
        "set -a",
    ] {
        assert_eq!(judge(&format!("make | {filter}")), Ask, "{filter}");
    }
    assert_eq!(judge("make | rev"), Deny);
    assert_eq!(judge("tail -5"), Ask);
}

#[test]
fn a_file_that_git_is_told_to_show_counts_as_read() {
    for (command, expected) in [
        ("git show HEAD:private/notes", Deny),
        ("git -C private --no-pager show --stat HEAD@{1}:./gone", Deny),
        ("cd src && git cat-file -p :0:private/notes", Deny),
        ("git log -p -- private", Deny),
        ("sh -c 'git diff HEAD~1 private/notes'", Deny),
        ("git show HEAD:.env", Ask),
        ("git log -L1,5:.env", Ask),
        ("git grep a HEAD -- .env", Ask),
        ("git show HEAD:src/private", Allow),
        ("git log --oneline -- .env private", Allow),
        ("git diff -- . ':!.env'", Allow),
        ("git grep process.env; git log -p -S process.env", Allow),
        ("git rm --cached .env; git commit -m 'git show HEAD:.env'", Allow),
    ] {
        let call = format!("run {command}");
        assert_eq!(verdict(Auto, &[(Deny, "read:private")], &call), expected, "{command}");
    }
}
