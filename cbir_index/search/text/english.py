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
    act airport alley alliance along amazon amber anchorage angel ant antelope apex arcade arch are
    area art aspen auburn aurora badger bag baker bale band bar bare barn barren base bat bath
    battle bay beach bear beaver bed bell bend bent berry big birch bird bison bites black bloom
    blue bluff boulder bow box branch brass brick bridge bright brook brown brush buffalo bull bury
    bush butte butterfly camel campus can canal canyon cape capital car cardigan cardinal caribou
    cars castle cat cathedral cave cedar cell center central centre chair champagne chat chile chili
    china church citrus city clay cliff coast coin college cologne concord cook coral cork corona
    cottage countryside cove crane creek crescent cricket crystal cypress daisy dale date dawn deal
    delta derby desert diamond dining dock dolphin dome downtown drone dusty eagle east eastern egg
    elk enter enterprise eureka falcon falls far farm fern ferry field fireworks fisher flint flora
    forest fountain fox from fully gap garden gate gateway glacier globe goes gold golden golf grabs
    grand granite grass gray green grins grove guinea gulf guns harbor harbour hard harvest hat
    hatch hawk heath heather hill hills hillside holly home hook hope horn hull human hurricane
    incline independence industry iris island ivy jar jasmine java jersey jupiter kissing kite kitty
    lacrosse lake lakes landing laurel leek liberty lily lime line lion log lone long lot lotus
    magnolia male man maple marathon marble marina market marsh meadow mesa metro mid mill mission
    mobile model monument moon moose moss most moth mountain mustang nice normal north northern nose
    oak oasis ocean off officer olive one opera orange orchard oriole palace pale palm pan panda
    panorama papaya paper paradise park peak pearl pen pepper phoenix pier pine plain plan
    plantation plateau plaza police pond pool poppy port pose post prairie progress puck pueblo put
    rail rain rainbow ray reading reef region republic ridge riding rifle river riverside robe robin
    rock rodeo rose ruby rugby run rye sack saga sale salmon same sand sandwich sandy sari savanna
    savannah sea seaside seen set she shore shoreline shot side sides ski slide snowflake south
    southern sparks split spring springs square star station steps stone street summit sun sunflower
    sunrise sunset superior surprise swamp swan tall tan tank teddy temple tent terrace than tiger
    tire tongue tours tower town trail turkey union university valley van victory village vineyard
    violet vista volcano waits walk walnut waterfall waterfront wave wedding wells west western
    white willow winter wolf wood woodland woods yellow yoga young zoo
    """
)
