"""Detects a file's compression and format from its content, and passes it to that format's reader.

The file name is ambiguous: both the JSON and the XML feeds are named nvdcve-2.0-*.
"""

import codecs
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, cast
from xml.etree.ElementTree import ParseError

from labkit.cve import cwe_catalogue, json_feed, xml_feed
from labkit.cve.model import Catalogue, FeedRecord
from labkit.cve.xml_stream import XmlDocument, get_local_name

_EXPECTED_FORMATS = "expected an NVD JSON 2.0 feed or API page in UTF-8, an NVD XML 2.0 feed, or the CWE catalogue"


def read_feed_file(path: Path) -> Iterator[list[FeedRecord] | Catalogue]:
    """Yield the record batches or the catalogue in `path`. Any defect raises ValueError, possibly after some
    batches.
    """
    try:
        with ExitStack() as stack:
            yield from _read_content(_open_decompressed(path, stack))
    except EOFError as error:
        raise ValueError("the file is truncated") from error
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"the archive is truncated or damaged: {error}") from error
    except ParseError as error:
        raise ValueError(f"the XML is truncated or malformed: {error}") from error
    except UnicodeDecodeError as error:
        raise ValueError("the text is not UTF-8") from error
    except RecursionError as error:
        raise ValueError("it is nested too deeply to be a feed") from error
    except OSError as error:
        raise ValueError(error.strerror or str(error)) from error


def _open_decompressed(path: Path, stack: ExitStack) -> io.BufferedReader:
    file = stack.enter_context(path.open("rb"))
    magic = file.peek(2)[:2]
    if magic == b"\x1f\x8b":
        return io.BufferedReader(cast(io.RawIOBase, stack.enter_context(gzip.open(file))))
    if magic == b"PK":
        return io.BufferedReader(cast(io.RawIOBase, stack.enter_context(_open_only_member(zipfile.ZipFile(file)))))
    return file


def _open_only_member(archive: zipfile.ZipFile) -> IO[bytes]:
    members = [member for member in archive.infolist() if not member.is_dir()]
    if len(members) != 1:
        raise ValueError(f"the zip archive holds {len(members)} files, not one; unpack it and import those")
    try:
        return archive.open(members[0])
    except RuntimeError as error:  # encrypted, or packed by a method that Python lacks
        raise ValueError("the zip archive is encrypted or unsupported; unpack it first") from error


def _read_content(stream: io.BufferedReader) -> Iterator[list[FeedRecord] | Catalogue]:
    start = stream.peek().removeprefix(codecs.BOM_UTF8).lstrip()[:1]
    if start == b"{":
        yield from json_feed.read_records(stream)
        return
    if start != b"<":
        raise ValueError(_EXPECTED_FORMATS if start else "the file is empty")
    document = XmlDocument(stream)
    if document.root_tag == xml_feed.ROOT_TAG:
        yield from xml_feed.read_records(document)
    elif get_local_name(document.root_tag) == cwe_catalogue.ROOT_NAME:
        yield cwe_catalogue.read_catalogue(document)
    else:
        raise ValueError(f"its root element is {document.root_tag!r}; {_EXPECTED_FORMATS}")
