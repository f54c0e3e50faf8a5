//! The pickers that commands open: sessions, models, earlier messages and changes.

use std::cmp::Reverse;
use std::sync::{Arc, mpsc};
use std::thread;

use praisonai_state::diff::{ChangeKind, FileDiff};
use praisonai_state::report::{ForeignSession, Report, RewindPoint, SessionList};
use praisonai_state::ui::Role;
use praisonai_state::words::{ago, counted, excerpt, thousands};
use praisonai_state::{Catalog, ModelChoice, SessionId, Timestamp};

use super::picker::{Item, Pick, Picker};
use crate::view::diff;
use crate::view::line::{Line, Tone};

/// So many sessions are read before the picker opens, and the others while it is open.
const FIRST_SESSIONS: usize = 20;
const PREVIEWED_MESSAGES: usize = 4;

/// The picker for a report, if it is one to choose from and has anything to choose.
pub(super) fn for_report(
    report: &Report,
    catalog: &Arc<dyn Catalog>,
    highlights: bool,
) -> Option<Picker> {
    match report {
        Report::Resumable(list) => sessions(list, catalog.clone()),
        Report::Model { current } => Some(models(current, catalog.models(current))),
        Report::RewindPoints { points } if !points.is_empty() => Some(messages(points)),
        Report::Changes { files } => Some(changes(files.as_slice().into(), highlights)),
        _ => None,
    }
}

fn dim(text: &str) -> Line {
    Line::new(Tone::Dim, text).wrapped_at_words(0)
}

fn sessions(list: &SessionList, catalog: Arc<dyn Catalog>) -> Option<Picker> {
    let now = list.now;
    let mut ids = catalog.session_ids();
    ids.retain(|id| *id != list.current);
    let later = ids.split_off(ids.len().min(FIRST_SESSIONS));
    let mut dated: Vec<_> = ids.into_iter().filter_map(|id| session(id, &catalog, now)).collect();
    dated.extend(list.foreign.iter().map(|session| foreign_session(session, now)));
    dated.sort_by_key(|(time, _)| Reverse(*time));
    let items: Vec<_> = dated.into_iter().map(|(_, item)| item).collect();
    if items.is_empty() {
        return None;
    }
    let picker = Picker::new("Resume", "resumes", items, PREVIEWED_MESSAGES + 1);
    if later.is_empty() {
        return Some(picker);
    }
    let (sender, more) = mpsc::channel();
    thread::spawn(move || {
        for (_, item) in later.into_iter().filter_map(|id| session(id, &catalog, now)) {
            // Sending fails once the picker has been closed.
            if sender.send(item).is_err() {
                return;
            }
        }
    });
    Some(picker.with_more(more))
}

fn foreign_session(session: &ForeignSession, now: Timestamp) -> (Timestamp, Item) {
    let ForeignSession { agent, path, title, updated_at } = session;
    let details = dim(&format!("{:<11}  {agent}", ago(now.since(*updated_at))));
    let note = format!("A copy goes on here, and {agent}'s own stays as it is.");
    let item =
        Item::new(title, details, Pick::Send(format!("/import {path}")), move || vec![dim(&note)]);
    (*updated_at, item.also_found_by(agent))
}

fn session(id: SessionId, catalog: &Arc<dyn Catalog>, now: Timestamp) -> Option<(Timestamp, Item)> {
    let summary = catalog.session(&id)?;
    let age = ago(now.since(summary.updated_at));
    let details =
        dim(format!("{age:<11}  {}", excerpt(summary.branch.as_deref().unwrap_or(""), 30))
            .trim_end());
    let facts = format!(
        "{id} · {} · {}",
        summary.model,
        counted(summary.message_count as usize, "message")
    );
    let catalog = catalog.clone();
    let preview = move || {
        let messages = catalog.last_messages(&id);
        let mut lines = vec![dim(&facts).on_one_row()];
        for message in &messages[messages.len().saturating_sub(PREVIEWED_MESSAGES)..] {
            let (mark, tone) = if message.role == Role::User {
                ("❯ ", Tone::Strong)
            } else {
                ("  ", Tone::Plain)
            };
            lines.push(
                Line::new(Tone::Accent, mark)
                    .and(tone, &excerpt(&message.content.to_string(), 300))
                    .on_one_row(),
            );
        }
        lines
    };
    let id = summary.session_id.as_str();
    let item = Item::new(&summary.name, details, Pick::Send(format!("/continue {id}")), preview);
    Some((summary.updated_at, item.also_found_by(id)))
}

fn models(current: &str, mut choices: Vec<ModelChoice>) -> Picker {
    if choices.is_empty() {
        choices.push(ModelChoice {
            name: current.to_owned(),
            is_ready: true,
            ..ModelChoice::default()
        });
    }
    let items = choices.into_iter().map(|choice| model(choice, current)).collect();
    Picker::new("Model", "switches", items, 3)
}

