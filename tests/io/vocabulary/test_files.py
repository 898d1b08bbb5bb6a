import gzip
import json
import lzma
import re
import sys
import zipfile

import openpyxl
import pytest

import mlf
from mlf.data import Corpus
from mlf.errors import ConfigError, DataError, MissingExtraError
from mlf.io.vocabulary.options import LabelOptions
from mlf.io.vocabulary.space import label_space
from mlf.training.config.config import Config, merged
from tests.support import call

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


@pytest.mark.parametrize("syntax", ["turtle", "xml", "pretty-xml", "nt", "json-ld"])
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
        ("id,parent\na,\nb,c\nc,b\n", r"v:3: 'b' is its own ancestor; .*: b < c < b"),
        ("id,parent\na,a\n", r"v:2: 'a' is its own ancestor"),
        ("id,parent\nfood,\n\nb,fod\n", r"v:4: the parent 'fod' of 'b' is not in.*mean 'food'"),
        ("id,parent\na,\nb,\nc,a;b\n", r"v:4: .*put \| between several"),
        ("id,name,parent\na,X,\nb,X,\nc,,X\n", r"v:4: several concepts are called 'X'"),
        ("id,name\na,A\nb,B\na,C\n", r"v:4: the id 'a' is already on line 2"),
        ("id,name\na,Smith, J.\n", r"v:2: has 3 cell\(s\), but the table has 2 columns"),
        ("id,name\n,A\n", r"v:2: the row has no id"),
        ("<x:a>\tFood\nTotal\t1\n", r"v:2: does not start with a <URI>"),
        ("<x:a>\tFood\t1\tRaw\n", r"v:1: has more than a URI, a name and a notation"),
        ("a,Food\nb,Fruit\n", "has no header with id"),
        ("id,name\n", "holds no concepts"),
        ("", "holds no concepts"),
        ("parent,synonyms\na,b\n", "has no id or name among the columns 'parent', 'synonyms'"),
        ("no,name,parent\nH1,A,\nH2,B,H1\n", "parents are ids from the column 'no'; rename"),
        ("id,name,replaced by\nfood,A,\nb,B,fod\n", r"v:3: the replacement 'fod' of 'b' is not"),
        ("Prefix(:=<x:>)\nOntology(<x:o>)\n", "is OWL, but not as RDF"),
        ("Prefix: : <x:>\nClass: :a\n", "is OWL, but not as RDF"),
        (b"PAR1" + b"\x15\x04\x00" * 9, "is binary data"),
        ("<terms>\n<term>oil</term>\n</terms>", "is XML; give the vocabulary as a list"),
        (b"%PDF-1.7\n", "PDF"),
    ],
)
def test_a_faulty_table_is_refused_with_its_line(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        space_of(tmp_path / "v", content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[{"@id": "urn:oil"}]', "holds no SKOS concept and no OWL class"),
        ('{"@graph": [\n{]}', "v:2: is not valid JSON-LD"),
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


IPTC = [
    ["NewsCode-URI", "NewsCode-QCode (flat)", "Level1/NewsCode", "Level2/NewsCode", "RetiredDate"],
    [EX + "1", "t:1", "t:1", "", ""],
    [EX + "2", "t:2", "", "t:2", ""],
    [EX + "3", "t:3", "", "t:3", "2020-01-01T12:00:00+00:00"],
]
IPTC_NAMES = [["Name (de)", "Name (en-GB)"], ["Tiere", "Pets"], *[["Hunde", "Dogs"]] * 2]
IPTC_CONCEPTS = [
    {"uri": EX + "1", "qcode": "t:1", "prefLabel": {"de": "Tiere", "en-GB": "Pets"}},
    {"uri": EX + "2", "qcode": "t:2", "prefLabel": {"en-GB": "Dogs"}, "broader": [EX + "1"]},
    {"uri": EX + "3", "qcode": "t:3", "prefLabel": {"en-GB": "Dogs"}, "retired": "2020-01-01"},
]
BY_ID = {"t:1": {"name": "Pets"}, "t:2": {"name": "Dogs", "parent": "t:1"}}


@pytest.mark.parametrize(
    "content",
    [
        "Topics, revised\n" + table([a + b for a, b in zip(IPTC, IPTC_NAMES, strict=True)]),
        json.dumps({"@context": EX, "prefLabel": {"en": "All"}, "conceptSet": IPTC_CONCEPTS}),
        json.dumps(BY_ID),
        json.dumps({"version": 2, "topics": BY_ID}),
        json.dumps({id: row | {"id": n} for n, (id, row) in enumerate(BY_ID.items())}),
    ],
)
def test_a_code_list_as_iptc_writes_it_or_keyed_by_id(tmp_path, content):
    space = space_of(tmp_path / "v", content)
    assert tree(space) == [("Dogs", "Pets"), ("Pets",)]
    assert space.names[space.one("t:2")] == "Dogs"


@pytest.mark.parametrize(
    ("content", "doubt"),
    [
        ("id,name,synonmys\na,A,\nb,B,Bee\n", "v.csv:3: the column 'synonmys' .* to 'synonyms'"),
        ("id,name,under\na,A,\nb,B,a\n", "v.csv:3: the column 'under' .* to 'parent'"),
        ("id,wording\na1,Art\nb1,Bees\n", "v.csv:2, 3: the column 'wording' .* to 'name'"),
        ("id,name\n1,Art\n2,Bees\n", r"2 labels \('a', 'b'\) that mlf cannot match"),
    ],
)
def test_training_stops_where_a_vocabulary_may_be_misread(tmp_path, caplog, content, doubt):
    (vocabulary := tmp_path / "v.csv").write_text(content)
    labels = ("a1", "b1") if "a1" in content else "ab"
    rows = (
        f"{topic} number {n},{x}" for n in range(9) for topic, x in zip("xy", labels, strict=True)
    )
    (data := tmp_path / "data.csv").write_text("\n".join(["text,labels", *rows]))
    with pytest.raises(ConfigError, match=f"{doubt}.*--partial-vocabulary"):
        mlf.train(data, vocabulary=vocabulary)
    stats = call("stats", data, "--vocabulary", vocabulary, "--format", "json")
    (shown,) = json.loads(stats.stdout)["doubts"]
    caplog.clear()
    assert re.search(doubt, shown)
    options = LabelOptions(vocabulary=str(vocabulary), partial_vocabulary=True)
    label_space(options, "en", mlf.read(data), doubts=(doubts := {}))
    assert not doubts
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_other_columns_are_left_out_without_a_doubt(tmp_path):
    (path := tmp_path / "v.csv").write_text("id,name,depth,notes\n1,A,1,\n2,B,1,Ask Jo\n")
    label_space(LabelOptions(vocabulary=str(path)), "en", Corpus([]), doubts=(doubts := {}))
    assert not doubts


def tree(space):
    """Return each name with its parents' names."""
    rows = zip(space.names, space.hierarchy.parents, strict=True)
    return sorted((name, *(space.names[p] for p in row.indices)) for name, row in rows)


@pytest.mark.parametrize(
    "content",
    [
        "Food, Drink\nArt\nCode\n",
        '# edition 2\r\n\r\n"Food, Drink"\r\nArt\r\nCode\r\nArt\r\n',
        "Our topics\n\nName\nFood, Drink\nArt\nCode\n",
        "Category\nFood, Drink\nArt\nCode\n",
        "name;;\nFood, Drink;;\nArt;;\n;;\nCode;;\n",
        '"Food, Drink",,\nArt,,\nCode,,\n',
        "1. Food, Drink\n2. Art\n3. Code\n",
    ],
)
def test_a_list_of_names(tmp_path, content):
    assert tree(space_of(tmp_path / "v.txt", content)) == [("Art",), ("Code",), ("Food, Drink",)]


def test_names_with_commas_and_dashes_stay_whole(tmp_path):
    for names in (("Jones, A.", "Smith, J."), ("Art - old", "Music - new"), ("#metoo", "C#")):
        assert space_of(tmp_path / "v.txt", "\n".join(names)).ids == names


@pytest.mark.parametrize(
    "content",
    [
        "Care\nCare > Rest\nPets > Care\nPets>Dogs, big\n",
        "# 2024\n1 - Care\n2 - Care > Rest\n4 - Pets > Care\n5 - Pets > Dogs, big\n",
        "x://c/r   : Care > Rest\nx://p/c : Pets > Care\nx://p/d : Pets > Dogs, big\n",
        "Level 2;Level 1\nCare;Pets\nDogs, big;PETS\nRest;Care\n",
        "category;subcategory\nPets;Care\n;Dogs, big\nCare;Rest\n",
        "L1;L2\nPets;\n;Care\n;Dogs, big\nCare;\n;Rest\n",
        "Pets\n\tCare\n\tDogs, big\nCare\n\tRest\n",
        "id;path\n7;Pets > Care\n8;Pets > Dogs, big\n9;Care > Rest\n",
        "id;name\n7;Pets > Care\n8;Pets > Dogs, big\n9;Care > Rest\n",
        "Keys\t\t\tLevels\t\tMore\nUnique ID\tParent ID\tName\tTier 1\tTier 2\t\n"
        "1\t1\tPets\tPets\t\t\n"
        "2\t1\tCare\tPets\tCare\tX\n3\t1\tDogs, big\tPets\tDogs, big\t\n4\t\tCare\tCare\t \t\n"
        "5\t4\tRest\tCare\tRest\t\n",
    ],
)
def test_paths_and_levels(tmp_path, content, caplog):
    space = space_of(tmp_path / "v.txt", content)
    below = [("Care", "Pets"), ("Dogs, big", "Pets"), ("Pets",), ("Rest", "Care")]
    assert (tree(space), caplog.text) == ([("Care",), *below], "")
    assert space.hierarchy.depths[[space.one("Care"), space.one("Pets>Care")]].tolist() == [1, 2]


@pytest.mark.parametrize("top", ["", "0", "0.0", "-1", "NULL", "nan", "None"])
@pytest.mark.parametrize("parent", ["07", "7", "7.0", "7,0"])
def test_parents_as_databases_and_data_frames_write_them(tmp_path, top, parent):
    content = f"category_id;category_name;parent_id\n07;Pets;{top}\n08;Dogs;{parent}\n"
    assert tree(space_of(tmp_path / "v.csv", content)) == [("Dogs", "Pets"), ("Pets",)]


def test_a_parent_that_is_an_id_is_taken_as_it_is(tmp_path):
    content = "id,name,parent\n0,Top,\n1,One,0\n1.0,Other,1\n2,Two,1.0\n2,Two,0\n"
    expected = [("One", "Top"), ("Other", "One"), ("Top",), ("Two", "Top", "Other")]
    assert tree(space_of(tmp_path / "v.csv", content)) == expected


def test_bioportals_table(tmp_path, caplog):
    content = f"""Class ID,Preferred Label,Synonyms,Obsolete,Parents,{EX}terms#replacedBy
{EX}a,Food,Fare|Meals,false,http://www.w3.org/2002/07/owl#Thing
{EX}b,Fruit,,false,{EX}a|{EX}plants
{EX}c,Berries,,true,http://www.w3.org/2002/07/owl#DeprecatedClass,{EX}b
http://www.w3.org/2002/07/owl#DeprecatedClass,DeprecatedClass,,false"""
    space = space_of(tmp_path / "v.csv", content)
    assert tree(space) == [("Food",), ("Fruit", "Food")]
    assert (space.synonyms[0], space.one(EX + "c")) == ("Fare\nMeals", 1)
    assert caplog.messages[0].endswith(f"such as '{EX}plants'; the links to them are left out")


@pytest.mark.parametrize("header", ["", "uri\tlabel_en\n"])
def test_annif_deprecates_by_a_row_with_no_name(tmp_path, header):
    space = space_of(tmp_path / "v.tsv", f"{header}<{EX}old>\t\n<{EX}a>\tcode\n<{EX}b>\ta lot\n")
    assert space.names == ("code", "a lot")
    assert space.find(EX + "old")


def test_a_uri_beside_an_id_is_the_concepts_uri(tmp_path):
    assert space_of(tmp_path / "v", f"id,uri,name\n7,{EX}a,Art\n").subject(0) == (
        EX + "a",
        "Art",
        "7",
    )


def test_an_archive_that_holds_one_file(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "v.zip", "w") as archive:
        archive.writestr("v.tsv", table(ROWS))
    assert described(space_of(path)) == EXPECTED
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("w.tsv", table(ROWS))
    with pytest.raises(DataError, match="holds several files"):
        space_of(path)


@pytest.mark.parametrize("syntax", ["turtle", "xml", "json-ld"])
def test_owl(tmp_path, syntax, caplog):
    rdflib = pytest.importorskip("rdflib")
    turtle = f"""{PREFIXES} @prefix r: <http://www.w3.org/2000/01/rdf-schema#> .
        @prefix o: <http://www.geneontology.org/formats/oboInOwl#> .
        @prefix obo: <http://purl.obolibrary.org/obo/> .
        : a owl:Ontology ; r:label "Things" . :eats a owl:ObjectProperty ; r:label "eats" .
        :food a owl:Class ; r:label "Food" ; r:subClassOf owl:Thing ; r:comment "Eaten" .
        :fruit a owl:Class ; r:label "Fruit" ; o:id "F:2" ; o:hasExactSynonym "Produce" ;
            obo:IAO_0000115 "Sweet" ; r:subClassOf :food, :fruit, [ a owl:Restriction ] .
        :StoneFruit a owl:Class ; r:subClassOf :fruit . [] a owl:Class .
        :old a owl:Class ; owl:deprecated true ; obo:IAO_0100001 "F:2" ."""
    space = space_of(tmp_path / "v.owl", rdflib.Graph().parse(data=turtle).serialize(format=syntax))
    assert described(space) == {
        EX + "StoneFruit": ("Stone Fruit", [], "", [EX + "fruit"]),
        EX + "food": ("Food", [], "Eaten", []),
        EX + "fruit": ("Fruit", ["Produce"], "Sweet", [EX + "food"]),
    }
    assert (space.one(EX + "old"), caplog.text) == (2, "")


def test_trig_with_escaped_surrogates(tmp_path):
    pytest.importorskip("rdflib")
    content = PREFIXES + r':graph { :a a skos:Concept ; skos:prefLabel "\uD83D\uDE00 \uD800" . }'
    assert space_of(tmp_path / "v.trig", content).names == ("😀 \ufffd",)


def test_obo(tmp_path, caplog):
    pytest.importorskip("obonet")
    content = r"""import: other.obo
[Term]
id: F:1
name: Food\, raw

def: "What is \"eaten\"" [source:1]
is_a: G:1 ! in another file
[Term]
id: F:2
alt_id: F:9
name: Fruit ! a remark
synonym: "Produce" EXACT []
synonym: "Plants" BROAD []
is_a: F:1 {source="x"} ! Food

[Term]
id: F:3
is_obsolete: true
replaced_by: F:2

[Typedef]
id: part_of"""
    space = space_of(tmp_path / "v", content)
    assert described(space) == {
        "F:1": ("Food, raw", [], 'What is "eaten"', []),
        "F:2": ("Fruit", ["Produce"], "", ["F:1"]),
    }
    assert space.subject(1).uri == "http://purl.obolibrary.org/obo/F_2"
    assert (space.one("F:9"), space.one("F:3")) == (1, 1)
    assert "1 parent concept(s) that it does not define, such as 'G:1'" in caplog.text
    for line in ("Food", "[Trem]"):
        with pytest.raises(DataError, match="v:2: is not valid OBO"):
            space_of(tmp_path / "v", f"[Term]\n{line}\n")


def test_part_of_a_thesaurus_with_a_byte_order_mark_and_plain_labels(tmp_path, caplog):
    pytest.importorskip("rdflib")
    label = "<http://www.w3.org/2000/01/rdf-schema#label>"
    turtle = f'\ufeff{PREFIXES}:a a skos:Concept ; {label} "Art" ; skos:broader :culture .'
    assert tree(space_of(tmp_path / "v", turtle)) == [("Art",)]
    assert f"such as '{EX}culture'" in caplog.text
    space_of(tmp_path / "v", PREFIXES + ":a a skos:Concept .")
    assert "no concept has a skos:prefLabel" in caplog.text


def rdf_xml(name, entities="", encoding="utf-8", about=EX + "a"):
    return f"""<?xml version="1.0" encoding="{encoding}"?><!DOCTYPE r [{entities}]>
        <r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
               xmlns:s="http://www.w3.org/2004/02/skos/core#">
        <s:Concept r:about="{about}"><s:prefLabel>{name}</s:prefLabel></s:Concept></r:RDF>
        """.encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "iso-8859-1", "utf-16"])
