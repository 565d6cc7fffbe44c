import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL.ExifTags import Base

from cbir_index.media.metadata import Metadata, read_metadata
from cbir_index.media.pairs import Shot, accompanies
from cbir_index.media.sidecars import Sidecars
from cbir_index.media.tags.values import camera, moment
from tools.samples.drawing import draw
from tools.samples.media import exif_block, saved, write_video, xmp_packet

IMAGE = draw("beach", 3, (48, 32))
NOON = datetime(2021, 6, 5, 12)
EXIF = exif_block(
    {Base.Make: "NIKON CORPORATION", Base.Model: "NIKON D70", Base.DateTime: "2024:01:01 00:00:00"},
    {
        Base.DateTimeOriginal: "2021:06:05 12:00:00",
        Base.SubsecTimeOriginal: "05",
        Base.OffsetTimeOriginal: "-03:00",
        Base.LensModel: "50mm f/1.8",
    },
    {1: "S", 2: (22, 54, 36), 3: "W", 4: (43, 10, 12)},
)
XMP = xmp_packet('xmp:Rating="3"', keywords=["sea", "café"], caption="Rio &amp; sun")
TAGGED = saved(IMAGE, exif=EXIF, xmp=XMP)


def takeout(time, **more):
    return json.dumps(
        {"photoTakenTime": {"timestamp": str(int(time.replace(tzinfo=UTC).timestamp()))}} | more
    )


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "AVIF", "TIFF"])
def test_every_field_in_every_format(kind):
    options = {"exif": EXIF, "xmp": XMP}
    if kind == "TIFF":
        exif = IMAGE.copy().getexif()
        exif.load(EXIF)
        exif[700] = XMP
        options = {"exif": exif}
    assert read_metadata(saved(IMAGE, kind, **options)) == Metadata(
        taken_at=NOON.replace(microsecond=50_000),
        utc_offset=timedelta(hours=-3),
        camera="NIKON D70",
        lens="50mm f/1.8",
        latitude=-22.91,
        longitude=-43.17,
        rating=3,
        keywords=("sea", "café"),
        caption="Rio & sun",
    )


def test_the_time_of_an_edit_is_never_the_time_of_capture():
    edited = exif_block({Base.DateTime: "2024:01:01 00:00:00"})
    history = '<xmp:Pantry><rdf:Description xmp:CreateDate="2023-01-01"/></xmp:Pantry>'
    packet = xmp_packet('xmp:ModifyDate="2024-01-01" xmp:MetadataDate="2024-01-02"', body=history)
    assert read_metadata(saved(IMAGE, exif=edited, xmp=packet)).taken_at is None
    packet = xmp_packet('xmp:CreateDate="2024-01-01" photoshop:DateCreated="1987-03"')
    assert read_metadata(saved(IMAGE, exif=edited, xmp=packet)).taken_at == datetime(1987, 3, 1)


def test_what_cameras_write_in_place_of_nothing():
    exif = exif_block(
        {Base.ImageDescription: "OLYMPUS DIGITAL CAMERA   ", Base.Make: "\0\0"},
        {Base.DateTimeOriginal: "0000:00:00 00:00:00", Base.LensModel: "----"},
        {1: "N", 2: (0, 0, 0), 3: "E", 4: (0, 0, 0)},
    )
    assert read_metadata(saved(IMAGE, exif=exif)) == Metadata()


def test_the_tags_of_windows_and_text_in_utf_8():
    main = {Base.XPKeywords: "a;né\0".encode("utf-16-le"), Base.Rating: 5}
    found = read_metadata(
        saved(IMAGE, exif=exif_block(main | {Base.ImageDescription: "Köln".encode()}))
    )
    assert (found.keywords, found.rating, found.caption) == (("a", "né"), 5, "Köln")


def test_an_xmp_sidecar_wins_field_by_field(tmp_path):
    (path := tmp_path / "a.jpg").write_bytes(TAGGED)
    attributes = 'xmp:Rating="0" exif:GPSLatitude="48,51.6N" exif:GPSLongitude="2,21W"'
    (tmp_path / "A.XMP").write_bytes(xmp_packet(f'{attributes} xmp:CreateDate="2025"', keywords=[]))
    found = read_metadata(path)
    assert (found.rating, found.latitude, found.longitude, found.keywords) == (0, 48.86, -2.35, ())
    assert (found.taken_at.year, found.caption) == (2021, "Rio & sun")
    exact = xmp_packet('xmp:Rating="-1" exif:DateTimeOriginal="1999-12-31T23:00:00+01:00"')
    (tmp_path / "a.jpg.xmp").write_bytes(exact.decode().encode("utf-16"))
    found = read_metadata(path)
    assert (found.rating, found.taken_at) == (-1, datetime(1999, 12, 31, 23))


