"""Adding keywords to an XMP sidecar, which keeps all else that it says."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, TreeBuilder, tostring
from xml.parsers import expat

from cbir_index.text import printable

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_DC = "http://purl.org/dc/elements/1.1/"
# Lightroom and digiKam each prefer a list of their own to dc:subject, where a file has it.
_OWN_LISTS = (
    ("http://ns.adobe.com/lightroom/1.0/", "hierarchicalSubject"),
    ("http://www.digikam.org/ns/1.0/", "TagsList"),
)
_EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_RDF}"/></x:xmpmeta>'.encode()
_WRAPPED = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n{}\n<?xpacket end="w"?>\n'


def with_keywords(packet: bytes, keywords: Sequence[str], embedded: Sequence[str] = ()) -> bytes:
    """A packet, which may be empty, with more keywords. Raises `ValueError` if it is not XMP.

    A sidecar's list hides the one in its picture, so a new list starts with those, `embedded`.
    """
    root = _parsed(packet if packet.strip() else _EMPTY)
    if not (bodies := _named(root, list(root.iter()), _RDF, "RDF")):
        raise ValueError("it holds no XMP")
    body, rdf = bodies[0], bodies[0].tag.removesuffix("RDF")
    properties = [each for description in body for each in description]
    if not (subjects := _named(root, properties, _DC, "subject")):
        about = next((each.get(rdf + "about", "") for each in body), "")
        description = SubElement(body, rdf + "Description", {rdf + "about": about, "xmlns:dc": _DC})
        subjects = [SubElement(description, "dc:subject")]
        _extend(subjects[0], rdf, [each for each in embedded if printable(each) == each])
    for each in subjects + [x for name in _OWN_LISTS for x in _named(root, properties, *name)]:
        _extend(each, rdf, keywords)
    return _WRAPPED.format(tostring(root, "unicode")).encode()


def _parsed(packet: bytes) -> Element:
    """With prefixes left as they are written, since some readers know only the usual ones."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, _refuse_entity
    is_wide = b"\0" in packet[:4]
    try:
        parser.Parse(packet if is_wide else packet.strip(b"\0 \t\r\n"), True)
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(str(error)) from None
    return builder.close()


def _refuse_entity(*declaration: object) -> None:
    raise ValueError("XMP may not declare entities")


def _named(root: Element, elements: Sequence[Element], namespace: str, name: str) -> list[Element]:
    declared = (key for each in root.iter() for key, value in each.items() if value == namespace)
    tags = {f"{key[6:]}:{name}".removeprefix(":") for key in declared if key.startswith("xmlns")}
    return [each for each in elements if each.tag in tags]


def _extend(listing: Element, rdf: str, keywords: Sequence[str]) -> None:
    if not len(listing):  # It is new, or holds one keyword as plain text.
        keywords, listing.text = [*filter(None, [(listing.text or "").strip()]), *keywords], None
        SubElement(listing, rdf + "Bag")
    known = {(item.text or "").strip() for item in listing[0]}
    for keyword in dict.fromkeys(each for each in keywords if each not in known):
        SubElement(listing[0], rdf + "li").text = keyword
