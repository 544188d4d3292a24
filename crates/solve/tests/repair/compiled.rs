//! In Rust and Go, probes say what the failing test runs, and many candidates share one build.

use kinglet_solve::Clues;

use crate::support::Project;
use crate::{mended, prepared, project};

const RUST: &str = r#"#![no_std]
#![deny(warnings)]
pub const fn base() -> u8 {
    1
}
pub mod shapes {
    pub fn area(round: bool, size: u8) -> u8 {
        if round { of_round(size) } else { of_square(size) }
    }
    fn of_round(size: u8) -> u8 {
        size * size * 3 + super::base() - 1
    }
    fn of_square(size: u8) -> u8 {
        let side = size;
        side + side
    }
}
#[test]
fn one() {
    assert_eq!(shapes::area(true, 2), 12);
}
#[test]
fn two() {
    assert_eq!([shapes::area(false, 3), shapes::area(false, 5)], [9, 25]);
}
"#;

const GO: &str = "package shapes

func Area(round bool, size int) int {
	if round {
		return ofRound(size)
	}
	return ofSquare(size)
}

func ofRound(size int) int {
	return size*size*3 + size - size
}

func ofSquare(size int) int {
	side := size
	return side + side
}
";
const GO_TESTS: &str = "package shapes

import \"testing\"

func TestOne(t *testing.T) {
	if Area(true, 2) != 12 {
		t.Fail()
	}
}

func TestTwo(t *testing.T) {
	if Area(false, 3) != 9 || Area(false, 5) != 25 {
		t.Fail()
	}
}
";

/// By names alone the two helpers are alike, so only coverage can put the one that never ran behind the other.
fn check(project: &Project, code: &str, [faulty, unrun]: [&str; 2]) {
    let suspects = prepared(project, Clues::default(), |repair| repair.suspects());
    let chance = |name: &str| suspects.iter().find(|(region, _)| region.name == name).unwrap().1;
    assert!(chance(faulty) > chance(unrun) * 5.0, "{suspects:?}");
    assert_eq!(mended(project), code.replace("side + side", "side * side"));
}

#[test]
fn rust() {
    let project = project(&[("src/lib.rs", RUST), ("Cargo.toml", "[package]\nname = 'shapes'\nedition = '2021'\n")]);
    check(&project, RUST, ["of_square", "of_round"]);
}

#[test]
fn go() {
    let project = project(&[("shapes.go", GO), ("shapes_test.go", GO_TESTS), ("go.mod", "module shapes\ngo 1.16\n")]);
    check(&project, GO, ["ofSquare", "ofRound"]);
}
