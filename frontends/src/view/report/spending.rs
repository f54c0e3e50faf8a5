//! Where the money went, and what takes up room in the context.

use praisonai_state::story::{BreakCause, CacheBreak, Charge, Spending};
use praisonai_state::words::{counted, dollars, thousands};
use praisonai_state::{Droppable, Source, SourceKind};

/// What an item is called, wherever it is listed.
pub(crate) fn item_name(source: &Source) -> String {
    let Source { kind, tool, name } = source;
    match kind {
        SourceKind::System => "the system prompt".to_owned(),
        SourceKind::Tools => "the list of tools".to_owned(),
        SourceKind::Message => format!("the message \"{name}\""),
        SourceKind::Attachment => format!("the attachment {name}"),
        SourceKind::Note => format!("the note `{name}`"),
        SourceKind::Reply => "the model's earlier words".to_owned(),
        SourceKind::Arguments | SourceKind::Result => {
            format!("{tool} {name}").trim_end().to_owned()
        }
        SourceKind::Output => "the model's output".to_owned(),
        SourceKind::Unknown => "what came before the events in this file".to_owned(),
        SourceKind::Imported => "what it had cost before its import".to_owned(),
    }
}

/// The text of `tui trace --cost`, with up to `limit` rows in each list.
pub fn spending_text(spending: &Spending, limit: usize) -> String {
    let Spending { spend, items, tools, breaks } = spending;
    let usage = spend.usage;
    if items.is_empty() {
        return "The provider has reported no use of tokens.".to_owned();
    }
    let is_priced = spend.cost > 0.0;
    let whole = if is_priced { spend.cost } else { usage.total() as f64 };
    let part = |charge: &Charge| if is_priced { charge.cost } else { charge.tokens };
    let amount = |part: f64| {
        if is_priced { dollars(part) } else { format!("{} tokens", thousands(part.round() as u64)) }
    };
    let row = |part: f64, what: &str| {
        format!("\n  {:>3.0}%  {what}: ~{}", 100.0 * part / whole, amount(part))
    };

    let mut text = format!("{} in {}", amount(whole), counted(spend.requests as usize, "request"));
    if spend.unpriced > 0 {
        text += &format!(", and no price is known for {}", thousands(spend.unpriced));
    }
    text += ". The total is as reported, and the shares (~) are estimates.";
    let mut listed = 0.0;
    for item in items.iter().take(limit) {
        text += &row(part(item), &describe(item));
        listed += part(item);
    }
    if whole - listed > whole * 1e-9 {
        text += &row(whole - listed, "all else");
    }
    if !tools.is_empty() {
        text += "\nBy tool";
    }
    for tool in tools.iter().take(limit) {
        text += &row(
            part(tool),
            &format!("{}, {}", tool.source.tool, counted(tool.times as usize, "call")),
        );
    }
    let rate = 100.0 * usage.cache_read as f64 / usage.input.max(1) as f64;
    text += &format!("\nCache: {rate:.0}% of {} input tokens were hits", thousands(usage.input));
    text.extend(breaks.iter().map(describe_break));
    text
}

fn describe(item: &Charge) -> String {
    let mut text = item_name(&item.source);
    if let Some((step, seq)) = item.made_at {
        text += &format!(", at step {step} (event {seq})");
    }
    match item.times {
        0 => text,
        1 => text + ", went out once",
        times => text + &format!(", went out {} times", thousands(times)),
    }
}

fn describe_break(broken: &CacheBreak) -> String {
    let cause = match broken.cause {
        BreakCause::Compaction => "a compaction",
        BreakCause::Drop => "/drop",
        BreakCause::Undo => "an undo",
        BreakCause::Tools => "a change of the tools",
        BreakCause::Model => "a change of the model",
        BreakCause::Pause => "a pause of over 5 minutes",
        BreakCause::Provider => "the provider, though the request began as before",
    };
    let price = broken.cost.map(|cost| format!(": ~{}", dollars(cost))).unwrap_or_default();
    format!(
        "\n  Broken at event {} by {cause}. {} tokens missed it{price}",
        broken.seq,
        thousands(broken.tokens)
    )
}

/// The list under `/context`.
pub(super) fn droppable(items: &[Droppable]) -> String {
    let mut text = String::new();
    if !items.is_empty() {
        text += "\nThe largest items. /drop N replaces one with a short note:";
    }
    for (index, item) in items.iter().enumerate() {
        text += &format!(
            "\n  {:>2}. {:>9}  {}",
            index + 1,
            thousands(item.tokens),
            item_name(&item.source)
        );
    }
    text
}

pub(super) fn dropped(items: &[Droppable]) -> String {
    let line = |item: &Droppable| {
        format!("✓ Dropped {}, about {} tokens.\n", item_name(&item.source), thousands(item.tokens))
    };
    items.iter().map(line).collect::<String>() + "/undo takes that back."
}
