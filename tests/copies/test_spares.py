"""Which files are offered: only those that hold nothing which a kept file lacks."""

import os
import shutil

import numpy as np
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms, ImageDraw, ImageFont, ImageOps, PngImagePlugin

from cbir_index.copies.files import File, is_one_entry, look_at, may_be_one_file
from cbir_index.copies.spares.inventory import take_inventory
from cbir_index.copies.spares.rule import Rule
from cbir_index.images.decode import load_picture
from tools.samples.copy_kinds import FINALS, REDUCTIONS, RESAVES, camera_tags, saved, scaled
from tools.samples.drawing import draw
from tools.samples.pages import page

STARS = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description xmp:Rating="5"/></x:xmpmeta>'


def with_segment(jpeg, marker, body):
    return jpeg[:2] + bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body + jpeg[2:]


def as_file(path):
    with Image.open(path) as image:
        return File(str(path), str(path), *image.size, *look_at(str(path)))


def objection(path, kept):
    return Rule().objection(as_file(path), as_file(kept))


@pytest.mark.parametrize("from_camera", [False, True])
def test_of_all_kinds_of_copy_only_reductions_are_spares(shelf, from_camera):
    image, rng = shelf.photo(scene="flowers", from_camera=from_camera), np.random.default_rng(0)
    original = shelf.folder / "photo.jpg"
    for kind, make in {**REDUCTIONS, **RESAVES, **FINALS}.items():
        copy = shelf.put("copy.jpg", make(image, rng))
        assert objection(original, copy), kind
        if kind not in RESAVES:
            assert (objection(copy, original) is None) == (kind in REDUCTIONS), kind


@pytest.mark.parametrize("source", ["JPEG", "HEIC", "bare JPEG"])
def test_the_original_comes_before_its_exports(shelf, source):
    image = shelf.photo("z.jpg", from_camera=source == "JPEG", size=(240, 160))
    if source == "HEIC":
        (shelf.folder / "z.jpg").unlink()
        heic = pillow_heif.from_pillow(image)
        heic.save(shelf.folder / "z.heic", quality=80, exif=camera_tags().tobytes())
    exports = {"a.jpg": saved(image, quality=98), "b.png": saved(image, "PNG")}
    exports["c.jpg"] = saved(scaled(image, 2), quality=95)
    if source != "bare JPEG":
        exports["d.gif"] = saved(image, "GIF")
        exports["e.jpg"] = saved(ImageOps.mirror(image), quality=98)
    for name, contents in exports.items():
        shelf.put(name, contents)
    (group,) = shelf.groups()
    assert len(group.files) == 1 + len(exports)
    assert shelf.name(group.paths[0]).startswith("z.") and group.files[0].best


def test_a_better_file_takes_the_lead_from_one_known_longer(shelf):
    image = shelf.photo("../later.jpg", from_camera=False)
    shelf.put("early.jpg", saved(image, quality=50))
    shelf.groups()
    shelf.twin("later.jpg", "../later.jpg")
    assert [(name, x.best) for name, x in shelf.files().items()] == [
        ("later.jpg", True),
        ("early.jpg", False),
    ]


def test_tags_added_to_an_export_do_not_make_its_source_a_spare(shelf):
    scan = shelf.photo("scan.jpg", "flowers", from_camera=False, quality=75)
    shelf.put("master.png", saved(draw("beach", 1), "PNG"))
    shelf.put("enlarged.jpg", saved(scaled(scan, 2), quality=98, exif=camera_tags()))
    shelf.put("finer.jpg", saved(scan, quality=98, exif=camera_tags()))
    shelf.put("dated.jpg", saved(draw("beach", 1), quality=100, subsampling=0, exif=camera_tags()))
    assert not {"scan.jpg", "master.png"} & set(shelf.offered())


