//! The split of superword vocabularies, whose tokens span spaces but not digits or line ends:
//!
//! `\p{N}{1,3}|[^\p{N}\r\n]+[\r\n]*|[\r\n]+`

use super::Rules;
use super::class::{self, DIGIT, NEWLINE};
use super::scan;
use super::window::{Window, below, run_starts};
use crate::simd::Simd;

#[derive(Clone, Copy)]
pub struct Phrases;

impl Rules for Phrases {
    fn first_end(self, text: &str) -> usize {
        scan::digits(text, 3).unwrap_or_else(|| phrase_end(text, 0))
    }

    #[inline(always)]
    fn ends(self, w: &Window) -> u64 {
        let phrase = below(w.end) & !(w.digit | w.newline);
        let starts = run_starts(phrase) | w.newline & w.digit << 1 | w.digit_groups(3);
        (starts | w.end) & !1
    }

    /// Most pieces are longer than a window.
    #[inline(always)]
    fn long_end(self, simd: impl Simd, text: &str) -> usize {
        let mut at = 0;
        loop {
            let w = Window::new(simd, &text[at..]);
            match w.digit | w.newline | w.end {
                0 => at = text.floor_char_boundary(at + 64),
                stops => return phrase_end(text, at + stops.trailing_zeros() as usize),
            }
        }
    }
}

fn phrase_end(text: &str, at: usize) -> usize {
    scan::any(text, scan::any(text, at, !(DIGIT | NEWLINE)), NEWLINE)
}

pub fn can_cut(before: char, after: char) -> bool {
    class::is(before, DIGIT) != class::is(after, DIGIT)
        || class::is(before, NEWLINE) && !class::is(after, NEWLINE)
}
