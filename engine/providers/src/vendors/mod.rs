//! The vendors: who serves models, where, with which key and in which wire format.
//!
//! To add one, copy `groq.rs` to `NAME.rs` in this folder, fill it in, and add `NAME` to the list
//! below. Routing, the hiding of its keys, `agent.provider` and `doctor` all derive from that list.
//!
//! If the vendor speaks a new wire format, implement [`WireFormat`](crate::wire::WireFormat) in
//! the same file, and set `api: Api::new(&YourFormat)`. `wire/ollama.rs` is a short one to copy.
//! The values of `agent.api` are the formats of the listed vendors, so nothing else names it.

use std::sync::LazyLock;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::routes::Variables;
use crate::wire::Api;
use crate::{ProviderError, Route};

/// Declares each name as a module, and lists the `VENDOR` that the module defines.
macro_rules! vendors {
    ($($module:ident,)*) => {
        $(mod $module;)*

        /// Every vendor, in the order in which a default model is looked for. The first one serves
        /// the models whose names point to no other.
        pub static VENDORS: &[Vendor] = &[$($module::VENDOR),*];
    };
}

vendors! {
    openai,
    anthropic,
    gemini,
    groq,
    cohere,
    openrouter,
    ollama,
    mistral,
    deepseek,
    xai,
    together_ai,
    perplexity,
    fireworks_ai,
    azure,
    vertex,
    bedrock,
}

/// A company or a program that serves models.
#[derive(Debug)]
pub struct Vendor {
    /// What a model's name starts with, before a slash. It is also the value of `agent.provider`.
    pub name: &'static str,
    /// Other spellings of the name.
    pub(crate) aliases: &'static [&'static str],
    /// How its models' names start, if that is enough to tell the vendor without a prefix.
    pub(crate) model_family: Option<&'static str>,
    /// The variables that may hold its key, the one that wins first.
    pub keys: &'static [&'static str],
    /// Who may use it.
    pub admits: Admits,
    /// Its own endpoint.
    pub(crate) base_url: &'static str,
    /// The variables that move its endpoint, the usual one first.
    pub base_variables: &'static [&'static str],
    /// Whether its endpoint may be moved to a host with no scheme, such as `0.0.0.0`.
    pub(crate) accepts_bare_host: bool,
    /// The wire format that it speaks.
    pub(crate) api: Api,
    /// The wire format of an endpoint that has been moved, if that differs.
    pub(crate) api_when_moved: Option<Api>,
    /// The model to use when the user names none, without the vendor's prefix.
    pub(crate) default_model: Option<&'static str>,
    /// Whether its models must speak between a tool's result and the user's next message.
    pub(crate) no_user_after_tool: bool,
    /// Besides its keys and endpoints, the variables which show that the user means to use it.
    pub(crate) chosen_by: &'static [&'static str],
    /// The variables that, when true, have it serve a family of models in place of their maker.
    pub(crate) takes_over: Option<(&'static [&'static str], &'static str)>,
    /// The other variables that `complete` reads.
    pub(crate) other_variables: &'static [&'static str],
    /// The other wire formats that `complete` may choose.
    pub(crate) other_apis: &'static [Api],
    /// Does to a route what the fields above cannot say.
    pub(crate) complete: fn(&mut Route, &Variables) -> Result<(), ProviderError>,
}

/// Who may use a vendor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admits {
    /// Whoever has a key.
    KeyHolders,
    /// Whoever is signed in to its cloud. A key is one way among others.
    CloudAccounts,
    /// Anyone, since users run it themselves.
    Anyone,
}

/// What the endpoints under `providers` in the config have in common.
pub(crate) static CUSTOM: Vendor = Vendor::new("", "https://llm.example.com/v1");

impl Vendor {
    /// A vendor that speaks Chat Completions. Set the fields that differ.
    const fn new(name: &'static str, base_url: &'static str) -> Self {
        Self {
            name,
            aliases: &[],
            model_family: None,
            keys: &[],
            admits: Admits::KeyHolders,
            base_url,
            base_variables: &[],
            accepts_bare_host: false,
            api: Api::CHAT,
            api_when_moved: None,
            default_model: None,
            no_user_after_tool: false,
            chosen_by: &[],
            takes_over: None,
            other_variables: &[],
            other_apis: &[],
            complete: |_, _| Ok(()),
        }
    }

    /// The vendor of models whose names point to none, unless the config names another.
    pub(crate) fn first() -> &'static Self {
        &VENDORS[0]
    }

    /// The vendor with this name or alias.
    pub fn named(name: &str) -> Option<&'static Self> {
        VENDORS.iter().find(|vendor| vendor.name == name || vendor.aliases.contains(&name))
    }

    /// The variable to suggest to a user who has no key.
    pub(crate) fn usual_key(&self) -> Option<&'static str> {
        let own = self
            .keys
            .iter()
            .find(|name| name.to_lowercase().starts_with(self.name) && name.ends_with("_KEY"));
        own.or(self.keys.first()).copied()
    }

    /// Every variable that it reads.
    pub(crate) fn variables(&self) -> impl Iterator<Item = &'static str> {
        let switches = self.takes_over.map_or(&[][..], |(switches, _)| switches);
        [self.keys, self.base_variables, self.chosen_by, switches, self.other_variables]
            .into_iter()
            .flatten()
            .copied()
    }
}

impl PartialEq for Vendor {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Api {
    /// Every wire format that some vendor speaks.
    pub fn all() -> Vec<Self> {
        let mut all = Vec::new();
        for vendor in VENDORS {
            for &api in vendor.api_when_moved.iter().chain([&vendor.api]).chain(vendor.other_apis) {
                if !all.contains(&api) {
                    all.push(api);
                }
            }
        }
        all
    }

    /// The wire format with this name or alias.
    pub fn named(name: &str) -> Option<Self> {
        let is_named = |api: &Self| api.name() == name || api.format().aliases().contains(&name);
        Self::all().into_iter().find(is_named)
    }
}

impl<'de> Deserialize<'de> for Api {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        static NAMES: LazyLock<Vec<&str>> =
            LazyLock::new(|| Api::all().into_iter().map(Api::name).collect());
        let name = String::deserialize(deserializer)?;
        Self::named(&name).ok_or_else(|| D::Error::unknown_variant(&name, &NAMES))
    }
}

impl schemars::JsonSchema for Api {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Api".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let mut names = Vec::new();
        for api in Self::all() {
            names.push(api.name());
            names.extend(api.format().aliases());
        }
        schemars::json_schema!({"enum": names})
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_vendor_has_names_of_its_own_and_a_valid_endpoint() {
        for vendor in VENDORS {
            for name in vendor.aliases.iter().chain([&vendor.name]) {
                let found = Vendor::named(name).unwrap();
                assert_eq!(found.base_url, vendor.base_url, "two vendors are named {name}");
            }
            assert!(reqwest::Url::parse(vendor.base_url).is_ok(), "{}", vendor.name);
        }
    }

    #[test]
    fn a_wire_format_is_read_by_any_of_its_names_and_written_by_the_first() {
        for (given, written) in [
            ("chat", "chat"),
            ("chat_completions", "chat"),
            ("chat-completions", "chat"),
            ("responses", "responses"),
            ("anthropic", "anthropic"),
            ("messages", "anthropic"),
            ("gemini", "gemini"),
            ("ollama", "ollama"),
        ] {
            assert_eq!(json!(Api::deserialize(json!(given)).unwrap()), written);
        }
        let error = Api::deserialize(json!("chatt")).unwrap_err().to_string();
        assert!(error.starts_with("unknown variant `chatt`, expected one of `chat`, `responses`"));
    }
}
