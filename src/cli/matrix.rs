//! Runs each test with several models, several times over, and tabulates pass rate, cost and time.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, ensure};
use parking_lot::Mutex;
use praisonai::Provider;
use praisonai::state::words::dollars;
use praisonai_frontends::view::inspect;
use praisonai_simulate::budget::{Budget, Meter};
use praisonai_simulate::junit::{Status, Test};
use serde::Serialize;

use super::console;
use super::flags::Flags;

#[derive(Clone, clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Run each test with each of these models
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with = "model")]
    pub models: Vec<String>,
    /// Run each test this many times
    #[arg(long, value_name = "N")]
    pub repeat: Option<NonZeroUsize>,
    /// Run this many tests at once
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Send no more requests once the whole run has cost this many US dollars
    #[arg(long, value_name = "DOLLARS")]
    pub max_cost: Option<f64>,
    /// Print the table of pass rates as JSON; everything else goes to stderr
    #[arg(long)]
    pub json: bool,
}

/// One run of one test.
pub struct Trial<'a> {
    /// The test's place among the names.
    pub case: usize,
    pub model: &'a str,
    /// Counts from 1 over the whole run.
    pub number: usize,
    /// All its requests must go through this.
    pub meter: Arc<Meter>,
}

/// What came of one trial.
pub struct Finished {
    case: usize,
    model: usize,
    cost: Option<f64>,
    pub test: Test,
}

/// The tests of one run, and the models that they are run with.
pub struct Matrix<'a> {
    arguments: &'a Arguments,
    names: Vec<String>,
    models: Vec<String>,
    provider: Arc<dyn Provider>,
    /// Whether no more trials begin once one has failed.
    fail_fast: bool,
}

/// The trials of one test with one model. Cost and time are those of an average trial.
#[derive(Serialize)]
struct Cell<'a> {
    case: &'a str,
    model: &'a str,
    runs: usize,
    passed: usize,
    not_run: usize,
    pass_rate: Option<f64>,
    cost: Option<f64>,
    seconds: Option<f64>,
}

impl Arguments {
    /// Settles the flags that may stand before the subcommand or after it. `model` is the one after it.
    /// Where money `is_spent`, a limit on cost is for the whole run in either place.
    pub fn take_over(
        &mut self,
        flags: &mut Flags,
        model: Option<&String>,
        is_spent: bool,
    ) -> anyhow::Result<()> {
        ensure!(
            flags.model.is_none() || (model.is_none() && self.models.is_empty()),
            "The model is named twice"
        );
        flags.model = flags.model.take().or(model.cloned());
        if let Some(limit) = flags.max_cost.take_if(|_| is_spent && self.max_cost.is_none()) {
            self.max_cost = Some(limit.parse().context("--max-cost")?);
        }
        Ok(())
    }

    /// The first flag that asks for the table, if any does.
    pub fn table_flag(&self) -> Option<&'static str> {
        let flags = [
            ("--models", !self.models.is_empty()),
            ("--repeat", self.repeat.is_some()),
            ("--max-cost", self.max_cost.is_some()),
            ("--json", self.json),
        ];
        flags.into_iter().find(|(_, is_given)| *is_given).map(|(flag, _)| flag)
    }

    /// Under `--json`, stdout is for the table alone. A reader that stops early changes no result.
    pub fn report(&self, text: &str) {
        if self.json {
            console::note(text);
        } else {
            console::say(text).ok();
        }
    }
}

impl<'a> Matrix<'a> {
    /// `model` is the one to use if the arguments name none.
    pub fn new(
        arguments: &'a Arguments,
        names: Vec<String>,
        model: &str,
        provider: Arc<dyn Provider>,
        fail_fast: bool,
    ) -> anyhow::Result<Self> {
        ensure!(
            arguments.max_cost.is_none_or(|limit| limit > 0.0),
            "--max-cost must be a number above zero"
        );
        let mut models = Vec::new();
        for name in arguments.models.iter().map(|name| name.trim().to_owned()) {
            ensure!(
                !name.is_empty() && !models.contains(&name),
                "--models must name each model once"
            );
            models.push(name);
        }
        if models.is_empty() {
            models.push(model.to_owned());
        }
        Ok(Self { arguments, names, models, provider, fail_fast })
    }

