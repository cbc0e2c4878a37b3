//! Many texts, or one huge one, on all cores.

use crate::encoder::{Job, Stretch};
use crate::error::stop_if;
use crate::memory::{populate, reserve};
use crate::threads::{Threads, share};
use crate::worker::Worker;
use crate::{Encoder, Interrupted, Matcher, Result, Tally, Wanted};
use std::collections::BTreeMap;
use std::mem;
use std::num::NonZeroUsize;
use std::sync::Mutex;

/// The bytes of text that a thread takes at a time. Their ids stay in the core's own cache.
const JOB: usize = 64 << 10;
/// How far to look for an offset to cut before trying a job further on.
const CUT_SEARCH: usize = 2 << 10;

pub struct Batch<'a> {
    pub texts: &'a [&'a str],
    pub matcher: &'a Matcher,
    pub wanted: Wanted,
    pub threads: Threads,
}

/// The texts' ids, one after another, and each text's tally.
#[derive(Default)]
pub struct Encoded {
    pub ids: Vec<u32>,
    pub tallies: Vec<Tally>,
}

/// The tally of each of a job's stretches, with whether that ends a text.
type Tallies = Vec<(Tally, bool)>;
/// The ids and tallies of jobs that finished before their turn, by number.
type Early = Mutex<BTreeMap<usize, (Vec<u32>, Tallies)>>;

impl Batch<'_> {
    /// Below this many bytes, one thread is as fast as several.
    pub const WORTH_THREADS: usize = 2 * JOB;

    /// Only the calling thread asks `interrupted`.
    pub fn run(&self, encoder: &Encoder, interrupted: Interrupted) -> Result<Encoded> {
        let stretches = self.stretches(encoder)?;
        let jobs = jobs(&stretches);
        let bytes: usize = self.texts.iter().map(|text| text.len()).sum();
        let threads = if bytes < Self::WORTH_THREADS { NonZeroUsize::new(1) } else { self.threads };
        let expected_ids = if self.wanted == Wanted::Ids { bytes / 3 } else { 0 };
        let (output, early) =
            (Mutex::new(InOrder::new(self.texts.len(), expected_ids)?), Early::default());
        share(&jobs, threads, interrupted, |jobs, interrupted| {
            encoder.workers.with(|worker| {
                while let Some((number, job)) = jobs.take() {
                    let mut encode = |ids: &mut _| self.job(encoder, worker, job, ids, interrupted);
                    // No thread waits for another. If this job is due, it saves itself a copy.
                    if let Ok(mut output) = output.try_lock()
                        && output.catch_up(&early)? == number
                    {
                        let tallies = encode(&mut output.encoded.ids)?;
                        output.close_job(tallies);
                    } else {
                        let mut ids = Vec::new();
                        let tallies = encode(&mut ids)?;
                        early.lock().unwrap().insert(number, (ids, tallies));
                    }
                }
                Ok(())
            })
        })?;
        let mut output = output.into_inner().unwrap();
        output.catch_up(&early)?;
        Ok(output.encoded)
    }

    fn job(
        &self,
        encoder: &Encoder,
        worker: &mut Worker,
        job: &[Stretch],
        ids: &mut Vec<u32>,
        interrupted: Interrupted,
    ) -> Result<Tallies> {
        if self.wanted == Wanted::Ids {
            reserve(ids, job.iter().map(|stretch| stretch.text.len()).sum())?;
        }
        let mut tallies = Tallies::new();
        let finished = &mut |tally| tallies.push((tally, job[tallies.len()].is_last));
        let (&Self { matcher, wanted, .. }, is_alone) = (self, self.texts.len() == 1);
        let job = Job { stretches: job, matcher, wanted, is_alone, interrupted };
        encoder.encode_on(worker, job, ids, finished)?;
        stop_if(interrupted).map(|()| tallies)
    }

    /// Long texts are cut where each side has the same ids alone.
    fn stretches(&self, encoder: &Encoder) -> Result<Vec<Stretch<'_>>> {
        let can_cut = |before, after| encoder.pipeline.can_cut(self.matcher, before, after);
        let mut stretches = Vec::new();
        stretches.try_reserve_exact(self.texts.iter().map(|text| text.len() / JOB + 1).sum())?;
        for text in self.texts {
            let mut start = 0;
            for cut in
                (JOB..text.len()).step_by(JOB).filter_map(|from| find_cut(text, from, can_cut))
            {
                stretches.push(Stretch {
                    text: &text[start..cut],
                    is_first: start == 0,
                    is_last: false,
                });
                start = cut;
            }
            stretches.push(Stretch { text: &text[start..], is_first: start == 0, is_last: true });
        }
        Ok(stretches)
    }
}

fn find_cut(text: &str, from: usize, can_cut: impl Fn(char, char) -> bool) -> Option<usize> {
    let from = (from..text.len()).find(|&at| text.is_char_boundary(at))?;
    let rest = &text[from..];
    (rest.chars().zip(rest.char_indices().skip(1)).take(CUT_SEARCH))
        .find(|&(before, (_, after))| can_cut(before, after))
        .map(|(_, (at, _))| from + at)
}

fn jobs<'a>(stretches: &'a [Stretch<'a>]) -> Vec<&'a [Stretch<'a>]> {
    let mut bytes = 0;
    let fills_a_job = |stretch: &Stretch| {
        bytes = if bytes >= JOB { 0 } else { bytes } + stretch.text.len() + 1;
        bytes >= JOB
    };
    stretches.split_inclusive(fills_a_job).collect()
}

/// Puts the jobs' results together in order, whatever order they finish in.
struct InOrder {
    encoded: Encoded,
    /// Of the text that is not finished yet.
    tally: Tally,
    next: usize,
}

impl InOrder {
    fn new(texts: usize, expected_ids: usize) -> Result<Self> {
        let mut encoded = Encoded::default();
        reserve(&mut encoded.ids, expected_ids + expected_ids.min(JOB) * 3)?;
        populate(encoded.ids.as_ptr(), expected_ids);
        encoded.tallies.try_reserve_exact(texts)?;
        Ok(Self { encoded, tally: Tally::default(), next: 0 })
    }

    /// Takes in the early jobs whose turn has come. Returns the number of the job that is due.
    fn catch_up(&mut self, early: &Early) -> Result<usize> {
        let take = |number| early.lock().unwrap().remove(&number);
        while let Some((ids, tallies)) = take(self.next) {
            reserve(&mut self.encoded.ids, ids.len())?;
            self.encoded.ids.extend_from_slice(&ids);
            self.close_job(tallies);
        }
        Ok(self.next)
    }

    fn close_job(&mut self, tallies: Tallies) {
        for (tally, is_last) in tallies {
            self.tally.tokens += tally.tokens;
            self.tally.unknown_tokens += tally.unknown_tokens;
            self.tally.dropped_bytes += tally.dropped_bytes;
            self.encoded.tallies.extend(is_last.then(|| mem::take(&mut self.tally)));
        }
        self.next += 1;
    }
}
