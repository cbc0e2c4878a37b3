//! Tokens with their offsets in the text.

use crate::model::{Kind, Span};
use crate::simd::with_best_simd;
use crate::words::Word;
use crate::{Encoder, Interrupted, Matcher, Result, Wanted, headroom};

/// `starts` goes through a longer text in parts, since its sources would take much memory.
pub const WINDOW: usize = 64 << 10;

impl Encoder {
    /// Like `encode`, with each token's range in the text.
    pub fn spans(
        &self,
        text: &str,
        matcher: &Matcher,
        interrupted: Interrupted,
    ) -> Result<Vec<Span>> {
        let added = |&id| Span { id, range: 0..0 };
        let mut spans = Vec::from_iter(matcher.before.iter().map(added));
        self.each_word(&[text], matcher, interrupted, |_, text, word| match word {
            Word::Added(id) => {
                headroom::push(&mut spans, Span { id, range: text.source(0..text.string.len()) })
            }
            Word::Piece(own) | Word::Spelled(own) => {
                spans.try_reserve(own.len())?;
                spans.extend(
                    own.iter().map(|span| Span { range: text.source(span.range.clone()), ..*span }),
                );
                Ok(())
            }
        })?;
        spans.try_reserve(matcher.after.len())?;
        spans.extend(matcher.after.iter().map(added));
        Ok(spans)
    }

    /// The offset of each token's first character, in order. Beyond a `WINDOW`, the tokens next to
    /// the end of each may differ from those of the whole text.
    pub(crate) fn starts(
        &self,
        text: &str,
        matcher: &Matcher,
        interrupted: Interrupted,
    ) -> Result<Vec<usize>> {
        let (mut starts, mut ids, mut done) = (Vec::new(), Vec::new(), 0);
        while done < text.len() {
            let mut part = &text[done..text.ceil_char_boundary(done + WINDOW)];
            if done + part.len() < text.len()
                && let Some(space @ 1..) = part.trim_end().rfind(' ')
            {
                part = &part[..space.max(part.floor_char_boundary(WINDOW / 2))];
            }
            if self.tokens_are_slices(part, matcher) {
                ids.clear();
                self.encode(part, matcher, Wanted::Ids, &mut ids, interrupted)?;
                starts.try_reserve(ids.len())?;
                let mut end = 0;
                starts.extend(ids.iter().map(|&id| {
                    let start = part.floor_char_boundary(end);
                    end += self.token(id).map_or(0, <[u8]>::len);
                    done + start
                }));
            } else {
                let (spans, mut latest) = (self.spans(part, matcher, interrupted)?, 0);
                starts.try_reserve(spans.len())?;
                starts.extend(spans.iter().map(|span| {
                    latest = span.range.start.max(latest);
                    done + part.floor_char_boundary(latest)
                }));
            }
            done += part.len();
        }
        Ok(starts)
    }

    /// Whether the text's tokens, back to back, are its bytes.
    fn tokens_are_slices(&self, text: &str, matcher: &Matcher) -> bool {
        matches!(&self.model.kind, Kind::Bpe(bpe) if bpe.has_all_bytes())
            && self.pipeline.as_grammar().is_some()
            && with_best_simd!(simd => matcher.is_surely_absent(simd, text))
    }
}
