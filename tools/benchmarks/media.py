"""What metadata, RAW, video and watching cost, and how well a still finds its video.

    python -m tools.benchmarks.media INPUTS [speed] [recall]

The inputs are made in the folder INPUTS on the first run, which takes a few minutes. Videos put
into INPUTS/footage are measured too, apart from the made ones.
"""

import itertools
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import av
import cv2
import numpy as np
import pillow_heif
import psutil
from PIL import Image

from cbir_index import Collection
from cbir_index.extractors.metadata import tagged_columns
from cbir_index.images.decode import load_picture
from cbir_index.media.decoders.registry import open_media
from cbir_index.media.metadata import combine
from cbir_index.media.source import open_bytes
from tools.benchmarks.harness import CBIR, data, photos, scratch, seconds, show
from tools.samples.media import saved, with_preview, write_dng, write_video

RATE = 30
ENCODINGS = {
    "as phones record, a key frame each second": {"g": RATE, "preset": "veryfast", "b": 15 * 10**6},
    "as x264 encodes, a key frame in up to 250": {"preset": "veryfast"},
}
SAVED_AS = {
    "photo.png": {"compress_level": 3},
    "photo.webp": {"quality": 85, "method": 0},
    "progressive.jpg": {"quality": 92, "progressive": True},
}
TRIES_A_VIDEO = 40


def filmed(pictures, size, rate, seed):
    """A minute of shots of 2 to 8 seconds, each a shaky pan and zoom across a photo."""
    chance = np.random.default_rng(seed)

    def frames():
        for path in itertools.cycle(pictures):
            photo = Image.open(path).convert("RGB")
            photo.thumbnail((2 * size[0], 2 * size[0]))
            pixels, widest = np.asarray(photo), min(photo.width, photo.height * size[0] / size[1])
            first, last = chance.uniform((0.55, 0, 0), (0.95, 1, 1), (2, 3))
            for zoom, across, down in np.linspace(first, last, int(chance.uniform(2, 8) * rate)):
                scale = zoom * widest / size[0]
                x, y = (photo.size - scale * np.array(size)) * (across, down)
                x, y = chance.normal((x, y), 0.001 * widest)
                view = np.array([[scale, 0, x], [0, scale, y]])
                flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
                yield cv2.warpAffine(pixels, view, size, None, flags, cv2.BORDER_REFLECT)

    return itertools.islice(frames(), 60 * rate)


def made(path, make):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        make(draft := path.with_name("draft-" + path.name))
        draft.rename(path)
    return path


def copies(source, folder, count):
    """Files of different contents, so that each is described."""
    folder.mkdir()
    for number in range(count):
        contents = source.read_bytes() + bytes(8) + str(number).encode()
        (folder / f"{number}{source.suffix}").write_bytes(contents)
    return folder


def time_to_index(folder, clock=time.perf_counter):
    times = []
    for _ in range(3):
        with scratch() as place, Collection(place / "c") as collection:
            started = clock()
            report = collection.index(folder)
            times.append(clock() - started)
            assert report.added and not report.skipped, report
    return min(times)


def metadata_share(folder):
    """The processor time of reading and storing metadata, over that of the rest of indexing."""
    spent, found = 0, []
    for path in folder.iterdir():
        with open_bytes(path) as stream, open_media(stream, str(path)) as media:
            spent -= time.process_time()
            found.append((combine(media.tags()), 0))
            spent += time.process_time()
    spent += seconds(lambda: tagged_columns(found))
    return 100 * spent / (time_to_index(folder, time.process_time) - spent)


