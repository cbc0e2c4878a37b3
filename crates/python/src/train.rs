use crate::encoder::Encoder;
use crate::objects::{self, Object, ToPython};
use crate::running::{raise, run};
use crate::text::utf8;
use bytefold_core::{Matcher, Pipeline, Threads, headroom, train};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// Training always gives up the interpreter lock.
const LONG: usize = usize::MAX;

#[pyclass(module = "bytefold._core")]
pub struct WordCounts(train::WordCounts);

#[pymethods]
impl WordCounts {
    #[new]
    fn new(pipeline: &str, matcher: &str) -> PyResult<Self> {
        let pipeline = Pipeline::from_json(pipeline).map_err(raise)?;
        Ok(Self(train::WordCounts::new(pipeline, Matcher::from_json(matcher).map_err(raise)?)))
    }

    fn add(
        &mut self,
        py: Python,
        #[pyo3(from_py_with = objects::extract)] texts: Vec<(Bound<PyAny>, u64)>,
        threads: Threads,
    ) -> PyResult<()> {
        let converted = objects::collect(texts.iter().map(|(text, _)| utf8(text)))?;
        let texts = converted.iter().zip(&texts).map(|(text, (_, n))| (&**text, *n));
        let texts = headroom::collect(texts).map_err(raise)?;
        run(py, LONG, |interrupted| self.0.add(&texts, threads, interrupted))
    }

    fn prune<'py>(&mut self, py: Python<'py>, most: usize) -> Object<'py> {
        self.0.prune(most).map_err(raise)?.to_python(py)
    }

    fn pieces<'py>(&self, py: Python<'py>) -> Object<'py> {
        headroom::collect(self.0.pieces()).map_err(raise)?.to_python(py)
    }

    fn characters<'py>(&self, py: Python<'py>) -> Object<'py> {
        objects::list(py, run(py, LONG, |_| self.0.characters())?.into_iter())
    }

    fn __len__(&self) -> usize {
        self.0.distinct()
    }
}

#[derive(FromPyObject)]
struct Rules<'py> {
    #[pyo3(from_py_with = objects::extract)]
    tokens: Vec<Option<Bound<'py, PyBytes>>>,
    #[pyo3(from_py_with = objects::extract)]
    taken: Vec<Bound<'py, PyBytes>>,
    min_count: u64,
    longest: usize,
    in_characters: bool,
    prefix: Bound<'py, PyBytes>,
}

#[pyclass(module = "bytefold._core")]
pub struct BpeTrainer(train::BpeTrainer);

#[pymethods]
impl BpeTrainer {
    #[new]
    fn new(
        py: Python,
        corpora: Vec<PyRef<WordCounts>>,
        parallel: Vec<PyRef<WordCounts>>,
        encoder: &Encoder,
        rules: Rules,
    ) -> PyResult<Self> {
        let Rules { tokens, taken, min_count, longest, in_characters, prefix } = rules;
        let copied = tokens.iter().flatten().chain(&taken);
        headroom::ensure(copied.map(|token| 96 + token.as_bytes().len()).sum()).map_err(raise)?;
        let owned = |token: &Bound<PyBytes>| token.as_bytes().to_vec();
        let tokens = tokens.iter().map(|token| token.as_ref().map(owned)).collect();
        let (taken, prefix) = (taken.iter().map(owned).collect(), owned(&prefix));
        let rules = train::Rules { tokens, taken, min_count, longest, in_characters, prefix };
        let [corpora, parallel] =
            [&corpora, &parallel].map(|all| Vec::from_iter(all.iter().map(|counts| &counts.0)));
        run(py, LONG, |interrupted| {
            train::BpeTrainer::new(&corpora, &parallel, &encoder.core, rules, interrupted)
        })
        .map(Self)
    }

    fn learn<'py>(&mut self, py: Python<'py>, most: usize) -> Object<'py> {
        run(py, LONG, |interrupted| self.0.learn(most, interrupted))?.to_python(py)
    }
}

#[pyclass(frozen, module = "bytefold._core")]
pub struct Lattice(train::Lattice);

#[pymethods]
impl Lattice {
    #[new]
    fn new(
        word_counts: &Bound<WordCounts>,
        alphabet: &str,
        most: usize,
        longest: usize,
        min_count: u64,
    ) -> PyResult<Self> {
        let (py, word_counts) = (word_counts.py(), &word_counts.try_borrow()?.0);
        let limits = train::Limits { most, longest, min_count };
        run(py, LONG, |interrupted| {
            train::Lattice::new(word_counts, alphabet, &limits, interrupted)
        })
        .map(Self)
    }

    fn candidates<'py>(&self, py: Python<'py>) -> Object<'py> {
        objects::list(py, self.0.candidates.iter().map(|(text, count)| (&**text, *count)))
    }

    fn expected<'py>(
        &self,
        scores: &Bound<'py, PyAny>,
        scale: f64,
        threads: Threads,
    ) -> Object<'py> {
        let (py, scores) = (scores.py(), objects::extract(scores)?);
        run(py, LONG, |interrupted| self.0.expected(&scores, scale, threads, interrupted))?
            .to_python(py)
    }

    fn rivals<'py>(&self, scores: &Bound<'py, PyAny>) -> Object<'py> {
        let (py, scores) = (scores.py(), objects::extract(scores)?);
        run(py, LONG, |_| self.0.rivals(&scores))?.to_python(py)
    }
}
