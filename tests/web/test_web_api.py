import io
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import numpy as np
import pillow_heif
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from cbir_index.export import plain
from cbir_index.formulas import retrieval
from cbir_index.images.decode import load_picture
from cbir_index.web.app import create_app
from tools.samples.drawing import draw


def search(api, content=None, **params):
    reply = api.post("/api/search", params=params, content=content)
    assert reply.status_code == 200, reply.text
    return reply.json()


def mark(api, result, verb, rank, **options):
    address = f"/api/searches/{result['search_id']}/{verb}"
    return api.post(address, json={"ranks": [rank], **options}).json()


@pytest.mark.parametrize("method", ["classic", "paper", "color", "shape"])
def test_hits_are_those_of_the_library(api, indexed, library, ids, method):
    path, options = library / "beach/beach-1.jpg", {"method": method, "record": False}
    assert search(api, image=ids["beach-1"], **options) == plain(indexed.search(path, **options))
    expected = plain(indexed.search(path.read_bytes(), box=(10, 20, 100, 90), **options))
    assert search(api, path.read_bytes(), box="10,20,100,90", **options) == expected
    upload = api.post("/api/uploads", content=path.read_bytes()).json()
    assert (upload["width"], upload["height"]) == (240, 160)
    assert search(api, image=upload["image_id"], box="10,20,100,90", **options) == expected


def test_folders_page_and_filter(api, library, ids):
    top, *below = api.get("/api/folders").json()
    assert (top["path"], top["images"], top["parent_id"]) == (str(library), 60, None)
    assert [(each["parent_id"], each["images"]) for each in below] == [(top["folder_id"], 10)] * 6
    city = below[1]["folder_id"]
    pages = [
        api.get("/api/images", params={"folder": city, "offset": offset, "limit": 4}).json()
        for offset in (0, 4, 8, 12)
    ]
    paths = [image["path"] for page in pages for image in page["images"]]
    assert paths == sorted(map(str, (library / "city").iterdir()), key=lambda p: (len(p), p))
    assert {hit["path"] for hit in search(api, image=ids["beach-1"], folder=city)["hits"]} == {
        *paths
    }
    assert len(api.get("/api/images?every=10").json()["images"]) == 6


def test_a_folder_keeps_its_sub_folders_together(empty, tmp_path):
    for seed, name in enumerate(["a/z.jpg", "a/b/c/d.jpg", "a b/e.jpg", "a/b/c/f/g.jpg"]):
        (tmp_path / "top" / name).parent.mkdir(parents=True, exist_ok=True)
        draw("city", seed, (60, 40)).save(tmp_path / "top" / name)
    empty.index(tmp_path / "top")
    contents = {
        os.path.relpath(folder.path, tmp_path): "".join(
            Path(image.path).stem for image in empty.browse(folder.folder_id).images
        )
        for folder in empty.folders()
    }
    assert contents == {
        "top": "zdge",
        "top/a": "zdg",
        "top/a/b/c": "dg",
        "top/a/b/c/f": "g",
        "top/a b": "e",
    }
    empty.remove(tmp_path / "top")
    assert (empty.folders(), empty.browse().total) == ([], 0)


def test_marks_reach_sql_and_refine(api, indexed, ids):
    first = search(api, image=ids["beach-1"], method="color")
    liked, disliked = (first["hits"][place]["image_id"] for place in (4, 0))
    assert mark(api, first, "select", 5)[0]["relevant"] is True
    mark(api, first, "reject", 1)
    second = search(api, refine=first["search_id"])
    assert disliked not in [hit["image_id"] for hit in second["hits"]]
    recorded = api.get(f"/api/searches/{second['search_id']}").json()
    assert [hit["path"] for hit in recorded["hits"]] == [hit["path"] for hit in second["hits"]]
    assert {(each["image_id"], each["rank"], each["relevant"]) for each in recorded["marks"]} == {
        (liked, 5, True),
        (disliked, 1, False),
    }
    mark(api, first, "reject", 1, undo=True)
    assert indexed.sql("select image_id from judgments") == [{"image_id": liked}]
    assert indexed.sql("select source from searches") == [{"source": "http"}] * 2


