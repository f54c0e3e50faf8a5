//! A run as one HTML file that needs no network.
//!
//! The page is a fixed script and the run as JSON, in which every text stands once. The script makes
//! text nodes of those, and never markup.

use std::collections::HashMap;

use praisonai_state::story::{Ledger, Row, Story, What};
use praisonai_state::{Event, RunId, SourceKind};
use serde_json::{Value, json};

use super::words::{Shown, Told, totals};
use crate::view::printable;
use crate::view::report::{item_name, spending_text};

const TEMPLATE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");
const LISTED_CHARGES: usize = 20;

/// Folds a log, from its start, into a page.
#[derive(Default)]
pub struct Page {
    story: Story,
    ledger: Ledger,
    last_event: Option<Event>,
    texts: Texts,
    /// For the `seq` of each request: that of the one before it in its conversation, how many items
    /// they share, and the name and the text of each further item.
    carried: HashMap<u64, Value>,
    last_requests: HashMap<Option<RunId>, u64>,
}

/// Every text, with its number.
#[derive(Default)]
struct Texts(HashMap<String, usize>);

impl Texts {
    fn number(&mut self, text: &str) -> usize {
        let next = self.0.len();
        self.0.get(text).copied().unwrap_or_else(|| {
            self.0.insert(text.to_owned(), next);
            next
        })
    }

    fn into_list(self) -> Vec<Value> {
        let mut list = vec![Value::Null; self.0.len()];
        for (text, number) in self.0 {
            list[number] = text.into();
        }
        list
    }
}

impl Page {
    /// Whether a file is a page of this kind, or empty.
    pub fn is_page(file: &[u8]) -> bool {
        let start = TEMPLATE.split("/*").next().unwrap_or_default();
        file.is_empty() || file.starts_with(start.as_bytes())
    }

    /// Folds in the next event.
    pub fn add(&mut self, event: Event) {
        self.story.add(&event);
        if let Some(carried) = self.ledger.add(&event) {
            let mut added = Vec::new();
            for item in &carried.items[carried.kept..] {
                let role = match item.source.kind {
                    SourceKind::Arguments => "the call of ",
                    SourceKind::Result => "the result of ",
                    _ => "",
                };
                let name = format!("{role}{}", item_name(&item.source));
                added.extend([&name, &item.text].map(|it| self.texts.number(it)));
            }
            let before = self.last_requests.insert(carried.side, event.seq);
            self.carried.insert(event.seq, json!([before, carried.kept, added]));
        }
        self.last_event = Some(event);
    }

    /// The file. `clean` is given each text first.
    pub fn finish(mut self, clean: &dyn Fn(&str) -> String) -> String {
        let ui = self.ledger.state().ui.clone();
        let story = std::mem::take(&mut self.story);
        let rows = self.last_event.take().map(|last| story.finish(&last)).unwrap_or_default();
        let rows: Vec<_> = rows.iter().map(|row| self.row(row, ui.created_at.0)).collect();
        let heading = [
            ui.title.clone(),
            format!("Session {} · {}", ui.session_id, totals(ui.spend)),
            spending_text(&self.ledger.finish(), LISTED_CHARGES),
        ];
        let heading = heading.map(|text| self.texts.number(&text));
        let mut texts = self.texts.into_list();
        for text in &mut texts {
            *text = printable(&clean(text.as_str().unwrap_or_default())).into();
        }
        let data = Value::from(vec![json!(heading), rows.into(), texts.into()]).to_string();
        // These two are all that can end a script's element, or keep it from ending.
        let data = data.replace("</", "<\\/").replace("<!--", "<\\u0021--");
        TEMPLATE
            .replace("/*STYLE*/", STYLE)
            .replace("/*SCRIPT*/", SCRIPT)
            .replace("/*DATA*/", &data)
    }

    /// In the order that `page.js` takes it apart.
    fn row(&mut self, row: &Row, start: u64) -> Value {
        let told = Told::of(row);
        let mut details = Vec::new();
        for detail in &told.details {
            let (title, text) = (self.texts.number(detail.title), self.texts.number(&detail.text));
            details.extend([title, text, usize::from(detail.shown != Shown::Nothing)]);
        }
        let (kind, reply) = match &row.what {
            What::Began { .. } | What::Steered(_) => ("turn", None),
            What::Request(attempt) => ("request", attempt.reply.as_ref()),
            What::Call(_) => ("call", None),
            What::Ended { .. } | What::Event(_) => ("note", None),
        };
        let mut fields = vec![
            row.seq.into(),
            row.parents.len().into(),
            self.texts.number(kind).into(),
            u8::from(row.is_fault()).into(),
            row.began.0.saturating_sub(start).into(),
            row.millis.into(),
            self.texts.number(&told.headline).into(),
            details.into(),
        ];
        if let What::Request(_) = row.what {
            fields.extend(self.carried.remove(&row.seq));
            fields.extend(reply.map(|it| json!([it.usage.input, it.usage.cache_read, it.cost])));
        }
        Value::Array(fields)
    }
}