    /// Runs every trial, and shows each as it ends. `work` gives the test, and the words for it.
    /// Also gives whether all were run that should have been.
    pub fn run(&self, work: impl Fn(&Trial<'_>) -> (Test, String) + Sync) -> (Vec<Finished>, bool) {
        let Arguments { repeat, jobs, max_cost, .. } = self.arguments;
        let budget = Budget::new(*max_cost);
        let cells = self.names.len() * self.models.len();
        let total = cells.saturating_mul(repeat.map_or(1, NonZeroUsize::get));
        let next = AtomicUsize::new(0);
        let (has_failed, is_whole) = (AtomicBool::new(false), AtomicBool::new(true));
        let finished = Mutex::new(Vec::new());
        // Every test has its first round before any has a second, in case the money runs out.
        let take_trials = || loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            if index >= total || (self.fail_fast && has_failed.load(Ordering::Relaxed)) {
                return;
            }
            let (case, model) = (index % cells / self.models.len(), index % self.models.len());
            let meter = Arc::new(budget.meter(self.provider.clone()));
            let trial = Trial { case, model: &self.models[model], number: index + 1, meter };
            let result = if budget.check().is_ok() { Some(work(&trial)) } else { None };
            let (mut test, words) = match (result, budget.check()) {
                // A trial that the limit cut short says nothing of the model.
                (Some(result), _) if !trial.meter.was_refused() => result,
                (_, reason) => {
                    is_whole.store(false, Ordering::Relaxed);
                    self.not_run(case, reason.err().map(|it| it.to_string()).unwrap_or_default())
                }
            };
            has_failed
                .fetch_or(matches!(test.status, Status::Failed | Status::Error), Ordering::Relaxed);
            let mut finished = finished.lock();
            if self.arguments.table_flag().is_some() {
                console::note(&format!(
                    "[{}/{total}] {}: {words}",
                    finished.len() + 1,
                    trial.model
                ));
                test.name += &format!(" [{}]", trial.model);
                if total > cells {
                    test.name += &format!(" #{}", index / cells + 1);
                }
            } else {
                self.arguments.report(&words);
            }
            finished.push((index, Finished { case, model, cost: trial.meter.cost(), test }));
        };
        std::thread::scope(|scope| {
            for _ in 1..jobs.map_or(1, NonZeroUsize::get).min(total) {
                scope.spawn(take_trials);
            }
            take_trials();
        });
        let mut finished = finished.into_inner();
        finished.sort_by_cached_key(|(index, _)| *index);
        (finished.into_iter().map(|(_, it)| it).collect(), is_whole.into_inner())
    }

    fn not_run(&self, case: usize, message: String) -> (Test, String) {
        let name = self.names[case].clone();
        let words = format!("{} {name}, not run. {message}", console::mark(Status::Skipped));
        (Test { name, status: Status::Skipped, message, duration: Duration::ZERO }, words)
    }

    /// Prints the table, if a flag asks for it.
    pub fn tabulate(&self, finished: &[Finished]) -> std::io::Result<()> {
        let mut cells = Vec::new();
        for (case, name) in self.names.iter().enumerate() {
            for (model, model_name) in self.models.iter().enumerate() {
                let own = finished.iter().filter(|it| (it.case, it.model) == (case, model));
                cells.push(Cell::of(name, model_name, &own.collect::<Vec<_>>()));
            }
        }
        let total_cost: Option<f64> = finished.iter().map(|it| it.cost).sum();
        if self.arguments.json {
            return console::say_json(
                &serde_json::json!({"results": cells, "total_cost": total_cost}),
            );
        }
        if self.arguments.table_flag().is_some() {
            let table = inspect::table(
                &["Case", "Model", "Passed", "Cost", "Time"],
                cells.iter().map(Cell::row),
            );
            self.arguments.report(&format!(
                "\n{table}\nCost and time are for one run. In all: {}",
                price(total_cost)
            ));
        }
        Ok(())
    }
}

impl<'a> Cell<'a> {
    fn of(case: &'a str, model: &'a str, trials: &[&Finished]) -> Self {
        let ran: Vec<_> = trials.iter().filter(|it| it.test.status != Status::Skipped).collect();
        let passed = ran.iter().filter(|it| it.test.status == Status::Passed).count();
        let average = |sum: f64| if ran.is_empty() { None } else { Some(sum / ran.len() as f64) };
        Self {
            case,
            model,
            runs: ran.len(),
            passed,
            not_run: trials.len() - ran.len(),
            pass_rate: average(passed as f64),
            cost: ran.iter().map(|it| it.cost).sum::<Option<f64>>().and_then(average),
            seconds: average(ran.iter().map(|it| it.test.duration.as_secs_f64()).sum()),
        }
    }

    fn row(&self) -> Vec<String> {
        let mut row = vec![self.case.to_owned(), self.model.to_owned()];
        let (Some(rate), Some(seconds)) = (self.pass_rate, self.seconds) else {
            row.push("not run".to_owned());
            return row;
        };
        row.push(format!("{}/{} ({:.0}%)", self.passed, self.runs, 100.0 * rate));
        row.extend([price(self.cost), format!("{seconds:.1} s")]);
        row
    }
}

fn price(cost: Option<f64>) -> String {
    cost.map_or("unknown".to_owned(), dollars)
}