@pytest.mark.parametrize("camera", ["O'Neill 1", "x' OR true OR camera = 'y", "a' AND rating >= 1"])
def test_a_camera_is_only_text_and_the_log_gives_the_options_back(empty, tagged, camera):
    empty.index(tagged)
    options = {"camera": camera, "rating": "2", "after": "2021", "near": "48.0,2.5,900.0"}
    with TestClient(create_app(empty.path), "http://localhost", client=("127.0.0.1", 1)) as api:
        result = search(api, **options)
        assert api.get(f"/api/searches/{result['search_id']}").json()["options"] == options
    query = """select path from images where camera = ? and rating >= 2 and year(taken_at) >= 2021
        order by taken_at desc"""
    assert [{"path": hit["path"]} for hit in result["hits"]] == empty.sql(query, [camera])
    assert bool(result["hits"]) == (camera == "O'Neill 1")


def test_only_filters_alone_are_counted_and_may_list_over_a_thousand(api, ids):
    city = next(x for x in api.get("/api/folders").json() if x["path"].endswith("city"))
    for options, total in [
        ({"folder": city["folder_id"]}, 10),
        ({"text": "screenshots"}, 0),
        ({"text": "city"}, None),
        ({"image": ids["city-1"]}, None),
    ]:
        search_id = search(api, k=2, **options)["search_id"]
        assert api.get(f"/api/searches/{search_id}/count").json() == {"total": total}
        more = api.post("/api/search", params={"refine": search_id, "k": 5000})
        assert len(more.json()["hits"]) == total if total else more.status_code == 400


def test_a_logged_search_says_what_the_options_cannot(api, indexed, library, ids):
    images = [library / "city/city-1.jpg", library / "city/city-2.jpg"]
    logged = api.get(f"/api/searches/{indexed.search(images, where='width > 9').search_id}").json()
    assert logged["options"] == {"image": str(ids["city-1"]), "method": "classic"}
    assert "2 values of `image`" in logged["notices"][0] and "width > 9" in logged["notices"][1]


def test_why_shows_the_papers_quantities(api, library):
    query = library / "forest/forest-1.jpg"
    result = search(api, query.read_bytes(), box="0,0,120,160")
    hit = result["hits"][2]
    why = api.get(f"/api/searches/{result['search_id']}/hits/3").json()
    measures = ("image_id", "rank", "score", "shape_agreement", "color_distance", "selection_rate")
    assert [why["hit"][name] for name in measures] == pytest.approx(
        [hit[name] for name in measures]
    )
    pictures = load_picture(query, box=(0, 0, 120, 160)), load_picture(hit["path"])
    for traits, picture in zip([*why["query_traits"], why["traits"]], pictures, strict=True):
        edges = np.array([list(row) for row in traits["edges"]]) == "1"
        assert np.array_equal(edges, retrieval.edge_map(picture.pixels))
        assert traits["colors"] == pytest.approx(retrieval.color_histogram(picture.pixels))


def test_any_format_and_name_is_shown(api, indexed, newcomers):
    picture, odd = draw("sunset", 50, (900, 600)), newcomers / "odd"
    odd.mkdir()
    picture.save(odd / "<img src=x>\n.tif")
    picture.save(odd / os.fsdecode(b"caf\xe9.png"))
    pillow_heif.from_pillow(picture.resize((450, 300))).save(odd / "phone.heic", quality=60)
    indexed.index(newcomers)
    (folder,) = [each for each in api.get("/api/folders").json() if each["path"] == str(odd)]
    images = api.get("/api/images", params={"folder": folder["folder_id"]}).json()["images"]
    names = [Path(image["path"]).name for image in images]
    assert names == ["<img src=x>\n.tif", "caf\\xe9.png", "phone.heic"]
    for image in images:
        address = f"/api/images/{image['image_id']}/thumbnail"
        reply = api.get(address)
        shown = Image.open(io.BytesIO(reply.content))
        assert (shown.format, shown.size) == ("JPEG", (400, 267))
        assert api.get(address, headers={"if-none-match": reply.headers["etag"]}).status_code == 304
        assert search(api, image=image["image_id"])["hits"][0]["path"].startswith(str(odd))


