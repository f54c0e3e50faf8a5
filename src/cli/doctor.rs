//! `praisonai doctor`: what is set up, and how to fix what is not.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use praisonai::config::{Problem, Setup};
use praisonai::state::words::{counted, nearest};
use praisonai::{Builder, Environment, LoadedConfig};
use praisonai_frontends::view::sandbox_level_name;
use praisonai_providers::{ListedModel, Route};
use praisonai_workspace::sandbox;

use self::Finding::{Bad, Good, Note};
use super::flags::Flags;
use super::{block_on, console};

enum Finding {
    Good(String),
    /// Something is missing, and the agent works all the same.
    Note(String),
    Bad(String),
}

/// Each subject that was checked, with what was found.
#[derive(Default)]
struct Report(Vec<(String, Finding)>);

impl Report {
    fn add(&mut self, subject: &str, finding: Finding) {
        self.0.push((subject.to_owned(), finding));
    }

    fn print(&self) -> std::io::Result<()> {
        let indented_line = format!("\n{:18}", "");
        for (subject, finding) in &self.0 {
            let (mark, text) = match finding {
                Good(text) => ('✓', text),
                Note(text) => ('!', text),
                Bad(text) => ('✗', text),
            };
            console::say(&format!("{mark} {subject:<15} {}", text.replace('\n', &indented_line)))?;
        }
        Ok(())
    }

