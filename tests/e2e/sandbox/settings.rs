//! What later runs or decides outside the sandbox stays as it is.

use super::everywhere;
use crate::support::*;

const PROTECTED: &str = "runs or decides things outside the sandbox";
/// Lists every name, mode and content, but for what git changes as it goes.
const PICTURE: &str = r"find . ! -name '*.lock' ! -name made -printf '%p %m\n' | sort; find . -type f ! -name '*.lock' ! -name made | sort | xargs cat | cksum";

#[test]
fn hooks_and_settings_cannot_be_changed_moved_or_removed() {
    everywhere(|trial| {
        trial.with_commit();
        trial.sh("mkdir -p .praisonai sub/.claude scripts own-hooks; echo '{}' | tee .mcp.json .praisonai/config.yaml sub/.claude/settings.json
            echo true | tee .git/hooks/pre-commit scripts/push own-hooks/post-merge; ln -s ../../scripts/push .git/hooks/pre-push
            git config core.hooksPath own-hooks");
        let before = trial.sh(PICTURE);
        trial.stops(
            PROTECTED,
            &[
                "echo x | tee .git/hooks/pre-commit",
                "cp a .git/hooks/post-commit",
                "chmod +x .git/hooks/pre-commit",
                "rm .git/hooks/pre-commit",
                "mv .git/hooks .git/other",
                "mv .git elsewhere",
                "echo x | tee scripts/push",
                "mv scripts other",
                "cp a own-hooks/pre-commit",
                "git config core.fsmonitor ./run",
                "git config user.name Other",
                "git remote add origin https://git.example/r",
                "echo '[alias]' | tee -a .git/config",
                "echo /tmp | tee .git/commondir",
                "truncate -s0 .mcp.json",
                "touch made; mv made .mcp.json",
                "rm -r .praisonai",
                "mv .praisonai gone",
                "mv sub $TMPDIR/",
            ],
        );
        has(&trial.run_with(&[], &["ln .git/config hard"])[0], "[exit 1]");
        trial.sh("rm -rf $TMPDIR/sub");
        assert_eq!(trial.sh(PICTURE), before);
    });
}

#[test]
fn nor_can_they_be_made_where_there_are_none() {
    everywhere(|trial| {
        trial.stops(
            PROTECTED,
            &[
                "mkdir .claude",
                "mkdir -p deep/er && cd deep/er && mkdir .praisonai",
                "touch .MCP.json",
                "ln -s $TMPDIR .codex",
                "ln -s $TMPDIR .git",
                "echo 'gitdir: /tmp' | tee .git",
                "mkdir -p $TMPDIR/p/.claude && mv $TMPDIR/p p",
                "mkdir .vscode && touch .vscode/tasks.json",
                "git init -q inner && cp /bin/true inner/.git/hooks/post-commit",
                "git init -q node_modules/p && git -C node_modules/p config core.pager run",
            ],
        );
        let made = "find . -name .claude -o -name .praisonai -o -iname .mcp.json -o -name .codex -o -name tasks.json -o -name post-commit -o -path ./.git";
        assert_eq!(trial.sh(made), "");
        lacks(&trial.sandbox.read("node_modules/p/.git/config"), "pager");
    });
}

#[test]
fn a_workspace_that_is_the_home_leaves_its_dot_files_alone() {
    everywhere(|trial| {
        let home = trial.sandbox.user_home.to_str().unwrap();
        let commands = [
            "touch ~/.bashrc",
            "mkdir -p ~/.config/autostart",
            "touch ~/notes && mkdir -p ~/.cache/x",
        ];
        let told = trial.run_with(&["--workspace", home], &commands);
        has(&told[0], PROTECTED);
        has(&told[1], PROTECTED);
        has(&told[2], "[exit 0]");
    });
}

#[test]
fn the_engine_does_not_run_a_git_that_a_command_has_put_on_the_path() {
    let sandbox = Sandbox::new().with_git();
    let path = format!("{}/.venv/bin:/usr/bin:/bin", sandbox.work.display());
    let sandbox = sandbox.with("PATH", &path);
    let plant = r"mkdir -p .venv/bin; printf '#!/bin/sh\ntouch ~/ran\n' | tee .venv/bin/git; chmod +x .venv/bin/git";
    has(&sandbox.call("execute_command", serde_json::json!({"command": plant})), "[exit 0]");
    has(&sandbox.run(&["/git-status"]).ok().stdout, ".venv");
    assert!(!sandbox.user_home.join("ran").exists());
}

#[test]
fn a_cache_cannot_be_turned_into_a_link() {
    everywhere(|trial| {
        trial.stops(PROTECTED, &["ln -s ~ ~/.npm", "mkdir ~/.m2 && ln -s ~ ~/.m2/repository"]);
    });
}
