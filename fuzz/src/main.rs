//! `make fuzz`
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| kinglet_fuzz::check(text));
