//! Text to ids and back, on one thread.

use crate::error::stop_if;
use crate::memory::prefetch;
use crate::model::{Kind, Model};
use crate::pieces::Pieces;
use crate::pipeline::{Part, Walk};
use crate::queue::{Mark, Output, Queue};
use crate::simd::{Simd, with_best_simd};
use crate::split::{Bounds, READ_AHEAD};
use crate::worker::{Worker, Workers};
use crate::{Error, Image, Interrupted, Matcher, Merge, Pipeline, Result, headroom};
use rustc_hash::FxHashMap;

/// Immutable, and shared between threads.
pub struct Encoder {
    pub pipeline: Pipeline,
    pub(crate) model: Model,
    pub(crate) workers: Workers,
    added_texts: FxHashMap<u32, String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Ids,
    Count,
    /// The count, and how much of the text the ids do not hold.
    Audit,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub tokens: usize,
    /// These two are counted in an audit only.
    pub unknown_tokens: usize,
    pub dropped_bytes: usize,
}

/// What the model is given.
pub enum Unit<'a> {
    Piece(&'a str),
    Added(u32),
}

/// A text, or a stretch of one.
#[derive(Clone, Copy)]
pub(crate) struct Stretch<'a> {
    pub text: &'a str,
    pub is_first: bool,
    pub is_last: bool,
}

/// What one thread encodes in one go.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub stretches: &'a [Stretch<'a>],
    pub matcher: &'a Matcher,
    pub wanted: Wanted,
    /// Whether the call has one text. A batch is seldom a conversation that will come again.
    pub is_alone: bool,
    pub interrupted: Interrupted<'a>,
}

impl Encoder {
    /// Of added tokens that share an id, the first is what it decodes to.
    pub fn new(image: &Image, pipeline: Pipeline, added: Vec<(String, u32)>) -> Result<Self> {
        headroom::ensure(added.len().saturating_mul(96))?;
        Ok(Self {
            pipeline,
            model: Model::read(&mut image.tables()?)?,
            workers: Workers::new(),
            added_texts: added.into_iter().rev().map(|(text, id)| (id, text)).collect(),
        })
    }

    /// Appends the text's ids to `out`, if they are wanted.
    #[inline]
    pub fn encode(
        &self,
        text: &str,
        matcher: &Matcher,
        wanted: Wanted,
        out: &mut Vec<u32>,
        interrupted: Interrupted,
    ) -> Result<Tally> {
        let (mut tally, whole) =
            (Tally::default(), [Stretch { text, is_first: true, is_last: true }]);
        let finished = &mut |of_text| tally = of_text;
        let job = Job { stretches: &whole, matcher, wanted, is_alone: true, interrupted };
        self.workers.with(|worker| self.encode_on(worker, job, out, finished))?;
        Ok(tally)
    }

    /// Gives each stretch's tally to `finished`.
    pub(crate) fn encode_on(
        &self,
        Worker { bounds, queue, memory }: &mut Worker,
        job: Job,
        ids: &mut Vec<u32>,
        finished: &mut dyn FnMut(Tally),
    ) -> Result<()> {
        let (Job { wanted, interrupted, .. }, model) = (job, &self.model);
        let (tally, score, new_segment) = Default::default();
        queue.clear();
        memory.segments.make_room();
        with_best_simd!(simd => {
            let mut to = Output { simd, model, memory, wanted, ids, finished, interrupted, tally, score, new_segment };
            for (number, &stretch) in job.stretches.iter().enumerate() {
                job.stretches.get(number + 1).inspect(|next| read_ahead(next.text));
                self.encode_stretch(job, stretch, bounds, queue, &mut to)?;
            }
            queue.flush(&mut to)
        })
    }

