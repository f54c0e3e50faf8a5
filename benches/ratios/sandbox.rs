//! What the sandbox adds to a command.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use praisonai_workspace::Running;
use praisonai_workspace::sandbox::{Places, Profile};
use praisonai_workspace::shell::{Console, Ending, Job, Shell, Streams, SystemShell};

use crate::support::Sandbox;
use crate::{median, milliseconds, report};

pub fn cost() {
    let folder = Sandbox::new().with("LANG", "C.UTF-8");
    folder.sh(
        "for d in $(seq 200); do mkdir $d; for f in $(seq 100); do echo text > $d/$f; done; done",
    );
    let shell =
        SystemShell::new(folder.env.iter().map(|(name, value)| (name.into(), value.into())));
    let places =
        Arc::new(Places::new(&folder.work, Some(&folder.user_home), |name| shell.variable(name)));
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let time = |command: &str, is_confined: bool| {
        let job = Job {
            sandbox: if is_confined { Some(Arc::new(Profile::new(places.clone()))) } else { None },
            ..Job::new(
                command,
                &folder.work,
                Duration::from_secs(60),
                Console::new(Streams::Output, 1000),
            )
        };
        let run = async { shell.run(job, Running::default()).await.unwrap() };
        milliseconds(|| assert_eq!(runtime.block_on(run).ending, Ending::Exit(0)))
    };
    let added =
        |command, runs| median((0..runs).map(|_| time(command, true) - time(command, false)));

    let mut bash = Command::new("/bin/bash");
    bash.args(["-c", "true"]).env_clear().envs(folder.env.clone());
    let bare = median((0..301).map(|_| milliseconds(|| bash.status().unwrap())));
    report(
        "What the sandbox adds to a command, against `bash -c true`",
        1000.0 * added("true", 301),
        1000.0 * bare,
        "µs",
        1.0,
    );
    let per_file = added("grep -r absent . || true", 5) / 20_000.0;
    report(
        "What it adds for each file that a command opens, against the same",
        1000.0 * per_file,
        1000.0 * bare,
        "µs",
        0.05,
    );
}
