"""Reads MITRE's CWE catalogue. Its namespace changes with its version, so only local names are compared."""

from labkit.cve.model import CWE_ID, Catalogue, Weakness
from labkit.cve.xml_stream import XmlDocument, get_child_text, get_local_name

ROOT_NAME = "Weakness_Catalog"

# Older records cite categories, such as CWE-264, as if they were weaknesses.
_DESCRIPTIONS = {"Weakness": "{*}Description", "Category": "{*}Summary", "View": "{*}Objective"}


def read_catalogue(document: XmlDocument) -> Catalogue:
    """Return the weaknesses, categories and views in `document`. Raise ValueError if one is invalid."""
    weaknesses = []
    for element in document.iterate_elements(depth=2):
        if description := _DESCRIPTIONS.get(get_local_name(element.tag)):
            number, name = element.get("ID", ""), element.get("Name")
            if not name or not CWE_ID.fullmatch(f"CWE-{number}"):
                raise ValueError(f"the catalogue's entry {number!r} needs a numeric ID and a Name")
            weaknesses.append(Weakness(int(number), name, get_child_text(element, description)))
    if not weaknesses:
        raise ValueError("the catalogue lists no weaknesses")
    return Catalogue(document.root_attributes.get("Version", ""), weaknesses)
