import csv
import json

import pytest
from hypothesis import given, settings, strategies as st

from hourglass.domains.pairs.examples import Columns, read_sheet
from hourglass.domains.pairs.table import MAX_LINE, Style, open_table
from hourglass.domains.pairs.write import write_rows
from hourglass.errors import UserError

CLEAN = [("007", "NA"), ("é, è", "1,5"), (" x", None)]


def read(tmp_path, content, name="t.csv", **columns):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_sheet(path, Columns(**columns)).rows.values())


def column(path, name):
    with open_table(path, [name], "output") as table:
        return [row.cells[name] for row in table.rows]


@pytest.mark.parametrize(
    "content",
    [
        'input,output\n007,NA\n"é, è","1,5"\n x,\n',
        '\ufeffinput,output\r\n007,NA\r\n"é, è","1,5"\r\n x',
        'input,output\r007,NA\r"é, è","1,5"\r x, \r',
        "sep=;\ninput;output\n007;NA\né, è;1,5\n x;\n",
        " Input \tOUTPUT\n007\tNA\né, è\t1,5\n x\t\n",
        'Codes, "spring\n\n;;\noutput;input;\nNA;007;\n;;\n\n1,5;é, è;\n; x;\n',
        'input, output\n007, NA\n"é, è", "1,5"\n" x",\n',
        'input,output\n007,NA\ninput,output\n"é, è","1,5"\n x,\n',
        'input,output\n007,NA\n\ufeffinput,output\n"é, è","1,5"\n x,\n',
        ',input,output\n0,007,NA\n1,"é, è","1,5"\n2, x,\n',
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, content):
    assert [(row["input"], row["output"]) for row in read(tmp_path, content)] == CLEAN


def test_other_columns_are_kept_and_names_match_loosely(tmp_path):
    rows = read(tmp_path, "Pre\u0301nom,n,n,,Short Name\na,1,2,3,b\n", inputs=["prénom"], output="short_name")
    assert rows == [{"prénom": "a", "n": "1", "n (column 3)": "2", "(column 4)": "3", "short_name": "b"}]


def test_a_single_column_has_no_separator(tmp_path):
    (tmp_path / "t.csv").write_text('input\n1,5\n"a;b"\n')
    assert column(tmp_path / "t.csv", "input") == ["1,5", "a;b"]


def test_under_a_single_column_its_own_name_is_a_value(tmp_path):
    (tmp_path / "t.csv").write_text("word\ncat\nword\n")
    assert column(tmp_path / "t.csv", "word") == ["cat", "word"]


@pytest.mark.parametrize("title", ["Address", "Address,"])
def test_a_title_that_names_the_input_is_not_taken_for_the_header(tmp_path, title):
    (tmp_path / "t.csv").write_text(f"{title}\nid,address\n1,High St\n")
    with pytest.raises(UserError, match="line 1 or line 2 could be the header"):
        column(tmp_path / "t.csv", "address")


def test_spaces_on_both_sides_of_every_separator_are_layout(tmp_path):
    rows = read(tmp_path, "input | output\na b   | c\nd     |\n")
    assert rows == [{"input": "a b", "output": "c"}, {"input": "d", "output": None}]


def test_json_values_keep_their_types(tmp_path):
    lines = '\ufeff{"Input": [1], "output": 0}\r\n\n{"input": "7", "output": ""}\n'
    lines += '{"input": 2, "output": null}\n{"input": 3}'
    rows = read(tmp_path, lines, "t.jsonl")
    assert [(row["input"], row["output"]) for row in rows] == [([1], 0), ("7", ""), (2, None), (3, None)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "empty"),
        ("t.csv", "Title\nname;code\na;b\n", "line 2: no column 'input' or 'output'; found 'name', 'code'.*--input"),
        ("t.csv", "input,output,Output\na,b,c\n", "two columns are called 'output'"),
        ("t.csv", "input,output\na,b\nSmith, J,x\n", "line 3: 3 cells under a header of 2"),
        ("t.csv", 'input,output\n"a\nb",c\n"open,b\nc,d\n', "line 4: .*double quote"),
        ("t.csv", "input,output\na,b\né,e\n".encode("cp1252"), "line 3: not UTF-8"),
        ("t.csv", "input,output\n".encode("utf-16"), "line 1: not UTF-8"),
        pytest.param("t.csv", "input,output\n" + "x" * (MAX_LINE + 1), "line 2: longer than the limit", id="long"),
        ("t.jsonl", '[{"input": 1}]', "one JSON object on each line"),
        ("t.jsonl", '{"input": 1}\n{"input": ', "line 2: malformed JSON"),
        ("t.json", '{\n  "input": 1\n}', "one JSON object on each line"),
        ("t.csv", 'input,output\n"a" b,c\n', "line 2: text follows a closing quote"),
        ("t.jsonl", '{"x": 1}', "line 1: no column 'input'; found 'x'"),
    ],
)
def test_a_file_that_cannot_be_read_gets_the_place_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content, name)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.lists(st.tuples(*[st.text('a0é,;|"\t\r\n \u2028').map("x{}".format)] * 2), min_size=1),
    st.sampled_from(["csv", "tsv", "jsonl"]),
    st.builds(
        Style,
        separator=st.sampled_from(",;|\t"),
        newline=st.sampled_from(["\n", "\r\n"]),
        bom=st.booleans(),
        declared=st.booleans(),
    ),
)
def test_what_is_written_reads_back(tmp_path_factory, pairs, suffix, style):
    path = tmp_path_factory.getbasetemp() / f"round.{suffix}"
    rows = [{"input": x, "output": y} for x, y in pairs]
    write_rows(path, iter(rows), style)
    assert list(read_sheet(path, Columns()).rows.values()) == rows


