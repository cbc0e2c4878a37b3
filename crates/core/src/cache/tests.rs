//! The cache against a made-up model, on more pieces than it has room for.

use super::*;
use crate::simd::{portable::Portable, with_best_simd};

/// From none to a dozen ids, which differ from piece to piece.
fn model(piece: &[u8]) -> impl Iterator<Item = u32> {
    let hash = xxhash_rust::xxh3::xxh3_64_with_seed(piece, 1);
    (0..hash % 13).map(move |turn| (hash >> turn) as u32 % crate::MAX_ID)
}

/// Checks the ids of the pieces that `numbers` stand for, and returns how many the model gave.
fn misses(simd: impl Simd, cache: &mut Cache, numbers: &[usize]) -> usize {
    let mut misses = 0;
    for group in numbers.chunks(GROUP - 7) {
        let (mut text, mut bounds) = (String::new(), vec![0]);
        for number in group {
            let padding = if number % 1000 == 0 { 600 } else { number % 17 };
            text += &format!("{number}{}", "\0".repeat(padding));
            bounds.push(text.len());
        }
        let (pieces, mut ids) = (Pieces::between(&text, &bounds), Vec::new());
        let answer = |wanted: &[usize], answers: &mut Answers| {
            misses += wanted.len();
            wanted.iter().for_each(|&n| answers.give(n, |ids| ids.extend(model(pieces.get(n)))));
            Ok(())
        };
        cache.resolve(simd, pieces, answer).unwrap();
        assert!(cache.write(simd, 0..pieces.count(), &mut ids).unwrap());
        assert!(ids.into_iter().eq((0..pieces.count()).flat_map(|n| model(pieces.get(n)))));
    }
    misses
}

fn table_megabytes(cache: &Cache) -> usize {
    size_of_val(cache.store.buckets()) >> 20
}

#[test]
fn it_grows_only_for_pieces_that_come_back() {
    let (mut cache, numbers) = (Cache::new().unwrap(), Vec::from_iter(0..400_000));
    assert_eq!(misses(Portable, &mut cache, &numbers), numbers.len());
    assert!(table_megabytes(&cache) <= 8);
    misses(Portable, &mut cache, &numbers);
    misses(Portable, &mut cache, &numbers);
    assert!(misses(Portable, &mut cache, &numbers) < numbers.len() / 50);
}

#[test]
fn ids_stay_right_and_memory_bounded_when_it_is_full() {
    let (mut cache, mut random) = (Cache::new().unwrap(), fastrand::Rng::with_seed(5));
    let numbers = Vec::from_iter((0..4_000_000).map(|_| random.usize(..1 << 21) >> random.u8(..4)));
    assert!(misses(Portable, &mut cache, &numbers) < numbers.len());
    assert!(table_megabytes(&cache) <= 32);
}

#[test]
fn the_model_is_asked_once_for_a_piece_that_a_group_repeats() {
    let numbers = [7, 16, 7, 1000, 16, 1000, 7];
    assert_eq!(misses(Portable, &mut Cache::new().unwrap(), &numbers), 3);
}

#[test]
fn each_instruction_set_finds_what_the_portable_twin_does() {
    let mut random = fastrand::Rng::with_seed(6);
    let (mut cache, mut twin) = (Cache::new().unwrap(), Cache::new().unwrap());
    let (mut missed, mut twin_missed) = (0, 0);
    for _ in 0..2000 {
        let count = random.usize(..2 * GROUP) >> random.u8(..10);
        let numbers = Vec::from_iter((0..count).map(|_| random.usize(..8192) >> random.u8(..10)));
        missed += with_best_simd!(simd => misses(simd, &mut cache, &numbers));
        twin_missed += misses(Portable, &mut twin, &numbers);
    }
    assert!(missed.abs_diff(twin_missed) < twin_missed / 100);
}
