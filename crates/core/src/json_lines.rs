//! Takes one field's text out of each line of JSON. `documents/json_records.py` does the same for
//! any line, so this may stop at one that is in any way unusual.

use crate::simd::{Simd, with_best_simd};
use crate::{Result, headroom};
use serde::de::IgnoredAny;

/// Text `i` is `data[offsets[i]..offsets[i + 1]]`, and comes from line `i`.
pub struct Field {
    pub data: Vec<u8>,
    pub offsets: Vec<i64>,
    /// The bytes of those lines.
    pub read: usize,
}

/// Reads lines for as long as each is an object in which `name` is a string, and none of the
/// `unusual` keys has a list of objects.
pub fn field(lines: &[u8], name: &str, unusual: &[String]) -> Result<Field> {
    let mut found = Field { data: Vec::new(), offsets: vec![0], read: 0 };
    // No text is longer than its spelling, so `data` never grows. Skipping takes a byte a level.
    found.data.try_reserve_exact(lines.len() + 64)?;
    headroom::ensure(2 * lines.len())?;
    while let rest @ [_, ..] = &lines[found.read..] {
        let len = memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1);
        let (line, start) = (&rest[..len], found.data.len());
        let line = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
        let is_read = simdutf8::basic::from_utf8(line).is_ok()
            && with_best_simd!(simd => simd.compiled(
                #[inline(always)]
                || record(simd, line, name, unusual, &mut found.data)
            ))
            .is_some();
        if !is_read {
            found.data.truncate(start);
            break;
        }
        headroom::push(&mut found.offsets, found.data.len() as i64)?;
        found.read += len;
    }
    Ok(found)
}

/// Appends the field's text. It gives up on a key with an escape, and on white space but spaces.
#[inline(always)]
fn record(
    simd: impl Simd,
    line: &[u8],
    name: &str,
    unusual: &[String],
    out: &mut Vec<u8>,
) -> Option<()> {
    let (mut rest, start, mut has_it) = (after(line, b'{')?, out.len(), false);
    loop {
        rest = after(rest, b'"')?;
        let (key, value) =
            rest.split_at(rest.iter().position(|&byte| matches!(byte, b'"' | b'\\' | ..b' '))?);
        rest = after(value.strip_prefix(b"\"")?, b':')?;
        if key == name.as_bytes() {
            // Of two with the same name, the later counts.
            out.truncate(start);
            (rest, has_it) = (unescape(simd, after(rest, b'"')?, out)?, true);
        } else {
            let has_objects = || {
                rest.trim_ascii_start()
                    .strip_prefix(b"[")
                    .is_some_and(|list| list.trim_ascii_start().starts_with(b"{"))
            };
            if unusual.iter().any(|other| other.as_bytes() == key) && has_objects() {
                return None;
            }
            let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
            values.next()?.ok()?;
            let (skipped, later) = rest.split_at(values.byte_offset());
            rest = memchr::memchr(b'\r', skipped).is_none().then_some(later)?;
        }
        match after(rest, b',') {
            Some(next) => rest = next,
            None => {
                return (after(rest, b'}')?.iter().all(|&byte| byte == b' ') && has_it)
                    .then_some(());
            }
        }
    }
}

/// What follows that byte, if it comes next but for spaces.
#[inline(always)]
fn after(text: &[u8], byte: u8) -> Option<&[u8]> {
    text[text.iter().position(|&each| each != b' ')?..].strip_prefix(&[byte])
}

/// Appends the string that `rest` is inside of, and gives what follows its quote.
#[inline(always)]
fn unescape<'a>(simd: impl Simd, mut rest: &'a [u8], out: &mut Vec<u8>) -> Option<&'a [u8]> {
    loop {
        // Copying a whole block needs neither a call nor a branch on how much of it is wanted.
        let block = &simd.block(rest);
        let stops =
            simd.equal(block, b'"') | simd.equal(block, b'\\') | simd.within(block, 0, 0x1F);
        let plain = (stops.trailing_zeros() as usize).min(rest.len());
        out.extend_from_slice(block);
        out.truncate(out.len() - block.len() + plain);
        rest = &rest[plain..];
        if plain == block.len() {
            continue;
        }
        while let [b'\\', kind, later @ ..] = rest {
            rest = later;
            out.push(match kind {
                b'n' => b'\n',
                b'"' | b'\\' | b'/' => *kind,
                b't' => b'\t',
                b'r' => b'\r',
                b'b' => 0x08,
                b'f' => 0x0C,
                b'u' => {
                    let (character, later) = escaped_character(rest)?;
                    let mut spelled = [0; 4];
                    let len = character.encode_utf8(&mut spelled).len();
                    out.extend_from_slice(&spelled);
                    out.truncate(out.len() - spelled.len() + len);
                    rest = later;
                    continue;
                }
                _ => return None,
            });
        }
        match rest {
            [b'"', later @ ..] => return Some(later),
            [] | [b'\\' | ..b' ', ..] => return None,
            _ => {}
        }
    }
}

/// From the digits of `\uXXXX`, and those of the next escape if the two are a surrogate pair.
#[inline(always)]
fn escaped_character(text: &[u8]) -> Option<(char, &[u8])> {
    fn unit(text: &[u8]) -> Option<(u32, &[u8])> {
        let (digits, rest) = text.split_first_chunk::<4>()?;
        let add = |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?);
        Some((digits.iter().try_fold(0, add)?, rest))
    }
    match unit(text)? {
        (high @ 0xD800..0xDC00, rest) => match unit(rest.strip_prefix(b"\\u")?)? {
            (low @ 0xDC00..0xE000, rest) => {
                Some((char::from_u32(0x1_0000 + ((high - 0xD800) << 10) + low - 0xDC00)?, rest))
            }
            _ => None,
        },
        (code, rest) => Some((char::from_u32(code)?, rest)),
    }
}

#[cfg(test)]
mod tests {
    use super::field;

    #[test]
    fn it_reads_up_to_the_first_unusual_line() {
        let usual =
            "{\"id\": [1, {}], \"text\": \"a\\n\"}\r\n{\"text\": \"x\", \"text\": \"\\u00e9\"}\n";
        for unusual in
            ["\n", "{}", "[]", "{\"text\": null}", "{\"text\": \"a\"} 1", "{\"text\": \"a"]
        {
            let found =
                field(format!("{usual}{unusual}\n{usual}").as_bytes(), "text", &[]).unwrap();
            assert_eq!(found.data, "a\né".as_bytes());
            assert_eq!((found.offsets, found.read), (vec![0, 2, 4], usual.len()));
        }
    }
}
