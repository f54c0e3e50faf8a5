//! The models that a person can choose among: those of their own server, their config and the table.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use praisonai_state::ModelChoice;

use crate::{HttpProvider, KnownModel, VENDORS, known_models};

/// How long a picker waits for a server's own list.
const PATIENCE: Duration = Duration::from_millis(400);

impl HttpProvider {
    pub(crate) async fn model_choices(&self, current: &str) -> Vec<ModelChoice> {
        let mut table: Vec<_> = known_models().collect();
        table.sort_by_cached_key(|model| Reverse(likelihood(model)));

        let mut choices = vec![self.choice(current)];
        for served in self.served_beside(current).await {
            if served.name == current {
                choices[0].window = served.window;
            }
            choices.push(served);
        }
        choices.extend(self.routes().routing.models.keys().map(|name| self.choice(name)));
        choices.extend(table.iter().map(|model| self.choice_of(model.short_name(), Some(model))));
        let mut seen = HashSet::new();
        choices.retain(|choice| seen.insert(choice.name.clone()));
        choices[1..].sort_by_key(|choice| !choice.is_ready);
        choices
    }

    /// The models of the user's own server, if that is where `current` goes.
    async fn served_beside(&self, current: &str) -> Vec<ModelChoice> {
        let Ok(route) = self.routes().resolve(current) else { return Vec::new() };
        if !route.is_own_server() || !route.lists_models {
            return Vec::new();
        }
        let Ok(Ok(listed)) = tokio::time::timeout(PATIENCE, self.list_models(&route)).await else {
            return Vec::new();
        };
        let prefix = current.strip_suffix(&route.model).unwrap_or_default();
        let mut choices = Vec::new();
        for model in listed.iter().filter(|model| !model.name.contains("embed")) {
            let choice = self.choice(&format!("{prefix}{}", model.name));
            choices.push(ModelChoice { window: choice.window.or(model.window), ..choice });
        }
        choices
    }

    fn choice(&self, name: &str) -> ModelChoice {
        let row = self.routes().resolve(name).ok().and_then(|route| route.known_model());
        self.choice_of(name, row.as_ref())
    }

    fn choice_of(&self, name: &str, row: Option<&KnownModel>) -> ModelChoice {
        let routes = self.routes();
        let facts = routes.routing.models.get(name).copied().unwrap_or_default().or_table(row);
        let provider = routes.provider_of(name);
        ModelChoice {
            name: name.to_owned(),
            provider: provider.to_owned(),
            is_ready: routes.has_set_up(provider),
            window: facts.window.map(u64::from),
            rates: facts.rates(),
            efforts: row.map(|row| row.efforts.clone()).unwrap_or_default(),
            retires: row.and_then(|row| row.retires).map(str::to_owned),
        }
    }
}

/// Higher for a vendor's default, then for a model that stays, goes by its own name and has a late version.
fn likelihood(model: &KnownModel) -> (bool, bool, bool, u64) {
    let name = model.short_name();
    let is_default = VENDORS.iter().any(|vendor| vendor.default_model == Some(name));
    let mut numbers = name.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse::<u64>);
    let is_dated = numbers.clone().any(|number| number > 999);
    // A larger number is a size, or no version of the same line of models.
    let mut digit = || numbers.next().filter(|number| *number < 10).unwrap_or(0);
    let version = 10 * digit() + digit();
    (is_default, model.retires.is_none() && !is_dated, !name.contains('/'), version)
}
