"""Thumbnails in terminals that speak the kitty or the iTerm2 picture protocol."""

import base64
import os
import shutil
import sys
from collections.abc import Callable, Sequence

from cbir_index.search.results import Hit

_TILE = 160  # pixels
_TILE_COLUMNS = 20  # characters
_KITTY_TERMINALS = "xterm-kitty", "xterm-ghostty"
_KITTY_CHUNK = 4096
_MOST_SHOWN = 100


def _kitty(png: str, columns: int) -> str:
    starts = range(0, len(png), _KITTY_CHUNK)
    return "".join(
        f"\x1b_G{'' if start else f'a=T,f=100,q=2,c={columns},'}m={int(start != starts[-1])};"
        f"{png[start : start + _KITTY_CHUNK]}\x1b\\"
        for start in starts
    )


def _iterm(png: str, columns: int) -> str:
    return f"\x1b]1337;File=inline=1;width={columns}:{png}\a"


def _protocol() -> Callable[[str, int], str] | None:
    if not sys.stdout.isatty() or "TMUX" in os.environ:
        return None
    if os.environ.get("TERM") in _KITTY_TERMINALS or "KITTY_WINDOW_ID" in os.environ:
        return _kitty
    terminals = {os.environ.get("TERM_PROGRAM"), os.environ.get("LC_TERMINAL")}
    return _iterm if terminals & {"iTerm.app", "iTerm2", "WezTerm", "mintty"} else None


def show_thumbnails(hits: Sequence[Hit]) -> None:
    """Print the hits as rows of pictures above their ranks, if this terminal can show them."""
    if not (protocol := _protocol()):
        return
    import cv2
    import numpy as np

    from cbir_index.errors import ImageError
    from cbir_index.images.decode import load_picture
    from cbir_index.images.encode import encode_png

    across = max(1, shutil.get_terminal_size().columns // _TILE_COLUMNS)
    for start in range(0, min(len(hits), _MOST_SHOWN), across):
        row = hits[start : start + across]
        strip = np.zeros((_TILE, _TILE * len(row), 4), np.uint8)
        for place, hit in enumerate(row):
            try:
                pixels = load_picture(hit.path, side=_TILE - 8, at=hit.at, previews=True).pixels
            except ImageError:
                continue  # Its tile stays blank.
            height, width = pixels.shape[:2]
            left = place * _TILE + (_TILE - width) // 2
            strip[-height:, left : left + width] = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
        print(protocol(base64.b64encode(encode_png(strip)).decode(), len(row) * _TILE_COLUMNS))
        print("".join(str(hit.rank).center(_TILE_COLUMNS) for hit in row).rstrip())
