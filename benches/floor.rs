//! The least that an extension can do: parse a request with `serde_json`, and print it again.
//!
//! Prints the seconds that this takes for the request on standard input. `benches/run` calls it.

use std::hint::black_box;
use std::io;
use std::time::{Duration, Instant};

use serde_json::Value;

const ROUNDS: usize = 500;

fn main() -> io::Result<()> {
    let request = io::read_to_string(io::stdin())?;
    let round = |_| -> io::Result<Duration> {
        let start = Instant::now();
        let parsed: Value = serde_json::from_slice(black_box(request.as_bytes()))?;
        black_box(serde_json::to_vec(&parsed)?);
        drop(parsed);
        Ok(start.elapsed())
    };
    let mut times = (0..ROUNDS).map(round).collect::<io::Result<Vec<_>>>()?;
    times.sort_unstable();
    println!("{}", times[ROUNDS / 2].as_secs_f64());
    Ok(())
}
