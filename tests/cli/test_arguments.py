"""``read_scores`` takes what the flags take, and both take patterns for files."""

import pytest
from score_files import SCORES, assert_right, lines, save, text

import urace


def test_read_scores_takes_the_words_of_the_flags(tmp_path):
    path = save(tmp_path, text("\t"))
    for metric in ("recall_at_fpr=0.01", "partial_auc=0.1", "ROC_AUC", "neg_log_loss"):
        assert_right(urace.read_scores(path, separator="tab", metric=metric))
    with pytest.raises(ValueError, match="'latin-99' is no text encoding"):
        urace.read_scores(path, encoding="latin-99")


def test_patterns_are_expanded_where_the_shell_leaves_them(cli, tmp_path):
    """``main`` gets ``*.csv`` as it stands, as it does from cmd.exe and PowerShell."""
    (tmp_path / "run [1]").mkdir()
    for at, name in enumerate(SCORES, 1):
        rows = [f"{line.split(',')[0]},{line.split(',')[at]}" for line in lines()]
        save(tmp_path / "run [1]", rows, f"{name}.csv")
    assert_right(urace.read_scores("run [1]/*.csv"))
    for command in ("rank", "compare"):
        assert cli(f"{command} 'run [1]/*.csv' --json").json == cli(f"{command} . --json").json
    assert "*.tsv: it cannot be read" in cli("rank *.tsv").err
    for day in (1, 2):
        save(tmp_path, ["day,a,b", f"{day},0.7,0.8"], f"day{day}.csv")
    assert cli("shadow s.db --champion a --period 1 --periods day?.csv --json").json["periods"] == 2
