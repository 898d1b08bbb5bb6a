import numpy as np
import pytest

from mlf.data import Corpus, Document
from mlf.data.label_space import LabelSpace, Meaning, Spellings, boolean_rows
from mlf.data.parts import from_arrays, to_arrays
from mlf.errors import ConfigError, DataError
from mlf.io.corrections import Correction
from mlf.io.vocabulary.options import LabelOptions
from mlf.io.vocabulary.space import label_space
from mlf.model.migrations import migrate
from mlf.training.corrections import corrected

TABLE = """uri,notation,name,parent
x:food,1,Food,
x:fruit,11,Fruit,1
x:apple,111,Apple,11
x:firm,2,Firms,
x:mac,21,Apple,2
x:juice,,Juice,11|2
"""


def corpus(*label_sets):
    return Corpus(Document(n, tuple(labels), "") for n, labels in enumerate(label_sets))


def labels_of(corpus):
    return [document.labels for document in corpus.documents]


def parents_of(space):
    rows = zip(space.ids, space.hierarchy.parents, strict=True)
    return {id: [space.ids[p] for p in row.indices] for id, row in rows if row.nnz}


@pytest.fixture
def build(tmp_path):
    def build(*label_sets, table=TABLE, names={}, **options):  # noqa: B006
        if table:
            (tmp_path / "v").write_text(table)
            options["vocabulary"] = str(tmp_path / "v")
        space = label_space(LabelOptions(**options), "en", corpus(*label_sets), names)
        return from_arrays(to_arrays(space))

    return build


def test_plain_labels_make_a_plain_space(build):
    space = build(["oil", "Oil"], ["gas"], table=None)
    assert (space.ids, space.names, space.parents) == (("Oil", "gas", "oil"), (), None)
    assert labels_of(space.respell(corpus(["GAS"], ["OIL"]))) == [("gas",), ("OIL",)]
    assert space.respell(told_apart := corpus(["GAS"], ["gas"])) is told_apart


def test_a_string_spells_a_label_or_none_or_has_rivals(build):
    space = build(["x:fruit"])
    for text in ("x:fruit", "<x:fruit>", "X:FRUIT", "11", "Fruit", " fruit "):
        assert space.ids[space.one(text)] == "x:fruit"
    assert space.find("Pear") == Meaning(is_known=False)
    for text in ("Apple", "APPLE"):
        assert not space.find(text)
        assert [space.ids[n] for n in space.find(text).rivals] == ["x:apple", "x:mac"]
    with pytest.raises(ConfigError, match="'Apple' could be 'x:apple' or 'x:mac'"):
        space.one("Apple")
    with pytest.raises(DataError, match="f:3: there is no label 'x:frut'; did you mean 'x:fruit'"):
        space.one("x:frut", "f:3")


def test_scores_are_keyed_by_label(build):
    space = build(["gas", "oil"], table=None, names={"oil": "Crude"})
    assert space.scored({"GAS": 0.2, "gas": 0.1, "crude": 0.5, "coal": 1}) == {0: 0.2, 1: 0.5}


@pytest.mark.parametrize(
    ("typed", "ids"),
    [
        ("x:fruit", ["x:apple", "x:firm", "x:food", "x:fruit", "x:juice", "x:mac"]),
        ("<x:fruit>", ["<x:apple>", "<x:firm>", "<x:food>", "<x:fruit>", "<x:juice>", "<x:mac>"]),
        ("11", ["1", "11", "111", "2", "21", "x:juice"]),
        ("Fruit", ["Firms", "Food", "Fruit", "Juice", "x:apple", "x:mac"]),
    ],
)
def test_ids_are_spelt_as_the_training_files_do(build, typed, ids):
    space = build([typed])
    assert list(space.ids) == ids
    test = corpus(["x:fruit"], ["11", "fruit"], ["<x:fruit>", "other"])
    assert labels_of(space.respell(test)) == [(typed,), (typed,), (typed, "other")]
    assert space.respell(same := corpus([typed, "other"])) is same


