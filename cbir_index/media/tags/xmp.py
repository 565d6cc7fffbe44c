"""XMP, embedded or in a sidecar, through the standard library's XML parser."""

import re
from collections.abc import Iterator, Mapping
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from cbir_index.media.tags import values as clean
from cbir_index.media.tags.values import Place, Tags

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_DC = "{http://purl.org/dc/elements/1.1/}"
_XMP = "{http://ns.adobe.com/xap/1.0/}"
_EXIF = "{http://ns.adobe.com/exif/1.0/}"
_EXIF_EX = "{http://cipa.jp/exif/1.0/}"
_AUX = "{http://ns.adobe.com/exif/1.0/aux/}"
_TIFF = "{http://ns.adobe.com/tiff/1.0/}"
_PHOTOSHOP = "{http://ns.adobe.com/photoshop/1.0/}"
_LIGHTROOM = "{http://ns.adobe.com/lightroom/1.0/}"
_CAMERA_RAW = "{http://ns.adobe.com/camera-raw-settings/1.0/}"
_DIGIKAM = "{http://www.digikam.org/ns/1.0/}"
_IPTC = "{http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/}"
_IPTC_EXT = "{http://iptc.org/std/Iptc4xmpExt/2008-02-29/}"
_MWG = "{http://www.metadataworkinggroup.com/schemas/regions/}"
_MICROSOFT = "{http://ns.microsoft.com/photo/1.0/}"
_MICROSOFT_REGIONS = "{http://ns.microsoft.com/photo/1.2/}RegionInfo"
_MICROSOFT_PERSON = "{http://ns.microsoft.com/photo/1.2/t/Region#}PersonDisplayName"
# The lists of keywords, each with what parts its levels.
_KEYWORDS = {
    _DC + "subject": "|",
    _LIGHTROOM + "hierarchicalSubject": "|",
    _DIGIKAM + "TagsList": "/",
    _MICROSOFT + "LastKeywordXMP": "/",
}
_NO_PEOPLE = ("Focus", "BarCode")  # among the types of a region
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


def xmp_tags(packet: bytes) -> Tags:
    """What a packet says. Raises `ValueError` if it is not XML."""
    properties = _properties(packet)
    found = {name: _values(each) for name, each in properties.items()}

    def first(*names: str) -> str | None:
        return next((value for name in names for value in found.get(name, ()) if value), None)

    def located(name: str, in_structure: str) -> str | None:
        places = [properties.get(_IPTC_EXT + each) for each in ("LocationShown", "LocationCreated")]
        nested = (x for place in places for x in _nested(place, _IPTC_EXT + in_structure))
        return first(name) or next(nested, None)

    suffix = first(_PHOTOSHOP + "SidecarForExtension")
    words = [
        level
        for name, separator in _KEYWORDS.items()
        for level in clean.keyword_levels(found.get(name, ()), separator)
    ]
    return Tags(
        taken=clean.moment(first(_EXIF + "DateTimeOriginal"))
        or clean.moment(first(_PHOTOSHOP + "DateCreated")),
        digitized=clean.moment(first(_EXIF + "DateTimeDigitized", _XMP + "CreateDate")),
        clock=clean.moment(first(_EXIF + "GPSTimeStamp")),
        camera=clean.camera(first(_TIFF + "Make"), first(_TIFF + "Model")),
        lens=clean.lens(first(_EXIF_EX + "LensModel", _AUX + "Lens")),
        place=_place(first(_EXIF + "GPSLatitude"), first(_EXIF + "GPSLongitude")),
        rating=clean.rating(first(_XMP + "Rating")),
        keywords=clean.keywords(words) if words or _DC + "subject" in found else None,
        caption=clean.caption(first(_DC + "description")),
        title=clean.caption(first(_DC + "title", _PHOTOSHOP + "Headline")),
        people=clean.keywords(_people(properties)) or None,
        city=located(_PHOTOSHOP + "City", "City"),
        region=located(_PHOTOSHOP + "State", "ProvinceState"),
        country=located(_PHOTOSHOP + "Country", "CountryName") or first(_IPTC + "CountryCode"),
        screenshot=clean.screenshot(first(_EXIF + "UserComment")),
        sidecar_for=f".{suffix}" if suffix else first(_CAMERA_RAW + "RawFileName"),
    )


def _properties(packet: bytes) -> dict[str, Element]:
    """The top-level properties. Nested ones may describe other files, or earlier edits."""
    if packet.startswith((b"\xff\xfe", b"\xfe\xff")):
        document = packet.decode("utf-16", "replace")
    else:
        document = clean.text(packet) or ""
    if "<!ENTITY" in document:
        raise ValueError("XMP may not declare entities")
    try:
        root = ElementTree.fromstring(document[document.find("<") : document.rfind(">") + 1])
    except ElementTree.ParseError as error:
        raise ValueError(str(error)) from None
    descriptions = next(root.iter(_RDF + "RDF"), root)
    return {each.tag: each for description in descriptions for each in _fields(description)}


def _fields(structure: Element) -> Iterator[Element]:
    """A structure's fields, which RDF may write as attributes or as elements."""
    for name, value in structure.items():
        attribute = Element(name)
        attribute.text = value
        yield attribute
    yield from structure


def _values(field: Element) -> list[str]:
    """A field's text, or that of each item of its list, the default language first."""
    items = field.findall(f"*/{_RDF}li") if len(field) else [field]
    items.sort(key=lambda item: item.get(_LANGUAGE) != "x-default")
    return [(item.text or "").strip() for item in items]


def _nested(structure: Element | None, name: str) -> list[str]:
    """The text of each field of this name, at any depth."""
    parts = () if structure is None else structure.iter()
    fields = (each for part in parts for each in _fields(part) if each.tag == name)
    return [value for field in fields for value in _values(field)[:1] if value]


def _people(properties: Mapping[str, Element]) -> Iterator[str]:
    """The names that IPTC lists, and those of the face regions of MWG and Microsoft."""
    if (listed := properties.get(_IPTC_EXT + "PersonInImage")) is not None:
        yield from _values(listed)
    yield from _nested(
        properties.get(_IPTC_EXT + "PersonInImageWDetails"), _IPTC_EXT + "PersonName"
    )
    if (regions := properties.get(_MWG + "Regions")) is not None:
        for region in regions.iter(_RDF + "li"):
            if {*_nested(region, _MWG + "Type")}.isdisjoint(_NO_PEOPLE):
                yield from _nested(region, _MWG + "Name")
    yield from _nested(properties.get(_MICROSOFT_REGIONS), _MICROSOFT_PERSON)


def _place(latitude: str | None, longitude: str | None) -> Place | None:
    """A place from two angles such as "48,51.5N", "48,51,30N" or "-48.858"."""
    angles = []
    for value in (latitude or "", longitude or ""):
        if not (parts := re.findall(r"-?\d+(?:\.\d+)?", value)):
            return None
        angles.append(clean.degrees(map(float, parts[:3]), value[-1]))
    return clean.place(*angles)
