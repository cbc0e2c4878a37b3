//! `bytefold._core`: bindings only. `src/bytefold/_core.pyi` describes them.

mod array;
mod charset;
mod chunk;
mod decode;
mod encoder;
mod fast_path;
mod ids;
mod image;
mod inputs;
mod joined;
mod lists;
mod lossy;
mod objects;
mod running;
mod text;
mod train;

#[global_allocator]
static ALLOCATOR: bytefold_core::headroom::Allocator = bytefold_core::headroom::Allocator;

#[pyo3::pymodule(gil_used = false)]
mod _core {
    #[pymodule_export]
    use crate::array::Array;
    #[pymodule_export]
    use crate::charset::detect_encoding;
    #[pymodule_export]
    use crate::chunk::{Chunker, markdown_headings};
    #[pymodule_export]
    use crate::decode::{DecodeTable, Stream};
    #[pymodule_export]
    use crate::encoder::{Encoder, Matcher};
    #[pymodule_export]
    use crate::fast_path::FastPath;
    #[pymodule_export]
    use crate::ids::are_plain_ids;
    #[pymodule_export]
    use crate::image::Image;
    #[pymodule_export]
    use crate::inputs::Layout;
    #[pymodule_export]
    use crate::joined::{encode_joined, json_field};
    #[pymodule_export]
    use crate::lossy::{DecodeStream, LossyDecoder};
    #[pymodule_export]
    use crate::train::{BpeTrainer, Lattice, WordCounts};

    #[pymodule_export]
    const MAX_ID: u32 = bytefold_core::MAX_ID;
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &pyo3::Bound<pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        crate::running::print_no_backtrace_without_memory();
        Ok(())
    }
}
