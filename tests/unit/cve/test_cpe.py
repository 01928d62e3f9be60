import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from labkit.cve import cpe


@pytest.mark.parametrize(
    ("uri", "formatted"),
    [
        ("cpe:/a:Oracle:MySQL", "cpe:2.3:a:oracle:mysql:*:*:*:*:*:*:*:*"),
        ("cpe:/o:acme:os:1.2%283%29:-", r"cpe:2.3:o:acme:os:1.2\(3\):-:*:*:*:*:*:*"),
        ("cpe:/a:acme:db%3a%3atool:1::pro:en", r"cpe:2.3:a:acme:db\:\:tool:1:*:pro:en:*:*:*:*"),
        ("cpe:/a:acme:db:1::~~free~node.js~x64~", "cpe:2.3:a:acme:db:1:*:*:*:free:node.js:x64:*"),
        ("cpe:/a:acme:db:1::~old~free~~~:de", "cpe:2.3:a:acme:db:1:*:old:de:free:*:*:*"),
    ],
)
def test_both_spellings_name_the_same_thing(uri, formatted):
    assert cpe.parse_cpe(uri) == cpe.parse_cpe(formatted)
    assert str(cpe.parse_cpe(uri)) == formatted


@seed(8)
@settings(deadline=None, database=None)
@given(st.lists(st.text("ab1.-_:\\+%", min_size=1, max_size=4), min_size=2, max_size=10))
def test_a_name_survives_being_written_and_read(attributes):
    name = cpe.Cpe("a", *attributes)
    assert cpe.parse_cpe(str(name)) == name
    assert cpe.get_product_key(str(name)) == name.product_key
