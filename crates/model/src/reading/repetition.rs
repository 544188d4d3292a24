//! Notices when a model is stuck in a loop, writing the same text over and over.

/// A repetition is a loop only once it has gone on for this many bytes.
const MIN_LOOP_BYTES: usize = 800;
/// A repetition is a loop only once it has this many rounds.
const MIN_ROUNDS: usize = 5;
/// Rounds that are longer than this many bytes are not looked for.
const MAX_PERIOD: usize = 600;

/// If a reply ends by saying the same thing over and over, returns the offset at which the first round ends.
pub fn loop_start(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let longest_period = MAX_PERIOD.min(bytes.len() / MIN_ROUNDS);
    for period in 1..=longest_period {
        let repeated = repeated_suffix_length(bytes, period);
        if repeated + period >= MIN_LOOP_BYTES.max(period * MIN_ROUNDS) {
            return Some(text.floor_char_boundary(bytes.len() - repeated));
        }
    }
    None
}

/// Counts the bytes at the end that each equal the one `period` bytes before it.
fn repeated_suffix_length(bytes: &[u8], period: usize) -> usize {
    let one_round_earlier = bytes.iter().rev().skip(period);
    bytes.iter().rev().zip(one_round_earlier).take_while(|(byte, earlier)| byte == earlier).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_is_cut_after_its_first_round() {
        let looping = format!("Intro. {}", "Я повторяю это. ".repeat(40));
        let start = loop_start(&looping).unwrap();
        assert!(looping[..start].starts_with("Intro. Я повторяю это"));
        assert!(start < 40);

        let numbered_lines: Vec<String> = (0..500).map(|number| format!("line {number}\n")).collect();
        assert_eq!(loop_start(&numbered_lines.concat()), None);
    }
}
