import pytest

from zla_analysis import analyze, read_code, read_word_list
from zla_env import InputError

WORDS = (("null", "nan", "NA", "été"), (5000.0, 300.0, 20.0, 1.0))
ROWS = [("NA", "20"), ("null", "5000"), ("été", "1"), ("nan", "300")]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "words.txt").write_bytes(text.encode())
        return tmp_path / "words.txt"

    return save


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", ", ", "   "])
@pytest.mark.parametrize(
    "top", ["", "Word{}COUNT\n", "My words, 2024 edition\n\nword{}n\n", "Top{}1000\nword{}freq\n"]
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\n\n"])
def test_a_list_as_people_save_it(saved, separator, top, ending):
    text = "\ufeff" + top.replace("{}", separator) + ending.join(map(separator.join, ROWS))
    assert read_word_list(saved(text)) == WORDS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("count,word\n3,a\n2,7\n", {"a": 3, "7": 2}),
        (",Word,Count,note\n0,a,3,x\n1,b,2,\n", {"a": 3, "b": 2}),
        ("Word frequency list\na 3\nb 2\n", {"a": 3, "b": 2}),
        ("a,3\nb,2\nTotal,5\n", {"a": 3, "b": 2}),
        ("a,3\nb,2\ntotal,1\n", {"a": 3, "b": 2, "total": 1}),
        ("a;0,5\nb;0,25\n", {"a": 0.5, "b": 0.25}),
        ("a 0,5\nb 0,25\n", {"a": 0.5, "b": 0.25}),
        ('a,"1,234,567"\nb,12\n', {"a": 1234567, "b": 12}),
        ('"a, b",3\nnew york,2,,\n,,\n', {"a, b": 3, "new york": 2}),
        ('"\t3\n,\t2e-1\n1\t0\n', {'"': 3, ",": 0.2, "1": 0}),
    ],
)
def test_quotes_and_number_formats(saved, text, expected):
    assert dict(zip(*read_word_list(saved(text)), strict=True)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,3\nb,many\nc,1\n", "line 2: the count of 'b'"),
        ("a,-3\nb,2\n", "line 1: the count"),
        ("a,nan\nb,2\n", "line 1: the count"),
        ("a,3\n\nb\nc,1\n", "line 3: expected a word"),
        ("word,count\na\nb,1\n", "line 2: expected a word"),
        ("a,3,4\nb,2\nc,1\n", "line 1: expected a word"),
        ("a,3\nb,2\na,1\n", "line 3: the word 'a' is on line 1"),
        ("a\t1,234\nb\t999\n", "line 1: 1,234 could be"),
        ("just some prose\n", "line 1: expected rows"),
        ("", "expected rows"),
    ],
)
def test_a_bad_row_is_reported_with_file_and_line(saved, text, cause):
    with pytest.raises(InputError, match=f"words.txt.*{cause}"):
        read_word_list(saved(text))


def test_a_words_length_is_its_characters(saved):
    code = read_code(saved("e\u0301te\u0301 3\nI 1\n"))
    assert (code.lengths.tolist(), code.eos) == ([3, 1], False)


EGG = """Namespace(n_features=3, probs='powerlaw', length_cost=0.0, vocab_size=4, max_len=4)
the probs are:  [0.54545456 0.27272728
 0.18181819]
{"loss": 1.5, "acc": 0.35, "mode": "train", "epoch": 1}
input: 0 -> message: 3,3,1,0 -> output: 0
input: 1 -> message: 0,0,0,0 -> output: 1
input: 2 -> message: 2,0,0,0 -> output: 1
Mean accuracy wrt uniform distribution is 0.6666666666666666
"""


@pytest.mark.parametrize("text", [EGG, EGG.partition("\n")[2]])
def test_eggs_padding_is_not_length(saved, text):
    stats = analyze(read_code(saved(text)))
    assert stats["mean_length_weighted"] == pytest.approx((6 * 4 + 3 * 1 + 2 * 2) / 11)
    assert stats["accuracy_uniform"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (EGG * 2, "line 13"),
        (EGG.partition("input: 2")[0], "2 inputs"),
        (EGG.replace("3,3", "3,x"), "line 5"),
    ],
)
def test_broken_egg_output_is_refused(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_code(saved(text))
