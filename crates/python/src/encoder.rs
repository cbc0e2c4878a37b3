use crate::array::Array;
use crate::ids::{self, Ints};
use crate::image::Image;
use crate::objects::{self, Object, ToPython};
use crate::running::{raise, run};
use crate::text::utf8;
use bytefold_core::{
    Batch, CodePoints, Encoded, Error, Pipeline, Randomness, Tally, Threads, Unit, Wanted, headroom,
};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};

/// After making this many tuples, other threads and signals get a turn.
const SPANS_AT_A_TIME: usize = 4096;

#[pyclass(frozen, module = "bytefold._core")]
pub struct Matcher(pub bytefold_core::Matcher);

#[pymethods]
impl Matcher {
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        bytefold_core::Matcher::from_json(json).map(Self).map_err(raise)
    }

    fn first<'py>(&self, text: &Bound<'py, PyAny>) -> Object<'py> {
        self.0.first(&utf8(text)?).to_python(text.py())
    }
}

#[pyclass(frozen, module = "bytefold._core")]
pub struct Encoder {
    pub core: bytefold_core::Encoder,
    pub ints: Ints,
}

#[pymethods]
impl Encoder {
    #[new]
    fn new(image: &Image, pipeline: &str, added: &Bound<PyAny>) -> PyResult<Self> {
        let added = objects::extract(added)?;
        let core = Pipeline::from_json(pipeline)
            .and_then(|steps| bytefold_core::Encoder::new(&image.0, steps, added));
        Ok(Self { core: core.map_err(raise)?, ints: Ints::default() })
    }

