//! `praisonai models`: the windows and prices that are known.

use std::process::ExitCode;

use praisonai::LoadedConfig;
use praisonai::state::Rates;
use praisonai::state::event::Effort;
use praisonai::state::words::thousands;
use praisonai_providers::{KnownModel, ModelFacts, known_models, prices_as_of};
use serde::Serialize;

use super::console;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Words that a name must hold. Without any, the models of the providers that are set up
    #[arg(value_name = "TEXT")]
    words: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row {
    model: String,
    window: Option<u64>,
    /// In US dollars for a million tokens.
    prices: Option<Rates>,
    efforts: Vec<Effort>,
    retires: Option<&'static str>,
}

impl Row {
    fn new(model: &str, configured: ModelFacts, known: Option<KnownModel>) -> Self {
        let facts = configured.or_table(known.as_ref());
        let (efforts, retires) =
            known.map(|known| (known.efforts, known.retires)).unwrap_or_default();
        Self {
            model: model.to_owned(),
            window: facts.window.map(u64::from),
            prices: facts.rates(),
            efforts,
            retires,
        }
    }

    fn cells(&self) -> [String; 6] {
        let price = |pick: fn(Rates) -> f64| {
            self.prices
                .map_or("?".to_owned(), |prices| format!("${}", (pick(prices) * 1e3).round() / 1e3))
        };
        [
            self.model.clone(),
            self.window.map_or("?".to_owned(), thousands),
            price(|prices| prices.input),
            price(|prices| prices.cache_read),
            price(|prices| prices.output),
            self.retires.unwrap_or_default().to_owned(),
        ]
    }
}

pub fn run(arguments: &Arguments, config: &LoadedConfig) -> anyhow::Result<ExitCode> {
    let rows = rows(&arguments.words, config);
    if arguments.json {
        console::say_json(&rows)?;
        return Ok(ExitCode::SUCCESS);
    }
    if rows.is_empty() && arguments.words.is_empty() {
        console::say(
            "No model of your providers is in the table. `praisonai models TEXT` searches all of it.",
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    anyhow::ensure!(
        !rows.is_empty(),
        "No known model has `{}` in its name. --model takes any name, and `models` in the config gives it a window and prices.",
        arguments.words.join(" ")
    );
    let width = rows.iter().map(|row| row.model.len()).max().unwrap_or_default();
    let heading = ["Model", "Window", "Input", "Cached", "Output", "Retires"].map(str::to_owned);
    for [model, window, input, cached, output, retires] in
        [heading].into_iter().chain(rows.iter().map(Row::cells))
    {
        console::say(
            format!("{model:width$}  {window:>9}  {input:>7}  {cached:>7}  {output:>7}  {retires}")
                .trim_end(),
        )?;
    }
    console::say(&format!(
        "For a million tokens, from the config and LiteLLM's list of {}.",
        prices_as_of()
    ))?;
    Ok(ExitCode::SUCCESS)
}

fn rows(words: &[String], config: &LoadedConfig) -> Vec<Row> {
    let matches =
        |name: &str| words.iter().all(|word| name.to_lowercase().contains(&word.to_lowercase()));
    let routes = config.provider().routes();
    let is_usable = |model: &KnownModel| {
        model.name.split('/').next().is_some_and(|vendor| routes.has_set_up(vendor))
    };
    let mut known: Vec<_> = known_models().filter(|model| matches(model.name)).collect();
    if words.is_empty() && routes.has_provider() {
        known.retain(is_usable);
    }
    let mut configured = config.values().models.clone();
    let mut rows = Vec::new();
    for model in known {
        let facts = configured.remove(model.name).or_else(|| configured.remove(model.short_name()));
        rows.push(Row::new(model.short_name(), facts.unwrap_or_default(), Some(model)));
    }
    rows.extend(
        configured
            .iter()
            .filter(|(name, _)| matches(name))
            .map(|(name, facts)| Row::new(name, *facts, None)),
    );
    rows
}
