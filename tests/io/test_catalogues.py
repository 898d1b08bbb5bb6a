import gzip
import sys

import pytest

from mlf.errors import ConfigError, DataError, MissingExtraError
from mlf.io import ReadOptions, read_corpus, read_documents, read_splits
from tests.io.catalogues import field, marc, marc_8, marc_record, marcxml, pdf, ris


def seen(documents):
    return [(d.id, " ".join(d.text.split()), d.labels) for d in documents]


def books():
    return [
        marc_record(
            "007",
            "Bees",
            field("084", "$a67.4"),
            field("520", "$aOf hönig."),
            field("600", "$aSmith, J.,$edepicted."),
            field("650", "$aInsects, Social$xBehavior$zU.S."),
            field("650", "$aHoney.$2local$0(X)12$0http://example.org/honey"),
            field("655", "$aHandbooks."),
        ),
        marc_record(
            "b2",
            "Wasps",
            field("650", "$81\\p$aGuessed"),
            field("651", "$aFinland."),
            field("883", "$81\\p$aa machine", "0 "),
        ),
        marc_record("b3", "Ants"),
    ]


BOOKS = [
    (
        "007",
        "Bees Of hönig.",
        ("Smith, J.", "Insects, Social -- Behavior -- U.S.", "http://example.org/honey"),
    ),
    ("b2", "Wasps", ("Finland",)),
    ("b3", "Ants", ()),
]


def harvested(records):
    """OAI-PMH wraps each record in one of its own."""
    inner = [marcxml([record]).partition(b"?>")[2] for record in records]
    wrapped = b"".join(b"<record><metadata>%s</metadata></record>" % x for x in inner)
    return b'<OAI-PMH><record><header status="deleted"/></record>%s</OAI-PMH>' % wrapped


@pytest.mark.parametrize(
    "write",
    [
        marc,
        marcxml,
        harvested,
        lambda records: marc(records).replace(b"\x1d", b"\x1d\r\n"),
        lambda records: gzip.compress(marc(records)),
        lambda records: b"\xef\xbb\xbf" + marcxml(records),
    ],
)
def test_marc(read, stream, write):
    assert seen(read("books", write(books()))) == seen(stream("books", write(books()))) == BOOKS


def test_marc_names_its_uris_and_takes_tags_as_columns(save, read):
    path = save("books", marc(books()))
    splits = read_splits([path], [], ReadOptions(blank_labels="unknown"), seed=0)
    assert splits.label_names == {"http://example.org/honey": "Honey"}
    assert splits.train.documents[2].labels is None
    options = ReadOptions(label_column=("084", "651"), text_column=("245",))
    splits = read_splits([path], [], options, seed=0)
    for corpus in splits.train, read_corpus([path], splits.options):
        assert [d.labels for d in corpus.documents] == [("67.4",), ("Finland",), ()]
        assert corpus.documents[0].text == "Bees / A. Writer"


def with_subjects(*fields):
    """Write a record for each (tag, subfields, indicators)."""
    return marc(marc_record(f"r{n}", f"Book {n}", field(*x)) for n, x in enumerate(fields))


def labels_of(documents):
    return [document.labels for document in documents]


BEES = "http://example.org/bees"


@pytest.mark.parametrize(
    ("tag", "subfields", "labels"),
    [
        ("082", "$a638.1$a595.79$223$qDE-101", ("638.1", "595.79")),
        ("084", "$qFI-NL$a67.4$bB12$a58.5$2ykl", ("67.4", "58.5")),
        ("653", "$aBees$aWax, natural.", ("Bees", "Wax, natural")),
        ("072", "$aE5$x.510$2mesh", ("E5 -- .510",)),
    ],
)
def test_marc_has_a_label_for_each_subfield_a(read, tag, subfields, labels):
    assert labels_of(read("a", with_subjects((tag, subfields)), label_column=(tag,))) == [labels]


