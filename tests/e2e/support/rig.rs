//! An engine driven through its API, with its log in memory and its clock paused.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use praisonai_log::{Memory, Store};
use praisonai_providers::Provider;
use praisonai_runtime::{Effects, Engine, RandomIds, Resume, Settings, SystemClock};
use praisonai_simulate::MockProvider;
use praisonai_state::{Command, EventKind, Secrets, UIStateModel, Update};
use praisonai_tools::{Toolbox, Workspace};
use praisonai_workspace::shell::SystemShell;
use serde_json::Value;

use super::Sandbox;

pub struct Rig {
    pub engine: Engine,
    updates: Arc<Mutex<Vec<Update>>>,
}

pub fn mock(config: Value) -> Arc<dyn Provider> {
    Arc::new(MockProvider::new(serde_json::from_value(config).unwrap()).unwrap())
}

pub fn effects(sandbox: &Sandbox, provider: Arc<dyn Provider>, memory: &Memory) -> Effects {
    let shell = SystemShell::new([("PATH".into(), "/usr/bin:/bin".into())]);
    Effects {
        checkpoint_stores: None,
        provider,
        workspace: Arc::new(Workspace::open(&sandbox.work, Arc::new(shell)).unwrap()),
        tools: Toolbox::builtin(),
        store: Store::in_memory(memory.clone()),
        extensions: Arc::default(),
        secrets: Secrets::default(),
        clock: Arc::new(SystemClock),
        ids: Arc::new(RandomIds),
    }
}

impl Rig {
    pub fn start(settings: Settings, effects: Effects) -> Self {
        Self::resume(settings, effects, &Resume::New)
    }

    pub fn resume(settings: Settings, effects: Effects, resume: &Resume) -> Self {
        let updates = Arc::new(Mutex::new(Vec::new()));
        let sink = updates.clone();
        let (engine, work) =
            Engine::open(settings, effects, resume, move |u| sink.lock().unwrap().push(u)).unwrap();
        tokio::spawn(work);
        Self { engine, updates }
    }

    /// Sends a line, and lets `seconds` of virtual time pass.
    pub async fn input(&self, text: &str, seconds: f64) {
        self.engine.send(Command::Input { text: text.to_owned() });
        tokio::time::sleep(Duration::from_secs_f64(seconds)).await;
    }

    /// Sends a line, and waits in real time until the engine has done all that it was sent.
    pub async fn finish(&self, text: &str, lines_so_far: u64) {
        self.input(text, 0.0).await;
        self.settle(lines_so_far).await;
    }

    /// Waits in real time until the engine has done all that it was sent.
    pub async fn settle(&self, lines_so_far: u64) {
        let is_idle = |update: &Update| matches!(update, Update::Idle { handled } if *handled == lines_so_far);
        for _ in 0..3000 {
            if self.updates().iter().any(is_idle) {
                return;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        panic!("command {lines_so_far} never finished");
    }

    /// Ends the engine, and waits in real time until its log is closed.
    pub async fn close(&self) {
        self.engine.send(Command::Shutdown);
        while !matches!(self.updates().last(), Some(Update::Closed)) {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    pub fn updates(&self) -> Vec<Update> {
        self.updates.lock().unwrap().clone()
    }

    pub fn ui(&self) -> Arc<UIStateModel> {
        let latest = self.updates().into_iter().rev().find_map(|update| match update {
            Update::Changed { snapshot, .. } => Some(snapshot),
            _ => None,
        });
        latest.unwrap()
    }

    pub fn events(&self) -> Vec<EventKind> {
        let events = self.updates().into_iter().flat_map(|update| match update {
            Update::Changed { events, .. } => events,
            _ => Vec::new(),
        });
        events.map(|event| event.kind).collect()
    }
}
