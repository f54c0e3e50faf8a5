//! Random trees, changed by the agent and the user, and then undone and redone.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use praisonai_checkpoints::ScanMode;
use praisonai_state::event::{FileChange, FilesChanged, Version};
use praisonai_workspace::files::atomic;

use crate::actions::{Action, Generator};
use crate::model::{Reversal, Step};
use crate::picture::Picture;
use crate::world::{OUTSIDE, World};

const DEFAULT_TREES: u64 = 300;

/// Some calls of the agent's, as the model and as the log have them.
#[derive(Clone, Default)]
struct Work {
    steps: Vec<Step>,
    changes: Vec<FileChange>,
    uncovered: Vec<String>,
    uncertain: bool,
}

struct Session {
    world: World,
    generator: Generator,
    /// The workspace as it is now.
    picture: Picture,
    /// The calls that can be undone, oldest first.
    calls: Vec<Work>,
    /// The undos that can be redone, each with the calls that it took back.
    undos: Vec<(Work, Vec<Work>)>,
    /// All that has happened, to be shown after a failure.
    story: String,
}

impl Session {
    fn new(world: World, seed: u64) -> Self {
        let mut generator = Generator::new(seed);
        for name in ["0", "1"] {
            fs::write(world.path(OUTSIDE).join(name), generator.text(Path::new(name))).unwrap();
        }
        let mut story = String::new();
        for _ in 0..generator.random.u8(3..14) {
            let action = generator.addition(&world.picture());
            writeln!(story, "setup: {action:?} {:?}", action.perform(&world)).unwrap();
        }
        generator.links_in_sight = world.mode == ScanMode::Watcher;
        let picture = world.picture();
        Self { world, generator, picture, calls: Vec::new(), undos: Vec::new(), story }
    }

    fn play(&mut self) -> Result<(), String> {
        // In a third of the sessions the agent is alone, so that all must go back exactly.
        let has_user = self.generator.random.u8(..3) > 0;
        for _ in 0..self.generator.random.u8(2..10) {
            match self.generator.random.u8(..20) {
                0..7 => self.command()?,
                7 => self.spelled_command(),
                8..11 => self.file_tool(),
                11..15 if has_user => self.user(),
                15 | 16 => self.undo()?,
                17 | 18 => self.redo()?,
                19 => {
                    self.story += "relaunch\n";
                    self.world.relaunch();
                }
                _ => {}
            }
        }
        self.undo()?;
        self.redo()?;
        while !self.calls.is_empty() {
            self.undo()?;
        }
        Ok(())
    }

    fn user(&mut self) {
        let action = self.generator.action(&self.picture);
        writeln!(self.story, "user: {action:?} {:?}", action.perform(&self.world)).unwrap();
        self.picture = self.world.picture();
    }

    fn command(&mut self) -> Result<(), String> {
        let mut links_from_outside = false;
        let changed = self.world.command(|| {
            for index in 0..self.generator.random.u8(1..4) {
                let action = match index {
                    0 => self.generator.action(&self.picture),
                    _ => self.generator.action(&self.world.picture()),
                };
                links_from_outside |=
                    matches!(&action, Action::HardLink(_, file) if file.starts_with(OUTSIDE));
                let outcome = action.perform(&self.world);
                writeln!(self.story, "command: {action:?} {outcome:?}").unwrap();
            }
        });
        let is_covered = changed.uncovered.is_empty() && !changed.is_in_doubt();
        let step = self.step(false);
        let may_leave_uncovered = step.may_leave_uncovered(self.world.modes_bind());
        self.record(step, changed);
        if is_covered || links_from_outside || may_leave_uncovered {
            return Ok(());
        }
        Err("something is uncovered for no reason".into())
    }

    fn spelled_command(&mut self) {
        let Some(script) = self.generator.script(&self.picture) else { return };
        let changed = self.world.spelled_command(&script.text, || {
            let outcome = script.actions.iter().try_for_each(|it| it.perform(&self.world));
            writeln!(self.story, "spelled out: {:?} {outcome:?}", script.actions).unwrap();
        });
        let step = Step { is_spelled_out: true, ..self.step(false) };
        self.record(step, changed);
    }

    fn file_tool(&mut self) {
        let Some(mut path) = self.generator.file(&self.picture) else { return };
        if !self.picture.contains_key(&path) && self.generator.random.bool() {
            path.push("a");
        }
        let text = self.generator.next_text(&self.picture, &path);
        let deletes = self.generator.random.u8(..5) == 0;
        let real = self.world.path(&path);
        let changed = self.world.file_tool(&path, || {
            let outcome = if deletes {
                fs::remove_file(&real)
            } else {
                atomic::write(&real, text.as_bytes(), None)
            };
            writeln!(self.story, "file tool: {path:?} {deletes} {text:?} {outcome:?}").unwrap();
        });
        if let Some(changed) = changed {
            let step = self.step(true);
            self.record(step, changed);
        }
    }

    /// The step from the last picture to what is there now.
    fn step(&mut self, is_file_tool: bool) -> Step {
        let before = std::mem::replace(&mut self.picture, self.world.picture());
        Step { before, after: self.picture.clone(), is_file_tool, is_spelled_out: false }
    }

    fn record(&mut self, step: Step, changed: FilesChanged) {
        let paths: Vec<_> = changed.changes.iter().map(|change| &change.path).collect();
        writeln!(self.story, "  recorded {paths:?}, uncovered {:?}", changed.uncovered).unwrap();
        let uncertain = changed.is_in_doubt();
        let FilesChanged { changes, uncovered, .. } = changed;
        self.calls.push(Work { steps: vec![step], changes, uncovered, uncertain });
    }

