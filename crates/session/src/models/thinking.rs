//! Learns which routes think even when they are told not to, so that a short request to one still gets its answer.

use kinglet_base::Finish;
use kinglet_model::{ChatRequest, Reply, THINKING_ALLOWANCE};
use std::collections::{BTreeMap, BTreeSet};

/// A reply that is cut off within this many tokens may be the start of a thought that has no opening tag.
const SHORT_REPLY_TOKENS: usize = 128;

/// What has been seen of the routes' thinking.
#[derive(Default)]
pub(super) struct ThinkingHabits {
    /// Whether a route thinks whatever it is told, for the routes of which that is known.
    always_thinks: BTreeMap<usize, bool>,
    /// The routes whose servers reject a request that has the switch for thinking.
    pub(super) refuse_switch: BTreeSet<usize>,
}

/// How a model answered side work, for which it was told not to think.
pub(super) struct SideReply<'r> {
    pub(super) request: &'r ChatRequest,
    pub(super) reply: &'r Reply,
    pub(super) has_thought: bool,
    /// Whether the template may have opened a thought unseen. A host that can prefill closes such a thought itself.
    pub(super) may_hide_thought: bool,
}

impl ThinkingHabits {
    /// Returns the tokens that side work for a route needs on top of its own length.
    pub(super) fn allowance(&self, index: usize, request: &ChatRequest) -> usize {
        let will_think = request.prefill.is_empty() && self.always_thinks.get(&index) == Some(&true);
        if will_think { THINKING_ALLOWANCE } else { 0 }
    }

    /// Learns from a reply. Returns whether to ask again, because the answer was crowded out and now will not be.
    pub(super) fn learn(&mut self, index: usize, side: &SideReply) -> bool {
        if !side.request.prefill.is_empty() {
            return false;
        }
        let is_cut_off = side.reply.finish == Finish::Length;
        let known = self.always_thinks.get(&index).copied();
        let is_suspect = side.may_hide_thought && is_cut_off && side.request.max_tokens <= SHORT_REPLY_TOKENS;
        if side.has_thought || side.reply.usage.thinking_tokens > 0 || (is_suspect && known.is_none()) {
            self.always_thinks.insert(index, true);
            return is_cut_off && known != Some(true);
        }
        // A reply that is cut off may still have been in its thought.
        if !is_cut_off {
            self.always_thinks.insert(index, false);
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Finish::{Length, Stop};

    #[test]
    fn a_crowded_out_answer_is_asked_for_once_more_and_later_ones_get_room() {
        let request = ChatRequest { max_tokens: 20, ..ChatRequest::new(Vec::new()) };
        // Each reply has its finish, whether it had a thought, and whether to ask again.
        for (case, may_hide_thought, replies, allowance) in [
            ("thinks", false, [(Length, true, true), (Length, true, false)], THINKING_ALLOWANCE),
            ("thinks briefly", false, [(Stop, true, false), (Stop, true, false)], THINKING_ALLOWANCE),
            ("thinks untagged", true, [(Length, false, true), (Stop, true, false)], THINKING_ALLOWANCE),
            ("rambles", true, [(Length, false, true), (Stop, false, false)], 0),
            ("known not to think", true, [(Stop, false, false), (Length, false, false)], 0),
            ("cannot hide it", false, [(Length, false, false), (Length, false, false)], 0),
        ] {
            let mut habits = ThinkingHabits::default();
            for (finish, has_thought, asks_again) in replies {
                let reply = Reply { finish, ..Reply::default() };
                let side = SideReply { request: &request, reply: &reply, has_thought, may_hide_thought };
                assert_eq!(habits.learn(0, &side), asks_again, "{case}");
            }
            assert_eq!(habits.allowance(0, &request), allowance, "{case}");
        }
    }
}
