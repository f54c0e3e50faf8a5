//! The parsers, fed with random text and with damaged copies of good input. Each has an oracle.

mod interfaces;
mod shell;

use std::sync::Arc;

use fastrand::Rng;
use praisonai::{Builder, CheckpointStorage, Confinement, LoadedConfig, Settings};
use praisonai_frontends::view;
use praisonai_fuzz::{babble, damage};
use praisonai_log::Memory;
use praisonai_providers::Request;
use praisonai_state::{Attachment, EventKind};
use praisonai_tools::Workspace;
use praisonai_workspace::shell::SystemShell;
use serde_json::{Value, json};

use super::seeds;
use crate::streams::outcome;
use crate::support::rig::{Rig, effects, mock};
use crate::support::*;

fn open(sandbox: &Sandbox) -> Workspace {
    Workspace::open(&sandbox.work, Arc::new(SystemShell::new([]))).unwrap()
}

#[tokio::test]
async fn a_damaged_stream_gives_one_outcome_however_it_is_cut() {
    let mut paths: Vec<_> =
        fixture("streams").read_dir().unwrap().map(|file| file.unwrap().path()).collect();
    paths.sort();
    for seed in seeds(2000) {
        let mut random = Rng::with_seed(seed);
        let path = random.choice(&paths).unwrap();
        let name = path.file_name().unwrap().to_str().unwrap();
        let api = serde_json::from_value(name.split('-').next().into()).unwrap();
        let mut lines: Vec<_> =
            std::fs::read_to_string(path).unwrap().lines().map(str::to_owned).collect();
        for _ in 0..random.usize(1..5) {
            let (index, other) = (random.usize(..lines.len()), random.usize(..lines.len()));
            let (lead, json) = lines[index].split_at(lines[index].find('{').unwrap_or(0));
            match json.parse::<Value>() {
                Ok(mut frame) if random.u8(..4) > 0 => {
                    damage(&mut random, &mut frame);
                    lines[index] = format!("{lead}{frame}");
                }
                _ if random.bool() => lines.swap(index, other),
                _ => lines.insert(other, lines[index].clone()),
            }
        }
        let mut body = lines.join("\n").into_bytes();
        let place = random.usize(..body.len());
        match random.u8(..8) {
            0 => body.truncate(place),
            1 => body[place] = random.u8(..),
            _ => {}
        }
        let whole = outcome(api, &body, usize::MAX, str::to_owned).await;
        assert_eq!(
            outcome(api, &body, random.usize(1..50), str::to_owned).await,
            whole,
            "seed {seed}"
        );
    }
}

#[test]
fn a_mention_brings_only_what_it_names() {
    let sandbox = Sandbox::new();
    sandbox.sh("mkdir d; seq 9 > a.txt; seq 9 > 'é b'; seq 9 > d/c; echo unnamed > z");
    let workspace = open(&sandbox).confined_as("/work");
    let pieces = "@¦ @¦ @a.txt¦a.txt¦é b¦d/¦c¦..¦/¦~¦\"¦'¦`¦```¦\n¦ ¦(¦)¦.¦:¦#L¦-¦0¦3¦99999999999999999999¦\0¦\u{2003}¦😀";
    let mut brought = 0;
    for seed in seeds(5000) {
        let text = babble(&mut Rng::with_seed(seed), pieces, 12);
        for attachment in workspace.mentioned(&text, |_| true).attachments {
            let (Attachment::Text { name, content } | Attachment::Listing { name, content, .. }) =
                attachment
            else {
                panic!("{text:?}")
            };
            has(&text, name.split(':').next().unwrap());
            lacks(&content, "unnamed");
            brought += 1;
        }
    }
    assert!(brought > 100, "{brought}");
}

#[tokio::test(start_paused = true)]
async fn a_template_drops_no_argument_and_expands_none() {
    let holes = "$ARGUMENTS¦$ARGUMENTS[¦]¦$¦1¦2¦0¦99999999999999999999¦{{¦}}¦{{a}}¦{{ b }}¦a¦ ¦\n¦é¦${CLAUDE_SKILL_DIR}¦---\n¦\r\n¦`¦x: [";
    let words = [
        "one",
        "$1",
        "$ARGUMENTS",
        "{{a}}",
        "!`touch${IFS}ran`",
        "@secret",
        "twö",
        "#3",
        "a\\b",
        "$(id)",
    ];
    for batch in seeds(4) {
        let (sandbox, mut random) = (Sandbox::new(), Rng::with_seed(batch));
        sandbox.write("secret", "hunter2");
        for command in 0..100 {
            let path = if command % 2 == 0 {
                format!("commands/c{command}.md")
            } else {
                format!("skills/c{command}/SKILL.md")
            };
            sandbox.write(
                format!(".claude/{path}"),
                format!("---\ndescription: d\n---\nDo {}", babble(&mut random, holes, 10)),
            );
        }
        let mut effects = effects(&sandbox, mock(json!({})), &Memory::default());
        let confinement = Confinement {
            shown_as: effects.workspace.name(),
            trusted: true,
            ..Confinement::default()
        };
        let config = LoadedConfig::load_confined(effects.workspace.root(), confinement, &[]);
        let builder = Builder::new(config.unwrap()).checkpoints(CheckpointStorage::Off);
        effects.extensions = builder.store(effects.store.clone()).effects().unwrap().extensions;
        let rig = Rig::start(Settings { allow_shell: true, ..Settings::default() }, effects);
        let mut typed = Vec::new();
        for command in 0..100 {
            let count = random.usize(..5);
            typed.push(random.choose_multiple(words, count));
            rig.input(&format!("/c{command} {}", typed[command].join(" ")), 30.0).await;
            rig.input("/clear", 1.0).await;
        }
        let sent: Vec<_> = rig
            .events()
            .into_iter()
            .filter_map(|event| match event {
                EventKind::MessageSubmitted(input) => Some(input.for_model()),
                _ => None,
            })
            .collect();
        assert_eq!(sent.len(), typed.len(), "batch {batch}");
        for (sent, typed) in sent.iter().zip(typed) {
            typed.iter().for_each(|word| has(sent, word));
            lacks(sent, "hunter2");
        }
        assert!(!sandbox.has("ran"));
    }
}

