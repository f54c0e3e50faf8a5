//! Charges each item for every request that carried it.
//!
//! A reply's cost is split into output, cached input and other input by the model's rates. The cached
//! part goes to the items at the start of the request, and the rest to those after them, by their
//! estimated sizes. So the shares are estimates, and their sum is what the provider reported.

use std::collections::HashMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::requests::{Carried, Requests};
use crate::ui::Spend;
use crate::{
    CallId, Event, EventKind, Rates, Reply, RunId, Source, SourceKind, State, Timestamp, Usage,
};

/// Most providers keep a prompt for at least this long.
const CACHE_LIFE: Duration = Duration::from_secs(300);
/// Providers cache no prompt that is shorter.
const SHORTEST_CACHED: u64 = 1024;

/// Where a session's money went.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Spending {
    /// What the provider reported.
    pub spend: Spend,
    /// Every item, the dearest first. Where no price is known, the largest in tokens comes first.
    pub items: Vec<Charge>,
    /// The same, added up for each tool.
    pub tools: Vec<Charge>,
    /// The requests that found less in the cache than the one before had left there.
    pub breaks: Vec<CacheBreak>,
}

/// What one item has cost over all requests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Charge {
    /// The item. A call counts as one, under its result.
    pub source: Source,
    /// For a call, the step of its turn that made it, and the event with its result.
    pub made_at: Option<(u32, u64)>,
    /// How many requests carried it. For a tool, how many calls it had.
    pub times: u64,
    /// Its share of their tokens.
    pub tokens: f64,
    /// Its share of their cost, in US dollars.
    pub cost: f64,
}

/// A request that could not use the cache as the one before it had.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CacheBreak {
    /// Its `request_sent`.
    pub seq: u64,
    /// Why.
    pub cause: BreakCause,
    /// The tokens that were paid for in full again.
    pub tokens: u64,
    /// What that added, in US dollars.
    pub cost: Option<f64>,
}

/// Why a provider's cache was of less use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BreakCause {
    /// The conversation was compacted.
    Compaction,
    /// An item was dropped.
    Drop,
    /// Turns were undone or redone.
    Undo,
    /// The tools on offer changed, and with them the prompt.
    Tools,
    /// The request went to another model.
    Model,
    /// So much time had passed that the cache may have expired.
    Pause,
    /// The request began as the one before, so the cause is with the provider.
    Provider,
}

/// What each estimated token of an item is charged.
#[derive(Clone, Copy, Default)]
struct Rate {
    tokens: f64,
    cost: f64,
    times: u64,
}

/// An item of the latest request.
struct Line {
    account: usize,
    /// Whether its being sent counts as one time. A call has two lines, and counts once.
    counts: bool,
    tokens: u64,
    /// The tokens up to its end.
    end: u64,
    /// What is yet to be charged to it and to every line before it. Keeping that in one place makes a
    /// request cost the same however many items it has.
    owed: Rate,
}

/// One conversation.
#[derive(Default)]
struct Tab {
    lines: Vec<Line>,
    /// Whether they begin with the tools and the system prompt.
    has_prompt: bool,
    /// The request that awaits its reply: its `seq`, step and model.
    request: Option<(u64, u32, String)>,
    /// The last reply's time, model and prompt tokens.
    before: Option<(Timestamp, String, u64)>,
    /// What has rewritten it since.
    cause: Option<BreakCause>,
    step: u32,
}

/// Folds a log, from its start, into its [`Spending`].
#[derive(Default)]
pub struct Ledger {
    requests: Requests,
    books: Books,
}

#[derive(Default)]
struct Books {
    tabs: HashMap<Option<RunId>, Tab>,
    accounts: Vec<Charge>,
    by_source: HashMap<Source, usize>,
    by_call: HashMap<CallId, usize>,
    breaks: Vec<CacheBreak>,
}

impl Rate {
    fn add(&mut self, more: Self) {
        self.tokens += more.tokens;
        self.cost += more.cost;
        self.times += more.times;
    }
}

impl Ledger {
    /// The state after the events so far.
    pub fn state(&self) -> &State {
        self.requests.state()
    }

