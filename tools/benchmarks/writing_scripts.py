"""Which scripts the default models read: a drawn line in each, and the share of it that is right.

Usage: python -m tools.benchmarks.writing_scripts FONT_FOLDER

The folder has Noto Sans, as Debian's fonts-noto-core and fonts-noto-cjk put it in /usr/share/fonts.
"""

import sys
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cbir_index.extractors.writing.extractor import choose_ocr, load_reader
from cbir_index.extractors.writing.reading import read_picture
from tools.benchmarks.harness import show

# By language, the end of the font's name and a line. The lines are model-written.
TRIALS = {
    "English": ("", "The train leaves from platform 12 at noon"),
    "German": ("", "Größere Änderungen für die Straße"),
    "French": ("", "Le garçon a déjà vu la forêt où il naît"),
    "Spanish": ("", "El niño llegó mañana a la estación"),
    "Polish": ("", "Zażółć gęślą jaźń w Łodzi"),
    "Czech": ("", "Příliš žluťoučký kůň úpěl ďábelské ódy"),
    "Turkish": ("", "Yağmurlu günde şoför çabucak ışığı açtı"),
    "Vietnamese": ("", "Tiếng Việt được viết bằng chữ Quốc ngữ"),
    "Chinese, simplified": ("CJK", "请在这里等待下一班开往北京的火车"),
    "Chinese, traditional": ("CJK", "請在這裡等待下一班開往臺北的火車"),
    "Japanese": ("CJK", "東京駅でコーヒーを飲んでから帰ります"),
    "Korean": ("CJK", "서울역에서 기차를 기다리고 있습니다"),
    "Greek": ("", "Το τρένο φεύγει από την Αθήνα το μεσημέρι"),
    "Russian": ("", "Поезд отправляется из Москвы в полдень"),
    "Arabic": ("Arabic", "يغادر القطار من المحطة عند الظهر"),
    "Hebrew": ("Hebrew", "הרכבת יוצאת מהתחנה בצהריים"),
    "Hindi": ("Devanagari", "रेलगाड़ी दोपहर को स्टेशन से निकलती है"),
    "Bengali": ("Bengali", "ট্রেন দুপুরে স্টেশন থেকে ছাড়ে"),
    "Tamil": ("Tamil", "ரயில் மதியம் புறப்படுகிறது"),
    "Thai": ("Thai", "รถไฟออกจากสถานีตอนเที่ยง"),
    "Georgian": ("Georgian", "მატარებელი შუადღისას გადის"),
    "Armenian": ("Armenian", "Գնացքը մեկնում է կեսօրին"),
}


def share_read(networks, font, text):
    image = Image.new("RGB", (900, 200), "white")
    ImageDraw.Draw(image).text((30, 70), text, "black", font)
    read = "".join(line.text for line in read_picture(networks, np.asarray(image)))
    return SequenceMatcher(None, *(each.replace(" ", "") for each in (text, read))).ratio()


if __name__ == "__main__":
    networks = load_reader(choose_ocr())
    for language, (family, text) in TRIALS.items():
        path = next(Path(sys.argv[1]).rglob(f"NotoSans{family}-Regular.tt?"))
        fonts = (ImageFont.truetype(path, size) for size in (18, 32))
        show(language, np.mean([share_read(networks, font, text) for font in fonts]))
