//! The words for one row of a story, which the tree and the page share.

use praisonai_state::event::{Denial, Outcome, Purpose, RunKind, RunQueued, ToolResult};
use praisonai_state::story::{Attempt, CallRow, Ending, Row, What};
use praisonai_state::ui::Spend;
use praisonai_state::words::{counted, dollars, excerpt, head, thousands};
use praisonai_state::{EventKind, Finish, Input, Part, Usage};

use crate::view::inspect::json_name;
use crate::view::report::setup::hook_run;
use crate::view::report::{item_name, notice_text};

const HEADLINE_CHARS: usize = 100;
const LINE_CHARS: usize = 160;
/// How many lines of a failure's output, or of those that a search has found, are shown.
const FEW_LINES: usize = 8;
/// A result of this many bytes is named as large, since it is paid for again at every step.
const LARGE_BYTES: usize = 10_000;

/// A row in words.
pub(super) struct Told {
    pub(super) headline: String,
    pub(super) details: Vec<Detail>,
    /// Whether other rows may be nested under it.
    pub(super) holds_others: bool,
}

/// A text that belongs to a row.
pub(super) struct Detail {
    pub(super) title: &'static str,
    pub(super) text: String,
    pub(super) shown: Shown,
}

/// How much of a detail the tree shows, unless it is to cut nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shown {
    Nothing,
    /// The start, on one line.
    Start,
    /// The first few lines.
    FirstLines,
    /// The last few, where a command says why it failed.
    LastLines,
}

fn cut(line: &str) -> String {
    match head(line, LINE_CHARS) {
        start if start.len() < line.len() => format!("{start}..."),
        whole => whole.to_owned(),
    }
}

impl Detail {
    pub(super) fn lines(&self, full: bool) -> Vec<String> {
        if full {
            let lines = self.text.lines().map(|line| format!("  {line}"));
            return std::iter::once(format!("{}:", self.title)).chain(lines).collect();
        }
        let lines = || self.text.lines().filter(|line| !line.trim().is_empty());
        let more = || {
            lines()
                .count()
                .checked_sub(FEW_LINES + 1)
                .map(|n| format!("({})", counted(n + 1, "more line")))
        };
        match self.shown {
            Shown::Nothing => Vec::new(),
            Shown::Start => vec![excerpt(&self.text, LINE_CHARS)],
            Shown::FirstLines => lines().take(FEW_LINES).map(cut).chain(more()).collect(),
            Shown::LastLines => {
                let skipped = lines().count().saturating_sub(FEW_LINES);
                more().into_iter().chain(lines().skip(skipped).map(cut)).collect()
            }
        }
    }

    /// The lines that have `wanted`, which is in lower case. A long one is cut around it.
    pub(super) fn lines_with(&self, wanted: &str, full: bool) -> Vec<String> {
        let mut found = Vec::new();
        for line in self.text.lines() {
            let lower = line.to_lowercase();
            let Some(at) = lower.find(wanted) else { continue };
            let skipped = lower[..at].chars().count().saturating_sub(LINE_CHARS / 2);
            found.push(match &line[head(line, skipped).len()..] {
                _ if full => line.to_owned(),
                rest if skipped > 0 => format!("...{}", cut(rest)),
                _ => cut(line),
            });
        }
        if !full && found.len() > FEW_LINES {
            let more = found.split_off(FEW_LINES).len();
            found.push(format!("({})", counted(more, "more line")));
        }
        found
    }
}

/// `840 ms`, `2.3 s`, `4 min 10 s`.
pub(super) fn duration(millis: u64) -> String {
    match millis {
        0..1000 => format!("{millis} ms"),
        1000..60_000 => format!("{:.1} s", millis as f64 / 1000.0),
        _ => format!("{} min {} s", millis / 60_000, millis / 1000 % 60),
    }
}

fn tokens(usage: Usage) -> String {
    let cached = match usage.cache_read {
        0 => String::new(),
        cached => format!(" ({} cached)", thousands(cached)),
    };
    format!("{} in{cached}, {} out", thousands(usage.input), thousands(usage.output))
}

/// `3 requests · 1,200 in, 40 out · $0.0100`.
pub(super) fn totals(spend: Spend) -> String {
    let mut text = counted(spend.sent as usize, "request");
    if spend.usage.total() > 0 {
        text += &format!(" · {}", tokens(spend.usage));
    }
    if spend.unpriced < spend.requests {
        let more = if spend.unpriced > 0 { " or more" } else { "" };
        text += &format!(" · {}{more}", dollars(spend.cost));
    }
    text
}

impl Told {
    pub(super) fn of(row: &Row) -> Self {
        let mut told = Self { headline: String::new(), details: Vec::new(), holds_others: false };
        match &row.what {
            What::Began { queued, input } => told.began(row, queued, input),
            What::Ended { ending, spend, failed_calls, output } => {
                told.ended(row, ending, *spend, output);
                if *failed_calls > 0 {
                    told.say(format!("{} failed or denied", counted(*failed_calls, "call")));
                }
            }
            What::Steered(input) => told.message("↳ steered:", input),
            What::Request(attempt) => told.request(row, attempt),
            What::Call(call) => told.call(row, call),
            What::Event(kind) => told.event(kind),
        }
        told
    }