@pytest.mark.parametrize(
    ("request_line", "body", "status", "words"),
    [
        ("POST /search", None, 400, "give an image"),
        ("POST /search", b"no picture", 422, "not an image"),
        ("POST /search?image=1&k=0", None, 400, "`k=` must be a whole number"),
        ("POST /search?image=1&box=1,2", None, 400, "box"),
        ("POST /search?image=1&method=learned", None, 409, "needs a model"),
        ("POST /search?image=upload-0", None, 404, "send the image again"),
        ("POST /searches/1/select", {"ranks": [1]}, 404, "no recorded search"),
        ("POST /teach", {"kind": "thing", "label": "x", "image": 1}, 400, "unknown kind"),
        ("POST /recognize?image=1", None, 404, "nothing has been taught"),
        ("POST /duplicates/dismiss", {"first": 10**30, "second": 1}, 404, "no image"),
        ("GET /images/999/thumbnail", None, 404, "no image 999"),
        ("GET /images?offset=-1", None, 400, "offset"),
        ("GET /jobs/0", None, 404, "start it again"),
    ],
)
def test_a_failure_is_one_line(api, request_line, body, status, words):
    method, path = request_line.split()
    reply = api.request(
        method, "/api" + path, **{"json" if type(body) is dict else "content": body}
    )
    assert reply.status_code == status
    assert words in reply.json()["error"]


def test_teach_recognize_and_forget(api, finish, ids):
    for label, name in (("night", "city-1"), ("meadow", "flowers-1")):
        boxes = [[40 * column, 53, 40, 27] for column in range(3)]
        lesson = {"kind": "concept", "label": label, "image": ids[name], "boxes": boxes}
        reply = api.post("/api/teach", json=lesson)
        assert reply.json()["added"] == 3
    assert finish(reply) == []
    assert "/flowers/" in search(api, has="meadow")["hits"][0]["path"]
    found = api.post("/api/recognize", params={"image": ids["flowers-2"]}).json()
    assert next(iter(found["concepts"])) == "meadow"
    finish(api.post("/api/forget", json={"label": "meadow"}))
    assert api.get("/api/labels").json() == [{"kind": "concept", "label": "night", "examples": 3}]


def test_duplicates_are_dismissed_and_restored(api, finish, indexed, library, newcomers):
    shutil.copy(library / "city/city-1.jpg", newcomers / "twin.jpg")
    indexed.index(newcomers)
    (group,) = finish(api.post("/api/duplicates"))
    pair = dict(zip(("first", "second"), (x["image_id"] for x in group["images"]), strict=True))
    assert api.get("/api/compare", params=pair).json()["verdict"] == "same file"
    api.post("/api/duplicates/dismiss", json=pair)
    assert indexed.duplicates() == []
    api.post("/api/duplicates/dismiss", json=pair | {"undo": True})
    assert finish(api.post("/api/duplicates")) == [group]


def test_clicks_from_many_clients_are_all_in_the_catalog_after_closing(connect, indexed, ids):
    with connect() as api, ThreadPoolExecutor(16) as clients:
        list(
            clients.map(lambda each: mark(api, search(api, image=each), "select", 2), ids.values())
        )
    with duckdb.connect(os.path.join(indexed.path, "catalog.duckdb"), read_only=True) as catalog:
        assert catalog.sql("select count(distinct search_id) from judgments").fetchall() == [(60,)]


def test_every_route_and_option_is_documented(api):
    manual = (Path(__file__).parents[2] / "docs/web.md").read_text(encoding="utf-8")
    spec = api.get("/api/openapi.json").json()
    routes = {
        f"{method.upper()} {path}": details
        for path, methods in spec["paths"].items()
        for method, details in methods.items()
    }
    assert {*re.findall(r"`((?:GET|POST) /api/\S+)`", manual)} == {*routes, "GET /api/openapi.json"}
    for details in routes.values():
        for option in details.get("parameters", []):
            assert option["in"] != "query" or f"`{option['name']}`" in manual
