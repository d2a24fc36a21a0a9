//! Damaged templates, from a fixed seed.

use super::cases::cases;

const EXTREMES: &[&str] = &[
    "9223372036854775807",
    "-9223372036854775808",
    "-1",
    "0",
    "1e308",
    "nil",
    ".",
    "\"\"",
    "\"é世\"",
    "(list)",
    "(dict)",
    "(semver \"1\")",
    "(",
    ")",
    "|",
    "$",
    "{{",
    "}}",
    "{{ end }}",
    "\\",
    "%",
    "é",
];

#[test]
fn a_damaged_template_renders_or_fails_at_a_place_in_its_source() {
    let cases = cases();
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut rendered, mut failed) = (0, 0);
    for _ in 0..5000 {
        let case = rng.choice(&cases).unwrap();
        let donor: Vec<_> = rng.choice(&cases).unwrap().template.split(' ').collect();
        let mut words: Vec<_> = case.template.split(' ').collect();
        for _ in 0..rng.usize(1..3) {
            let at = rng.usize(..words.len());
            words[at] = match rng.u8(..3) {
                0 => rng.choice(EXTREMES).unwrap(),
                1 => rng.choice(&donor).unwrap(),
                _ => &words[at][..words[at].floor_char_boundary(rng.usize(..=words[at].len()))],
            };
        }
        let source = words.join(" ");
        match case.run(&source) {
            Ok(_) => rendered += 1,
            Err((_, error)) => {
                let line = source.split('\n').nth(error.line() - 1).unwrap();
                assert!(
                    error.column() <= line.chars().count() + 1,
                    "{source}: {error}"
                );
                failed += 1;
            }
        }
    }
    assert!(
        rendered > 250 && failed > 250,
        "{rendered} rendered and {failed} failed"
    );
}
