//! `praisonai login` and `logout`, and the offer that a first launch makes.

mod menu;
mod secret;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use praisonai::config::Logins;
use praisonai::{Environment, LoadedConfig};
use praisonai_providers::{Admits, ErrorKind, Route, Vendor, is_local_server, local_servers};

use self::menu::Chosen;
use super::{block_on, console};

pub fn log_in(provider: Option<&str>, config: &LoadedConfig) -> anyhow::Result<ExitCode> {
    let chosen = match provider {
        Some(name) => named(name, config)?,
        None if io::stdin().is_terminal() => {
            menu::choose(config, "cancel")?.context("No provider was chosen.")?
        }
        // A key in a pipe could be anyone's, and must not be tried on a guess.
        None => {
            bail!("Name the provider whose key this is, as in: praisonai login anthropic < key.txt")
        }
    };
    set_up(chosen, config)?;
    Ok(ExitCode::SUCCESS)
}

/// Offers the providers to a person who has set up none, and says whether one is now.
pub fn offer(config: &LoadedConfig) -> anyhow::Result<bool> {
    let routes = config.provider().routes();
    let has_chosen = routes.has_provider()
        || config.values().agent.model.is_some()
        || config.values().agent.provider.is_some();
    if has_chosen || !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Ok(false);
    }
    console::note("Welcome to praisonai. It needs a model to work with.\n");
    while let Some(chosen) = menu::choose(config, "go on without one")? {
        match set_up(chosen, config) {
            Ok(()) => return Ok(true),
            Err(error) => console::note(&format!("{}\n", console::describe(&error))),
        }
    }
    Ok(false)
}

pub fn log_out(provider: Option<&str>, environment: &Environment) -> anyhow::Result<ExitCode> {
    let logins = Logins::of(environment)?;
    let saved = logins.names();
    let name = match (provider, saved.as_slice()) {
        (_, []) => {
            console::say("Nothing is saved.")?;
            return Ok(ExitCode::SUCCESS);
        }
        (Some(name), _) => Vendor::named(name).map_or(name, |vendor| vendor.name),
        (None, [only]) => only,
        (None, _) => bail!("Name the provider to log out of: {}.", saved.join(", ")),
    };
    ensure!(
        saved.iter().any(|other| other == name),
        "Nothing is saved for {name}, only for {}.",
        saved.join(", ")
    );
    logins.remove(name).with_context(|| format!("The login for {name} cannot be deleted"))?;
    console::say(&format!("Logged out of {name}."))?;
    Ok(ExitCode::SUCCESS)
}

/// A provider of the config, or else a local server that goes by this name.
fn named(name: &str, config: &LoadedConfig) -> anyhow::Result<Chosen> {
    let routes = config.provider().routes();
    if Vendor::named(name).is_none() && !routes.providers().contains(&name) && is_local_server(name)
    {
        let server =
            block_on(local_servers())?.into_iter().find(|server| server.route.provider == name);
        let server = server.with_context(|| format!("No {name} server with a model answers on its usual port. Start it, or give its base_url under `providers` in the config."))?;
        return Ok(Chosen::Local(Box::new(server)));
    }
    Ok(Chosen::Provider(name.to_owned()))
}

fn set_up(chosen: Chosen, config: &LoadedConfig) -> anyhow::Result<()> {
    let logins = Logins::of(config.environment())?;
    let (route, key) = match chosen {
        Chosen::Local(server) => (server.route, None),
        Chosen::Provider(name) => {
            let route = config.provider().routes().to_provider(&name)?;
            let key = ask_and_try(&route, config)?;
            (route, key)
        }
    };
    let provider = &route.provider;
    let has_key = key.is_some();
    let file = logins
        .save(provider, &route.login(key))
        .with_context(|| format!("The login for {provider} cannot be saved"))?;
    console::say(&if has_key {
        format!("✓ The key for {provider} is saved in {}, which only you can read.", file.display())
    } else {
        format!("✓ {} is saved as {provider}.", route.origin())
    })?;
    if let Some(source) = route.key_source.filter(|source| !source.contains(' ')) {
        console::warn(format!("{source} is set, and wins over the saved key."));
    }
    Ok(())
}

/// The user's key, once the provider has taken it. `None` for a server that answers without one.
fn ask_and_try(route: &Route, config: &LoadedConfig) -> anyhow::Result<Option<String>> {
    let (provider, name) = (config.provider(), &route.provider);
    ensure!(
        name != "vertex",
        "Vertex AI takes no key of ours. Run: gcloud auth application-default login"
    );
    let is_optional = Vendor::named(name).is_some_and(|vendor| vendor.admits == Admits::Anyone);
    let key = secret::read(&format!(
        "API key for {name}{}: ",
        if is_optional { ", if it needs one" } else { "" }
    ))?;
    ensure!(key.is_some() || is_optional, "No key was given, so nothing is saved.");
    provider
        .secrets()
        .add(key.clone().filter(|key| key.len() >= praisonai_providers::SHORTEST_KEY));
    let mut route = match &key {
        Some(key) => route.clone().with_key(key),
        None => route.clone(),
    };
    let model = config.model();
    if provider.routes().provider_of(&model) == name && config.values().agent.model.is_some() {
        route.model = model.strip_prefix(&format!("{name}/")).unwrap_or(&model).to_owned();
    }
    let tried = block_on(async {
        if route.model.is_empty() || is_optional {
            let listed = provider.list_models(&route).await?;
            // The list may be public, so the key is tried on one of its models.
            match listed.into_iter().find(|model| !model.name.contains("embed")) {
                Some(model) if key.is_some() && route.lists_models => route.model = model.name,
                _ => return Ok(()),
            }
        }
        provider.try_out(&route).await
    })?;
    match tried {
        Ok(()) => {}
        // Whoever refuses the request itself has let the key in.
        Err(error) if error.kind == ErrorKind::Rejected => {}
        Err(error) if error.is_about_key || error.status.is_none() => {
            bail!("{error}\nNothing is saved.")
        }
        Err(error) => console::warn(format!("The key was not refused, but {error}")),
    }
    Ok(key)
}
