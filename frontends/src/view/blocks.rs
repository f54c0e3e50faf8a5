//! How each kind of block looks.

use praisonai_state::event::{Level, Notice, Outcome};
use praisonai_state::ui::ToolBlock;
use praisonai_state::words::{counted, excerpt};
use praisonai_state::{Attachment, Input};

use super::line::{Line, Tone};

pub(crate) const PROMPT: &str = "❯ ";
const TARGET_CHARS: usize = 100;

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
    match notice.level {
        Level::Output => Line::many(Tone::Plain, &notice.text).collect(),
        Level::Diff => super::approval::diff(&notice.text, "").collect(),
        Level::Info => Line::many(Tone::Dim, &notice.text).collect(),
        Level::Warning => Line::many(Tone::Warning, &notice.text).collect(),
        Level::Error => Line::many(Tone::Bad, &format!("Error: {}", notice.text)).collect(),
    }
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
    line
}
