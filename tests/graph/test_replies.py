import contextlib
import random

import pytest

from hourglass import InvalidOutput
from hourglass.graph.replies import fenced, tagged


@pytest.mark.parametrize(
    "reply",
    [
        "<rule>flip it</rule>",
        "Sure!\n\n<rule>\n  flip it\n</rule>\nHope that helps.",
        "**<rule>**\nflip it\n**</rule>**",
        "<**rule**>flip it</**rule**>",
        "## <RULE>\r\nflip it\r\n</RULE>",
        "< rule >flip it</ rule >",
        "I will put it in <rule> tags.\n<rule>flip it</rule>",
        "<rule>a draft</rule> No, better:\n<rule>flip it</rule>",
        "<rule>flip it</rule>\nAs asked, I used <rule>...</rule>.",
        "```xml\n<rule>flip it</rule>\n```",
        "<rule>flip <scaffold>secret</scaffold>it</rule>",
        "<rule>flip <scaffold>secret <phi>x</phi></scaffold>it</rule>",
        '<rule format="markdown">flip it</rule>',
        "\\<rule\\>\nflip it\n\\</rule\\>",
        "`<rule>`\nflip it\n`</rule>`",
        "<rule>flip it</rule>\nThe rule is between `<rule>` and `</rule>`.",
        "<rule>\nflip it\n</rule>\nI put it between <rule> and </rule>, as asked.",
        "<scaffold>secret <rule>flip it</rule></scaffold>",
    ],
)
def test_a_tag_is_read_as_real_models_write_it(reply):
    assert tagged(reply, "rule") == "flip it"


def test_markup_inside_a_field_is_kept():
    text = "**Summary** if a < b, see <phi> and the <b>key</b>; `x` and **bold**"
    assert tagged(f"<rule>{text}</rule>", "rule") == text


@pytest.mark.parametrize(
    "reply", ["", "flip it", "<rule>flip it", "<rule> </rule>", "</rule>x<rule>", "<rules>x</rules>"]
)
def test_a_missing_or_open_tag_is_invalid(reply):
    with pytest.raises(InvalidOutput, match="<rule>"):
        tagged(reply, "rule")


@pytest.mark.parametrize(
    "reply",
    [
        "```python\ndef f(): pass\n```",
        "```\ndef f(): pass\n```",
        "Here: ```Python3\r\ndef f(): pass\r\n```\r\nDone.",
        "~~~py\ndef f(): pass\n~~~",
        "1. The code:\n   ```python\n   def f(): pass\n   ```",
        "```python\ndef f(): old\n```\nBetter:\n```python\ndef f(): pass\n```",
        "```python\ndef f(): pass\n```\nUse it so:\n```python\nprint(f())\n```\n```\n1 2\n```\n```json\n[]\n```",
        "```python\ndef f(): pass```",
        "```python\ndef f(): pass\n",
        '```python title="f.py"\ndef f(): pass\n```',
        "I write ```python blocks``` like this.\n```python\ndef f(): pass\n```",
    ],
)
def test_the_program_is_the_last_block_that_defines_it(reply):
    assert fenced(reply, "python", holding="def f") == "def f(): pass\n"


def test_backticks_inside_code_do_not_end_it():
    code = 'def f():\n    return "```" + x  # ```\n'
    assert fenced(f"```python\n{code}```", "python") == code


def test_fields_survive_any_prose_and_order_and_take_none_of_it():
    rng = random.Random(0)
    noise = ["PROSE", "\n", "**", "<", ">", "<b>", " ", "`x`", "<other>PROSE</other>"]
    for _ in range(500):
        fields = {name: f"{name} {rng.random()}\nline two" for name in ("phi", "rule", "plan")}
        pieces = [f"\n<{rng.choice([n, n.upper()])}>{text}</{n}>" for n, text in fields.items()]
        pieces += rng.choices(noise, k=10)
        rng.shuffle(pieces)
        assert {name: tagged("".join(pieces), name) for name in fields} == fields


def test_any_text_gives_a_field_or_invalid_output():
    rng = random.Random(1)
    pieces = ["<rule>", "</rule>", "<phi>", "</phi>", "```", "```python", "~~~", "\n", "x", "**", " "]
    for _ in range(2000):
        reply = "".join(rng.choices(pieces, k=12))
        with contextlib.suppress(InvalidOutput):
            assert tagged(reply, "rule").strip()
        with contextlib.suppress(InvalidOutput):
            assert fenced(reply, "python").strip()


def test_a_fence_in_a_docstring_does_not_end_the_program():
    code = 'def f():\n    """Example:\n    ```\n    1 2\n    ```\n    """\n'
    assert fenced(f"```python\n{code}```", "python", holding="def f") == code
