"""Tables and samples, as people save them."""

import csv
import io
import zipfile

import pytest

from unspoken.problems import limits

TABLE = [["", "Größe", "café", "C"], ["früh", 0.6, 0.25, 1], ["spät, sehr", 0.125, None, 0.3]]
TABLE_MEANS = [[0.6, 0.25, 1], [0.125, None, 0.3]]
SAMPLES = [
    ["id", "Région", "Mode", "Delay ms"],
    [1, "Zürich", "fast", 10.5],
    [2, "São Paulo", "slow", -2],
    [3, "Zürich", "slow", 1250.25],
    [4, "Zürich", "fast", 20.5],
]
SAMPLE_MEANS = [[15.5, 1250.25], [None, -2]]
COLUMNS = {"actions": ["région", "MODE"], "reward": "delay ms"}
ABR = {"actions": ["a", "b"], "reward": "r"}


def as_text(rows, delimiter=",", mark=".", end="\n", above="", encoding="utf-8", pad="", **options):
    def cell(value):
        text = "" if value is None else str(value)
        return pad + (text.replace(".", mark) if isinstance(value, float) else text) + pad

    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator="\n", **options).writerows(
        map(cell, row) for row in rows
    )
    return (above + out.getvalue().replace("\n", end)).encode(encoding)


FORMS = [
    {},
    {"delimiter": ";"},
    {"delimiter": "\t"},
    {"delimiter": ";", "mark": ",", "encoding": "cp1252", "end": "\r\n"},
    {"delimiter": "\t", "mark": ",", "encoding": "utf-16"},
    {"mark": ","},
    {"encoding": "utf-8-sig"},
    {"encoding": "utf-32"},
    {"above": "# Results\n", "encoding": "utf-8-sig"},
    {"above": "# Results\n", "encoding": "cp1252"},
    {"above": "€ per unit\n"},
    {"end": "\r"},
    {"end": "\n\n"},
    {"end": ",\n"},
    {"end": "\n,,,\n"},
    {"pad": " "},
    {"quoting": csv.QUOTE_ALL},
    {"above": "Results\n\n"},
    {"above": "Results,,,\nBy:,us\n"},
    {"above": "Results of the second try\n", "delimiter": ";", "mark": ","},
    {"above": "sep=;\n", "delimiter": ";"},
]


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_a_table_is_the_same_in_every_form(build, save, means, form):
    problem = build("table", file=save(as_text(TABLE, **form)))
    assert means(problem) == TABLE_MEANS
    assert problem.levels[0].labels == ("früh", "spät, sehr")
    assert problem.levels[1].labels == ("Größe", "café", "C")


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_a_table_without_labels_is_the_same_in_every_form(build, save, means, form):
    assert means(build("table", file=save(as_text(TABLE_MEANS, **form)))) == TABLE_MEANS


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_samples_are_the_same_in_every_form(build, save, means, form):
    problem = build("samples", file=save(as_text(SAMPLES, **form)), **COLUMNS)
    assert means(problem) == SAMPLE_MEANS
    assert [(level.name, level.labels) for level in problem.levels] == [
        ("Région", ("Zürich", "São Paulo")),
        ("Mode", ("fast", "slow")),
    ]
    assert (problem.noise, problem.range) == ("bounded", (-2, 1250.25))


def test_a_workbook_is_read_from_the_sheet_that_has_the_data(build, save, means):
    shifted = [["A title"], [], *([None, *row] for row in TABLE)]
    table = save({"Notes": [["read me"]], "Means": shifted}, "table.xlsx")
    assert means(build("table", file=table)) == TABLE_MEANS
    samples = save({"Means": TABLE, "Log": [["A title"], *SAMPLES]}, "samples.XLSX")
    assert means(build("samples", file=samples, **COLUMNS)) == SAMPLE_MEANS


