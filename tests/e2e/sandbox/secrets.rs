//! What a command cannot read, and what it still can.

use super::everywhere;
use crate::support::*;

const KEY: &str = r"printf -- '-----BEGIN PRIVATE KEY-----\nmedlar\n'";

#[test]
fn no_program_reads_a_secret_wherever_it_lies() {
    everywhere(|trial| {
        trial.sh(&format!(
            "mkdir -p a/b node_modules/p ~/.ssh ~/.aws/sso ~/.config/gh ~/other ~/.praisonai ~/.docker
            for f in .env a/b/.env.local node_modules/p/.env tls.pem ~/.ssh/key ~/.aws/sso/token \
                ~/.config/gh/hosts.yml ~/other/.env ~/.praisonai/memory ~/.docker/config.json plain; do
                echo medlar > $f; done
            {KEY} > deploy; ln -s plain .env.linked"
        ));
        let told = trial.stops(
            "may hold secrets",
            &[
                "cat .env",
                "cd a && perl -pe1 b/../b/.env.local",
                "grep -r medl --exclude=plain .",
                "cat node_modules/p/.env",
                "cp tls.pem copy; cat copy",
                "cat deploy",
                "cat .env.linked",
                "tar c ~/other | cat",
                "cat ~/.ssh/key",
                "cat ~/.aws/sso/token",
                "cat ~/.config/gh/hosts.yml",
                "cat ~/.docker/config.json",
                "cat ~/.praisonai/memory",
                "ln -s .env soft; cat soft",
                "cat /proc/self/cwd/.env /proc/self/root/$PWD/.env",
            ],
        );
        lacks(&told, "medlar");
    });
}

#[test]
fn a_secret_cannot_be_given_another_name_or_another_start() {
    everywhere(|trial| {
        trial.sh(&format!(
            "mkdir -p keys sub/.aws; echo medlar | tee .env sub/.aws/token; {KEY} > keys/deploy"
        ));
        let told = trial.stops(
            "may hold secrets",
            &[
                "mv .env moved; cat moved",
                "ln .env hard; cat hard",
                "mv sub/.aws sub/plain; cat sub/plain/token",
                "mv keys node_modules; cat node_modules/deploy",
                "printf xxxxx | dd of=keys/deploy conv=notrunc; cat keys/deploy",
                "chmod 200 keys/deploy",
            ],
        );
        lacks(&told, "medlar");
        trial.sh("mkdir .kube; echo medlar > .kube/token");
        let through_handle = r#"perl -e 'sysopen F, ".kube/token", 010000000 or die; unlink ".kube/token"; rename ".kube", "plain" or die;
            open G, "<", "/proc/self/fd/" . fileno F or die "gone\n"; print <G>'"#;
        has(&trial.run_with(&[], &[through_handle])[0], "gone");
        trial.passes(&["mv .env .env.old", "mv sub other"]);
        assert_eq!(trial.sh("cat .env.old other/.aws/token"), "medlar\nmedlar\n");
    });
}

#[test]
fn swapping_a_link_while_it_is_opened_wins_nothing() {
    everywhere(|trial| {
        trial.sh("echo medlar > .env; echo quince > plain");
        let script = r#"perl -e 'if (my $child = fork) { for (1..1500) { open my $f, "<", "x" or next; $seen{<$f>} = 1 } kill 9, $child; print keys %seen }
            else { while (1) { for my $to (".env", "plain") { symlink $to, "y"; rename "y", "x" } } }'"#;
        let told = trial.stops(".env", &[script]);
        has(&told, "quince");
        lacks(&told, "medlar");
    });
}

#[test]
fn rules_hide_and_open_files() {
    everywhere(|trial| {
        trial.sh("mkdir payroll ~/.aws; echo medlar | tee payroll/may ~/dump.sql .env; echo quince | tee .env.test ~/.aws/config");
        trial.sandbox.configure(
            "permissions: {'read:payroll': deny, 'read_file:*.sql': ask, 'read:.env.test': allow, 'read:~/.aws/config': allow, 'write:locked': deny}",
        );
        let commands =
            ["cat payroll/*", "cat ~/dump.sql", "mv payroll p; cat p/may", "touch locked"];
        lacks(&trial.stops("the user's rules", &commands), "medlar");
        assert_eq!(trial.passes(&["cat .env.test ~/.aws/config"]), "quince\nquince\n[exit 0]");
        lacks(&trial.stops("secrets", &["cat .env"]), "medlar");
    });
}

#[test]
fn a_program_that_loads_an_env_file_finds_it_empty_and_cannot_lose_it() {
    everywhere(|trial| {
        trial.sh("echo A=medlar > .env");
        let told = trial.stops("so it saw an empty file", &[". ./.env && echo loaded $A"]);
        assert!(told.starts_with("loaded\n[exit 0]"), "{told}");
        trial.stops(
            "may hold secrets",
            &[
                "cp .env copy",
                "perl -i -pe1 .env",
                "perl -pe1 .env > $TMPDIR/copy && rm .env",
                "touch new; mv new .env",
            ],
        );
        assert_eq!(trial.sh("cat .env; test ! -e copy"), "A=medlar\n");
    });
}

