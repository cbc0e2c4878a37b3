//! Ids to and from Python's lists.

use crate::objects::{self, Object, ToPython};
use crate::running::raise;
use bytefold_core::{headroom, prefetch_address};
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::sync::critical_section::with_critical_section;
use pyo3::types::PyList;
use std::sync::Mutex;

/// How many ids are converted between two looks at Ctrl-C.
pub const BETWEEN_SIGNALS: usize = 1 << 20;
/// Int objects lie all over memory, so each is asked for this many ids before it is needed.
const AHEAD: usize = 32;
/// So few stay in the processor's cache, and asking for them would only take time.
const IN_CACHE: usize = 1 << 16;
/// Threads that really run at once would contend for the reference counts of common ids.
pub const SHARES_INTS: bool = cfg!(not(Py_GIL_DISABLED));

/// An id as the core keeps it: by itself, or in a model's array.
pub trait Id: Copy {
    fn get(self) -> u32;
}

impl Id for u32 {
    #[inline(always)]
    fn get(self) -> u32 {
        self
    }
}

impl Id for i64 {
    #[inline(always)]
    fn get(self) -> u32 {
        self as u32
    }
}

/// One int object an id, made on first use. Allocating one a token would cost more than encoding.
#[derive(Default)]
pub struct Ints(Mutex<Vec<Option<Py<PyAny>>>>);

impl Ints {
    pub fn list<'py>(&self, py: Python<'py>, ids: &[impl Id]) -> Object<'py> {
        let mut stretches = ids.chunks(BETWEEN_SIGNALS);
        let list = self.short_list(py, stretches.next().unwrap_or_default())?;
        for stretch in stretches {
            py.check_signals()?;
            list.cast::<PyList>()?
                .as_sequence()
                .in_place_concat(self.short_list(py, stretch)?.cast::<PyList>()?.as_sequence())?;
        }
        Ok(list)
    }

    fn short_list<'py, I: Id>(&self, py: Python<'py>, ids: &[I]) -> Object<'py> {
        // It never waits: making a list can start the garbage collector, and so run any Python code.
        let Some(Ok(mut ints)) = SHARES_INTS.then(|| self.0.try_lock()) else {
            return objects::list(py, ids.iter().map(|id| id.get()));
        };
        if ints.len() <= IN_CACHE {
            let int = |id: &I| match ints.get(id.get() as usize) {
                Some(Some(int)) => Ok(int.bind(py).clone()),
                _ => remember(py, &mut ints, id.get()),
            };
            return objects::list(py, ids.iter().map(int));
        }
        let expect = |ints: &[Option<Py<PyAny>>], id: &I| {
            if let Some(Some(int)) = ints.get(id.get() as usize) {
                prefetch_address(int.as_ptr());
            }
        };
        ids.iter().take(AHEAD).for_each(|id| expect(&ints, id));
        let int = |(at, id): (usize, &I)| {
            let id = id.get();
            if let Some(&later) = ids.get(at + 2 * AHEAD) {
                prefetch_address(ints.as_ptr().wrapping_add(later.get() as usize));
            }
            ids.get(at + AHEAD).inspect(|id| expect(&ints, id));
            match ints.get(id as usize) {
                Some(Some(int)) => Ok(int.bind(py).clone()),
                _ => remember(py, &mut ints, id),
            }
        };
        objects::list(py, ids.iter().enumerate().map(int))
    }
}

#[cold]
fn remember<'py>(py: Python<'py>, ints: &mut Vec<Option<Py<PyAny>>>, id: u32) -> Object<'py> {
    let (int, len) = (id.to_python(py)?, ints.len().max(id as usize + 1));
    if id <= bytefold_core::MAX_ID && ints.try_reserve(len - ints.len()).is_ok() {
        ints.resize_with(len, || None);
        ints[id as usize] = Some(int.clone().unbind());
    }
    Ok(int)
}

/// Hands on the ids of any iterable, a stretch at a time. A number that cannot be an id raises
/// `OverflowError` with that number.
pub fn for_each_stretch(
    ids: &Bound<PyAny>,
    mut each: impl FnMut(&[u32]) -> PyResult<()>,
) -> PyResult<()> {
    let py = ids.py();
    headroom::check().map_err(raise)?;
    let mut stretch = Vec::with_capacity(ids.len().unwrap_or(0).min(BETWEEN_SIGNALS));
    if let Ok(list) = ids.cast_exact::<PyList>()
        && with_critical_section(list, || read_plain(list, &mut stretch, BETWEEN_SIGNALS))
    {
        return each(&stretch);
    }
    stretch.clear();
    let mut take = |item: Bound<PyAny>| {
        stretch.push(item.extract::<u32>().map_err(|error| {
            if error.is_instance_of::<PyOverflowError>(py) {
                return PyOverflowError::new_err(item.clone().unbind());
            }
            let found = item.get_type();
            PyTypeError::new_err(format!("ids must be one flat row of integers; it has a {found}"))
        })?);
        if stretch.len() == BETWEEN_SIGNALS {
            py.check_signals()?;
            each(&stretch)?;
            stretch.clear();
        }
        PyResult::Ok(())
    };
    ids.try_iter()?.try_for_each(|item| take(item?))?;
    each(&stretch)
}

/// The ids of a list of plain ints, and `None` for anything else.
pub fn plain(ids: &Bound<PyAny>) -> PyResult<Option<Vec<u32>>> {
    let (Ok(list), mut read) = (ids.cast_exact::<PyList>(), Vec::new()) else { return Ok(None) };
    read.try_reserve_exact(list.len()).map_err(|error| raise(error.into()))?;
    Ok(with_critical_section(list, || read_plain(list, &mut read, usize::MAX)).then_some(read))
}

#[pyfunction]
pub fn are_plain_ids(ids: &Bound<PyAny>) -> PyResult<bool> {
    plain(ids).map(|ids| ids.is_some())
}

/// The usual case, without counting references. It gives up on a list of more than `most`, or
/// that holds anything but plain ints that fit. The caller keeps other threads from changing the list.
fn read_plain(list: &Bound<PyList>, ids: &mut Vec<u32>, most: usize) -> bool {
    let (len, mut items) = (list.len(), [std::ptr::null_mut(); 4 * AHEAD]);
    if len > most {
        return false;
    }
    for start in (0..len).step_by(items.len()) {
        let items = &mut items[..(len - start).min(4 * AHEAD)];
        for (item, at) in items.iter_mut().zip(start as isize..) {
            // SAFETY: `at` is in the list, which does not change.
            *item = unsafe { ffi::PyList_GET_ITEM(list.as_ptr(), at) };
            prefetch_address(*item);
        }
        for &mut item in items {
            // SAFETY: the list keeps its items alive, as no Python code runs here: reading a
            // plain int calls none, and raises nothing.
            let number = unsafe {
                if ffi::PyLong_CheckExact(item) == 0 {
                    return false;
                }
                ffi::PyLong_AsLongAndOverflow(item, &mut 0)
            };
            let Ok(id) = u32::try_from(number) else { return false };
            ids.push(id);
        }
    }
    true
}