    /// Folds in the next event. For `request_sent`, it gives what the request carried.
    pub fn add(&mut self, event: &Event) -> Option<Carried<'_>> {
        use EventKind as E;
        let books = &mut self.books;
        let side = self.requests.side_of(event);
        let carried = self.requests.add(event);
        if event.kind.is_streamed() {
            return None;
        }
        let mut tab = books.tabs.remove(&side).unwrap_or_default();
        match (&event.kind, &carried) {
            (E::RequestSent(sent), Some(carried)) => {
                books.follow(&mut tab, carried);
                tab.request = Some((event.seq, sent.step, sent.model.clone()));
            }
            (E::ReplyReceived(reply), _) => books.charge(&mut tab, reply, event.timestamp),
            (E::ToolCallCompleted(done), _) => {
                let source = Source::new(SourceKind::Result, &done.target);
                let made_at = Some((tab.step, event.seq));
                let account = books.open(Source { tool: done.tool.clone(), ..source }, made_at);
                books.by_call.insert(done.call_id.clone(), account);
            }
            (E::SessionImported { usage, cost }, _) => {
                // The file's totals take the place of what its replies say.
                for account in &mut books.accounts {
                    (account.tokens, account.cost) = (0.0, 0.0);
                }
                books.charge_whole(SourceKind::Imported, usage.total(), cost.unwrap_or(0.0));
            }
            (E::Compacted(_), _) => tab.cause = Some(BreakCause::Compaction),
            (E::ItemsDropped { .. }, _) => tab.cause = Some(BreakCause::Drop),
            (E::TurnsUndone(_) | E::TurnsRedone(_), _) => tab.cause = Some(BreakCause::Undo),
            (E::PromptFrozen(_), _) => tab.cause = tab.cause.or(Some(BreakCause::Tools)),
            (E::ConversationCleared {}, _) => tab.before = None,
            _ => {}
        }
        books.tabs.insert(side, tab);
        carried
    }

    /// The result for all events so far.
    pub fn finish(self) -> Spending {
        let mut books = self.books;
        for mut tab in std::mem::take(&mut books.tabs).into_values() {
            books.settle(&mut tab, 0);
        }
        let spend = self.requests.state().ui.spend;
        let mut tools = Vec::<Charge>::new();
        for item in books.accounts.iter().filter(|item| !item.source.tool.is_empty()) {
            match tools.iter_mut().find(|tool| tool.source.tool == item.source.tool) {
                Some(tool) => {
                    tool.times += 1;
                    tool.tokens += item.tokens;
                    tool.cost += item.cost;
                }
                None => {
                    let source = Source { name: String::new(), ..item.source.clone() };
                    tools.push(Charge { source, made_at: None, times: 1, ..*item });
                }
            }
        }
        books.accounts.retain(|item| item.tokens > 0.0 || item.cost > 0.0);
        // A provider that has never cached anything has no cache to break.
        let caches = spend.usage.cache_read > 0 || spend.usage.cache_write > 0;
        let breaks = if caches { books.breaks } else { Vec::new() };
        Spending { spend, items: ranked(books.accounts), tools: ranked(tools), breaks }
    }
}

fn ranked(mut charges: Vec<Charge>) -> Vec<Charge> {
    charges.sort_by(|a, b| b.cost.total_cmp(&a.cost).then(b.tokens.total_cmp(&a.tokens)));
    charges
}

impl Books {
    fn open(&mut self, source: Source, made_at: Option<(u32, u64)>) -> usize {
        self.accounts.push(Charge { source, made_at, times: 0, tokens: 0.0, cost: 0.0 });
        self.accounts.len() - 1
    }

    fn account_of(&mut self, source: &Source) -> usize {
        if let Some(account) = self.by_source.get(source) {
            return *account;
        }
        let account = self.open(source.clone(), None);
        self.by_source.insert(source.clone(), account);
        account
    }

    fn charge_whole(&mut self, kind: SourceKind, tokens: u64, cost: f64) {
        let account = self.account_of(&Source::new(kind, ""));
        self.accounts[account].tokens += tokens as f64;
        self.accounts[account].cost += cost;
    }

    /// Has the lines of a tab be those of a new request.
    fn follow(&mut self, tab: &mut Tab, carried: &Carried<'_>) {
        self.settle(tab, carried.kept);
        tab.has_prompt =
            carried.items.first().is_some_and(|it| it.source.kind == SourceKind::Tools);
        for item in &carried.items[tab.lines.len()..] {
            let of_call = item.call.as_ref().and_then(|call| self.by_call.get(call)).copied();
            tab.lines.push(Line {
                account: of_call.unwrap_or_else(|| self.account_of(&item.source)),
                counts: !item.is_dropped()
                    && !matches!(item.source.kind, SourceKind::Arguments | SourceKind::Reply),
                tokens: item.tokens,
                end: tab.lines.last().map_or(0, |line| line.end) + item.tokens,
                owed: Rate::default(),
            });
        }
    }

