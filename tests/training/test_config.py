from pathlib import Path

import pytest

from mlf.errors import ConfigError
from mlf.shipped import shipped_folder
from mlf.training.config.files import dump_config, load_config, parse_assignments
from mlf.workflows.compare.study import is_study


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, *assignments, **changes):
        Path("configs").mkdir(exist_ok=True)
        Path("configs/mine.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config("mine.yaml", parse_assignments(assignments) | changes)

    return load


def test_values_are_read_as_people_mean_them(load):
    config = load(
        "\ufeffMethod: LRM_L\r\noptions: {c: 1e3}\r\nlanguage: no\r\nheader: no\r\nsheet: 007\r\n"
        "text-column: 2\r\nstrip_markup: Yes\r\ntarget: Micro\r\nseed:\r\n"
    )
    assert (config.recipe.method.name, config.recipe.method.C) == ("lrm-l", 1000)
    assert (config.recipe.target, config.run.seed, config.features.language) == ("micro", 0, "no")
    read_options = config.read_options
    assert (read_options.header, read_options.sheet, read_options.text_column) == (
        "no",
        "007",
        ("2",),
    )
    assert read_options.strip_markup is True


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("metod: svm", "unknown key 'metod'; did you mean 'method'"),
        ("method: stak", "method must be one of .*did you mean 'stack'"),
        ("target: best", "target must be 'balanced', 'micro', 'macro' or 'labeling', not 'best'"),
        ("folds: 1", "folds must be greater than or equal to 2, not '1'"),
        ("folds: many", "folds must be a valid integer, not 'many'"),
        ("C: 10", "put it under options"),
        ("options: {hiden: 3}", "options of stack; did you mean 'hidden'"),
        ("options: 3", "options must be a mapping"),
        ("learners: [{method: selective-svm, C: .nan}]", "C of selective-svm must be"),
        ("learners: [{C: 1}]", "each entry of learners must be a name"),
        ("learners: [stack]", "method must be one of"),
        ("method: svm\nlearners: [svm]", "learners applies to the methods"),
        ("seed: 1\nseed: 2", "line 2: the key seed is given twice"),
        ("options:\n\thidden: 1", "line 2: .*indent with spaces"),
        ("- svm", "key: value"),
        *((f"label_separator: {sign}\n", "put quotes around") for sign in ",#|"),
        ("train: &a [x]\ntest: *a", "aliases"),
        ("seed: !!python/object/apply:os.getpid []", "line 1"),
        ("[" * 5000, "nested too deeply"),
        (b"method: caf\xe9", "not UTF-8"),
    ],
)
def test_a_wrong_config_names_the_file_and_the_cause(load, text, message):
    with pytest.raises(ConfigError, match=rf"mine\.yaml: .*{message}"):
        load(text)


def test_paths_are_relative_to_the_config_and_flags_to_the_working_folder(load):
    config = load("train: ../a.csv\ntest: [b.csv]\nstop_words: none", label_names="names.txt")
    assert config.run.train == (str(Path.cwd() / "a.csv"),)
    assert config.run.test == (str(Path.cwd() / "configs/b.csv"),)
    assert (config.read_options.label_names, config.features.stop_words) == ("names.txt", "none")


def test_changes_go_over_the_file(load):
    text = "train: a\ntest: b\noptions: {hidden: 4, rule: threshold}\nlearners: [svm]"
    method = load(text, "options.hidden=8").recipe.method
    assert (method.hidden, method.rule) == (8, "threshold")
    assert [x.name for x in load(text, "learners=[lrm-l, mml]").recipe.learners] == ["lrm-l", "mml"]
    assert load(text, method="svm").recipe.learners == ()
    assert load(text, train="c").run.test == ()
    assert load(text, "label_pattern=[A-Z]+").read_options.label_pattern == "[A-Z]+"


@pytest.mark.parametrize("name", [path.name for path in shipped_folder("configs").glob("*.yaml")])
def test_installed_configs_are_found_and_survive_being_saved(load, name):
    if is_study(name):
        with pytest.raises(ConfigError, match="mlf compare --config"):
            load_config(name, {})
    else:
        config = load_config(name, {})
        assert load(dump_config(config)) == config


def test_a_missing_config_gets_a_suggestion():
    with pytest.raises(ConfigError, match=r"did you mean 'reuters\.yaml'"):
        load_config("reuter.yaml", {})


@pytest.mark.parametrize("line", ["folds:\xa03", "options:\n\xa0\xa0C: 1", "folds: \xa03"])
def test_a_non_breaking_space_is_named(line, tmp_path):
    (path := tmp_path / "config.yaml").write_text(f"method: svm\n{line}\n", encoding="utf-8")
    with pytest.raises(ConfigError, match=r"line [23]: has a non-breaking space"):
        load_config(path, {})
