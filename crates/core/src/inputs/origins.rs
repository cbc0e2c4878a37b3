//! Where each token came from: its word and its offsets, as `tokenizers` has them.

use super::Layout;
use super::sequences::Sequences;
use crate::model::Kind;
use crate::text::Text;
use crate::words::Word;
use crate::{CodePoints, Encoder, Result, Span, headroom};
use serde::Deserialize;
use std::ops::Range;

/// The byte-level alphabet's letter for a space.
const SPACE_LETTER: char = '\u{120}';

/// Whether offsets leave out the spaces at a token's ends.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trim {
    #[serde(rename = "")]
    None,
    All,
    /// Except for a single space before the first token, which may not be the text's own.
    Inner,
}

#[derive(Clone, Copy)]
pub struct Origin {
    pub word: usize,
    /// In code points.
    start: usize,
    end: usize,
    /// How many spaces the token starts and ends with, if they are to be trimmed.
    spaces: [usize; 2],
}

impl Origin {
    pub fn offsets(&self, trim: Trim, starts_window: bool) -> [usize; 2] {
        let Self { start, end, spaces: [leading, trailing], .. } = *self;
        let is_spared = trim == Trim::Inner && leading == 1 && (starts_window || start == 0);
        let start = if is_spared { start } else { end.min(start + leading) };
        [start, end.checked_sub(trailing).map_or(end, |trimmed| trimmed.max(start))]
    }
}

/// Is given the words of one text after another, and appends their tokens.
pub struct Tracer<'a> {
    pub encoder: &'a Encoder,
    pub layout: &'a Layout,
    pub code_points: CodePoints<'a>,
    pub words: usize,
    pub out: &'a mut Sequences,
}

impl Tracer<'_> {
    #[inline(always)]
    pub fn add(&mut self, text: Text, word: Word) -> Result<()> {
        match word {
            Word::Added(id) => {
                self.push(id, text.source(0..text.string.len()), Some(text.string))?
            }
            Word::Spelled(spans) => {
                for span in spans {
                    self.push(span.id, text.source(span.range.clone()), None)?;
                }
            }
            Word::Piece(spans) => self.add_piece(text, spans)?,
        }
        self.words += 1;
        Ok(())
    }

    #[inline(never)]
    fn add_piece(&mut self, piece: Text, spans: &[Span]) -> Result<()> {
        let (model, bytes) = (&self.encoder.model, piece.string.as_bytes());
        if let Kind::Unigram(_) = model.kind {
            // The tokens that stand for a run of unknown text all cover the whole run.
            let spells =
                |span: &Span| model.vocabulary.token(span.id) == bytes.get(span.range.clone());
            for run in spans.chunk_by(|a, b| !spells(a) && !spells(b)) {
                let range = run[0].range.start..run[run.len() - 1].range.end;
                for span in run {
                    let is_unknown = model.unknown() == Some(span.id);
                    let spelling = piece.string.get(range.clone()).filter(|_| is_unknown);
                    self.push(span.id, piece.source(range.clone()), spelling)?;
                }
            }
        } else if self.layout.byte_level && model.unknown().is_none() {
            // The offsets close up over any bytes that have no token.
            let mut end = 0;
            for span in spans {
                let len = model.vocabulary.token(span.id).map_or(0, <[u8]>::len);
                self.push(span.id, piece.source(end..end + len), None)?;
                end += len;
            }
        } else {
            for span in spans {
                self.push(span.id, piece.source(span.range.clone()), None)?;
            }
        }
        Ok(())
    }

    /// A token is spelled as in the vocabulary, unless it is spelled by the text that it took.
    #[inline(always)]
    fn push(&mut self, id: u32, source: Range<usize>, spelling: Option<&str>) -> Result<()> {
        let token = || self.encoder.token(id).unwrap_or_default();
        let is_space = |character: char| character == SPACE_LETTER || character.is_whitespace();
        let spaces = match spelling {
            _ if self.layout.trim_offsets == Trim::None => [0, 0],
            Some(text) => at_the_ends(text.chars().map(is_space)),
            None if self.layout.byte_level => at_the_ends(token().iter().map(|&byte| byte == b' ')),
            None => at_the_ends(str::from_utf8(token()).unwrap_or_default().chars().map(is_space)),
        };
        let (start, end) = self.code_points.covering(source);
        headroom::push(&mut self.out.ids, id)?;
        headroom::push(&mut self.out.origins, Origin { word: self.words, start, end, spaces })
    }
}

/// How many are true before the first that is not, and after the last.
fn at_the_ends(spaces: impl DoubleEndedIterator<Item = bool> + Clone) -> [usize; 2] {
    [spaces.clone().take_while(|&is| is).count(), spaces.rev().take_while(|&is| is).count()]
}
