//! The fast merges against the definition, on vocabularies far odder than any trained one.

use super::*;
use crate::model::{Blueprint, Kind, Model};
use crate::simd::with_best_simd;
use fastrand::Rng;
use std::collections::{BTreeMap, BTreeSet};

type Ranks = BTreeMap<Vec<u8>, u32>;

fn by_definition(ranks: &Ranks, bytes: &[u8]) -> Vec<u32> {
    let mut bounds: Vec<_> = (0..=bytes.len()).collect();
    while let Some((_, at)) = (bounds.windows(3).enumerate())
        .filter_map(|(at, pair)| Some((ranks.get(&bytes[pair[0]..pair[2]])?, at)))
        .min()
    {
        bounds.remove(at + 1);
    }
    bounds.windows(2).map(|token| ranks[&bytes[token[0]..token[1]]]).collect()
}

fn compiled(ranks: &Ranks) -> (Vocabulary, Box<Bpe>) {
    let tokens: Vec<_> = ranks.iter().map(|(token, &id)| (token.as_slice(), id)).collect();
    let options = r#"{"bpe": {"ranked": true, "byte_level": true, "whole_first": true}}"#;
    let blueprint = Blueprint { options, matchable: tokens.clone(), tokens, ..Default::default() };
    let model = Model::read(&mut blueprint.compile().unwrap().tables().unwrap()).unwrap();
    let Kind::Bpe(bpe) = model.kind else { unreachable!() };
    (model.vocabulary, bpe)
}

fn text(random: &mut Rng, alphabet: &[char], len: usize) -> String {
    (0..len).map(|_| random.choice(alphabet).unwrap()).collect()
}

/// Tokens that cut through characters, with ranks that may or may not follow their lengths.
fn odd_vocabulary(random: &mut Rng) -> (Ranks, Vec<char>) {
    let size = random.usize(1..5);
    let alphabet = random.choose_multiple("a éèдз中丮丸क😀".chars(), size);
    let sample = text(random, &alphabet, 60).into_bytes();
    let mut tokens: BTreeSet<_> = (0..=255).map(|byte| vec![byte]).collect();
    for _ in 0..random.usize(..120) {
        let (start, longest) = (random.usize(..50), random.usize(2..10));
        tokens.insert(sample[start..start + random.usize(2..=longest)].to_vec());
    }
    let mut tokens = Vec::from_iter(tokens);
    let disorder = random.usize(1..12);
    random.shuffle(&mut tokens);
    tokens.sort_by_cached_key(|token| token.len() + random.usize(..disorder));
    (tokens.into_iter().zip(0..).collect(), alphabet)
}

#[test]
fn merging_follows_the_definition() {
    let (mut random, mut scratch) = (Rng::with_seed(3), Scratch::default());
    for _ in 0..600 {
        let (ranks, alphabet) = odd_vocabulary(&mut random);
        let (vocabulary, bpe) = compiled(&ranks);
        let (mut all, mut bounds) = (String::new(), vec![0]);
        for len in (1..24).chain([31, 40, 62, 63, 70]) {
            all += &text(&mut random, &alphabet, len);
            bounds.push(all.len());
        }
        let (pieces, mut answers) = (Pieces::between(&all, &bounds), Answers::default());
        let wanted = Vec::from_iter(0..pieces.count());
        answers.reset(pieces.count());
        let batch =
            Batch { vocabulary: &vocabulary, pieces, wanted: &wanted, interrupted: &|| false };
        with_best_simd!(simd => bpe.answer(simd, batch, &mut scratch, &mut answers)).unwrap();
        for piece in wanted {
            let bytes = pieces.get(piece);
            let right =
                ranks.get(bytes).map_or_else(|| by_definition(&ranks, bytes), |&id| vec![id]);
            assert_eq!(answers.get(piece), right, "{bytes:?}");
        }
    }
}

#[test]
fn stretches_give_the_same_ids_or_admit_that_they_cannot() {
    let (mut random, mut heap) = (Rng::with_seed(4), Heap::default());
    let mut outcomes = BTreeSet::new();
    for _ in 0..600 {
        let (ranks, alphabet) = odd_vocabulary(&mut random);
        let (bpe, bytes) = (compiled(&ranks).1, text(&mut random, &alphabet, 70).into_bytes());
        let symbols = Vec::from_iter(bytes.iter().map(|&byte| ranks[&vec![byte]]));
        let (stretch, mut ids) = (random.usize(8..64), Vec::new());
        let held =
            bpe.merge_in_stretches(&symbols, stretch, &mut heap, &|| false, |id, _| ids.push(id));
        let held = held.unwrap();
        if held {
            assert_eq!(ids, by_definition(&ranks, &bytes), "{bytes:?}");
        }
        outcomes.insert(held);
    }
    assert_eq!(outcomes.len(), 2);
}

#[test]
fn fragments_have_the_ids_of_their_pieces() {
    let (mut random, mut room) = (Rng::with_seed(5), bytemuck::zeroed_box());
    let mut cuts = 0;
    for round in 0..1500 {
        let alphabet = ['中', '丮', '丸', '文', 'の', ' '];
        let (sample, mut tokens) = (text(&mut random, &alphabet, 40).into_bytes(), Vec::new());
        for character in alphabet.map(|character| character.to_string().into_bytes()) {
            tokens.extend((2..=character.len()).map(|len| character[..len].to_vec()));
        }
        // Half of them are made of whole characters, and the others may cut through one.
        for _ in 0..random.usize(..8) {
            let (start, len) = (random.usize(..30), random.usize(2..5 + round % 3));
            tokens.push(sample[start..start + len].to_vec());
            tokens.push(text(&mut random, &alphabet, 2 + round % 7 / 6).into_bytes());
        }
        tokens.sort_by_cached_key(|token| token.len() + random.usize(..1 + round % 4));
        let ranks = Ranks::from_iter((0..=255).map(|byte| vec![byte]).chain(tokens).zip(0..));
        let ids = |bytes: &[u8]| {
            ranks.get(bytes).map_or_else(|| by_definition(&ranks, bytes), |&id| vec![id])
        };

        let (bpe, mut all, mut bounds) = (compiled(&ranks).1, String::new(), vec![0]);
        for _ in 0..if round % 100 == 0 { 2000 } else { 10 } {
            let len = random.usize(1..12);
            all += &text(&mut random, &alphabet, len);
            bounds.push(all.len());
        }
        let (pieces, mut next, mut found) = (Pieces::between(&all, &bounds), (0, 0), Vec::new());
        if !bpe.may_cut(pieces) {
            continue;
        }
        while next.0 < pieces.count() {
            let fragments = with_best_simd!(simd => bpe.cut(simd, pieces, &mut next, &mut room));
            found.extend((0..fragments.count()).map(|number| ids(fragments.get(number))));
        }
        cuts += found.len() - pieces.count();
        assert!(
            found.concat().into_iter().eq((0..pieces.count()).flat_map(|n| ids(pieces.get(n))))
        );
    }
    assert!(cuts > 20_000);
}
