"""`--move-to`, `--trash`, `--restore` and `--against`. No file may ever be lost."""

import errno
import io
import itertools
import json
import os
import shutil

import pytest
from faults import needs_links

from cbir_index.copies.cleanup import clearing
from cbir_index.copies.cleanup.quarantine import LOG, Quarantine
from cbir_index.copies.cleanup.safe_move import is_same_place, move
from cbir_index.errors import NotFoundError, UsageError
from tools.samples.copy_kinds import saved, scaled
from tools.samples.drawing import draw

SPARES = ["backup/photo.jpg", "sent/photo.jpg"]


@pytest.fixture
def stocked(shelf):
    image = shelf.photo(size=(160, 108))
    shelf.twin(SPARES[0])
    shelf.put(SPARES[1], saved(scaled(image, 0.75)))
    shelf.put("grey.jpg", saved(image.convert("L")))
    shelf.collection.index(shelf.folder)
    return shelf


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def contents(folder):
    files = (path for path in folder.rglob("*.jpg") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def statuses(moves):
    return [move.status for move in moves]


def test_spares_move_and_come_back(stocked, out):
    collection, before = stocked.collection, contents(stocked.folder)
    written = (stocked.folder / SPARES[0]).stat().st_mtime_ns
    assert statuses(collection.duplicates(move_to=out)) == ["planned"] * 2
    assert not out.exists()
    assert statuses(collection.duplicates(move_to=out, yes=True)) == ["moved"] * 2
    assert contents(out) == {name: before[name] for name in SPARES}
    assert sorted(contents(stocked.folder)) == ["grey.jpg", "photo.jpg"]
    assert (collection.info().images, collection.duplicates().notices) == (2, [])
    assert collection.duplicates(move_to=out, yes=True) == []

    (stocked.folder / "sent").rmdir()
    out = out.rename(out.with_name("renamed"))
    assert statuses(collection.duplicates(restore=out)) == ["restored"] * 2
    assert (contents(stocked.folder), os.listdir(out)) == (before, [LOG])
    assert (stocked.folder / SPARES[0]).stat().st_mtime_ns == written
    assert collection.info().images == 4
    assert collection.duplicates(restore=out) == []


@pytest.mark.parametrize(("answer", "moved"), [("y\n", 2), ("n\n", 0), ("", 0)])
def test_the_command_shows_the_plan_and_asks(stocked, out, cbir, monkeypatch, answer, moved):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    outcome = cbir("duplicates", "--move-to", out)
    assert all(f"{stocked.folder / name} → {out / name}" in outcome.err for name in SPARES)
    assert (len(contents(out)), outcome.status) == (moved, 0 if moved else 1)


def test_the_next_run_finishes_one_that_was_killed(stocked, out):
    Quarantine(str(out)).take(str(stocked.folder / SPARES[0]), str(out / SPARES[0]))
    moves = stocked.collection.duplicates(move_to=out, yes=True)
    assert (statuses(moves), moves.notices, stocked.collection.info().images) == (["moved"], [], 2)
    assert statuses(stocked.collection.duplicates(restore=out)) == ["restored"] * 2


def test_the_trash(stocked, cbir, monkeypatch):
    trashed = []
    monkeypatch.setattr("send2trash.send2trash", lambda x: trashed.append(x) or os.remove(x))
    moves = cbir("duplicates", "--trash", "--yes", "--format", "json").json
    assert [(x["path"], x["status"]) for x in moves] == [(x, "trashed") for x in trashed]
    assert sorted(map(stocked.name, trashed)) == SPARES
    assert stocked.collection.info().images == 2


def test_nothing_is_overwritten_either_way(stocked, out, cbir):
    def occupy(plan):
        (out / "backup").mkdir(parents=True)
        (out / SPARES[0]).write_bytes(b"someone's")
        return True

    stocked.collection.duplicates(move_to=out, yes=occupy)
    stocked.put(SPARES[1], b"a newcomer")
    outcome = cbir("duplicates", "--restore", out)
    assert outcome.status == 1 and "another file is in its place" in outcome.err
    assert sorted(contents(out)) == SPARES and contents(out)[SPARES[0]] == b"someone's"
    now = contents(stocked.folder)
    assert (now[SPARES[0]], now[SPARES[1]]) == (now["photo.jpg"], b"a newcomer")


def spoil(path):
    status = path.stat()
    path.write_bytes(path.read_bytes()[:-9] + bytes(9))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def link_to_the_spare(folder):
    (folder / "photo.jpg").unlink()
    (folder / "photo.jpg").symlink_to(folder / SPARES[0])


def make_one_folder(folder):
    shutil.rmtree(folder / "backup")
    (folder / "backup").symlink_to(folder)


@pytest.mark.parametrize(
    "meddle",
    [
        lambda folder: (folder / "photo.jpg").unlink(),
        lambda folder: spoil(folder / "photo.jpg"),
        lambda folder: spoil(folder / SPARES[0]),
        lambda folder: (folder / "backup/photo.xmp").write_text("five stars"),
        pytest.param(link_to_the_spare, marks=needs_links),
        pytest.param(make_one_folder, marks=needs_links),
    ],
)
def test_both_files_are_checked_again_before_a_move(stocked, out, meddle):
    moves = stocked.collection.duplicates(move_to=out, yes=lambda _: [meddle(stocked.folder)])
    assert {stocked.name(x.path): x.status for x in moves}[SPARES[0]] == "left"
    assert (stocked.folder / SPARES[0]).exists()


def test_a_spare_comes_back_if_the_kept_file_goes_with_it(stocked, out, monkeypatch):
    take = clearing.Quarantine.take
    vanish = (stocked.folder / "photo.jpg").unlink
    monkeypatch.setattr(clearing.Quarantine, "take", lambda *x: (take(*x), vanish()))
    assert statuses(stocked.collection.duplicates(move_to=out, yes=True)) == ["left"] * 2
    assert contents(out) == {} and set(SPARES) < contents(stocked.folder).keys()


def test_folders_that_will_not_do(stocked, out):
    for folder in (
        stocked.folder / "spares",
        stocked.folder / "photo.jpg",
        stocked.collection.path,
    ):
        with pytest.raises(UsageError):
            stocked.collection.duplicates(move_to=folder, yes=True)
    with pytest.raises(NotFoundError, match=LOG):
        stocked.collection.duplicates(restore=stocked.folder)


class Killed(BaseException):
    pass


def as_drives(patch, kind, out):
    """Hard links as a memory card refuses them, or as two drives do."""
    link = os.link

    def refusing(source, target):
        if kind == "no links":
            raise OSError(errno.EPERM, "no links")
        if kind == "two drives" and source.startswith(str(out)) != target.startswith(str(out)):
            raise OSError(errno.EXDEV, "another drive")
        link(source, target)

    patch.setattr(os, "link", refusing)


def failing_from(patch, step, failure):
    """After a kill no later call has any effect, so nothing can clean up. A fault comes once."""
    calls = itertools.count()

    def guard(real):
        def call(*arguments, **options):
            number = next(calls)
            if number == step or (number > step and failure is Killed):
                raise failure()
            return real(*arguments, **options)

        return call

    for name in ("link", "rename", "remove", "fsync", "mkdir", "utime"):
        patch.setattr(os, name, guard(getattr(os, name)))
    return calls


@pytest.mark.parametrize("failure", [Killed, OSError])
@pytest.mark.parametrize("drives", ["one drive", "two drives", "no links"])
@pytest.mark.parametrize("restoring", [False, True])
def test_a_kill_or_a_fault_at_any_step_loses_nothing(
    tmp_path, monkeypatch, failure, drives, restoring
):
    for step in itertools.count():
        (home := tmp_path / f"home-{step}").mkdir()
        (path := home / "a.jpg").write_bytes(b"the only one")
        quarantine = Quarantine(str(out := tmp_path / f"out-{step}"))
        with monkeypatch.context() as patch:
            as_drives(patch, drives, out)
            if restoring:
                quarantine.take(str(path), str(out / "in/a.jpg"))
            calls = failing_from(patch, step, failure)
            try:
                list(quarantine.restore()) if restoring else quarantine.take(
                    str(path), str(out / "in/a.jpg")
                )
            except failure:
                assert set(contents(home).values()) | set(contents(out).values()) == {
                    b"the only one"
                }
        if (out / LOG).exists():
            assert set(statuses(quarantine.restore())) <= {"restored"}
        assert (contents(home), contents(out)) == ({"a.jpg": b"the only one"}, {})
        if next(calls) <= step:
            break
    assert step >= 3


@pytest.mark.parametrize("drives", ["one drive", "two drives", "no links"])
def test_a_move_refuses_a_taken_name(tmp_path, out, monkeypatch, drives):
    out.mkdir()
    (tmp_path / "a.jpg").write_bytes(b"one")
    (out / "a.jpg").write_bytes(b"other")
    as_drives(monkeypatch, drives, out)
    with pytest.raises(FileExistsError):
        move(str(tmp_path / "a.jpg"), str(out / "a.jpg"))
    assert contents(tmp_path) == {"a.jpg": b"one", "out/a.jpg": b"other"}
    assert not is_same_place(str(tmp_path / "a.jpg"), str(out / "a.jpg"))


def test_a_damaged_log_moves_nothing_that_it_should_not(tmp_path, out):
    quarantine, drive = Quarantine(str(out)), tmp_path.anchor
    for name in ("a.jpg", "b.jpg", "c.jpg"):
        (tmp_path / name).write_bytes(name.encode())
    quarantine.take(str(tmp_path / "a.jpg"), str(out / "a.jpg"))
    lines = [
        {"name": "../c.jpg", "origin": str(tmp_path / "taken.jpg"), "drive": drive},
        {"name": "a.jpg", "origin": str(tmp_path / "card/a.jpg"), "drive": str(tmp_path / "card")},
    ]
    with open(out / LOG, "a") as log:
        log.write("".join(f"\n{json.dumps(line)}" for line in lines) + '\n[1]\n{"name": "cut sh')
    quarantine.take(str(tmp_path / "b.jpg"), str(out / "b.jpg"))
    assert [(x.status, "away" in x.reason) for x in quarantine.restore()] == [
        ("left", True),
        ("restored", False),
    ]
    assert sorted(contents(tmp_path)) == ["b.jpg", "c.jpg", "out/a.jpg"]


def test_against_tells_new_from_held_and_better(shelf, tmp_path, cbir):
    image = shelf.photo()
    beach = shelf.photo("../card/beach.jpg", "beach")
    shelf.put("small beach.jpg", saved(scaled(beach, 0.5)))
    shelf.collection.index(shelf.folder)
    shelf.twin("../card/same.jpg")
    shelf.twin("../card/rated.jpg")
    shelf.put("../card/rated.xmp", b"five stars")
    shelf.put("../card/sent.jpg", saved(scaled(image, 0.5)))
    shelf.put("../card/part.jpg", saved(image.crop((30, 10, 230, 200)).resize(image.size)))
    shelf.put("../card/forest.jpg", saved(draw("forest", 1)))
    shelf.put("../card/broken.jpg", b"not a picture")
    rows = cbir("duplicates", "--against", tmp_path / "card", "--format", "json").json
    assert {
        os.path.basename(x["path"]): (
            x["status"],
            x["match"] and shelf.name(x["match"]),
            x["relation"],
        )
        for x in rows
    } == {
        "same.jpg": ("held", "photo.jpg", "exact copy"),
        "sent.jpg": ("held", "photo.jpg", "lesser copy"),
        "beach.jpg": ("better", "small beach.jpg", "original"),
        "rated.jpg": ("better", "photo.jpg", "original"),
        "part.jpg": ("new", "photo.jpg", "crop"),
        "forest.jpg": ("new", None, None),
        "broken.jpg": ("new", None, None),
    }
    assert shelf.collection.info().images == 2

    spoil(shelf.folder / "photo.jpg")
    found = shelf.collection.duplicates(against=tmp_path / "card")
    assert "held" not in statuses(found) and found.changed == [str(shelf.folder / "photo.jpg")]


def test_no_file_is_held_by_itself_or_by_its_neighbour(stocked):
    assert set(statuses(stocked.collection.duplicates(against=stocked.folder))) == {"new"}
    (file,) = stocked.collection.duplicates(against=stocked.folder / "backup")
    assert (file.status, stocked.name(file.match)) == ("held", "photo.jpg")
