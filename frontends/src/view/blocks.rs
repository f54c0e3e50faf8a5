//! How each kind of block looks.

use praisonai_state::event::{Level, Notice, Outcome};
use praisonai_state::ui::{Run, ToolBlock};
use praisonai_state::words::{counted, excerpt};
use praisonai_state::{Attachment, Input};

use super::line::{Line, Tone};

pub(crate) const PROMPT: &str = crate::Preferences::DEFAULT_PROMPT;
const TARGET_CHARS: usize = 100;
const DIFF_LINES: usize = 20;
pub(crate) const OUTPUT_LINES: usize = 4;

/// What the user typed, behind the prompt.
pub(crate) fn typed(text: &str) -> Vec<Line> {
    let lead = |index| Line::new(Tone::Accent, if index == 0 { PROMPT } else { "  " });
    text.lines().enumerate().map(|(index, line)| lead(index).and(Tone::Strong, line)).collect()
}

pub(crate) fn attachments(input: &Input) -> impl Iterator<Item = Line> {
    input.attachments.iter().map(|attachment| match attachment {
        Attachment::Image { name, .. } => {
            Line::new(Tone::Dim, &format!("🖼 Included: {name} (image)"))
        }
        Attachment::Listing { name, items, .. } => {
            Line::new(Tone::Dim, &format!("📁 Listed: {name} ({})", counted(*items, "item")))
        }
        Attachment::Shell { command, .. } => Line::new(
            Tone::Dim,
            &format!("📄 Included: the output of {}", excerpt(command, TARGET_CHARS)),
        ),
        Attachment::Text { name, content } => Line::new(
            Tone::Dim,
            &format!("📄 Included: {name} ({})", counted(content.chars().count(), "char")),
        ),
    })
}

pub(crate) fn notice(notice: &Notice) -> Vec<Line> {
    let text = super::notice_text(notice);
    match notice.level {
        Level::Output => text.lines().map(hanging).collect(),
        Level::Verbatim => Line::many(Tone::Plain, &text).collect(),
        Level::Diff => super::diff::coloured(&text).collect(),
        Level::Info => Line::many(Tone::Dim, &text).map(prose).collect(),
        Level::Warning => Line::many(Tone::Warning, &text).map(prose).collect(),
        Level::Error => Line::many(Tone::Bad, &format!("Error: {text}")).map(prose).collect(),
    }
}

/// Breaks between words. An indented line is an item of a list, so its later rows stand further in.
fn hanging(text: &str) -> Line {
    let indent = text.len() - text.trim_start_matches(' ').len();
    Line { hang: Some(if indent == 0 { 0 } else { indent + 2 }), ..Line::new(Tone::Plain, text) }
}

/// A call on one line: its tool, its target and how it went.
pub(crate) fn tool(tool: &ToolBlock) -> Line {
    let (tone, mark) = match tool.result.as_ref().map(|result| result.outcome) {
        None => (Tone::Accent, "⚙ "),
        Some(Outcome::Ok) => (Tone::Good, "✓ "),
        Some(Outcome::Error) => (Tone::Bad, "✗ "),
        Some(Outcome::Denied | Outcome::NotRun | Outcome::Interrupted) => (Tone::Warning, "⊘ "),
    };
    let mut line = Line::new(tone, mark).and(Tone::Strong, &excerpt(&tool.tool, TARGET_CHARS));
    if !tool.target.is_empty() {
        line.push(Tone::Plain, &format!(" {}", excerpt(&tool.target, TARGET_CHARS)));
    }
    if let Some(result) = &tool.result {
        line.push(Tone::Dim, &format!(" · {}", result.summary));
    }
    Line { hang: Some(2), ..line }
}

pub(crate) fn prose(line: Line) -> Line {
    Line { hang: Some(0), ..line }
}

/// What stands under a finished call: the start of its diff, or the end of a command's output.
pub(crate) fn details(tool: &ToolBlock, columns: usize) -> Vec<Line> {
    let Some(result) = &tool.result else { return Vec::new() };
    let folded = |count: usize| {
        (count > 0).then(|| {
            Line::new(
                Tone::Dim,
                &format!("  … {} (Ctrl-O or /expand)", counted(count, "more line")),
            )
        })
    };
    if let Some(diff) = &result.diff {
        let mut lines = super::diff::numbered(diff).into_iter();
        let shown: Vec<_> =
            lines.by_ref().take(DIFF_LINES).map(|line| line.fitted(columns)).collect();
        return shown.into_iter().chain(folded(lines.count())).collect();
    }
    let lines: Vec<_> = result.content.lines().take(result.printed.unwrap_or(0)).collect();
    let hidden = lines.len().saturating_sub(OUTPUT_LINES);
    let shown = lines[hidden..].iter().map(|line| output_row(line, columns));
    folded(hidden).into_iter().chain(shown).collect()
}

/// A line of a command's output, under its call.
pub(crate) fn output_row(line: &str, columns: usize) -> Line {
    Line::new(Tone::Dim, &format!("  {line}")).fitted(columns)
}

/// The line that ends a turn in verbose mode.
pub(crate) fn completion(number: u64, run: &Run) -> Line {
    let seconds =
        run.ended_at.zip(run.started_at).map_or(0.0, |(end, start)| end.since(start).as_secs_f64());
    let words = run.output().to_string().split_whitespace().count();
    Line::new(
        Tone::Dim,
        &format!("─── Task #{number} completed ({seconds:.1}s, {words} words) ───"),
    )
}
