import gzip
import lzma
import sys

import openpyxl
import pytest

from mlf.data import Corpus
from mlf.errors import DataError, MissingExtraError
from mlf.vocabulary.options import LabelOptions
from mlf.vocabulary.space import label_space

ROWS = [
    ["id", "name", "synonyms", "description", "parent"],
    ["01", "Food", "", "What is eaten, or drunk", ""],
    ["02", "Plants", "Flora", "", ""],
    ["03", "Fruit", "Berries|Nuts; seeds", "", "01|02"],
]
EXPECTED = {
    "01": ("Food", [], "What is eaten, or drunk", []),
    "02": ("Plants", ["Flora"], "", []),
    "03": ("Fruit", ["Berries", "Nuts; seeds"], "", ["01", "02"]),
}
PREFIXES = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix dct: <http://purl.org/dc/terms/> .
@prefix : <http://example.org/> .
"""
TURTLE = f"""{PREFIXES}
:scheme a skos:ConceptScheme ; skos:prefLabel "Things" .
:food a skos:Concept ; skos:prefLabel "Food"@en, "Essen"@de-DE ; skos:narrower :fruit ;
    skos:broader :scheme, <http://other.example/top> .
:fruit a skos:Concept ; skos:prefLabel "Fruit"@en, "Obst"@de ; skos:notation "1.1" ;
    skos:altLabel "Früchte (1.1)"@de ; skos:hiddenLabel "Opst"@de ;
    skos:scopeNote "Sweet"@en, "Süß"@de .
:nuts a skos:Concept ; skos:prefLabel "Nuts"@en, "Noix"@fr ; skos:broader :berries .
:berries a skos:Concept ; skos:prefLabel "Beeren"@de ; owl:deprecated true ;
    dct:isReplacedBy :fruit .