def test_edits_are_kept_with_a_reason_and_have_spares_of_their_own(shelf):
    image = shelf.photo()
    shelf.put("grey.jpg", saved(image.convert("L"), quality=92))
    shelf.put("part.jpg", saved(image.crop((40, 20, 280, 190)), quality=92))
    shelf.twin("part copy.jpg", "part.jpg")
    shelf.put("sent.jpg", saved(scaled(Image.open(shelf.folder / "grey.jpg"), 0.6)))
    found = {
        name: (file.relation, file.spare_of and shelf.name(file.spare_of), file.reason)
        for name, file in shelf.files().items()
    }
    assert found["grey.jpg"] == ("edited copy", None, "its tones or colors differ")
    assert found["part.jpg"][:2] == ("crop", None)
    assert found["part copy.jpg"][:2] == ("exact copy", "part.jpg")
    assert found["sent.jpg"][:2] == ("lesser copy", "grey.jpg")


@pytest.mark.parametrize("from_camera", [False, True])
@pytest.mark.parametrize("factor", [0.5, 1])
def test_a_collage_never_joins_its_photos(shelf, from_camera, factor):
    photos = [shelf.photo(f"{x}.jpg", x, from_camera=from_camera) for x in ("city", "flowers")]
    collage = Image.new("RGB", (640, 216))
    for place, photo in enumerate(photos):
        collage.paste(photo, (320 * place, 0))
    shelf.put("collage.jpg", saved(scaled(collage, factor), quality=95, exif=camera_tags()))
    (group,) = shelf.groups()
    assert [(x.relation, x.best) for x in group.files] == [("original", True), ("collage", True)]


def text_chunk():
    info = PngImagePlugin.PngInfo()
    info.add_text("parameters", "a prompt")
    return info


def placed():
    exif = camera_tags()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (48.0, 8.0, 0.0)
    return exif


WIDE_GAMUT = ImageCms.ImageCmsProfile(ImageCms.createProfile("XYZ")).tobytes()
OWN_METADATA = {
    "XMP": lambda small: saved(small, xmp=STARS),
    "a comment": lambda small: saved(small, comment="Grandmother, 1961"),
    "UserComment": lambda small: saved(small, exif=camera_tags(UserComment=b"for print")),
    "DateTimeOriginal": lambda small: saved(small, exif=camera_tags("1961:01:01 00:00:00")),
    "a place": lambda small: saved(small, exif=placed()),
    "a color profile": lambda small: saved(small, icc_profile=WIDE_GAMUT),
    "a print size": lambda small: saved(small, dpi=(600, 600)),
    "IPTC": lambda small: with_segment(saved(small), 0xED, b"Photoshop 3.0\0"),
    "an APP9 block": lambda small: with_segment(saved(small), 0xE9, b"unheard of"),
    "EXIF": lambda small: with_segment(saved(small), 0xE1, b"Exif\0\0" + b"damaged" * 9),
    "data after the picture": lambda small: saved(small) + b"ftypmp42 a motion photo",
    "text": lambda small: saved(small, "PNG", pnginfo=text_chunk()),
    "CMYK inks": lambda small: saved(small.convert("CMYK"), quality=95),
}


@pytest.mark.parametrize("name", OWN_METADATA)
def test_any_metadata_of_its_own_keeps_a_reduction(shelf, name):
    path = shelf.put("small.jpg", OWN_METADATA[name](scaled(shelf.photo(), 0.5)))
    assert objection(path, shelf.folder / "photo.jpg") == f"it has metadata of its own: {name}"


def test_what_any_program_writes_does_not(shelf):
    small, exif = scaled(shelf.photo(), 0.5), Image.Exif()
    exif.update({ExifTags.Base.DateTime: "2025:01:01 00:00:00", ExifTags.Base.Software: "Chat"})
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    shelf.put("a.jpg", saved(small, exif=exif, icc_profile=srgb, dpi=(72, 72)) + b"\0\0")
    shelf.put("b.jpg", saved(small, exif=camera_tags()))
    assert shelf.offered() == ["a.jpg", "b.jpg"]


