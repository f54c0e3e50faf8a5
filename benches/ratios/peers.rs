//! The release binary beside aichat and Codex CLI, where they are on the PATH. It needs GNU time.

use std::fs::File;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde_json::json;

use crate::support::server::Request;
use crate::support::terminal::Terminal;
use crate::support::{Done, Response, Sandbox, Server, binary, has};
use crate::{median, verdict};

const ROUNDS: usize = 101;
const LONG_ROUNDS: usize = 5;
const SHORT: &str = "Answer briefly";
const LONG: &str = "Answer at length";
const LAST_WORD: &str = "finis";
const MIB: f64 = 1_048_576.0;

/// What agents ask a terminal before they draw, and what it says.
const QUERIES: [(&str, &str); 4] = [
    ("\x1b[6n", "\x1b[1;1R"),
    ("\x1b[c", "\x1b[?62c"),
    ("\x1b]10;?", "\x1b]10;rgb:ffff/ffff/ffff\x1b\\"),
    ("\x1b]11;?", "\x1b]11;rgb:0000/0000/0000\x1b\\"),
];

/// How to run one agent. In its config, `URL` and `WORK` stand for the provider and the workspace.
struct Recipe {
    one_shot: &'static [&'static str],
    interactive: &'static [&'static str],
    prompt: &'static str,
    config: (&'static str, &'static str),
}

const OURS: Recipe = Recipe {
    one_shot: &[],
    interactive: &[],
    prompt: "❯",
    config: (".praisonai/config.yaml", "agent: {base_url: 'URL', model: gpt-4o-mini}"),
};

const AICHAT: Recipe = Recipe {
    one_shot: &[],
    interactive: &[],
    prompt: ">",
    config: (
        ".config/aichat/config.yaml",
        "model: local:gpt-4o-mini
clients: [{type: openai-compatible, name: local, api_base: 'URL', models: [{name: gpt-4o-mini}]}]",
    ),
};

const CODEX: Recipe = Recipe {
    one_shot: &["exec"],
    interactive: &["--no-daemon"],
    prompt: "Ask Codex",
    config: (
        ".codex/config.toml",
        "model = 'gpt-6-sol'
model_provider = 'local'
model_providers.local = { name = 'local', base_url = 'URL', wire_api = 'responses' }
projects.'WORK'.trust_level = 'trusted'
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { apps = false, plugins = false, daemon_updates = false }",
    ),
};

/// An agent in a home and a repository of its own.
struct Agent {
    program: PathBuf,
    recipe: Recipe,
    sandbox: Sandbox,
    /// When each request came, and its size.
    arrivals: Receiver<(Instant, usize)>,
}

/// One headless run. Times are in milliseconds.
struct Run {
    request: f64,
    wall: f64,
    cpu: f64,
    request_bytes: usize,
}

enum Target {
    TimesAichat(f64),
    AtMost(f64),
}

impl Agent {
    fn new(program: PathBuf, recipe: Recipe) -> Self {
        let (arrived, arrivals) = channel();
        let replies = [0, 19_999].map(|words| [chat_reply(words), responses_reply(words)]);
        let server = Server::answering(move |_, request: &Request| {
            arrived.send((Instant::now(), request.raw.len())).unwrap();
            let is_long = request.raw.contains(LONG);
            let is_responses = request.head.contains("/responses");
            replies[usize::from(is_long)][usize::from(is_responses)].clone()
        });
        let sandbox = Sandbox::new().with("OPENAI_API_KEY", "sk-none").with_git();
        let (path, config) = recipe.config;
        let config = config.replace("URL", &format!("{}/v1", server.url));
        let config = config.replace("WORK", sandbox.work.to_str().unwrap());
        sandbox.write(sandbox.user_home.join(path), config);
        Self { program, recipe, sandbox, arrivals }
    }

    fn installed(name: &str, recipe: Recipe) -> Option<Self> {
        let path = std::env::var_os("PATH")?;
        let mut candidates = std::env::split_paths(&path).map(|folder| folder.join(name));
        Some(Self::new(candidates.find(|program| program.is_file())?, recipe))
    }

    fn answer(&self, prompt: &str) -> Run {
        let output = self.sandbox.user_home.join("output");
        let mut command = self.sandbox.program(&self.program, self.recipe.one_shot);
        command.arg(prompt).stdin(Stdio::null()).stdout(File::create(&output).unwrap());
        command.stderr(Stdio::null());
        let (cpu_before, began) = (children_cpu(), Instant::now());
        let status = command.status().unwrap();
        let wall = began.elapsed();
        assert!(status.success(), "{command:?}: {status}");
        has(&std::fs::read_to_string(output).unwrap(), LAST_WORD);
        let (arrived, request_bytes) = self.arrivals.try_iter().last().unwrap();
        Run {
            request: (arrived - began).as_secs_f64() * 1000.0,
            wall: wall.as_secs_f64() * 1000.0,
            cpu: children_cpu() - cpu_before,
            request_bytes,
        }
    }

