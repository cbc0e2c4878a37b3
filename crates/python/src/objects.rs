//! Values to and from Python. PyO3's own conversions panic or abort if memory is denied.

use crate::running::raise;
use bytefold_core::headroom;
use pyo3::conversion::FromPyObjectOwned;
use pyo3::ffi;
use pyo3::prelude::*;

#[cfg(not(Py_GIL_DISABLED))]
const LONG_LIST: usize = 1 << 12;

pub type Object<'py> = PyResult<Bound<'py, PyAny>>;

pub trait ToPython {
    fn to_python(self, py: Python<'_>) -> Object<'_>;
}

/// Each constructor gives a new reference, or null with an exception set.
macro_rules! constructed {
    ($($kind:ty: $value:ident => $constructor:expr,)*) => {$(
        impl ToPython for $kind {
            #[inline]
            fn to_python(self, py: Python<'_>) -> Object<'_> {
                let $value = self;
                // SAFETY: we hold the interpreter lock, and any pointer is to that many bytes.
                unsafe { Bound::from_owned_ptr_or_err(py, $constructor) }
            }
        }
    )*};
}

constructed! {
    u32: number => ffi::PyLong_FromUnsignedLong(number.into()),
    u64: number => ffi::PyLong_FromUnsignedLongLong(number),
    usize: number => ffi::PyLong_FromSize_t(number),
    f64: number => ffi::PyFloat_FromDouble(number),
    char: character => ffi::PyUnicode_FromOrdinal(character as i32),
    &str: text => ffi::PyUnicode_FromStringAndSize(text.as_ptr().cast(), text.len() as isize),
    &[u8]: bytes => ffi::PyBytes_FromStringAndSize(bytes.as_ptr().cast(), bytes.len() as isize),
}

impl ToPython for Object<'_> {
    #[inline]
    fn to_python(self, py: Python<'_>) -> Object<'_> {
        Ok(self?.unbind().into_bound(py))
    }
}

impl<T: ToPython> ToPython for Option<T> {
    fn to_python(self, py: Python<'_>) -> Object<'_> {
        self.map_or_else(|| Ok(py.None().into_bound(py)), |value| value.to_python(py))
    }
}

impl<T: ToPython> ToPython for Vec<T> {
    fn to_python(self, py: Python<'_>) -> Object<'_> {
        list(py, self.into_iter())
    }
}

impl<A: ToPython, B: ToPython> ToPython for (A, B) {
    fn to_python(self, py: Python<'_>) -> Object<'_> {
        tuple(py, [self.0.to_python(py)?, self.1.to_python(py)?])
    }
}

impl<A: ToPython, B: ToPython, C: ToPython> ToPython for (A, B, C) {
    fn to_python(self, py: Python<'_>) -> Object<'_> {
        tuple(py, [self.0.to_python(py)?, self.1.to_python(py)?, self.2.to_python(py)?])
    }
}

/// It raises `UnicodeDecodeError` unless the bytes are UTF-8.
#[inline]
pub fn text<'py>(py: Python<'py>, bytes: &[u8]) -> Object<'py> {
    let (start, len) = (bytes.as_ptr().cast(), bytes.len() as isize);
    // SAFETY: this reads that many bytes, and gives a new reference, or null with an exception set.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyUnicode_FromStringAndSize(start, len)) }
}

pub fn tuple<'py, const N: usize>(py: Python<'py>, items: [Bound<'py, PyAny>; N]) -> Object<'py> {
    // SAFETY: each slot of the new tuple is given a reference before anything else sees it.
    unsafe {
        let tuple = Bound::from_owned_ptr_or_err(py, ffi::PyTuple_New(N as isize))?;
        for (at, item) in (0..).zip(items) {
            ffi::PyTuple_SET_ITEM(tuple.as_ptr(), at, item.into_ptr());
        }
        Ok(tuple)
    }
}

#[inline]
pub fn list<'py>(
    py: Python<'py>,
    mut items: impl ExactSizeIterator<Item: ToPython>,
) -> Object<'py> {
    #[cfg(not(Py_GIL_DISABLED))]
    if items.len() >= LONG_LIST {
        return long_list(py, items);
    }
    let len = items.len() as isize;
    // SAFETY: each slot of the new list is given a reference. A list with gaps may be dropped.
    unsafe {
        let list = Bound::from_owned_ptr_or_err(py, ffi::PyList_New(len))?;
        for at in 0..len {
            let item = items.next().expect("the length is exact").to_python(py)?;
            ffi::PyList_SET_ITEM(list.as_ptr(), at, item.into_ptr());
        }
        Ok(list)
    }
}

/// `PyList_New` would clear the list's memory, and so take a fault for each new page.
#[cfg(not(Py_GIL_DISABLED))]
#[inline]
fn long_list<'py>(py: Python<'py>, items: impl ExactSizeIterator<Item: ToPython>) -> Object<'py> {
    let len = items.len();
    // SAFETY: an empty list has no memory of its own, and frees this with `PyMem_Free`. Its size
    // covers only the slots that have a reference, and nothing else knows of it yet.
    unsafe {
        let list = Bound::from_owned_ptr_or_err(py, ffi::PyList_New(0))?;
        let fields = list.as_ptr().cast::<ffi::PyListObject>();
        let slots: *mut *mut ffi::PyObject =
            ffi::PyMem_Malloc(len.saturating_mul(size_of::<usize>())).cast();
        if slots.is_null() {
            return Err(raise(bytefold_core::Error::OutOfMemory));
        }
        bytefold_core::populate(slots, len);
        let mut filled = 0;
        let result = items.take(len).try_for_each(|item| {
            slots.add(filled).write(item.to_python(py)?.into_ptr());
            filled += 1;
            Ok(())
        });
        ((*fields).ob_item, (*fields).allocated) = (slots, len as isize);
        (*fields).ob_base.ob_size = filled as isize;
        result.map(|()| list)
    }
}

pub fn dict<'py>(
    py: Python<'py>,
    items: impl IntoIterator<Item = (impl ToPython, impl ToPython)>,
) -> Object<'py> {
    // SAFETY: this gives a new reference, or null with an exception set.
    let dict = unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyDict_New())? };
    for (key, value) in items {
        dict.set_item(key.to_python(py)?, value.to_python(py)?)?;
    }
    Ok(dict)
}

pub fn collect<T>(mut items: impl Iterator<Item = PyResult<T>>) -> PyResult<Vec<T>> {
    let mut failure = None;
    // This hides the length, since PyO3 can only print an error that it meets in asking for one.
    let next = || items.next()?.map_err(|error| failure = Some(error)).ok();
    let all = headroom::collect(std::iter::from_fn(next));
    failure.map_or_else(|| all.map_err(raise), Err)
}

/// The items of any iterable.
pub fn extract<'py, T: FromPyObjectOwned<'py>>(items: &Bound<'py, PyAny>) -> PyResult<Vec<T>> {
    collect(items.try_iter()?.map(|item| item?.extract().map_err(Into::into)))
}
