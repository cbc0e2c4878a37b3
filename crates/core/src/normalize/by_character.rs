//! BERT's six normalizers in one pass. Each takes a character at a time, so a table has what they
//! all make of it.

use super::{Normalizer, apply_all};
use crate::error::Patience;
use crate::text::{Rewrite, Text};
use crate::{Result, key};
use serde::Deserialize;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use unicode_normalization_alignments::char::canonical_combining_class;

/// The table has the first two planes, with the emoji.
const CODES: usize = 0x2_0000;
/// The bytes of text that go through a buffer at a time.
const STRETCH: usize = 64;

/// Up to 15 bytes, and then one more than their number. All zeros is not known yet.
type Outcome = [u8; 16];
/// In place of that number: the character's neighbours matter, or it becomes too many bytes.
const UNUSUAL: u8 = u8::MAX;

#[derive(Deserialize)]
#[serde(from = "Vec<Normalizer>")]
pub struct ByCharacter {
    pub steps: Vec<Normalizer>,
    /// What each ASCII character becomes, or a byte beyond ASCII unless that is one such.
    ascii: [u8; 256],
    outcomes: Box<[[AtomicU64; 2]]>,
}

impl From<Vec<Normalizer>> for ByCharacter {
    fn from(steps: Vec<Normalizer>) -> Self {
        let ascii = std::array::from_fn(|byte| {
            match (byte < 0x80).then(|| outcome(&steps, char::from(byte as u8))) {
                Some(Ok([new, .., 2])) => new,
                _ => 0x80,
            }
        });
        Self { steps, ascii, outcomes: bytemuck::zeroed_slice_box(CODES) }
    }
}

impl ByCharacter {
    pub fn apply(&self, text: Text, patience: &mut Patience) -> Result<Option<Rewrite>> {
        let (mut out, mut done) = (Rewrite::of(text), 0);
        let mut room = [0; (STRETCH + 1) * size_of::<Outcome>()];
        while done < text.string.len() {
            patience.step()?;
            let old = done..text.string.floor_char_boundary(done + STRETCH);
            if !self.stretch(text, old.clone(), &mut room, &mut out)? {
                return apply_all(&self.steps, text, patience);
            }
            done = old.end;
        }
        Ok(Some(out))
    }

    /// Writes what that range of the text becomes. It gives up if that is unusual.
    #[inline(always)]
    fn stretch(
        &self,
        text: Text,
        old: Range<usize>,
        room: &mut [u8; (STRETCH + 1) * size_of::<Outcome>()],
        out: &mut Rewrite,
    ) -> Result<bool> {
        // SAFETY: it is given only the outcomes of whole characters, and each was a `str`.
        let as_str = |outcomes| unsafe { str::from_utf8_unchecked(outcomes) };
        let (string, mut all) = (&text.string[old.clone()], 0);
        if string.is_ascii() {
            for (new, byte) in room.iter_mut().zip(string.bytes()) {
                *new = self.ascii[usize::from(byte)];
                all |= *new;
            }
            if all.is_ascii() {
                out.put_alike(as_str(&room[..string.len()]), text, old);
                return Ok(true);
            }
        }
        let (mut written, mut is_alike, mut lengths) = (0, true, [0; STRETCH]);
        for (at, character) in string.char_indices() {
            let outcome = self.outcome(character)?;
            if outcome[15] == UNUSUAL {
                return Ok(false);
            }
            let len = usize::from(outcome[15]) - 1;
            room[written..][..outcome.len()].copy_from_slice(&outcome);
            (written, lengths[at % STRETCH]) = (written + len, len as u8);
            is_alike &= len == character.len_utf8();
        }
        let new = as_str(&room[..written]);
        if is_alike {
            out.put_alike(new, text, old);
        } else {
            out.put_runs(new, text, lengths.into_iter().map(usize::from).zip(old));
        }
        Ok(true)
    }

    #[inline(always)]
    fn outcome(&self, character: char) -> Result<Outcome> {
        let Some([low, high]) = self.outcomes.get(character as usize) else {
            return outcome(&self.steps, character);
        };
        if let known @ 1.. = high.load(Acquire) {
            return Ok(bytemuck::cast([low.load(Relaxed), known]));
        }
        let words: [u64; 2] = bytemuck::cast(outcome(&self.steps, character)?);
        low.store(words[0], Relaxed);
        high.store(words[1], Release);
        Ok(bytemuck::cast(words))
    }
}

/// A normal form sorts neighbouring marks. That shows only if some of them are left in the end.
#[cold]
fn outcome(steps: &[Normalizer], character: char) -> Result<Outcome> {
    let old = Text { string: &character.to_string(), sources: None };
    let new = apply_all(steps, old, &mut Patience::new(&|| false))?;
    let new = new.as_ref().map_or(old, Rewrite::text).string;
    let sorts = steps.iter().any(|step| matches!(step, Normalizer::Form(_)));
    let is_usual =
        new.len() < 16 && !(sorts && new.chars().any(|c| canonical_combining_class(c) != 0));
    let mut outcome = key::block(new.as_bytes(), 0).to_le_bytes();
    outcome[15] = if is_usual { new.len() as u8 + 1 } else { UNUSUAL };
    Ok(outcome)
}