    pub fn encode<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        matcher: &Matcher,
        threads: Threads,
    ) -> Object<'py> {
        self.ints.list(text.py(), &self.one(text, matcher, Wanted::Ids, threads)?.0)
    }

    fn encode_array(
        &self,
        text: &Bound<PyAny>,
        matcher: &Matcher,
        threads: Threads,
    ) -> PyResult<Array> {
        Ok(self.one(text, matcher, Wanted::Ids, threads)?.0.into())
    }

    pub fn count<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        matcher: &Matcher,
        threads: Threads,
    ) -> Object<'py> {
        self.one(text, matcher, Wanted::Count, threads)?.1.to_python(text.py())
    }

    fn encode_batch<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        matcher: &Matcher,
        threads: Threads,
    ) -> Object<'py> {
        ids_and_offsets(texts.py(), self.many(texts, matcher, Wanted::Ids, threads)?)
    }

    fn encode_lists<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        matcher: &Matcher,
        threads: Threads,
    ) -> Object<'py> {
        let (py, encoded) = (texts.py(), self.many(texts, matcher, Wanted::Ids, threads)?);
        let list =
            |range| py.check_signals().and_then(|()| self.ints.list(py, &encoded.ids[range]));
        objects::list(py, ranges(&encoded.tallies).map(list))
    }

    fn count_batch<'py>(
        &self,
        texts: &Bound<'py, PyAny>,
        matcher: &Matcher,
        threads: Threads,
    ) -> Object<'py> {
        let tallies = self.many(texts, matcher, Wanted::Count, threads)?.tallies;
        objects::list(texts.py(), tallies.iter().map(|tally| tally.tokens))
    }

    fn audit_batch<'py>(&self, texts: &Bound<'py, PyAny>, matcher: &Matcher) -> Object<'py> {
        let tallies = self.many(texts, matcher, Wanted::Audit, None)?.tallies;
        let row = |tally: &Tally| (tally.tokens, tally.unknown_tokens, tally.dropped_bytes);
        objects::list(texts.py(), tallies.iter().map(row))
    }

    fn spans<'py>(&self, text: &Bound<'py, PyAny>, matcher: &Matcher) -> Object<'py> {
        let (py, text) = (text.py(), utf8(text)?);
        let matcher = &matcher.0;
        let spans =
            run(py, text.len(), |interrupted| self.core.spans(&text, matcher, interrupted))?;
        let (list, mut code_points) = (empty_list(py)?, CodePoints::new(&text));
        for (number, span) in (1..).zip(spans) {
            if number % SPANS_AT_A_TIME == 0 {
                py.detach(|| ());
                py.check_signals()?;
            }
            let (start, end) = code_points.covering(span.range);
            list.append((span.id, start, end).to_python(py)?)?;
        }
        Ok(list.into_any())
    }

    fn pieces<'py>(&self, text: &Bound<'py, PyAny>) -> Object<'py> {
        let (py, mut pieces) = (text.py(), Vec::new());
        let keep = |unit: Unit| {
            let Unit::Piece(piece) = unit else { return Ok(()) };
            let piece = piece.to_python(py).map_err(|_| Error::OutOfMemory)?;
            headroom::push(&mut pieces, Object::Ok(piece))
        };
        self.core.each_unit(&utf8(text)?, &Default::default(), &|| false, keep).map_err(raise)?;
        pieces.to_python(py)
    }

    fn trace<'py>(&self, text: &Bound<'py, PyAny>, matcher: &Matcher) -> Object<'py> {
        let (py, text) = (text.py(), utf8(text)?);
        let mut code_points = CodePoints::new(&text);
        let parts = self.core.trace(&text, &matcher.0).map_err(raise)?.into_iter().map(|part| {
            let sources = part.sources.into_iter().map(|bytes| code_points.covering(bytes));
            (part.added_id, part.text.as_str(), objects::list(py, sources)).to_python(py)
        });
        objects::list(py, parts)
    }

    fn last_cut<'py>(&self, py: Python<'py>, text: &str, matcher: &Matcher) -> Object<'py> {
        let cut = self.core.pipeline.last_cut(&matcher.0, text);
        cut.map(|at| text[..at].chars().count()).to_python(py)
    }

    fn count_pieces<'py>(&self, py: Python<'py>, text: &str) -> Object<'py> {
        self.core.count_pieces(text).map_err(raise)?.to_python(py)
    }

    fn normalize<'py>(&self, text: &Bound<'py, PyAny>) -> Object<'py> {
        self.core.pipeline.normalized(&utf8(text)?).map_err(raise)?.to_python(text.py())
    }

    fn with_dropout<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        matcher: &Matcher,
        seed: u64,
        chance: f64,
    ) -> Object<'py> {
        self.sample(text, matcher, seed, Randomness::Dropout(chance))?.to_python(text.py())
    }

    fn random_path<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        matcher: &Matcher,
        seed: u64,
        alpha: f64,
        best: Option<usize>,
    ) -> Object<'py> {
        self.sample(text, matcher, seed, Randomness::Paths { alpha, best })?.to_python(text.py())
    }

    fn best_paths<'py>(
        &self,
        text: &Bound<'py, PyAny>,
        matcher: &Matcher,
        most: usize,
    ) -> Object<'py> {
        let (py, text) = (text.py(), utf8(text)?);
        let paths = run(py, text.len().saturating_mul(most), |interrupted| {
            self.core.best_paths(&text, &matcher.0, most, interrupted)
        });
        paths?.to_python(py)
    }

    fn merge<'py>(&self, py: Python<'py>, bytes: &[u8]) -> Object<'py> {
        self.core.merge(bytes).map_err(raise)?.to_python(py)
    }

    fn merges<'py>(&self, py: Python<'py>) -> Object<'py> {
        let merges = self.core.merges().map_err(raise)?;
        objects::list(py, merges.iter().map(|merge| (merge.left, merge.right, merge.id)))
    }

    fn decode_bytes<'py>(&self, ids: &Bound<'py, PyAny>) -> Object<'py> {
        let mut bytes = Vec::new();
        ids::for_each_stretch(ids, |stretch| {
            run(ids.py(), stretch.len(), |_| self.core.decode(stretch, &mut bytes))
        })?;
        bytes.as_slice().to_python(ids.py())
    }

    fn id_of<'py>(&self, py: Python<'py>, token: &[u8]) -> Object<'py> {
        self.core.id(token).to_python(py)
    }

    fn tokens<'py>(&self, py: Python<'py>) -> Object<'py> {
        let ids = 0..self.core.id_limit();
        objects::dict(py, ids.filter_map(|id| Some((id, self.core.token(id)?))))
    }

    #[getter]
    fn id_limit<'py>(&self, py: Python<'py>) -> Object<'py> {
        self.core.id_limit().to_python(py)
    }
}

