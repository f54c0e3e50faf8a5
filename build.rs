//! Asks the linker for a smaller binary, as far as this machine's linker and C library allow.
#![allow(clippy::print_stdout, reason = "cargo takes its orders from stdout")]

use std::env::var;
use std::path::Path;
use std::process::Command;

/// Saves 1 MiB.
const PACK_RELOCATIONS: &str = "-Wl,-z,pack-relative-relocs";
const FIRST_GLIBC_TO_READ_THEM: (u32, u32) = (2, 36);
/// Keeps one copy of functions whose code is the same. GNU ld does not know this flag.
const FOLD_FUNCTIONS: &str = "-Wl,--icf=all";

fn glibc() -> Option<(u32, u32)> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let mut numbers = str::from_utf8(&output).ok()?.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// Links an empty program with `flag`, and otherwise as cargo links ours.
fn linker_takes(flag: &str) -> Option<bool> {
    let source = Path::new(&var("OUT_DIR").ok()?).join("empty.rs");
    std::fs::write(&source, "fn main() {}").ok()?;
    let mut rustc = Command::new(var("RUSTC").ok()?);
    rustc.arg(&source).arg("-o").arg(source.with_extension("")).arg(format!("-Clink-arg={flag}"));
    rustc.args(var("CARGO_ENCODED_RUSTFLAGS").ok()?.split_terminator('\x1f'));
    Some(rustc.output().ok()?.status.success())
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Another linker, such as zig, is there to build for another system than this one.
    if var("HOST") != var("TARGET") || var("RUSTC_LINKER").is_ok() {
        return;
    }
    if glibc() >= Some(FIRST_GLIBC_TO_READ_THEM) {
        println!("cargo::rustc-link-arg-bins={PACK_RELOCATIONS}");
    }
    if var("PROFILE").as_deref() == Ok("release") && linker_takes(FOLD_FUNCTIONS) == Some(true) {
        println!("cargo::rustc-link-arg-bins={FOLD_FUNCTIONS}");
    }
}
