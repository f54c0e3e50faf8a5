//! The map, command output and checkpoint scans.

use std::sync::Arc;

use praisonai_checkpoints::{Checkpoints, ScanMode};
use praisonai_state::RunId;
use praisonai_tools::Workspace;
use praisonai_workspace::Access;
use praisonai_workspace::shell::SystemShell;
use tokio_util::sync::CancellationToken;

use crate::support::Sandbox;
use crate::support::terminal::Terminal;
use crate::{milliseconds, peak_memory, report, timed};

/// Writes Python files of about 2 KB, and gives their texts.
fn sources(sandbox: &Sandbox, count: usize) -> Vec<String> {
    let function = |file: usize, index: usize| {
        format!(
            "def f{file}_{index}(a, b):\n    total = f{}_{index}(a, b) + len(str(b))\n    return [total * n for n in range(a)]\n\n",
            file / 2
        )
    };
    let texts: Vec<String> =
        (0..count).map(|file| (0..20).map(|index| function(file, index)).collect()).collect();
    for (file, text) in texts.iter().enumerate() {
        drop(sandbox.write(format!("p{}/m{file}.py", file / 50), text));
    }
    // Otherwise the first commit that is timed would wait for all of them to reach the disk.
    sandbox.sh("sync");
    // A file as new as the scan is not trusted to stay the same.
    std::thread::sleep(std::time::Duration::from_secs(3));
    texts
}

fn open(sandbox: &Sandbox) -> Workspace {
    Workspace::open(&sandbox.work, Arc::new(SystemShell::new([]))).unwrap()
}

pub fn map() {
    let sandbox = Sandbox::new();
    let texts = sources(&sandbox, 5000);
    let workspace = open(&sandbox);
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_python::LANGUAGE.into()).unwrap();
    let parse = milliseconds(|| texts.iter().for_each(|text| drop(parser.parse(text, None))));
    let map = || workspace.map("", &CancellationToken::new()).unwrap();
    let first = milliseconds(map);
    report("`/map` of 5,000 files, against a bare parse", first, parse, "ms", 3.0);
    report("`/map` again, against the first", timed(3, map), first, "ms", 0.1);
}

pub fn output() {
    let peak = |bytes: &str| {
        let (sandbox, _server) = Sandbox::obeying();
        let mut terminal = Terminal::repl(&sandbox, &[]);
        terminal.enter(&format!("sh yes | head -c {bytes}"));
        terminal.see_finished("done");
        peak_memory(terminal.pid())
    };
    report(
        "Memory added by 1 GB of a command's output, against the limit",
        peak("1G") - peak("1"),
        10.0,
        "MiB",
        1.0,
    );
}

pub fn files() {
    let [many, few] = [20_000, 2000].map(|count| {
        let (sandbox, _server) = Sandbox::obeying();
        sources(&sandbox, count);
        timed(5, || sandbox.run(&["sh date +%N > a"]).ok())
    });
    report("A turn with one command among 20,000 files, against 2,000", many, few, "ms", 12.0);
}

pub fn scans() {
    let (sandbox, _server) = Sandbox::obeying();
    let sandbox = sandbox.with_git();
    let turn = || timed(9, || sandbox.run(&["hello"]).ok());
    let (empty, cancel) = (turn(), CancellationToken::new());
    sources(&sandbox, 20_000);
    report(
        "A turn that changes nothing, among 20,000 files against none",
        turn(),
        empty,
        "ms",
        1.5,
    );
    let mut workspace = open(&sandbox);
    let checkpoints = Checkpoints::new(sandbox.home.join("store"), true);
    checkpoints.set_scan_mode(ScanMode::Scans);
    workspace.checkpoints = Some(checkpoints);
    let first = milliseconds(|| workspace.tracker().unwrap().baseline(&cancel).unwrap());
    report(
        "The first snapshot of 20,000 files, against `git add -A`",
        first,
        milliseconds(|| sandbox.sh("git add -A")),
        "ms",
        0.5,
    );
    sandbox.sh("git -c gc.auto=0 -c maintenance.auto=false commit -qm all");
    let scan = timed(9, || {
        workspace
            .tracker()
            .unwrap()
            .begin_call(&RunId::new("run"), &Access::Other(String::new()), &cancel)
            .unwrap()
    });
    report(
        "A scan without a watcher and with no change, against `git status`",
        scan,
        timed(9, || sandbox.sh("git status")),
        "ms",
        2.0,
    );
}
