//! Ordinary work passes.

use serde_json::json;

use super::everywhere;
use crate::support::*;

#[test]
fn git_works_from_nothing_from_a_subfolder_and_from_a_linked_worktree() {
    everywhere(|trial| {
        trial.passes(&[
            "git init -q -b main && mkdir sub && echo one > sub/a",
            "git config user.name Test && git config user.email t@example.invalid",
            "git add -A && git commit -qm first && git checkout -q -b topic --track main",
            "echo two > sub/a && git stash -q && git stash pop -q && git commit -qam second",
            "git rebase -q main && git checkout -q main && git merge -q topic && git branch -qd topic && git gc -q",
            "git clone -q . inner && git -C inner log -1 && mv inner moved && rm -rf moved",
        ]);
        trial.sh("git worktree add -q ../side");
        for (folder, message) in [("sub", "third"), ("../side", "fourth"), ("../side/sub", "fifth")]
        {
            let commit = format!("echo {message} > new && git add new && git commit -qm {message}");
            let told =
                trial.run_with(&["--workspace", folder], &[&commit, "git config core.pager run"]);
            assert_eq!(told[0], "(no output)\n[exit 0]");
            has(&told[1], "The sandbox stopped");
        }
        assert_eq!(
            trial.sh("git log --all --format=%s | sort | xargs"),
            "fifth first fourth second third\n"
        );
    });
}

#[test]
fn a_build_in_a_members_folder_writes_its_products_at_the_top_and_nothing_else() {
    everywhere(|trial| {
        trial.with_commit();
        trial.sh("mkdir member; touch Cargo.toml");
        let build = "mkdir ../targetAb12Cd && mv ../targetAb12Cd ../target && touch ../target/out ../Cargo.lock";
        let told = trial
            .run_with(&["--workspace", "member"], &[build, "touch ../a", "mkdir ../node_modules"]);
        assert_eq!(told[0], "(no output)\n[exit 0]");
        has(&told[1], "outside the workspace");
        has(&told[2], "outside the workspace");
    });
}

#[test]
fn what_installers_try_does_not_fail_them() {
    everywhere(|trial| {
        trial.sh("mkdir -p .husky/_; echo hook > .husky/_/pre-commit");
        let told = trial.passes(&[
            "rm .husky/_/pre-commit && cp /bin/true .husky/_/pre-commit && truncate -s1 .husky/_/pre-commit && chmod +x .husky/_/pre-commit",
            "mkdir -p ~/.local/share/uv/tools && cd $_ && touch .tmpAb12Cd && mv .tmpAb12Cd .lock",
            "mkdir -p ~/.local/share/pnpm/_tmp_1 && touch probe && ln probe ~/.local/share/pnpm/_tmp_1/link",
        ]);
        assert_eq!(trial.sh("cat .husky/_/*; find .husky -type f -executable"), "hook\n", "{told}");
        trial.stops("outside the workspace", &["touch ~/.local/share/pnpm/pnpm"]);
    });
}

#[test]
fn a_worktree_can_be_removed_and_a_new_one_is_stopped_before_it_is_half_made() {
    everywhere(|trial| {
        trial.with_commit();
        trial.stops("runs or decides", &["git worktree add --detach new"]);
        trial.sh("test ! -e new; test ! -e .git/worktrees; git worktree add -q old");
        trial.passes(&["git worktree remove old && git gc -q"]);
        assert_eq!(trial.sh("git worktree list | wc -l"), "1\n");
    });
}

#[test]
fn a_running_task_says_what_it_has_been_refused() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.write(".env", "medlar");
    let mut client = client::Client::start(&sandbox);
    client.input("bg cat .env; sleep 60");
    has(client.next("task_output")["data"]["content"].as_str().unwrap(), "The sandbox stopped");
    client.send(json!({"command": "shutdown"}));
    client.finish();
}

