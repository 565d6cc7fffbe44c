"""A made library with names, dates, places and tags, for the search box. It is model-written."""

from datetime import date, timedelta
from typing import NamedTuple
from xml.sax.saxutils import escape

from tools.samples.media import exif_block, write_dng, write_video, xmp_packet

EIFFEL_TOWER, BROOKLYN, ZURICH = (48.8584, 2.2945), (40.6782, -73.9442), (47.3769, 8.5417)
MUNICH, ROME, TOKYO = (48.1374, 11.5755), (41.8902, 12.4922), (35.6812, 139.7671)
NICE, SYDNEY, ISTANBUL = (43.7009, 7.2683), (-33.8688, 151.2093), (41.0082, 28.9784)
_NAMESPACES = (
    'xmlns:lr="http://ns.adobe.com/lightroom/1.0/" '
    'xmlns:ext="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" '
    'xmlns:ps="http://ns.adobe.com/photoshop/1.0/"'
)


class Group(NamedTuple):
    """Files that differ only in their pictures. `{}` in the path makes two, numbered from 41."""

    path: str
    subject: str  # a class of caltech25
    taken: str = ""
    position: tuple[float, float] | None = None
    keywords: tuple[str, ...] = ()
    people: tuple[str, ...] = ()
    caption: str = ""
    title: str = ""
    city: str = ""
    note: str = ""  # attached

    @property
    def paths(self):
        return sorted({self.path.format(number) for number in (41, 42)})


def groups(today):
    summer = today.year - (today < date(today.year, 9, 1))
    anna, ben = "Anna Müller", "Ben Okafor"
    return {
        "paris22": Group("a/IMG_10{}.jpg", "cup", "2022-05-14", EIFFEL_TOWER, people=(anna,)),
        "paris22b": Group("a/IMG_11{}.jpg", "chair", "2022-09-02", EIFFEL_TOWER),
        "paris18": Group("a/IMG_12{}.jpg", "cannon", "2018-03-20", EIFFEL_TOWER, people=(ben,)),
        "ny": Group("a/IMG_13{}.jpg", "helicopter", "2019-10-11", BROOKLYN),
        "zurich": Group("b/DSC_20{}.jpg", "watch", "2021-03-05", ZURICH),
        "zurich2": Group("b/DSC_21{}.jpg", "llama", "2021-03-28", ZURICH, people=(anna, ben)),
        "munich": Group("b/DSC_22{}.jpg", "grand_piano", "2020-12-24", MUNICH),
        "rome": Group("b/DSC_23{}.jpg", "pyramid", "2017-07-30", ROME),
        "tokyo19": Group("c/P30{}.jpg", "panda", "2019-04-02", TOKYO),
        "tokyo19b": Group("c/P31{}.jpg", "crab", "2019-04-03", TOKYO),
        "tokyo23": Group("c/P32{}.jpg", "panda", "2023-11-19", TOKYO),
        "nice": Group("c/P33{}.jpg", "anchor", "2016-08-09", NICE),
        "sydney": Group("c/P34{}.jpg", "kangaroo", "2015-01-15", SYDNEY, people=(ben,)),
        "istanbul": Group("c/P35{}.jpg", "starfish", "2014-06-21", ISTANBUL),
        "town": Group("c/P36{}.jpg", "windsor_chair", "2013-02-11", city="Beaver"),
        "beavers": Group("c/P37{}.jpg", "beaver", "2013-04-07"),
        "sunflowers": Group("c/P38{}.jpg", "sunflower", "2012-08-15"),
        "march12": Group("d/P40{}.jpg", "nautilus", "2023-03-12"),
        "december3": Group("d/P41{}.jpg", "euphonium", "2023-12-03"),
        "yesterday": Group("d/P42{}.jpg", "mayfly", str(today - timedelta(1))),
        "summer": Group("d/P43{}.jpg", "sea_horse", f"{summer}-07-10"),
        "0042": Group("d/IMG_0042.jpg", "Leopards", "2011-02-01"),
        "00421": Group("d/IMG_00421.jpg", "brontosaurus", "2011-02-02"),
        "2022name": Group("d/IMG_2022.jpg", "brontosaurus", "2011-02-03"),
        "acdc": Group("music/AC-DC concert {}.jpg", "saxophone", "2010-06-18"),
        "doubt": Group("music/No Doubt live.jpg", "saxophone", "2010-06-19"),
        "birthday": Group("Kindergeburtstag Zoë/DSC_50{}.jpg", "cup", "2009-10-04"),
        "wedding": Group("Wedding_Sam&Priya/DSC_51{}.jpg", "chair", "2009-09-12"),
        "tower": Group("旅行/東京タワーの夜景{}.jpg", "pyramid", "2008-11-02"),
        "cat": Group("旅行/我的猫.jpg", "Leopards", "2008-11-03"),
        "moscow": Group("Отпуск/Красная площадь.jpg", "cannon", "2008-02-04"),
        "scans": Group("Scans 1987/scan{}.jpg", "brontosaurus"),
        "boeing": Group("e/Boeing 747 cockpit.jpg", "anchor", "2007-04-01"),
        "peugeot": Group("e/P60{}.jpg", "nautilus", "2007-04-02", title="Our new Peugeot 2008"),
        "birds": Group(
            "e/P61{}.jpg", "flamingo_head", "2007-04-03", keywords=("Nature|Birds|Waders",)
        ),
        "rose": Group("e/P62{}.jpg", "dragonfly", "2007-04-04", keywords=("rose", "portfolio")),
        "primrose": Group("e/P63{}.jpg", "dragonfly", "2007-04-05", keywords=("primrose",)),
        "grandma": Group(
            "e/P64{}.jpg", "cup", "2007-04-06", caption="Grandma's café on Hauptstraße"
        ),
        "hilton": Group("e/P65{}.jpg", "chair", "2007-04-07", people=("Paris Hilton",)),
        "invoice": Group("e/P66{}.jpg", "watch", "2007-04-08", note="Insured, policy XK-99812"),
        "video": Group("f/MVI_70{}.mp4", "kangaroo"),
        "raw": Group("f/DSC_71{}.dng", "llama", "2006-01-09"),
        "screenshot": Group("f/Screenshot_20050113-1015{}.png", "euphonium"),
    }