    /// Charges the lines after the first `kept` all that they owe, and removes them.
    fn settle(&mut self, tab: &mut Tab, kept: usize) {
        while tab.lines.len() > kept
            && let Some(line) = tab.lines.pop()
        {
            let account = &mut self.accounts[line.account];
            account.tokens += line.owed.tokens * line.tokens as f64;
            account.cost += line.owed.cost * line.tokens as f64;
            account.times += if line.counts { line.owed.times } else { 0 };
            if let Some(previous) = tab.lines.last_mut() {
                previous.owed.add(line.owed);
            }
        }
    }

    fn charge(&mut self, tab: &mut Tab, reply: &Reply, now: Timestamp) {
        let Reply { usage, cost, rates, .. } = *reply;
        let Parts { output, mut cached, mut fresh, extra } =
            Parts::of(usage, cost.unwrap_or(0.0), rates);
        self.charge_whole(SourceKind::Output, usage.output, output);
        let (Some((seq, step, model)), Some(last)) = (tab.request.take(), tab.lines.last()) else {
            return self.charge_whole(SourceKind::Unknown, usage.input, cached + fresh);
        };
        let mut known_input = usage.input;
        if !tab.has_prompt && last.end < usage.input {
            // The events begin in the middle of a conversation.
            known_input = last.end;
            let known = known_input as f64 / usage.input as f64;
            self.charge_whole(
                SourceKind::Unknown,
                usage.input - known_input,
                (cached + fresh) * (1.0 - known),
            );
            cached *= known;
            fresh *= known;
        }

        let size = last.end as f64;
        let cached_size = size * usage.cache_read as f64 / usage.input.max(1) as f64;
        // The last line is never taken for cached, so that there is one to charge the rest to.
        let earlier = &tab.lines[..tab.lines.len() - 1];
        let hits =
            earlier.partition_point(|line| (line.end - line.tokens / 2) as f64 <= cached_size);
        let hit_size = earlier[..hits].last().map_or(0.0, |line| line.end as f64);
        if hits == 0 {
            fresh += std::mem::take(&mut cached);
        }
        let fresh_rate = fresh / (size - hit_size);
        if let Some(line) = tab.lines[..hits].last_mut() {
            line.owed.cost += cached / hit_size - fresh_rate;
        }
        if let Some(line) = tab.lines.last_mut() {
            line.owed.add(Rate { tokens: known_input as f64 / size, cost: fresh_rate, times: 1 });
        }

        let rewritten = tab.cause.take();
        if let Some((then, earlier_model, earlier_input)) = tab.before.take() {
            let expected = earlier_input.min(usage.input);
            let tokens = expected.saturating_sub(usage.cache_read);
            let known = if earlier_model == model { rewritten } else { Some(BreakCause::Model) };
            let is_notable =
                tokens > expected / 5 && (known.is_some() || expected >= SHORTEST_CACHED);
            if is_notable {
                let is_late = now.since(then) > CACHE_LIFE;
                let other = if is_late { BreakCause::Pause } else { BreakCause::Provider };
                let cost = cost.map(|_| tokens as f64 * extra);
                self.breaks.push(CacheBreak { seq, cause: known.unwrap_or(other), tokens, cost });
            }
        }
        tab.before = Some((now, model, usage.input));
        tab.step = step;
    }
}

/// One reply's cost in US dollars, by what it was for.
struct Parts {
    output: f64,
    cached: f64,
    fresh: f64,
    /// How much more a token cost for not being in the cache.
    extra: f64,
}

impl Parts {
    fn of(usage: Usage, cost: f64, rates: Option<Rates>) -> Self {
        let rates = rates.unwrap_or(Rates::USUAL);
        let fresh_tokens = usage.input.saturating_sub(usage.cache_read);
        let plain_tokens = fresh_tokens.saturating_sub(usage.cache_write);
        let output = usage.output as f64 * rates.output;
        let cached = usage.cache_read as f64 * rates.cache_read;
        let fresh =
            plain_tokens as f64 * rates.input + usage.cache_write as f64 * rates.cache_write;
        let sum = output + cached + fresh;
        if sum <= 0.0 {
            return Self { output: cost, cached: 0.0, fresh: 0.0, extra: 0.0 };
        }
        let scale = cost / sum;
        let extra = (fresh / fresh_tokens.max(1) as f64 - rates.cache_read).max(0.0);
        Self {
            output: output * scale,
            cached: cached * scale,
            fresh: fresh * scale,
            extra: extra * scale,
        }
    }
}
