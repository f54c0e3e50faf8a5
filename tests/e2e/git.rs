//! What `/git-commit` takes, and what it, `/git-diff` and a review say of files that they cannot read.

use crate::support::*;

/// A repository in which `a` and `b` are committed, with a model that obeys.
fn repository() -> (Sandbox, Server) {
    let (sandbox, server) = Sandbox::obeying();
    let sandbox = sandbox.with_git();
    sandbox.sh("seq 20 > a; seq 100 120 > b; git add .; git commit -qm first");
    (sandbox, server)
}

/// The files of the last commit, then a blank line, then what is left uncommitted.
fn outcome(sandbox: &Sandbox) -> String {
    sandbox.sh("git show --format= --name-status; echo; git status --porcelain -uall")
}

#[test]
fn only_the_staged_part_is_committed_and_described() {
    let (sandbox, server) = repository();
    sandbox.say("put made tayberry\n");
    sandbox.sh("echo staged >> a; git add a; echo later >> a; git mv b c; echo x > customers.csv");
    let said = sandbox.say("/git-commit\n");
    has(&said, "Committing 2 files:\n  M a\n  R b -> c\n");
    has(&said, "not staged: a, customers.csv, made\n");
    assert_eq!(outcome(&sandbox), "M\ta\nR100\tb\tc\n\n M a\n?? customers.csv\n?? made\n");
    let request = server.last().raw;
    has(&request, "+staged");
    for absent in ["+later", "customers", "tayberry"] {
        lacks(&request, absent);
    }
}

#[test]
fn with_nothing_staged_it_takes_tracked_changes_and_the_agents_own_files() {
    let (mut sandbox, _server) = repository();
    sandbox.sh("mkdir sub; echo mine > sub/notes; echo more >> a; rm b");
    sandbox.work.push("sub");
    let sandbox = sandbox.with("OPENAI_API_KEY", "sk-0123456789abcdef");
    sandbox.say("put new/tool x\nsh echo x > command; echo x > .env\nput notes edited\nput rc x\n");
    sandbox.say("sh echo x > during; sleep 1.1\nput undone x\n/undo\n");
    sandbox.sh("echo mine > undone; echo sk-0123456789abcdef > rc");
    let said = sandbox.say("/git-commit Work\n");
    has(&said, "may hold secrets: sub/.env, sub/rc\n  untracked: sub/notes, sub/undone\n");
    has(&said, "may be yours: sub/during\n");
    assert_eq!(
        outcome(&sandbox),
        "M\ta\nD\tb\nA\tsub/command\nA\tsub/new/tool\n\n\
         ?? sub/.env\n?? sub/during\n?? sub/notes\n?? sub/rc\n?? sub/undone\n"
    );
}

#[test]
fn a_first_commit_takes_the_agents_files_and_can_be_followed_and_undone() {
    let (sandbox, _server) = Sandbox::obeying();
    let sandbox = sandbox.with_git();
    sandbox.write("mine", "");
    let said = sandbox.say("/git-commit Nothing\n");
    assert_eq!(
        said,
        "Nothing to commit.\nLeft out, until you `git add` them:\n  untracked: mine\n"
    );
    sandbox.say("put a one\n/commit \"First; $(touch pwned)\"\n");
    assert_eq!(outcome(&sandbox), "A\ta\n\n?? mine\n");
    sandbox.run(&["/git-undo"]).fails_with("first commit");

    let fenced = Server::start([Response::text("```\nAdd the greeting\n```")]);
    let sandbox = sandbox.with("OPENAI_BASE_URL", &fenced.url);
    sandbox.write("a", "hello\n");
    sandbox.run(&["/git-commit"]).ok();
    assert_eq!(sandbox.sh("git log --format=%s"), "Add the greeting\nFirst; $(touch pwned)\n");
    assert_eq!(sandbox.run(&["/git-log 1"]).ok().stdout.lines().count(), 1);
    has(&sandbox.run(&["/git-undo"]).ok().stdout, "Add the greeting");
    has(&sandbox.run(&["/git-status"]).ok().stdout, "modified:   a");
    assert_eq!(sandbox.sh("git diff --cached --name-only"), "a\n");
}

#[test]
fn a_failing_hook_leaves_the_index_as_it_was_and_a_passing_one_may_add_to_it() {
    let hook = |end| {
        format!(
            "printf '#!/bin/sh\\necho tidy >> b; git add b; {end}' > .git/hooks/pre-commit; chmod +x .git/hooks/*"
        )
    };
    for prepare in ["echo 1 >> a", "echo 1 >> a; git add a; echo 2 >> a"] {
        let (sandbox, _server) = repository();
        sandbox.sh(prepare);
        sandbox.sh(&hook("echo no good; exit 1"));
        let before = sandbox.sh("cksum .git/index; git rev-parse HEAD");
        sandbox.run(&["/git-commit Try"]).fails_with("no good");
        assert_eq!(sandbox.sh("cksum .git/index; git rev-parse HEAD"), before);
        lacks(&sandbox.sh("ls .git"), "praisonai");

        sandbox.sh(&hook("exit 0"));
        sandbox.run(&["/git-commit Try"]).ok();
        assert!(outcome(&sandbox).starts_with("M\ta\nM\tb\n\n"));
        assert_eq!(sandbox.sh("git diff --cached"), "");
    }
}

