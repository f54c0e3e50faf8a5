//! Who we are to a server, and what it may ask of us.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use praisonai_workspace::shell::SystemShell;
use rmcp::model::{
    ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction, Implementation,
    ProtocolVersion,
};
use rmcp::service::{NotificationContext, RequestContext, RoleClient};
use rmcp::{ClientHandler, ErrorData};
use serde_json::json;

use super::{form, oauth};
use crate::Host;

/// It lasts through the connections to one server.
#[derive(Clone)]
pub(super) struct Handler {
    pub(super) server: String,
    system: SystemShell,
    /// The run whose call is under way, and through which the user can be asked.
    pub(super) host: Arc<Mutex<Option<Arc<dyn Host>>>>,
    /// Whether the server has said that what it offers has changed.
    pub(super) has_changed: Arc<AtomicBool>,
    is_asking: Arc<AtomicBool>,
    has_asked: Arc<AtomicBool>,
}

impl Handler {
    pub(super) fn new(server: &str, system: SystemShell) -> Self {
        Self {
            server: server.to_owned(),
            system,
            host: Arc::default(),
            has_changed: Arc::default(),
            is_asking: Arc::default(),
            has_asked: Arc::default(),
        }
    }

    /// Whether a question has been open at any time since this was last asked.
    pub(super) fn has_been_asking(&self) -> bool {
        self.has_asked.swap(false, Ordering::Relaxed) || self.is_asking.load(Ordering::Relaxed)
    }

    async fn ask(&self, host: &dyn Host, request: ElicitRequestParams) -> ElicitResult {
        let from = format!("The MCP server {} asks:", self.server);
        match request {
            ElicitRequestParams::FormElicitationParams { message, requested_schema, .. } => {
                match form::fill_in(host, &format!("{from} {message}"), &json!(requested_schema))
                    .await
                {
                    Ok(content) => {
                        ElicitResult::new(ElicitationAction::Accept).with_content(content)
                    }
                    Err(action) => ElicitResult::new(action),
                }
            }
            ElicitRequestParams::UrlElicitationParams { message, url, .. } => ElicitResult::new(
                match form::choose(
                    host,
                    &format!("{from} {message}\n{url}"),
                    &["Decline", "Open it in the browser"],
                )
                .await
                {
                    Some(1) => {
                        oauth::open_in_browser(&url, &self.system);
                        ElicitationAction::Accept
                    }
                    Some(_) => ElicitationAction::Decline,
                    None => ElicitationAction::Cancel,
                },
            ),
            _ => ElicitResult::new(ElicitationAction::Decline),
        }
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let capabilities = serde_json::from_value(json!({"elicitation": {"form": {}, "url": {}}}))
            .unwrap_or_default();
        let mut info = ClientConfig::new(
            capabilities,
            Implementation::new("praisonai", env!("CARGO_PKG_VERSION")),
        );
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let Some(host) = self.host.lock().clone().filter(|host| host.can_ask()) else {
            return Ok(ElicitResult::new(ElicitationAction::Decline));
        };
        self.is_asking.store(true, Ordering::Relaxed);
        let result = self.ask(host.as_ref(), request).await;
        self.has_asked.store(true, Ordering::Relaxed);
        self.is_asking.store(false, Ordering::Relaxed);
        Ok(result)
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.has_changed.store(true, Ordering::Relaxed);
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.has_changed.store(true, Ordering::Relaxed);
    }

    async fn on_resource_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.has_changed.store(true, Ordering::Relaxed);
    }
}
