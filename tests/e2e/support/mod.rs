//! A temporary home and workspace in which the binary runs with a cleared environment.

pub mod client;
pub mod rig;
pub mod server;
pub mod strict;
pub mod terminal;
pub mod tls;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub use self::server::{Response, Server};

/// One black pixel.
pub const PNG: &[u8] = b"\x89PNG\x0d\x0a\x1a\x0a\0\0\0\x0dIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0\x3a\x7e\x9bU\0\0\0\x0aIDATx\x9cc\x60\0\0\0\x02\0\x01H\xaf\xa4q\0\0\0\0IEND\xaeB\x60\x82";

/// `PRAISONAI_TEST_BINARY` puts another build to the test, such as an installed one.
pub fn binary() -> PathBuf {
    std::env::var_os("PRAISONAI_TEST_BINARY")
        .map_or(env!("CARGO_BIN_EXE_praisonai").into(), PathBuf::from)
}

pub struct Sandbox {
    _folder: tempfile::TempDir,
    pub user_home: PathBuf,
    pub home: PathBuf,
    pub work: PathBuf,
    pub env: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Done {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (user_home, work) = (root.join("home"), root.join("work"));
        fs::create_dir(&user_home).unwrap();
        fs::create_dir(&work).unwrap();
        fs::create_dir(root.join("tmp")).unwrap();
        let sandbox = Self {
            _folder: folder,
            home: user_home.join(".praisonai"),
            user_home,
            work,
            env: Vec::new(),
        };
        let home = sandbox.user_home.display().to_string();
        sandbox
            .with("HOME", &home)
            .with("PATH", "/usr/bin:/bin")
            .with("TERM", "xterm-256color")
            .with("TZ", "UTC")
            .with("TMPDIR", root.join("tmp").to_str().unwrap())
    }

    /// A sandbox whose provider gives these responses in order, and repeats the last.
    pub fn serving(responses: impl IntoIterator<Item = Response>) -> (Self, Server) {
        let server = Server::start(responses);
        (Self::new().with("OPENAI_BASE_URL", &format!("{}/v1", server.url)), server)
    }

    /// A sandbox in `auto` mode whose model does as it is told: `sh COMMAND`, `bg COMMAND` or
    /// `put PATH CONTENT`.
    pub fn obeying() -> (Self, Server) {
        let server = Server::answering(|_, request| {
            let history = request.history();
            let said = history
                .last()
                .and_then(|last| last.strip_prefix("user: ")?.lines().next())
                .unwrap_or("");
            match said.split_once(' ') {
                Some(("sh", command)) => {
                    Response::call("execute_command", serde_json::json!({"command": command}))
                }
                Some(("bg", command)) => {
                    Response::call("run_in_background", serde_json::json!({"command": command}))
                }
                Some(("put", rest)) => {
                    let (path, content) = rest.split_once(' ').unwrap();
                    Response::call(
                        "write_file",
                        serde_json::json!({"filepath": path, "content": content}),
                    )
                }
                _ => Response::text("done"),
            }
        });
        let sandbox = Self::new().with("OPENAI_BASE_URL", &format!("{}/v1", server.url));
        (sandbox.with("PRAISON_APPROVAL_MODE", "auto"), server)
    }

