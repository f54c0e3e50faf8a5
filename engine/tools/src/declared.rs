//! Makes a [`Tool`] from a struct of arguments and a plan function.

use std::sync::{Arc, OnceLock};

use praisonai_state::ToolSpec;
use praisonai_workspace::permissions::GlobScope;
use praisonai_workspace::{Effect, ToolError};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Condition, Host, Plan, Planning, Relation, Tool, Traits, arguments, schema};

/// A tool whose schema is derived from the struct that its plan function takes.
///
/// Each field of the struct is an argument, and its doc comment is the argument's description. A
/// field is optional if it is an `Option` or has `#[serde(default)]`. Calls are read leniently: a
/// null counts as left out, a number or a boolean may be in quotes, and `file_path` means `path`.
/// An unknown argument is an error, unless it is one such as `description` that changes nothing.
///
/// ```
/// # use praisonai_state::event::ToolResult;
/// # use praisonai_tools::{DeclaredTool, Plan, Planning, Toolbox};
/// # use praisonai_workspace::{Access, Effect};
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Arguments {
///     /// What to measure
///     text: String,
/// }
///
/// let plan = |arguments: Arguments, _: &Planning| {
///     let result = ToolResult::ok(arguments.text.len().to_string(), "measured");
///     Ok(Plan::ready(Access::Other(arguments.text), result))
/// };
/// let tool = DeclaredTool::new("length", "Count a text's bytes.", Effect::Read, plan);
/// Toolbox::builtin().add(std::sync::Arc::new(tool));
/// ```
pub struct DeclaredTool {
    name: &'static str,
    description: &'static str,
    effect: Effect,
    traits: Traits,
    /// Derived on first use, so that a launch which asks no model pays nothing for it.
    schema: OnceLock<Value>,
    derive_schema: fn() -> Value,
    plan: Box<PlanFn>,
    waits: WaitsFn,
}

/// Says whether a call waits, from its arguments under their proper names.
type WaitsFn = fn(&Map<String, Value>, &dyn Host) -> bool;

/// A plan function with the type of its arguments erased.
type PlanFn = dyn Fn(Map<String, Value>, &Planning, Option<&Arc<dyn Host>>) -> Result<Plan, ToolError>
    + Send
    + Sync;

impl DeclaredTool {
    /// A tool that is in no group, and always on offer.
    pub fn new<A: DeserializeOwned + JsonSchema>(
        name: &'static str,
        description: &'static str,
        effect: Effect,
        plan: impl Fn(A, &Planning) -> Result<Plan, ToolError> + Send + Sync + 'static,
    ) -> Self {
        let plan: Box<PlanFn> =
            Box::new(move |given, planning, _| plan(arguments::parse(given)?, planning));
        Self::erased(name, description, effect, schema::of::<A>, plan)
    }

    /// Like [`new`](Self::new), for a tool that needs the run in which it is called.
    pub fn with_host<A: DeserializeOwned + JsonSchema>(
        name: &'static str,
        description: &'static str,
        effect: Effect,
        plan: impl Fn(A, &Planning, Arc<dyn Host>) -> Result<Plan, ToolError> + Send + Sync + 'static,
    ) -> Self {
        let plan: Box<PlanFn> = Box::new(move |given, planning, host| {
            let Some(host) = host else {
                return Err(format!("{name} works only inside a running engine").into());
            };
            plan(arguments::parse(given)?, planning, host.clone())
        });
        Self::erased(name, description, effect, schema::of::<A>, plan)
    }

    /// Like [`with_host`](Self::with_host), for a tool that is of some use outside a run too.
    pub(crate) fn with_optional_host<A: DeserializeOwned + JsonSchema>(
        name: &'static str,
        description: &'static str,
        effect: Effect,
        plan: impl Fn(A, &Planning, Option<Arc<dyn Host>>) -> Result<Plan, ToolError>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let plan: Box<PlanFn> = Box::new(move |given, planning, host| {
            plan(arguments::parse(given)?, planning, host.cloned())
        });
        Self::erased(name, description, effect, schema::of::<A>, plan)
    }

    fn erased(
        name: &'static str,
        description: &'static str,
        effect: Effect,
        derive_schema: fn() -> Value,
        plan: Box<PlanFn>,
    ) -> Self {
        Self {
            name,
            description,
            effect,
            traits: Traits::default(),
            schema: OnceLock::new(),
            derive_schema,
            plan,
            waits: |_, _| false,
        }
    }

    /// The same tool under another name, and in no group. See [`Relation::TwinOf`].
    #[must_use]
    pub fn twin(self, name: &'static str, description: &'static str) -> Self {
        let traits =
            Traits { groups: &[], relation: Some(Relation::TwinOf(self.name)), ..self.traits };
        Self { name, description, traits, ..self }
    }

    /// Puts it under another tool's rules. See [`Relation::ActsFor`].
    #[must_use]
    pub fn acting_for(mut self, tool: &'static str) -> Self {
        self.traits.relation = Some(Relation::ActsFor(tool));
        self
    }

    /// See [`Relation::StandsInFor`].
    #[must_use]
    pub(crate) fn standing_in_for(mut self, tools: &'static [&'static str]) -> Self {
        self.traits.relation = Some(Relation::StandsInFor(tools));
        self
    }

    /// Lets these names stand for it in `--tools`, `tools.disable` and rules.
    #[must_use]
    pub fn in_groups(mut self, groups: &'static [&'static str]) -> Self {
        self.traits.groups = groups;
        self
    }

    /// Offers it only while the condition holds.
    #[must_use]
    pub fn offered_when(mut self, condition: Condition) -> Self {
        self.traits.condition = condition;
        self
    }

    /// Keeps it from sub-agents.
    #[must_use]
    pub fn main_agent_only(mut self) -> Self {
        self.traits.main_agent_only = true;
        self
    }

    /// Keeps its calls from running beside others.
    #[must_use]
    pub fn running_alone(mut self) -> Self {
        self.traits.runs_alone = true;
        self
    }

    /// Says that a call works on one file alone, which is its target.
    #[must_use]
    pub fn targeting_one_file(mut self) -> Self {
        self.traits.targets_one_file = true;
        self
    }

    /// Says that some calls only read. See [`Traits::has_reading_calls`].
    #[must_use]
    pub(crate) fn with_reading_calls(mut self) -> Self {
        self.traits.has_reading_calls = true;
        self
    }

    /// Says that what its calls touch is no path or command. See [`GlobScope::NamedTool`].
    #[must_use]
    pub fn with_own_globs(mut self) -> Self {
        self.traits.glob_scope = GlobScope::NamedTool;
        self
    }

    /// Says which calls [wait](Tool::waits).
    #[must_use]
    pub(crate) fn waiting_if(self, waits: WaitsFn) -> Self {
        Self { waits, ..self }
    }

    fn schema(&self) -> &Value {
        self.schema.get_or_init(self.derive_schema)
    }
}

impl Tool for DeclaredTool {
    fn name(&self) -> &str {
        self.name
    }

    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: self.name.to_owned(),
            description: self.description.to_owned(),
            parameters: schema::as_listed(self.schema()),
        }
    }

    fn effect(&self) -> Effect {
        self.effect
    }

    fn traits(&self) -> Traits {
        self.traits
    }

    fn waits(&self, given: &Map<String, Value>, host: &dyn Host) -> bool {
        arguments::normalize(given, self.schema()).is_ok_and(|call| (self.waits)(&call, host))
    }

    fn plan(&self, given: &Map<String, Value>, planning: &Planning) -> Result<Plan, ToolError> {
        (self.plan)(arguments::normalize(given, self.schema())?, planning, None)
    }

    fn proper_arguments(&self, given: &Map<String, Value>) -> Map<String, Value> {
        arguments::normalize(given, self.schema()).unwrap_or_else(|_| given.clone())
    }

    fn plan_with_host(
        &self,
        given: &Map<String, Value>,
        planning: &Planning,
        host: &Arc<dyn Host>,
    ) -> Result<Plan, ToolError> {
        (self.plan)(arguments::normalize(given, self.schema())?, planning, Some(host))
    }
}
