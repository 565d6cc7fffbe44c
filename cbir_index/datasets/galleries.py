"""An audit's flags and a collection's clusters as groups of thumbnails."""

import os
from collections.abc import Sequence
from itertools import groupby

from cbir_index.datasets.records import BLANK, BLURRED, MISLABELLED, OUTLIER, Flag, Member
from cbir_index.pages.gallery import Gallery, Section
from cbir_index.pages.page import Card

_MEANINGS = {
    MISLABELLED: "These look more like the images under another label.",
    OUTLIER: "These look like little else around them.",
    BLURRED: "No part of these is sharp.",
    BLANK: "These show nothing but one color.",
}
_IN_WRONG_FOLDER = "These look more like the images of another folder."
_MOST_FLAGS = 500  # of each problem
_MOST_MEMBERS = 1500  # of all clusters together
_FEWEST_A_CLUSTER, _MOST_A_CLUSTER = 5, 30


def _flag_sections(flags: Sequence[Flag]) -> list[Section]:
    sections = []
    for problem, meaning in _MEANINGS.items():
        if found := [flag for flag in flags if flag.problem == problem]:
            cards = [_flag_card(flag) for flag in found[:_MOST_FLAGS]]
            title = f"{problem.capitalize()}: {len(found):,}"
            misfiled = problem == MISLABELLED and found[0].by == "folder"
            note = _IN_WRONG_FOLDER if misfiled else meaning
            sections.append(Section(title, cards, len(found), note))
    return sections


def _cluster_sections(members: Sequence[Member]) -> list[Section]:
    clusters = [list(some) for _, some in groupby(members, lambda member: member.cluster)]
    room = min(_MOST_A_CLUSTER, max(_FEWEST_A_CLUSTER, _MOST_MEMBERS // max(1, len(clusters))))
    return [
        Section(
            f"Cluster {cluster[0].cluster}" + (f": {cluster[0].name}" if cluster[0].name else ""),
            [_card(member.path) for member in cluster[:room]],
            len(cluster),
        )
        for cluster in clusters
    ]


def _flag_card(flag: Flag) -> Card:
    labels = " → ".join(filter(None, [flag.label, flag.suggestion]))
    return _card(flag.path, labels, f"score {flag.score:.2f}")


def _card(path: str, *lines: str) -> Card:
    folder, name = os.path.split(path)
    return Card(path, name, [*filter(None, lines), folder])


AUDIT_GALLERY = Gallery("Audit", _flag_sections)
CLUSTER_GALLERY = Gallery("Clusters", _cluster_sections)