def test_a_workbooks_numeric_cells_never_lose_their_point(build, refusal, save, means):
    mixed = save({"S": [[1.234, "0,5"]]}, "mixed.xlsx")
    assert '"0,5" is not written with the same decimal mark' in refusal("table", file=mixed)
    plain = save({"S": [[1.234, 2]]}, "plain.xlsx")
    assert means(build("table", file=plain, decimal=",", range=[0, 2])) == [[1.234, 2]]


def test_two_sheets_with_data_need_one_to_be_named(build, refusal, save, means):
    file = save({"May": TABLE, "June": [[0.5, 0.25]]}, "two.xlsx")
    assert "both hold data; name one in environment.sheet" in refusal("table", file=file)
    assert 'did you mean "June"?' in refusal("table", file=file, sheet="Jun")
    assert means(build("table", file=file, sheet="june")) == [[0.5, 0.25]]


@pytest.mark.parametrize(
    ("text", "keys", "rows", "columns"),
    [
        ("x,y\n.1,.2\n.3,.4\n", {}, ("a0", "a1"), ("x", "y")),
        ("p,.1,.2\nq,.3,.4\n", {}, ("p", "q"), ("b0", "b1")),
        ("who,x,y\np,.1,.2\nq,.3,.4\n", {}, ("p", "q"), ("x", "y")),
        (",x,y\n10,.1,.2\n5,.3,.4\n", {}, ("10", "5"), ("x", "y")),
        (",20,10\np,.1,.2\nq,.3,.4\n", {}, ("p", "q"), ("20", "10")),
        (",0,1\n0,.1,.2\n1,.3,.4\n", {}, ("0", "1"), ("0", "1")),
        ("0,1\n.1,.2\n.3,.4\n", {"header": True}, ("a0", "a1"), ("0", "1")),
        ("dose,x,y\n1,.1,.2\n2,.3,.4\n", {"row_labels": True}, ("1", "2"), ("x", "y")),
        (",x,y,Total\np,.1,.2,.3\nq,.3,.4,.7\nTotal,.4,.6,1\nBy us\n", {}, ("p", "q"), ("x", "y")),
        ("Runs:,200\n,x,y\np,.1,.2\nq,.3,.4\n", {}, ("p", "q"), ("x", "y")),
        ("x|y\n.1|.2\n.3|.4\n", {"delimiter": "|"}, ("a0", "a1"), ("x", "y")),
    ],
)
def test_labels_are_told_from_means(build, save, means, text, keys, rows, columns):
    problem = build("table", file=save(text), **keys)
    assert means(problem) == [[0.1, 0.2], [0.3, 0.4]]
    assert [level.labels for level in problem.levels] == [rows, columns]


def test_a_table_may_have_one_row_or_one_column(build, save, means):
    assert means(build("table", file=save("0.1,0.2"))) == [[0.1, 0.2]]
    assert means(build("table", file=save("0.1\n0.2\n"))) == [[0.1], [0.2]]
    assert build("table", file=save(",x\np,0.1\nq,0.2\n")).levels[1].labels == ("x",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",B1,B2\np,0,1\nq,0.5,n/a\n", 'data.csv row 3, column "B2": "n/a" is not a number'),
        (",B1,B2\np,n/a,n/a\nq,0.5,1\n", 'row 2, column "B1": "n/a" is not a number'),
        ("0.1,0.2\nnan,0.3\n", 'row 2, column 1: "nan" is not a number'),
        ("0.1,0.2\n0.3,1e999\n", 'row 2, column 2: "1e999" is beyond'),
        ("0.1,0.2,0.3\n0.3,0.4\n", "row 2: has 2 cells, but the first row has 3"),
        ("0.1,0.2\n0.3,0.4,0.5\n", "row 2: has 3 cells, but the first row has 2"),
        (",x,y\n\np,0.1,1.5\n", 'row 3, column "y": 1.5 is outside the range [0, 1]'),
        (",x,x\np,0.1,0.2\n", 'row 1, column 3: the label "x" is used twice'),
        (",x,y\np,0.1,0.2\n,0.1,0.2\n", "row 3: has no label"),
        ("0,1\n0.1,0.2\n0.3,0.4\n", "set environment.header"),
        (",0.1,0.2\n0.1,0.5,0.6\n0.2,0.7,0.4\n", "set environment.header"),
        ("dose,x\n0,0.1\n1,0.3\n", "set environment.row_labels"),
        ("Means, again\n0,6;0,25;1\n0,125;;0,3\n", "set environment.delimiter"),
        ("x;y\n0,5;0.5\n", "is not written with the same decimal mark"),
        ('x,y\n0.1,"0.2\n0.3,0.4\n', "row 2: a quote is out of place or never closed"),
        ("x,y\n60%,70%\n", 'holds no numbers, only text such as "60%"'),
        ("\n \n", "holds no numbers"),
        ("", "data.csv: the file is empty"),
    ],
)
def test_a_bad_table_file_is_refused_with_its_place_and_cause(refusal, save, text, message):
    assert message in refusal("table", file=save(text))


