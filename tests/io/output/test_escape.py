import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlf.io.guard import guarded
from mlf.io.writers import escape


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1", "\r1", "＝1+1"])
def test_a_formula_becomes_text(text):
    assert guarded(text) == "'" + text


@pytest.mark.parametrize("text", ["", "007", "-0.25", "+1e-3", "a=b", "日本語"])
def test_other_cells_stay_as_typed(text):
    assert guarded(text) == text


def test_control_codes_are_spelt_out():
    assert escape.escape_terminal("é\x1b[0m\n\x9b\u202e日") == r"é\x1b[0m\n\x9b\u202e日"


@given(st.text())
def test_json_keeps_its_meaning_on_one_line(text):
    line = escape.escape_json(json.dumps(text, ensure_ascii=False))
    assert (json.loads(line), len(line.splitlines())) == (text, 1)


def test_markdown_has_no_live_markup():
    assert escape.escape_markdown("micro_f1 _a_ <b>|![x](y)") == r"micro_f1 \_a\_ \<b\>\|!\[x\](y)"


@given(st.text(r"\{}$&#^_~%-ab "))
def test_latex_has_no_commands_but_ours(text):
    ours = r"\\text(backslash|asciitilde|asciicircum)\{\}|\\[&%$#_{}]|-\{\}"
    assert not re.search(r"[\\{}$&#^_~%]|--", re.sub(ours, " ", escape.escape_latex(text)))


@pytest.mark.parametrize(("text", "width"), [("abc", 3), ("日本", 4), ("e\u0301", 1), ("ｶﾅ", 2)])
def test_width_in_a_terminal(text, width):
    assert escape.display_width(text) == width