    fn say(&mut self, part: impl AsRef<str>) {
        if !self.headline.is_empty() && !part.as_ref().is_empty() {
            self.headline += " · ";
        }
        self.headline += part.as_ref();
    }

    fn add(&mut self, title: &'static str, text: &str, shown: Shown) {
        if !text.trim().is_empty() {
            self.details.push(Detail { title, text: text.to_owned(), shown });
        }
    }

    fn message(&mut self, lead: &str, input: &Input) {
        let start = excerpt(input.shown(), HEADLINE_CHARS);
        if start != input.text {
            self.add("Message", &input.text, Shown::Nothing);
        }
        self.say(format!("{lead} {start}"));
        for attachment in &input.attachments {
            self.say(format!("with {}", excerpt(attachment.name(), HEADLINE_CHARS)));
            self.say(size_if_large(attachment.text()));
            self.add("Attached", attachment.text(), Shown::Nothing);
        }
    }

    fn began(&mut self, row: &Row, queued: &RunQueued, input: &Input) {
        self.holds_others = true;
        match (queued.kind, queued.purpose) {
            (RunKind::Turn, _) if queued.retry_of.is_some() => self.say("❯ (the last turn, again)"),
            (RunKind::Turn, _) => self.message("❯", input),
            (_, Some(Purpose::Summary)) => self.say("◆ a summary is written, for a compaction"),
            (RunKind::Task, _) => {
                self.message(&format!("◆ {}, in the background:", row.agent), input);
            }
            _ => self.message(&format!("◆ {}:", row.agent), input),
        }
        self.say(format!("run {}", row.run.as_ref().map_or("", |run| run.as_str())));
    }

    fn ended(&mut self, row: &Row, ending: &Ending, spend: Spend, output: &str) {
        let mut shown = Shown::LastLines;
        match ending {
            Ending::Completed => {
                self.say("✓ done");
                shown = Shown::Nothing;
            }
            Ending::Cancelled => self.say("⊘ cancelled"),
            Ending::Unfinished => self.say("… not ended when the events do"),
            Ending::Failed(failed) => {
                self.say("✗ failed");
                self.add("Error", &failed.error, Shown::FirstLines);
            }
        }
        self.add("Output", output, shown);
        self.say(duration(row.millis));
        if spend.sent > 0 {
            self.say(totals(spend));
        }
    }

    fn request(&mut self, row: &Row, attempt: &Attempt) {
        let Attempt { sent, first_token, reply, partial, retry } = attempt;
        let mark = if row.is_fault() && reply.is_some() || retry.is_some() { "✗ " } else { "" };
        self.say(format!("{mark}step {}", sent.step));
        if sent.attempt > 1 {
            self.headline += &format!(", attempt {}", sent.attempt);
        }
        self.say(&sent.model);
        if let Some(millis) = first_token {
            self.say(format!("first token {}", duration(*millis)));
        }
        self.say(duration(row.millis));
        self.add("Said so far", partial, Shown::Start);
        if let Some(retry) = retry {
            let wait = retry.at.0.saturating_sub(row.began.0 + row.millis);
            self.say(format!("retry {} of {} in {}", retry.number, retry.limit, duration(wait)));
            return self.add("Error", &retry.reason, Shown::FirstLines);
        }
        let Some(reply) = reply else { return self.say("no reply") };
        self.say(tokens(reply.usage));
        self.say(reply.cost.map(dollars).unwrap_or_default());
        match reply.finish {
            Finish::Complete | Finish::Silent => {}
            Finish::Length => self.say("cut off at the output limit"),
            Finish::Filtered => self.say("withheld by the provider"),
        }
        for part in &reply.parts {
            match part {
                Part::Text { text, .. } => self.add("Reply", text, Shown::Start),
                Part::Reasoning { text, .. } => self.add("Reasoning", text, Shown::Nothing),
                Part::Call(_) => {}
            }
        }
    }

    fn call(&mut self, row: &Row, call: &CallRow) {
        let mark = match call.result.as_ref().map(|result| result.outcome) {
            None => '⚙',
            Some(Outcome::Ok) => '✓',
            Some(Outcome::Error) => '✗',
            Some(Outcome::Denied | Outcome::NotRun | Outcome::Interrupted) => '⊘',
        };
        let arguments = call.call.arguments_in_words();
        // The target of a server's tool is its arguments, as JSON.
        let target = if call.target.starts_with('{') { &arguments } else { &call.target };
        self.say(
            format!("{mark} {} {}", call.call.name, excerpt(target, HEADLINE_CHARS)).trim_end(),
        );
        self.add("Arguments", &arguments, Shown::Nothing);
        let Some(result) = &call.result else {
            return self.say(if call.is_asking { "waits for an answer" } else { "no result yet" });
        };
        self.say(outcome(result));
        self.say(size_if_large(&result.content));
        self.say(duration(row.millis));
        if call.waited > 0 {
            self.say(format!("after {} of waiting for an answer", duration(call.waited)));
        }
        for blocked in &result.blocked {
            let restriction = json_name(blocked.restriction).replace('_', " ");
            self.say(format!("the sandbox stopped {} ({restriction})", blocked.target));
        }
        let mut hunks: String = result.diff.iter().flatten().map(ToString::to_string).collect();
        hunks.extend(result.patched.iter().map(|file| crate::view::diff::unified_text(&file.diff)));
        self.add("Diff", &hunks, Shown::Nothing);
        let has_failed = result.outcome == Outcome::Error;
        self.add(
            "Result",
            &result.content,
            if has_failed { Shown::LastLines } else { Shown::Nothing },
        );
    }

