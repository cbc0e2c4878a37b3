//! Whole paths through the core, against their definitions, on small random vocabularies.

use crate::train::{BpeTrainer, Lattice, Limits, Rules, WordCounts};
use crate::{Batch, Blueprint, Encoder, Error, Image, Matcher, Pipeline, Wanted};
use fastrand::Rng;
use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;

const RANKED: &str = r#"{"bpe": {"ranked": true, "byte_level": true, "whole_first": true}}"#;

fn pipeline(splits: &str) -> Pipeline {
    Pipeline::from_json(&format!(
        r#"{{"normalizers": [], "splits": [{splits}], "must_cover": false}}"#
    ))
    .unwrap()
}

fn gpt2_split() -> Pipeline {
    pipeline(r#"{"grammar": "gpt2"}"#)
}

fn image(options: &str, tokens: &[Vec<u8>], scores: Vec<f64>) -> Image {
    let tokens = Vec::from_iter(tokens.iter().map(Vec::as_slice).zip(0..));
    let notes = [&b"first"[..], b"second", b""];
    Blueprint { options, matchable: tokens.clone(), tokens, scores, notes, merges: vec![] }
        .compile()
        .unwrap()
}

fn text(random: &mut Rng, alphabet: &str, len: usize) -> String {
    let alphabet = Vec::from_iter(alphabet.chars());
    (0..len).map(|_| random.choice(&alphabet).unwrap()).collect()
}

fn bytes_and(more: &[&str]) -> Vec<Vec<u8>> {
    (0..=255)
        .map(|byte| vec![byte])
        .chain(more.iter().map(|token| token.as_bytes().to_vec()))
        .collect()
}

fn encode(encoder: &Encoder, text: &str, matcher: &Matcher) -> Vec<u32> {
    let mut ids = Vec::new();
    encoder.encode(text, matcher, Wanted::Ids, &mut ids, &|| false).unwrap();
    ids
}

#[test]
fn a_batch_gives_the_ids_of_each_text_alone_on_any_number_of_threads() {
    let tokens = bytes_and(&["ab", " a", "é", "abé", "11", "bb", " ab"]);
    let encoder = Encoder::new(&image(RANKED, &tokens, vec![]), gpt2_split(), vec![]).unwrap();
    let special = r#"{"raw": [{"text": "<a b", "id": 900}], "before": [901], "after": [902, 903]}"#;
    let mut random = Rng::with_seed(1);
    let mut lengths = Vec::from_iter((0..900).map(|_| random.usize(..6000) >> random.u8(..12)));
    lengths.insert(400, 200_000);
    let texts = Vec::from_iter(lengths.into_iter().map(|len| text(&mut random, "aabbé1 \n<", len)));
    let texts = Vec::from_iter(texts.iter().map(String::as_str));
    for matcher in [&Matcher::default(), &Matcher::from_json(special).unwrap()] {
        let by_spans = |text: &&str| {
            Vec::from_iter(
                encoder.spans(text, matcher, &|| false).unwrap().iter().map(|span| span.id),
            )
        };
        let alone = Vec::from_iter(texts.iter().map(by_spans));
        for (threads, wanted) in
            [(1, Wanted::Ids), (3, Wanted::Ids), (2, Wanted::Count), (2, Wanted::Audit)]
        {
            let batch =
                Batch { texts: &texts, matcher, wanted, threads: NonZeroUsize::new(threads) };
            let encoded = batch.run(&encoder, &|| false).unwrap();
            assert!(
                encoded.tallies.iter().map(|tally| tally.tokens).eq(alone.iter().map(Vec::len))
            );
            assert_eq!(encoded.ids, if wanted == Wanted::Ids { alone.concat() } else { vec![] });
        }
    }
    let batch =
        Batch { texts: &texts, matcher: &Matcher::default(), wanted: Wanted::Ids, threads: None };
    assert!(matches!(batch.run(&encoder, &|| true), Err(Error::Interrupted)));
    assert_eq!(encode(&encoder, " abé", &Matcher::default()), [32, 259]);
}

#[test]
fn a_conversation_has_the_same_ids_at_every_turn() {
    let tokens = bytes_and(&["ab", " a", "é", "abé", "11", "bb", " ab"]);
    let encoder = Encoder::new(&image(RANKED, &tokens, vec![]), gpt2_split(), vec![]).unwrap();
    let added =
        r#"{"raw": [{"text": "<a>", "id": 900}], "normalized": [{"text": "<b>", "id": 901}]}"#;
    let (matcher, mut random) = (&Matcher::from_json(added).unwrap(), Rng::with_seed(7));
    let lengths = Vec::from_iter((0..30).map(|_| random.usize(..20_000) >> random.u8(..10)));
    let messages =
        Vec::from_iter(lengths.into_iter().map(|len| text(&mut random, "aabbé1 \n", len)));
    let mut chat = String::new();
    for turn in 0..120 {
        chat.truncate(if turn % 12 == 0 { 0 } else { chat.len() });
        chat =
            chat + random.choice(&messages).unwrap() + random.choice(["<a>", "<b>", ""]).unwrap();
        let spans = encoder.spans(&chat, matcher, &|| false).unwrap();
        assert_eq!(
            encode(&encoder, &chat, matcher),
            Vec::from_iter(spans.iter().map(|span| span.id))
        );
        // A call that stops halfway leaves nothing wrong behind.
        let (left, longer) = (Cell::new(random.u8(..6)), chat.replace("é", "éa"));
        let interrupted = || left.replace(left.get().saturating_sub(1)) == 0;
        _ = encoder.encode(&longer, matcher, Wanted::Ids, &mut Vec::new(), &interrupted);
    }
}

#[test]
fn an_image_is_read_back_whole_or_not_at_all() {
    let bytes = image(RANKED, &bytes_and(&["ab"]), vec![]).as_bytes().to_vec();
    let read = |bytes: &[u8]| Image::read(bytes, bytes.len());
    let copy = read(&bytes).unwrap();
    assert_eq!(*copy.notes(1).unwrap(), *b"second");
    let encoder = Encoder::new(&copy, gpt2_split(), vec![]).unwrap();
    assert_eq!(encode(&encoder, "abc", &Matcher::default()), [256, 99]);

    let mut random = Rng::with_seed(2);
    for at in (0..64).chain((0..100).map(|_| random.usize(..bytes.len()))) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1 << (at % 8);
        assert!(matches!(read(&damaged), Err(Error::DamagedImage)));
        assert!(matches!(read(&bytes[..at]), Err(Error::DamagedImage)));
    }
}

