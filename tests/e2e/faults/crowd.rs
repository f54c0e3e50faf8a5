//! Many processes on one home.

use std::io::{BufRead, BufReader};

use serde_json::Value;

use super::seeds;
use crate::support::*;

const SHARED_SESSIONS: usize = 2;
/// The others each have a session of their own.
const SHARERS: usize = 10;
const PROCESSES: usize = 16;

#[test]
fn sixteen_processes_lose_no_turn_and_followers_see_every_event_once() {
    let (sandbox, _server) = Sandbox::obeying();
    let turns = seeds(2).end;
    (0..SHARED_SESSIONS).for_each(|_| drop(sandbox.run(&["hello"]).ok()));
    let shared = sandbox.session_ids();
    let trace = |id: &str, more: &[&str]| {
        sandbox.start(&[&["tui", "trace", id, "--jsonl", "-n", "0"], more].concat(), "")
    };
    let followers: Vec<_> =
        shared.iter().chain(&shared).map(|id| (id, trace(id, &["--follow"]))).collect();
    let said = |process: usize, turn: u64| match turn % 2 {
        0 => format!("put p{process}/t{turn} {process}"),
        _ => format!("sh echo {process} > p{process}/t{turn}"),
    };
    let writers: Vec<_> = (0..PROCESSES)
        .map(|process| {
            let resume = ["-s", &shared[process % SHARED_SESSIONS]];
            let lines: String = (0..turns).map(|turn| said(process, turn) + "\n").collect();
            sandbox.start(if process < SHARERS { &resume } else { &[] }, lines)
        })
        .collect();
    std::thread::scope(|scope| {
        for writer in writers {
            scope.spawn(|| Done::of(writer).ok());
        }
    });

    let mut answered = Vec::new();
    let ids = sandbox.session_ids();
    assert_eq!(ids.len(), SHARED_SESSIONS + PROCESSES - SHARERS);
    for id in &ids {
        let mut open = None;
        for (event, seq) in Done::of(trace(id, &[])).lines().iter().zip(1..) {
            assert_eq!(event["seq"], seq);
            match event["event_type"].as_str().unwrap() {
                "message_submitted" => {
                    let text = event["data"]["content"].as_str().unwrap().to_owned();
                    assert_eq!(open.replace(text), None, "turns overlap in {id}");
                }
                "run_completed" => answered.extend(open.take()),
                "run_failed" | "run_cancelled" | "error_occurred" => panic!("{event}"),
                _ => {}
            }
        }
    }
    for process in 0..PROCESSES {
        let sent: Vec<_> = (0..turns).map(|turn| said(process, turn)).collect();
        assert!(answered.iter().filter(|text| sent.contains(text)).eq(&sent), "{answered:?}");
        for turn in 0..turns {
            assert_eq!(sandbox.read(&format!("p{process}/t{turn}")).trim(), process.to_string());
        }
    }
    for (id, mut follower) in followers {
        let logged = Done::of(trace(id, &[])).lines();
        let lines = BufReader::new(follower.stdout.take().unwrap()).lines().take(logged.len());
        let seen: Vec<Value> = lines.map(|line| line.unwrap().parse().unwrap()).collect();
        follower.kill().unwrap();
        follower.wait().unwrap();
        assert_eq!(seen, logged);
    }
}
