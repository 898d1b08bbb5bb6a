import csv
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import threading
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import pytest

import mlf
from mlf.model.labelling import Labelled
from mlf.workflows.predict import _Batcher
from tests.support import TOPICS, call, call_json, news, spawn, write_jsonl
from tests.trained import news_run, numbers_file, numbers_run

GRAIN, OIL = "wheat barley harvest", "barrel refinery pipeline"
HOSTILE = ["=1+1", "+cmd|' /C calc'!A0", "@SUM(A1)", "＝1", '\x1b[31m,"red"', "Smith, J.", "007"]


def records(*arguments, input=None, run=None):
    output = call("predict", run or news_run(), *arguments, input=input).stdout
    return [json.loads(line) for line in output.splitlines()]


@pytest.fixture
def process():
    """Start predict with pipes. One that hangs is killed, which fails the test."""
    started = []

    def start(*arguments, **options):
        child = spawn("predict", news_run(), *arguments, stdin=subprocess.PIPE, **options)
        started.append((child, threading.Timer(120, child.kill)))
        started[-1][1].start()
        return child

    yield start
    for child, timer in started:
        timer.cancel()
        child.kill()
        child.wait()


@pytest.mark.parametrize("second", ["", "zzz qqq"])
def test_every_document_gets_one_record_in_order(second):
    found = records(input=f"{GRAIN}\n{second}\n{OIL}\n")
    assert [record["id"] for record in found] == [1, 2, 3]
    assert (found[0]["labels"], found[2]["labels"]) == (["grain"], ["crude oil"])
    assert all(list(record["scores"]) == record["labels"] for record in found)


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_empty_input_gives_no_lines(format):
    assert call("predict", news_run(), "--format", format, input="").stdout == ""


@pytest.mark.parametrize("method", ["stack", "mc"])
def test_records_are_the_runs_own_predictions_whatever_the_batches(method, news_files):
    (saved,) = news_run(method).glob("version-*/predictions.jsonl")
    expected = [json.loads(line) for line in saved.read_text().splitlines()]
    found = records("test.jsonl", "--format", "json", run=news_run(method))
    assert [record["labels"] for record in found] == [record["labels"] for record in expected]
    for record, own in zip(found, expected, strict=True):
        assert record["scores"] == pytest.approx(own["scores"], abs=1e-5)


def test_ids_come_back_as_typed():
    ids = ["007", 7, "日本語", "a\u2028b\x9b", "\ud800"]
    lines = "".join(json.dumps({"id": id, "text": GRAIN}) + "\n" for id in ids)
    output = call("predict", news_run(), input=lines).stdout
    assert [json.loads(line)["id"] for line in output.splitlines()] == ids
    assert "日本語" in output
    assert "\x9b" not in output
    assert "\\ud800" in call("predict", news_run(), "--format", "csv", input=lines).stdout


def test_a_folder_of_text_files_and_several_sources(tmp_path):
    (tmp_path / "a.txt").write_text(f"Dear all, hello\n{GRAIN}")
    (tmp_path / "b.txt").write_text(OIL)
    found = records(tmp_path, "-", input=GRAIN)
    assert [record["id"] for record in found] == ["a.txt", "b.txt", 3]
    assert [record["labels"] for record in found] == [["grain"], ["crude oil"], ["grain"]]


def test_reading_flags_apply(tmp_path):
    (tmp_path / "in.csv").write_text(f"ref;story;x\né1;{OIL};{GRAIN}\n", encoding="cp1252")
    flags = "--encoding", "cp1252", "--text-column", "story", "--id-column", "ref"
    (record,) = records(tmp_path / "in.csv", *flags)
    assert (record["id"], record["labels"]) == ("é1", ["crude oil"])


def test_numeric_features_are_labelled_and_text_is_refused():
    assert len(records(numbers_file(), run=numbers_run())) == 150
    result = call("predict", numbers_run(), input=GRAIN, status=1)
    assert "trained on numeric features" in result.stderr


