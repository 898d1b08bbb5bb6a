"""One record is one document: in JSON Lines, in a table, in a request and in Python."""

import pandas as pd
import pytest

from mlf.readers import read_documents
from mlf.readers.loader import read_record
from mlf.readers.memory import Sources
from mlf.readers.options import TrainedOptions

OPTIONS = TrainedOptions(
    trained_format="csv",
    trained_id=("Ref",),
    trained_text=("subject", "Details", "body"),
    trained_fields=(("product", "Product Line"),),
)
RECORD = {
    "Ref": "t7",
    "subject": "No power",
    "Details": "since the update",
    "body": "The printer has not started for two days now",
    "Product Line": "laser",
}


@pytest.mark.parametrize(
    "renamed",
    [{}, {"subject": "SUBJECT"}, {"body": "text"}, {"subject": "title", "Ref": "id"}],
)
def test_every_door_gives_the_same_document(tmp_path, renamed):
    record, sources = {renamed.get(key, key): value for key, value in RECORD.items()}, Sources()
    frame = pd.DataFrame([record])
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    doors = tmp_path / "a.csv", tmp_path / "a.jsonl", frame, [record]
    found = [next(read_documents(sources.of("data", door), OPTIONS)) for door in doors]
    found.append(read_record(record, OPTIONS, 1))
    assert len({(d.id, d.title, d.text, str(d.fields)) for d in found}) == 1
    assert (found[0].id, found[0].title, found[0].fields) == (
        "t7",
        "No power",
        {"product": "laser"},
    )
    assert sorted(found[0].text.splitlines()) == sorted(list(RECORD.values())[1:4])
