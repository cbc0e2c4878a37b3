//! Gathers the pieces of short texts, and of the stretches between added tokens, into full groups.
//! A few pieces alone cannot overlap their cache misses.

use crate::cache::segments::Found;
use crate::error::stop_if;
use crate::model::bpe::{Bpe, Fragments, Room};
use crate::model::{Kind, Model, unigram::Running};
use crate::pieces::{GROUP, Pieces};
use crate::simd::Simd;
use crate::worker::Memory;
use crate::{Interrupted, Result, Tally, Wanted, headroom};
use std::ops::Range;

/// Pieces that take this many bytes are a group by themselves.
const MOST_BYTES: usize = 64 << 10;

/// What comes between pieces.
#[derive(Clone, Copy)]
pub enum Mark {
    Token(u32),
    /// In place of a segment's pieces: where the cache of segments has its ids.
    Known {
        start: usize,
        end: usize,
    },
    /// Before a segment that the cache is to remember. The next mark ends it.
    New,
    /// The end of a text, or of a stretch of one.
    End {
        dropped_bytes: usize,
    },
}

#[derive(Default)]
pub struct Queue {
    string: String,
    starts: Vec<usize>,
    ends: Vec<usize>,
    /// Each comes after that many pieces.
    marks: Vec<(usize, Mark)>,
    fragments: Option<Box<Fragments>>,
}

impl Queue {
    pub fn clear(&mut self) {
        self.string.clear();
        self.starts.clear();
        self.ends.clear();
        self.marks.clear();
    }

    /// If `may_be_all`, no later pieces are expected, so these are not copied to wait for them.
    #[inline(always)]
    pub fn add(
        &mut self,
        pieces: Pieces,
        may_be_all: bool,
        to: &mut Output<impl Simd>,
    ) -> Result<()> {
        match &to.model.kind {
            Kind::Bpe(bpe) if bpe.may_cut(pieces) => {
                self.add_fragments(bpe, pieces, may_be_all, to)
            }
            _ => self.add_whole(pieces, may_be_all, to),
        }
    }

    #[inline(never)]
    fn add_fragments(
        &mut self,
        bpe: &Bpe,
        pieces: Pieces,
        may_be_all: bool,
        to: &mut Output<impl Simd>,
    ) -> Result<()> {
        let mut room = self.fragments.take().unwrap_or_else(bytemuck::zeroed_box);
        let mut next = (0, pieces.starts[0]);
        while next.0 < pieces.count() {
            stop_if(to.interrupted)?;
            self.add_whole(bpe.cut(to.simd, pieces, &mut next, &mut room), may_be_all, to)?;
        }
        self.fragments = Some(room);
        Ok(())
    }

    #[inline(always)]
    fn add_whole(
        &mut self,
        mut pieces: Pieces,
        may_be_all: bool,
        to: &mut Output<impl Simd>,
    ) -> Result<()> {
        let bytes = pieces.ends[pieces.count() - 1] - pieces.starts[0];
        if may_be_all || pieces.count() > GROUP / 2 || bytes > MOST_BYTES {
            self.flush(to)?;
            return to.encode(pieces, &[]);
        }
        let room = GROUP - self.starts.len();
        if pieces.count() >= room {
            self.copy(pieces.slice(0..room));
            self.flush(to)?;
            pieces = pieces.slice(room..pieces.count());
        }
        self.copy(pieces);
        if self.string.len() > MOST_BYTES { self.flush(to) } else { Ok(()) }
    }

    #[inline(always)]
    pub fn mark(&mut self, mark: Mark, to: &mut Output<impl Simd>) -> Result<()> {
        if self.starts.is_empty() {
            return to.mark(mark);
        }
        self.marks.push((self.starts.len(), mark));
        if self.marks.len() == GROUP { self.flush(to) } else { Ok(()) }
    }

    /// Whether the segment's ids are known, so that its pieces are not wanted.
    #[inline(always)]
    pub fn add_segment(&mut self, text: &str, to: &mut Output<impl Simd>) -> Result<bool> {
        match to.memory.segments.find(text)? {
            Found::Known(Range { start, end }) => {
                self.mark(Mark::Known { start, end }, to).map(|()| true)
            }
            Found::New => self.mark(Mark::New, to).map(|()| false),
            Found::NotKept => Ok(false),
        }
    }

    #[inline(always)]
    pub fn flush(&mut self, to: &mut Output<impl Simd>) -> Result<()> {
        let Self { string, starts, ends, marks, .. } = self;
        if !starts.is_empty() {
            to.encode(Pieces { string, starts, ends }, marks)?;
            self.clear();
        }
        Ok(())
    }

