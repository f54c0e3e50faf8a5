//! Every test of the product, in one binary so that it links once.
#![allow(clippy::unwrap_used)]

mod agent;
mod crash;
mod headless;
mod inspect;
mod property;
mod real_model;
mod repl;
mod sessions;
mod simulate;
mod support;
