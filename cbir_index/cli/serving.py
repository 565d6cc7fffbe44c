"""`cbir serve`."""

from contextlib import suppress
from typing import Annotated

import typer

from cbir_index.advice import install_line
from cbir_index.cli.options import CollectionOption
from cbir_index.cli.output import notify
from cbir_index.errors import CbirError, UsageError


def serve(
    folders: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FOLDER]...", help="Index these meanwhile, and then watch them."),
    ] = None,
    open_browser: Annotated[bool, typer.Option("--open", help="Open it in a browser.")] = False,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="The address to listen on.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 picks a free one.")
    ] = 8000,
    token: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT",
            envvar="CBIR_TOKEN",
            help="Require this token. Default: the one kept in the collection.",
        ),
    ] = None,
    no_token: Annotated[
        bool, typer.Option("--no-token", help="Let every user of this machine in. Loopback only.")
    ] = False,
    collection: CollectionOption = None,
) -> None:
    """Serve a web page and an HTTP API for the collection.

    Example: cbir serve ~/Pictures --open
    """
    from cbir_index.web.memory import tune_allocator

    tune_allocator()
    try:
        from cbir_index.web.guard import is_loopback
        from cbir_index.web.server import Server
    except ModuleNotFoundError as error:
        raise CbirError(f"the web page needs {error.name}; run {install_line('web')}") from error

    if no_token and token is not None:
        raise UsageError("--no-token contradicts --token and CBIR_TOKEN; give only one")
    server = Server(collection, host, port, token, no_token=no_token, folders=folders or ())
    print(server.link, flush=True)
    if server.created:
        notify(f"Started a new collection in {server.collection}. For another, give --collection.")
    notify("Open that link in a browser. Ctrl-C stops the server.")
    if no_token:
        notify("Every user of this machine can see your pictures.")
    elif not is_loopback(host):
        notify("Anyone with the link can see your pictures, and the connection is not encrypted.")
    if open_browser:
        server.open_browser()
    with suppress(KeyboardInterrupt):
        server.run()