def test_top_k_and_threshold():
    text = f"{GRAIN} {OIL}"
    (every,) = records("--top-k", 99, input=text)
    assert len(every["labels"]) == 5
    assert list(every["scores"].values()) == sorted(every["scores"].values(), reverse=True)
    assert records("--top-k", 3, input=text)[0]["labels"] == every["labels"][:3]
    assert records("--threshold", 0.5, input=text)[0]["labels"] == every["labels"][:2]
    assert records("--threshold", 0.5, "--top-k", 1, input=text)[0]["labels"] == every["labels"][:1]
    assert records("--threshold", 0.9, "--top-k", 1, input="report")[0]["labels"] == []


def test_a_stack_switches_its_target():
    texts = [" ".join(words) for words in combinations(sum(TOPICS.values(), ())[::2], 4)]
    found = {}
    for target in ("macro", "labeling"):
        found[target] = [r["labels"] for r in records("--target", target, input="\n".join(texts))]
        expected = mlf.load(news_run()).predict(texts, target=target)
        assert found[target] == [prediction.labels for prediction in expected]
    assert found["macro"] != found["labeling"]


@pytest.mark.parametrize(
    ("method", "flags", "cause"),
    [
        ("mc", ["--target", "macro"], "only the default method"),
        ("stack", ["--threshold", "50"], "from 0 to 1"),
        ("mc", ["--threshold", "nan"], "finite"),
        ("stack", ["--threshold", "0.5", "--target", "micro"], "one of them"),
        ("stack", ["--top-k", "0"], "--top-k"),
        ("stack", ["--out", "labels.xls"], "cannot write"),
    ],
)
def test_a_wrong_call_is_refused_before_any_input(method, flags, cause):
    assert cause in call("predict", news_run(method), *flags, input="", status=2).stderr


def test_kept_columns_follow_and_never_replace_the_prediction():
    line = json.dumps({"id": "a", "text": GRAIN, "labels": ["money"], "meta": {"n": 1}})
    flags = "--keep-column", "meta", "--keep-column", "labels"
    (record,) = records(*flags, input=line)
    assert list(record) == ["id", "labels", "scores", "meta", "input_labels"]
    assert (record["labels"], record["input_labels"]) == (["grain"], ["money"])
    table = call("predict", news_run(), *flags, "--format", "csv", input=line).stdout
    (row,) = csv.DictReader(io.StringIO(table))
    assert {name: json.loads(row[name]) for name in list(row)[1:]} | {"id": "a"} == record
    missing = call("predict", news_run(), "--keep-column", "mata", input=line, status=2)
    assert "did you mean 'meta'" in missing.stderr


def test_plain_lines_can_keep_their_text():
    assert [r["text"] for r in records("--keep-column", "text", input=f"{OIL}\n\n")] == [OIL, ""]
    assert (
        "no column 'x'"
        in call("predict", news_run(), "--keep-column", "x", input=OIL, status=1).stderr
    )


