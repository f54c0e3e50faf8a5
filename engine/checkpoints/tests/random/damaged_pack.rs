//! Flipped bytes and zeroed pages, all over a pack.

use std::fs;
use std::path::PathBuf;

use fastrand::Rng;
use praisonai_checkpoints::{CheckpointError, ScanMode};

use crate::world::World;

const PAGE_BYTES: usize = 4096;
/// The table at the end of a pack is small, and each of its bytes matters in its own way.
const TAIL_BYTES: usize = 120;

#[derive(Clone, Copy, Debug)]
enum Damage {
    Flip { offset: usize, bits: u8 },
    ZeroPage(usize),
}

/// Three files: one that compresses well, and two that span pages.
fn fill(world: &World) {
    let mut random = Rng::with_seed(1);
    fs::write(world.path("a"), "a line\n".repeat(100)).unwrap();
    for name in ["b", "c"] {
        let text: String = (0..6000).map(|_| random.alphanumeric()).collect();
        fs::write(world.path(name), text).unwrap();
    }
}

fn largest_pack(world: &World) -> PathBuf {
    let packs = world.store().join("packs").read_dir().unwrap();
    packs.map(Result::unwrap).max_by_key(|pack| pack.metadata().unwrap().len()).unwrap().path()
}

fn damages() -> Vec<Damage> {
    let world = World::new(ScanMode::Scans);
    fill(&world);
    world.command(|| {});
    let size = fs::read(largest_pack(&world)).unwrap().len();
    let scale = std::env::var("PRAISONAI_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());

    let mut random = Rng::with_seed(2);
    let mut damages: Vec<_> = (0..size.div_ceil(PAGE_BYTES)).map(Damage::ZeroPage).collect();
    let anywhere: Vec<_> = (0..60 * scale).map(|_| random.usize(..size)).collect();
    for offset in (0..16).chain(size - TAIL_BYTES..size).chain(anywhere) {
        damages.push(Damage::Flip { offset, bits: random.u8(1..) });
    }
    damages
}

fn inflict(world: &World, damage: Damage) {
    let pack = largest_pack(world);
    let mut bytes = fs::read(&pack).unwrap();
    match damage {
        Damage::Flip { offset, bits } => {
            // The order of a pack's objects varies, and with it perhaps its size.
            let last = bytes.len() - 1;
            bytes[offset.min(last)] ^= bits;
        }
        Damage::ZeroPage(page) => bytes.chunks_mut(PAGE_BYTES).nth(page).unwrap().fill(0),
    }
    fs::write(pack, bytes).unwrap();
}

fn overwrite_all(world: &World) {
    for name in ["a", "b", "c"] {
        fs::write(world.path(name), "the agent's").unwrap();
    }
}

#[test]
fn an_undo_is_exact_or_is_refused_and_then_the_store_heals() {
    let mut refusals = 0;
    for (index, damage) in damages().into_iter().enumerate() {
        let mut world = World::new(ScanMode::Scans);
        fill(&world);
        let before = world.picture();
        let made = world.command(|| overwrite_all(&world));
        let after = world.picture();
        inflict(&world, damage);
        if index % 2 == 0 {
            world.relaunch();
        }
        let plan = match world.tracker().plan_reversal(&made.changes) {
            Ok(plan) => plan,
            Err(error) => {
                assert!(matches!(error, CheckpointError::MissingContent { .. }), "{damage:?}");
                assert_eq!(world.picture(), after, "{damage:?}");
                refusals += 1;
                // Once a scan has seen the same content again, the same undo works.
                fill(&world);
                world.command(|| overwrite_all(&world));
                world.relaunch();
                let plan = world.tracker().plan_reversal(&made.changes);
                plan.unwrap_or_else(|error| panic!("{damage:?}: {error}"))
            }
        };
        assert_eq!(world.tracker().restore(&plan.changes), [""; 0], "{damage:?}");
        assert_eq!(world.picture(), before, "{damage:?}");
    }
    assert!(refusals > 100, "only {refusals} of the damages were felt");
}

#[test]
fn content_that_is_still_in_the_workspace_is_stored_again_before_it_is_needed() {
    for damage in damages() {
        let mut world = World::new(ScanMode::Scans);
        fill(&world);
        let before = world.picture();
        world.command(|| {});
        inflict(&world, damage);
        world.relaunch();
        let made = world.command(|| overwrite_all(&world));

        world.relaunch();
        let plan = world.tracker().plan_reversal(&made.changes);
        let plan = plan.unwrap_or_else(|error| panic!("{damage:?}: {error}"));
        assert_eq!(world.tracker().restore(&plan.changes), [""; 0], "{damage:?}");
        assert_eq!(world.picture(), before, "{damage:?}");
    }
}

#[test]
fn damage_between_the_plan_and_the_restore_writes_no_other_content() {
    for damage in damages() {
        let world = World::new(ScanMode::Scans);
        fill(&world);
        let before = world.picture();
        let made = world.command(|| overwrite_all(&world));
        let after = world.picture();
        let plan = world.tracker().plan_reversal(&made.changes).unwrap();
        inflict(&world, damage);
        let failed = world.tracker().restore(&plan.changes);
        for (path, node) in world.picture() {
            let is_named = failed.iter().any(|line| line.starts_with(path.to_str().unwrap()));
            let expected = if is_named { &after } else { &before };
            assert_eq!(node, expected[&path], "{damage:?}");
        }
    }
}
