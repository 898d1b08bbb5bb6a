"""`mlf serve`."""

import logging
import os
import re
import signal
import socket
from importlib.util import find_spec
from pathlib import Path

import click

from mlf.cli import flags
from mlf.errors import ConfigError, MissingExtraError, MlfError
from mlf.hosts import is_loopback

log = logging.getLogger(__name__)

_TOKEN_VARIABLE = "MLF_TOKEN"
_SECONDS_TO_FINISH = 30


@click.command()
@click.argument(
    "runs",
    nargs=-1,
    required=True,
    metavar="RUN...",
    type=click.Path(path_type=Path, readable=False),
)
@click.option("--host", default="127.0.0.1", help="The address to listen on.  [default: 127.0.0.1]")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    metavar="N",
    help="The port to listen on. 0 picks a free one.  [default: 8000]",
)
@click.option(
    "--token-file",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="A file with the secret token that clients must send.  [default: the environment "
    f"variable {_TOKEN_VARIABLE}]",
)
@click.option(
    "--no-token", is_flag=True, help="Accept requests from other machines without a token."
)
@click.option(
    "--allow-host",
    multiple=True,
    metavar="NAME",
    help="A host name under which clients or a proxy reach this server, or '*' for any. "
    "Repeatable.",
)
@click.option(
    "--allow-origin",
    multiple=True,
    metavar="URL",
    help="Accept browser requests from the pages of this site, or of any site with '*'. "
    "Repeatable.",
)
@flags.quiet_flag
def serve(
    runs: tuple[Path, ...],
    host: str,
    port: int,
    token_file: Path | None,
    no_token: bool,
    allow_host: tuple[str, ...],
    allow_origin: tuple[str, ...],
) -> None:
    """Serve the predictions of one or more models over HTTP.

    The routes are POST /predict, POST /explain, GET /labels, GET /health and GET /openapi.json.
    They use the first RUN. Every RUN also has these routes under /runs/NAME, where NAME is its
    folder's name. A retrained model is loaded automatically.

    GET /metrics is for Prometheus. The server also works as a Label Studio back end, and offers
    Annif's REST API under /v1.
    """
    origins = list(map(_origin, allow_origin))
    token = _token(token_file)
    if token and no_token:
        raise ConfigError(
            f"--no-token cannot be combined with --token-file or {_TOKEN_VARIABLE}; remove one of "
            "them"
        )
    if not (token or no_token or is_loopback(host)):
        raise ConfigError(
            f"other machines can reach {host or 'that host'}, so it needs a token: set "
            f"{_TOKEN_VARIABLE} or give --token-file; or give --no-token to let anyone in"
        )
    if not all(map(find_spec, ("starlette", "uvicorn", "httptools", "prometheus_client"))):
        raise MissingExtraError("mlf serve", "serve")
    import uvicorn

    from mlf.serve.app import make_app
    from mlf.serve.connection import Connection
    from mlf.serve.current import Current
    from mlf.serve.sites import AllowedSites, host_name

    hosts = [host_name(name.strip()) for name in allow_host]
    if not all(hosts):
        raise ConfigError("--allow-host takes a name such as mlf.example.org")
    if token and not hosts and not is_loopback(host):
        hosts = ["*"]  # Clients may use any name here, and another site's page lacks the token.
    sites = AllowedSites([*hosts, host.lower()], origins, is_loopback(host))
    config = uvicorn.Config(
        make_app(list(map(Current, runs)), token, sites),
        http=Connection,
        log_config=None,
        access_log=False,  # A careless client may put a text in a URL.
        lifespan="off",
        ws="none",
        server_header=False,
        proxy_headers=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    with _listening(host, port) as listener:
        shown = f"[{host}]" if ":" in host else host
        named = ", ".join(map(str, runs))
        log.info("Serving %s at http://%s:%d", named, shown, listener.getsockname()[1])
        server = uvicorn.Server(config)
        for stop in (signal.SIGTERM, signal.SIGINT):  # uvicorn raises it again once it is done.
            signal.signal(stop, server.handle_exit)
        server.run([listener])


def _origin(url: str) -> str:
    """Return the origin of a URL, as a browser sends it."""
    if url == "*":
        return url
    if not (origin := re.match(r"[a-z][a-z0-9+.-]*://[^/?#\s*]+", url.strip().lower())):
        raise ConfigError(f"--allow-origin takes a site such as https://example.org, not {url!r}")
    return origin[0].removesuffix(":443" if origin[0].startswith("https:") else ":80")


def _token(file: Path | None) -> str | None:
    if file is None:
        return os.environ.get(_TOKEN_VARIABLE, "").strip() or None
    if not (token := file.read_text("utf-8-sig", "replace").strip()):
        raise ConfigError(f"{file} is empty; write the token in it")
    return token


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise MlfError(f"cannot listen on {host}, port {port}: {cause}") from None
    # Connections inherit this. Without it, a small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