/// Each line is run in the sandbox and outside it, and must do the same in both.
const SAME_EITHER_WAY: &[&str] = &[
    "umask 027; mkdir -p m/n; touch m/f; umask 0; mkdir m/open; touch m/all; mkfifo m/pipe; stat -c '%n %a %F' m/*",
    "echo one > f; echo two >> f; ln f h; ln -s f s; mv h g; cat g s; truncate -s2 f; cat g; stat -c %h f",
    "touch -d 2020-01-02 f; touch -h -d 2021-01-02 s; chmod 640 f; chown $(id -u) f; stat -c '%y %a' f s",
    "cp -a m copy; tar c copy | tar x -C $TMPDIR; rm -r copy; ls $TMPDIR/copy; rm -r $TMPDIR/copy",
    "cat missing; cat f/; cat m; mkdir m; mkdir f/x; rmdir m; rm m; mv m m/n; ln f g; echo > m; ln -s loop loop; cat loop",
    "ln -s made dangling; echo through > dangling; cat made; set -C; echo again > made",
    "echo out > /dev/stdout; echo err > /dev/stderr; echo in | cat /dev/stdin; diff <(echo a) <(echo b); cat /dev/tty",
    "echo piped > m/pipe & cat m/pipe; head -c3 /dev/zero | wc -c; head -c3 /dev/urandom | wc -c; echo > /dev/full",
    "printf '#!/bin/sh\\necho ran\\n' > run; chmod +x run; ./run; for n in $(seq 30); do cp /bin/true own; ./own; done; grep Name /proc/self/status",
    "script -qec 'echo on a terminal > /dev/tty' /dev/null",
    "printf 'odd' > $'\\xff\\n name'; cat $'\\xff\\n name'; exec 3<f; rm f; cat /dev/fd/3; seq 20000 | sort -S1k | wc -l",
    "(for n in $(seq 20); do echo $n >> shared & done; wait); wc -l < shared; kill -TERM $$",
];

#[test]
fn calls_that_the_engine_makes_for_a_command_do_what_its_own_would() {
    everywhere(|trial| {
        let inside = trial.run_with(&[], SAME_EITHER_WAY);
        trial.sh("find . -mindepth 1 -delete");
        let outside = trial.run_with(&["--approval", "bypass"], SAME_EITHER_WAY);
        for (inside, outside) in inside.iter().zip(&outside) {
            assert_eq!(inside, outside, "{:?} {:?}", trial.system, trial.user);
        }
        has(&inside[9], "on a terminal");
    });
}

#[test]
fn caches_are_made_on_first_use_and_file_tools_share_the_temporary_folder() {
    everywhere(|trial| {
        trial.passes(&["mkdir -p ~/.npm/_logs ~/.cargo/registry ~/go/pkg/mod ~/.cache/pip && touch ~/.cargo/.package-cache"]);
        let temporary = trial.sh("printf %s $TMPDIR");
        let told = trial.calls(
            &[],
            &[
                ("write_file", json!({"path": format!("{temporary}/in"), "content": "quince"})),
                (
                    "execute_command",
                    json!({"command": "tr a-z A-Z < $TMPDIR/in | tee $TMPDIR/out"}),
                ),
                ("read_file", json!({"path": format!("{temporary}/out")})),
                ("read_file", json!({"path": "~/.cargo/.package-cache"})),
            ],
        );
        has(&told[2], "QUINCE");
        has(&told[3], "needs approval");
    });
}

#[test]
fn a_checkout_that_cannot_be_made_whole_changes_nothing() {
    everywhere(|trial| {
        trial.with_commit();
        trial.sh("mkdir sub .claude; echo one > sub/b; git add -A; git commit -qm second
            for branch in inside above settings; do git branch $branch; done
            git checkout -q inside; echo two > sub/b; git commit -qam inside
            git checkout -q above; echo two | tee a sub/b; git commit -qam above
            git checkout -q settings; echo two | tee .claude/x sub/b; git add -A; git commit -qm x
            git checkout -q main");
        for (folder, branch, file) in [("sub", "above", "/a,"), (".", "settings", ".claude/x")] {
            let ways = [
                "checkout",
                "merge",
                "rebase",
                "reset --hard",
                "cherry-pick",
                "pull --rebase --autostash .",
            ];
            let commands = ways.map(|way| format!("git {way} {branch}"));
            let commands = commands.each_ref().map(String::as_str);
            for told in trial.run_with(&["--workspace", folder], &commands) {
                has(told.split_once(super::STOPPED).unwrap_or_default().1, file);
            }
            assert_eq!(trial.sh("git status -sb; git log --format=%s"), "## main\nsecond\nfirst\n");
        }
        trial.sh("mkdir -p .claude; echo mine | tee .claude/local sub/b sub/new");
        trial.stops(".claude/local", &["git stash -u"]);
        assert_eq!(
            trial.sh("git stash list; cat sub/*; git checkout -q .; git clean -qfd"),
            "mine\nmine\n"
        );
        trial.run_with(&["--workspace", "sub"], &["git checkout inside"]);
        assert_eq!(trial.sh("git status -sb; cat sub/b"), "## inside\ntwo\n");
    });
}

#[test]
fn a_rebase_goes_on_after_a_conflict_with_no_editor() {
    everywhere(|trial| {
        trial.with_commit();
        trial.sh("git branch side; echo main > a; git commit -qam main
            git checkout -q side; echo side > a; git commit -qam side");
        trial.passes(&["git rebase main; echo both > a && git add a && git rebase --continue"]);
        assert_eq!(trial.sh("git log --format=%s"), "side\nmain\nfirst\n");
    });
}
