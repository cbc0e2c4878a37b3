//! The loops of training. A [`WordCounts`] counts a corpus's pieces, and all else works from that.

mod counts;
mod lattice;
mod merges;
mod occurrences;
mod row;
mod substrings;
mod word_counts;

pub use lattice::Lattice;
pub use merges::{BpeTrainer, Rules};
pub use substrings::Limits;
pub use word_counts::WordCounts;
