"""The server that `mlf ask` calls, and which credentials it may receive."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import SplitResult, parse_qsl, urlsplit

from mlf.errors import ConfigError
from mlf.hosts import is_loopback

# The optional prefix is a region, as in eu.api.openai.com.
_OPENAI_HOST = re.compile(r"([a-z0-9-]+\.)?api\.openai\.com")


@dataclass(frozen=True)
class Endpoint:
    # Host and port. Messages show no more of the URL, since its query may hold a secret.
    server: str
    base_url: str
    query: dict[str, str] = field(repr=False)
    proxy: str | None = field(repr=False)
    key_variable: str
    key: str = field(repr=False)
    # Whether it gets the headers of OPENAI_ORG_ID, OPENAI_PROJECT_ID and OPENAI_CUSTOM_HEADERS.
    gets_openai_headers: bool


def resolve_endpoint(base_url: str, proxy: str | None, environ: Mapping[str, str]) -> Endpoint:
    """Choose the key for `base_url`, and refuse to send it over a network unencrypted."""
    url, proxy_url = _parse(base_url), _parse(proxy or "")
    if not url or (proxy is not None and not proxy_url):
        flag = "--proxy" if url else "--base-url"
        raise ConfigError(f"{flag} takes a full URL, which starts with http:// or https://")
    is_openai = _is_openai(url, _parse(environ.get("OPENAI_BASE_URL", "").strip()))
    variable = "OPENAI_API_KEY" if is_openai else "MLF_LLM_KEY"
    if "@" in url.netloc:
        raise ConfigError(f"--base-url takes no user name or password; put the key in {variable}")
    key = environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise ConfigError(
            f"{variable} holds a non-ASCII or control character; set it to the API key alone"
        )
    # A proxy can read an http:// request, but only tunnels an https:// one.
    remote = [hop for hop in (url, proxy_url) if hop and not is_loopback(hop.hostname or "")]
    is_secure = url.scheme == "https" or not remote
    if key and not is_secure:
        raise ConfigError(
            f"{variable} would reach {remote[0].hostname} over plain HTTP; use an https:// "
            "--base-url or a tunnel to 127.0.0.1, or unset the variable to send no key"
        )
    return Endpoint(
        server=url.netloc,
        base_url=f"{url.scheme}://{url.netloc}{_base_path(url)}",
        query=dict(parse_qsl(url.query, keep_blank_values=True)),
        proxy=proxy,
        key_variable=variable,
        key=key,
        gets_openai_headers=is_openai and is_secure,
    )


def _parse(address: str) -> SplitResult | None:
    try:
        url = urlsplit(address)
        is_whole = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        return None
    return url if is_whole and address.isprintable() and " " not in address else None


def _is_openai(url: SplitResult, openai_base_url: SplitResult | None) -> bool:
    if openai_base_url and _identity(url) == _identity(openai_base_url):
        return True
    return bool(_OPENAI_HOST.fullmatch(url.hostname or ""))


def _identity(url: SplitResult) -> tuple[object, ...]:
    """The path counts, because a gateway may route each path to a different provider."""
    port = url.port or (443 if url.scheme == "https" else 80)
    return url.scheme, url.hostname, port, _base_path(url)


def _base_path(url: SplitResult) -> str:
    return url.path.rstrip("/").removesuffix("/chat/completions")
