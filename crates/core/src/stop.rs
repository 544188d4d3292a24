use kinglet_knowledge::KnowledgeError;
use kinglet_model::ModelError;
use kinglet_solve::RepairError;
use kinglet_workspace::WorkspaceError;

use crate::Status;

/// Why a command ended short of its goal: the cause and the remedy.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stop {
    pub status: Status,
    pub message: String,
}

impl Stop {
    pub fn not_achieved(message: impl ToString) -> Self {
        Self { status: Status::NotAchieved, message: message.to_string() }
    }

    pub fn bad_usage(message: impl ToString) -> Self {
        Self { status: Status::BadUsage, message: message.to_string() }
    }

    pub fn needed_approval(message: impl ToString) -> Self {
        Self { status: Status::NeededApproval, message: message.to_string() }
    }

    pub fn interrupted() -> Self {
        Self { status: Status::Interrupted, message: "interrupted".to_owned() }
    }
}

impl From<WorkspaceError> for Stop {
    fn from(error: WorkspaceError) -> Self {
        match error {
            WorkspaceError::NoSuchFolder(_) | WorkspaceError::NotAProject(_) | WorkspaceError::PrivacyFile { .. } => {
                Self::bad_usage(error)
            }
            _ => Self::not_achieved(error),
        }
    }
}

impl From<ModelError> for Stop {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Unknown { .. } => Self::bad_usage(error),
            _ => Self::not_achieved(error),
        }
    }
}

impl From<kinglet_index::MapError> for Stop {
    fn from(error: kinglet_index::MapError) -> Self {
        match error {
            kinglet_index::MapError::Workspace(error) => error.into(),
            _ => Self::not_achieved(error),
        }
    }
}

impl From<KnowledgeError> for Stop {
    fn from(error: KnowledgeError) -> Self {
        match error {
            KnowledgeError::Model(ModelError::Cancelled) | KnowledgeError::Workspace(WorkspaceError::Cancelled) => {
                Self::interrupted()
            }
            _ => Self::not_achieved(error),
        }
    }
}

impl From<RepairError> for Stop {
    fn from(error: RepairError) -> Self {
        match error {
            RepairError::Workspace(error) => error.into(),
            _ => Self::not_achieved(error),
        }
    }
}
