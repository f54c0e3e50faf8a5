//! What the engine has to tell the user, as data. The frontends' view layer puts it into words.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diff::FileDiff;
use crate::event::{
    ChecklistItem, DoubtfulFile, GitState, HookEvent, HookRan, Retry, RunKind, Scope,
};
use crate::story::Spending;
use crate::ui::{Role, Spend, Task, Timing};
use crate::{
    ApprovalMode, Breakdown, BytePath, Droppable, RunId, SessionId, Summary, Timestamp, Verdict,
};

/// The content of a notice that is more than a sentence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Report {
    /// From `/stats`.
    Stats(Stats),
    /// From `/context`.
    Context(ContextUsage),
    /// From `/cost`, after the statistics. It has only the first of each list.
    Spending(Spending),
    /// From `/drop`.
    Dropped {
        /// What was dropped.
        items: Vec<Droppable>,
    },
    /// Where a turn's time went. It follows each turn while `/profile` is on.
    Timings {
        /// The time by phase.
        timing: Timing,
        /// From the turn's start to its end, in milliseconds.
        total: u64,
    },
    /// How much a compaction has saved.
    Compaction(Compaction),
    /// From `/status`.
    Status(Status),
    /// From `/settings`.
    Settings {
        /// The session's model.
        model: String,
        /// The approval mode that holds now.
        mode: ApprovalMode,
    },
    /// From `/mode`.
    Mode {
        /// The approval mode that holds now.
        mode: ApprovalMode,
        /// Whether the project starts in `auto` mode, since the user has said so.
        remembered: bool,
    },
    /// The user has chosen an approval mode.
    ModeSet {
        /// The mode that holds now.
        mode: ApprovalMode,
        /// Whether the project thereby no longer starts in `auto` mode.
        forgotten: bool,
    },
    /// The mode is `auto`, and will be in this project until the user takes that back.
    AutoRemembered,
    /// From `/permissions`.
    Rules {
        /// Those that can be removed come first, and are numbered from 1.
        rules: Vec<ListedRule>,
    },
    /// A rule was saved for the project.
    RuleSaved(ListedRule),
    /// A rule was removed.
    RuleRemoved(ListedRule),
    /// From `/undo` and `/revert`.
    Undo(Undo),
    /// From `/undo --all`, after an undo that kept files.
    UndoCompleted {
        /// The files that still could not go back, each with the reason.
        left: Vec<String>,
    },
    /// A change is about to be made that cannot be undone.
    NoUndo {
        /// The file that a tool writes. Without one, this is about all that commands change.
        file: Option<String>,
        /// Why not.
        reason: String,
    },
    /// A command is about to run, and checkpoints leave out files that no rule ignores.
    NotCovered {
        /// How many they are. A folder that is not scanned counts as one.
        count: usize,
        /// The first few, each with the reason.
        first: Vec<String>,
    },
    /// From `/redo`.
    Redo(Redo),
    /// From `/hooks`.
    Hooks {
        /// Those that are set up.
        hooks: Vec<ListedHook>,
        /// The latest runs, oldest first.
        runs: Vec<HookRan>,
    },
    /// From `/agents`.
    Agents {
        /// The user's own first.
        agents: Vec<ListedAgent>,
    },
    /// From `/diff`.
    Changes {
        /// In the order of their paths.
        files: Vec<FileDiff>,
    },
    /// From `/rewind`.
    RewindPoints {
        /// Oldest first.
        points: Vec<RewindPoint>,
    },
    /// From `/model`.
    Model {
        /// The session's model.
        current: String,
    },
    /// From `/copy`: a text for the clipboard.
    Copy {
        /// The text.
        text: String,
    },
    /// From `/resume`: sessions to choose from.
    Resumable(SessionList),
    /// From `/expand`, and before an undo or a redo writes files.
    Diff {
        /// In the order of their paths.
        files: Vec<FileDiff>,
    },
    /// From `/queue`.
    Queue {
        /// Whether a turn is running.
        processing: bool,
        /// In the order in which they will start.
        messages: Vec<QueuedMessage>,
    },
    /// From `/tasks`.
    Tasks {
        /// Those that have ended, and then those that run.
        tasks: Vec<Task>,
    },
    /// From `/tasks ID`.
    TaskDetails {
        /// The task that was named.
        task: Task,
        /// What it has printed or said.
        output: String,
        /// Why it failed, if it did.
        error: Option<String>,
    },
    /// A background task is over.
    TaskEnded(Task),
    /// From `/sessions`.
    Sessions(SessionList),
    /// From `/session`.
    Session(SessionDetails),
    /// From `/history`.
    History {
        /// Oldest first.
        messages: Vec<MessageExcerpt>,
    },
    /// From `/tools`.
    Tools {
        /// The tools that it may call too, though it is not told of them.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        also: Vec<String>,
        /// The tools that the next turn is offered.
        names: Vec<String>,
    },
    /// From `/files`.
    Files {
        /// The folder that was listed.
        folder: String,
        /// The first few files under it.
        files: Vec<String>,
        /// Whether it has more than these.
        more: bool,
    },
    /// From `/help`.
    Help {
        /// The built-in commands, and then the user's own.
        commands: Vec<CommandHelp>,
        /// Whether each is to be described, as `/help all` asks.
        #[serde(default)]
        in_full: bool,
    },
    /// From `/help NAME`.
    CommandHelp(CommandHelp),
    /// The model has written or changed its checklist.
    Checklist {
        /// The whole list.
        items: Vec<ChecklistItem>,
    },
    /// A request failed, and will be made again.
    Retry {
        /// Which retry this is, and why.
        retry: Retry,
        /// How long it waits, rounded up.
        seconds: u64,
        /// Whether part of a reply had been shown, which is now void.
        retracted: bool,
    },
    /// A message has joined the running turn.
    Steered {
        /// The message.
        text: String,
    },
    /// A run was cancelled.
    Interrupted {
        /// Whether it was a turn or the work of a slash command.
        run: RunKind,
        /// Whether that was because the program was ending.
        leaving: bool,
    },
}

