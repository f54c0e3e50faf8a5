//! `praisonai test interactive`: cases from a CSV file, each a conversation in a workspace of its
//! own.
//!
//! [`load`] or [`parse`] gives the cases, a [`Runner`] runs each to a [`Report`], and a [`Summary`]
//! adds the reports up.

mod artifacts;
mod case;
mod checks;
mod conversation;
mod error;
mod fixtures;
mod judge;
mod report;
mod row;
mod runner;
mod sheet;

pub use self::case::Case;
pub use self::report::{Report, Summary};
pub use self::runner::{Model, Runner};
pub use self::sheet::{Malformed, SheetError, load, parse};

/// A set of cases that is built into the program.
pub struct Suite {
    /// The name that `--suite` takes.
    pub name: &'static str,
    /// What its cases are about.
    pub subject: &'static str,
    /// Its cases, for [`parse`].
    pub csv: &'static str,
}

/// The built-in suites.
pub const SUITES: &[Suite] = &[
    Suite {
        name: "smoke",
        subject: "A reply, a new file and a listing",
        csv: include_str!("../../suites/smoke.csv"),
    },
    Suite {
        name: "tools",
        subject: "Reading, writing, searching and commands",
        csv: include_str!("../../suites/tools.csv"),
    },
    Suite {
        name: "refactor",
        subject: "Edits to existing code",
        csv: include_str!("../../suites/refactor.csv"),
    },
    Suite {
        name: "multi_agent",
        subject: "Several agents in one conversation",
        csv: include_str!("../../suites/multi_agent.csv"),
    },
    Suite {
        name: "github-advanced",
        subject: "Issues and pull requests, in new private repositories",
        csv: include_str!("../../suites/github-advanced.csv"),
    },
];

/// A CSV file with one case, for users to start from.
pub const TEMPLATE: &str = include_str!("../../suites/template.csv");
