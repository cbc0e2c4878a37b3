//! Goes through texts piece by piece, with each piece's tokens and where its bytes came from.
//!
//! As in `queue.rs`, the pieces of short texts are looked up together.

use crate::model::{Kind, Span};
use crate::pieces::{GROUP, Pieces};
use crate::pipeline::{Part, Walk};
use crate::simd::{Simd, with_best_simd};
use crate::text::{Rewrite, Text};
use crate::worker::{Memory, Worker};
use crate::{Encoder, Interrupted, Matcher, Result, headroom};
use std::ops::Range;

/// The sources of so many bytes still fit in the core's own cache.
const MOST_BYTES: usize = 8 << 10;

pub enum Word<'a> {
    /// A piece of the split, and its tokens with their ranges in it.
    Piece(&'a [Span]),
    /// The same, where those tokens spell the piece.
    Spelled(&'a [Span]),
    Added(u32),
}

/// The pieces that wait for their look-up.
struct Waiting {
    text: Rewrite,
    starts: Vec<usize>,
    ends: Vec<usize>,
    /// The number of the text that each is in.
    numbers: Vec<usize>,
}

/// Turns groups of pieces into words.
struct Output<'a, S, F> {
    simd: S,
    encoder: &'a Encoder,
    memory: &'a mut Memory,
    interrupted: Interrupted<'a>,
    each: F,
    /// The running score, and the number of the text that it belongs to.
    score: (f32, usize),
    spans: Vec<Span>,
}

impl Encoder {
    /// `each` is shown every piece and added token, with the number of the text that it is in.
    pub(crate) fn each_word(
        &self,
        texts: &[&str],
        matcher: &Matcher,
        interrupted: Interrupted,
        each: impl FnMut(usize, Text, Word) -> Result<()>,
    ) -> Result<()> {
        let (starts, ends, numbers, score, spans) = Default::default();
        let text = Rewrite::of(Text { string: "", sources: Some(&[]) });
        let mut waiting = Waiting { text, starts, ends, numbers };
        self.workers.with(|Worker { bounds, memory, .. }| {
            with_best_simd!(simd => {
                let to = &mut Output { simd, encoder: self, memory, interrupted, each, score, spans };
                for (number, text) in texts.iter().enumerate() {
                    let walk = Walk { text, matcher, with_sources: true, interrupted };
                    self.pipeline.walk(simd, walk, bounds, |part| waiting.add(number, part, to))?;
                }
                waiting.flush(to)
            })
        })
    }
}

impl Waiting {
    fn add<F: FnMut(usize, Text, Word) -> Result<()>>(
        &mut self,
        number: usize,
        part: Part,
        to: &mut Output<impl Simd, F>,
    ) -> Result<()> {
        let (text, pieces) = match part {
            Part::Pieces(text, pieces) => (text, pieces),
            Part::Token(text, id) => {
                self.flush(to)?;
                to.score.0 = 0.0;
                return (to.each)(number, text, Word::Added(id));
            }
        };
        let own = pieces.starts[0]..pieces.ends[pieces.count() - 1];
        if self.text.string.len() + own.len() > MOST_BYTES
            || self.starts.len() + pieces.count() > GROUP
        {
            self.flush(to)?;
            if own.len() > MOST_BYTES {
                return to.words(text, pieces, |_| number);
            }
        }
        let shift = self.text.string.len().wrapping_sub(own.start);
        self.text.keep(text, own.clone());
        if self.text.string.len() != own.end.wrapping_add(shift) {
            return Err(crate::Error::OutOfMemory);
        }
        self.starts.extend(pieces.starts.iter().map(|start| start.wrapping_add(shift)));
        self.ends.extend(pieces.ends.iter().map(|end| end.wrapping_add(shift)));
        self.numbers.resize(self.starts.len(), number);
        Ok(())
    }

    fn flush<F: FnMut(usize, Text, Word) -> Result<()>>(
        &mut self,
        to: &mut Output<impl Simd, F>,
    ) -> Result<()> {
        let Self { text, starts, ends, numbers } = self;
        if !starts.is_empty() {
            to.words(text.text(), Pieces { string: &text.string, starts, ends }, |at| numbers[at])?;
            text.truncate(0);
            [starts, ends, numbers].into_iter().for_each(Vec::clear);
        }
        Ok(())
    }
}

impl<S: Simd, F: FnMut(usize, Text, Word) -> Result<()>> Output<'_, S, F> {
    fn words(&mut self, text: Text, pieces: Pieces, number: impl Fn(usize) -> usize) -> Result<()> {
        let Self {
            simd,
            encoder,
            memory: Memory { cache, scratch, .. },
            interrupted,
            each,
            score,
            spans,
        } = self;
        let model = &encoder.model;
        // Ids that depend on a running score cannot be looked up.
        let is_cached = !matches!(&model.kind, Kind::Unigram(model) if model.options.running);
        if is_cached {
            cache.resolve(pieces, |missing, answers| {
                model.answer(*simd, pieces, missing, scratch, answers, *interrupted)
            })?;
        }
        let mut found = is_cached.then(|| cache.each(pieces));
        for at in 0..pieces.count() {
            let (piece, number) = (text.slice(pieces.range(at)), number(at));
            spans.clear();
            if let Some(ids) = found.as_mut().and_then(Iterator::next)
                && spell(encoder, piece.string, ids, spans)?
            {
                each(number, piece, Word::Spelled(spans))?;
                continue;
            }
            spans.clear();
            if score.1 != number {
                *score = (0.0, number);
            }
            model.spans(piece.string, &mut score.0, scratch, spans, *interrupted)?;
            each(number, piece, Word::Piece(spans))?;
        }
        Ok(())
    }
}

/// Writes the tokens' ranges, and says whether they spell the piece, as all but unknown text's do.
#[inline(always)]
fn spell(encoder: &Encoder, piece: &str, ids: &[u32], spans: &mut Vec<Span>) -> Result<bool> {
    let (model, mut end) = (&encoder.model, 0);
    let mut push = |id, range: Range<usize>| headroom::push(spans, Span { id, range });
    // These drop nothing, so a token that is alone needs no look at the vocabulary.
    match (ids, &model.kind) {
        (&[id], Kind::WordPiece(_)) => return push(id, 0..piece.len()).map(|()| true),
        (&[id], Kind::Unigram(_)) if Some(id) != model.unknown() => {
            return push(id, 0..piece.len()).map(|()| true);
        }
        _ => {}
    }
    for &id in ids {
        let token = encoder.token(id).filter(|_| Some(id) != model.unknown()).unwrap_or_default();
        let own = token.get(if end == 0 { 0 } else { model.prefix().len() }..).unwrap_or_default();
        let rest = &piece.as_bytes()[end..];
        // Tokens are too short for a call to `memcmp`.
        if own.is_empty() || own.len() > rest.len() || own.iter().zip(rest).any(|(a, b)| a != b) {
            return Ok(false);
        }
        push(id, end..end + own.len())?;
        end += own.len();
    }
    Ok(end == piece.len())
}