    /// A direct child's peak would count this process's memory, so GNU time stands in between.
    fn peak_mib(&self) -> f64 {
        let mut command = self.sandbox.program("time", &["-f", "%M"]);
        command.arg(&self.program).args(self.recipe.one_shot).arg(SHORT).stdin(Stdio::null());
        let report = Done::of(command.spawn().unwrap()).ok().stderr;
        report.lines().last().unwrap().parse::<f64>().unwrap() / 1024.0
    }

    fn time_to_prompt(&self) -> f64 {
        let began = Instant::now();
        let mut terminal =
            Terminal::of(&self.program, &self.sandbox, self.recipe.interactive, 40, 120);
        let mut answered = [0; QUERIES.len()];
        loop {
            let written = terminal.raw();
            if written.contains(self.recipe.prompt) {
                return began.elapsed().as_secs_f64() * 1000.0;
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

/// Lines of ten words. No word repeats, since some agents stop a reply that does.
fn chunks(words: usize) -> impl Iterator<Item = String> {
    let chunk = |index| format!("w{index}{}", if index % 10 == 0 { '\n' } else { ' ' });
    (1..=words).map(chunk).chain([LAST_WORD.to_owned()])
}

pub fn chat_reply(words: usize) -> Response {
    let frame = |chunk| {
        let choice = json!({"index": 0, "delta": {"content": chunk}, "finish_reason": null});
        json!({"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]})
    };
    chunks(words).map(frame).fold(Response::stream(), Response::frame).end("stop").chunked()
}

fn responses_reply(words: usize) -> Response {
    let message = |text: String| {
        let content = json!([{"type": "output_text", "text": text}]);
        json!({"type": "message", "id": "m", "role": "assistant", "content": content})
    };
    let delta = |chunk| json!({"type": "response.output_text.delta", "delta": chunk});
    let first = json!({"type": "response.output_item.added", "item": message(String::new())});
    let last = [
        json!({"type": "response.output_item.done", "item": message(chunks(words).collect())}),
        json!({"type": "response.completed", "response": {"id": "r"}}),
    ];
    let frames = [first].into_iter().chain(chunks(words).map(delta)).chain(last);
    frames.fold(Response::stream(), Response::frame).chunked()
}

/// The samples of each agent that is there. Agents take turns, so a busy moment falls on all of them.
fn sample<T>(agents: &[Option<Agent>; 3], rounds: usize, take: fn(&Agent) -> T) -> [Vec<T>; 3] {
    let mut samples: [Vec<T>; 3] = Default::default();
    for round in 0..=rounds {
        for (agent, samples) in agents.iter().zip(&mut samples) {
            // What the last agent left, such as a killed process, must not slow this one.
            std::thread::sleep(Duration::from_millis(30));
            // The first round only warms the caches.
            samples.extend(agent.as_ref().map(take).filter(|_| round > 0));
        }
    }
    samples
}

fn row<T>(measure: &str, unit: &str, target: Target, samples: &[Vec<T>; 3], of: fn(&T) -> f64) {
    let figures =
        samples.each_ref().map(|all| (!all.is_empty()).then(|| median(all.iter().map(of))));
    let cells = figures.map(|figure| figure.map_or("-".to_owned(), |n| format!("{n:.1} {unit}")));
    let outcome = match (target, figures) {
        (Target::AtMost(limit), [Some(ours), ..]) => {
            format!("≤ {limit} {unit}{}", verdict(ours, limit))
        }
        (Target::TimesAichat(limit), [Some(ours), Some(aichat), _]) => {
            format!("{:.2} of aichat, ≤ {limit}{}", ours / aichat, verdict(ours / aichat, limit))
        }
        _ => "needs aichat".to_owned(),
    };
    println!("| {measure} | {} | {outcome} |", cells.join(" | "));
}

pub fn compare() {
    use Target::{AtMost, TimesAichat};
    let agents = [
        Some(Agent::new(binary(), OURS)),
        Agent::installed("aichat", AICHAT),
        Agent::installed("codex", CODEX),
    ];
    println!("| Measure | praisonai | aichat | Codex CLI | Target |\n|---|---|---|---|---|");
    let short = sample(&agents, ROUNDS, |agent| agent.answer(SHORT));
    row("Start to request sent", "ms", TimesAichat(1.0), &short, |run| run.request);
    row("One-shot, whole run", "ms", TimesAichat(1.25), &short, |run| run.wall);
    let prompts = sample(&agents, ROUNDS, Agent::time_to_prompt);
    row("Start to prompt", "ms", TimesAichat(1.0), &prompts, f64::clone);
    let long = sample(&agents, LONG_ROUNDS, |agent| agent.answer(LONG));
    row("20,000-chunk reply, wall", "ms", TimesAichat(0.25), &long, |run| run.wall);
    row("20,000-chunk reply, CPU", "ms", TimesAichat(0.25), &long, |run| run.cpu);
    row("Peak memory", "MiB", AtMost(20.0), &sample(&agents, 3, Agent::peak_mib), f64::clone);
    row("First request", "KB", AtMost(8.0), &short, |run| run.request_bytes as f64 / 1000.0);
    let sizes = sample(&agents, 1, |agent| agent.program.metadata().unwrap().len());
    row("Size of the binary", "MiB", AtMost(32.0), &sizes, |bytes| *bytes as f64 / MIB);
}
