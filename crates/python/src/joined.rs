//! Texts that lie back to back in one buffer, as Arrow keeps them.

use crate::encoder::{Encoder, Matcher, ids_and_offsets};
use crate::objects::{self, Object, ToPython};
use crate::running::run;
use bytefold_core::{Batch, Threads, Wanted, json_lines};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// Text `i` is `data[offsets[i]:offsets[i + 1]]`. The offsets are int64, in this machine's order.
#[pyfunction]
pub fn encode_joined<'py>(
    py: Python<'py>,
    encoder: &Encoder,
    data: &[u8],
    offsets: &[u8],
    matcher: &Matcher,
    threads: Threads,
    counted: Option<&Matcher>,
) -> Object<'py> {
    let texts = py.detach(|| texts(data, offsets))?;
    let batch = Batch { texts: &texts, matcher: &matcher.0, wanted: Wanted::Ids, threads };
    let (encoded, spellings) = run(py, data.len(), |interrupted| {
        let count = |counted: &Matcher| texts.iter().map(|text| counted.0.count(text)).sum();
        Ok((batch.run(&encoder.core, interrupted)?, counted.map_or(0usize, count)))
    })?;
    (ids_and_offsets(py, encoded), spellings).to_python(py)
}

fn texts<'a>(data: &'a [u8], offsets: &[u8]) -> PyResult<Vec<&'a str>> {
    let (offsets, []) = offsets.as_chunks() else {
        return Err(PyValueError::new_err("the offsets are not int64"));
    };
    let index = |offset: [u8; 8]| usize::try_from(i64::from_ne_bytes(offset)).ok();
    let text = |(at, ends): (usize, &[[u8; 8]])| {
        let bytes = index(ends[0]).zip(index(ends[1])).and_then(|(from, to)| data.get(from..to));
        let bytes = bytes.ok_or_else(|| format!("the offsets of text {at} are out of range"))?;
        simdutf8::basic::from_utf8(bytes).map_err(|_| format!("text {at} is not valid UTF-8"))
    };
    objects::collect(
        offsets.windows(2).enumerate().map(|each| text(each).map_err(PyValueError::new_err)),
    )
}

/// The texts of the field `name` in the JSON lines from `start` on, and where it stopped.
#[pyfunction]
pub fn json_field<'py>(
    lines: &[u8],
    start: usize,
    name: &str,
    unusual_keys: &Bound<'py, PyAny>,
) -> Object<'py> {
    let (py, lines) = (unusual_keys.py(), lines.get(start..).unwrap_or_default());
    let unusual_keys: Vec<String> = objects::extract(unusual_keys)?;
    let found = run(py, lines.len(), |_| json_lines::field(lines, name, &unusual_keys))?;
    let offsets: &[u8] = bytemuck::cast_slice(&found.offsets);
    (found.data.as_slice(), offsets, start + found.read).to_python(py)
}
