//! `/loop` at a terminal.

use super::*;
use crate::terminal::Terminal;

#[test]
fn a_timed_loop_is_watched_and_ended_while_it_waits() {
    let (mock, project) = saying(&[], &["First."]);
    let mut terminal = Terminal::sized(&project, &[], 80, 24);
    terminal.sees("Ready").types("/loop 1h is it green\r").sees("Round 2 starts").types("/loop \r").sees("1 done");
    terminal.types("meanwhile\r").sees("Done.").types("/loop-cancel \r").sees("after 1 round");
    assert_eq!(mock.last_seen(), ["is it green", "First.", "meanwhile"]);
}
