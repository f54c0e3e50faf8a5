//! `praisonai doctor` and `praisonai config`: what is set up, and how to mend what is not.

use std::process::ExitCode;

use praisonai_frontends::view::inspect;
use praisonai_state::words::{counted, nearest};
use praisonai_workspace::shell::has_sandbox;
use serde_json::{Value, json};

use crate::cli::console;
use praisonai::{Builder, LoadedConfig};

enum Finding {
    Good(String),
    /// Something is missing, and the agent works all the same.
    Note(String),
    Bad(String),
}

use Finding::{Bad, Good, Note};

pub fn config(as_json: bool, config: &LoadedConfig) -> anyhow::Result<ExitCode> {
    for warning in &config.warnings() {
        console::note(&format!("Warning: {warning}"));
    }
    let mut entries = config.listing();
    for entry in
        entries.iter_mut().filter(|entry| entry.key() == "agent.model" && entry.value.is_null())
    {
        entry.value = config.model().into();
    }
    let password = regex::Regex::new(r"(://[^/:@]*:)[^/]*@")?;
    for entry in &mut entries {
        let of_server =
            entry.value.as_object_mut().filter(|_| entry.path[0] == "mcp").into_iter().flatten();
        for (_, value) in
            of_server.filter(|(key, _)| ["env", "environment", "headers"].contains(&key.as_str()))
        {
            *value = "***".into();
        }
        if let Value::String(text) = &mut entry.value {
            *text = password.replace(text, "$1***@").into_owned();
        }
    }
    if as_json {
        let keys: Value = entries
            .into_iter()
            .map(|entry| (entry.key(), json!({"value": entry.value, "source": entry.source})))
            .collect();
        console::say_json(&keys)?;
    } else {
        let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let rows = entries
            .iter()
            .map(|entry| vec![entry.key(), shown(&entry.value), entry.source.clone()]);
        console::say(&inspect::table(&["Key", "Value", "From"], rows))?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn doctor(config: &LoadedConfig) -> anyhow::Result<ExitCode> {
    let mut findings: Vec<_> =
        config.warnings().into_iter().map(|warning| ("Config".to_owned(), Note(warning))).collect();
    findings.extend(
        provider(config)?.into_iter().map(|(subject, finding)| (subject.to_owned(), finding)),
    );
    findings.push((
        "Store".to_owned(),
        store(config).unwrap_or_else(|error| {
            Bad(format!("{error:#}. Mend that, or set PRAISONAI_HOME to another folder."))
        }),
    ));
    let sandbox = if has_sandbox() {
        Good("Landlock".to_owned())
    } else {
        Note("none: auto mode cannot confine commands. It needs Linux 5.13.".to_owned())
    };
    findings.push(("Sandbox".to_owned(), sandbox));
    for check in Builder::new(config.clone()).effects()?.workspace.servers.check() {
        let finding = match check.program {
            Ok(program) => Good(format!("{program} starts")),
            Err(why) if why.is_withheld() => {
                Note(format!("{why}. Until then tree-sitter stands in."))
            }
            Err(why) => Note(format!(
                "{why}. Install one, or name it under lsp.servers. Until then tree-sitter stands in."
            )),
        };
        findings.push((format!("LSP {}", check.language), finding));
    }
    for (subject, finding) in &findings {
        let (mark, text) = match finding {
            Good(text) => ('✓', text),
            Note(text) => ('!', text),
            Bad(text) => ('✗', text),
        };
        console::say(&format!(
            "{mark} {subject:<15} {}",
            text.replace('\n', &format!("\n{:18}", ""))
        ))?;
    }
    Ok(u8::from(findings.iter().any(|(_, finding)| matches!(finding, Bad(_)))).into())
}

fn provider(config: &LoadedConfig) -> anyhow::Result<Vec<(&'static str, Finding)>> {
    let (provider, model) = (config.provider(), config.model());
    let route = match provider.routes().resolve(&model) {
        Ok(route) => route,
        Err(error) => return Ok(vec![("Key", Bad(error.message))]),
    };
    let key = Good(
        route
            .key_variable
            .map_or("none is set, and a local server needs none".to_owned(), |name| {
                format!("{name} is set")
            }),
    );
    let endpoint = Good(format!("{} answers, as {}", route.origin(), route.api.name()));
    Ok(match crate::cli::block_on(provider.list_models(&route))? {
        Err(error) if error.key_variable.is_some() => {
            vec![("Key", Bad(error.message))]
        }
        Err(error) if error.status == Some(404) => {
            vec![
                ("Key", key),
                (
                    "Endpoint",
                    Note(format!(
                        "{} lists no models, so {model} cannot be checked. If requests fail too, check that the base URL ends in /v1.",
                        route.origin()
                    )),
                ),
            ]
        }
        Err(error) => vec![("Key", key), ("Endpoint", Bad(error.message))],
        Ok(offers) => {
            let names: Vec<_> = offers.iter().map(|offer| offer.name.as_str()).collect();
            let is_listed = names.iter().any(|name| {
                name.strip_prefix(&route.model)
                    .is_some_and(|rest| ["", ":latest"].contains(&rest) || rest.starts_with("-20"))
            });
            let finding = match nearest(&route.model, names.iter().copied())
                .or(names.first().copied())
            {
                _ if is_listed => Good(model),
                Some(other) => Bad(format!(
                    "{} is not among the server's {}. Pass --model with one that is, such as {other}.",
                    route.model,
                    counted(names.len(), "model")
                )),
                None => {
                    Bad(format!("the server has no models. Load or pull {} there.", route.model))
                }
            };
            vec![("Key", key), ("Endpoint", endpoint), ("Model", finding)]
        }
    })
}

fn store(config: &LoadedConfig) -> anyhow::Result<Finding> {
    let home = config.environment().home()?;
    let probe = home.join("sessions").join(format!(".probe-{}", std::process::id()));
    let written = praisonai_workspace::write_private(&probe, b"probe")
        .and_then(|()| std::fs::remove_file(&probe));
    written.map_err(|error| anyhow::anyhow!("{} cannot be written: {error}", home.display()))?;
    let listing = config.environment().sessions()?.list(None, usize::MAX)?;
    let summary =
        format!("{} holds {}", home.display(), counted(listing.sessions.len(), "session"));
    let problems: String = listing.unreadable.iter().map(|error| format!("\n{error}")).collect();
    Ok(if problems.is_empty() {
        Good(summary)
    } else {
        Note(format!(
            "{summary}, and some that cannot be read. Move those away, or delete them.{problems}"
        ))
    })
}