#[test]
fn what_changes_while_the_message_is_written_is_not_committed() {
    for (meanwhile, is_committed) in [("echo late >> a", true), ("echo x > b; git add b", false)] {
        let (sandbox, server) =
            Sandbox::serving([Response::stream().hold().say("Add").end("stop")]);
        let sandbox = sandbox.with_git();
        sandbox.sh("echo 1 > a; git add a; git commit -qm first; echo 2 >> a");
        let child = sandbox.start(&["/git-commit"], "");
        eventually("the request", || server.requests().iter().any(|sent| sent.raw.contains("+2")));
        sandbox.sh(meanwhile);
        server.release();
        let done = Done::of(child);
        if is_committed {
            assert_eq!(sandbox.sh("git show HEAD:a; git status -s"), "1\n2\n M a\n");
        } else {
            done.fails_with("nothing was committed");
            assert_eq!(outcome(&sandbox), "A\ta\n\n M a\nA  b\n");
        }
    }
}

#[test]
fn a_commit_takes_odd_names_and_ignored_files_and_no_folder_in_a_files_place() {
    let (mut sandbox, _server) = repository();
    sandbox.sh("git worktree add -q ../side");
    sandbox.work.set_file_name("side");
    sandbox.sh("touch '*' \"$(printf 'caf\\351')\" built; git add .; git commit -qm odd
         echo built > .gitignore; for file in * ; do echo x >> \"$file\"; done
         rm b; mkdir b; touch b/mine");
    sandbox.run(&["/git-commit -m \"fix it\""]).ok();
    assert_eq!(
        outcome(&sandbox),
        "M\t*\nM\ta\nD\tb\nM\tbuilt\nM\t\"caf\\351\"\n\n?? .gitignore\n?? b/mine\n"
    );
}

#[test]
fn a_file_that_is_meant_to_be_added_goes_in_only_with_the_other_unstaged_changes() {
    let (sandbox, _server) = repository();
    sandbox.sh("touch empty; echo x > full; git add -N empty full; echo x >> a; git add a");
    has(&sandbox.say("/git-commit Staged\n"), "Committing 1 file:\n  M a\n");
    assert_eq!(outcome(&sandbox), "M\ta\n\n A empty\n A full\n");
    sandbox.say("/git-commit The rest\n");
    assert_eq!(outcome(&sandbox), "A\tempty\nA\tfull\n\n");
    sandbox.sh("git diff-files --quiet");
}

#[test]
fn a_merge_is_concluded_as_it_was_resolved() {
    let (sandbox, _server) = repository();
    sandbox.sh("git checkout -qb side; echo side > a; git commit -qam side; git checkout -q main
         echo main > a; git commit -qam main; git merge side || true");
    sandbox.run(&["/git-commit Merge"]).fails_with("unresolved conflicts");
    sandbox.sh("git checkout --ours a; git add a; echo more >> b");
    sandbox.run(&["/git-commit Merge"]).ok();
    assert_eq!(sandbox.sh("git log -1 --merges --format=%s; git status -s"), "Merge\n M b\n");
}

#[test]
fn every_file_that_cannot_be_read_is_named_and_its_tree_is_not_clean() {
    let mut rows = vec![
        ("yes | head -c 17000000 > new", "too large: new"),
        ("seq 300000 > a", "too large: a"),
        ("printf 'x\\0' > new", "binary: new"),
        ("printf 'x\\0' > a", "binary: a"),
        ("echo hunter2 > .env", "may hold secrets: .env"),
        ("rm a; mkfifo a", "cannot be read: a"),
        ("git init -q new; touch new/x", "another repository: new/"),
    ];
    // Nothing is closed to root.
    if Sandbox::new().sh("id -u") != "0\n" {
        rows.push(("echo x >> a; touch new; chmod 0 a new", "cannot be read: a, new"));
        rows.push(("mkdir closed; chmod 0 closed", "closed/"));
    }
    for (prepare, named) in rows {
        let (sandbox, server) = repository();
        sandbox.sh(prepare);
        let said = sandbox.say("/code-review\n/security-review\n/git-diff\n");
        assert_eq!(said.matches(named).count(), 3, "{said}");
        for absent in ["clean", "No changes", "hunter2"] {
            lacks(&said, absent);
        }
        assert!(server.requests().is_empty());

        sandbox.sh("echo medlar >> b");
        let said = sandbox.say("/code-review\n/git-diff\n");
        assert_eq!(said.matches(named).count(), 2, "{said}");
        for text in [said, server.last().raw] {
            has(&text, "+medlar");
            has(&text, named);
        }
    }
}

#[test]
fn a_generated_message_names_what_it_was_written_without() {
    let (sandbox, server) = repository();
    sandbox.sh("seq 9000 > a; echo medlar >> b; printf '\\0' > c; echo hunter2 > .env; git add .");
    let done = sandbox.run(&["/git-commit"]).ok();
    let request = server.last().history().remove(0);
    for text in [&done.stderr, &request] {
        has(text, "  may hold secrets: .env\n  too large: a\n  binary: c");
    }
    has(&request, "+medlar");
    lacks(&request, "hunter2");
    assert_eq!(outcome(&sandbox), "A\t.env\nM\ta\nM\tb\nA\tc\n\n");
}

#[test]
fn a_diff_shows_new_files_and_links_whatever_gits_settings_are() {
    let (sandbox, _server) = repository();
    sandbox.sh("git config diff.noprefix true; echo two >> a; ln -s nowhere link
         touch 'q\"é x'; git add q*; echo odd > 'q\"é x'");
    let shown = sandbox.run(&["/git-diff"]).ok().stdout;
    for line in ["+two", "+nowhere", "+odd"] {
        has(&shown, line);
    }
    sandbox.sh("git reset -q");
    assert_eq!(sandbox.run(&["/git-diff --staged"]).ok().stdout, "No changes.\n");
    Sandbox::new().run(&["/git-diff"]).fails_with("not a git repository");
}
