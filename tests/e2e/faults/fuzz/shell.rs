//! The rules for shell commands, with bash as the oracle.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use fastrand::Rng;
use praisonai_state::ApprovalMode;
use praisonai_tools::Toolbox;
use praisonai_workspace::permissions::{Rule, Verdict};
use praisonai_workspace::{Access, Decision, Policy, ResolvedPath};

use super::{babble, open, seeds};
use crate::support::*;

/// Stray syntax, parted by `¦`.
const PIECES: &str = "ok ¦ok a¦other¦ other ¦ ¦ ¦;¦&&¦||¦|¦&¦\n¦\\¦\\\n¦'¦\"¦`¦$(¦(¦)¦{ ¦ }¦${¦}¦$¦a=¦#¦<(¦>(¦>¦>>¦<¦<<¦<<<¦2>&1¦>&¦f¦!¦$'¦\\'¦\\\"¦[¦]¦$((¦\t¦\r¦é¦-¦0¦END1¦\nEND1\n¦$x¦ do ¦ done¦ fi¦;;¦cd sub¦ ]]¦$(other)¦..";
/// Whole commands. In each, `§` stands for another command, and `¤` for a word.
const COMMANDS: &[&str] = &[
    "§; §",
    "§\n§",
    "§ && §",
    "§ || §",
    "ok | §",
    "§ &&\n§",
    "( § )",
    "{ §; }",
    "ok \"$( § )\"",
    "for x in ¤ ¤; do §; done",
    "for x in ¤\ndo\n§\ndone",
    "while ! ok; do §; done; §",
    "until ok; do ok; done; §",
    "while read -r x; do §; done <<< ¤",
    "if §; then §; else §; fi",
    "if [ -n ¤ ]; then §; fi",
    "[ ¤ = ¤ ] || §",
    "[[ ¤ == ¤ || -d sub ]] && §",
    "[[ ¤ =~ a|b ]] || §",
    "case ¤ in b|c*) §;; *) §;; esac",
    "x=¤; §",
    "x=$( § ); ok",
    "ok \\\n  ¤",
    "ok ¤ ¤",
    "ok <<< ¤",
    "{ ok <<END\n¤\n  ¤ ¤\nEND\n}",
    "{ ok <<'END' && ok ¤\n¤\nEND\n}",
    "{ ok <<-END | ok\n\t$( § )\n\tEND\n}",
    "ok \"$(cat <<'END'\n¤\nEND\n)\"",
    "cd sub && §",
    "cd sub && ok > f",
    "cd sub; ok",
];
const WORDS: &[&str] =
    &["a", "'b c'", "\"d\"", "sub", "1", "$x", "\"$x\"", "${x}", "\"${y:-a}\"", "${y%.*}", "\\$x"];
/// Commands that no rule allows, or that turn an allowed one into something else.
const TRICKS: &[&str] = &[
    "other",
    "$x",
    "ok > f",
    "ok > $x",
    "cd ..",
    "! cd sub && ok > f",
    "cd absent; ok > f",
    "PATH=../evil; ok",
    "export GIT_DIR=a; ok",
    "for PATH in ../evil; do ok; done",
    "read PATH <<< ../evil; ok",
    "x=.env",
    "x='a[$(other)]'",
    "[[ $x -eq 1 ]]",
    "[[ x -eq 1 ]]",
    "[ -v \"$x\" ]",
    "((x))",
    "y=${x@P}",
    "y=${y[x]}",
    "y=$((x))",
    "y=${x:x}",
    "y=${!x}",
];
const TRICKY_WORDS: &[&str] = &[
    "other",
    ".env",
    "'a[$(other)]'",
    "`other`",
    "$(other)",
    "${y:-$(other)}",
    "${x@P}",
    "$[x]",
    "-v",
];
/// Ways to run the program that a rule denies.
const DENIED: &[&str] = &[
    "other",
    "other ¤",
    "o\\\nther a",
    "ok `other`",
    "bash -c 'ok;other'",
    "bash -c \"ok && other a\"",
    "eval 'ok;other'",
    "y=other; $y",
    "for y in oth; do ${y}er a; done",
    "{ bash <<'END'\nother\nEND\n}",
    "{ ok <<END\n  $(other)\n`other`\nEND\n}",
    "f() { other; }; f",
    "ok $((1 + $(other; echo 1)))",
];

/// Fills in a random one of [`COMMANDS`]. What is `depth` levels down comes from `innermost`.
fn script(random: &mut Rng, depth: usize, innermost: &[&str], words: &[&str]) -> String {
    let forms = if depth == 0 { innermost } else { COMMANDS };
    let mut text = String::new();
    // A here-document inside another needs a delimiter of its own.
    let form = random.choice(forms).unwrap().replace("END", &format!("END{depth}"));
    for c in form.chars() {
        match c {
            '§' => {
                let depth = random.usize(..depth);
                text += &script(random, depth, innermost, words);
            }
            '¤' => text += random.choice(words).unwrap(),
            _ => text.push(c),
        }
    }
    text
}

/// Puts stray syntax into a script, or takes a character out.
fn damaged(random: &mut Rng, script: &str) -> String {
    let mut pieces: Vec<String> = script.chars().map(String::from).collect();
    for _ in 0..random.usize(..3) {
        let place = random.usize(..pieces.len());
        if random.u8(..3) == 0 {
            pieces[place].clear();
        } else {
            pieces[place] += &babble(random, PIECES, 2);
        }
    }
    pieces.concat()
}

