"""XMP, embedded or in a sidecar, through the standard library's XML parser."""

import re
from xml.etree import ElementTree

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
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


def xmp_tags(packet: bytes) -> Tags:
    """What a packet says. Raises `ValueError` if it is not XML."""
    found = _properties(packet)

    def first(*names: str) -> str | None:
        return next((value for name in names for value in found.get(name, ()) if value), None)

    leaves = [each.rpartition("|")[2] for each in found.get(_LIGHTROOM + "hierarchicalSubject", ())]
    words = found.get(_DC + "subject", leaves or None)
    return Tags(
        taken=clean.moment(first(_EXIF + "DateTimeOriginal"))
        or clean.moment(first(_PHOTOSHOP + "DateCreated")),
        digitized=clean.moment(first(_EXIF + "DateTimeDigitized", _XMP + "CreateDate")),
        clock=clean.moment(first(_EXIF + "GPSTimeStamp")),
        camera=clean.camera(first(_TIFF + "Make"), first(_TIFF + "Model")),
        lens=clean.lens(first(_EXIF_EX + "LensModel", _AUX + "Lens")),
        place=_place(first(_EXIF + "GPSLatitude"), first(_EXIF + "GPSLongitude")),
        rating=clean.rating(first(_XMP + "Rating")),
        keywords=None if words is None else clean.keywords(words),
        caption=clean.caption(first(_DC + "description")),
    )


def _properties(packet: bytes) -> dict[str, list[str]]:
    """The values of each top-level property. Nested ones describe other files, or earlier edits."""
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
    found: dict[str, list[str]] = {}
    for description in next(root.iter(_RDF + "RDF"), root):
        found |= {name: [value] for name, value in description.items()}
        for element in description:
            items = element.findall(f"*/{_RDF}li") if len(element) else [element]
            items.sort(key=lambda item: item.get(_LANGUAGE) != "x-default")
            found[element.tag] = [(item.text or "").strip() for item in items]
    return found


def _place(latitude: str | None, longitude: str | None) -> Place | None:
    """A place from two angles such as "48,51.5N", "48,51,30N" or "-48.858"."""
    angles = []
    for value in (latitude or "", longitude or ""):
        if not (parts := re.findall(r"-?\d+(?:\.\d+)?", value)):
            return None
        angles.append(clean.degrees(map(float, parts[:3]), value[-1]))
    return clean.place(*angles)
