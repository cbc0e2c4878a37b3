//! Truncation: which of a text's tokens go into which row.

use super::{Layout, Side, Slot};
use crate::{Error, Result};
use serde::Deserialize;
use std::ops::Range;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Truncation {
    LongestFirst,
    OnlyFirst,
    OnlySecond,
}

pub struct Row {
    /// The number of the text, or the pair, that it comes from.
    pub sample: usize,
    /// Its tokens of the first and the second text, among those of all texts.
    pub texts: [Range<usize>; 2],
    /// Whether those are from a later window than the text's first.
    pub is_further: [bool; 2],
}

impl Row {
    /// Without the template's.
    pub fn tokens(&self) -> usize {
        self.texts[0].len() + self.texts[1].len()
    }
}

impl Layout {
    /// Appends the rows that a whole sample becomes.
    pub(super) fn cut(&self, whole: Row, rows: &mut Vec<Row>) -> Result<()> {
        let (sample, kept) = (whole.sample, self.kept(&whole)?);
        let counts = [self.windows(&whole, 0, kept[0])?, self.windows(&whole, 1, kept[1])?];
        rows.try_reserve(counts[0].saturating_mul(counts[1]))?;
        let mut push = |numbers: [usize; 2]| {
            let texts = [0, 1].map(|n| self.window(&whole.texts[n], kept[n], numbers[n]));
            rows.push(Row { sample, texts, is_further: numbers.map(|number| number > 0) });
        };
        push([0, 0]);
        if counts != [1, 1] {
            // Each window goes with each of the other text. In the order of `tokenizers`, the
            // first window of the template's first text has the rest of its rows last.
            let mut slots = self.template.iter().map(|&(slot, _)| slot);
            let swaps = slots.find(|slot| !matches!(slot, Slot::Token(_))) == Some(Slot::B);
            let ordered = |[a, b]: [usize; 2]| if swaps { [b, a] } else { [a, b] };
            let [outer, inner] = ordered(counts);
            (1..outer).for_each(|a| (0..inner).for_each(|b| push(ordered([a, b]))));
            (1..inner).for_each(|b| push(ordered([0, b])));
        }
        Ok(())
    }

    /// How many tokens of each text a row has room for.
    fn kept(&self, whole: &Row) -> Result<[usize; 2]> {
        let [first, second] = [whole.texts[0].len(), whole.texts[1].len()];
        let (sample, length) = (whole.sample, whole.tokens() + self.added());
        let Some(most) = self.max_length.filter(|&most| length > most) else {
            return Ok([first, second]);
        };
        let room = most.saturating_sub(self.added());
        let problem = match self.truncation {
            Some(Truncation::LongestFirst) => {
                // The longer text gets the odd token, and of two equal ones, the second.
                let shorter = first.min(second).min(room / 2);
                let longer = room - shorter;
                return Ok(if first > second { [longer, shorter] } else { [shorter, longer] });
            }
            Some(Truncation::OnlyFirst) if second < room => return Ok([room - second, second]),
            Some(Truncation::OnlySecond) if first < room => return Ok([first, room - first]),
            Some(_) => {
                "The text that may not be cut leaves no room for the other; shorten it, or pass \
                 `truncation=True` to cut both"
            }
            None => {
                "Pass `truncation=True` to cut it, and `return_overflowing_tokens=True` to keep \
                 the rest in further rows"
            }
        };
        let message =
            format!("text {sample} has {length} tokens, and a row holds {most}. {problem}");
        Err(Error::DoesNotFit(message))
    }

    /// How many windows of `kept` tokens one of the texts takes.
    fn windows(&self, whole: &Row, text: usize, kept: usize) -> Result<usize> {
        let (sample, rest) = (whole.sample, whole.texts[text].len() - kept);
        if rest == 0 || !self.overflow {
            return Ok(1);
        }
        if kept <= self.stride {
            return Err(Error::DoesNotFit(format!(
                "a row has room for {kept} tokens of text {sample}, and its windows would overlap \
                 by {}. Lower `stride=`, or raise `max_length=`",
                self.stride
            )));
        }
        Ok(1 + rest.div_ceil(kept - self.stride))
    }

    fn window(&self, text: &Range<usize>, kept: usize, number: usize) -> Range<usize> {
        let passed = number * kept.saturating_sub(self.stride);
        let len = kept.min(text.len() - passed);
        match self.truncation_side {
            Side::Right => text.start + passed..text.start + passed + len,
            Side::Left => text.end - passed - len..text.end - passed,
        }
    }
}