    /// Sends lines to the latest session, or to a first one, and gives all that was printed.
    #[track_caller]
    pub fn say(&self, lines: &str) -> String {
        let done =
            self.pipe(if self.home.join("sessions").exists() { &["-c"] } else { &[] }, lines);
        done.stdout + &done.stderr
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.work.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.work.join(path)).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.work.join(path).exists()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(binary(), arguments)
    }

    pub fn program(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments).env_clear().envs(self.env.clone()).current_dir(&self.work);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Starts the binary with `input` as all of its stdin.
    pub fn start(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Child {
        let mut child = self.command(arguments).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        std::thread::spawn(move || stdin.write_all(&input));
        child
    }

    pub fn pipe(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Done {
        Done::of(self.start(arguments, input))
    }

    pub fn run(&self, arguments: &[&str]) -> Done {
        self.pipe(arguments, "")
    }

    /// Has a model make these calls in one step, and gives what it is told of each.
    pub fn calls(&self, flags: &[&str], calls: &[(&str, Value)]) -> Vec<String> {
        let server = Server::start([Response::stream().calls(calls), Response::text("done")]);
        let mut command = self.command(&[&["go"], flags].concat());
        Done::of(command.env("OPENAI_BASE_URL", &server.url).stdin(Stdio::null()).spawn().unwrap())
            .answered();
        server.last().results()
    }

    /// Has a model make these calls, one a step, and gives what it is told of each. `TASK` in a
    /// call stands for the latest task's id, and `SAVED` for the latest file of saved output.
    #[track_caller]
    pub fn steps(&self, flags: &[&str], calls: &[(&'static str, Value)]) -> Vec<String> {
        let server = Server::stepping(calls);
        let mut command = self.command(&[&["go"], flags].concat());
        Done::of(command.env("OPENAI_BASE_URL", &server.url).stdin(Stdio::null()).spawn().unwrap())
            .answered();
        server.last().results()
    }

    /// One call, in `auto` mode.
    pub fn call(&self, tool: &str, arguments: Value) -> String {
        self.calls(&["--approval", "auto"], &[(tool, arguments)]).remove(0)
    }

    pub fn configure(&self, yaml: &str) {
        self.write(self.home.join("config.yaml"), yaml);
    }

    /// Runs a shell script in the workspace, as the user.
    pub fn sh(&self, script: &str) -> String {
        Done::of(self.program("sh", &["-ec", script]).spawn().unwrap()).ok().stdout
    }

    pub fn with_git(self) -> Self {
        self.write(
            self.user_home.join(".gitconfig"),
            "[user]\nname = Test\nemail = test@example.invalid\n",
        );
        self.sh("git init -q -b main");
        self
    }

    /// The most recent first.
    pub fn session_ids(&self) -> Vec<String> {
        let listing = self.run(&["session", "list", "--json", "--all"]).json();
        listing["sessions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|s| s["session_id"].as_str().unwrap().to_owned())
            .collect()
    }

    /// The events of the most recent session.
    pub fn events(&self) -> Vec<Value> {
        let ids = self.session_ids();
        ids.first()
            .map(|id| self.run(&["tui", "trace", id, "--jsonl", "-n", "0"]).lines())
            .unwrap_or_default()
    }

    /// The data of each event of one type in the most recent session.
    pub fn logged(&self, event_type: &str) -> Vec<Value> {
        self.events()
            .into_iter()
            .filter(|event| event["event_type"] == event_type)
            .map(|e| e["data"].clone())
            .collect()
    }

    pub fn await_event(&self, event_type: &str) {
        eventually(event_type, || !self.logged(event_type).is_empty());
    }
}

impl Done {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    pub fn answered(self) -> Self {
        assert!(matches!(self.code, 0 | 3), "{self:?}");
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{self:#?}");
        self
    }

    /// It failed, and stderr names the cause.
    #[track_caller]
    pub fn fails_with(self, cause: &str) -> Self {
        assert_ne!(self.code, 0, "{self:#?}");
        has(&self.stderr, cause);
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().stdout).unwrap()
    }

    #[track_caller]
    pub fn lines(self) -> Vec<Value> {
        self.ok().stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

/// The limit only keeps a broken test from hanging.
pub fn happens(mut condition: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !condition() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}

#[track_caller]
pub fn eventually(what: &str, condition: impl FnMut() -> bool) {
    assert!(happens(condition), "never happened: {what}");
}

pub fn signal(pid: u32, signal: nix::sys::signal::Signal) {
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid.cast_signed()), signal).unwrap();
}

/// Whether the process whose id is in this file has ended. One that nobody has reaped counts.
pub fn has_ended(pid_file: &Path) -> bool {
    let pid = fs::read_to_string(pid_file).unwrap();
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
    state.trim_ascii().first().is_none_or(|state| *state == b'Z')
}

pub fn test_data(path: &str) -> PathBuf {
    Path::new(&std::env::var("PRAISONAI_TEST_DATA").expect("PRAISONAI_TEST_DATA is not set"))
        .join(path)
}

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(path)
}
