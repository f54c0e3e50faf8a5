//! Each measure is a ratio within one run, beside its target. `cargo bench -- NAME` runs one group.
#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod engine;
mod long;
mod peers;
mod protocols;
mod sandbox;
mod scale;
mod scripts;
mod sessions;
#[path = "../../tests/e2e/support/mod.rs"]
#[allow(dead_code, reason = "the tests use more of it")]
mod support;
mod terminal;
mod trace;
mod wide;
mod workspace;

use std::process::Command;
use std::time::Instant;

const GROUP: &str = "PRAISONAI_BENCH_GROUP";
const GROUPS: &[(&str, fn())] = &[
    ("peers", peers::compare),
    ("map", workspace::map),
    ("output", workspace::output),
    ("scans", workspace::scans),
    ("decode", engine::decode),
    ("steps", engine::steps),
    ("sandbox", sandbox::cost),
    ("reply", engine::reply),
    ("protocols", protocols::cost),
    ("files", workspace::files),
    ("scale", scale::step),
    ("memory", scale::memory),
    ("search", wide::search),
    ("sizes", wide::sizes),
    ("extensions", wide::extensions),
    ("suite", scripts::suite),
    ("project", scripts::on_project),
    ("mutate", scripts::mutate),
    ("resume", sessions::resume),
    ("growth", sessions::growth),
    ("long", long::session),
    ("listing", sessions::listing),
    ("trace", sessions::trace),
    ("story", trace::growth),
    ("commands", terminal::commands),
    ("painting", terminal::painting),
    ("line", terminal::long_line),
    ("echo", terminal::echo),
    ("pickers", terminal::pickers),
];

/// Each group has a process of its own, since the memory that one leaves behind slows every start
/// that the next one times.
fn main() {
    if let Ok(only) = std::env::var(GROUP) {
        return GROUPS.iter().find(|(name, _)| *name == only).unwrap().1();
    }
    let named: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let names = GROUPS.iter().map(|(name, _)| *name);
    let mut header = Some("\n| Measure | Ours | Against | Ratio | Target |\n|---|---|---|---|---|");
    for name in names.filter(|name| named.is_empty() || named.iter().any(|word| word == name)) {
        if let Some(header) = header.take_if(|_| name != "peers") {
            println!("{header}");
        }
        let mut group = Command::new(std::env::current_exe().unwrap());
        assert!(group.env(GROUP, name).status().unwrap().success(), "{name} failed");
    }
}

fn verdict(figure: f64, limit: f64) -> &'static str {
    if figure > limit { ", missed" } else { "" }
}

fn report(measure: &str, ours: f64, against: f64, unit: &str, target: f64) {
    let missed = verdict(ours / against, target);
    println!(
        "| {measure} | {ours:.1} {unit} | {against:.1} {unit} | {:.2} | ≤ {target}{missed} |",
        ours / against
    );
}

fn milliseconds<T>(work: impl FnOnce() -> T) -> f64 {
    let began = Instant::now();
    std::hint::black_box(work());
    began.elapsed().as_secs_f64() * 1000.0
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The median of several runs, in milliseconds.
fn timed<T>(runs: usize, mut work: impl FnMut() -> T) -> f64 {
    median((0..runs).map(|_| milliseconds(&mut work)))
}

/// The most memory that a live process has had, in MiB. It needs Linux.
fn peak_memory(pid: u32) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status
        .split("VmHWM:")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap()
        .parse::<f64>()
        .unwrap()
        / 1024.0
}

/// The CPU time of a process's live threads, in milliseconds. It needs Linux.
fn cpu_time(pid: u32) -> f64 {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let times =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok());
    times.map(|line| line.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6).sum()
}
