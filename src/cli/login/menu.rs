//! Asks the person at the terminal which provider to use.

use std::io::{self, Write};

use praisonai::LoadedConfig;
use praisonai::state::words::{counted, excerpt};
use praisonai_providers::{Admits, LocalServer, Vendor, local_servers};

use crate::cli::{block_on, console};

const COLUMNS: usize = 4;

pub(super) enum Chosen {
    Local(Box<LocalServer>),
    Provider(String),
}

/// `None` if they press only Enter, which the menu describes as `otherwise`.
pub(super) fn choose(config: &LoadedConfig, otherwise: &str) -> io::Result<Option<Chosen>> {
    let mut servers = block_on(local_servers())?;
    let routes = config.provider().routes();
    // A cloud needs more than a key, and so is offered only once the rest is there.
    let takes_key = |name: &&str| {
        Vendor::named(name).is_none_or(|vendor| vendor.admits != Admits::Anyone)
            && *name != "vertex"
            && routes.to_provider(name).is_ok()
    };
    let providers: Vec<_> = routes.providers().into_iter().filter(takes_key).collect();
    console::note(&text(&servers, &providers));
    let names: Vec<_> = servers
        .iter()
        .map(|server| server.route.provider.clone())
        .chain(providers.iter().map(|name| (*name).to_owned()))
        .collect();
    loop {
        write!(io::stderr(), "Type a number or a name, or only Enter to {otherwise}: ")?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        let answer = answer.trim().to_lowercase();
        if answer.is_empty() {
            return Ok(None);
        }
        match (1..)
            .zip(&names)
            .position(|(number, name): (usize, _)| answer == *name || answer == number.to_string())
        {
            Some(index) if index < servers.len() => {
                return Ok(Some(Chosen::Local(Box::new(servers.remove(index)))));
            }
            Some(index) => return Ok(Some(Chosen::Provider(names[index].clone()))),
            None if Vendor::named(&answer).is_some() => return Ok(Some(Chosen::Provider(answer))),
            // It is not repeated, since it may be a key that was pasted too early.
            None => console::note("That is none of them."),
        }
    }
}

fn text(servers: &[LocalServer], providers: &[&str]) -> String {
    let mut text = String::new();
    if !servers.is_empty() {
        text += "On this machine:\n";
    }
    for (number, LocalServer { program, route, models }) in (1..).zip(servers) {
        let has = match models.as_slice() {
            [only] => excerpt(&only.name, 40),
            several => counted(several.len(), "model"),
        };
        text += &format!("{number:4}. {program} at {}, with {has}\n", route.origin());
    }
    text += "With an API key:";
    for (index, name) in providers.iter().enumerate() {
        let start = if index % COLUMNS == 0 { "\n" } else { "" };
        text += &format!("{start}{:4}. {name:13}", servers.len() + index + 1);
    }
    text
}
