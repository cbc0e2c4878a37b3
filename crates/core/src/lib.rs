//! The loops of bytefold that run once per byte. No Python and no files in here.
//!
//! A vocabulary is compiled into an [`Image`]. An [`Encoder`] over that image finds added
//! tokens, normalizes the text between them, splits it into pieces, and has the model turn each
//! piece into ids.

mod added;
mod batch;
mod bit_set;
mod block;
mod cache;
mod chunk;
mod decode;
mod encoder;
mod error;
pub mod headroom;
mod image;
mod inputs;
pub mod json_lines;
mod key;
mod memory;
mod model;
mod normalize;
mod pattern;
mod perfect_hash;
mod pieces;
mod pipeline;
mod queue;
mod sampling;
mod simd;
mod spans;
mod split;
#[cfg(test)]
mod tests;
mod text;
mod threads;
mod trace;
pub mod train;
mod vocabulary;
mod words;
mod worker;

pub use added::Matcher;
pub use batch::{Batch, Encoded};
pub use chunk::{Budget, Chunk, Outline};
pub use decode::{DecodeTable, LossyDecoder, Skip, Stepped, Stream, Window};
pub use encoder::{Encoder, Tally, Unit, Wanted};
pub use error::{Error, Interrupted, Result};
pub use image::Image;
pub use inputs::{Arrays, Column, Inputs, Layout};
pub use memory::{populate, prefetch_address, reserve};
pub use model::{Blueprint, Merge, Span};
pub use pipeline::Pipeline;
pub use sampling::Randomness;
pub use text::CodePoints;
pub use threads::Threads;
pub use vocabulary::MAX_ID;
