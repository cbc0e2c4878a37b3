//! The well-known split patterns, written by hand, a file each.

mod cl100k;
mod class;
mod deepseek;
mod gpt2;
mod multilingual;
mod o200k;
mod phrases;
mod scan;
#[cfg(test)]
mod tests;
mod window;

use crate::Result;
use crate::memory::prefetch;
use crate::pieces::GROUP;
use crate::simd::Simd;
use class::{DIGIT, LETTER, MARK};
use multilingual::{APOSTROPHES, JOINERS};
use serde::Deserialize;
use window::Window;
pub use window::positions;

/// Each window's offset depends on the last, so the processor does not read ahead by itself.
pub const READ_AHEAD: usize = 1024;

/// A split pattern, written by hand twice.
trait Rules: Copy {
    /// The end of the first piece of a text that is not empty. This is the definition.
    fn first_end(self, text: &str) -> usize;

    /// The ends of the window's first pieces, as many as are certain, perhaps none.
    fn ends(self, window: &Window) -> u64;

    /// `first_end`, for a piece whose end is not certain in its first window.
    #[inline(always)]
    fn long_end(self, _: impl Simd, text: &str) -> usize {
        self.first_end(text)
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grammar {
    Gpt2,
    Cl100k,
    Llama3,
    Qwen,
    O200k,
    Tekken,
    DeepSeek,
    Multilingual,
    Phrases,
}

/// Evaluates `$work` with `$rules` bound to the grammar's rules.
macro_rules! with_rules {
    ($grammar:expr, $rules:ident => $work:expr) => {
        match $grammar {
            Grammar::Gpt2 => {
                let $rules = gpt2::Gpt2;
                $work
            }
            Grammar::DeepSeek => {
                let $rules = deepseek::DeepSeek;
                $work
            }
            Grammar::Multilingual => {
                let $rules = multilingual::Multilingual;
                $work
            }
            Grammar::Phrases => {
                let $rules = phrases::Phrases;
                $work
            }
            grammar @ (Grammar::Cl100k | Grammar::Llama3 | Grammar::Qwen) => {
                let $rules = cl100k::Cl100k {
                    digits: if matches!(grammar, Grammar::Qwen) { 1 } else { 3 },
                    whole_trailing_white: matches!(grammar, Grammar::Cl100k),
                };
                $work
            }
            grammar @ (Grammar::O200k | Grammar::Tekken) => {
                let $rules = o200k::O200k { is_tekken: matches!(grammar, Grammar::Tekken) };
                $work
            }
        }
    };
}
#[cfg(test)]
use with_rules;

impl Grammar {
    /// Hands on the pieces in groups of neighbours: `[a, b, c]` is `text[a..b]` and `text[b..c]`.
    #[inline(always)]
    pub fn split(
        self,
        simd: impl Simd,
        text: &str,
        bounds: &mut Bounds,
        mut each: impl FnMut(&[usize]) -> Result<()>,
    ) -> Result<()> {
        let mut at = 0;
        while at < text.len() {
            let count = with_rules!(self, rules => next_group(simd, rules, text, at, bounds));
            each(&bounds[..=count])?;
            at = bounds[count];
        }
        Ok(())
    }

    /// Whether the text on each side of these neighbours splits the same alone.
    pub fn can_cut(self, before: char, after: char) -> bool {
        if let Self::Phrases = self {
            return phrases::can_cut(before, after);
        }
        let may_join = APOSTROPHES.contains(&after) || JOINERS.contains(&after);
        let ends_word = class::is(before, LETTER) && !class::is(after, LETTER | MARK) && !may_join;
        ends_word || class::is(before, DIGIT) && !class::is(after, DIGIT)
    }
}

pub type Bounds = [usize; GROUP + 1];

/// Fills `bounds` with the pieces from `at` on, and returns how many there are.
#[inline(always)]
fn next_group(
    simd: impl Simd,
    rules: impl Rules,
    text: &str,
    mut at: usize,
    bounds: &mut Bounds,
) -> usize {
    simd.compiled(
        #[inline(always)]
        move || {
            bounds[0] = at;
            let mut count = 0;
            while at < text.len()
                && let Some(room) = bounds[count + 1..].first_chunk_mut()
            {
                prefetch(text.as_bytes(), at + READ_AHEAD);
                let ends = rules.ends(&Window::new(simd, &text[at..]));
                if ends == 0 {
                    at += rules.long_end(simd, &text[at..]);
                    count += 1;
                    bounds[count] = at;
                } else {
                    simd.write_positions(ends, at, room);
                    count += ends.count_ones() as usize;
                    at += 63 - ends.leading_zeros() as usize;
                }
            }
            count
        },
    )
}
