//! Commands have the functions, aliases and `PATH` of the user's own shell.

use serde_json::json;

use crate::support::*;

const BASHRC: &str = r#"
case $- in *i*) ;; *) return;; esac
echo Welcome; echo x >> ~/starts
export TOOL_HOME=~/tool PATH=~/tool/1:$PATH OPENAI_API_KEY=from-the-file
_version() { echo "$TOOL_HOME/$1"; }
use() { PATH=$(_version "$1"):$PATH; }
alias hi='echo "it'\''s me"' rm='rm -i' wipe='gone -f' gone='touch wiped; shred'
"#;

fn with_shell(shell: &str, file: &str, setup: &str) -> Sandbox {
    let sandbox = Sandbox::new().with("SHELL", shell).with("PRAISONAI_ALLOW_SHELL", "1");
    sandbox.write(sandbox.user_home.join(file), setup);
    sandbox.sh("for n in 1 2; do mkdir -p ~/tool/$n; echo \"echo version $n\" > ~/tool/$n/tool; chmod +x ~/tool/$n/tool; done");
    sandbox
}

fn told(sandbox: &Sandbox, commands: &[&str]) -> Vec<String> {
    let calls: Vec<_> =
        commands.iter().map(|command| ("execute_command", json!({"command": command}))).collect();
    sandbox.steps(&["--approval", "auto"], &calls)
}

#[test]
fn bashs_functions_aliases_and_path_are_captured_once_and_its_keys_are_not() {
    let sandbox = with_shell("/bin/bash", ".bashrc", BASHRC);
    sandbox.write("old", "");
    let told = told(
        &sandbox,
        &["tool", "use 2 && tool", "hi; rm old; env | grep -c 'DEFINITION\\|from-the-file'"],
    );
    assert_eq!(told, ["version 1\n[exit 0]", "version 2\n[exit 0]", "it's me\n0\n[exit 1]"]);
    assert!(!sandbox.has("old"));
    assert_eq!(sandbox.read("../home/starts"), "x\n");
    assert_eq!(sandbox.run(&["!hi"]).ok().stdout, "it's me\n");
}

#[test]
fn the_start_up_files_are_not_run_for_a_launch_that_needs_no_shell_or_turns_them_off() {
    let sandbox = with_shell("/bin/bash", ".bashrc", BASHRC);
    sandbox.run(&["/status"]).ok();
    sandbox.configure("commands: {user_shell: off}");
    has(&told(&sandbox, &["hi"])[0], "not found");
    assert!(!sandbox.has("../home/starts"));
}

#[test]
fn a_profile_that_loads_bashrc_counts_as_well() {
    let sandbox = with_shell("/bin/bash", ".bashrc", BASHRC);
    sandbox.write("../home/.bash_profile", ". ~/.bashrc\nbye() { echo bye; }\n");
    assert_eq!(told(&sandbox, &["hi; bye"]), ["it's me\nbye\n[exit 0]"]);
}

#[test]
fn a_rule_holds_for_what_an_alias_stands_for() {
    let sandbox = with_shell("/bin/bash", ".bashrc", BASHRC);
    sandbox.configure("permissions: {'command:shred *': deny}");
    has(&told(&sandbox, &["true && wipe it"])[0], "denies it");
    assert!(!sandbox.has("wiped"));
}

#[test]
fn start_up_files_that_end_the_shell_are_named_and_commands_still_run() {
    let done = with_shell("/bin/bash", ".bashrc", "exec true").run(&["!echo fine"]).ok();
    assert_eq!(done.stdout, "fine\n");
    has(&done.stderr, "end the shell");
}

#[test]
#[ignore = "needs zsh and fish"]
fn a_function_of_zsh_or_fish_runs_in_its_own_shell_and_changes_the_commands_path() {
    let zshrc = "echo Welcome\npath=(~/tool/1 $path)\nuse() { path=(~/tool/$1 $path); print -l ${(U)2}; return 3 }\nsame() { true }\nalias hi='echo me'";
    let fish = "echo Welcome\nset -x PATH ~/tool/1 $PATH\nfunction use; set -gx PATH ~/tool/$argv[1] $PATH; string upper $argv[2]; return 3; end\nfunction same; end\nalias hi 'echo me'";
    for (shell, file, setup) in
        [("/usr/bin/zsh", ".zshrc", zshrc), ("/usr/bin/fish", ".config/fish/config.fish", fish)]
    {
        let told = told(
            &with_shell(shell, file, setup),
            &["tool; hi", "use 2 'a b'; echo $?; same; tool"],
        );
        assert_eq!(told, ["version 1\nme\n[exit 0]", "A B\n3\nversion 2\n[exit 0]"], "{shell}");
    }
}
