"""The checks of `Host` and `Origin`, which keep other web sites from calling the server.

A page in the user's browser can reach any address that the user can. It then sends its own site as
`Origin` or, if it has pointed its own name at the server (DNS rebinding), as `Host`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from mlf.hosts import is_loopback
from mlf.serve.schema import Refusal

# Public DNS serves none of these names.
_LOOPBACK_NAMES = ("*.localhost", "host.docker.internal")
_PRIVATE_NAMES = ("*.internal", "*.local")


@dataclass(frozen=True)
class AllowedSites:
    # Names, in which * matches anything.
    hosts: Sequence[str] = ()
    origins: Sequence[str] = ()
    listens_on_loopback: bool = False

    def check(self, headers: Mapping[str, str]) -> None:
        """A browser always sends `Host`, so a request without one is not a page's."""
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        if host and not self._allows_host(host_name(host)):
            raise Refusal(
                "Host",
                f"{host[:100]!r} is not allowed; start mlf serve with --allow-host NAME",
                403,
            )
        is_same_site = origin in (f"http://{host}", f"https://{host}")
        if origin and not (is_same_site or origin in self.origins or "*" in self.origins):
            raise Refusal(
                "Origin",
                f"{origin[:100]!r} is not allowed; start mlf serve with --allow-origin URL",
                403,
            )

    def _allows_host(self, name: str) -> bool:
        if is_loopback(name) or _matches(name, (*self.hosts, *_LOOPBACK_NAMES)):
            return True
        if self.listens_on_loopback or not name:
            return False
        # No web site has an IP address for a name, or a name without a dot, as a container's is.
        is_address = ":" in name or re.fullmatch(r"[\d.]+", name)
        return bool(is_address) or "." not in name or _matches(name, _PRIVATE_NAMES)


def host_name(address: str) -> str:
    """Return the name in a `Host` header or a URL, in lower case; or "" if there is none."""
    try:
        name = urlsplit(address if "://" in address else f"//{address}").hostname
    except ValueError:
        return ""
    return (name or "").removesuffix(".")


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
