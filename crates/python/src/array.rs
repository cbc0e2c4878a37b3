//! Hands numbers to NumPy without a copy, and without linking to it.

use crate::objects::{self, Object, ToPython};
use pyo3::prelude::*;
use pyo3::types::PyBool;

/// Owns the numbers; `numpy.asarray` makes an array over them that keeps this alive.
#[pyclass(frozen, module = "bytefold._core")]
pub struct Array {
    address: usize,
    len: usize,
    kind: &'static str,
    _numbers: Box<dyn Send + Sync>,
}

impl Array {
    fn new<T: Send + Sync + 'static>(mut numbers: Vec<T>, kind: &'static str) -> Self {
        numbers.shrink_to_fit();
        let (address, len) = (numbers.as_mut_ptr().expose_provenance(), numbers.len());
        Self { address, len, kind, _numbers: Box::new(numbers) }
    }
}

impl From<Vec<u32>> for Array {
    fn from(numbers: Vec<u32>) -> Self {
        Self::new(numbers, "u4")
    }
}

impl From<Vec<i64>> for Array {
    fn from(numbers: Vec<i64>) -> Self {
        Self::new(numbers, "i8")
    }
}

impl ToPython for Array {
    fn to_python(self, py: Python<'_>) -> Object<'_> {
        Ok(Bound::new(py, self)?.into_any())
    }
}

#[pymethods]
impl Array {
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> Object<'py> {
        let order = if cfg!(target_endian = "little") { '<' } else { '>' };
        let read_only: Object = Ok(PyBool::new(py, false).to_owned().into_any());
        let interface = [
            ("version", 3u32.to_python(py)),
            ("shape", objects::tuple(py, [self.len.to_python(py)?])),
            ("typestr", format!("{order}{}", self.kind).as_str().to_python(py)),
            ("data", (self.address, read_only).to_python(py)),
        ];
        objects::dict(py, interface)
    }
}
