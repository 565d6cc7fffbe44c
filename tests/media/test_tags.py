import shutil
from datetime import datetime

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from cbir_index.images.decode import load_picture
from cbir_index.media.metadata import read_metadata
from cbir_index.media.pairs import Shot, accompanies, still_paths
from cbir_index.media.sidecars import Sidecars
from cbir_index.media.tags.avchd import avchd_tags
from cbir_index.media.tags.file_name import date_in_name
from cbir_index.media.tags.takeout import takeout_tags
from cbir_index.media.tags.xmp import xmp_tags
from tools.samples.drawing import draw
from tools.samples.media import exif_block, saved, xmp_packet

IMAGE = draw("beach", 3, (48, 32))
EVENING = datetime(2023, 1, 13, 21, 44, 31)


def packet(attributes="", body=""):
    spaces = {
        "e": "ns.adobe.com/exif/1.0/",
        "ps": "ns.adobe.com/photoshop/1.0/",
        "light": "ns.adobe.com/lightroom/1.0/",
        "digi": "www.digikam.org/ns/1.0/",
        "ext": "iptc.org/std/Iptc4xmpExt/2008-02-29/",
        "mwg": "www.metadataworkinggroup.com/schemas/regions/",
        "MP": "ns.microsoft.com/photo/1.2/",
        "MPRI": "ns.microsoft.com/photo/1.2/t/RegionInfo#",
        "MPReg": "ns.microsoft.com/photo/1.2/t/Region#",
    }
    declared = " ".join(f'xmlns:{name}="http://{address}"' for name, address in spaces.items())
    return xmp_packet(f"{declared} {attributes}", body=body)


def bag(name, *items):
    return f"<{name}><rdf:Bag>{''.join(f'<rdf:li>{x}</rdf:li>' for x in items)}</rdf:Bag></{name}>"


def test_people_places_and_every_level_of_keywords():
    regions = bag(
        "mwg:RegionList",
        '<rdf:Description mwg:Name="Bo" mwg:Type="Face"/>',
        "<mwg:Name>Ann</mwg:Name><mwg:Type>Face</mwg:Type>",
        '<rdf:Description mwg:Name="AF point" mwg:Type="Focus"/>',
    )
    faces = bag("MPRI:Regions", '<rdf:Description MPReg:PersonDisplayName="Cy"/>')
    body = [
        bag("ext:PersonInImage", "Ann"),
        f"<mwg:Regions>{regions}</mwg:Regions><MP:RegionInfo>{faces}</MP:RegionInfo>",
        bag("light:hierarchicalSubject", "Places|Italy", "AC/DC"),
        bag("digi:TagsList", "Trips/Sailing"),
        bag("ext:LocationShown", "<ext:CountryName>Italy</ext:CountryName>"),
    ]
    tags = xmp_tags(packet('ps:City="Genoa" ps:Headline="Dawn"', "".join(body)))
    assert tags.people == ("Ann", "Bo", "Cy")
    assert tags.keywords == ("Places", "Italy", "AC/DC", "Trips", "Sailing")
    assert (tags.title, tags.city, tags.region, tags.country) == ("Dawn", "Genoa", None, "Italy")
    assert takeout_tags(b'{"geoData": {}, "people": [{"name": "Di"}]}').people == ("Di",)
    assert takeout_tags(b'{"geoData": {}, "people": [3]}').people is None


def test_a_screenshot_says_so():
    comment = exif_block(photo={Base.UserComment: b"ASCII\0\0\0Screenshot"})
    assert read_metadata(saved(IMAGE, "PNG", exif=comment)).screenshot
    assert read_metadata(saved(IMAGE, xmp=packet('e:UserComment="Screenshot"'))).screenshot
    assert not read_metadata(saved(IMAGE, xmp=packet('e:UserComment="No screenshot"'))).screenshot


@pytest.mark.parametrize(
    "offset, in_sidecar, local",
    [
        ("-08:00", "2023-01-01T05:30:00Z", "2022-12-31 21:30"),
        ("", "2023-01-01T05:30:00Z", "2022-12-31 21:30"),
        ("-08:00", "2022-12-31T21:30:00Z", "2022-12-31 21:30"),
        ("-08:00", "2023-01-01T05:37:00Z", "2022-12-31 21:37"),
        ("", "2022-12-31T22:30:00", "2022-12-31 22:30"),
        ("", "2019-05-01T10:00:00Z", "2019-05-01 10:00"),
    ],
)
def test_a_sidecar_in_utc_leaves_the_local_time(tmp_path, offset, in_sidecar, local):
    times = {Base.DateTimeOriginal: "2022:12:31 21:30:00", Base.OffsetTimeOriginal: offset}
    IMAGE.save(tmp_path / "a.jpg", exif=exif_block(photo=times))
    (tmp_path / "a.xmp").write_bytes(packet(f'e:DateTimeOriginal="{in_sidecar}"'))
    assert read_metadata(tmp_path / "a.jpg").taken_at == datetime.fromisoformat(local)


