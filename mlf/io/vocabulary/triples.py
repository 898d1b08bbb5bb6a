"""A file of RDF to its statements, by rdflib. Nothing that the file names is fetched."""

import io
import json
import logging
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any
from xml.parsers import expat

from mlf.errors import DataError, MissingExtraError, MlfError
from mlf.io.settings import Settings
from mlf.io.streams import File
from mlf.io.vocabulary.options import AS_IT_IS

# By rdflib's names.
SYNTAXES = {"turtle": "Turtle", "xml": "RDF/XML", "json-ld": "JSON-LD", "trig": "TriG"}
# Relative URIs would otherwise depend on the folder in which mlf runs.
BASE = "file:///"
# Entities for namespaces make a real file grow by half, or less.
_MAX_GROWTH = 10


def parse(
    file: File, syntax: str, settings: Settings, take: Callable[[Any, Any, Any], None]
) -> str:
    """Call `take` with each subject, predicate and value, of every graph. Return the text."""
    try:
        import rdflib
    except ImportError:
        raise MissingExtraError("A vocabulary in SKOS or OWL", "skos") from None

    class Relay(rdflib.store.Store):
        """Passes statements on. A graph would index them all, and few are wanted."""

        context_aware = graph_aware = True

        def add(self, triple: Any, context: Any, quoted: bool = False) -> None:
            take(*triple)

        def add_graph(self, graph: Any) -> None:
            pass

    # It logs a traceback for each malformed date, and no date is used here.
    logging.getLogger("rdflib.term").setLevel(logging.ERROR)
    try:
        if syntax == "xml":  # It declares its own encoding.
            content = file.in_memory().getvalue()
            _refuse_swelling(file.name, content)
            text = content.decode(errors="replace")
        else:
            text = "".join(file.lines())
            is_json = syntax == "json-ld"
            content = (_self_contained(file.name, text, settings) if is_json else text).encode()
        with warnings.catch_warnings(action="ignore"):  # about its own deprecated classes
            rdflib.Graph(Relay()).parse(io.BytesIO(content), format=syntax, publicID=BASE)
    except MlfError:
        raise
    except Exception as error:  # rdflib has no base class for its errors.
        cause = " ".join(str(error).split())
        line = re.search(r"line (\d+)|:(\d+):\d+:", cause)
        why = re.search(r"Bad syntax \((.*?)\) at \^|:\d+:\d+: (.*)", cause)
        origin = f"{file.name}:{line[1] or line[2]}" if line else file.name
        cause = why[1] or why[2] if why else cause
        raise DataError(f"{origin}: is not valid {SYNTAXES[syntax]} ({cause[:100]})") from None
    return text


def _refuse_swelling(name: str, content: bytes) -> None:
    """Expand the entities once without keeping them, and stop if they outgrow the file."""
    parser, left = expat.ParserCreate(), _MAX_GROWTH * len(content)
    refusal = DataError(
        f"{name}: its XML entities make it over {_MAX_GROWTH} times as large; save it without "
        "entities, or as Turtle"
    )

    def count(text: str, attributes: dict[str, str] | None = None) -> None:
        nonlocal left
        left -= len(text) + sum(map(len, (attributes or {}).values()))
        if left < 0:
            raise refusal

    def watch(*doctype: object) -> None:
        parser.CharacterDataHandler = parser.StartElementHandler = count

    parser.StartDoctypeDeclHandler = watch
    with suppress(expat.ExpatError):  # rdflib then reports it.
        parser.Parse(content, True)
    if "amplification" in (expat.ErrorString(parser.ErrorCode) or ""):  # within an attribute
        raise refusal


def _self_contained(name: str, text: str, settings: Settings) -> str:
    """Take out each context that is given by its address, which rdflib would fetch."""
    addresses: list[str] = []

    def inline(context: Any) -> Iterator[Any]:
        if isinstance(context, str):
            addresses.append(context)
        elif isinstance(context, list):
            yield from chain.from_iterable(map(inline, context))
        elif context != {}:  # rdflib would forget the context around it.
            yield context

    def cleared(node: dict[str, Any]) -> dict[str, Any]:
        if "@import" in node:
            addresses.append(str(node.pop("@import")))
        if inlined := list(inline(node.pop("@context", []))):
            node["@context"] = inlined
        return node

    text = json.dumps(json.loads(text, object_hook=cleared))
    if addresses:
        problem = (
            f"the JSON-LD context {addresses[0][:200]!r} is not in the file, and mlf downloads "
            "nothing, so the terms that it defines are not read"
        )
        settings.doubt(name, problem, {"the context": "in the file itself", **AS_IT_IS})
    return text
