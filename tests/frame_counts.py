"""How many frames, pages or views a decoder finds in a file."""

from cbir_index.media.decoders.registry import open_media
from cbir_index.media.source import open_bytes


def count_frames(source):
    name = "" if isinstance(source, bytes) else str(source)
    with open_bytes(source) as stream, open_media(stream, name) as media:
        return media.count_frames()