    fn has_fault(&self) -> bool {
        self.0.iter().any(|(_, finding)| matches!(finding, Bad(_)))
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Read every file of the setup, and exit with 1 if any is broken or ignored
    #[arg(long)]
    strict: bool,
    /// Reach no server and start no program, so that no key is needed
    #[arg(long)]
    offline: bool,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> anyhow::Result<ExitCode> {
    let mut report = Report::default();
    if arguments.strict || arguments.offline {
        check_setup(arguments, environment, &mut report)?;
    }
    if !arguments.offline {
        match arguments.flags.load(environment) {
            Ok(config) => check_launch(&config, !arguments.strict, &mut report)?,
            // The lint has named the fault.
            Err(_) if report.has_fault() => {}
            Err(error) => return Err(error.into()),
        }
    } else if !arguments.strict
        && let Ok(config) = arguments.flags.load(environment)
    {
        // The lint has named whatever keeps this from being listed.
        list_setup(&config, &mut report).ok();
    }
    // A reader that stops early must not turn a failure into a pass.
    report.print().ok();
    Ok(console::exit_code(!report.has_fault()))
}

fn check_setup(
    arguments: &Arguments,
    environment: &Environment,
    report: &mut Report,
) -> anyhow::Result<()> {
    let named = arguments
        .flags
        .workspace
        .as_deref()
        .or(environment.get("PRAISONAI_WORKSPACE").map(Path::new));
    let named = named.unwrap_or(Path::new("."));
    let workspace = named.canonicalize().with_context(|| named.display().to_string())?;
    let top = praisonai_workspace::project_of(&workspace);
    let folder = workspace.strip_prefix(top)?;
    let problems = Setup::lint(top, environment)?;
    if problems.is_empty() {
        let parts = counted(Setup::of_project(top, folder)?.parts().len(), "part");
        report.add(
            "Setup",
            Good(format!("the project has {parts}, and nothing is broken or ignored")),
        );
    }
    for Problem { text, .. } in problems {
        report.add("Setup", if arguments.strict { Bad(text) } else { Note(text) });
    }
    Ok(())
}

/// Lists all that a launch would have, and all that was found and is not honoured.
fn list_setup(config: &LoadedConfig, report: &mut Report) -> anyhow::Result<()> {
    let setup = Setup::of(config.clone())?;
    let inventory = setup.inventory();
    for kind in inventory.chunk_by(|one, next| one.0 == next.0) {
        let lines: Vec<_> = kind.iter().map(|(_, line)| line.as_str()).collect();
        report.add(kind[0].0, Good(lines.join("\n")));
    }
    for Problem { text, .. } in setup.problems() {
        let text = setup.relative(&text);
        let is_told = |(_, finding): &(String, Finding)| matches!(finding, Note(told) | Bad(told) if told.ends_with(&text) || setup.relative(told) == text);
        if !report.0.iter().any(is_told) {
            report.add("Setup", Note(text));
        }
    }
    Ok(())
}

/// Checks all that a launch needs from this machine and beyond.
fn check_launch(
    config: &LoadedConfig,
    shows_warnings: bool,
    report: &mut Report,
) -> anyhow::Result<()> {
    if shows_warnings {
        for warning in config.warnings() {
            report.add("Config", Note(warning));
        }
    }
    list_setup(config, report)?;
    check_provider(config, report)?;
    match check_store(config.environment()) {
        Ok(finding) => report.add("Store", finding),
        Err(error) => {
            let advice = "Fix that, or set PRAISONAI_HOME to another folder.";
            report.add("Store", Bad(format!("{}. {advice}", console::describe(&error))));
        }
    }
    report.add("Sandbox", check_sandbox());
    for check in Builder::new(config.clone()).effects()?.workspace.servers.check() {
        let fallback = "Until then tree-sitter stands in.";
        let finding = match check.program {
            Ok(program) => Good(format!("{program} starts")),
            Err(reason) if reason.is_withheld() => Note(format!("{reason}. {fallback}")),
            Err(reason) => {
                Note(format!("{reason}. Install one, or name it under lsp.servers. {fallback}"))
            }
        };
        report.add(&format!("LSP {}", check.language), finding);
    }
    Ok(())
}

/// Checks the key, the endpoint and the model in turn, as far as each allows a check of the next.
fn check_provider(config: &LoadedConfig, report: &mut Report) -> std::io::Result<()> {
    let model = config.model();
    let route = match config.provider().routes().resolve(&model) {
        Ok(route) => route,
        Err(error) => {
            report.add("Key", Bad(error.to_string()));
            return Ok(());
        }
    };
    let provider = config.provider();
    // A cloud has no list of a customer's models, so it is asked for a few words.
    let listed = if route.lists_models {
        block_on(provider.list_models(&route))?
    } else {
        block_on(provider.try_out(&route))?
            .map(|()| vec![ListedModel { name: route.model.clone(), window: None }])
    };
    if let Err(error) = &listed
        && error.is_about_key
    {
        report.add("Key", Bad(error.to_string()));
        return Ok(());
    }
    let key = match &route.key_source {
        Some(source) if source.contains(char::is_lowercase) => format!("from {source}"),
        Some(variable) => format!("{variable} is set"),
        None => "none is set, and a local server needs none".to_owned(),
    };
    report.add("Key", Good(key));

    let origin = route.origin();
    match listed {
        Ok(listed) => {
            report.add("Endpoint", Good(format!("{origin} answers, as {}", route.api.name())));
            report.add("Model", check_model(model, &route, &listed));
        }
        Err(error) if error.status == Some(404) && route.lists_models => {
            let advice = "If requests fail too, check that the base URL ends in /v1.";
            let text = format!("{origin} lists no models, so {model} cannot be checked. {advice}");
            report.add("Endpoint", Note(text));
        }
        Err(error) => report.add("Endpoint", Bad(error.to_string())),
    }
    Ok(())
}

fn check_model(model: String, route: &Route, listed: &[ListedModel]) -> Finding {
    let wanted = &route.model;
    let names: Vec<_> = listed.iter().map(|model| model.name.as_str()).collect();
    if names.iter().any(|listed| is_same_model(listed, wanted)) {
        return Good(model);
    }
    let Some(other) = nearest(wanted, names.iter().copied()).or(names.first().copied()) else {
        return Bad(format!("the server has no models. Load or pull {wanted} there."));
    };
    let count = counted(names.len(), "model");
    Bad(format!(
        "{wanted} is not among the server's {count}. Pass --model with one that is, such as {other}."
    ))
}

/// A server may list a model with a tag or a date after its name.
fn is_same_model(listed: &str, wanted: &str) -> bool {
    let Some(rest) = listed.strip_prefix(wanted) else { return false };
    rest.is_empty() || rest == ":latest" || rest.starts_with("-20")
}

fn check_store(environment: &Environment) -> anyhow::Result<Finding> {
    let home = environment.home()?;
    let probe = home.join("sessions").join(format!(".probe-{}", std::process::id()));
    praisonai_workspace::write_private(&probe, b"probe")
        .and_then(|()| std::fs::remove_file(&probe))
        .with_context(|| format!("{} cannot be written", home.display()))?;
    let store = environment.sessions()?;
    let mut ids = store.ids()?;
    ids.sort_unstable();
    let errors: Vec<_> = ids.iter().filter_map(|id| store.verify(id).err()).collect();
    let mut text =
        format!("{} holds {}", home.display(), counted(ids.len() - errors.len(), "session"));
    if errors.is_empty() {
        return Ok(Good(text));
    }
    text += ", and some that cannot be used.";
    for error in &errors {
        text += &format!("\n{error}");
    }
    Ok(Note(text))
}

fn check_sandbox() -> Finding {
    match sandbox::level() {
        Some(level) => Good(sandbox_level_name(level).to_owned()),
        None => Note(
            "none, so auto mode asks before commands. It needs macOS, or Linux 5.14 with Landlock and seccomp. `--debug` says what failed."
                .to_owned(),
        ),
    }
}
