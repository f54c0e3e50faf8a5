//! What `tui trace` makes of a whole log: its cost, a page to share, or one request.

use std::path::Path;

use anyhow::bail;
use praisonai::LoadedConfig;
use praisonai::state::story::Ledger;
use praisonai::state::{Event, EventKind};
use praisonai_frontends::view::spending_text;
use praisonai_frontends::view::trace::Page;
use praisonai_log::Log;
use praisonai_providers::Request;
use praisonai_runtime::sessions::Export;

use crate::cli::console;
use crate::cli::sanitise::{Sanitiser, each_event};
use crate::cli::tui::lookup::state_at;

const LISTED_CHARGES: usize = 15;

pub(super) fn print_cost(log: &Log, full: bool, json: bool) -> anyhow::Result<()> {
    let mut ledger = Ledger::default();
    for event in log.events(0) {
        ledger.add(&event?);
    }
    let spending = ledger.finish();
    if json {
        return Ok(console::say(&praisonai_frontends::view::json(&serde_json::to_string(
            &spending,
        )?))?);
    }
    Ok(console::say(&spending_text(&spending, if full { usize::MAX } else { LISTED_CHARGES }))?)
}

/// It replaces an earlier page, and no other file.
pub(super) fn write_page(
    log: &Log,
    path: &Path,
    sanitise: bool,
    config: &LoadedConfig,
) -> anyhow::Result<()> {
    let mut page = Page::default();
    each_event(log, sanitise, &mut |event| page.add(event))?;
    // The log may be from a launch that did not know the key.
    let secrets = config.secrets();
    let sanitiser = Sanitiser::new(&log.summary()?.workspace, config.environment())?;
    let html = page.finish(&|text| {
        let text = secrets.redact(text);
        if sanitise { sanitiser.clean(&text) } else { text.into_owned() }
    });
    if path.is_file() && !Page::is_page(&std::fs::read(path)?) {
        bail!("{} exists, and is no earlier page. Name another file", path.display());
    }
    Export::write(&html, path, true)?;
    let holds = if sanitise {
        "the messages and the calls' arguments"
    } else {
        "all that was read, run and said. --sanitise leaves out results"
    };
    console::note(&format!("Wrote {}. It holds {holds}.", path.display()));
    Ok(())
}

/// The request is made again from the log, by the code that made it.
pub(super) fn request(log: &Log, seq: u64) -> anyhow::Result<serde_json::Value> {
    let state = state_at(log, seq)?;
    let Some(Event { kind: EventKind::RequestSent(sent), run_id: Some(run), .. }) =
        log.read(seq - 1, 1)?.pop()
    else {
        bail!("Event {seq} is not a request. `--type request_sent` lists those that are");
    };
    if state.conversation(&run).prompt().is_none() {
        bail!(
            "The request at event {seq} cannot be rebuilt: the events lack the prompt that it began with"
        );
    }
    let next = log.events(seq).flatten().find(|event| event.run_id.as_ref() == Some(&run));
    let encoding = match next.map(|event| event.kind) {
        Some(EventKind::RequestEncoded { encoding }) => Some(encoding),
        _ => None,
    };
    if encoding.is_none() {
        console::note(
            "No server answered this request, so it is shown in the form of Chat Completions.",
        );
    }
    let request =
        Request::of(state.conversation(&run), log.id().clone(), sent.model, sent.parameters);
    Ok(request.body(encoding.as_ref()))
}
