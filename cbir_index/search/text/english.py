"""The English words that the search box knows. The lists are model-written."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


NEGATIONS = frozenset({"without", "no"})
# Before a name or a date, these leave no doubt that it is one.
PREPOSITIONS = _words("in at near from on during around to")
CONJUNCTIONS = frozenset({"and", "or", "nor", "&"})
# No text needs to have these, where there are other words.
STOP_WORDS = (
    PREPOSITIONS
    | CONJUNCTIONS
    | _words(
        "a an the of with by for but my our me s is are all any some show find taken "
        "photo photos picture pictures pic pics image images"
    )
)

# Each type as the index calls it. The plurals name it wherever they stand, and the others only
# where they describe nothing: "raw fish" and "video game" ask for no type.
TYPES = {
    "videos": "video",
    "screenshots": "screenshot",
    "screen shots": "screenshot",
    "screenshot": "screenshot",
    "raws": "raw",
    "raw files": "raw",
    "raw photos": "raw",
}
DOUBTFUL_TYPES = {"video": "video", "movies": "video", "clips": "video", "raw": "raw"}

# Alone, these are as often something else as a time.
DOUBTFUL_DATES = _words(
    "march april may june august spring summer autumn fall winter "
    "jan feb mar apr jun jul aug sep sept oct nov dec"
)

# Names of places and of people that also say what a picture may show.
EVERYDAY_NAMES = _words(
    """
    airport alliance amazon anchorage angel antelope apex arcade arch aspen auburn aurora badger
    bar bath battle bay beach bear beaver bell bend berry birch bird bison bloom bluff boulder bow
    box bridge brook brown buffalo bull bury butte camel campus canal canyon cape capital cardinal
    caribou castle cathedral cedar cell center central centre champagne chile chili china church
    city clay cliff coast college cologne concord coral cork corona cottage cove crane creek
    crescent cricket crystal cypress dale date deal delta derby desert diamond dock dome downtown
    eagle east elk enterprise eureka falcon falls farm fern ferry field flint flora forest fountain
    fox garden gap gate gateway glacier globe gold golden golf grand granite grass green grove
    guinea gulf harbor harbour harvest hatch hawk heath hill hills holly home hook hope horn hull
    hurricane independence industry iris island ivy java jersey jupiter lake lakes laurel leek
    liberty lily lime lion lotus magnolia male man maple marathon marble marina market marsh meadow
    mesa mill mission mobile monument moon moose moss most mountain mustang nice normal north oak
    oasis ocean olive opera orange orchard oriole palace palm panorama papaya paradise park peak
    pearl pepper phoenix pine plain plantation plateau plaza pool port prairie pueblo rainbow
    reading reef republic ridge river riverside rock rose rugby rye saga sale salmon sand sandwich
    sandy savanna savannah sea seaside shore snowflake south sparks split spring springs square
    star station stone street summit sun sunflower sunrise sunset superior surprise swan temple
    terrace tiger tours tower town turkey union university valley van victory village vineyard
    violet vista volcano walnut waterfall waterfront wells west white willow winter wolf wood
    woodland woods yellow young zoo
    amber baker black blue cook daisy dawn fisher heather jasmine kitty poppy robin ruby teddy
    """
)