@pytest.mark.parametrize("step", [1, -1])
def test_a_heading_is_one_label_in_its_scheme(read, step):
    fields = {
        ("650", "$aBees.", " 0"): BEES,
        ("650", f"$aBees$0{BEES}", " 0"): BEES,
        ("650", "$aBees.$2lcsh", " 7"): BEES,
        ("650", "$aBees.", " 2"): "Bees",
        ("650", "$aCats.", " 2"): "Cats [mesh]",
        ("650", "$aCats.$2fast", " 7"): "Cats [fast]",
        ("650", "$aCats.", " 0"): "Cats",
        ("650", "$aCats.", " 4"): "Cats",
        ("650", "$aMercury$0http://example.org/planet", " 0"): "http://example.org/planet",
        ("650", "$aMercury$0http://example.org/metal", " 0"): "http://example.org/metal",
        ("650", "$aMercury", " 0"): "Mercury",
        ("650", "$aHo\u0308nig$2gnd", " 7"): "Hönig",
        ("689", "$0(DE-588)1-1$Ds$aHönig", "01"): "Hönig",
    }
    documents = read("a", with_subjects(*list(fields)[::step]))
    assert labels_of(documents) == [(label,) for label in fields.values()][::step]


def test_later_files_get_the_labels_of_the_training_file(save):
    first = [("650", f"$aBees$0{BEES}", " 0"), ("650", "$aCats", " 0"), ("650", "$aCats", " 2")]
    later = [("650", "$aBees", " 0"), ("650", "$aCats", " 2"), ("650", "$aCats$0urn:cats", " 0")]
    train, test = save("a", with_subjects(*first)), save("b", with_subjects(*later))
    expected = [(BEES,), ("Cats [mesh]",), ("Cats",)]
    assert labels_of(read_splits([train], [test], ReadOptions(), seed=0).test.documents) == expected
    options = read_splits([train], [], ReadOptions(), seed=0).options
    assert labels_of(read_corpus([test], options).documents) == expected


def test_a_source_code_chooses_one_scheme(read):
    content = with_subjects(("650", "$aCats", " 0"), ("651", "$aPeru", " 2"), ("689", "$5X", "0 "))
    options = {"blank_labels": "none"}
    assert labels_of(read("a", content, **options)) == [("Cats",), ("Peru",), ()]
    assert labels_of(read("a", content, label_column=("mesh",), **options)) == [(), ("Peru",), ()]
    with pytest.raises(ConfigError, match="no subject for --label-column 'msh'"):
        read("a", content, label_column=("msh",))


def test_marc_in_other_scripts(read):
    record = marc_record(
        "1",
        "Pchely",
        field("650", "$6880-02$aMed", " 4"),
        field("880", "$6245-01/(N$aПчелы /$cА. Писатель", "10"),
        field("880", "$6520-00/(N$aО мёде."),
        field("880", "$6650-02/(N$aМёд", " 4"),
        field("880", "$6650-00/(N$aВоск", " 4"),
        field("880", "$6260-03/(N$aМосква"),
    )
    assert seen(read("a", marc([record]))) == [("1", "Pchely / Пчелы О мёде.", ("Med", "Воск"))]
    record = marc_record("1", "&#x65E5;&#x672c; &amp;", field("650", "$a&#x8702;"))
    assert seen(read("a", marc_8(record))) == [("1", "日本 &amp;", ("蜂",))]


def test_marc_encodings(stream):
    assert stream("a", marc_8(marc_record("1", "H\xe8onig")))[0].title == "Hönig"
    mislabelled = marc_8(marc_record("1", "Hönig".encode().decode("latin-1")))
    with pytest.raises(DataError, match="a:1: this record says MARC-8 in its leader, but is UTF-8"):
        stream("a", mislabelled)
    assert stream("a", mislabelled, ReadOptions(encoding="utf-8"))[0].title == "Hönig"


@pytest.mark.parametrize("write", [marc, marcxml])
def test_marc_that_is_cut_short_is_refused(read, write):
    with pytest.raises(DataError, match="cut short"):
        read("books", write(books())[:-30])


def test_marcxml_expands_no_entity(read):
    content = marcxml(books()).replace(b"?>", b'?><!DOCTYPE c [<!ENTITY a "aa">]>', 1)
    with pytest.raises(DataError, match="declares entities"):
        read("books.xml", content)


REFERENCES = [
    {"id": "r1", "title": "Bees", "abstract": "Of honey.", "keywords": ["Insects, Social", "Wax"]},
    {"id": "r2", "primary_title": "Wasps", "notes_abstract": "Nests.", "keywords": ["Paper; Wax"]},
    {"id": "r3", "title": "Ants", "year": "1999"},
]


