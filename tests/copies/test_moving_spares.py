"""`--move-to`, `--trash`, `--restore` and `--against`. No file may ever be lost."""

import errno
import io
import itertools
import json
import os
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from faults import needs_links
from PIL import Image

from cbir_index.copies.cleanup import clearing
from cbir_index.copies.cleanup.quarantine import LOG, Library, Quarantine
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


@pytest.fixture
def other_drive(tmp_path):
    if not os.access("/dev/shm", os.W_OK) or os.stat("/dev/shm").st_dev == tmp_path.stat().st_dev:
        pytest.skip("this system has no second drive")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder).resolve()


def planned(collection, **options):
    return {Path(x.path): Path(x.spare_of) for x in collection.trash_spares(**options)}


def test_a_backup_on_another_drive_makes_no_spare_unless_preferred(stocked, other_drive, cbir):
    collection, home = stocked.collection, stocked.folder
    backup = shutil.copytree(home, other_drive / "b")
    collection.index(backup)
    assert planned(collection) == {
        root / name: root / "photo.jpg" for root in (home, backup) for name in SPARES
    }
    assert "the other is on another drive" in {x.reason for x in collection.duplicates()[0].files}

    plan = planned(collection, prefer=home)
    assert plan.keys() == {backup / name for name in contents(backup)}
    assert all(kept.is_relative_to(home) for kept in plan.values())
    warning = f"the plan empties the whole folder {backup} of its 4 pictures"
    assert collection.trash_spares(prefer=home).notices == [warning]
    outcome = cbir("duplicates", "--prefer", home, "--move-to", other_drive / "out", "--yes")
    assert outcome.err.count(warning) == 1 and (len(contents(home)), contents(backup)) == (4, {})


@needs_links
def test_a_kept_file_that_goes_to_another_drive_after_the_plan(shelf, other_drive, out):
    shelf.photo("kept/photo.jpg")
    shelf.twin("photo copy.jpg", "kept/photo.jpg")
    shelf.collection.index(shelf.folder)

    def emigrate(plan):
        (shelf.folder / "kept").symlink_to(shutil.move(shelf.folder / "kept", other_drive))
        return True

    (step,) = shelf.collection.move_spares(out, yes=emigrate)
    assert (step.status, step.reason) == ("left", "the other is on another drive")


def test_nothing_in_a_preferred_folder_is_a_spare(stocked):
    for name in ("sent/one.jpg", "sent/two.jpg"):
        stocked.twin(name)
    files = stocked.files(prefer=stocked.folder / "sent")
    assert sorted(name for name in files if not files[name].best) == [SPARES[0], "photo.jpg"]
    small = files[SPARES[1]]
    assert (small.relation, small.reason) == ("lesser copy", "it is in a preferred folder")


@needs_links
def test_a_file_that_a_link_points_to_is_kept(stocked):
    (stocked.folder / "best").mkdir()
    (stocked.folder / "best/fav.jpg").symlink_to(f"../{SPARES[0]}")
    (stocked.folder / "best/small.jpg").symlink_to(stocked.folder / SPARES[1])
    (stocked.folder / "best/broken.jpg").symlink_to("nowhere.jpg")
    assert stocked.offered() == ["photo.jpg"]
    assert "small.jpg is a link to it" in stocked.files()[SPARES[1]].reason


