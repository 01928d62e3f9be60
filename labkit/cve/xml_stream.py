"""Iterates over an XML document of any size, without expanding entities."""

import io
from collections.abc import Iterator
from typing import IO, cast
from xml.etree.ElementTree import Element, XMLPullParser

import defusedxml
import defusedxml.ElementTree

_CHUNK_BYTES = 1 << 16


class XmlDocument:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._head = stream.read(_CHUNK_BYTES)
        # Entities can be declared only before the root, so the slow, defused parser need not read any further.
        try:
            _, root = next(defusedxml.ElementTree.iterparse(io.BytesIO(self._head), ("start",), forbid_dtd=True))
        except defusedxml.DefusedXmlException as error:
            raise ValueError("it has a DOCTYPE, which feeds never have; XML entities are not expanded") from error
        except LookupError as error:
            raise ValueError(str(error)) from error
        self.root_tag: str = root.tag
        self.root_attributes: dict[str, str] = root.attrib

    def iterate_elements(self, depth: int) -> Iterator[Element]:
        """Yield each complete element `depth` levels below the root, and then remove it from the tree."""
        parser: XMLPullParser[Element] = XMLPullParser(("start", "end"))
        ancestors: list[Element] = []
        chunk = self._head
        while True:
            if chunk:
                parser.feed(chunk)
            else:
                parser.close()
            for event, element in cast("Iterator[tuple[str, Element]]", parser.read_events()):
                if event == "start":
                    ancestors.append(element)
                    continue
                ancestors.pop()
                if len(ancestors) == depth:
                    yield element
                    ancestors[-1].remove(element)
            if not chunk:
                return
            chunk = self._stream.read(_CHUNK_BYTES)


def get_local_name(tag: str) -> str:
    return tag.rpartition("}")[2]


def get_child_text(element: Element, path: str) -> str:
    """Return the text of the child of `element` at `path`, without markup and with white space collapsed."""
    child = element.find(path)
    return "" if child is None else " ".join("".join(child.itertext()).split())
