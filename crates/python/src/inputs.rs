use crate::array::Array;
use crate::encoder::{Encoder, Matcher};
use crate::lists;
use crate::objects::{self, Object, ToPython};
use crate::running::{raise, run};
use crate::text::{strict_utf8, utf8};
use bytefold_core::{Arrays, Column, Inputs, Threads, headroom};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use std::cell::Cell;

const MOST_SPARE: usize = 1 << 19;

thread_local! {
    /// For the values on their way into lists. New memory would cost more than writing them.
    static SPARE: Cell<Vec<i64>> = const { Cell::new(Vec::new()) };
}

#[pyclass(frozen, module = "bytefold._core")]
pub struct Layout {
    core: bytefold_core::Layout,
    refuses_surrogates: bool,
}

#[pymethods]
impl Layout {
    #[new]
    fn new(json: &str, refuses_surrogates: bool) -> PyResult<Self> {
        Ok(Self {
            core: bytefold_core::Layout::from_json(json).map_err(raise)?,
            refuses_surrogates,
        })
    }

    fn arrays<'py>(
        &self,
        encoder: &Encoder,
        texts: &Bound<'py, PyAny>,
        word_counts: Option<&Bound<'py, PyAny>>,
        matcher: &Matcher,
        threads: Threads,
    ) -> Object<'py> {
        let Arrays { rows, width, values, ends } =
            self.write(encoder, texts, word_counts, matcher, threads, Vec::new())?;
        ((rows, width), Array::from(values), ends).to_python(texts.py())
    }

    fn lists<'py>(
        &self,
        encoder: &Encoder,
        texts: &Bound<'py, PyAny>,
        word_counts: Option<&Bound<'py, PyAny>>,
        matcher: &Matcher,
        threads: Threads,
    ) -> Object<'py> {
        if self.core.columns.last() != Some(&Column::Length) {
            return Err(PyValueError::new_err("the last column must be the length"));
        }
        let arrays = self.write(encoder, texts, word_counts, matcher, threads, SPARE.take())?;
        let lists = lists::columns(texts.py(), &arrays, &self.core.columns, &encoder.ints);
        if arrays.values.capacity() <= MOST_SPARE {
            SPARE.set(arrays.values);
        }
        lists
    }
}

impl Layout {
    fn write(
        &self,
        encoder: &Encoder,
        texts: &Bound<PyAny>,
        word_counts: Option<&Bound<PyAny>>,
        matcher: &Matcher,
        threads: Threads,
        values: Vec<i64>,
    ) -> PyResult<Arrays> {
        let py = texts.py();
        let held = objects::collect(texts.try_iter()?)?;
        let convert = if self.refuses_surrogates { strict_utf8 } else { utf8 };
        let converted = objects::collect(
            held.iter().map(|text| py.check_signals().and_then(|()| convert(text))),
        )?;
        let texts = headroom::collect(converted.iter().map(|text| &**text)).map_err(raise)?;
        let word_counts: Option<Vec<usize>> = word_counts.map(objects::extract).transpose()?;
        let word_counts = word_counts.as_deref();
        let words = |counts: &[usize]| counts.iter().copied().fold(0, usize::saturating_add);
        if word_counts.is_some_and(|counts| words(counts) != texts.len()) {
            return Err(PyValueError::new_err("the counts of words do not add up to the words"));
        }
        let (matcher, layout) = (&matcher.0, &self.core);
        let inputs = Inputs { texts: &texts, word_counts, matcher, layout, threads };
        let bytes = texts.iter().map(|text| text.len() + 1).sum();
        run(py, bytes, |interrupted| inputs.run(&encoder.core, values, interrupted))
    }
}