def rewards(*texts):
    return "a;b;r\n" + "".join(f"x;{number};{text}\n" for number, text in enumerate(texts))


@pytest.mark.parametrize(
    ("texts", "keys", "values"),
    [
        (["1,234.5", "7"], {}, [1234.5, 7]),
        (["1.234,5", "1.000"], {}, [1234.5, 1000]),
        (["1\u00a0234,5", "\u22122,5e1"], {}, [1234.5, -25]),
        (["1,234", "0,125"], {}, [1.234, 0.125]),
        (["1,234", "7"], {"decimal": "."}, [1234, 7]),
        (["1,234", "7"], {"decimal": ","}, [1.234, 7]),
    ],
)
def test_the_decimal_mark_is_the_one_that_fits_all(build, save, means, texts, keys, values):
    file = save(rewards(*texts))
    assert means(build("samples", file=file, **ABR, **keys)) == [values]


def test_rows_without_a_reward_are_counted_and_never_zero(build, save, means):
    problem = build("samples", file=save("a,b,r\nx,p,4\nx,p,\nx,p,N/A\nx,p\nx,p,6\n"), **ABR)
    assert means(problem) == [[5]]
    assert problem.notes == (
        'data.csv: left out 3 rows with no reward in column "r", the first at row 3',
    )


def test_labels_that_differ_only_in_case_stay_apart_with_a_note(build, save):
    problem = build("samples", file=save("a,b,r\nCo,p,4\nCO,p,5\n Co ,p,5\n"), **ABR)
    assert problem.levels[0].labels == ("Co", "CO")
    assert '"Co" and "CO" are taken as different actions' in problem.notes[0]


def test_three_action_columns_are_a_chain_in_the_order_named(build, save, means):
    file = save("a,b,c,r\nx,p,u,1\nx,q,u,2\ny,p,u,3\n")
    problem = build("samples", file=file, actions=["b", "c", "a"], reward="r", minimise=True)
    assert means(problem) == [[[-1, -3]], [[-2, None]]]
    assert problem.range == (-3, -1)


def test_equal_rewards_still_have_a_range_and_are_never_called_exact(build, save):
    problem = build("samples", file=save(rewards(0, 0)), noise="none", **ABR)
    assert (problem.range, problem.noise) == ((0, 1), "bounded")


@pytest.mark.parametrize("label", ["é", "±2", "€1", "5 µm", "東京", "<b>=1+1</b>"])
def test_symbols_never_make_utf_8_pass_for_a_code_page(build, save, label):
    problem = build("samples", file=save(f"a,b,r\n{label},{label},1\n"), **ABR)
    assert (problem.levels[0].labels, problem.notes) == ((label,), ())


