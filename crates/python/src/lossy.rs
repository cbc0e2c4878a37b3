//! What stands in for the decoding of `tokenizers`. Whatever it cannot be sure of, it leaves to that.

use crate::encoder::Encoder;
use crate::ids;
use crate::objects::{self, Object, ToPython};
use crate::running::{raise, run};
use bytefold_core::{DecodeTable, Stepped, Window, headroom};
use pyo3::prelude::*;
use pyo3::types::PyList;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[pyclass(frozen, module = "bytefold._core")]
pub struct LossyDecoder {
    core: bytefold_core::LossyDecoder,
    encoder: Py<Encoder>,
    is_retired: AtomicBool,
}

#[pymethods]
impl LossyDecoder {
    #[new]
    fn new(
        encoder: Py<Encoder>,
        json: &str,
        unsure: &Bound<PyAny>,
        id_limit: u32,
    ) -> PyResult<Self> {
        let unsure = objects::extract(unsure)?;
        let table = DecodeTable::new(&encoder.get().core, json);
        let core =
            table.and_then(|table| bytefold_core::LossyDecoder::new(table, &unsure, id_limit));
        Ok(Self { core: core.map_err(raise)?, encoder, is_retired: false.into() })
    }

    fn decode<'py>(&self, ids: &Bound<'py, PyAny>, skips_special: bool) -> Object<'py> {
        let (py, encoder, mut out) = (ids.py(), &self.encoder.get().core, Vec::new());
        let nothing = || Ok(py.None().into_bound(py));
        let Some(ids) = ids::plain(ids)? else { return nothing() };
        out.try_reserve(ids.len() * 6).map_err(|error| raise(error.into()))?;
        if !run(py, ids.len(), |_| self.core.bytes(encoder, &ids, skips_special, &mut out))? {
            return nothing();
        }
        objects::text(py, &out).or_else(|_| {
            run(py, ids.len(), |_| self.core.text(encoder, &ids, skips_special, &mut out))?;
            objects::text(py, &out)
        })
    }

    fn retire(&self) {
        self.is_retired.store(true, Relaxed);
    }
}

/// The base class of the stand-in for `tokenizers.decoders.DecodeStream`.
#[pyclass(subclass, module = "bytefold._core")]
#[derive(Default)]
pub struct DecodeStream {
    window: Window,
    /// The tokenizer of the last step, and its decoder.
    bound: Option<(Py<PyAny>, Py<LossyDecoder>)>,
    /// The ids of all steps, and where each step's end.
    taken: Vec<u32>,
    ends: Vec<usize>,
}

#[pymethods]
impl DecodeStream {
    #[new]
    #[pyo3(signature = (*_args, **_kwargs))]
    fn new(_args: &Bound<PyAny>, _kwargs: Option<&Bound<PyAny>>) -> Self {
        Self::default()
    }

    fn step<'py>(
        this: &Bound<'py, Self>,
        tokenizer: &Bound<'py, PyAny>,
        id: &Bound<'py, PyAny>,
    ) -> Object<'py> {
        match Self::try_step(this, tokenizer, id)? {
            Some(text) => Ok(text),
            None => this.call_method1("_unusual_step", (tokenizer, id)),
        }
    }

    fn _start(&mut self, prompt: &Bound<PyAny>, skips_special: bool) -> PyResult<()> {
        self.window = Window::new(objects::extract(prompt)?, skips_special);
        Ok(())
    }

    fn _bind(&mut self, tokenizer: Py<PyAny>, decoder: Option<Py<LossyDecoder>>) {
        self.bound = decoder.map(|decoder| (tokenizer, decoder));
    }

    fn _try_step<'py>(
        this: &Bound<'py, Self>,
        tokenizer: &Bound<'py, PyAny>,
        id: &Bound<'py, PyAny>,
    ) -> Object<'py> {
        let py = this.py();
        Self::try_step(this, tokenizer, id)?
            .map_or_else(|| Ok(py.NotImplemented().into_bound(py)), Ok)
    }

    fn _steps<'py>(&self, py: Python<'py>) -> Object<'py> {
        let start = |step: usize| step.checked_sub(1).map_or(0, |before| self.ends[before]);
        let ids =
            |step| objects::list(py, self.taken[start(step)..self.ends[step]].iter().copied());
        objects::list(py, (0..self.ends.len()).map(ids))
    }

    fn _copy_from(&mut self, other: &Self) -> PyResult<()> {
        headroom::ensure(other.taken.len().saturating_mul(64)).map_err(raise)?;
        (self.window, self.taken, self.ends) =
            (other.window.clone(), other.taken.clone(), other.ends.clone());
        Ok(())
    }
}

impl DecodeStream {
    #[inline(always)]
    fn try_step<'py>(
        this: &Bound<'py, Self>,
        tokenizer: &Bound<'py, PyAny>,
        id: &Bound<'py, PyAny>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (py, mut this) = (this.py(), this.try_borrow_mut()?);
        let Self { window, bound, taken, ends } = &mut *this;
        let decoder = match bound {
            Some((known, decoder)) if known.is(tokenizer) => decoder.get(),
            _ => return Ok(None),
        };
        if decoder.is_retired.load(Relaxed) {
            return Ok(None);
        }
        let (one, many);
        let new: &[u32] = if id.is_exact_instance_of::<PyList>() {
            many = ids::plain(id)?;
            let Some(many) = &many else { return Ok(None) };
            many
        } else {
            let Ok(id) = id.extract() else { return Ok(None) };
            one = [id];
            &one
        };
        let stepped = window.step(&decoder.core, &decoder.encoder.get().core, new);
        let text = match stepped.map_err(raise)? {
            Stepped::Text(text) => objects::text(py, text)?,
            Stepped::Nothing => None::<u32>.to_python(py)?,
            Stepped::Unsure => return Ok(None),
        };
        headroom::extend(taken, new).map_err(raise)?;
        headroom::push(ends, taken.len()).map_err(raise)?;
        Ok(Some(text))
    }
}