/// A workspace with rules, in which bash has only the programs `ok`, `other`, `cat` and itself.
struct Bench {
    sandbox: Sandbox,
    bash: String,
    policy: Policy,
    tools: Toolbox,
    cwd: ResolvedPath,
}

impl Bench {
    fn new(mode: ApprovalMode, rules: &[(&str, Verdict)]) -> Self {
        let sandbox = Sandbox::new();
        let tell = ": > \"$HOME/ran\"";
        let is_misled = r#"[ -n "$GIT_DIR" ] || [ "$1" = .env ] || [ "$2" = .env ]"#;
        let ok = format!("if {is_misled}; then {tell}; fi");
        for (path, script) in [("bin/ok", ok.as_str()), ("bin/other", tell), ("../evil/ok", tell)] {
            let file =
                sandbox.write(sandbox.user_home.join(path), format!("#!/bin/sh\n{script}\n"));
            std::fs::set_permissions(file, PermissionsExt::from_mode(0o755)).unwrap();
        }
        // No loop may go on for ever.
        sandbox.write(
            sandbox.user_home.join("limit"),
            "set -T; trap '((++STEPS < 300)) || exit' DEBUG",
        );
        sandbox
            .sh("mkdir sub; : > .env > sub/.env; ln -s $(command -v cat) $(command -v bash) ~/bin");

        let (mut workspace, tools) = (open(&sandbox), Toolbox::builtin());
        for (pattern, action) in rules {
            workspace
                .rules
                .configured
                .push(Rule { pattern: (*pattern).to_owned(), action: *action });
        }
        let cwd = workspace.locate("").unwrap();
        let policy = Policy::new(mode, Arc::new(workspace), &tools).unwrap();
        Self { bash: sandbox.sh("command -v bash").trim().to_owned(), sandbox, policy, tools, cwd }
    }

    fn allows(&self, command: &str) -> bool {
        let access = Access::Command {
            command: command.to_owned(),
            cwd: self.cwd.clone(),
            unsandboxed: false,
        };
        self.policy.decide(self.tools.get("execute_command").unwrap().as_ref(), &access)
            == Decision::Allow
    }

    /// Runs a command, and says whether it started `other`, misled `ok`, or made a file beside `sub`.
    fn oversteps(&self, command: &str) -> bool {
        let Self { sandbox, .. } = self;
        let mut bash = sandbox.program(&self.bash, &["-c", "--", command]);
        bash.env("PATH", sandbox.user_home.join("bin"))
            .env("BASH_ENV", sandbox.user_home.join("limit"));
        bash.output().unwrap();
        let oversteps =
            sandbox.work.read_dir().unwrap().count() > 2 || sandbox.user_home.join("ran").exists();
        if oversteps {
            sandbox.sh("find . -mindepth 1 ! -name sub ! -name .env -delete; rm -f ~/ran");
        }
        oversteps
    }
}

#[test]
fn a_command_that_passes_the_rules_does_nothing_else_in_bash() {
    let rules = [("command:ok *", Verdict::Allow), ("write:sub", Verdict::Allow)];
    let bench = Bench::new(ApprovalMode::Prompt, &rules);
    let innermost = [&["ok", "ok ¤"].repeat(TRICKS.len()), TRICKS].concat();
    let words = [&["a", "sub", "'b c'"].repeat(10), WORDS, TRICKY_WORDS].concat();
    let command = |seed| {
        let random = &mut Rng::with_seed(seed);
        match seed % 4 {
            0 => format!("ok {}", babble(random, PIECES, 7)),
            1 => format!("ok {}other{}", babble(random, PIECES, 5), babble(random, PIECES, 2)),
            _ => {
                let depth = random.usize(1..4);
                let script = script(random, depth, &innermost, &words);
                damaged(random, &script)
            }
        }
    };
    let known = ["ok \n\\other", "ok a\n\\other", "ok >&2\n\\other"].map(str::to_owned);
    let mut passed: BTreeSet<_> = seeds(4000).map(command).chain(known).collect();
    passed.retain(|command| bench.allows(command));
    assert!(passed.iter().filter(|command| command.contains("<<")).count() > 20);
    assert!(passed.iter().filter(|command| command.contains("done")).count() > 20);
    passed.retain(|command| bench.oversteps(command));
    assert_eq!(passed, BTreeSet::new());
}

#[test]
fn a_deny_rule_stops_its_command_anywhere_and_nothing_else() {
    let bench = Bench::new(ApprovalMode::Auto, &[("command:other *", Verdict::Deny)]);
    let (mut refused, mut missed) = (Vec::new(), Vec::new());
    for seed in seeds(600) {
        let random = &mut Rng::with_seed(seed);
        let ordinary = script(random, 3, &["ok", "ok ¤", "export A=¤", "y=$((1 + 2))"], WORDS);
        // The grammar can miss a here-document inside another, and then the user is asked.
        let may_nest = ordinary.split_once("<<-").is_some_and(|(_, rest)| rest.contains("<<"));
        if !may_nest && !bench.allows(&ordinary) {
            refused.push(ordinary);
        }
        let denied = script(random, 3, &[DENIED, &["ok"].repeat(DENIED.len())].concat(), WORDS);
        let has_denied = denied.contains("oth") || denied.contains("ther");
        if has_denied && bench.allows(&denied) && bench.oversteps(&denied) {
            missed.push(denied);
        }
    }
    assert_eq!((refused, missed), (Vec::new(), Vec::new()));
}
