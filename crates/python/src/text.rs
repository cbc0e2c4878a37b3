//! Python's strings as UTF-8.

use crate::objects::ToPython;
use crate::running::raise;
use bytefold_core::{populate, reserve};
use pyo3::exceptions::{PyTypeError, PyUnicodeEncodeError};
use pyo3::prelude::*;
use pyo3::types::string::PyStringData;
use pyo3::types::{PyString, PyTuple};
use std::borrow::Cow;

/// In characters.
const LONG: usize = 1 << 13;

/// Borrows the string's own bytes where it can. As in tiktoken, a pair of surrogates is the
/// character that it stands for, and a lone one is U+FFFD.
#[inline]
pub fn utf8<'a>(text: &'a Bound<PyAny>) -> PyResult<Cow<'a, str>> {
    let Ok(text) = text.cast::<PyString>() else {
        let found = text.get_type().name()?;
        return Err(PyTypeError::new_err(format!("text must be a str, not {found}")));
    };
    match text.to_str() {
        Ok(valid) => Ok(Cow::Borrowed(valid)),
        Err(error) if error.is_instance_of::<PyUnicodeEncodeError>(text.py()) => {
            let py = text.py();
            let arguments = ("utf-8", "surrogatepass").to_python(py)?.cast_into::<PyTuple>()?;
            let bytes =
                text.getattr("encode".to_python(py)?.cast_into::<PyString>()?)?.call1(arguments)?;
            without_surrogates(py, bytes.extract()?).map(Cow::Owned)
        }
        Err(error) => Err(error),
    }
}

/// The same, but a surrogate is an error.
///
/// Python keeps the UTF-8 that it makes for as long as the string lives. For a long conversation at
/// each of its turns, that memory would cost more than encoding it.
#[inline]
pub fn strict_utf8<'a>(text: &'a Bound<PyAny>) -> PyResult<Cow<'a, str>> {
    let text = text.cast::<PyString>()?;
    // SAFETY: this reads the string's header, whose layout PyO3 knows on the systems that we test.
    let own = match unsafe { text.data() }? {
        PyStringData::Ucs2(units) if units.len() >= LONG => transcoded(units).map_err(raise)?,
        PyStringData::Ucs4(units) if units.len() >= LONG => transcoded(units).map_err(raise)?,
        _ => None,
    };
    own.map_or_else(|| text.to_str().map(Cow::Borrowed), |own| Ok(Cow::Owned(own)))
}

/// `None` if there is a surrogate.
fn transcoded<U: Copy + Into<u32>>(units: &[U]) -> bytefold_core::Result<Option<String>> {
    const BLOCK: usize = 32;
    let (mut bytes, mut room) = (Vec::new(), [0; 4 * BLOCK + 4]);
    reserve(&mut bytes, units.len() * 2)?;
    populate(bytes.as_ptr(), units.len() * 2);
    for block in units.chunks(BLOCK) {
        let codes = block.iter().map(|&unit| unit.into());
        reserve(&mut bytes, room.len())?;
        if codes.clone().fold(0, |all, code| all | code) < 0x80 {
            bytes.extend(codes.map(|code| code as u8));
            continue;
        } else if codes.clone().fold(false, |any, code| any | char::from_u32(code).is_none()) {
            return Ok(None);
        }
        // The first loop is vectorised, and the second has no branch that depends on the text.
        let (mut spelled, mut lengths, mut len) = ([0; BLOCK], [0; BLOCK], 0);
        for ((code, spelled), length) in codes.zip(&mut spelled).zip(&mut lengths) {
            let later = |shift: u32| 0x80 | code >> shift & 0x3F;
            (*spelled, *length) = match code {
                ..0x80 => (code, 1u32),
                0x80..0x800 => (0xC0 | code >> 6 | later(0) << 8, 2),
                0x800..0x1_0000 => (0xE0 | code >> 12 | later(6) << 8 | later(0) << 16, 3),
                _ => (0xF0 | code >> 18 | later(12) << 8 | later(6) << 16 | later(0) << 24, 4),
            };
        }
        for (spelled, length) in spelled.into_iter().zip(lengths) {
            room[len % (4 * BLOCK)..][..4].copy_from_slice(&spelled.to_le_bytes());
            len += length as usize;
        }
        bytes.extend_from_slice(&room[..len]);
    }
    // SAFETY: each code was a character, and is spelled as UTF-8 has it.
    Ok(Some(unsafe { String::from_utf8_unchecked(bytes) }))
}

/// In `bytes`, a surrogate is spelled like any other character of three bytes.
#[cold]
fn without_surrogates(py: Python, mut bytes: &[u8]) -> PyResult<String> {
    let surrogate = |bytes: &[u8]| match *bytes {
        [0xED, b @ 0xA0..=0xBF, c, ..] => {
            Some(0xD000 | u16::from(b & 0x3F) << 6 | u16::from(c & 0x3F))
        }
        _ => None,
    };
    let mut text = String::new();
    text.try_reserve_exact(bytes.len()).map_err(|error| raise(error.into()))?;
    while !bytes.is_empty() {
        py.check_signals()?;
        let valid = bytes[..bytes.len().min(1 << 20)]
            .utf8_chunks()
            .next()
            .map_or("", |chunk| chunk.valid());
        text.push_str(valid);
        bytes = &bytes[valid.len()..];
        let units = std::iter::from_fn(|| surrogate(bytes).inspect(|_| bytes = &bytes[3..]));
        text.extend(
            char::decode_utf16(units).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)),
        );
    }
    Ok(text)
}
