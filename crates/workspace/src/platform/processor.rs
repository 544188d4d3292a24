//! Describes the machine's CPU, on which the speed of a local model depends.

use sysinfo::{CpuRefreshKind, System};

/// Describes the CPU in one line: its name, its cores, and the vector instructions that matter to inference.
pub fn processor() -> String {
    let mut system = System::new();
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    let brand = system.cpus().first().map_or(std::env::consts::ARCH, |cpu| cpu.brand().trim());
    let cores = System::physical_core_count().unwrap_or(1);
    let present: Vec<&str> =
        features().into_iter().filter_map(|(name, is_present)| is_present.then_some(name)).collect();
    format!("{brand}; physical cores: {cores}; vector instructions: {}", present.join(" "))
}

#[cfg(target_arch = "x86_64")]
fn features() -> Vec<(&'static str, bool)> {
    vec![
        ("SSE2", true),
        ("AVX", is_x86_feature_detected!("avx")),
        ("AVX2", is_x86_feature_detected!("avx2")),
        ("FMA", is_x86_feature_detected!("fma")),
        ("AVX512", is_x86_feature_detected!("avx512f")),
        ("AVX512_VNNI", is_x86_feature_detected!("avx512vnni")),
    ]
}

#[cfg(target_arch = "aarch64")]
fn features() -> Vec<(&'static str, bool)> {
    use std::arch::is_aarch64_feature_detected as has;
    vec![("NEON", true), ("DOTPROD", has!("dotprod")), ("I8MM", has!("i8mm"))]
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn features() -> Vec<(&'static str, bool)> {
    vec![("none known", true)]
}
