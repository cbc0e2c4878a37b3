//! The models, which turn one piece of text into ids.

pub mod bpe;
mod trie;
pub mod unigram;
mod wordpiece;

use crate::image::{NOTES, Reader, Writer};
use crate::pieces::{Answers, Pieces};
use crate::simd::Simd;
use crate::vocabulary::{MAX_ID, Vocabulary};
use crate::{Error, Image, Interrupted, Result, headroom};
use bpe::Bpe;
pub use bpe::Merge;
use serde::Deserialize;
use std::ops::Range;
use unigram::Unigram;
use wordpiece::WordPiece;

/// All that is compiled into an image.
#[derive(Default)]
pub struct Blueprint<'a> {
    /// JSON that names the model and sets its options.
    pub options: &'a str,
    pub tokens: Vec<(&'a [u8], u32)>,
    /// The tokens that text can yield. They are distinct.
    pub matchable: Vec<(&'a [u8], u32)>,
    /// By rank. Of a pair that is there twice, the later counts.
    pub merges: Vec<Merge>,
    /// By id.
    pub scores: Vec<f64>,
    /// Stored as they are, for the caller.
    pub notes: [&'a [u8]; NOTES],
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Options {
    Bpe(bpe::Options),
    Unigram(unigram::Options),
    WordPiece(wordpiece::Options),
}

/// What stands in for text that no token covers.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fallback {
    unknown: Option<u32>,
    /// The token for each byte, if the model has one to fall back on.
    bytes: Vec<Option<u32>>,
}

impl Fallback {
    fn spell(&self, text: &[u8]) -> Option<impl Iterator<Item = u32>> {
        let id = |&byte: &u8| *self.bytes.get(usize::from(byte))?;
        text.iter().all(|byte| id(byte).is_some()).then(|| text.iter().filter_map(id))
    }
}

/// A token and the bytes that it stands for.
#[derive(Clone)]
pub struct Span {
    pub id: u32,
    pub range: Range<usize>,
}

pub struct Model {
    pub vocabulary: Vocabulary,
    pub kind: Kind,
}

pub enum Kind {
    Bpe(Box<Bpe>),
    Unigram(Unigram),
    WordPiece(WordPiece),
}

/// Space to work in, reused from piece to piece.
#[derive(Default)]
pub struct Scratch {
    pub bpe: bpe::Scratch,
    pub phrases: bpe::Phrases,
    pub unigram: unigram::Scratch,
}

impl Blueprint<'_> {
    pub fn compile(&self) -> Result<Image> {
        let in_merges = self.merges.iter().flat_map(|m| [m.left, m.right, m.id, m.rank]);
        if let Some(id) =
            self.tokens.iter().map(|&(_, id)| id).chain(in_merges).find(|&id| id > MAX_ID)
        {
            return Err(Error::Vocabulary(format!("id {id} is above the limit of {MAX_ID}")));
        }
        headroom::ensure(self.memory_to_compile())?;
        let mut image = Writer::new(self.notes);
        image.table(self.options.as_bytes());
        match serde_json::from_str(self.options)? {
            Options::Bpe(options) => bpe::write(&mut image, &options, self)?,
            Options::Unigram(options) => unigram::write(&mut image, &options, self)?,
            Options::WordPiece(options) => wordpiece::write(&mut image, &options, self)?,
        }
        image.finish()
    }

    /// At most, and without a trie.
    fn memory_to_compile(&self) -> usize {
        let ids = self.tokens.iter().map(|&(_, id)| id as usize).max().unwrap_or(0);
        let texts = self.tokens.iter().map(|&(token, _)| token).chain(self.notes);
        let bytes: usize = texts.map(<[u8]>::len).sum();
        [(self.tokens.len(), 192), (self.merges.len(), 96), (ids, 64), (bytes, 4)]
            .iter()
            .fold(0, |sum, &(count, each)| count.saturating_mul(each).saturating_add(sum))
    }
}

impl Model {
    pub fn read(image: &mut Reader) -> Result<Self> {
        let options = serde_json::from_slice(&image.table()?)?;
        let vocabulary = Vocabulary::read(image)?;
        let kind = match options {
            Options::Bpe(options) => Kind::Bpe(Box::new(Bpe::read(image, options)?)),
            Options::Unigram(options) => Kind::Unigram(Unigram::read(image, options)?),
            Options::WordPiece(options) => Kind::WordPiece(WordPiece::read(image, options)?),
        };
        Ok(Self { vocabulary, kind })
    }

    /// Answers the `wanted` pieces, each as if it stood alone.
    #[inline(always)]
    pub fn answer(
        &self,
        simd: impl Simd,
        pieces: Pieces,
        wanted: &[usize],
        scratch: &mut Scratch,
        answers: &mut Answers,
        interrupted: Interrupted,
    ) -> Result<()> {
        match &self.kind {
            Kind::Bpe(bpe) => {
                let batch =
                    bpe::Batch { vocabulary: &self.vocabulary, pieces, wanted, interrupted };
                bpe.answer(simd, batch, &mut scratch.bpe, answers)
            }
            Kind::Unigram(unigram) => {
                unigram.answer(simd, pieces, wanted, &mut scratch.unigram, answers, interrupted)
            }
            Kind::WordPiece(wordpiece) => {
                for &piece in wanted {
                    answers.make_room(pieces.range(piece).len())?;
                    answers
                        .give(piece, |ids| wordpiece.encode(pieces.text(piece), ids, |id, _| id));
                }
                Ok(())
            }
        }
    }

    /// Appends a piece's tokens with their ranges in it. `score` runs on from piece to piece.
    pub fn spans(
        &self,
        piece: &str,
        score: &mut f32,
        scratch: &mut Scratch,
        out: &mut Vec<Span>,
        interrupted: Interrupted,
    ) -> Result<()> {
        let span = |id, range| Span { id, range };
        out.try_reserve(piece.len())?;
        match &self.kind {
            Kind::Bpe(bpe) => {
                bpe.spans(&self.vocabulary, piece.as_bytes(), &mut scratch.bpe, out, interrupted)
            }
            Kind::Unigram(unigram) => {
                unigram.encode(piece, score, &mut scratch.unigram, interrupted, |id, range| {
                    out.push(span(id, range))
                })
            }
            Kind::WordPiece(wordpiece) => {
                wordpiece.encode(piece, out, span);
                Ok(())
            }
        }
    }

    /// The model, if it is BPE with tokens that span words.
    #[inline(always)]
    pub fn with_superwords(&self) -> Option<&Bpe> {
        match &self.kind {
            Kind::Bpe(bpe) if bpe.has_superwords() => Some(bpe),
            _ => None,
        }
    }

    /// What a token starts with if it continues a piece.
    pub fn prefix(&self) -> &str {
        match &self.kind {
            Kind::Bpe(bpe) => &bpe.options.prefix,
            Kind::Unigram(_) => "",
            Kind::WordPiece(wordpiece) => &wordpiece.options.prefix,
        }
    }

    pub fn unknown(&self) -> Option<u32> {
        match &self.kind {
            Kind::Bpe(bpe) => bpe.options.fallback.unknown,
            Kind::Unigram(unigram) => unigram.options.fallback.unknown,
            Kind::WordPiece(wordpiece) => Some(wordpiece.options.unknown),
        }
    }

    /// How many of the piece's bytes no token stands for, not even the unknown one.
    pub fn dropped(&self, piece: &[u8]) -> usize {
        match &self.kind {
            Kind::Bpe(bpe) => bpe.dropped(&self.vocabulary, piece),
            Kind::Unigram(_) | Kind::WordPiece(_) => 0,
        }
    }
}
