from hypothesis import given
from hypothesis import strategies as st

from mlf.features.string_table import StringTable, hashes_of


@given(st.lists(st.text(max_size=6), unique=True), st.lists(st.text(max_size=6)))
def test_it_finds_what_a_dict_would(known, others):
    table, asked = StringTable.of(known), known + others
    assert table.strings == tuple(known)
    expected = [known.index(text) if text in known else -1 for text in asked]
    assert table.find(hashes_of(asked)[0]).tolist() == expected


def test_a_prefix_has_the_hash_of_its_spelling():
    assert hashes_of(["wheat"], [3])[1, 0] == hashes_of(["whe…"])[0, 0]
