"""`cbir serve`."""

from contextlib import suppress
from typing import Annotated

import typer

from cbir_index.cli.options import CollectionOption
from cbir_index.cli.output import notify
from cbir_index.errors import CbirError


def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but this machine's own requires a token.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 picks a free one.")
    ] = 8000,
    token: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT",
            envvar="CBIR_TOKEN",
            help="Require this token. Default: a random one, where the address needs it.",
        ),
    ] = None,
    collection: CollectionOption = None,
) -> None:
    """Serve a web page and an HTTP API for the collection.

    Example: cbir serve --port 8080
    """
    from cbir_index.web.memory import tune_allocator

    tune_allocator()
    try:
        from cbir_index.web.server import Server
    except ModuleNotFoundError as error:
        raise CbirError(
            f"the web page needs {error.name}; run `pip install 'cbir-index[web]'`"
        ) from error

    server = Server(collection, host, port, token)
    print(server.link, flush=True)
    notify("Open that link in a browser. Ctrl-C stops the server.")
    if server.token:
        notify("Anyone with the link can see your pictures, and the connection is not encrypted.")
    with suppress(KeyboardInterrupt):
        server.run()
