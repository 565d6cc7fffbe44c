"""The publishers' files: from a local folder, the user's Hugging Face cache, or the hub itself."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cbir_index.errors import ModelError
from cbir_index.extractors.models.extra import gist, require
from cbir_index.extractors.models.recipes import Published
from cbir_index.progress import Progress

_MEGABYTE = 1_000_000


@contextmanager
def fetched(files: Sequence[Published], folder: Path, progress: Progress) -> Iterator[list[Path]]:
    """Where the files are, with their checksums right. Downloads in `folder` last until used."""
    paths = [_held_by_user(file) for file in files]
    wanted = [file for file, path in zip(files, paths, strict=True) if path is None]
    total, left, announced = sum(file.size for file in wanted), _left(wanted, folder), False

    def report() -> None:
        nonlocal announced
        if not announced:
            announced = True
            logging.getLogger("cbir_index").warning(
                "Downloading %s of %s, once, into %s", _size(left), files[0].repository, folder
            )
        done = total - _left(wanted, folder)
        progress("Downloading the model, MB", done // _MEGABYTE, total // _MEGABYTE)

    for file in wanted:
        _download(file, _partial(file, folder), report)
    yield [path or _partial(file, folder) for file, path in zip(files, paths, strict=True)]
    for file in files:
        _partial(file, folder).unlink(missing_ok=True)


def bytes_left(files: Sequence[Published], folder: Path) -> int:
    if os.environ.get("CBIR_MODEL_DIR"):
        return 0
    return _left([file for file in files if not _in_hub_cache(file)], folder)


def _left(files: Sequence[Published], folder: Path) -> int:
    return sum(max(0, file.size - _length(_partial(file, folder))) for file in files)


def _partial(file: Published, folder: Path) -> Path:
    return folder / f"{file.sha256[:12]}.download"


def _length(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _held_by_user(file: Published) -> Path | None:
    if not (folder := os.environ.get("CBIR_MODEL_DIR")):
        kept = _in_hub_cache(file)
        return kept if kept and _is_published(kept, file) else None
    path = Path(folder).expanduser() / file.repository / file.name
    fix = f"save {_address(file)} there, or unset CBIR_MODEL_DIR"
    try:
        if not _is_published(path, file):
            raise ModelError(f"{path} has the wrong checksum; {fix}")
    except OSError as error:
        raise ModelError(f"cannot read {path} ({error.strerror}); {fix}") from error
    return path


def _in_hub_cache(file: Published) -> Path | None:
    hub = require("huggingface_hub")
    kept = hub.try_to_load_from_cache(file.repository, file.name, revision=file.commit)
    return Path(kept) if isinstance(kept, str) else None


def _download(file: Published, path: Path, report: Callable[[], None]) -> None:
    """Fetch the rest of a file. The hub's own download would start afresh in each process."""
    fix = f"or save {_address(file)} as $CBIR_MODEL_DIR/{file.repository}/{file.name}"
    http, offline = require("httpx2"), require("huggingface_hub.errors").OfflineModeIsEnabled
    # The last three come from a proxy whose address or kind the client cannot use.
    failures = http.HTTPError, offline, http.InvalidURL, ValueError, ImportError
    while (reached := _length(path)) < file.size:
        try:
            _append(file, path, report)
            break
        except failures as error:
            if _length(path) <= reached:  # A connection is tried again only while that gains.
                raise ModelError(
                    f"cannot download the model {file.repository}, {_size(file.size)} "
                    f"({gist(error)}); check the connection and any proxy, "
                    f"and run this again to resume, {fix}"
                ) from error
    if not _is_published(path, file):
        path.unlink()
        raise ModelError(
            f"the download of the model {file.repository} has the wrong checksum; "
            f"check any proxy or HF_ENDPOINT, {fix}"
        )


def _append(file: Published, path: Path, report: Callable[[], None]) -> None:
    hub, start = require("huggingface_hub"), _length(path)
    # It waits and asks again after a 429 or a 5xx. It sends only these headers, and so no token.
    with require("huggingface_hub.utils").http_stream_backoff(
        "GET",
        hub.hf_hub_url(file.repository, file.name, revision=file.commit),
        headers={"Accept-Encoding": "identity"} | ({"Range": f"bytes={start}-"} if start else {}),
        timeout=hub.constants.HF_HUB_DOWNLOAD_TIMEOUT,
        retry_on_exceptions=(),
    ) as response:
        response.raise_for_status()
        report()
        # A server that knows no ranges sends the whole file.
        with path.open("ab" if response.status_code == 206 else "wb") as output:
            for chunk in response.iter_bytes():
                output.write(chunk)
                report()


def _is_published(path: Path, file: Published) -> bool:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == file.sha256


def _size(count: int) -> str:
    megabytes = count / _MEGABYTE
    return f"{megabytes / 1000:.1f} GB" if megabytes >= 1000 else f"{max(megabytes, 1):.0f} MB"


def _address(file: Published) -> str:
    return f"https://huggingface.co/{file.repository}/resolve/{file.commit}/{file.name}"
