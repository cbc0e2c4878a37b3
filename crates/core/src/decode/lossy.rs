//! Decoding with the habits of `tokenizers`: it passes over ids that no token has, replaces what is
//! not UTF-8, and streams by decoding a window of ids again at each step.

use super::steps::{Step, byte_of};
use super::{DecodeTable, Skip, Stream};
use crate::{Encoder, Result, headroom};
use rustc_hash::FxHashSet;

const REPLACEMENT: &[u8] = "\u{FFFD}".as_bytes();
/// Up to this many ids are quicker to copy one by one.
const FEW: usize = 8;

/// Its methods must be given the encoder that its table was made for. They return `false` if they
/// cannot tell what `tokenizers` would give.
pub struct LossyDecoder {
    table: DecodeTable,
    /// Tokens that the table may decode otherwise than `tokenizers`.
    unsure: FxHashSet<u32>,
    /// Below this id, `tokenizers` may have a token that the table lacks.
    id_limit: u32,
}

impl LossyDecoder {
    pub fn new(table: DecodeTable, unsure: &[u32], id_limit: u32) -> Result<Self> {
        headroom::ensure(size_of_val(unsure) * 4)?;
        Ok(Self { table, unsure: unsure.iter().copied().collect(), id_limit })
    }

    /// Puts the tokens' bytes in `out`. If they are UTF-8, they are the text.
    #[inline]
    pub fn bytes(
        &self,
        encoder: &Encoder,
        ids: &[u32],
        skips_special: bool,
        out: &mut Vec<u8>,
    ) -> Result<bool> {
        out.clear();
        if !self.unsure.is_empty() && ids.iter().any(|id| self.unsure.contains(id)) {
            return Ok(false);
        }
        if !self.table.byte_level {
            let mut stream =
                Stream::new(&self.table, Skip { special: skips_special, unused: true });
            stream.push(&self.table, encoder, ids, out)?;
            return headroom::extend(out, stream.ending()).map(|()| true);
        }
        for mut run in ids.split(|id| skips_special && self.table.special.contains(id)) {
            while let [id, rest @ ..] = run {
                let added = || self.table.added.get(id).map(String::as_bytes);
                match encoder.token(*id).or_else(added) {
                    Some(token) => headroom::extend(out, token)?,
                    None if *id < self.id_limit => return Ok(false),
                    None => {}
                }
                run = rest;
                if run.len() > FEW {
                    run = &run[encoder.model.vocabulary.append(run, out)?..];
                }
            }
        }
        Ok(true)
    }

    /// Puts the text in `out`.
    #[inline]
    pub fn text(
        &self,
        encoder: &Encoder,
        ids: &[u32],
        skips_special: bool,
        out: &mut Vec<u8>,
    ) -> Result<bool> {
        let is_sure = self.bytes(encoder, ids, skips_special, out)?;
        if is_sure && !out.is_ascii() && str::from_utf8(out).is_err() {
            self.repair(encoder, ids, skips_special, out)?;
        }
        Ok(is_sure)
    }

    fn repair(
        &self,
        encoder: &Encoder,
        ids: &[u32],
        skips_special: bool,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        headroom::ensure(size_of_val(ids).saturating_add(out.len()).saturating_mul(4))?;
        let table = &self.table;
        if !table.steps.iter().any(|step| matches!(step, Step::ByteFallback)) {
            *out = String::from_utf8_lossy(out).into_owned().into_bytes();
            return Ok(());
        }
        // If a run of byte tokens is not all UTF-8, each of them is replaced.
        let is_kept =
            |id: &u32| table.has(encoder, *id) && !(skips_special && table.special.contains(id));
        let ids = Vec::from_iter(ids.iter().copied().filter(is_kept));
        let byte = |id: &u32| {
            let added = table.added.get(id).map(String::as_bytes);
            byte_of(added.or_else(|| encoder.token(*id))?)
        };
        let mut stream = Stream::new(table, Skip::default());
        out.clear();
        for run in ids.chunk_by(|a, b| byte(a).is_some() && byte(b).is_some()) {
            let start = out.len();
            stream.push(table, encoder, run, out)?;
            if str::from_utf8(&out[start..]).is_err() {
                out.truncate(start);
                out.extend(REPLACEMENT.repeat(run.len()));
            }
        }
        Ok(())
    }
}

/// What a step of a `Window` gives.
pub enum Stepped<'a> {
    Text(&'a [u8]),
    /// The ids so far add no whole character.
    Nothing,
    /// `tokenizers` must be asked. The window is as if the step had not been tried.
    Unsure,
}

/// The state of a `DecodeStream`.
#[derive(Clone, Default)]
pub struct Window {
    skips_special: bool,
    ids: Vec<u32>,
    /// How many of the ids have been given out, and their text.
    given: usize,
    prefix: Vec<u8>,
    text: Vec<u8>,
}

impl Window {
    /// The text of `prompt` is not given out.
    pub fn new(prompt: Vec<u32>, skips_special: bool) -> Self {
        Self { skips_special, ids: prompt, ..Self::default() }
    }

    #[inline]
    pub fn step(
        &mut self,
        decoder: &LossyDecoder,
        encoder: &Encoder,
        new: &[u32],
    ) -> Result<Stepped<'_>> {
        let Self { skips_special, ids, given, prefix, text } = self;
        let decode = |ids: &[u32], out: &mut _| decoder.text(encoder, ids, *skips_special, out);
        if prefix.is_empty() && !ids.is_empty() {
            if !decode(ids, prefix)? {
                prefix.clear();
                return Ok(Stepped::Unsure);
            } else if prefix.ends_with(REPLACEMENT) {
                prefix.clear();
            } else {
                *given = ids.len();
            }
        }
        headroom::extend(ids, new)?;
        let is_sure = decode(ids, text)?;
        if is_sure && (text.len() <= prefix.len() || text.ends_with(REPLACEMENT)) {
            return Ok(Stepped::Nothing);
        } else if !is_sure || !text.starts_with(prefix) {
            ids.truncate(ids.len() - new.len());
            return Ok(Stepped::Unsure);
        }
        let known = prefix.len();
        ids.drain(..*given);
        *given = ids.len();
        decode(ids, prefix)?;
        Ok(Stepped::Text(&text[known..]))
    }
}