@pytest.mark.parametrize(
    "resave",
    [
        str,
        lambda text: text.replace("AB  - ", "AB\xa0\xa0–\xa0") + "\ufeff",
        lambda text: "\ufeffProvider: A database\r\n\r\n" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\nKW  - Wax", "\nWax").replace("Of h", "Of\nh"),
        lambda text: text.replace("Of h", "Of\nAB  - h").replace("ER  - ", "ZZ  - odd\nER  -"),
    ],
)
def test_ris(read, stream, resave):
    content = resave(ris(REFERENCES))
    expected = [
        ("r1", "Bees Of honey.", ("Insects, Social", "Wax")),
        ("r2", "Wasps Nests.", ("Paper", "Wax")),
        ("r3", "Ants", ()),
    ]
    assert seen(read("a.txt", content)) == seen(stream("a.txt", content)) == expected
    assert seen(read("a.txt", content, label_column=("KW",))) == expected


@pytest.mark.parametrize("lost", ["ER  - ", "TY  - "])
def test_no_reference_is_lost_in_silence(read, lost):
    with pytest.raises(DataError, match=f"no '{lost}' line"):
        read("a.ris", "".join(ris(REFERENCES).rpartition(lost)[::2]))


def test_a_starred_heading_is_the_same_label(read):
    keywords = ["*Asthma", "Asthma*", "Lung/*surgery", "Lung/surgery*", "A*", "Vitamin B*12"]
    content = ris([{"title": "Breath", "keywords": keywords}])
    assert labels_of(read("a", content)) == [("Asthma", "Lung/surgery", "A*", "Vitamin B*12")]
    assert labels_of(read("a", content, label_column=("KW",))) == [tuple(keywords)]


def test_stars_in_a_table_are_a_spelling(save):
    path = save("a.csv", "text,labels\nOne,*Asthma;Lung\nTwo,Asthma\nThree,*Asthma;*Skin\n")
    (doubt,) = read_splits([path], [], ReadOptions(), seed=0).train.doubts
    assert "--spellings merge" in doubt
    merged = read_corpus([path], ReadOptions(spellings="merge")).documents
    assert labels_of(merged) == [("Asthma", "Lung"), ("Asthma",), ("Asthma", "Skin")]


PUBMED = """
PMID- 101
OWN - NLM
TI  - Bees and
      their honey.
AB  - BACKGROUND: Of honey.
MH  - *Insects, Social
MH  - Honey/*adverse effects/
      analysis
OT  - a keyword that goes
      on

PMID- 102
BTI - Wasps
MH  - Honey

PMID- 103
TI  - Ants
"""


@pytest.mark.parametrize(
    "resave",
    [
        str,
        lambda text: "\ufeffSearch: bees\r\n" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n\n", "\n"),
        lambda text: text.replace("\n", " \n\n"),
        lambda text: text.replace("MH  - ", "MH\xa0–\xa0").replace("      ", ""),
    ],
)
def test_pubmed(read, stream, resave):
    pytest.importorskip("Bio")
    expected = [
        ("101", "Bees and their honey. BACKGROUND: Of honey.", ("Insects, Social", "Honey")),
        ("102", "Wasps", ("Honey",)),
        ("103", "Ants", None),
    ]
    content = resave(PUBMED)
    assert seen(read("a.txt", content)) == seen(stream("a.txt", content)) == expected
    keywords = read("a.txt", content, label_column=("OT",), blank_labels="none")
    assert labels_of(keywords) == [("a keyword that goes on",), (), ()]


def test_a_citation_that_is_cut_off_is_refused(read):
    pytest.importorskip("Bio")
    with pytest.raises(DataError, match=r"a\.nbib:3: this citation has no 'PMID- ' line"):
        read("a.nbib", PUBMED.replace("PMID- 101\n", ""))