    fn undo(&mut self) -> Result<(), String> {
        if self.calls.is_empty() {
            return Ok(());
        }
        let calls = self.calls.split_off(self.generator.random.usize(..self.calls.len()));
        writeln!(self.story, "undo {} calls", calls.len()).unwrap();
        let mut work = Work::default();
        for call in calls.clone() {
            work.steps.extend(call.steps);
            work.changes.extend(call.changes);
            work.uncovered.extend(call.uncovered);
            work.uncertain |= call.uncertain;
        }
        let undo = self.reverse(&work)?;
        self.undos.push((undo, calls));
        Ok(())
    }

    fn redo(&mut self) -> Result<(), String> {
        let Some((undo, calls)) = self.undos.pop() else { return Ok(()) };
        self.story += "redo\n";
        self.reverse(&undo)?;
        self.calls.extend(calls);
        Ok(())
    }

    /// Takes work back, checks the result against the model, and returns what that did.
    fn reverse(&mut self, work: &Work) -> Result<Work, String> {
        let plan = self.world.tracker().plan_reversal(&work.changes);
        let plan = plan.map_err(|error| error.to_string())?;
        if self.generator.random.u8(..4) == 0 {
            self.restore_some(&plan.changes);
        }
        let failed = self.world.tracker().restore(&plan.changes);
        writeln!(self.story, "  left {:?}, failed {failed:?}", plan.left).unwrap();
        if failed.iter().any(|line| !line.contains("other hard links")) {
            return Err("a planned change failed".into());
        }
        let step = self.step(false);
        let recorded = work.changes.iter().filter_map(ends_of_move);
        let reversal = Reversal {
            steps: &work.steps,
            before: &step.before,
            after: &step.after,
            uncovered: &work.uncovered,
            left: &plan.left,
            moved: &Vec::from_iter(plan.changes.iter().filter_map(ends_of_move)),
            recorded_ends: &Vec::from_iter(recorded.flat_map(|(here, there)| [here, there])),
            user_was_asked: work.uncertain,
            modes_bind: self.world.modes_bind(),
        };
        reversal.check()?;

        if self.generator.random.bool() {
            let failed = self.world.tracker().restore(&plan.changes);
            if !failed.is_empty() || self.world.picture() != self.picture {
                return Err(format!("a second restore was not harmless: {failed:?}"));
            }
        }
        Ok(Work { steps: vec![step], changes: plan.changes, ..Work::default() })
    }

    /// Stands for a restore that a crash cuts short. Deletions come first, the deepest first.
    fn restore_some(&mut self, changes: &[FileChange]) {
        // A real restore closes a folder only once all in it is done.
        let closes = |change: &FileChange| matches!(change.after, Version::Folder { mode } if mode & 0o100 == 0);
        // It also makes moves before anything else.
        if changes.iter().any(|change| closes(change) || ends_of_move(change).is_some()) {
            return;
        }
        let (mut order, others): (Vec<_>, Vec<_>) =
            changes.iter().cloned().partition(|change| change.after == Version::Absent);
        order.reverse();
        order.extend(others.into_iter().filter(|change| change.in_place.is_none()));
        order.truncate(self.generator.random.usize(..=order.len()));
        order.sort_by(|a, b| a.path.cmp(&b.path));
        writeln!(self.story, "  cut short after {} changes", order.len()).unwrap();
        self.world.tracker().restore(&order);
    }
}

/// The path of a change that moves something, and its other end. A plan moves it to the second.
fn ends_of_move(change: &FileChange) -> Option<(PathBuf, PathBuf)> {
    let ((Version::Moved { other_end, .. }, _) | (_, Version::Moved { other_end, .. })) =
        (&change.before, &change.after)
    else {
        return None;
    };
    let mut to = change.path.parent()?.to_owned();
    for name in other_end.iter() {
        if name == ".." {
            to.pop();
        } else {
            to.push(name);
        }
    }
    Some((change.path.to_path_buf(), to))
}

fn number_from(variable: &str, default: u64) -> u64 {
    env::var(variable).map_or(default, |value| value.parse().unwrap())
}

/// Every third seed is played in each mode, so that no two modes get the same tree.
fn play_trees(mode: ScanMode, remainder: u64) {
    let first = number_from("PRAISONAI_TEST_SEED", 0);
    let seeds = first..first + number_from("PRAISONAI_TEST_TREES", DEFAULT_TREES);
    let mut failures = Vec::new();
    for seed in seeds.filter(|seed| seed % 3 == remainder) {
        let mut session = Session::new(World::new(mode), seed);
        if let Err(fault) = session.play() {
            failures.push(format!("seed {seed}: {fault}\n{}", session.story));
        }
    }
    let count = failures.len();
    failures.sort_by_key(String::len);
    failures.truncate(3);
    assert!(count == 0, "{count} trees failed. The shortest:\n\n{}", failures.join("\n"));
}

#[test]
fn undo_and_redo_match_the_model_with_scans() {
    play_trees(ScanMode::Scans, 0);
}

#[test]
fn undo_and_redo_match_the_model_with_the_watcher() {
    play_trees(ScanMode::Watcher, 1);
}

#[test]
fn undo_and_redo_match_the_model_when_the_watcher_overflows() {
    play_trees(ScanMode::ForcedOverflow, 2);
}
