import ast

from tests.support import ROOT


def test_target_code_is_python_39():
    patterns = ("plugins/**/*.py", "labkit/workloads/**/target/*.py", "examples/controls/**/*.py")
    for pattern in patterns:
        modules = [ast.parse(path.read_text(), path, feature_version=(3, 9)) for path in ROOT.glob(pattern)]
        assert modules, pattern