fn model(choice: ModelChoice, current: &str) -> Item {
    let price = |dollars: f64| format!("${}", (dollars * 1e3).round() / 1e3);
    let window = match choice.window {
        Some(tokens @ 1_000_000..) => format!("{}M", (tokens / 100_000) as f64 / 10.0),
        Some(tokens) => format!("{}K", tokens / 1000),
        None => "?".to_owned(),
    };
    let prices =
        choice.rates.map(|rates| format!("{} in, {} out", price(rates.input), price(rates.output)));
    let note = if choice.name == current {
        "current"
    } else if choice.is_ready {
        ""
    } else {
        "needs a key"
    };
    let details =
        dim(format!("{window:>4}  {:<20}  {note}", prices.unwrap_or_default()).trim_end());

    let mut facts = vec![choice.window.map_or("window unknown".to_owned(), |tokens| {
        format!("a window of {} tokens", thousands(tokens))
    })];
    facts.extend(choice.rates.map(|rates| {
        format!("prices are for a million tokens, {} when cached", price(rates.cache_read))
    }));
    facts.extend(choice.retires.map(|day| format!("retires on {day}")));
    if !choice.efforts.is_empty() {
        let efforts: Vec<_> = choice.efforts.iter().map(ToString::to_string).collect();
        facts.push(format!("/effort {}", efforts.join("|")));
    }
    if !choice.is_ready {
        facts.push(format!("praisonai login {}", choice.provider));
    }
    let preview = move || vec![dim(&facts.join(" · "))];
    Item::new(&choice.name, details, Pick::Send(format!("/model {}", choice.name)), preview)
        .also_found_by(&choice.provider)
}

fn messages(points: &[RewindPoint]) -> Picker {
    let mut items = Vec::new();
    for (later, point) in points.iter().rev().enumerate() {
        let RewindPoint { turn, file_count, files } = point;
        let goes = match later {
            0 => "Takes back this turn".to_owned(),
            _ => format!("Takes back this turn and {}", counted(later, "later one")),
        };
        let mut preview = vec![dim(&goes)];
        if *file_count > 0 {
            let more = if *file_count > files.len() { ", …" } else { "" };
            preview.push(dim(&format!("This one changed {}{more}", files.join(", "))));
        }
        let details = if *file_count > 0 {
            format!("{} changed", counted(*file_count, "file"))
        } else {
            String::new()
        };
        let (number, label) = (turn.number, turn.label.clone());
        let pick = Pick::Open(Box::new(move || scopes(number, &label)));
        items.push(Item::new(&turn.label, dim(&details), pick, move || preview.clone()));
    }
    Picker::new("Rewind to before", "chooses", items, 4)
}

fn scopes(number: u64, label: &str) -> Picker {
    let scopes = [
        ("Files and conversation", "", "The message comes back to be edited. /redo undoes this."),
        (
            "Conversation only",
            " --chat",
            "The files stay as they are, and the message comes back to be edited.",
        ),
        ("Files only", " --files", "The model still remembers the turns."),
    ];
    let item = |(name, flag, effect): (_, _, &'static str)| {
        let preview =
            vec![Line::new(Tone::Accent, "❯ ").and(Tone::Strong, label).on_one_row(), dim(effect)];
        Item::new(name, Line::default(), Pick::Send(format!("/rewind {number}{flag}")), move || {
            preview.clone()
        })
    };
    Picker::new("Take back", "rewinds", scopes.map(item).into(), 3)
}

fn changes(files: Arc<[FileDiff]>, highlights: bool) -> Picker {
    let mut items = Vec::new();
    let mut first_hunk = 0;
    for (index, file) in files.iter().enumerate() {
        let kind = match file.change {
            ChangeKind::Created => "  new",
            ChangeKind::Modified => "",
            ChangeKind::Deleted => "  deleted",
        };
        let (opened, previewed) = (files.clone(), files.clone());
        let pick =
            Pick::Open(Box::new(move || hunks(&opened, highlights).reading_from(first_hunk)));
        let preview =
            move || diff::numbered(&previewed[index].path, &previewed[index].hunks, highlights);
        items.push(Item::new(
            &file.escaped_path(),
            diff::counts(file).and(Tone::Dim, kind),
            pick,
            preview,
        ));
        first_hunk += file.hunks.len().max(1);
    }
    Picker::new("Changed files", "shows hunks", items, 12)
}

/// Every hunk of every file. A file without any has one item too.
fn hunks(files: &Arc<[FileDiff]>, highlights: bool) -> Picker {
    let mut items = Vec::new();
    for (index, file) in files.iter().enumerate() {
        if file.hunks.is_empty() {
            items.push(Item::new(&file.escaped_path(), diff::counts(file), Pick::Next, Vec::new));
        }
        for (number, hunk) in file.hunks.iter().enumerate() {
            let details = dim(&format!(
                "line {} · {} of {} in this file",
                hunk.new_start.max(1),
                number + 1,
                file.hunks.len()
            ));
            let files = files.clone();
            let preview = move || {
                diff::numbered(&files[index].path, &files[index].hunks[number..=number], highlights)
            };
            items.push(Item::new(&file.escaped_path(), details, Pick::Next, preview));
        }
    }
    Picker::new("Hunk", "goes on", items, 60)
}