def test_xml_declares_its_encoding_and_its_namespaces(tmp_path, encoding):
    pytest.importorskip("rdflib")
    entities = '<!ENTITY host "http://example.org"><!ENTITY ex "&host;/">'
    space = space_of(tmp_path / "v.rdf", rdf_xml("Bär", entities, encoding, "&ex;a"))
    assert (space.ids, space.names) == ((EX + "a",), ("Bär",))


@pytest.mark.parametrize("where", ["name", "about"])
@pytest.mark.parametrize("depth", [4, 9])
def test_entities_that_swell_are_refused(tmp_path, where, depth):
    pytest.importorskip("rdflib")
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(depth))
    content = rdf_xml(**{"name": "", where: f"&e{depth};"}, entities=entities + '<!ENTITY e0 "ha">')
    with pytest.raises(DataError, match="entities make it over 10 times as large"):
        space_of(tmp_path / "v.rdf", content)


@pytest.mark.parametrize(
    "link", ['"{}"', '[["{}"]]', '{{"@import": "{}"}}', '{{"@context": "{}"}}']
)
def test_json_ld_reads_no_other_file(tmp_path, link, caplog):
    pytest.importorskip("rdflib")
    skos = "http://www.w3.org/2004/02/skos/core#"
    (other := tmp_path / "terms.json").write_text(
        json.dumps({"@context": {"alt": skos + "altLabel"}})
    )
    concept = {"@id": "x:a", "@type": "s:Concept", "s:prefLabel": "Art", "alt": "elsewhere"}
    concept["@context"] = json.loads(link.format(other.as_uri()))
    content = {"@context": {"s": skos}, "@id": "x:graph", "@graph": [concept]}
    space = space_of(tmp_path / "v.json", json.dumps(content))
    assert (space.names, space.synonyms) == (("Art",), ())
    assert "terms.json' is not in the file" in caplog.text


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"language": "pt-PT"}, "autocarro"),
        ({"language": "pt_br"}, "ônibus"),
        ({"language": "no"}, "buss"),
        ({"language": "en", "name_language": "pt-PT"}, "autocarro"),
    ],
)
def test_the_names_follow_the_language_with_its_region(tmp_path, settings, name):
    (path := tmp_path / "v").write_text(
        "id,name@pt-BR,name@pt-PT,name@en,name (nb)\n1,ônibus,autocarro,bus,buss", "utf-8"
    )
    saved = Config.from_settings(settings | {"vocabulary": str(path)}).settings()
    config = Config.from_settings(saved)
    assert label_space(config.labels, config.features.language, Corpus([])).names == (name,)
    is_own = "name_language" in settings
    assert bool(merged(saved, {"language": "de"}).get("name_language")) == is_own


