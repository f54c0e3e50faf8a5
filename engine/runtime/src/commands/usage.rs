//! `/stats`, `/context`, `/compact` and `/profile`: what the session has used.

use praisonai_providers::PRICES_AS_OF;
use praisonai_state::event::{Level, Switch};
use praisonai_state::ui::Run;
use praisonai_state::words::{counted, thousands};

use super::Then;
use crate::run::budget;
use crate::supervisor::Supervisor;

fn panel(title: &str, rows: &[(&str, String)]) -> String {
    rows.iter().fold(title.to_owned(), |text, (label, value)| {
        format!("{text}\n  {:<16}{value}", format!("{label}:"))
    })
}

pub(super) fn stats(supervisor: &mut Supervisor, _: &str) -> Result<Then, String> {
    let ui = supervisor.journal.read(|state| state.ui.clone());
    let (spend, usage) = (ui.spend, ui.spend.usage);
    let with = |total: u64, parts: &[(u64, &str)]| {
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
    };
    let unpriced = counted(spend.unpriced as usize, "request");
    let cost = match spend.known_cost() {
        Some(cost) => format!(
            "{} (built-in prices are of {PRICES_AS_OF})",
            praisonai_state::words::dollars(cost)
        ),
        None if spend.unpriced == spend.requests => {
            "unknown (set the model's price under `models` in the config)".to_owned()
        }
        None => {
            format!("{}, and unknown for {unpriced}", praisonai_state::words::dollars(spend.cost))
        }
    };
    Ok(Then::Print(panel(
        "Session Statistics",
        &[
            ("Session", ui.session_id.to_string()),
            ("Model", ui.model.clone()),
            (
                "Requests",
                with(
                    spend.sent,
                    &[(
                        spend.sent.saturating_sub(spend.requests),
                        "unfinished, so not counted below",
                    )],
                ),
            ),
            (
                "Input tokens",
                with(
                    usage.input,
                    &[(usage.cache_read, "cached"), (usage.cache_write, "written to the cache")],
                ),
            ),
            ("Output tokens", with(usage.output, &[(usage.reasoning, "reasoning")])),
            ("Total tokens", thousands(usage.total())),
            ("Estimated cost", cost),
            ("History turns", ui.message_count.to_string()),
        ],
    )))
}

pub(super) fn context(_: &mut Supervisor, _: &str) -> Result<Then, String> {
    Ok(Then::job(|agent| async move {
        let window = agent.window(true).await?;
        let (parts, used, known) = agent
            .journal
            .read(|state| (state.main.breakdown(), state.main.tokens(), state.ui.window.is_some()));
        let share = |tokens: u64| {
            format!(
                "{:>9}",
                thousands((tokens as f64 * used as f64 / parts.total().max(1) as f64) as u64)
            )
        };
        let assumed = if known { "" } else { ", assumed" };
        let title = format!(
            "Context: about {} of {} tokens ({}%{assumed})",
            thousands(used),
            thousands(window),
            used * 100 / window
        );
        agent.notify(
            Level::Output,
            panel(
                &title,
                &[
                    ("System prompt", share(parts.system)),
                    ("Tools", share(parts.tools)),
                    ("Your messages", share(parts.user)),
                    ("Replies", share(parts.assistant)),
                    ("Tool results", share(parts.results)),
                    ("Summary, notes", share(parts.notes)),
                    ("Compacts at", format!("{:>9}", thousands(budget(window)))),
                ],
            ),
        );
        Ok(None)
    }))
}

pub(super) fn compact(_: &mut Supervisor, _: &str) -> Result<Then, String> {
    Ok(Then::job(|agent| async move { agent.compact_on_request().await.map(|()| None) }))
}

pub(super) fn profile(supervisor: &mut Supervisor, _: &str) -> Result<Then, String> {
    Ok(super::general::toggle(supervisor, Switch::Profile, "Profiling"))
}

/// Where a finished turn's time went, from the times of its events.
pub(crate) fn timings(run: &Run) -> String {
    let time = |milliseconds: u64| format!("{}ms", thousands(milliseconds));
    let total = run
        .ended_at
        .zip(run.started_at)
        .map_or(0, |(end, start)| end.since(start).as_millis() as u64);
    let timing = run.timing;
    panel(
        "─── Profiling ───",
        &[
            ("LLM call", time(timing.model)),
            ("Tools", time(timing.tools)),
            ("Waiting", time(timing.waiting)),
            ("Other", time(total.saturating_sub(timing.model + timing.tools + timing.waiting))),
            ("Total", time(total)),
            ("First token at", timing.first_token.map_or("none".to_owned(), time)),
        ],
    )
}
