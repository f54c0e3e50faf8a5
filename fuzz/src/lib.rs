//! Seeded random input for tests. `PRAISONAI_TEST_SCALE=N` makes each test N times as long.

pub use fastrand::Rng;
use serde_json::{Value, json};

/// One seed for each round.
pub fn seeds(rounds: u64) -> std::ops::Range<u64> {
    let scale = std::env::var("PRAISONAI_TEST_SCALE");
    0..rounds * scale.map_or(1, |scale| scale.parse().expect("the scale is a whole number"))
}

/// One generator for each round.
pub fn rounds(count: u64) -> impl Iterator<Item = Rng> {
    seeds(count).map(Rng::with_seed)
}

/// Up to `most` of these pieces, which are parted by `¦`.
pub fn babble(random: &mut Rng, pieces: &str, most: usize) -> String {
    let pieces: Vec<_> = pieces.split('¦').collect();
    (0..random.usize(..=most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

/// Replaces, repeats or removes one value somewhere inside.
pub fn damage(random: &mut Rng, value: &mut Value) {
    match value {
        Value::Array(items) if !items.is_empty() && random.u8(..10) > 0 => {
            let (index, other) = (random.usize(..items.len()), random.usize(..items.len()));
            match random.u8(..6) {
                0 => drop(items.remove(index)),
                1 => items.insert(other, items[index].clone()),
                _ => damage(random, &mut items[index]),
            }
        }
        Value::Object(fields) if !fields.is_empty() && random.u8(..10) > 0 => {
            let key = random.choice(fields.keys()).cloned().unwrap_or_default();
            if random.u8(..6) == 0 {
                drop(fields.remove(&key));
            } else {
                damage(random, &mut fields[&key]);
            }
        }
        _ => *value = odd_value(random),
    }
}

fn odd_value(random: &mut Rng) -> Value {
    let odd = json!([
        null,
        true,
        -1,
        0,
        1,
        1e300,
        u64::MAX,
        "",
        " ",
        "é\0",
        "{",
        "user",
        "tool",
        "assistant",
        [],
        [null],
        {}
    ]);
    random
        .choice(odd.as_array().into_iter().flatten().collect::<Vec<_>>())
        .cloned()
        .unwrap_or_default()
}
