//! Every test of the product, in one binary so that it links once.
#![allow(clippy::unwrap_used)]

mod agent;
mod cases;
mod code;
mod commands;
mod config;
mod context;
mod display;
mod editing;
mod extensions;
mod faults;
mod files;
mod fullscreen;
mod headless;
mod inspect;
mod mcp;
mod mentions;
mod operator;
mod permissions;
mod property;
mod protocol;
mod providers;
mod real_model;
mod record;
mod repl;
mod retries;
mod search;
mod sessions;
mod simulate;
mod stored;
mod streams;
mod suites;
mod support;
mod teams;
mod travel;
mod undo;
