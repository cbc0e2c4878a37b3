//! The tokens of each text, and if they are asked for, where each came from.

use super::Inputs;
use super::columns::Column;
use super::origins::{Origin, Tracer};
use crate::threads::share;
use crate::{Batch, CodePoints, Encoder, Interrupted, Result, Wanted, headroom};
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Mutex;

/// How many texts a thread takes at a time.
const JOB: usize = 16;
/// Offsets take so much longer than ids that threads pay off on fewer bytes.
const WORTH_THREADS: usize = Batch::WORTH_THREADS / 8;

/// The tokens of all texts, one text after another.
#[derive(Default)]
pub struct Sequences {
    pub ids: Vec<u32>,
    /// For each id, or empty.
    pub origins: Vec<Origin>,
    /// Where each text's tokens end.
    ends: Vec<usize>,
}

impl Sequences {
    pub fn of(inputs: &Inputs, encoder: &Encoder, interrupted: Interrupted) -> Result<Self> {
        let wants = |column| inputs.layout.columns.contains(&column);
        let mut sequences = if wants(Column::WordIds) || wants(Column::OffsetMapping) {
            Self::with_origins(inputs, encoder, interrupted)?
        } else {
            Self::only_ids(inputs, encoder, interrupted)?
        };
        if let Some(word_counts) = inputs.word_counts {
            sequences.join_words(word_counts)?;
        }
        Ok(sequences)
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    pub fn range(&self, text: usize) -> Range<usize> {
        self.start(text)..self.ends[text]
    }

    fn start(&self, text: usize) -> usize {
        text.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    fn only_ids(inputs: &Inputs, encoder: &Encoder, interrupted: Interrupted) -> Result<Self> {
        let Inputs { texts, matcher, threads, .. } = *inputs;
        let batch = Batch { texts, matcher, wanted: Wanted::Ids, threads };
        let (encoded, mut end) = (batch.run(encoder, interrupted)?, 0);
        let ends = headroom::collect(encoded.tallies.iter().map(|tally| {
            end += tally.tokens;
            end
        }))?;
        Ok(Self { ids: encoded.ids, origins: Vec::new(), ends })
    }

    fn with_origins(inputs: &Inputs, encoder: &Encoder, interrupted: Interrupted) -> Result<Self> {
        let (bytes, mut all) =
            (inputs.texts.iter().map(|text| text.len()).sum::<usize>(), Self::default());
        if bytes < WORTH_THREADS || inputs.threads == NonZeroUsize::new(1) {
            return all.add(inputs.texts, inputs, encoder, interrupted).map(|()| all);
        }
        let jobs = inputs.texts.chunks(JOB).map(|texts| (texts, Mutex::<Self>::default()));
        let jobs = headroom::collect(jobs)?;
        share(&jobs, inputs.threads, interrupted, |jobs, interrupted| {
            while let Some((_, (texts, done))) = jobs.take() {
                done.lock().unwrap().add(texts, inputs, encoder, interrupted)?;
            }
            Ok(())
        })?;
        all.ends.try_reserve_exact(inputs.texts.len())?;
        for (_, done) in jobs {
            let done = done.into_inner().unwrap();
            all.ends.extend(done.ends.iter().map(|end| all.ids.len() + end));
            headroom::extend(&mut all.ids, &done.ids)?;
            headroom::extend(&mut all.origins, &done.origins)?;
        }
        Ok(all)
    }

    /// It must be empty.
    fn add(
        &mut self,
        texts: &[&str],
        inputs: &Inputs,
        encoder: &Encoder,
        interrupted: Interrupted,
    ) -> Result<()> {
        let expected = texts.iter().map(|text| text.len() / 3).sum();
        self.ids.try_reserve(expected)?;
        self.origins.try_reserve(expected)?;
        self.ends.try_reserve(texts.len())?;
        let (layout, code_points) = (inputs.layout, CodePoints::new(texts.first().unwrap_or(&"")));
        let mut tracer = Tracer { encoder, layout, code_points, words: 0, out: self };
        encoder.each_word(texts, inputs.matcher, interrupted, |number, text, word| {
            if tracer.out.ends.len() < number {
                tracer.out.ends.resize(number, tracer.out.ids.len());
                (tracer.code_points, tracer.words) = (CodePoints::new(texts[number]), 0);
            }
            tracer.add(text, word)
        })?;
        self.ends.resize(texts.len(), self.ids.len());
        Ok(())
    }

    /// So far, each word was taken for a text.
    fn join_words(&mut self, word_counts: &[usize]) -> Result<()> {
        let (mut ends, mut next) = (Vec::new(), 0);
        for &count in word_counts {
            for word in 0..count {
                let tokens = self.range(next + word);
                let origins = self.origins.get_mut(tokens).unwrap_or_default();
                origins.iter_mut().for_each(|origin| origin.word = word);
            }
            next += count;
            headroom::push(&mut ends, self.start(next))?;
        }
        self.ends = ends;
        Ok(())
    }
}
