"""Puzzles in invented languages, in each of the layouts that BBEH uses."""

import json

import pytest

FILL = "Fill in the masked element indicated with ({}), assuming the (1), (2), ... elements are masked out elements."
SENTENCES = """Here are some sentences in Velmic and their English translations:

1. mi toru | I sing.
2. sa toru | You sing.
3. mi kéla | I run.
4. sa penu | You sleep.

The following verbs are in the past:

5. mi torut | I sang.
6. sa kélat | You ran.

"""
FORMS = """Here are nouns of two dialects — Upper and Lower Orsk. Some forms are missing.

Upper | Lower | Old | meaning
pata | fada | *pat | stone
kipo | hibo | *kip | rain
(1) | sumo | *tum | moon
tuka | suga | - | reed
poti | fodi | *pot | boat
kata | hada | hadu | *kat | ragged
tipa | (2) | (3) dog

"""
NUMERALS = "Consider these Dunai numerals:\n\n1 | an\n2 | bo\n5 | lim\n6 | lim an\n10 | bo lim\n\n"
SOUNDS = """Words of Ketu, their transcriptions and translations:

1. tma | [dəma] | axe
2. kna | [gəna] | eel
3. ata | [ada] | hut
4. aka | [aga] | sky

"""
DASHES = "Forms of a Zhu verb:\n\n1. ka — I go\n2. ki — you go\n3. ta — I eat\n4. su — he sits\n\n"
ITEMS = {
    "into English": (SENTENCES + "Translate into English:\nmi penut\n", "I slept."),
    "from English": (SENTENCES + "Translate into Velmic:\nYou run.\n\nMark the stress.", "sa kéla"),
    "masked": (FORMS + FILL.format(2), "siba"),
    "masked first": (FORMS + FILL.format(1), "tumo"),
    "to numeral": (NUMERALS + "Spell out the following numerals in Dunai: 7.", "lim bo"),
    "to number": (NUMERALS + "Determine the values of the following Dunai numerals: bo lim an.", "11"),
    "to sounds": (SOUNDS + "Transcribe the following words:\nkta | fog\n", "[gəda]"),
    "to spelling": (SOUNDS + "Write in the Ketu orthography:\n[dəna] | owl\n", "tna"),
    "dashes": (DASHES + "Translate into Zhu:\nyou eat\n", "ti"),
    "unordered": ("Words and translations in arbitrary order:\n1. ul\nA. ox\n\nTranslate into English:\nulu", "oxen"),
    "unnamed": (NUMERALS + "Fill the blanks (1-2):\n\n3 | (1)\n4 | (2)", "bo an"),
    "short": ("Words:\n\nul | ox\nel | elk\n\nTranslate into English:\nulu", "oxen"),
}


@pytest.fixture
def items():
    return ITEMS


@pytest.fixture
def task_json(tmp_path):
    path = tmp_path / "task.json"
    path.write_text(json.dumps({"examples": [{"input": text, "target": target} for text, target in ITEMS.values()]}))
    return path