BIBTEX = r"""% Saved by hand
@string{wasps = "Wasps"}
@Article{bees:1,
  Title = {{B}ees of M{\"u}ller},
  abstract = {50% make honey, 20\%
     wax \& more.},
  note = {A long remark about the shelf on which this volume stands},
  keywords = {Insects, Social; *Wax},
}
@comment{jabref-meta: databaseType:bibtex;}
@book{b2, title = wasps, keywords = "Paper", keywords = "Wax", groups = {Read}}
@book{b2, title = "{A}nts"}
"""


def test_bibtex(read, stream):
    pytest.importorskip("bibtexparser")
    expected = [
        (
            "bees:1",
            "Bees of Müller 50% make honey, 20% wax & more.",
            ("Insects, Social", "Wax"),
        ),
        ("b2", "Wasps", ("Paper", "Wax")),
        ("b2", "Ants", ()),
    ]
    assert seen(read("a.txt", BIBTEX, blank_labels="none")) == expected
    assert [x[:2] for x in seen(stream("a.txt", BIBTEX))] == [x[:2] for x in expected]
    assert stream("a", r"@misc(a, title={On \href{x}{wasps}})")[0].title == "On wasps"
    groups = read("a.txt", BIBTEX, label_column=("groups",), blank_labels="none")
    assert labels_of(groups) == [(), ("Read",), ()]


@pytest.mark.parametrize(
    ("whole", "broken", "line"), [("*Wax},\n}", "*Wax,\n}", 3), ('nts"}', "", 12)]
)
def test_no_bibtex_entry_is_lost_in_silence(read, whole, broken, line):
    pytest.importorskip("bibtexparser")
    with pytest.raises(DataError, match=f"a.bib:{line}: cannot read the BibTeX entry"):
        read("a.bib", BIBTEX.replace(whole, broken))


def test_pdf_files_are_documents_and_a_scan_is_named(save, tmp_path, caplog):
    save("in/a.pdf", pdf("Café society", None, "page three"))
    save("in/b.PDF", pdf("Locked against copying", password=""))
    save("in/scan.pdf", pdf(None))
    save("in/z.txt", "Plain")
    assert seen(read_documents([str(tmp_path / "in")], ReadOptions())) == [
        ("a.pdf", "Café society page three", None),
        ("b.PDF", "Locked against copying", None),
        ("z.txt", "Plain", None),
    ]
    assert "scan.pdf: has no text" in caplog.text


def test_pdf_files_in_folders_of_annif_and_of_labels(save, tmp_path):
    for name, content in {
        "annif/a.pdf": pdf("One"),
        "annif/a.tsv": "<http://x.org/1>\tone\n",
        "annif/b.pdf": pdf("Rough"),
        "annif/b.txt": "Two",
        "annif/b.key": "two\n",
        "annif/scan.pdf": pdf(None),
        "annif/scan.key": "two\n",
        "sorted/one/a.pdf": pdf("One"),
        "sorted/two/a.pdf": pdf("One"),
    }.items():
        save(name, content)

    def folder(name):
        return seen(read_corpus([str(tmp_path / name)], ReadOptions()).documents)

    assert folder("annif") == [("a.pdf", "One", ("http://x.org/1",)), ("b.txt", "Two", ("two",))]
    assert folder("sorted") == [("one/a.pdf", "One", ("one", "two"))]


def test_a_pdf_that_cannot_be_read_is_named(stream):
    with pytest.raises(DataError, match=r"a\.pdf: .* needs a password"):
        stream("a.pdf", pdf("Secret", password="x"))
    with pytest.raises(DataError, match=r"a\.pdf: cannot be read as a PDF"):
        stream("a.pdf", pdf("Cut")[:200])
    with pytest.raises(DataError, match="--max-document-mb"):
        stream("a.pdf", pdf("word " * 1000), ReadOptions(max_document_mb=0.001))


@pytest.mark.parametrize(
    ("library", "extra", "content"),
    [
        ("pypdf", "pdf", "%PDF-1.7"),
        ("rispy", "ris", "TY  - JOUR"),
        ("pymarc", "marc", "<leader>"),
        ("Bio", "pubmed", PUBMED),
        ("bibtexparser", "bibtex", BIBTEX),
    ],
)
def test_a_missing_extra_is_named(stream, monkeypatch, library, extra, content):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"mlf.io.formats.{extra}", raising=False)
    with pytest.raises(MissingExtraError, match=f"needs the {extra} extra"):
        stream("a", content)