/// What a session has used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stats {
    /// The session.
    pub session_id: SessionId,
    /// Its present model.
    pub model: String,
    /// Its requests, tokens and cost.
    pub spend: Spend,
    /// How many messages it has, two for each turn.
    pub message_count: u64,
    /// The date of the built-in prices.
    pub prices_as_of: String,
}

/// What fills the model's window. All figures are tokens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ContextUsage {
    /// The size of the next request.
    pub used: u64,
    /// How much the model takes.
    pub window: u64,
    /// Whether the window is a guess, because nothing states it.
    pub assumed: bool,
    /// The estimated shares of `used`.
    pub parts: Breakdown,
    /// The size at which the conversation is compacted.
    pub compacts_at: u64,
    /// The largest of the items that can be dropped. `/drop` numbers them from 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Droppable>,
}

/// A conversation's size before and after a compaction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Compaction {
    /// On the scale of the provider's last count.
    pub tokens_before: u64,
    /// On the same scale.
    pub tokens_after: u64,
    /// Tool results count as messages.
    pub messages_before: usize,
    /// The summary counts as one.
    pub messages_after: usize,
}

/// What the agent may do in this launch, and what it has to work with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    /// The folder that tools work in.
    pub workspace: String,
    /// The approval mode that holds now.
    pub mode: ApprovalMode,
    /// Whether commands are confined.
    pub sandbox: SandboxState,
    /// How they are confined. A simulation leaves it out, since it depends on the machine.
    pub sandbox_level: Option<SandboxLevel>,
    /// Whether confined commands may use the network.
    pub sandbox_network: bool,
    /// Whether nothing can be changed, for either of the mode and `acp`.
    pub read_only: bool,
    /// Whether the tools that change things are offered.
    pub acp: bool,
    /// Whether language servers may be started.
    pub lsp: bool,
    /// Those that have been needed so far.
    pub language_servers: Vec<LanguageServer>,
}

/// Whether commands run in the sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SandboxState {
    /// They do.
    On,
    /// Only those that read do, until the mode is `auto`.
    Unused,
    /// This system has none.
    Unavailable,
}

/// What a system confines commands with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SandboxLevel {
    /// Linux's namespaces, on top of the next level.
    Namespaces,
    /// Landlock and seccomp, where namespaces are refused.
    Landlock,
    /// That of macOS.
    Seatbelt,
}

/// A permission rule, with the place that it comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ListedRule {
    /// The calls that it covers.
    pub pattern: String,
    /// What becomes of them.
    pub action: Verdict,
    /// Where it comes from.
    pub source: RuleSource,
}

/// Where a permission rule comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RuleSource {
    /// It is saved in the home, for this project.
    Saved,
    /// It lasts until this launch ends.
    Launch,
    /// It is part of the config.
    Config {
        /// Its file and line, unless a program handed it in.
        place: Option<String>,
    },
}

/// How a language's server is doing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LanguageServer {
    /// The language that it serves.
    pub language: String,
    /// That it runs, or why it does not.
    pub state: String,
}

/// What an undo took back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Undo {
    /// Whether `/revert` asked for it, and not `/undo`.
    pub revert: bool,
    /// Whether `/rewind` asked for it, which hands the first turn's message back to be edited.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rewind: bool,
    /// Oldest first.
    pub turns: Vec<TurnLabel>,
    /// Which sides of those turns went back.
    pub restored: Scope,
    /// The files that could not go back, each with the reason.
    pub left: Vec<String>,
    /// What the turns changed that no checkpoint holds, each with the reason.
    pub uncovered: Vec<String>,
    /// The files that were not taken back because they may be the user's.
    pub kept: Vec<DoubtfulFile>,
    /// The files that came back unasked, although the user may be the one who deleted them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub brought_back: Vec<String>,
    /// The repositories whose own data the turns' commands have changed.
    #[serde(default)]
    pub repositories: Vec<GitLeft>,
    /// The turns' background commands that go on running.
    pub running_tasks: Vec<RunId>,
    /// Whether the turns ran commands, which can change more than checkpoints cover.
    pub ran_commands: bool,
    /// Whether files were meant too, but checkpoints are turned off.
    pub checkpoints_off: bool,
}

