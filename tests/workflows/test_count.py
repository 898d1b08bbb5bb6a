import csv
import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from scipy.sparse import csr_matrix
from scipy.stats import binomtest

import mlf
from mlf.errors import ConfigError, DataError
from mlf.workflows.count.estimator import Population, Sample, estimate_shares
from tests.support import call, call_json, news
from tests.trained import news_run

ROWS = [
    {"id": f"r{n}", "text": text, "region": "=North" if n % 3 else "South", "w": 1 + n % 2}
    for n, (text, _) in enumerate(news(600, seed=3))
]
TRUTH = {f"r{n}": labels for n, (_, labels) in enumerate(news(600, seed=3))}


def coded(rows):
    return [row | {"labels": TRUTH[row["id"]]} for row in rows]


SAMPLE = coded(mlf.suggest(None, ROWS, random=True, count=150))


@pytest.fixture(scope="module")
def run():
    return mlf.train(SAMPLE, jobs=1)


def estimates(truth, probabilities, rows, weights=None):
    weights, groups = np.ones(len(truth)) if weights is None else weights, np.zeros(len(truth), int)
    known = np.ones(truth[rows].shape, bool)
    sample = Sample(
        probabilities[rows], truth[rows], known, weights[rows], groups[rows], known[:, 0]
    )
    return estimate_shares(Population(csr_matrix(probabilities), weights, groups), sample)[0][:3]


def test_a_constant_model_gives_the_samples_share_and_wilsons_interval():
    truth = (np.arange(1_000_000) % 5 == 0)[:, None]
    share, low, high = estimates(truth, np.full(truth.shape, 0.7), np.arange(100))
    expected = binomtest(20, 100).proportion_ci(method="wilson")
    assert [share[0], low[0], high[0]] == pytest.approx([0.2, *expected], abs=1e-4)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("skill", "most_error"), [(3, 0.8), (0, 1.02)])
def test_intervals_cover_however_biased_the_model_is(skill, most_error, is_weighted):
    rng = np.random.default_rng(0)
    truth = rng.random((3000, 6)) < [0.5, 0.3, 0.2, 0.1, 0.05, 0.015]
    probabilities = 1 / (1 + np.exp(1 - skill * truth - rng.normal(size=truth.shape)))
    weights = 1 + is_weighted * 2 * truth[:, 0] * rng.random(3000)
    true, covered, errors, alone = weights @ truth / weights.sum(), [], [], []
    for _ in range(300):
        rows = rng.choice(3000, 200, replace=False)
        share, low, high = estimates(truth, probabilities, rows, weights)
        covered.append((low <= true) & (true <= high))
        errors.append(share - true)
        alone.append(weights[rows] @ truth[rows] / weights[rows].sum() - true)
    assert 0.93 <= np.mean(covered) <= 0.98
    assert np.mean(covered, axis=0).min() >= 0.9
    assert np.linalg.norm(errors) <= most_error * np.linalg.norm(alone)


def test_a_model_that_memorised_the_sample_earns_no_narrower_interval():
    rng = np.random.default_rng(0)
    texts = (" ".join(f"w{n}" for n in rng.integers(300, size=8)) for _ in range(2000))
    rows = [{"id": n, "text": text} for n, text in enumerate(texts)]
    sample = [row | {"labels": [str(rng.choice(["a", "b"]))]} for row in rows[::10]]
    for row in mlf.count(mlf.train(sample, jobs=1), rows, sample=sample):
        assert row["high"] - row["low"] == pytest.approx(0.13, abs=0.01)


def test_if_every_row_is_coded_the_weighted_shares_are_exact(run):
    result = mlf.count(run, ROWS, sample=coded(ROWS), by="Region", weight_column="w")
    assert len(result) == 10
    for row in result:
        group = [each for each in ROWS if each["region"] == row["group"]]
        total = sum(each["w"] for each in group if row["label"] in TRUTH[each["id"]])
        share = total / sum(each["w"] for each in group)
        assert [row[key] for key in ("share", "low", "high")] == pytest.approx(
            [share] * 3, abs=1e-5
        )
        assert row["count"] == pytest.approx(total)


