//! One agent in a home and a repository of its own, with a provider that speaks HTTPS.

use std::fs::File;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use super::recipes::Recipe;
use super::replies::{self, LAST_WORD, anthropic_reply, chat_reply, responses_reply};
use crate::support::server::Request;
use crate::support::terminal::Terminal;
use crate::support::tls::Identity;
use crate::support::{Done, Response, Sandbox, Server, has};

pub const SHORT: &str = "Answer briefly";
pub const LONG: &str = "Answer at length";
const COMMANDS: &str = "Add to the notes";
const STEPS: usize = 30;
const FILES: usize = 20_000;
const SYSTEM_CERTIFICATES: &str = "/etc/ssl/certs/ca-certificates.crt";

/// What agents ask a terminal before they draw, and what it says.
const QUERIES: [(&str, &str); 4] = [
    ("\x1b[6n", "\x1b[1;1R"),
    ("\x1b[c", "\x1b[?62c"),
    ("\x1b]10;?", "\x1b]10;rgb:ffff/ffff/ffff\x1b\\"),
    ("\x1b]11;?", "\x1b]11;rgb:0000/0000/0000\x1b\\"),
];

pub struct Agent {
    program: PathBuf,
    recipe: Recipe,
    sandbox: Sandbox,
    /// When each request came, and its size.
    arrivals: Receiver<(Instant, usize)>,
}

/// One headless run. Times are in milliseconds.
pub struct Run {
    pub request: f64,
    pub wall: f64,
    pub cpu: f64,
    pub request_bytes: usize,
    gaps: Vec<f64>,
}

impl Agent {
    pub fn new(program: PathBuf, recipe: Recipe, identity: &Identity) -> Self {
        let (arrived, arrivals) = channel();
        let replies = [0, 19_999]
            .map(|words| [chat_reply(words), responses_reply(words), anthropic_reply(words)]);
        let server = Server::lenient(identity, move |_, request: &Request| {
            let paths = ["/chat/completions", "/responses", "/messages"];
            let Some(format) = paths.iter().position(|path| request.head.contains(path)) else {
                return Response::status(404, "");
            };
            arrived.send((Instant::now(), request.raw.len())).unwrap();
            let done = (0..STEPS)
                .take_while(|number| request.raw.contains(&format!("echo {number} >>")))
                .count();
            match recipe.shell {
                Some((tool, _)) if done < STEPS && request.raw.contains(COMMANDS) => {
                    replies::command(done, tool, paths[format] == "/messages")
                }
                _ => replies[usize::from(request.raw.contains(LONG))][format].clone(),
            }
        });
        let mut sandbox =
            Sandbox::new().with("OPENAI_API_KEY", "sk-none").with("DO_NOT_TRACK", "1").with_git();
        let work = sandbox.work.display().to_string();
        let filled = |text: &str| text.replace("URL", &server.url).replace("WORK", &work);
        let (path, config) = recipe.config;
        sandbox.write(sandbox.user_home.join(path), filled(config));
        // Each agent has to read as many certificates as it would for a hosted provider.
        let certificates = [SYSTEM_CERTIFICATES.as_ref(), identity.authority.as_path()]
            .map(|path| std::fs::read(path).unwrap());
        let bundle = sandbox.write(sandbox.user_home.join("bundle.pem"), certificates.concat());
        for name in ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"] {
            sandbox = sandbox.with(name, bundle.to_str().unwrap());
        }
        for (name, value) in recipe.variables {
            sandbox = sandbox.with(name, &filled(value));
        }
        Self { program, recipe, sandbox, arrivals }
    }

    pub fn installed(name: &str, recipe: Recipe, identity: &Identity) -> Option<Self> {
        let path = std::env::var_os("PATH")?;
        let mut candidates = std::env::split_paths(&path).map(|folder| folder.join(name));
        Some(Self::new(candidates.find(|program| program.is_file())?, recipe, identity))
    }

    /// Runs commands among 20,000 files, if it can. Gives the time from each request to the next.
    pub fn steps(&self) -> Option<Vec<f64>> {
        let (_, flags) = self.recipe.shell?;
        if !self.sandbox.has("d0") {
            for file in 0..FILES {
                self.sandbox.write(
                    format!("d{}/f{file}.py", file % 400),
                    format!("value = {file}\n").repeat(20),
                );
            }
            self.sandbox.sh("git add -A && git -c gc.auto=0 commit -qm Files");
        }
        self.sandbox.write("notes.txt", "");
        let gaps = self.run(flags, COMMANDS).gaps;
        assert_eq!(self.sandbox.read("notes.txt").lines().count(), STEPS, "{:?}", self.program);
        Some(gaps)
    }

    pub fn size(&self) -> u64 {
        self.program.metadata().unwrap().len()
    }

    pub fn run(&self, flags: &[&str], prompt: &str) -> Run {
        self.arrivals.try_iter().for_each(drop);
        let output = self.sandbox.user_home.join("output");
        let mut command = self.sandbox.program(&self.program, self.recipe.one_shot);
        command.args(flags).arg(prompt).stdin(Stdio::null()).stdout(File::create(&output).unwrap());
        command.stderr(Stdio::null());
        let (cpu_before, began) = (children_cpu(), Instant::now());
        let status = command.status().unwrap();
        let wall = began.elapsed();
        assert!(status.success(), "{command:?}: {status}");
        has(&std::fs::read_to_string(output).unwrap(), LAST_WORD);
        let arrivals: Vec<_> = self.arrivals.try_iter().collect();
        let (arrived, request_bytes) = arrivals[0];
        Run {
            request: (arrived - began).as_secs_f64() * 1000.0,
            wall: wall.as_secs_f64() * 1000.0,
            cpu: children_cpu() - cpu_before,
            request_bytes,
            gaps: arrivals
                .windows(2)
                .map(|two| (two[1].0 - two[0].0).as_secs_f64() * 1000.0)
                .collect(),
        }
    }

    /// A direct child's peak would count this process's memory, so GNU time stands in between.
    pub fn peak_mib(&self) -> f64 {
        let mut command = self.sandbox.program("time", &["-f", "%M"]);
        command.arg(&self.program).args(self.recipe.one_shot).arg(SHORT).stdin(Stdio::null());
        let report = Done::of(command.spawn().unwrap()).ok().stderr;
        report.lines().last().unwrap().parse::<f64>().unwrap() / 1024.0
    }

    pub fn time_to_prompt(&self) -> Option<f64> {
        let (arguments, prompt) = self.recipe.interactive?;
        let began = Instant::now();
        let mut terminal = Terminal::of(&self.program, &self.sandbox, arguments, 40, 120);
        let mut answered = [0; QUERIES.len()];
        loop {
            let written = terminal.raw();
            if written.contains(prompt) {
                return Some(began.elapsed().as_secs_f64() * 1000.0);
            }
            assert!(began.elapsed().as_secs() < 30, "no prompt in {written:?}");
            for ((query, answer), answered) in QUERIES.iter().zip(&mut answered) {
                let asked = written.matches(query).count();
                terminal.keys(&answer.repeat(asked - *answered));
                *answered = asked;
            }
            std::thread::sleep(Duration::from_micros(100));
        }
    }
}

fn children_cpu() -> f64 {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
    (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1000.0
}
