//! Text that can remember, through every rewrite, where each of its bytes came from.

use crate::{Error, Result, key};
use std::ops::Range;

const SHORT_COPY: usize = 32;

/// For each byte, the bytes of the original text that it came from.
pub type Sources<'a> = Option<&'a [Range<usize>]>;

#[derive(Clone, Copy)]
pub struct Text<'a> {
    pub string: &'a str,
    pub sources: Sources<'a>,
}

impl<'a> Text<'a> {
    #[inline]
    pub fn slice(self, range: Range<usize>) -> Self {
        Self { string: &self.string[range.clone()], sources: self.sources.map(|all| &all[range]) }
    }

    /// Each byte of a character comes from the whole character.
    pub fn own_sources(string: &str) -> Result<Vec<Range<usize>>> {
        let mut sources = Vec::new();
        sources.try_reserve_exact(string.len() + 3)?;
        if string.is_ascii() {
            sources.extend((0..string.len()).map(|at| at..at + 1));
        } else {
            // Writing four for each character takes no branch on its length.
            for (at, character) in string.char_indices() {
                sources.truncate(at);
                sources
                    .extend_from_slice(&std::array::repeat::<_, 4>(at..at + character.len_utf8()));
            }
            sources.truncate(string.len());
        }
        Ok(sources)
    }

    /// Where a stretch came from. An empty one takes after the byte before it.
    #[inline(always)]
    pub fn source(self, range: Range<usize>) -> Range<usize> {
        let of = |at: usize| self.sources.and_then(|all| all.get(at)).cloned().unwrap_or_default();
        let last = range.end.saturating_sub(1);
        let start = of(range.start.min(last)).start;
        start..of(last).end.max(start)
    }
}

/// A text being written, from parts of another and from new ones. If memory is denied, it stays
/// incomplete, and `finish` says so.
pub struct Rewrite {
    pub string: String,
    sources: Option<Vec<Range<usize>>>,
    was_denied: bool,
}

impl Rewrite {
    pub fn of(text: Text) -> Self {
        let sources = text.sources.map(|_| Vec::new());
        let mut out = Self { string: String::new(), sources, was_denied: false };
        out.grow(text.string.len() + text.string.len() / 2 + 2 * SHORT_COPY);
        out
    }

    pub fn finish(self) -> Result<Self> {
        if self.was_denied { Err(Error::OutOfMemory) } else { Ok(self) }
    }

    /// For that many more bytes. The sources always have as much room as the string.
    #[inline(always)]
    pub fn has_room(&mut self, more: usize) -> bool {
        self.string.capacity() - self.string.len() >= more || self.grow(more)
    }

    #[cold]
    fn grow(&mut self, more: usize) -> bool {
        let Self { string, sources, was_denied } = self;
        *was_denied = *was_denied || string.try_reserve(more).is_err();
        if let Some(sources) = sources.as_mut().filter(|_| !*was_denied)
            && sources.try_reserve_exact(string.capacity() - sources.len()).is_err()
        {
            *was_denied = true;
            string.shrink_to_fit();
        }
        !*was_denied
    }

    pub fn text(&self) -> Text<'_> {
        Text { string: &self.string, sources: self.sources.as_deref() }
    }

    #[inline(always)]
    pub fn keep(&mut self, from: Text, range: Range<usize>) {
        if !self.has_room(range.len() + SHORT_COPY) {
            return;
        }
        // Copying a fixed length needs neither a call nor a branch on the real one.
        let end = self.string.len() + range.len();
        match from.string.get(range.start..range.start + SHORT_COPY) {
            Some(block) if range.len() <= SHORT_COPY => {
                self.string.push_str(block);
                self.string.truncate(end);
            }
            _ => self.string.push_str(&from.string[range.clone()]),
        }
        if let (Some(sources), Some(all)) = (&mut self.sources, from.sources) {
            sources.extend_from_slice(&all[range]);
        }
    }

    /// Writes `new`, which stands for that range of `from`.
    #[inline(always)]
    pub fn put(&mut self, new: char, from: Text, range: Range<usize>) {
        if !self.has_room(size_of::<char>()) {
            return;
        }
        self.string.push(new);
        if let Some(sources) = &mut self.sources {
            sources.resize(self.string.len(), from.source(range));
        }
    }

    /// Writes `new`, whose bytes come in runs: so many for the character at that offset of `from`.
    #[inline(always)]
    pub fn put_runs(&mut self, new: &str, from: Text, runs: impl Iterator<Item = (usize, usize)>) {
        if self.has_room(new.len()) {
            self.string.push_str(new);
            if let (Some(sources), Some(all)) = (&mut self.sources, from.sources) {
                runs.for_each(|(len, at)| {
                    sources.extend(std::iter::repeat_n(all[at].clone(), len))
                });
            }
        }
    }

    /// Writes `new`, each of whose bytes stands for one of that range of `from`.
    #[inline(always)]
    pub fn put_alike(&mut self, new: &str, from: Text, range: Range<usize>) {
        if self.has_room(new.len()) {
            self.string.push_str(new);
            if let (Some(sources), Some(all)) = (&mut self.sources, from.sources) {
                sources.extend_from_slice(&all[range]);
            }
        }
    }

    /// From that offset on, each `mark` comes from where the character after it does.
    pub fn give_marks_to_words(&mut self, start: usize, mark: char) {
        let Some(sources) = self.sources.as_mut() else { return };
        let (mut buffer, bytes) = ([0; 4], self.string.as_bytes());
        let mark = mark.encode_utf8(&mut buffer).as_bytes();
        for at in (start..bytes.len().saturating_sub(mark.len())).filter(|&at| bytes[at] == mark[0])
        {
            if bytes[at..].iter().zip(mark).all(|(a, b)| a == b) {
                let word = sources[at + mark.len()].clone();
                sources[at..at + mark.len()].fill(word);
            }
        }
    }

    pub fn truncate(&mut self, len: usize) {
        self.string.truncate(len);
        self.sources.iter_mut().for_each(|sources| sources.truncate(len));
    }
}

/// Turns byte offsets into code point offsets. It is quick when each is near the one before.
pub struct CodePoints<'a> {
    text: &'a str,
    byte: usize,
    count: usize,
    is_ascii: bool,
}

impl<'a> CodePoints<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, byte: 0, count: 0, is_ascii: text.is_ascii() }
    }

    /// The characters that the bytes belong to, in whole or in part.
    #[inline(always)]
    pub fn covering(&mut self, bytes: Range<usize>) -> (usize, usize) {
        if self.is_ascii {
            return (bytes.start, bytes.end);
        }
        let inside = !self.text.is_char_boundary(bytes.start);
        (self.begun_before(bytes.start) - usize::from(inside), self.begun_before(bytes.end))
    }

    #[inline(always)]
    fn begun_before(&mut self, byte: usize) -> usize {
        let (mut from, to) = (self.byte.min(byte), self.byte.max(byte).min(self.text.len()));
        let mut begun = 0;
        while from < to {
            let (block, len) = (key::block(self.text.as_bytes(), from), (to - from).min(16));
            let later = block & !(block << 1) & u128::from_ne_bytes([0x80; 16]);
            begun += len - (later & key::first_bytes(len)).count_ones() as usize;
            from += len;
        }
        self.count = if byte < self.byte { self.count - begun } else { self.count + begun };
        self.byte = byte;
        self.count
    }
}
