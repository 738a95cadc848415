//! What the browser says, of the DevTools protocol. Other events and fields are passed over.

use serde::Deserialize;
use serde_json::Value;

/// What every message has.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Envelope {
    /// Empty for the browser itself.
    pub session_id: String,
    /// That of the command, if this is a reply.
    pub id: Option<u64>,
    pub result: Outcome,
    pub error: Outcome,
}

#[derive(Default, Deserialize)]
pub(super) struct Outcome {
    /// Why a command, or the navigation that it began, failed.
    #[serde(alias = "errorText")]
    pub message: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "method", content = "params", rename_all_fields = "camelCase")]
pub(super) enum Event {
    #[serde(rename = "Target.attachedToTarget")]
    Attached { session_id: String, target_info: TargetInfo },
    #[serde(rename = "Target.detachedFromTarget")]
    Detached { session_id: String },
    #[serde(rename = "Runtime.executionContextsCleared")]
    ContextsCleared {},
    #[serde(rename = "Inspector.targetCrashed")]
    Crashed {},
    #[serde(rename = "Runtime.bindingCalled")]
    BindingCalled { execution_context_id: u64, payload: String },
    #[serde(rename = "Profiler.consoleProfileFinished")]
    ProfileFinished {
        #[serde(default)]
        title: String,
        profile: Value,
    },
    #[serde(rename = "Runtime.exceptionThrown")]
    Thrown { exception_details: ExceptionDetails },
    #[serde(rename = "Runtime.exceptionRevoked")]
    Revoked { exception_id: u64 },
    #[serde(rename = "Debugger.paused")]
    Paused {},
    #[serde(rename = "Fetch.requestPaused")]
    RequestPaused {
        request_id: String,
        request: Request,
        #[serde(default)]
        frame_id: String,
        resource_type: String,
    },
    #[serde(rename = "Page.javascriptDialogOpening")]
    DialogOpening { message: String },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TargetInfo {
    pub target_id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub url: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ExceptionDetails {
    pub exception_id: u64,
    pub exception: Exception,
}

#[derive(Deserialize)]
pub(super) struct Exception {
    pub description: String,
}

#[derive(Deserialize)]
pub(super) struct Request {
    pub url: String,
}
