import pytest

from hourglass.domains.linguini.scoring import bbeh_is_right, is_right


@pytest.mark.parametrize(
    ("answer", "target", "sound", "bbeh"),
    [
        ("Sa Toru", "sa toru", True, True),
        ("The final answer is: \\boxed{toru}.", "toru", True, True),
        ("**toru**", "toru", True, True),
        ("gəda", "[gəda]", True, True),
        ("I slept.", "I slept.", True, False),
        ("ke\u0301la", "kéla", True, False),
        ("ta'u", "ta’u", True, False),
        ("sa  toru", "sa toru", True, False),
        ("tau", "ta'u", False, True),
        ("11.0", "11", False, True),
        ("kela", "kéla", False, False),
        ("kwa33", "kʷa³³", False, False),
        ("toru or penu", "toru", False, False),
        ("", "toru", False, False),
    ],
)
def test_the_two_scorers(answer, target, sound, bbeh):
    assert (is_right(answer, target), bbeh_is_right(answer, target)) == (sound, bbeh)