/// A terminal emulator is the oracle: it must print every character, and act on none.
#[test]
fn filtered_text_cannot_steer_a_terminal() {
    let pieces = "\x1b¦[¦]¦2J¦0;t¦\x07¦\u{9b}¦\u{9d}¦\u{90}¦P¦\\¦31m¦?1049h¦\r¦\x08¦\x7f¦\0¦\u{202e}¦\u{2066}¦a¦é¦\"";
    for seed in seeds(3000) {
        let text = babble(&mut Rng::with_seed(seed), pieces, 12);
        let quoted = json!(text).to_string();
        assert_eq!(view::json(&quoted).parse::<Value>().unwrap(), text);
        for shown in [view::printable(&text), view::json(&quoted)] {
            let mut terminal =
                vt100::Parser::new(2.try_into().unwrap(), 100.try_into().unwrap(), 0);
            terminal.process(shown.as_bytes());
            assert_eq!(terminal.screen().contents(), shown.replace('\u{fffd}', ""), "{text:?}");
        }
    }
}

#[test]
fn a_damaged_import_is_refused_whole_or_gives_a_history_that_a_strict_provider_accepts() {
    let call =
        |id| json!({"id": id, "function": {"name": "read_file", "arguments": "{\"path\": \"a\"}"}});
    let good = json!({"title": "T", "metadata": {"model": "m", "cost": 1, "usage": {"input": 1, "output": 2}}, "messages": [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Look"}, {"image_url": {"url": "data:image/png;base64,AA"}}]},
        {"role": "assistant", "content": null, "tool_calls": [call("a"), call("b")]},
        {"role": "tool", "tool_call_id": "a", "content": "A"},
        {"role": "tool", "tool_call_id": "b", "content": "B", "outcome": "ok"},
        {"role": "assistant", "content": "Seen.", "parts": [{"kind": "text", "text": "Seen."}], "unfinished": false},
        {"role": "user", "content": "More", "typed": "/more"},
        {"role": "assistant", "content": "Done."},
    ]});
    let (sandbox, mut imported) = (Sandbox::new(), 0);
    for seed in seeds(400) {
        let (mut random, mut file) = (Rng::with_seed(seed), good.clone());
        for _ in 0..random.usize(1..4) {
            let part =
                if file.is_object() && random.bool() { &mut file["messages"] } else { &mut file };
            damage(&mut random, part);
        }

        let effects = effects(&sandbox, mock(json!({})), &Memory::default());
        let Ok(id) = effects.import(&sandbox.write("in.json", file.to_string()), "m") else {
            assert_eq!(effects.store.ids().unwrap(), [], "{file}");
            continue;
        };
        let state = effects.store.read(&id).unwrap().state().unwrap();
        let mut body = Request::of(
            state.conversation(&Default::default()),
            id,
            "m".to_owned(),
            Default::default(),
        )
        .body(None);
        let messages = body["messages"].as_array_mut().unwrap();
        if messages.last().unwrap()["role"] == "assistant" {
            messages.push(json!({"role": "user", "content": "Go on"}));
        }
        let request =
            server::Request { head: "/chat/completions".to_owned(), raw: String::new(), body };
        assert_eq!(strict::flaw(&request), None, "{file}");
        imported += 1;
    }
    assert!(imported > 50, "{imported}");
}

#[test]
fn input_past_a_limit_is_refused_and_nothing_is_sent() {
    let (sandbox, server) = Sandbox::obeying();
    let calls = vec![json!({"function": {"name": "a"}}); 1001];
    sandbox.write("calls.json", json!([{"role": "assistant", "tool_calls": calls}]).to_string());
    sandbox.write(".claude/commands/many.md", "$ARGUMENTS".repeat(100_000));
    sandbox.write(".claude/commands/long.md", "a".repeat((1 << 20) + 1));
    sandbox.sh("truncate -s 1G huge.json");
    let long = "a".repeat((4 << 20) + 1);
    for (line, cause) in [
        (long.clone(), "limit of 4 MiB"),
        (format!("/btw {long}"), "limit of 4 MiB"),
        (format!("/many {}", &long[..1 << 20]), "limit of 4 MiB"),
        ("/long".to_owned(), "up to 1 MiB"),
        ("/import huge.json".to_owned(), "limit of 64 MiB"),
        ("/import calls.json".to_owned(), "more than 1000 calls"),
    ] {
        sandbox.pipe(&[], line).fails_with(cause);
    }
    assert_eq!(server.requests().len(), 0);
    let (sandbox, _server) =
        Sandbox::serving([Response::stream().calls(&vec![("a", json!({})); 1001])]);
    sandbox.run(&["go"]).fails_with("limit of 1000 calls");
}
