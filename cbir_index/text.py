"""File names as text. Bytes that are not UTF-8 travel as surrogates, as in `os.fsdecode`."""

import unicodedata


def encodable(text: str) -> str:
    """The text with bytes that are not UTF-8 spelled out as `\\xff`."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def printable(text: str) -> str:
    """The text on one line, with nothing that a terminal would obey."""
    return "".join(
        repr(each)[1:-1] if unicodedata.category(each) == "Cc" else each for each in encodable(text)
    )


def composed(text: str) -> str:
    """One spelling for both Unicode forms of a name."""
    return unicodedata.normalize("NFC", text)


def folded(name: str) -> str:
    """One spelling for all that some drive takes for the same name."""
    return composed(name).casefold()
