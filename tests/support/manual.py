"""The code blocks of the manual."""

from markdown_it import MarkdownIt

from tests.support import ROOT


def read_code_blocks(page):
    """Return the language and the text of each fenced block of docs/`page`, in order."""
    tokens = MarkdownIt().parse((ROOT / "docs" / page).read_text())
    return [(token.info, token.content) for token in tokens if token.type == "fence"]


def write_manual_workload(directory):
    """Write the workload of writing-a-workload.md under `directory`, and return the value for LABKIT_WORKLOADS."""
    model, program = (text for language, text in read_code_blocks("writing-a-workload.md") if language == "python")
    package = directory / "workloads/counters"
    (package / "target").mkdir(parents=True)
    (package / "__init__.py").write_text(model)
    (package / "target/main.py").write_text(program)
    return package.parent
