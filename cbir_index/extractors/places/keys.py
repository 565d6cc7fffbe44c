"""The numbers by which a collection's table of places knows where each file is."""

import re
import unicodedata
from hashlib import blake2b

# The table, and its column: for each file, the id of each place that it is in, and the keys of
# its `city`, `region` and `country`, which serve without the gazetteer.
PLACES = "places"
WITHOUT_GAZETTEER, WITH_GAZETTEER = 1, 2  # its versions; raise both to infer everything again
TOWN, REGION, COUNTRY = range(3)
KINDS = {"city": TOWN, "region": REGION, "country": COUNTRY}  # by the field that names one

_SEPARATORS = re.compile(r"[\W_]+")  # and accents, once they stand alone
_UNDECOMPOSED = str.maketrans("øłđðıħ", "olddih", "ʻʼ") | str.maketrans({"æ": "ae", "œ": "oe"})


def name_key(name: str) -> int:
    """A negative number for a name, whatever its case, accents and separators. Ids are positive.

    >>> name_key("São Paulo") == name_key("sao-paulo") != name_key("San Paolo")
    True
    """
    plain = _SEPARATORS.sub("", unicodedata.normalize("NFKD", name).casefold())
    digest = blake2b(plain.translate(_UNDECOMPOSED).encode(), digest_size=7).digest()
    return -1 - int.from_bytes(digest)


def code_name(code: str) -> str:
    """The name under which an ISO code is filed, apart from words such as "no" and "can"."""
    return f"ISO 3166 {code}"
