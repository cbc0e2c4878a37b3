"""Tokenizers on the Hugging Face Hub, through its own client: its cache, token and offline mode."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, NamedTuple

from bytefold.errors import BytefoldError, DownloadError, LoadError
from bytefold.registry import finding
from bytefold.registry.closed_models import FILE_ENDINGS

_ADDRESS = r"(\w[\w.-]*/\w[\w.-]*)(?:@([\w./-]+))?(?::([\w.-]+(?:/\w[\w.-]*)*))?"


class Address(NamedTuple):
    repository: str
    revision: str | None
    file: str | None

    def __str__(self) -> str:
        revision, file = (
            f"{mark}{part}" if part else "" for mark, part in zip("@:", self[1:], strict=True)
        )
        return self.repository + revision + file


def parse(source: str, revision: str | None) -> Address | None:
    """`None` also for what looks like a mistyped path, whose name should not leave the machine."""
    found = re.fullmatch(_ADDRESS, source, re.ASCII)
    if not found or found[1].endswith(FILE_ENDINGS):
        return None
    if not all(map(_stays_inside, filter(None, found.groups()))):
        return None
    if revision and not _stays_inside(revision):
        raise LoadError(f"{revision!r} is not a revision; give a branch, a tag or a commit")
    if revision and found[2] and revision != found[2]:
        raise LoadError(f"{source} has another revision than {revision}; give only one")
    return Address(found[1], revision or found[2], found[3])


def _stays_inside(name: str) -> bool:
    """The client makes paths in its cache from these names."""
    return not re.search(r"[\\:]", name) and all(part.strip(".") for part in name.split("/"))


def download(address: Address, files: list[str] | None = None) -> Path:
    """The file, or a folder that has the tokenizer's files. Weights are never fetched.

    With `files`, it is a folder that has those of them that exist.
    """
    from huggingface_hub import errors

    from bytefold.registry.download import is_offline

    try:
        return _download(address, files, is_offline())
    except (OSError, ValueError, errors.EntryNotFoundError) as error:
        raise _explained(error, address) from None
    except Exception as error:
        # The client's HTTP library changes between its releases, and has its own errors.
        if not type(error).__module__.startswith("http"):
            raise
        raise _explained(error, address) from None


def _download(address: Address, files: list[str] | None, offline: bool) -> Path:
    from huggingface_hub import errors, hf_hub_download, snapshot_download
    from tqdm.auto import tqdm

    class Quiet(tqdm):  # type: ignore[type-arg]
        """Or the client draws a bar at every load, even when it has all the files."""

        def __init__(self, *arguments: Any, **options: Any) -> None:
            options["disable"] = True
            super().__init__(*arguments, **options)

    def one(file: str) -> Path:
        repository, revision, _ = address
        return Path(hf_hub_download(repository, file, revision=revision, local_files_only=offline))

    def all_of(patterns: list[str]) -> Path:
        repository, revision, _ = address
        return Path(
            snapshot_download(
                repository,
                revision=revision,
                allow_patterns=patterns,
                local_files_only=offline,
                tqdm_class=Quiet,
            )
        )

    if files:
        return all_of(files)
    if address.file:
        path = one(address.file)
        if path.name in finding.NEED_COMPANIONS:
            all_of(
                [str(Path(address.file).with_name(name).as_posix()) for name in finding.COMPANIONS]
            )
        return path
    try:
        return one(finding.MAIN_FILES[0])
    except errors.EntryNotFoundError as error:
        # Another file that happens to be in the cache can give other ids.
        if _status(error) != 404 and not _cache_knows_what_is_missing(address):
            raise
        return all_of([*finding.MAIN_FILES, *finding.COMPANIONS])


def _cache_knows_what_is_missing(address: Address) -> bool:
    """The client notes a file that the Hub lacks. Its newer releases keep the list of files too,
    and then refuse a snapshot that is not whole."""
    import huggingface_hub as client

    repository, revision, _ = address
    if client.try_to_load_from_cache(repository, finding.MAIN_FILES[0], revision=revision):
        return True
    try:
        return bool(client.get_cached_repo_tree(repository, revision=revision))
    except Exception:  # Older releases have neither the function nor its error.
        return False


def _status(error: BaseException) -> int | None:
    responses = (getattr(each, "response", None) for each in (error, error.__cause__))
    return next((int(each.status_code) for each in responses if each is not None), None)


def _explained(error: Exception, address: Address) -> BytefoldError:
    from huggingface_hub import constants, errors

    from bytefold.registry.download import is_offline

    repository = address.repository
    log_in = "run `hf auth login` or set HF_TOKEN"
    if isinstance(error, errors.GatedRepoError):
        return DownloadError(
            f"{repository} is gated. Ask for access at https://huggingface.co/{repository}, "
            f"then {log_in}."
        )
    if isinstance(error, errors.RepositoryNotFoundError):
        return LoadError(
            f"{repository} is neither a path nor a model on the Hugging Face Hub. "
            f"Check the name; if the model is private, {log_in}."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return LoadError(f"{repository} has no revision {address.revision}")
    if is_offline() or constants.HF_HUB_OFFLINE:
        return DownloadError(
            f"{address} is not a path, nor in the Hub's cache, and downloads are turned off. Run "
            f"`bytefold fetch {address} -o FOLDER` where there is a network, and load the copy."
        )
    if isinstance(error, errors.EntryNotFoundError) and not isinstance(error, OSError):
        return LoadError(f"{repository} has no file {address.file}")
    cause, status = error.__cause__ or error, _status(error)
    if status == 404:
        parts = [part for part, given in address._asdict().items() if given]
        return LoadError(
            f"{address} is neither a path nor on the Hugging Face Hub; "
            f"check the name of the {' and the '.join(parts)}"
        )
    why = f"HTTP {status}" if status else str(cause).strip().partition("\n")[0][:120]
    return DownloadError(
        f"{address} is not a path, and the Hugging Face Hub did not give it ({why}). "
        f"Check the name and the network; if the model is private or gated, {log_in}."
    )
