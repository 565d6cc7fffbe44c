"""After any mix of changes, `paper` agrees with a plain model held in memory."""

import io
import itertools
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

import literal
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from cbir_index import Collection
from tools.samples.drawing import SCENES, draw

contents = st.integers(0, 11)
names = st.sampled_from([f"{folder}/{stem}.png" for folder in "ab" for stem in "pqrs"])


@cache
def picture(content):
    buffer = io.BytesIO()
    draw(list(SCENES)[content % 6], content, (90, 60)).save(buffer, "PNG")
    return buffer.getvalue(), literal.describe(buffer.getvalue())


class Library(RuleBasedStateMachine):
    @initialize(first=st.dictionaries(names, contents, min_size=3))
    def start(self, first):
        self.root = Path(tempfile.mkdtemp()).resolve()
        self.collection, self.clock = Collection(self.root / ".cbir"), itertools.count(1)
        self.files, self.searches = {}, []
        for name, content in {"kept/always.png": 12, **first}.items():
            self.add_or_edit(name, content)
        self.index()

    def teardown(self):
        if hasattr(self, "root"):
            self.search(13, 20, record=False)
            self.sql_agrees()
            shutil.rmtree(self.root)

    @rule(name=names, content=contents)
    def add_or_edit(self, name, content):
        (path := self.root / name).parent.mkdir(exist_ok=True)
        path.write_bytes(picture(content)[0])
        os.utime(path, (0, next(self.clock)))
        self.files[str(path)] = content

    @rule(name=names, target_name=names)
    def move(self, name, target_name):
        if (path := self.root / name).exists():
            (target := self.root / target_name).parent.mkdir(exist_ok=True)
            self.files[str(path.rename(target))] = self.files.pop(str(path))

    @rule(name=names)
    def delete(self, name):
        (self.root / name).unlink(missing_ok=True)
        self.files.pop(str(self.root / name), None)

    @rule()
    def index(self):
        self.collection.index(self.root)
        self.indexed = dict(self.files)

    @rule()
    def reopen(self):
        self.collection = Collection(self.collection.path)

    def counts(self, content):
        selected = sum(
            content in {shown[rank] for rank in marks} for _, shown, marks in self.searches
        )
        return selected, sum(content in shown for _, shown, _ in self.searches)

    @rule(content=contents, k=st.integers(1, 6), record=st.just(True))
    def search(self, content, k, record):
        def rate(path):
            selected, retrieved = self.counts(self.indexed[path])
            return selected / max(retrieved, 1)

        images = {path: picture(each)[1] for path, each in self.indexed.items()}
        expected = literal.paper_order(picture(content)[1], images, rate, k)
        result = self.collection.search(picture(content)[0], k, method="paper", record=record)
        shown = [self.indexed[hit.path] for hit in result.hits]
        assert shown == [self.indexed[each[0]] for each in expected]
        assert [hit.selection_rate for hit in result.hits] == [each[3] for each in expected]
        assert [hit.color_distance for hit in result.hits] == pytest.approx(
            [each[2] for each in expected]
        )
        if record and shown:
            self.searches.append((result.search_id, shown, set()))

    @precondition(lambda self: self.searches)
    @rule(
        which=st.integers(0, 9),
        place=st.integers(0, 5),
        action=st.sampled_from(["select"] * 3 + ["undo", "reject"]),
    )
    def mark(self, which, place, action):
        search_id, shown, marks = self.searches[which % len(self.searches)]
        place %= len(shown)
        method = self.collection.reject if action == "reject" else self.collection.select
        method(search_id, place + 1, undo=action == "undo")
        (marks.add if action == "select" else marks.discard)(place)

    @rule()
    def sql_agrees(self):
        rows = self.collection.sql("from selection_rates")
        assert len(rows) == len(self.indexed)
        assert {row["path"]: (row["selected"], row["retrieved"]) for row in rows} == {
            path: self.counts(content) for path, content in self.indexed.items()
        }


TestLibrary = Library.TestCase
TestLibrary.settings = settings(max_examples=12, stateful_step_count=30)
