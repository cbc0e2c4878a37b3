//! The decoders, as they change one token. They have the names and options of tokenizer.json.

use crate::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

/// In bytes. Replacements in a row can make a token grow exponentially.
const LONGEST: usize = 1 << 18;
const SPACE_MARK: &str = "\u{2581}";
const TIDY: [(&str, &str); 11] = [
    (" .", "."),
    (" ?", "?"),
    (" !", "!"),
    (" ,", ","),
    (" ' ", "'"),
    (" n't", "n't"),
    (" 'm", "'m"),
    (" do not", " don't"),
    (" 's", "'s"),
    (" 've", "'ve"),
    (" 're", "'re"),
];

#[derive(Deserialize)]
#[serde(tag = "type")]
pub enum Step {
    ByteLevel,
    ByteFallback,
    Fuse,
    #[serde(rename = "BPEDecoder")]
    Suffix {
        suffix: String,
    },
    #[serde(rename = "CTC")]
    Ctc {
        pad_token: String,
        word_delimiter_token: String,
        cleanup: bool,
        /// Whether the spaces at the ends of the whole text come off.
        strip: bool,
    },
    Metaspace {
        replacement: String,
        prepend_scheme: String,
    },
    Replace {
        pattern: Literal,
        content: String,
    },
    Strip {
        content: String,
        start: usize,
        stop: usize,
    },
    WordPiece {
        prefix: String,
        cleanup: bool,
    },
    SentencePiece {
        controls: FxHashSet<u32>,
        bytes: FxHashSet<u32>,
        unknown: Option<u32>,
        unknown_text: String,
        drop_spaces: DropSpaces,
    },
}

#[derive(Deserialize)]
pub enum Literal {
    String(String),
}

/// Of those that a SentencePiece text starts with.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DropSpaces {
    None,
    One,
    All,
}

#[derive(Clone, Copy, Default)]
pub struct Position {
    pub is_first: bool,
    pub is_last: bool,
}

/// A token on its way through the steps.
pub struct Token {
    pub id: u32,
    pub text: String,
    pub position: Position,
}

impl Token {
    /// `alphabet` has the byte that each byte-level letter stands for.
    pub fn decoded(mut self, steps: &[Step], alphabet: &FxHashMap<char, u8>) -> Result<Vec<u8>> {
        if steps.is_empty() && !self.position.is_first {
            self.text.insert(0, ' ');
        }
        for step in steps {
            let bytes = match step {
                Step::Fuse => break,
                Step::ByteLevel => self.text.chars().map(|c| alphabet.get(&c).copied()).collect(),
                Step::ByteFallback => self.byte(),
                Step::SentencePiece { bytes, .. } if bytes.contains(&self.id) => self.byte(),
                _ => self.apply(step).map(|()| None)?,
            };
            match bytes.map(String::from_utf8) {
                Some(Ok(text)) => self.text = text,
                // No later step can match a part of a character.
                Some(Err(raw)) => return Ok(raw.into_bytes()),
                None => {}
            }
        }
        Ok(self.text.into_bytes())
    }

    fn byte(&self) -> Option<Vec<u8>> {
        byte_of(self.text.as_bytes()).map(|byte| vec![byte])
    }

    fn apply(&mut self, step: &Step) -> Result<()> {
        let Position { is_first, is_last } = self.position;
        match step {
            Step::Suffix { suffix } => self.replace(suffix, if is_last { "" } else { " " })?,
            Step::Replace { pattern: Literal::String(old), content } => {
                self.replace(old, content)?
            }
            Step::Metaspace { replacement, prepend_scheme } => {
                let drops = is_first && prepend_scheme != "never";
                self.replace(replacement, if drops { "" } else { " " })?;
            }
            Step::Strip { content, start, stop } => {
                let rest = strip(&self.text, *start, |rest| rest.strip_prefix(content));
                self.text = strip(rest, *stop, |rest| rest.strip_suffix(content)).to_owned();
            }
            Step::WordPiece { prefix, cleanup } => {
                if !is_first {
                    let inside = self.text.strip_prefix(prefix);
                    self.text = inside.map_or_else(|| format!(" {}", self.text), str::to_owned);
                }
                if *cleanup {
                    self.tidy()?;
                }
            }
            Step::Ctc { pad_token, word_delimiter_token, cleanup, .. } => {
                self.replace(pad_token, "")?;
                if *cleanup {
                    self.tidy()?;
                    self.replace(word_delimiter_token, " ")?;
                }
            }
            Step::SentencePiece { controls, .. } if controls.contains(&self.id) => {
                self.text.clear()
            }
            Step::SentencePiece { unknown, unknown_text, .. } if *unknown == Some(self.id) => {
                self.text.clone_from(unknown_text);
            }
            Step::SentencePiece { drop_spaces, .. } => {
                let drops = usize::from(is_first && *drop_spaces != DropSpaces::None);
                let rest = strip(&self.text, drops, |rest| rest.strip_prefix(SPACE_MARK));
                self.text = rest.replace(SPACE_MARK, " ");
            }
            Step::ByteLevel | Step::ByteFallback | Step::Fuse => {}
        }
        Ok(())
    }

    fn tidy(&mut self) -> Result<()> {
        TIDY.iter().try_for_each(|(untidy, tidy)| self.replace(untidy, tidy))
    }

    fn replace(&mut self, old: &str, new: &str) -> Result<()> {
        let count = self.text.matches(old).count();
        let unchanged = self.text.len() - count * old.len();
        if count.saturating_mul(new.len()).saturating_add(unchanged) > LONGEST {
            return Err(Error::EndlessToken(self.id));
        }
        if count > 0 {
            self.text = self.text.replace(old, new);
        }
        Ok(())
    }
}

/// Of a token that is spelled like `<0x41>`.
pub fn byte_of(token: &[u8]) -> Option<u8> {
    let &[b'<', b'0', b'x', high, low, b'>'] = token else { return None };
    let digit = |byte| char::from(byte).to_digit(16);
    Some((digit(high)? << 4 | digit(low)?) as u8)
}

/// What is left after `once` has taken something off, up to `most` times.
fn strip<'a>(text: &'a str, most: usize, once: impl Fn(&'a str) -> Option<&'a str>) -> &'a str {
    let rests = std::iter::successors(Some(text), |rest| once(rest));
    rests.take(most.saturating_add(1)).last().unwrap_or(text)
}
