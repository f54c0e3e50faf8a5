//! What a session has used: tokens, money, the model's window and time.

use praisonai_state::report::{Compaction, ContextUsage, Stats};
use praisonai_state::ui::Timing;
use praisonai_state::words::{counted, dollars, thousands};

fn panel(title: &str, rows: &[(&str, String)]) -> String {
    let mut text = title.to_owned();
    for (label, value) in rows {
        text += &format!("\n  {:<16}{value}", format!("{label}:"));
    }
    text
}

/// A total, followed by those of its parts that are not zero.
fn with_parts(total: u64, parts: &[(u64, &str)]) -> String {
    let parts: Vec<_> = parts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{} {what}", thousands(*count)))
        .collect();
    if parts.is_empty() {
        thousands(total)
    } else {
        format!("{} ({})", thousands(total), parts.join(", "))
    }
}

fn cost(stats: &Stats) -> String {
    let spend = &stats.spend;
    if spend.unpriced == 0 {
        format!("{} (built-in prices are of {})", dollars(spend.cost), stats.prices_as_of)
    } else if spend.unpriced == spend.requests {
        "unknown (set the model's price under `models` in the config)".to_owned()
    } else {
        let unpriced = counted(spend.unpriced as usize, "request");
        format!("{}, and unknown for {unpriced}", dollars(spend.cost))
    }
}

pub(super) fn stats(stats: &Stats) -> String {
    let spend = &stats.spend;
    let usage = &spend.usage;
    let unfinished = spend.sent.saturating_sub(spend.requests);
    let cached = [(usage.cache_read, "cached"), (usage.cache_write, "written to the cache")];
    let rows = [
        ("Session", stats.session_id.to_string()),
        ("Model", stats.model.clone()),
        ("Requests", with_parts(spend.sent, &[(unfinished, "unfinished, so not counted below")])),
        ("Input tokens", with_parts(usage.input, &cached)),
        ("Output tokens", with_parts(usage.output, &[(usage.reasoning, "reasoning")])),
        ("Total tokens", thousands(usage.total())),
        ("Estimated cost", cost(stats)),
        ("History turns", stats.message_count.to_string()),
    ];
    panel("Session Statistics", &rows)
}

pub(super) fn context(context: &ContextUsage) -> String {
    let ContextUsage { used, window, parts, .. } = *context;
    let percent = used * 100 / window.max(1);
    let assumed = if context.assumed { ", assumed" } else { "" };
    let title = format!(
        "Context: about {} of {} tokens ({percent}%{assumed})",
        thousands(used),
        thousands(window)
    );
    let rows = [
        ("System prompt", parts.system),
        ("Tools", parts.tools),
        ("Your messages", parts.user),
        ("Replies", parts.assistant),
        ("Tool results", parts.results),
        ("Summary, notes", parts.notes),
        ("Compacts at", context.compacts_at),
    ];
    panel(&title, &rows.map(|(label, tokens)| (label, format!("{:>9}", thousands(tokens)))))
}

pub(super) fn compaction(compaction: &Compaction) -> String {
    format!(
        "Compacted context: {} → {} tokens ({} → {} messages)",
        thousands(compaction.tokens_before),
        thousands(compaction.tokens_after),
        compaction.messages_before,
        compaction.messages_after
    )
}

pub(super) fn timings(timing: &Timing, total: u64) -> String {
    let time = |milliseconds: u64| format!("{}ms", thousands(milliseconds));
    let other = total.saturating_sub(timing.model + timing.tools + timing.waiting);
    let rows = [
        ("LLM call", time(timing.model)),
        ("Tools", time(timing.tools)),
        ("Waiting", time(timing.waiting)),
        ("Other", time(other)),
        ("Total", time(total)),
        ("First token at", timing.first_token.map_or("none".to_owned(), time)),
    ];
    panel("─── Profiling ───", &rows)
}
