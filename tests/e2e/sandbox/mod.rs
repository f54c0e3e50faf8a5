//! The sandbox. Each test runs at every level, as this user and, if that is root, as an ordinary one.
#![cfg(target_os = "linux")]

mod levels;
mod outside;
mod reads;
mod secrets;
mod settings;
mod work;

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use nix::libc::{self, c_long, sock_filter};
use serde_json::{Value, json};

use crate::support::*;

const NOBODY: u32 = 65534;
const STOPPED: &str = "The sandbox stopped this command";

/// What a system lets its programs do.
#[derive(Clone, Copy, Debug, PartialEq)]
enum System {
    /// Whatever this machine allows.
    AsItIs,
    /// No namespaces, as on Ubuntu 24.04.
    WithoutNamespaces,
    /// What Docker's usual filter leaves.
    Container,
    WithoutLandlock,
}

impl System {
    fn refused_calls(self) -> &'static [c_long] {
        match self {
            Self::AsItIs => &[],
            Self::WithoutNamespaces => &[libc::SYS_unshare],
            Self::Container => &[libc::SYS_unshare, libc::SYS_pidfd_getfd],
            Self::WithoutLandlock => &[libc::SYS_landlock_create_ruleset],
        }
    }
}

/// A workspace on some system, with a model that runs the commands that it is given.
struct Trial {
    sandbox: Sandbox,
    system: System,
    user: Option<u32>,
}

/// Runs a test in a new workspace for each system and user.
fn everywhere(test: impl Fn(&Trial)) {
    for system in [System::AsItIs, System::WithoutNamespaces, System::Container] {
        for trial in Trial::for_each_user(system) {
            test(&trial);
        }
    }
}

impl Trial {
    fn for_each_user(system: System) -> Vec<Self> {
        let is_root = nix::unistd::geteuid().is_root();
        let users = if is_root { vec![None, Some(NOBODY)] } else { vec![None] };
        users.into_iter().map(|user| Self { sandbox: Sandbox::new(), system, user }).collect()
    }

    /// Sets something up as the user would, outside the sandbox.
    fn sh(&self, script: &str) -> String {
        Done::of(self.as_user(self.sandbox.program("sh", &["-ec", script])).spawn().unwrap())
            .ok()
            .stdout
    }

    fn with_commit(&self) {
        self.sh(
            "git config --global user.name Test; git config --global user.email t@example.invalid
            git init -q -b main; echo one > a; git add a; git commit -qm first",
        );
    }

    fn as_user(&self, mut command: Command) -> Command {
        if let Some(user) = self.user {
            self.sandbox.sh(&format!("chown -R {user}:{user} ~/.."));
            command.uid(user).gid(user);
        }
        command
    }

    fn launch(&self, arguments: &[&str], server: &Server) -> Done {
        // Another user may not be able to reach the binary by its name.
        let binary = std::fs::File::open(binary()).unwrap();
        let path = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&binary));
        let mut command = self.as_user(self.sandbox.program(path, arguments));
        command.env("OPENAI_BASE_URL", &server.url).stdin(Stdio::null());
        refuse_calls(&mut command, self.system.refused_calls());
        Done::of(command.spawn().unwrap())
    }

    /// What the model is told of each call, in `auto` mode.
    fn calls(&self, flags: &[&str], calls: &[(&str, Value)]) -> Vec<String> {
        let server = Server::start([Response::stream().calls(calls), Response::text("done")]);
        let mode: &[&str] =
            if flags.contains(&"--approval") { &[] } else { &["--approval", "auto"] };
        self.launch(&[&["go"], mode, flags].concat(), &server).ok();
        let history = server.last().history();
        history
            .iter()
            .filter_map(|message| Some(message.strip_prefix("tool: ")?.to_owned()))
            .collect()
    }

    fn run_with(&self, flags: &[&str], commands: &[&str]) -> Vec<String> {
        let call = |command| ("execute_command", json!({"command": command}));
        let told = self.calls(flags, &commands.iter().map(call).collect::<Vec<_>>());
        assert_eq!(told.len(), commands.len());
        told
    }

    /// Each command succeeds, and nothing is said to be stopped. Gives all that they printed.
    #[track_caller]
    fn passes(&self, commands: &[&str]) -> String {
        let told = self.run_with(&[], commands);
        for (command, told) in commands.iter().zip(&told) {
            assert!(
                told.ends_with("[exit 0]"),
                "{:?} {:?}: {command}\n{told}",
                self.system,
                self.user
            );
        }
        told.concat()
    }

    /// The model is told that each command was stopped, for a reason that has these words in it.
    #[track_caller]
    fn stops(&self, reason: &str, commands: &[&str]) -> String {
        let told = self.run_with(&[], commands);
        for (command, told) in commands.iter().zip(&told) {
            let is_stopped = told.split_once(STOPPED).is_some_and(|(_, why)| why.contains(reason));
            assert!(is_stopped, "{:?} {:?}: {command}\n{told}", self.system, self.user);
        }
        told.concat()
    }
}

/// Makes these system calls fail in the program, as a stricter system would.
#[expect(unsafe_code, reason = "only pre_exec runs in the child before its program")]
fn refuse_calls(command: &mut Command, calls: &[c_long]) {
    let step = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = vec![step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    for call in calls {
        filter.push(step(libc::BPF_JMP | libc::BPF_JEQ, 1, *call as u32));
        filter.push(step(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32));
    }
    filter.push(step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW));
    let install = move || {
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        nix::sys::prctl::set_no_new_privs()?;
        // SAFETY: the kernel only reads the program, which outlives the call.
        let result = unsafe {
            libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const program)
        };
        nix::errno::Errno::result(result)?;
        Ok(())
    };
    // SAFETY: the closure makes only system calls.
    unsafe {
        command.pre_exec(install);
    }
}
