//! The release binary beside other agents, where they are on the PATH. It needs GNU time.

mod agent;
mod recipes;
mod replies;

use std::time::Duration;

use self::agent::{Agent, LONG, SHORT};
pub use self::replies::chat_reply;
use crate::support::{binary, tls};
use crate::{median, verdict};

const ROUNDS: usize = 61;
const LONG_ROUNDS: usize = 5;
const MIB: f64 = 1_048_576.0;
const NAMES: [&str; 5] = ["praisonai", "aichat", "jcode", "Codex CLI", "Claude Code"];

type Agents = [Option<Agent>; NAMES.len()];
type Samples<T> = [Vec<T>; NAMES.len()];

enum Target {
    /// At most this many times the figure of the agent that it names.
    Times(f64, &'static str),
    AtMost(f64),
    None,
}

/// The samples of each agent that is there. Agents take turns, so a busy moment falls on all of them,
/// and in a shuffled order, so none always finds the caches as the largest has left them.
fn sample<T>(agents: &Agents, rounds: usize, take: fn(&Agent) -> Option<T>) -> Samples<T> {
    let mut samples: Samples<T> = Default::default();
    let mut random = fastrand::Rng::with_seed(0);
    for round in 0..=rounds {
        let mut turns: Vec<_> = agents.iter().zip(&mut samples).collect();
        random.shuffle(&mut turns);
        for (agent, samples) in turns {
            // What the last agent left, such as a killed process, must not slow this one.
            std::thread::sleep(Duration::from_millis(30));
            // The first round only warms the caches.
            samples.extend(agent.as_ref().and_then(take).filter(|_| round > 0));
        }
    }
    samples
}

fn row<T>(measure: &str, unit: &str, target: Target, samples: &Samples<T>, of: fn(&T) -> f64) {
    let figures =
        samples.each_ref().map(|all| (!all.is_empty()).then(|| median(all.iter().map(of))));
    let cells = figures.map(|figure| figure.map_or("-".to_owned(), |n| format!("{n:.1} {unit}")));
    let ours = figures[0].unwrap();
    let outcome = match target {
        Target::AtMost(limit) => format!("≤ {limit} {unit}{}", verdict(ours, limit)),
        Target::Times(limit, peer) => {
            match figures[NAMES.iter().position(|name| *name == peer).unwrap()] {
                Some(theirs) => format!(
                    "{:.2} of {peer}, ≤ {limit}{}",
                    ours / theirs,
                    verdict(ours / theirs, limit)
                ),
                None => format!("needs {peer}"),
            }
        }
        Target::None => String::new(),
    };
    println!("| {measure} | {} | {outcome} |", cells.join(" | "));
}

pub fn compare() {
    use Target::{AtMost, Times};
    let identity = tls::Recipe::USUAL.make();
    let agents = [
        Some(Agent::new(binary(), recipes::OURS, &identity)),
        Agent::installed("aichat", recipes::AICHAT, &identity),
        Agent::installed("jcode", recipes::JCODE, &identity),
        Agent::installed("codex", recipes::CODEX, &identity),
        Agent::installed("claude", recipes::CLAUDE, &identity),
    ];
    println!("| Measure | {} | Target |\n|{}", NAMES.join(" | "), "---|".repeat(NAMES.len() + 2));
    let short = sample(&agents, ROUNDS, |agent| Some(agent.run(&[], SHORT)));
    row("Start to request sent", "ms", Times(1.0, "aichat"), &short, |run| run.request);
    row("One-shot, whole run", "ms", Times(1.25, "aichat"), &short, |run| run.wall);
    let long = sample(&agents, LONG_ROUNDS, |agent| Some(agent.run(&[], LONG)));
    row("20,000-chunk reply, wall", "ms", Times(0.25, "jcode"), &long, |run| run.wall);
    row("20,000-chunk reply, CPU", "ms", Times(0.25, "jcode"), &long, |run| run.cpu);
    let memory = sample(&agents, LONG_ROUNDS, |agent| Some(agent.peak_mib()));
    row("Peak memory", "MiB", AtMost(20.0), &memory, f64::clone);
    row("First request", "KB", AtMost(8.0), &short, |run| run.request_bytes as f64 / 1000.0);
    let sizes = sample(&agents, 1, |agent| Some(agent.size()));
    row("Size of the binary", "MiB", AtMost(32.0), &sizes, |bytes| *bytes as f64 / MIB);
    let prompts = sample(&agents, ROUNDS, Agent::time_to_prompt);
    row("Start to prompt", "ms", Times(1.0, "aichat"), &prompts, f64::clone);
    // This comes last, since it fills the repositories.
    let steps = sample(&agents, LONG_ROUNDS, Agent::steps);
    let step = |gaps: &Vec<f64>| median(gaps.iter().copied());
    row("A command's step among 20,000 files", "ms", Times(0.5, "Claude Code"), &steps, step);
    row("The first such step", "ms", Target::None, &steps, |gaps| gaps[0]);
}
