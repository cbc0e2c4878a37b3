//! Learns BPE's merges. `reference/train_bpe.py` is the definition.

use super::occurrences::Neighbours;
use super::row::{Pair, Row};
use super::word_counts::WordCounts;
use crate::{Encoder, Interrupted, Result, headroom};
use rustc_hash::FxHashSet;
use std::cmp::Reverse;

pub struct Rules {
    /// By id; `None` for one that takes part in no merge. New tokens follow these.
    pub tokens: Vec<Option<Vec<u8>>>,
    /// No merge may spell one of these.
    pub taken: FxHashSet<Vec<u8>>,
    pub min_count: u64,
    /// The most bytes that a token may have, or the most characters.
    pub longest: usize,
    pub in_characters: bool,
    /// What a token starts with if it continues a piece.
    pub prefix: Vec<u8>,
}

pub struct BpeTrainer {
    rules: Rules,
    widths: Vec<u32>,
    /// Each language's corpus, then each one's parallel text. Plain BPE has one corpus alone.
    rows: Vec<Row>,
    languages: usize,
    /// The languages that may still have a pair to propose.
    open: Vec<usize>,
    sides: [Neighbours; 2],
}

impl BpeTrainer {
    /// Goes on from what `encoder` makes of each piece. Each merge is chosen in the corpus whose
    /// text in `parallel` then has the most tokens.
    pub fn new(
        corpora: &[&WordCounts],
        parallel: &[&WordCounts],
        encoder: &Encoder,
        rules: Rules,
        interrupted: Interrupted,
    ) -> Result<Self> {
        let (widths, languages) = (vec![1; rules.tokens.len()], corpora.len());
        let merges = |unit| matches!(rules.tokens.get(unit as usize), Some(Some(_)));
        let mut rows = Vec::new();
        for (number, word_counts) in corpora.iter().chain(parallel).enumerate() {
            let mut row = Row::new(word_counts, encoder, merges, interrupted)?;
            let min_count = if number < languages { rules.min_count } else { u64::MAX };
            row.start(min_count, languages + parallel.len() == 1, &widths, interrupted)?;
            rows.push(row);
        }
        let (open, sides) = (Vec::from_iter(0..languages), Default::default());
        Ok(Self { rules, widths, rows, languages, open, sides })
    }

    /// Makes the next `most` merges, or as many as are left.
    pub fn learn(&mut self, most: usize, interrupted: Interrupted) -> Result<Vec<Pair>> {
        let mut merges = Vec::new();
        while merges.len() < most
            && let Some(language) = self.dearest()
        {
            match self.rows[language].propose(&self.widths, interrupted)? {
                None => self.open.retain(|&other| other != language),
                Some(pair) if self.add_token(pair)? => {
                    for row in &mut self.rows {
                        row.merge(pair, &self.widths, &mut self.sides)?;
                    }
                    headroom::push(&mut merges, pair)?;
                }
                Some(_) => {}
            }
        }
        Ok(merges)
    }

    /// Of equals, the first.
    fn dearest(&self) -> Option<usize> {
        let cost = |language| self.rows.get(self.languages + language).map(|row: &Row| row.tokens);
        self.open.iter().copied().min_by_key(|&language| Reverse(cost(language)))
    }

    /// Returns `false` if the rules forbid it.
    fn add_token(&mut self, (left, right): Pair) -> Result<bool> {
        let Rules { tokens, taken, longest, in_characters, prefix, .. } = &mut self.rules;
        let (Some(first), Some(second)) = (&tokens[left as usize], &tokens[right as usize]) else {
            return Ok(false);
        };
        let token = [first, second.strip_prefix(&prefix[..]).unwrap_or(second)].concat();
        let text = token.strip_prefix(&prefix[..]).unwrap_or(&token);
        let length = text.iter().filter(|&byte| !*in_characters || byte & 0xC0 != 0x80).count();
        taken.try_reserve(1)?;
        if length > *longest || !taken.insert(token.clone()) {
            return Ok(false);
        }
        let width = self.widths[left as usize] + self.widths[right as usize];
        headroom::push(tokens, Some(token))?;
        headroom::push(&mut self.widths, width)?;
        Ok(true)
    }
}