    fn event(&mut self, kind: &EventKind) {
        match kind {
            EventKind::CommandExecuted { input } => {
                self.holds_others = true;
                self.message("❯", &Input::new(input));
            }
            EventKind::ErrorOccurred { message } => self.remark("✗", message),
            EventKind::NoticeShown(notice) => self.remark("!", &notice_text(notice)),
            EventKind::HookRan(ran) => {
                self.say(format!("↳ hook {}", hook_run(ran)));
                self.add("From", &ran.origin, Shown::Nothing);
                if let Some(output) = &ran.output {
                    self.add("Output", &output.stdout, Shown::Nothing);
                    self.add("Errors", &output.stderr, Shown::Nothing);
                }
            }
            EventKind::Compacted(compaction) => {
                self.say("≡ compacted");
                if let Some(limit) = compaction.shorten_to {
                    self.say(format!("results are cut to {} characters", thousands(limit as u64)));
                }
                self.add("Summary", &compaction.summary, Shown::FirstLines);
                self.add("Kept", &compaction.kept.text(), Shown::Nothing);
            }
            EventKind::ItemsDropped { items } => {
                self.say("≡ dropped");
                items.iter().for_each(|item| self.say(item_name(&item.source)));
            }
            EventKind::TurnsUndone(undo) => {
                self.say(format!("↶ {} undone", counted(undo.count, "turn")));
                self.say(format!("{} put back", counted(undo.writes.changes.len(), "file")));
            }
            EventKind::TurnsRedone(_) => self.say("↷ redone"),
            EventKind::ModelChanged { model } => self.say(format!("the model is now {model}")),
            EventKind::EffortChanged { effort } => self.say(match effort {
                Some(effort) => format!("the effort is now {effort}"),
                None => "the effort is the usual one again".to_owned(),
            }),
            EventKind::RequestChanged { reason } => {
                self.say(format!("the request is changed, since {reason}"));
            }
            EventKind::QuirksLearnt { model, quirks } => {
                self.say(format!("learnt about {model}: {quirks}"));
            }
            EventKind::ModeChanged { mode } => self.say(format!("the mode is now {mode}")),
            EventKind::FactChanged(fact) | EventKind::FactWithdrawn(fact) => {
                self.say(format!("a note to the model: {}", fact.name));
                self.add("Note", &fact.text, Shown::Nothing);
            }
            EventKind::SessionForked { parent } => self.say(format!("forked here from {parent}")),
            other => self.say(other.name()),
        }
    }

    fn remark(&mut self, mark: &str, text: &str) {
        let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
        self.say(format!("{mark} {first}"));
        self.add("More", rest, Shown::FirstLines);
    }
}

fn size_if_large(text: &str) -> String {
    if text.len() < LARGE_BYTES {
        String::new()
    } else {
        format!("large: {} KB", thousands(text.len() as u64 / 1000))
    }
}

fn outcome(result: &ToolResult) -> String {
    match result {
        ToolResult { denial: Some(denial), .. } => match denial {
            Denial::Rule { pattern } => format!("denied by the rule `{pattern}`"),
            Denial::Hook { reason } => format!("denied by a hook: {}", excerpt(reason, 120)),
            Denial::ReadOnly => "denied, since the agent was read-only".to_owned(),
            Denial::RejectMode => "denied by the mode `reject`".to_owned(),
            Denial::Unattended => {
                "denied, since it needed approval and nobody could be asked".to_owned()
            }
            Denial::User { reason: None } => "denied by the user".to_owned(),
            Denial::User { reason: Some(reason) } => {
                format!("denied by the user: {}", excerpt(reason, HEADLINE_CHARS))
            }
        },
        ToolResult { timed_out: true, .. } => "timed out".to_owned(),
        ToolResult { signal: Some(signal), .. } => format!("killed by signal {signal}"),
        ToolResult { exit_code: Some(code), .. } => format!("exit {code}"),
        // The error itself follows, and a server's summary is the start of what it answered.
        ToolResult { outcome: Outcome::Error, .. } => "error".to_owned(),
        ToolResult { summary, .. } if summary.starts_with(['{', '[']) => {
            counted(result.content.len(), "byte")
        }
        ToolResult { summary, .. } => excerpt(summary, HEADLINE_CHARS),
    }
}