@pytest.mark.parametrize(
    "sidecar, owner, rating", [("a.xmp", "NEF", 2), ("a.xmp", "JPEG", 5), ("a.jpg.xmp", "NEF", 5)]
)
def test_a_raws_sidecar_is_not_its_jpegs(tmp_path, sidecar, owner, rating):
    IMAGE.save(tmp_path / "a.jpg", xmp=packet('xmp:Rating="2"'))
    (tmp_path / sidecar).write_bytes(packet(f'xmp:Rating="5" ps:SidecarForExtension="{owner}"'))
    assert read_metadata(tmp_path / "a.jpg").rating == rating


def test_more_of_takeouts_names():
    names = ["a.supplemental-metadata.json", "b.jpg.supplemental-metadata.json"]
    assert Sidecars(names).of("a.jpg") == names[:1]
    for edited in ("ha editado", "edytowane", "editat"):
        assert Sidecars(names).of(f"b-{edited}.jpg") == names[1:]
    for clip, still in [("/p/a.MP", "/p/a.MP.jpg"), ("/p/a.MV", "/p/a.MV.jpg")]:
        assert still in still_paths(clip)
        assert accompanies(
            Shot(clip, datetime(2023, 1, 13, 20, 44, 33), 2), Shot(still, EVENING, None)
        )


def test_dates_in_names():
    timed = [
        "Screenshot_2023-01-13-21-44-31.jpg",
        "Screenshot_20230113-214431_Chrome.png",
        "Screen Shot 2023-01-13 at 9.44.31\u202fPM.png",
        "Screenshot 2023-01-13 214431.png",
        "Screenshot from 2023-01-13 21-44-31.png",
        "Bildschirmfoto 2023-01-13 um 21.44.31.png",
        "IMG_20230113_214431_HDR.jpg",
        "IMG20230113214431.jpg",
        "20230113_214431(1).mp4",
        "WhatsApp Image 2023-01-13 at 21.44.31 (2).jpeg",
        "signal-2023-01-13-214431.jpg",
        "photo_2023-01-13_21-44-31.jpg",
        "photo_7@13-01-2023_21-44-31.jpg",
        "2023-01-13 21.44.31.jpg",
    ]
    assert {name: date_in_name(name) for name in timed} == dict.fromkeys(timed, EVENING)
    assert date_in_name("VID-20240203-WA0001.mp4") == datetime(2024, 2, 3)
    others = "20230113.jpg scan_2023-01-13.jpg IMG_2023.jpg IMG_20231345_214431.jpg"
    others += " 20230113214431.jpg 20230113_2144310_n.jpg IMG_20990113_214431.jpg"
    assert not [*filter(date_in_name, others.split())]


def test_a_date_from_a_name_follows_the_file_and_is_no_part_of_a_verdict(empty, tmp_path):
    def dates():
        empty.index(folder)
        return {row["name"]: row["taken_at"] for row in empty.sql("FROM images")}

    (folder := tmp_path / "photos").mkdir()
    IMAGE.save(first := folder / "IMG-20240203-WA0001.jpg")
    own = exif_block(photo={Base.DateTimeOriginal: "2023:01:13 21:44:31"})
    draw("city", 1, (48, 32)).save(folder / "IMG_20200101_000000.jpg", exif=own)
    dated = {"IMG_20200101_000000.jpg": EVENING}
    assert dates() == dated | {first.name: datetime(2024, 2, 3)}
    first.rename(folder / "plain.jpg")
    assert dates() == dated | {"plain.jpg": None}
    shutil.copy(folder / "plain.jpg", folder / "IMG-20210101-WA0001.jpg")
    assert dates() == dated | {"plain.jpg": None, "IMG-20210101-WA0001.jpg": datetime(2021, 1, 1)}
    [group] = empty.duplicates()
    assert [each.taken_at for each in group.files] == [None, None]


@pytest.mark.parametrize("stamp", [b"", b"\0" * 4])
def test_avchd_even_where_a_packet_ends_in_the_date(stamp):
    message = bytes.fromhex(
        "17ee8c60f84d11d98cd60800200c9a66 4d44504d 02 1802202301 19130000 03 01"
    )
    for start in (0, 160):
        payload = (b"\xff" * start + message).ljust(3 * 184, b"\xff")
        packets = (stamp + b"G\x10\x11\x10" + payload[at : at + 184] for at in (0, 184, 368))
        assert avchd_tags(b"".join(packets)).taken == datetime(2023, 1, 13, 0, 0, 1)
    assert avchd_tags(b"").taken is None


@pytest.mark.parametrize(
    "index, space, seen",
    [("R03", 0xFFFF, (66, 151, 96)), ("R98", 1, (100, 150, 100)), ("R03", 1, (100, 150, 100))],
)
def test_adobe_rgb_without_a_profile(index, space, seen):
    exif = exif_block(photo={Base.ColorSpace: space, IFD.Interop: {1: index}})
    file = saved(Image.new("RGB", (32, 32), (100, 150, 100)), exif=exif, quality=100)
    assert np.abs(load_picture(file).pixels.astype(int) - seen).max() <= 2
