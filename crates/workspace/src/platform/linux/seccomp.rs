//! A filter of system calls, which stands in for namespaces where those are forbidden.

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};
use std::collections::BTreeMap;

use super::ruleset;

/// The position of the request among the arguments of `ioctl`.
const IOCTL_REQUEST_ARGUMENT: u8 = 1;
/// The position of the address family among the arguments of `socket`.
const SOCKET_DOMAIN_ARGUMENT: u8 = 0;

/// Builds a filter that forbids typing into a terminal and, unless `network` is set, opening sockets.
///
/// Pairs of sockets stay allowed, as they reach no service.
pub fn filter(network: bool) -> Result<BpfProgram, BackendError> {
    // A call is refused if it matches one of its rules, and always if it is listed without any.
    let mut refused: BTreeMap<i64, Vec<SeccompRule>> = BTreeMap::new();
    // The user's terminals can be opened, so nothing may be typed into one.
    let types_input = rule(IOCTL_REQUEST_ARGUMENT, SeccompCmpOp::Eq, libc::TIOCSTI as _)?;
    refused.insert(libc::SYS_ioctl as _, vec![types_input]);
    if !network {
        refused.insert(libc::SYS_socket as _, socket_rules()?);
        // io_uring can open sockets without that call.
        refused.insert(libc::SYS_io_uring_setup as _, Vec::new());
    }
    let refuse = SeccompAction::Errno(libc::ENETUNREACH as u32);
    SeccompFilter::new(refused, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?.try_into()
}

/// Refuses every socket, but spares Unix sockets where Landlock keeps them from reaching a service.
fn socket_rules() -> Result<Vec<SeccompRule>, BackendError> {
    if ruleset::can_forbid_socket_files() {
        let is_not_unix = rule(SOCKET_DOMAIN_ARGUMENT, SeccompCmpOp::Ne, libc::AF_UNIX as u64)?;
        Ok(vec![is_not_unix])
    } else {
        Ok(Vec::new())
    }
}

/// Makes a rule that compares one 32-bit argument of a call with `value`.
fn rule(argument: u8, comparison: SeccompCmpOp, value: u64) -> Result<SeccompRule, BackendError> {
    let condition = SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value)?;
    SeccompRule::new(vec![condition])
}
