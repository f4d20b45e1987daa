"""Two verdicts on an answer: a sound one, and BBEH's, for comparison with published figures."""

import unicodedata

LEADS = ("The answer is:", "The final answer is ", "The final answer is: ", "The answer is ")
QUOTES = str.maketrans("’‘ʼ“”", "'''\"\"")


def is_right(answer: str, target: str) -> bool:
    """Equal but for Unicode form, case, spacing, a final period, the style of quotes and enclosing brackets.

    An apostrophe still counts: in these languages it is a letter.
    """
    return _canonical(_stated(answer)) == _canonical(target)


def bbeh_is_right(answer: str, target: str) -> bool:
    """BBEH's verdict, faults included: it rejects a target that ends in a period, and any other Unicode form."""
    said = _stated(answer).lower().replace(", ", ",").removesuffix(".")
    meant = target.strip().lower().replace(", ", ",")
    if said == meant:
        return True
    for option, other in (said, meant), (meant, said):
        if len(option) == 3 and option[::2] == "()":
            return option[1] == other
    return (
        _same_number(said, meant)
        or said.replace("'", "") == meant.replace("'", "")
        or said in (f"[{meant}]", f"{meant}?")
        or meant == f"[{said}]"
    )


def _canonical(text: str) -> str:
    text = " ".join(text.translate(QUOTES).lower().split()).removesuffix(".")
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    return unicodedata.normalize("NFC", text)


def _stated(reply: str) -> str:
    """The answer without the words and the markup around it, as BBEH finds it."""
    reply = reply.strip()
    for lead in LEADS:
        reply = reply.rpartition(lead)[2].strip()
    reply = reply.removesuffix(".")
    if reply.startswith("$") and reply.endswith("$"):
        reply = reply[1:-1]
    for command in "boxed{", "text{", "texttt{":
        if command in reply and reply.endswith("}"):
            reply = reply[:-1].split(command)[1]
    return reply.replace("**", "").partition("\n")[0]


def _same_number(one: str, other: str) -> bool:
    try:
        return float(one) == float(other)
    except ValueError:
        return False
