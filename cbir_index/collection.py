"""The one entry object. The command line and the web API only parse, call it and format."""

from cbir_index.api.analysing import Analysing
from cbir_index.api.browsing import Browsing
from cbir_index.api.copies import Copies
from cbir_index.api.indexing import Indexing
from cbir_index.api.inspecting import Inspecting
from cbir_index.api.marking import Marking
from cbir_index.api.searching import Searching


class Collection(Searching, Indexing, Marking, Analysing, Copies, Inspecting, Browsing):
    """A searchable set of pictures, kept in one folder. Threads and processes may share it."""
