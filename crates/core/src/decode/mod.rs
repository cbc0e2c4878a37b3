//! From ids to the bytes of a text, whole or as a stream.
//!
//! Every decoder that published models use treats each token alone, apart from the first few and
//! the last. So a token's bytes are worked out once, and only the ends of a text need more care.

mod lossy;
mod steps;
mod stream;

use crate::{Encoder, Error, Result, headroom};
pub use lossy::{LossyDecoder, Stepped, Window};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use std::borrow::Cow;
use std::sync::OnceLock;
use steps::{Position, Step, Token};
pub use stream::{Skip, Stream};

/// Each id's bytes. Its methods must be given the encoder that it was made for.
#[derive(Deserialize)]
pub struct DecodeTable {
    steps: Vec<Step>,
    /// The tokens are raw bytes, which no step changes.
    byte_level: bool,
    alphabet: FxHashMap<char, u8>,
    /// How the added tokens are spelled.
    added: FxHashMap<u32, String>,
    special: FxHashSet<u32>,
    /// By id, as they come up: a token's bytes in the middle of a text.
    #[serde(skip)]
    known: Vec<OnceLock<Box<[u8]>>>,
}

impl DecodeTable {
    pub fn new(encoder: &Encoder, json: &str) -> Result<Self> {
        headroom::ensure(json.len().saturating_mul(16))?;
        let mut table: Self = serde_json::from_str(json)?;
        if !table.byte_level {
            let len = encoder.id_limit() as usize + table.added.len();
            table.known.try_reserve_exact(len)?;
            table.known.resize_with(len, OnceLock::new);
        }
        Ok(table)
    }

    /// The token's bytes in the middle of a text.
    #[inline]
    pub fn part(&self, encoder: &Encoder, id: u32) -> Result<Cow<'_, [u8]>> {
        let slot = self.known.get(id as usize);
        if let Some(part) = slot.and_then(OnceLock::get) {
            return Ok(Cow::Borrowed(part));
        }
        let part = self.render(encoder, id, Position::default())?;
        Ok(match slot {
            Some(slot) => Cow::Borrowed(slot.get_or_init(|| part.into())),
            None => Cow::Owned(part),
        })
    }

    fn has(&self, encoder: &Encoder, id: u32) -> bool {
        self.known.get(id as usize).is_some_and(|slot| slot.get().is_some())
            || encoder.token(id).is_some()
            || self.added.contains_key(&id)
    }

    #[inline(never)]
    fn render(&self, encoder: &Encoder, id: u32, position: Position) -> Result<Vec<u8>> {
        headroom::check()?;
        if self.byte_level {
            let mut bytes = Vec::new();
            return encoder.decode(&[id], &mut bytes).map(|()| bytes);
        }
        let own = || encoder.token(id).map(|token| String::from_utf8_lossy(token).into_owned());
        let text = self.added.get(&id).cloned().or_else(own).ok_or(Error::UnknownId(id))?;
        Token { id, text, position }.decoded(&self.steps, &self.alphabet)
    }
}
