//! Lines of a text, by byte offset. An offset may fall inside a character.

pub fn line_start(text: &str, offset: usize) -> usize {
    text.as_bytes()[..offset].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1)
}

/// Before the line break.
pub fn line_end(text: &str, offset: usize) -> usize {
    text.as_bytes()[offset..].iter().position(|&byte| byte == b'\n').map_or(text.len(), |at| offset + at)
}

/// From 1.
pub fn line_number(text: &str, offset: usize) -> usize {
    text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count() + 1
}

/// Where line `number` starts, or the text's end.
pub fn line_offset(text: &str, number: usize) -> usize {
    text.split_inclusive('\n').take(number.saturating_sub(1)).map(str::len).sum()
}

/// Those lines, from 1, without the last line break.
pub fn line_span(text: &str, lines: &std::ops::RangeInclusive<usize>) -> crate::Span {
    let start = line_offset(text, *lines.start());
    start..line_end(text, line_offset(text, *lines.end()).max(start))
}
