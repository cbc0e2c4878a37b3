//! Writes the rows out, an array at a time.

use super::sequences::Sequences;
use super::windows::Row;
use super::{Layout, Padding, Side, Slot};
use crate::error::Patience;
use crate::{Error, Result};
use serde::Deserialize;
use std::iter::repeat_n;
use std::ops::Range;

/// The word and the sequence of a token that comes from no text.
const NONE: i64 = -1;

/// They have the names that transformers gives them.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Column {
    InputIds,
    TokenTypeIds,
    AttentionMask,
    SpecialTokensMask,
    SequenceIds,
    WordIds,
    /// Two values a token.
    OffsetMapping,
    /// One value a row, as is the next.
    OverflowToSampleMapping,
    /// Without padding.
    Length,
}

impl Layout {
    /// Without padding.
    fn lengths(&self, rows: &[Row]) -> impl Iterator<Item = usize> + Clone {
        let added = self.added();
        rows.iter().map(move |row| row.tokens() + added)
    }

    /// What the rows are padded to, if they are.
    pub(super) fn width(&self, rows: &[Row]) -> Result<Option<usize>> {
        let lengths = self.lengths(rows);
        let longest = lengths.clone().max().unwrap_or(0);
        let least = match self.padding {
            None => return Ok(None),
            Some(Padding::Longest) => longest,
            Some(Padding::MaxLength) => longest.max(self.max_length.unwrap_or(0)),
        };
        let width = least.checked_next_multiple_of(self.pad_to_multiple_of.get());
        if self.pad_id.is_none() && lengths.min().is_some_and(|shortest| Some(shortest) != width) {
            return Err(Error::DoesNotFit(
                "the rows need padding, and this tokenizer has no pad token. Pass `pad_id=`; the \
                 usual choice is its eos_id"
                    .into(),
            ));
        }
        width.map(Some).ok_or(Error::OutOfMemory)
    }
}

impl Column {
    /// How many values it has.
    pub(super) fn size(self, layout: &Layout, rows: &[Row], width: Option<usize>) -> usize {
        let tokens = match (self, width) {
            (Self::OverflowToSampleMapping | Self::Length, _) => rows.len(),
            (_, Some(width)) => rows.len().saturating_mul(width),
            (_, None) => layout.lengths(rows).fold(0, usize::saturating_add),
        };
        tokens.saturating_mul(self.values_a_token())
    }

    pub(super) fn write(
        self,
        layout: &Layout,
        sequences: &Sequences,
        rows: &[Row],
        width: Option<usize>,
        patience: &mut Patience,
        out: &mut Vec<i64>,
    ) -> Result<()> {
        for (row, length) in rows.iter().zip(layout.lengths(rows)) {
            patience.step()?;
            match self {
                Self::OverflowToSampleMapping => out.push(row.sample as i64),
                Self::Length => out.push(length as i64),
                _ => {
                    let padding = width.map_or(0, |width| width - length);
                    self.write_row(layout, sequences, row, padding, out);
                }
            }
        }
        Ok(())
    }

    pub fn values_a_token(self) -> usize {
        if self == Self::OffsetMapping { 2 } else { 1 }
    }

    fn write_row(
        self,
        layout: &Layout,
        sequences: &Sequences,
        row: &Row,
        padding: usize,
        out: &mut Vec<i64>,
    ) {
        let pad = match self {
            Self::AttentionMask => 0,
            _ => self.of_added(layout.pad_id.unwrap_or(0), layout.pad_type_id),
        };
        let left = if layout.padding_side == Side::Left { padding } else { 0 };
        out.extend(repeat_n(pad, left * self.values_a_token()));
        for &(slot, type_id) in &layout.template {
            if let Slot::Token(id) = slot {
                out.extend(repeat_n(self.of_added(id, type_id), self.values_a_token()));
            } else {
                let text = usize::from(slot == Slot::B);
                let is_retyped = layout.retypes_windows && row.is_further[text];
                let type_id = if is_retyped { text as u32 } else { type_id };
                self.write_text(layout, sequences, row.texts[text].clone(), text, type_id, out);
            }
        }
        out.extend(repeat_n(pad, (padding - left) * self.values_a_token()));
    }

    /// The value for a token that comes from no text.
    fn of_added(self, id: u32, type_id: u32) -> i64 {
        match self {
            Self::InputIds => id.into(),
            Self::TokenTypeIds => type_id.into(),
            Self::AttentionMask | Self::SpecialTokensMask => 1,
            Self::SequenceIds | Self::WordIds => NONE,
            _ => 0,
        }
    }

    fn write_text(
        self,
        layout: &Layout,
        Sequences { ids, origins, .. }: &Sequences,
        tokens: Range<usize>,
        text: usize,
        type_id: u32,
        out: &mut Vec<i64>,
    ) {
        let same = |value| repeat_n(value, tokens.len());
        match self {
            Self::InputIds => out.extend(ids[tokens].iter().map(|&id| i64::from(id))),
            Self::TokenTypeIds => out.extend(same(type_id.into())),
            Self::AttentionMask => out.extend(same(1)),
            Self::SequenceIds => out.extend(same(text as i64)),
            Self::WordIds => out.extend(origins[tokens].iter().map(|origin| origin.word as i64)),
            Self::OffsetMapping => {
                for (at, origin) in origins[tokens].iter().enumerate() {
                    out.extend(origin.offsets(layout.trim_offsets, at == 0).map(|n| n as i64));
                }
            }
            _ => out.extend(same(0)),
        }
    }
}