    #[inline(always)]
    fn encode_stretch(
        &self,
        Job { stretches, matcher, wanted, is_alone, interrupted }: Job,
        Stretch { text, is_first, is_last }: Stretch,
        bounds: &mut Bounds,
        queue: &mut Queue,
        to: &mut Output<impl Simd>,
    ) -> Result<()> {
        let (mut may_be_all, mut dropped_bytes) = (stretches.len() == 1, 0);
        for &id in matcher.before.iter().filter(|_| is_first) {
            queue.mark(Mark::Token(id), to)?;
        }
        if let Some(grammar) = self.pipeline.as_grammar()
            && wanted != Wanted::Audit
            && matcher.is_surely_absent(to.simd, text)
        {
            // On a line of text, going through the empty steps would cost as much as the work.
            grammar.split(to.simd, text, bounds, |bounds| {
                stop_if(interrupted)?;
                queue.add(Pieces::between(text, bounds), may_be_all, to)
            })?;
        } else {
            let (walk, mut covered) = (Walk { text, matcher, with_sources: false, interrupted }, 0);
            let recalls = is_alone && wanted == Wanted::Ids;
            let is_known = |(queue, to): &mut (&mut Queue, &mut Output<_>), segment: &str| {
                Ok(recalls && queue.add_segment(segment, to)?)
            };
            self.pipeline.walk_unless(
                to.simd,
                walk,
                bounds,
                &mut (&mut *queue, &mut *to),
                is_known,
                |(queue, to), part| match part {
                    Part::Token(text, id) => {
                        (may_be_all, covered) = (false, covered + text.string.len());
                        queue.mark(Mark::Token(id), to)
                    }
                    Part::Pieces(_, pieces) => {
                        for piece in (0..pieces.count()).take_while(|_| wanted == Wanted::Audit) {
                            covered += pieces.range(piece).len();
                            dropped_bytes += self.model.dropped(pieces.get(piece));
                        }
                        queue.add(pieces, may_be_all, to)
                    }
                },
            )?;
            if wanted == Wanted::Audit && self.pipeline.must_cover {
                dropped_bytes += text.len().saturating_sub(covered);
            }
        }
        for &id in matcher.after.iter().filter(|_| is_last) {
            queue.mark(Mark::Token(id), to)?;
        }
        queue.mark(Mark::End { dropped_bytes }, to)
    }

    pub fn each_unit(
        &self,
        text: &str,
        matcher: &Matcher,
        interrupted: Interrupted,
        mut each: impl FnMut(Unit) -> Result<()>,
    ) -> Result<()> {
        let walk = Walk { text, matcher, with_sources: false, interrupted };
        let mut give = |part: Part| match part {
            Part::Pieces(_, pieces) => {
                (0..pieces.count()).try_for_each(|n| each(Unit::Piece(pieces.text(n))))
            }
            Part::Token(_, id) => each(Unit::Added(id)),
        };
        self.workers.with(|worker| with_best_simd!(simd => self.pipeline.walk(simd, walk, &mut worker.bounds, &mut give)))
    }

    /// The split alone, which no encoder can be faster than.
    pub fn count_pieces(&self, text: &str) -> Result<usize> {
        let (matcher, mut count) = (&Matcher::default(), 0);
        let walk = Walk { text, matcher, with_sources: false, interrupted: &|| false };
        let mut add = |part: Part| {
            count += if let Part::Pieces(_, pieces) = part { pieces.count() } else { 0 };
            Ok(())
        };
        self.workers.with(|worker| with_best_simd!(simd => self.pipeline.walk(simd, walk, &mut worker.bounds, &mut add)))?;
        Ok(count)
    }

    /// What BPE's merges alone make of any bytes: no split, and no look-up of the whole.
    pub fn merge(&self, bytes: &[u8]) -> Result<Vec<u32>> {
        let Kind::Bpe(bpe) = &self.model.kind else { return Err(Error::WrongModel) };
        let mut ids = Vec::new();
        bpe.with_dropout(
            &self.model.vocabulary,
            bytes,
            || false,
            &mut Default::default(),
            &mut ids,
        )?;
        Ok(ids)
    }

    /// BPE's merges, in order. Those that can never take place may be left out.
    pub fn merges(&self) -> Result<Vec<Merge>> {
        let Kind::Bpe(bpe) = &self.model.kind else { return Err(Error::WrongModel) };
        headroom::ensure(self.id_limit() as usize * 8 * size_of::<Merge>())?;
        Ok(bpe.merges())
    }

    /// Appends the tokens as the vocabulary spells them.
    pub fn decode(&self, mut ids: &[u32], out: &mut Vec<u8>) -> Result<()> {
        out.try_reserve(ids.len() * 6)?;
        while let [id, rest @ ..] = &ids[self.model.vocabulary.append(ids, out)?..] {
            let added = self.added_texts.get(id).ok_or(Error::UnknownId(*id))?;
            headroom::extend(out, added.as_bytes())?;
            ids = rest;
        }
        Ok(())
    }

    /// One of the model's own tokens.
    pub fn token(&self, id: u32) -> Option<&[u8]> {
        self.model.vocabulary.token(id)
    }

    /// The id of a token that BPE takes whole.
    pub fn id(&self, token: &[u8]) -> Option<u32> {
        self.model.vocabulary.id(token)
    }

    /// One more than the largest id of the model's own tokens.
    pub fn id_limit(&self) -> u32 {
        self.model.vocabulary.id_limit()
    }
}

/// The split reads ahead by itself, but only once it is under way.
fn read_ahead(text: &str) {
    (0..text.len().min(READ_AHEAD)).step_by(64).for_each(|at| prefetch(text.as_bytes(), at));
}
