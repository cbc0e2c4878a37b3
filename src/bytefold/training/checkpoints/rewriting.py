"""Writes a model to a new folder, with other rows in the tensors that have one for each token."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from bytefold._util.files import new_folder
from bytefold.errors import BytefoldError, InputError, LoadError, SaveError
from bytefold.training.checkpoints import configs, safetensors
from bytefold.training.checkpoints import tensors as roles
from bytefold.training.checkpoints.checkpoint import CONFIG, Checkpoint
from bytefold.training.checkpoints.new_rows import NewRows
from bytefold.training.checkpoints.remapping import Remapping
from bytefold.training.checkpoints.safetensors import Tensor
from bytefold.training.checkpoints.vocabularies import Vocabulary, own_vocabulary

_CHUNK = 8 << 20
_GENERATION_CONFIG = "generation_config.json"


def refuse_taken(output: str | os.PathLike[str]) -> None:
    path = Path(output)
    with _writing(output):
        if os.path.lexists(path) and (not path.is_dir() or any(path.iterdir())):
            raise SaveError(
                f"{path} is there already, and a model is never replaced; name a new folder"
            )


@contextlib.contextmanager
def _writing(output: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except BytefoldError:
        raise
    except OSError as error:
        raise SaveError(f"cannot write {os.fspath(output)}: {error.strerror}") from None


class Model:
    """A checkpoint, and the tokenizer that it was trained with."""

    def __init__(self, checkpoint: str | os.PathLike[str], old: Vocabulary) -> None:
        self.checkpoint, self.old = Checkpoint(checkpoint), old
        self.tensors = roles.by_token(self.checkpoint)
        self.tensor_names = [tensor.name for tensor in self.tensors]
        self.rows = self.tensors[0].shape[0]
        self.own = own_vocabulary(self.checkpoint)
        self._refuse_misfit()

    def _refuse_misfit(self) -> None:
        name, old = self.checkpoint.name, self.old.tokenizer
        if self.own and (change := self.own.first_change(self.old)):
            raise InputError(
                f"the tokenizer of {name} and {old.name} disagree: {change}. "
                "Start from the model's own tokenizer."
            )
        # Some published models lack a row for an added token or two. Those get one as well.
        if any(id >= self.rows for id in self.old.tokens.keys() - self.old.added.keys()):
            raise InputError(
                f"{old.name} has {old.vocab_size:,} ids, but {name} has only {self.rows:,} rows. "
                "Start from the model's own tokenizer."
            )
        if not self.checkpoint.index_file and "-of-" in (file := self.tensors[0].file):
            raise LoadError(
                f"{file} is one shard of several; put it beside the others and the index"
            )


class Rewrite:
    """All that can be refused is refused before anything is written."""

    def __init__(
        self,
        model: Model,
        sources: list[int | None],
        pieces: Callable[[int], list[int]],
        tokenizer_files: dict[str, bytes],
        remapping: Remapping | None = None,
        stale: Sequence[str] = (),
    ) -> None:
        """`sources` has the old row for each new one. A row with none starts from its `pieces`.
        Files that match a pattern in `stale` are left out."""
        self.model, self.sources, self._pieces = model, sources, pieces
        self._checkpoint = opened = model.checkpoint
        self._resized = {tensor.name: self._with_new_rows(tensor) for tensor in model.tensors}
        self._settings = tokenizer_files | self._model_settings(remapping)
        written = {*self._settings, *opened.headers}
        self._copied, self.left_out = configs.sort_out(opened, written, stale)

    def write(self, output: str | os.PathLike[str], seed: int | None = None) -> None:
        """With a seed, the rows without a source are random."""
        store = self._checkpoint.store
        with _writing(output), new_folder(Path(output)) as folder:
            for name, content in self._settings.items():
                _write(folder / name, [content])
            for name in (*self._copied, *self._checkpoint.headers):
                store.file(name)  # From the Hub, in one go and into its cache.
                if name in {tensor.file for tensor in self.model.tensors}:
                    _write(folder / name, self._new_file(name, seed))
                else:
                    _write(folder / name, self._bytes(name, 0, store.size(name)))

    def _with_new_rows(self, tensor: Tensor) -> Tensor:
        shape, rows = list(tensor.shape), len(self.sources)
        shape[safetensors.token_axis(tensor)] = rows
        return tensor._replace(shape=tuple(shape), size=safetensors.row_size(tensor) * rows)

    def _model_settings(self, remapping: Remapping | None) -> dict[str, bytes]:
        opened, tensors, files = self._checkpoint, self.model.tensors, {}
        before, after = self.model.rows, len(self.sources)
        if CONFIG in opened.names:
            files[CONFIG] = configs.config(opened, before, after)
        if remapping:
            if _GENERATION_CONFIG in opened.names:
                files[_GENERATION_CONFIG] = opened.json(_GENERATION_CONFIG)
            files = {name: remapping.applied(files[name], opened.shown(name)) for name in files}
        if opened.index_file:
            size = (after - before) * sum(map(safetensors.row_size, tensors))
            values = (after - before) * sum(math.prod(each.shape) // before for each in tensors)
            files[opened.index_file] = configs.index(opened, size, values)
        return {name: configs.to_file(content) for name, content in files.items()}

    def _new_file(self, file: str, seed: int | None) -> Iterator[bytes]:
        tensors, metadata = self._checkpoint.headers[file]
        # With the widest types first, each tensor is aligned whatever the lengths before it.
        tensors = sorted(tensors, key=lambda tensor: -safetensors.bits(tensor.dtype))
        yield safetensors.write(
            (self._resized.get(tensor.name, tensor) for tensor in tensors), metadata
        )
        for tensor in tensors:
            if tensor.name in self._resized:
                yield from self._new_tensor(tensor, seed)
            else:
                yield from self._bytes(file, tensor.start, tensor.size)

    def _new_tensor(self, tensor: Tensor, seed: int | None) -> Iterator[bytes]:
        trained = min(self.model.rows, self.model.old.tokenizer.vocab_size)
        rows = NewRows(self._checkpoint.store, tensor, trained, seed or 0)
        size = safetensors.row_size(tensor)
        shifts = [None if old is None else old - new for new, old in enumerate(self.sources)]
        for shift, run in groupby(range(len(shifts)), shifts.__getitem__):
            if shift is None:
                for id in run:
                    yield rows.mean(self._pieces(id)) if seed is None else rows.random()
            else:
                first, *others = run
                start = tensor.start + (first + shift) * size
                yield from self._bytes(tensor.file, start, (1 + len(others)) * size)

    def _bytes(self, file: str, start: int, size: int) -> Iterator[bytes]:
        for done in range(0, size, _CHUNK):
            yield self._checkpoint.store.read(file, start + done, min(_CHUNK, size - done))


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())  # Or a crash could leave the folder's name without its bytes.
