"""The phrases of `words.py`. The translations are model-written."""

LANGUAGES = ("English", "German", "French", "Spanish", "Russian", "Chinese")
_NAMES = """
Leopards|leopards|Leoparden|léopards|leopardos|леопарды|豹子
anchor|anchor|Anker|ancre|ancla|якорь|船锚
beaver|beaver|Biber|castor|castor|бобр|海狸
brontosaurus|brontosaurus|Brontosaurus|brontosaure|brontosaurio|бронтозавр|雷龙
cannon|cannon|Kanone|canon|cañón|пушка|大炮
chair|chair|Stuhl|chaise|silla|стул|椅子
crab|crab|Krabbe|crabe|cangrejo|краб|螃蟹
cup|cup|Tasse|tasse|taza|чашка|杯子
dragonfly|dragonfly|Libelle|libellule|libélula|стрекоза|蜻蜓
euphonium|euphonium|Euphonium|euphonium|bombardino|эуфониум|上低音号
flamingo_head|flamingo head|Flamingokopf|tête de flamant rose|cabeza de flamenco|голова фламинго|火烈鸟的头
grand_piano|grand piano|Konzertflügel|piano à queue|piano de cola|рояль|三角钢琴
helicopter|helicopter|Hubschrauber|hélicoptère|helicóptero|вертолёт|直升机
kangaroo|kangaroo|Känguru|kangourou|canguro|кенгуру|袋鼠
llama|llama|Lama|lama|llama|лама|美洲驼
mayfly|mayfly|Eintagsfliege|éphémère|efímera|подёнка|蜉蝣
nautilus|nautilus|Perlboot|nautile|nautilo|наутилус|鹦鹉螺
panda|panda|Panda|panda|panda|панда|熊猫
pyramid|pyramid|Pyramide|pyramide|pirámide|пирамида|金字塔
saxophone|saxophone|Saxofon|saxophone|saxofón|саксофон|萨克斯管
sea_horse|sea horse|Seepferdchen|hippocampe|caballito de mar|морской конёк|海马
starfish|starfish|Seestern|étoile de mer|estrella de mar|морская звезда|海星
sunflower|sunflower|Sonnenblume|tournesol|girasol|подсолнух|向日葵
watch|watch|Armbanduhr|montre|reloj de pulsera|наручные часы|手表
windsor_chair|windsor chair|Windsor-Stuhl|chaise Windsor|silla Windsor|виндзорский стул|温莎椅
"""  # noqa: E501
# By caltech25's folder, its name in each language.
NAMES = {row[0]: row[1:] for row in (line.split("|") for line in _NAMES.strip().splitlines())}

# Things that caltech25 does not show.
ABSENT = (
    *("giraffe", "tractor", "hamburger", "sailing boat", "traffic light", "trumpet"),
    *("penguin", "toothbrush", "volcano", "banana", "fire engine", "guitar", "wedding cake"),
    *("skateboard", "owl", "refrigerator", "castle", "tennis racket", "pig", "telephone"),
)

# Some labels of `clutter`, half of them with an article.
_GERMAN = """
airplane:ein Flugzeug, bed:Bett, bench:eine Parkbank, bicycle:Fahrrad, bird:ein Vogel, boat:Boot,
bottle:eine Flasche, bus:Autobus, cake:Kuchen, car:ein Auto, cat:Katze, chair:ein Stuhl,
clock:Uhr, dog:ein Hund, elephant:Elefant, horse:ein Pferd, motorcycle:Motorrad,
umbrella:Regenschirm, train:ein Zug, truck:Lastwagen, toilet:Toilette, tie:Krawatte,
book:ein Buch, cup:Tasse, sink:Waschbecken, tv:Fernseher
"""
GERMAN = dict(each.strip().split(":") for each in _GERMAN.split(","))