"""
EX = "http://example.org/"


def space_of(path, content=None, language="en"):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return label_space(LabelOptions(vocabulary=str(path)), language, Corpus([]))


def described(space):
    blank = [""] * len(space)
    return {
        id: (
            (space.names or blank)[k],
            (space.synonyms or blank)[k].splitlines(),
            (space.descriptions or blank)[k],
            [space.ids[p] for p in space.hierarchy.parents[k].indices],
        )
        for k, id in enumerate(space.ids)
    }


def table(rows, separator="\t"):
    return "".join(
        separator.join(f'"{cell}"' if separator in cell else cell for cell in row) + "\n"
        for row in rows
    )


@pytest.mark.parametrize("separator", "\t,;|")
@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [["ID", " Name ", "SYNONYMS", "Description", "Parents"], *ROWS[1:]],
        [["Our subjects, 3rd edition"], [], ["Name", "Subjects"], ROWS[0], [""] * 5, *ROWS[1:]],
        [row[::-1] for row in ROWS],
        [*ROWS[:3], [*ROWS[3][:4], "food | Plants"]],
    ],
    ids=["clean", "case", "titles", "order", "parents by name"],
)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path, rows, separator):
    assert described(space_of(tmp_path / "v.csv", table(rows, separator))) == EXPECTED


def test_a_workbook_and_a_compressed_table(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on this file"])
    sheet = workbook.create_sheet("Subjects")
    for row in [["Subjects"], [], *ROWS]:
        sheet.append(row)
    workbook.save(tmp_path / "v.xlsx")
    assert described(space_of(tmp_path / "v.xlsx")) == EXPECTED
    assert described(space_of(tmp_path / "v.gz", gzip.compress(table(ROWS).encode()))) == EXPECTED


def test_annifs_tsv(tmp_path):
    space = space_of(tmp_path / "v.tsv", f"<{EX}a>\tFood, raw\t1\n<{EX}b>\tFruit\n")
    assert (space.ids, space.names) == ((EX + "a", EX + "b"), ("Food, raw", "Fruit"))
    assert space.one("1") == 0


def test_annifs_csv_is_named_in_the_language(tmp_path):
    content = f"uri,notation,label_en,label_fi\n{EX}a,1,food,ruoka\n{EX}b,,fruit,\n"
    space = space_of(tmp_path / "v.csv", content, "fi")
    assert (space.names, space.synonyms) == (("ruoka", "fruit"), ("food", ""))


@pytest.mark.parametrize("syntax", ["turtle", "xml", "nt"])
def test_skos(tmp_path, syntax):
    rdflib = pytest.importorskip("rdflib")
    content = rdflib.Graph().parse(data=TURTLE).serialize(format=syntax)
    space = space_of(tmp_path / "v.xz", lzma.compress(content.encode()), "de")
    assert described(space) == {
        EX + "food": ("Essen", ["Food"], "", []),
        EX + "fruit": ("Obst", ["Früchte", "Opst", "Fruit"], "Süß", [EX + "food"]),
        EX + "nuts": ("Nuts", ["Noix"], "", [EX + "fruit"]),
    }
    for spelling in (EX + "berries", f"<{EX}fruit>", "1.1", "Beeren", "OBST", "Fruit", "fruit"):
        assert space.one(spelling) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,parent\na,\nb,c\nc,b\n", r"v:3: 'b' is its own ancestor: b < c < b"),
        ("id,parent\na,a\n", r"v:2: 'a' is its own ancestor"),
        ("id,parent\nfood,\n\nb,fod\n", r"v:4: the parent 'fod' of 'b' is not in.*mean 'food'"),
        ("id,parent\na,\nb,\nc,a;b\n", r"v:4: .*put \| between several"),
        ("id,name,parent\na,X,\nb,X,\nc,,X\n", r"v:4: several concepts are called 'X'"),
        ("id,name\na,A\nb,B\na,C\n", r"v:4: the id 'a' is already on line 2"),
        ("id,name\na,Smith, J.\n", r"v:2: has 3 cells for 2 columns"),
        ("id,name\n,A\n", r"v:2: has no id"),
        ("<x:a>\tFood\nTotal\t1\n", r"v:2: starts with no <URI>"),
        ("a,Food\nb,Fruit\n", "has no header with id"),
        ("id,name\n", "holds no concepts"),
        ("", "has no header"),
    ],
)
def test_a_faulty_table_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        space_of(tmp_path / "v", content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PREFIXES + ":a a skos:Concept ; skos:broader :b .", r"v:5: the parent '\S+/b'"),
        (PREFIXES + "\n:a a skos:Concept ; skos:broader :a .", r"v:6: \S+ is its own ancestor"),
        (PREFIXES + "\n:a a nowhere:Concept .", r"v:6: is not valid Turtle"),
        ('<?xml version="1.0"?>\n<a>\n</b>', r"v:3: is not valid RDF/XML"),
    ],
)
def test_faulty_skos_is_refused_with_its_line(tmp_path, content, message):
    pytest.importorskip("rdflib")
    with pytest.raises(DataError, match=message):
        space_of(tmp_path / "v", content)


def test_skos_reads_no_other_file(tmp_path):
    pytest.importorskip("rdflib")
    (other := tmp_path / "other.txt").write_text("elsewhere")
    content = f"""<?xml version="1.0"?><!DOCTYPE r [<!ENTITY x SYSTEM "{other.as_uri()}">]>
        <r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
               xmlns:s="http://www.w3.org/2004/02/skos/core#">
        <s:Concept r:about="{EX}a"><s:prefLabel>Food&x;</s:prefLabel></s:Concept></r:RDF>"""
    assert space_of(tmp_path / "v.rdf", content).names == ("Food",)


def test_skos_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdflib", None)
    with pytest.raises(MissingExtraError, match="skos"):
        space_of(tmp_path / "v.ttl", TURTLE)


def test_a_column_that_is_left_out_is_named(tmp_path, caplog):
    space_of(tmp_path / "v.csv", "id,name,synonmys\na,A,B\n")
    assert "leaving out 'synonmys'" in caplog.text