    #[inline(always)]
    fn copy(&mut self, pieces: Pieces) {
        let (Some(&first), Some(&last)) = (pieces.starts.first(), pieces.ends.last()) else {
            return;
        };
        let shift = self.string.len().wrapping_sub(first);
        self.string.push_str(&pieces.string[first..last]);
        self.starts.extend(pieces.starts.iter().map(|start| start.wrapping_add(shift)));
        self.ends.extend(pieces.ends.iter().map(|end| end.wrapping_add(shift)));
    }
}

/// Turns groups of pieces into ids and tallies.
pub struct Output<'a, S> {
    pub simd: S,
    pub model: &'a Model,
    pub memory: &'a mut Memory,
    pub wanted: Wanted,
    pub ids: &'a mut Vec<u32>,
    /// It is called at each `Mark::End`.
    pub finished: &'a mut dyn FnMut(Tally),
    pub interrupted: Interrupted<'a>,
    /// Of the text so far.
    pub tally: Tally,
    pub score: f32,
    /// Where the ids of a new segment start.
    pub new_segment: Option<usize>,
}

impl<S: Simd> Output<'_, S> {
    #[inline(always)]
    pub fn encode(&mut self, pieces: Pieces, marks: &[(usize, Mark)]) -> Result<()> {
        self.simd.compiled(
            #[inline(always)]
            || {
                let (mut missing, mut marks, mut done) = (self.look_up(pieces)?, marks.iter(), 0);
                loop {
                    let next = marks.next();
                    let end = next.map_or(pieces.count(), |&(at, _)| at);
                    if done < end {
                        self.write(pieces, done..end, &mut missing)?;
                    }
                    let Some(&(_, mark)) = next else { return Ok(()) };
                    self.mark(mark)?;
                    done = end;
                }
            },
        )
    }

    #[inline(always)]
    pub fn mark(&mut self, mark: Mark) -> Result<()> {
        self.score = 0.0;
        if let Some(start) = self.new_segment.take() {
            self.memory.segments.remember(&self.ids[start..])?;
        }
        match mark {
            Mark::Token(id) => {
                self.tally.tokens += 1;
                if self.wanted == Wanted::Ids {
                    headroom::push(self.ids, id)?;
                }
            }
            Mark::Known { start, end } => {
                self.tally.tokens += end - start;
                headroom::extend(self.ids, self.memory.segments.ids(start..end))?;
            }
            Mark::New => self.new_segment = Some(self.ids.len()),
            Mark::End { dropped_bytes } => {
                (self.finished)(Tally { dropped_bytes, ..std::mem::take(&mut self.tally) });
            }
        }
        Ok(())
    }

    /// Returns the missing pieces that have to be solved in their turn, from the running score.
    #[inline(always)]
    fn look_up(&mut self, pieces: Pieces) -> Result<Range<usize>> {
        if let Some(running) = self.running(pieces) {
            return running.look_up();
        }
        let Self { simd, model, memory: Memory { cache, scratch, .. }, interrupted, .. } = self;
        if let Some(bpe) = model.with_superwords() {
            let room = Room { cache, scratch: &mut scratch.bpe, phrases: &mut scratch.phrases };
            bpe.answer_phrases(*simd, &model.vocabulary, pieces, room, *interrupted)?;
            return Ok(0..0);
        }
        cache.resolve(pieces, |missing, answers| {
            model.answer(*simd, pieces, missing, scratch, answers, *interrupted)
        })?;
        Ok(0..0)
    }

    #[inline(always)]
    fn write(
        &mut self,
        pieces: Pieces,
        these: Range<usize>,
        missing: &mut Range<usize>,
    ) -> Result<()> {
        let (simd, model, known) = (self.simd, self.model, self.ids.len());
        match self.running(pieces) {
            Some(running) => running.write(simd, these, missing)?,
            None if model.with_superwords().is_some() => {
                headroom::extend(self.ids, self.memory.scratch.phrases.ids(these))?
            }
            None => _ = self.memory.cache.write(these, self.ids)?,
        }
        let new = &self.ids[known..];
        self.tally.tokens += new.len();
        if self.wanted == Wanted::Audit
            && let Some(unknown) = self.model.unknown()
        {
            self.tally.unknown_tokens += new.iter().filter(|&&id| id == unknown).count();
        }
        if self.wanted != Wanted::Ids {
            self.ids.truncate(known);
        }
        Ok(())
    }

    #[inline(always)]
    fn running<'a>(&'a mut self, pieces: Pieces<'a>) -> Option<Running<'a>> {
        let Kind::Unigram(model) = &self.model.kind else { return None };
        let (Memory { cache, scratch, .. }, interrupted) = (&mut *self.memory, self.interrupted);
        let (scratch, score, out) = (&mut scratch.unigram, &mut self.score, &mut *self.ids);
        model.options.running.then_some(Running {
            model,
            pieces,
            cache,
            scratch,
            score,
            out,
            interrupted,
        })
    }
}