/// What an undo has not taken back of one repository's own data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GitLeft {
    /// The way from the workspace to the repository's top folder.
    pub folder: BytePath,
    /// Whether it lies inside the workspace, as a submodule does.
    pub is_nested: bool,
    /// How `HEAD` has moved.
    pub head: Option<GitMove>,
    /// The folder that its deleted `.git` file named, if the history is still there.
    pub lost_link: Option<String>,
    /// The branches and tags that were made, moved or deleted.
    pub refs: Vec<MovedRef>,
    /// The commits that are no longer in the stash.
    pub dropped_stashes: Vec<String>,
    /// The present numbers of the stash's new entries.
    pub new_stashes: Vec<usize>,
    /// What the index had for the paths that were staged or unstaged, as `MODE,HASH`.
    pub staged: Vec<(BytePath, Option<String>)>,
    /// The paths that somebody else has staged or unstaged since. They are not among `staged`.
    #[serde(default)]
    pub restaged: Vec<BytePath>,
    /// Whether the index has changed in a way that is not listed.
    pub has_unlisted_staged: bool,
    /// Whether nothing was staged before the turns or has been since, so that a reset unstages
    /// only their work.
    #[serde(default)]
    pub can_reset_index: bool,
    /// Whether somebody else has moved `HEAD` or one of the refs since, or may have. Going back
    /// could then lose their work.
    #[serde(default)]
    pub has_moved_since: bool,
    /// Whether someone else may have made some of these changes, while a command ran.
    pub uncertain: bool,
}

/// A branch or a tag that is not as it was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MovedRef {
    /// Its full name, such as `refs/heads/main`.
    pub name: String,
    /// What it pointed to, if it existed.
    pub before: Option<String>,
    /// What it points to, if it exists.
    pub now: Option<String>,
}

/// A move of git's `HEAD` that an undo has not taken back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GitMove {
    /// Where it stood before the undone turns.
    pub before: GitState,
    /// Where it stands.
    pub now: GitState,
    /// Whether the repository no longer has the commit that it stood at.
    pub is_history_lost: bool,
}

/// What a redo brought back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Redo {
    /// Oldest first.
    pub turns: Vec<TurnLabel>,
    /// Whether the conversation came back, and not the files alone.
    pub chat: bool,
    /// Whether the conversation has gone on since the undo.
    pub superseded: bool,
    /// The files that could not come back, each with the reason.
    pub left: Vec<String>,
}

/// What a user knows a turn by.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TurnLabel {
    /// The run that began it.
    pub run_id: RunId,
    /// Counts from 1.
    pub number: u64,
    /// The start of its message.
    pub label: String,
}

/// A hook that is set up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListedHook {
    /// When it runs.
    pub event: HookEvent,
    /// For what. It is empty if the hook runs for all.
    pub matcher: String,
    /// Its command.
    pub command: String,
    /// The file and line at which it is written.
    pub origin: String,
}

/// An agent that work can be handed to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ListedAgent {
    /// What it is called.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// Its file, unless it is built in.
    pub file: Option<String>,
}

/// A message that `/rewind` can go back to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RewindPoint {
    /// The turn that it began.
    pub turn: TurnLabel,
    /// How many files that turn changed.
    pub file_count: usize,
    /// The first few of them.
    pub files: Vec<String>,
}

/// A message that waits for its turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct QueuedMessage {
    /// The run that will answer it.
    pub run_id: RunId,
    /// The start of the message.
    pub text: String,
    /// Whether it starts only after `/queue resume`.
    pub paused: bool,
}

/// A project's latest sessions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionList {
    /// The session that is open.
    pub current: SessionId,
    /// When the list was made.
    pub now: Timestamp,
    /// The most recent first.
    pub sessions: Vec<Summary>,
    /// The error of each log that could not be read.
    pub unreadable: Vec<String>,
    /// Other agents' conversations in the workspace, the most recent first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub foreign: Vec<ForeignSession>,
}

/// A conversation with another agent, which `/import` goes on with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ForeignSession {
    /// That agent's name.
    pub agent: String,
    /// Its file.
    pub path: String,
    /// The start of its first message.
    pub title: String,
    /// When the file last changed.
    pub updated_at: Timestamp,
}

/// One session and its relatives.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SessionDetails {
    /// The session itself.
    pub session: Summary,
    /// Whether it is kept on disk.
    pub saved: bool,
    /// The sessions that were forked from it.
    pub forks: Vec<String>,
}

/// The start of one message of the conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MessageExcerpt {
    /// Who said it.
    pub role: Role,
    /// Its first words, on one line.
    pub text: String,
}

/// How a slash command is used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CommandHelp {
    /// As it is typed, such as `/undo` or `!`.
    pub name: String,
    /// Its other names, as they are typed.
    pub aliases: Vec<String>,
    /// How its arguments are written. It is empty if there are none.
    pub arguments: String,
    /// What it does.
    pub summary: String,
    /// The heading that it stands under. It is empty for a user's own command.
    #[serde(default)]
    pub group: String,
    /// Where a user's own command came from. A built-in one has `None`.
    pub source: Option<String>,
}