fn empty_list(py: Python<'_>) -> PyResult<Bound<'_, PyList>> {
    Ok(Vec::<u32>::new().to_python(py)?.cast_into()?)
}

pub fn ids_and_offsets(py: Python<'_>, Encoded { ids, tallies }: Encoded) -> Object<'_> {
    let ends = ranges(&tallies).map(|range| range.end as i64);
    let offsets = headroom::collect([0].into_iter().chain(ends)).map_err(raise)?;
    (Array::from(ids), Array::from(offsets)).to_python(py)
}

fn ranges(tallies: &[Tally]) -> impl ExactSizeIterator<Item = std::ops::Range<usize>> {
    let mut end = 0;
    tallies.iter().map(move |tally| {
        end += tally.tokens;
        end - tally.tokens..end
    })
}

impl Encoder {
    fn sample(
        &self,
        text: &Bound<PyAny>,
        matcher: &Matcher,
        seed: u64,
        randomness: Randomness,
    ) -> PyResult<Vec<u32>> {
        let (py, text) = (text.py(), utf8(text)?);
        run(py, text.len(), |interrupted| {
            self.core.sample(&text, &matcher.0, randomness, seed, interrupted)
        })
    }

    /// The ids, if they are to be kept, and their count.
    #[inline]
    fn one(
        &self,
        text: &Bound<PyAny>,
        matcher: &Matcher,
        wanted: Wanted,
        threads: Threads,
    ) -> PyResult<(Vec<u32>, usize)> {
        let (py, text) = (text.py(), utf8(text)?);
        let matcher = &matcher.0;
        run(py, text.len(), |interrupted| {
            if text.len() < Batch::WORTH_THREADS {
                let mut ids = Vec::with_capacity(text.len() + 64);
                let tally = self.core.encode(&text, matcher, wanted, &mut ids, interrupted)?;
                return Ok((ids, tally.tokens));
            }
            let batch = Batch { texts: &[&text], matcher, wanted, threads };
            let Encoded { ids, tallies } = batch.run(&self.core, interrupted)?;
            Ok((ids, tallies[0].tokens))
        })
    }

    fn many(
        &self,
        texts: &Bound<PyAny>,
        matcher: &Matcher,
        wanted: Wanted,
        threads: Threads,
    ) -> PyResult<Encoded> {
        let py = texts.py();
        if texts.is_instance_of::<PyString>() {
            let advice = "texts must be a list of str, not one str; wrap it in a list";
            return Err(PyTypeError::new_err(advice));
        }
        // Our own references: another thread may empty the caller's list while we work.
        let held = objects::collect(texts.try_iter()?)?;
        let converted = objects::collect(held.iter().enumerate().map(|(at, text)| {
            py.check_signals()?;
            if text.is_instance_of::<PyString>() {
                return utf8(text);
            }
            let found = text.get_type().name()?;
            Err(PyTypeError::new_err(format!("texts[{at}] must be a str, not {found}")))
        }))?;
        let texts: Vec<&str> =
            headroom::collect(converted.iter().map(AsRef::as_ref)).map_err(raise)?;
        let matcher = &matcher.0;
        let batch = Batch { texts: &texts, matcher, wanted, threads };
        let bytes = texts.iter().map(|text| text.len()).sum();
        run(py, bytes, |interrupted| batch.run(&self.core, interrupted))
    }
}
