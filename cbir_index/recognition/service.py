"""`teach`, `forget`, `examples` and `recognize`."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from cbir_index.arguments import as_list
from cbir_index.errors import CbirError, ImageError, NotFoundError, UsageError
from cbir_index.media.source import ImageSource, absolute
from cbir_index.progress import reporting
from cbir_index.recognition import findings, options, upkeep
from cbir_index.recognition.examples import storage
from cbir_index.recognition.examples.reading import read_folder, read_images
from cbir_index.recognition.examples.storage import ExampleKey, StoredExample
from cbir_index.recognition.method import RecognitionMethod, choose_method
from cbir_index.recognition.options import KINDS, RecognitionOptions
from cbir_index.recognition.results import Recognition, TaughtExample, TeachReport
from cbir_index.recognition.supervision import OutdatedError, known_labels, supervision
from cbir_index.records import Box
from cbir_index.reports import Skipped
from cbir_index.store.state.erasing import erase_label
from cbir_index.store.store import Store
from cbir_index.workers.pools import thread_map

if TYPE_CHECKING:
    from cbir_index.recognition.training import Recognizer


class Teaching:
    """Adds and drops a collection's examples, and recognizes images by them."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._last_recognizer: tuple[object, Recognizer] | None = None

    def teach(
        self,
        kind: str,
        label: str,
        images: Sequence[ImageSource],
        box: Box | Sequence[Box] | None,
        mask: ImageSource | None,
        defer: bool,
    ) -> TeachReport:
        return self._add(
            read_images(kind, label, images, box, mask, self._store.progress), [], defer
        )

    def teach_folder(self, kind: str, folder: str, defer: bool) -> TeachReport:
        return self._add(
            *read_folder(kind, folder, self._store.folder, self._store.progress), defer
        )

    def examples(self, label: str | None, kind: str | None) -> list[TaughtExample]:
        if kind is not None:
            options.check_choice("kind", kind, KINDS)
        taught = [each for each in storage.shown(self._store) if kind in (None, each.kind)]
        if label is None:
            return taught
        label = options.known_label(label, {each.label for each in taught})
        return [each for each in taught if each.label == label]

    def example_picture(self, example: int | str) -> bytes:
        return storage.one(self._store, options.check_example_id(example)).png

    def forget(
        self, label: str | None, kind: str | None, ids: Sequence[int | str], defer: bool
    ) -> TeachReport:
        """Erase a label's examples, or only those with these ids."""
        if label is None and not ids:
            raise UsageError("give a label, or an example's id as `example=`")
        wanted = set(map(options.check_example_id, ids))
        taught = {each.id for each in self.examples(label, kind)}
        if unknown := wanted - taught:
            of = f" of {label}" if label else f" of {kind}s" if kind else ""
            raise NotFoundError(
                f"no example{of} has the id {min(unknown)}; list them with `cbir examples`"
            )
        removed = storage.remove(self._store, sorted(wanted or taught))
        self._drop_derived(removed)
        if not known_labels(self._store):
            upkeep.drop_features(self._store)
        self._store.scrub()
        notices = [] if defer else upkeep.update_features(self._store)
        return TeachReport(removed=len(removed), notices=notices)

    def take(self, example: int | str) -> StoredExample:
        taken = storage.one(self._store, options.check_example_id(example))
        self.forget(None, None, [example], defer=True)
        return taken

    def restore(self, example: StoredExample) -> TeachReport:
        return self._add([example], [], defer=True)

    def recognize(
        self, images: ImageSource | Sequence[ImageSource], given: RecognitionOptions
    ) -> Recognition | list[Recognition]:
        from cbir_index.recognition.recognizing import recognize_image

        if unknown := given.keys() - RecognitionOptions.__optional_keys__:
            raise TypeError(f"recognize() got an unexpected keyword argument {min(unknown)!r}")
        overlay, skip, sources = given.get("overlay"), given.get("skip"), as_list(images)
        work = partial(
            recognize_image,
            grid=options.check_grid(given.get("grid")),
            min_probability=options.check_probability(given.get("min_probability")),
            overlay_folder=None if overlay is None else absolute(overlay),
            recognizer=self._recognizer(choose_method(self._store.manifest().models, given)),
        )
        if len(sources) == 1 and sources[0] is images:
            return work(sources[0])

        def attempt(image: ImageSource) -> Recognition | None:
            try:
                return work(image)
            except ImageError as error:
                if skip is None:
                    raise
                skip(error)
                return None

        results = thread_map(attempt, sources)
        return [
            *filter(None, reporting(results, "Recognizing", len(sources), self._store.progress))
        ]

    def update_findings(self) -> list[str]:
        notices = upkeep.update_features(self._store)
        upkeep.update_findings(self._store)
        return notices

    def _add(
        self, new: Sequence[StoredExample], skipped: list[Skipped], defer: bool
    ) -> TeachReport:
        self._store.create()
        added, replaced = storage.add(self._store, new)
        if replaced:
            self._drop_derived([old for old, _ in replaced])
        moves = Counter((old.label, label) for old, label in replaced)
        notices = [
            f"{label} replaces {old} in {count} region{'s' * (count > 1)}"
            for (old, label), count in moves.items()
        ]
        notices += [] if defer else upkeep.update_features(self._store)
        return TeachReport(added, len(new) - added, 0, skipped, notices, len(replaced))

    def _recognizer(self, method: RecognitionMethod) -> "Recognizer":
        from cbir_index.recognition.training import train

        while known_labels(self._store):  # Another process may forget examples meanwhile.
            taught, last = supervision(self._store), self._last_recognizer
            key = method, taught, self._store.manifest().generation
            with suppress(OutdatedError):
                if last is None or last[0] != key:
                    last = self._last_recognizer = key, train(self._store, method, taught.marks)
                return last[1]
        raise NotFoundError("nothing has been taught; start with `cbir teach`")

    def _drop_derived(self, removed: Sequence[ExampleKey]) -> None:
        """Drop all that was computed from these examples, and the labels that they leave empty."""
        store = self._store
        with store.cache.writing() as transaction:
            hashes, kinds = [[e.example_hash] for e in removed], {(each.kind,) for each in removed}
            transaction.executemany("DELETE FROM lessons WHERE example_hash = ?", hashes)
            transaction.executemany("DELETE FROM recognizers WHERE kind = ?", kinds)
        left = {(each.kind, each.label) for each in storage.listed(store)}
        for kind, label in {(each.kind, each.label) for each in removed} - left:
            findings.remove(store, kind, label)
            if not any((other, label) in left for other in KINDS):
                erase_label(store.state, partial(_asks_for, label))


def _asks_for(label: str, wanted: str) -> bool:
    with suppress(CbirError):
        return options.parse_wanted(wanted, {label})[0] == label
    return False