def test_a_wide_gamut_photo_has_spares_with_its_profile_without_it_and_converted(shelf, real_data):
    heic = pillow_heif.open_heif(real_data / "media/tagged/IMG_2682.heic")
    profile, part = heic.info["icc_profile"], heic.to_pillow().crop((1500, 1200, 2140, 1680))
    part.info = {}
    original = shelf.put("photo.jpg", saved(part, icc_profile=profile, exif=camera_tags()))
    stored = Image.fromarray(np.asarray(Image.open(original)))
    converted = Image.fromarray(load_picture(original, side=640).pixels)
    for image, options in ((stored, {"icc_profile": profile}), (stored, {}), (converted, {})):
        assert not objection(shelf.put("sent.jpg", saved(scaled(image, 0.5), **options)), original)


def test_a_sideways_photo_has_upright_and_sideways_spares(shelf):
    exif = camera_tags()
    exif[ExifTags.Base.Orientation] = 6
    stored = shelf.photo(exif=exif, size=(330, 220))
    shelf.put("upright.jpg", saved(scaled(stored.rotate(-90, expand=True), 0.5)))
    shelf.put("tagged.jpg", saved(scaled(stored, 0.7), exif=exif))
    shelf.put("lost its turn.jpg", saved(scaled(stored, 0.6)))
    assert shelf.offered() == ["tagged.jpg", "upright.jpg"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=60)
@given(st.sampled_from(["JPEG", "PNG", "WEBP"]), st.integers(0, 500), st.binary(max_size=12))
def test_damage_to_a_file_never_breaks_its_inventory(kind, place, noise):
    sound = saved(draw("city", 1, (48, 32)), kind, exif=camera_tags(), xmp=STARS)
    inventory = take_inventory(sound[:place] + noise + sound[place + len(noise) :])
    assert inventory.coding.format == kind or not inventory.complete


def test_a_rated_copy_and_its_untagged_twin_are_both_kept(shelf):
    shelf.photo()
    rated = b"http://ns.adobe.com/xap/1.0/\0" + STARS
    shelf.put("rated.jpg", with_segment((shelf.folder / "photo.jpg").read_bytes(), 0xE1, rated))
    assert [file.best for file in shelf.files().values()] == [True, True]


@pytest.mark.parametrize(
    "beside",
    ["b.xmp", "b.jpg.xmp", "B.AAE", "b.txt", "b.jpg.supplemental-metadata.json", "b.MOV", "b.NEF"],
)
def test_a_twin_with_a_sidecar_or_a_companion_is_kept(shelf, beside):
    shelf.photo()
    twin = shelf.twin("b.jpg")
    files = [as_file(each)._replace(content="same") for each in (twin, shelf.folder / "photo.jpg")]
    shelf.put("b2.xmp", b"of another")
    assert Rule().objection(*files) is None
    shelf.put(beside, b"something")
    assert beside[-3:].lower() in Rule().objection(*files).lower()


def test_equal_sidecars_and_file_attributes(shelf):
    shelf.photo()
    for name, stars in (("photo", b"5"), ("photo same", b"5"), ("photo other", b"4")):
        shelf.twin(f"{name}.jpg")
        shelf.put(f"{name}.xmp", STARS.replace(b"5", stars))
    assert shelf.offered() == ["photo same.jpg"]
    try:
        os.setxattr(shelf.folder / "photo same.jpg", "user.xdg.tags", b"family")
    except (AttributeError, OSError):
        pytest.skip("this system has no extended attributes")
    assert shelf.offered() == []


def test_videos_and_a_managed_library_are_never_spares(shelf, real_data):
    shelf.photo()
    shelf.twin("Photos.photoslibrary/originals/0/photo 2.jpg")
    for name in ("clip.mp4", "clip copy.mp4"):
        shelf.put(name, (real_data / "media/video/with-gps.mp4").read_bytes())
    assert [file.best for file in shelf.files().values()] == [True] * 4


