//! Every test of the product, in one binary so that it links once.
#![allow(clippy::unwrap_used)]

mod agent;
mod code;
mod commands;
mod crash;
mod files;
mod headless;
mod inspect;
mod operator;
mod permissions;
mod property;
mod real_model;
mod repl;
mod search;
mod sessions;
mod simulate;
mod support;
