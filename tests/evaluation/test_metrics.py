from pathlib import Path

import numpy as np
import pytest
import pytrec_eval
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from cbir_index.evaluation import trec
from cbir_index.evaluation.metrics import paired_p_value

THEIR_NAMES = {
    "precision@5": "P_5",
    "recall@5": "recall_5",
    "map@100": "map_cut_100",
    "ndcg@5": "ndcg_cut_5",
    "mrr@100": "recip_rank",
}


def trec_eval(qrels, run):
    judge = pytrec_eval.RelevanceEvaluator(
        pytrec_eval.parse_qrel(qrels.splitlines()), set(THEIR_NAMES.values())
    )
    return judge.evaluate(pytrec_eval.parse_run(run.splitlines()))


@pytest.mark.parametrize("method", ["classic", "paper"])
def test_graded_figures_equal_trec_eval_s(empty, library, cbir, tmp_path, method):
    (library / "city").rename(library / "old town")
    empty.index(library)
    names = [
        trec.encode_id(each.relative_to(library).as_posix()) for each in sorted(library.glob("*/*"))
    ]
    random = np.random.default_rng(0)
    qrels = "".join(
        f"{query} 0 {image} {random.integers(-1, 4)}\n"
        for query in names[::5]
        for image in random.choice(names, 25, replace=False)
        if image != query
    )
    (library / "qrels.txt").write_text(qrels)
    command = "evaluate", "--qrels", library / "qrels.txt", "--method", method, "-k", 5
    theirs = trec_eval(qrels, cbir(*command, "--format", "trec").out)
    ours = cbir(*command, "--per-query", "--format", "json").json
    assert len(ours) == 12 * len(THEIR_NAMES)
    for each in ours:
        query = trec.encode_id(Path(each["query"]).relative_to(library).as_posix())
        assert each["value"] == pytest.approx(theirs[query][THEIR_NAMES[each["metric"]]])


def test_a_search_s_run_scores_as_evaluate_does(indexed, library, cbir, tmp_path):
    ours = indexed.evaluate(k=5, save_qrels=tmp_path / "folders.qrels")
    run = cbir("search", library, "--each", "-k", 100, "--format", "trec").out
    theirs = trec_eval((tmp_path / "folders.qrels").read_text(), run).values()
    for each in ours:
        assert each.value == pytest.approx(np.mean([x[THEIR_NAMES[each.metric]] for x in theirs]))
    assert indexed.evaluate(k=5, qrels=tmp_path / "folders.qrels") == ours


def test_later_methods_are_tested_against_the_first(indexed):
    methods = ["color", "shape"]
    singly = [x for x in indexed.evaluate(methods, 9, per_query=True) if x.metric == "ndcg@9"]
    expected = stats.ttest_rel(*([x.value for x in singly if x.method == name] for name in methods))
    first, second = (x for x in indexed.evaluate(methods, 9) if x.metric == "ndcg@9")
    assert first.p_value is None and second.p_value == pytest.approx(expected.pvalue)


@pytest.mark.parametrize("count", [2, 7, 100, 20_000])
@pytest.mark.parametrize("shift", [0, 0.02, 0.2])
def test_p_values_equal_scipy_s(count, shift):
    first, second = np.random.default_rng(count).random((2, count))
    second = (first + second) / 2 + shift
    expected = stats.ttest_rel(first, second).pvalue
    assert paired_p_value(first, second) == pytest.approx(expected, rel=1e-6, abs=1e-300)
    assert paired_p_value(first, first) == 1


@settings(max_examples=40)
@given(st.binary(min_size=1), st.lists(st.floats(-30, 30), min_size=1))
def test_a_run_keeps_any_name_and_order(name, scores):
    path = name.decode(errors="surrogateescape")
    hits = [(trec.encode_id(path), score) for score in scores]
    lines = [line.encode().decode().split() for line in trec.run_lines("q", hits, "tag")]
    assert {trec.decode_id(fields[2]) for fields in lines} == {path}
    assert (np.diff(np.float32([fields[4] for fields in lines])) < 0).all()
