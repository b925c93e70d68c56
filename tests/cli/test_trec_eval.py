import pytest

LEFT_OUT = ("G", "binG", "Rndcg", "ndcg_rel", "relstring", "relstring_20")


@pytest.mark.parametrize(
    ("expected", "options", "qrels", "run"),
    [
        ("out.test", "", "qrels.test", "results.test"),
        ("out.test.a", "-m all_trec", "qrels.test", "results.test"),
        ("out.test.aq", "-m all_trec -q", "qrels.test", "results.test"),
        ("out.test.aqc", "-m all_trec -q -c", "qrels.test", "results.trunc"),
        ("out.test.aqcM", "-m all_trec -q -c -M100", "qrels.test", "results.trunc"),
        ("out.test.aql", "-m all_trec -mrelstring.20 -q -l2", "qrels.rel_level", "results.test"),
        ("out.comment.test", "", "qrels.comment.test", "results.comment.test.gz"),
    ],
)
def test_trec_evals_own_outputs(cli, data, expected, options, qrels, run):
    folder = data / "trec_eval"
    result = cli("trec-eval", *options.split(), folder / qrels, folder / run)
    lines = (folder / expected).read_text().splitlines(keepends=True)
    assert result.stdout == "".join(line for line in lines if line.split()[0] not in LEFT_OUT)
    assert ("Rndcg" in result.stderr) == bool(options)


@pytest.fixture
def printed(cli, tmp_path):
    (tmp_path / "qrels").write_text("1 0 b 2\n1 0 d 1\n")
    run = "".join(f"1 Q0 {name} 1 {-rank} x\n" for rank, name in enumerate("abcd"))

    def trec_eval(options, status=0):
        result = cli("trec-eval", *options.split(), tmp_path / "qrels", "-", input=run, status=status)
        return result.stderr if status else [tuple(line.split()[::2]) for line in result.stdout.splitlines()]

    return trec_eval


def test_measures_come_in_trec_evals_order_with_their_parameters(printed):
    assert printed("-m rbp.p=0.5 -m set_F.0.5 -m ndcg.1=0 -m P.4,2 -m map -m utility.2,-1,0,0") == [
        ("map", "0.5000"),
        ("P_2", "0.5000"),
        ("P_4", "0.5000"),
        ("utility_2,-1,0,0", "2.0000"),
        ("ndcg_1=0", "0.6309"),
        ("set_F_0.5", "0.6000"),
        ("rbp_p=0.5", "0.2812"),
    ]


def test_the_depth_cuts_before_unjudged_documents_are_dropped(printed):
    assert printed("-J -M3 -m num_ret -m map") == [("num_ret", "1"), ("map", "0.5000")]


@pytest.mark.parametrize(
    ("options", "message"),
    [("-m G", "use trec_eval itself"), ("-m mapp", "unknown measure"), ("-m P.x", "can't read the parameters")],
)
def test_what_it_cannot_do_is_explained(printed, options, message):
    assert message in printed(options, status=2)


def test_a_missing_topic_needs_c(cli, data):
    result = cli("trec-eval", data / "trec_eval" / "qrels.test", data / "trec_eval" / "results.trunc", status=2)
    assert "('302'): add -c" in result.stderr