/// Every way to cut the text into these tokens.
fn segmentations(text: &str, tokens: &[String]) -> Vec<Vec<usize>> {
    let mut all = if text.is_empty() { vec![vec![]] } else { vec![] };
    for (id, token) in tokens.iter().enumerate() {
        for rest in text.strip_prefix(token).map_or(vec![], |rest| segmentations(rest, tokens)) {
            all.push([vec![id], rest].concat());
        }
    }
    all
}

#[test]
fn unigram_takes_the_segmentation_with_the_highest_score() {
    let mut random = Rng::with_seed(3);
    for round in 0..100 {
        let longer = BTreeSet::from_iter((0..20).map(|n| text(&mut random, "aé中", 2 + n % 3)));
        let tokens = Vec::from_iter(["a", "é", "中"].map(String::from).into_iter().chain(longer));
        // Their sums are exact in 32 bits too.
        let scores = Vec::from_iter(tokens.iter().map(|_| -f64::from(random.u16(1..)) / 4096.0));
        let options =
            format!(r#"{{"unigram": {{"unknown_score": -30, "running": {}}}}}"#, round % 2 == 0);
        let spelled = Vec::from_iter(tokens.iter().map(|token| token.as_bytes().to_vec()));
        let encoder =
            Encoder::new(&image(&options, &spelled, scores.clone()), pipeline(""), vec![]).unwrap();
        for len in (1..9).chain(1..4) {
            let word = text(&mut random, "aé中", len);
            let ids = Vec::from_iter(
                encode(&encoder, &word, &Matcher::default()).iter().map(|&id| id as usize),
            );
            let (all, score) = (segmentations(&word, &tokens), |ids: &Vec<usize>| {
                ids.iter().map(|&id| scores[id]).sum()
            });
            assert!(all.contains(&ids));
            assert_eq!(score(&ids), all.iter().map(score).fold(f64::MIN, f64::max));
        }
    }
}

fn counted(words: &BTreeMap<String, u64>, threads: usize) -> WordCounts {
    let mut counts = WordCounts::new(pipeline(""), Matcher::default());
    let texts = Vec::from_iter(words.iter().map(|(word, &count)| (word.as_str(), count)));
    counts.add(&texts, NonZeroUsize::new(threads), &|| false).unwrap();
    counts
}

fn random_words(random: &mut Rng, longest: usize) -> BTreeMap<String, u64> {
    (0..25).map(|n| (text(random, "aabc", 1 + n % longest), random.u64(1..5))).collect()
}

#[test]
fn words_are_counted_and_the_rarest_pruned() {
    let words = random_words(&mut Rng::with_seed(4), 20);
    let mut counts = counted(&words, 3);
    assert_eq!(BTreeMap::from_iter(counts.pieces().map(|(word, n)| (word.to_owned(), n))), words);
    let mut commonest = Vec::from_iter(words.iter().map(|(word, &count)| (word.as_str(), count)));
    commonest.sort_by_key(|&(word, count)| (Reverse(count), word));
    assert_eq!(counts.prune(10).unwrap(), (words.len() - 10, commonest[10].1));
    assert_eq!(BTreeSet::from_iter(counts.pieces()), commonest[..10].iter().copied().collect());
}

/// Counts all pairs again before each merge.
fn merges_by_definition(words: &BTreeMap<String, u64>, min_count: u64) -> Vec<(u32, u32)> {
    let mut rows = Vec::from_iter(
        words.iter().map(|(word, &n)| (Vec::from_iter(word.bytes().map(u32::from)), n)),
    );
    let (mut tokens, mut merges) = (bytes_and(&[]), Vec::new());
    loop {
        let mut counts = BTreeMap::new();
        for (row, count) in &rows {
            row.windows(2).for_each(|pair| *counts.entry((pair[0], pair[1])).or_insert(0) += count);
        }
        let joined =
            |(left, right): (u32, u32)| [&*tokens[left as usize], &tokens[right as usize]].concat();
        let new = counts
            .into_iter()
            .filter(|&(pair, count)| count >= min_count && !tokens.contains(&joined(pair)));
        let Some((pair, _)) = new.min_by_key(|&(pair, count)| (Reverse(count), pair)) else {
            return merges;
        };
        for (row, _) in &mut rows {
            while let Some(at) = row.windows(2).position(|two| (two[0], two[1]) == pair) {
                row.splice(at..at + 2, [tokens.len() as u32]);
            }
        }
        tokens.push(joined(pair));
        merges.push(pair);
    }
}

#[test]
fn the_bpe_trainer_follows_the_definition() {
    let (mut random, bytes) = (Rng::with_seed(5), bytes_and(&[]));
    let encoder = Encoder::new(&image(RANKED, &bytes, vec![]), pipeline(""), vec![]).unwrap();
    for min_count in (1..4).cycle().take(60) {
        let words = random_words(&mut random, 12);
        let (tokens, taken) = (bytes.iter().cloned().map(Some).collect(), Default::default());
        let (longest, prefix) = (100, Vec::new());
        let rules = Rules { tokens, taken, min_count, longest, in_characters: false, prefix };
        let mut trainer =
            BpeTrainer::new(&[&counted(&words, 1)], &[], &encoder, rules, &|| false).unwrap();
        let learned = [5, usize::MAX].map(|most| trainer.learn(most, &|| false).unwrap()).concat();
        assert_eq!(learned, merges_by_definition(&words, min_count));
    }
}

#[test]
fn expected_counts_give_each_segmentation_its_share() {
    let (mut random, scale) = (Rng::with_seed(6), 1e9);
    for threads in [1, 2, 3] {
        let (words, limits) =
            (random_words(&mut random, 7), Limits { most: 30, longest: 4, min_count: 2 });
        let lattice = Lattice::new(&counted(&words, 1), "abc", &limits, &|| false).unwrap();
        let tokens = Vec::from_iter(lattice.candidates.iter().map(|(token, _)| token.clone()));
        let scores = Vec::from_iter((0..tokens.len() as u32).map(|id| (id, -4.0 * random.f64())));
        let mut right = vec![0.0; tokens.len()];
        for (word, &count) in &words {
            let (all, chance) = (segmentations(word, &tokens), |ids: &Vec<usize>| {
                ids.iter().map(|&id| scores[id].1).sum::<f64>().exp()
            });
            let total: f64 = all.iter().map(chance).sum();
            all.iter().for_each(|ids| {
                ids.iter().for_each(|&id| right[id] += count as f64 * chance(ids) / total)
            });
        }
        let found =
            lattice.expected(&scores, scale, NonZeroUsize::new(threads), &|| false).unwrap();
        assert!(tokens.len() > 10 && found.len() == right.len());
        assert!(
            found
                .iter()
                .zip(right)
                .all(|(&found, right)| (found as f64 / scale - right).abs() < 1e-5)
        );
    }
}
