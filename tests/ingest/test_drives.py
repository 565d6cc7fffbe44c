"""Entries whose files are not found stay only while their drive is away."""

import os
import random
import shutil
import subprocess
import sys

import pytest
from faults import in_namespace

from cbir_index.ingest import drives
from tools.samples.drawing import draw


class Machine:
    """Mounts a folder by swapping it with the mount point, whose own files it then hides."""

    def __init__(self, storage, numbered):
        self.storage, self.numbered, self.mounted = storage, numbered, {}

    def mount(self, name, place):
        (self.storage / name).mkdir(exist_ok=True)
        place.rename(self.storage / f"under-{name}")
        (self.storage / name).rename(place)
        self.mounted[str(place)] = name

    def unmount(self, place):
        name = self.mounted.pop(str(place))
        place.rename(self.storage / name)
        (self.storage / f"under-{name}").rename(place)

    def declare(self, name, place):
        """The files that are at `place` are on a drive."""
        (self.storage / f"under-{name}").mkdir()
        self.mounted[str(place)] = name

    def serial(self, place):
        return self.mounted[place] if self.numbered else drives.NO_SERIAL


@pytest.fixture(params=["numbered", "without numbers"])
def machine(request, tmp_path_factory, monkeypatch):
    machine = Machine(tmp_path_factory.mktemp("drives"), request.param == "numbered")
    monkeypatch.setattr(drives, "mount_points", lambda: set(machine.mounted))
    monkeypatch.setattr(drives, "_serial", machine.serial)
    return machine


def held(collection):
    return {image.path for image in collection.browse(limit=1000).images}


def photo(path, seed):
    path.parent.mkdir(exist_ok=True)
    draw("forest", seed, (60, 40)).save(path)
    return str(path)


def delete_photos(folder):
    for path in list(folder.glob("*.jpg")):
        path.unlink()


def test_the_photos_of_an_emptied_sub_folder_go(empty, few, machine):
    machine.declare("a", few)
    empty.index(few)
    delete_photos(few / "city")
    report = empty.index()
    assert (report.removed, report.notices, empty.info().missing) == (4, [], 0)


def test_an_emptied_drive_is_known_only_by_its_number(empty, few, machine):
    machine.declare("a", few / "city")
    empty.index(few)
    delete_photos(few / "city")
    assert empty.index().removed == (4 if machine.numbered else 0)


@pytest.mark.parametrize(("place", "named"), [("", ""), ("city", ""), ("", "city")])
@pytest.mark.parametrize("strays", [0, 9])
def test_an_absent_drive_keeps_its_images(empty, few, machine, place, named, strays):
    machine.declare("a", few / place)
    empty.index(few / named)
    before = held(empty)
    machine.unmount(few / place)
    for seed in range(strays):
        photo(few / f"city/stray-{seed}.jpg", seed)
    for _ in range(3):
        report, count = empty.index(), 4 if place or named else 8
        assert not report.removed and f"its {count} indexed images stay" in report.notices[0]
        assert empty.info().missing == count
    machine.mount("a", few / place)
    (few / "city/city-3.jpg").unlink()
    report = empty.index()
    assert (report.removed, report.added, report.notices) == (1 + strays, 0, [])
    assert held(empty) == before - {str(few / "city/city-3.jpg")} and not empty.info().missing


def test_a_collection_that_knows_only_the_mount_point(empty, few, machine):
    machine.declare("a", few / "city")
    empty.index(few)
    empty._store.set_setting("drives", {})
    machine.unmount(few / "city")
    shutil.copy2(machine.storage / "a/city-1.jpg", few / "city")
    assert [empty.index().removed for _ in range(2)] == [0, 0] and empty.info().missing == 3


def test_a_copy_that_replaces_the_drive_is_followed(empty, few, machine):
    machine.declare("a", few / "city")
    empty.index(few)
    machine.mounted.clear()
    assert not empty.index().notices
    delete_photos(few / "city")
    assert empty.index().removed == 4


def test_files_that_moved_to_the_next_card_do_not_vouch_for_the_first(empty, few, machine):
    machine.declare("a", few / "city")
    empty.index(few)
    machine.unmount(few / "city")
    machine.mount("b", few / "city")
    for number in (1, 2, 3):
        shutil.copy2(machine.storage / f"a/city-{number}.jpg", few / f"city/{number}.jpg")
    assert empty.index().moved == 3
    assert not empty.index().removed and empty.info().missing == 1


@pytest.mark.parametrize("seed", range(2))
def test_drives_that_take_turns_lose_only_what_was_deleted(empty, few, machine, seed):
    chance, slot = random.Random(seed), few / "slot"
    slot.mkdir()
    empty.index(few)
    fixed, on = held(empty), {"a": [], "b": [], "c": []}
    for step in range(12):
        if machine.mounted:
            machine.unmount(slot)
        if name := chance.choice([*on, None]):
            machine.mount(name, slot)
            if len(on[name]) > 1:
                os.remove(on[name].pop(chance.randrange(len(on[name]))))
            on[name] += [photo(slot / f"DCIM/{step}-{n}.jpg", 2 * step + n) for n in range(2)]
        empty.index()
        assert held(empty) == fixed.union(*on.values())
        assert empty.info().missing == sum(len(on[each]) for each in on if each != name)


WITH_REAL_MOUNTS = """
import os, subprocess, sys
from cbir_index import Collection

os.chdir(sys.argv[1])
photos = Collection("test.cbir")
for step in [
    "mkdir 'few/my disk' a; mount -t tmpfs a a; cp few/city/* a; mount --bind a 'few/my disk'",
    "umount 'few/my disk'",
    "mount -t tmpfs b 'few/my disk'",
    "umount 'few/my disk'; mount --bind a 'few/my disk'; rm a/city-1.jpg",
    "mv few/beach b; mkdir few/beach; mount --bind b few/beach",
    "umount few/beach",
]:
    subprocess.run(step, shell=True, check=True)
    photos.index("few")
    print(photos.info().images, photos.info().missing)
"""


def test_real_mounts(few):
    command = [*in_namespace(), sys.executable, "-c", WITH_REAL_MOUNTS, few.parent]
    lines = subprocess.check_output(command, text=True).splitlines()
    assert lines == ["12 0", "12 4", "12 4", "11 0", "11 0", "11 4"]