@pytest.mark.parametrize(("drive", "status"), [(2, "left"), (3, "trashed"), (4, "left")])
def test_windows_trashes_nothing_on_a_card_or_a_share(stocked, monkeypatch, drive, status):
    windll = SimpleNamespace(kernel32=SimpleNamespace(GetDriveTypeW=lambda root: drive))
    monkeypatch.setattr(clearing, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(clearing, "ctypes", SimpleNamespace(windll=windll))
    monkeypatch.setattr("send2trash.send2trash", os.remove)
    moves = stocked.collection.trash_spares(yes=True)
    assert statuses(moves) == [status] * 2
    assert all(os.path.exists(x.path) == ("--move-to" in x.reason) == (drive != 3) for x in moves)


@pytest.mark.parametrize("place", ["renamed", "deeper/down/renamed"])
def test_spares_come_back_to_where_the_library_is_now(stocked, out, tmp_path, place):
    collection, before = stocked.collection, contents(stocked.folder)
    collection.move_spares(out, yes=True)
    os.renames(stocked.folder, home := tmp_path / place)
    moves = collection.restore_spares(out)
    assert statuses(moves) == ["left"] * 2 and "is gone; index the library" in moves[0].reason
    collection.index(home)
    assert {(x.status, x.to) for x in collection.restore_spares(out)} == {
        ("restored", str(home / name)) for name in SPARES
    }
    assert contents(home) == before and not stocked.folder.exists()
    assert collection.info().images == 4


def test_spares_never_go_to_a_backup_in_place_of_their_library(stocked, out, tmp_path):
    stocked.collection.move_spares(out, yes=True)
    stocked.collection.index(shutil.copytree(stocked.folder, tmp_path / "mirror"))
    stocked.folder.rename(tmp_path / "renamed")
    assert statuses(stocked.collection.restore_spares(out)) == ["left"] * 2


def test_a_log_of_the_last_release_is_restored(stocked, out):
    stocked.collection.move_spares(out, yes=True)
    entries = map(json.loads, (out / LOG).read_text().strip().splitlines())
    older = [json.dumps({key: x[key] for key in ("name", "origin", "drive")}) for x in entries]
    (out / LOG).write_text("\n".join(older))
    (stocked.folder / "sent").rmdir()
    assert statuses(stocked.collection.restore_spares(out)) == ["restored"] * 2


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
        pytest.param(lambda x: (x / "fav.jpg").symlink_to(x / SPARES[0]), marks=needs_links),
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
                list(quarantine.restore(Library())) if restoring else quarantine.take(
                    str(path), str(out / "in/a.jpg")
                )
            except failure:
                assert set(contents(home).values()) | set(contents(out).values()) == {
                    b"the only one"
                }
        if (out / LOG).exists():
            assert set(statuses(quarantine.restore(Library()))) <= {"restored"}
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
    assert [(x.status, "away" in x.reason) for x in quarantine.restore(Library())] == [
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
        "rated.xmp": ("new", None, None),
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


def test_against_accounts_for_every_file(stocked, tmp_path, cbir):
    stocked.put("photo.xmp", b"five stars")
    for name in ("DCIM/a.jpg", ".Trashes/b.jpg", "THMBNL/c.jpg"):
        stocked.twin(f"../card/{name}")
    stocked.put("../card/DCIM/a.xmp", b"five stars")
    unread = ["DCIM/clip.braw", "DCIM/._a.jpg", ".hidden", "lost.xmp", "app.ts"]
    for name in [*unread, "tape.dv", "take.mxf"]:
        stocked.put(f"../card/{name}", b"something")
    outcome = cbir("duplicates", "--against", card := tmp_path / "card", "--format", "json")
    assert {Path(x["path"]).relative_to(card).as_posix(): x["status"] for x in outcome.json} == {
        **dict.fromkeys(["DCIM/a.jpg", "DCIM/a.xmp", ".Trashes/b.jpg", "THMBNL/c.jpg"], "held"),
        **dict.fromkeys(["tape.dv", "take.mxf"], "new"),
        **dict.fromkeys(unread, "unread"),
    }
    assert all(x in outcome.err for x in ("11 files: ", "4 held", "2 new", "5 unread"))


def test_against_finds_the_same_leaks_in_a_folder_that_is_indexed(indexed, library, tmp_path):
    (test := tmp_path / "test").mkdir()
    sources = sorted(library.glob("*/*-1.jpg"))[:3]
    shutil.copy(sources[0], test / "same.jpg")
    with Image.open(sources[1]) as image:
        scaled(image, 0.6).save(test / "small.jpg")
    with Image.open(sources[2]) as image:
        for quality in range(70, 75):  # enough to fill each other's shortlists
            image.convert("L").save(test / f"grey-{quality}.jpg", quality=quality)
    before = indexed.check_folder(test)
    assert {x.match for x in before} == set(map(str, sources))
    indexed.index(test)
    assert indexed.check_folder(test) == before
