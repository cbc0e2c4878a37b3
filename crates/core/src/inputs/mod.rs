//! From texts to a model's arrays: encode each text, cut it into windows that fit, put the
//! template around them, and pad. The rules are those of `tokenizers`.

mod columns;
mod origins;
mod sequences;
mod windows;

use crate::error::Patience;
use crate::{Encoder, Interrupted, Matcher, Result, Threads, headroom};
pub use columns::Column;
use origins::Trim;
use sequences::Sequences;
use serde::Deserialize;
use std::num::NonZeroUsize;
use windows::{Row, Truncation};

/// How the tokens of a text, or of a pair, become rows. `engine/layout.py` describes the fields.
#[derive(Deserialize)]
pub struct Layout {
    template: Vec<(Slot, u32)>,
    pub columns: Vec<Column>,
    max_length: Option<usize>,
    truncation: Option<Truncation>,
    truncation_side: Side,
    overflow: bool,
    stride: usize,
    padding: Option<Padding>,
    padding_side: Side,
    pad_to_multiple_of: NonZeroUsize,
    pad_id: Option<u32>,
    pad_type_id: u32,
    retypes_windows: bool,
    trim_offsets: Trim,
    byte_level: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Slot {
    A,
    B,
    #[serde(untagged)]
    Token(u32),
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Side {
    Left,
    Right,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Padding {
    Longest,
    MaxLength,
}

impl Layout {
    pub fn from_json(json: &str) -> Result<Self> {
        headroom::ensure(json.len().saturating_mul(8))?;
        Ok(serde_json::from_str(json)?)
    }

    fn takes_pairs(&self) -> bool {
        self.template.iter().any(|&(slot, _)| slot == Slot::B)
    }

    /// How many tokens the template adds to a row.
    fn added(&self) -> usize {
        self.template.iter().filter(|(slot, _)| matches!(slot, Slot::Token(_))).count()
    }
}

pub struct Inputs<'a> {
    /// The first text of each row, and after them all, the second text of each pair.
    pub texts: &'a [&'a str],
    /// If the texts come as words, `texts` has those, and this has how many are in each text.
    pub word_counts: Option<&'a [usize]>,
    /// It must put no tokens around a text.
    pub matcher: &'a Matcher,
    pub layout: &'a Layout,
    pub threads: Threads,
}

pub struct Arrays {
    pub rows: usize,
    /// Of each row, if they are padded.
    pub width: Option<usize>,
    /// Column after column, and in each, row after row. One allocation is quicker to hand over,
    /// and the allocator keeps it for the next batch where it would give back several small ones.
    pub values: Vec<i64>,
    /// Where each column ends.
    pub ends: Vec<usize>,
}

impl Inputs<'_> {
    /// `values` is memory to write to.
    pub fn run(
        &self,
        encoder: &Encoder,
        mut values: Vec<i64>,
        interrupted: Interrupted,
    ) -> Result<Arrays> {
        let (layout, patience) = (self.layout, &mut Patience::new(interrupted));
        let sequences = Sequences::of(self, encoder, interrupted)?;
        let samples = sequences.count() / if layout.takes_pairs() { 2 } else { 1 };
        let mut rows: Vec<Row> = Vec::new();
        rows.try_reserve(samples)?;
        for sample in 0..samples {
            patience.step()?;
            let second = layout.takes_pairs().then(|| sequences.range(samples + sample));
            let texts = [sequences.range(sample), second.unwrap_or_default()];
            layout.cut(Row { sample, texts, is_further: [false; 2] }, &mut rows)?;
        }
        let width = layout.width(&rows)?;
        let sizes = layout.columns.iter().map(|column| column.size(layout, &rows, width));
        let mut ends = Vec::new();
        values.clear();
        let size = sizes.fold(0, usize::saturating_add);
        values.try_reserve(size)?;
        for column in &layout.columns {
            column.write(layout, &sequences, &rows, width, patience, &mut values)?;
            ends.push(values.len());
        }
        Ok(Arrays { rows: rows.len(), width, values, ends })
    }
}