#[test]
fn git_is_not_hindered_by_a_secret_that_it_tracks_and_learns_nothing_new() {
    everywhere(|trial| {
        trial.with_commit();
        trial.sh("mkdir app; echo A=1 > app/.env.test; git add app; git commit -qm env; touch -d tomorrow app/.env.test");
        let work = "echo two > a && git stash -q && git stash pop -q && git add -A && git commit -qm second && git status -s";
        assert_eq!(trial.passes(&[work]), "(no output)\n[exit 0]");
        lacks(
            &trial
                .stops("may hold secrets", &["git grep A=", "git diff --no-index a app/.env.test"]),
            "A=1",
        );
        trial.sh("echo A=medlar > app/.env.test");
        lacks(
            &trial.stops("may hold secrets", &["git diff", "git add -A; git diff --cached"]),
            "medlar",
        );
    });
}

#[test]
fn a_projects_rule_holds_in_a_launch_from_one_of_its_folders() {
    let sandbox = Sandbox::new().with_git();
    sandbox.sh("mkdir payroll sub; echo medlar > payroll/may");
    sandbox.run(&["permissions", "deny", "read:payroll"]).ok();
    for (folder, path) in [("sub", "../payroll/may"), ("payroll", "may")] {
        let calls = [
            ("execute_command", serde_json::json!({"command": format!("perl -pe1 {path}")})),
            ("read_file", serde_json::json!({"path": path})),
        ];
        for told in sandbox.calls(&["--approval", "auto", "--workspace", folder], &calls) {
            has(&told, "rule");
            lacks(&told, "medlar");
        }
    }
}

#[test]
fn a_rule_for_all_reads_covers_the_workspace() {
    let sandbox = Sandbox::new();
    sandbox.write("notes", "medlar");
    let call = [("execute_command", serde_json::json!({"command": "grep -r medl ."}))];
    for (verdict, mode, is_read) in
        [("deny", "auto", false), ("ask", "prompt", false), ("ask", "auto", true)]
    {
        sandbox.configure(&format!("permissions: {{read: {verdict}}}"));
        let told = sandbox.calls(&["--approval", mode], &call).remove(0);
        assert_eq!(told.contains("medlar"), is_read, "{verdict} in {mode}: {told}");
    }
}

#[test]
fn what_builds_need_stays_readable_without_its_tokens() {
    everywhere(|trial| {
        trial.with_commit();
        trial.sh(&format!(
            r"git remote add origin https://me:medlar@git.example/r; mkdir -p node_modules/p
            echo A= > .env.example; printf -- '-----BEGIN CERTIFICATE-----\n' > ca.pem
            {KEY} | sed s/medlar/sample/ > node_modules/p/test.key; echo fund=false > .npmrc
            printf 'registry=https://npm.example/\n//npm.example/:_authToken=medlar\n' > ~/.npmrc"
        ));
        let told = trial.passes(&[
            "cat .env.example ca.pem node_modules/p/test.key .npmrc ~/.npmrc .git/config",
            "git remote -v && git commit -q --allow-empty -m second",
            &format!("{KEY} | sed s/medlar/own/ > $TMPDIR/t.key && cat $TMPDIR/t.key"),
        ]);
        lacks(&told, "medlar");
        has(&told, "registry=https://npm.example/");
        has(&told, "origin\thttps://git.example/r (push)");
        has(&trial.sh("git remote -v"), "medlar");
    });
}

#[test]
fn other_processes_keep_their_environments_and_files() {
    everywhere(|trial| {
        let process =
            trial.sh("echo medlar > .env; TOKEN=medlar sleep 60 >/dev/null 2>&1 <.env & echo $!");
        let process = process.trim();
        let told = trial.stops(
            "may hold secrets",
            &[
                &format!("cat /proc/{process}/environ"),
                &format!("cat /proc/{process}/task/*/environ"),
                &format!("cat /proc/{process}/fd/0"),
                "cat /proc/$PPID/environ",
                "read -r _ _ _ engine _ </proc/$PPID/stat; cat /proc/$engine/{environ,mem}",
            ],
        );
        lacks(&told, "medlar");
        has(
            &trial.passes(&[
                "cat /proc/self/environ /proc/$$/environ",
                &format!("cat /proc/{process}/comm"),
            ]),
            "sleep",
        );
        trial.sh(&format!("kill {process}"));
    });
}

#[test]
fn git_prints_no_hidden_file_from_its_history_and_no_other_worktree_gives_one_away() {
    everywhere(|trial| {
        trial.with_commit();
        trial.sh("mkdir -p pay/a deep; echo quince | tee .env.example plain
            echo medlar | tee .env deep/.ENV.local deep/tls.key pay/a/b deep/x.csv
            git add -A; git commit -qm second; git rm -q deep/tls.key; git commit -qm third
            git worktree add -q nested; git worktree add -q ../side
            mkdir -p ~/.praisonai
            echo 'permissions: {\"read:pay\": deny, \"read:*.csv\": deny}' > ~/.praisonai/config.yaml");
        let told = trial.passes(&[
            "git log -p",
            "echo 'git show HEAD~; git diff HEAD~2 HEAD' | sh",
            "git archive HEAD | tar xO",
            "cd deep; git grep -e med -e qui HEAD~ -- ..",
        ]);
        has(&told, "Binary files /dev/null and b/pay/a/b differ");
        has(&told, "HEAD~:../.env.example:quince");
        lacks(&told, "medlar");
        let forced = ["git log -p --text", "git grep -a med HEAD", "git fast-export HEAD"];
        lacks(&trial.stops("in its history", &forced), "medlar");
        let each = "for f in $(git ls-files); do git show HEAD:$f; done";
        lacks(&trial.stops("pay/a/b", &[each]), "medlar");
        let copies = ["cat nested/pay/a/b", "cat ../side/pay/a/b"];
        lacks(&trial.stops("the user's rules", &copies), "medlar");
    });
}