def test_no_cell_becomes_a_formula_and_numbers_stay_numbers(tmp_path):
    formulas = ["=1+1", " =A1", "+A1", "-1+2", "@SUM(A1)", "\t=1", "-2+3+cmd|' /C calc'!A0"]
    plain = ["-5", "+3.25", "-1e-3", "-1,234.5", "-12%", "-", "a=b", "007"]
    guarded = write_rows(tmp_path / "t.csv", [{"=h": cell} for cell in [*formulas, *plain, -7]])
    assert guarded == 1 + len(formulas)
    cells = [cell for (cell,) in csv.reader((tmp_path / "t.csv").open(newline=""))]
    assert cells == ["'" + cell for cell in ["=h", *formulas]] + [*plain, "-7"]
    write_rows(tmp_path / "t.jsonl", [{"a": "=1+1"}])
    assert json.loads((tmp_path / "t.jsonl").read_text()) == {"a": "=1+1"}


def test_a_formula_behind_another_separator_is_quoted(tmp_path):
    write_rows(tmp_path / "t.csv", [{"a": "x;=1+1"}, {"a": "x;y"}])
    assert (tmp_path / "t.csv").read_text() == 'a\n"x;=1+1"\nx;y\n'


def test_only_a_table_is_written_over(tmp_path):
    with pytest.raises(UserError, match=r"cannot be written as \.sqlite"):
        write_rows(tmp_path / "journal.sqlite", [{"a": 1}])


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("old")
    with pytest.raises(UserError, match="'late' appears after"):
        write_rows(path, iter([{"a": 1}] * 200 + [{"late": 1}]))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_rule_of_a_markdown_table_is_not_taken_for_an_example(tmp_path):
    [row] = read(tmp_path, "| input | output |\n| a     | b      |\n")
    assert (row["input"], row["output"]) == ("a", "b")
    with pytest.raises(UserError, match="line 2: this is a Markdown table"):
        read(tmp_path, "| input | output |\n|:---|---|\n| a | b |\n")
