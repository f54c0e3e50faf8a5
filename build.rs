//! Packs the binary's relocations where the C library can read them so. That makes it 1 MiB smaller.
#![allow(clippy::print_stdout, reason = "cargo takes its orders from stdout")]

use std::env::var;
use std::process::Command;

const FIRST_TO_READ_THEM: (u32, u32) = (2, 36);

fn glibc() -> Option<(u32, u32)> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let mut numbers = str::from_utf8(&output).ok()?.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if var("HOST") == var("TARGET") && glibc() >= Some(FIRST_TO_READ_THEM) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}
