//! Two runs side by side: where they first part, and what came of each.

use std::collections::BTreeSet;

use praisonai_state::story::{Course, Moment, MomentKind};
use praisonai_state::words::{dollars, excerpt, thousands};

use super::words::duration;
use crate::view::inspect::table;

const LISTED_FILES: usize = 30;

/// The text of `tui diff`. `diff` gives the hunks from one text to another.
pub fn comparison(courses: [&Course; 2], diff: &dyn Fn(&str, &str) -> String) -> String {
    let [a, b] = courses;
    let actions = Course::parting(&a.actions, &b.actions);
    let mut sections = Vec::new();
    // Once the actions have parted, one run may have a sub-agent or a note that the other never gets to.
    if let Some(moments) = a.setups_parting(b)
        && (actions.is_none() || matches!(moments, [Some(a), Some(b)] if a.kind == b.kind))
    {
        sections.push(parting("Their setups first part", moments, diff));
    }
    sections.extend(actions.map(|moments| parting("Their actions first part", moments, diff)));
    if sections.is_empty() {
        sections.push("They have the same prompts, tools, messages, calls and results.".to_owned());
    }
    sections.push(files(a, b));
    let row =
        |name: &str, value: &dyn Fn(&Course) -> String| vec![name.to_owned(), value(a), value(b)];
    let calls =
        |course: &Course| course.actions.iter().filter(|it| it.kind == MomentKind::Call).count();
    let rows = [
        row("Requests", &|course| thousands(course.spend.sent)),
        row("Calls", &|course| thousands(calls(course) as u64)),
        row("Tokens in", &|course| thousands(course.spend.usage.input)),
        row("Tokens out", &|course| thousands(course.spend.usage.output)),
        row("Cost", &|course| course.spend.known_cost().map_or("unknown".to_owned(), dollars)),
        row("Time", &|course| duration(course.millis)),
    ];
    sections.push(table(&["", "A", "B"], rows));
    sections.join("\n\n")
}

fn kind_name(kind: MomentKind) -> &'static str {
    match kind {
        MomentKind::Prompt => "the prompt",
        MomentKind::Tools => "the tools",
        MomentKind::Model => "the model",
        MomentKind::Message => "a message",
        MomentKind::Call => "a call",
        MomentKind::Result => "a result",
        MomentKind::Summary => "a compaction's summary",
        MomentKind::Answer => "the end of a turn",
    }
}

fn parting(
    lead: &str,
    moments: [Option<&Moment>; 2],
    diff: &dyn Fn(&str, &str) -> String,
) -> String {
    if let [Some(a), Some(b)] = moments
        && a.kind == b.kind
    {
        let [before, after] = [a, b].map(|moment| format!("{}\n", moment.text.trim_end()));
        let what = match a.kind {
            MomentKind::Result => {
                format!("the result of {}", excerpt(before.lines().next().unwrap_or_default(), 80))
            }
            kind => kind_name(kind).to_owned(),
        };
        let hunks = diff(&before, &after);
        return format!(
            "{lead} in {what}, at event {} of A (-) and {} of B (+):\n{}",
            a.seq,
            b.seq,
            hunks.trim_end()
        );
    }
    let mut text = format!("{lead} here:");
    for (name, moment) in ["A", "B"].into_iter().zip(moments) {
        text += &match moment {
            Some(it) => format!(
                "\n  {name}, at event {}, has {}: {}",
                it.seq,
                kind_name(it.kind),
                excerpt(&it.text, 200)
            ),
            None => format!("\n  {name} has no more."),
        };
    }
    text
}

fn files(a: &Course, b: &Course) -> String {
    let mut paths = BTreeSet::new();
    paths.extend(a.files.keys().chain(b.files.keys()));
    let mut rows = Vec::new();
    for path in &paths {
        let [in_a, in_b] = [a, b].map(|course| course.files.get(*path));
        let word = |fate: Option<&Option<String>>| match fate {
            None => "untouched".to_owned(),
            Some(None) => "deleted".to_owned(),
            Some(Some(hash)) => format!("written ({hash:.7})"),
        };
        if in_a != in_b {
            rows.push(vec![(*path).clone(), word(in_a), word(in_b)]);
        }
    }
    let mut text =
        format!("Files changed: {} alike, {} not.", paths.len() - rows.len(), rows.len());
    if rows.len() > LISTED_FILES {
        text += &format!(" These are the first {LISTED_FILES}.");
    }
    if !rows.is_empty() {
        text += &format!("\n{}", table(&["File", "A", "B"], rows.into_iter().take(LISTED_FILES)));
    }
    text
}