@pytest.mark.parametrize("format", ["jsonl", "csv", "tsv"])
def test_eval_reads_hostile_predictions_back_and_no_cell_is_a_formula(format, news_files):
    names = dict(zip(["grain", "crude oil", "money"], ["=cmd()", 'a,\t"b"', "-x"], strict=True))
    pairs = [(text, [names.get(name, name) for name in labels]) for text, labels in news(120)]
    mlf.save(mlf.train(pairs, jobs=1), "run")
    rows = [
        {"id": f"{HOSTILE[n % 7]}{n}", "text": text, "labels": labels, "=note": HOSTILE[n % 7]}
        for n, (text, labels) in enumerate([*pairs[:40], ("", []), ("=A1\n\tb", ["-x"])])
    ]
    Path("new.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    kept = [word for name in ("=note", "labels", "text") for word in ("--keep-column", name)]
    call("predict", "run", "new.jsonl", "--out", out := f"out.{format}", *kept)

    direct = call_json("eval", "run", "--data", "new.jsonl")
    read_back = call_json("eval", "--truth", "new.jsonl", "--predictions", out)
    assert 0.5 < read_back["micro_f1"] == direct["micro_f1"] < 1
    if format != "jsonl":
        with Path(out).open(newline="", encoding="utf-8") as file:
            table = list(csv.reader(file, delimiter="," if format == "csv" else "\t"))
        assert len(table) == 1 + len(rows)
        assert not [cell for row in table for cell in row if cell.startswith(tuple("=+-@＝"))]


def test_a_bad_line_stops_after_the_records_before_it_and_leaves_no_file(news_files):
    with Path("test.jsonl").open("a") as file:
        file.write('{"text": broken\n')
    result = call("predict", news_run(), "test.jsonl", status=1)
    assert len(result.stdout.splitlines()) == 80
    assert "test.jsonl:81" in result.stderr

    Path("out.jsonl").write_text("yesterday")
    call("predict", news_run(), "test.jsonl", "--out", "out.jsonl", "--force", status=1)
    assert Path("out.jsonl").read_text() == "yesterday"
    assert len(list(Path().iterdir())) == 3


@pytest.fixture
def inbox(tmp_path, monkeypatch):
    """Work beside a folder with three documents in two files."""
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/a.txt").write_text(GRAIN)
    return write_jsonl("in/new.jsonl", [(GRAIN, ["grain"]), (OIL, [])])


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def shell(line):
    command = ["sh", "-c", f'"$0" -m mlf predict "$1" {line}', sys.executable, news_run()]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("source", ["in/new.jsonl", "in", ".", "soft", "hard", "linked", "links"])
@pytest.mark.parametrize("out", ["in/../in/new.jsonl", "soft", "hard", "linked/new.jsonl"])
def test_out_never_replaces_an_input_under_any_name(inbox, source, out):
    Path("soft").symlink_to(inbox)
    Path("hard").hardlink_to(inbox)
    Path("linked").symlink_to("in")
    Path("links").mkdir()
    Path("links/other.jsonl").symlink_to(inbox.resolve())
    before = contents()
    error = call("predict", news_run(), source, "--out", out, status=2).stderr
    assert "--force" in error
    assert contents() == before


@pytest.mark.parametrize("source", ["in", "in/all.tar"])
def test_out_never_replaces_an_archive(inbox, source):
    with tarfile.open("in/all.tar", "w") as archive:
        archive.add(inbox)
    before = contents()
    call("predict", news_run(), source, "--out", "in/all.tar", status=2)
    assert contents() == before


@pytest.mark.parametrize(
    "line",
    [
        "--out in/new.jsonl < in/new.jsonl",
        "/dev/stdin --out in/new.jsonl < in/new.jsonl",
        "in/new.jsonl >> in/new.jsonl",
        "in --out /dev/stdout >> in/new.jsonl",
        "--out in/new.jsonl <&-",
        "in >&-",
    ],
)
def test_no_redirection_loses_documents(inbox, line):
    before = contents()
    done = shell(line)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert contents() == before


@pytest.mark.parametrize("out", ["in/labels.csv", "in/0.tsv", "in/sub/x.jsonl", "in/labels.txt"])
@pytest.mark.parametrize("kept", [[], ["--keep-column", "text"]])
def test_earlier_output_in_an_input_folder_is_not_read(inbox, out, kept):
    Path("in/long.txt").write_text("wheat,\n" * 30_000)
    call("predict", news_run(), "in", "--out", outside := Path(out).name, *kept)
    Path("in/.labels.csv.0123abcd.part").write_text("id,labels,scores\nfrom a killed job")
    for _ in range(2):
        call("predict", news_run(), "in", "--out", out, *kept)
        assert Path(out).read_text() == Path(outside).read_text()


def test_output_named_by_the_date_is_not_read(inbox):
    for day in (1, 2):
        log = call("predict", news_run(), "in", "--out", f"in/day-{day}.csv").stderr
        assert len(Path(f"in/day-{day}.csv").read_text().splitlines()) == 1 + 3
    assert "Skipping in/day-1.csv" in log


def test_redirected_output_and_log_are_not_read(inbox):
    for runs in (1, 2):
        assert shell("in --format csv >> in/z.csv 2> in/log.txt").returncode == 0
        assert len(Path("in/z.csv").read_text().splitlines()) == runs * (1 + 3)


@pytest.mark.parametrize(
    ("content", "kept"),
    [
        ('{"id": 1, "labels": [], "scores": {}, "text": "oil"}\n', []),
        ('{"id": 1, "labels": [], "scores": {}}\n{"text": "oil"}\n', []),
        ('id,labels,scores,text\n1,"[""corrected""]",{},oil\n', ["--keep-column", "text"]),
        ("id,labels,scores,text\n1,grain,5,oil\n", ["--keep-column", "text"]),
        ("one line of text\n", []),
    ],
)
def test_a_file_that_only_resembles_earlier_output_is_kept(inbox, content, kept):
    Path("in/x").write_text(content)
    call("predict", news_run(), "in", "--out", "in/x", *kept, status=2)
    assert Path("in/x").read_text() == content


@pytest.mark.parametrize("arguments", [["predict", "run", "in"], ["report", "run"]])
def test_out_never_replaces_a_part_of_a_run(inbox, arguments):
    shutil.copytree(news_run(), "run")
    before = contents()
    for out in ("run/mlf-run.json", next(Path("run").glob("version-*/config.yaml"))):
        assert "a part of the run" in call(*arguments, "--out", out, status=2).stderr
    assert contents() == before
    call(*arguments, "--out", "run/mine.txt")


def test_batches_start_small_and_stay_bounded():
    sizes = []
    writer = SimpleNamespace(write=lambda _, predictions: sizes.append(len(predictions)))
    batch = _Batcher(lambda x: Labelled(x, []), writer, jobs=1, scheduler=None, has_promise=False)
    for n in range(20_000):
        batch.add(mlf.Document(n, text="a"))
    batch.flush()
    assert (sizes[0], max(sizes), sum(sizes)) == (16, 2000, 20_000)
    for n in range(4):
        batch.add(mlf.Document(n, text="a" * 2_000_000))
    assert sizes[-4:] == [1] * 4


@pytest.mark.parametrize(
    ("header", "line"), [("", "{}\n"), ("", '{{"text": "{}"}}\n'), ("id,text\n", "a,{}\n")]
)
def test_a_line_on_a_slow_pipe_is_answered_before_the_next(process, header, line):
    child = process()
    child.stdin.write(header)
    for text, label in ((GRAIN, "grain"), (OIL, "crude oil"), (GRAIN, "grain")):
        child.stdin.write(line.format(text))
        child.stdin.flush()
        assert json.loads(child.stdout.readline())["labels"] == [label]
    assert child.communicate() == ("", "")
    assert child.returncode == 0


def test_a_closed_pipe_ends_it_quietly(process, tmp_path):
    child = process(write_jsonl(tmp_path / "many.jsonl", news(50) * 200))
    assert json.loads(child.stdout.readline())["id"] == "d0"
    child.stdout.close()
    assert (child.stderr.read(), child.wait()) == ("", 0)


def test_output_is_utf8_in_any_locale(process):
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    child = process(env=os.environ | ascii_only, encoding="utf-8")
    assert json.loads(child.communicate("kanji tokyo sushi\n")[0])["labels"] == ["日本語"]


def test_nothing_of_training_is_imported():
    command = [sys.executable, "-X", "importtime", "-m", "mlf", "predict", news_run()]
    result = subprocess.run(command, input=GRAIN, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "scipy.sparse" in imported
    heavy = {"pydantic", "sklearn", "yaml", "nltk", "rich", "jinja2", "joblib"}
    assert not imported & {*heavy, "mlf.training", "mlf.learners.registry", "scipy.linalg"}


def test_more_cores_give_the_same_records_up_to_a_bad_line(process, tmp_path):
    file = write_jsonl(tmp_path / "many.jsonl", news(50) * 150)
    with open(file, "a") as lines:  # noqa: PTH123
        lines.write("{broken\n")
    one, three = (process(file, "--jobs", jobs).communicate() for jobs in (1, 3))
    assert one[0] == three[0]
    assert "many.jsonl:7501" in three[1]
    assert len(one[0].splitlines()) == 7500