def speed(inputs):
    camera = data("camera/IMG_9414.jpg")
    with scratch() as place:
        small = place / "small"
        small.mkdir()
        for path in photos("corel10k")[::40]:
            shutil.copy(path, small / f"{path.parent.name}-{path.name}")
        jpegs = copies(camera, place / "jpegs", 24)
        tagged = copies(data("media/tagged/mongolels.jpg"), place / "tagged", 100)
        metadata_share(jpegs)  # The first use imports the parsers.
        for name, folder in [("small", small), ("12 MP", jpegs), ("fully tagged 0.6 MP", tagged)]:
            show(f"metadata adds to indexing {name} JPEGs, %", metadata_share(folder), at_most=5)

        photo = Image.open(camera)
        plain = made(inputs / "plain.jpg", lambda path: path.write_bytes(saved(photo, quality=92)))
        jpeg = time_to_index(copies(plain, place / "plain", 24))
        for side in (4000, 1616):
            preview = photo.resize((side, side * 3 // 4))
            raw = made(
                inputs / f"{side}.dng", lambda to, p=preview: write_dng(to, photo, preview=p)
            )
            ratio = time_to_index(copies(raw, place / f"raw-{side}", 24)) / jpeg
            show(f"12 MP RAW with a {side} px preview, over a 12 MP JPEG", ratio, at_most=1)
            shutil.rmtree(place / f"raw-{side}")

        heic = data("media/tagged/IMG_2682.heic")
        whole = seconds(lambda: pillow_heif.open_heif(heic).data, 3)
        ratio = 40 * whole / time_to_index(copies(heic, place / "heics", 40))
        show("index 12 MP iPhone HEICs, times the rate of a full decode", ratio, at_least=10)

        other_ways_of_saving(inputs, place, photo, jpeg)

        for number, (name, options) in enumerate(ENCODINGS.items()):
            frames = filmed(sorted(data("camera").iterdir()), (1920, 1080), RATE, 0)
            video = made(
                inputs / f"1080p-{number}.mp4",
                lambda to, f=frames, o=options: write_video(to, f, rate=RATE, **o),
            )
            show(f"a minute of 1080p {name}, s", time_to_index(video), at_most=3)
        watching(place / "watched", place / "watched.cbir")


def other_ways_of_saving(inputs, place, photo, jpeg_seconds):
    camera = made(
        inputs / "preview.jpg",
        lambda to: to.write_bytes(with_preview(photo, photo.resize((640, 480)))),
    )
    ratio = jpeg_seconds / time_to_index(copies(camera, place / "previewed", 24))
    show("index 12 MP JPEGs with a camera's preview, times the rate without", ratio)
    for name, options in SAVED_AS.items():
        path = made(inputs / name, lambda to, o=options: photo.save(to, **o))
        whole = seconds(lambda p=path: Image.open(p).load(), 3)
        ours = seconds(lambda p=path: load_picture(p, previews=True), 3)
        show(f"12 MP {name} to working size, over Pillow's decoding alone", ours / whole)


def watching(folder, collection):
    shutil.copytree(data("caltech25"), folder, copy_function=shutil.copyfile)
    os.chmod(folder, 0o755)
    command = [CBIR, "index", folder, "--watch", "-c", collection, "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as watcher:
        try:
            watcher.stdout.readline()
            time.sleep(3)
            before = sum(psutil.Process(watcher.pid).cpu_times()[:2])
            time.sleep(20)
            idle = sum(psutil.Process(watcher.pid).cpu_times()[:2]) - before
            show("an idle watch, % of one core", 100 * idle / 20, at_most=0.1)
            shutil.copyfile(data("camera/IMG_9414.jpg"), folder / "new.jpg")
            show("from a new file to its being indexed, s", seconds(watcher.stdout.readline))
        finally:
            watcher.terminate()


def recall(inputs):
    scenes = sorted(data("scenes/images").iterdir())
    for number in range(8):
        frames = filmed(scenes[20 * number :][:20], (480, 270), 15, number)
        made(
            inputs / f"made/{number}.mp4",
            lambda to, f=frames: write_video(to, f, rate=15, preset="veryfast"),
        )
    sets = [folder for folder in (inputs / "made", inputs / "footage") if folder.exists()]
    with scratch() as place, Collection(place / "c") as collection:
        collection.index(*sets, data("caltech25"))
        for folder in sets:
            outcomes = [
                each for path in sorted(folder.iterdir()) for each in tries(collection, path)
            ]
            first, timely = 100 * np.mean(outcomes, axis=0)
            show(f"{folder.name}: of {len(outcomes)} frames, the video is first for, %", first)
            show(f"{folder.name}: and within 2 s of the right time, %", timely, at_least=90)


def tries(collection, path):
    """Random frames, shrunk to three quarters and saved as JPEG of quality 70."""
    with av.open(path) as file:
        count = file.streams.video[0].frames
        chosen = set(random.Random(0).sample(range(count), min(count, TRIES_A_VIDEO)))
        for number, frame in enumerate(file.decode(video=0)):
            if number in chosen:
                still = frame.to_image().resize((frame.width * 3 // 4, frame.height * 3 // 4))
                query = saved(still.rotate(frame.rotation, expand=True), quality=70)
                [hit] = collection.search(query, 1, record=False).hits
                found = hit.path == str(path)
                yield found, found and abs(hit.at - frame.time) <= 2


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for part in sys.argv[2:] or ["speed", "recall"]:
        {"speed": speed, "recall": recall}[part](Path(sys.argv[1]).resolve())
