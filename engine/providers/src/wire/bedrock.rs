//! Anthropic Messages as Amazon Bedrock takes them: the model is in the path, and the reply is in AWS's
//! own framing.

use percent_encoding::utf8_percent_encode;
use serde_json::Value;

use crate::credentials::aws::ESCAPED;
use crate::frames::Framing;
use crate::quirks::Quirks;
use crate::wire::{Api, Decoder, Outgoing, WireFormat};

impl Api {
    /// Claude on Amazon Bedrock.
    pub const BEDROCK: Self = Self::new(&Bedrock);
}

struct Bedrock;

impl WireFormat for Bedrock {
    fn name(&self) -> &'static str {
        "bedrock"
    }

    fn path(&self, outgoing: Outgoing<'_>) -> String {
        let method = if outgoing.streams() { "invoke-with-response-stream" } else { "invoke" };
        // An ARN has slashes.
        let model = utf8_percent_encode(outgoing.model, ESCAPED).to_string().replace("%3A", ":");
        format!("/model/{model}/{method}")
    }

    fn encode(&self, outgoing: Outgoing<'_>) -> Value {
        let mut body = Api::ANTHROPIC.format().encode(outgoing);
        body["model"] = Value::Null;
        body["stream"] = Value::Null;
        body["anthropic_version"] = "bedrock-2023-05-31".into();
        body
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Api::ANTHROPIC.format().decoder()
    }

    fn quirks(&self) -> Quirks {
        Api::ANTHROPIC.format().quirks()
    }

    fn framing(&self) -> Framing {
        Framing::AwsEvents
    }
}
