//! Seeded fuzzing: no damaged input may panic or hang.
//!
//! `FUZZ_SCALE=20` tries twenty times as many inputs. Each target also has to both accept and refuse
//! some, or it would only show that its first check works.

mod damage;
mod manifests;
mod parsers;
mod remote;
mod repository;
mod requests;
mod rollouts;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use fastrand::Rng;

/// Thousands of times what an input needs, so that only a hang is seen.
const HANG: Duration = Duration::from_mins(3);

/// Gives `target` that many inputs from `make`. It returns whether it accepted its input.
#[track_caller]
fn fuzz(
    cases: u64,
    make: impl Fn(&mut Rng) -> Vec<u8>,
    target: impl Fn(&[u8]) -> bool + Send + 'static,
) {
    let scale = std::env::var("FUZZ_SCALE").map_or(1, |scale| scale.parse().unwrap());
    let (inputs, waiting) = mpsc::channel::<Vec<u8>>();
    let (answer, answers) = mpsc::channel();
    // With the default stack, which is that of the server's threads.
    std::thread::spawn(move || waiting.iter().try_for_each(|i| answer.send(target(&i))));
    let mut accepted = 0;
    for seed in 0..cases * scale {
        let input = make(&mut Rng::with_seed(seed));
        inputs.send(input.clone()).unwrap();
        let fault = match answers.recv_timeout(HANG) {
            Ok(is_accepted) => {
                accepted += u64::from(is_accepted);
                continue;
            }
            Err(RecvTimeoutError::Timeout) => "hangs",
            Err(RecvTimeoutError::Disconnected) => "panics",
        };
        panic!(
            "seed {seed} {fault} on {:?}",
            String::from_utf8_lossy(&input)
        );
    }
    assert!(
        (1..cases * scale).contains(&accepted),
        "{accepted} of {} were accepted",
        cases * scale
    );
}

/// A damaged copy of a JSON document: mostly in its content, and sometimes in its syntax.
fn damaged_json(sound: &serde_json::Value, rng: &mut Rng) -> Vec<u8> {
    if rng.u8(..5) == 0 {
        return damage::bytes(sound.to_string().as_bytes(), rng);
    }
    let mut value = sound.clone();
    damage::tree(&mut value, rng);
    value.to_string().into_bytes()
}