def test_blank_rows_new_labels_and_unsampled_groups(run, caplog):
    more = [ROWS[0] | {"id": "blank", "text": " "}, ROWS[0] | {"id": "x", "region": None}]
    sample = [SAMPLE[0] | {"labels": ["novel"]}, *SAMPLE[1:]]
    result = mlf.count(run, [*ROWS, *more], sample=sample, by=["region", "w"])
    assert {(x["low"], x["high"]) for x in result if x["group"] == "(blank) / 1"} == {(0, 1)}
    assert "fewer than 10 sampled rows" in caplog.text
    assert sum(row["count"] for row in result if row["label"] == "novel") >= 1
    assert "601 in all, not counting 1 with no text" in str(result)


def test_a_sample_that_is_not_from_the_data_or_is_its_top_is_pointed_out(run, caplog):
    mlf.count(run, ROWS, sample=SAMPLE)
    assert not caplog.text
    mlf.count(run, ROWS, sample=coded(ROWS[:100]))
    assert "one end of the data" in caplog.text
    mlf.count(run, ROWS[100:], sample=coded(ROWS[:100]), by="region")
    assert "100 of the sample's 100 rows are not among the documents to count" in caplog.text


def test_the_samples_ids_tell_equal_texts_apart_if_the_model_has_no_ids(tmp_path, caplog):
    texts = news(20, seed=3)
    rows = [{"Who": f"p{n}", "text": texts[n % 20][0], "half": n // 300} for n in range(600)]
    sample = [
        {"Who": f"p{n}", "text": text, "labels": ";".join(labels), "chosen_by": "random"}
        for n in range(0, 600, 3)
        for text, labels in [texts[n % 20]]
    ]
    data, sample = as_csv(tmp_path / "all.csv", rows), as_csv(tmp_path / "sample.csv", sample)
    result = mlf.count(mlf.train(news(200), jobs=1), data, sample=sample, by="half")
    assert {row[-1] for row in result.tables("table")[0].rows} == {100}
    assert "one end of the data" not in caplog.text


def test_a_refused_sample_draws_no_warning(run, caplog):
    renamed = [
        row | {"labels": [label.replace("grain", "wheat") for label in row["labels"]]}
        for row in coded(ROWS[:100])
    ]
    with pytest.raises(DataError, match="use different labels"):
        mlf.count(run, ROWS, sample=renamed)
    assert "one end of the data" not in caplog.text


def test_what_cannot_give_a_valid_interval_is_refused(run):
    with pytest.raises(ConfigError, match=r"needs a labelled random sample.*suggest --random"):
        mlf.count(run, ROWS)
    with pytest.raises(ConfigError, match=r"uncertainty.*suggest --random"):
        mlf.count(run, ROWS, sample=coded(mlf.suggest(run, ROWS, count=30)))
    with pytest.raises(ConfigError, match="probabilities"):
        mlf.count(news_run("svm"), ROWS, sample=SAMPLE)
    with pytest.raises(ConfigError, match="did you mean 'region'"):
        mlf.count(run, ROWS, sample=SAMPLE, by="regoin")
    for weight in ("", -1, "many"):
        with pytest.raises(DataError, match=":2: the weight is"):
            mlf.count(run, [ROWS[0], ROWS[1] | {"w": weight}], sample=SAMPLE, weight_column="w")


def test_a_random_sample_is_reproducible_nested_and_the_same_with_a_run(run):
    def ids(model=None, **options):
        return [row["id"] for row in mlf.suggest(model, ROWS, random=True, **options)]

    assert ids(count=20) == ids(run, count=40)[:20] != ids(count=20, seed=1)
    assert sorted(ids(count=1000)) == sorted(TRUTH)


def test_every_output_has_the_functions_numbers(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mlf.save(run, "run")
    for name, rows in (("all.jsonl", ROWS), ("sample.jsonl", SAMPLE)):
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    Path("sample.jsonl").chmod(0o600)
    line = "count", "run", "all.jsonl", "--sample", "sample.jsonl", "--by", "region"
    expected = mlf.count(run, ROWS, sample=SAMPLE, by="region")
    assert call_json(*line, "--out", "counts.xlsx") == expected
    assert list(expected[0]) == ["label", "group", "share", "low", "high", "count"]
    cells = list(openpyxl.load_workbook("counts.xlsx").active.iter_rows(min_row=2))
    assert [row[2].value for row in cells] == [row["share"] for row in expected]
    assert (cells[0][1].value, cells[0][1].data_type) == ("=North", "s")
    assert Path("counts.xlsx").stat().st_mode & 0o077 == 0
    printed = list(csv.DictReader(call(*line, "--format", "csv").stdout.splitlines()))
    assert [float(row["low"]) for row in printed] == [row["low"] for row in expected]
    assert printed[0]["group"] == "'=North"
    assert "must end in" in call(*line, "--out", "counts.doc", status=2).stderr


def as_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def test_sampled_rows_without_a_label_do_not_drop_out_unnoticed(tmp_path):
    def sample(no_label):
        cells = {x["id"]: "grain" if "grain" in x["labels"] else no_label for x in SAMPLE}
        return as_csv(tmp_path / "s.csv", [x | {"labels": cells.get(x["id"], "")} for x in ROWS])

    model = mlf.train(sample("[]"), blank_labels="unknown", jobs=1)
    (row,) = mlf.count(model, ROWS, sample=sample("[]"))
    assert row["share"] == pytest.approx(np.mean(["grain" in x for x in TRUTH.values()]), abs=0.05)
    with pytest.raises(ConfigError, match=r"write \[\].*--always-labelled"):
        mlf.count(model, ROWS, sample=sample(""))
    assert mlf.count(model, ROWS, sample=sample(""), always_labelled=True)[0]["share"] > 0.9


def test_ticks_beside_a_yes_no_question_are_not_read_as_unknown(run, tmp_path):
    rows = [
        {"id": row["id"], "text": row["text"], "voted": n % 2}
        | {label: "x" * (label in row["labels"]) for label in run.pipeline.label_space.ids}
        for n, row in enumerate(SAMPLE)
    ]
    ticks = as_csv(tmp_path / "ticks.csv", rows)
    for options in ({}, {"blank_labels": "unknown"}):
        with pytest.raises(ConfigError, match="--blank-labels none"):
            mlf.count(run, ROWS, sample=ticks, **options)
    with pytest.raises(ConfigError, match="--ignore-column"):
        mlf.train(ticks)
    counted = mlf.count(run, ROWS, sample=ticks, ignore_column="voted")
    assert list(counted) == list(mlf.count(run, ROWS, sample=SAMPLE))


@pytest.mark.parametrize("old", [["cereal"], []])
def test_a_sample_with_an_older_list_of_labels_is_refused(run, old):
    sample = [x | {"labels": old} if "grain" in x["labels"] else x for x in SAMPLE]
    with pytest.raises(DataError, match=r"Only the model has 'grain'.*Correct the sample"):
        mlf.count(run, ROWS, sample=sample)


def test_a_group_with_two_sampled_rows_gets_every_possible_share(run):
    sampled = [row["id"] for row in SAMPLE]
    small = {*sampled[:2], *[id for id in TRUTH if id not in sampled][:18]}
    rows = [row | {"region": "small" if row["id"] in small else "large"} for row in ROWS]
    result = mlf.count(run, rows, sample=SAMPLE, by="region")
    widths = [row["high"] - row["low"] for row in result if row["group"] == "small"]
    assert widths == pytest.approx([18 / 20] * 5)
    assert "sampled rows for the group 'small'" in " ".join(str(result).split())