def write_library(folder, picture, today):
    """Write the files, and a table to attach. `picture` gives another image of a subject."""
    notes = ["path,note"]
    for group in groups(today).values():
        for path in (folder / each for each in group.paths):
            path.parent.mkdir(parents=True, exist_ok=True)
            _write(path, picture(group.subject), group)
            notes += [f'{path},"{group.note}"'] * bool(group.note)
    (table := folder / "notes.csv").write_text("\n".join(notes), encoding="utf-8")
    return table


def _write(path, image, group):
    taken = group.taken and group.taken.replace("-", ":") + " 12:00:00"
    if path.suffix == ".mp4":
        write_video(path, [image.resize((160, 120))] * 3)
    elif path.suffix == ".dng":
        write_dng(path, image.resize((160, 120)), taken=taken)
    elif path.suffix == ".png":
        image.save(path)
    else:
        exif = exif_block(photo={36867: taken} if taken else (), gps=_gps(group.position))
        image.save(path, exif=exif, xmp=_xmp(group), quality=90)


def _gps(position):
    if not position:
        return ()
    north, east = position
    return {1: "NS"[north < 0], 2: (abs(north), 0, 0), 3: "EW"[east < 0], 4: (abs(east), 0, 0)}


def _xmp(group):
    def bag(name, values):
        items = "".join(f"<rdf:li>{escape(each)}</rdf:li>" for each in values)
        return f"<{name} {_NAMESPACES}><rdf:Bag>{items}</rdf:Bag></{name}>" if values else ""

    body = bag("lr:hierarchicalSubject", group.keywords) + bag("ext:PersonInImage", group.people)
    for name, value in ("ps:Headline", group.title), ("ps:City", group.city):
        body += f"<{name} {_NAMESPACES}>{value}</{name}>" * bool(value)
    return xmp_packet(caption=group.caption, body=body)
