//! The world around the program fails: the disk, the home, the workspace, stdout or the terminal.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use nix::sys::signal::{SIGHUP, SIGTERM};
use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

/// Runs the binary where no file may grow past `blocks` of 512 bytes, which is how a full disk feels.
fn cramped(sandbox: &Sandbox, blocks: u64, lines: &str) -> Done {
    let script = format!("ulimit -f {blocks}; exec \"$0\" -c");
    let mut child =
        sandbox.program("sh", &["-c", &script, binary().to_str().unwrap()]).spawn().unwrap();
    child.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
    Done::of(child)
}

#[test]
fn a_full_disk_is_named_runs_no_tool_unlogged_and_harms_nothing() {
    let (sandbox, server) = Sandbox::obeying();
    sandbox.say("put a old\n");
    cramped(&sandbox, 1, "put a new\n")
        .fails_with("File too large")
        .fails_with("a resume will lack it");
    assert_eq!(sandbox.read("a"), "old");
    sandbox.say("/undo\nhello\n");
    assert!(!sandbox.has("a") && server.last().history() == ["user: hello"]);
}

#[test]
fn a_read_only_home_is_named_and_its_sessions_can_still_be_read() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.say("hello\n");
    sandbox.sh("chmod -R a+rX,a-w ~; chmod a+rwx . ..");
    // No mode binds root.
    let is_root = sandbox.work.metadata().unwrap().uid() == 0;
    let copy = sandbox.work.with_file_name("praisonai");
    std::fs::copy(binary(), &copy).unwrap();
    let run = |arguments: &[&str]| {
        let mut command = sandbox.program(&copy, arguments);
        if is_root {
            command.uid(65534).gid(65534);
        }
        Done::of(command.spawn().unwrap())
    };
    has(&run(&["sh touch ran"]).fails_with("Permission denied").stderr, ".praisonai/sessions");
    run(&["-c", "sh touch ran"]).fails_with("Permission denied");
    assert!(!sandbox.has("ran"));
    has(&run(&["session", "list"]).ok().stdout, "hello");
    assert_eq!(run(&["--no-session", "hello"]).ok().stdout, "done\n");
    sandbox.sh("chmod -R u+w ~");
}

#[test]
fn a_deleted_workspace_is_named_and_is_not_made_again() {
    let (sandbox, _server) = Sandbox::obeying();
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("put a 1");
    terminal.see_finished("done");
    std::fs::remove_dir_all(&sandbox.work).unwrap();
    for (line, count) in ["put b 2", "sh true", "/files"].into_iter().zip(1..) {
        terminal.enter(line);
        terminal.until(line, |screen| {
            screen.matches("no longer exists").count() == count && !screen.contains("to interrupt")
        });
    }
    terminal.enter("/exit");
    assert!(terminal.exit_code() == 0 && terminal.is_restored() && !sandbox.work.exists());
}

#[test]
fn a_workspace_that_the_agent_deleted_comes_back_with_undo() {
    let (sandbox, _server) = Sandbox::obeying();
    sandbox.write("src/a", "mine");
    sandbox.pipe(&["--approval", "bypass"], "sh rm -r \"$PWD\"\n/undo\n").ok();
    assert_eq!(sandbox.read("src/a"), "mine");
}

/// A sandbox whose model starts a command that notes its child's id, and then waits.
fn waiting() -> (Sandbox, Server) {
    let command =
        json!({"command": "sleep 60 & echo $! > pid; while :; do echo on; sleep 0.05; done"});
    let (sandbox, server) = Sandbox::serving([Response::call("execute_command", command)]);
    (sandbox.with("PRAISON_APPROVAL_MODE", "auto"), server)
}

fn await_command(sandbox: &Sandbox) {
    eventually("the command", || sandbox.has("pid") && !sandbox.read("pid").is_empty());
}

fn assert_left_in_order(sandbox: &Sandbox) {
    eventually("the command's end", || has_ended(&sandbox.work.join("pid")));
    assert_eq!(sandbox.logged("run_cancelled").len(), 1);
}

#[test]
fn a_closed_stdout_ends_the_turn_and_its_commands() {
    for arguments in [&["--jsonl", "go"][..], &["--jsonl"]] {
        let (sandbox, _server) = waiting();
        let mut child = sandbox.command(arguments).spawn().unwrap();
        let mut stdin = child.stdin.take();
        writeln!(stdin.as_ref().unwrap(), "{}", json!({"command": "input", "text": "go"})).unwrap();
        stdin.take_if(|_| arguments.contains(&"go"));
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        lines.find(|line| line.as_ref().unwrap().contains("tool_output")).unwrap().unwrap();
        drop(lines);
        Done::of(child).fails_with("writing stdout failed");
        assert_left_in_order(&sandbox);
    }
}

#[test]
fn a_signal_is_named_restores_the_terminal_and_ends_every_command() {
    for (arguments, sent) in
        [(&[][..], SIGTERM), (&[], SIGHUP), (&["tui"], SIGTERM), (&["tui"], SIGHUP)]
    {
        let (sandbox, _server) = waiting();
        let mut terminal = Terminal::repl(&sandbox, arguments);
        terminal.enter("go");
        await_command(&sandbox);
        signal(terminal.pid(), sent);
        assert_eq!(terminal.exit_code(), 128 + sent as u32);
        assert!(terminal.is_restored());
        terminal.see(&format!("Stopped by {sent}."));
        lacks(&terminal.screen(), "by user");
        assert_left_in_order(&sandbox);
    }
}

#[test]
fn a_terminal_that_goes_away_ends_the_program_and_every_command() {
    for arguments in [&[][..], &["tui"]] {
        let (sandbox, _server) = waiting();
        let pty = nix::pty::openpty(None, None).unwrap();
        nix::fcntl::fcntl(&pty.master, nix::fcntl::F_SETFD(nix::fcntl::FdFlag::FD_CLOEXEC))
            .unwrap();
        let mut command = sandbox.command(
            &[arguments, &[if arguments.is_empty() { "-i" } else { "--prompt" }, "go"]].concat(),
        );
        let end = || pty.slave.try_clone().unwrap();
        // It is no controlling terminal, so not even SIGHUP tells of its end.
        let mut child = command.stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        await_command(&sandbox);
        drop(pty.master);
        let ended = happens(|| child.try_wait().unwrap().is_some());
        child.kill().unwrap();
        assert!(ended && child.wait().unwrap().code() != Some(101), "{arguments:?}");
        assert_left_in_order(&sandbox);
    }
}