def test_takeout_fills_gaps_and_corrects_but_does_not_shift_local_time(tmp_path):
    path, sidecar = tmp_path / "a.jpg", tmp_path / "a.jpg.supplemental-metadata.json"
    nowhere = {"latitude": 0.0, "longitude": 0.0}
    sidecar.write_text(takeout(NOON + timedelta(hours=3), geoData=nowhere, description=""))
    path.write_bytes(TAGGED)
    assert read_metadata(path) == read_metadata(TAGGED)
    path.write_bytes(saved(IMAGE))
    assert read_metadata(path) == Metadata(NOON + timedelta(hours=3), timedelta(0), in_utc=True)
    path.write_bytes(TAGGED)
    sidecar.write_text(
        takeout(datetime(1965, 1, 2), geoData={"latitude": 1, "longitude": 2}, description="Gran")
    )
    found = read_metadata(path)
    assert (found.taken_at, found.latitude, found.caption) == (datetime(1965, 1, 2), 1, "Gran")


@pytest.mark.parametrize("name", ["a.xmp", "a.jpg.json"])
def test_a_damaged_sidecar_is_named_and_costs_nothing_else(tmp_path, name):
    (tmp_path / "a.jpg").write_bytes(TAGGED)
    (tmp_path / name).write_text("<half{")
    found = read_metadata(tmp_path / "a.jpg")
    assert found.rating == 3 and name in found.problems[0]


@pytest.mark.parametrize(
    ("name", "sidecar"),
    [
        ("a(1).jpg", "a.jpg(1).json"),
        ("a(2).jpg", "a.jpg.supplemental-metadata(2).json"),
        ("a-edited.jpg", "a.jpg.json"),
        (
            "PXL_20230101_123456789.PORTRAIT.jpg",
            "PXL_20230101_123456789.PORTRAIT.jpg.supplement.json",
        ),
        ("x" * 60 + ".jpg", "x" * 46 + ".json"),
    ],
)
def test_takeouts_names(name, sidecar):
    assert Sidecars([sidecar, "a.png.json", "metadata.json", name]).of(name) == [sidecar]


def test_quicktime_prefers_local_time(tmp_path):
    tags = {
        "creation_time": "2021-06-05T09:00:20Z",
        "com.apple.quicktime.creationdate": "2021-06-05T12:00:00+0300",
        "com.apple.quicktime.location.ISO6709": "-3330.0+15115.0+028.5/",
        "com.apple.quicktime.make": "Apple",
        "com.apple.quicktime.model": "iPhone 6",
    }
    write_video(tmp_path / "a.mov", [IMAGE] * 10, tags=tags)
    assert read_metadata(tmp_path / "a.mov") == Metadata(
        NOON, timedelta(hours=3), "Apple iPhone 6", None, -33.5, 151.25, duration=2
    )


@given(st.integers(20, len(EXIF) + len(XMP)), st.binary(min_size=1, max_size=3))
def test_altered_metadata_gives_sane_values(place, noise):
    blocks = (EXIF + XMP)[:place] + noise + (EXIF + XMP)[place + len(noise) :]
    found = read_metadata(saved(IMAGE, exif=blocks[: len(EXIF)], xmp=blocks[len(EXIF) :]))
    assert abs(found.latitude or 0) <= 90 and found.rating in (None, *range(-1, 6))
    json.dumps(
        [found.camera, found.lens, found.caption, found.keywords], ensure_ascii=False
    ).encode()


@given(st.datetimes(datetime(1971, 1, 1)))
def test_times_in_each_standards_spelling(time):
    whole = time.replace(microsecond=0)
    assert moment(time.isoformat()) == time
    assert moment(f"{time:%Y:%m:%d %H:%M:%S}") == moment(f"{time:%Y%m%dT%H%M%S}") == whole


def test_a_cameras_maker_is_named_once():
    assert camera("OLYMPUS IMAGING CORP.", "E-M5") == "OLYMPUS E-M5"
    assert camera("EASTMAN KODAK COMPANY", "KODAK Z740") == "KODAK Z740"


@pytest.mark.parametrize(
    ("name", "later", "duration", "paired"),
    [
        ("a.CR2", 0, None, True),
        ("a.CR2", 3600, None, False),
        ("b.CR2", 0, None, False),
        ("A.MOV", -7202, 3, True),
        ("a.mov", 0, 60, False),
        ("a.mov", 400, 3, False),
        ("a.png", 0, None, False),
    ],
)
def test_pairs(name, later, duration, paired):
    other = Shot(f"/p/{name}", NOON + timedelta(seconds=later), duration)
    assert accompanies(other, Shot("/p/a.jpg", NOON, None)) == paired


def test_real_tagged_files(real_data):
    expected = {
        "tagged/thompson-springs.jpg": ("2022-01-10 15:15:44", -108.401),
        "tagged/date-priority-test.jpg": ("2023-02-02 02:00:00", 0),
        "tagged/gps-datetime.jpg": ("2023-11-15 12:30:00", -122.419),
        "tagged/mongolels.jpg": ("2009-08-29 13:18:08", 0),
        "tagged/IMG_2682.heic": ("2019-03-21 11:04:22", -96.072),
        "video/with-gps.mov": ("2019-07-24 11:25:40", 34.862),
        "video/with-gps.mp4": ("2017-02-22 08:20:28", -0.081),
    }
    for name, values in expected.items():
        found = read_metadata(real_data / "media" / name)
        assert (str(found.taken_at)[:19], round(found.longitude or 0, 3)) == values, name
    assert read_metadata(real_data / "media/tagged/picasa.jpg").keywords == ("Frost", "Yard")