@pytest.mark.parametrize("typed", ["http://e.org/Bus", "<http://e.org/Bus>", "7.1", "Bus", "buss"])
def test_a_concept_keeps_its_uri_notation_and_names(build, typed):
    table = """uri,notation,label_en,label_nb,label_pt_PT,label_pt_BR
        http://e.org/Bus,7.1,Bus,Buss,Autocarro,Ônibus
        http://e.org/Tram,,Tram,,,Bonde"""
    space = build([typed, "other"], table=table).including(["new"])
    bus, tram = space.one(typed), space.one("Tram")
    assert space.languages == ("en", "nb", "pt-br", "pt-pt")
    assert space.subject(bus) == ("http://e.org/Bus", "Bus", "7.1")
    assert space.subject(space.one("other"), "nb") == ("other", "other", "")
    for language, names in {
        "pt_PT": ("Autocarro", "Bonde"),
        "PT-br": ("Ônibus", "Bonde"),
        "no": ("Buss", "Tram"),
    }.items():
        named = space.named_in(language)
        assert (named.names[bus], named.names[tram]) == names
    with pytest.raises(ConfigError, match="no label has a name in 'fi'; the names are in en, nb"):
        space.named_in("fi")


def test_an_earlier_space_finds_its_uris_among_its_spellings():
    texts = "http://e.org/A", "http://e.org/b", "http://e.org/former-b", "1", "http://e.org/a"
    spellings = Spellings(texts, boolean_rows([[0], [1], [1], [0], [0]], 2), np.ones(5, bool))
    fields = migrate("label-space", 1, {"ids": ("Apples", "Pears"), "spellings": spellings})
    assert LabelSpace(**fields).uris == ("http://e.org/A", "")


def test_the_commonest_of_two_spellings_is_the_id(build):
    assert "Fruit" in (ids := build(["11"], ["Fruit"], ["Fruit"]).ids)
    assert "11" not in ids


def test_labels_that_the_vocabulary_lacks_are_kept_and_counted(build, caplog):
    space = build(["11", "Apple", "cars"], ["cars"])
    assert {"Apple", "cars"} < set(space.ids)
    (record,) = caplog.records
    assert "2 labels ('Apple', 'cars')" in record.message


def test_label_names_name_labels_and_lead_to_concepts(build):
    assert build(["a", "b"], table=None, names={"a": "Oil"}).names == ("Oil", "")
    space = build(["Obst"], names={"11": "Obst"})
    assert parents_of(space)["Obst"] == ["x:food"]


def test_paths_give_parents_and_names(build):
    space = build(["Sport > Ball > Golf"], ["Sport>Ball>Golf", "News"], table=None)
    assert parents_of(space) == {"Sport > Ball": ["Sport"], "Sport > Ball > Golf": ["Sport > Ball"]}
    assert space.names == ("", "", "Ball", "Golf")
    assert build(["Sport > Golf"], table=None, hierarchy="none").ids == ("Sport > Golf",)


def test_codes_give_parents_and_find_their_concepts(build):
    space = build(["A01B001"], ["A01C"], table="id,name\nA01B 1/00,Hand tools\n", hierarchy="ipc")
    assert parents_of(space) == {
        "A01": ["A"],
        "A01B": ["A01"],
        "A01B001": ["A01B"],
        "A01C": ["A01"],
    }
    assert space.names[space.ids.index("A01B001")] == "Hand tools"


def test_options_that_fit_no_label_are_refused(build):
    with pytest.raises(DataError, match=r"--hierarchy ipc fits no label .*'oil'"):
        build(["oil"], table=None, hierarchy="ipc")
    with pytest.raises(ConfigError, match="--label-depth needs labels with parents"):
        build(["oil"], table=None, label_depth=1)


@pytest.mark.parametrize(
    ("label_sets", "closure"),
    [
        ([["1", "11"], ["1", "11", "111"], ["2"]], "ancestors"),
        ([["111"], ["11", "21"], ["1"]], "specific"),
        ([["111"]] * 99 + [["111", "1"]], "specific"),
        ([["111"], ["1", "11"]], "none"),
        ([], "specific"),
    ],
)
def test_closure_follows_the_training_labels(build, label_sets, closure):
    space = build(*label_sets)
    assert space.closure == closure
    assert space.respell(test := corpus([space.ids[2]], space.ids)) is test


def test_a_root_that_closed_label_sets_never_hold_is_not_a_label(build):
    space = build(["A01", "A01B"], ["A01", "A01C"], table=None, hierarchy="ipc")
    assert (space.closure, space.ids) == ("ancestors", ("A01", "A01B", "A01C"))
    assert parents_of(space.including(["A02B"]))["A02B"] == ["A02"]


def test_the_option_forces_a_closure_on_the_files(build):
    test = corpus(["111"], ["1", "111", "2"])
    closed = build(["111"], ancestors="include").respell(test)
    assert list(map(set, labels_of(closed))) == [{"1", "11", "111"}, {"1", "11", "111", "2"}]
    assert labels_of(build(["111"], ancestors="exclude").respell(test)) == [("111",), ("111", "2")]


