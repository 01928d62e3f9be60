"""An offline store of the National Vulnerability Database, indexed by CPE and CWE."""

from labkit.cve.database import get_default_path
from labkit.cve.importer import import_files
from labkit.cve.model import Cve, CveMatch, Score, StoreCoverage, Weakness
from labkit.cve.store import Store

__all__ = ["Cve", "CveMatch", "Score", "Store", "StoreCoverage", "Weakness", "get_default_path", "import_files"]