def test_a_hierarchy_may_be_100_levels_deep(tmp_path):
    rows = ["id,parent", "1,", *(f"{n + 1},{n}" for n in range(1, 101))]
    assert space_of(tmp_path / "v", "\n".join(rows[:-1])).hierarchy.depths.max() == 100
    with pytest.raises(DataError, match="v:102: '101' is more than 100 levels deep"):
        space_of(tmp_path / "v", "\n".join(rows))
    with pytest.raises(DataError, match="is more than 100 levels deep"):
        space_of(tmp_path / "v", " > ".join("a" * 101))


FOOD = [
    {"id": 1, "name": "Food, raw", "synonyms": [], "parent": None},
    {"id": 2, "name": "Fruit", "synonyms": ["Berries", "Nuts"], "parent": [1]},
]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(FOOD, indent=1),
        "\r\n".join(map(json.dumps, FOOD)),
        "id,name,synonyms,parent\n1,\"Food, raw\",[],\n2,Fruit,\"['Berries', 'Nuts']\",[1]",
    ],
)
def test_rows_may_be_json_and_a_cell_a_list(tmp_path, content):
    table = 'id,name,synonyms,parent\n1,"Food, raw",,\n2,Fruit,Berries|Nuts,1'
    found, wanted = space_of(tmp_path / "v", content), space_of(tmp_path / "v.csv", table)
    assert described(found) == described(wanted)


@pytest.mark.parametrize(
    ("value", "ids"),
    [(["Food, raw", "Fruit"], ["Food, raw", "Fruit"]), ({"a": "Food, raw", "b": "Fruit"}, "ab")],
)
def test_names_may_be_a_list_or_a_mapping_in_json_and_in_python(tmp_path, value, ids):
    (path := tmp_path / "v.json").write_text(json.dumps(value))
    for vocabulary in (str(path), value):
        names = mlf.train(vocabulary=vocabulary, jobs=1).model.names
        assert names == dict(zip(ids, ["Food, raw", "Fruit"], strict=True))


def test_a_json_tree_is_refused_rather_than_read_without_its_branches(tmp_path):
    with pytest.raises(DataError, match="as JSON, a vocabulary is a list of names"):
        space_of(tmp_path / "v.json", '[{"name": "Food", "children": [{"name": "Fruit"}]}]')