def test_labels_are_cut_to_a_depth(build):
    space = build(["111"], label_depth=2)
    assert space.ids == ("1", "11", "2", "21")
    test = corpus(["111", "x:apple"], ["Juice"], ["1"])
    assert labels_of(space.respell(test)) == [("11",), ("11", "2"), ("1",)]


def test_codes_that_training_never_saw_are_cut_and_closed_too(build):
    space = build(["A01B 1/02"], table=None, hierarchy="ipc", label_depth=3, ancestors="include")
    test = space.respell(corpus(["A01B 3/04"], ["b60k1/00"], ["b60k"]))
    assert list(map(set, labels_of(test))) == [{"A", "A01", "A01B"}] + [{"b", "b60", "b60k"}] * 2


def test_partly_known_documents(build):
    space = build(["111"], label_depth=2, ancestors="include")
    unlabelled = Document(1, None, "")
    left_open = Document(2, ("Food",), "", unknown=("111", "21"))
    reviewed = Document(3, ("Food",), "", rejected=("111", "x:mac"))
    first, second, third = space.respell(Corpus([unlabelled, left_open, reviewed])).documents
    assert first is unlabelled
    assert (second.labels, set(second.unknown)) == (("1",), {"11", "21", "2"})
    assert third.rejected == ("21",)


def test_a_deprecated_concept_leads_to_its_replacements(build, caplog):
    pytest.importorskip("rdflib")
    turtle = """@prefix s: <http://www.w3.org/2004/02/skos/core#> . @prefix : <x:> .
        @prefix d: <http://purl.org/dc/terms/> . @prefix o: <http://www.w3.org/2002/07/owl#> .
        :a a s:Concept . :b a s:Concept . :gone a s:Concept ; o:deprecated true .
        :older d:isReplacedBy :old . :old d:isReplacedBy :a, :b ."""
    space = build(["x:older"], ["x:gone"], table=turtle)
    assert space.ids == ("x:a", "x:b")
    assert labels_of(space.respell(corpus(["x:older"], ["x:gone"]))) == [("x:a", "x:b"), ()]
    assert "deprecates 1 label ('x:gone')" in caplog.text


@pytest.mark.parametrize(
    ("options", "listed", "parents"),
    [
        ({"exclude_branch": ("Firms",)}, "", {"11": ["1"], "111": ["11"]}),
        ({"only_branch": ("Fruit",)}, "", {"111": ["11"], "x:juice": ["11"]}),
        ({"only_branch": ("1",), "exclude_branch": ("x:juice",)}, "", {"11": ["1"], "111": ["11"]}),
        ({}, "fruit\n<x:firm>\n21\n", {"111": ["1"], "x:juice": ["1"]}),
    ],
)
def test_part_of_a_vocabulary_is_left_out(build, tmp_path, options, listed, parents):
    if listed:
        (tmp_path / "out.txt").write_text(listed)
        options = {"exclude_labels": str(tmp_path / "out.txt")}
    space = build(["111", "21"], **options)
    assert parents_of(space) == parents
    assert set(space.ids) == set(parents).union(*parents.values())
    assert labels_of(space.respell(corpus(["111", "x:mac"], ["2"]))) == [("111",), ()]


def test_labels_are_left_out_with_no_vocabulary(build, tmp_path):
    assert build(["oil", "misc"], table=None, exclude_branch=("misc",)).ids == ("oil",)
    (path := tmp_path / "out.txt").write_text("A > B\n")
    assert build(["A > B", "A > C"], table=None, exclude_labels=str(path)).ids == ("A", "A > C")
    with pytest.raises(DataError, match=r"out.txt:1: there is no label 'A > B'"):
        build(["oil"], table=None, exclude_labels=str(path))
    with pytest.raises(ConfigError, match="leave no label"):
        build(["oil"], table=None, exclude_branch=("oil",))


@pytest.mark.parametrize(
    ("ancestors", "problem", "why"),
    [("include", "wrong", "adds it again"), ("exclude", "missing", "takes it away")],
)
def test_a_correction_that_the_closure_undoes_says_why(build, caplog, ancestors, problem, why):
    caplog.set_level("INFO")
    space = build(["11"], ancestors=ancestors)
    given = space.respell(corpus(["11"]))
    after = corrected(given, [Correction("0", "Food", problem, "", "a:2")], space)
    assert labels_of(after) == labels_of(given)
    assert caplog.messages == [
        f"a:2: this correction changes nothing: the document has '11', which is below '1', "
        f"so --ancestors {ancestors} {why}; correct '11' too",
        "Applied 0 correction(s)",
    ]
