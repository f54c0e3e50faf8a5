//! Which commands count as reads.

use super::*;

fn project() -> Fixture {
    let fixture = Fixture::new(&[
        (".env", ""),
        ("src/a.rs", ""),
        ("keys/tls.pem", ""),
        ("private/notes", ""),
        ("odd/--pre=sh", ""),
        ("bare/HEAD", ""),
    ]);
    fixture.link("src/out", "../..");
    fixture
}

fn is_read(
    fixture: &Fixture,
    mode: ApprovalMode,
    rules: &[(Verdict, &str)],
    command: &str,
) -> bool {
    let mut work_dir = fixture.work_dir();
    work_dir.system = None;
    for (action, pattern) in rules {
        work_dir.rules.configured.push(Rule { pattern: (*pattern).to_owned(), action: *action });
    }
    let (tool, cwd) = (TOOLS.last().unwrap(), work_dir.locate("").unwrap());
    let policy = Policy::new(mode, Arc::new(work_dir), &Registry).unwrap();
    let Some(sandbox) = policy.sandbox_for_read(tool, command, &cwd) else { return false };
    assert!(sandbox.read_only && !sandbox.network);
    policy.decide(tool, &Access::ReadingCommand { command: command.to_owned(), cwd })
        == Decision::Allow
}

#[test]
fn the_usual_ways_to_look_around_are_reads() {
    let fixture = project();
    for command in [
        "git status --short && echo --- && git diff HEAD~1 -- src ':!a.lock'",
        "git --no-pager -C src log --oneline -5 main..HEAD",
        "git show HEAD:src/a.rs | head -20",
        "git branch -a; git remote -v; git stash list",
        "ls -la src/*.rs 2>/dev/null; echo $?",
        "cd src && ls && cat ../src/a.rs",
        "grep -rn 'process.env' . --include='*.ts' | cut -d/ -f2 | sort | uniq -c",
        "rg -n '/api/users' -g '!*.key' || true",
        "find . \\( -name '*.rs' -o -name '*.pem' \\) -not -path './target/*'",
        "sed -n '10,20p;/^fn a/,/^}/p' src/a.rs | sed -e 's/a/b/g'",
        "for f in src/*.rs; do echo \"== $f\"; wc -l \"$f\"; done",
        "[ -f a ] && LC_ALL=C wc -l < src/a.rs",
        "jq .env.name package.json",
        "cat .env.example",
        "cd src; cat ../.env.example",
        "cd src && ls\ncat ../.env.example",
        "grep -rn a --include=*.{rs,py} .",
        "ls src/{a,b}.rs",
        "git config user.name; git config --get remote.origin.url",
        "git remote get-url origin; git --version",
        "command -v git",
        "date +%F",
        "set -e; ls",
        "ls -la .env keys/*",
        "test -f .env && echo yes",
        "git check-ignore .env",
        "tac src/a.rs",
    ] {
        for mode in [Prompt, AcceptEdits, Reject, Plan] {
            assert!(is_read(&fixture, mode, &[], command), "{mode}: {command}");
        }
    }
}

#[test]
fn a_command_that_may_do_more_than_read_is_none() {
    let fixture = project();
    for command in [
        "echo hello",
        "ls > a",
        "ls && make",
        "./ls",
        "PATH=. ls",
        "export A=1; ls",
        "find . -delete",
        "find . -exec cat {} +",
        "ls | xargs cat",
        "sort -o a b",
        "sort --out=a b",
        "sed -i s/a/b/ a",
        "sed 's/a/b/w c' a",
        "rg --pre sh a",
        "cd odd && rg a *",
        "tail -f a",
        "git branch topic",
        "git stash",
        "git diff --output=a",
        "git -c core.pager=sh log",
        "git -C bare status",
        "git config user.name a",
        "git config --unset user.name",
        "git remote set-url origin a",
        "command make",
        "date -s 10:00",
        "sort {-o,a} b",
        "ls | tac",
    ] {
        assert!(!is_read(&fixture, Prompt, &[], command), "{command}");
    }
}

#[test]
fn a_read_is_no_way_round_the_questions_of_the_file_tools() {
    let fixture = project();
    for command in [
        "cat ../a",
        "cat /etc/passwd",
        "cat < /etc/passwd",
        "cd .. && ls",
        "cd && ls",
        "cd absent; cat ../a",
        "true || cd src; cat ../a",
        "cd src && ls & cat ../a",
        "cd src | ls; cat ../a",
        "(cd src); cat ../a",
        "<absent cd src; cat ../a",
        "cd src; cd ..; cat ../a",
        "cat .{env,a}",
        "cat {a,{b,.env}}",
        "ls .env; cat .env",
        "ls private/notes",
        "git ls-files -X .env",
        "git config --list",
        "git config http.extraHeader",
        "set; ls",
        "ls $HOME",
        "ls ~",
        "ls {..,src}",
        "ls .*",
        "ls src/out",
        "cat src/*/a",
        "ls; echo ../*",
        "cat $(echo .. | rev)",
        "git -C .. status",
        "grep -f/etc/passwd a",
        "grep -e a /etc/passwd",
        "rg --files /etc",
        "grep -R a .",
        "find -L .",
        "diff -r src private",
        "sed '1r /etc/passwd' a",
        "wc --files0-from=a",
        "cat .env",
        "cat .en?",
        "cat keys/*",
        "git show HEAD:.env",
        "git show :gone/.env",
        "git log -L1,5:.env",
        "git cat-file -p abc123",
        "git grep --cached a",
        "git status -v",
        "git stash show -p",
        "git show HEAD:private/gone",
        "cd private && ls",
        "env",
        "printenv",
        "ls; echo $TOKEN",
        "cat <<< $TOKEN",
        "case $TOKEN in a*) ls;; esac",
        "jq -n env",
        "jq -n '$ENV.A'",
        "cat /proc/self/environ",
    ] {
        assert!(!is_read(&fixture, Plan, &[(Ask, "read:private")], command), "{command}");
    }
}

#[test]
fn rules_hold_for_reads_and_what_is_allowed_anyway_runs_as_usual() {
    let fixture = project();
    for (mode, rule, expected) in [
        (Prompt, (Deny, "command:make *"), true),
        (Prompt, (Deny, "command:ls *"), false),
        (Plan, (Deny, "run"), false),
        (Prompt, (Ask, "command:ls *"), false),
        (Plan, (Ask, "command"), false),
        (Prompt, (Ask, "read"), false),
        (Prompt, (Allow, "command:ls *"), false),
        (Plan, (Allow, "command:ls *"), true),
        (Auto, (Deny, "command:make *"), false),
    ] {
        assert_eq!(is_read(&fixture, mode, &[rule], "ls src"), expected, "{mode}, {rule:?}");
    }
}