def test_one_digit_one_code_one_page_or_one_frame_is_enough_to_be_kept(shelf):
    for total in ("1,250.00", "1,260.00"):
        shelf.put(f"invoice {total}.png", saved(page(1, total).reduce(2), "PNG"))
    for code, options in (("483 920", {"kind": "PNG"}), ("488 920", {"quality": 80})):
        screen = draw("beach", 2, (240, 420))
        ImageDraw.Draw(screen).text((90, 200), code, "white", ImageFont.load_default(14))
        shelf.put(f"code {code}.jpg", saved(screen, **options))
    first, *later = (draw("forest", seed, (160, 120)) for seed in range(3))
    for number, second in enumerate(later):
        shelf.put(f"{number}.tif", saved(first, "TIFF", save_all=True, append_images=[second]))
    first, *later = (draw("flowers", seed, (160, 120)) for seed in range(2))
    shelf.put("moving.png", saved(first, "PNG", save_all=True, append_images=later))
    shelf.put("still.jpg", saved(first))
    files = shelf.files()
    assert all(file.best for file in files.values())
    assert "frames" in files["still.jpg"].reason and "0.tif" in files
    assert not any(name.startswith("invoice") for name in files)


def test_among_equals_the_preferred_then_the_longest_known_then_the_plainest(shelf):
    shelf.photo("inbox/Copy of IMG_1.jpg")
    for name in ("inbox/IMG_1 (1).jpg", "inbox/IMG_1_a.jpg", "inbox/IMG_1.jpg"):
        shelf.twin(name, "inbox/Copy of IMG_1.jpg")
    assert next(iter(shelf.files())) == "inbox/IMG_1.jpg"
    os.utime(shelf.twin("album/IMG.jpg", "inbox/IMG_1.jpg"), (1, 1))
    shelf.put("album/small.jpg", saved(scaled(Image.open(shelf.folder / "album/IMG.jpg"), 0.5)))
    assert next(iter(shelf.files())) == "inbox/IMG_1.jpg"
    files = shelf.files(prefer=shelf.folder / "album")
    assert [name for name, file in files.items() if file.best] == [
        "album/IMG.jpg",
        "album/small.jpg",
    ]


def test_one_file_that_is_reached_twice_is_one_file(shelf):
    shelf.photo("Holiday/photo.jpg")
    shelf.twin("holiday/photo.jpg", "Holiday/photo.jpg")
    assert len(shelf.offered()) == 1
    shutil.rmtree(shelf.folder / "holiday")
    (shelf.folder / "holiday").symlink_to("Holiday")  # as a case-insensitive drive answers
    assert shelf.collection.duplicates() == []
    os.link(shelf.folder / "Holiday/photo.jpg", shelf.folder.parent / "backup.jpg")
    assert shelf.collection.duplicates() == []


def test_a_drive_whose_numbers_lie(shelf):
    def numbered(file, path, device, inode):
        status = file.status
        times = {"st_mtime_ns": status.st_mtime_ns, "st_ctime_ns": status.st_ctime_ns}
        return file._replace(
            path=path, status=os.stat_result((0, inode, device, *status[3:]), times)
        )

    shelf.photo()
    file = as_file(shelf.folder / "photo.jpg")
    assert is_one_entry(file, numbered(file, str(shelf.folder / "PHOTO.jpg"), file.inode[0], 1))
    assert may_be_one_file(file, numbered(file, "/mounted/again/photo.jpg", -1, 1))


@pytest.mark.parametrize("spoiled", ["photo.jpg", "twin.jpg"])
@pytest.mark.parametrize("checked_before", [False, True])
def test_bytes_are_checked_whatever_size_and_time_say(shelf, spoiled, checked_before):
    shelf.photo()
    shelf.twin("twin.jpg")
    shelf.collection.index(shelf.folder)
    if checked_before:
        shelf.collection.duplicates()
    path = shelf.folder / spoiled
    status, contents = path.stat(), path.read_bytes()
    path.write_bytes(contents[:-900] + bytes(800) + contents[-100:])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    groups = shelf.collection.duplicates()
    assert (groups, groups.changed) == ([], [str(path)])


def test_an_absent_drive_is_reported(shelf, cbir):
    shelf.photo()
    shelf.twin("twin.jpg")
    shelf.groups()
    shelf.folder.rename(shelf.folder.with_name("away"))
    outcome = cbir("duplicates")
    assert "2 files could not be read" in outcome.err and "No duplicates" not in outcome.err
