//! What undo covers, and what it says of the rest.

use crate::support::{Sandbox, has, lacks};

#[test]
fn small_ignored_files_return_after_git_clean_and_stay_out_of_the_diff() {
    let (sandbox, _server) = Sandbox::obeying();
    let sandbox = sandbox.with_git();
    sandbox.write(".gitignore", ".env\n.vscode\ntarget\n");
    sandbox.sh("git add .gitignore");
    for path in [".env", ".vscode/settings.json", "target/program", "notes"] {
        sandbox.write(path, "mine\n");
    }
    sandbox.say("sh git clean -fdxq\n");
    for command in ["/diff\n", "/diff --turn\n"] {
        let diff = sandbox.say(command);
        has(&diff, "notes");
        lacks(&diff, "settings.json");
    }
    has(&sandbox.say("/undo --all\n"), "Not covered:\n  target (ignored)");
    assert_eq!(sandbox.read(".env") + &sandbox.read(".vscode/settings.json"), "mine\nmine\n");
}

#[test]
fn a_folder_that_several_builds_wrote_is_named_once() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.write(".gitignore", "target\n");
    let report = sandbox.say("sh mkdir target\nsh touch target/a\n/revert 2\n");
    assert_eq!(report.matches("target (ignored)").count(), 1, "{report}");
}

#[test]
fn a_workspace_that_is_large_enough_to_watch_goes_back_step_by_step() {
    let (sandbox, _server) = Sandbox::obeying();
    for file in 0..600 {
        sandbox.write(format!("d{}/f{file}", file % 10), file.to_string());
    }
    let picture = || sandbox.sh("grep -r '' . | sort");
    let before = picture();
    sandbox.say("sh mv d9 moved\nsh echo 1 > moved/f9\nsh rm d0/f0 d8/f8\n/revert 3 --all\n");
    assert_eq!(picture(), before);
}
