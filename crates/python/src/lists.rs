//! A model's arrays as transformers gives them without tensors: a list for each row.

use crate::ids::{Ints, SHARES_INTS};
use crate::objects::{self, Object, ToPython};
use bytefold_core::{Arrays, Column};
use pyo3::prelude::*;
use pyo3::types::PyList;
use std::sync::Mutex;

/// The offsets of tokens that start before the one and are shorter than the other share a tuple.
const SHARED_STARTS: usize = 2048;
const SHARED_LENGTHS: usize = 16;

static TUPLES: Mutex<Vec<Option<Py<PyAny>>>> = Mutex::new(Vec::new());

/// The last column must have the rows' lengths.
pub fn columns<'py>(
    py: Python<'py>,
    Arrays { rows, width, values, ends }: &Arrays,
    columns: &[Column],
    ints: &Ints,
) -> Object<'py> {
    let (lengths, mut start) = (&values[values.len() - rows..], 0);
    let column = |(&column, &end): (&Column, &usize)| {
        let mut rest = &values[std::mem::replace(&mut start, end)..end];
        if matches!(column, Column::Length | Column::OverflowToSampleMapping) {
            return objects::list(py, rest.iter().map(|&value| value as usize));
        }
        let next_row = |&length: &i64| {
            let own;
            (own, rest) = rest.split_at(width.unwrap_or(length as usize) * column.values_a_token());
            py.check_signals().and_then(|()| row(py, column, own, ints))
        };
        objects::list(py, lengths.iter().map(next_row))
    };
    objects::list(py, columns.iter().zip(ends).map(column))
}

fn row<'py>(py: Python<'py>, column: Column, values: &[i64], ints: &Ints) -> Object<'py> {
    match (column, values) {
        (Column::InputIds, _) => ints.list(py, values),
        (Column::OffsetMapping, _) => offsets(py, values.as_chunks().0),
        (Column::WordIds | Column::SequenceIds, _) => {
            objects::list(py, values.iter().map(|&value| usize::try_from(value).ok()))
        }
        (_, [first, ..]) if values.iter().fold(true, |same, value| same & (value == first)) => {
            let one = ints.list(py, &values[..1])?;
            Ok(one.cast::<PyList>()?.as_sequence().repeat(values.len())?.into_any())
        }
        _ => ints.list(py, values),
    }
}

/// Making a tuple for each token would take longer than finding its offsets.
fn offsets<'py>(py: Python<'py>, pairs: &[[i64; 2]]) -> Object<'py> {
    let pairs = pairs.iter().map(|&[start, end]| (start as usize, end as usize));
    // It never waits: making a tuple can start the garbage collector, and so run any Python code.
    let Some(Ok(mut tuples)) = SHARES_INTS.then(|| TUPLES.try_lock()) else {
        return objects::list(py, pairs);
    };
    tuples.resize_with(SHARED_STARTS * SHARED_LENGTHS, || None);
    let tuple = |(start, end): (usize, usize)| {
        let len = end.wrapping_sub(start);
        if start >= SHARED_STARTS || len >= SHARED_LENGTHS {
            return (start, end).to_python(py);
        }
        match &mut tuples[start * SHARED_LENGTHS + len] {
            Some(tuple) => Ok(tuple.bind(py).clone()),
            empty => Ok(empty.insert((start, end).to_python(py)?.unbind()).bind(py).clone()),
        }
    };
    objects::list(py, pairs.map(tuple))
}