def test_an_encoding_that_cannot_be_told_asks_for_its_name(refusal, save):
    for encoding in ("utf-16-le", "cp1251"):
        file = save("a,b,цена\nx,p,1\n".encode(encoding))
        message = refusal("samples", file=file, actions=["a", "b"], reward="цена")
        assert "set environment.encoding" in message


def test_a_named_encoding_is_used(build, save):
    file = save("a,b,r\nŁódź,p,1\n".encode("cp1250"))
    assert build("samples", file=file, encoding="cp1250", **ABR).levels[0].labels == ("Łódź",)


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("a,b,yield\nx,p,1\n", {"reward": "yeild"}, 'no column "yeild"; did you mean "yield"?'),
        ("a,b,r,R\nx,p,1,2\n", {}, 'row 1: two columns are "r"'),
        ("a,b,r\nx,p,1\nx,p,high\n", {}, 'data.csv row 3, column "r": "high" is not a number'),
        ("a,b,r\nx,p,1\nx,p,inf\n", {}, '"inf" is not a number'),
        ("a,b,r\nx,p,1\nx,p,1,5\n", {}, "row 3: has 4 cells, but the first row has 3"),
        ("a,b,r\nx,p,1\nTotal,,1\n", {}, 'row 3, column "b": is empty, but the row has a reward'),
        ("a,b,r\ny,p,1\nx,p,1\ny,p,9\n", {"range": [0, 5]}, 'row 4, column "r": 9 is outside'),
        ("a,b,r\n", {}, 'no row has a number in column "r"'),
        (rewards("7", "1,234"), {}, 'row 3, column "r": "1,234" is ambiguous'),
        (rewards("987", "1.234"), {}, "set environment.decimal"),
        (rewards("0,5"), {"decimal": "."}, 'does not fit environment.decimal = "."'),
        (rewards(1), {"encoding": "klingon"}, "unknown encoding"),
        (rewards(1), {"actions": ["a"]}, "environment.actions: must be a list of at least 2"),
        (rewards(1), {"actions": ["a", "A"]}, "must name different columns"),
    ],
)
def test_bad_samples_are_refused_with_their_place_and_cause(refusal, save, text, keys, message):
    assert message in refusal("samples", file=save(text), **ABR | keys)


def test_what_is_not_a_readable_file_is_refused(refusal, save, tmp_path):
    assert "gone.csv does not exist" in refusal("table", file=str(tmp_path / "gone.csv"))
    assert "is not a file" in refusal("table", file=str(tmp_path))
    assert "cannot be read as an .xlsx workbook" in refusal("table", file=save("0,1", "a.xlsx"))
    assert "save it as CSV or .xlsx" in refusal("table", file=save("0,1", "a.xls"))


def test_files_beyond_the_limits_are_refused(refusal, save, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SHEET_BYTES", 1000)
    monkeypatch.setattr(limits, "ROWS", 3)
    assert "1,200 bytes are more than the limit" in refusal("table", file=save("0,1\n" * 300))
    assert "more rows than the limit of 3" in refusal("table", file=save("0,1\n" * 4))
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("sheet.xml", " " * 5000)
    assert "5,000 bytes, once unpacked," in refusal("table", file=packed.filename)


def test_columns_of_identifiers_are_refused_before_their_table_is_made(refusal, save):
    file = save("a,b,r\n" + "".join(f"{i},{i},1\n" for i in range(5000)))
    assert "25,000,000 joint actions are more than" in refusal("samples", file=file, **ABR)


@pytest.mark.parametrize(("levels", "best"), [(2, 76.91), (3, 86.10)])
def test_the_arylation_screen_has_its_known_optimum(build, shared, levels, best):
    actions = ["Ligand_SMILES", "Solvent_SMILES", "Base_SMILES"][:levels]
    file = shared / "data" / "direct_arylation.csv"
    (model,) = build("samples", file=file, actions=actions, reward="yield").models
    assert model.expected(model.reward[0]).max() == pytest.approx(best, abs=0.005)
