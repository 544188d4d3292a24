//! Finds the lines of a text by byte offset. An offset may fall inside a character.

use std::ops::RangeInclusive;

use crate::Span;

/// The offset at which the line that holds `offset` starts.
pub fn line_start(text: &str, offset: usize) -> usize {
    let previous_break = text.as_bytes()[..offset].iter().rposition(|&byte| byte == b'\n');
    previous_break.map_or(0, |position| position + 1)
}

/// The offset at which the line that holds `offset` ends, before its line break.
pub fn line_end(text: &str, offset: usize) -> usize {
    let next_break = text.as_bytes()[offset..].iter().position(|&byte| byte == b'\n');
    next_break.map_or(text.len(), |distance| offset + distance)
}

/// The number of the line that holds `offset`, counted from 1.
pub fn line_number(text: &str, offset: usize) -> usize {
    text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count() + 1
}

/// The offset at which line `number` starts, or the text's end if it has fewer lines.
pub fn line_offset(text: &str, number: usize) -> usize {
    text.split_inclusive('\n').take(number.saturating_sub(1)).map(str::len).sum()
}

/// The span of `lines`, which are counted from 1, without the last line break.
pub fn line_span(text: &str, lines: &RangeInclusive<usize>) -> Span {
    let start = line_offset(text, *lines.start());
    let last_line = line_offset(text, *lines.end()).max(start);
    start..line_end(text, last_line)
}
