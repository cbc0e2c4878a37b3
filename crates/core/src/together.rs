//! Encodes a batch's short texts as one group. Alone, each would wait for memory by itself.

use crate::encoder::Stretch;
use crate::model::Kind;
use crate::pieces::{GROUP, Pieces};
use crate::simd::{Simd, with_best_simd};
use crate::worker::{Memory, Worker};
use crate::{Encoder, Result, Specials, Wanted};

/// In bytes. Longer texts gain less than the copy costs.
const LONGEST: usize = 1024;

impl Encoder {
    /// Encodes as many of the first texts as can go together, perhaps none, and gives each one's
    /// count of tokens.
    pub(crate) fn encode_together(
        &self,
        Worker { bounds, memory: Memory { cache, scratch } }: &mut Worker,
        stretches: &[Stretch],
        specials: &Specials,
        wanted: Wanted,
        out: &mut Vec<u32>,
        mut each: impl FnMut(usize),
    ) -> Result<()> {
        let (Some(grammar), Kind::Bpe(_)) = (self.pipeline.as_grammar(), &self.model.kind) else {
            return Ok(());
        };
        let is_short = |one: &&Stretch| one.is_first && one.is_last && one.text.len() <= LONGEST;
        let mut short = stretches.iter().take_while(is_short).peekable();
        if specials.finds_any() || wanted == Wanted::Audit || short.peek().is_none() {
            return Ok(());
        }
        with_best_simd!(simd => {
            let (mut joined, mut all_bounds, mut texts) = (String::new(), vec![0], Vec::new());
            while let Some(one) = short.next_if(|one| all_bounds.len() + one.text.len() <= GROUP) {
                let first = all_bounds.len() - 1;
                grammar.split(simd, one.text, bounds, |bounds| {
                    all_bounds.extend(bounds[1..].iter().map(|end| joined.len() + end));
                    Ok(())
                })?;
                joined.push_str(one.text);
                texts.push(first..all_bounds.len() - 1);
            }
            let pieces = Pieces::between(&joined, &all_bounds);
            simd.compiled(#[inline(always)] || {
                cache.resolve(simd, pieces, |missing, answers| {
                    self.model.answer(simd, pieces, missing, scratch, answers, &|| false)
                })?;
                for text in texts {
                    let start = out.len();
                    out.extend(&specials.before);
                    cache.write(simd, text, out)?;
                    out.extend(&specials.after);
                    each(out.len() - start);
                    if wanted == Wanted::Count {
                        out.truncate(start);
                    }
                }
                Ok(())
            })
        })
    }
}
